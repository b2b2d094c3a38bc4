//! The operations that are common enough to work on whole columns.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray, StringViewArray,
};
use datafusion::arrow::buffer::{Buffer, ScalarBuffer};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int32Type, Int64Type, i256};

use super::syntax::{Arithmetic, Comparison, Syntax};
use super::value::{self, Type, Value};
use crate::text::decimal::{self, POWERS};

/// Integers and floats come in the type of the result; decimals each keep their own scale.
pub(super) fn arithmetic(
    operator: Arithmetic,
    left: &ArrayRef,
    right: &ArrayRef,
    result: Type,
    syntax: Syntax,
) -> Result<ArrayRef, String> {
    use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
    let symbol = ["+", "-", "*", "/", "%"][operator as usize];
    if syntax == Syntax::Ctl2 && left.null_count() + right.null_count() > 0 {
        return Err(format!("an operand of `{symbol}` is null; give it a default with nvl()"));
    }
    macro_rules! wrapping {
        ($arrow:ty) => {
            match operator {
                Add => combine::<$arrow>(left, right, |a, b| Some(a.wrapping_add(b))),
                Subtract => combine::<$arrow>(left, right, |a, b| Some(a.wrapping_sub(b))),
                Multiply => combine::<$arrow>(left, right, |a, b| Some(a.wrapping_mul(b))),
                Divide => combine::<$arrow>(left, right, |a, b| (b != 0).then(|| a.wrapping_div(b))),
                Remainder => combine::<$arrow>(left, right, |a, b| (b != 0).then(|| a.wrapping_rem(b))),
            }
        };
    }
    let computed = match (result, operator) {
        (Type::Integer, _) => wrapping!(Int32Type),
        (Type::Long, Add) if syntax == Syntax::JavaScript => combine::<Int64Type>(left, right, i64::checked_add),
        (Type::Long, Subtract) if syntax == Syntax::JavaScript => combine::<Int64Type>(left, right, i64::checked_sub),
        (Type::Long, Multiply) if syntax == Syntax::JavaScript => combine::<Int64Type>(left, right, i64::checked_mul),
        (Type::Long, _) => wrapping!(Int64Type),
        (Type::Decimal { precision, scale, .. }, _) => decimals(operator, left, right, precision, scale),
        (_, Add) => combine::<Float64Type>(left, right, |a, b| Some(a + b)),
        (_, Subtract) => combine::<Float64Type>(left, right, |a, b| Some(a - b)),
        (_, Multiply) => combine::<Float64Type>(left, right, |a, b| Some(a * b)),
        (_, Divide) => combine::<Float64Type>(left, right, |a, b| Some(a / b)),
        (_, Remainder) => combine::<Float64Type>(left, right, |a, b| Some(a % b)),
    };
    computed.map_err(|row| {
        let [a, b] =
            [left, right].map(|array| Value::at(array, Type::holding(array.data_type()).unwrap_or(Type::Null), row));
        let by_zero = matches!(operator, Divide | Remainder) && b.to_float().is_none_or(|divisor| divisor == 0.0);
        let cause = if by_zero { "division by zero".to_owned() } else { format!("the result overflows {result}") };
        format!("{} {symbol} {}: {cause}", a.shown(), b.shown())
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

fn decimals(
    operator: Arithmetic,
    left: &ArrayRef,
    right: &ArrayRef,
    precision: u8,
    scale: i8,
) -> Result<ArrayRef, usize> {
    let [left_scale, right_scale] = [left, right].map(|array| array.as_primitive::<Decimal128Type>().scale());
    let fitting = |value: Option<i128>| value.filter(|&value| decimal::fits(value, precision));
    let aligned = |a, b| Some((decimal::rescale(a, left_scale, scale)?, decimal::rescale(b, right_scale, scale)?));
    // In 256 bits, cut toward zero.
    let shifted = |value: i256, by: i32| {
        let factor = i256::from_i128(10).checked_pow(by.unsigned_abs())?;
        if by >= 0 { value.checked_mul(factor) } else { value.checked_div(factor) }
    };
    let product_shift = i32::from(scale) - i32::from(left_scale) - i32::from(right_scale);
    let quotient_shift = i32::from(scale) - i32::from(left_scale) + i32::from(right_scale);
    let array = match operator {
        Arithmetic::Add => combine_values::<Decimal128Type>(left, right, |a, b| {
            fitting(aligned(a, b).and_then(|(a, b)| a.checked_add(b)))
        }),
        Arithmetic::Subtract => {
            combine_values(left, right, |a, b| fitting(aligned(a, b).and_then(|(a, b)| a.checked_sub(b))))
        }
        Arithmetic::Remainder => combine_values(left, right, |a, b| aligned(a, b).and_then(|(a, b)| a.checked_rem(b))),
        Arithmetic::Multiply if product_shift == 0 => {
            combine_values(left, right, |a, b| fitting(decimal::multiply(a, b)))
        }
        Arithmetic::Multiply => combine_values(left, right, |a, b| {
            fitting(shifted(i256::from_i128(a).checked_mul(i256::from_i128(b))?, product_shift)?.to_i128())
        }),
        Arithmetic::Divide => {
            combine_values(left, right, |a: i128, b| {
                let narrow = || a.checked_mul(*POWERS.get(usize::try_from(quotient_shift).ok()?)?)?.checked_div(b);
                fitting(narrow().or_else(|| {
                    shifted(i256::from_i128(a), quotient_shift)?.checked_div(i256::from_i128(b))?.to_i128()
                }))
            })
        }
    };
    Ok(Arc::new(array?.with_data_type(DataType::Decimal128(precision, scale))))
}

pub(super) fn compare_floats(comparison: Comparison, left: &ArrayRef, right: &ArrayRef) -> ArrayRef {
    let pairs = left.as_primitive::<Float64Type>().iter().zip(right.as_primitive::<Float64Type>());
    let holds = |(a, b): (Option<f64>, Option<f64>)| match comparison {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterOrEqual => a >= b,
    };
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

/// One value for each list, from the items that are not null.
pub(super) fn summarise(
    lists: &ArrayRef,
    items: Type,
    result: Type,
    pick: for<'v> fn(Vec<Value<'v>>) -> Value<'v>,
) -> Result<ArrayRef, String> {
    let lists = lists.as_list::<i32>();
    let summary = |ends: &[i32]| {
        let values = (ends[0]..ends[1]).map(|item| Value::at(lists.values(), items, item as usize));
        Ok(pick(values.filter(|value| *value != Value::Null).collect()))
    };
    value::collect(result, Syntax::Ctl2, lists.offsets().windows(2).map(summary))
}

pub(super) fn median(mut values: Vec<Value<'_>>) -> Value<'_> {
    values.sort_by(|a, b| match (a, b) {
        (Value::Whole(a), Value::Whole(b)) | (Value::Date(a), Value::Date(b)) => a.cmp(b),
        (Value::Decimal(a, _), Value::Decimal(b, _)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => a.total_cmp(b),
        _ => a.spelled(Syntax::Ctl2).cmp(&b.spelled(Syntax::Ctl2)),
    });
    match (values.get(values.len().saturating_sub(1) / 2), values.get(values.len() / 2)) {
        (Some(Value::Whole(a)), Some(Value::Whole(b))) => Value::Whole(a.midpoint(*b)),
        (Some(Value::Decimal(a, scale)), Some(Value::Decimal(b, _))) => Value::Decimal(a.midpoint(*b), *scale),
        (Some(Value::Number(a)), Some(Value::Number(b))) => Value::Number(a.midpoint(*b)),
        (lower, _) => lower.cloned().unwrap_or(Value::Null),
    }
}

/// For each different value, how often it comes and where it comes first.
fn tallies(values: &[Value<'_>]) -> impl Iterator<Item = (usize, usize)> + use<> {
    let mut tallies: HashMap<String, (usize, usize)> = HashMap::new();
    for (index, value) in values.iter().enumerate() {
        tallies.entry(format!("{value:?}")).or_insert((0, index)).0 += 1;
    }
    tallies.into_values()
}

pub(super) fn most_frequent(values: Vec<Value<'_>>) -> Value<'_> {
    let winner = tallies(&values).max_by_key(|&(count, first)| (count, std::cmp::Reverse(first)));
    winner.map_or(Value::Null, |(_, first)| values[first].clone())
}

pub(super) fn distinct_count(values: Vec<Value<'_>>) -> Value<'_> {
    Value::Whole(tallies(&values).count() as i64)
}
