//! A value as a typed place holds it.

use super::{Datum, Map, MapKind, Row, check_items, deeper};
use crate::script::shape::Shape;
use crate::script::syntax::{Literal, Style, Syntax};
use crate::script::types::Type;

/// Names the place in a message.
pub(in crate::script) type Place<'p> = &'p dyn Fn() -> String;

impl Datum {
    /// A place of the type `ANY_DECIMAL` is a variable, which takes the scale of its value.
    #[inline]
    pub fn stored(self, target: Type, place: Place<'_>, style: Style) -> Result<Self, String> {
        if self.single_type() == Some(target) { Ok(self) } else { self.stored_as_other(target, place, style) }
    }

    fn stored_as_other(self, target: Type, place: Place<'_>, style: Style) -> Result<Self, String> {
        let converted = match self.single_type() {
            Some(from) if target == Type::ANY_DECIMAL && from.is_numeric() => self.into_decimal(),
            Some(from) if from == Type::Null || (from.is_numeric() && target.is_numeric()) => {
                Self::of(self.value(), target, style)
            }
            Some(from) => {
                from.check_storable(target, &place(), style.syntax)?;
                Self::of(self.value(), target, style)
            }
            None if target == Type::String && style.syntax == Syntax::JavaScript => self.to_text(style).map(Self::Text),
            None => return Err(self.misfit(&Shape::Single(target), place)),
        };
        converted.map_err(|cause| format!("{}: {cause}", place()))
    }

    /// Of a number.
    pub(super) fn into_decimal(self) -> Result<Self, String> {
        match self {
            Self::Decimal(..) => Ok(self),
            Self::Number(number, true) if let Some(exact) = Literal::spelled_exactly(number) => {
                Ok(Self::literal(&exact))
            }
            _ => Self::of(self.value(), self.single_type().unwrap_or(Type::Null).as_decimal(), Syntax::Ctl2.into()),
        }
    }

    /// As a function takes or gives it: a container stays the same one.
    pub fn passed_as(self, shape: &Shape, place: Place<'_>, style: Style) -> Result<Self, String> {
        match (shape, &self) {
            (Shape::Single(single), _) => self.stored(*single, place, style),
            (Shape::List(item), Self::List(list)) if list.item.is_none() && item.single().is_some() => {
                self.copied_as(shape, place, style)
            }
            (Shape::Any, _)
            | (_, Self::Null(_))
            | (Shape::List(_), Self::List(_))
            | (Shape::Map(..), Self::Map(_))
            | (Shape::Record(_), Self::Record(_)) => Ok(self),
            _ => Err(self.misfit(shape, place)),
        }
    }

    /// As CTL2 assigns it: a container is copied, with all that it holds.
    #[inline]
    pub fn copied_as(self, shape: &Shape, place: Place<'_>, style: Style) -> Result<Self, String> {
        match shape {
            Shape::Single(single) => self.stored(*single, place, style),
            _ => Copying { place, style, items: 0 }.copy(self, shape, 0),
        }
    }

    fn misfit(&self, shape: &Shape, place: Place<'_>) -> String {
        format!("{} is of type {shape}, but the value is of type {}", place(), self.type_name())
    }
}

struct Copying<'p> {
    place: Place<'p>,
    style: Style,
    items: usize,
}

impl Copying<'_> {
    fn copy(&mut self, value: Datum, shape: &Shape, depth: usize) -> Result<Datum, String> {
        self.items += 1;
        check_items(self.items)?;
        Ok(match (shape, &value) {
            (Shape::Single(single), _) => value.stored(*single, self.place, self.style)?,
            (Shape::List(_) | Shape::Any, Datum::List(list)) => {
                let (item, depth) = (shape.item(), deeper(depth)?);
                let items = list.to_vec().into_iter().map(|own| self.copy(own, &item, depth));
                Datum::list(item.single(), items.collect::<Result<Vec<_>, _>>()?)
            }
            (Shape::Map(..) | Shape::Any, Datum::Map(map)) => {
                let (key, kind) =
                    if let Shape::Map(key, _) = shape { (key.single(), MapKind::Map) } else { (None, map.kind) };
                let (item, depth) = (shape.item(), deeper(depth)?);
                let copy = Map::new(kind, key, item.single());
                for (key, own) in map.pairs() {
                    copy.set(key, self.copy(own, &item, depth)?, self.style)?;
                }
                Datum::Map(copy)
            }
            (Shape::Record(_) | Shape::Any, Datum::Record(row)) => {
                let copy = Row::empty(if let Shape::Record(record) = shape { record } else { &row.record });
                if copy.record.fields.len() != row.record.fields.len() {
                    return Err(value.misfit(shape, self.place));
                }
                let values = row.values.borrow().clone();
                values.into_iter().enumerate().try_for_each(|(position, own)| copy.set(position, own, self.style))?;
                Datum::Record(copy)
            }
            (Shape::Any, _) => value,
            (_, Datum::Null(_)) => Datum::NULL,
            _ => return Err(value.misfit(shape, self.place)),
        })
    }
}
