//! What a function is given.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use super::Random;
use crate::error::Error;
use crate::script::datum::{Datum, List, Map, Row};
use crate::script::syntax::{Style, Syntax};
use crate::script::value::Value;
use crate::text::{DatePattern, Locale, NumberPattern, Regex, Zone};

/// The patterns that a call last compiled, with the arguments that they came from. Those are nearly always the same for
/// all rows, or one of a few.
#[derive(Default)]
pub(in crate::script) struct Patterns(RefCell<Vec<Compiled>>);

type Compiled = (Vec<String>, Rc<dyn Any>);

impl Patterns {
    pub(super) fn get<T: 'static>(
        &self,
        key: &[&str],
        compile: impl FnOnce() -> Result<T, String>,
    ) -> Result<Rc<T>, String> {
        const MOST_KEPT: usize = 16;
        let mut kept = self.0.borrow_mut();
        if let Some(found) =
            kept.iter().filter(|(known, _)| known == key).find_map(|(_, found)| Rc::clone(found).downcast().ok())
        {
            return Ok(found);
        }
        let compiled = Rc::new(compile()?);
        kept.truncate(MOST_KEPT - 1);
        kept.insert(0, (key.iter().map(|&part| part.to_owned()).collect(), Rc::clone(&compiled) as Rc<dyn Any>));
        Ok(compiled)
    }

    pub(super) fn regex(&self, pattern: &str) -> Result<Rc<Regex>, String> {
        self.get(&[pattern], || Regex::new(pattern))
    }

    pub(super) fn whole_regex(&self, pattern: &str) -> Result<Rc<Regex>, String> {
        self.get(&[pattern, "whole"], || Regex::whole(pattern))
    }

    pub(super) fn literal_regex(&self, text: &str) -> Result<Rc<Regex>, String> {
        self.get(&[text, "literal"], || Regex::literal(text))
    }
}

pub(in crate::script) struct Arguments<'a, 'v> {
    pub values: &'a [Value<'v>],
    pub style: Style,
    pub patterns: &'a Patterns,
}

impl<'v> Arguments<'_, 'v> {
    pub(super) fn given(&self, index: usize) -> Option<&Value<'v>> {
        self.values.get(index).filter(|value| **value != Value::Null)
    }

    pub(super) fn null(index: usize) -> String {
        format!("argument {} is null", index + 1)
    }

    pub(super) fn optional_text(&self, index: usize) -> Option<&'v str> {
        // Arguments are read from arrays or variables, so their text is always borrowed.
        if let Some(Value::Text(Cow::Borrowed(text))) = self.values.get(index) { Some(text) } else { None }
    }

    pub(super) fn text(&self, index: usize) -> Result<&'v str, String> {
        self.optional_text(index).ok_or_else(|| Self::null(index))
    }

    pub(super) fn whole(&self, index: usize) -> Result<i64, String> {
        if let Some(Value::Whole(value) | Value::Date(value)) = self.values.get(index) {
            Ok(*value)
        } else {
            Err(Self::null(index))
        }
    }

    pub(super) fn whole_or(&self, index: usize, default: i64) -> Result<i64, String> {
        if index < self.values.len() { self.whole(index) } else { Ok(default) }
    }

    pub(super) fn count(&self, index: usize) -> Result<usize, String> {
        let value = self.whole(index)?;
        usize::try_from(value).map_err(|_| format!("argument {} is {value}, but cannot be negative", index + 1))
    }

    pub(super) fn float(&self, index: usize) -> Result<f64, String> {
        match self.given(index).and_then(Value::to_float) {
            None if self.style.syntax == Syntax::Ctl2 => Err(Self::null(index)),
            value => Ok(value.unwrap_or(0.0)),
        }
    }

    pub(super) fn is_true(&self, index: usize) -> bool {
        self.values.get(index) == Some(&Value::Boolean(true))
    }

    pub(super) fn bytes(&self, index: usize) -> Result<&[u8], String> {
        match self.values.get(index) {
            Some(Value::Bytes(bytes)) => Ok(bytes),
            Some(Value::Text(text)) => Ok(text.as_bytes()),
            Some(Value::Null) | None => Err(Self::null(index)),
            Some(other) => Err(format!("{} is neither text nor bytes", other.shown())),
        }
    }

    pub(super) fn regex(&self, index: usize) -> Result<Rc<Regex>, String> {
        self.patterns.regex(self.text(index)?)
    }

    fn named(&self, index: usize) -> Option<&'v str> {
        self.optional_text(index).filter(|name| !name.is_empty())
    }

    /// The graph's, unless the argument names one.
    pub(super) fn locale(&self, index: usize) -> Result<Locale, String> {
        let parse = |name| self.patterns.get(&[name], || Locale::parse(name)).map(|locale| *locale);
        self.named(index).map_or(Ok(self.style.regional.locale), parse)
    }

    pub(super) fn zone(&self, index: usize) -> Result<Zone, String> {
        let parse = |name| self.patterns.get(&[name], || Zone::parse(name)).map(|zone| *zone);
        self.named(index).map_or(Ok(self.style.regional.zone), parse)
    }

    /// From a pattern, and the locale and zone that may follow it.
    pub(super) fn date_pattern(&self, index: usize) -> Result<Rc<DatePattern>, String> {
        let [pattern, locale, zone] = [0, 1, 2].map(|offset| self.optional_text(index + offset).unwrap_or_default());
        let pattern = if pattern.is_empty() { "yyyy-MM-dd" } else { pattern };
        let (own_locale, own_zone) = (self.locale(index + 1)?, self.zone(index + 2)?);
        self.patterns.get(&[pattern, locale, zone], || Ok(DatePattern::new(pattern, own_zone)?.in_locale(own_locale)))
    }

    /// From a pattern and the locale that may follow it.
    pub(super) fn number_pattern(&self, index: usize) -> Result<Option<Rc<NumberPattern>>, String> {
        let (pattern, locale) = (self.named(index), self.locale(index + 1)?);
        if pattern.is_none() && (self.named(index + 1).is_none() || locale.is_english()) {
            return Ok(None);
        }
        let compile = || Ok(pattern.map_or_else(NumberPattern::plain, NumberPattern::new)?.in_locale(locale));
        self.patterns.get(&[pattern.unwrap_or_default(), self.named(index + 1).unwrap_or_default()], compile).map(Some)
    }
}

