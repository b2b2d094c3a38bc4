//! The memory that a batch holds.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch};
use datafusion::arrow::datatypes::ByteViewType;

use super::batch_of;
use crate::error::Result;

/// Copies the text that a batch uses out of buffers that mostly hold other text, so that it can be kept and weighed.
pub(crate) fn compact(batch: RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.schema_ref(), batch.columns().iter().map(compact_column).collect(), batch.num_rows())
}

pub(crate) fn compact_column(column: &ArrayRef) -> ArrayRef {
    fn compacted<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let mut held = array.data_buffers().iter().scan(0, |held, buffer| {
            *held += buffer.len();
            Some(*held)
        });
        let allowed = if array.data_buffers().is_empty() { 0 } else { array.total_buffer_bytes_used() * 3 / 2 };
        held.any(|held| held > allowed).then(|| Arc::new(array.gc()) as ArrayRef)
    }
    let smaller =
        column.as_string_view_opt().and_then(compacted).or_else(|| column.as_binary_view_opt().and_then(compacted));
    smaller.unwrap_or_else(|| Arc::clone(column))
}

/// The bytes of a compact batch. Columns read from disk share one allocation, so capacities would count it many times.
pub(crate) fn weight(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(column_weight).sum()
}

pub(crate) fn column_weight(column: &ArrayRef) -> usize {
    256 + match column.as_string_view_opt() {
        Some(texts) => texts.len() * 16 + texts.data_buffers().iter().map(|buffer| buffer.len()).sum::<usize>(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    }
}
