//! The parameters of a pipeline or a transform, their values in a run, and the placeholders that take those.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use datafusion::common::ScalarValue;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::yaml::Entries;
use crate::error::{Error, Result, shown_value};

const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Entries<Param>")]
pub(crate) struct Params(Vec<(String, Param)>);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a parameter such as {type: string, default: x}")]
struct Param {
    /// By default, that of the default.
    #[serde(rename = "type")]
    kind: Option<Kind>,
    default: Value,
    /// Its text goes into the SQL as it is.
    #[serde(default)]
    raw: bool,
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    String,
    Number,
    Boolean,
}

impl Kind {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(_) => Some(Self::String),
            Value::Number(_) => Some(Self::Number),
            Value::Bool(_) => Some(Self::Boolean),
            _ => None,
        }
    }
}

/// Whether it has surely kept the digits that were typed.
fn is_exact(number: f64) -> bool {
    format!("{number:.14e}").parse() == Ok(number)
}

impl Param {
    /// Why the value does not fit.
    fn misfit(&self, value: &Value) -> Option<String> {
        let kind = self.kind.or(Kind::of(&self.default));
        let expected = match kind {
            _ if value.as_str().is_some_and(|text| text.len() > MAX_VALUE_BYTES) => "at most 64 KiB long, the limit",
            Some(Kind::Number) if value.as_f64().is_some_and(|number| value.is_f64() && !is_exact(number)) => {
                return Some(
                    "has more than 15 digits, which a number cannot keep: make it a string, and CAST it".to_owned(),
                );
            }
            Some(_) if kind == Kind::of(value) => return None,
            Some(Kind::String) => "a string, in quotes",
            Some(Kind::Number) => "a number",
            Some(Kind::Boolean) => "true or false",
            None => "a string, a number, true or false",
        };
        let given = match value {
            Value::String(text) => shown_value(text),
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "a mapping".to_owned(),
            plain => plain.to_string(),
        };
        Some(format!("must be {expected}, not {given}"))
    }
}

impl TryFrom<Entries<Param>> for Params {
    type Error = String;

    fn try_from(entries: Entries<Param>) -> Result<Self, String> {
        const MOST: usize = 1000;
        // Each message starts with its path, as those of the parser do.
        if entries.0.len() > MOST {
            return Err(format!("params: there are more than {MOST} parameters, the limit"));
        }
        let mut params = Self::default();
        for (name, param) in entries.0 {
            let name = name.to_string();
            if name.is_empty()
                || name.starts_with(char::is_numeric)
                || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            {
                return Err(format!("params: the name `{name}` may hold only letters, _ and, after those, digits"));
            }
            if params.get(&name).is_ok() {
                return Err(format!("params.{name}: it is declared twice"));
            }
            if let Some(misfit) = param.misfit(&param.default) {
                return Err(format!("params.{name}: the default {misfit}"));
            }
            params.0.push((name, param));
        }
        Ok(params)
    }
}

impl Params {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_ok()
    }

    /// Letter case does not count, since SQL folds the names in `WITH (...)`.
    fn get(&self, name: &str) -> Result<&(String, Param)> {
        let lower = name.to_lowercase();
        self.0.iter().find(|(known, _)| known.to_lowercase() == lower).ok_or_else(|| {
            let error = Error::invalid(format!("unknown parameter `{name}`")).in_field(format!("params.{name}"));
            error.suggesting(name, self.0.iter().map(|(known, _)| known))
        })
    }

    pub fn defaults(&self) -> Values {
        let argument = |(name, param): &(String, Param)| {
            (name.to_lowercase(), Argument { name: name.clone(), value: param.default.clone(), is_raw: param.raw })
        };
        Values { params: self.0.iter().map(argument).collect(), context: Context::new() }
    }

    pub fn values(&self, given: &Given) -> Result<Values> {
        let mut values = self.defaults();
        for (name, value) in &given.values {
            let (name, param) = self.get(name)?;
            let text = value.as_str().filter(|_| given.is_untyped && !param.default.is_string());
            let parsed: Option<Value> = text.and_then(|text| serde_json::from_str(&text.to_lowercase()).ok());
            let value = parsed.as_ref().unwrap_or(value);
            if let Some(misfit) = param.misfit(value) {
                return Err(
                    Error::invalid(format!("the parameter `{name}` {misfit}")).in_field(format!("params.{name}"))
                );
            }
            values.params.entry(name.to_lowercase()).and_modify(|argument| argument.value = value.clone());
        }
        Ok(values)
    }
}

