//! `pipelines/NAME.yaml`: steps, and the edges that their author has drawn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::params::Params;
use super::transforms::name_of;
use super::yaml::{Entries, Text, from_yaml};
use super::{Project, Schedule};
use crate::error::{Error, Excerpt, Result, Source, shown_path};

const MAX_STEPS: usize = 10_000;
/// Each error is drawn from the whole file, and nobody reads thousands.
pub(crate) const MAX_FAULTS: usize = 100;
const MAX_RETRIES: u32 = 100;
const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Pipeline {
    pub name: String,
    pub params: Params,
    pub schedule: Option<Schedule>,
    pub is_atomic: bool,
    /// How many steps may run at once.
    pub parallel: Option<usize>,
    pub timeout: Option<Duration>,
    /// In the order of the file.
    pub steps: Vec<Step>,
    /// All that is wrong with it. A pipeline with faults cannot be planned.
    pub faults: Vec<Error>,
}

pub(crate) struct Step {
    pub name: Excerpt,
    pub action: Action,
    pub after: Vec<Edge>,
    pub retries: u32,
    /// Before the first retry. It doubles with each.
    pub retry_delay: Duration,
    /// Of each attempt.
    pub timeout: Option<Duration>,
    /// Whether one of the pipeline's faults is its own.
    pub has_fault: bool,
}

pub(crate) enum Action {
    Transform(Excerpt),
    Model(Excerpt),
    Graph { name: Excerpt, params: Vec<(String, Excerpt)> },
    Compute { sql: Excerpt, connection: Option<Excerpt> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edge {
    /// The position of the step that it comes from.
    pub from: usize,
    /// The branch codes that pass. None lets all pass.
    pub branches: Vec<i64>,
    /// Whether it was found from what the steps read and write, and not written under `after`.
    pub is_found: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    // These three are read with those of all other definitions, in `definitions`.
    #[serde(rename = "id")]
    _id: Option<u32>,
    #[serde(rename = "owner")]
    _owner: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(alias = "schedule_cron")]
    schedule: Option<Text>,
    timezone: Option<Text>,
    params: Params,
    publish: Publish,
    parallel: Option<std::num::NonZeroU16>,
    timeout: Option<Text>,
    retries: Option<u32>,
    retry_delay: Option<Text>,
    steps: Entries<WrittenStep>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Publish {
    #[default]
    Each,
    Atomic,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a step such as {transform: NAME}")]
struct WrittenStep {
    transform: Option<Text>,
    model: Option<Text>,
    graph: Option<Text>,
    compute: Option<Text>,
    connection: Option<Text>,
    params: Entries<Text>,
    after: Inputs,
    retries: Option<u32>,
    retry_delay: Option<Text>,
    timeout: Option<Text>,
    /// Where an editor draws it.
    #[serde(rename = "position")]
    _position: Option<[f64; 2]>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

/// A name, `{step, branch}`, or a list of those.
#[derive(Default)]
struct Inputs(Vec<Input>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    step: Text,
    #[serde(default, deserialize_with = "present")]
    branch: Option<serde_json::Value>,
}

/// An empty `branch:` is a slip, and must not let every code pass.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<serde_json::Value>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Inputs;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("the name of a step, {step: NAME, branch: [CODE]}, or a list of those")
            }

            fn visit_unit<E>(self) -> Result<Inputs, E> {
                Ok(Inputs::default())
            }

            fn visit_u64<E: serde::de::Error>(self, name: u64) -> Result<Inputs, E> {
                self.visit_str(&name.to_string())
            }

            fn visit_str<E>(self, name: &str) -> Result<Inputs, E> {
                Ok(Inputs(vec![Input { step: name.to_owned().into(), branch: None }]))
            }

            fn visit_borrowed_str<E: serde::de::Error>(self, name: &'de str) -> Result<Inputs, E> {
                let step = Text::deserialize(serde::de::value::BorrowedStrDeserializer::<E>::new(name))?;
                Ok(Inputs(vec![Input { step, branch: None }]))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Inputs, A::Error> {
                Ok(Inputs(vec![Input::deserialize(MapAccessDeserializer::new(map))?]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Inputs, A::Error> {
                let items = Vec::<Inputs>::deserialize(SeqAccessDeserializer::new(items))?;
                Ok(Inputs(items.into_iter().flat_map(|item| item.0).collect()))
            }
        }
        deserializer.deserialize_any(Reader)
    }
}

impl Pipeline {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&name_of(path), &Source::read(path, |_| encoding_rs::UTF_8)?)
    }

    /// Fails only if the YAML has another shape. What else is wrong is in `faults`.
    pub fn parse(name: &str, source: &Arc<Source>) -> Result<Self> {
        let written: Written = from_yaml(&source.text, |range| source.span(range))?;
        let entries = &written.steps.0;
        if !(1..=MAX_STEPS).contains(&entries.len()) {
            let message = format!("a pipeline has 1 to {MAX_STEPS} entries under `steps`, not {}", entries.len());
            return Err(source.span(0..0).error(message).in_field("steps"));
        }
        let mut reader = Reader { source, written: &written, positions: HashMap::new(), faults: Vec::new() };
        for (position, (name, _)) in entries.iter().enumerate() {
            reader.positions.entry(name.to_lowercase()).or_insert(position);
        }
        let schedule = Schedule::of(written.schedule.as_deref(), written.timezone.as_deref()).unwrap_or_else(|error| {
            let text = if error.field() == Some("timezone") { &written.timezone } else { &written.schedule };
            reader.faults.push(text.iter().fold(error, |error, text| error.at(&text.excerpt(source).span())));
            None
        });
        let (timeout, retry_delay) =
            (reader.duration(&written.timeout, "timeout"), reader.duration(&written.retry_delay, "retry_delay"));
        let steps = (0..entries.len()).map(|position| reader.step(position, retry_delay)).collect();
        reader.faults.truncate(MAX_FAULTS);
        Ok(Self {
            name: name.to_owned(),
            schedule,
            is_atomic: written.publish == Publish::Atomic,
            parallel: written.parallel.map(|count| count.get().into()),
            timeout,
            steps,
            faults: reader.faults,
            params: written.params,
        })
    }
}

struct Reader<'r> {
    source: &'r Arc<Source>,
    written: &'r Written,
    /// By the steps' names in lower case.
    positions: HashMap<String, usize>,
    faults: Vec<Error>,
}

impl Reader<'_> {
    fn refuse(&mut self, at: &Text, field: String, message: impl Into<String>) {
        self.faults.push(at.excerpt(self.source).error(message).in_field(field));
    }

