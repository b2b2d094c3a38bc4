//! Reads and assigns variables, fields and items.

use std::rc::Rc;

use super::{Machine, placed};
use crate::error::{Error, Result, Span};
use crate::script::datum::{Datum, MapKind, Row};
use crate::script::interpreter::tree::{Assignment, Node, Op};
use crate::script::library::index;
use crate::script::syntax::{Arithmetic, Binary, Style, Syntax};
use crate::script::types::Type;

impl Machine<'_> {
    #[inline]
    pub(super) fn local(&self, slot: usize) -> Datum {
        match &self.stack[self.base + slot] {
            Datum::Shared(shared) => shared.borrow().clone(),
            own => own.clone(),
        }
    }

    /// The places that `value` does not read itself.
    pub(super) fn read(&mut self, node: &Node) -> Result<Datum> {
        match &node.op {
            Op::Input(..) if self.inputs.is_empty() => {
                Err(node.span.error("an input is read where there is no row, before the first or after the last"))
            }
            Op::Input(input, _) => {
                Ok(Datum::Record(Row::new(&self.script.inputs[*input].0, self.inputs[*input].clone())))
            }
            Op::Output(output, Some(field)) => Ok(self.outputs[*output].get(*field)),
            Op::Output(output, None) => Ok(Datum::Record(Rc::clone(&self.outputs[*output]))),
            Op::Entry(entry) => match &self.entries[*entry] {
                Some(value) => Ok(value.clone()),
                None => Ok(self.entries[*entry]
                    .insert(self.world.shared.read(&self.script.tree.entries[*entry], self.style)?)
                    .clone()),
            },
            Op::Index(parts, missing) => {
                let (whole, part) = (self.value(&parts[0])?, self.value(&parts[1])?);
                placed(item(&whole, &part, self.style), &node.span).map(|found| found.unwrap_or(Datum::Null(*missing)))
            }
            _ => Err(Error::internal("a node of a script has no value").at(&node.span)),
        }
    }

    /// A statement. Its commonest forms go a short way, on which no value is moved twice.
    #[inline]
    pub(super) fn assign_plainly(&mut self, assignment: &Assignment, span: &Span) -> Result<()> {
        match (&assignment.target.op, assignment.operator, &assignment.shape) {
            (&Op::Output(output, Some(field)), None, None) => {
                if let Op::Input(input, Some(from)) = assignment.value.op
                    && self.inputs.get(input).is_some_and(|row| self.outputs[output].set_alike(field, &row[from]))
                {
                    return Ok(());
                }
                let value = self.value(&assignment.value)?;
                if self.outputs[output].set_alike(field, &value) {
                    return Ok(());
                }
                placed(self.outputs[output].set(field, value, self.style), span)
            }
            (_, Some(Binary::Arithmetic(Arithmetic::Add)), _) if self.text_in(&assignment.target).is_some() => {
                self.append(&assignment.target, &assignment.value)
            }
            _ => self.assign(assignment, false, span).map(drop),
        }
    }

    /// Gives null unless the value is wanted, which saves a copy.
    pub(super) fn assign(&mut self, assignment: &Assignment, is_wanted: bool, span: &Span) -> Result<Datum> {
        let (Assignment { target, operator, shape, place, gives_old, .. }, style) = (assignment, self.style);
        let (parts, missing) = match &target.op {
            Op::Index(parts, missing) => (Some((self.value(&parts[0])?, self.value(&parts[1])?)), *missing),
            _ => (None, Type::Null),
        };
        let mut old = Datum::NULL;
        let mut value = match (operator, &parts) {
            (None, _) => self.value(&assignment.value)?,
            (Some(operator), parts) => {
                old = match parts {
                    Some((whole, part)) if style.syntax == Syntax::Ctl2 && is_past_end(whole, part) => {
                        Datum::Null(missing)
                    }
                    Some((whole, part)) => placed(item(whole, part, style), span)?.unwrap_or(Datum::Null(missing)),
                    None => self.value(target)?,
                };
                // Unlike `+`, CTL2's `+=` starts a null from nothing.
                if let (Datum::Null(own), Syntax::Ctl2) = (&old, style.syntax) {
                    old = Datum::zero(*own);
                }
                self.binary(old.clone(), *operator, &assignment.value, target)?
            }
        };
        if let Some(shape) =
            shape.as_ref().filter(|shape| shape.single().is_some() || !self.is_in_place(target, &value))
        {
            value = placed(value.copied_as(shape, &|| place.clone(), style), span)?;
        }
        let result = match (is_wanted, gives_old) {
            (true, false) => value.clone(),
            _ => old,
        };
        match (&target.op, parts) {
            (Op::Local(slot), _) => match &mut self.stack[self.base + slot] {
                Datum::Shared(shared) => drop(shared.replace(value)),
                own => *own = value,
            },
            (Op::Global(slot), _) => self.globals[*slot] = value,
            (Op::Entry(entry), _) => self.entries[*entry] = Some(value),
            (Op::Output(output, Some(field)), _) => placed(self.outputs[*output].set(*field, value, style), span)?,
            (_, Some((whole, part))) => placed(set_item(&whole, part, value, style), span)?,
            _ => return Err(Error::internal("a node of a script cannot be assigned").at(span)),
        }
        Ok(result)
    }

    fn slot(&mut self, target: &Node) -> Option<&mut Datum> {
        match target.op {
            Op::Local(slot) => Some(&mut self.stack[self.base + slot]),
            Op::Global(slot) => Some(&mut self.globals[slot]),
            _ => None,
        }
    }

    /// As in `list = sort(list)`, which needs no copy.
    fn is_in_place(&mut self, target: &Node, value: &Datum) -> bool {
        self.slot(target).is_some_and(|old| old.is_same_object(value))
    }

    fn text_in(&mut self, target: &Node) -> Option<&mut compact_str::CompactString> {
        if let Datum::Text(text) = self.slot(target)? { Some(text) } else { None }
    }

    /// `+=` on a variable's text, without a copy of what it has so far.
    fn append(&mut self, target: &Node, more: &Node) -> Result<()> {
        let (more, style) = (self.value(more), self.style);
        let Ok(more) = &more else { return more.map(drop) };
        let text = self.text_in(target).ok_or_else(|| "the variable changes while it is added to".to_owned());
        placed(text.and_then(|text| more.append_to(text, style)), &target.span)
    }
}

