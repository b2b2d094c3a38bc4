//! JavaScript's own methods and functions. A method of null gives null, or false if it is a test.

use super::Parameter::{Any, Date, Numeric, Regex, Text, Whole};
use super::conversions::{TO_STRING, number_to_text, radix};
use super::dates::{civil, part, weekday};
use super::numbers::{self, Rounding, common_type, extreme, round, rounded_type};
use super::strings::{self, pad, relate, replace_matches};
use super::{
    Arguments, BOOLEAN, DATE, Evaluate, Function, INTEGER, LONG, NUMBER, Returns, TEXT, characters, compile_regex,
    length, within_limit,
};
use crate::script::value::{Outcome, Type, Value};
use crate::text::decimal::{self, Parsed};
use crate::text::{Civil, float};

pub(super) const FUNCTIONS: &[Function] = &[
    Function { name: ".toUpperCase", ..strings::UPPER_CASE },
    Function { name: ".toLowerCase", ..strings::LOWER_CASE },
    Function { name: ".length", ..strings::LENGTH },
    Function { name: ".indexOf", ..strings::INDEX_OF },
    Function { name: ".concat", ..strings::CONCAT },
    Function { name: "String", ..TO_STRING },
    Function::new(".toString", &[Any, Whole], TEXT, number_to_text).optional(1),
    Function::new(".trim", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim()))).infallible(),
    Function::new(".trimStart", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim_start()))).infallible(),
    Function::new(".trimEnd", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim_end()))).infallible(),
    Function::new(".includes", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.contains(part))).seeing_null(),
    Function::new(".startsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.starts_with(part)))
        .seeing_null(),
    Function::new(".endsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.ends_with(part))).seeing_null(),
    Function::new(".padStart", &[Text, Whole, Text], TEXT, |a| pad(a, true)).optional(1),
    Function::new(".padEnd", &[Text, Whole, Text], TEXT, |a| pad(a, false)).optional(1),
    Function::new(".charAt", &[Text, Whole], TEXT, |a| {
        Ok(Value::text(characters(a.text(0)?, a.whole(1)?.try_into().unwrap_or(usize::MAX), 1)))
    }),
    Function::new(".substring", &[Text, Whole, Whole], TEXT, |a| {
        let (from, to) = (a.whole(1)?.max(0) as usize, a.whole_or(2, i64::MAX)?.max(0) as usize);
        Ok(Value::text(characters(a.text(0)?, from.min(to), from.abs_diff(to))))
    })
    .optional(1),
    Function::new(".slice", &[Text, Whole, Whole], TEXT, |a| {
        let (from, to) =
            (from_either_end(a.text(0)?, a.whole(1)?), from_either_end(a.text(0)?, a.whole_or(2, i64::MAX)?));
        Ok(Value::text(characters(a.text(0)?, from, to.saturating_sub(from))))
    })
    .optional(1),
    Function::new(".substr", &[Text, Whole, Whole], TEXT, |a| {
        Ok(Value::text(characters(
            a.text(0)?,
            from_either_end(a.text(0)?, a.whole(1)?),
            a.whole_or(2, i64::MAX)?.max(0) as usize,
        )))
    })
    .optional(1),
    Function::new(".repeat", &[Text, Whole], TEXT, |a| {
        within_limit(a.text(0)?.len().saturating_mul(a.count(1)?))?;
        Ok(Value::text(a.text(0)?.repeat(a.count(1)?)))
    }),
    Function::new(".replace", &[Text, Text, Text], TEXT, |a| replace_text(a, 1)),
    Function::new(".replaceAll", &[Text, Text, Text], TEXT, |a| replace_text(a, usize::MAX)),
    Function::new(".replace(/first/)", &[Text, Regex, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, 1)),
    Function::new(".replace(/all/)", &[Text, Regex, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, usize::MAX)),
    Function::new(".toFixed", &[Numeric, Whole], TEXT, to_fixed).optional(1),
    Function::new(
        "Number",
        &[Any],
        Returns::Depending(|known| if known[0].0.is_numeric() { known[0].0 } else { Type::Number }),
        to_number,
    )
    .seeing_null(),
    Function::new("parseFloat", &[Any], NUMBER, parse_float).seeing_null(),
    Function::new("parseInt", &[Any, Whole], NUMBER, parse_int).optional(1).seeing_null(),
    Function::new("isNaN", &[Any], BOOLEAN, |a| Ok(Value::Boolean(to_number(a)?.to_float().is_some_and(f64::is_nan))))
        .seeing_null(),
    Function { name: "Math.abs", ..numbers::ABS },
    Function { name: "Math.pow", ..numbers::POW },
    Function { name: "Math.sqrt", ..numbers::SQRT },
    Function { name: "Math.exp", ..numbers::EXP },
    Function { name: "Math.log", ..numbers::LOG },
    Function { name: "Math.log10", ..numbers::LOG10 },
    rounding("Math.round", |a| round(&a.values[0], 0, Rounding::HalfUp)),
    rounding("Math.floor", |a| round(&a.values[0], 0, Rounding::Down)),
    rounding("Math.ceil", |a| round(&a.values[0], 0, Rounding::Up)),
    rounding("Math.trunc", |a| round(&a.values[0], 0, Rounding::TowardZero)),
    Function::new("Math.min", &[Numeric], Returns::Depending(common_type), |a| extreme(a, true))
        .repeating()
        .seeing_null(),
    Function::new("Math.max", &[Numeric], Returns::Depending(common_type), |a| extreme(a, false))
        .repeating()
        .seeing_null(),
    Function::new("new Date", &[Any], DATE, |a| match a.values.first() {
        None => Ok(Value::Date(chrono::Utc::now().timestamp_millis())),
        Some(Value::Whole(millis)) => Ok(Value::Date(*millis)),
        Some(other) => Ok(other.clone()),
    })
    .optional(1),
    Function::new(".getTime", &[Date], LONG, |a| Ok(Value::Whole(a.whole(0)?))).infallible(),
    getter(".getFullYear", |a| Ok(Value::Whole(part(a.whole(0)?, "year")))),
    getter(".getMonth", |a| Ok(Value::Whole(part(a.whole(0)?, "month") - 1))),
    getter(".getDate", |a| Ok(Value::Whole(part(a.whole(0)?, "day")))),
    getter(".getDay", |a| Ok(Value::Whole(weekday(a.whole(0)?)))),
    getter(".getHours", |a| Ok(Value::Whole(part(a.whole(0)?, "hour")))),
    getter(".getMinutes", |a| Ok(Value::Whole(part(a.whole(0)?, "minute")))),
    getter(".getSeconds", |a| Ok(Value::Whole(part(a.whole(0)?, "second")))),
    Function::new(".toISOString", &[Date], TEXT, |a| {
        let Civil { year, month, day, hour, minute, second, micro } = civil(a.whole(0)?);
        Ok(Value::text(format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{:03}Z", micro / 1000)))
    })
    .infallible(),
];

const fn rounding(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Numeric], Returns::Depending(rounded_type), evaluate)
}

const fn getter(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Date], INTEGER, evaluate).infallible()
}

