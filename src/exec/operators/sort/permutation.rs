//! The order of rows, found by sorting plain integers. An entry holds key bits above the row's number, so equal keys
//! keep their order even though the integer sort is not stable.

use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::row::{RowConverter, Rows, SortField};

use super::gather::{HeldRows, row_numbers};
use super::packed::ROW_BITS;
use super::survey::{Entry, KeyRange, Survey};
use crate::error::Result;
use crate::operator::Threads;

/// Below this, a thread costs more than it saves.
const MIN_ROWS_TO_SHARE: usize = 1 << 16;
/// The bytes of a long key that one entry holds beside a 32-bit row number.
const WORD_BYTES: usize = 12;

/// What to sort by: columns of the held rows.
pub(super) struct Keys {
    pub columns: Vec<usize>,
    pub options: Vec<SortOptions>,
}

/// The numbers of the rows in sorted order. There is at least one.
pub(super) fn sorting(held: &HeldRows, keys: &Keys, survey: &Survey, threads: Threads) -> Result<Vec<u32>> {
    let needed = survey.needed_keys();
    let columns = &keys.columns[..needed.len()];
    let row_bits = usize::BITS - (held.chunk_rows.len() - 1).leading_zeros() + ROW_BITS;
    let ranges: Option<Vec<KeyRange>> = needed.iter().copied().collect();
    let key_bits = ranges.as_ref().and_then(|ranges| ranges.iter().map(KeyRange::bits).sum::<Option<u32>>());
    match (&ranges, key_bits.map(|bits| bits + row_bits)) {
        (Some(ranges), _) if let Some(bits @ ..=u16::BITS) = key_bits => {
            Coder { held, columns, ranges, row_bits }.sort_by_counting(bits, threads)
        }
        (Some(ranges), Some(..=64)) => Coder { held, columns, ranges, row_bits }.sort(threads, |own: u64| own as u32),
        (Some(ranges), Some(..=128)) => Coder { held, columns, ranges, row_bits }.sort(threads, |own: u128| own as u32),
        _ => sort_by_words(held, columns, &keys.options, threads),
    }
}

fn in_order_of_arrival(held: &HeldRows) -> impl Iterator<Item = u32> {
    held.chunk_rows.iter().enumerate().flat_map(|(chunk, &rows)| row_numbers(chunk, rows))
}

/// Sorts by keys that fit one entry.
struct Coder<'c> {
    held: &'c HeldRows,
    columns: &'c [usize],
    ranges: &'c [KeyRange],
    row_bits: u32,
}

impl Coder<'_> {
    fn sort<E: Entry>(&self, threads: Threads, low_bits: impl Fn(E) -> u32) -> Result<Vec<u32>> {
        let mut entries =
            self.for_each_row(threads, |code: E, number| code << self.row_bits | E::from(number.into()))?;
        sort_entries(&mut entries, threads.0);
        Ok(entries.iter().map(|&entry| low_bits(entry) & (u32::MAX >> (32 - self.row_bits))).collect())
    }

    /// For keys with few values.
    fn sort_by_counting(&self, key_bits: u32, threads: Threads) -> Result<Vec<u32>> {
        let codes = self.for_each_row(threads, |code: u64, _| code as u16)?;
        let mut next = vec![0_usize; 1 << key_bits];
        codes.iter().for_each(|&code| next[usize::from(code)] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut order = vec![0; codes.len()];
        for (number, code) in in_order_of_arrival(self.held).zip(codes) {
            order[next[usize::from(code)]] = number;
            next[usize::from(code)] += 1;
        }
        Ok(order)
    }

    /// What `make` makes of each row's keys, as the bits of one integer, and of its number.
    fn for_each_row<E: Entry, T: Copy + Default + Send>(
        &self,
        threads: Threads,
        make: impl Fn(E, u32) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut made = vec![T::default(); self.held.chunk_rows.iter().sum()];
        let fill = |chunk: usize, own: &mut [T]| {
            let mut codes = vec![E::from(0); own.len()];
            for (range, key) in self.ranges.iter().zip(self.held.unpack(chunk, self.columns)?) {
                range.append(&key, &mut codes);
            }
            let rows = codes.into_iter().zip(row_numbers(chunk, own.len()));
            own.iter_mut().zip(rows).for_each(|(item, (code, number))| *item = make(code, number));
            Ok(())
        };
        fill_chunks(0, &self.held.chunk_rows, &mut made, threads.0, &fill)?;
        Ok(made)
    }
}

