//! The text of one cell to a value. A `quick_` function reads only the commonest spelling, in place and almost without
//! branches; when it gives `None`, its thorough twin decides.

use std::borrow::Cow;

use crate::connect::flat::Spelling;
use crate::text::decimal::{self, Parsed};
use crate::text::float;

/// One to eight digits. `text` must reach eight bytes past `start`.
#[inline(always)]
fn eight_digits(text: &[u8], start: usize, count: usize) -> Option<u64> {
    if count.wrapping_sub(1) >= 8 {
        return None;
    }
    let word = u64::from_le_bytes(*text.get(start..)?.first_chunk()?);
    // The shift drops the bytes after the number, and pads it with zeros in front.
    let digits = (word ^ 0x3030_3030_3030_3030) << (64 - 8 * count);
    if (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(quads.wrapping_mul(42_949_672_960_001) >> 32)
}

#[inline(always)]
fn sixteen_digits(text: &[u8], start: usize, end: usize) -> Option<i64> {
    let count = end.wrapping_sub(start);
    if count <= 8 {
        return Some(eight_digits(text, start, count)? as i64);
    }
    Some((eight_digits(text, start, count - 8)? * 100_000_000 + eight_digits(text, end - 8, 8)?) as i64)
}

#[inline(always)]
pub(super) fn quick_integer(text: &[u8], start: usize, end: usize) -> Option<i64> {
    let negative = *text.get(start)? == b'-';
    let value = sixteen_digits(text, start + usize::from(negative), end)?;
    Some(if negative { -value } else { value })
}

/// A number with at most `whole_digits` before the point, and with no fraction or exactly `scale` digits after it.
#[inline(always)]
pub(super) fn quick_decimal(text: &[u8], start: usize, end: usize, whole_digits: usize, scale: usize) -> Option<i128> {
    let negative = *text.get(start)? == b'-';
    let start = start + usize::from(negative);
    let has_fraction = end > start + scale && *text.get(end - scale - 1)? == b'.';
    let (whole_end, fraction) =
        if has_fraction { (end - scale - 1, eight_digits(text, end - scale, scale)?) } else { (end, 0) };
    let unit = u64::try_from(*decimal::POWERS.get(scale)?).ok()?;
    let value = i128::from(sixteen_digits(text, start, whole_end)? as u64) * i128::from(unit) + i128::from(fraction);
    (whole_end - start <= whole_digits).then_some(if negative { -value } else { value })
}

/// A number of at most 15 digits, which one exact division turns into the nearest float.
#[inline(always)]
pub(super) fn quick_float(text: &[u8], start: usize, end: usize) -> Option<f64> {
    let cell = text.get(start..end).filter(|cell| cell.len() <= 15)?;
    let scale = cell.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
    let magnitude =
        (quick_decimal(text, start, end, 15, scale)? as i64).abs() as f64 / decimal::POWERS[scale] as i64 as f64;
    Some(if cell[0] == b'-' { -magnitude } else { magnitude })
}

fn plain<'t>(text: &'t str, spelling: &Spelling) -> Option<Cow<'t, str>> {
    match spelling {
        Spelling::Number(pattern) => pattern.to_plain(text),
        Spelling::Inferred(style) => style.to_plain(text),
        _ => Some(text.into()),
    }
}

pub(super) fn integer<T: TryFrom<i128>>(text: &str, spelling: &Spelling) -> Result<T, String> {
    let value = match spelling {
        Spelling::Plain if text.contains(['.', 'e', 'E']) => None,
        _ => plain(text, spelling).map(|text| decimal::parse(&text, 0)),
    };
    let too_large = || format!("does not fit a {}-bit integer", 8 * size_of::<T>());
    match value {
        Some(Parsed::Exact(value)) => T::try_from(value).map_err(|_| too_large()),
        Some(Parsed::TooLarge) => Err(too_large()),
        _ => Err("is not a whole number".to_owned()),
    }
}

/// Extra fraction digits are cut, as CloverETL does.
pub(super) fn decimal(text: &str, spelling: &Spelling, precision: u8, scale: i8) -> Result<i128, String> {
    match plain(text, spelling).map(|text| decimal::parse(&text, scale)) {
        Some(Parsed::Cut(_)) if matches!(spelling, Spelling::Inferred(_)) => {
            Err(format!("has more than {scale} fraction digits"))
        }
        Some(Parsed::Exact(value) | Parsed::Cut(value)) if decimal::fits(value, precision) => Ok(value),
        Some(Parsed::NotANumber) | None => Err("is not a number".to_owned()),
        _ => Err(format!("does not fit decimal({precision}, {scale})")),
    }
}

pub(super) fn float(text: &str, spelling: &Spelling) -> Result<f64, String> {
    plain(text, spelling).and_then(|text| float::parse(&text)).ok_or_else(|| "is not a number".to_owned())
}