/// The fields that compute steps have made, by their names in lower case.
pub(crate) type Context = BTreeMap<String, ScalarValue>;

/// What fills the placeholders of one step.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Values {
    /// By their names in lower case.
    pub params: BTreeMap<String, Argument>,
    pub context: Context,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Argument {
    pub name: String,
    pub value: Value,
    pub is_raw: bool,
}

impl Argument {
    pub fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned)
    }
}

impl Values {
    pub fn param(&self, name: &str) -> Result<&Argument> {
        self.params.get(name).ok_or_else(|| {
            let error = Error::invalid(format!("unknown parameter `{name}`"));
            let error = error.with_hint("declare it under `params`, in the pipeline or in the transform's header");
            error.suggesting(name, self.params.keys())
        })
    }

    pub fn field(&self, name: &str) -> Result<&ScalarValue> {
        self.context.get(name).ok_or_else(|| {
            Error::invalid(format!("no compute step before this one has made `ctx.{name}`"))
                .suggesting(name, self.context.keys())
        })
    }

    pub fn params_json(&self) -> Map<String, Value> {
        self.params.values().map(|argument| (argument.name.clone(), argument.value.clone())).collect()
    }

    /// For planning before any step has run: each field that the texts name and these values lack is a null of no type.
    pub fn assuming<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Self {
        let mut values = self.clone();
        for field in texts.into_iter().flat_map(placeholders).filter(|found| found.is_context) {
            values.context.entry(field.name).or_insert(ScalarValue::Null);
        }
        values
    }
}

/// `{{name}}` or `{{ctx.name}}`.
#[derive(Debug, Clone)]
pub(crate) struct Placeholder {
    pub range: Range<usize>,
    /// In lower case.
    pub name: String,
    pub is_context: bool,
}

pub(crate) fn placeholders(text: &str) -> impl Iterator<Item = Placeholder> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{[ \t]*((?i)ctx\.)?([\w--\d]\w*)[ \t]*\}\}").expect("the pattern is fixed"));
    PLACEHOLDER.captures_iter(text).map(|found| Placeholder {
        range: found.get_match().range(),
        name: found[2].to_lowercase(),
        is_context: found.get(1).is_some(),
    })
}

/// The text with something else for each placeholder.
pub(crate) fn substituted(text: &str, value: impl Fn(&Placeholder) -> Result<String>) -> Result<String> {
    let (mut filled, mut done) = (String::new(), 0);
    for found in placeholders(text) {
        filled.extend([&text[done..found.range.start], &value(&found)?]);
        done = found.range.end;
    }
    Ok(filled + &text[done..])
}

/// The values that the caller of a run gives.
#[derive(Debug, Clone, Default)]
pub(crate) struct Given {
    pub values: Map<String, Value>,
    /// On the command line, where only a parameter's declaration tells its type.
    is_untyped: bool,
}

impl Given {
    pub fn typed(values: Map<String, Value>) -> Self {
        Self { values, is_untyped: false }
    }

    pub fn texts(texts: &BTreeMap<String, String>) -> Self {
        Self {
            values: texts.iter().map(|(name, text)| (name.clone(), text.as_str().into())).collect(),
            is_untyped: true,
        }
    }

    /// Those that these parameters know.
    pub fn known_to(&self, params: &Params) -> Self {
        let mut known = self.clone();
        known.values.retain(|name, _| params.has(name));
        known
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.keys().any(|given| given.to_lowercase() == name)
    }
}
