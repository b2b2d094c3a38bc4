//! The order of rows, found by sorting plain integers. An entry holds key bits above the row's number, so equal keys
//! keep their order even though the integer sort is not stable.

use std::ops::{BitOr, Shl};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use datafusion::arrow::compute::{SortColumn, SortOptions, cast, max, min};
use datafusion::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use datafusion::arrow::row::{RowConverter, Rows, SortField};

use crate::error::Result;
use crate::operator::Threads;

/// Below this, a thread costs more than it saves.
const MIN_ROWS_TO_SHARE: usize = 1 << 16;
/// The bytes of a long key that one entry holds beside a 32-bit row number.
const WORD_BYTES: usize = 12;

/// The numbers of the rows in sorted order, or `None` if that is the order they have. `keys` holds the key columns of
/// each batch.
pub(super) fn sorting(keys: Vec<Vec<SortColumn>>, threads: Threads) -> Result<Option<Vec<u32>>> {
    let rows: usize = keys.iter().map(|batch| batch[0].values.len()).sum();
    let row_bits = usize::BITS - rows.leading_zeros();
    let ranges: Option<Vec<KeyRange>> = (0..keys[0].len()).map(|key| KeyRange::of(&keys, key)).collect();
    let bits = ranges.as_ref().map(|ranges| row_bits + ranges.iter().map(|range| range.bits).sum::<u32>());
    let order = match (ranges, bits) {
        (Some(ranges), Some(..=64)) => {
            sort_packed::<u64>(&keys, &ranges, rows, row_bits, threads, |entry| entry as u32)
        }
        (Some(ranges), Some(..=128)) => {
            sort_packed::<u128>(&keys, &ranges, rows, row_bits, threads, |entry| entry as u32)
        }
        _ => sort_by_words(&keys, rows, threads)?,
    };
    Ok(Some(order).filter(|order| !order.is_sorted()))
}

/// How an integer key maps to a few bits that sort the same way.
struct KeyRange {
    least: i64,
    greatest: i64,
    /// A factor of all values, as a day is of dates that have no time.
    step: i64,
    has_nulls: bool,
    bits: u32,
    options: SortOptions,
}

/// The values as 64-bit integers, if they all are such.
fn integers(array: &ArrayRef) -> Option<ArrayRef> {
    use datafusion::arrow::datatypes::Decimal128Type;
    match array.data_type() {
        DataType::Decimal128(..) => Some(std::sync::Arc::new(
            array.as_primitive::<Decimal128Type>().try_unary::<_, Int64Type, _>(i64::try_from).ok()?,
        )),
        DataType::Utf8View => short_texts(array.as_string_view()),
        DataType::Boolean | DataType::Date32 | DataType::Timestamp(..) => cast(array, &DataType::Int64).ok(),
        other if other.is_signed_integer() => cast(array, &DataType::Int64).ok(),
        _ => None,
    }
}

/// Texts of up to seven bytes, as codes are: their bytes, padded with zeros, and then their length.
fn short_texts(texts: &StringViewArray) -> Option<ArrayRef> {
    let code = |&view: &u128| ((((view >> 32) as u64).swap_bytes() >> 5) | (view as u64 & 7)) as i64;
    let are_short = texts.views().iter().all(|&view| view as u32 <= 7);
    are_short.then(|| {
        std::sync::Arc::new(Int64Array::new(texts.views().iter().map(code).collect(), texts.nulls().cloned())) as _
    })
}

impl KeyRange {
    const MILLIS_PER_DAY: i64 = 86_400_000;

    fn of(keys: &[Vec<SortColumn>], key: usize) -> Option<Self> {
        let (mut least, mut greatest, mut has_nulls) = (i64::MAX, i64::MIN, false);
        let mut is_days = matches!(keys[0][key].values.data_type(), DataType::Timestamp(TimeUnit::Millisecond, _));
        for batch in keys {
            let values = integers(&batch[key].values)?;
            let values = values.as_primitive::<Int64Type>();
            (least, greatest) =
                (least.min(min(values).unwrap_or(least)), greatest.max(max(values).unwrap_or(greatest)));
            has_nulls |= values.null_count() > 0;
            is_days = is_days && values.values().iter().all(|value| value % Self::MILLIS_PER_DAY == 0);
        }
        let (least, step) = (least.min(greatest), if is_days { Self::MILLIS_PER_DAY } else { 1 });
        let largest_code = (greatest.abs_diff(least) / step as u64).checked_add(has_nulls.into())?;
        let bits = Some(u64::BITS - largest_code.leading_zeros()).filter(|&bits| bits < u64::BITS)?;
        Some(Self { least, greatest, step, has_nulls, bits, options: keys[0][key].options.unwrap_or_default() })
    }

