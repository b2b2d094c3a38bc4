//! Turns packed rows back into columns, in any order.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, ByteView, MAX_INLINE_VIEW_LEN, StringViewArray, downcast_primitive_array,
    make_array, make_view,
};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{ArrowNativeType, DataType};
use indexmap::IndexMap;

use super::packed::{Chunk, MAX_CHUNK_ROWS, NULL_LENGTH, PADDING, ROW_BITS, Slot, number_bytes};
use crate::error::Result;

/// A longer text is not copied, since many rows may share it.
const MAX_COPIED_BYTES: usize = 1024;
/// How many rows or texts ahead of the copy are asked for.
const LOOK_AHEAD: usize = 16;

/// The chunks of one run.
pub(super) struct HeldRows {
    /// The bytes of each, and how many of them make a row.
    chunks: Vec<(Vec<u8>, usize)>,
    pub chunk_rows: Vec<usize>,
    columns: Vec<Column>,
}

/// A column of all chunks. Its slots lie together, so that they stay in the cache.
struct Column {
    data_type: DataType,
    slots: Vec<Slot>,
    loose: Vec<Option<ArrayRef>>,
    has_nulls: bool,
}

/// Some rows, by number, and where each starts in `bytes`.
struct Rows<'r> {
    numbers: &'r [u32],
    starts: &'r [usize],
    bytes: &'r [u8],
}

fn place(number: u32) -> (usize, usize) {
    ((number >> ROW_BITS) as usize, number as usize % MAX_CHUNK_ROWS)
}

pub(super) fn row_numbers(chunk: usize, rows: usize) -> impl Iterator<Item = u32> {
    (0..rows as u32).map(move |row| (chunk as u32) << ROW_BITS | row)
}

impl HeldRows {
    pub fn new(types: &[DataType]) -> Self {
        let column = |data_type: &DataType| Column {
            data_type: data_type.clone(),
            slots: Vec::new(),
            loose: Vec::new(),
            has_nulls: false,
        };
        Self { chunks: Vec::new(), chunk_rows: Vec::new(), columns: types.iter().map(column).collect() }
    }

    pub fn push(&mut self, chunk: Chunk) {
        for (column, (slot, loose)) in self.columns.iter_mut().zip(chunk.columns) {
            column.has_nulls |= match slot {
                Slot::Number { has_nulls, .. } | Slot::Text { has_nulls, .. } => has_nulls,
                Slot::Loose => loose.as_ref().is_some_and(|array| array.null_count() > 0),
            };
            column.slots.push(slot);
            column.loose.push(loose);
        }
        self.chunk_rows.push(chunk.rows);
        self.chunks.push((chunk.bytes, chunk.row_bytes));
    }

    /// Some columns of one whole chunk.
    pub fn unpack(&self, chunk: usize, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let ((bytes, row_bytes), count) = (&self.chunks[chunk], self.chunk_rows[chunk]);
        let numbers: Vec<u32> = row_numbers(chunk, count).collect();
        let starts: Vec<usize> = (0..count).map(|row| row * row_bytes).collect();
        let rows = Rows { numbers: &numbers, starts: &starts, bytes };
        let unpacked = |column: &Column| column.loose[chunk].clone().map_or_else(|| column.gather(&rows), Ok);
        columns.iter().map(|&index| unpacked(&self.columns[index])).collect()
    }

    /// The first `columns` columns of these rows.
    pub fn gather(&self, numbers: &[u32], columns: usize) -> Result<Vec<ArrayRef>> {
        let row = |&number: &u32| {
            let ((bytes, row_bytes), row) = (&self.chunks[place(number).0], place(number).1);
            &bytes[row * row_bytes..][..*row_bytes]
        };
        let (mut bytes, starts) = concatenated(&numbers.iter().map(row).collect::<Vec<_>>());
        bytes.extend([0; PADDING]);
        let rows = Rows { numbers, starts: &starts, bytes: &bytes };
        self.columns[..columns].iter().map(|column| column.gather(&rows)).collect()
    }
}

impl Column {
    fn gather(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        if self.data_type == DataType::Utf8View {
            return Ok(self.texts(rows));
        }
        if self.loose.iter().all(Option::is_some) {
            let arrays: Vec<&dyn Array> = self.loose.iter().flatten().map(AsRef::as_ref).collect();
            return Ok(interleave(&arrays, &rows.numbers.iter().map(|&number| place(number)).collect::<Vec<_>>())?);
        }
        let values = match number_bytes(&self.data_type) {
            Some(4) => self.numbers(rows, |value| value as i32),
            Some(8) => self.numbers(rows, |value| value),
            _ => self.numbers(rows, i128::from),
        };
        let array = ArrayData::builder(self.data_type.clone()).len(rows.numbers.len()).add_buffer(values);
        Ok(make_array(array.nulls(self.nulls(rows)).build()?))
    }

