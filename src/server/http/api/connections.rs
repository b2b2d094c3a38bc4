//! The connections of `lineal.yaml`. A secret goes to the vault, and never comes back.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result, Secrets};
use crate::project::{OWN_CATALOG, STORAGE_CATALOG, with_variables};
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

const HIDDEN: &str = "***";
const MAX_NAME_BYTES: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Connection {
    name: String,
    /// A secret that is written into the file shows as `***`.
    settings: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    /// As under its name in `lineal.yaml`. `***` keeps the value that a setting has.
    settings: Map<String, Value>,
}

/// A value that only names a secret is none.
fn is_secret(setting: &str, value: &Value) -> bool {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(?:env|vault):[^}]*\}").expect("the pattern is fixed"));
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:passw\w*|pwd|secret\w*|token)\s*=\s*[^;&\s]|://[^\s:/@]*:[^@\s].*@")
            .expect("the pattern is fixed")
    });
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    SECRET.is_match(&format!("{setting}={}", VARIABLE.replace_all(&text, "")))
}

fn secret_name(connection: &str, setting: &str) -> String {
    format!("connection_{}_{setting}", connection.to_lowercase())
}

fn shown(name: &str, settings: &Value) -> Connection {
    let setting = |(setting, value): (&String, &Value)| {
        (setting.clone(), if is_secret(setting, value) { HIDDEN.into() } else { value.clone() })
    };
    Connection { name: name.to_owned(), settings: settings.as_object().into_iter().flatten().map(setting).collect() }
}

/// With its name as the file spells it.
fn existing(call: &Call) -> Result<Option<(String, Value)>> {
    let (name, settings) = (call.part("name").to_lowercase(), call.engine.0.project.settings()?);
    Ok(settings
        .connections
        .iter()
        .find(|(known, _)| known.to_lowercase() == name)
        .map(|(name, own)| (name.clone(), own.clone())))
}

pub(crate) async fn list(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Vec<Connection>>> {
    Ok(Reply::json(call.engine.0.project.settings()?.connections.iter().map(|(name, own)| shown(name, own)).collect()))
}

pub(crate) async fn put(call: Call, _: Nothing, Change { mut settings }: Change) -> Result<Reply<Connection>> {
    let (name, old) = existing(&call)?.unwrap_or_else(|| (call.part("name"), Value::Null));
    let is_plain =
        name.len() <= MAX_NAME_BYTES && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_plain || [OWN_CATALOG, STORAGE_CATALOG].contains(&name.to_lowercase().as_str()) {
        let rule = format!(
            "holds at most {MAX_NAME_BYTES} letters, digits and _, and is not {OWN_CATALOG} or {STORAGE_CATALOG}"
        );
        return Err(Error::invalid(format!("the name of a connection {rule}")).in_field("name"));
    }
    settings.retain(|_, value| !value.is_null());
    let (vault, mut filled, mut secrets) = (call.engine.vault(), Map::new(), Secrets::default());
    for (setting, value) in &mut settings {
        let refusal =
            |cause: &str| Error::invalid(format!("`{setting}` {cause}")).in_field(format!("settings.{setting}"));
        if value == HIDDEN {
            *value = old.get(setting).cloned().ok_or_else(|| refusal("has no value to keep"))?;
        }
        let text = match &*value {
            Value::String(text) => {
                with_variables(text, &mut |name| vault.required(name).inspect(|own| secrets.add(own)))?
            }
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(refusal("must be text")),
        };
        filled.insert(setting.clone(), text.into());
    }
    // This reads the settings, and calls nobody.
    call.engine.0.connections.configure(&name, filled.clone(), secrets).map_err(|error| error.in_field("settings"))?;
    for (setting, value) in settings.iter_mut().filter(|(setting, value)| is_secret(setting, value)) {
        let secret = secret_name(&name, setting);
        vault.set(&secret, filled[setting].as_str().unwrap_or_default())?;
        *value = format!("${{vault:{secret}}}").into();
    }
    let settings = Value::Object(settings);
    call.engine.change_settings("connections", [(name.as_str(), Some(settings.clone()))]).await?;
    Ok(Reply::json(shown(&name, &settings)))
}

pub(crate) async fn delete(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let (name, settings) =
        existing(&call)?.ok_or_else(|| Error::not_found(format!("unknown connection `{}`", call.part("name"))))?;
    call.engine.change_settings("connections", [(name.as_str(), None)]).await?;
    // Only those that `put` has made: any other may have further users.
    for (setting, value) in settings.as_object().into_iter().flatten() {
        let secret = secret_name(&name, setting);
        if *value == format!("${{vault:{secret}}}") {
            call.engine.vault().delete(&secret)?;
        }
    }
    Ok(Reply::done())
}
