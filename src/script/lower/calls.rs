use super::Lowering;
use super::term::{Term, whole_literal};
use crate::error::{Result, Span};
use crate::script::call::Operation;
use crate::script::library::{self, Parameter, Returns, SPECIAL_FORMS};
use crate::script::shape::Shape;
use crate::script::syntax::{Binary, Expression};
use crate::script::types::Type;

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expression], span: &Span) -> Result<Term> {
        if self.own_functions.iter().any(|own| own == name) || self.scope_of(name).is_some() {
            return Err(span.error(format!("it calls its own function `{name}`")));
        }
        if !SPECIAL_FORMS.contains(&(name, arguments.len())) {
            let is_known = library::named(name).is_some_and(|found| found.on_values.is_some());
            let arguments = arguments.iter().filter(|_| is_known).map(|argument| self.expression(argument));
            return arguments.collect::<Result<_>>().and_then(|arguments| self.library_call(name, arguments, span));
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

    pub(super) fn library_call(&mut self, name: &str, arguments: Vec<Term>, span: &Span) -> Result<Term> {
        let function = library::named(name).and_then(|found| found.on_values);
        let function = function.ok_or_else(|| span.error(format!("it calls `{}`", name.trim_start_matches('.'))))?;
        function.check_count(arguments.len()).map_err(|cause| span.error(cause))?;
        let mut checked = Vec::new();
        for (index, term) in arguments.into_iter().enumerate() {
            function
                .check_argument(index, &Shape::Single(term.value_type), self.style.syntax)
                .map_err(|cause| span.error(cause))?;
            let is_fractional = term.value_type.is_numeric() && !term.value_type.is_whole();
            let converts = function.parameter(index) == Parameter::Whole && is_fractional;
            checked.push(if converts { term.converted(Type::Long, "", self.style, span) } else { term });
        }
        let result = match function.returns {
            Returns::Always(result) => result,
            Returns::Depending(derive) => {
                // As in `round(x, digits)`, where the digits decide the scale.
                let is_unknown = |(index, term): (usize, &Term)| {
                    function.parameter(index) == Parameter::Whole && whole_literal(&term.expr).is_none()
                };
                self.mixes_scales |= checked.iter().enumerate().any(is_unknown);
                derive(&checked.iter().map(|term| (term.value_type, whole_literal(&term.expr))).collect::<Vec<_>>())
            }
            Returns::Shaped(_) => return Err(span.error(super::USES_CONTAINER)),
        };
        checked.iter().for_each(|term| self.note_spelling(term, result, span));
        Ok(Term::call(Operation::Library(function), checked, result, self.style, span))
    }
}
