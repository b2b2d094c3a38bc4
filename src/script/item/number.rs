//! Arithmetic on numbers as they are spelled. One with a point or an exponent gives a result with a point.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, Zero};
use compact_str::{CompactString, ToCompactString};

use super::Item;
use crate::script::syntax::Arithmetic;
use crate::text::decimal;

const MAX_DIGITS: usize = 1000;
/// Of a result with a fraction. Otherwise a product would grow with each pass of a loop.
const KEPT_DIGITS: u64 = 100;
const BY_ZERO: &str = "division by zero";

/// Of a number, or of a string that spells one.
pub fn spelling(item: &Item) -> Option<&str> {
    let is_number = |text: &&str| {
        text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'))
            && text.parse::<f64>().is_ok()
    };
    match item.scalar() {
        Item::Number(text) => Some(text),
        Item::Text(text) => Some(text.trim()).filter(is_number),
        _ => None,
    }
}

pub fn required(item: &Item) -> Result<&str, String> {
    spelling(item).ok_or_else(|| format!("expected a number, but found {}", item.shown()))
}

pub fn to_double(item: &Item) -> Result<f64, String> {
    required(item)?.parse().map_err(|_| "the number cannot be read".to_owned())
}

pub fn double(value: f64) -> Result<Item, String> {
    if value.is_finite() {
        Ok(Item::Number(ryu::Buffer::new().format_finite(value).into()))
    } else {
        Err(format!("the result is {}", if value.is_nan() { "not a number" } else { "too large" }))
    }
}

fn is_whole(text: &str) -> bool {
    !text.contains(['.', 'e', 'E'])
}

/// The digits and the scale of a number so short that no operation on two of them overflows.
fn short(text: &str) -> Option<(i128, u32)> {
    let (mut digits, mut scale) = (0_i64, None);
    for byte in text.strip_prefix('-').unwrap_or(text).bytes().chain((text.len() > 18).then_some(b'!')) {
        match byte {
            b'0'..=b'9' => {
                (digits, scale) =
                    (digits.checked_mul(10)?.checked_add((byte - b'0').into())?, scale.map(|scale| scale + 1))
            }
            b'.' => scale = Some(0),
            _ => return None,
        }
    }
    Some((if text.starts_with('-') { -digits } else { digits }.into(), scale.unwrap_or(0)))
}

/// At the same scale.
fn aligned(left: &str, right: &str) -> Option<(i128, i128, u32)> {
    let ((left, left_scale), (right, right_scale)) = (short(left)?, short(right)?);
    let scale = left_scale.max(right_scale);
    Some((left * 10_i128.pow(scale - left_scale), right * 10_i128.pow(scale - right_scale), scale))
}

fn long(text: &str) -> Result<BigDecimal, String> {
    let number = (text.len() <= MAX_DIGITS).then(|| text.parse::<BigDecimal>().ok()).flatten();
    number
        .filter(|number| number.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64)
        .ok_or_else(|| format!("a number has more than {MAX_DIGITS} digits, the limit for arithmetic"))
}

pub fn without_exponent(text: &str) -> Option<String> {
    long(text).ok().map(|number| number.to_plain_string())
}

/// The same for all spellings of one number.
pub fn shortest(text: &str) -> String {
    long(text).map_or_else(|_| text.to_owned(), |number| number.normalized().to_plain_string())
}

pub fn compare(left: &str, right: &str) -> Result<Ordering, String> {
    match aligned(left, right) {
        Some((left, right, _)) => Ok(left.cmp(&right)),
        None => Ok(long(left)?.cmp(&long(right)?)),
    }
}

pub fn arithmetic(operator: Arithmetic, left: &Item, right: &Item) -> Result<Item, String> {
    if operator == Arithmetic::Divide {
        let (left, right) = (to_double(left)?, to_double(right)?);
        return if right == 0.0 { Err(BY_ZERO.to_owned()) } else { double(left / right) };
    }
    let (left, right) = (required(left)?, required(right)?);
    let is_whole = is_whole(left) && is_whole(right);
    let mut text = match short_result(operator, left, right) {
        Some((digits, 0)) => digits.to_compact_string(),
        Some((digits, scale)) => decimal::format(digits, scale as i8).into(),
        None => long_result(operator, &long(left)?, &long(right)?, is_whole)?,
    };
    if !is_whole {
        let kept = if text.contains('.') { text.trim_end_matches('0').len() } else { text.len() };
        text.truncate(kept);
        text.push_str(if text.ends_with('.') {
            "0"
        } else if text.contains('.') {
            ""
        } else {
            ".0"
        });
    }
    Ok(Item::Number(text))
}

fn short_result(operator: Arithmetic, left: &str, right: &str) -> Option<(i128, u32)> {
    if operator == Arithmetic::Multiply {
        return short(left).zip(short(right)).map(|(left, right)| (left.0 * right.0, left.1 + right.1));
    }
    let (left, right, scale) = aligned(left, right)?;
    match operator {
        Arithmetic::Add => Some((left + right, scale)),
        Arithmetic::Subtract => Some((left - right, scale)),
        _ => Some((left.checked_rem(right)?, scale)),
    }
}

fn long_result(
    operator: Arithmetic,
    left: &BigDecimal,
    right: &BigDecimal,
    is_whole: bool,
) -> Result<CompactString, String> {
    let result = match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        _ if right.is_zero() => return Err(BY_ZERO.to_owned()),
        _ => left % right,
    };
    let result = if is_whole || result.digits() <= KEPT_DIGITS { result } else { result.with_prec(KEPT_DIGITS) };
    Ok(if result.is_zero() { "0".into() } else { result.to_plain_string().into() })
}
