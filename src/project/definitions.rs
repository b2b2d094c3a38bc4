//! What transforms, models, pipelines and graphs have in common, read so leniently that a broken one is still listed
//! and scheduled.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use chrono::{DateTime, Utc};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::models::{self, model_name};
use super::transforms::{RunTrigger, Transform, name_of};
use super::{Project, Schedule};
use crate::error::{Error, Result, Source, locked};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Transform,
    Model,
    Pipeline,
    Graph,
}

impl Kind {
    pub const SCHEDULED: [Self; 3] = [Self::Pipeline, Self::Model, Self::Transform];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Transform => "transform",
            Self::Model => "model",
            Self::Pipeline => "pipeline",
            Self::Graph => "graph",
        }
    }

    pub fn name_of(self, path: &Path) -> String {
        if self == Self::Model { model_name(path) } else { name_of(path) }
    }

    /// The YAML of a definition. A graph has none.
    fn yaml(self, source: &Arc<Source>) -> String {
        match self {
            Self::Transform => match Transform::parts(source) {
                Ok((header, _)) => header.to_string(),
                Err(_) => source.text.clone(),
            },
            Self::Model | Self::Pipeline => source.text.clone(),
            Self::Graph => String::new(),
        }
    }

    /// All its settings, if they are YAML at all. A transform's query is under `query`.
    pub fn settings(self, source: &Arc<Source>) -> Option<Map<String, Value>> {
        let mut settings: Map<_, _> = yaml_serde::from_str::<Option<_>>(&self.yaml(source)).ok()?.unwrap_or_default();
        if self == Self::Transform {
            settings.insert("query".to_owned(), Transform::parts(source).ok()?.1.trim().into());
        }
        (self != Self::Graph).then_some(settings)
    }

    /// The reverse of [`Self::settings`].
    pub fn file_text(self, mut settings: Map<String, Value>) -> Result<String> {
        settings.retain(|_, value| !value.is_null());
        match self {
            Self::Transform => match settings.shift_remove("query") {
                Some(Value::String(query)) => Ok(Transform::file_text(&settings, query.trim())),
                _ => Err(Error::invalid("a transform needs a `query`, which is text").in_field("query")),
            },
            Self::Graph => Err(Error::invalid("a graph is XML: send it as `text`").in_field("definition")),
            _ => yaml_serde::to_string(&settings).map_err(|cause| Error::invalid(cause.to_string())),
        }
    }
}

/// One definition's file, as it was when it was read.
#[derive(Debug)]
pub(crate) struct Card {
    pub kind: Kind,
    pub name: String,
    pub path: PathBuf,
    pub hash: [u8; 32],
    pub modified: DateTime<Utc>,
    pub id: Option<i64>,
    pub owner: Option<String>,
    pub description: Option<String>,
    pub schedule: Result<Option<Schedule>>,
}

impl Card {
    pub fn of(kind: Kind, path: &Path, bytes: &[u8]) -> Self {
        let source = Source::new("", encoding_rs::UTF_8.decode(bytes).0);
        let settings = kind.settings(&source).unwrap_or_else(|| settings_by_line(&kind.yaml(&source)));
        let text = |name: &str| settings.get(name).and_then(Value::as_str);
        let line = settings.get("schedule").or(settings.get("schedule_cron")).filter(|line| !line.is_null());
        let line = line.map(|line| line.as_str().map_or_else(|| line.to_string(), str::to_owned));
        let trigger = settings.get("run_trigger").and_then(|value| RunTrigger::deserialize(value).ok());
        Self {
            kind,
            name: kind.name_of(path),
            path: path.to_owned(),
            hash: Sha256::digest(bytes).into(),
            modified: path.metadata().and_then(|found| found.modified()).map_or_else(|_| Utc::now(), Into::into),
            id: settings.get("id").and_then(Value::as_i64),
            owner: text("owner").map(str::to_owned),
            description: text("description").map(str::to_owned),
            schedule: Schedule::of(RunTrigger::line(trigger, line.as_deref()), text("timezone")),
        }
    }

