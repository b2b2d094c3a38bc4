use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Int32Array, ListArray};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::compute::{take, try_binary};
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, Field, FieldRef, TimeUnit, TimestampMicrosecondType, i256,
};
use datafusion::arrow::error::ArrowError;
use datafusion::error::Result;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility, binary_expr,
};
use datafusion::physical_expr_common::datum::apply;
use serde::{Deserialize, Serialize};

use super::nested::sort_keys;
use crate::error::Error;
use crate::text::Zone;
use crate::text::decimal::{MAX_PRECISION, POWERS, fits};

/// The fraction digits of a quotient, where the whole part leaves room for them, and where it does not.
const QUOTIENT_SCALE: i8 = 16;
const LEAST_QUOTIENT_SCALE: i8 = 12;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Exact {
    /// `+`, `-` and `*` of integers, from left to right. A chain is one call, since the time to plan nested calls grows
    /// with the cube of their number.
    Checked {
        operators: Vec<Link>,
        name: String,
    },
    Negate,
    /// Arrow checks a decimal result only against its 128 bits, which hold a little more.
    Within38Digits,
    /// Of decimals, rounded half away from zero.
    Divide,
    /// Reads a local time in a zone, also where its clocks skip or repeat an hour.
    InZone(String),
    /// Of a list of all that a subquery gives.
    OnlyItem,
    /// Passes its argument on, and keeps the optimiser from looking into it.
    Sealed,
    /// Bytes that sort as a list or a struct does.
    SortKey {
        nulls_are_least: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Link {
    Add,
    Subtract,
    Multiply,
}

impl Link {
    fn operator(self) -> Operator {
        [Operator::Plus, Operator::Minus, Operator::Multiply][self as usize]
    }
}

impl Exact {
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }

    pub fn checked(mut left: Expr, operator: Operator, right: Expr) -> Expr {
        let (mut operators, name, mut operands) = match &mut left {
            Expr::ScalarFunction(chain)
                if let Some(Self::Checked { operators, name }) = chain.func.inner().downcast_ref() =>
            {
                (operators.clone(), name.clone(), std::mem::take(&mut chain.args))
            }
            _ => (Vec::new(), "checked".to_owned(), vec![left]),
        };
        let (link, verb) = match operator {
            Operator::Plus => (Link::Add, "add"),
            Operator::Minus => (Link::Subtract, "subtract"),
            _ => (Link::Multiply, "multiply"),
        };
        operators.push(link);
        operands.push(right);
        Self::Checked { operators, name: format!("{name}_{verb}") }.call(operands)
    }

    /// In a chain, only the last link is checked. Those before are exact or fail, as they have 128 bits.
    pub fn within_38_digits(mut link: BinaryExpr) -> Expr {
        if let Expr::ScalarFunction(before) = &mut *link.left
            && before.func.inner().downcast_ref() == Some(&Self::Within38Digits)
        {
            *link.left = before.args.remove(0);
        }
        Self::Within38Digits.call(vec![Expr::BinaryExpr(link)])
    }
}

/// A call of one of these functions as the operators that it stands for, to be shown. Anything else stays as it is.
pub(crate) fn as_written(expr: Expr) -> Expr {
    let Expr::ScalarFunction(call) = &expr else { return expr };
    match (call.func.inner().downcast_ref(), &call.args[..]) {
        (Some(Exact::Checked { operators, .. }), [first, rest @ ..]) => operators
            .iter()
            .zip(rest)
            .fold(first.clone(), |left, (link, right)| binary_expr(left, link.operator(), right.clone())),
        (Some(Exact::Negate), [operand]) => -operand.clone(),
        (Some(Exact::Divide), [left, right]) => left.clone() / right.clone(),
        (Some(Exact::Within38Digits | Exact::Sealed | Exact::OnlyItem | Exact::SortKey { .. }), [operand]) => {
            operand.clone()
        }
        _ => expr,
    }
}

fn digits(data_type: &DataType) -> (u8, i8) {
    match data_type {
        DataType::Decimal128(precision, scale) => (*precision, *scale),
        other => (if other.primitive_width() > Some(4) { 20 } else { 10 }, 0),
    }
}

impl ScalarUDFImpl for Exact {
    fn name(&self) -> &str {
        match self {
            Self::Checked { name, .. } => name,
            Self::Negate => "checked_negate",
            Self::Within38Digits => "checked",
            Self::Divide => "divide",
            Self::InZone(_) => "in_zone",
            Self::OnlyItem => "only",
            Self::Sealed => "sealed",
            Self::SortKey { nulls_are_least: true } => "sort_key_nulls_first",
            Self::SortKey { nulls_are_least: false } => "sort_key",
        }
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::user_defined(Volatility::Immutable));
        &SIGNATURE
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let coerced = |given: &DataType| {
            if *self == Self::Divide { DataType::Decimal128(digits(given).0, digits(given).1) } else { given.clone() }
        };
        Ok(given.iter().map(coerced).collect())
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(match self {
            Self::OnlyItem if let DataType::List(item) = &arguments[0] => item.data_type().clone(),
            Self::Checked { .. } | Self::Negate | Self::Within38Digits | Self::OnlyItem | Self::Sealed => {
                arguments[0].clone()
            }
            Self::SortKey { .. } => DataType::Binary,
            Self::InZone(zone) => DataType::Timestamp(TimeUnit::Microsecond, Some(zone.as_str().into())),
            Self::Divide => {
                let ((precision, scale), (_, divisor_scale)) = (digits(&arguments[0]), digits(&arguments[1]));
                let whole = precision as i8 - scale + divisor_scale;
                let scale = (MAX_PRECISION as i8 - whole).clamp(LEAST_QUOTIENT_SCALE, QUOTIENT_SCALE).max(scale);
                DataType::Decimal128((whole as u8 + scale as u8).min(MAX_PRECISION), scale)
            }
        })
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        let types: Vec<DataType> = call.arg_fields.iter().map(|field| field.data_type().clone()).collect();
        Ok(Arc::new(Field::new(
            self.name(),
            self.return_type(&types)?,
            *self == Self::OnlyItem || call.arg_fields.iter().any(|field| field.is_nullable()),
        )))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = || ColumnarValue::values_to_arrays(&call.args);
        let result: ArrayRef = match self {
            Self::Checked { operators, .. } => {
                return operators.iter().zip(&call.args[1..]).try_fold(call.args[0].clone(), |left, (link, right)| {
                    match link {
                        Link::Add => apply(&left, right, numeric::add),
                        Link::Subtract => apply(&left, right, numeric::sub),
                        Link::Multiply => apply(&left, right, numeric::mul),
                    }
                });
            }
            Self::Negate => numeric::neg(&arrays()?[0])?,
            Self::Within38Digits => {
                let values = arrays()?.remove(0);
                let (decimals, fit) = (values.as_primitive::<Decimal128Type>(), |value| fits(value, MAX_PRECISION));
                // What lies under a null may be anything, but it is quicker to look at that too.
                if !(decimals.values().iter().copied().all(fit) || decimals.iter().flatten().all(fit)) {
                    return Err(Error::data("Arithmetic overflow: a decimal has more than 38 digits").into());
                }
                values
            }
            Self::Sealed => return Ok(call.args[0].clone()),
            Self::SortKey { nulls_are_least } => sort_keys(&arrays()?[0], *nulls_are_least)?,
            Self::OnlyItem => only_items(arrays()?[0].as_list())?,
            Self::Divide => Arc::new(divide(&arrays()?, call.return_type())?),
            Self::InZone(name) => {
                let zone = Zone::parse(name).map_err(Error::invalid)?;
                let instant =
                    |local| zone.instant_of(local).ok_or_else(|| Error::data("the timestamp is out of range"));
                let instants = arrays()?[0]
                    .as_primitive::<TimestampMicrosecondType>()
                    .try_unary::<_, TimestampMicrosecondType, _>(instant)?;
                Arc::new(instants.with_timezone(name.as_str()))
            }
        };
        if call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
            return datafusion::common::ScalarValue::try_from_array(&result, 0).map(ColumnarValue::Scalar);
        }
        Ok(ColumnarValue::Array(result))
    }
}

