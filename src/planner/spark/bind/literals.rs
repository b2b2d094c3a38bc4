use datafusion::arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast;

use crate::error::{Error, Result};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;
use crate::text::decimal::{self, Parsed};

pub(super) fn literal(value: &ast::Value) -> Result<Value> {
    Ok(match value {
        ast::Value::Null => Value::null(&DataType::Null)?.shown("NULL"),
        ast::Value::Boolean(truth) => Value::literal(*truth),
        ast::Value::SingleQuotedString(text) => Value::literal(ScalarValue::Utf8(Some(text.clone()))),
        ast::Value::Number(digits, _) => number(digits)?,
        ast::Value::HexStringLiteral(digits) => {
            let bytes = crate::planner::spark::kernels::unhex(digits)
                .ok_or_else(|| Error::invalid(format!("`{value}` is not hexadecimal")))?;
            Value::literal(ScalarValue::Binary(Some(bytes))).shown(format!("X'{}'", digits.to_uppercase()))
        }
        other => return Err(unsupported(format!("`{other}`"))),
    })
}

/// The digits may have a sign and a suffix.
pub(super) fn number(written: &str) -> Result<Value> {
    let digits = written.trim_end_matches(char::is_alphabetic);
    let finite = |value: f64| value.is_finite().then_some(value);
    let value = match &written[digits.len()..] {
        "" if digits.contains(['e', 'E']) => digits.parse().ok().and_then(finite).map(ScalarValue::from),
        "" => (digits.parse::<i32>().map(ScalarValue::from))
            .or_else(|_| digits.parse::<i64>().map(ScalarValue::from))
            .ok()
            .or_else(|| exact(digits)),
        "L" => digits.parse::<i64>().ok().map(ScalarValue::from),
        "S" => digits.parse::<i16>().ok().map(ScalarValue::from),
        "Y" => digits.parse::<i8>().ok().map(ScalarValue::from),
        "D" => digits.parse().ok().and_then(finite).map(ScalarValue::from),
        "F" => digits.parse::<f32>().ok().filter(|value| value.is_finite()).map(ScalarValue::from),
        "BD" => exact(digits),
        _ => None,
    };
    value
        .map(Value::literal)
        .ok_or_else(|| Error::invalid(format!("`{written}` is not a number that its type can hold")))
}

fn exact(digits: &str) -> Option<ScalarValue> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len()) as i64;
    let scale = i8::try_from(places.checked_sub(exponent.parse().ok()?)?.max(0)).ok().filter(|&scale| scale <= 38)?;
    let Parsed::Exact(value) = decimal::parse(digits, scale) else { return None };
    let precision = value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
    Some(ScalarValue::Decimal128(Some(value), precision.max(scale as u8), scale))
}

pub(super) fn interval(text: &str) -> Result<Value> {
    let has_unit = text.trim_end().ends_with(char::is_alphabetic);
    let length = parse_interval_month_day_nano(text).ok().filter(|_| has_unit);
    let length = length.ok_or_else(|| unsupported(format!("the interval `{text}`")))?;
    if length.months != 0 && (length.days != 0 || length.nanoseconds != 0) {
        return Err(Error::invalid(format!("the interval `{text}` mixes months with days or hours"))
            .with_hint("add them one after the other"));
    }
    let (amount, unit) = text.split_once(' ').unwrap_or_default();
    Ok(Value::literal(ScalarValue::IntervalMonthDayNano(Some(length)))
        .shown(format!("INTERVAL '{amount}' {}", unit.trim_end_matches('s').to_uppercase())))
}
