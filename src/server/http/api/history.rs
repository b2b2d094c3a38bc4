//! Pages of runs.

use chrono::{Duration, Local, NaiveDate, NaiveTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Direction, Page, instant, page_size, read_instant};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::project::definitions::Kind;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};
use crate::storage::{RunFilter, RunRow, StepRow};

const STATUSES: [&str; 6] = ["pending", "running", "success", "failed", "skipped", "cancelled"];
const TRIGGERS: [&str; 3] = ["manual", "api", "cron"];
const RUNS_ON_A_PAGE: u64 = 20;
const STEPS_ON_A_PAGE: u64 = 10;

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunSummary {
    run_id: i64,
    /// The same number.
    #[serde(rename = "run-id")]
    run_id_with_dash: i64,
    /// What ran.
    name: String,
    /// `running`, `success`, `failed`, `skipped` or `cancelled`.
    pub(super) status: String,
    /// `manual`, `api` or `cron`.
    trigger: String,
    started_by: Option<String>,
    params: Map<String, Value>,
    /// The run that it repeats or resumes.
    retry_of: Option<i64>,
    started_at: String,
    /// Null while it runs, and if its process died.
    ended_at: Option<String>,
    duration_ms: Option<i64>,
    /// Why it did not succeed.
    pub(super) error: Option<String>,
}

impl RunSummary {
    pub(super) fn last(kind: Kind, key: i64, name: &str, engine: &Engine) -> Result<Option<Self>> {
        let (catalog, first) = (&engine.0.catalog, RunFilter { page: 1, page_size: 1, ..RunFilter::default() });
        Ok(match kind {
            Kind::Pipeline => catalog.runs(Some(key), &first)?.items.pop().map(Self::of),
            Kind::Graph => None,
            _ => catalog.runs_as_step(kind, &[name.to_owned()], &first)?.items.pop().map(|own| StepRun::of(own).run),
        })
    }

    pub(super) fn of(run: RunRow) -> Self {
        Self {
            run_id: run.id,
            run_id_with_dash: run.id,
            name: run.target,
            status: run.status,
            trigger: run.trigger,
            started_by: run.caller,
            params: run.params,
            retry_of: run.retry_of,
            started_at: instant(run.started_at),
            ended_at: run.ended_at.map(instant),
            duration_ms: run.elapsed_ms,
            error: run.reason,
        }
    }
}

/// What one transform or model did in a run, which may have had other steps.
#[derive(Serialize, JsonSchema)]
pub(crate) struct StepRun {
    #[serde(flatten)]
    run: RunSummary,
    rows: i64,
    /// The pipeline whose step it was.
    pipeline: Option<String>,
}