fn only_items(lists: &ListArray) -> Result<ArrayRef> {
    let position = |row: usize| match if lists.is_valid(row) { lists.value_length(row) } else { 0 } {
        0 => Ok(None),
        1 => Ok(Some(lists.value_offsets()[row])),
        rows => Err(Error::data(format!("a subquery that stands for one value gives {rows} rows"))),
    };
    Ok(take(lists.values(), &(0..lists.len()).map(position).collect::<Result<Int32Array, _>>()?, None)?)
}

fn divide(operands: &[ArrayRef], result: &DataType) -> Result<Decimal128Array, ArrowError> {
    let ([dividends, divisors], (precision, scale)) =
        ([0, 1].map(|side| operands[side].as_primitive::<Decimal128Type>()), digits(result));
    let shift = (scale - dividends.scale() + divisors.scale()) as u32;
    let quotients: Decimal128Array = try_binary(dividends, divisors, |dividend, divisor| match divisor {
        0 => Err(ArrowError::DivideByZero),
        _ => rounded_quotient(dividend, shift, divisor)
            .filter(|&quotient| fits(quotient, precision))
            .ok_or_else(|| ArrowError::ArithmeticOverflow(format!("a quotient does not fit {result}"))),
    })?;
    Ok(quotients.with_data_type(result.clone()))
}

/// `dividend * 10^shift / divisor`, with a half rounded away from zero.
pub(super) fn rounded_quotient(dividend: i128, shift: u32, divisor: i128) -> Option<i128> {
    // Twice the quotient, cut, has the half in its lowest bit.
    let narrow = || POWERS.get(shift as usize)?.checked_mul(2)?.checked_mul(dividend)?.checked_div(divisor);
    let wide = || {
        i256::from_i128(10)
            .checked_pow(shift)?
            .checked_mul(i256::from_i128(2))?
            .checked_mul(i256::from_i128(dividend))?
            .checked_div(i256::from_i128(divisor))?
            .to_i128()
    };
    narrow().or_else(wide).map(|doubled| doubled / 2 + doubled % 2)
}
