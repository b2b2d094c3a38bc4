//! One step of a pipeline: its attempts, their time limit, and the waits between them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt, MaybeDone, maybe_done};
use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

use super::compute::only_row;
use super::journal::Journal;
use crate::access::Role;
use crate::error::{At, Error, ErrorKind, Excerpt, Result};
use crate::exec::{Environment, Progress, Status, StepReport, files, models, transforms};
use crate::job::{Pipeline, RunMode, Task};
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::planner::pipelines::{compile_graph, plan_compute};
use crate::planner::sql::{Names, Outline};
use crate::planner::transforms::filled;
use crate::project::params::Values;
use crate::project::pipelines::{Action, Step};
use crate::storage::StepNews;

const LONGEST_DOUBLED_DELAY: Duration = Duration::from_secs(3600);

/// Once it is done, it holds a place among the running steps.
type Turn = MaybeDone<BoxFuture<'static, Result<OwnedSemaphorePermit, AcquireError>>>;

/// What the steps of one run share.
pub(super) struct Shared {
    pub id: i64,
    pub pipeline: Arc<Pipeline>,
    pub environment: Arc<Environment>,
    pub transforms: Arc<transforms::Run>,
    pub emitter: Option<Arc<Emitter>>,
    pub journal: Journal,
    pub savers: HashMap<(String, String), String>,
    /// Cancelled by the caller, or at the pipeline's time limit.
    pub progress: Progress,
    pub places: Arc<Semaphore>,
}

pub(super) struct Ended {
    pub position: usize,
    pub report: StepReport,
    pub news: StepNews,
}

struct Attempt {
    report: StepReport,
    /// Of a compute step.
    row: Option<Vec<u8>>,
    /// Whether another attempt would write some rows twice.
    is_partly_published: bool,
}

impl From<StepReport> for Attempt {
    fn from(report: StepReport) -> Self {
        Self { report, row: None, is_partly_published: false }
    }
}

fn failure(step: &Step, error: Error) -> StepReport {
    StepReport::new(&step.name, Status::Failed, None).failing(error)
}

impl Shared {
    /// Joins the queue for a place now and not when it is polled, so that steps start in the order of the pipeline.
    fn queue(&self) -> Turn {
        let mut turn = maybe_done(tokio::task::unconstrained(Arc::clone(&self.places).acquire_owned()).boxed());
        (&mut turn).now_or_never();
        turn
    }

    pub fn step(self: Arc<Self>, position: usize, values: Values) -> impl Future<Output = Ended> {
        let turn = self.queue();
        self.attempts(position, values, turn)
    }

    async fn attempts(self: Arc<Self>, position: usize, values: Values, mut turn: Turn) -> Ended {
        let (step, mut news, mut started) = (self.pipeline.written(position), StepNews::default(), None);
        let (mut delay, mut warnings) = (step.retry_delay, Vec::new());
        let mut report = loop {
            if let Err(cancelled) = self.progress.unless_cancelled((&mut turn).map(Ok)).await {
                break failure(step, cancelled);
            }
            started.get_or_insert_with(Instant::now);
            news.started_at.get_or_insert_with(chrono::Utc::now);
            news.attempts += 1;
            self.journal.note(position, &news, None);
            let Attempt { mut report, row, is_partly_published } = self.within_time(position, &values).await;
            drop(turn);
            news.context = row;
            let is_mendable = self.pipeline.steps[position].task.is_ok()
                && report.error.as_ref().is_none_or(|error| error.kind() != ErrorKind::Denied);
            if report.status != Status::Failed || news.attempts > step.retries || !is_mendable {
                break report;
            }
            if is_partly_published {
                report
                    .warnings
                    .push(format!("`{}` is not tried again, since its first phases are published", step.name));
                break report;
            }
            let reason = report.reason.unwrap_or_default();
            warnings.push(format!("attempt {} of `{}` failed: {reason}", news.attempts, step.name));
            // A cancellation ends the next turn of the loop.
            tokio::time::timeout(delay, self.progress.cancelled()).await.ok();
            delay = delay.max((delay * 2).min(LONGEST_DOUBLED_DELAY));
            turn = self.queue();
        };
        report.warnings.splice(..0, warnings);
        report.elapsed = started.map(|started| started.elapsed()).unwrap_or_default();
        Ended { position, report, news }
    }

    /// The work is cancelled and not dropped, so that its report tells truly whether it has committed.
    async fn within_time(&self, position: usize, values: &Values) -> Attempt {
        let (step, progress) = (self.pipeline.written(position), self.progress.part());
        let mut work = Box::pin(self.attempt(position, values, &progress));
        let is_late = tokio::select! {
            attempt = &mut work => return attempt,
            () = self.progress.cancelled() => false,
            () = super::elapse(step.timeout) => true,
        };
        progress.cancel();
        let attempt = work.await;
        match step.timeout {
            Some(limit) if is_late && attempt.report.status == Status::Cancelled => {
                Attempt { report: attempt.report.failing(super::late("step", limit).at(&step.name.span())), ..attempt }
            }
            _ => attempt,
        }
    }

