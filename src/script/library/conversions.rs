//! CTL2's conversions between types.

use super::Parameter::{Any, Boolean, Numeric, Text};
use super::{Arguments, BOOLEAN, Function, INTEGER, LONG, NUMBER, Returns, TEXT};
use crate::error::shown_value;
use crate::script::value::{Outcome, Type, Value};
use crate::text::decimal::Parsed;
use crate::text::{float, parse_boolean};

pub(super) const TO_STRING: Function =
    Function::new("toString", &[Any], TEXT, |a| Ok(Value::Text(a.values[0].spelled(a.syntax))))
        .seeing_null()
        .infallible();

pub(super) const FUNCTIONS: &[Function] = &[
    TO_STRING,
    Function::new("num2str", &[Numeric, Any, Text], TEXT, number_to_text).optional(2),
    Function::new("str2integer", &[Text, Any, Text], INTEGER, text_to_whole).optional(2),
    Function::new("str2long", &[Text, Any, Text], LONG, text_to_whole).optional(2),
    Function::new("str2double", &[Text, Text, Text], NUMBER, text_to_number).optional(2),
    Function::new("str2decimal", &[Text, Text, Text], Returns::Always(Type::ANY_DECIMAL), text_to_number).optional(2),
    Function::new("str2bool", &[Text], BOOLEAN, |a| Ok(a.values[0].clone())),
    Function::new("bool2num", &[Boolean], INTEGER, |a| Ok(Value::Whole(a.is_true(0).into()))).infallible(),
    Function::new("num2bool", &[Numeric], BOOLEAN, |a| Ok(Value::Boolean(a.float(0)? != 0.0))).infallible(),
    Function::new("long2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())),
    Function::new("double2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())),
    Function::new("decimal2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())),
    Function::new("double2long", &[Numeric], LONG, |a| truncated(a, i64::MAX)),
    Function::new("decimal2long", &[Numeric], LONG, |a| truncated(a, i64::MAX)),
    Function::new("decimal2double", &[Numeric], NUMBER, |a| Ok(a.values[0].clone())).infallible(),
    Function::new("isInteger", &[Text], BOOLEAN, |a| reads(a, |text| text.parse::<i32>().is_ok()))
        .seeing_null()
        .infallible(),
    Function::new("isLong", &[Text], BOOLEAN, |a| reads(a, |text| text.parse::<i64>().is_ok()))
        .seeing_null()
        .infallible(),
    Function::new("isNumber", &[Text], BOOLEAN, |a| reads(a, |text| float::parse(text).is_some_and(f64::is_finite)))
        .seeing_null()
        .infallible(),
    Function::new("isBool", &[Text], BOOLEAN, |a| reads(a, |text| parse_boolean(text).is_some()))
        .seeing_null()
        .infallible(),
];

fn reads<'v>(a: &Arguments<'_, 'v>, can_read: fn(&str) -> bool) -> Outcome<'v> {
    Ok(Value::Boolean(a.optional_text(0).is_some_and(can_read)))
}

/// CloverETL keeps the smallest value of each type for null, so the range is symmetric.
fn truncated<'v>(a: &Arguments<'_, 'v>, largest: i64) -> Outcome<'v> {
    match a.values[0].to_decimal(0) {
        Parsed::Exact(value) | Parsed::Cut(value) if value.unsigned_abs() <= largest as u128 => {
            Ok(Value::Whole(value as i64))
        }
        _ => Err(format!("{} is out of range", a.values[0].shown())),
    }
}

pub(super) fn radix(a: &Arguments<'_, '_>, index: usize) -> Result<u32, String> {
    match a.given(index) {
        Some(&Value::Whole(radix @ 2..=36)) => Ok(radix as u32),
        Some(Value::Text(_)) | None => Ok(10),
        Some(other) => Err(format!("the radix is {}, but must be from 2 to 36", other.shown())),
    }
}

pub(super) fn number_to_text<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let mut out = Vec::new();
    match (&a.values[0], a.number_pattern(1)?, radix(a, 1)?) {
        (Value::Whole(value), Some(pattern), _) => pattern.write_decimal((*value).into(), 0, &mut out),
        (Value::Decimal(value, scale), Some(pattern), _) => pattern.write_decimal(*value, *scale, &mut out),
        (Value::Number(value), Some(pattern), _) => pattern.write_float(*value, &mut out),
        (value, _, 10) => return Ok(Value::Text(value.spelled(a.syntax))),
        (Value::Whole(value), _, radix) => {
            let quotients = std::iter::successors(Some(value.unsigned_abs()), |rest| {
                Some(rest / u64::from(radix)).filter(|&rest| rest > 0)
            });
            out.extend(
                quotients.map(|rest| b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % u64::from(radix)) as usize]),
            );
            out.extend((*value < 0).then_some(b'-'));
            out.reverse();
        }
        _ => return Err("only a whole number can be written in another radix".to_owned()),
    }
    Ok(Value::text(String::from_utf8_lossy(&out).into_owned()))
}

fn text_to_whole<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    if a.number_pattern(1)?.is_some() {
        return text_to_number(a);
    }
    let text = a.text(0)?;
    i64::from_str_radix(text, radix(a, 1)?)
        .map(Value::Whole)
        .map_err(|_| format!("{} is not a whole number", shown_value(text)))
}

/// Gives plain text, which the conversion to the result's type then reads.
fn text_to_number<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let text = a.text(0)?;
    let plain = a.number_pattern(1)?.map_or(Some(text.into()), |pattern| pattern.to_plain(text.trim()));
    plain
        .filter(|plain| float::parse(plain.trim()).is_some())
        .map(Value::Text)
        .ok_or_else(|| format!("{} is not a number", shown_value(text)))
}
