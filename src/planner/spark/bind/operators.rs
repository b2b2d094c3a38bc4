//! Arithmetic and comparison. Integers wrap, and a division by zero or a decimal that overflows is null.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Operator, binary_expr, not};
use datafusion::sql::sqlparser::ast::BinaryOperator as Written;

use crate::error::{Error, Result};
use crate::planner::spark::coercion::{Texts, adjusted, compared, digits, is_moment, wider};
use crate::planner::spark::kernels::{Body, dates, numbers};
use crate::planner::spark::types::{INTERVAL, TIMESTAMP, ddl};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;

fn mismatch(left: &Value, operator: &Written, right: &Value) -> Error {
    unsupported(format!(
        "`{} {operator} {}`, of the types {} and {},",
        left.name,
        right.name,
        ddl(&left.of),
        ddl(&right.of)
    ))
}

/// Text is read as a double.
pub(in crate::planner::spark) fn numeric(value: Value) -> Result<Value> {
    match value.of {
        DataType::Utf8 | DataType::Null => value.cast(&DataType::Float64),
        _ if value.of.is_numeric() => Ok(value),
        _ => Err(Error::invalid(format!("`{}` is of type {}, not a number", value.name, ddl(&value.of)))),
    }
}

pub(in crate::planner::spark) fn compare(left: Value, operator: &Written, right: Value) -> Result<Value> {
    let (native, sign) = match operator {
        Written::Eq | Written::NotEq => (Operator::Eq, "="),
        Written::Spaceship => (Operator::IsNotDistinctFrom, "<=>"),
        Written::Lt => (Operator::Lt, "<"),
        Written::LtEq => (Operator::LtEq, "<="),
        Written::Gt => (Operator::Gt, ">"),
        Written::GtEq => (Operator::GtEq, ">="),
        _ => return Err(unsupported(format!("the operator `{operator}`"))),
    };
    let of = match (&left.of, &right.of) {
        (DataType::Null, DataType::Null) => DataType::Int32,
        (DataType::Boolean, number) | (number, DataType::Boolean)
            if number.is_numeric() && sign.len() != 2 && sign.contains('=') =>
        {
            number.clone()
        }
        (a, b) => compared(a, b).ok_or_else(|| mismatch(&left, operator, &right))?,
    };
    let shown = format!("({} {sign} {})", left.name, right.name);
    let test = binary_expr(left.cast(&of)?.expr, native, right.cast(&of)?.expr);
    Ok(if *operator == Written::NotEq {
        Value::boolean(not(test)).shown(format!("(NOT {shown})"))
    } else {
        Value::boolean(test).shown(shown)
    })
}

pub(super) fn binary(left: Value, operator: &Written, right: Value) -> Result<Value> {
    let shown = format!("({} {} {})", left.name, operator.to_string().replace("DIV", "div"), right.name);
    let value = match operator {
        Written::And => Value::boolean(left.condition()?.and(right.condition()?)),
        Written::Or => Value::boolean(left.condition()?.or(right.condition()?)),
        Written::Plus | Written::Minus
            if [&left.of, &right.of].into_iter().any(|of| is_moment(of) || *of == INTERVAL) =>
        {
            let shown = shown[1..shown.len() - 1].to_owned();
            return Ok(shifted(left, operator, right)?.shown(shown));
        }
        Written::Plus
        | Written::Minus
        | Written::Multiply
        | Written::Divide
        | Written::Modulo
        | Written::MyIntegerDivide => arithmetic(left, operator, right)?,
        Written::BitwiseAnd | Written::BitwiseOr | Written::BitwiseXor => {
            let of = wider(&left.of, &right.of, Texts::Refuse)
                .filter(DataType::is_integer)
                .ok_or_else(|| mismatch(&left, operator, &right))?;
            let native = match operator {
                Written::BitwiseAnd => Operator::BitwiseAnd,
                Written::BitwiseOr => Operator::BitwiseOr,
                _ => Operator::BitwiseXor,
            };
            Value::new(binary_expr(left.cast(&of)?.expr, native, right.cast(&of)?.expr), of)
        }
        _ => return compare(left, operator, right),
    };
    Ok(value.shown(shown))
}

/// A literal counts with only the digits that it has.
fn as_decimal(value: Value) -> Result<Value> {
    let own = value
        .constant_number("")
        .ok()
        .filter(|_| value.of != DataType::Int8 && !value.name.starts_with("CAST("))
        .map(|number| (number.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1, 0));
    let (precision, scale) = own.or(digits(&value.of)).unwrap_or((38, 0));
    value.cast(&adjusted(precision, scale))
}

