//! `pipelines/NAME.yaml`: steps, and the edges that their author has drawn.

mod reader;
mod written;

use std::path::PathBuf;
use std::time::Duration;

use super::params::Params;
use super::transforms::name_of;
use super::{Project, Schedule};
use crate::error::{Error, Excerpt, Result, shown_path};

/// Each error is drawn from the whole file, and nobody reads thousands.
pub(crate) const MAX_FAULTS: usize = 100;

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
