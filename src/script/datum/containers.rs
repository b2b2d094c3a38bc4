//! Lists, maps and records. No borrow of one is held while a script runs, since a container may hold itself.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use datafusion::common::ScalarValue;
use indexmap::IndexMap;

use super::Datum;
use crate::script::record::Record;
use crate::script::shape::Shape;
use crate::script::syntax::{Style, Syntax};
use crate::script::types::Type;
use crate::script::value::Value;
use crate::text::decimal::Parsed;

const MAX_ITEMS: usize = 20_000_000;

pub(in crate::script) fn check_items(count: usize) -> Result<(), String> {
    if count > MAX_ITEMS {
        Err("a list or map would have more than 20,000,000 items, the limit".to_owned())
    } else {
        Ok(())
    }
}

/// A script can nest containers without end, and dropping them recurses.
pub(super) fn drop_deeply<T>(parts: T) {
    stacker::maybe_grow(64 << 10, 1 << 20, || drop(parts));
}

#[derive(Debug)]
pub(in crate::script) struct List {
    /// What new items are converted to.
    pub item: Option<Type>,
    pub items: RefCell<VecDeque<Datum>>,
    /// What JavaScript adds to the array of a match.
    pub members: Vec<(&'static str, Datum)>,
}

impl List {
    pub fn len(&self) -> usize {
        self.items.borrow().len()
    }

    pub fn get(&self, index: usize) -> Option<Datum> {
        self.items.borrow().get(index).cloned()
    }

    pub fn to_vec(&self) -> Vec<Datum> {
        self.items.borrow().iter().cloned().collect()
    }

    pub fn nothing(&self) -> Datum {
        Datum::Null(self.item.unwrap_or(Type::Null))
    }

    /// Puts items in the place of those in a range, which must lie within the list, and gives those.
    pub fn splice(&self, range: std::ops::Range<usize>, new: Vec<Datum>, style: Style) -> Result<Vec<Datum>, String> {
        let new: Vec<Datum> =
            new.into_iter().map(|item| fitted(item, self.item, "an item", style)).collect::<Result<_, _>>()?;
        let mut items = self.items.borrow_mut();
        check_items(items.len() + new.len())?;
        let (at, old) = (range.start, items.drain(range).collect());
        if at == 0 {
            new.into_iter().rev().for_each(|item| items.push_front(item));
        } else {
            let mut tail = items.split_off(at);
            items.extend(new);
            items.append(&mut tail);
        }
        Ok(old)
    }

    pub fn push(&self, item: Datum, style: Style) -> Result<(), String> {
        self.set(self.len(), item, style)
    }

    /// Past the end, nulls fill the gap.
    pub fn set(&self, index: usize, item: Datum, style: Style) -> Result<(), String> {
        let item = fitted(item, self.item, "an item", style)?;
        if index >= self.len() {
            self.resize(index.saturating_add(1))?;
        }
        self.items.borrow_mut()[index] = item;
        Ok(())
    }

