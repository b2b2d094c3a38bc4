//! Starting, following and stopping one run.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::WriterBuilder;
use datafusion::arrow::json::writer::LineDelimited;
use futures::{TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::history::RunSummary;
use super::instant;
use crate::connect::ipc;
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{self, Status};
use crate::job::Job;
use crate::planner::pipelines::BRANCH;
use crate::project::definitions::Kind;
use crate::project::params::Given;
use crate::server::http::reply::{Problem, Reply};
use crate::server::http::route::{Call, Nothing};
use crate::storage::{RunRow, StepRow, Trigger};

const EVENT_POLL: Duration = Duration::from_millis(100);

/// As text, so that a decimal keeps its digits.
type Context = BTreeMap<String, Box<RawValue>>;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Run {
    #[serde(flatten)]
    summary: RunSummary,
    /// The rows that all its steps wrote.
    rows: i64,
    /// The fields that its compute steps made.
    #[schemars(with = "Map<String, Value>")]
    context: Context,
    steps: Vec<Step>,
    /// For a failed pipeline: `due`, `sending`, `sent`, or why that failed. Null if nobody is to be told.
    notification: Option<String>,
    /// In the reply that starts a transform or a model: its table.
    table_ref: Option<String>,
    /// In the reply that waits for it.
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Step {
    name: String,
    /// In a pipeline: `transform`, `model`, `graph` or `compute`.
    kind: Option<String>,
    /// The definition that it runs.
    subject: Option<String>,
    status: String,
    /// Why it did not succeed, or that an earlier run has done it.
    reason: Option<String>,
    branch: Option<i64>,
    attempts: Option<u32>,
    rows: i64,
    rows_read: i64,
    rows_rejected: i64,
    started_at: Option<String>,
    duration_ms: Option<i64>,
}

impl Step {
    fn of(step: StepRow) -> Self {
        Self {
            duration_ms: (!["pending", "running"].contains(&step.status.as_str())).then_some(step.elapsed_ms),
            subject: Some(step.subject).filter(|subject| step.kind.is_some() && !subject.is_empty()),
            name: step.name,
            kind: step.kind,
            status: step.status,
            reason: step.reason,
            branch: step.branch,
            attempts: step.attempts,
            rows: step.rows_written,
            rows_read: step.rows_read,
            rows_rejected: step.rows_rejected,
            started_at: step.started_at.map(instant),
        }
    }
}

impl Run {
    pub(super) fn of((run, steps): (RunRow, Vec<StepRow>)) -> Result<Self> {
        let mut context = Context::new();
        for row in steps.iter().filter_map(|step| step.context.as_ref()) {
            context.extend(fields_of(&ipc::decode(row)?)?);
        }
        context.remove(BRANCH);
        let (notification, mut summary) = (run.notice.clone(), RunSummary::of(run));
        summary.error = summary.error.or_else(|| StepRow::first_failure(&steps)?.reason.clone());
        let rows = steps.iter().map(|step| step.rows_written).sum();
        let steps = steps.into_iter().map(Step::of).collect();
        Ok(Self { summary, rows, context, steps, notification, table_ref: None, warnings: Vec::new() })
    }
}

/// A value that JSON cannot hold is given as text.
fn fields_of(row: &RecordBatch) -> Result<Context> {
    let as_json = |column: usize| {
        let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
        writer.write(&row.project(&[column]).ok()?).ok()?;
        serde_json::from_slice::<Context>(&writer.into_inner()).ok()?.into_values().next()
    };
    let field = |(column, field): (usize, &datafusion::arrow::datatypes::FieldRef)| {
        let as_text = || {
            let text = datafusion::arrow::util::display::array_value_to_string(row.column(column), 0)?;
            serde_json::value::to_raw_value(&text).map_err(|cause| Error::internal(cause.to_string()))
        };
        Ok((field.name().to_lowercase(), as_json(column).map_or_else(as_text, Ok)?))
    };
    row.schema_ref().fields().iter().enumerate().map(field).collect()
}

async fn recorded(engine: &Engine, run: i64) -> Result<Run> {
    engine.aside(move |engine| Run::of(engine.recorded_run(run)?)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manner {
    /// Answers 202 as soon as the run has its number.
    r#async: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Start {
    /// Each a string, a number or a boolean, as it is declared.
    params: Option<Map<String, Value>>,
    /// Builds incremental tables anew.
    full_refresh: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retry {
    /// Must be true.
    confirm: bool,
    /// In place of those of the earlier run.
    params: Option<Map<String, Value>>,
    /// Leaves out the steps that had succeeded.
    resume: Option<bool>,
}

pub(crate) async fn run(call: Call, manner: Manner, start: Start) -> Result<Reply<Run>> {
    let (kind, reference, given) = (call.kind, call.part("id"), Given::typed(start.params.unwrap_or_default()));
    let compile = move |engine: &Engine| {
        let job = engine.job_of(&engine.definition(kind, &reference)?.card, &given)?;
        Ok(job.full_refresh(start.full_refresh == Some(true)))
    };
    launch(call, manner, compile).await
}

pub(crate) async fn retry(call: Call, manner: Manner, retry: Retry) -> Result<Reply<Run>> {
    let (reference, run) = (call.part("id"), call.run_id()?);
    let compile = move |engine: &Engine| {
        run_of_pipeline(engine, &reference, run)?;
        if !retry.confirm {
            return Err(Error::invalid("a retry runs the pipeline again: send `\"confirm\": true`").in_field("confirm"));
        }
        Ok(engine.retry_job(run, &Given::typed(retry.params.unwrap_or_default()))?.resume(retry.resume == Some(true)))
    };
    launch(call, manner, compile).await
}

/// The run goes on if its client hangs up.
async fn launch(
    call: Call,
    manner: Manner,
    compile: impl FnOnce(&Engine) -> Result<Job> + Send + 'static,
) -> Result<Reply<Run>> {
    let (Call { api, engine, progress, .. }, waits) = (&call, manner.r#async != Some(true));
    let place = api.admission.place(None, progress)?;
    let begin =
        |engine: &Engine| compile(engine).and_then(|job| Ok((exec::begin(&job, Trigger::Api, &engine.0)?, job)));
    let (record, job) = engine.aside(begin).await?;
    let (id, is_pipeline) = (record.id, job.pipeline.is_some());
    let of_transform = || Some(job.steps.first()?.transform.clone()?.ok()?.target.clone());
    let table_ref = job.model.as_ref().map(|model| model.table()).or_else(of_transform).map(|table| table.to_string());
    let (own, progress) = (engine.clone(), progress.clone());
    let task = api.admission.spawn(async move {
        let _place = place;
        own.perform(&job, record, &progress).await
    });
    if !waits {
        return Ok(Reply::json(Run { table_ref, ..recorded(engine, id).await? }).with_status(StatusCode::ACCEPTED));
    }
    let report = task.await??;
    // A pipeline answers 200 whatever its steps did. Anything else fails its request, so that `curl --fail` stops.
    if let Some(error) = report.steps.iter().find_map(|step| step.error.clone()).filter(|_| !is_pipeline) {
        let mut problem = match error.kind() {
            ErrorKind::Denied => error.into(),
            _ => Problem::of_all(StatusCode::UNPROCESSABLE_ENTITY, "run_failed", &[error]),
        };
        (problem.run_id, problem.status) = (Some(id), Some(report.status.as_str().to_owned()));
        return Ok(Reply::other(problem));
    }
    let warnings = report.steps.into_iter().flat_map(|step| step.warnings).collect();
    Ok(Reply::json(Run { table_ref, warnings, ..recorded(engine, id).await? }))
}

fn run_of_pipeline(engine: &Engine, reference: &str, run: i64) -> Result<(RunRow, Vec<StepRow>)> {
    let entry = engine.entry_of(Kind::Pipeline, reference)?;
    let found = engine.0.catalog.run(run)?.filter(|(run, _)| run.definition == Some(entry.key));
    found.ok_or_else(|| Error::not_found(format!("the pipeline `{}` has no run {run}", entry.name)))
}

pub(crate) async fn read_of_pipeline(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Run>> {
    let (reference, run) = (call.part("id"), call.run_id()?);
    call.engine.aside(move |engine| Run::of(run_of_pipeline(engine, &reference, run)?)).await.map(Reply::json)
}

pub(crate) async fn read(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Run>> {
    recorded(&call.engine, call.run_id()?).await.map(Reply::json)
}

pub(crate) async fn cancel(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Run>> {
    let run = call.run_id()?;
    call.engine.aside(move |engine| engine.cancel_run(run)).await?;
    Ok(Reply::json(recorded(&call.engine, run).await?).with_status(StatusCode::ACCEPTED))
}

/// It reads the history, so it follows the runs of other processes too.
pub(crate) async fn events(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let (run, engine) = (call.run_id()?, call.engine);
    recorded(&engine, run).await?;
    let next = move |told: Option<Vec<StepRow>>| {
        let engine = engine.clone();
        async move {
            let Some(told) = told else { return Ok(None) };
            tokio::time::sleep(EVENT_POLL).await;
            let (events, told) = tokio::task::spawn_blocking(move || news(engine.recorded_run(run)?, &told)).await??;
            Ok::<_, Error>(Some((stream::iter(events.into_iter().map(Ok::<_, Error>)), told)))
        }
    };
    Ok(Reply::other(
        Sse::new(stream::try_unfold(Some(Vec::new()), next).try_flatten()).keep_alive(KeepAlive::default()),
    ))
}

/// With the steps as they now stand, unless the run has ended.
fn news((run, steps): (RunRow, Vec<StepRow>), told: &[StepRow]) -> Result<(Vec<Event>, Option<Vec<StepRow>>)> {
    let failed = |cause: axum::Error| Error::internal(cause.to_string());
    let changed = steps.iter().enumerate().filter(|(position, step)| told.get(*position) != Some(step));
    let events =
        changed.map(|(_, step)| Event::default().event("step").json_data(Step::of(step.clone())).map_err(failed));
    let mut events: Vec<Event> = events.collect::<Result<_>>()?;
    if run.status == Status::Running.as_str() {
        return Ok((events, Some(steps)));
    }
    events.push(Event::default().event("end").json_data(Run::of((run, steps))?).map_err(failed)?);
    Ok((events, None))
}
