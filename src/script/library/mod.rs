//! The functions of scripts. Each works on single values, and is declared once for every syntax.

mod conversions;
mod dates;
mod javascript;
mod numbers;
mod strings;

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use datafusion::arrow::array::ArrayRef;
use regex::Regex;

pub(super) use dates::{UNITS, parse_iso_date};

use super::syntax::Syntax;
use super::value::{Outcome, Type, Value};
use crate::text::{DatePattern, NumberPattern, Zone, check_locale};

/// The longest text that a function may build, in bytes.
const MAX_TEXT_BYTES: usize = 64 << 20;

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    [strings::FUNCTIONS, conversions::FUNCTIONS, dates::FUNCTIONS, numbers::FUNCTIONS, javascript::FUNCTIONS]
        .into_iter()
        .flatten()
}

/// Those that need no type but text, which rules share.
pub(super) fn on_text() -> impl Iterator<Item = &'static Function> {
    strings::FUNCTIONS.iter()
}

/// What an argument must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameter {
    Any,
    Text,
    Whole,
    Numeric,
    Boolean,
    Date,
    /// Text of a special kind, which is checked before the run if it is a literal.
    Regex,
    DateFormat,
    Unit,
}

/// The type of an argument, and its value if it is a whole-number literal.
pub(super) type Known = (Type, Option<i64>);
type Evaluate = for<'a, 'v> fn(&Arguments<'a, 'v>) -> Outcome<'v>;
type ColumnKernel = fn(&[ArrayRef]) -> Option<ArrayRef>;

#[derive(Debug, Clone, Copy)]
pub(super) enum Returns {
    Always(Type),
    Depending(fn(&[Known]) -> Type),
}

#[derive(Debug)]
pub(super) struct Function {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub required: usize,
    /// Whether the last parameter may be repeated.
    pub repeats: bool,
    pub returns: Returns,
    pub can_fail: bool,
    /// A faster way that may decline.
    pub whole_column: Option<ColumnKernel>,
    sees_null: bool,
    evaluate: Evaluate,
}

impl Function {
    /// A function that gives null if its first argument is null.
    const fn new(name: &'static str, parameters: &'static [Parameter], returns: Returns, evaluate: Evaluate) -> Self {
        Self {
            name,
            parameters,
            required: parameters.len(),
            repeats: false,
            returns,
            can_fail: true,
            whole_column: None,
            sees_null: false,
            evaluate,
        }
    }

    const fn optional(self, count: usize) -> Self {
        Self { required: self.required - count, ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    const fn seeing_null(self) -> Self {
        Self { sees_null: true, ..self }
    }

    const fn infallible(self) -> Self {
        Self { can_fail: false, ..self }
    }

    const fn by_column(self, kernel: ColumnKernel) -> Self {
        Self { whole_column: Some(kernel), ..self }
    }

    pub fn shown_name(&self) -> &'static str {
        self.name.trim_start_matches('.').split('(').next().unwrap_or(self.name)
    }

    pub fn apply<'v>(&self, arguments: &Arguments<'_, 'v>) -> Outcome<'v> {
        if !self.sees_null && arguments.values.first() == Some(&Value::Null) {
            Ok(Value::Null)
        } else {
            (self.evaluate)(arguments)
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

const TEXT: Returns = Returns::Always(Type::String);
const BOOLEAN: Returns = Returns::Always(Type::Boolean);
const INTEGER: Returns = Returns::Always(Type::Integer);
const LONG: Returns = Returns::Always(Type::Long);
const NUMBER: Returns = Returns::Always(Type::Number);
const DATE: Returns = Returns::Always(Type::Date);

/// The pattern that a call last compiled, with the arguments that it came from. It is nearly always the same for all rows.
#[derive(Default)]
pub(super) struct Patterns(RefCell<Option<Compiled>>);

type Compiled = (Vec<String>, Rc<dyn Any>);

pub(super) struct Arguments<'a, 'v> {
    pub values: &'a [Value<'v>],
    pub syntax: Syntax,
    pub patterns: &'a Patterns,
}

impl<'v> Arguments<'_, 'v> {
    fn given(&self, index: usize) -> Option<&Value<'v>> {
        self.values.get(index).filter(|value| **value != Value::Null)
    }

    fn null(index: usize) -> String {
        format!("argument {} is null", index + 1)
    }

    fn optional_text(&self, index: usize) -> Option<&'v str> {
        // Arguments are read from arrays, so their text is always borrowed.
        if let Some(Value::Text(Cow::Borrowed(text))) = self.values.get(index) { Some(text) } else { None }
    }