impl StepRun {
    fn of((mut run, step): (RunRow, StepRow)) -> Self {
        let pipeline = step.kind.as_ref().map(|_| run.target.clone());
        let elapsed_ms = (!["pending", "running"].contains(&step.status.as_str())).then_some(step.elapsed_ms);
        if let Some(started_at) = step.started_at {
            (run.started_at, run.ended_at) =
                (started_at, elapsed_ms.map(|elapsed| started_at + Duration::milliseconds(elapsed)));
        }
        let run = RunRow { target: step.subject, status: step.status, reason: step.reason, elapsed_ms, ..run };
        Self { run: RunSummary::of(run), rows: step.rows_written, pipeline }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Filter {
    /// One or several, parted by commas.
    #[schemars(example = &"failed,cancelled")]
    status: Option<String>,
    /// One or several, parted by commas.
    #[schemars(example = &"api,cron")]
    trigger: Option<String>,
    period: Option<Period>,
    /// The earliest start: a time, or a date in the server's zone.
    #[schemars(example = &"2026-10-01")]
    from: Option<String>,
    /// The latest start. A date counts to its end.
    #[schemars(example = &"2036-10-01T12:00:00Z")]
    to: Option<String>,
    /// By default, `started_at`. Unknown durations come last in either direction.
    sort: Option<Order>,
    /// By default, `desc`.
    direction: Option<Direction>,
    page: Option<u64>,
    #[schemars(range(min = 1, max = 1000))]
    page_size: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Period {
    All,
    Today,
    #[serde(rename = "7d")]
    Week,
    #[serde(rename = "30d")]
    Month,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    #[serde(alias = "start")]
    StartedAt,
    #[serde(alias = "duration_ms")]
    Duration,
}

fn choices(given: Option<String>, known: &[&str], field: &str) -> Result<Vec<String>> {
    let mut chosen: Vec<String> =
        given.iter().flat_map(|all| all.split(',')).map(|one| one.trim().to_lowercase()).collect();
    chosen.sort_unstable();
    chosen.dedup();
    match chosen.iter().find(|one| !known.contains(&one.as_str())) {
        Some(other) => {
            Err(Error::invalid(format!("unknown {field} `{other}`")).suggesting(other, known).in_field(field))
        }
        None => Ok(chosen),
    }
}

impl Filter {
    fn read(self, default_size: u64) -> Result<RunFilter> {
        let since = match self.period {
            None | Some(Period::All) => None,
            Some(Period::Today) => Some(read_instant(&Local::now().date_naive().to_string(), "period")?),
            Some(Period::Week) => Some(Utc::now() - Duration::days(7)),
            Some(Period::Month) => Some(Utc::now() - Duration::days(30)),
        };
        let end_of =
            |text: String| match text.parse::<NaiveDate>().ok().zip(NaiveTime::from_hms_micro_opt(23, 59, 59, 999_999))
            {
                Some((date, end)) => read_instant(&date.and_time(end).to_string(), "to"),
                None => read_instant(&text, "to"),
            };
        let (from, to) =
            (self.from.map(|text| read_instant(&text, "from")).transpose()?, self.to.map(end_of).transpose()?);
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(Error::invalid("`from` is later than `to`").in_field("from"));
        }
        Ok(RunFilter {
            statuses: choices(self.status, &STATUSES, "status")?,
            triggers: choices(self.trigger, &TRIGGERS, "trigger")?,
            from: from.max(since),
            to,
            is_by_duration: self.sort == Some(Order::Duration),
            is_ascending: self.direction == Some(Direction::Asc),
            page: self.page.unwrap_or(1),
            page_size: page_size(self.page_size, default_size)?,
        })
    }
}

pub(crate) async fn of_pipeline(call: Call, filter: Filter, _: Nothing) -> Result<Reply<Page<RunSummary>>> {
    let (reference, filter) = (call.part("id"), filter.read(RUNS_ON_A_PAGE)?);
    let search =
        move |engine: &Engine| engine.0.catalog.runs(Some(engine.entry_of(Kind::Pipeline, &reference)?.key), &filter);
    Ok(Reply::json(Page::of(call.engine.aside(search).await?, RunSummary::of)))
}

pub(crate) async fn of_project(call: Call, filter: Filter, _: Nothing) -> Result<Reply<Page<RunSummary>>> {
    let filter = filter.read(RUNS_ON_A_PAGE)?;
    Ok(Reply::json(Page::of(
        call.engine.aside(move |engine| engine.0.catalog.runs(None, &filter)).await?,
        RunSummary::of,
    )))
}

pub(crate) async fn as_step(call: Call, filter: Filter, _: Nothing) -> Result<Reply<Page<StepRun>>> {
    let (kind, reference, filter) = (call.kind, call.part("id"), filter.read(STEPS_ON_A_PAGE)?);
    let search = move |engine: &Engine| {
        engine.0.catalog.runs_as_step(kind, &[engine.definition(kind, &reference)?.entry.name], &filter)
    };
    Ok(Reply::json(Page::of(call.engine.aside(search).await?, StepRun::of)))
}

pub(crate) async fn of_all_transforms(call: Call, filter: Filter, _: Nothing) -> Result<Reply<Page<StepRun>>> {
    let filter = filter.read(STEPS_ON_A_PAGE)?;
    let search = move |engine: &Engine| {
        let names: Vec<String> = engine.definitions(Kind::Transform)?.into_iter().map(|own| own.entry.name).collect();
        engine.0.catalog.runs_as_step(Kind::Transform, &names, &filter)
    };
    Ok(Reply::json(Page::of(call.engine.aside(search).await?, StepRun::of)))
}
