//! Starting runs of single definitions, and repeating and stopping those of the history.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, UInt64Array};

use super::definitions::Definition;
use super::sql::texts;
use super::{Answer, Engine, Rows, on_deep_stack, polled_deeply};
use crate::access::Role;
use crate::error::{Error, Result};
use crate::exec::{self, Progress, RunReport, Status, StepReport};
use crate::job::{Job, Retry};
use crate::planner::graph;
use crate::planner::sql::RunCommand;
use crate::project::definitions::{Card, Kind};
use crate::project::models::Model;
use crate::project::params::Given;
use crate::project::pipelines::Pipeline;
use crate::storage::{OpenRun, RunRow, StepRow};

impl Engine {
    /// Compiles the pipeline of an earlier run as it is today, with that run's parameters, or with these in their place.
    pub fn compile_retry(&self, run: i64, parameters: &BTreeMap<String, String>) -> Result<Job> {
        on_deep_stack(|| self.retry_job(run, &Given::texts(parameters)))
    }

    /// Asks a run to stop, whichever process has it. It ends as `cancelled` a moment later.
    pub fn cancel_run(&self, run: i64) -> Result<()> {
        match self.recorded_run(run)?.0 {
            found if found.status == Status::Running.as_str() => self.0.catalog.ask_to_stop(run),
            found => Err(Error::conflict(format!("run {run} is not running: its status is {}", found.status))),
        }
    }

    /// A caller sees the runs that they have started, and those of their own definitions.
    pub(crate) fn recorded_run(&self, run: i64) -> Result<(RunRow, Vec<StepRow>)> {
        let found = self.0.catalog.run(run)?.ok_or_else(|| Error::not_found(format!("there is no run {run}")))?;
        let caller = self.0.caller.as_ref().filter(|caller| caller.role < Role::Admin);
        match caller.filter(|caller| found.0.caller.as_ref() != Some(&caller.name)) {
            Some(caller) if !self.owns_key(found.0.definition)? => {
                Err(Error::denied(format!("run {run} is not one of `{}`", caller.name)))
            }
            _ => Ok(found),
        }
    }

    pub(crate) fn retry_job(&self, run: i64, given: &Given) -> Result<Job> {
        let (earlier, _) = self.recorded_run(run)?;
        let entry = earlier.definition.map(|key| self.0.catalog.entry(key)).transpose()?.flatten();
        let entry = entry.filter(|entry| entry.kind == Kind::Pipeline.as_str());
        let entry = entry.ok_or_else(|| Error::invalid(format!("run {run} is not that of a pipeline")))?;
        if entry.archive.is_some() {
            return Err(Error::conflict(format!("the pipeline `{}` of run {run} has been deleted", entry.name)));
        }
        if earlier.status == Status::Running.as_str() {
            return Err(Error::conflict(format!("run {run} is still running")));
        }
        let definition = Pipeline::read(&self.definition_named(Kind::Pipeline, &entry.name)?.card.path)?;
        let (mut kept, changed) =
            (Given::typed(earlier.params).known_to(&definition.params), definition.params.values(given)?);
        kept.values.retain(|name, _| !given.has(&name.to_lowercase()));
        kept.values.extend(changed.params_json().into_iter().filter(|(name, _)| given.has(&name.to_lowercase())));
        Ok(Job { retry: Some(Retry { of: run, resumes: false }), ..self.compile_pipeline(definition, &kept)? })
    }

    /// The job of one definition, held to the caller's rights.
    pub(crate) fn job_of(&self, card: &Card, given: &Given) -> Result<Job> {
        let super::Environment { project, dialect, connections, caller, .. } = &*self.0;
        caller.iter().try_for_each(|caller| caller.check_role(Role::Analyst))?;
        match card.kind {
            Kind::Pipeline => self.compile_pipeline(Pipeline::read(&card.path)?, given),
            Kind::Transform => self.transform_job(&[&card.name], given),
            Kind::Model => {
                caller.iter().try_for_each(|caller| caller.check_project("run a model"))?;
                given.values.keys().next().map_or(Ok(()), |name| {
                    Err(Error::invalid(format!("a model takes no parameters, but `{name}` is given"))
                        .in_field("params"))
                })?;
                Ok(Job::of_model(Arc::new(Model::read(&card.path)?)))
            }
            Kind::Graph => {
                caller.iter().try_for_each(|caller| caller.check_role(Role::Admin))?;
                let text = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let texts = given.values.iter().map(|(name, value)| (name.clone(), text(value))).collect();
                graph::compile(&card.path, &texts, &project.root, dialect, &self.vault(), connections)
            }
        }
    }

    /// Runs a job that already has its number.
    pub(crate) async fn perform(&self, job: &Job, record: OpenRun, progress: &Progress) -> Result<RunReport> {
        polled_deeply(exec::perform(job, record, &self.0, progress)).await
    }

    /// A step that fails is the statement's error, so that a script stops there.
    pub(super) async fn run_statement(&self, command: RunCommand, progress: &Progress) -> Result<Answer> {
        let compile = move |engine: &Self| match command {
            RunCommand::Cancel { run } => engine.cancel_run(run).map(|()| None),
            RunCommand::Retry { run, resumes, params } => {
                Ok(Some(engine.retry_job(run, &Given::typed(params))?.resume(resumes)))
            }
            RunCommand::Pipeline { name, params } => {
                let path = match engine.0.caller {
                    None => engine.0.project.pipeline(&name)?,
                    Some(_) => None,
                };
                let found =
                    || engine.definition_named(Kind::Pipeline, &name).map(|Definition { card, .. }| card.path.clone());
                let definition = Pipeline::read(&path.map_or_else(found, Ok)?)?;
                engine.compile_pipeline(definition, &Given::typed(params)).map(Some)
            }
        };
        let Some(job) = self.aside(compile).await? else { return Ok(Answer::Done) };
        let RunReport { run_id, steps, .. } = self.run(&job, progress).await?;
        let run = run_id.unwrap_or_default();
        progress.warn(steps.iter().flat_map(|step| &step.warnings).cloned());
        match steps.iter().find_map(|step| Some((&step.name, step.error.clone()?))) {
            Some((step, error)) => {
                Err(error.map_message(|message| format!("the step `{step}` of run {run}: {message}")))
            }
            None => Ok(Answer::Rows(Rows::of(pipeline_rows(run, &steps)?))),
        }
    }
}

pub(super) fn pipeline_rows(run: i64, steps: &[StepReport]) -> Result<RecordBatch> {
    let columns: [(_, ArrayRef); 6] = [
        ("run_id", Arc::new(Int64Array::from(vec![run; steps.len()]))),
        ("name", texts(steps.iter().map(|step| &step.name))),
        ("status", texts(steps.iter().map(|step| step.status.as_str()))),
        ("rows", Arc::new(UInt64Array::from_iter_values(steps.iter().map(|step| step.rows.written)))),
        ("branch", Arc::new(steps.iter().map(|step| step.branch).collect::<Int64Array>())),
        ("reason", Arc::new(steps.iter().map(|step| step.reason.as_ref()).collect::<StringViewArray>())),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true)))?)
}
