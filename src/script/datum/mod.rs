//! The values of the interpreter. Each carries the type that it would have as a column, a null too, so that one set of
//! rules decides every result in both back ends.

mod containers;
mod copies;
mod operators;
mod text;

use std::cell::RefCell;
use std::rc::Rc;

use compact_str::CompactString;
use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::datatypes::Decimal128Type;

pub(super) use self::containers::{Key, List, Map, MapKind, Row, check_items};
use super::syntax::{Literal, Style};
use super::types::Type;
use super::value::Value;

/// Of containers within containers, where they are copied, compared or written out.
const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone)]
pub(super) enum Datum {
    Null(Type),
    Boolean(bool),
    Integer(i32),
    Long(i64),
    /// With whether the script spells it out. Beside a decimal it then counts as the decimal that it spells.
    Number(f64, bool),
    Decimal(i128, Type),
    Text(CompactString),
    Date(i64),
    Bytes(Rc<[u8]>),
    List(Rc<List>),
    Map(Rc<Map>),
    Record(Rc<Row>),
    Function(Rc<Closure>),
    /// A pattern, and whether it has the flag `g`.
    Regex(Rc<str>, bool),
    /// Only in a variable's slot, once a closure shares the variable.
    Shared(Rc<RefCell<Datum>>),
}

#[derive(Debug)]
pub(super) struct Closure {
    pub function: usize,
    pub captured: Vec<Datum>,
}

impl Drop for Closure {
    fn drop(&mut self) {
        containers::drop_deeply(std::mem::take(&mut self.captured));
    }
}

impl Default for Datum {
    fn default() -> Self {
        Self::NULL
    }
}

impl Datum {
    pub const NULL: Self = Self::Null(Type::Null);

    pub fn text(text: impl Into<CompactString>) -> Self {
        Self::Text(text.into())
    }

    pub fn count(count: usize) -> Self {
        Self::Integer(count.try_into().unwrap_or(i32::MAX))
    }

    pub fn position(found: Option<usize>) -> Self {
        found.map_or(Self::Integer(-1), Self::count)
    }

    pub fn literal(literal: &Literal) -> Self {
        match *literal {
            Literal::Null => Self::NULL,
            Literal::Boolean(value) => Self::Boolean(value),
            Literal::Integer(value) => Self::Integer(value),
            Literal::Long(value) => Self::Long(value),
            Literal::Number(value) => Self::Number(value, true),
            Literal::Decimal(value, scale) => Self::Decimal(value, Type::of_digits(value, scale)),
            Literal::Text(ref text) => Self::text(text),
            Literal::Date(millis) => Self::Date(millis),
        }
    }

    #[inline]
    pub fn at(array: &dyn Array, value_type: Type, row: usize) -> Self {
        match (Value::at(array, value_type, row), value_type) {
            (Value::Null, _) => Self::Null(value_type),
            (Value::Boolean(value), _) => Self::Boolean(value),
            (Value::Whole(value), Type::Integer) => Self::Integer(value as i32),
            (Value::Whole(value), _) => Self::Long(value),
            (Value::Number(value), _) => Self::Number(value, false),
            (Value::Decimal(..), _) => Self::Decimal(array.as_primitive::<Decimal128Type>().value(row), value_type),
            (Value::Text(text), _) => Self::text(&*text),
            (Value::Date(millis), _) => Self::Date(millis),
            (Value::Bytes(bytes), _) => Self::Bytes((&*bytes).into()),
        }
    }

    /// What a CTL2 variable starts as.
    pub fn zero(value_type: Type) -> Self {
        match value_type {
            Type::Null | Type::Bytes => Self::Null(value_type),
            Type::Boolean => Self::Boolean(false),
            Type::Integer => Self::Integer(0),
            Type::Long => Self::Long(0),
            Type::Number => Self::Number(0.0, true),
            Type::Decimal { .. } => Self::Decimal(0, value_type),
            Type::String => Self::text(""),
            Type::Date => Self::Date(0),
        }
    }

