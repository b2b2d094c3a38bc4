//! What is known of a value before the run.

use std::fmt;
use std::sync::Arc;

use super::record::{Container, Record, RecordField};
use super::syntax::Syntax;
use super::types::Type;

#[derive(Debug, Clone)]
pub(crate) enum Shape {
    /// That of a JavaScript variable or a CTL2 `variant`.
    Any,
    Single(Type),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    Record(Arc<Record>),
}

impl Shape {
    pub fn list_of(item: Type) -> Self {
        Self::List(Box::new(Self::Single(item)))
    }

    pub(super) fn of_field(field: &RecordField) -> Self {
        match field.container {
            None => Self::Single(field.value_type),
            Some(Container::List) => Self::list_of(field.value_type),
            Some(Container::Map) => {
                Self::Map(Box::new(Self::Single(Type::String)), Box::new(Self::Single(field.value_type)))
            }
        }
    }

    pub(super) fn single(&self) -> Option<Type> {
        if let Self::Single(single) = self { Some(*single) } else { None }
    }

    pub(super) fn is_compound(&self) -> bool {
        !matches!(self, Self::Any | Self::Single(_))
    }

    pub(super) fn item(&self) -> Self {
        if let Self::List(item) | Self::Map(_, item) = self { (**item).clone() } else { Self::Any }
    }

    /// Fails only if no value of this shape could be stored.
    pub(super) fn check_storable(&self, target: &Self, place: &str, syntax: Syntax) -> Result<(), String> {
        let fits = match (self, target) {
            (Self::Single(from), Self::Single(to)) => return from.check_storable(*to, place, syntax),
            (Self::Any | Self::Single(Type::Null), _) | (_, Self::Any) | (Self::Record(_), Self::Record(_)) => true,
            (Self::List(from), Self::List(to)) | (Self::Map(_, from), Self::Map(_, to)) => {
                from.check_storable(to, place, syntax).is_ok()
            }
            (_, Self::Single(Type::String)) => syntax == Syntax::JavaScript,
            _ => false,
        };
        if fits { Ok(()) } else { Err(format!("{place} is of type {target}, but the value is of type {self}")) }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("variant"),
            Self::Single(Type::ANY_DECIMAL) => f.write_str("decimal"),
            Self::Single(single) => single.fmt(f),
            Self::List(item) => write!(f, "{item}[]"),
            Self::Map(key, item) => write!(f, "map[{key}, {item}]"),
            Self::Record(record) => f.write_str(&record.name),
        }
    }
}
