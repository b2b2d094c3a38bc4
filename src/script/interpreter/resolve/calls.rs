//! Calls: of the script's own functions, of the library, and of sequences and lookup tables.

use std::sync::Arc;

use super::{Resolver, Typed, position_in};
use crate::error::{Result, Span};
use crate::script::compile::Task;
use crate::script::interpreter::tree::{LookupCall, Node, Op, SequenceCall};
use crate::script::library::{self, Function, Overloads, Parameter, Returns, SPECIAL_FORMS, wrong_count};
use crate::script::shape::Shape;
use crate::script::syntax::{Binary, Expression, ExpressionKind, Literal, Syntax};
use crate::script::types::Type;

fn nodes(arguments: Vec<Typed>) -> Vec<Node> {
    arguments.into_iter().map(|argument| argument.node).collect()
}

impl Resolver<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expression], span: &Span) -> Result<Typed> {
        if let [Expression { kind: ExpressionKind::Call(owner, named), .. }, rest @ ..] = arguments
            && ["sequence", "lookup"].contains(&owner.as_str())
            && !self.named.contains_key(owner)
        {
            let (method, id) = (name.trim_start_matches('.'), named.first().and_then(bare_word));
            let id = id.ok_or_else(|| span.error(format!("`{owner}` takes a name, as in `{owner}(customers)`")))?;
            return if owner == "lookup" {
                self.lookup(id, method, rest, span)
            } else {
                self.sequence(id, named.get(1), method, span)
            };
        }
        let variable = self.variable(name).filter(|_| self.syntax == Syntax::JavaScript);
        if variable.is_some() || name == "()" {
            let arguments =
                variable.map(|variable| variable.typed(span)).into_iter().chain(self.expressions(arguments)?).collect();
            return Ok(Typed::new(Op::Invoke(nodes(arguments)), Shape::Any, span));
        }
        let takes = |routine: &usize| {
            self.syntax == Syntax::JavaScript || self.tree.routines[*routine].parameters.len() == arguments.len()
        };
        let own: Vec<usize> = self.named.get(name).into_iter().flatten().copied().filter(takes).collect();
        let special = SPECIAL_FORMS.iter().find(|(special, _)| *special == name).map(|(_, count)| *count);
        match (library::named(name), special, self.named.get(name)) {
            _ if !own.is_empty() => self.own_call(&own, library::named(name).is_some(), name, arguments, span),
            (_, Some(count), _) if count == arguments.len() => self.special_form(name, arguments, span),
            (Some(_), ..) => self.expressions(arguments).and_then(|arguments| self.library_call(name, arguments, span)),
            (_, Some(count), _) => Err(span.error(wrong_count(name, &count.to_string(), arguments.len()))),
            (.., Some(others)) => Err(span.error(wrong_count(
                name,
                &self.tree.routines[others[0]].parameters.len().to_string(),
                arguments.len(),
            ))),
            _ if name == "lookup" || name == "sequence" => Err(span.error(format!(
                "`{name}` needs a call after it, as in `lookup(customers).get(7)` and `sequence(ids).next()`"
            ))),
            _ => Err(library::unknown(name, self.named.keys().map(String::as_str), span)),
        }
    }

    fn special_form(&mut self, name: &str, arguments: &[Expression], span: &Span) -> Result<Typed> {
        if name == "iif" {
            let condition = self.condition(&arguments[0])?;
            return self.choice(condition, &arguments[1], &arguments[2], span);
        }
        let value = self.expression(&arguments[0])?;
        if name == "nvl" {
            let default = self.expression(&arguments[1])?;
            return self.binary(value, Binary::IfNull, default, span);
        }
        let is_null = Typed::single(Op::IsNull(Box::new(value.node)), Type::Boolean, span);
        if name == "nvl2" { self.choice(is_null.node, &arguments[2], &arguments[1], span) } else { Ok(is_null) }
    }

    /// Of several with one name, the one whose parameters are most like the arguments.
    fn own_call(
        &mut self,
        candidates: &[usize],
        is_in_library: bool,
        name: &str,
        arguments: &[Expression],
        span: &Span,
    ) -> Result<Typed> {
        let arguments = self.expressions(arguments)?;
        let likeness = |routine: usize| {
            let pairs =
                || arguments.iter().map(|argument| &argument.shape).zip(&self.tree.routines[routine].parameters);
            let check = |(index, (given, wanted)): (usize, (&Shape, _))| {
                given.check_storable(wanted, &format!("argument {} of `{name}`", index + 1), self.syntax)
            };
            let narrows = |given: &Shape, wanted: &Shape| {
                given.single().zip(wanted.single()).is_some_and(|(a, b)| a.common(b).map(Type::of_variable) != Some(b))
            };
            let score = |(given, wanted): (&Shape, &Shape)| {
                let given = given.single().map_or_else(|| given.clone(), |single| Shape::Single(single.of_variable()));
                if given.to_string() == wanted.to_string() { 2 } else { usize::from(!narrows(&given, wanted)) }
            };
            pairs().enumerate().try_for_each(check).map(|()| pairs().map(score).sum::<usize>())
        };
        let best = candidates.iter().filter_map(|&routine| Some((likeness(routine).ok()?, routine))).max();
        let Some((_, routine)) = best else {
            let cause = likeness(candidates[0]).err().unwrap_or_default();
            return if is_in_library { self.library_call(name, arguments, span) } else { Err(span.error(cause)) };
        };
        let returns = self.tree.routines[routine].returns.clone();
        Ok(Typed::new(Op::Routine(routine, nodes(arguments)), returns, span))
    }

    pub(super) fn library_call(&mut self, name: &str, arguments: Vec<Typed>, span: &Span) -> Result<Typed> {
        let all = library::named(name).ok_or_else(|| library::unknown(name, std::iter::empty(), span))?;
        let shapes: Vec<Shape> = arguments.iter().map(|argument| argument.shape.clone()).collect();
        let (may_be_values, may_be_data) =
            (!shapes.iter().any(Shape::is_compound), shapes.iter().any(|shape| shape.single().is_none()));
        let wanted = [
            all.on_values.filter(|_| may_be_values || all.on_data.is_none()),
            all.on_data.filter(|_| may_be_data || all.on_values.is_none()),
        ];
        let checked =
            wanted.map(|function| function.map(|function| self.check_call(function, &arguments).map(|()| function)));
        let [on_values, on_data] = checked.clone().map(|outcome| outcome?.ok());
        if on_values.or(on_data).is_none() {
            return Err(span.error(checked.into_iter().flatten().find_map(Result::err).unwrap_or_default()));
        }
        match (name, arguments.first().map(|argument| &argument.node.op)) {
            ("getParamValue", Some(Op::Literal(Literal::Text(name)))) => {
                self.tree
                    .parameters
                    .extend(self.surroundings.parameter(name, span)?.map(|value| (name.clone(), value)));
            }
            ("getParamValue", _) => self.tree.parameters.extend(self.surroundings.parameters()),
            _ => {}
        }
        let results: Vec<Shape> =
            on_values.into_iter().chain(on_data).map(|function| result(function, &shapes)).collect();
        let is_one = results.iter().all(|shape| shape.to_string() == results[0].to_string());
        self.tree.call_sites += 1;
        let op = Op::Library(Overloads { on_values, on_data }, self.tree.call_sites - 1, nodes(arguments));
        Ok(Typed::new(op, if is_one { results[0].clone() } else { Shape::Any }, span))
    }

    fn check_call(&self, function: &Function, arguments: &[Typed]) -> Result<(), String> {
        function.check_count(arguments.len())?;
        for (index, argument) in arguments.iter().enumerate() {
            if let Op::Literal(Literal::Text(text)) = &argument.node.op {
                function.parameter(index).check_literal(text)?;
            }
            function.check_argument(index, &argument.shape, self.syntax)?;
        }
        // What goes into a list must fit it.
        if let ([Parameter::List, Parameter::Any], [list, item]) = (function.parameters, arguments)
            && ["push", "append"].contains(&function.name)
        {
            item.shape.check_storable(&list.shape.item(), "an item", self.syntax)?;
        }
        Ok(())
    }

    fn sequence(&mut self, name: &str, declared: Option<&Expression>, method: &str, span: &Span) -> Result<Typed> {
        let call = match method {
            "next" => SequenceCall::Next,
            "current" => SequenceCall::Current,
            "reset" => SequenceCall::Reset,
            _ => {
                return Err(span
                    .error(format!("a sequence has no `{method}`"))
                    .suggesting(method, ["next", "current", "reset"]));
            }
        };
        let value_type = match (declared.map(bare_word), self.syntax) {
            (None, Syntax::Ctl2) | (Some(Some("integer")), _) => Type::Integer,
            (None, _) | (Some(Some("long")), _) => Type::Long,
            (Some(Some("string")), _) => Type::String,
            _ => return Err(span.error("a sequence gives an `integer`, a `long` or a `string`")),
        };
        self.check_in_node("sequence", span)?;
        let sequence =
            position_in(&mut self.tree.sequences, self.surroundings.sequence(name, span)?, |a, b| a.id == b.id);
        Ok(Typed::single(Op::Sequence(sequence, call, value_type), value_type, span))
    }

    fn check_in_node(&self, what: &str, span: &Span) -> Result<()> {
        if matches!(self.script.task, Task::Value) {
            Err(span.error(format!("the value of a parameter cannot use a {what}")))
        } else {
            Ok(())
        }
    }

    fn lookup(&mut self, name: &str, method: &str, arguments: &[Expression], span: &Span) -> Result<Typed> {
        self.check_in_node("lookup table", span)?;
        let lookup = self.surroundings.lookup(name, span)?;
        let (record, arguments) = (Shape::Record(Arc::clone(&lookup.record)), self.expressions(arguments)?);
        let key = lookup.key.iter().map(|&field| Shape::of_field(&lookup.record.fields[field])).collect();
        let table = position_in(&mut self.tree.lookups, lookup, |a, b| a.id == b.id);
        let (call, parameters, shape) = match method {
            "get" => (LookupCall::Get, key, record),
            "count" => (LookupCall::Count, key, Shape::Single(Type::Integer)),
            "next" => (LookupCall::Next, Vec::new(), record),
            "put" if self.script.chooses() => {
                return Err(span.error("a filter or a partition cannot put records into a lookup table"));
            }
            "put" => {
                let stream = self.script.outputs.len() + position_in(&mut self.tree.filled, table, PartialEq::eq);
                (LookupCall::Put(stream), vec![record], Shape::Single(Type::Boolean))
            }
            _ => {
                return Err(span
                    .error(format!("a lookup table has no `{method}`"))
                    .suggesting(method, ["get", "count", "next", "put"]));
            }
        };
        if parameters.len() != arguments.len() {
            return Err(span.error(wrong_count(method, &parameters.len().to_string(), arguments.len())));
        }
        for (index, (argument, wanted)) in arguments.iter().zip(&parameters).enumerate() {
            let checked =
                argument.shape.check_storable(wanted, &format!("argument {} of `{method}`", index + 1), self.syntax);
            checked.map_err(|cause| argument.node.span.error(cause))?;
        }
        Ok(Typed::new(Op::Lookup(table, call, nodes(arguments)), shape, span))
    }
}

/// A name, with or without quotes.
fn bare_word(expression: &Expression) -> Option<&str> {
    if let ExpressionKind::Name(name) = &expression.kind { Some(name) } else { expression.as_text() }
}

fn result(function: &Function, shapes: &[Shape]) -> Shape {
    match function.returns {
        Returns::Always(single) => Shape::Single(single),
        Returns::Shaped(derive) => derive(shapes),
        Returns::Depending(derive) => {
            let known: Option<Vec<_>> = shapes.iter().map(|shape| Some((shape.single()?, None))).collect();
            known.map_or(Shape::Any, |known| Shape::Single(derive(&known).of_variable()))
        }
    }
}
