//! How a function is declared.

use std::hash::{Hash, Hasher};

use datafusion::arrow::array::ArrayRef;

use super::{Arguments, DataCall, Fault, dates, wrong_count};
use crate::script::datum::Datum;
use crate::script::shape::Shape;
use crate::script::syntax::Syntax;
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::{DatePattern, Regex, Zone};

/// What an argument must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::script) enum Parameter {
    /// A function on single values gets a container as its text.
    Any,
    Text,
    Whole,
    Numeric,
    Boolean,
    Date,
    Bytes,
    /// Text of a special kind, which is checked before the run if it is a literal.
    Regex,
    DateFormat,
    Unit,
    List,
    /// A list or a map.
    Container,
    Record,
}

/// The type of an argument, and its value if it is a whole number that is known.
pub(in crate::script) type Known = (Type, Option<i64>);
pub(super) type Evaluate = for<'a, 'v> fn(&Arguments<'a, 'v>) -> Outcome<'v>;
pub(super) type Handle = fn(&mut DataCall<'_>) -> Result<Datum, Fault>;
type ColumnKernel = fn(&[ArrayRef]) -> Option<ArrayRef>;

#[derive(Debug, Clone, Copy)]
pub(in crate::script) enum Returns {
    Always(Type),
    Depending(fn(&[Known]) -> Type),
    /// Of a function on data.
    Shaped(fn(&[Shape]) -> Shape),
}

#[derive(Debug, Clone, Copy)]
pub(in crate::script) enum Body {
    Values(Evaluate),
    Data(Handle),
}

/// What a function does besides giving a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::script) enum Effect {
    None,
    /// Puts its other arguments into its first, or lets them choose what leaves it.
    Changes,
    ReadsClock,
    /// Moves the script's random generator on.
    Draws,
    Logs,
}

#[derive(Debug)]
#[cfg_attr(not(test), expect(dead_code, reason = "the test that makes the reference page reads it"))]
pub(super) struct Help {
    pub arguments: &'static str,
    pub text: &'static str,
    /// An expression, perhaps after statements.
    pub example: &'static str,
    pub gives: &'static str,
}

#[derive(Debug)]
pub(in crate::script) struct Function {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub required: usize,
    /// Whether the last parameter may be repeated.
    pub repeats: bool,
    pub returns: Returns,
    pub can_fail: bool,
    pub effect: Effect,
    /// A faster way that may decline.
    pub whole_column: Option<ColumnKernel>,
    pub sees_null: bool,
    pub body: Body,
    #[cfg_attr(not(test), expect(dead_code, reason = "the test that makes the reference page reads it"))]
    pub(super) help: Help,
}

