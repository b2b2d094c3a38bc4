//! What operators give, as far as the shapes of their operands tell.

use super::{Resolver, Typed};
use crate::error::{Result, Span};
use crate::script::interpreter::tree::{Node, Op};
use crate::script::library::parse_iso_date;
use crate::script::shape::Shape;
use crate::script::syntax::{Arithmetic, Binary, Comparison, Expression, Literal, Syntax};
use crate::script::types::Type;

impl Resolver<'_> {
    pub(super) fn binary(&mut self, mut left: Typed, operator: Binary, mut right: Typed, span: &Span) -> Result<Typed> {
        let shape = match operator {
            Binary::Arithmetic(arithmetic) => self.arithmetic_shape(&left.shape, arithmetic, &right.shape, span)?,
            Binary::Compare(comparison) | Binary::Strict(comparison) => {
                self.check_comparable(&left, comparison, &right, matches!(operator, Binary::Compare(_)), span)?;
                Shape::Single(Type::Boolean)
            }
            Binary::And | Binary::Or | Binary::IfNull => {
                (right, left) = self.alternatives(right, left, span)?;
                right.shape.clone()
            }
        };
        Ok(Typed::new(Op::Binary(Box::new([left.node, right.node]), operator), shape, span))
    }

    pub(super) fn choice(
        &mut self,
        condition: Node,
        then: &Expression,
        otherwise: &Expression,
        span: &Span,
    ) -> Result<Typed> {
        let (then, otherwise) = (self.expression(then)?, self.expression(otherwise)?);
        let (then, otherwise) = self.alternatives(then, otherwise, span)?;
        Ok(Typed::new(Op::Choice(Box::new([condition, then.node, otherwise.node])), then.shape, span))
    }

    /// Both in one shape.
    fn alternatives(&self, first: Typed, second: Typed, span: &Span) -> Result<(Typed, Typed)> {
        let shape = match (&first.shape, &second.shape) {
            (Shape::Single(a), Shape::Single(b)) => match a.common(*b) {
                Some(common) => Shape::Single(if a == b { common } else { common.of_variable() }),
                None if self.syntax == Syntax::JavaScript => Shape::Any,
                None => return Err(span.error(format!("one alternative is of type {a} and the other of type {b}"))),
            },
            (known, Shape::Single(Type::Null)) | (Shape::Single(Type::Null), known) => known.clone(),
            (a, b) if a.to_string() == b.to_string() => a.clone(),
            _ => Shape::Any,
        };
        let widened = |side: Typed| {
            let side = shape.single().into_iter().fold(side, Typed::literal_in);
            match shape.single().filter(|common| side.shape.single() != Some(*common)) {
                Some(common) => Typed::single(Op::Widen(Box::new(side.node), common), common, span),
                None => Typed { shape: shape.clone(), ..side },
            }
        };
        Ok((widened(first), widened(second)))
    }

    pub(super) fn arithmetic_shape(
        &self,
        left: &Shape,
        operator: Arithmetic,
        right: &Shape,
        span: &Span,
    ) -> Result<Shape> {
        let is_text = |side: &Shape| side.single() == Some(Type::String);
        let numeric = |side: &Shape| match (side, self.syntax) {
            (Shape::Any, _) => Ok(None),
            (Shape::Single(Type::Null), _) => Ok(Some(Type::Integer)),
            (Shape::Single(single), _) if single.is_numeric() => Ok(Some(*single)),
            (Shape::Single(Type::Date), Syntax::JavaScript) => Ok(Some(Type::Long)),
            (Shape::Single(Type::String | Type::Boolean), Syntax::JavaScript) => Ok(Some(Type::Number)),
            (other, _) => Err(span.error(format!("arithmetic needs numbers, but an operand is of type {other}"))),
        };
        Ok(match (left, operator, right) {
            (_, Arithmetic::Add, _) if is_text(left) || is_text(right) => Shape::Single(Type::String),
            (Shape::Any, Arithmetic::Add, _) | (_, Arithmetic::Add, Shape::Any) => Shape::Any,
            (Shape::List(_), Arithmetic::Add, Shape::List(_)) | (Shape::Map(..), Arithmetic::Add, Shape::Map(..))
                if self.syntax == Syntax::Ctl2 =>
            {
                left.clone()
            }
            _ => numeric(left)?
                .zip(numeric(right)?)
                .map_or(Shape::Any, |(a, b)| Shape::Single(a.combined(operator, b, self.syntax).of_variable())),
        })
    }

    pub(super) fn check_comparable(
        &self,
        left: &Typed,
        comparison: Comparison,
        right: &Typed,
        converts: bool,
        span: &Span,
    ) -> Result<()> {
        let converts = converts && self.syntax == Syntax::JavaScript;
        let becomes = |side: &Typed, other: &Typed| match (side.shape.single(), other.shape.single(), &side.node.op) {
            (Some(Type::String), Some(Type::Date), Op::Literal(Literal::Text(text)))
                if parse_iso_date(text, self.script.style.regional.zone).is_none() =>
            {
                Err(span.error(format!("`{text}` is not a date in the form yyyy-MM-dd")))
            }
            (Some(Type::String), Some(Type::Date), _) => Ok(true),
            (Some(Type::String | Type::Boolean | Type::Date), Some(other), _) => Ok(other.is_numeric()),
            _ => Ok(false),
        };
        let fits = match (&left.shape, &right.shape) {
            (Shape::Single(a), Shape::Single(b)) => {
                a.common(*b).is_some() || (converts && (becomes(left, right)? || becomes(right, left)?))
            }
            (Shape::Any, _) | (_, Shape::Any) => true,
            (a, b) => {
                comparison.is_equality()
                    && [a, b].iter().all(|side| side.single().is_none_or(|single| single == Type::Null))
            }
        };
        if fits {
            Ok(())
        } else {
            Err(span
                .error(format!("a value of type {} cannot be compared with one of type {}", left.shape, right.shape)))
        }
    }
}
