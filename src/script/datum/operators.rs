//! Operators on single values. `lower/operators.rs` has the same rules for columns, and a property test holds both to them.

use std::cmp::Ordering;

use super::{Datum, deeper};
use crate::script::kernels;
use crate::script::library::to_number;
use crate::script::syntax::{Arithmetic, Comparison, Style, Syntax};
use crate::script::types::Type;
use crate::script::value::Value;

impl Datum {
    #[inline]
    pub fn is_true(&self, syntax: Syntax) -> Result<bool, String> {
        Ok(match (self, syntax) {
            (Self::Boolean(truth), _) => *truth,
            (Self::Null(_), Syntax::Ctl2) => return Err("the condition is null".to_owned()),
            (other, Syntax::Ctl2) => {
                return Err(format!("a condition must be a boolean, but this is of type {}", other.type_name()));
            }
            (Self::Null(_) | Self::Integer(0) | Self::Long(0) | Self::Decimal(0, _), _) => false,
            (Self::Number(number, _), _) => *number != 0.0 && !number.is_nan(),
            (Self::Text(text), _) => !text.is_empty(),
            _ => true,
        })
    }

    pub fn negated(self, style: Style) -> Result<Self, String> {
        match self {
            Self::Number(number, is_spelled) => Ok(Self::Number(-number, is_spelled)),
            _ => Self::Integer(-1).combine(Arithmetic::Multiply, self, style),
        }
    }

    #[inline]
    pub fn combine(self, operator: Arithmetic, right: Self, style: Style) -> Result<Self, String> {
        let quick = match (&self, &right, style.syntax) {
            (&Self::Integer(a), &Self::Integer(b), Syntax::Ctl2) => {
                kernels::whole(operator, a.into(), b.into(), Syntax::Ctl2).map(|whole| Self::Integer(whole as i32))
            }
            (_, _, Syntax::JavaScript) if operator == Arithmetic::Divide => None,
            (&Self::Integer(a), &Self::Integer(b), syntax) => {
                kernels::whole(operator, a.into(), b.into(), syntax).map(Self::Long)
            }
            (&Self::Long(a), &Self::Integer(b), syntax) => {
                kernels::whole(operator, a, b.into(), syntax).map(Self::Long)
            }
            (&Self::Long(a), &Self::Long(b), syntax) => kernels::whole(operator, a, b, syntax).map(Self::Long),
            _ => None,
        };
        quick.map_or_else(|| self.combine_any(operator, right, style), Ok)
    }

    fn combine_any(self, operator: Arithmetic, right: Self, style: Style) -> Result<Self, String> {
        let is_text = |side: &Self| side.single_type().is_none_or(|own| own == Type::String);
        if let (Self::List(_), Self::List(_), Syntax::Ctl2) | (Self::Map(_), Self::Map(_), Syntax::Ctl2) =
            (&self, &right, style.syntax)
            && operator == Arithmetic::Add
        {
            return self.followed_by(&right, style);
        }
        if operator == Arithmetic::Add && (is_text(&self) || is_text(&right)) {
            let mut text = if let Self::Text(text) = self { text } else { self.to_text(style)? };
            return right.append_to(&mut text, style).map(|()| Self::Text(text));
        }
        let (mut left, mut right) = (self.numeric(style)?, right.numeric(style)?);
        if style.syntax == Syntax::Ctl2 && (left.is_null() || right.is_null()) {
            return Err(kernels::null_operand(operator));
        }
        if left.own_type().is_decimal() || right.own_type().is_decimal() {
            (left, right) = (left.into_decimal()?, right.into_decimal()?);
        }
        let result = left.own_type().combined(operator, right.own_type(), style.syntax);
        let [a, b] = [&left, &right];
        let computed = match result {
            Type::Decimal { precision, scale, .. } => {
                let digits = |side: &Self| {
                    let scale = side.own_type().digits().map_or(0, |(_, scale)| scale as i8);
                    (if let Self::Decimal(digits, _) = side { *digits } else { 0 }, scale)
                };
                kernels::exact(operator, digits(a), digits(b), precision, scale)
                    .map(|digits| Self::Decimal(digits, result))
            }
            Type::Number => {
                let [a, b] = [a, b].map(|side| side.value().to_float().unwrap_or(0.0));
                Some(Self::Number(kernels::float(operator, a, b), false))
            }
            _ => kernels::whole(operator, a.whole().unwrap_or(0), b.whole().unwrap_or(0), style.syntax).map(Self::Long),
        };
        computed.ok_or_else(|| kernels::no_result(operator, &a.value(), &b.value(), result))
    }

    fn own_type(&self) -> Type {
        self.single_type().unwrap_or(Type::Null)
    }

    fn numeric(self, style: Style) -> Result<Self, String> {
        match (self.single_type(), style.syntax) {
            (Some(Type::Null), _) => Ok(Self::Null(Type::Integer)),
            (Some(own), _) if own.is_numeric() => Ok(self),
            (Some(Type::Date), Syntax::JavaScript) => {
                Ok(if let Self::Date(millis) = self { Self::Long(millis) } else { Self::Null(Type::Long) })
            }
            (Some(Type::String | Type::Boolean), Syntax::JavaScript) => {
                Self::of(to_number(&self.value()), Type::Number, style)
            }
            _ => Err(format!("arithmetic needs numbers, but an operand is of type {}", self.type_name())),
        }
    }

