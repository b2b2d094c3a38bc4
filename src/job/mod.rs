//! What every planner makes and the executor runs: steps, each a list of logical plans and where their rows go.

mod database;
mod fence;
mod mode;
mod pipeline;
mod runs;
mod sequence;
mod spool;
mod target;

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::logical_expr::{Expr, LogicalPlan, Projection};

pub(crate) use database::{Action, DatabaseTarget};
pub(crate) use fence::{Fence, fence};
pub use mode::RunMode;
pub(crate) use pipeline::{Pipeline, PipelineStep, Positions, Task};
pub(crate) use runs::{Direction, POSITION, REMAINING, RUN, RunRules, Runs};
pub(crate) use sequence::Sequence;
pub(crate) use spool::{SpoolId, SpoolSource};
pub(crate) use target::{OutputFile, Parts, Tag, Target};

use crate::connect::files::FilePattern;
pub(crate) use crate::error::Secrets;
use crate::error::{Error, Result, Span};
use crate::project::TableName;
use crate::project::definitions::Kind;
use crate::project::models::Model;
use crate::project::params::Given;
use crate::project::transforms::Transform;

/// A compiled definition, ready to run or to explain. Compiling reads no rows and writes nothing.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// What the history calls it.
    pub(crate) name: String,
    /// Each step comes after those that it waits for.
    pub(crate) steps: Vec<Step>,
    pub(crate) warnings: Vec<String>,
    /// Values that must not be shown.
    pub(crate) secrets: Secrets,
    pub(crate) is_full_refresh: bool,
    pub(crate) is_atomic: bool,
    /// What its one step runs, in place of sinks.
    pub(crate) model: Option<Arc<Model>>,
    pub(crate) mode: RunMode,
    /// What its steps run, in place of sinks.
    pub(crate) pipeline: Option<Arc<Pipeline>>,
    /// For the placeholders of transforms or of a pipeline.
    pub(crate) given: Given,
    pub(crate) retry: Option<Retry>,
}

/// The earlier run of a pipeline that a job repeats.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Retry {
    pub of: i64,
    /// Whether the steps that succeeded then count as done.
    pub resumes: bool,
}

impl Job {
    /// The names of the steps, each after those that it waits for.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|step| step.name.as_str())
    }

    /// What the compiler noticed that does not stop a run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Builds incremental tables anew, from all of their input.
    #[must_use]
    pub fn full_refresh(self, is_full_refresh: bool) -> Self {
        Self { is_full_refresh, ..self }
    }

    /// Publishes all the job's tables in one commit, or none. A job that writes files cannot run so.
    #[must_use]
    pub fn atomic(self, is_atomic: bool) -> Self {
        Self { is_atomic, ..self }
    }

    /// Sets how a model runs. Any other job runs only in full.
    #[must_use]
    pub fn mode(self, mode: RunMode) -> Self {
        Self { mode, ..self }
    }

    pub(crate) fn of_model(model: Arc<Model>) -> Self {
        Self { name: model.name.clone(), steps: vec![Step::named(&model.name)], model: Some(model), ..Self::default() }
    }

    /// Makes a job of [`Engine::compile_retry`](crate::Engine::compile_retry) leave out the steps that had succeeded.
    #[must_use]
    pub fn resume(self, resumes: bool) -> Self {
        Self { retry: self.retry.map(|retry| Retry { resumes, ..retry }), ..self }
    }

    /// The tables of its one commit, if it is atomic.
    pub(crate) fn atomic_targets(&self) -> Result<Option<BTreeSet<TableName>>> {
        if !self.is_atomic && self.pipeline.as_ref().is_none_or(|pipeline| !pipeline.definition.is_atomic) {
            return Ok(None);
        }
        let refusal = |what: String| {
            Error::invalid(format!("an atomic run covers stored tables only, but {what}")).in_field("publish")
        };
        let mut targets: BTreeSet<_> =
            self.steps.iter().filter_map(|step| Some(step.transform.clone()?.ok()?.target.clone())).collect();
        for (step, pipeline) in
            self.pipeline.iter().flat_map(|pipeline| pipeline.steps.iter().map(move |step| (step, pipeline)))
        {
            let written = &pipeline.definition.steps[step.written];
            match &step.task {
                Ok(Task::Transform { planned, .. }) => drop(targets.insert(planned.target.clone())),
                Ok(Task::Model(_) | Task::Graph(_)) => {
                    return Err(
                        refusal(format!("`{}` is a {}", written.name, written.action.kind())).at(&written.name.span())
                    );
                }
                _ => {}
            }
        }
        match targets.iter().find(|table| table.connection.is_some()) {
            Some(remote) => Err(refusal(format!("`{remote}` is in a connection"))),
            None => Ok(Some(targets)),
        }
    }

    /// The one definition that it runs, whose history it joins.
    pub(crate) fn definition(&self) -> Option<(Kind, &str)> {
        match (&self.pipeline, &self.model, &self.steps[..]) {
            (Some(_), ..) => Some((Kind::Pipeline, &self.name)),
            (_, Some(_), _) => Some((Kind::Model, &self.name)),
            (.., [Step { name, transform: Some(_), .. }]) => Some((Kind::Transform, name)),
            _ => None,
        }
    }

    pub(crate) fn has_transforms(&self) -> bool {
        self.steps.iter().any(|step| step.transform.is_some())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub name: String,
    /// The indexes of the steps that must succeed first.
    pub after: Vec<usize>,
    /// Run in this order, so a spool is filled before it is read.
    pub sinks: Vec<Sink>,
    pub readers: Vec<Reader>,
    /// Those that its scripts use, and that a file keeps from run to run.
    pub sequences: Vec<Sequence>,
    /// In place of sinks. It is planned when the step starts.
    pub transform: Option<Result<Arc<Transform>>>,
}

impl Step {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            after: Vec::new(),
            sinks: Vec::new(),
            readers: Vec::new(),
            sequences: Vec::new(),
            transform: None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Reader {
    pub name: String,
    pub files: Vec<FilePattern>,
    /// A scan, if the files must be checked to their end even when no sink needs all their rows.
    pub check: Option<LogicalPlan>,
}

#[derive(Debug, Clone)]
pub(crate) struct Sink {
    pub name: String,
    pub plan: LogicalPlan,
    /// Whether the plan runs as one ordered stream. If not, DataFusion may partition it.
    pub keeps_order: bool,
    pub target: Target,
    pub span: Span,
}

/// A projection of exactly these expressions, without the builder's search for each column's qualifier.
pub(crate) fn project(input: LogicalPlan, exprs: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(exprs.into_iter().collect(), Arc::new(input))?))
}