/// Gives `fill` the items of each chunk. The chunks count from `first`, and have these numbers of rows.
fn fill_chunks<T: Send>(
    first: usize,
    chunk_rows: &[usize],
    mut items: &mut [T],
    threads: usize,
    fill: &(impl Fn(usize, &mut [T]) -> Result<()> + Sync),
) -> Result<()> {
    if threads > 1 && items.len() >= MIN_ROWS_TO_SHARE {
        let (early, late) = chunk_rows.split_at(chunk_rows.len() * (threads / 2) / threads);
        let (below, above) = items.split_at_mut(early.iter().sum());
        let (mut one, mut other) = (Ok(()), Ok(()));
        both(
            || one = fill_chunks(first, early, below, threads / 2, fill),
            || other = fill_chunks(first + early.len(), late, above, threads - threads / 2, fill),
        );
        return one.and(other);
    }
    for (chunk, &rows) in (first..).zip(chunk_rows) {
        let own;
        (own, items) = items.split_at_mut(rows);
        fill(chunk, own)?;
    }
    Ok(())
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
fn sort_by_words(held: &HeldRows, columns: &[usize], options: &[SortOptions], threads: Threads) -> Result<Vec<u32>> {
    let fields = held.unpack(0, columns)?.into_iter().zip(options);
    let fields = fields.map(|(key, &options)| SortField::new_with_options(key.data_type().clone(), options));
    let (converter, numbers) = (RowConverter::new(fields.collect())?, Vec::from_iter(in_order_of_arrival(held)));
    let mut rows = converter.empty_rows(numbers.len(), 0);
    for chunk in 0..held.chunk_rows.len() {
        converter.append(&mut rows, &held.unpack(chunk, columns)?)?;
    }
    let mut entries: Vec<u128> = (0..numbers.len()).map(|row| entry(&rows, row as u32, 0)).collect();
    sort_entries(&mut entries, threads.0);
    break_ties(&mut entries, &rows, threads.0);
    Ok(entries.iter().map(|&entry| numbers[entry as u32 as usize]).collect())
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

    use datafusion::arrow::array::{ArrayRef, Int64Array, StringViewArray, TimestampMillisecondArray};
    use datafusion::arrow::compute::{LexicographicalComparator, SortColumn, take};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::packed::Chunk;
    use super::*;

    fn column(kind: u8, values: &[Option<i8>]) -> ArrayRef {
        let scaled =
            |factor: i64| values.iter().map(move |value| value.map(|value| i64::from(value).wrapping_mul(factor)));
        match kind {
            0 => Arc::new(scaled(1).collect::<Int64Array>()),
            1 => Arc::new(scaled(1 << 50).collect::<Int64Array>()),
            2 => Arc::new(scaled(i64::MAX / 3).collect::<Int64Array>()),
            3 => Arc::new(scaled(86_400_000).collect::<TimestampMillisecondArray>()),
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

    fn stable_order(keys: &[SortColumn]) -> Vec<u32> {
        let comparator = LexicographicalComparator::try_new(keys).unwrap();
        let mut order: Vec<u32> = (0..keys[0].values.len() as u32).collect();
        order.sort_by(|&a, &b| comparator.compare(a as usize, b as usize));
        order
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_stable_comparison_sort(
            kinds in prop::collection::vec((0_u8..6, any::<bool>(), any::<bool>()), 1..4),
            values in prop::collection::vec(prop::array::uniform3(prop::option::weighted(0.97, -3_i8..4)), 2..30),
            ordered_from in 0_usize..4,
            turn in 0_usize..3,
        ) {
            let mut keys: Vec<SortColumn> = kinds.iter().enumerate().map(|(key, &(kind, descending, nulls_first))| SortColumn {
                values: column(kind, &values.iter().map(|row| row[key]).collect::<Vec<_>>()),
                options: Some(SortOptions { descending, nulls_first }),
            }).collect();
            // The rows come in the order of the last keys, or each chunk does but not the two together.
            let (count, half) = (values.len(), values.len() / 2);
            if ordered_from < keys.len() {
                let mut order = stable_order(&keys[ordered_from..]);
                order.rotate_right(if turn == 0 { half } else { 0 });
                let order = datafusion::arrow::array::UInt32Array::from(order);
                keys.iter_mut().for_each(|key| key.values = take(&key.values, &order, None).unwrap());
            }
            let options: Vec<SortOptions> = keys.iter().flat_map(|key| key.options).collect();
            let mut held = HeldRows::new(&keys.iter().map(|key| key.values.data_type().clone()).collect::<Vec<_>>());
            let [mut survey, later] = [(0, half), (half, count - half)].map(|(start, rows)| {
                let arrays: Vec<ArrayRef> = keys.iter().map(|key| key.values.slice(start, rows)).collect();
                held.push(Chunk::packed(&arrays, rows));
                Survey::of(&arrays, &options)
            });
            survey.extend(&later);
            let numbers = Vec::from_iter(in_order_of_arrival(&held));
            let expected: Vec<u32> = stable_order(&keys).iter().map(|&row| numbers[row as usize]).collect();
            let keys = Keys { columns: (0..keys.len()).collect(), options };
            prop_assert_eq!(sorting(&held, &keys, &survey, Threads(2)).unwrap(), expected);
        }
    }
}
