use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, ident, lit};

use super::term::{Term, choose, not};
use super::{Input, Lowering, USES_CONTAINER};
use crate::error::{Result, Span};
use crate::script::syntax::{
    Arithmetic, Binary, Comparison, Expression, ExpressionKind, FieldReference, Literal, Port, Side, Syntax,
};
use crate::script::types::Type;

impl<'l> Lowering<'l> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Term> {
        let span = &expression.span;
        match &expression.kind {
            ExpressionKind::Literal(literal) => Ok(Term::literal(literal)),
            ExpressionKind::Name(name) => self.name(name, span),
            ExpressionKind::Function(_) => Err(span.error("it has a function as a value")),
            ExpressionKind::Assignment { .. } => Err(span.error("it uses the value of an assignment")),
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
            _ => Err(span.error(USES_CONTAINER)),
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
        match (self.style.syntax, term.value_type) {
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
        let (then, otherwise) =
            self.merged(then, otherwise, span).ok_or_else(|| span.error("two alternatives differ in type"))?;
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
        Literal::named(name, self.style.syntax)
            .map(|literal| Term::literal(&literal))
            .ok_or_else(|| span.error(format!("it uses `{name}` as a value")))
    }

    fn field(&mut self, reference: &FieldReference, span: &Span) -> Result<Term> {
        let name = reference.name.as_deref().ok_or_else(|| span.error(USES_CONTAINER))?;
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
        let declared = &self.outputs[output].1.fields[field];
        let default = declared.default.clone().filter(|_| !declared.nullable);
        default.into_iter().fold(term.clone(), |term, default| term.or_if_null(lit(default)))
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