/// A negative index counts from the end.
fn from_either_end(text: &str, index: i64) -> usize {
    usize::try_from(index).unwrap_or_else(|_| length(text).saturating_sub(index.unsigned_abs() as usize))
}

fn replace_text<'v>(a: &Arguments<'_, 'v>, most: usize) -> Outcome<'v> {
    let sought = a.text(1)?;
    replace_matches(a, &*a.compiled(&[sought], || compile_regex(&regex::escape(sought)))?, most)
}

fn to_fixed<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let digits = i8::try_from(a.whole_or(1, 0)?)
        .ok()
        .filter(|digits| (0..=20).contains(digits))
        .ok_or("the digits must be from 0 to 20")?;
    let exact = match a.values[0] {
        // The float's exact value decides, so 1.005 gives 1.00.
        Value::Number(number) => match decimal::parse(&format!("{number:.80}"), digits + 1) {
            Parsed::Exact(value) | Parsed::Cut(value) => Value::Decimal(value, digits + 1),
            _ => return Ok(Value::text(float::javascript(number))),
        },
        ref exact => exact.clone(),
    };
    match round(&exact, digits.into(), Rounding::HalfAway)?.to_decimal(digits) {
        Parsed::Exact(value) => Ok(Value::text(decimal::format(value, digits))),
        _ => Err(format!("{} is out of range", exact.shown())),
    }
}

fn to_number<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    Ok(match &a.values[0] {
        Value::Null => Value::Whole(0),
        Value::Boolean(truth) => Value::Whole((*truth).into()),
        Value::Date(millis) => Value::Whole(*millis),
        Value::Text(text) if text.trim().is_empty() => Value::Whole(0),
        value @ (Value::Text(_) | Value::Bytes(_)) => Value::Number(value.to_float().unwrap_or(f64::NAN)),
        number => number.clone(),
    })
}

fn parse_float<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let start = a.compiled(&[], || compile_regex(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"))?;
    let text = a.values[0].spelled(a.syntax);
    Ok(Value::Number(start.find(text.trim_start()).and_then(|found| found.as_str().parse().ok()).unwrap_or(f64::NAN)))
}

/// Fails where JavaScript would round a long number.
fn parse_int<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let (text, radix) = (a.values[0].spelled(a.syntax), radix(a, 1)?);
    let text = text.trim_start();
    let sign = usize::from(text.starts_with(['-', '+']));
    match text[sign..].chars().take_while(|character| character.is_digit(radix)).count() {
        0 => Ok(Value::Number(f64::NAN)),
        digits => {
            let whole =
                i64::from_str_radix(&text[..sign + digits], radix).ok().filter(|whole| whole.unsigned_abs() <= 1 << 53);
            whole
                .map(Value::Whole)
                .ok_or_else(|| format!("{} has too many digits for a number; use str2long", a.values[0].shown()))
        }
    }
}
