//! `lineal.yaml`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Project;
use super::transforms::Names;
use super::yaml::from_yaml;
use crate::error::{Error, Result, Source, locked};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Files under names, each with its `path` and its reader's options.
    pub sources: BTreeMap<String, Map<String, Value>>,
    /// Read one by one when they are used, with errors that quote no value.
    pub connections: BTreeMap<String, Value>,
    /// An `s3://` URL for the data files.
    pub storage: Option<String>,
    /// From `TABLE.COLUMN` to the column that it refers to.
    pub relationships: BTreeMap<String, String>,
    pub exposures: BTreeMap<String, Exposure>,
    pub tags: BTreeMap<String, Tag>,
    pub openlineage: Option<OpenLineage>,
    pub server: Server,
    pub notifications: Notifications,
    #[serde(skip)]
    source: Option<Arc<Source>>,
}

/// A consumer outside the project, such as a dashboard.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exposure {
    /// Each is `TABLE` or `TABLE.COLUMN`.
    #[serde(alias = "uses")]
    pub depends_on: Names,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub owner: Option<String>,
    pub url: Option<String>,
    pub description: Option<String>,
    /// Tags that must not reach it.
    #[serde(default)]
    pub forbid: Names,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tag {
    /// Each is `TABLE.COLUMN`, or `TABLE` for all its columns.
    pub columns: Names,
    /// Patterns for the names of tables and files.
    #[serde(default)]
    pub forbidden_in: Names,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OpenLineage {
    pub file: Option<String>,
    pub url: Option<String>,
    pub token: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    /// Where, beside the project, SQL from the network may read and write.
    pub allowed_folders: Names,
}

/// Who is told of a pipeline that fails.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Notifications {
    pub active: Option<bool>,
    /// Where links start.
    pub base_url: Option<String>,
    pub smtp: Option<Smtp>,
    /// By default, the admins whose names are addresses.
    pub recipients: Option<Names>,
    pub webhook: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Smtp {
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub from: String,
}

impl Settings {
    pub fn parse(source: Arc<Source>) -> Result<Self> {
        let settings = from_yaml(&source.text, |range| source.span(range))?;
        Ok(Self { source: Some(source), ..settings })
    }

    /// With its name as the file spells it. SQL reads a name without quotes in lower case.
    pub fn source(&self, name: &str) -> Option<(&String, &Map<String, Value>)> {
        self.sources.get_key_value(name).or_else(|| self.sources.iter().find(|(known, _)| known.to_lowercase() == name))
    }

    /// Points an error at the last of these words, each of which is looked for after the one before.
    pub fn locate(&self, error: Error, words: &[&str]) -> Error {
        let Some(source) = &self.source else { return error };
        let is_whole = |start: usize, end: usize| {
            let neighbours = [source.text[..start].chars().next_back(), source.text[end..].chars().next()];
            !neighbours.into_iter().flatten().any(|neighbour| neighbour.is_alphanumeric() || neighbour == '_')
        };
        let next = |last: Range<usize>, word: &&str| {
            let starts = source.text[last.end..].match_indices(word).map(|(start, _)| last.end + start);
            starts.map(|start| start..start + word.len()).find(|found| is_whole(found.start, found.end))
        };
        words.iter().try_fold(0..0, next).iter().fold(error, |error, found| error.at(&source.span(found.clone())))
    }
}

/// The settings as last parsed.
#[derive(Default)]
pub(super) struct Cache(Mutex<Arc<Settings>>);

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Settings")
    }
}

impl Project {
    pub fn path_of_settings(&self) -> Result<std::path::PathBuf> {
        let path = self.has_definitions.then(|| self.root.join("lineal.yaml"));
        path.ok_or_else(|| Error::invalid("an engine with no project has no lineal.yaml"))
    }

    /// Read anew each time, so that an edit counts at once.
    pub fn settings(&self) -> Result<Arc<Settings>> {
        let path = self.root.join("lineal.yaml");
        if !self.has_definitions || !path.exists() {
            return Ok(Arc::default());
        }
        let source = Source::read(&path, |_| encoding_rs::UTF_8)?;
        let mut last = locked(&self.settings.0);
        if last.source.as_ref().is_none_or(|parsed| parsed.text != source.text) {
            *last = Arc::new(Settings::parse(source)?);
        }
        Ok(Arc::clone(&last))
    }
}

/// Fills in each `${env:NAME}` and `${vault:NAME}`.
pub(crate) fn with_variables(text: &str, secret: &mut dyn FnMut(&str) -> Result<String>) -> Result<String> {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(start, |filled, part| {
        let Some((kind @ ("env" | "vault"), rest)) = part.split_once(':') else { return Ok(filled + "${" + part) };
        let (name, rest) =
            rest.split_once('}').ok_or_else(|| Error::invalid(format!("a `${{{kind}:` is not closed")))?;
        let value = match kind {
            "env" => std::env::var(name)
                .map_err(|_| Error::invalid(format!("the environment variable {name} is not set")))?,
            _ => secret(name)?,
        };
        Ok(filled + &value + rest)
    })
}
