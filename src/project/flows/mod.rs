//! Flows as their files define them: `written` has the YAML, `steps` reads each step, and `wiring` orders them.

mod steps;
mod variables;
mod wiring;
mod written;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;
pub(crate) use steps::check_topic;

use super::yaml::from_yaml;
use super::{Project, TableName};
use crate::error::{Error, Excerpt, Result, Source, Span};

const MAX_STEPS: usize = 1000;

pub(crate) struct Flow {
    pub name: String,
    pub path: PathBuf,
    pub commit_interval: Duration,
    /// Each comes after all that feed it.
    pub steps: Vec<Step>,
}

pub(crate) struct Step {
    pub name: Excerpt,
    pub next: Vec<usize>,
    /// Its own, or that of the nearest step before it.
    pub error: Option<usize>,
    pub action: Action,
}

pub(crate) enum Action {
    Source(Endpoint),
    Rules(Box<RuleStep>),
    Sql { columns: Columns, query: Excerpt },
    Destination { endpoint: Endpoint, columns: Option<Columns> },
}

/// Names, and types as SQL spells them.
pub(crate) type Columns = Vec<(Excerpt, Excerpt)>;
pub(crate) type Settings = BTreeMap<String, Setting>;

#[derive(Clone)]
pub(crate) struct Setting {
    /// Its `${…}` are not yet filled in.
    pub value: String,
    /// Of its name.
    pub span: Span,
}

pub(crate) enum Endpoint {
    /// A preset that is not known has no settings.
    Kafka {
        topic: String,
        settings: Option<Settings>,
    },
    File(PathBuf),
    Table(TableName),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Json,
    Xml,
    Text,
}

pub(crate) struct RuleStep {
    pub rules: Excerpt,
    pub input: Format,
    pub output: Format,
    /// As JSON.
    pub environment: String,
    pub keeps_cache: bool,
    pub database: Option<Database>,
    pub aggregation: Option<Aggregation>,
}

pub(crate) struct Database {
    /// The preset's, or else the step's.
    pub name: String,
    /// `None` for a preset that is not known.
    pub settings: Option<Settings>,
    pub statements: Vec<(Excerpt, Excerpt)>,
    pub policy: Policy,
}

/// How statements are run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Policy {
    pub timeout: Duration,
    pub retries: u32,
    pub interval: Duration,
    pub multiplier: f64,
    pub casts: bool,
}

impl Policy {
    /// The waits before each retry.
    pub fn waits(self) -> impl Iterator<Item = Duration> {
        let seconds = move |retry: u32| self.interval.as_secs_f64() * self.multiplier.powf(retry.into()).min(1e9);
        (0..self.retries).map(move |retry| Duration::from_secs_f64(seconds(retry).min(60.0)))
    }
}

pub(crate) struct Aggregation {
    /// Rules that set `OUT`.
    pub key: Option<Excerpt>,
    pub count: Option<usize>,
    pub rule: Option<Excerpt>,
    pub timeout: Option<Duration>,
}

/// Where the presets are.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Presets<'p> {
    /// In this file, or else in the project's own.
    Required(Option<&'p Path>),
    /// In the project's own file. If it has none, they are left unknown.
    Optional,
}

fn read_yaml<T: serde::de::DeserializeOwned + Default>(path: &Path) -> Result<(Arc<Source>, T)> {
    let source = Source::read(path, |_| encoding_rs::UTF_8)?;
    let read = from_yaml(&source.text, |range| source.span(range))?;
    Ok((source, read))
}

impl Flow {
    pub fn read(path: &Path, presets: Presets<'_>, project: &Project) -> Result<Self> {
        let (source, file): (_, written::FlowFile) = read_yaml(path)?;
        let flow = file.flow.ok_or_else(|| source.span(0..1).error("a flow's file starts with `flow:`"))?;
        let defaults = match presets {
            Presets::Required(Some(path)) => Some(path.to_owned()),
            _ => Some(project.flow_defaults()).filter(|path| path.is_file()),
        };
        let defaults = defaults.map(|path| read_yaml::<written::DefaultsFile>(&path)).transpose()?;
        let needs_presets = defaults.is_some() || matches!(presets, Presets::Required(_));
        let reader = steps::Reader { source: &source, path, project, defaults: defaults.as_ref(), needs_presets };
        let name = reader.text(&flow.name);
        if name.trim().is_empty() || flow.steps.len() > MAX_STEPS {
            return Err(name.error(format!("a flow needs a name, and has at most {MAX_STEPS} steps")));
        }
        let commit_interval = reader.milliseconds(&flow.commit_interval, "commitInterval")?;
        Ok(Self {
            name: name.to_string(),
            path: path.to_owned(),
            commit_interval: commit_interval.unwrap_or(Duration::from_secs(1)),
            steps: wiring::ordered(&flow.steps, &name, &reader)?,
        })
    }

