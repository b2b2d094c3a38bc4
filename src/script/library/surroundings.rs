//! The functions that reach outside the script.

use super::Parameter::{Any, Text};
use super::{DataCall, Effect, Fault, Function, NOTHING, TEXT};
use crate::script::datum::Datum;
use crate::script::syntax::{Style, Syntax};
use crate::script::types::Type;

pub(in crate::script) const LOG_LEVELS: [&str; 6] = ["trace", "debug", "info", "warn", "error", "fatal"];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::on_data("printErr", &[Any, Any], NOTHING, |a| log(a, "", &a.values[..1]))
        .optional(1)
        .with(Effect::Logs)
        .told("x", "Prints a line among the run's messages.", r#"printErr("late")"#, "null"),
    Function::on_data("printLog", &[Any, Any, Any], NOTHING, |a| match a.text(0)? {
        "trace" | "debug" => Ok(Datum::NULL),
        level => log(a, &format!("{level}:"), &a.values[a.values.len() - 1..]),
    })
    .optional(1)
    .with(Effect::Logs)
    .told(
        "level, x",
        "Likewise, at the level `info`, `warn`, `error` or `fatal`. `trace` and `debug` print nothing.",
        r#"printLog(warn, "late")"#,
        "null",
    ),
    Function::on_data("getParamValue", &[Text], TEXT, |a| {
        Ok(a.host.parameter(a.text(0)?).map_or(Datum::Null(Type::String), Datum::text))
    })
    .told(
        "name",
        "The value of a parameter, or null. A secure one is found only by a name in quotes.",
        r#"getParamValue("REGION")"#,
        "north",
    ),
];

pub(super) fn log(a: &mut DataCall<'_>, level: &str, values: &[Datum]) -> Result<Datum, Fault> {
    let mut words = Vec::from_iter((!level.is_empty()).then(|| level.into()));
    for value in values {
        words.push(value.to_text(Style { syntax: Syntax::Ctl2, ..a.style })?);
    }
    a.host.log(words.join(" "));
    Ok(Datum::NULL)
}
