use std::cell::RefCell;
use std::rc::Rc;

use super::{Machine, placed};
use crate::error::Result;
use crate::script::datum::{Closure, Datum, Map, MapKind};
use crate::script::interpreter::tree::{Node, Op, SequenceCall};
use crate::script::syntax::{Binary, Syntax};
use crate::script::value::Value;

impl Machine<'_> {
    /// For its effect alone.
    #[inline]
    pub(super) fn perform(&mut self, node: &Node) -> Result<()> {
        match &node.op {
            Op::Assign(assignment) => self.assign_plainly(assignment, &node.span),
            _ => self.value(node).map(drop),
        }
    }

    #[inline]
    pub(super) fn holds(&mut self, condition: &Node) -> Result<bool> {
        placed(self.value(condition)?.is_true(self.style.syntax), &condition.span)
    }

    /// The commonest nodes are apart from the rest, so that their function is small.
    pub(super) fn value(&mut self, node: &Node) -> Result<Datum> {
        match &node.op {
            Op::Literal(literal) => Ok(Datum::literal(literal)),
            Op::Local(slot) => Ok(self.local(*slot)),
            Op::Global(slot) => Ok(self.globals[*slot].clone()),
            Op::Input(input, Some(field)) if !self.inputs.is_empty() => Ok(self.inputs[*input][*field].clone()),
            Op::Binary(operands, operator) => {
                let left = self.value(&operands[0])?;
                self.binary(left, *operator, &operands[1], node)
            }
            Op::Library(overloads, site, arguments) => self.call_library(*overloads, *site, arguments, &node.span),
            _ => self.other_value(node),
        }
    }

    /// `whole` is the node that failures are placed at.
    #[inline]
    pub(super) fn binary(&mut self, left: Datum, operator: Binary, right: &Node, whole: &Node) -> Result<Datum> {
        let outcome = match operator {
            Binary::Arithmetic(operator) => left.combine(operator, self.value(right)?, self.style),
            Binary::Compare(comparison) => {
                left.compare(comparison, &self.value(right)?, true, self.style).map(Datum::Boolean)
            }
            Binary::Strict(comparison) => {
                left.compare(comparison, &self.value(right)?, false, self.style).map(Datum::Boolean)
            }
            Binary::IfNull => return if left.is_null() { self.value(right) } else { Ok(left) },
            Binary::And | Binary::Or => match left.is_true(self.style.syntax) {
                Ok(holds) if holds != (operator == Binary::And) => Ok(left),
                Ok(_) if self.style.syntax == Syntax::Ctl2 => return self.holds(right).map(Datum::Boolean),
                Ok(_) => return self.value(right),
                Err(cause) => Err(cause),
            },
        };
        placed(outcome, &whole.span)
    }

    pub(super) fn values(&mut self, nodes: &[Node]) -> Result<Vec<Datum>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            values.push(self.value(node)?);
        }
        Ok(values)
    }

    #[inline(never)]
    fn other_value(&mut self, node: &Node) -> Result<Datum> {
        let (span, style) = (&node.span, self.style);
        match &node.op {
            Op::Fresh(shape) => Ok(Datum::fresh(shape)),
            Op::Not(operand) => Ok(Datum::Boolean(!self.holds(operand)?)),
            Op::Negate(operand) => placed(self.value(operand)?.negated(style), span),
            Op::IsNull(operand) => Ok(Datum::Boolean(self.value(operand)?.is_null())),
            Op::Choice(parts) => {
                let holds = self.holds(&parts[0])?;
                self.value(&parts[if holds { 1 } else { 2 }])
            }
            Op::Widen(operand, common) => {
                placed(self.value(operand)?.stored(*common, &|| "the alternative".to_owned(), style), span)
            }
            Op::Assign(assignment) => self.assign(assignment, true, span),
            Op::Routine(routine, arguments) => {
                self.values(arguments).and_then(|arguments| self.call(*routine, arguments, &[], span))
            }
            Op::Invoke(nodes) => {
                let (function, arguments) = (self.value(&nodes[0])?, self.values(&nodes[1..])?);
                self.call_closure(&function, arguments, span)
            }
            Op::Lookup(table, call, arguments) => {
                self.values(arguments).and_then(|arguments| self.look_up(*table, *call, arguments, span))
            }
            Op::Sequence(sequence, call, value_type) => {
                let number = placed(self.world.shared.advance(&self.script.tree.sequences[*sequence], *call), span)?;
                placed(
                    Datum::of(
                        if *call == SequenceCall::Reset { Value::Null } else { Value::Whole(number) },
                        *value_type,
                        style,
                    ),
                    span,
                )
            }
            Op::List(item, nodes) => {
                let fitted = |value: Datum| {
                    item.iter().try_fold(value, |value, item| value.stored(*item, &|| "an item".to_owned(), style))
                };
                Ok(Datum::list(
                    *item,
                    placed(self.values(nodes)?.into_iter().map(fitted).collect::<Result<Vec<_>, _>>(), span)?,
                ))
            }
            Op::Map(nodes) => {
                let pairs = nodes
                    .iter()
                    .map(|(key, item)| Ok((self.value(key)?, self.value(item)?)))
                    .collect::<Result<Vec<_>>>()?;
                placed(
                    Map::untyped(
                        if style.syntax == Syntax::Ctl2 { MapKind::Map } else { MapKind::Object },
                        pairs,
                        style,
                    ),
                    span,
                )
            }
            Op::Closure(function) => {
                let captured =
                    self.script.tree.routines[*function].captures.iter().map(|(slot, _)| self.share(*slot)).collect();
                Ok(Datum::Function(Rc::new(Closure { function: *function, captured })))
            }
            _ => self.read(node),
        }
    }

    fn share(&mut self, slot: usize) -> Datum {
        let slot = &mut self.stack[self.base + slot];
        if !matches!(slot, Datum::Shared(_)) {
            *slot = Datum::Shared(Rc::new(RefCell::new(std::mem::take(slot))));
        }
        slot.clone()
    }
}
