//! Binary operators, where the syntaxes differ most. On null, CTL2 fails and JavaScript counts it as zero. On
//! overflow, CTL2's integers wrap and JavaScript's fail.

use datafusion::logical_expr::{Expr, Operator, binary_expr};

use super::Lowering;
use super::term::{Term, and, not, or};
use crate::error::{Result, Span};
use crate::script::call::{Call, Operation};
use crate::script::kernels::NULL_ORDERED;
use crate::script::library::parse_iso_date;
use crate::script::syntax::{Arithmetic, Binary, Comparison, Expression, Literal, Syntax};
use crate::script::types::Type;

impl Lowering<'_> {
    /// The right side is lowered here, because some operators evaluate it only for some rows.
    pub(super) fn binary(&mut self, left: Term, operator: Binary, right: &Expression, span: &Span) -> Result<Term> {
        match operator {
            Binary::Arithmetic(arithmetic) => {
                self.expression(right).and_then(|right| self.arithmetic(left, arithmetic, right, span))
            }
            Binary::Compare(comparison) => {
                self.expression(right).and_then(|right| self.compare(left, comparison, right, true, span))
            }
            Binary::Strict(comparison) => {
                self.expression(right).and_then(|right| self.compare(left, comparison, right, false, span))
            }
            Binary::IfNull => {
                let left = self.shared(left);
                self.either(left.expr.clone().is_null(), |this| this.expression(right), |_| Ok(left), span)
            }
            Binary::And | Binary::Or => self.logical(left, operator == Binary::And, right, span),
        }
    }

    /// As a value, JavaScript gives one of the operands, as in `name || "unknown"`.
    fn logical(&mut self, left: Term, is_and: bool, right: &Expression, span: &Span) -> Result<Term> {
        if self.style.syntax == Syntax::Ctl2 {
            let holds = self.truth(left, span)?;
            return self.connect(holds, is_and, right).map(Term::boolean);
        }
        let left = self.shared(left);
        let holds = self.truth(left.clone(), span)?;
        self.either(if is_and { holds } else { not(holds) }, |this| this.expression(right), |_| Ok(left), span)
    }

    /// `&&` or `||` as a condition.
    pub(super) fn connect(&mut self, left: Expr, is_and: bool, right: &Expression) -> Result<Expr> {
        let right =
            self.provided(if is_and { left.clone() } else { not(left.clone()) }, |this| this.condition(right))?;
        Ok(if is_and { and(left, right) } else { or(left, right) })
    }

    pub(super) fn arithmetic(&mut self, left: Term, operator: Arithmetic, right: Term, span: &Span) -> Result<Term> {
        if operator == Arithmetic::Add && (left.value_type == Type::String || right.value_type == Type::String) {
            return self.concatenate(left, right, span);
        }
        let (left, right) = (self.numeric(left, span)?, self.numeric(right, span)?);
        let mut operands = [left, right];
        if operands.iter().any(|term| term.value_type.is_decimal()) {
            operands = operands.map(|term| term.into_decimal(self.style, span));
        }
        let result = operands[0].value_type.combined(operator, operands[1].value_type, self.style.syntax);
        if !result.is_decimal() {
            operands = operands.map(|term| term.converted(result, "", self.style, span));
        }
        Ok(Term::call(Operation::Arithmetic(operator), operands.into(), result, self.style, span))
    }

    fn numeric(&mut self, term: Term, span: &Span) -> Result<Term> {
        match (term.value_type, self.style.syntax) {
            (Type::Null, _) => Ok(Term::null(Type::Integer)),
            (numeric, _) if numeric.is_numeric() => Ok(term),
            (Type::Date, Syntax::JavaScript) => self.library_call(".getTime", vec![term], span),
            (Type::String | Type::Boolean, Syntax::JavaScript) => self.library_call("Number", vec![term], span),
            (other, _) => Err(span.error(format!("arithmetic needs numbers, but an operand is of type {other}"))),
        }
    }

    /// A chain of `+` becomes one call.
    fn concatenate(&mut self, left: Term, right: Term, span: &Span) -> Result<Term> {
        let mut parts = Vec::new();
        match &left.expr {
            Expr::ScalarFunction(chain)
                if let Some(call) = chain.func.inner().downcast_ref::<Call>()
                    && chain.name() == "concat" =>
            {
                parts.extend(
                    chain
                        .args
                        .iter()
                        .zip(&call.arguments)
                        .map(|(expr, &value_type)| Term { expr: expr.clone(), value_type }),
                );
            }
            _ => parts.push(left),
        }
        parts.push(right);
        self.library_call("concat", parts, span)
    }

    pub(super) fn compare(
        &mut self,
        left: Term,
        comparison: Comparison,
        right: Term,
        converts: bool,
        span: &Span,
    ) -> Result<Term> {
        let is_equality = comparison.is_equality();
        if is_equality && (left.is_null_literal() || right.is_null_literal()) {
            let other = if left.is_null_literal() { right.expr } else { left.expr };
            return Ok(Term::boolean(if comparison == Comparison::Equal {
                other.is_null()
            } else {
                other.is_not_null()
            }));
        }
        let (left, right) = match left.unified(right, self.style, span) {
            Ok(pair) => pair,
            Err((left, right)) => {
                let (left_type, right_type) = (left.value_type, right.value_type);
                let mismatch = || {
                    span.error(format!("a value of type {left_type} cannot be compared with one of type {right_type}"))
                };
                if self.style.syntax == Syntax::Ctl2 || !converts {
                    return Err(mismatch());
                }
                let (left, right) =
                    (self.comparable(left, right_type, span)?, self.comparable(right, left_type, span)?);
                left.unified(right, self.style, span).map_err(|_| mismatch())?
            }
        };
        let value_type = left.value_type;
        let [left, right] = [left, right].map(|term| match self.style.syntax {
            _ if is_equality => term,
            Syntax::Ctl2 => term.required(NULL_ORDERED.to_owned(), span),
            Syntax::JavaScript if value_type.is_numeric() => self.shared(term).or_if_null(Term::zero(value_type).expr),
            Syntax::JavaScript => term,
        });
        let operator = match comparison {
            _ if value_type == Type::Number => {
                return Ok(Term::call(
                    Operation::CompareFloats(comparison),
                    vec![left, right],
                    Type::Boolean,
                    self.style,
                    span,
                ));
            }
            Comparison::Equal => Operator::IsNotDistinctFrom,
            Comparison::NotEqual => Operator::IsDistinctFrom,
            Comparison::Less => Operator::Lt,
            Comparison::LessOrEqual => Operator::LtEq,
            Comparison::Greater => Operator::Gt,
            Comparison::GreaterOrEqual => Operator::GtEq,
        };
        let compared = binary_expr(left.expr, operator, right.expr);
        Ok(Term::boolean(if is_equality { compared } else { compared.is_true() }))
    }

    /// JavaScript compares text with a number as a number. Text against a date must spell one.
    fn comparable(&mut self, term: Term, other: Type, span: &Span) -> Result<Term> {
        match (term.value_type, other, term.text_literal()) {
            (Type::String, Type::Date, Some(text)) => {
                let date = parse_iso_date(text, self.style.regional.zone)
                    .ok_or_else(|| span.error(format!("`{text}` is not a date in the form yyyy-MM-dd")))?;
                Ok(Term::literal(&Literal::Date(date)))
            }
            (Type::String, Type::Date, None) => Ok(term.converted(Type::Date, "", self.style, span)),
            (Type::String | Type::Boolean, ..) if other.is_numeric() => {
                let term = self.shared(term);
                self.either(
                    term.expr.clone().is_null(),
                    |_| Ok(Term::null(Type::Null)),
                    |this| this.numeric(term, span),
                    span,
                )
            }
            _ => Ok(term),
        }
    }
}
