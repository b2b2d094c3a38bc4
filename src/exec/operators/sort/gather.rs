//! Copies rows out of the held chunks, in their sorted order. Each is likely to miss the cache, so the loops are kept
//! simple enough for the processor to wait for many at once.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ByteView, MAX_INLINE_VIEW_LEN, RecordBatch, StringViewArray};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::compute::interleave;

use crate::error::Result;
use crate::operator::compact;

/// More text than this in one batch means that rows share theirs, and should go on doing so.
const MAX_COPIED_BYTES: usize = 16 << 20;
/// How many texts ahead of the copy are asked for.
const LOOK_AHEAD: usize = 16;

/// A place is a chunk, and a row of it.
pub(super) fn gather(chunks: &[RecordBatch], places: &[(usize, usize)]) -> Result<RecordBatch> {
    let column = |index: usize| -> Result<ArrayRef> {
        let arrays: Vec<&dyn Array> = chunks.iter().map(|chunk| chunk.column(index).as_ref()).collect();
        let texts: Option<Vec<&StringViewArray>> = arrays.iter().map(|array| array.as_string_view_opt()).collect();
        texts.and_then(|texts| gather_texts(&texts, places)).map_or_else(|| Ok(interleave(&arrays, places)?), Ok)
    };
    let schema = chunks[0].schema();
    let columns = (0..schema.fields().len()).map(column).collect::<Result<_>>()?;
    compact(RecordBatch::try_new(schema, columns)?)
}

fn gather_texts(chunks: &[&StringViewArray], places: &[(usize, usize)]) -> Option<ArrayRef> {
    let all_views: Vec<&[u128]> = chunks.iter().map(|chunk| &chunk.views()[..]).collect();
    let mut views: Vec<u128> = places.iter().map(|&(chunk, row)| all_views[chunk][row]).collect();
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for (view, &(chunk, _)) in views.iter_mut().zip(places).filter(|(view, _)| **view as u32 > MAX_INLINE_VIEW_LEN) {
        let long = ByteView::from(*view);
        texts.push(
            &chunks[chunk].data_buffers()[long.buffer_index as usize][long.offset as usize..][..long.length as usize],
        );
        *view = long.with_buffer_index(0).with_offset(bytes as u32).as_u128();
        bytes += long.length as usize;
    }
    let mut data = Vec::with_capacity(Some(bytes).filter(|&bytes| bytes <= MAX_COPIED_BYTES)?);
    for (position, text) in texts.iter().enumerate() {
        texts.get(position + LOOK_AHEAD).into_iter().for_each(|later| prefetch(later));
        data.extend_from_slice(text);
    }
    let nulls = chunks.iter().any(|chunk| chunk.null_count() > 0).then(|| {
        NullBuffer::new(BooleanBuffer::collect_bool(places.len(), |at| chunks[places[at].0].is_valid(places[at].1)))
    });
    let buffers = if data.is_empty() { Vec::new() } else { vec![Buffer::from_vec(data)] };
    // SAFETY: each view is a valid one, and a long one points at the copy of its own text.
    Some(Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) }))
}

#[inline(always)]
fn prefetch(_text: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for byte in _text.first().into_iter().chain(_text.last()) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast()) }
    }
}