    fn text(&self, index: usize) -> Result<&'v str, String> {
        self.optional_text(index).ok_or_else(|| Self::null(index))
    }

    fn whole(&self, index: usize) -> Result<i64, String> {
        if let Some(Value::Whole(value) | Value::Date(value)) = self.values.get(index) {
            Ok(*value)
        } else {
            Err(Self::null(index))
        }
    }

    fn whole_or(&self, index: usize, default: i64) -> Result<i64, String> {
        if index < self.values.len() { self.whole(index) } else { Ok(default) }
    }

    fn count(&self, index: usize) -> Result<usize, String> {
        let value = self.whole(index)?;
        usize::try_from(value).map_err(|_| format!("argument {} is {value}, but cannot be negative", index + 1))
    }

    fn float(&self, index: usize) -> Result<f64, String> {
        match self.given(index).and_then(Value::to_float) {
            None if self.syntax == Syntax::Ctl2 => Err(Self::null(index)),
            value => Ok(value.unwrap_or(0.0)),
        }
    }

    fn is_true(&self, index: usize) -> bool {
        self.values.get(index) == Some(&Value::Boolean(true))
    }

    fn compiled<T: 'static>(&self, key: &[&str], compile: impl FnOnce() -> Result<T, String>) -> Result<Rc<T>, String> {
        let mut last = self.patterns.0.borrow_mut();
        if let Some(found) =
            last.as_ref().filter(|(known, _)| known == key).and_then(|(_, found)| Rc::clone(found).downcast().ok())
        {
            return Ok(found);
        }
        let compiled = Rc::new(compile()?);
        *last = Some((key.iter().map(|&part| part.to_owned()).collect(), Rc::clone(&compiled) as Rc<dyn Any>));
        Ok(compiled)
    }

    fn regex(&self, index: usize) -> Result<Rc<Regex>, String> {
        let pattern = self.text(index)?;
        self.compiled(&[pattern], || compile_regex(pattern))
    }

    /// From a pattern, and the locale and zone that may follow it.
    fn date_pattern(&self, index: usize) -> Result<Rc<DatePattern>, String> {
        let [pattern, locale, zone] = [0, 1, 2].map(|offset| self.optional_text(index + offset).unwrap_or_default());
        let pattern = if pattern.is_empty() { "yyyy-MM-dd" } else { pattern };
        self.compiled(&[pattern, locale, zone], || {
            check_locale(locale).and_then(|()| DatePattern::new(pattern, Zone::parse(zone)?))
        })
    }

    /// From a pattern and the locale that may follow it.
    fn number_pattern(&self, index: usize) -> Result<Option<Rc<NumberPattern>>, String> {
        let Some(pattern) = self.optional_text(index).filter(|pattern| !pattern.is_empty()) else { return Ok(None) };
        let locale = self.optional_text(index + 1).unwrap_or_default();
        self.compiled(&[pattern, locale], || check_locale(locale).and_then(|()| NumberPattern::new(pattern))).map(Some)
    }
}

impl Parameter {
    pub fn check_literal(self, text: &str) -> Result<(), String> {
        match self {
            Self::Regex => compile_regex(text).map(drop),
            Self::DateFormat => DatePattern::new(text, Zone::Utc).map(drop),
            Self::Unit => dates::Unit::parse(text).map(drop),
            _ => Ok(()),
        }
    }
}

/// Compiles a regular expression of Java or JavaScript, in which `\d` and `\w` are ASCII.
pub(crate) fn compile_regex(pattern: &str) -> Result<Regex, String> {
    let (mut translated, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('w') => translated.push_str("[0-9A-Za-z_]"),
            Some('W') => translated.push_str("[^0-9A-Za-z_]"),
            Some(plain @ ('<' | '>')) => translated.push(plain),
            escaped => translated.extend([character].into_iter().chain(escaped)),
        }
    }
    Regex::new(&translated).map_err(|cause| {
        let cause = cause.to_string();
        format!(
            "bad regular expression `{pattern}`: {}",
            cause.lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

/// The characters of `text` from `start`, at most `count` of them.
fn characters(text: &str, start: usize, count: usize) -> &str {
    let offset = |text: &str, index: usize| text.char_indices().nth(index).map_or(text.len(), |(at, _)| at);
    let rest = &text[offset(text, start)..];
    &rest[..offset(rest, count)]
}

fn length(text: &str) -> usize {
    text.chars().count()
}

pub(super) fn within_limit(bytes: usize) -> Result<(), String> {
    if bytes > MAX_TEXT_BYTES {
        Err("the result is longer than 64 MiB, the limit for a value".to_owned())
    } else {
        Ok(())
    }
}
