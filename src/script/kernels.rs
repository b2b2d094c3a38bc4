//! Arithmetic, and the other operations that are common enough to work on whole columns.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray, StringViewArray,
};
use datafusion::arrow::buffer::{Buffer, ScalarBuffer};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int32Type, Int64Type, i256};

use super::syntax::{Arithmetic, Comparison, Syntax};
use super::types::Type;
use super::value::Value;
use crate::text::decimal::{self, POWERS};

pub(super) const NULL_ORDERED: &str = "a null cannot be ordered; test for it, or give it a default with nvl()";

fn symbol(operator: Arithmetic) -> &'static str {
    ["+", "-", "*", "/", "%"][operator as usize]
}

pub(super) fn null_operand(operator: Arithmetic) -> String {
    format!("an operand of `{}` is null; give it a default with nvl()", symbol(operator))
}

pub(super) fn no_result(operator: Arithmetic, a: &Value<'_>, b: &Value<'_>, result: Type) -> String {
    let divides = matches!(operator, Arithmetic::Divide | Arithmetic::Remainder);
    let by_zero = divides && b.to_float().is_none_or(|divisor| divisor == 0.0);
    let cause = if by_zero { "division by zero".to_owned() } else { format!("the result overflows {result}") };
    format!("{} {} {}: {cause}", a.shown(), symbol(operator), b.shown())
}

/// On overflow, CTL2 wraps and JavaScript has no result.
#[inline(always)]
pub(super) fn whole(operator: Arithmetic, a: i64, b: i64, syntax: Syntax) -> Option<i64> {
    let (result, overflows) = match operator {
        Arithmetic::Add => a.overflowing_add(b),
        Arithmetic::Subtract => a.overflowing_sub(b),
        Arithmetic::Multiply => a.overflowing_mul(b),
        Arithmetic::Divide => return (b != 0).then(|| a.wrapping_div(b)),
        Arithmetic::Remainder => return (b != 0).then(|| a.wrapping_rem(b)),
    };
    (!overflows || syntax == Syntax::Ctl2).then_some(result)
}

#[inline(always)]
pub(super) fn float(operator: Arithmetic, a: f64, b: f64) -> f64 {
    match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder => a % b,
    }
}

/// Each operand is digits and a scale. The result is cut toward zero.
#[inline(always)]
pub(super) fn exact(operator: Arithmetic, a: (i128, i8), b: (i128, i8), precision: u8, scale: i8) -> Option<i128> {
    let aligned = || Some((decimal::rescale(a.0, a.1, scale)?, decimal::rescale(b.0, b.1, scale)?));
    let shifted = |value: i256, by: i32| {
        let factor = i256::from_i128(10).checked_pow(by.unsigned_abs())?;
        if by >= 0 { value.checked_mul(factor) } else { value.checked_div(factor) }
    };
    let product_shift = i32::from(scale) - i32::from(a.1) - i32::from(b.1);
    let quotient_shift = i32::from(scale) - i32::from(a.1) + i32::from(b.1);
    let result = match operator {
        Arithmetic::Add => aligned().and_then(|(a, b)| a.checked_add(b)),
        Arithmetic::Subtract => aligned().and_then(|(a, b)| a.checked_sub(b)),
        Arithmetic::Remainder => aligned().and_then(|(a, b)| a.checked_rem(b)),
        Arithmetic::Multiply if product_shift == 0 => decimal::multiply(a.0, b.0),
        Arithmetic::Multiply => {
            shifted(i256::from_i128(a.0).checked_mul(i256::from_i128(b.0))?, product_shift)?.to_i128()
        }
        Arithmetic::Divide => {
            let narrow = || a.0.checked_mul(*POWERS.get(usize::try_from(quotient_shift).ok()?)?)?.checked_div(b.0);
            narrow()
                .or_else(|| shifted(i256::from_i128(a.0), quotient_shift)?.checked_div(i256::from_i128(b.0))?.to_i128())
        }
    };
    result.filter(|&value| decimal::fits(value, precision))
}

