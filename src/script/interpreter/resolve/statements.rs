use super::places::is_whole_record;
use super::{Resolver, Typed};
use crate::error::{Result, Span};
use crate::script::call::{ALL, SKIP, check_route};
use crate::script::compile::{Routing, Task};
use crate::script::interpreter::tree::{Action, Node, Op};
use crate::script::shape::Shape;
use crate::script::syntax::{
    Binding, Comparison, Expression, ExpressionKind, Literal, Statement, StatementKind, Syntax, TypeName,
};
use crate::script::types::Type;
use crate::script::value::Value;

impl Resolver<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for statement in statements {
            actions.extend(self.statement(statement)?);
        }
        Ok(actions)
    }

    fn block(&mut self, statement: &Statement) -> Result<Vec<Action>> {
        self.scoped(|this| this.statement(statement))
    }

    fn loop_body(&mut self, body: &Statement) -> Result<Vec<Action>> {
        self.frame().loops += 1;
        let body = self.breakable(|this| this.statement(body));
        self.frame().loops -= 1;
        body
    }

    fn breakable<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.frame().breakables += 1;
        let resolved = self.scoped(resolve);
        self.frame().breakables -= 1;
        resolved
    }

    fn statement(&mut self, statement: &Statement) -> Result<Vec<Action>> {
        let span = &statement.span;
        let optional = |this: &mut Self, inner: &Option<Box<Statement>>| {
            inner.as_ref().map_or(Ok(Vec::new()), |inner| this.block(inner))
        };
        Ok(vec![match &statement.kind {
            StatementKind::Block(statements) => return self.scoped(|this| this.statements(statements)),
            StatementKind::Sequence(statements) => return self.statements(statements),
            StatementKind::Declare { name, binding: Binding::Typed(single), value } => {
                return self.typed_declaration(name, &TypeName::Single(*single), value.as_ref(), span);
            }
            StatementKind::DeclareCompound { name, declared, value } => {
                return self.typed_declaration(name, declared, value.as_ref(), span);
            }
            StatementKind::Declare { name, binding, value } => {
                return self.untyped_declaration(name, *binding, value.as_ref(), span);
            }
            StatementKind::Assign { target, operator: None, value } if is_whole_record(target) => {
                return self.copy_by_name(target, value, span);
            }
            StatementKind::Evaluate(Expression { kind: ExpressionKind::Call(name, arguments), .. })
                if let ("copyByName" | "Object.assign", [to, from]) = (name.as_str(), &arguments[..])
                    && (name == "copyByName" || is_whole_record(to))
                    && !self.named.contains_key(name) =>
            {
                return self.copy_by_name(to, from, span);
            }
            // A constant's date may be set, as its list may be changed.
            StatementKind::Assign {
                target: Expression { kind: ExpressionKind::Name(name), .. },
                operator: None,
                value,
            } if value.changes_date()
                && let Some(variable) = self.variable(name) =>
            {
                let value = self.expression(value)?;
                Action::Do(self.assigning(variable.typed(span), format!("`{name}`"), None, value, false, span)?.node)
            }
            StatementKind::Detach(name) => {
                return Ok(self.variable(name).map(|variable| Action::Detach(variable.slot)).into_iter().collect());
            }
            StatementKind::Assign { target, operator, value } => {
                Action::Do(self.assignment(target, *operator, value, false, span)?.node)
            }
            StatementKind::Evaluate(expression) => Action::Do(self.expression(expression)?.node),
            StatementKind::If { condition, then, otherwise } => {
                Action::If(self.condition(condition)?, self.block(then)?, optional(self, otherwise)?)
            }
            StatementKind::Switch { subject, cases } => self.switch(subject, cases)?,
            StatementKind::Loop { condition, step, body, tests_first } => Action::Loop {
                condition: condition.as_ref().map(|condition| self.condition(condition)).transpose()?,
                step: optional(self, step)?,
                body: self.loop_body(body)?,
                tests_first: *tests_first,
                span: span.clone(),
            },
            StatementKind::Each { name, declared, items, body } => self.each(name, declared, items, body, span)?,
            StatementKind::Try { body, handler, finally } => {
                let body = self.block(body)?;
                let handler = handler.as_ref().map(|(name, handler)| {
                    self.scoped(|this| {
                        Ok((this.declare(name, Shape::Any, false, None, span)?.slot, this.block(handler)?))
                    })
                });
                Action::Try { body, handler: handler.transpose()?, finally: optional(self, finally)? }
            }
            StatementKind::Break if self.frame().breakables > 0 => Action::Break,
            StatementKind::Break => return Err(span.error("`break` stands outside a loop or a `switch`")),
            StatementKind::Continue if self.frame().loops > 0 => Action::Continue,
            StatementKind::Continue => return Err(span.error("`continue` stands outside a loop")),
            StatementKind::Return(value) => Action::Return(self.returned(value.as_ref(), span)?),
            StatementKind::Import(_) => return Err(span.error("`import` must stand outside all functions and blocks")),
            StatementKind::For { .. } | StatementKind::While { .. } => {
                return Err(span.error("this loop belongs to the rules of flows"));
            }
        }])
    }

    fn typed_declaration(
        &mut self,
        name: &str,
        declared: &TypeName,
        value: Option<&Expression>,
        span: &Span,
    ) -> Result<Vec<Action>> {
        let shape = self.shape(declared)?;
        let value = value.map_or_else(
            || Ok(Typed::new(Op::Fresh(shape.clone()), shape.clone(), span)),
            |value| self.expression(value),
        )?;
        let target = self.declare(name, shape, false, None, span)?.typed(span);
        Ok(vec![Action::Do(self.assigning(target, format!("`{name}`"), None, value, false, span)?.node)])
    }

    fn untyped_declaration(
        &mut self,
        name: &str,
        binding: Binding,
        value: Option<&Expression>,
        span: &Span,
    ) -> Result<Vec<Action>> {
        // A function may call itself by the variable's name. Any other value may mention an outer one of that name.
        let is_function = value.is_some_and(|value| matches!(value.kind, ExpressionKind::Function(_)));
        let early = value.filter(|_| !is_function).map(|value| self.expression(value)).transpose()?;
        let single = early.as_ref().and_then(|value| value.shape.single()).filter(|_| binding == Binding::Const);
        let scope = (binding == Binding::Var).then(|| self.outermost_scope());
        let variable = match scope.and_then(|scope| self.scope(scope).get(name).cloned()) {
            Some(known) => known,
            None => {
                self.declare(name, single.map_or(Shape::Any, Shape::Single), binding == Binding::Const, scope, span)?
            }
        };
        let mut actions =
            Vec::from_iter((binding != Binding::Var && !variable.is_global).then_some(Action::Renew(variable.slot)));
        if let Some(value) = if is_function { value.map(|value| self.expression(value)).transpose()? } else { early } {
            actions.push(Action::Do(
                self.assigning(variable.typed(span), format!("`{name}`"), None, value, false, span)?.node,
            ));
        }
        Ok(actions)
    }

    fn switch(&mut self, subject: &Expression, cases: &[(Option<Expression>, Vec<Statement>)]) -> Result<Action> {
        let subject = self.expression(subject)?;
        let case = |this: &mut Self, (label, statements): &(Option<Expression>, Vec<Statement>)| {
            let label = label.as_ref().map(|label| this.expression(label)).transpose()?;
            label.iter().try_for_each(|label| {
                this.check_comparable(&subject, Comparison::Equal, label, false, &label.node.span)
            })?;
            Ok((label.map(|label| label.node), this.statements(statements)?))
        };
        let cases = self.breakable(|this| cases.iter().map(|own| case(this, own)).collect::<Result<_>>())?;
        Ok(Action::Switch(subject.node, cases))
    }

    fn each(
        &mut self,
        name: &str,
        declared: &TypeName,
        items: &Expression,
        body: &Statement,
        span: &Span,
    ) -> Result<Action> {
        let (shape, items) = (self.shape(declared)?, self.expression(items)?);
        if let Some(single) = items.shape.single().filter(|single| *single != Type::String) {
            return Err(items.node.span.error(format!("a loop needs a list or a map, but this is of type {single}")));
        }
        items
            .shape
            .item()
            .check_storable(&shape, &format!("`{name}`"), self.syntax)
            .map_err(|cause| span.error(cause))?;
        self.scoped(|this| {
            let slot = this.declare(name, shape.clone(), false, None, span)?.slot;
            Ok(Action::Each { slot, shape, items: items.node, body: this.loop_body(body)? })
        })
    }

    fn returned(&mut self, value: Option<&Expression>, span: &Span) -> Result<Option<Node>> {
        let routine = self.frame().routine;
        let value = match (value, self.routes(routine)) {
            _ if routine == self.tree.setup => return Err(span.error("`return` stands outside a function")),
            (Some(value), _) if matches!(self.script.task, Task::Filter) && self.frames.len() == 1 => {
                return self.condition(value).map(Some);
            }
            (Some(value), _) => self.expression(value)?,
            (None, false) => return Ok(None),
            (None, true) if self.syntax == Syntax::JavaScript => Typed::literal(Literal::Integer(ALL), span),
            (None, true) => return Err(span.error("`return` needs ALL, SKIP or a port")),
        };
        let checked = match (&value.node.op, &self.script.task) {
            _ if !self.routes(routine) => {
                value.shape.check_storable(&self.tree.routines[routine].returns, "the result", self.syntax)
            }
            (&Op::Literal(Literal::Integer(code @ SKIP..)), Task::Transform(Routing::ByPort) | Task::Generate(_)) => {
                let ports: Vec<usize> = self.script.outputs.iter().map(|(port, _)| *port).collect();
                check_route(&Value::Whole(code.into()), &ports)
            }
            _ => value.shape.check_storable(&Shape::Single(Type::Integer), "the return code", Syntax::Ctl2),
        };
        checked.map_err(|cause| span.error(cause)).map(|()| Some(value.node))
    }
}

