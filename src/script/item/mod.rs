//! The untyped trees that rules work on, and their formats.

pub(crate) mod json;
pub(crate) mod number;
mod paths;
mod scanner;
pub(crate) mod xml;

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use indexmap::IndexMap;
pub(crate) use paths::{Extracted, Paths};

use crate::error::shown_value;
use crate::text::decimal;

const MAX_DEPTH: usize = 200;
/// Parts are shared, so a short loop could otherwise build a tree that takes for ever to write.
const MAX_WEIGHT: usize = 256 << 20;

/// Clones are cheap: a container is copied only when a shared one is changed.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Item {
    #[default]
    Missing,
    Null,
    Boolean(bool),
    /// As JSON spells it, so that no digit is lost.
    Number(CompactString),
    Text(CompactString),
    /// A key or a header that is not UTF-8.
    Bytes(Arc<[u8]>),
    List(Arc<Container<Vec<Item>>>),
    Object(Arc<Container<IndexMap<CompactString, Item>>>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Container<T> {
    pub items: T,
    depth: usize,
    weight: usize,
    origin: Origin,
}

/// What an object was read from, which decides how its fields are found.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Origin {
    #[default]
    Json,
    /// `Body` also finds `soap:Body`.
    Element,
    /// An element with only attributes, and so with no value.
    HollowElement,
    /// Of a database, whose names ignore letter case.
    Row,
}

impl Container<IndexMap<CompactString, Item>> {
    fn position(&self, name: &str) -> Option<usize> {
        self.items.get_index_of(name).or_else(|| match self.origin {
            Origin::Json => None,
            Origin::Element | Origin::HollowElement => self.items.keys().position(|own| xml::has_local_name(own, name)),
            Origin::Row => self.items.keys().position(|own| own.eq_ignore_ascii_case(name)),
        })
    }
}

impl<T: PartialEq> PartialEq for Container<T> {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl<T> Container<T> {
    /// Changes the item that `choose` gives.
    fn change(
        &mut self,
        choose: impl FnOnce(&mut T) -> &mut Item,
        change: impl FnOnce(&mut Item) -> Result<(), String>,
    ) -> Result<(), String> {
        let item = choose(&mut self.items);
        let (before, outcome) = (item.weight(), change(item));
        (self.depth, self.weight) = (self.depth.max(item.depth()), self.weight + item.weight() - before);
        outcome
    }
}

/// One step of a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Name(CompactString),
    Index(usize),
    /// An index that was computed. In an object of JSON, it is a name.
    Number(usize),
    Last,
    Append,
}

impl Step {
    pub fn name(name: &str) -> Self {
        Self::Name(name.into())
    }

    /// What a value in square brackets selects.
    pub(super) fn of(item: &Item) -> Result<Self, String> {
        match item.scalar() {
            Item::Text(name) => Ok(Self::Name(name.clone())),
            Item::Number(text) if let Ok(index) = decimal::without_zero_fraction(text).parse() => {
                Ok(Self::Number(index))
            }
            other => Err(format!("a selector is a name or a whole number of 0 or more, not {}", other.shown())),
        }
    }
}

