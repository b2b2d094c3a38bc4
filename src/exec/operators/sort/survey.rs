//! What the keys of some rows are like: whether they fit a few bits, and how far they are in order already.

use std::ops::{BitOr, Shl};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use datafusion::arrow::compute::{SortOptions, cast, max, min};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, TimeUnit};

const MILLIS_PER_DAY: i64 = 86_400_000;

/// One for each key. It is `None` for a key whose values are not all integers, or something like them.
pub(super) struct Survey(Vec<Option<KeyRange>>);

#[derive(Clone, Copy)]
pub(super) struct KeyRange {
    least: i64,
    greatest: i64,
    /// Whether these are dates that have no time.
    is_days: bool,
    has_nulls: bool,
    options: SortOptions,
    /// The values of the first row and of the last.
    ends: (i64, i64),
    /// Whether the rows are in the order of this key and those after it.
    leads_order: bool,
}

impl Survey {
    /// Of at least one row.
    pub fn of(keys: &[ArrayRef], options: &[SortOptions]) -> Self {
        // Whether each row belongs after the next, by the keys so far. Those are taken from the last.
        let mut descents = Some(vec![false; keys[0].len() - 1]);
        let mut range = |(key, &options): (&ArrayRef, &SortOptions)| {
            let integers = integers(key);
            descents = descents.take().filter(|_| integers.as_ref().is_some_and(|values| values.null_count() == 0));
            let integers = integers?;
            let values = integers.values();
            let leads_order = descents.as_mut().is_some_and(|descents| {
                for ((descends, &one), &next) in descents.iter_mut().zip(values).zip(&values[1..]) {
                    *descends = is_descent(one, next, options, *descends);
                }
                !descents.contains(&true)
            });
            Some(KeyRange {
                least: min(&integers).unwrap_or(i64::MAX),
                greatest: max(&integers).unwrap_or(i64::MIN),
                is_days: matches!(key.data_type(), DataType::Timestamp(TimeUnit::Millisecond, _))
                    && values.iter().all(|value| value % MILLIS_PER_DAY == 0),
                has_nulls: integers.null_count() > 0,
                options,
                ends: (values[0], values[values.len() - 1]),
                leads_order,
            })
        };
        let mut ranges: Vec<_> = keys.iter().zip(options).rev().map(&mut range).collect();
        ranges.reverse();
        Self(ranges)
    }

    /// Takes in the rows that follow.
    pub fn extend(&mut self, next: &Self) {
        let mut descends = false;
        for (ours, theirs) in self.0.iter_mut().zip(&next.0).rev() {
            *ours = ours.zip(*theirs).map(|(ours, theirs)| {
                descends = is_descent(ours.ends.1, theirs.ends.0, ours.options, descends);
                KeyRange {
                    least: ours.least.min(theirs.least),
                    greatest: ours.greatest.max(theirs.greatest),
                    is_days: ours.is_days && theirs.is_days,
                    has_nulls: ours.has_nulls || theirs.has_nulls,
                    options: ours.options,
                    ends: (ours.ends.0, theirs.ends.1),
                    leads_order: ours.leads_order && theirs.leads_order && !descends,
                }
            });
        }
    }

    /// The first keys. A stable sort can leave out the last ones, if the rows are in their order.
    pub fn needed_keys(&self) -> &[Option<KeyRange>] {
        let ordered = self.0.iter().position(|range| range.is_some_and(|range| range.leads_order));
        &self.0[..ordered.unwrap_or(self.0.len())]
    }
}

/// Whether a row belongs after the next. Where their values are equal, the later keys have decided that.
#[inline(always)]
fn is_descent(one: i64, next: i64, options: SortOptions, by_later_keys: bool) -> bool {
    ((one != next) & ((one > next) != options.descending)) | ((one == next) & by_later_keys)
}

/// The values as 64-bit integers that sort the same way, if they all can be.
fn integers(array: &ArrayRef) -> Option<Int64Array> {
    let as_integers = || Some(cast(array, &DataType::Int64).ok()?.as_primitive().clone());
    match array.data_type() {
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().try_unary(i64::try_from).ok(),
        DataType::Utf8View => short_texts(array.as_string_view()),
        DataType::Boolean | DataType::Date32 | DataType::Timestamp(..) => as_integers(),
        other if other.is_signed_integer() => as_integers(),
        _ => None,
    }
}

/// Texts of up to seven bytes, as codes are: their bytes, padded with zeros, and then their length.
fn short_texts(texts: &StringViewArray) -> Option<Int64Array> {
    let code = |&view: &u128| ((((view >> 32) as u64).swap_bytes() >> 5) | (view as u64 & 7)) as i64;
    let are_short = texts.views().iter().all(|&view| view as u32 <= 7);
    are_short.then(|| Int64Array::new(texts.views().iter().map(code).collect(), texts.nulls().cloned()))
}

/// An integer that holds the bits of some keys.
pub(super) trait Entry:
    Copy + Default + Ord + Send + From<u64> + Shl<u32, Output = Self> + BitOr<Output = Self>
{
}

impl Entry for u64 {}
impl Entry for u128 {}

impl KeyRange {
    fn step(&self) -> u64 {
        if self.is_days { MILLIS_PER_DAY as u64 } else { 1 }
    }

    /// How many it takes to tell the values apart, if that is less than 64.
    pub fn bits(&self) -> Option<u32> {
        let largest_code = self.greatest.abs_diff(self.least.min(self.greatest)) / self.step();
        Some(u64::BITS - largest_code.checked_add(self.has_nulls.into())?.leading_zeros())
            .filter(|&bits| bits < u64::BITS)
    }

    /// Shifts the bits of each value into its entry. The array is among those that were surveyed.
    pub fn append<E: Entry>(&self, array: &ArrayRef, entries: &mut [E]) {
        let (Some(values), Some(bits)) = (integers(array), self.bits()) else { return };
        let origin = if self.options.descending { self.greatest } else { self.least };
        let first = u64::from(self.has_nulls && self.options.nulls_first);
        let null_code = if self.options.nulls_first { 0 } else { (1 << bits) - 1 };
        let mut push = |code: &dyn Fn(usize, i64) -> u64| {
            for (row, (entry, &value)) in entries.iter_mut().zip(values.values()).enumerate() {
                *entry = *entry << bits | E::from(code(row, value));
            }
        };
        // Each arm is compiled for its own case, and a constant divisor is far cheaper.
        match (values.nulls(), self.step()) {
            (None, 1) => push(&|_, value| value.abs_diff(origin) + first),
            (None, _) => push(&|_, value| value.abs_diff(origin) / MILLIS_PER_DAY as u64 + first),
            (Some(nulls), step) => {
                push(&|row, value| if nulls.is_null(row) { null_code } else { value.abs_diff(origin) / step + first })
            }
        }
    }
}