    /// A pipeline that has all rights does not lend them to a step that a user can rewrite.
    fn environment_of(&self, position: usize) -> Result<Arc<Environment>> {
        let definition =
            (self.pipeline.written(position).action.kind().to_owned(), self.pipeline.steps[position].subject.clone());
        let has_all_rights = self.environment.caller.as_ref().is_none_or(|caller| caller.role == Role::Admin);
        let Some(saver) = self.savers.get(&definition).filter(|_| has_all_rights) else {
            return Ok(Arc::clone(&self.environment));
        };
        let environment = self.environment.for_saver(saver)?;
        environment.caller.iter().try_for_each(|caller| caller.check_role(Role::Analyst))?;
        Ok(environment)
    }

    async fn attempt(&self, position: usize, values: &Values, progress: &Progress) -> Attempt {
        let step = self.pipeline.written(position);
        let environment = &match self.environment_of(position) {
            Ok(environment) => environment,
            Err(error) => return failure(step, error.at(&step.name.span())).into(),
        };
        let emitter = self.emitter.as_ref().map(|emitter| emitter.nested());
        match (&self.pipeline.steps[position].task, &step.action) {
            (Ok(Task::Transform { written, planned }), _) => {
                let transform = match written.has_placeholders() {
                    true => filled(written, values, &environment.connections).map(Arc::new),
                    false => Ok(Arc::clone(planned)),
                };
                let build = Arc::clone(&self.transforms).build(
                    position,
                    step.name.to_string(),
                    transform,
                    Arc::clone(environment),
                    progress.clone(),
                );
                self.transforms.end(build.await, None).await.into()
            }
            (Ok(Task::Model(model)), _) => {
                let place = (self.id, position, step.name.as_str());
                models::run(model, RunMode::Full, place, environment, progress, emitter.as_ref()).await.into()
            }
            (Ok(Task::Graph(path)), _) => {
                let attempt = self.graph(path, step, values, progress, emitter.as_ref()).await;
                attempt.unwrap_or_else(|error| failure(step, error.at(&step.name.span())).into())
            }
            (Ok(Task::Compute), Action::Compute { sql, connection }) => {
                self.compute(step, (sql, connection.as_ref()), values, progress, emitter.as_ref()).await
            }
            (task, _) => {
                failure(step, task.clone().err().unwrap_or_else(|| Error::internal("a step has no task"))).into()
            }
        }
    }

    /// Its phases are one step here.
    async fn graph(
        &self,
        path: &Path,
        step: &Step,
        values: &Values,
        progress: &Progress,
        emitter: Option<&Emitter>,
    ) -> Result<Attempt> {
        let job = compile_graph(path, step, values, &self.environment.names(&self.environment.snapshot()))?;
        let run = files::run_graph(&job, &self.environment, progress, emitter).await?;
        let mut report = StepReport { rows: run.rows(), ..StepReport::new(&step.name, run.status, None) };
        let is_partly_published = run.steps.iter().any(|phase| phase.rows.written > 0);
        report.warnings.clone_from(&job.warnings);
        for phase in run.steps {
            report.warnings.extend(phase.warnings);
            report.printed.extend(phase.printed);
            if phase.error.is_some() {
                (report.error, report.reason) = (phase.error, phase.reason);
            }
        }
        Ok(Attempt { report, row: None, is_partly_published })
    }

    async fn compute(
        &self,
        step: &Step,
        (sql, connection): (&Excerpt, Option<&Excerpt>),
        values: &Values,
        progress: &Progress,
        emitter: Option<&Emitter>,
    ) -> Attempt {
        let (started, monitor) = (Instant::now(), progress.start(&step.name));
        let (snapshot, staged) = (self.environment.snapshot(), self.transforms.unpublished());
        let plan = |outline: Option<&Outline>| {
            plan_compute(
                sql,
                connection,
                values,
                &Names { staged: &staged, outline, ..self.environment.names(&snapshot) },
            )
        };
        if let Some(emitter) = emitter {
            let (pipeline, plan) = (&self.pipeline.definition.name, plan(Some(&Outline::default())));
            emitter.start(0, &Work::of_compute(pipeline, &step.name, sql, &plan, &self.environment.project));
        }
        let work = async { only_row(&plan(None)?, &self.environment, &monitor).await.at(&sql.span()) };
        let row = progress.unless_cancelled(work).await;
        progress.end(&monitor);
        let report = StepReport::ended(&step.name, &monitor, started, row.as_ref().err().cloned());
        emitter.iter().for_each(|emitter| emitter.end(0, report.reason.clone().map_or(Ok(&[]), Err)));
        Attempt { row: row.ok(), ..report.into() }
    }
}
