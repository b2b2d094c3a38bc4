//! CTL2's functions on the bits of whole numbers. An `integer` has 32, and a `long` 64.

use super::Parameter::{Boolean, Whole};
use super::function::Evaluate;
use super::numbers::common_type;
use super::{Arguments, BOOLEAN, DataCall, Fault, Function, LIKE_FIRST, Returns};
use crate::script::datum::Datum;
use crate::script::value::{Outcome, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    pairwise("bitAnd", |a| both(a, |x, y| x & y)).told("a, b", "The bits that both have.", "bitAnd(12, 10)", "8"),
    pairwise("bitOr", |a| both(a, |x, y| x | y)).told("a, b", "The bits that either has.", "bitOr(12, 10)", "14"),
    pairwise("bitXor", |a| both(a, |x, y| x ^ y)).told("a, b", "The bits that just one has.", "bitXor(12, 10)", "6"),
    Function::new("bitNegate", &[Whole], Returns::Depending(common_type), |a| Ok(Value::Whole(!a.whole(0)?))).told(
        "n",
        "Every bit turned.",
        "bitNegate(5)",
        "-6",
    ),
    Function::new("bitIsSet", &[Whole, Whole], BOOLEAN, |a| {
        Ok(Value::Boolean(a.whole(0)? >> (a.whole(1)? & 63) & 1 == 1))
    })
    .told("n, i", "Whether a bit is 1. The lowest is bit 0.", "bitIsSet(5, 2)", "true"),
    Function::on_data("bitLShift", &[Whole, Whole], LIKE_FIRST, |a| in_own_width(a, |value, by| value << by)).told(
        "n, by",
        "Shifted left. Bits that pass the top are lost.",
        "bitLShift(3, 31)",
        "-2147483648",
    ),
    Function::on_data("bitRShift", &[Whole, Whole], LIKE_FIRST, |a| in_own_width(a, |value, by| value >> by)).told(
        "n, by",
        "Shifted right. The sign stays.",
        "bitRShift(-8, 1)",
        "-4",
    ),
    Function::on_data("bitSet", &[Whole, Whole, Boolean], LIKE_FIRST, |a| {
        let is_set = a.values[2].is_true(a.style.syntax)?;
        in_own_width(a, |value, bit| value & !(1 << bit) | i64::from(is_set) << bit)
    })
    .told("n, i, on", "With one bit set or cleared.", "bitSet(5, 1, true)", "7"),
];

const fn pairwise(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Whole, Whole], Returns::Depending(common_type), evaluate)
}

fn both<'v>(a: &Arguments<'_, 'v>, combine: fn(i64, i64) -> i64) -> Outcome<'v> {
    Ok(Value::Whole(combine(a.whole(0)?, a.whole(1)?)))
}

/// As in Java, a place counts modulo the width.
fn in_own_width(a: &DataCall<'_>, work: impl Fn(i64, i64) -> i64) -> Result<Datum, Fault> {
    Ok(match a.values[0] {
        Datum::Integer(value) => Datum::Integer(work(value.into(), a.whole(1)? & 31) as i32),
        _ => Datum::Long(work(a.whole(0)?, a.whole(1)? & 63)),
    })
}