    fn loose(&self, number: u32) -> Option<(&ArrayRef, usize)> {
        let (chunk, row) = place(number);
        Some((self.loose[chunk].as_ref()?, row))
    }

    fn numbers<T: ArrowNativeType>(&self, rows: &Rows<'_>, native: impl Fn(i64) -> T) -> Buffer {
        let value = |(&number, &start): (&u32, &usize)| match self.slots[place(number).0] {
            Slot::Number { at, width, origin, .. } => {
                native(origin.wrapping_add_unsigned(code(&rows.bytes[start + at as usize..], width)))
            }
            _ => self.loose_number(number),
        };
        Buffer::from_vec(rows.numbers.iter().zip(rows.starts).map(value).collect())
    }

    #[inline(never)]
    fn loose_number<T: ArrowNativeType>(&self, number: u32) -> T {
        let Some((array, row)) = self.loose(number) else { return T::default() };
        let array = array.as_ref();
        downcast_primitive_array!(array => array.values().inner().typed_data()[row], _ => T::default())
    }

    fn texts(&self, rows: &Rows<'_>) -> ArrayRef {
        // The texts to copy, each with its row; and the buffers to share, by address.
        let (mut long, mut positions, mut shared) = (Vec::new(), Vec::new(), IndexMap::new());
        let mut views = Vec::with_capacity(rows.numbers.len());
        for (position, (&number, &start)) in rows.numbers.iter().zip(rows.starts).enumerate() {
            let (view, text) = if let Slot::Text { at, .. } = self.slots[place(number).0] {
                packed_text(&rows.bytes[start + at as usize..])
            } else {
                self.loose(number)
                    .map_or((0, None), |(array, row)| loose_text(array.as_string_view(), row, &mut shared))
            };
            views.push(view);
            if let Some(text) = text {
                long.push(text);
                positions.push(position);
            }
        }
        let (copies, starts) = concatenated(&long);
        for ((position, start), text) in positions.into_iter().zip(starts).zip(long) {
            views[position] = make_view(&copies[start..][..text.len()], shared.len() as u32, start as u32);
        }
        let copies = (!copies.is_empty()).then(|| Buffer::from_vec(copies));
        let buffers: Vec<Buffer> = shared.into_values().cloned().chain(copies).collect();
        // SAFETY: each view holds a text of a valid array, or points at it or at its copy.
        Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, self.nulls(rows)) })
    }

    fn nulls(&self, rows: &Rows<'_>) -> Option<NullBuffer> {
        let is_valid = |position: usize| {
            let (number, start) = (rows.numbers[position], rows.starts[position]);
            match self.slots[place(number).0] {
                Slot::Number { at, width, has_nulls, .. } => {
                    !has_nulls | (code(&rows.bytes[start + at as usize..], width) != 0)
                }
                Slot::Text { at, .. } => rows.bytes[start + at as usize] != NULL_LENGTH,
                Slot::Loose => self.loose(number).is_some_and(|(array, row)| array.is_valid(row)),
            }
        };
        self.has_nulls.then(|| NullBuffer::new(BooleanBuffer::collect_bool(rows.numbers.len(), is_valid)))
    }
}

#[inline(always)]
fn code(bytes: &[u8], width: u8) -> u64 {
    bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word) & (u64::MAX >> (64 - 8 * u32::from(width))))
}

/// A finished view, or else a text to copy.
type Text<'t> = (u128, Option<&'t [u8]>);

#[inline(always)]
fn packed_text(bytes: &[u8]) -> Text<'_> {
    match (bytes[0], bytes.first_chunk()) {
        (NULL_LENGTH, _) => (0, None),
        (length, Some(word)) if u32::from(length) <= MAX_INLINE_VIEW_LEN => {
            let text = (u128::from_le_bytes(*word) >> 8) & ((1 << (8 * length)) - 1);
            (text << 32 | u128::from(length), None)
        }
        (length, _) => (0, Some(&bytes[1..][..length.into()])),
    }
}

