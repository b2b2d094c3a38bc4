//! Between columns and the interpreter's values.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListArray, MapArray, PrimitiveArray, RecordBatch, StringViewArray,
    StringViewBuilder, StructArray,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Int32Type, Int64Type, SchemaRef, TimestampMillisecondType,
};

use crate::error::{Error, Result};
use crate::operator::batch_of;
use crate::script::datum::{Datum, Map, MapKind, Row};
use crate::script::record::{Container, Record, RecordField};
use crate::script::syntax::{Style, Syntax};
use crate::script::types::Type;
use crate::script::value;

/// A batch is sent when it has so many rows, or so much text.
const FULL_ROWS: usize = 4096;
const FULL_BYTES: usize = 8 << 20;

/// A column whose type has been looked up once for all its rows.
pub(super) enum Reader<'a> {
    Integers(&'a [i32]),
    Longs(&'a [i64]),
    Decimals(&'a [i128], Type),
    Dates(&'a [i64]),
    Texts(&'a StringViewArray),
    /// Also any with a null.
    Other(&'a ArrayRef, &'a RecordField),
}

impl<'a> Reader<'a> {
    pub fn of(array: &'a ArrayRef, field: &'a RecordField) -> Self {
        match field.value_type {
            _ if field.container.is_some() || array.null_count() > 0 => Self::Other(array, field),
            Type::Integer => Self::Integers(array.as_primitive::<Int32Type>().values()),
            Type::Long => Self::Longs(array.as_primitive::<Int64Type>().values()),
            own @ Type::Decimal { .. } => Self::Decimals(array.as_primitive::<Decimal128Type>().values(), own),
            Type::Date => Self::Dates(array.as_primitive::<TimestampMillisecondType>().values()),
            Type::String => Self::Texts(array.as_string_view()),
            _ => Self::Other(array, field),
        }
    }

    #[inline(always)]
    pub fn read(&self, row: usize, place: &mut Datum) -> Result<(), String> {
        match *self {
            Self::Integers(values) => *place = Datum::Integer(values[row]),
            Self::Longs(values) => *place = Datum::Long(values[row]),
            Self::Decimals(values, own) => *place = Datum::Decimal(values[row], own),
            Self::Dates(values) => *place = Datum::Date(values[row]),
            Self::Texts(values) => *place = Datum::text(values.value(row)),
            Self::Other(array, field) => *place = cell(array, field, row)?,
        }
        Ok(())
    }
}

#[inline]
pub(super) fn cell(array: &ArrayRef, field: &RecordField, row: usize) -> Result<Datum, String> {
    let item = field.value_type;
    Ok(match field.container {
        None => Datum::at(array, item, row),
        Some(_) if array.is_null(row) => Datum::NULL,
        Some(Container::List) => {
            let items = array.as_list::<i32>().value(row);
            Datum::list(Some(item), (0..items.len()).map(|index| Datum::at(&items, item, index)))
        }
        Some(Container::Map) => {
            let (pairs, map) = (array.as_map().value(row), Map::new(MapKind::Map, Some(Type::String), Some(item)));
            for index in 0..pairs.len() {
                map.set(
                    Datum::at(pairs.column(0), Type::String, index),
                    Datum::at(pairs.column(1), item, index),
                    Syntax::Ctl2.into(),
                )?;
            }
            Datum::Map(map)
        }
    })
}

/// The rows that a script has made, and not yet sent. A row has the fields of every stream, and says which it is for.
pub(super) struct Emitted {
    schema: SchemaRef,
    streams: Vec<Stream>,
    rows: usize,
    bytes: usize,
}

struct Stream {
    record: Arc<Record>,
    defaults: Vec<Option<Datum>>,
    columns: Vec<Vec<Datum>>,
    is_meant: Vec<bool>,
}

impl Emitted {
    pub fn new(schema: SchemaRef, records: Vec<&Arc<Record>>) -> Result<Self> {
        let default = |field: &RecordField| {
            field.default.as_ref().map(|value| Ok(Datum::at(&value.to_array()?, field.value_type, 0))).transpose()
        };
        let stream = |record: &Arc<Record>| {
            let defaults = record.fields.iter().map(default).collect::<Result<_>>()?;
            Ok(Stream {
                record: Arc::clone(record),
                defaults,
                columns: vec![Vec::new(); record.fields.len()],
                is_meant: Vec::new(),
            })
        };
        Ok(Self { schema, streams: records.into_iter().map(stream).collect::<Result<_>>()?, rows: 0, bytes: 0 })
    }

    /// Adds a row for the streams that have a record, and takes their values.
    pub fn add<'r>(&mut self, record_for: impl Fn(usize) -> Option<&'r Row>) -> Result<(), String> {
        for (position, stream) in self.streams.iter_mut().enumerate() {
            let row = record_for(position);
            stream.is_meant.push(row.is_some());
            let Some(row) = row else {
                stream.columns.iter_mut().for_each(|column| column.push(Datum::NULL));
                continue;
            };
            for (index, value) in row.values.borrow_mut().iter_mut().enumerate() {
                let field = &stream.record.fields[index];
                self.bytes += match &*value {
                    Datum::Text(text) => text.len(),
                    Datum::Bytes(bytes) => bytes.len(),
                    Datum::List(list) => list.len() * size_of::<Datum>(),
                    Datum::Map(map) => map.len() * size_of::<Datum>(),
                    _ => size_of::<Datum>(),
                };
                if value.is_null() && !field.nullable {
                    *value = stream.defaults[index].clone().ok_or_else(|| field.null_refusal())?;
                }
                stream.columns[index].push(std::mem::take(value));
            }
        }
        self.rows += 1;
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.rows >= FULL_ROWS || self.bytes >= FULL_BYTES
    }

    pub fn take(&mut self, style: Style) -> Result<Option<RecordBatch>> {
        let (rows, mut arrays) = (std::mem::take(&mut self.rows), Vec::new());
        if rows == 0 {
            return Ok(None);
        }
        self.bytes = 0;
        for Stream { record, columns, is_meant, .. } in &mut self.streams {
            for (column, field) in columns.iter_mut().zip(&record.fields) {
                arrays.push(array_of(column, field, style)?);
                column.clear();
            }
            arrays.push(Arc::new(BooleanArray::from(std::mem::take(is_meant))));
        }
        batch_of(&self.schema, arrays, rows).map(Some)
    }
}

/// The short way, for values that are all of the column's own type.
fn uniform(values: &[Datum], value_type: Type) -> Option<ArrayRef> {
    fn gather<T: ArrowPrimitiveType>(
        values: &[Datum],
        own: Type,
        read: impl Fn(&Datum) -> Option<T::Native>,
    ) -> Option<ArrayRef> {
        let mut all = Vec::with_capacity(values.len());
        values.iter().try_for_each(|value| read(value).map(|value| all.push(value)))?;
        Some(Arc::new(PrimitiveArray::<T>::new(all.into(), None).with_data_type(own.arrow())))
    }
    match value_type {
        Type::Integer => {
            gather::<Int32Type>(
                values,
                value_type,
                |value| if let Datum::Integer(own) = *value { Some(own) } else { None },
            )
        }
        Type::Long => {
            gather::<Int64Type>(
                values,
                value_type,
                |value| if let Datum::Long(own) = *value { Some(own) } else { None },
            )
        }
        Type::Date => gather::<TimestampMillisecondType>(values, value_type, |value| {
            if let Datum::Date(own) = *value { Some(own) } else { None }
        }),
        Type::Decimal { .. } => gather::<Decimal128Type>(values, value_type, |value| match *value {
            Datum::Decimal(digits, own) if own == value_type => Some(digits),
            _ => None,
        }),
        Type::String => {
            let mut builder = StringViewBuilder::with_capacity(values.len());
            for value in values {
                let Datum::Text(text) = value else { return None };
                builder.append_value(text);
            }
            Some(Arc::new(builder.finish()))
        }
        _ => None,
    }
}

fn array_of(values: &[Datum], field: &RecordField, style: Style) -> Result<ArrayRef> {
    let singles = |value_type, values: &[Datum]| {
        value::collect(value_type, style, values.iter().map(|own| Ok(own.value()))).map_err(Error::data)
    };
    if field.container.is_none() {
        return uniform(values, field.value_type).map_or_else(|| singles(field.value_type, values), Ok);
    }
    let all: Vec<_> = values.iter().map(|value| value.pairs().unwrap_or_default()).collect();
    let (offsets, nulls) = (
        OffsetBuffer::from_lengths(all.iter().map(Vec::len)),
        NullBuffer::from_iter(values.iter().map(|value| !value.is_null())),
    );
    let (keys, items): (Vec<_>, Vec<_>) = all.into_iter().flatten().unzip();
    Ok(match &field.arrow() {
        DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
            let pairs = StructArray::try_new(
                pair.clone(),
                vec![singles(Type::String, &keys)?, singles(field.value_type, &items)?],
                None,
            )?;
            Arc::new(MapArray::try_new(Arc::clone(entries), offsets, pairs, Some(nulls), false)?)
        }
        DataType::List(item) => {
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, singles(field.value_type, &items)?, Some(nulls))?)
        }
        other => return Err(Error::internal(format!("a container field is of type {other}"))),
    })
}
