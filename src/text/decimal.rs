//! Decimals, held as an integer and a scale.

pub(crate) const MAX_PRECISION: u8 = 38;

/// Ten to the power of the index.
pub(crate) const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
pub(crate) fn fits(value: i128, precision: u8) -> bool {
    value.unsigned_abs() < POWERS[usize::from(precision)].unsigned_abs()
}

/// The value at another scale, cut toward zero. `None` if it overflows.
#[inline]
pub(crate) fn rescale(value: i128, from: i8, to: i8) -> Option<i128> {
    let factor = POWERS[usize::from(from.abs_diff(to))];
    if to >= from { multiply(value, factor) } else { Some(value / factor) }
}

/// A checked product that skips the slow 128-bit check where it cannot overflow.
#[inline]
pub(crate) fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parsed {
    Exact(i128),
    /// The text had more fraction digits than the scale; they were cut.
    Cut(i128),
    TooLarge,
    NotANumber,
}

/// Reads `-12.5` or `1.25E3`.
pub(crate) fn parse(text: &str, scale: i8) -> Parsed {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    let Ok(exponent) = exponent.parse::<i32>() else { return Parsed::NotANumber };
    if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
        return Parsed::NotANumber;
    }
    let kept = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale)).unwrap_or(0);
    // Any more zeros than these overflow, unless the value is zero.
    let padded = digits().chain(std::iter::repeat_n(b'0', 40)).take(kept);
    let value =
        padded.into_iter().try_fold(0_i128, |value, digit| multiply(value, 10)?.checked_add(i128::from(digit - b'0')));
    let Some(value) = value.filter(|&value| fits(value, MAX_PRECISION)) else { return Parsed::TooLarge };
    let value = if text.starts_with('-') { -value } else { value };
    if digits().skip(kept).all(|digit| digit == b'0') { Parsed::Exact(value) } else { Parsed::Cut(value) }
}

const EIGHT: u64 = 100_000_000;

/// The eight digits of a number below 10^8, one in each byte, the first in the lowest.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    static FOUR_DIGITS: [u32; 10_000] = {
        let (mut table, mut value) = ([0; 10_000], 0);
        while value < 10_000 {
            table[value as usize] =
                (value / 1000) | (value / 100 % 10) << 8 | (value / 10 % 10) << 16 | (value % 10) << 24;
            value += 1;
        }
        table
    };
    let four = |value: u32| u64::from(FOUR_DIGITS[(value % 10_000) as usize]);
    four(value as u32 / 10_000) | four(value as u32) << 32
}

#[inline(always)]
pub(crate) fn write(value: i128, scale: i8, out: &mut Vec<u8>) {
    let (Ok(small @ ..EIGHT), Ok(scale @ ..8)) = (u64::try_from(value.unsigned_abs()), u32::try_from(scale)) else {
        return write_sixteen(value, scale, out);
    };
    let digits = eight_digits(small);
    let text = |from: u32| ((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * from)).to_le_bytes();
    put_digits(text, digits.trailing_zeros() / 8, value < 0, scale, out);
}

fn write_sixteen(value: i128, scale: i8, out: &mut Vec<u8>) {
    let (Ok(small @ ..10_000_000_000_000_000), Ok(scale @ ..16)) =
        (u64::try_from(value.unsigned_abs()), u32::try_from(scale))
    else {
        return write_long(value, scale, out);
    };
    let digits = u128::from(eight_digits(small / EIGHT)) | (u128::from(eight_digits(small % EIGHT)) << 64);
    let text = |from: u32| ((digits | u128::from_le_bytes([b'0'; 16])) >> (8 * from)).to_le_bytes();
    put_digits(text, digits.trailing_zeros() / 8, value < 0, scale, out);
}

/// `text` gives the `N` digits from a position on. The first `zeros` of them are not needed.
#[inline(always)]
fn put_digits<const N: usize>(
    text: impl Fn(u32) -> [u8; N],
    zeros: u32,
    is_negative: bool,
    scale: u32,
    out: &mut Vec<u8>,
) {
    // Copying a fixed size and cutting back is cheaper than a call to `memcpy`.
    let put = |from: u32, to: u32, out: &mut Vec<u8>| {
        let end = out.len() + (to - from) as usize;
        out.extend_from_slice(&text(from));
        out.truncate(end);
    };
    let point = N as u32 - scale;
    if is_negative {
        out.push(b'-');
    }
    put(zeros.min(point - 1), point, out);
    if scale > 0 {
        out.push(b'.');
        put(point, N as u32, out);
    }
}

fn write_long(value: i128, scale: i8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    if value < 0 {
        out.push(b'-');
    }
    let Ok(scale @ 1..) = usize::try_from(scale) else {
        out.extend_from_slice(digits);
        return out.resize(out.len() + if value == 0 { 0 } else { usize::from(scale.unsigned_abs()) }, b'0');
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

pub(crate) fn format(value: i128, scale: i8) -> String {
    let mut out = Vec::new();
    write(value, scale, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// The nearest float.
pub(crate) fn to_float(value: i128, scale: i8) -> f64 {
    if value.unsigned_abs() < 1 << 53 && (0..=22).contains(&scale) {
        // Both sides are exact, so the division rounds once.
        value as f64 / POWERS[scale as usize] as f64
    } else {
        format(value, scale).parse().unwrap_or(f64::NAN)
    }
}

/// `7.0` is `7`, since that is how a rule's `7` is spelled.
pub(crate) fn without_zero_fraction(text: &str) -> &str {
    text.split_once('.')
        .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))
        .map_or(text, |parts| parts.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_numbers_are_written_alike() {
        let values = (0..20)
            .flat_map(|power| [POWERS[power] - 1, POWERS[power], -POWERS[power] / 7])
            .chain((0..100_000_000).step_by(9973));
        for (value, scale) in values.flat_map(|value| [0, 1, 4, 7, 8, 15, 16].map(|scale| (value, scale))) {
            let mut long = Vec::new();
            write_long(value, scale, &mut long);
            assert_eq!(format(value, scale).as_bytes(), long);
        }
    }

    #[test]
    fn parsing_tells_exact_from_cut() {
        assert_eq!(parse("-1.999", 2), Parsed::Cut(-199));
        assert_eq!(parse("1.2500", 2), Parsed::Exact(125));
        assert_eq!(parse(".5E3", 1), Parsed::Exact(5000));
        assert_eq!(parse("1e-2000000000", 2), Parsed::Cut(0));
        assert_eq!(parse("1e2000000000", 2), Parsed::TooLarge);
        assert_eq!(parse("-.", 2), Parsed::NotANumber);
    }
}
