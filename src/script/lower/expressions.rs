use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, ident};

use super::term::{Term, choose, not};
use super::{Input, Lowering};
use crate::error::{Error, Result, Span};
use crate::script::call::{ALL, SKIP};
use crate::script::library::UNITS;
use crate::script::syntax::{
    Arithmetic, Binary, Comparison, Expression, ExpressionKind, FieldReference, Literal, Port, Side, Syntax,
};
use crate::script::value::Type;

const RETURN_CODES: [(&str, i32); 4] = [("ALL", ALL), ("OK", 0), ("SKIP", SKIP), ("STOP", -2)];

impl<'l> Lowering<'l> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Term> {
        let span = &expression.span;
        match &expression.kind {
            ExpressionKind::Literal(literal) => Ok(Term::literal(literal)),
            ExpressionKind::Name(name) => self.name(name, span),
            ExpressionKind::Constant(_) | ExpressionKind::Path(_) => {
                Err(crate::script::syntax::unsupported(span, "untyped values are"))
            }
            ExpressionKind::Field(reference) => self.field(reference, span),
            ExpressionKind::Not(operand) => Ok(Term::boolean(not(self.condition(operand)?))),
            ExpressionKind::Negate(operand) => {
                let operand = self.expression(operand)?;
                match operand
                    .expr
                    .as_literal()
                    .filter(|_| operand.value_type.is_numeric())
                    .map(ScalarValue::arithmetic_negate)
                {
                    Some(Ok(negated)) => Ok(Term { expr: datafusion::logical_expr::lit(negated), ..operand }),
                    _ => self.arithmetic(Term::literal(&Literal::Integer(-1)), Arithmetic::Multiply, operand, span),
                }
            }
            ExpressionKind::Binary(left, operator, right) => {
                let left = self.expression(left)?;
                self.binary(left, *operator, right, span)
            }
            ExpressionKind::Conditional(parts) => {
                let condition = self.condition(&parts[0])?;
                self.either(condition, |this| this.expression(&parts[1]), |this| this.expression(&parts[2]), span)
            }
            ExpressionKind::Call(name, arguments) => self.call(name, arguments, span),
        }
    }

    /// A boolean that is never null.
    pub(super) fn condition(&mut self, expression: &Expression) -> Result<Expr> {
        if let ExpressionKind::Binary(left, operator @ (Binary::And | Binary::Or), right) = &expression.kind {
            let left = self.condition(left)?;
            return self.connect(left, *operator == Binary::And, right);
        }
        let term = self.expression(expression)?;
        self.truth(term, &expression.span)
    }

    pub(super) fn truth(&mut self, term: Term, span: &Span) -> Result<Expr> {
        match (self.syntax, term.value_type) {
            (Syntax::Ctl2, Type::Boolean) => Ok(term.required("the condition is null".to_owned(), span).expr),
            (Syntax::Ctl2, other) => {
                Err(span.error(format!("a condition must be a boolean, but this is of type {other}")))
            }
            (_, Type::Boolean) => Ok(if term.is_never_null() { term.expr } else { term.expr.is_true() }),
            (_, Type::Null | Type::Date | Type::Bytes) => Ok(term.expr.is_not_null()),
            (_, Type::Number) => {
                // NaN is false too, and is the one number that is neither above nor below zero.
                let term = self.shared(term);
                let mut side = |comparison| {
                    self.compare(term.clone(), comparison, Term::zero(Type::Number), false, span).map(|term| term.expr)
                };
                Ok(side(Comparison::Less)?.or(side(Comparison::Greater)?))
            }
            (_, other) => Ok(term.expr.not_eq(Term::zero(other).expr).is_true()),
        }
    }

    /// One of two values, each evaluated only for its own rows.
    pub(super) fn either(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Result<Term>,
        otherwise: impl FnOnce(&mut Self) -> Result<Term>,
        span: &Span,
    ) -> Result<Term> {
        let then = self.provided(condition.clone(), then)?;
        let otherwise = self.provided(not(condition.clone()), otherwise)?;
        let (then, otherwise) = then.unified(otherwise, self.syntax, span).or_else(|(a, b)| {
            if self.syntax == Syntax::JavaScript && (a.value_type == Type::String || b.value_type == Type::String) {
                return Ok((
                    a.converted(Type::String, "", self.syntax, span),
                    b.converted(Type::String, "", self.syntax, span),
                ));
            }
            Err(span
                .error(format!("one alternative is of type {} and the other of type {}", a.value_type, b.value_type)))
        })?;
        Ok(Term { expr: choose(condition, then.expr, otherwise.expr, then.value_type), value_type: then.value_type })
    }

    pub(super) fn scope_of(&self, name: &str) -> Option<usize> {
        self.scopes.iter().rposition(|scope| scope.contains_key(name))
    }

    fn name(&mut self, name: &str, span: &Span) -> Result<Term> {
        if let Some(variable) = self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name)) {
            variable.term.expr = self.bindings.column(variable.term.expr.clone());
            return Ok(variable.term.clone());
        }
        let literal = match RETURN_CODES.iter().find(|(known, _)| *known == name) {
            Some((_, code)) => Literal::Integer(*code),
            None if UNITS.contains(&name) => Literal::Text(name.to_owned()),
            None if self.syntax == Syntax::JavaScript && (name == "NaN" || name == "Infinity") => {
                Literal::Number(if name == "NaN" { f64::NAN } else { f64::INFINITY })
            }
            None => return Err(self.unknown_name(name, span)),
        };
        Ok(Term::literal(&literal))
    }

    pub(super) fn unknown_name(&self, name: &str, span: &Span) -> Error {
        let error = span.error(format!("unknown name `{name}`"));
        let field = name.trim_start_matches('$');
        match self.inputs.iter().position(|input| input.record.fields.iter().any(|known| known.name == field)) {
            Some(port) if self.syntax == Syntax::Ctl2 => error.with_hint(format!("the field is `$in.{port}.{field}`")),
            Some(port) => error.with_hint(format!("the field is `$in[{port}].{field}`")),
            None => {
                let variables = self.scopes.iter().flat_map(|scope| scope.keys().map(String::as_str));
                let mut known: Vec<&str> = variables.chain(RETURN_CODES.map(|(name, _)| name)).chain(UNITS).collect();
                known.sort_unstable();
                error.suggesting(name, known)
            }
        }
    }

    fn field(&mut self, reference: &FieldReference, span: &Span) -> Result<Term> {
        let name = reference.name.as_deref().ok_or_else(|| span.error("a whole record cannot be used as a value"))?;
        if reference.side == Some(Side::Out) {
            let output = self.output(&reference.port, span)?;
            return Ok(self.read_output(output, self.outputs[output].1.position(name, span)?));
        }
        let input = self.input(&reference.port, span)?;
        let value_type = input.record.fields[input.record.position(name, span)?].value_type;
        Ok(Term { expr: ident(format!("{}{name}", input.prefix)), value_type })
    }

    pub(super) fn read_output(&mut self, output: usize, field: usize) -> Term {
        let term = &mut self.written[output][field];
        term.expr = self.bindings.column(term.expr.clone());
        term.clone()
    }

    pub(super) fn input(&self, port: &Port, span: &Span) -> Result<&'l Input<'l>> {
        match port {
            Port::Number(number) => {
                self.inputs.get(*number).ok_or_else(|| span.error(format!("input port {number} is not connected")))
            }
            Port::Named(name) => self
                .inputs
                .iter()
                .find(|input| input.record.name == *name)
                .ok_or_else(|| span.error(format!("no input has the record `{name}`"))),
        }
    }

    /// The index of a port among the connected outputs.
    pub(super) fn output(&self, port: &Port, span: &Span) -> Result<usize> {
        match port {
            Port::Number(number) => self
                .outputs
                .iter()
                .position(|(port, _)| port == number)
                .ok_or_else(|| span.error(format!("output port {number} is not connected"))),
            Port::Named(name) => self
                .outputs
                .iter()
                .position(|(_, record)| record.name == *name)
                .ok_or_else(|| span.error(format!("no output has the record `{name}`"))),
        }
    }
}