    /// CTL2's `+` on two lists or two maps.
    fn followed_by(&self, other: &Self, style: Style) -> Result<Self, String> {
        let whole = match self {
            Self::Map(map) => Self::Map(super::Map::new(map.kind, map.key, map.item)),
            Self::List(list) => Self::list(list.item, []),
            _ => Self::NULL,
        };
        [self, other].into_iter().try_for_each(|part| whole.extend(part, style))?;
        Ok(whole)
    }

    /// Adds the items of one list or map to another.
    pub fn extend(&self, other: &Self, style: Style) -> Result<(), String> {
        other.pairs()?.into_iter().try_for_each(|(key, item)| match (self, other) {
            (Self::List(list), Self::List(_)) => list.push(item, style),
            (Self::Map(map), Self::Map(_) | Self::Record(_)) => map.set(key, item, style),
            _ => Err(format!("a {} cannot take the items of a {}", self.type_name(), other.type_name())),
        })
    }

    /// `converts` is false for JavaScript's `===`.
    #[inline]
    pub fn compare(&self, comparison: Comparison, right: &Self, converts: bool, style: Style) -> Result<bool, String> {
        let order = match (self, right) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::Long(a), &Self::Integer(b)) => Some(a.cmp(&b.into())),
            (Self::Long(a), Self::Long(b)) | (Self::Date(a), Self::Date(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            _ if comparison.is_equality() => self.equals(right, converts, style, 0)?.then_some(Ordering::Equal),
            _ => self.order(right, style)?,
        };
        Ok(comparison.holds(order))
    }

    /// As a search for an item asks it: values that cannot be compared differ.
    pub fn is_like(&self, other: &Self, style: Style) -> bool {
        self.equals(other, false, style, 0).unwrap_or(false)
    }

    fn equals(&self, right: &Self, converts: bool, style: Style, depth: usize) -> Result<bool, String> {
        if self.is_null() || right.is_null() || self.is_same_object(right) {
            return Ok(self.is_null() == right.is_null());
        }
        let (Some(ours), Some(theirs)) = (self.single_type(), right.single_type()) else {
            let is_alike = std::mem::discriminant(self) == std::mem::discriminant(right);
            return Ok(style.syntax == Syntax::Ctl2
                && is_alike
                && self.holds_the_same(right, style, deeper(depth)?)?);
        };
        if ours.common(theirs).is_none() && (!converts || style.syntax == Syntax::Ctl2) {
            return Ok(false);
        }
        Ok(self.order(right, style)? == Some(Ordering::Equal))
    }

    fn holds_the_same(&self, right: &Self, style: Style, depth: usize) -> Result<bool, String> {
        let (ours, theirs) = (self.pairs()?, right.pairs()?);
        if ours.len() != theirs.len() {
            return Ok(false);
        }
        for ((key, own), (_, next)) in ours.iter().zip(theirs) {
            let other = if let Self::Map(map) = right { map.get(key, style)? } else { Some(next) };
            if !other.map_or(Ok(false), |other| own.equals(&other, true, style, depth))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` if neither is less, nor are they equal.
    pub fn order(&self, right: &Self, style: Style) -> Result<Option<Ordering>, String> {
        let mismatch = || {
            format!("a value of type {} cannot be compared with one of type {}", self.type_name(), right.type_name())
        };
        let (ours, theirs) = self.single_type().zip(right.single_type()).ok_or_else(mismatch)?;
        let (mut left, mut right) = (self.clone(), right.clone());
        if ours.common(theirs).is_none() && style.syntax == Syntax::JavaScript {
            (left, right) = (left.comparable(theirs, style)?, right.comparable(ours, style)?);
        }
        if left.own_type().is_decimal() || right.own_type().is_decimal() {
            let exact = |side: Self| if matches!(side, Self::Number(_, true)) { side.into_decimal() } else { Ok(side) };
            (left, right) = (exact(left)?, exact(right)?);
        }
        let common = left.own_type().common(right.own_type()).ok_or_else(mismatch)?;
        let fitted = |side: Self| match (side.is_null(), style.syntax) {
            (true, Syntax::Ctl2) => Err(kernels::NULL_ORDERED.to_owned()),
            (true, _) => Ok(if common.is_numeric() { Self::zero(common) } else { side }),
            _ => Self::of(side.value(), common, style),
        };
        Ok(match (fitted(left)?, fitted(right)?) {
            (Self::Decimal(a, _), Self::Decimal(b, _)) => Some(a.cmp(&b)),
            (a, b) => match (a.value(), b.value()) {
                (Value::Whole(a), Value::Whole(b)) | (Value::Date(a), Value::Date(b)) => Some(a.cmp(&b)),
                (Value::Number(a), Value::Number(b)) => a.partial_cmp(&b),
                (Value::Boolean(a), Value::Boolean(b)) => Some(a.cmp(&b)),
                (Value::Text(a), Value::Text(b)) => Some(a.cmp(&b)),
                (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(&b)),
                _ => None,
            },
        })
    }

    /// JavaScript compares text with a number as a number. Text against a date must spell one.
    fn comparable(self, other: Type, style: Style) -> Result<Self, String> {
        match (self.own_type(), other) {
            (Type::String, Type::Date) => Self::of(self.value(), Type::Date, style),
            (Type::String | Type::Boolean, _) if other.is_numeric() && self.is_null() => Ok(Self::Null(Type::Number)),
            (Type::String | Type::Boolean | Type::Date, _) if other.is_numeric() => self.numeric(style),
            (Type::String, Type::Boolean) | (Type::Boolean, Type::String) => self.numeric(style),
            _ => Ok(self),
        }
    }
}
