//! Variables and fields: where they are, and what may be assigned to them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Resolver, Typed, Variable, position_in};
use crate::error::{Error, Result, Span};
use crate::script::call::RETURN_CODES;
use crate::script::interpreter::tree::{Action, Assignment, Op};
use crate::script::library::UNITS;
use crate::script::record::Record;
use crate::script::shape::Shape;
use crate::script::syntax::{Binary, Expression, ExpressionKind, FieldReference, Literal, Port, Side, Syntax};
use crate::script::types::Type;

impl Variable {
    pub(super) fn typed(&self, span: &Span) -> Typed {
        Typed::new(if self.is_global { Op::Global(self.slot) } else { Op::Local(self.slot) }, self.shape.clone(), span)
    }
}

impl Resolver<'_> {
    pub(super) fn scoped<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.frame().scopes.push(HashMap::new());
        let resolved = resolve(self);
        self.frame().scopes.pop();
        resolved
    }

    /// The scope of a `var`, which is the whole function. `None` is the top level.
    pub(super) fn outermost_scope(&mut self) -> Option<usize> {
        (self.frame().routine != self.tree.setup).then_some(0)
    }

    pub(super) fn scope(&mut self, scope: Option<usize>) -> &mut HashMap<String, Variable> {
        let last = self.frames.len() - 1;
        scope.map_or(&mut self.globals, |scope| &mut self.frames[last].scopes[scope])
    }

    /// In the innermost scope, unless another is given.
    pub(super) fn declare(
        &mut self,
        name: &str,
        shape: Shape,
        is_constant: bool,
        scope: Option<Option<usize>>,
        span: &Span,
    ) -> Result<Variable> {
        let scope = scope.unwrap_or(self.frame().scopes.len().checked_sub(1));
        let routine = self.frame().routine;
        let slot = if scope.is_some() {
            self.variables += 1;
            self.tree.routines[routine].slots.push(self.variables);
            self.tree.routines[routine].slots.len() - 1
        } else {
            self.tree.globals.push(name.to_owned());
            self.tree.globals.len() - 1
        };
        let variable = Variable { slot, is_global: scope.is_none(), shape, is_constant };
        match self.scope(scope).insert(name.to_owned(), variable.clone()) {
            Some(_) => Err(span.error(format!("`{name}` is already declared"))),
            None => Ok(variable),
        }
    }

    /// One of an enclosing function gets a slot in each function between there and here.
    pub(super) fn variable(&mut self, name: &str) -> Option<Variable> {
        let in_frame = |(level, frame): (usize, &super::Frame)| {
            Some((level, frame.scopes.iter().rev().find_map(|scope| scope.get(name))?.clone()))
        };
        let Some((level, mut variable)) = self.frames.iter().enumerate().rev().find_map(in_frame) else {
            return self.globals.get(name).cloned();
        };
        let number = self.tree.routines[self.frames[level].routine].slots[variable.slot];
        for frame in &self.frames[level + 1..] {
            let (routine, outer) = (&mut self.tree.routines[frame.routine], variable.slot);
            variable.slot = position_in(&mut routine.slots, number, PartialEq::eq);
            position_in(&mut routine.captures, (outer, variable.slot), PartialEq::eq);
            self.tree.captured.insert(number);
        }
        Some(variable)
    }

    pub(super) fn unknown_name(&self, name: &str, span: &Span) -> Error {
        let error = span.error(format!("unknown name `{name}`"));
        let field = name.trim_start_matches('$');
        match self.script.inputs.iter().position(|(record, _)| record.find(field).is_some()) {
            Some(port) if self.syntax == Syntax::Ctl2 => error.with_hint(format!("the field is `$in.{port}.{field}`")),
            Some(port) => error.with_hint(format!("the field is `$in[{port}].{field}`")),
            None => {
                let scopes = self.frames.iter().flat_map(|frame| &frame.scopes).chain([&self.globals]);
                let variables =
                    scopes.flat_map(|scope| scope.keys().map(String::as_str)).filter(|name| !name.starts_with('#'));
                let words = RETURN_CODES.map(|(name, _)| name).into_iter().chain(UNITS);
                let is_near =
                    |word: &&str| strsim::osa_distance(&word.to_lowercase(), &name.to_lowercase()) <= word.len() / 3;
                let mut known: Vec<&str> = variables.chain(words.filter(is_near)).collect();
                known.sort_unstable();
                error.suggesting(name, known)
            }
        }
    }

    /// Its position among the inputs, or among the connected outputs.
    fn port(&self, port: &Port, side: Side, span: &Span) -> Result<(usize, Arc<Record>)> {
        let (word, ports): (_, Vec<(usize, &Arc<Record>)>) = match side {
            Side::In => ("input", self.script.inputs.iter().map(|(record, _)| record).enumerate().collect()),
            Side::Out if self.script.chooses() => {
                return Err(span.error("this node passes its records on, and its script has no output"));
            }
            Side::Out => ("output", self.script.outputs.iter().map(|(port, record)| (*port, record)).collect()),
        };
        let position = match port {
            Port::Number(number) => {
                ports.iter().position(|own| own.0 == *number).ok_or(format!("{word} port {number} is not connected"))
            }
            Port::Named(name) => {
                ports.iter().position(|own| own.1.name == *name).ok_or(format!("no {word} has the record `{name}`"))
            }
        };
        position.map(|position| (position, Arc::clone(ports[position].1))).map_err(|cause| span.error(cause))
    }

    /// `otherwise` is the side of the older forms.
    pub(super) fn field(&mut self, reference: &FieldReference, otherwise: Side, span: &Span) -> Result<Typed> {
        let side = reference.side.unwrap_or(otherwise);
        let (port, record) = self.port(&reference.port, side, span)?;
        let field = reference
            .name
            .as_ref()
            .map(|name| {
                let by_number = || name.parse().ok().filter(|&position| position < record.fields.len());
                record.find(name).or_else(by_number).ok_or_else(|| record.lacks(name).at(span))
            })
            .transpose()?;
        if side == Side::In {
            self.tree
                .reads
                .extend(field.map_or(0..record.fields.len(), |field| field..field + 1).map(|field| (port, field)));
        }
        let shape =
            field.map_or_else(|| Shape::Record(Arc::clone(&record)), |field| Shape::of_field(&record.fields[field]));
        Ok(Typed::new(if side == Side::In { Op::Input(port, field) } else { Op::Output(port, field) }, shape, span))
    }

    pub(super) fn assignment(
        &mut self,
        target: &Expression,
        operator: Option<Binary>,
        value: &Expression,
        gives_old: bool,
        span: &Span,
    ) -> Result<Typed> {
        let (target, place) = self.target(target)?;
        if let Op::Output(output, Some(field)) = target.node.op {
            self.assigned.insert((output, field));
        }
        let value = self.expression(value)?;
        self.assigning(target, place, operator, value, gives_old, span)
    }

    /// With its name in messages.
    fn target(&mut self, target: &Expression) -> Result<(Typed, String)> {
        let span = &target.span;
        match &target.kind {
            ExpressionKind::Field(FieldReference { side: Some(Side::In), .. }) => {
                Err(span.error("an input field cannot be assigned"))
            }
            ExpressionKind::Field(reference @ FieldReference { name: Some(name), .. }) => {
                Ok((self.field(reference, Side::Out, span)?, format!("field `{name}`")))
            }
            ExpressionKind::Name(name) => match self.variable(name) {
                Some(variable) if variable.is_constant => Err(span.error(format!("`{name}` is a constant"))),
                Some(variable) => Ok((variable.typed(span), format!("`{name}`"))),
                None => Err(self.unknown_name(name, span)),
            },
            ExpressionKind::Index(whole, _)
                if matches!(whole.kind, ExpressionKind::Field(FieldReference { side: Some(Side::In), .. })) =>
            {
                Err(span.error("an input field cannot be assigned"))
            }
            ExpressionKind::Index(_, part) => Ok((
                self.expression(target)?,
                part.as_text().map_or_else(|| "the item".to_owned(), |name| format!("`{name}`")),
            )),
            _ => Err(span.error("only a variable, an item or an output field can be assigned")),
        }
    }

    pub(super) fn assigning(
        &mut self,
        target: Typed,
        place: String,
        operator: Option<Binary>,
        mut value: Typed,
        gives_old: bool,
        span: &Span,
    ) -> Result<Typed> {
        let result = match operator {
            Some(Binary::Arithmetic(operator)) => self.arithmetic_shape(&target.shape, operator, &value.shape, span)?,
            _ => value.shape.clone(),
        };
        result.check_storable(&target.shape, &place, self.syntax).map_err(|cause| span.error(cause))?;
        if let (None, Some(single)) = (operator, target.shape.single()) {
            value = value.literal_in(single);
        }
        // Records, lists and maps convert single values themselves.
        let converts = match target.node.op {
            Op::Output(..) => false,
            Op::Index(..) => self.syntax == Syntax::Ctl2 && target.shape.single().is_none(),
            Op::Entry(_) => true,
            _ => self.syntax == Syntax::Ctl2,
        };
        let shape = converts.then(|| target.shape.clone());
        let assignment = Assignment { target: target.node, operator, value: value.node, shape, place, gives_old };
        Ok(Typed::new(Op::Assign(Box::new(assignment)), target.shape, span))
    }

    /// `to.* = from.*`. Between ports, and between variables of known records, it becomes an assignment for each field,
    /// which keeps their lineage apart.
    pub(super) fn copy_by_name(&mut self, to: &Expression, from: &Expression, span: &Span) -> Result<Vec<Action>> {
        let (to, from) = (whole_record(to), whole_record(from));
        if matches!(to.kind, ExpressionKind::Field(FieldReference { side: Some(Side::In), .. })) {
            return Err(to.span.error("an input field cannot be assigned"));
        }
        let reads = self.tree.reads.clone();
        let (target, source) = (self.record(to, Side::Out)?, self.record(from, Side::In)?);
        let is_place =
            |side: &Typed| matches!(side.node.op, Op::Input(..) | Op::Output(..) | Op::Local(_) | Op::Global(_));
        let (Shape::Record(ours), Shape::Record(theirs), true) =
            (&target.shape, &source.shape, is_place(&target) && is_place(&source))
        else {
            let name = if self.syntax == Syntax::Ctl2 { "copyByName" } else { "Object.assign" };
            return Ok(vec![Action::Do(self.library_call(name, vec![target, source], span)?.node)]);
        };
        self.tree.reads = reads;
        let mut actions = Vec::new();
        for field in &ours.fields {
            let Some(position) = theirs.namesake(&field.name) else { continue };
            let (target, value) =
                (self.part(to, Side::Out, &field.name)?, self.part(from, Side::In, &theirs.fields[position].name)?);
            let output =
                if let Op::Output(output, Some(field)) = target.node.op { Some((output, field)) } else { None };
            match (self.assigning(target, format!("field `{}`", field.name), None, value, false, span), output) {
                (Err(misfit), Some(output)) => self.misfits.push((output, misfit)),
                (assignment, _) => actions.push(Action::Do(assignment?.node)),
            }
        }
        Ok(actions)
    }

    fn record(&mut self, record: &Expression, otherwise: Side) -> Result<Typed> {
        match &record.kind {
            ExpressionKind::Field(reference) => self.field(reference, otherwise, &record.span),
            _ => self.expression(record),
        }
    }

    fn part(&mut self, record: &Expression, otherwise: Side, name: &str) -> Result<Typed> {
        if let ExpressionKind::Field(reference) = &record.kind {
            return self.field(
                &FieldReference { name: Some(name.to_owned()), ..reference.clone() },
                otherwise,
                &record.span,
            );
        }
        let whole = self.expression(record)?;
        self.index(whole, Typed::literal(Literal::Text(name.to_owned()), &record.span), &record.span)
    }
}

fn whole_record(expression: &Expression) -> &Expression {
    if let ExpressionKind::AllFields(record) = &expression.kind { record } else { expression }
}

pub(super) fn is_whole_record(expression: &Expression) -> bool {
    matches!(expression.kind, ExpressionKind::AllFields(_) | ExpressionKind::Field(FieldReference { name: None, .. }))
}

impl Typed {
    /// `1` in a place for a `number` is still a literal.
    pub(super) fn literal_in(self, target: Type) -> Self {
        match (&self.node.op, target) {
            (&Op::Literal(Literal::Integer(whole)), Type::Number) => {
                Self::literal(Literal::Number(whole.into()), &self.node.span)
            }
            _ => self,
        }
    }
}