fn loose_text<'t>(texts: &'t StringViewArray, row: usize, shared: &mut IndexMap<usize, &'t Buffer>) -> Text<'t> {
    let view = texts.views()[row];
    if texts.is_null(row) {
        return (0, None);
    } else if view as u32 <= MAX_INLINE_VIEW_LEN {
        return (view, None);
    }
    let long = ByteView::from(view);
    let buffer = &texts.data_buffers()[long.buffer_index as usize];
    if long.length as usize <= MAX_COPIED_BYTES {
        return (0, Some(&buffer[long.offset as usize..][..long.length as usize]));
    }
    // Slices of one allocation start alike, and the longest serves for all.
    let entry = shared.entry(buffer.as_ptr().addr());
    let index = entry.index() as u32;
    let known = entry.or_insert(buffer);
    if known.len() < buffer.len() {
        *known = buffer;
    }
    (long.with_buffer_index(index).as_u128(), None)
}

/// With where each piece starts. Each is likely to miss the cache, so the processor is told of it early.
fn concatenated(pieces: &[&[u8]]) -> (Vec<u8>, Vec<usize>) {
    let mut bytes = Vec::with_capacity(pieces.iter().map(|piece| piece.len()).sum::<usize>() + PADDING);
    let append = |(position, piece): (usize, &&[u8])| {
        pieces.get(position + LOOK_AHEAD).into_iter().for_each(|later| prefetch(later));
        bytes.extend_from_slice(piece);
        bytes.len() - piece.len()
    };
    let starts = pieces.iter().enumerate().map(append).collect();
    (bytes, starts)
}

#[inline(always)]
fn prefetch(_bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for byte in _bytes.iter().step_by(64).chain(_bytes.last()) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast()) }
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `reach` is how far the values of this chunk may lie apart, which decides how it keeps them.
    fn columns(reach: usize, picks: &[Option<usize>]) -> Vec<ArrayRef> {
        let each = || picks.iter().map(move |pick| pick.map(|pick| pick % reach));
        let integers = [7, 262, 263, -1, 1 << 40, i64::MAX, i64::MIN, 0];
        let floats = [1.5, 2.5, 0.0, -0.0, f64::NAN, f64::MIN, f64::INFINITY, 1e-300];
        let lengths = [0, 6, 7, 8, 127, 128, 400, 700];
        let decimal = |pick: usize| i128::from(integers[pick]) + if pick == 7 { -(1 << 100) } else { 0 };
        let text = |pick: usize| char::from_u32('я' as u32 - pick as u32).unwrap().to_string().repeat(lengths[pick]);
        vec![
            Arc::new(each().map(|pick| pick.map(|pick| integers[pick])).collect::<Int64Array>()),
            Arc::new(each().map(|pick| pick.map(|pick| integers[pick] as i32)).collect::<Date32Array>()),
            Arc::new(each().map(|pick| pick.map(|pick| floats[pick])).collect::<Float64Array>()),
            Arc::new(each().map(|pick| pick.map(decimal)).collect::<Decimal128Array>()),
            Arc::new(each().map(|pick| pick.map(text)).collect::<StringViewArray>()),
            Arc::new(each().map(|pick| pick.map(|pick| pick % 2 == 0)).collect::<BooleanArray>()),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn packed_rows_come_back_as_they_were(
            chunks in prop::collection::vec((1_usize..9, prop::collection::vec(prop::option::weighted(0.9, 0_usize..8), 2..12)), 1..5),
            wanted in prop::collection::vec(any::<(usize, usize)>(), 1..40),
        ) {
            let sliced = |array: ArrayRef| array.slice(1, array.len() - 1);
            let chunks: Vec<Vec<ArrayRef>> = chunks.iter().map(|(reach, picks)| columns(*reach, picks).into_iter().map(sliced).collect()).collect();
            let types: Vec<DataType> = chunks[0].iter().map(|array| array.data_type().clone()).collect();
            let mut held = HeldRows::new(&types);
            for (index, arrays) in chunks.iter().enumerate() {
                held.push(if index == 2 { Chunk::loose } else { Chunk::packed }(arrays, arrays[0].len()));
                prop_assert_eq!(&held.unpack(index, &[0, 1, 2, 3, 4, 5]).unwrap(), arrays);
            }
            let places: Vec<_> = wanted.iter().map(|(chunk, row)| (chunk % chunks.len(), row % chunks[chunk % chunks.len()][0].len())).collect();
            let numbers: Vec<u32> = places.iter().map(|&(chunk, row)| (chunk << ROW_BITS | row) as u32).collect();
            for (index, found) in held.gather(&numbers, types.len()).unwrap().iter().enumerate() {
                found.to_data().validate_full().unwrap();
                let arrays: Vec<&dyn Array> = chunks.iter().map(|arrays| arrays[index].as_ref()).collect();
                prop_assert_eq!(found, &interleave(&arrays, &places).unwrap());
            }
        }
    }
}
