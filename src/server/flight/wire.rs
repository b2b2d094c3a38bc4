//! Rows to Flight's messages, and back.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow_flight::decode::{DecodedPayload, FlightDataDecoder};
use arrow_flight::encode::FlightDataEncoderBuilder;
use arrow_flight::error::FlightError;
use arrow_flight::{FlightData, IpcMessage, SchemaAsIpc};
use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, StringViewArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::ipc::root_as_message;
use datafusion::arrow::ipc::writer::IpcWriteOptions;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::engine::Rows;
use crate::error::{Error, ErrorKind, Result};
use crate::operator::{Threads, batch_of, cast_strictly};

pub(super) type Messages = BoxStream<'static, Result<FlightData>>;

/// Many clients refuse a message of 4 MiB. Arrow's encoder splits a batch too, but as if all rows had one size.
const MAX_VARYING_BYTES: usize = 2 << 20;
const BATCH_ROWS: usize = 8192;

/// A result's columns as they are announced and sent. Whether one can be null is left open, as optimising may change it.
pub(super) fn schema(columns: &Schema) -> SchemaRef {
    let column = |field: &FieldRef| Field::new(field.name(), data_type(field.data_type()), true);
    Arc::new(Schema::new(columns.fields().iter().map(column).collect::<Vec<_>>()))
}

/// The plainest type for the same values. JDBC drivers refuse views.
pub(super) fn data_type(own: &DataType) -> DataType {
    use DataType::{
        Binary, BinaryView, Decimal32, Decimal64, Decimal128, Dictionary, FixedSizeList, LargeBinary, LargeList,
        LargeListView, LargeUtf8, List, ListView, Map, RunEndEncoded, Struct, Utf8, Utf8View,
    };
    let part =
        |field: &FieldRef, is_nullable| Arc::new(Field::new(field.name(), data_type(field.data_type()), is_nullable));
    match own {
        Utf8View | LargeUtf8 => Utf8,
        BinaryView | LargeBinary => Binary,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Dictionary(_, values) => data_type(values),
        RunEndEncoded(_, values) => data_type(values.data_type()),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            DataType::new_list(data_type(item.data_type()), true)
        }
        FixedSizeList(item, length) => FixedSizeList(part(item, true), *length),
        Struct(fields) => Struct(fields.iter().map(|field| part(field, true)).collect()),
        Map(entries, is_sorted) if let Struct(pair) = entries.data_type() => {
            let pair = pair.iter().zip([false, true]).map(|(field, is_nullable)| part(field, is_nullable));
            Map(Arc::new(Field::new(entries.name(), Struct(pair.collect()), false)), *is_sorted)
        }
        other => other.clone(),
    }
}

pub(super) fn schema_bytes(schema: &Schema) -> Result<Bytes> {
    Ok(IpcMessage::try_from(SchemaAsIpc::new(schema, &IpcWriteOptions::default()))?.0)
}

/// The rows with the columns of [`schema`].
pub(super) fn plain(rows: Rows, threads: Threads) -> Rows {
    let schema = schema(&rows.schema);
    let wanted = Arc::clone(&schema);
    let convert = move |batch: RecordBatch| {
        let column = |(column, field): (&ArrayRef, &FieldRef)| match column.as_string_view_opt() {
            Some(texts) if *field.data_type() == DataType::Utf8 => unviewed(texts),
            _ => Ok(cast_strictly(column, field.data_type())?),
        };
        batch_of(
            &wanted,
            batch.columns().iter().zip(wanted.fields()).map(column).collect::<Result<_>>()?,
            batch.num_rows(),
        )
    };
    let parts = rows.batches.map_ok(|batch| stream::iter(in_parts(batch)).map(Ok)).try_flatten();
    Rows { schema, batches: threads.map(parts, convert) }
}

/// Arrow's cast calls `memcpy` for each value, which for short texts takes as long as reading them from Parquet.
fn unviewed(texts: &StringViewArray) -> Result<ArrayRef> {
    const INLINE_BYTES: usize = 12;
    let length = |view: &u128| *view as u32 as usize;
    let total: usize = texts.views().iter().map(length).sum();
    i32::try_from(total).map_err(|_| Error::data("a text is larger than 2 GiB, the limit on the wire"))?;
    let mut bytes = Vec::with_capacity(total + INLINE_BYTES);
    for (row, view) in texts.views().iter().enumerate() {
        let end = bytes.len() + length(view);
        if length(view) <= INLINE_BYTES {
            bytes.extend_from_slice(&view.to_le_bytes()[4..]);
            bytes.truncate(end);
        } else {
            bytes.extend_from_slice(texts.value(row).as_bytes());
        }
    }
    let offsets = OffsetBuffer::from_lengths(texts.views().iter().map(length));
    Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), texts.nulls().cloned())?))
}

