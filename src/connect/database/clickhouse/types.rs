//! ClickHouse's types and Arrow's.

use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};

use super::quoted;
use crate::connect::database::{Column, unwritable};
use crate::error::Result;

/// ClickHouse has no time without a zone. This seldom used name of UTC stands for none.
const NO_ZONE: &str = "Etc/Universal";
const MAX_NESTING: usize = 32;

const NUMBERS: [(&str, DataType); 10] = [
    ("Int8", DataType::Int8),
    ("Int16", DataType::Int16),
    ("Int32", DataType::Int32),
    ("Int64", DataType::Int64),
    ("UInt8", DataType::UInt8),
    ("UInt16", DataType::UInt16),
    ("UInt32", DataType::UInt32),
    ("UInt64", DataType::UInt64),
    ("Float32", DataType::Float32),
    ("Float64", DataType::Float64),
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Type {
    Number(DataType),
    Decimal(u8, i8),
    Bool,
    String,
    Date,
    Date32,
    /// `digits` is `None` for a `DateTime`, which has whole seconds in 32 bits.
    Time {
        digits: Option<u32>,
        has_zone: bool,
    },
    Nothing,
    Nullable(Box<Type>),
    Array(Box<Type>),
    /// Any other, which travels as text.
    Other(String),
}

impl Type {
    /// `LowCardinality` is left out.
    pub fn parse(text: &str) -> Self {
        if text.matches('(').count() > MAX_NESTING {
            return Self::Other(text.to_owned());
        }
        let (name, inner) = text.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((text, ""));
        let number = |position: usize| inner.split(',').nth(position)?.trim().parse::<u8>().ok();
        let has_zone = !inner.contains(NO_ZONE);
        match (name, number(0), number(1)) {
            ("LowCardinality", ..) => Self::parse(inner),
            ("SimpleAggregateFunction", ..) => Self::parse(inner.split_once(", ").map_or("", |parts| parts.1)),
            ("Nullable", ..) => Self::Nullable(Box::new(Self::parse(inner))),
            ("Array", ..) => Self::Array(Box::new(Self::parse(inner))),
            ("Decimal", Some(precision @ 1..=38), Some(scale @ 0..=38)) => Self::Decimal(precision, scale as i8),
            ("Bool", ..) => Self::Bool,
            ("String", ..) => Self::String,
            ("Date", ..) => Self::Date,
            ("Date32", ..) => Self::Date32,
            ("DateTime", ..) => Self::Time { digits: None, has_zone },
            ("DateTime64", Some(digits @ 0..=9), _) => Self::Time { digits: Some(digits.into()), has_zone },
            ("Nothing", ..) => Self::Nothing,
            _ => match NUMBERS.iter().find(|(known, _)| *known == text) {
                Some((_, number)) => Self::Number(number.clone()),
                None => Self::Other(text.to_owned()),
            },
        }
    }

    /// For a new column. Old servers lack the wider dates and times.
    pub fn of(field: &Field, is_current: bool, is_nullable: bool) -> Result<Self> {
        let scalar = match field.data_type() {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                let item = item.as_ref().clone().with_name(field.name());
                return Ok(Self::Array(Box::new(Self::of(&item, is_current, true)?)));
            }
            number if NUMBERS.iter().any(|(_, known)| known == number) => Self::Number(number.clone()),
            &DataType::Decimal128(precision, scale @ 0..) => Self::Decimal(precision, scale),
            DataType::Boolean if is_current => Self::Bool,
            DataType::Boolean => Self::Number(DataType::UInt8),
            DataType::Date32 | DataType::Date64 if is_current => Self::Date32,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Timestamp(_, zone) => Self::Time { digits: is_current.then_some(6), has_zone: zone.is_some() },
            text if text.is_string() || text.is_null() => Self::String,
            _ => return Err(unwritable(field, "ClickHouse")),
        };
        Ok(if is_nullable { Self::Nullable(Box::new(scalar)) } else { scalar })
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Number(number) => number.clone(),
            &Self::Decimal(precision, scale) => DataType::Decimal128(precision, scale),
            Self::Bool => DataType::Boolean,
            Self::Date | Self::Date32 => DataType::Date32,
            Self::Time { digits, has_zone } => {
                let unit = if *digits > Some(6) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
                DataType::Timestamp(unit, has_zone.then(|| "UTC".into()))
            }
            Self::Nullable(inner) => inner.arrow(),
            Self::Array(item) => DataType::new_list(item.arrow(), true),
            Self::String | Self::Nothing | Self::Other(_) => DataType::Utf8View,
        }
    }

    /// With text in place of the types that have no codec.
    pub fn plain(&self) -> Self {
        match self {
            Self::Nullable(inner) => Self::Nullable(Box::new(inner.plain())),
            Self::Array(item) => Self::Array(Box::new(item.plain())),
            Self::Nothing | Self::Other(_) => Self::String,
            other => other.clone(),
        }
    }

    /// SQL for a value of this type, from one of its [`Self::plain`] type.
    pub fn converted(&self, value: &str) -> String {
        let Self::Nullable(inner) = self else {
            return if self.to_string() == "UUID" {
                format!("toUUID({value})")
            } else {
                format!("CAST({value} AS {self})")
            };
        };
        // Old servers convert what lies under a null too, so that must be valid.
        let name = inner.to_string();
        let filler = match name.split_once('(') {
            _ if name == "UUID" => format!("'{}'", uuid::Uuid::nil()),
            Some(("Enum8" | "Enum16", labels)) => {
                labels.split_once("' = ").map_or_else(String::new, |(first, _)| format!("{first}'"))
            }
            _ => return format!("CAST({value} AS {self})"),
        };
        format!("if({value} IS NULL, NULL, {})", inner.converted(&format!("assumeNotNull(ifNull({value}, {filler}))")))
    }

    /// SQL for the text of a value, less what two spellings of one value may differ in.
    pub fn normalised(&self, text: &str) -> String {
        match self {
            Self::Nullable(inner) => inner.normalised(text),
            Self::Other(name) if name == "UUID" => format!("lower({text})"),
            Self::Other(name) if name.starts_with("Decimal") => {
                format!(r"replaceRegexpOne({text}, '(\\.\\d*[1-9])0+$|\\.0*$', '\\1')")
            }
            _ => text.to_owned(),
        }
    }

    /// SQL for a value as numbers, text and arrays. Dates and times are their numbers in Arrow, so no zone comes into it.
    pub fn readable(&self, value: &str, depth: usize) -> String {
        match self {
            Self::Nullable(inner) => inner.readable(value, depth),
            Self::Array(item) => match item.readable(&format!("item{depth}"), depth + 1) {
                same if same == format!("item{depth}") => value.to_owned(),
                each => format!("arrayMap(item{depth} -> {each}, {value})"),
            },
            Self::Bool => format!("toUInt8({value})"),
            Self::Date | Self::Date32 => format!("toInt32({value})"),
            Self::Time { digits: None, .. } => format!("(toInt64({value}) * 1000000)"),
            Self::Time { digits: Some(..=6), .. } => format!("toUnixTimestamp64Micro({value})"),
            Self::Time { .. } => format!("toUnixTimestamp64Nano({value})"),
            Self::Other(_) => format!("toString({value})"),
            _ => value.to_owned(),
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Decimal(precision, scale) => write!(f, "Decimal({precision}, {scale})"),
            Self::Time { digits, has_zone } => {
                let zone = if *has_zone { "UTC" } else { NO_ZONE };
                match digits {
                    Some(digits) => write!(f, "DateTime64({digits}, '{zone}')"),
                    None => write!(f, "DateTime('{zone}')"),
                }
            }
            Self::Nullable(inner) => write!(f, "Nullable({inner})"),
            Self::Array(item) => write!(f, "Array({item})"),
            Self::Other(text) => f.write_str(text),
            Self::Bool | Self::String | Self::Date | Self::Date32 | Self::Nothing => write!(f, "{self:?}"),
        }
    }
}

pub(super) fn column(name: &str, native: String) -> Column {
    let own = Type::parse(&native);
    let is_wrapped = native.contains("LowCardinality(") || native.starts_with("SimpleAggregateFunction(");
    let value = if is_wrapped { format!("CAST({} AS {own})", quoted(name)) } else { quoted(name) };
    Column::new(name, own.arrow(), native, own.readable(&value, 0))
}
