//! Calls of the script's own functions, and of the library.

use super::{Exit, Machine, placed};
use crate::error::{Error, Result, Span};
use crate::script::datum::Datum;
use crate::script::interpreter::tree::Node;
use crate::script::library::{Arguments, Body, DataCall, Fault, Function, Host, Overloads, Parameter, Random, Returns};
use crate::script::shape::Shape;
use crate::script::types::Type;
use crate::script::value::Value;

const MAX_CALL_DEPTH: usize = 2000;
/// Enough for one function whose expressions nest as deep as the parser lets them.
const STACK_PER_CALL: usize = 4 << 20;

impl Machine<'_> {
    /// Missing arguments are null, and those beyond the parameters are dropped.
    pub fn call(
        &mut self,
        routine: usize,
        mut arguments: Vec<Datum>,
        captured: &[Datum],
        span: &Span,
    ) -> Result<Datum> {
        let (routine, base, style) = (&self.script.tree.routines[routine], self.stack.len(), self.style);
        self.pass(span)?;
        if self.depth >= MAX_CALL_DEPTH || stacker::remaining_stack().is_some_and(|left| left < STACK_PER_CALL) {
            return Err(span.error(format!("calls nest more than {} levels deep, the limit", self.depth)));
        }
        arguments.resize(routine.parameters.len(), Datum::NULL);
        for (index, (argument, shape)) in arguments.iter_mut().zip(&routine.parameters).enumerate() {
            let place = || format!("argument {} of `{}`", index + 1, routine.name);
            *argument = placed(std::mem::take(argument).passed_as(shape, &place, style), span)?;
        }
        self.stack.append(&mut arguments);
        self.stack.resize(base + routine.slots.len(), Datum::NULL);
        for ((_, slot), shared) in routine.captures.iter().zip(captured) {
            self.stack[base + slot] = shared.clone();
        }
        let outer = std::mem::replace(&mut self.base, base);
        self.depth += 1;
        let exit = self.run(&routine.body);
        self.depth -= 1;
        self.base = outer;
        self.stack.truncate(base);
        let result = if let Exit::Return(result) = exit? { result } else { Datum::NULL };
        placed(
            result.passed_as(&routine.returns, &|| format!("the result of `{}`", routine.name), style),
            &routine.span,
        )
    }

    pub(super) fn call_closure(&mut self, function: &Datum, arguments: Vec<Datum>, span: &Span) -> Result<Datum> {
        match function {
            Datum::Function(closure) => self.call(closure.function, arguments, &closure.captured, span),
            other => placed(Err(format!("expected a function, but found a value of type {}", other.type_name())), span),
        }
    }

    pub(super) fn call_library(
        &mut self,
        overloads: Overloads,
        site: usize,
        arguments: &[Node],
        span: &Span,
    ) -> Result<Datum> {
        // Few arguments need no memory of their own.
        match arguments {
            [only] => {
                let mut values = [self.value(only)?];
                self.call_with(overloads, site, &mut values, span)
            }
            [first, second] => {
                let mut values = [self.value(first)?, self.value(second)?];
                self.call_with(overloads, site, &mut values, span)
            }
            _ => self.values(arguments).and_then(|mut values| self.call_with(overloads, site, &mut values, span)),
        }
    }

    fn call_with(&mut self, overloads: Overloads, site: usize, values: &mut [Datum], span: &Span) -> Result<Datum> {
        let has_data = values.iter().any(|value| value.single_type().is_none());
        let chosen = if has_data {
            overloads.on_data.or(overloads.on_values)
        } else {
            overloads.on_values.or(overloads.on_data)
        };
        let function = chosen.ok_or_else(|| Error::internal("a call has no function"))?;
        let (style, patterns) = (self.style, &self.patterns[site]);
        let failed = |cause| Error::data(format!("{}: {cause}", function.shown_name())).at(span);
        let outcome = match function.body {
            Body::Values(_) => {
                placed(self.check_values(function, values), span)?;
                return match &*values {
                    [only] => self.apply(function, values, &[only.value()], site, &failed),
                    [first, second] => self.apply(function, values, &[first.value(), second.value()], site, &failed),
                    _ => self.apply(function, values, &Vec::from_iter(values.iter().map(Datum::value)), site, &failed),
                };
            }
            _ if !function.sees_null && values.first().is_some_and(Datum::is_null) => Ok(Datum::NULL),
            Body::Data(handle) => {
                handle(&mut DataCall { values, style, patterns, host: &mut Calling { machine: self, span } })
            }
        };
        let typed = outcome.and_then(|result| match function.returns {
            Returns::Always(single) if single != Type::Null => {
                Ok(result.stored(single, &|| "the result".to_owned(), style)?)
            }
            _ => Ok(result),
        });
        typed.map_err(|fault| match fault {
            Fault::Cause(cause) => failed(cause),
            Fault::Raised(error) => error,
        })
    }

    /// Leaves each argument in the form that the function reads.
    fn check_values(&self, function: &Function, values: &mut [Datum]) -> Result<(), String> {
        for (index, value) in values.iter_mut().enumerate() {
            let parameter = function.parameter(index);
            match value.single_type() {
                Some(single) => {
                    function.check_argument(index, &Shape::Single(single), self.style.syntax)?;
                    if parameter == Parameter::Whole && !single.is_whole() {
                        *value = Datum::of(value.value(), Type::Long, self.style)?;
                    }
                }
                None => match parameter.refusal(&Shape::list_of(Type::Null), self.style.syntax) {
                    Some(expected) => return Err(function.misfit(index, expected, &value.type_name())),
                    None => *value = Datum::Text(value.to_text(self.style)?),
                },
            }
        }
        Ok(())
    }

    /// `values` are those of `given`.
    fn apply(
        &self,
        function: &Function,
        given: &[Datum],
        values: &[Value<'_>],
        site: usize,
        failed: &dyn Fn(String) -> Error,
    ) -> Result<Datum> {
        let result_type = match function.returns {
            Returns::Always(single) => single,
            Returns::Depending(derive) => {
                let known = |(datum, value): (&Datum, &Value<'_>)| {
                    (
                        datum.single_type().unwrap_or(Type::Null),
                        if let Value::Whole(whole) = value { Some(*whole) } else { None },
                    )
                };
                derive(&given.iter().zip(values).map(known).collect::<Vec<_>>())
            }
            Returns::Shaped(_) => Type::Null,
        };
        match function.apply(&Arguments { values, style: self.style, patterns: &self.patterns[site] }) {
            Ok(Value::Text(ref text)) if result_type == Type::String => Ok(Datum::text(&**text)),
            result => result.and_then(|result| Datum::of(result, result_type, self.style)).map_err(failed),
        }
    }
}

/// A machine, while a function of the library has the turn.
struct Calling<'c, 'm> {
    machine: &'c mut Machine<'m>,
    span: &'c Span,
}

impl Host for Calling<'_, '_> {
    fn invoke(&mut self, function: &Datum, arguments: Vec<Datum>) -> Result<Datum, Fault> {
        self.machine.call_closure(function, arguments, self.span).map_err(Fault::Raised)
    }

    fn random(&mut self) -> &mut Random {
        self.machine.random.get_or_insert_default()
    }

    fn log(&mut self, line: String) {
        self.machine.channel.log(line);
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.machine.script.tree.parameters.get(name).map(String::as_str)
    }
}