    fn duration(&mut self, text: &Option<Text>, field: &str) -> Option<Duration> {
        const LONGEST: Duration = Duration::from_secs(366 * 86_400);
        let text = text.as_ref()?;
        let length = crate::text::interval::duration(text)
            .filter(|length| *length <= LONGEST && !(length.is_zero() && field.ends_with("timeout")));
        if length.is_none() {
            let message = format!("expected a time such as `10 minutes`, of at most a year, not `{}`", &**text);
            self.refuse(text, field.to_owned(), message);
        }
        length
    }

    fn step(&mut self, position: usize, retry_delay: Option<Duration>) -> Step {
        let ((name, step), earlier_faults) = (&self.written.steps.0[position], self.faults.len());
        if self.positions[&name.to_lowercase()] != position {
            self.refuse(name, format!("steps.{}", &**name), format!("two steps are named `{}`", &**name));
        }
        let (field, source) = (|setting: &str| format!("steps.{}.{setting}", &**name), self.source);
        let excerpt = |text: &Text| text.excerpt(source);
        let params = step.params.0.iter().map(|(name, value)| (name.to_string(), excerpt(value))).collect();
        let action = match (&step.transform, &step.model, &step.graph, &step.compute) {
            (Some(name), None, None, None) => Action::Transform(excerpt(name)),
            (None, Some(name), None, None) => Action::Model(excerpt(name)),
            (None, None, Some(name), None) => Action::Graph { name: excerpt(name), params },
            (None, None, None, Some(sql)) => {
                Action::Compute { sql: excerpt(sql), connection: step.connection.as_ref().map(excerpt) }
            }
            _ => {
                let message = "a step has exactly one of `transform`, `graph`, `model` and `compute`";
                self.refuse(name, format!("steps.{}", &**name), message);
                Action::Compute { sql: excerpt(name), connection: None }
            }
        };
        if let Some(connection) = step.connection.as_ref().filter(|_| step.compute.is_none()) {
            self.refuse(connection, field("connection"), "only a compute step has a `connection`");
        }
        if let Some((param, _)) = step.params.0.first().filter(|_| step.graph.is_none()) {
            self.refuse(param, field("params"), "only a graph step has `params`; others see the pipeline's own");
        }
        let retries = step.retries.or(self.written.retries).unwrap_or(0);
        if retries > MAX_RETRIES {
            self.refuse(name, field("retries"), format!("a step has at most {MAX_RETRIES} retries, the limit"));
        }
        let mut after: Vec<Edge> = Vec::new();
        for input in &step.after.0 {
            match self.edge(input) {
                Ok(edge) => after.push(edge),
                Err(error) => self.faults.push(error.at(&excerpt(&input.step).span()).in_field(field("after"))),
            }
        }
        Step {
            name: excerpt(name),
            action,
            after,
            retries,
            retry_delay: (self.duration(&step.retry_delay, &field("retry_delay")).or(retry_delay))
                .unwrap_or(DEFAULT_RETRY_DELAY),
            timeout: self.duration(&step.timeout, &field("timeout")),
            has_fault: self.faults.len() > earlier_faults,
        }
    }

