//! The file of a step's `environmentVariables`.

use std::path::Path;

use java_properties::{LineContent, PropertiesIter};
use serde_json::{Map, Value};

use super::read_yaml;
use crate::error::{Error, Result, Source};

/// As a JSON object.
pub(super) fn read(path: &Path) -> Result<String> {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let source = Source::read(path, |_| encoding_rs::UTF_8)?;
    if ending == "json" && serde_json::from_str::<Map<String, Value>>(&source.text).is_ok() {
        return Ok(source.text.clone());
    }
    if ending != "properties" {
        return read_yaml::<Map<String, Value>>(path).map(|(_, variables)| Value::from(variables).to_string());
    }
    let mut variables = Map::new();
    for line in PropertiesIter::new_with_encoding(source.text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|cause| Error::invalid(format!("{}: {cause}", path.display())))?;
        if let LineContent::KVPair(name, value) = line.consume_content() {
            insert(&mut variables, &name, value.trim_end());
        }
    }
    Ok(Value::from(variables).to_string())
}

/// A dot goes into an object, so that `Environment.db.url` finds `db.url`. Below a name that has a value, it cannot.
fn insert(mut variables: &mut Map<String, Value>, mut name: &str, value: &str) {
    const MOST_LEVELS: usize = 32;
    for _ in 0..MOST_LEVELS {
        let Some((first, rest)) = name.split_once('.') else { break };
        if variables.get(first).is_some_and(Value::is_string) {
            break;
        }
        let Value::Object(inner) = variables.entry(first).or_insert_with(|| Map::new().into()) else { return };
        (variables, name) = (inner, rest);
    }
    if let Some(Value::Object(displaced)) = variables.insert(name.to_owned(), value.into()) {
        variables.extend(displaced.into_iter().map(|(inner, value)| (format!("{name}.{inner}"), value)));
    }
}