/// Integers and floats come in the type of the result; decimals each keep their own scale.
pub(super) fn arithmetic(
    operator: Arithmetic,
    left: &ArrayRef,
    right: &ArrayRef,
    result: Type,
    syntax: Syntax,
) -> Result<ArrayRef, String> {
    if syntax == Syntax::Ctl2 && left.null_count() + right.null_count() > 0 {
        return Err(null_operand(operator));
    }
    // A loop for each operator, so that none decides anything for each row.
    macro_rules! compute {
        ($operator:expr) => {
            match result {
                Type::Integer => combine::<Int32Type>(left, right, |a, b| {
                    whole($operator, a.into(), b.into(), Syntax::Ctl2).map(|wide| wide as i32)
                }),
                Type::Long => combine::<Int64Type>(left, right, |a, b| whole($operator, a, b, syntax)),
                Type::Decimal { precision, scale, .. } => {
                    let [ours, theirs] = [left, right].map(|array| array.as_primitive::<Decimal128Type>().scale());
                    combine_values::<Decimal128Type>(left, right, |a, b| {
                        exact($operator, (a, ours), (b, theirs), precision, scale)
                    })
                    .map(|array| Arc::new(array.with_data_type(result.arrow())) as ArrayRef)
                }
                _ => combine::<Float64Type>(left, right, |a, b| Some(float($operator, a, b))),
            }
        };
    }
    let computed = match operator {
        Arithmetic::Add => compute!(Arithmetic::Add),
        Arithmetic::Subtract => compute!(Arithmetic::Subtract),
        Arithmetic::Multiply => compute!(Arithmetic::Multiply),
        Arithmetic::Divide => compute!(Arithmetic::Divide),
        Arithmetic::Remainder => compute!(Arithmetic::Remainder),
    };
    computed.map_err(|row| {
        let [a, b] =
            [left, right].map(|array| Value::at(array, Type::holding(array.data_type()).unwrap_or(Type::Null), row));
        no_result(operator, &a, &b, result)
    })
}

/// Fails with the first row that has no result. A null counts as zero.
fn combine<T: ArrowPrimitiveType>(
    left: &ArrayRef,
    right: &ArrayRef,
    operate: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> Result<ArrayRef, usize> {
    Ok(Arc::new(combine_values::<T>(left, right, operate)?))
}

fn combine_values<T: ArrowPrimitiveType>(
    left: &ArrayRef,
    right: &ArrayRef,
    operate: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>, usize> {
    let [left, right] = [left, right].map(|array| match array.as_primitive::<T>() {
        array if array.null_count() == 0 => array.values().clone(),
        array => array.iter().map(Option::unwrap_or_default).collect::<ScalarBuffer<_>>(),
    });
    let results = || left.iter().zip(&right).map(|(&a, &b)| operate(a, b));
    let mut failed = false;
    let values =
        results().inspect(|result| failed |= result.is_none()).map(Option::unwrap_or_default).collect::<Vec<_>>();
    if failed {
        Err(results().position(|result| result.is_none()).unwrap_or(0))
    } else {
        Ok(PrimitiveArray::new(values.into(), None))
    }
}

pub(super) fn compare_floats(comparison: Comparison, left: &ArrayRef, right: &ArrayRef) -> ArrayRef {
    let pairs = left.as_primitive::<Float64Type>().iter().zip(right.as_primitive::<Float64Type>());
    let holds = |(a, b): (Option<f64>, Option<f64>)| comparison.holds(a.partial_cmp(&b));
    Arc::new(BooleanArray::new(pairs.map(holds).collect(), None))
}

/// The commonest stores. `None` leaves the work, and the message of a failure, to the general conversion.
pub(super) fn narrow(array: &ArrayRef, target: Type) -> Option<ArrayRef> {
    Some(match (array.data_type(), target) {
        (&DataType::Decimal128(_, from), Type::Decimal { precision, scale, .. }) => {
            let cut =
                |value| decimal::rescale(value, from, scale).filter(|&value| decimal::fits(value, precision)).ok_or(());
            Arc::new(
                array
                    .as_primitive::<Decimal128Type>()
                    .try_unary::<_, Decimal128Type, _>(cut)
                    .ok()?
                    .with_data_type(target.arrow()),
            )
        }
        (DataType::Int64, Type::Integer) => {
            Arc::new(array.as_primitive::<Int64Type>().try_unary::<_, Int32Type, _>(i32::try_from).ok()?)
        }
        _ => return None,
    })
}

/// Changes the case of a column that is all ASCII, in which no length changes.
pub(super) fn ascii_case(array: &ArrayRef, change: impl Fn(&mut [u8])) -> Option<ArrayRef> {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]) << 32;
    let array = array.as_string_view_opt()?;
    let mut data = Vec::new();
    let mut views = Vec::with_capacity(array.len());
    for (row, &view) in array.views().iter().enumerate() {
        if view as u32 <= 12 {
            let mut bytes = (view & HIGH_BITS == 0).then_some(view)?.to_le_bytes();
            // A length of at most 12 is not a letter.
            change(&mut bytes);
            views.push(u128::from_le_bytes(bytes));
        } else {
            let offset = data.len();
            data.extend_from_slice(Some(array.value(row)).filter(|text| text.is_ascii())?.as_bytes());
            change(&mut data[offset..]);
            views.push(datafusion::arrow::array::make_view(&data[offset..], 0, u32::try_from(offset).ok()?));
        }
    }
    let buffers = if data.is_empty() { Vec::new() } else { vec![Buffer::from_vec(data)] };
    // SAFETY: each view holds or points at ASCII of its own length.
    Some(Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, array.nulls().cloned()) }))
}
