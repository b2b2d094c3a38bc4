//! `lookup(T).get`, `count`, `next` and `put`.

use std::collections::HashMap;

use super::{Machine, placed};
use crate::error::{Result, Span};
use crate::script::datum::{Datum, Key, Row};
use crate::script::interpreter::tree::LookupCall;
use crate::script::shape::Shape;

/// What one machine knows of a table besides the rows that it had at the start.
#[derive(Default)]
pub(super) struct Cursor {
    /// The last key that was sought, and how many of its rows have been given.
    search: Option<(Vec<Key>, usize)>,
    added: HashMap<Vec<Key>, Vec<Vec<Datum>>>,
}

impl Cursor {
    pub fn forget_search(&mut self) {
        self.search = None;
    }
}

impl Machine<'_> {
    pub(super) fn look_up(
        &mut self,
        table: usize,
        call: LookupCall,
        arguments: Vec<Datum>,
        span: &Span,
    ) -> Result<Datum> {
        let result = match call {
            LookupCall::Get => self.seek(table, arguments).and_then(|_| self.next_found(table)),
            LookupCall::Count => self.seek(table, arguments).map(Datum::count),
            LookupCall::Next => self.next_found(table),
            LookupCall::Put(stream) => self.put(table, stream, arguments.into_iter().next().unwrap_or_default()),
        };
        if self.emitted.is_full() {
            self.send()?;
        }
        placed(result, span)
    }

    /// How many of the table's first rows, and how many added ones, have the key.
    fn counts(&self, table: usize, key: &[Key]) -> (usize, usize) {
        let added = self.cursors[table].added.get(key).map_or(0, Vec::len);
        match self.script.tree.lookups[table].keeps_duplicates {
            _ if key.contains(&Key::Null) => (0, 0),
            false if added > 0 => (0, 1),
            _ => (self.world.tables[table].count(key), added),
        }
    }

    fn seek(&mut self, table: usize, arguments: Vec<Datum>) -> Result<usize, String> {
        let lookup = &self.script.tree.lookups[table];
        let part =
            |(value, &field): (Datum, &usize)| match (value.single_type(), lookup.record.fields[field].value_type) {
                (Some(given), wanted) if given.is_numeric() && wanted.is_numeric() => Key::of(&value),
                (_, wanted) => Key::of(&value.stored(wanted, &|| "the key".to_owned(), self.style)?),
            };
        let key: Vec<Key> = arguments.into_iter().zip(&lookup.key).map(part).collect::<Result<_, _>>()?;
        let (first, added) = self.counts(table, &key);
        self.cursors[table].search = Some((key, 0));
        Ok(first + added)
    }

    fn next_found(&mut self, table: usize) -> Result<Datum, String> {
        let (key, given) =
            self.cursors[table].search.take().ok_or("`next` needs a `get` or a `count` before it, for the same row")?;
        let (lookup, (first, added)) = (&self.script.tree.lookups[table], self.counts(table, &key));
        let values = match given.checked_sub(first) {
            None => self.world.tables[table].values(lookup, &key, given)?,
            Some(number) => {
                self.cursors[table].added.get(&key).filter(|_| number < added).map(|rows| rows[number].clone())
            }
        };
        self.cursors[table].search = Some((key, given + 1));
        Ok(values.map_or(Datum::NULL, |values| Datum::Record(Row::new(&lookup.record, values))))
    }

    /// The record also leaves the node, so that the table has it for later ones.
    fn put(&mut self, table: usize, stream: usize, record: Datum) -> Result<Datum, String> {
        let lookup = &self.script.tree.lookups[table];
        let copy =
            record.copied_as(&Shape::Record(lookup.record.clone()), &|| "the table's record".to_owned(), self.style)?;
        let Datum::Record(row) = copy else { return Err("null cannot be put into a lookup table".to_owned()) };
        let values = row.values.borrow().clone();
        let rows = self.cursors[table]
            .added
            .entry(lookup.key.iter().map(|&field| Key::of(&values[field])).collect::<Result<_, _>>()?)
            .or_default();
        rows.truncate(if lookup.keeps_duplicates { usize::MAX } else { 0 });
        rows.push(values);
        self.emitted.add(|position| (position == stream).then_some(&*row)).map(|()| Datum::Boolean(true))
    }
}
