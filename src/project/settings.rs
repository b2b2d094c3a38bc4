//! `lineal.yaml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::{Result, Source};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Files under names, each with its `path` and its reader's options.
    pub sources: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
}

impl Settings {
    pub(super) fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let source = Source::read(path, |_| encoding_rs::UTF_8)?;
        yaml_serde::from_str::<Option<Self>>(&source.text).map(Option::unwrap_or_default).map_err(|cause| {
            let at = cause.location().map_or(0, |place| source.offset(place.line(), place.column()));
            source.span(at..at + 1).error(cause.to_string().split(" at line ").next().unwrap_or_default())
        })
    }
}
