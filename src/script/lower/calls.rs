use super::Lowering;
use super::term::{Term, whole_literal};
use crate::error::{Error, Result, Span};
use crate::script::call::Operation;
use crate::script::library::{self, Function, Parameter, Returns};
use crate::script::syntax::{Binary, Expression, Syntax};
use crate::script::value::Type;

/// The functions that do not evaluate all their arguments, or take any type, with the number of arguments.
const SPECIAL_FORMS: [(&str, usize); 5] = [("isnull", 1), ("isNull", 1), ("nvl", 2), ("nvl2", 3), ("iif", 3)];

pub(super) fn is_logging(name: &str) -> bool {
    name == "printLog" || name == "printErr" || name.starts_with("console.")
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expression], span: &Span) -> Result<Term> {
        if self.own_functions.iter().any(|own| own == name) {
            return Err(span.error(format!("calls to a script's own functions, such as `{name}`, are not supported")));
        }
        let Some(&(_, count)) = SPECIAL_FORMS.iter().find(|(special, _)| *special == name) else {
            self.function(name, span)?;
            let arguments = arguments.iter().map(|argument| self.expression(argument)).collect::<Result<_>>()?;
            return self.library_call(name, arguments, span);
        };
        if arguments.len() != count {
            return Err(wrong_count(name, &count.to_string(), arguments.len(), span));
        }
        let condition = match name {
            "nvl" => {
                return self
                    .expression(&arguments[0])
                    .and_then(|value| self.binary(value, Binary::IfNull, &arguments[1], span));
            }
            "iif" => self.condition(&arguments[0])?,
            "nvl2" => self.expression(&arguments[0])?.expr.is_not_null(),
            _ => return Ok(Term::boolean(self.expression(&arguments[0])?.expr.is_null())),
        };
        self.either(condition, |this| this.expression(&arguments[1]), |this| this.expression(&arguments[2]), span)
    }

    fn function(&self, name: &str, span: &Span) -> Result<&'static Function> {
        library::all().find(|function| function.name == name).ok_or_else(|| {
            let is_method = name.starts_with('.');
            let known =
                library::all().filter(|function| function.name.starts_with('.') == is_method).map(Function::shown_name);
            let known = known.chain(SPECIAL_FORMS.iter().filter(|_| !is_method).map(|(name, _)| *name));
            let name = name.trim_start_matches('.');
            span.error(format!("unknown or unsupported {} `{name}`", if is_method { "method" } else { "function" }))
                .suggesting(name, known)
        })
    }

    pub(super) fn library_call(&mut self, name: &str, arguments: Vec<Term>, span: &Span) -> Result<Term> {
        let function = self.function(name, span)?;
        // A method's receiver is not counted in messages.
        let hidden = usize::from(name.starts_with('.'));
        let (least, most) = (function.required, function.parameters.len());
        if arguments.len() < least || (arguments.len() > most && !function.repeats) {
            let expected = match most - least {
                _ if function.repeats => format!("at least {}", least - hidden),
                0 => (least - hidden).to_string(),
                _ => format!("{} to {}", least - hidden, most - hidden),
            };
            return Err(wrong_count(function.shown_name(), &expected, arguments.len() - hidden, span));
        }
        let mut checked = Vec::new();
        for (index, term) in arguments.into_iter().enumerate() {
            let parameter = function.parameters[index.min(most - 1)];
            term.text_literal()
                .map_or(Ok(()), |text| parameter.check_literal(text))
                .map_err(|cause| span.error(cause))?;
            let given = term.value_type;
            checked.push(self.argument(term, parameter, span).map_err(|expected| {
                let which =
                    if index < hidden { "the receiver".to_owned() } else { format!("argument {}", index + 1 - hidden) };
                span.error(format!("{which} of `{}` must be {expected}, but is of type {given}", function.shown_name()))
            })?);
        }
        let result = match function.returns {
            Returns::Always(result) => result,
            Returns::Depending(derive) => {
                derive(&checked.iter().map(|term| (term.value_type, whole_literal(&term.expr))).collect::<Vec<_>>())
            }
        };
        Ok(Term::call(Operation::Library(function), checked, result, self.syntax, span))
    }

    /// The argument in the form that the function reads, or what it should have been.
    fn argument(&self, term: Term, parameter: Parameter, span: &Span) -> Result<Term, &'static str> {
        let given = term.value_type;
        let (fits, expected) = match parameter {
            Parameter::Any => (true, ""),
            // JavaScript has one type of number.
            Parameter::Whole if self.syntax == Syntax::JavaScript && given.is_numeric() && !given.is_whole() => {
                return Ok(term.converted(Type::Long, "", self.syntax, span));
            }
            Parameter::Whole => (given.is_whole(), "a whole number"),
            Parameter::Numeric => (given.is_numeric(), "a number"),
            Parameter::Boolean => (given == Type::Boolean, "a boolean"),
            Parameter::Date => (given == Type::Date, "a date"),
            Parameter::Text | Parameter::Regex | Parameter::DateFormat | Parameter::Unit => {
                (given == Type::String, "a string")
            }
        };
        if fits || given == Type::Null { Ok(term) } else { Err(expected) }
    }
}

fn wrong_count(name: &str, expected: &str, given: usize, span: &Span) -> Error {
    span.error(format!("`{name}` takes {expected} argument(s), but is given {given}"))
}
