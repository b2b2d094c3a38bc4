//! Single values, as functions take and give them, and their conversions.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array, Float64Array, Int32Array, Int64Array,
    NullArray, StringViewBuilder, TimestampMillisecondArray,
};
use datafusion::arrow::datatypes::{Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMillisecondType};

use super::syntax::{Style, Syntax};
use super::types::Type;
use crate::error::shown_value;
use crate::text::decimal::{self, Parsed};
use crate::text::{Civil, float};

/// What a function gives: a value, or the cause of its failure.
pub(super) type Outcome<'v> = Result<Value<'v>, String>;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value<'v> {
    Null,
    Boolean(bool),
    Whole(i64),
    Number(f64),
    Decimal(i128, i8),
    Text(Cow<'v, str>),
    Date(i64),
    Bytes(Cow<'v, [u8]>),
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
            Type::Decimal { .. } => Self::decimal(array.as_primitive::<Decimal128Type>().value(row), value_type),
            Type::String => Self::Text(array.as_string_view().value(row).into()),
            Type::Date => Self::Date(array.as_primitive::<TimestampMillisecondType>().value(row)),
            Type::Bytes => Self::Bytes(array.as_binary::<i32>().value(row).into()),
        }
    }

    pub fn decimal(mut value: i128, value_type: Type) -> Self {
        let mut scale = value_type.digits().map_or(0, |(_, scale)| scale as i8);
        while value_type.is_padded() && scale > 0 && value % 10 == 0 {
            (value, scale) = (value / 10, scale - 1);
        }
        Self::Decimal(value, scale)
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(value) => Value::Boolean(value),
            Self::Whole(value) => Value::Whole(value),
            Self::Number(value) => Value::Number(value),
            Self::Decimal(value, scale) => Value::Decimal(value, scale),
            Self::Text(text) => Value::text(text.into_owned()),
            Self::Date(millis) => Value::Date(millis),
            Self::Bytes(bytes) => Value::bytes(bytes),
        }
    }

    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Cow::Owned(bytes.into()))
    }

    pub fn text(text: impl Into<Cow<'v, str>>) -> Self {
        Self::Text(text.into())
    }

    /// The value as `+` and `toString` spell it.
    pub fn spelled(&self, style: impl Into<Style>) -> Cow<'v, str> {
        let Style { syntax, regional } = style.into();
        match self {
            Self::Null => "null".into(),
            Self::Boolean(value) => value.to_string().into(),
            Self::Whole(value) => value.to_string().into(),
            Self::Number(value) if syntax == Syntax::JavaScript => float::javascript(*value).into(),
            Self::Number(value) => float::java(*value).into(),
            Self::Decimal(value, scale) => decimal::format(*value, *scale).into(),
            Self::Text(text) => text.clone(),
            Self::Date(millis) => {
                let Civil { year, month, day, hour, minute, second, .. } = regional.zone.clock_at(*millis);
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").into()
            }
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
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

    pub fn to_whole<T: TryFrom<i128>>(&self, target: Type) -> Result<T, String> {
        match self.to_decimal(0) {
            Parsed::Exact(value) => T::try_from(value).map_err(|_| self.misfit(target)),
            Parsed::Cut(_) => Err(format!("{} is not a whole number; round it first", self.shown())),
            _ => Err(self.misfit(target)),
        }
    }

    pub fn to_number(&self) -> Result<f64, String> {
        self.to_float().ok_or_else(|| self.misfit(Type::Number))
    }

    /// The digits that a decimal of this type holds. Only some of the fraction may be lost.
    pub fn to_digits(&self, target: Type) -> Result<i128, String> {
        let Type::Decimal { precision, scale, .. } = target else { return Err(self.misfit(target)) };
        match self.to_decimal(scale) {
            Parsed::Exact(digits) | Parsed::Cut(digits) if decimal::fits(digits, precision) => Ok(digits),
            _ => Err(self.misfit(target)),
        }
    }

    pub fn to_boolean(&self) -> Result<bool, String> {
        match self {
            Self::Boolean(truth) => Some(*truth),
            Self::Text(text) => crate::text::parse_boolean(text.trim()),
            _ => None,
        }
        .ok_or_else(|| self.misfit(Type::Boolean))
    }

    pub fn to_date(&self, style: Style) -> Result<i64, String> {
        match self {
            Self::Date(millis) => Some(*millis),
            Self::Text(text) => super::library::parse_iso_date(text.trim(), style.regional.zone),
            _ => None,
        }
        .ok_or_else(|| self.misfit(Type::Date))
    }

    pub fn into_bytes(self) -> Result<Cow<'v, [u8]>, String> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(self.misfit(Type::Bytes)) }
    }

    fn misfit(&self, target: Type) -> String {
        format!("{} does not fit the type {target}", self.shown())
    }
}

/// Builds an array of a type from values, converting those that are of another.
pub(super) fn collect<'v>(
    target: Type,
    style: Style,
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
        Type::Boolean => Arc::new(gather::<_, BooleanArray>(values, |value| value.to_boolean())?),
        Type::Integer => Arc::new(gather::<i32, Int32Array>(values, |value| value.to_whole(target))?),
        Type::Long => Arc::new(gather::<i64, Int64Array>(values, |value| value.to_whole(target))?),
        Type::Number => Arc::new(gather::<_, Float64Array>(values, |value| value.to_number())?),
        Type::Decimal { .. } => Arc::new(
            gather::<_, Decimal128Array>(values, |value| value.to_digits(target))?.with_data_type(target.arrow()),
        ),
        Type::String => {
            let mut builder = StringViewBuilder::with_capacity(values.len());
            for value in values {
                builder.append_option(
                    Some(value?).filter(|value| *value != Value::Null).map(|value| value.spelled(style)),
                );
            }
            Arc::new(builder.finish())
        }
        Type::Date => Arc::new(gather::<_, TimestampMillisecondArray>(values, |value| value.to_date(style))?),
        Type::Bytes => Arc::new(gather::<_, BinaryArray>(values, Value::into_bytes)?),
    })
}
