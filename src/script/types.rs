//! The types of fields and of single values, and the rules by which both back ends combine them.

use std::fmt;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use serde::{Deserialize, Serialize};

use super::syntax::{Arithmetic, Syntax};
use crate::text::decimal::MAX_PRECISION;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Type {
    /// The type of `null` itself.
    Null,
    Boolean,
    Integer,
    Long,
    Number,
    /// `padded` marks a scale that only makes room, as that of a quotient does. Its trailing zeros are never shown.
    Decimal {
        precision: u8,
        scale: i8,
        padded: bool,
    },
    String,
    /// An instant, in milliseconds.
    Date,
    Bytes,
}

impl Type {
    /// Holds a number of which nothing is known beforehand.
    pub const ANY_DECIMAL: Self = Self::Decimal { precision: MAX_PRECISION, scale: 18, padded: true };

    pub const fn decimal(precision: u8, scale: i8) -> Self {
        Self::Decimal { precision, scale, padded: false }
    }

    /// Room for `whole` digits before the point and `scale` after it. Past 38 in all, the fraction gives way first,
    /// down to `least_scale`; a value that then does not fit fails when it is computed.
    pub(super) fn decimal_holding(whole: i32, scale: i32, least_scale: i32, padded: bool) -> Self {
        let scale = scale.min(least_scale.max(i32::from(MAX_PRECISION) - whole)).min(MAX_PRECISION.into());
        Self::Decimal { precision: (whole + scale).clamp(1, MAX_PRECISION.into()) as u8, scale: scale as i8, padded }
    }

    pub fn arrow(self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Number => DataType::Float64,
            Self::Decimal { precision, scale, .. } => DataType::Decimal128(precision, scale),
            Self::String => DataType::Utf8View,
            Self::Date => DataType::Timestamp(TimeUnit::Millisecond, None),
            Self::Bytes => DataType::Binary,
        }
    }

    /// The type that holds an Arrow type's values.
    pub fn holding(data_type: &DataType) -> Option<Self> {
        use DataType as Arrow;
        Some(match data_type {
            Arrow::Null => Self::Null,
            Arrow::Boolean => Self::Boolean,
            Arrow::Int8 | Arrow::Int16 | Arrow::Int32 | Arrow::UInt8 | Arrow::UInt16 => Self::Integer,
            Arrow::Int64 | Arrow::UInt32 | Arrow::UInt64 => Self::Long,
            Arrow::Float16 | Arrow::Float32 | Arrow::Float64 => Self::Number,
            &(Arrow::Decimal32(precision, scale @ 0..)
            | Arrow::Decimal64(precision, scale @ 0..)
            | Arrow::Decimal128(precision, scale @ 0..)
            | Arrow::Decimal256(precision, scale @ 0..=38)) => Self::decimal(precision.min(MAX_PRECISION), scale),
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Self::String,
            Arrow::Date32 | Arrow::Date64 | Arrow::Timestamp(..) => Self::Date,
            Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => Self::Bytes,
            Arrow::Dictionary(_, values) => return Self::holding(values),
            _ => return None,
        })
    }

    /// The type that holds the values of both. Numbers widen from integer to long, number and decimal.
    pub fn common(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            _ if self == other => self,
            (Self::Null, either) | (either, Self::Null) => either,
            _ if !(self.is_numeric() && other.is_numeric()) => return None,
            (Self::Decimal { .. }, _) | (_, Self::Decimal { .. }) => {
                let [a, b] = [self, other].map(|side| if side == Self::Number { Self::ANY_DECIMAL } else { side });
                let ((a_whole, a_scale), (b_whole, b_scale)) = (a.digits()?, b.digits()?);
                Self::decimal_holding(
                    a_whole.max(b_whole),
                    a_scale.max(b_scale),
                    a_scale.max(b_scale),
                    a.is_padded() || b.is_padded(),
                )
            }
            (Self::Number, _) | (_, Self::Number) => Self::Number,
            _ => Self::Long,
        })
    }

    /// CTL2 converts only between numbers; JavaScript also to and from text.
    pub(super) fn check_storable(self, target: Self, place: &str, syntax: Syntax) -> Result<(), String> {
        let through_text =
            syntax == Syntax::JavaScript && (target == Self::String || self == Self::String) && target != Self::Bytes;
        if self.common(target).is_some() || through_text {
            Ok(())
        } else {
            Err(format!("{place} is of type {target}, but the value is of type {self}"))
        }
    }

    /// Of a number that takes part in arithmetic with a decimal.
    pub(super) fn as_decimal(self) -> Self {
        match self {
            Self::Decimal { .. } => self,
            other => other.digits().map_or(Self::ANY_DECIMAL, |(whole, _)| Self::decimal(whole as u8, 0)),
        }
    }

    /// Of arithmetic on two numbers.
    pub(super) fn combined(self, operator: Arithmetic, right: Self, syntax: Syntax) -> Self {
        /// The fraction digits that a quotient keeps at least, and that a product keeps if it has them.
        const LEAST_SCALE: i32 = 18;
        if !matches!((self, right), (Self::Decimal { .. }, _) | (_, Self::Decimal { .. })) {
            return match self.common(right) {
                Some(Self::Integer | Self::Long) if syntax == Syntax::JavaScript => {
                    if operator == Arithmetic::Divide {
                        Self::Number
                    } else {
                        Self::Long
                    }
                }
                common => common.unwrap_or(Self::Number),
            };
        }
        let (left, right) = (self.as_decimal(), right.as_decimal());
        let [(left_whole, left_scale), (right_whole, right_scale)] =
            [left, right].map(|side| side.digits().unwrap_or_default());
        let (scale, padded) = (left_scale.max(right_scale), left.is_padded() || right.is_padded());
        match operator {
            Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Remainder => {
                Self::decimal_holding(left_whole.max(right_whole) + 1, scale, scale, padded)
            }
            Arithmetic::Multiply => {
                Self::decimal_holding(left_whole + right_whole, left_scale + right_scale, LEAST_SCALE, padded)
            }
            Arithmetic::Divide => {
                Self::decimal_holding(left_whole + right_scale, scale.max(LEAST_SCALE), LEAST_SCALE, true)
            }
        }
    }

    /// Of a decimal with just these digits.
    pub(super) fn of_digits(value: i128, scale: i8) -> Self {
        Self::decimal((value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1).max(scale as u8), scale)
    }

    /// A variable holds a decimal of any scale.
    pub(super) fn of_variable(self) -> Self {
        if self.is_decimal() { Self::ANY_DECIMAL } else { self }
    }

    pub fn is_decimal(self) -> bool {
        matches!(self, Self::Decimal { .. })
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Long | Self::Number | Self::Decimal { .. })
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Integer | Self::Long)
    }

    /// The most digits before and after the point, for an exact number.
    pub(super) fn digits(self) -> Option<(i32, i32)> {
        match self {
            Self::Integer => Some((10, 0)),
            Self::Long => Some((19, 0)),
            Self::Decimal { precision, scale, .. } => Some((i32::from(precision) - i32::from(scale), scale.into())),
            _ => None,
        }
    }

    pub(super) fn is_padded(self) -> bool {
        matches!(self, Self::Decimal { padded: true, .. })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Long => "long",
            Self::Number => "number",
            Self::Decimal { precision, scale, .. } => return write!(f, "decimal({precision}, {scale})"),
            Self::String => "string",
            Self::Date => "date",
            Self::Bytes => "byte",
        })
    }
}