    fn append<E: Entry>(&self, array: &ArrayRef, entries: &mut [E]) {
        let Some(values) = integers(array) else { return };
        let values = values.as_primitive::<Int64Type>();
        let (origin, first) = (
            if self.options.descending { self.greatest } else { self.least },
            u64::from(self.has_nulls && self.options.nulls_first),
        );
        let null_code = if self.options.nulls_first { 0 } else { (1 << self.bits) - 1 };
        let mut push = |code: &dyn Fn(usize, i64) -> u64| {
            for (row, (entry, &value)) in entries.iter_mut().zip(values.values()).enumerate() {
                *entry = *entry << self.bits | E::from(code(row, value));
            }
        };
        // Each arm is compiled for its own case, and a constant divisor is far cheaper.
        match (values.nulls(), self.step) {
            (None, 1) => push(&|_, value| value.abs_diff(origin) + first),
            (None, _) => push(&|_, value| value.abs_diff(origin) / Self::MILLIS_PER_DAY as u64 + first),
            (Some(nulls), step) => push(&|row, value| {
                if nulls.is_null(row) { null_code } else { value.abs_diff(origin) / step as u64 + first }
            }),
        }
    }
}

trait Entry: Copy + Ord + Send + From<u64> + Shl<u32, Output = Self> + BitOr<Output = Self> {}

impl Entry for u64 {}
impl Entry for u128 {}

fn sort_packed<E: Entry>(
    keys: &[Vec<SortColumn>],
    ranges: &[KeyRange],
    rows: usize,
    row_bits: u32,
    threads: Threads,
    low_bits: impl Fn(E) -> u32,
) -> Vec<u32> {
    let mut entries: Vec<E> = Vec::with_capacity(rows);
    for batch in keys {
        let start = entries.len();
        entries.resize(start + batch[0].values.len(), E::from(0));
        ranges.iter().zip(batch).for_each(|(range, key)| range.append(&key.values, &mut entries[start..]));
        (start as u64..).zip(&mut entries[start..]).for_each(|(row, entry)| *entry = *entry << row_bits | E::from(row));
    }
    if entries.is_sorted() {
        return Vec::new();
    }
    sort_entries(&mut entries, threads.0);
    entries.iter().map(|&entry| low_bits(entry) & (u32::MAX >> (32 - row_bits))).collect()
}

fn sort_entries<E: Entry>(entries: &mut [E], threads: usize) {
    if threads < 2 || entries.len() < MIN_ROWS_TO_SHARE {
        return entries.sort_unstable();
    }
    let (below, _, above) = entries.select_nth_unstable(entries.len() / threads * (threads / 2));
    both(|| sort_entries(below, threads / 2), || sort_entries(above, threads - threads / 2));
}

fn both(first: impl FnOnce() + Send, second: impl FnOnce()) {
    std::thread::scope(|scope| {
        scope.spawn(first);
        second();
    });
}

/// For any keys: Arrow's row format makes them comparable bytes, which are sorted a word at a time.
fn sort_by_words(keys: &[Vec<SortColumn>], count: usize, threads: Threads) -> Result<Vec<u32>> {
    let fields = keys[0]
        .iter()
        .map(|key| SortField::new_with_options(key.values.data_type().clone(), key.options.unwrap_or_default()));
    let converter = RowConverter::new(fields.collect())?;
    let mut rows = converter.empty_rows(count, 0);
    for batch in keys {
        converter.append(&mut rows, &batch.iter().map(|key| ArrayRef::clone(&key.values)).collect::<Vec<_>>())?;
    }
    let mut entries: Vec<u128> = (0..count).map(|row| entry(&rows, row as u32, 0)).collect();
    sort_entries(&mut entries, threads.0);
    break_ties(&mut entries, &rows, threads.0);
    Ok(entries.iter().map(|&entry| entry as u32).collect())
}