    /// Whether the file has a flow of that name.
    pub fn is_named(path: &Path, name: &str) -> bool {
        read_yaml::<written::FlowFile>(path).is_ok_and(|(_, file)| file.flow.is_some_and(|flow| &*flow.name == name))
    }

    pub fn sources(&self) -> impl Iterator<Item = (usize, &Endpoint)> {
        self.steps.iter().enumerate().filter_map(|(position, step)| match &step.action {
            Action::Source(endpoint) => Some((position, endpoint)),
            _ => None,
        })
    }

    pub fn destinations(&self) -> impl Iterator<Item = (usize, &Endpoint)> {
        self.steps.iter().enumerate().filter_map(|(position, step)| match &step.action {
            Action::Destination { endpoint, .. } => Some((position, endpoint)),
            _ => None,
        })
    }

    /// The steps whose `destination` this one is.
    pub fn feeders(&self, step: usize) -> impl Iterator<Item = usize> {
        (0..step).filter(move |&earlier| self.steps[earlier].next.contains(&step))
    }

    /// What it has read from other files than its own and the presets'.
    pub fn other_texts(&self) -> impl Iterator<Item = &str> {
        let all =
            self.steps.iter().filter_map(|step| if let Action::Rules(own) = &step.action { Some(own) } else { None });
        all.flat_map(|own| {
            let side = own.aggregation.iter().flat_map(|own| own.key.iter().chain(&own.rule));
            side.chain([&own.rules]).map(Excerpt::as_str).chain([own.environment.as_str()])
        })
    }

    /// In the catalog, and not in a consumer group.
    pub fn keeps_positions(&self) -> bool {
        self.has_state() || self.sources().any(|(_, source)| matches!(source, Endpoint::File(_)))
    }

    /// Whether it stores anything that must agree with its positions.
    pub fn has_state(&self) -> bool {
        self.steps.iter().any(|step| match &step.action {
            Action::Rules(rules) => rules.keeps_cache || rules.aggregation.is_some(),
            Action::Destination { endpoint, .. } => matches!(endpoint, Endpoint::Table(_)),
            _ => false,
        })
    }
}

impl Project {
    pub fn flow_defaults(&self) -> PathBuf {
        self.root.join("flows/defaults.yaml")
    }

    /// The YAML files under `flows/`, less those of presets and of variables.
    pub fn flow_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.files_under("flows", &["yaml", "yml"])?;
        files.retain(|path| is_flow_file(path));
        Ok(files)
    }

    /// A flow by its path, or by its name under `flows/`.
    pub fn flow(&self, target: &str) -> Option<PathBuf> {
        let candidates =
            [PathBuf::from(target), self.root.join(target), self.root.join(format!("flows/{target}.yaml"))];
        let is_yaml = |path: &PathBuf| path.extension().is_some_and(|found| found == "yaml" || found == "yml");
        candidates.into_iter().find(|path| is_yaml(path) && is_flow_file(path))
    }
}

/// By its text and not by parsing it, so that a broken one still counts.
fn is_flow_file(path: &Path) -> bool {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        // As the first key, or at the start of a line.
        Regex::new(r#"(?m)(?:\A(?:[\s{]|#.*$|---)*|^)["']?flow["']?\s*:"#).expect("the pattern is fixed")
    });
    path.is_file() && Source::read(path, |_| encoding_rs::UTF_8).is_ok_and(|source| ROOT.is_match(&source.text))
}

/// For a preset that was left unknown.
pub(crate) fn no_preset(step: &Step) -> Error {
    step.name.error(format!("the preset of `{}` is not known", &*step.name)).with_hint("give --defaults FILE")
}
