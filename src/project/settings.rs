//! `lineal.yaml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Excerpt, Result, Source};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Files under names, each with its `path` and its reader's options.
    pub sources: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
}

impl Settings {
    /// SQL reads a name without quotes in lower case.
    pub fn source(&self, name: &str) -> Option<&serde_json::Map<String, serde_json::Value>> {
        self.sources
            .get(name)
            .or_else(|| self.sources.iter().find(|(known, _)| known.to_lowercase() == name).map(|source| source.1))
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        from_yaml(&Excerpt::whole(&Source::read(path, |_| encoding_rs::UTF_8)?))
    }
}

/// No text gives the default. A choice with a value is written `name: value`.
pub(super) fn from_yaml<T: DeserializeOwned + Default>(text: &Excerpt) -> Result<T> {
    let read = yaml_serde::with::singleton_map_recursive::deserialize(yaml_serde::Deserializer::from_str(text));
    read.map(Option::unwrap_or_default).map_err(|cause| {
        let at = cause.location().map_or(0, |place| place.index().min(text.len()));
        text.span_of(at..at + 1).error(cause.to_string().split(" at line ").next().unwrap_or_default())
    })
}
