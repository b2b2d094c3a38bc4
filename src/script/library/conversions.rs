//! CTL2's conversions between types.

use super::Parameter::{Any, Boolean, Numeric, Text};
use super::{Arguments, BOOLEAN, Function, INTEGER, LONG, NUMBER, Returns, TEXT};
use crate::error::shown_value;
use crate::script::syntax::Syntax;
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::decimal::{self, Parsed};
use crate::text::{float, parse_boolean};

pub(super) const TO_STRING: Function =
    Function::new("toString", &[Any], TEXT, |a| Ok(Value::Text(a.values[0].spelled(a.style))))
        .seeing_null()
        .infallible();

pub(super) const FUNCTIONS: &[Function] = &[
    TO_STRING.told("x", "Any value as text, null too.", "toString([1.5, 2])", "[1.5, 2.0]"),
    Function::new("num2str", &[Numeric, Any, Text], TEXT, number_to_text).optional(2).told(
        "n[, radix or pattern[, locale]]",
        "A number as text.",
        r##"num2str(1495.5, "#,##0.00", "de.DE")"##,
        "1.495,50",
    ),
    Function::new("str2integer", &[Text, Any, Text], INTEGER, text_to_whole).optional(2).told(
        "s[, radix or pattern[, locale]]",
        "Reads an `integer`. Bad text fails.",
        r#"str2integer("ff", 16)"#,
        "255",
    ),
    Function::new("str2long", &[Text, Any, Text], LONG, text_to_whole).optional(2).told(
        "s[, radix or pattern[, locale]]",
        "Reads a `long`. Bad text fails.",
        r##"str2long("3 000 000 000", "#,###", "cs.CZ")"##,
        "3000000000",
    ),
    Function::new("str2double", &[Text, Text, Text], NUMBER, text_to_number).optional(2).told(
        "s[, pattern[, locale]]",
        "Reads a `number`. Bad text fails.",
        r#"str2double("1.5E2")"#,
        "150.0",
    ),
    Function::new("str2decimal", &[Text, Text, Text], Returns::Always(Type::ANY_DECIMAL), text_to_number)
        .optional(2)
        .told(
            "s[, pattern[, locale]]",
            "Reads a `decimal`. Bad text fails.",
            r#"str2decimal("19,9", "0.00", "fr.FR")"#,
            "19.9",
        ),
    Function::new("str2bool", &[Text], BOOLEAN, |a| Ok(a.values[0].clone())).told(
        "s",
        "Reads a boolean, as a flat file spells it.",
        r#"str2bool("yes")"#,
        "true",
    ),
    Function::new("bool2num", &[Boolean], INTEGER, |a| Ok(Value::Whole(a.is_true(0).into()))).infallible().told(
        "b",
        "1 for true, 0 for false.",
        "bool2num(true)",
        "1",
    ),
    Function::new("num2bool", &[Numeric], BOOLEAN, |a| Ok(Value::Boolean(a.float(0)? != 0.0))).infallible().told(
        "n",
        "Whether the number is not 0.",
        "num2bool(-2)",
        "true",
    ),
    Function::new("long2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())).told(
        "n",
        "As an `integer`. Fails past ±2,147,483,647.",
        "long2integer(12L)",
        "12",
    ),
    Function::new("double2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())).told(
        "n",
        "Cuts the fraction. Fails past ±2,147,483,647.",
        "double2integer(-2.9)",
        "-2",
    ),
    Function::new("decimal2integer", &[Numeric], INTEGER, |a| truncated(a, i32::MAX.into())).told(
        "n",
        "Cuts the fraction. Fails past ±2,147,483,647.",
        "decimal2integer(2.9D)",
        "2",
    ),
    Function::new("double2long", &[Numeric], LONG, |a| truncated(a, i64::MAX)).told(
        "n",
        "Cuts the fraction. Fails if a `long` cannot hold the rest.",
        "double2long(3e10)",
        "30000000000",
    ),
    Function::new("decimal2long", &[Numeric], LONG, |a| truncated(a, i64::MAX)).told(
        "n",
        "Cuts the fraction. Fails if a `long` cannot hold the rest.",
        "decimal2long(7.5D)",
        "7",
    ),
    Function::new("decimal2double", &[Numeric], NUMBER, |a| Ok(a.values[0].clone())).infallible().told(
        "n",
        "The nearest `number`.",
        "decimal2double(1.270D)",
        "1.27",
    ),
    Function::new("isInteger", &[Text], BOOLEAN, |a| reads(a, |text| text.parse::<i32>().is_ok()))
        .seeing_null()
        .infallible()
        .told("s", "Whether the text is an `integer`. Null gives false.", r#"isInteger("3000000000")"#, "false"),
    Function::new("isLong", &[Text], BOOLEAN, |a| reads(a, |text| text.parse::<i64>().is_ok()))
        .seeing_null()
        .infallible()
        .told("s", "Whether the text is a `long`. Null gives false.", r#"isLong("3000000000")"#, "true"),
    Function::new("isNumber", &[Text], BOOLEAN, |a| reads(a, |text| float::parse(text).is_some_and(f64::is_finite)))
        .seeing_null()
        .infallible()
        .told("s", "Whether the text is a finite `number`. Null gives false.", r#"isNumber("1e3")"#, "true"),
    Function::new("isDecimal", &[Text], BOOLEAN, |a| reads(a, |text| decimal::parse(text, 0) != Parsed::NotANumber))
        .seeing_null()
        .infallible()
        .told("s", "Whether the text is a `decimal`. Null gives false.", r#"isDecimal("1,5")"#, "false"),
    Function::new("isBool", &[Text], BOOLEAN, |a| reads(a, |text| parse_boolean(text).is_some()))
        .seeing_null()
        .infallible()
        .told("s", "Whether `str2bool` reads the text. Null gives false.", r#"isBool("N")"#, "true"),
];

fn reads<'v>(a: &Arguments<'_, 'v>, can_read: fn(&str) -> bool) -> Outcome<'v> {
    Ok(Value::Boolean(a.optional_text(0).is_some_and(can_read)))
}

/// CloverETL keeps the smallest value of each type for null, so the range is symmetric.
fn truncated<'v>(a: &Arguments<'_, 'v>, largest: i64) -> Outcome<'v> {
    let whole = match a.values[0] {
        // Its shortest spelling would lose the last digits of a large one.
        Value::Number(number) if number.is_finite() => Parsed::Cut(number as i128),
        ref other => other.to_decimal(0),
    };
    match whole {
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
        (value, _, 10) => return Ok(Value::Text(value.spelled(a.style))),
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
        (Value::Number(value), _, 16) if a.style.syntax == Syntax::Ctl2 => {
            return Ok(Value::text(float::java_hex(*value)));
        }
        (value @ Value::Number(_), _, radix) if let Ok(whole) = value.to_whole(Type::Long) => {
            return number_to_text(&Arguments { values: &[Value::Whole(whole), Value::Whole(radix.into())], ..*a });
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
