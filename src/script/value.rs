//! The types of scripts, and single values of them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array, Float64Array, Int32Array, Int64Array,
    NullArray, StringViewBuilder, TimestampMillisecondArray,
};
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, Float64Type, Int32Type, Int64Type, TimeUnit, TimestampMillisecondType,
};

use super::syntax::Syntax;
use crate::error::shown_value;
use crate::text::decimal::{self, MAX_PRECISION, Parsed};
use crate::text::{Civil, float};

/// What a function gives: a value, or the cause of its failure.
pub(super) type Outcome<'v> = Result<Value<'v>, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    pub(super) const ANY_DECIMAL: Self = Self::Decimal { precision: MAX_PRECISION, scale: 18, padded: true };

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

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value<'v> {
    Null,
    Boolean(bool),
    Whole(i64),
    Number(f64),
    Decimal(i128, i8),
    Text(Cow<'v, str>),
    Date(i64),
    Bytes(&'v [u8]),
}

impl<'v> Value<'v> {
    pub fn at(array: &'v dyn Array, value_type: Type, row: usize) -> Self {
        match value_type {
            Type::Null => Self::Null,
            _ if array.is_null(row) => Self::Null,
            Type::Boolean => Self::Boolean(array.as_boolean().value(row)),
            Type::Integer => Self::Whole(array.as_primitive::<Int32Type>().value(row).into()),
            Type::Long => Self::Whole(array.as_primitive::<Int64Type>().value(row)),
            Type::Number => Self::Number(array.as_primitive::<Float64Type>().value(row)),
            Type::Decimal { mut scale, padded, .. } => {
                let mut value = array.as_primitive::<Decimal128Type>().value(row);
                while padded && scale > 0 && value % 10 == 0 {
                    (value, scale) = (value / 10, scale - 1);
                }
                Self::Decimal(value, scale)
            }
            Type::String => Self::Text(array.as_string_view().value(row).into()),
            Type::Date => Self::Date(array.as_primitive::<TimestampMillisecondType>().value(row)),
            Type::Bytes => Self::Bytes(array.as_binary::<i32>().value(row)),
        }
    }

    pub fn text(text: impl Into<Cow<'v, str>>) -> Self {
        Self::Text(text.into())
    }

    /// The value as `+` and `toString` spell it.
    pub fn spelled(&self, syntax: Syntax) -> Cow<'v, str> {
        match self {
            Self::Null => "null".into(),
            Self::Boolean(value) => value.to_string().into(),
            Self::Whole(value) => value.to_string().into(),
            Self::Number(value) if syntax == Syntax::JavaScript => float::javascript(*value).into(),
            Self::Number(value) => float::java(*value).into(),
            Self::Decimal(value, scale) => decimal::format(*value, *scale).into(),
            Self::Text(text) => text.clone(),
            Self::Date(millis) => {
                let Civil { year, month, day, hour, minute, second, .. } =
                    Civil::from_micros(millis.saturating_mul(1000));
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").into()
            }
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
        }
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Text(text) => shown_value(text),
            other => other.spelled(Syntax::JavaScript).into_owned(),
        }
    }

    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Whole(value) => Some(*value as f64),
            Self::Number(value) => Some(*value),
            Self::Decimal(value, scale) => Some(decimal::to_float(*value, *scale)),
            Self::Text(text) => float::parse(text.trim()),
            _ => None,
        }
    }

    /// The value at a scale. A float counts as its shortest spelling, so 0.1 is one tenth.
    pub fn to_decimal(&self, scale: i8) -> Parsed {
        let (value, from) = match self {
            Self::Whole(value) => (i128::from(*value), 0),
            Self::Decimal(value, from) => (*value, *from),
            Self::Number(value) => return decimal::parse(ryu::Buffer::new().format(*value), scale),
            Self::Text(text) => return decimal::parse(text.trim(), scale),
            _ => return Parsed::NotANumber,
        };
        match decimal::rescale(value, from, scale) {
            Some(cut) if scale < from && decimal::rescale(cut, scale, from) != Some(value) => Parsed::Cut(cut),
            Some(exact) => Parsed::Exact(exact),
            None => Parsed::TooLarge,
        }
    }

    fn to_whole<T: TryFrom<i128>>(&self, target: Type) -> Result<T, String> {
        match self.to_decimal(0) {
            Parsed::Exact(value) => T::try_from(value).map_err(|_| self.misfit(target)),
            Parsed::Cut(_) => Err(format!("{} is not a whole number; round it first", self.shown())),
            _ => Err(self.misfit(target)),
        }
    }

    fn misfit(&self, target: Type) -> String {
        format!("{} does not fit the type {target}", self.shown())
    }
}

/// Builds an array of a type from values, converting those that are of another. Only a decimal may lose digits, and
/// only of its fraction.
pub(super) fn collect<'v>(
    target: Type,
    syntax: Syntax,
    values: impl ExactSizeIterator<Item = Outcome<'v>>,
) -> Result<ArrayRef, String> {
    fn gather<'v, T, A: FromIterator<Option<T>>>(
        values: impl Iterator<Item = Outcome<'v>>,
        convert: impl Fn(Value<'v>) -> Result<T, String>,
    ) -> Result<A, String> {
        values.map(|value| value.and_then(|value| (value != Value::Null).then(|| convert(value)).transpose())).collect()
    }
    Ok(match target {
        Type::Null => Arc::new(NullArray::new(values.collect::<Result<Vec<_>, _>>()?.len())),
        Type::Boolean => Arc::new(gather::<_, BooleanArray>(values, |value| match &value {
            Value::Boolean(truth) => Ok(*truth),
            Value::Text(text) => crate::text::parse_boolean(text.trim()).ok_or_else(|| value.misfit(target)),
            _ => Err(value.misfit(target)),
        })?),
        Type::Integer => Arc::new(gather::<i32, Int32Array>(values, |value| value.to_whole(target))?),
        Type::Long => Arc::new(gather::<i64, Int64Array>(values, |value| value.to_whole(target))?),
        Type::Number => {
            Arc::new(gather::<_, Float64Array>(values, |value| value.to_float().ok_or_else(|| value.misfit(target)))?)
        }
        Type::Decimal { precision, scale, .. } => {
            let array = gather::<_, Decimal128Array>(values, |value| match value.to_decimal(scale) {
                Parsed::Exact(digits) | Parsed::Cut(digits) if decimal::fits(digits, precision) => Ok(digits),
                _ => Err(value.misfit(target)),
            })?;
            Arc::new(array.with_data_type(target.arrow()))
        }
        Type::String => {
            let mut builder = StringViewBuilder::with_capacity(values.len());
            for value in values {
                builder.append_option(
                    Some(value?).filter(|value| *value != Value::Null).map(|value| value.spelled(syntax)),
                );
            }
            Arc::new(builder.finish())
        }
        Type::Date => Arc::new(gather::<_, TimestampMillisecondArray>(values, |value| match &value {
            Value::Date(millis) => Ok(*millis),
            Value::Text(text) => super::library::parse_iso_date(text.trim()).ok_or_else(|| value.misfit(target)),
            _ => Err(value.misfit(target)),
        })?),
        Type::Bytes => Arc::new(gather::<_, BinaryArray>(values, |value| match value {
            Value::Bytes(bytes) => Ok(bytes),
            _ => Err(value.misfit(target)),
        })?),
    })
}
