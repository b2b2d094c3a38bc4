//! The type that holds all the values seen at one place in some JSON records. Arrow's own inference makes floats of
//! money and of large integers.

use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::decimal::MAX_PRECISION;

const MAX_DEPTH: usize = 32;
const MAX_KEYS: usize = 4096;

#[derive(Debug)]
pub(super) enum Shape {
    Null,
    Boolean,
    Exact { whole: usize, scale: usize },
    Float,
    Date,
    Timestamp,
    Text,
    List(Box<Shape>),
    Object(Vec<(String, Shape)>),
}

impl Shape {
    /// `place` names the value in messages.
    pub fn widen(&mut self, value: &RawValue, place: &str, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("values nest more than {MAX_DEPTH} levels deep, the limit"));
        }
        let text = value.get();
        match (&*self, text.as_bytes()[0]) {
            (_, b'n') if depth > 0 => return Ok(()),
            (Self::Null, b'[') => *self = Self::List(Box::new(Self::Null)),
            (Self::Null, b'{') => *self = Self::Object(Vec::new()),
            _ => {}
        }
        match (&mut *self, text.as_bytes()[0]) {
            (Self::List(items), b'[') => {
                let values: Vec<&RawValue> = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
                values.into_iter().try_for_each(|item| items.widen(item, place, depth + 1))
            }
            (Self::Object(fields), b'{') => {
                let entries = serde_json::Deserializer::from_str(text)
                    .deserialize_map(Entries)
                    .map_err(|cause| cause.to_string())?;
                for (index, (key, value)) in entries.into_iter().enumerate() {
                    let in_usual_place = fields.get(index).is_some_and(|(known, _)| *known == key).then_some(index);
                    let position = in_usual_place
                        .or_else(|| fields.iter().position(|(known, _)| *known == key))
                        .unwrap_or(fields.len());
                    if position == MAX_KEYS {
                        return Err(format!("{place} has more than {MAX_KEYS} different keys, the limit"));
                    }
                    if position == fields.len() {
                        fields.push((key.clone(), Self::Null));
                    }
                    fields[position].1.widen(value, &format!("`{key}`"), depth + 1)?;
                }
                Ok(())
            }
            (Self::Object(_), _) => Err(format!("{place} should be an object")),
            (Self::List(_), _) | (_, b'[' | b'{') => {
                Err(format!("{place} is a list or an object in some records only"))
            }
            _ => {
                *self = std::mem::replace(self, Self::Null).merged(Self::of_scalar(text));
                Ok(())
            }
        }
    }

    fn of_scalar(text: &str) -> Self {
        let Some(content) = text.strip_prefix('"') else {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            return match text {
                "true" | "false" => Self::Boolean,
                _ if text.contains(['e', 'E']) => Self::Float,
                _ if text.parse::<i64>().is_ok() => Self::Exact { whole: whole.len().min(18), scale: 0 },
                _ => Self::Exact { whole: whole.trim_start_matches('-').len(), scale: fraction.len() },
            };
        };
        let content = content.trim_end_matches('"');
        match content.len() {
            10 if content.starts_with(|c: char| c.is_ascii_digit()) && content.parse::<chrono::NaiveDate>().is_ok() => {
                Self::Date
            }
            19..=26
                if content.starts_with(|c: char| c.is_ascii_digit())
                    && content.parse::<chrono::NaiveDateTime>().is_ok() =>
            {
                Self::Timestamp
            }
            _ => Self::Text,
        }
    }

    fn merged(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, either) | (either @ Self::Boolean, Self::Boolean) | (either @ Self::Date, Self::Date) => {
                either
            }
            (Self::Date | Self::Timestamp, Self::Date | Self::Timestamp) => Self::Timestamp,
            (Self::Exact { whole, scale }, Self::Exact { whole: other_whole, scale: other_scale }) => {
                Self::Exact { whole: whole.max(other_whole), scale: scale.max(other_scale) }
            }
            (Self::Float | Self::Exact { whole: ..=15, .. }, Self::Float | Self::Exact { whole: ..=15, .. }) => {
                Self::Float
            }
            _ => Self::Text,
        }
    }

    pub fn fields(&self) -> Vec<Field> {
        let Self::Object(fields) = self else { return Vec::new() };
        // Arrow has no struct without fields, and such an object holds no value.
        let holds_values =
            |(_, shape): &&(String, Self)| !matches!(shape, Self::Object(_)) || !shape.fields().is_empty();
        fields.iter().filter(holds_values).map(|(name, shape)| Field::new(name, shape.data_type(), true)).collect()
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Exact { whole: ..=18, scale: 0 } => DataType::Int64,
            Self::Exact { whole, scale } if whole + scale <= 18 => DataType::Decimal128(18, *scale as i8),
            Self::Exact { whole, scale } if whole + scale <= usize::from(MAX_PRECISION) => {
                DataType::Decimal128(MAX_PRECISION, *scale as i8)
            }
            Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Null | Self::Text | Self::Exact { .. } => DataType::Utf8View,
            Self::List(items) => DataType::new_list(items.data_type(), true),
            Self::Object(_) => DataType::Struct(self.fields().into()),
        }
    }
}

/// An object's entries in their order, with the values left as text.
struct Entries;

impl<'t> Visitor<'t> for Entries {
    type Value = Vec<(String, &'t RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
