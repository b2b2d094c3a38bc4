//! CTL2's functions on numbers. An exact number stays exact.

use super::Parameter::{Numeric, Whole};
use super::function::Evaluate;
use super::{Arguments, Function, INTEGER, Known, NUMBER, Returns};
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::decimal::{self, POWERS, Parsed};

pub(super) const ABS: Function =
    Function::new("abs", &[Numeric], Returns::Depending(|known| known[0].0), |a| match a.values[0] {
        Value::Whole(value) => Ok(Value::Decimal(i128::from(value).abs(), 0)),
        Value::Decimal(value, scale) => Ok(Value::Decimal(value.abs(), scale)),
        _ => Ok(Value::Number(a.float(0)?.abs())),
    });
pub(super) const POW: Function =
    Function::new("pow", &[Numeric, Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.powf(a.float(1)?))));
pub(super) const SQRT: Function = real("sqrt", |a| on_float(a, f64::sqrt));
pub(super) const EXP: Function = real("exp", |a| on_float(a, f64::exp));
pub(super) const LOG: Function = real("log", |a| on_float(a, f64::ln));
pub(super) const LOG10: Function = real("log10", |a| on_float(a, f64::log10));
pub(super) const SIN: Function = real("sin", |a| on_float(a, f64::sin));
pub(super) const COS: Function = real("cos", |a| on_float(a, f64::cos));
pub(super) const TAN: Function = real("tan", |a| on_float(a, f64::tan));
pub(super) const ASIN: Function = real("asin", |a| on_float(a, f64::asin));
pub(super) const ACOS: Function = real("acos", |a| on_float(a, f64::acos));
pub(super) const ATAN: Function = real("atan", |a| on_float(a, f64::atan));
pub(super) const SIGN: Function = Function::new("signum", &[Numeric], INTEGER, |a| {
    Ok(Value::Whole(i64::from(a.float(0)? > 0.0) - i64::from(a.float(0)? < 0.0)))
});

pub(super) const FUNCTIONS: &[Function] = &[
    ABS.told("n", "Without its sign.", "abs(-1.50D)", "1.50"),
    POW.told("x, y", "x to the power of y.", "pow(2, 10)", "1024.0"),
    SQRT.told("x", "The square root.", "sqrt(6.25)", "2.5"),
    EXP.told("x", "e to the power of x.", "exp(0)", "1.0"),
    LOG.told("x", "The natural logarithm.", "log(1)", "0.0"),
    LOG10.told("x", "The logarithm to base 10.", "log10(1000)", "3.0"),
    Function::new("floor", &[Numeric], Returns::Depending(rounded_type), |a| round(&a.values[0], 0, Rounding::Down))
        .told("n", "Rounded down.", "floor(-1.5)", "-2.0"),
    Function::new("ceil", &[Numeric], Returns::Depending(rounded_type), |a| round(&a.values[0], 0, Rounding::Up)).told(
        "n",
        "Rounded up.",
        "ceil(1.01D)",
        "2",
    ),
    Function::new(
        "round",
        &[Numeric, Whole],
        Returns::Depending(|known| if matches!(known, [(Type::Number, _)]) { Type::Long } else { rounded_type(known) }),
        |a| match a.values {
            [value @ Value::Number(_)] => round(value, 0, Rounding::HalfUp),
            _ => round(&a.values[0], a.whole_or(1, 0)?, Rounding::HalfAway),
        },
    )
    .optional(1)
    .told(
        "n[, digits]",
        "Takes a half away from zero. Without `digits`, a `number` gives a `long`, and a half goes upward.",
        "round(2.345D, 2)",
        "2.35",
    ),
    Function::new("min", &[Numeric], Returns::Depending(common_type), |a| extreme(a, true))
        .repeating()
        .seeing_null()
        .told("a, ...", "The least number. Nulls are skipped.", "min(3, null, 2)", "2"),
    Function::new("max", &[Numeric], Returns::Depending(common_type), |a| extreme(a, false))
        .repeating()
        .seeing_null()
        .told("a, ...", "The greatest number. Nulls are skipped.", "max(3, 4.5)", "4.5"),
    Function::new("roundHalfToEven", &[Numeric, Whole], Returns::Depending(rounded_type), |a| {
        round(&a.values[0], a.whole_or(1, 0)?, Rounding::HalfEven)
    })
    .optional(1)
    .told("n[, digits]", "Takes a half to the even neighbour.", "roundHalfToEven(2.345D, 2)", "2.34"),
    SIGN.told("n", "-1, 0 or 1.", "signum(-7)", "-1"),
    Function::new("pi", &[], NUMBER, |_| Ok(Value::Number(std::f64::consts::PI))).told(
        "",
        "π.",
        "round(pi(), 4)",
        "3.1416",
    ),
    Function::new("e", &[], NUMBER, |_| Ok(Value::Number(std::f64::consts::E))).told(
        "",
        "Euler's number.",
        "round(e(), 4)",
        "2.7183",
    ),
    SIN.told("x", "The sine, of radians.", "sin(pi() / 2)", "1.0"),
    COS.told("x", "The cosine, of radians.", "cos(0)", "1.0"),
    TAN.told("x", "The tangent, of radians.", "round(tan(1), 3)", "1.557"),
    ASIN.told("x", "The arcsine.", "round(asin(1), 3)", "1.571"),
    ACOS.told("x", "The arccosine.", "round(acos(0.5), 3)", "1.047"),
    ATAN.told("x", "The arctangent.", "round(atan(1), 3)", "0.785"),
    real("toDegrees", |a| on_float(a, f64::to_degrees)).told("x", "Radians as degrees.", "toDegrees(pi())", "180.0"),
    real("toRadians", |a| on_float(a, f64::to_radians)).told(
        "x",
        "Degrees as radians.",
        "round(toRadians(90), 3)",
        "1.571",
    ),
];

pub(super) const fn real(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Numeric], NUMBER, evaluate)
}

pub(super) fn on_float<'v>(a: &Arguments<'_, 'v>, work: fn(f64) -> f64) -> Outcome<'v> {
    Ok(Value::Number(work(a.float(0)?)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Down,
    Up,
    TowardZero,
    /// A half goes toward plus infinity.
    HalfUp,
    HalfAway,
    HalfEven,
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
                Rounding::HalfEven => float.round_ties_even(),
                Rounding::HalfUp if float - float.trunc() == -0.5 => float.trunc(),
                Rounding::HalfUp | Rounding::HalfAway => float.round(),
            }));
        }
        // As Java's `BigDecimal.valueOf` does, this rounds the shortest spelling.
        Value::Number(float) => {
            let scale = (digits.clamp(0, 30) + if rounding == Rounding::HalfEven { 7 } else { 1 }) as i8;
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
        Rounding::HalfEven => rest > unit - rest || (rest == unit - rest && below % 2 != 0),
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
