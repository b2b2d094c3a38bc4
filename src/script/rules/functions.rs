//! What the operators and functions of rules do. Both back ends call these.

use std::borrow::Cow;
use std::cmp::Ordering;

use compact_str::{CompactString, ToCompactString};
use uuid::Uuid;

use crate::script::item::{Item, json, number};
use crate::script::library::{self, Arguments, Parameter, Patterns};
use crate::script::syntax::{Arithmetic, Comparison, Syntax};
use crate::script::value::Value;

type Outcome = Result<Item, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// By its position in [`FUNCTIONS`].
    Own(usize),
    /// One that CTL2 has too.
    Shared(&'static library::Function),
}

/// A name, the least and the most arguments, and the work.
type Function = (&'static str, usize, usize, fn(&[Item]) -> Outcome);

const ANY: usize = usize::MAX;
const FUNCTIONS: &[Function] = &[
    ("exists", 1, 1, |a| Ok(Item::Boolean(!matches!(a[0], Item::Missing)))),
    ("empty", 1, 1, |a| Ok(Item::Boolean(a[0].has_no_value()))),
    ("coalesce", 1, ANY, |a| Ok(a.iter().find(|item| !item.has_no_value()).cloned().unwrap_or(Item::Null))),
    ("concat", 1, ANY, concat),
    ("contains", 2, 2, |a| relate(&a[0], &a[1], |text, part| text.contains(part))),
    ("startsWith", 2, 3, starts_with),
    ("exp", 1, 1, |a| on_double(a, f64::exp)),
    ("sqrt", 1, 1, |a| on_double(a, f64::sqrt)),
    ("negate", 1, 1, |a| on_double(a, |x| 0.0 - x)),
    ("round", 1, 1, |a| on_double(a, |x| x.floor() + f64::from(u8::from(x - x.floor() >= 0.5)))),
    ("pow", 2, 2, |a| number::double(number::to_double(&a[0])?.powf(number::to_double(&a[1])?))),
    ("generateId", 0, 0, |_| Ok(Item::Text(Uuid::new_v4().to_compact_string()))),
    ("generateId32", 0, 0, |_| Ok(Item::Text(Uuid::new_v4().simple().to_compact_string()))),
    ("generateId16", 0, 0, |_| {
        Ok(Item::Text(format!("{:016x}", getrandom::u64().map_err(|cause| cause.to_string())?).into()))
    }),
    ("size", 1, 1, |a| Ok(Item::Number(a[0].items().len().to_compact_string()))),
    ("toNumber", 1, 1, |a| unless_empty(&a[0], to_number)),
    ("toString", 1, 1, |a| unless_empty(&a[0], |x| Ok(Item::text(&x.to_text()?)))),
];

impl Operation {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|function| function.0).chain(library::on_text().map(|function| function.name))
    }

    pub fn named(name: &str) -> Option<Self> {
        let own = FUNCTIONS.iter().position(|function| function.0.eq_ignore_ascii_case(name)).map(Self::Own);
        own.or_else(|| library::on_text().find(|function| function.name.eq_ignore_ascii_case(name)).map(Self::Shared))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Arithmetic(operator) => ["add", "subtract", "multiply", "divide", "remainder"][operator as usize],
            Self::Compare(comparison) => ["eq", "ne", "lt", "le", "gt", "ge"][comparison as usize],
            Self::Own(position) => FUNCTIONS[position].0,
            Self::Shared(function) => function.name,
        }
    }

    pub fn is_concat(self) -> bool {
        matches!(self, Self::Own(position) if FUNCTIONS[position].0 == "concat")
    }

    /// The least and the most arguments.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Arithmetic(_) | Self::Compare(_) => (2, 2),
            Self::Own(position) => (FUNCTIONS[position].1, FUNCTIONS[position].2),
            Self::Shared(function) => (function.required, function.parameters.len()),
        }
    }

    pub fn apply(self, arguments: &[Item], patterns: &Patterns) -> Outcome {
        let outcome = match self {
            Self::Arithmetic(operator) => return number::arithmetic(operator, &arguments[0], &arguments[1]),
            Self::Compare(comparison) => return compare(comparison, &arguments[0], &arguments[1]).map(Item::Boolean),
            Self::Own(position) => FUNCTIONS[position].3(arguments),
            Self::Shared(function) => call_shared(function, arguments, patterns),
        };
        outcome.map_err(|cause| format!("{}: {cause}", self.name()))
    }
}

fn unless_empty(item: &Item, work: impl FnOnce(&Item) -> Outcome) -> Outcome {
    if item.has_no_value() { Ok(Item::Null) } else { work(item) }
}

/// Keeps the digits, unless JSON would spell them otherwise.
fn to_number(item: &Item) -> Outcome {
    json::parse(number::required(item)?)
        .or_else(|_| number::arithmetic(Arithmetic::Add, item, &Item::Number("0".into())))
}

