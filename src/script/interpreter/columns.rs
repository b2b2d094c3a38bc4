//! Between columns and the interpreter's values.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, MapArray, RecordBatch, StructArray};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, SchemaRef};

use crate::error::{Error, Result};
use crate::operator::batch_of;
use crate::script::datum::{Datum, Map, MapKind, Row};
use crate::script::record::{Container, Record, RecordField};
use crate::script::syntax::{Style, Syntax};
use crate::script::types::Type;
use crate::script::value::{self, Value};

/// A batch is sent when it has so many rows, or so much text.
const FULL_ROWS: usize = 4096;
const FULL_BYTES: usize = 8 << 20;

#[inline]
pub(super) fn single(array: &dyn Array, value_type: Type, row: usize) -> Datum {
    match (Value::at(array, value_type, row), value_type) {
        (Value::Null, _) => Datum::Null(value_type),
        (Value::Boolean(value), _) => Datum::Boolean(value),
        (Value::Whole(value), Type::Integer) => Datum::Integer(value as i32),
        (Value::Whole(value), _) => Datum::Long(value),
        (Value::Number(value), _) => Datum::Number(value, false),
        (Value::Decimal(..), _) => Datum::Decimal(array.as_primitive::<Decimal128Type>().value(row), value_type),
        (Value::Text(text), _) => Datum::text(&*text),
        (Value::Date(millis), _) => Datum::Date(millis),
        (Value::Bytes(bytes), _) => Datum::Bytes((&*bytes).into()),
    }
}

#[inline]
pub(super) fn cell(array: &ArrayRef, field: &RecordField, row: usize) -> Result<Datum, String> {
    let item = field.value_type;
    Ok(match field.container {
        None => single(array, item, row),
        Some(_) if array.is_null(row) => Datum::NULL,
        Some(Container::List) => {
            let items = array.as_list::<i32>().value(row);
            Datum::list(Some(item), (0..items.len()).map(|index| single(&items, item, index)))
        }
        Some(Container::Map) => {
            let (pairs, map) = (array.as_map().value(row), Map::new(MapKind::Map, Some(Type::String), Some(item)));
            for index in 0..pairs.len() {
                map.set(
                    single(pairs.column(0), Type::String, index),
                    single(pairs.column(1), item, index),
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
            field.default.as_ref().map(|value| Ok(single(&value.to_array()?, field.value_type, 0))).transpose()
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
                let (value, field) = (std::mem::take(value), &stream.record.fields[index]);
                self.bytes += match &value {
                    Datum::Text(text) => text.len(),
                    Datum::Bytes(bytes) => bytes.len(),
                    Datum::List(list) => list.len() * size_of::<Datum>(),
                    Datum::Map(map) => map.len() * size_of::<Datum>(),
                    _ => size_of::<Datum>(),
                };
                let is_refused = value.is_null() && !field.nullable;
                stream.columns[index].push(if is_refused {
                    stream.defaults[index].clone().ok_or_else(|| field.null_refusal())?
                } else {
                    value
                });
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

fn array_of(values: &[Datum], field: &RecordField, style: Style) -> Result<ArrayRef> {
    let singles = |value_type, values: &[Datum]| {
        value::collect(value_type, style, values.iter().map(|own| Ok(own.value()))).map_err(Error::data)
    };
    if field.container.is_none() {
        return singles(field.value_type, values);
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
