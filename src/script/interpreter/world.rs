//! What the machines of a run have in common: lookup tables, sequences and the dictionary.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use datafusion::arrow::array::RecordBatch;

use super::columns::cell;
use super::tree::SequenceCall;
use crate::error::{Error, Result, locked};
use crate::job::Sequence;
use crate::script::datum::{Datum, Key, Map, MapKind, deeper};
use crate::script::surroundings::{Entry, Lookup};
use crate::script::syntax::Style;
use crate::script::types::Type;
use crate::script::value::Value;

#[derive(Default)]
pub(crate) struct World {
    /// In the order of the script's lookups.
    pub tables: Vec<Table>,
    pub shared: Arc<Shared>,
}

/// The rows of a lookup table, by key. A key with a null matches nothing.
pub(crate) struct Table {
    batches: Vec<RecordBatch>,
    places: HashMap<Vec<Key>, Vec<(u32, u32)>>,
}

impl Table {
    /// The columns are the fields of the table's record.
    pub fn new(lookup: &Lookup, batches: Vec<RecordBatch>) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (number, batch) in (0..).zip(&batches) {
            for row in 0..batch.num_rows() {
                let part = |&field: &usize| {
                    Key::of_value(Value::at(batch.column(field), lookup.record.fields[field].value_type, row))
                };
                let rows = places.entry(lookup.key.iter().map(part).collect()).or_default();
                rows.truncate(if lookup.keeps_duplicates { usize::MAX } else { 0 });
                rows.push((number, row as u32));
            }
        }
        Self { batches, places }
    }

    pub(super) fn count(&self, key: &[Key]) -> usize {
        self.places.get(key).map_or(0, Vec::len)
    }

    pub(super) fn values(&self, lookup: &Lookup, key: &[Key], number: usize) -> Result<Option<Vec<Datum>>, String> {
        let Some(&(batch, row)) = self.places.get(key).and_then(|rows| rows.get(number)) else { return Ok(None) };
        let columns = self.batches[batch as usize].columns().iter().zip(&lookup.record.fields);
        columns.map(|(array, field)| cell(array, field, row as usize)).collect::<Result<_, _>>().map(Some)
    }
}

/// The sequences and the dictionary of one run. An extension of the session's configuration.
#[derive(Debug, Default)]
pub(crate) struct Shared(Mutex<State>);

#[derive(Debug, Default, Clone)]
pub(crate) struct State {
    /// For each sequence that has been used: its next value, and the last that it gave.
    sequences: HashMap<String, (i64, Option<i64>)>,
    entries: HashMap<String, Arc<Stored>>,
}

/// A value as it passes from one thread to another.
#[derive(Debug)]
enum Stored {
    Single(Value<'static>, Type),
    List(Vec<Stored>),
    Map(MapKind, Vec<(Stored, Stored)>),
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0)
    }

    pub fn next_of(&self, sequence: &Sequence) -> i64 {
        self.state().sequences.get(&sequence.id).map_or(sequence.start, |(next, _)| *next)
    }

    pub fn continue_at(&self, sequence: &Sequence, next: i64) {
        self.state().sequences.entry(sequence.id.clone()).or_default().0 = next;
    }

    pub(super) fn advance(&self, sequence: &Sequence, call: SequenceCall) -> Result<i64, String> {
        let mut state = self.state();
        let (next, last) = state.sequences.entry(sequence.id.clone()).or_insert((sequence.start, None));
        match call {
            SequenceCall::Next => {
                (*next, *last) =
                    (next.checked_add(sequence.step).ok_or("the sequence has run out of numbers")?, Some(*next))
            }
            SequenceCall::Reset => (*next, *last) = (sequence.start, None),
            SequenceCall::Current => {}
        }
        Ok(last.unwrap_or(*next))
    }

    pub(super) fn read(&self, entry: &Entry, style: Style) -> Result<Datum> {
        let stored = self.state().entries.get(&entry.name).cloned();
        let value = match (stored, &entry.initial, entry.shape.single()) {
            (Some(stored), ..) => stored.thawed(style).map_err(Error::data)?,
            (_, Some(initial), _) => {
                Datum::at(&initial.to_array()?, Type::holding(&initial.data_type()).unwrap_or(Type::Null), 0)
            }
            (.., Some(single)) => Datum::Null(single),
            _ => Datum::fresh(&entry.shape),
        };
        value.copied_as(&entry.shape, &|| entry.name.clone(), style).map_err(Error::data)
    }

    pub(super) fn write(&self, entry: &Entry, value: &Datum) -> Result<(), String> {
        self.state().entries.insert(entry.name.clone(), Arc::new(Stored::of(value, 0)?));
        Ok(())
    }
}

impl Stored {
    fn of(value: &Datum, depth: usize) -> Result<Self, String> {
        if let Some(value_type) = value.single_type() {
            return Ok(Self::Single(value.value().into_owned(), value_type));
        }
        let (pairs, depth) = (value.pairs()?.into_iter(), deeper(depth)?);
        Ok(match value {
            Datum::List(_) => Self::List(pairs.map(|(_, item)| Self::of(&item, depth)).collect::<Result<_, _>>()?),
            _ => {
                let pairs = pairs.map(|(key, item)| Ok((Self::of(&key, depth)?, Self::of(&item, depth)?)));
                Self::Map(
                    if let Datum::Map(map) = value { map.kind } else { MapKind::Object },
                    pairs.collect::<Result<_, String>>()?,
                )
            }
        })
    }

    fn thawed(&self, style: Style) -> Result<Datum, String> {
        match self {
            Self::Single(value, value_type) => Datum::of(value.clone(), *value_type, style),
            Self::List(items) => {
                Ok(Datum::list(None, items.iter().map(|item| item.thawed(style)).collect::<Result<Vec<_>, _>>()?))
            }
            Self::Map(kind, pairs) => {
                let pairs = pairs.iter().map(|(key, item)| Ok((key.thawed(style)?, item.thawed(style)?)));
                Map::untyped(*kind, pairs.collect::<Result<Vec<_>, String>>()?, style)
            }
        }
    }
}
