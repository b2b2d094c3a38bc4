//! An expression with its script type, and the ways to choose between expressions without evaluating both.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Case, Expr, cast, lit};

use crate::error::{Result, Span};
use crate::script::call::{Call, Operation};
use crate::script::can_fail;
use crate::script::syntax::{Literal, Style, Syntax};
use crate::script::types::Type;

#[derive(Debug, Clone)]
pub(super) struct Term {
    pub expr: Expr,
    pub value_type: Type,
}

impl Term {
    pub fn null(value_type: Type) -> Self {
        Self { expr: lit(ScalarValue::try_new_null(&value_type.arrow()).unwrap_or(ScalarValue::Null)), value_type }
    }

    /// What a CTL2 variable starts as, and what JavaScript takes a null number for.
    pub fn zero(value_type: Type) -> Self {
        let value = match value_type {
            Type::String => Ok(ScalarValue::Utf8View(Some(String::new()))),
            Type::Null | Type::Bytes => return Self::null(value_type),
            _ => ScalarValue::new_zero(&value_type.arrow()),
        };
        Self { expr: lit(value.unwrap_or(ScalarValue::Null)), value_type }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self { expr, value_type: Type::Boolean }
    }

    pub fn literal(literal: &Literal) -> Self {
        let value_type = literal.value_type();
        let value = match (literal, value_type) {
            (&Literal::Boolean(value), _) => value.into(),
            (&Literal::Integer(value), _) => value.into(),
            (&Literal::Long(value), _) => value.into(),
            (&Literal::Number(value), _) => value.into(),
            (&Literal::Decimal(value, _), Type::Decimal { precision, scale, .. }) => {
                ScalarValue::Decimal128(Some(value), precision, scale)
            }
            (Literal::Text(text), _) => ScalarValue::Utf8View(Some(text.clone())),
            (&Literal::Date(millis), _) => ScalarValue::TimestampMillisecond(Some(millis), None),
            _ => ScalarValue::Null,
        };
        Self { expr: lit(value), value_type }
    }

    pub fn call(operation: Operation, arguments: Vec<Self>, result: Type, style: Style, span: &Span) -> Self {
        let (exprs, arguments) = arguments.into_iter().map(|term| (term.expr, term.value_type)).unzip();
        Self { expr: Call { operation, arguments, result, style, span: span.clone() }.on(exprs), value_type: result }
    }

    pub fn text_literal(&self) -> Option<&str> {
        self.expr.as_literal()?.try_as_str()?
    }

    pub fn is_null_literal(&self) -> bool {
        self.expr.as_literal().is_some_and(ScalarValue::is_null)
    }

    /// Whether the expression's form alone rules out null.
    pub fn is_never_null(&self) -> bool {
        match &self.expr {
            Expr::Literal(value, _) => !value.is_null(),
            Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::IsTrue(_) => true,
            // Scripts build these only from operands that are not null, or with operators that never give null.
            Expr::BinaryExpr(_) | Expr::Not(_) => true,
            Expr::ScalarFunction(function) => function.func.inner().downcast_ref::<Call>().is_some_and(|call| {
                matches!(call.operation, Operation::Arithmetic(_) | Operation::CompareFloats(_) | Operation::Require(_))
            }),
            _ => false,
        }
    }

    pub fn required(self, message: String, span: &Span) -> Self {
        let value_type = self.value_type;
        if self.is_never_null() {
            self
        } else {
            Self::call(Operation::Require(message), vec![self], value_type, Syntax::Ctl2.into(), span)
        }
    }

    /// `default` must be of the same type, and safe to evaluate on every row.
    pub fn or_if_null(self, default: Expr) -> Self {
        if self.is_never_null() {
            return self;
        }
        let value_type = self.value_type;
        Self { expr: choose(self.expr.clone().is_null(), default, self.expr, value_type), value_type }
    }

    /// This value, but `new` in the rows where `guard` holds. The guard must be safe to evaluate on every row.
    pub fn overridden(self, guard: Expr, new: Self) -> Self {
        let expr = match self.expr {
            // One flat `CASE` for a run of assignments, the latest first.
            Expr::Case(mut case)
                if case.expr.is_none()
                    && new.value_type != Type::Boolean
                    && boolean_literal(&guard).is_none()
                    && !case.when_then_expr.iter().any(|(when, _)| can_fail(when)) =>
            {
                case.when_then_expr.insert(0, (Box::new(guard), Box::new(new.expr)));
                Expr::Case(case)
            }
            old => choose(guard, new.expr, old, new.value_type),
        };
        Self { expr, value_type: new.value_type }
    }

