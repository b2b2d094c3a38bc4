//! PostgreSQL's types and Arrow's.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use tokio_postgres::types::{Kind, Type};

use crate::connect::database::{Column, unwritable};
use crate::error::Result;
use crate::project::quoted;
use crate::text::MICROS_PER_DAY;
use crate::text::decimal::MAX_PRECISION;

/// PostgreSQL counts from 2000.
pub(super) const EPOCH_DAYS: i32 = 10_957;
pub(super) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * MICROS_PER_DAY;

/// A column, and how values are sent to it.
#[derive(Clone)]
pub(super) struct Typed {
    pub column: Column,
    /// Its type, or that of its elements.
    pub scalar: Type,
    /// As the server keeps it: -1 for none.
    pub modifier: i32,
}

/// `None` for a type that travels as text.
fn arrow_type(scalar: &Type, modifier: i32, free_scale: i8) -> Option<DataType> {
    Some(match *scalar {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::NUMERIC if modifier < 4 => DataType::Decimal128(MAX_PRECISION, free_scale),
        Type::NUMERIC => {
            // The scale has 11 bits, and may be negative or exceed the precision.
            let (precision, scale) = ((modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 1024) - 1024);
            let most = i32::from(MAX_PRECISION);
            DataType::Decimal128((precision - scale.min(0)).max(scale).min(most) as u8, scale.clamp(0, most) as i8)
        }
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(TimeUnit::Microsecond),
        Type::TIMESTAMP => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::TIMESTAMPTZ => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Type::BYTEA => DataType::Binary,
        Type::TEXT => DataType::Utf8View,
        _ => return None,
    })
}

impl Typed {
    /// `free_scale` is for a `numeric` that declares none.
    pub fn read(name: &str, own: &Type, modifier: i32, native: String, free_scale: i8) -> Self {
        let (scalar, brackets) = if let Kind::Array(element) = own.kind() { (element, "[]") } else { (own, "") };
        let (data_type, value) = match arrow_type(scalar, modifier, free_scale) {
            Some(data_type) => (data_type, quoted(name)),
            None => (DataType::Utf8View, format!("{}::text{brackets}", quoted(name))),
        };
        let data_type = if brackets.is_empty() { data_type } else { DataType::new_list(data_type, true) };
        Self { column: Column::new(name, data_type, native, value), scalar: scalar.clone(), modifier }
    }

    /// A new column for these values.
    pub fn of(field: &Field) -> Result<Self> {
        use DataType as Arrow;
        let (item, is_list) = match field.data_type() {
            Arrow::List(item) | Arrow::LargeList(item) | Arrow::FixedSizeList(item, _) => (item.data_type(), true),
            other => (other, false),
        };
        let numeric = |precision: u8, scale: i8| {
            let modifier = ((i32::from(precision) << 16) | i32::from(scale)) + 4;
            (Type::NUMERIC, Type::NUMERIC_ARRAY, modifier, format!("numeric({precision},{scale})"))
        };
        let plain = |scalar, array, native: &str| (scalar, array, -1, native.to_owned());
        let (scalar, array, modifier, native) = match item {
            Arrow::Boolean => plain(Type::BOOL, Type::BOOL_ARRAY, "boolean"),
            Arrow::Int8 | Arrow::UInt8 | Arrow::Int16 => plain(Type::INT2, Type::INT2_ARRAY, "smallint"),
            Arrow::UInt16 | Arrow::Int32 => plain(Type::INT4, Type::INT4_ARRAY, "integer"),
            Arrow::UInt32 | Arrow::Int64 => plain(Type::INT8, Type::INT8_ARRAY, "bigint"),
            Arrow::UInt64 => numeric(20, 0),
            Arrow::Float16 | Arrow::Float32 => plain(Type::FLOAT4, Type::FLOAT4_ARRAY, "real"),
            Arrow::Float64 => plain(Type::FLOAT8, Type::FLOAT8_ARRAY, "double precision"),
            &(Arrow::Decimal32(precision, scale @ 0..)
            | Arrow::Decimal64(precision, scale @ 0..)
            | Arrow::Decimal128(precision, scale @ 0..)) => numeric(precision, scale),
            Arrow::Date32 | Arrow::Date64 => plain(Type::DATE, Type::DATE_ARRAY, "date"),
            Arrow::Time32(_) | Arrow::Time64(_) => plain(Type::TIME, Type::TIME_ARRAY, "time without time zone"),
            Arrow::Timestamp(_, None) => plain(Type::TIMESTAMP, Type::TIMESTAMP_ARRAY, "timestamp without time zone"),
            Arrow::Timestamp(..) => plain(Type::TIMESTAMPTZ, Type::TIMESTAMPTZ_ARRAY, "timestamp with time zone"),
            binary if binary.is_binary() => plain(Type::BYTEA, Type::BYTEA_ARRAY, "bytea"),
            text if text.is_string() || text.is_null() => plain(Type::TEXT, Type::TEXT_ARRAY, "text"),
            _ => return Err(unwritable(field, "PostgreSQL")),
        };
        let (own, native) = if is_list { (array, native + "[]") } else { (scalar, native) };
        Ok(Self::read(field.name(), &own, modifier, native, 0))
    }

    pub fn is_free_numeric(&self) -> bool {
        self.scalar == Type::NUMERIC && self.modifier < 4
    }

    /// As it takes the values of `given`. A `numeric` without a scale takes any.
    pub fn taking(&self, given: &Self) -> Self {
        let mut taker = self.clone();
        let is_same_shape = self.column.field.data_type().is_nested() == given.column.field.data_type().is_nested();
        if self.is_free_numeric() && given.scalar == Type::NUMERIC && is_same_shape {
            taker.column.field = Arc::clone(&given.column.field);
        }
        taker
    }

    /// Whether the encoder knows its binary form. Any other is sent as text, and cast by the server.
    pub fn is_encodable(&self) -> bool {
        arrow_type(&self.scalar, -1, 0).is_some()
            || matches!(self.scalar.kind(), Kind::Enum(_))
            || [Type::VARCHAR, Type::BPCHAR, Type::JSON, Type::JSONB, Type::UUID].contains(&self.scalar)
    }

    /// The column of a staging table that holds this one's values.
    pub fn staged(&self) -> Result<Self> {
        if self.is_encodable() { Ok(self.clone()) } else { Self::of(&self.column.field) }
    }
}
