//! The functions of scripts. Each is declared once for every syntax, with its help and an example, from which a test
//! makes `docs/functions.md`. One on single values serves both back ends; one on data needs the interpreter.

mod arguments;
mod bits;
mod bytes;
mod cleaning;
mod containers;
mod conversions;
mod dates;
mod function;
mod javascript;
mod numbers;
mod random;
mod records;
#[cfg(test)]
mod reference;
mod similarity;
mod splitting;
mod strings;
mod surroundings;

pub(super) use self::arguments::{Arguments, DataCall, Fault, Host, Patterns};
pub(super) use self::containers::index;
pub(super) use self::dates::{UNITS, parse_iso_date};
pub(super) use self::function::{Body, Effect, Function, Known, Parameter, Returns};
pub(super) use self::javascript::{to_number, with_flags};
pub(super) use self::random::Random;
pub(super) use self::surroundings::LOG_LEVELS;
use super::shape::Shape;
use super::syntax::Syntax;
use super::types::Type;
use crate::error::{Error, Span};

/// The longest text that a function may build, in bytes.
const MAX_TEXT_BYTES: usize = 64 << 20;

/// The functions that do not evaluate all their arguments, or take any type, with the number of arguments.
pub(super) const SPECIAL_FORMS: [(&str, usize); 5] =
    [("isnull", 1), ("isNull", 1), ("nvl", 2), ("nvl2", 3), ("iif", 3)];

/// With its heading on the reference page, and the syntax of its examples.
const GROUPS: &[(&str, Syntax, &[&[Function]])] = &[
    ("Text", Syntax::Ctl2, &[strings::FUNCTIONS, cleaning::FUNCTIONS, splitting::FUNCTIONS, similarity::FUNCTIONS]),
    ("Numbers", Syntax::Ctl2, &[numbers::FUNCTIONS, bits::FUNCTIONS]),
    ("Dates", Syntax::Ctl2, &[dates::FUNCTIONS]),
    ("Conversions", Syntax::Ctl2, &[conversions::FUNCTIONS]),
    ("Bytes", Syntax::Ctl2, &[bytes::FUNCTIONS]),
    ("Lists and maps", Syntax::Ctl2, &[containers::FUNCTIONS]),
    ("Records", Syntax::Ctl2, &[records::FUNCTIONS]),
    ("Random values", Syntax::Ctl2, &[random::FUNCTIONS]),
    ("Messages and parameters", Syntax::Ctl2, &[surroundings::FUNCTIONS]),
    ("JavaScript: strings", Syntax::JavaScript, &[javascript::strings::FUNCTIONS]),
    ("JavaScript: numbers", Syntax::JavaScript, &[javascript::numbers::FUNCTIONS]),
    ("JavaScript: dates", Syntax::JavaScript, &[javascript::dates::FUNCTIONS]),
    ("JavaScript: arrays", Syntax::JavaScript, &[javascript::arrays::FUNCTIONS]),
    ("JavaScript: objects", Syntax::JavaScript, &[javascript::objects::FUNCTIONS, javascript::json::FUNCTIONS]),
];

fn all() -> impl Iterator<Item = &'static Function> {
    GROUPS.iter().flat_map(|group| group.2).copied().flatten()
}

/// Those that need no type but text, which rules share.
pub(super) fn on_text() -> impl Iterator<Item = &'static Function> {
    strings::FUNCTIONS.iter()
}

/// A name has at most one function on single values, and one on data.
#[derive(Debug, Clone, Copy)]
pub(super) struct Overloads {
    pub on_values: Option<&'static Function>,
    pub on_data: Option<&'static Function>,
}

pub(super) fn named(name: &str) -> Option<Overloads> {
    let find = |on_data: bool| all().find(|own| own.name == name && matches!(own.body, Body::Data(_)) == on_data);
    Some(Overloads { on_values: find(false), on_data: find(true) })
        .filter(|found| found.on_values.or(found.on_data).is_some())
}

/// Serde's form of a function on single values.
pub(super) mod by_name {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::{Function, named};

    pub fn serialize<S: Serializer>(function: &Function, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(function.name)
    }

    pub fn deserialize<'d, D: Deserializer<'d>>(input: D) -> Result<&'static Function, D::Error> {
        let name = String::deserialize(input)?;
        named(&name).and_then(|found| found.on_values).ok_or_else(|| de::Error::custom(format!("no function `{name}`")))
    }
}

/// `others` are the script's own functions.
pub(super) fn unknown<'n>(name: &str, others: impl Iterator<Item = &'n str>, span: &Span) -> Error {
    let is_method = name.starts_with('.');
    let known =
        all().filter(|function| function.name.starts_with('.') == is_method).map(|own| -> &'n str { own.shown_name() });
    let known = known.chain(SPECIAL_FORMS.iter().map(|(name, _)| *name).chain(others).filter(|_| !is_method));
    let name = name.trim_start_matches('.');
    span.error(format!("unknown or unsupported {} `{name}`", if is_method { "method" } else { "function" }))
        .suggesting(name, known)
}

pub(super) fn wrong_count(name: &str, expected: &str, given: usize) -> String {
    format!("`{name}` takes {expected} argument(s), but is given {given}")
}

const TEXT: Returns = Returns::Always(Type::String);
const BOOLEAN: Returns = Returns::Always(Type::Boolean);
const INTEGER: Returns = Returns::Always(Type::Integer);
const LONG: Returns = Returns::Always(Type::Long);
const NUMBER: Returns = Returns::Always(Type::Number);
const DATE: Returns = Returns::Always(Type::Date);
const BYTES: Returns = Returns::Always(Type::Bytes);
const NOTHING: Returns = Returns::Always(Type::Null);
const ANYTHING: Returns = Returns::Shaped(|_| Shape::Any);
const TEXTS: Returns = Returns::Shaped(|_| Shape::list_of(Type::String));
const LIKE_FIRST: Returns = Returns::Shaped(|given| given[0].clone());
const ITEM: Returns = Returns::Shaped(|given| given[0].item());

/// The characters of `text` from `start`, at most `count` of them.
fn characters(text: &str, start: usize, count: usize) -> &str {
    let offset = |text: &str, index: usize| text.char_indices().nth(index).map_or(text.len(), |(at, _)| at);
    let rest = &text[offset(text, start)..];
    &rest[..offset(rest, count)]
}

fn length(text: &str) -> usize {
    text.chars().count()
}

#[inline]
pub(super) fn within_limit(bytes: usize) -> Result<(), String> {
    if bytes > MAX_TEXT_BYTES {
        Err("the result is longer than 64 MiB, the limit for a value".to_owned())
    } else {
        Ok(())
    }
}
