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

#[inline]
pub(crate) fn write(value: i128, scale: i8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small).as_bytes(),
        Err(_) => buffer.format(value.unsigned_abs()).as_bytes(),
    };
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

#[cfg(test)]
mod tests {
    use super::*;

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
