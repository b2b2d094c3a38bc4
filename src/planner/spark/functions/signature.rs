//! `lpad(string, int, string = ' ') -> string`. Besides Spark's types, a parameter can be:
//!
//! - `any`, `number` or `integer`, which keep the argument's type;
//! - a capital letter, alone or in `array<T>` or `map<K,V>`, which stands for the widest type that it meets. Under `S`,
//!   text and other types meet as text;
//! - followed by `!`, which forbids a cast that could lose something, or by `...`, which repeats it.
//!
//! The result can be `first`, the type of the first argument. Without one, the body finds it.

use datafusion::arrow::datatypes::DataType;

use crate::error::{Error, Result};
use crate::planner::spark::bind::{Scope, numeric};
use crate::planner::spark::coercion::{Texts, is_implicit, is_plain_cast, widest};
use crate::planner::spark::parse_type;
use crate::planner::spark::types::{self, entry_of, item_of};
use crate::planner::spark::value::Value;

#[derive(Clone)]
pub(super) struct Signature {
    /// Parted by `|`, each in the letter case in which Spark names its column.
    pub names: &'static str,
    pub written: &'static str,
    parameters: Vec<(&'static str, Option<&'static str>)>,
    repeats: bool,
    result: &'static str,
}

fn inner<'k>(kind: &'k str, outer: &str) -> Option<&'k str> {
    kind.strip_prefix(outer)?.strip_prefix('<')?.strip_suffix('>')
}

/// Whether the type fits, and what the letters meet in it.
fn fits<'k>(kind: &'k str, of: &DataType, met: &mut Vec<(&'k str, DataType)>) -> bool {
    match kind {
        "any" => true,
        "number" => of.is_numeric() || matches!(of, DataType::Utf8 | DataType::Null),
        "integer" => of.is_integer(),
        _ if kind.len() == 1 => {
            met.push((kind, of.clone()));
            true
        }
        _ if let Some(item) = inner(kind, "array") => of.is_null() || item_of(of).is_some_and(|of| fits(item, of, met)),
        _ if let Some((key, value)) = inner(kind, "map").and_then(|entry| entry.split_once(',')) => {
            entry_of(of).is_some_and(|of| fits(key, of.0, met) && fits(value, of.1, met))
        }
        _ if let Some(exact) = kind.strip_suffix('!').and_then(types::named) => {
            *of == exact || (exact.is_integer() && (of.is_null() || (of.is_integer() && is_plain_cast(of, &exact))))
        }
        _ => parse_type(kind).is_ok_and(|wanted| is_implicit(of, &wanted)),
    }
}

fn resolved(kind: &str, met: &[(&str, DataType)], name: &str) -> Result<DataType> {
    let of = |kind| resolved(kind, met, name);
    match kind {
        _ if kind.len() == 1 => {
            let texts = if kind == "S" { Texts::Promote } else { Texts::Refuse };
            widest(
                met.iter().filter(|(letter, _)| *letter == kind).map(|(_, of)| of),
                texts,
                &format!("the arguments of `{name}`"),
            )
        }
        _ if let Some(item) = inner(kind, "array") => Ok(types::array(of(item)?)),
        _ if let Some((key, value)) = inner(kind, "map").and_then(|entry| entry.split_once(',')) => {
            Ok(types::map(of(key)?, of(value)?))
        }
        _ if let Some((key, value)) = inner(kind, "entry").and_then(|entry| entry.split_once(',')) => {
            Ok(types::record([("key".into(), of(key)?), ("value".into(), of(value)?)]))
        }
        _ => types::named(kind.trim_end_matches('!')).map_or_else(|| parse_type(kind), Ok),
    }
}

impl Signature {
    pub fn of(line: &'static str) -> Self {
        let (call, result) = line.split_once(" -> ").unwrap_or((line, ""));
        let (names, written) = call.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((call, ""));
        let parameters = written.trim_end_matches("...").split(", ").filter(|parameter| !parameter.is_empty());
        let parameters = parameters.map(|parameter| {
            parameter.split_once(" = ").map_or((parameter, None), |(kind, default)| (kind, Some(default)))
        });
        Self { names, written, parameters: parameters.collect(), repeats: written.ends_with("..."), result }
    }

    pub fn has_result(&self) -> bool {
        !self.result.is_empty()
    }

    fn kinds(&self) -> impl Iterator<Item = &'static str> {
        self.parameters.iter().chain(self.parameters.last().into_iter().cycle()).map(|(kind, _)| *kind)
    }

    pub fn takes(&self, arguments: &[Value]) -> bool {
        let least = self.parameters.iter().filter(|(_, default)| default.is_none()).count() - usize::from(self.repeats);
        let is_enough = arguments.len() >= least && (self.repeats || arguments.len() <= self.parameters.len());
        is_enough && self.kinds().zip(arguments).all(|(kind, argument)| fits(kind, &argument.of, &mut Vec::new()))
    }

    /// The arguments with their defaults and in their types, and the type of the result.
    pub fn bind(
        &self,
        name: &str,
        mut arguments: Vec<Value>,
        scope: &mut Scope<'_, '_>,
    ) -> Result<(Vec<Value>, DataType)> {
        for default in self.parameters.iter().skip(arguments.len()).filter_map(|(_, default)| *default) {
            arguments.push(scope.defined(default, Vec::new())?);
        }
        let mut met = Vec::new();
        self.kinds().zip(&arguments).for_each(|(kind, argument)| _ = fits(kind, &argument.of, &mut met));
        let typed = |(kind, argument): (&str, Value)| match kind {
            "number" => numeric(argument),
            _ if kind.contains("any") || kind == "integer" => Ok(argument),
            _ => argument.cast(&resolved(kind, &met, name)?),
        };
        let arguments: Vec<Value> = self.kinds().zip(arguments).map(typed).collect::<Result<_>>()?;
        let result = match self.result {
            "" => DataType::Null,
            "first" => {
                arguments.first().ok_or_else(|| Error::invalid(format!("`{name}` needs an argument")))?.of.clone()
            }
            kind => resolved(kind, &met, name)?,
        };
        Ok((arguments, result))
    }
}