/// What a function on data may ask of the interpreter.
pub(in crate::script) trait Host {
    fn invoke(&mut self, function: &Datum, arguments: Vec<Datum>) -> Result<Datum, Fault>;
    fn random(&mut self) -> &mut Random;
    fn log(&mut self, line: String);
    fn parameter(&self, name: &str) -> Option<&str>;
}

pub(in crate::script) enum Fault {
    Cause(String),
    /// In a function that this one called, with a place of its own.
    Raised(Error),
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Cause(cause)
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        Self::Cause(cause.to_owned())
    }
}

pub(in crate::script) struct DataCall<'c> {
    pub values: &'c [Datum],
    pub style: Style,
    pub patterns: &'c Patterns,
    pub host: &'c mut dyn Host,
}

impl<'c> DataCall<'c> {
    pub(super) fn given(&self, index: usize) -> Option<&'c Datum> {
        self.values.get(index).filter(|value| !value.is_null())
    }

    pub(super) fn misfit(&self, index: usize, expected: &str) -> String {
        let found = self
            .given(index)
            .map_or_else(|| "null".to_owned(), |value| format!("a value of type {}", value.type_name()));
        format!("expected {expected}, but found {found}")
    }

    pub(super) fn list(&self, index: usize) -> Result<&'c List, String> {
        if let Some(Datum::List(list)) = self.values.get(index) { Ok(list) } else { Err(self.misfit(index, "a list")) }
    }

    pub(super) fn map(&self, index: usize) -> Result<&'c Map, String> {
        if let Some(Datum::Map(map)) = self.values.get(index) { Ok(map) } else { Err(self.misfit(index, "a map")) }
    }

    pub(super) fn row(&self, index: usize) -> Result<&'c Row, String> {
        if let Some(Datum::Record(row)) = self.values.get(index) {
            Ok(row)
        } else {
            Err(self.misfit(index, "a record"))
        }
    }

    pub(super) fn text(&self, index: usize) -> Result<&'c str, String> {
        if let Some(Datum::Text(text)) = self.values.get(index) {
            Ok(text)
        } else {
            Err(self.misfit(index, "a string"))
        }
    }

    pub(super) fn whole(&self, index: usize) -> Result<i64, String> {
        self.values.get(index).unwrap_or(&Datum::NULL).whole()
    }

    pub(super) fn whole_or(&self, index: usize, default: i64) -> Result<i64, String> {
        self.given(index).map_or(Ok(default), Datum::whole)
    }

    pub(super) fn first(&self) -> Datum {
        self.values[0].clone()
    }

    /// Lends the arguments to code that is written for single values.
    pub(super) fn as_values<T>(&self, work: impl FnOnce(&Arguments<'_, 'c>) -> T) -> T {
        let values: Vec<Value<'c>> = self.values.iter().map(Datum::value).collect();
        work(&Arguments { values: &values, style: self.style, patterns: self.patterns })
    }
}
