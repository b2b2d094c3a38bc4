//! CTL2's functions on numbers. An exact number stays exact.

use super::Parameter::{Numeric, Whole};
use super::{Arguments, Function, Known, NUMBER, Returns};
use crate::script::value::{Outcome, Type, Value};
use crate::text::decimal::{self, POWERS, Parsed};

pub(super) const ABS: Function =
    Function::new("abs", &[Numeric], Returns::Depending(|known| known[0].0), |a| match a.values[0] {
        Value::Whole(value) => Ok(Value::Decimal(i128::from(value).abs(), 0)),
        Value::Decimal(value, scale) => Ok(Value::Decimal(value.abs(), scale)),
        _ => Ok(Value::Number(a.float(0)?.abs())),
    });
pub(super) const POW: Function =
    Function::new("pow", &[Numeric, Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.powf(a.float(1)?))));
pub(super) const SQRT: Function = Function::new("sqrt", &[Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.sqrt())));
pub(super) const EXP: Function = Function::new("exp", &[Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.exp())));
pub(super) const LOG: Function = Function::new("log", &[Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.ln())));
pub(super) const LOG10: Function =
    Function::new("log10", &[Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.log10())));

pub(super) const FUNCTIONS: &[Function] = &[
    ABS,
    POW,
    SQRT,
    EXP,
    LOG,
    LOG10,
    Function::new("floor", &[Numeric], Returns::Depending(rounded_type), |a| round(&a.values[0], 0, Rounding::Down)),
    Function::new("ceil", &[Numeric], Returns::Depending(rounded_type), |a| round(&a.values[0], 0, Rounding::Up)),
    Function::new(
        "round",
        &[Numeric, Whole],
        Returns::Depending(|known| if matches!(known, [(Type::Number, _)]) { Type::Long } else { rounded_type(known) }),
        |a| match a.values {
            [value @ Value::Number(_)] => round(value, 0, Rounding::HalfUp),
            _ => round(&a.values[0], a.whole_or(1, 0)?, Rounding::HalfAway),
        },
    )
    .optional(1),
    Function::new("min", &[Numeric], Returns::Depending(common_type), |a| extreme(a, true)).repeating().seeing_null(),
    Function::new("max", &[Numeric], Returns::Depending(common_type), |a| extreme(a, false)).repeating().seeing_null(),
];

#[derive(Clone, Copy)]
pub(super) enum Rounding {
    Down,
    Up,
    TowardZero,
    /// A half goes toward plus infinity.
    HalfUp,
    HalfAway,
}

/// A decimal keeps the digits that it is rounded to, and gains one in front for the carry.
pub(super) fn rounded_type(known: &[Known]) -> Type {
    let Type::Decimal { precision, scale, padded } = known[0].0 else { return known[0].0 };
    let kept = known.get(1).map_or(Some(0), |(_, digits)| *digits).map(|digits| digits.clamp(0, scale.into()) as i32);
    let new_scale = kept.unwrap_or(scale.into());
    Type::decimal_holding(i32::from(precision) - i32::from(scale) + 1, new_scale, new_scale, padded && kept.is_none())
}

pub(super) fn round<'v>(value: &Value<'_>, digits: i64, rounding: Rounding) -> Outcome<'v> {
    let (exact, scale) = match *value {
        Value::Whole(whole) => (whole.into(), 0),
        Value::Decimal(exact, scale) => (exact, scale),
        Value::Number(float) if digits == 0 => {
            return Ok(Value::Number(match rounding {
                Rounding::Down => float.floor(),
                Rounding::Up => float.ceil(),
                Rounding::TowardZero => float.trunc(),
                Rounding::HalfUp if float - float.trunc() == -0.5 => float.trunc(),
                Rounding::HalfUp | Rounding::HalfAway => float.round(),
            }));
        }
        // As Java's `BigDecimal.valueOf` does, this rounds the shortest spelling.
        Value::Number(float) => {
            let scale = (digits.clamp(0, 30) + 1) as i8;
            let (Parsed::Exact(exact) | Parsed::Cut(exact)) = value.to_decimal(scale) else {
                return Ok(Value::Number(float));
            };
            return Ok(Value::Number(
                round(&Value::Decimal(exact, scale), digits, rounding)?.to_float().unwrap_or(float),
            ));
        }
        _ => return Ok(Value::Null),
    };
    let unit = POWERS[i64::from(scale).saturating_sub(digits).clamp(0, 38) as usize];
    let (below, rest) = (exact.div_euclid(unit), exact.rem_euclid(unit));
    let goes_up = match rounding {
        Rounding::Down => false,
        Rounding::Up => rest > 0,
        Rounding::TowardZero => rest > 0 && exact < 0,
        Rounding::HalfAway if exact < 0 => rest > unit - rest,
        Rounding::HalfUp | Rounding::HalfAway => rest >= unit - rest,
    };
    let rounded = decimal::multiply(below + i128::from(goes_up), unit).ok_or("the result is out of range")?;
    Ok(Value::Decimal(rounded, scale))
}

pub(super) fn common_type(known: &[Known]) -> Type {
    known.iter().map(|(known, _)| *known).reduce(|a, b| a.common(b).unwrap_or(a)).unwrap_or(Type::Null)
}

/// The least or the greatest of the arguments that are not null.
pub(super) fn extreme<'v>(a: &Arguments<'_, 'v>, least: bool) -> Outcome<'v> {
    let scale =
        a.values.iter().map(|value| if let Value::Decimal(_, scale) = value { *scale } else { 0 }).max().unwrap_or(0);
    let is_below = |x: &Value<'_>, y: &Value<'_>| match (x.to_decimal(scale), y.to_decimal(scale)) {
        (Parsed::Exact(x), Parsed::Exact(y)) => x < y,
        _ => x.to_float() < y.to_float(),
    };
    let given = a.values.iter().filter(|value| **value != Value::Null);
    Ok(given
        .reduce(|best, next| if is_below(next, best) == least { next } else { best })
        .cloned()
        .unwrap_or(Value::Null))
}
