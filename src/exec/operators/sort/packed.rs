//! Rows packed side by side, each value in as few bytes as its chunk needs. They take far less memory than columns do,
//! and reading them in another order misses the cache once for each row, not once for each value.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN, StringViewArray};
use datafusion::arrow::buffer::{NullBuffer, ScalarBuffer};
use datafusion::arrow::datatypes::{DataType, Decimal128Type};

use crate::operator::{column_weight, compact_column};

/// The number of a row is that of its chunk, followed by this many bits.
pub(super) const ROW_BITS: u32 = 13;
pub(super) const MAX_CHUNK_ROWS: usize = 1 << ROW_BITS;
/// Bytes after the last row, so that any value can be loaded as a whole word.
pub(super) const PADDING: usize = 16;
/// Stands for the length of a null text.
pub(super) const NULL_LENGTH: u8 = u8::MAX;

/// Where a chunk keeps a column. `at` counts from the start of a row.
#[derive(Debug, Clone, Copy)]
pub(super) enum Slot {
    /// The distance from `origin`. If there are nulls, they are 0.
    Number { at: u32, width: u8, has_nulls: bool, origin: i64 },
    /// A byte of length, and room for the longest text.
    Text { at: u32, has_nulls: bool },
    /// As an array, beside the rows.
    Loose,
}

pub(super) struct Chunk {
    pub rows: usize,
    pub row_bytes: usize,
    pub bytes: Vec<u8>,
    /// Each with its array, if it is loose.
    pub columns: Vec<(Slot, Option<ArrayRef>)>,
}

/// The size of a value, for the types that are packed as the integer with the same bits.
pub(super) fn number_bytes(data_type: &DataType) -> Option<usize> {
    use DataType::{Date32, Decimal128, Float32, Float64, Int32, Int64, Timestamp, UInt32, UInt64};
    matches!(data_type, Int32 | UInt32 | Float32 | Date32 | Int64 | UInt64 | Float64 | Timestamp(..) | Decimal128(..))
        .then(|| data_type.primitive_width())?
}

enum Source<'a> {
    Numbers(ScalarBuffer<i64>),
    Texts(&'a StringViewArray),
}

impl Chunk {
    pub fn packed(arrays: &[ArrayRef], rows: usize) -> Self {
        let (mut row_bytes, mut columns, mut sources) = (0, Vec::new(), Vec::new());
        for array in arrays {
            let at = row_bytes as u32;
            match number_slot(array, at).or_else(|| text_slot(array, at)) {
                Some((slot, width, source)) => {
                    row_bytes += width;
                    columns.push((slot, None));
                    sources.push((slot, source, array.nulls()));
                }
                None => columns.push((Slot::Loose, Some(compact_column(array)))),
            }
        }
        let mut bytes = vec![0; rows * row_bytes + PADDING];
        for (slot, source, nulls) in sources {
            match (slot, source) {
                (Slot::Number { at, origin, .. }, Source::Numbers(values)) => {
                    put_numbers(&values, nulls, origin, &mut bytes[at as usize..], row_bytes);
                }
                (Slot::Text { at, .. }, Source::Texts(texts)) => put_texts(texts, &mut bytes[at as usize..], row_bytes),
                _ => {}
            }
        }
        Self { rows, row_bytes, bytes, columns }
    }

    /// For rows that may never have to move.
    pub fn loose(arrays: &[ArrayRef], rows: usize) -> Self {
        let columns = arrays.iter().map(|array| (Slot::Loose, Some(compact_column(array)))).collect();
        Self { rows, row_bytes: 0, bytes: Vec::new(), columns }
    }

    pub fn weight(&self) -> usize {
        let beside = |(_, loose): &(Slot, Option<ArrayRef>)| 64 + loose.as_ref().map_or(0, column_weight);
        self.bytes.len() + self.columns.iter().map(beside).sum::<usize>()
    }
}

fn number_slot(array: &ArrayRef, at: u32) -> Option<(Slot, usize, Source<'_>)> {
    let values: ScalarBuffer<i64> = match (number_bytes(array.data_type())?, array.to_data()) {
        (4, data) => data.buffer::<i32>(0)[..data.len()].iter().map(|&value| value.into()).collect(),
        (8, data) => ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
        _ => {
            let wide = array.as_primitive::<Decimal128Type>().values();
            let all_fit = wide.iter().fold(true, |fit, &value| fit & (i128::from(value as i64) == value));
            all_fit.then(|| wide.iter().map(|&value| value as i64).collect())?
        }
    };
    let (least, most) =
        values.iter().fold((i64::MAX, i64::MIN), |(least, most), &value| (least.min(value), most.max(value)));
    let has_nulls = array.null_count() > 0;
    let width = most.abs_diff(least).checked_add(has_nulls.into())?.max(1).ilog2() as u8 / 8 + 1;
    let origin = least.wrapping_sub(has_nulls.into());
    Some((Slot::Number { at, width, has_nulls, origin }, width.into(), Source::Numbers(values)))
}

/// Texts are packed unless that wastes room, as it does if a few are long, or if rows share theirs.
fn text_slot(array: &ArrayRef, at: u32) -> Option<(Slot, usize, Source<'_>)> {
    let texts = array.as_string_view_opt()?;
    let longest = texts.lengths().max().filter(|&longest| longest < NULL_LENGTH.into())? as usize;
    let as_array = || column_weight(array).min(16 * texts.len() + texts.total_buffer_bytes_used());
    (longest < 16 || (longest + 1) * texts.len() <= as_array() * 5 / 4).then_some((
        Slot::Text { at, has_nulls: texts.null_count() > 0 },
        longest + 1,
        Source::Texts(texts),
    ))
}

fn put_numbers(values: &[i64], nulls: Option<&NullBuffer>, origin: i64, bytes: &mut [u8], row_bytes: usize) {
    for (row, value) in values.iter().enumerate() {
        let code = if nulls.is_some_and(|nulls| nulls.is_null(row)) { 0 } else { value.wrapping_sub(origin) as u64 };
        // A whole word is cheaper to write than some of its bytes. Those that belong to other values stay as they are.
        if let Some(word) = bytes[row * row_bytes..].first_chunk_mut() {
            *word = (u64::from_le_bytes(*word) | code).to_le_bytes();
        }
    }
}

fn put_texts(texts: &StringViewArray, bytes: &mut [u8], row_bytes: usize) {
    for (row, &view) in texts.views().iter().enumerate() {
        let (length, room) = (view as u32, &mut bytes[row * row_bytes..]);
        if texts.is_null(row) {
            room[0] = NULL_LENGTH;
        } else if length > MAX_INLINE_VIEW_LEN {
            room[0] = length as u8;
            room[1..][..length as usize].copy_from_slice(texts.value(row).as_bytes());
        } else if let Some(word) = room.first_chunk_mut() {
            let text = (view >> 32) & ((1 << (8 * length)) - 1);
            *word = (u128::from_le_bytes(*word) | text << 8 | u128::from(length)).to_le_bytes();
        }
    }
}
