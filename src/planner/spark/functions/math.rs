use datafusion::arrow::datatypes::DataType;

use super::Body::{Library, Native, Rows, Sql, Typed};
use super::{Function, by_rows, gives};
use crate::error::Result;
use crate::planner::spark::coercion::bounded;
use crate::planner::spark::kernels::numbers::{Rounding, rounded};
use crate::planner::spark::kernels::{Cell, Row, RowBody, Work};
use crate::planner::spark::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    (
        "abs(number) -> first",
        Rows(|row| gives(if row[0].float().is_sign_negative() { negative(&row[0]) } else { row[0].clone() })),
    ),
    ("negative(number) -> first", Rows(|row| gives(negative(&row[0])))),
    ("positive(number)", Typed(|_, all| Ok(all[0].clone().shown(format!("(+ {})", all[0].name))))),
    (
        "sign|SIGNUM(double) -> double",
        Rows(|row| real(row, |number| if number == 0.0 { number } else { number.signum() })),
    ),
    ("mod(any, any)", Sql("a % b")),
    ("pmod(any, any)", Sql("CASE WHEN a % b < 0 THEN (a % b + b) % b ELSE a % b END")),
    ("try_divide(any, any)", Sql("a / b")),
    ("round(number, int = 0)", Typed(|_, all| to_places("round", all, |row| round(row, Rounding::HalfUp)))),
    ("bround(number, int = 0)", Typed(|_, all| to_places("bround", all, |row| round(row, Rounding::HalfEven)))),
    ("FLOOR(number)", Typed(|_, all| to_whole("floor", all, |row| whole(row, Rounding::Floor, f64::floor)))),
    ("CEIL|ceiling(number)", Typed(|_, all| to_whole("ceil", all, |row| whole(row, Rounding::Ceiling, f64::ceil)))),
    ("rint(double) -> double", Rows(|row| real(row, f64::round_ties_even))),
    ("SQRT(double) -> double", Rows(|row| real(row, f64::sqrt))),
    ("pow|POWER(double, double) -> double", Rows(|row| gives(row[0].float().powf(row[1].float())))),
    ("HYPOT(double, double) -> double", Rows(|row| gives(row[0].float().hypot(row[1].float())))),
    ("ln(double) -> double", Rows(|row| logarithm(row, 0.0, f64::ln))),
    (
        "LOG(double)",
        Typed(|scope, all| Ok(scope.function("ln", all.clone())?.shown(format!("LOG(E(), {})", all[0].name)))),
    ),
    (
        "LOG(double, double) -> double",
        Rows(|row| {
            gives((row[0].float() > 0.0 && row[1].float() > 0.0).then(|| row[1].float().ln() / row[0].float().ln()))
        }),
    ),
    ("LOG10(double) -> double", Rows(|row| logarithm(row, 0.0, f64::log10))),
    ("LOG2(double) -> double", Rows(|row| logarithm(row, 0.0, |number| number.ln() / std::f64::consts::LN_2))),
    ("LOG1P(double) -> double", Rows(|row| logarithm(row, -1.0, f64::ln_1p))),
    ("EXP(double) -> double", Native("exp")),
    ("EXPM1(double) -> double", Library("expm1")),
    ("CBRT(double) -> double", Native("cbrt")),
    ("SIN(double) -> double", Native("sin")),
    ("COS(double) -> double", Native("cos")),
    ("TAN(double) -> double", Native("tan")),
    ("COT(double) -> double", Native("cot")),
    ("ASIN(double) -> double", Native("asin")),
    ("ACOS(double) -> double", Native("acos")),
    ("ATAN(double) -> double", Native("atan")),
    ("ATAN2(double, double) -> double", Library("atan2")),
    ("SINH(double) -> double", Native("sinh")),
    ("COSH(double) -> double", Native("cosh")),
    ("TANH(double) -> double", Native("tanh")),
    ("DEGREES(double) -> double", Native("degrees")),
    ("RADIANS(double) -> double", Native("radians")),
    ("PI() -> double", Native("pi")),
    ("E() -> double", Rows(|_| gives(std::f64::consts::E))),
    ("factorial(int) -> bigint", Library("factorial")),
    ("width_bucket(double, double, double, bigint) -> bigint", Library("width_bucket")),
    ("bin(bigint) -> string", Library("bin")),
    ("bit_count(integer) -> int", Rows(|row| gives(row[0].int().count_ones()))),
    ("bitwise_not(integer) -> first", Rows(|row| gives(!row[0].int()))),
    ("shiftleft(int!, int) -> int", Rows(|row| gives((row[0].int() as i32).wrapping_shl(row[1].int() as u32)))),
    ("shiftleft(bigint!, int) -> bigint", Rows(|row| gives(row[0].int().wrapping_shl(row[1].int() as u32)))),
    ("shiftright(int!, int) -> int", Rows(|row| gives((row[0].int() as i32).wrapping_shr(row[1].int() as u32)))),
    ("shiftright(bigint!, int) -> bigint", Rows(|row| gives(row[0].int().wrapping_shr(row[1].int() as u32)))),
];

fn negative(number: &Cell) -> Cell {
    match number {
        Cell::Int(number) => number.wrapping_neg().into(),
        Cell::Decimal(digits, scale) => Cell::Decimal(-digits, *scale),
        other => (-other.float()).into(),
    }
}

fn real(row: &Row<'_>, function: fn(f64) -> f64) -> Result<Cell> {
    gives(function(row[0].float()))
}

/// Null at and below `pole`.
fn logarithm(row: &Row<'_>, pole: f64, function: fn(f64) -> f64) -> Result<Cell> {
    if row[0].float() <= pole { Ok(Cell::Null) } else { real(row, function) }
}

fn round(row: &Row<'_>, rounding: Rounding) -> Result<Cell> {
    Ok(rounded(&row[0], row[1].int() as i32, rounding, row.call.returns))
}

fn whole(row: &Row<'_>, rounding: Rounding, of_float: fn(f64) -> f64) -> Result<Cell> {
    Ok(if let Cell::Float(number) = row[0] {
        (of_float(number) as i64).into()
    } else {
        rounded(&row[0], 0, rounding, row.call.returns)
    })
}

fn to_places(name: &'static str, all: Vec<Value>, body: RowBody) -> Result<Value> {
    let of = match all[0].of {
        DataType::Decimal128(precision, scale) => {
            let (places, whole) = (
                all[1].constant_number("the number of places")?.clamp(-38, 38) as i32,
                i32::from(precision) - i32::from(scale) + 1,
            );
            let scale = places.clamp(0, scale.into());
            bounded((whole + scale).max(1 - places), scale)
        }
        _ => all[0].of.clone(),
    };
    Ok(by_rows(name, Work::Rows(body), all, of))
}

fn to_whole(name: &'static str, all: Vec<Value>, body: RowBody) -> Result<Value> {
    let of = match all[0].of {
        DataType::Decimal128(precision, scale) => {
            bounded(i32::from(precision) - i32::from(scale) + i32::from(scale > 0), 0)
        }
        _ => DataType::Int64,
    };
    Ok(by_rows(name, Work::Rows(body), all, of))
}
