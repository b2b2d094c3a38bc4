use std::collections::HashMap;

use datafusion::logical_expr::{Expr, ident, lit};

use super::term::{Term, and, boolean_literal, not, or, whole_literal};
use super::{Lowering, Routing, USES_CONTAINER, Variable};
use crate::error::{Result, Span};
use crate::script::call::{ALL, Operation, SKIP, check_route};
use crate::script::shape::Shape;
use crate::script::syntax::{
    Binary, Binding, Comparison, Expression, ExpressionKind, FieldReference, Literal, Side, Statement, StatementKind,
    Syntax,
};
use crate::script::types::Type;
use crate::script::value::Value;

/// Each alternative of a chain is another pass over the columns, so the interpreter is quicker for a long one.
const MAX_ALTERNATIVES: usize = 40;

impl Lowering<'_> {
    /// Top-level variables serve as constants.
    pub(super) fn top_level(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| match &statement.kind {
            StatementKind::Sequence(declarations) => self.top_level(declarations),
            StatementKind::Declare { .. } => self.statement(statement),
            _ => Err(statement.span.error("it does more than declare constants outside its functions")),
        })
    }

    pub(super) fn block(&mut self, statements: &[Statement]) -> Result<()> {
        self.scopes.push(HashMap::new());
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.scopes.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        let span = &statement.span;
        match &statement.kind {
            StatementKind::Block(statements) => self.block(statements),
            StatementKind::Sequence(statements) => {
                statements.iter().try_for_each(|statement| self.statement(statement))
            }
            StatementKind::Declare { name, binding, value } => self.declare(name, *binding, value.as_ref(), span),
            StatementKind::Assign { target, operator, value } => self.assign(target, *operator, value, span),
            StatementKind::If { .. } if self.scopes.len() > MAX_ALTERNATIVES => {
                Err(span.error("it has a long chain of conditions"))
            }
            StatementKind::Switch { cases, .. } if cases.len() > MAX_ALTERNATIVES => {
                Err(span.error("it has a long `switch`"))
            }
            StatementKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_deref()),
            StatementKind::Switch { subject, cases } => self.switch(subject, cases),
            StatementKind::Return(value) => self.return_code(value.as_ref(), span),
            StatementKind::DeclareCompound { .. } => Err(span.error(USES_CONTAINER)),
            StatementKind::Try { .. } => Err(span.error("it has a `try`")),
            StatementKind::Break => {
                let guard = std::mem::replace(&mut self.guard, lit(false));
                let left = self.breaks.pop().ok_or_else(|| span.error("`break` stands outside a `switch`"))?;
                self.breaks.push(self.bindings.column_unless_cheap(or(left, guard)));
                Ok(())
            }
            StatementKind::Evaluate(expression) => match &expression.kind {
                // The return code is the one value that is computed for every row.
                ExpressionKind::Call(name, _) if name == "raiseError" => {
                    self.expression(expression).map(|failure| self.leave(failure))
                }
                _ if crate::script::can_fail(&self.expression(expression)?.expr) => {
                    Err(span.error("it computes a value only to see whether that fails"))
                }
                _ => Ok(()),
            },
            _ => Err(span.error("it has a loop")),
        }
    }

    fn declare(&mut self, name: &str, binding: Binding, value: Option<&Expression>, span: &Span) -> Result<()> {
        let scope = if binding == Binding::Var { 1.min(self.scopes.len() - 1) } else { self.scopes.len() - 1 };
        let value = value.map(|value| self.expression(value)).transpose()?;
        if !self.scopes[scope].contains_key(name) {
            let term = match binding {
                Binding::Typed(Type::Decimal { .. }) => Term::literal(&Literal::Decimal(0, 0)),
                Binding::Typed(declared) => Term::zero(declared),
                _ => Term::null(Type::Null),
            };
            self.scopes[scope].insert(name.to_owned(), Variable { term, binding });
        } else if binding != Binding::Var {
            return Err(span.error(format!("`{name}` is already declared")));
        }
        let Some(value) = value else { return Ok(()) };
        // No row reads a block's variable without having passed here, so a harmless value needs no guard.
        let guard = if binding != Binding::Var && !crate::script::can_fail(&value.expr) {
            lit(true)
        } else {
            self.guard.clone()
        };
        self.set_variable(scope, name, value, guard, span)
    }

    fn set_variable(&mut self, scope: usize, name: &str, value: Term, guard: Expr, span: &Span) -> Result<()> {
        let (style, place) = (self.style, format!("`{name}`"));
        let Some(Variable { term: old, binding }) = self.scopes[scope].remove(name) else { return Ok(()) };
        let value = match binding {
            // A decimal variable takes the scale of its value.
            Binding::Typed(Type::Decimal { .. }) if value.value_type.is_numeric() => value.into_decimal(style, span),
            Binding::Typed(declared) => value.stored(declared, &place, style, span)?,
            _ => value,
        };
        let term = if boolean_literal(&guard) == Some(true) {
            value
        } else {
            let (old, new) = self
                .merged(old, value, span)
                .ok_or_else(|| span.error(format!("{place} differs in type from row to row")))?;
            old.overridden(guard, new)
        };
        self.scopes[scope].insert(name.to_owned(), Variable { term, binding });
        Ok(())
    }

    fn assign(&mut self, target: &Expression, operator: Option<Binary>, value: &Expression, span: &Span) -> Result<()> {
        match &target.kind {
            ExpressionKind::Field(to @ FieldReference { name: None, .. }) => match (&value.kind, operator) {
                (
                    ExpressionKind::Field(from @ FieldReference { name: None, side: None | Some(Side::In), .. }),
                    None,
                ) => self.copy_by_name(to, from, span),
                _ => Err(value.span.error(USES_CONTAINER)),
            },
            ExpressionKind::Field(reference @ FieldReference { name: Some(name), .. }) => {
                let output = self.output(&reference.port, &target.span)?;
                let field = self.outputs[output].1.position(name, &target.span)?;
                let old = operator.map(|operator| (self.read_output(output, field), operator));
                let value = self.updated(old, value, span)?;
                self.set_field(output, field, value, span)
            }
            ExpressionKind::Name(name) => {
                let scope = self.scope_of(name).filter(|&scope| scope > 0);
                let scope =
                    scope.ok_or_else(|| target.span.error(format!("it assigns the top-level variable `{name}`")))?;
                let old = operator.map(|operator| self.expression(target).map(|old| (old, operator))).transpose()?;
                let value = self.updated(old, value, span)?;
                self.set_variable(scope, name, value, self.guard.clone(), span)
            }
            _ => Err(target.span.error(USES_CONTAINER)),
        }
    }

    fn updated(&mut self, old: Option<(Term, Binary)>, value: &Expression, span: &Span) -> Result<Term> {
        match old {
            // Unlike `+`, CTL2's `+=` starts a null from nothing.
            Some((old, operator)) if self.style.syntax == Syntax::Ctl2 => {
                let zero = Term::zero(old.value_type).expr;
                self.binary(old.or_if_null(zero), operator, value, span)
            }
            Some((old, operator)) => self.binary(old, operator, value, span),
            None => self.expression(value),
        }
    }

    fn set_field(&mut self, output: usize, field: usize, value: Term, span: &Span) -> Result<()> {
        let declared = &self.outputs[output].1.fields[field];
        self.note_spelling(&value, declared.value_type, span);
        let value = value.stored(declared.value_type, &format!("field `{}`", declared.name), self.style, span)?;
        let old = std::mem::replace(&mut self.written[output][field], Term::null(Type::Null));
        self.written[output][field] = old.overridden(self.guard.clone(), value);
        Ok(())
    }

    fn copy_by_name(&mut self, to: &FieldReference, from: &FieldReference, span: &Span) -> Result<()> {
        let (output, input) = (self.output(&to.port, span)?, self.input(&from.port, span)?);
        for (index, field) in self.outputs[output].1.fields.iter().enumerate() {
            // The script assigns a field whose namesake does not fit, or it would not have compiled.
            if let Some(source) = input.record.namesake(&field.name).map(|position| &input.record.fields[position])
                && Shape::of_field(source).check_storable(&Shape::of_field(field), "", self.style.syntax).is_ok()
            {
                let value =
                    Term { expr: ident(format!("{}{}", input.prefix, source.name)), value_type: source.value_type };
                self.set_field(output, index, value, span)?;
            }
        }
        Ok(())
    }

    fn branch(&mut self, condition: &Expression, then: &Statement, otherwise: Option<&Statement>) -> Result<()> {
        let before = self.guard.clone();
        let condition = self.condition(condition)?;
        let taken = self.bindings.column_unless_cheap(and(before.clone(), condition));
        let not_taken = self.bindings.column_unless_cheap(and(before.clone(), not(taken.clone())));
        self.guard = taken.clone();
        self.block(std::slice::from_ref(then))?;
        let after_then = std::mem::replace(&mut self.guard, not_taken.clone());
        otherwise.map_or(Ok(()), |otherwise| self.block(std::slice::from_ref(otherwise)))?;
        let nobody_left = after_then == taken && self.guard == not_taken;
        self.guard =
            if nobody_left { before } else { self.bindings.column_unless_cheap(or(after_then, self.guard.clone())) };
        Ok(())
    }

    fn switch(&mut self, subject: &Expression, cases: &[(Option<Expression>, Vec<Statement>)]) -> Result<()> {
        let subject = self.expression(subject)?;
        let subject = self.shared(subject);
        // The rows that start at each label. What is left in the guard matched none.
        let mut entries = Vec::new();
        for (label, _) in cases {
            let Some(label) = label else {
                entries.push(None);
                continue;
            };
            let matches = self.binary(subject.clone(), Binary::Strict(Comparison::Equal), label, &label.span)?;
            let entry = self.bindings.column_unless_cheap(and(self.guard.clone(), matches.expr));
            self.guard = self.bindings.column_unless_cheap(and(self.guard.clone(), not(entry.clone())));
            entries.push(Some(entry));
        }
        let mut unmatched = std::mem::replace(&mut self.guard, lit(false));
        self.breaks.push(lit(false));
        self.scopes.push(HashMap::new());
        for (entry, (_, statements)) in entries.into_iter().zip(cases) {
            let entry = entry.unwrap_or_else(|| std::mem::replace(&mut unmatched, lit(false)));
            self.guard = self.bindings.column_unless_cheap(or(self.guard.clone(), entry));
            statements.iter().try_for_each(|statement| self.statement(statement))?;
        }
        self.scopes.pop();
        let broke = self.breaks.pop().unwrap_or(lit(false));
        self.guard = self.bindings.column_unless_cheap(or(or(self.guard.clone(), broke), unmatched));
        Ok(())
    }

    fn return_code(&mut self, value: Option<&Expression>, span: &Span) -> Result<()> {
        let code = match value {
            Some(value) => {
                self.expression(value)?.stored(Type::Integer, "the return code", Syntax::Ctl2.into(), &value.span)?
            }
            None if self.style.syntax == Syntax::JavaScript => Term::literal(&Literal::Integer(ALL)),
            None => return Err(span.error("`return` needs ALL, SKIP or a port")),
        };
        let ports: Vec<usize> = match self.routing {
            Routing::ByPort => self.outputs.iter().map(|(port, _)| *port).collect(),
            Routing::Single => (0..=self.inputs.len().max(64)).collect(),
        };
        let code = match whole_literal(&code.expr) {
            Some(0..) if self.routing == Routing::Single => Term::literal(&Literal::Integer(ALL)),
            Some(known) if known >= i64::from(SKIP) => {
                check_route(&Value::Whole(known), &ports).map(|()| code).map_err(|cause| span.error(cause))?
            }
            _ => Term::call(Operation::Route(ports), vec![code], Type::Integer, self.style, span),
        };
        self.leave(code);
        Ok(())
    }

    fn leave(&mut self, code: Term) {
        let guard = std::mem::replace(&mut self.guard, lit(false));
        // Every row starts as ALL, and returns only once.
        if whole_literal(&code.expr) != Some(ALL.into()) {
            let route = Term { expr: std::mem::replace(&mut self.route, lit(ALL)), value_type: Type::Integer };
            self.route = route.overridden(guard, code).expr;
        }
    }
}