fn is_past_end(whole: &Datum, part: &Datum) -> bool {
    matches!((whole, part.whole()), (Datum::List(list), Ok(index)) if index >= list.len() as i64)
}

/// `None` for a part that is not there, and for any part of null.
fn item(whole: &Datum, part: &Datum, style: Style) -> Result<Option<Datum>, String> {
    let at = || if let Datum::Text(text) = part { text.parse().ok() } else { usize::try_from(part.whole().ok()?).ok() };
    Ok(match (whole, style.syntax) {
        (Datum::List(list), Syntax::Ctl2) => list.get(index(part.whole()?, list.len())?),
        (Datum::List(list), _) => match at() {
            Some(at) => list.get(at),
            None => list
                .members
                .iter()
                .find(|own| matches!(part, Datum::Text(name) if name == own.0))
                .map(|own| own.1.clone()),
        },
        (Datum::Map(map), Syntax::JavaScript)
            if map.kind != MapKind::Object && matches!(part, Datum::Text(name) if name == "size") =>
        {
            Some(Datum::count(map.len()))
        }
        (Datum::Map(map), _) => map.get(part, style)?,
        (Datum::Record(row), _) => Some(row.get(row.position(part)?)),
        (Datum::Text(text), Syntax::JavaScript) => {
            at().and_then(|at| text.chars().nth(at)).map(|found| Datum::text(found.to_string()))
        }
        (Datum::Null(_), _) | (_, Syntax::JavaScript) => None,
        (other, _) => return Err(format!("a value of type {} has no fields or items", other.type_name())),
    })
}

fn set_item(whole: &Datum, part: Datum, value: Datum, style: Style) -> Result<(), String> {
    match (whole, &part) {
        (Datum::List(list), Datum::Text(name)) if name == "length" => list.resize(index(value.whole()?, usize::MAX)?),
        (Datum::List(list), Datum::Text(digits)) if let Ok(at) = digits.parse() => list.set(at, value, style),
        (Datum::List(list), _) => list.set(index(part.whole()?, usize::MAX)?, value, style),
        (Datum::Map(map), _) => map.set(part, value, style),
        (Datum::Record(row), _) => row.set(row.position(&part)?, value, style),
        (Datum::Null(_), _) => Err("null has no fields or items to assign".to_owned()),
        (other, _) => Err(format!("a value of type {} has no fields or items to assign", other.type_name())),
    }
}