fn on_double(arguments: &[Item], work: fn(f64) -> f64) -> Outcome {
    number::double(work(number::to_double(&arguments[0])?))
}

fn concat(parts: &[Item]) -> Outcome {
    library::within_limit(parts.iter().map(Item::weight).sum())?;
    let mut text = CompactString::default();
    for part in parts {
        text.push_str(&part.to_text()?);
    }
    Ok(Item::Text(text))
}

fn relate(text: &Item, part: &Item, holds: impl FnOnce(&str, &str) -> bool) -> Outcome {
    Ok(Item::Boolean(!text.has_no_value() && !part.has_no_value() && holds(&text.to_text()?, &part.to_text()?)))
}

fn starts_with(arguments: &[Item]) -> Outcome {
    let from = arguments.get(2).map_or(Ok(0), whole)?;
    relate(&arguments[1], &arguments[0], |text, prefix| {
        let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        usize::try_from(from).ok().and_then(|from| starts.nth(from)).is_some_and(|at| text[at..].starts_with(prefix))
    })
}

fn whole(item: &Item) -> Result<i64, String> {
    let digits = crate::text::decimal::without_zero_fraction(number::required(item)?);
    digits.parse().map_err(|_| format!("expected a whole number, but found {}", item.shown()))
}

fn call_shared(function: &library::Function, arguments: &[Item], patterns: &Patterns) -> Outcome {
    let texts = arguments.iter().map(Item::to_text).collect::<Result<Vec<_>, _>>()?;
    let mut values = Vec::with_capacity(arguments.len());
    for ((item, text), parameter) in arguments.iter().zip(&texts).zip(function.parameters) {
        values.push(match parameter {
            _ if item.has_no_value() => Value::Null,
            Parameter::Whole => Value::Whole(whole(item)?),
            Parameter::Boolean => Value::Boolean(item.is_true()?),
            _ if function.name == "length" && matches!(item, Item::List(_)) => {
                return Err("it counts characters; `size` counts the items of an array".to_owned());
            }
            _ => Value::Text(Cow::Borrowed(text)),
        });
    }
    Ok(match function.apply(&Arguments { values: &values, style: Syntax::Ctl2.into(), patterns })? {
        Value::Null => Item::Null,
        Value::Boolean(value) => Item::Boolean(value),
        Value::Whole(value) => Item::Number(value.to_compact_string()),
        other => Item::text(&other.spelled(Syntax::Ctl2)),
    })
}

fn compare(comparison: Comparison, left: &Item, right: &Item) -> Result<bool, String> {
    let order = || -> Result<Ordering, String> {
        match (number::spelling(left).zip(number::spelling(right)), left.scalar(), right.scalar()) {
            (Some((left, right)), ..) => number::compare(left, right),
            (_, Item::Text(left), Item::Text(right)) => Ok(left.cmp(right)),
            _ => Err(format!("{} and {} have no order", left.shown(), right.shown())),
        }
    };
    Ok(match comparison {
        Comparison::Equal => are_equal(left, right)?,
        Comparison::NotEqual => !are_equal(left, right)?,
        _ if left.has_no_value() || right.has_no_value() => false,
        Comparison::Less => order()?.is_lt(),
        Comparison::LessOrEqual => order()?.is_le(),
        Comparison::Greater => order()?.is_gt(),
        Comparison::GreaterOrEqual => order()?.is_ge(),
    })
}

fn are_equal(left: &Item, right: &Item) -> Result<bool, String> {
    fn all<'i>(mut pairs: impl Iterator<Item = (&'i Item, &'i Item)>) -> Result<bool, String> {
        pairs.try_fold(true, |all, (left, right)| Ok(all && are_equal(left, right)?))
    }
    let (left, right) = (left.scalar(), right.scalar());
    Ok(match (left, right) {
        _ if left.is_empty() || right.is_empty() => left.is_empty() && right.is_empty(),
        (Item::Number(_), _) | (_, Item::Number(_)) => match number::spelling(left).zip(number::spelling(right)) {
            Some((left, right)) => number::compare(left, right)?.is_eq(),
            None => false,
        },
        (Item::Boolean(_), Item::Text(_)) | (Item::Text(_), Item::Boolean(_)) => left.to_text()? == right.to_text()?,
        (Item::List(_), Item::List(_)) => {
            left.items().len() == right.items().len() && all(left.items().iter().zip(right.items()))?
        }
        (Item::Object(_), Item::Object(_)) => {
            let has_all = |one: &Item, other: &Item| one.fields().all(|(name, _)| *other.field(name) != Item::Missing);
            has_all(left, right)
                && has_all(right, left)
                && all(left.fields().map(|(name, own)| (own, right.field(name))))?
        }
        _ => left == right,
    })
}
