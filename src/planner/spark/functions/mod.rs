//! Spark's scalar functions. Each is a line in one of the tables: its signature, and what does the work.

mod collections;
mod dates;
mod general;
mod math;
mod signature;
mod strings;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{ScalarUDF, cast};

pub(super) use self::collections::member;
use self::signature::Signature;
use super::bind::Scope;
use super::kernels::{self, Kernel, RowBody, Work};
use super::types::ddl;
use super::unsupported;
use super::value::{Value, exprs_of, names_of};
use crate::error::{Error, Result};

type Function = (&'static str, Body);

#[derive(Clone, Copy)]
enum Body {
    /// A function of DataFusion that gives Spark's answer.
    Native(&'static str),
    /// One of `datafusion-spark`.
    Library(&'static str),
    /// Spark SQL over the arguments `a`, `b`, `c` and so on.
    Sql(&'static str),
    /// A null argument gives null.
    Rows(RowBody),
    /// Is called with nulls too.
    Nulls(RowBody),
    /// Finds its own type.
    Typed(fn(&mut Scope<'_, '_>, Vec<Value>) -> Result<Value>),
}

type Overload = (&'static str, Signature, Body);

/// By each name in lower case, in the order in which they are tried.
static FUNCTIONS: LazyLock<HashMap<String, Vec<Overload>>> = LazyLock::new(|| {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for (written, body) in
        [general::FUNCTIONS, math::FUNCTIONS, strings::FUNCTIONS, dates::FUNCTIONS, collections::FUNCTIONS]
            .into_iter()
            .flatten()
    {
        let signature = Signature::of(written);
        for name in signature.names.split('|') {
            found.entry(name.to_lowercase()).or_default().push((name, signature.clone(), *body));
        }
    }
    found
});

type Library = LazyLock<Vec<Arc<ScalarUDF>>>;
static NATIVE: Library = LazyLock::new(datafusion::execution::SessionStateDefaults::default_scalar_functions);
static SPARK: Library = LazyLock::new(datafusion_spark::all_default_scalar_functions);

fn borrowed(library: &Library, name: &str, arguments: Vec<Value>, of: DataType) -> Result<Value> {
    let function = library
        .iter()
        .find(|function| function.name() == name)
        .ok_or_else(|| Error::internal(format!("DataFusion has no function `{name}`")))?;
    Ok(Value::new(cast(function.call(exprs_of(arguments)), of.clone()), of).with_one_nan())
}

fn by_rows(name: &'static str, work: Work, arguments: Vec<Value>, of: DataType) -> Value {
    Value::new(Kernel { name, work, returns: of.clone() }.call(exprs_of(arguments)), of)
}

/// The result of a function that goes row by row.
fn gives(value: impl Into<kernels::Cell>) -> Result<kernels::Cell> {
    Ok(value.into())
}

impl Scope<'_, '_> {
    pub(super) fn function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let Some(overloads) = FUNCTIONS.get(name) else {
            let known = FUNCTIONS.keys().filter(|known| !known.starts_with('_')).map(String::as_str);
            return Err(unsupported(format!("the function `{name}`")).suggesting(name, known));
        };
        let Some((shown, signature, body)) = overloads.iter().find(|(_, signature, _)| signature.takes(&arguments))
        else {
            let given = arguments.iter().map(|argument| ddl(&argument.of)).collect::<Vec<_>>().join(", ");
            let taken = overloads
                .iter()
                .map(|(_, signature, _)| format!("({})", signature.written))
                .collect::<Vec<_>>()
                .join(" or ");
            return Err(unsupported(format!("`{name}({given})`")).with_hint(format!("it takes {taken}")));
        };
        let (arguments, of) = signature.bind(name, arguments, self)?;
        let whole = format!("{shown}({})", names_of(&arguments));
        let value = match *body {
            Body::Native(name) => borrowed(&NATIVE, name, arguments, of)?,
            Body::Library(name) => borrowed(&SPARK, name, arguments, of)?,
            Body::Sql(definition) if signature.has_result() => self.defined(definition, arguments)?.cast(&of)?,
            Body::Sql(definition) => self.defined(definition, arguments)?,
            Body::Rows(body) => by_rows(shown, Work::Rows(body), arguments, of),
            Body::Nulls(body) => by_rows(shown, Work::Nulls(body), arguments, of),
            Body::Typed(body) => body(self, arguments)?,
        };
        let own = if matches!(body, Body::Typed(_)) && !value.name.is_empty() { value.name.clone() } else { whole };
        Ok(value.shown(own))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_borrowed_function_exists() {
        for (name, _, body) in FUNCTIONS.values().flatten() {
            let (library, theirs) = match body {
                Body::Native(theirs) => (&NATIVE, theirs),
                Body::Library(theirs) => (&SPARK, theirs),
                _ => continue,
            };
            assert!(library.iter().any(|function| function.name() == *theirs), "{name}");
        }
    }
}