fn in_parts(batch: RecordBatch) -> Vec<RecordBatch> {
    let (rows, half) = (batch.num_rows(), batch.num_rows() / 2);
    if half == 0 || batch.columns().iter().map(varying_bytes).sum::<usize>() <= MAX_VARYING_BYTES {
        return vec![batch];
    }
    [in_parts(batch.slice(0, half)), in_parts(batch.slice(half, rows - half))].concat()
}

/// The bytes of its texts and of the items of its lists.
fn varying_bytes(column: &ArrayRef) -> usize {
    let stretch = |offsets: &[i32]| (offsets[0] as usize, (offsets[offsets.len() - 1] - offsets[0]) as usize);
    match column.data_type() {
        DataType::Utf8View => column.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => column.as_binary_view().total_buffer_bytes_used(),
        DataType::Utf8 => stretch(column.as_string::<i32>().value_offsets()).1,
        DataType::Binary => stretch(column.as_binary::<i32>().value_offsets()).1,
        DataType::Struct(_) => column.as_struct().columns().iter().map(varying_bytes).sum(),
        DataType::List(item) => {
            let (start, items) = stretch(column.as_list::<i32>().value_offsets());
            items * item.data_type().primitive_width().unwrap_or(0)
                + varying_bytes(&column.as_list::<i32>().values().slice(start, items))
        }
        _ => 0,
    }
}

/// The first message has the columns, and `note`.
pub(super) fn encode(Rows { schema, batches }: Rows, note: Bytes) -> Messages {
    let encoder = FlightDataEncoderBuilder::new().with_schema(schema).with_metadata(note);
    encoder.build(batches.map_err(into_flight)).map_err(from_flight).boxed()
}

/// The rows and the note that came with their columns. `None` if no columns come.
pub(super) async fn decode(
    messages: impl Stream<Item = Result<FlightData>> + Send + 'static,
    most_bytes: usize,
) -> Result<Option<(Rows, Bytes)>> {
    // A message may hold only its descriptor.
    let messages = messages.try_filter(|message| std::future::ready(!message.data_header.is_empty()));
    let checked =
        messages.map(move |message| message.and_then(|message| within(message, most_bytes)).map_err(into_flight));
    // Arrow's reader panics at some kinds of damage.
    let mut decoded = AssertUnwindSafe(FlightDataDecoder::new(checked))
        .catch_unwind()
        .map(|outcome| outcome.map_err(|_| Error::data("the Arrow data is damaged"))?.map_err(from_flight))
        .boxed();
    let Some(first) = decoded.try_next().await? else { return Ok(None) };
    let DecodedPayload::Schema(schema) = first.payload else {
        return Err(Error::data("the stream does not start with its columns"));
    };
    let batches = decoded.map(|message| {
        let batch = match message?.payload {
            DecodedPayload::RecordBatch(batch) => Some(batch),
            DecodedPayload::None => None,
            DecodedPayload::Schema(_) => return Err(Error::data("the columns change in the middle of the stream")),
        };
        let slices = batch.into_iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(BATCH_ROWS).map(move |start| Ok(batch.slice(start, BATCH_ROWS.min(rows - start))))
        });
        Ok(stream::iter(slices))
    });
    Ok(Some((Rows { schema, batches: batches.try_flatten().boxed() }, first.inner.app_metadata)))
}

/// Arrow's reader takes as much memory as a compressed buffer asks for.
fn within(message: FlightData, most_bytes: usize) -> Result<FlightData> {
    let header = root_as_message(&message.data_header)
        .map_err(|cause| Error::data(format!("the Arrow data is damaged: {cause}")))?;
    let batch = header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let buffers = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    let unpacked = buffers.iter().flatten().filter(|buffer| buffer.length() > 0).filter_map(|buffer| {
        let length = message.data_body.get(usize::try_from(buffer.offset()).ok()?..)?.first_chunk()?;
        usize::try_from(i64::from_le_bytes(*length)).ok()
    });
    if unpacked.fold(0, usize::saturating_add) > most_bytes {
        return Err(too_large(most_bytes));
    }
    Ok(message)
}

pub(super) fn too_large(most_bytes: usize) -> Error {
    Error::new(ErrorKind::Resources, format!("a message is larger than {most_bytes} bytes, the limit"))
        .with_hint("send smaller batches, or raise --max-message-size")
}

fn into_flight(error: Error) -> FlightError {
    FlightError::ExternalError(Box::new(error))
}

pub(super) fn from_flight(error: FlightError) -> Error {
    match error {
        FlightError::ExternalError(cause) => {
            cause.downcast().map_or_else(|other| Error::internal(other.to_string()), |ours| *ours)
        }
        FlightError::Arrow(cause) => cause.into(),
        other => Error::data(other.to_string()),
    }
}