impl Item {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn of_bytes(bytes: Option<&[u8]>) -> Self {
        bytes.map_or(Self::Null, |bytes| str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), Self::text))
    }

    pub fn list(items: Vec<Self>) -> Self {
        let (depth, weight) = (items.iter().map(Self::depth).max().unwrap_or(0), items.iter().map(Self::weight).sum());
        Self::List(Arc::new(Container { items, depth, weight, origin: Origin::Json }))
    }

    /// Of two equal names, the last counts.
    pub fn object<N: Into<CompactString>>(fields: impl IntoIterator<Item = (N, Self)>) -> Self {
        let items: IndexMap<CompactString, _> = fields.into_iter().map(|(name, item)| (name.into(), item)).collect();
        let depth = items.values().map(Self::depth).max().unwrap_or(0);
        let weight = items.iter().map(|(name, item)| name.len() + item.weight()).sum();
        Self::Object(Arc::new(Container { items, depth, weight, origin: Origin::Json }))
    }

    /// Anything but an array is first replaced by an empty one.
    pub fn push(&mut self, item: Self) {
        let Self::List(list) = self else { return *self = Self::list(vec![item]) };
        let list = Arc::make_mut(list);
        (list.depth, list.weight) = (list.depth.max(item.depth()), list.weight + item.weight());
        list.items.push(item);
    }

    pub fn into_row(self) -> Self {
        self.with_origin(Origin::Row)
    }

    fn with_origin(mut self, origin: Origin) -> Self {
        if let Self::Object(object) = &mut self {
            Arc::make_mut(object).origin = origin;
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Missing | Self::Null)
    }

    /// Without looking into containers, so two that are equal may not be the same.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(one), Self::List(other)) => Arc::ptr_eq(one, other),
            (Self::Object(one), Self::Object(other)) => Arc::ptr_eq(one, other),
            _ => self == other,
        }
    }

    pub fn or_null(self) -> Self {
        if matches!(self, Self::Missing) { Self::Null } else { self }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth + 1,
            Self::Object(object) => object.depth + 1,
            _ => 0,
        }
    }

    /// About the length of its text.
    pub fn weight(&self) -> usize {
        4 + match self {
            Self::Missing => return 0,
            Self::Null | Self::Boolean(_) => 0,
            Self::Number(text) | Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(list) => list.weight,
            Self::Object(object) => object.weight,
        }
    }

    /// What `for` visits.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Missing | Self::Null => &[],
            Self::List(list) => &list.items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        let fields = if let Self::Object(object) = self { Some(&object.items) } else { None };
        let present = fields.into_iter().flatten().filter(|(_, item)| !matches!(item, Self::Missing));
        present.map(|(name, item)| (name.as_str(), item))
    }

    pub fn field(&self, name: &str) -> &Self {
        if let Self::Object(object) = self { object.items.get(name) } else { None }.unwrap_or(&Self::Missing)
    }

    /// An XML element with attributes stands for its text.
    pub fn scalar(&self) -> &Self {
        match self {
            Self::Object(element) if element.origin == Origin::HollowElement => &Self::Null,
            _ => Some(self.field(xml::TEXT)).filter(|text| !text.is_empty()).unwrap_or(self),
        }
    }

    pub fn has_no_value(&self) -> bool {
        self.scalar().is_empty()
    }

    pub(super) fn select(&self, step: &Step) -> Result<&Self, String> {
        let found = match (step, self) {
            (Step::Name(name), Self::List(list)) => match &list.items[..] {
                [] => None,
                [only] => Some(only.select(step)?),
                several => return Err(no_single_field(name, several.len())),
            },
            (Step::Name(name), Self::Object(object)) => object.position(name).map(|at| &object.items[at]),
            (Step::Name(_), _) => None,
            (Step::Number(name), Self::Object(object)) if object.origin == Origin::Json => {
                object.items.get(&*name.to_string())
            }
            (Step::Index(index) | Step::Number(index), _) => self.items().get(*index),
            (Step::Last, _) => self.items().last(),
            (Step::Append, _) => None,
        };
        Ok(found.unwrap_or(&Self::Missing))
    }

    /// Makes the objects and arrays on the way.
    pub fn assign(&mut self, path: &[Step], value: Self) -> Result<(), String> {
        if path.len() + value.depth() > MAX_DEPTH {
            return Err(too_deep());
        }
        if self.weight() + value.weight() > MAX_WEIGHT {
            return Err("the value is larger than 256 MiB, the limit".to_owned());
        }
        self.put(path, value)
    }

    fn put(&mut self, path: &[Step], value: Self) -> Result<(), String> {
        let Some((step, rest)) = path.split_first() else {
            *self = value;
            return Ok(());
        };
        if self.is_empty() {
            *self = if let Step::Name(_) = step { Self::Object(Arc::default()) } else { Self::List(Arc::default()) };
        }
        match (step, &mut *self) {
            (Step::Name(name), Self::Object(object)) => {
                let object = Arc::make_mut(object);
                let at = object.position(name).unwrap_or_else(|| {
                    object.weight += name.len();
                    object.items.insert_full(name.clone(), Self::Missing).0
                });
                if object.origin == Origin::HollowElement && !name.starts_with('@') {
                    object.origin = Origin::Element;
                }
                object.change(|items| &mut items[at], |item| item.put(rest, value))
            }
            (Step::Number(name), Self::Object(object)) if object.origin == Origin::Json => {
                self.put(&[&[Step::name(&name.to_string())], rest].concat(), value)
            }
            (Step::Name(name), Self::Text(_) | Self::Number(_) | Self::Boolean(_)) if name.starts_with('@') => {
                *self = Self::object([(xml::TEXT, std::mem::take(self))]).with_origin(Origin::Element);
                self.put(path, value)
            }
            (Step::Name(_), Self::List(list)) if list.items.len() == 1 => {
                Arc::make_mut(list).change(|items| &mut items[0], |item| item.put(path, value))
            }
            (Step::Name(name), Self::List(list)) => Err(no_single_field(name, list.items.len())),
            (Step::Name(name), other) => Err(format!("{} cannot be given the field `{name}`", other.shown())),
            (_, Self::List(list)) => {
                let (count, list) = (list.items.len(), Arc::make_mut(list));
                let index = match step {
                    Step::Index(index) | Step::Number(index) => *index,
                    Step::Last => count.saturating_sub(1),
                    _ => count,
                };
                if index > count {
                    return Err(format!(
                        "an array of {count} item(s) cannot be given the item {index}; `toString` would make it a field's name"
                    ));
                }
                list.items.resize(count.max(index + 1), Self::Missing);
                list.change(|items| &mut items[index], |item| item.put(rest, value))
            }
            (Step::Index(0) | Step::Number(0) | Step::Last, _) => self.put(rest, value),
            _ => {
                *self = Self::list(vec![std::mem::take(self)]);
                self.put(path, value)
            }
        }
    }

    /// Null and missing are no text at all, and a container is its JSON.
    pub fn to_text(&self) -> Result<Cow<'_, str>, String> {
        Ok(match self.scalar() {
            Self::Missing | Self::Null => "".into(),
            Self::Number(text) | Self::Text(text) => text.as_str().into(),
            other => json::to_string(other)?.into(),
        })
    }

    /// For a key or a header. `None` for null.
    pub fn to_bytes(&self) -> Result<Option<Vec<u8>>, String> {
        Ok(match self {
            Self::Missing | Self::Null => None,
            Self::Bytes(bytes) => Some(bytes.to_vec()),
            other => Some(other.to_text()?.into_owned().into_bytes()),
        })
    }

    pub fn is_true(&self) -> Result<bool, String> {
        match self {
            Self::Boolean(value) => Ok(*value),
            Self::Missing | Self::Null => Ok(false),
            other => Err(format!("a condition must be true or false, not {}", other.shown())),
        }
    }

    /// As messages name it.
    pub fn shown(&self) -> String {
        match self {
            Self::Missing => "a missing value".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Boolean(value) => value.to_string(),
            Self::Number(text) => format!("the number {}", shown_value(text).trim_matches('"')),
            Self::Text(text) => format!("the string {}", shown_value(text)),
            Self::Bytes(_) => "bytes that are not UTF-8".to_owned(),
            Self::List(_) => "an array".to_owned(),
            Self::Object(_) => "an object".to_owned(),
        }
    }
}

fn no_single_field(name: &str, count: usize) -> String {
    format!("an array of {count} items has no field `{name}`; choose an item, as with `[<]`")
}

fn too_deep() -> String {
    format!("the data nests more than {MAX_DEPTH} levels deep, the limit")
}