/// Whether a row can come to the end of these actions.
pub(super) fn may_complete(actions: &[Action]) -> bool {
    actions.iter().all(|action| match action {
        Action::Return(_) | Action::Break | Action::Continue => false,
        Action::Do(node) => !node.op.raises(),
        Action::If(_, then, otherwise) => may_complete(then) || may_complete(otherwise),
        Action::Switch(_, cases) => {
            let has_default = cases.iter().any(|(label, _)| label.is_none());
            !has_default
                || cases.iter().any(|(_, actions)| breaks(actions))
                || cases.last().is_some_and(|(_, actions)| may_complete(actions))
        }
        Action::Loop { condition: None | Some(Node { op: Op::Literal(Literal::Boolean(true)), .. }), body, .. } => {
            breaks(body)
        }
        Action::Try { body, handler, finally } => {
            (may_complete(body) || handler.iter().any(|(_, actions)| may_complete(actions))) && may_complete(finally)
        }
        _ => true,
    })
}

/// Whether a `break` leaves the loop or switch that has these actions.
fn breaks(actions: &[Action]) -> bool {
    actions.iter().any(|action| match action {
        Action::Break => true,
        Action::If(_, then, otherwise) => breaks(then) || breaks(otherwise),
        Action::Try { body, handler, finally } => {
            breaks(body) || breaks(finally) || handler.iter().any(|(_, actions)| breaks(actions))
        }
        _ => false,
    })
}