    pub fn resize(&self, length: usize) -> Result<(), String> {
        check_items(length).map(|()| self.items.borrow_mut().resize(length, self.nothing()))
    }
}

impl Drop for List {
    fn drop(&mut self) {
        drop_deeply(self.items.take());
    }
}

fn fitted(item: Datum, target: Option<Type>, place: &str, style: Style) -> Result<Datum, String> {
    match target {
        Some(target) => item.stored(target, &|| place.to_owned(), style),
        None => Ok(item),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::script) enum MapKind {
    /// CTL2's map, and JavaScript's `Map`.
    Map,
    /// Its keys are turned into text.
    Object,
    Set,
}

#[derive(Debug)]
pub(in crate::script) struct Map {
    pub kind: MapKind,
    pub key: Option<Type>,
    pub item: Option<Type>,
    entries: RefCell<IndexMap<Key, (Datum, Datum)>>,
}

impl Map {
    pub fn new(kind: MapKind, key: Option<Type>, item: Option<Type>) -> Rc<Self> {
        Rc::new(Self { kind, key, item, entries: RefCell::default() })
    }

    pub fn untyped(
        kind: MapKind,
        pairs: impl IntoIterator<Item = (Datum, Datum)>,
        style: Style,
    ) -> Result<Datum, String> {
        let map = Self::new(kind, None, None);
        pairs.into_iter().try_for_each(|(key, item)| map.set(key, item, style))?;
        Ok(Datum::Map(map))
    }

    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    fn own_key(&self, key: Datum, style: Style) -> Result<Datum, String> {
        match (self.kind, &key) {
            (MapKind::Object, Datum::Text(_)) => Ok(key),
            (MapKind::Object, _) => key.to_text(Syntax::JavaScript.into()).map(Datum::Text),
            _ => fitted(key, self.key, "a key", style),
        }
    }

    pub fn get(&self, key: &Datum, style: Style) -> Result<Option<Datum>, String> {
        let key = Key::of(&self.own_key(key.clone(), style)?)?;
        Ok(self.entries.borrow().get(&key).map(|(_, item)| item.clone()))
    }

    pub fn get_or_null(&self, key: &Datum, style: Style) -> Result<Datum, String> {
        Ok(self.get(key, style)?.unwrap_or(Datum::Null(self.item.unwrap_or(Type::Null))))
    }

    pub fn set(&self, key: Datum, item: Datum, style: Style) -> Result<(), String> {
        let (key, item) = (self.own_key(key, style)?, fitted(item, self.item, "a value", style)?);
        check_items(self.len() + 1)?;
        self.entries.borrow_mut().insert(Key::of(&key)?, (key, item));
        Ok(())
    }

    pub fn remove(&self, key: &Datum, style: Style) -> Result<Option<Datum>, String> {
        let key = Key::of(&self.own_key(key.clone(), style)?)?;
        Ok(self.entries.borrow_mut().shift_remove(&key).map(|(_, item)| item))
    }

    pub fn clear(&self) {
        self.entries.borrow_mut().clear();
    }

    /// In the order in which they were added. An object has its keys that are indexes first, in rising order.
    pub fn pairs(&self) -> Vec<(Datum, Datum)> {
        let mut pairs: Vec<_> = self.entries.borrow().values().cloned().collect();
        if self.kind == MapKind::Object {
            pairs.sort_by_cached_key(|(key, _)| match key {
                Datum::Text(text) => {
                    text.parse::<u32>().ok().filter(|index| index.to_string() == *text).unwrap_or(u32::MAX)
                }
                _ => u32::MAX,
            });
        }
        pairs
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        drop_deeply(self.entries.take());
    }
}

/// A value as it is looked up. Numbers that are equal are one key, whatever their types.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::script) enum Key {
    Null,
    Boolean(bool),
    Exact(i128, i8),
    Float(u64),
    Text(CompactString),
    Date(i64),
    Bytes(Vec<u8>),
}

impl Key {
    pub fn of(datum: &Datum) -> Result<Self, String> {
        match datum.single_type() {
            Some(_) => Ok(Self::of_value(datum.value())),
            None => Err(format!("a value of type {} cannot be a key", datum.type_name())),
        }
    }

    pub fn of_value(value: Value<'_>) -> Self {
        let exact = |mut digits: i128, mut scale: i8| {
            while scale > 0 && digits % 10 == 0 {
                (digits, scale) = (digits / 10, scale - 1);
            }
            Self::Exact(digits, scale)
        };
        match value {
            Value::Null => Self::Null,
            Value::Boolean(truth) => Self::Boolean(truth),
            Value::Whole(whole) => Self::Exact(whole.into(), 0),
            Value::Decimal(digits, scale) => exact(digits, scale),
            Value::Number(number) => match value.to_decimal(18) {
                Parsed::Exact(digits) => exact(digits, 18),
                _ => Self::Float(number.to_bits()),
            },
            Value::Text(text) => Self::Text(text.into()),
            Value::Date(millis) => Self::Date(millis),
            Value::Bytes(bytes) => Self::Bytes(bytes.into_owned()),
        }
    }
}

/// The values of a record.
#[derive(Debug)]
pub(in crate::script) struct Row {
    pub record: Arc<Record>,
    pub values: RefCell<Vec<Datum>>,
}

impl Row {
    pub fn new(record: &Arc<Record>, values: Vec<Datum>) -> Rc<Self> {
        Rc::new(Self { record: Arc::clone(record), values: RefCell::new(values) })
    }

    pub fn empty(record: &Arc<Record>) -> Rc<Self> {
        let row = Self::new(record, vec![Datum::NULL; record.fields.len()]);
        row.reset();
        row
    }

    pub fn reset(&self) {
        for (value, field) in self.values.borrow_mut().iter_mut().zip(&self.record.fields) {
            *value = Datum::Null(if field.container.is_some() { Type::Null } else { field.value_type });
        }
    }