    fn edge(&self, Input { step, branch }: &Input) -> Result<Edge> {
        let entries = &self.written.steps.0;
        let from = *self.positions.get(&step.to_lowercase()).ok_or_else(|| {
            // Each suggestion compares all names.
            let known = entries.iter().map(|(name, _)| &**name).filter(|_| self.faults.len() < 20);
            Error::invalid(format!("unknown step `{}`", &**step)).suggesting(step, known)
        })?;
        let codes = match branch {
            None => &[][..],
            Some(_) if entries[from].1.compute.is_none() => {
                return Err(Error::invalid(format!("`{}` is not a compute step, so it gives no branch", &**step)));
            }
            Some(serde_json::Value::Array(codes)) if !codes.is_empty() => codes,
            Some(code) => std::slice::from_ref(code),
        };
        let code = |code: &serde_json::Value| {
            let refusal = || Error::invalid(format!("a branch code is a whole number of 0 or more, not {code}"));
            code.as_i64().filter(|code| *code >= 0).ok_or_else(refusal)
        };
        Ok(Edge { from, branches: codes.iter().map(code).collect::<Result<_>>()?, is_found: false })
    }
}

impl Action {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Transform(_) => "transform",
            Self::Model(_) => "model",
            Self::Graph { .. } => "graph",
            Self::Compute { .. } => "compute",
        }
    }
}

impl Step {
    /// Points an error at this step, unless it has a more exact place.
    pub fn blame(&self, error: Error) -> Error {
        let setting = match (error.field(), &self.action) {
            (Some("connection"), Action::Compute { .. }) => "connection",
            (Some("params"), Action::Graph { .. }) => "params",
            _ => self.action.kind(),
        };
        error.without_field().at(&self.name.span()).in_field(format!("steps.{}.{setting}", self.name))
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pipeline").field(&self.name).finish()
    }
}

impl Project {
    pub fn pipeline_files(&self) -> Result<Vec<PathBuf>> {
        self.files_under("pipelines", &["yaml", "yml"])
    }

    /// By its name, in any letter case, or by its path.
    pub fn pipeline(&self, target: &str) -> Result<Option<PathBuf>> {
        let paths = [PathBuf::from(target), self.root.join(target)].map(|path| path.canonicalize().ok());
        let is_meant = |file: &&PathBuf| {
            name_of(file).to_lowercase() == target.to_lowercase()
                || (target.contains('.')
                    && paths.iter().flatten().any(|path| file.canonicalize().is_ok_and(|own| own == *path)))
        };
        match self.pipeline_files()?.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            [one, other, ..] => {
                Err(Error::invalid(format!("both {} and {} are named `{target}`", shown_path(one), shown_path(other))))
            }
        }
    }
}
