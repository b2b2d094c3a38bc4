//! Division, decimal arithmetic and rounding.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray};
use datafusion::arrow::compute::kernels::numeric::div;
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type, i256};
use datafusion::logical_expr::Operator;

use super::{Call, Cell, Row};
use crate::error::{Error, Result};
use crate::text::decimal::{self, Parsed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::planner::spark) enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
}

fn power(exponent: i32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent.try_into().ok()?)
}

fn divided(number: i256, by: i256, rounding: Rounding) -> Option<i256> {
    let (whole, rest) = (number.checked_div(by)?, number.checked_rem(by)?.wrapping_abs());
    let (is_negative, beyond) = (number.is_negative() != by.is_negative(), by.wrapping_abs().wrapping_sub(rest));
    let goes_away = match rounding {
        _ if rest == i256::ZERO => false,
        Rounding::HalfUp => rest >= beyond,
        Rounding::HalfEven => rest > beyond || (rest == beyond && whole.as_i128() & 1 == 1),
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
    };
    whole.checked_add(i256::from_i128(i128::from(goes_away) * if is_negative { -1 } else { 1 }))
}

fn rescaled(digits: i256, from: i32, to: i32, rounding: Rounding) -> Option<i256> {
    if to >= from {
        digits.checked_mul(power(to - from)?)
    } else {
        divided(digits, power((from - to).min(76))?, rounding)
    }
}

/// The number as a decimal of that type, or null.
pub(super) fn fitted(digits: i256, scale: i32, of: &DataType) -> Cell {
    let DataType::Decimal128(precision, wanted) = *of else { return Cell::Null };
    let digits = rescaled(digits, scale, wanted.into(), Rounding::HalfUp).and_then(i256::to_i128);
    digits.filter(|digits| decimal::fits(*digits, precision)).map(|digits| Cell::Decimal(digits, wanted)).into()
}

fn exact(cell: &Cell) -> (i256, i32) {
    if let Cell::Decimal(digits, scale) = cell {
        (i256::from_i128(*digits), (*scale).into())
    } else {
        (cell.int().into(), 0)
    }
}

/// To `places` after the point, as a value of type `of`. A float is rounded as it is written, not as it is stored.
pub(in crate::planner::spark) fn rounded(cell: &Cell, places: i32, rounding: Rounding, of: &DataType) -> Cell {
    let Cell::Float(number) = cell else {
        let (digits, scale) = exact(cell);
        let places = places.clamp(-39, scale);
        let Some(digits) = rescaled(digits, scale, places, rounding) else { return Cell::Null };
        return if of.is_decimal() {
            fitted(digits, places, of)
        } else {
            rescaled(digits, places, 0, rounding).map(|whole| whole.as_i128() as i64).into()
        };
    };
    let written = format!("{number:e}");
    let Some((mantissa, Ok(exponent))) =
        written.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return cell.clone();
    };
    let (Parsed::Exact(digits), scale) = (decimal::parse(mantissa, 17), 17 - exponent) else { return cell.clone() };
    let places = places.clamp(-400, scale.max(-400));
    rescaled(i256::from_i128(digits), scale, places, rounding)
        .and_then(|digits| format!("{digits}e{}", -places).parse::<f64>().ok())
        .into()
}

pub(in crate::planner::spark) fn one_nan(call: &Call<'_>) -> Result<ArrayRef> {
    Ok(match call.columns[0].as_primitive_opt::<Float32Type>() {
        Some(floats) => Arc::new(floats.unary::<_, Float32Type>(|each| if each.is_nan() { f32::NAN } else { each })),
        None => Arc::new(
            call.columns[0]
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|each| if each.is_nan() { f64::NAN } else { each }),
        ),
    })
}

pub(in crate::planner::spark) fn quotient(call: &Call<'_>) -> Result<ArrayRef> {
    let is_zero = BooleanArray::from_unary(call.columns[1].as_primitive::<Float64Type>(), |divisor| divisor == 0.0);
    Ok(Arc::new(nullif(&div(&call.columns[0], &call.columns[1])?, &is_zero)?))
}

pub(in crate::planner::spark) fn remainder(call: &Call<'_>) -> Result<ArrayRef> {
    call.rows(|row| {
        Ok(match (&row[0], &row[1]) {
            (_, divisor) if divisor.float() == 0.0 => Cell::Null,
            (Cell::Int(number), Cell::Int(divisor)) => number.wrapping_rem(*divisor).into(),
            (number, divisor) => (number.float() % divisor.float()).into(),
        })
    })
}

pub(in crate::planner::spark) fn whole_quotient(call: &Call<'_>) -> Result<ArrayRef> {
    call.rows(|row| Ok(exact(&row[0]).0.checked_div(exact(&row[1]).0).map(|whole| whole.as_i128() as i64).into()))
}

pub(in crate::planner::spark) fn decimals(call: &Call<'_>, operator: Operator) -> Result<ArrayRef> {
    let wanted = if let DataType::Decimal128(_, scale) = call.returns { i32::from(*scale) } else { 0 };
    let result = |(a, first): (i256, i32), (b, second): (i256, i32)| {
        let scale = first.max(second);
        let aligned = || Some((a.checked_mul(power(scale - first)?)?, b.checked_mul(power(scale - second)?)?));
        Some(match operator {
            Operator::Plus => (aligned().and_then(|(a, b)| a.checked_add(b))?, scale),
            Operator::Minus => (aligned().and_then(|(a, b)| a.checked_sub(b))?, scale),
            Operator::Multiply => (a.checked_mul(b)?, first + second),
            Operator::Divide => {
                let shift = wanted - first + second;
                (
                    divided(
                        a.checked_mul(power(shift.max(0))?)?,
                        b.checked_mul(power((-shift).max(0))?)?,
                        Rounding::HalfUp,
                    )?,
                    wanted,
                )
            }
            _ => (aligned().and_then(|(a, b)| a.checked_rem(b))?, scale),
        })
    };
    call.rows(|row| {
        Ok(result(exact(&row[0]), exact(&row[1])).map(|(digits, scale)| fitted(digits, scale, call.returns)).into())
    })
}

/// The list's values in order, and the share that is asked for.
fn ranked<'r>(row: &'r Row<'_>) -> Result<(Vec<&'r Cell>, f64)> {
    if !(0.0..=1.0).contains(&row[1].float()) {
        return Err(Error::invalid("a percentile must be between 0 and 1"));
    }
    let mut sorted: Vec<&Cell> = row[0].list().iter().filter(|item| !item.is_null()).collect();
    sorted.sort();
    Ok((sorted, row[1].float()))
}

pub(in crate::planner::spark) fn nearest_rank(call: &Call<'_>) -> Result<ArrayRef> {
    call.rows(|row| {
        let (sorted, share) = ranked(row)?;
        Ok(sorted.get(((share * sorted.len() as f64).ceil() as usize).saturating_sub(1)).copied().into())
    })
}

/// Of a list of doubles.
pub(in crate::planner::spark) fn percentile(call: &Call<'_>) -> Result<ArrayRef> {
    call.rows(|row| {
        let (sorted, share) = ranked(row)?;
        let Some(last) = sorted.len().checked_sub(1) else { return Ok(Cell::Null) };
        let position = last as f64 * share;
        let (lower, higher) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
        Ok(if lower == higher {
            lower.clone()
        } else {
            ((position.ceil() - position) * lower.float() + position.fract() * higher.float()).into()
        })
    })
}