impl Function {
    /// A function on single values, which gives null if its first argument is null.
    pub(super) const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Returns,
        evaluate: Evaluate,
    ) -> Self {
        Self::of(name, parameters, returns, Body::Values(evaluate))
    }

    /// Likewise, but on any data, and with the interpreter at hand.
    pub(super) const fn on_data(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Returns,
        handle: Handle,
    ) -> Self {
        Self::of(name, parameters, returns, Body::Data(handle))
    }

    const fn of(name: &'static str, parameters: &'static [Parameter], returns: Returns, body: Body) -> Self {
        Self {
            name,
            parameters,
            required: parameters.len(),
            repeats: false,
            returns,
            can_fail: true,
            effect: Effect::None,
            whole_column: None,
            sees_null: false,
            body,
            help: Help { arguments: "", text: "", example: "", gives: "" },
        }
    }

    pub(super) const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(super) const fn optional(self, count: usize) -> Self {
        Self { required: self.required - count, ..self }
    }

    pub(super) const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub(super) const fn seeing_null(self) -> Self {
        Self { sees_null: true, ..self }
    }

    pub(super) const fn infallible(self) -> Self {
        Self { can_fail: false, ..self }
    }

    /// Such a function never passes over a null in silence.
    pub(super) const fn with(self, effect: Effect) -> Self {
        Self { effect, sees_null: self.sees_null || !matches!(effect, Effect::ReadsClock), ..self }
    }

    pub(super) const fn by_column(self, kernel: ColumnKernel) -> Self {
        Self { whole_column: Some(kernel), ..self }
    }

    pub(super) const fn told(
        self,
        arguments: &'static str,
        text: &'static str,
        example: &'static str,
        gives: &'static str,
    ) -> Self {
        Self { help: Help { arguments, text, example, gives }, ..self }
    }

    pub fn shown_name(&self) -> &'static str {
        self.name.trim_start_matches('.').split('(').next().unwrap_or(self.name)
    }

    pub fn apply<'v>(&self, arguments: &Arguments<'_, 'v>) -> Outcome<'v> {
        match self.body {
            _ if !self.sees_null && arguments.values.first() == Some(&Value::Null) => Ok(Value::Null),
            Body::Values(evaluate) => evaluate(arguments),
            Body::Data(_) => Err("it needs the interpreter".to_owned()),
        }
    }

    pub fn parameter(&self, index: usize) -> Parameter {
        self.parameters.get(index).or(self.parameters.last()).copied().unwrap_or(Parameter::Any)
    }

    /// A method's receiver is not counted in messages.
    fn hidden(&self) -> usize {
        usize::from(self.name.starts_with('.'))
    }

    pub fn check_count(&self, given: usize) -> Result<(), String> {
        let (least, most, hidden) = (self.required, self.parameters.len(), self.hidden());
        let expected = match most - least {
            _ if given >= least && (given <= most || self.repeats) => return Ok(()),
            _ if self.repeats => format!("at least {}", least - hidden),
            0 => (least - hidden).to_string(),
            _ => format!("{} to {}", least - hidden, most - hidden),
        };
        Err(wrong_count(self.shown_name(), &expected, given - hidden))
    }

    #[inline]
    pub fn check_argument(&self, index: usize, given: &Shape, syntax: Syntax) -> Result<(), String> {
        self.parameter(index).refusal(given, syntax).map_or(Ok(()), |expected| Err(self.misfit(index, expected, given)))
    }

    pub fn misfit(&self, index: usize, expected: &str, given: &dyn std::fmt::Display) -> String {
        let which = if index < self.hidden() {
            "the receiver".to_owned()
        } else {
            format!("argument {}", index + 1 - self.hidden())
        };
        format!("{which} of `{}` must be {expected}, but is of type {given}", self.shown_name())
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

impl Parameter {
    /// What the argument should have been, if it cannot be this.
    #[inline]
    pub fn refusal(self, given: &Shape, syntax: Syntax) -> Option<&'static str> {
        let is = |test: fn(Type) -> bool| given.single().is_some_and(test);
        let (fits, expected) = match self {
            Self::Any => (true, ""),
            // JavaScript has one type of number.
            Self::Whole if syntax == Syntax::JavaScript => (is(Type::is_numeric), "a whole number"),
            Self::Whole => (is(Type::is_whole), "a whole number"),
            Self::Numeric => (is(Type::is_numeric), "a number"),
            Self::Boolean => (is(|own| own == Type::Boolean), "a boolean"),
            Self::Date => (is(|own| own == Type::Date), "a date"),
            Self::Bytes => (is(|own| own == Type::Bytes), "bytes"),
            Self::Text | Self::Regex | Self::DateFormat | Self::Unit => (is(|own| own == Type::String), "a string"),
            Self::List => (matches!(given, Shape::List(_)), "a list"),
            Self::Container => (given.is_compound(), "a list or a map"),
            Self::Record => (matches!(given, Shape::Record(_)), "a record"),
        };
        (!fits && !matches!(given, Shape::Any | Shape::Single(Type::Null))).then_some(expected)
    }

    pub fn check_literal(self, text: &str) -> Result<(), String> {
        match self {
            Self::Regex => Regex::new(text).map(drop),
            Self::DateFormat => DatePattern::new(text, Zone::Utc).map(drop),
            Self::Unit => dates::Unit::parse(text).map(drop),
            _ => Ok(()),
        }
    }
}
