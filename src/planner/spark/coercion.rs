//! The types that Spark brings operands to.

use datafusion::arrow::datatypes::DataType::{
    self, Binary, Boolean, Date32, Decimal128, Float32, Float64, Int8, Int16, Int32, Int64, List, Null, Struct, Utf8,
};

use super::types::{self, INTERVAL, TIMESTAMP, ddl, entry_of};
use crate::error::{Error, Result};

const NUMBERS: [DataType; 6] = [Int8, Int16, Int32, Int64, Float32, Float64];

/// Whether text and another type meet as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Texts {
    Promote,
    Refuse,
}

/// The precision and scale that hold every value of an exact number.
pub(super) fn digits(number: &DataType) -> Option<(i32, i32)> {
    Some(match number {
        Decimal128(precision, scale) => ((*precision).into(), (*scale).into()),
        Int8 => (3, 0),
        Int16 => (5, 0),
        Int32 => (10, 0),
        Int64 => (20, 0),
        _ => return None,
    })
}

pub(super) fn bounded(precision: i32, scale: i32) -> DataType {
    Decimal128(precision.clamp(1, 38) as u8, scale.clamp(0, 38) as i8)
}

/// Past 38 digits, the fraction gives way, down to six.
pub(super) fn adjusted(precision: i32, scale: i32) -> DataType {
    if precision <= 38 { bounded(precision, scale) } else { bounded(38, (38 - precision + scale).max(scale.min(6))) }
}

pub(super) fn wider(a: &DataType, b: &DataType, texts: Texts) -> Option<DataType> {
    let rank = |number| NUMBERS.iter().position(|known| known == number);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if let Some((first, second)) = rank(a).zip(rank(b)) => NUMBERS[first.max(second)].clone(),
        _ if let Some(((p1, s1), (p2, s2))) = digits(a).zip(digits(b)) => {
            bounded((p1 - s1).max(p2 - s2) + s1.max(s2), s1.max(s2))
        }
        _ if a.is_numeric() && b.is_numeric() => Float64,
        _ if is_moment(a) && is_moment(b) => TIMESTAMP,
        (Utf8, other) | (other, Utf8) if texts == Texts::Promote && (other.is_numeric() || is_moment(other)) => Utf8,
        (List(a), List(b)) => types::array(wider(a.data_type(), b.data_type(), texts)?),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let members = a.iter().zip(b).map(|(a, b)| {
                let member =
                    wider(a.data_type(), b.data_type(), texts).filter(|_| a.name().eq_ignore_ascii_case(b.name()))?;
                Some((a.name().clone(), member))
            });
            types::record(members.collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let (a, b) = entry_of(a).zip(entry_of(b))?;
            types::map(wider(a.0, b.0, texts)?, wider(a.1, b.1, texts)?)
        }
    })
}

/// `what` names the values in the error.
pub(super) fn widest<'t>(all: impl IntoIterator<Item = &'t DataType>, texts: Texts, what: &str) -> Result<DataType> {
    let mut all: Vec<&DataType> = all.into_iter().collect();
    // Text comes first, as two other types may have nothing else in common.
    all.sort_by_key(|each| **each != Utf8);
    all.into_iter().try_fold(Null, |found, next| {
        wider(&found, next, texts)
            .ok_or_else(|| Error::invalid(format!("{what} have no type in common: {} and {}", ddl(&found), ddl(next))))
    })
}

/// Text is read as the type that it is compared with.
pub(super) fn compared(a: &DataType, b: &DataType) -> Option<DataType> {
    match (a, b) {
        (DataType::Map(..), _) | (_, DataType::Map(..)) => None,
        (Utf8, Decimal128(..)) | (Decimal128(..), Utf8) => Some(Float64),
        (Utf8, other) | (other, Utf8) if !other.is_nested() && *other != Null => Some(other.clone()),
        _ => wider(a, b, Texts::Refuse),
    }
}

pub(super) fn is_moment(of: &DataType) -> bool {
    matches!(of, Date32 | DataType::Timestamp(..))
}

/// Whether a function takes `from` where it wants `to`.
pub(super) fn is_implicit(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        (List(from), List(to)) => is_implicit(from.data_type(), to.data_type()),
        (Utf8, _) => to.is_numeric() || is_moment(to) || *to == Binary,
        (_, Utf8) => !from.is_nested() && *from != INTERVAL,
        _ => (from.is_numeric() && to.is_numeric()) || (is_moment(from) && is_moment(to)),
    }
}

pub(super) fn can_cast(from: &DataType, to: &DataType) -> bool {
    let is_scalar = |of: &DataType| of.is_numeric() || *of == Boolean || is_moment(of);
    match (from, to) {
        _ if is_implicit(from, to) => true,
        (_, Utf8) => *from != INTERVAL,
        (Utf8, Boolean) => true,
        (_, Date32) => false,
        (List(from), List(to)) => can_cast(from.data_type(), to.data_type()),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(from, to)| can_cast(from.data_type(), to.data_type()))
        }
        _ if let Some((from, to)) = entry_of(from).zip(entry_of(to)) => {
            can_cast(from.0, to.0) && can_cast(from.1, to.1)
        }
        _ => is_scalar(from) && is_scalar(to),
    }
}

/// Whether Arrow's cast gives Spark's values. The optimiser sees through that one.
pub(super) fn is_plain_cast(from: &DataType, to: &DataType) -> bool {
    let holds = digits(from).zip(digits(to)).is_some_and(|((p1, s1), (p2, s2))| s2 >= s1 && p2 - s2 >= p1 - s1);
    (holds && (from.is_integer() || to.is_decimal()))
        || (matches!(from, Int8 | Int16 | Int32 | Int64 | Float32) && *to == Float64)
}