    #[inline]
    pub fn of(value: Value<'_>, target: Type, style: Style) -> Result<Self, String> {
        Ok(match (value, target) {
            (Value::Null, _) | (_, Type::Null) => Self::Null(target),
            (value, Type::Boolean) => Self::Boolean(value.to_boolean()?),
            (Value::Whole(whole), Type::Long) => Self::Long(whole),
            (value, Type::Integer) => Self::Integer(value.to_whole(target)?),
            (value, Type::Long) => Self::Long(value.to_whole(target)?),
            (value, Type::Number) => Self::Number(value.to_number()?, false),
            (value, Type::Decimal { .. }) => Self::Decimal(value.to_digits(target)?, target),
            (Value::Text(text), Type::String) => Self::text(text),
            (value, Type::String) => Self::text(value.spelled(style)),
            (value, Type::Date) => Self::Date(value.to_date(style)?),
            (value, Type::Bytes) => Self::Bytes(value.into_bytes()?.into()),
        })
    }

    /// As `clone_from`, but the commonest values are written in place.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        match *other {
            Self::Integer(value) => *self = Self::Integer(value),
            Self::Long(value) => *self = Self::Long(value),
            Self::Date(millis) => *self = Self::Date(millis),
            Self::Decimal(value, value_type) => *self = Self::Decimal(value, value_type),
            Self::Text(ref text) => *self = Self::Text(text.clone()),
            _ => *self = other.clone(),
        }
    }

    /// Null for what is not a single value.
    #[inline]
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Boolean(value) => Value::Boolean(*value),
            Self::Integer(value) => Value::Whole((*value).into()),
            Self::Long(value) => Value::Whole(*value),
            Self::Number(value, _) => Value::Number(*value),
            Self::Decimal(value, value_type) => Value::decimal(*value, *value_type),
            Self::Text(text) => Value::Text(text.as_str().into()),
            Self::Date(millis) => Value::Date(*millis),
            Self::Bytes(bytes) => Value::Bytes((&**bytes).into()),
            _ => Value::Null,
        }
    }

    /// `None` for what is not a single value.
    #[inline]
    pub fn single_type(&self) -> Option<Type> {
        Some(match self {
            Self::Null(value_type) | Self::Decimal(_, value_type) => *value_type,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::Integer,
            Self::Long(_) => Type::Long,
            Self::Number(..) => Type::Number,
            Self::Text(_) => Type::String,
            Self::Date(_) => Type::Date,
            Self::Bytes(_) => Type::Bytes,
            _ => return None,
        })
    }

    pub fn type_name(&self) -> String {
        match self {
            Self::List(_) => "list".to_owned(),
            Self::Map(_) => "map".to_owned(),
            Self::Record(row) => row.record.name.clone(),
            Self::Regex(..) => "regular expression".to_owned(),
            other => other.single_type().map_or_else(|| "function".to_owned(), |single| single.to_string()),
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null(_))
    }

    /// A number without a fraction, of whatever type.
    pub fn whole(&self) -> Result<i64, String> {
        match self {
            Self::Integer(value) => Ok((*value).into()),
            Self::Long(value) => Ok(*value),
            Self::Number(..) | Self::Decimal(..) => self.value().to_whole(Type::Long),
            Self::Null(_) => Err("expected a whole number, but found null".to_owned()),
            other => Err(format!("expected a whole number, but found a value of type {}", other.type_name())),
        }
    }

    /// Whether both are one and the same container.
    pub fn is_same_object(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Map(a), Self::Map(b)) => Rc::ptr_eq(a, b),
            (Self::Record(a), Self::Record(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

pub(super) fn deeper(depth: usize) -> Result<usize, String> {
    if depth < MAX_DEPTH {
        Ok(depth + 1)
    } else {
        Err(format!("the value holds itself, or nests more than {MAX_DEPTH} levels deep, the limit"))
    }
}