    /// With its text. What cannot be read counts as empty: a run or a check tells why.
    pub fn read(kind: Kind, path: &Path) -> (Self, Arc<Source>) {
        let source = Source::read(path, |_| encoding_rs::UTF_8);
        let bytes = source.as_ref().map_or_else(|_| unreadable(path), |source| source.text.clone().into_bytes());
        (Self::of(kind, path, &bytes), Source::new("", encoding_rs::UTF_8.decode(&bytes).0))
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

/// Of a file in another encoding, as a graph may be.
fn unreadable(path: &Path) -> Vec<u8> {
    let is_small = path.metadata().is_ok_and(|found| found.len() <= Source::MAX_BYTES);
    is_small.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default()
}

/// A slip elsewhere in the file must make the scheduled run fail, and not make it vanish.
fn settings_by_line(yaml: &str) -> Map<String, Value> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(id|owner|schedule|schedule_cron|timezone|run_trigger):(.*)$").expect("the pattern is fixed")
    });
    let value = |text: &str| yaml_serde::from_str(text).unwrap_or_else(|_| text.trim().into());
    SETTING.captures_iter(yaml).map(|line| (line[1].to_owned(), value(&line[2]))).collect()
}

/// The inode, the size and the time of the last change.
type Stamp = (u64, u64, i64, i64);
type Stamped = HashMap<PathBuf, (Stamp, Arc<Card>)>;

/// The cards as last read, since the scheduler asks every second.
#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<HashMap<Kind, Stamped>>);

impl Project {
    pub fn files_of(&self, kind: Kind) -> Result<Vec<PathBuf>> {
        match kind {
            Kind::Transform => self.transform_files(),
            Kind::Model => self.model_files(),
            Kind::Pipeline => self.pipeline_files(),
            Kind::Graph => self.graph_files(),
        }
    }

    pub fn cards(&self, kind: Kind) -> Result<Vec<Arc<Card>>> {
        let files = self.files_of(kind)?;
        let mut cache = locked(&self.cards.0);
        let (mut earlier, mut cards) = (cache.remove(&kind).unwrap_or_default(), Vec::new());
        let kept = cache.entry(kind).or_default();
        for path in files {
            let Ok(found) = path.metadata() else { continue };
            let stamp = (found.ino(), found.len(), found.ctime(), found.ctime_nsec());
            let known = earlier.remove(&path).filter(|(known, _)| *known == stamp);
            let card = known.map_or_else(|| Arc::new(Card::read(kind, &path).0), |(_, card)| card);
            // A second change within one tick of the file system's clock would leave the stamp as it is.
            if Utc::now().timestamp() > found.ctime() + 1 {
                kept.insert(path, (stamp, Arc::clone(&card)));
            }
            cards.push(card);
        }
        Ok(cards)
    }

    /// Where a new definition goes.
    pub fn path_for(&self, kind: Kind, name: &str) -> Result<PathBuf> {
        const MAX_NAME_BYTES: usize = 200;
        let is_fit = |character: char| character.is_alphanumeric() || "_-".contains(character);
        let noun = kind.as_str();
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_fit) {
            let rule = format!("it may hold letters, digits, _ and -, in at most {MAX_NAME_BYTES} bytes");
            return Err(Error::invalid(format!("the name of a {noun} is that of its file: {rule}")).in_field("name"));
        }
        if !self.has_definitions {
            return Err(Error::invalid(format!("an engine with no project has no {noun}s")));
        }
        Ok(self.root.join(match kind {
            Kind::Transform => format!("transforms/{name}.sql"),
            Kind::Model => format!("models/{name}/{}", models::DEFINITION),
            Kind::Pipeline => format!("pipelines/{name}.yaml"),
            Kind::Graph => format!("graphs/{name}.grf"),
        }))
    }
}