pub(super) fn arithmetic(left: Value, operator: &Written, right: Value) -> Result<Value> {
    let like = |value: Value, other: &DataType| {
        if value.of.is_null() && other.is_numeric() { value.cast(other) } else { numeric(value) }
    };
    let (left, right) = (like(left.clone(), &right.of)?, like(right, &left.of)?);
    let of = wider(&left.of, &right.of, Texts::Refuse).ok_or_else(|| mismatch(&left, operator, &right))?;
    let native = match operator {
        Written::Plus => Some(Operator::Plus),
        Written::Minus => Some(Operator::Minus),
        Written::Multiply => Some(Operator::Multiply),
        _ => None,
    };
    if *operator == Written::MyIntegerDivide {
        let of = if of.is_integer() { DataType::Int64 } else { of };
        if of.is_floating() {
            return Err(Error::invalid("div takes integers or decimals"));
        }
        return Ok(Value::kernel("div", numbers::whole_quotient, [left.cast(&of)?, right.cast(&of)?], DataType::Int64));
    }
    if of.is_decimal() {
        return decimal_arithmetic(as_decimal(left)?, operator, native, as_decimal(right)?);
    }
    let of = if *operator == Written::Divide { DataType::Float64 } else { of };
    let operands = [left.cast(&of)?, right.cast(&of)?];
    Ok(match (native, operands) {
        (Some(native), [left, right]) => Value::new(binary_expr(left.expr, native, right.expr), of).with_one_nan(),
        (None, operands) if *operator == Written::Divide => {
            Value::kernel("divide", numbers::quotient, operands, of).with_one_nan()
        }
        (None, operands) => Value::kernel("remainder", numbers::remainder, operands, of),
    })
}

fn decimal_arithmetic(left: Value, operator: &Written, native: Option<Operator>, right: Value) -> Result<Value> {
    let ((p1, s1), (p2, s2)) =
        digits(&left.of).zip(digits(&right.of)).ok_or_else(|| mismatch(&left, operator, &right))?;
    let (sum, fraction) = ((p1 - s1).max(p2 - s2) + s1.max(s2) + 1, 6.max(s1 + p2 + 1));
    let (precision, scale, name, body): (_, _, _, Body) = match operator {
        Written::Plus => (sum, s1.max(s2), "add", |call| numbers::decimals(call, Operator::Plus)),
        Written::Minus => (sum, s1.max(s2), "subtract", |call| numbers::decimals(call, Operator::Minus)),
        Written::Multiply => (p1 + p2 + 1, s1 + s2, "multiply", |call| numbers::decimals(call, Operator::Multiply)),
        Written::Divide => {
            (p1 - s1 + s2 + fraction, fraction, "divide", |call| numbers::decimals(call, Operator::Divide))
        }
        _ => ((p1 - s1).min(p2 - s2) + s1.max(s2), s1.max(s2), "remainder", |call| {
            numbers::decimals(call, Operator::Modulo)
        }),
    };
    let of = adjusted(precision, scale);
    Ok(match native.filter(|_| precision <= 38) {
        // The cast holds the type where the optimiser drops `* 1`.
        Some(native) => {
            Value::new(datafusion::logical_expr::cast(binary_expr(left.expr, native, right.expr), of.clone()), of)
        }
        None => Value::kernel(name, body, [left, right], of),
    })
}

/// A date or a time, plus or minus days or an interval.
fn shifted(left: Value, operator: &Written, right: Value) -> Result<Value> {
    let refusal =
        mismatch(&left, operator, &right).with_hint("datediff and unix_timestamp give the distance between two times");
    let goes_back = *operator == Written::Minus;
    let is_amount = |value: &Value| value.of == INTERVAL || value.of.is_integer();
    let (moment, amount) = if is_amount(&left) && !goes_back { (right, left) } else { (left, right) };
    let is_whole_days =
        matches!(amount.constant(), Some(ScalarValue::IntervalMonthDayNano(Some(length))) if length.nanoseconds == 0);
    let body: Body = if goes_back { |call| dates::shift(call, -1) } else { |call| dates::shift(call, 1) };
    let of = match (&moment.of, &amount.of) {
        (DataType::Date32, DataType::Int8 | DataType::Int16 | DataType::Int32) => DataType::Date32,
        (DataType::Date32, DataType::Interval(_)) if is_whole_days => DataType::Date32,
        (DataType::Date32 | DataType::Timestamp(..) | DataType::Utf8, DataType::Interval(_)) => TIMESTAMP,
        _ => return Err(refusal),
    };
    let result = if moment.of == DataType::Utf8 { DataType::Utf8 } else { of };
    Value::kernel(if goes_back { "before" } else { "after" }, body, [moment.cast(&TIMESTAMP)?, amount], TIMESTAMP)
        .cast(&result)
}