fn entry(rows: &Rows, row: u32, offset: usize) -> u128 {
    let rest = rows.row(row as usize).data().get(offset..).unwrap_or_default();
    let word =
        rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    u128::from_be_bytes(word) >> 32 << 32 | u128::from(row)
}

/// Finishes entries that are sorted on their first word.
fn break_ties(entries: &mut [u128], rows: &Rows, threads: usize) {
    let ties = |a: &u128, b: &u128| a >> 32 == b >> 32;
    if threads > 1 && entries.len() >= MIN_ROWS_TO_SHARE {
        let middle = entries[entries.len() / 2];
        let (below, above) = entries.split_at_mut(entries.partition_point(|entry| entry >> 32 < middle >> 32));
        return both(|| break_ties(below, rows, threads / 2), || break_ties(above, rows, threads - threads / 2));
    }
    let mut pending = vec![(entries, WORD_BYTES)];
    while let Some((sorted, offset)) = pending.pop() {
        // No encoded key is the start of another, so if one of a tie has ended, all have.
        for tied in sorted
            .chunk_by_mut(ties)
            .filter(|tied| tied.len() > 1 && rows.row(tied[0] as u32 as usize).data().len() > offset)
        {
            tied.iter_mut().for_each(|old| *old = entry(rows, *old as u32, offset));
            tied.sort_unstable();
            pending.push((tied, offset + WORD_BYTES));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::TimestampMillisecondArray;
    use datafusion::arrow::compute::LexicographicalComparator;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn column(kind: u8, values: &[Option<i8>]) -> ArrayRef {
        let scaled =
            |factor: i64| values.iter().map(move |value| value.map(|value| i64::from(value).wrapping_mul(factor)));
        match kind {
            0 => Arc::new(scaled(1).collect::<Int64Array>()),
            1 => Arc::new(scaled(1 << 50).collect::<Int64Array>()),
            2 => Arc::new(scaled(i64::MAX / 3).collect::<Int64Array>()),
            3 => Arc::new(scaled(KeyRange::MILLIS_PER_DAY).collect::<TimestampMillisecondArray>()),
            4 => {
                let codes = ["", "\0", "a", "a\0", "ab", "яя!", "zzzzzzz"];
                Arc::new(
                    scaled(1).map(|value| value.map(|value| codes[(value + 3) as usize])).collect::<StringViewArray>(),
                )
            }
            _ => Arc::new(
                scaled(7)
                    .map(|value| {
                        value
                            .map(|value| format!("{}{value}", "long prefix ".repeat(value.unsigned_abs() as usize % 4)))
                    })
                    .collect::<StringViewArray>(),
            ),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_stable_comparison_sort(
            kinds in prop::collection::vec((0_u8..6, any::<bool>(), any::<bool>()), 1..4),
            values in prop::collection::vec(prop::array::uniform3(prop::option::weighted(0.9, -3_i8..4)), 2..60),
        ) {
            let keys: Vec<SortColumn> = kinds.iter().enumerate().map(|(key, &(kind, descending, nulls_first))| SortColumn {
                values: column(kind, &values.iter().map(|row| row[key]).collect::<Vec<_>>()),
                options: Some(SortOptions { descending, nulls_first }),
            }).collect();
            let (comparator, unsorted) = (LexicographicalComparator::try_new(&keys).unwrap(), (0..values.len() as u32).collect::<Vec<_>>());
            let mut expected = unsorted.clone();
            expected.sort_by(|&a, &b| comparator.compare(a as usize, b as usize));
            let batch = |start, length| keys.iter().map(|key| SortColumn { values: key.values.slice(start, length), ..*key }).collect();
            let half = values.len() / 2;
            prop_assert_eq!(sorting(vec![batch(0, half), batch(half, values.len() - half)], Threads(2)).unwrap().unwrap_or(unsorted), expected);
        }
    }
}