    /// A list or map that is null reads as an empty one, so that it can be filled, and a field that cannot be null as its
    /// default.
    #[inline]
    pub fn get(&self, position: usize) -> Datum {
        let (field, value) = (&self.record.fields[position], &mut self.values.borrow_mut()[position]);
        if field.container.is_some() && value.is_null() {
            *value = Datum::fresh(&Shape::of_field(field));
        } else if !field.nullable
            && value.is_null()
            && let Some(Ok(default)) = field.default.as_ref().map(ScalarValue::to_array)
        {
            *value = Datum::at(&default, field.value_type, 0);
        }
        value.clone()
    }

    /// Takes only a value of the field's own type, and tells whether it did.
    #[inline(always)]
    pub fn set_alike(&self, position: usize, value: &Datum) -> bool {
        let field = &self.record.fields[position];
        let is_alike = field.container.is_none() && value.single_type() == Some(field.value_type);
        if is_alike {
            self.values.borrow_mut()[position].copy_from(value);
        }
        is_alike
    }

    #[inline]
    pub fn set(&self, position: usize, value: Datum, style: Style) -> Result<(), String> {
        let field = &self.record.fields[position];
        let place = || format!("field `{}`", field.name);
        let value = match field.container {
            None => value.stored(field.value_type, &place, style)?,
            Some(_) => value.copied_as(&Shape::of_field(field), &place, style)?,
        };
        self.values.borrow_mut()[position] = value;
        Ok(())
    }

    /// Of a field that is given by its name or its number.
    pub fn position(&self, field: &Datum) -> Result<usize, String> {
        match field {
            Datum::Text(name) => self.record.find(name).ok_or_else(|| self.record.lacks(name).message().to_owned()),
            number => {
                let number = number.whole()?;
                let position = usize::try_from(number).ok().filter(|&position| position < self.record.fields.len());
                position.ok_or_else(|| format!("`{}` has no field {number}", self.record.name))
            }
        }
    }

    pub fn pairs(&self) -> Vec<(Datum, Datum)> {
        self.record
            .fields
            .iter()
            .map(|field| Datum::text(&field.name))
            .zip(self.values.borrow().iter().cloned())
            .collect()
    }
}

impl Datum {
    pub fn list(item: Option<Type>, items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Rc::new(List { item, items: RefCell::new(items.into_iter().collect()), members: Vec::new() }))
    }

    pub fn list_with(items: Vec<Self>, members: Vec<(&'static str, Self)>) -> Self {
        Self::List(Rc::new(List { item: None, items: RefCell::new(items.into()), members }))
    }

    /// What `catch` gives.
    pub fn error(message: &str) -> Result<Self, String> {
        let pairs = [("name", "Error"), ("message", message)].map(|(key, text)| (Self::text(key), Self::text(text)));
        Map::untyped(MapKind::Object, pairs, Syntax::JavaScript.into())
    }

    /// What a CTL2 variable starts as.
    pub fn fresh(shape: &Shape) -> Self {
        match shape {
            Shape::Any => Self::NULL,
            Shape::Single(Type::Decimal { .. }) => Self::Decimal(0, Type::of_digits(0, 0)),
            Shape::Single(single) => Self::zero(*single),
            Shape::List(item) => Self::list(item.single(), []),
            Shape::Map(key, item) => Self::Map(Map::new(MapKind::Map, key.single(), item.single())),
            Shape::Record(record) => Self::Record(Row::empty(record)),
        }
    }

    /// The keys and values of anything that has them.
    pub fn pairs(&self) -> Result<Vec<(Self, Self)>, String> {
        match self {
            Self::Map(map) => Ok(map.pairs()),
            Self::Record(row) => Ok(row.pairs()),
            Self::List(list) => {
                Ok(list.to_vec().into_iter().enumerate().map(|(at, item)| (Self::count(at), item)).collect())
            }
            Self::Null(_) => Err("expected a list or a map, but found null".to_owned()),
            other => Err(format!("expected a list or a map, but found a value of type {}", other.type_name())),
        }
    }

    /// What a loop over it visits.
    pub fn items(&self, syntax: Syntax) -> Result<Vec<Self>, String> {
        Ok(match self {
            Self::List(list) => list.to_vec(),
            Self::Text(text) => {
                check_items(text.len())?;
                text.chars().map(|character| Self::text(character.encode_utf8(&mut [0; 4]) as &str)).collect()
            }
            Self::Map(map) if map.kind == MapKind::Map && syntax == Syntax::JavaScript => {
                map.pairs().into_iter().map(|(key, item)| Self::list(None, [key, item])).collect()
            }
            other => other.pairs()?.into_iter().map(|(_, item)| item).collect(),
        })
    }
}