    /// A number literal as the decimal that it spells, so that `price * 1.2` is exact.
    pub fn exact_if_literal(self) -> Self {
        match self.expr.as_literal() {
            Some(ScalarValue::Float64(Some(value))) if let Some(exact) = Literal::spelled_exactly(*value) => {
                Self::literal(&exact)
            }
            _ => self,
        }
    }

    pub fn into_decimal(self, style: Style, span: &Span) -> Self {
        let term = self.exact_if_literal();
        let target = term.value_type.as_decimal();
        term.converted(target, "", style, span)
    }

    /// Both as one type, or both as they were if there is none.
    #[expect(clippy::result_large_err, reason = "the error is the same size as the value")]
    pub fn unified(self, other: Self, style: Style, span: &Span) -> Result<(Self, Self), (Self, Self)> {
        let has_decimal = [&self, &other].iter().any(|term| matches!(term.value_type, Type::Decimal { .. }));
        let (a, b) = if has_decimal { (self.exact_if_literal(), other.exact_if_literal()) } else { (self, other) };
        match a.value_type.common(b.value_type) {
            Some(common) => Ok((a.converted(common, "", style, span), b.converted(common, "", style, span))),
            None => Err((a, b)),
        }
    }

    pub fn converted(self, target: Type, context: &str, style: Style, span: &Span) -> Self {
        let widens = match (self.value_type.digits(), target.digits()) {
            (Some((from_whole, from_scale)), Some((whole, scale))) if target.is_whole() => {
                self.value_type.is_whole() && from_whole <= whole && from_scale <= scale
            }
            (Some((from_whole, from_scale)), Some((whole, scale))) => from_whole <= whole && from_scale <= scale,
            _ => self.value_type.is_whole() && target == Type::Number,
        };
        let expr = if self.value_type.arrow() == target.arrow() {
            self.expr
        } else if self.is_null_literal() {
            Self::null(target).expr
        } else if widens {
            self.expr
                .as_literal()
                .and_then(|value| value.cast_to(&target.arrow()).ok())
                .map_or_else(|| cast(self.expr, target.arrow()), lit)
        } else {
            Self::call(Operation::Convert(context.to_owned()), vec![self], target, style, span).expr
        };
        Self { expr, value_type: target }
    }

    /// The value as `place` holds it.
    pub fn stored(self, target: Type, place: &str, style: Style, span: &Span) -> Result<Self> {
        self.value_type.check_storable(target, place, style.syntax).map_err(|cause| span.error(cause))?;
        Ok(self.converted(target, &format!("{place}: "), style, span))
    }
}

pub(super) fn whole_literal(expr: &Expr) -> Option<i64> {
    match expr.as_literal()? {
        ScalarValue::Int32(value) => value.map(i64::from),
        ScalarValue::Int64(value) => *value,
        _ => None,
    }
}

pub(super) fn boolean_literal(expr: &Expr) -> Option<bool> {
    if let ScalarValue::Boolean(value) = expr.as_literal()? { *value } else { None }
}

/// Evaluates each branch only on its own rows.
pub(super) fn choose(condition: Expr, then: Expr, otherwise: Expr, value_type: Type) -> Expr {
    let case = |condition, then, otherwise| {
        Expr::Case(Case::new(None, vec![(Box::new(condition), Box::new(then))], Some(Box::new(otherwise))))
    };
    match boolean_literal(&condition) {
        Some(holds) => {
            if holds {
                then
            } else {
                otherwise
            }
        }
        // DataFusion rewrites a boolean `CASE` with `AND` and `OR`, which evaluate both sides.
        None if value_type == Type::Boolean => {
            cast(case(condition, cast(then, DataType::Int8), cast(otherwise, DataType::Int8)), DataType::Boolean)
        }
        None => case(condition, then, otherwise),
    }
}

/// Of two conditions that are never null. The second is evaluated only where the first holds, if that matters.
pub(super) fn and(left: Expr, right: Expr) -> Expr {
    match (boolean_literal(&left), boolean_literal(&right)) {
        (Some(holds), _) => {
            if holds {
                right
            } else {
                left
            }
        }
        (_, Some(true)) => left,
        _ if can_fail(&right) => choose(left, right, lit(false), Type::Boolean).is_true(),
        _ => left.and(right),
    }
}

pub(super) fn or(left: Expr, right: Expr) -> Expr {
    match (boolean_literal(&left), boolean_literal(&right)) {
        (Some(holds), _) => {
            if holds {
                left
            } else {
                right
            }
        }
        (_, Some(false)) => left,
        _ if can_fail(&right) => choose(left, lit(true), right, Type::Boolean).is_true(),
        _ => left.or(right),
    }
}

pub(super) fn not(condition: Expr) -> Expr {
    boolean_literal(&condition).map_or_else(|| !condition, |holds| lit(!holds))
}
