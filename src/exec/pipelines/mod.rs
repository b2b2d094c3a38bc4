//! Runs a pipeline. This file starts each step once its parents have ended, `routing` says whether it runs, and
//! `attempts` runs it.

mod attempts;
mod compute;
mod journal;
mod resume;
mod routing;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::common::runtime::JoinSet;
use tokio::sync::Semaphore;
use tokio::time::MissedTickBehavior;

use self::attempts::{Ended, Shared};
use self::journal::Journal;
pub(super) use self::resume::earlier_steps;
use super::readiness::Readiness;
use super::{Environment, Progress, Status, StepReport, transforms};
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, Pipeline, Task};
use crate::lineage::openlineage::Emitter;
use crate::planner::pipelines::Fields;
use crate::project::pipelines::Edge;
use crate::storage::{PlannedStep, StepNews, StepRow};

const JOURNAL_PERIOD: Duration = Duration::from_millis(50);

pub(super) async fn run(
    job: &Job,
    pipeline: &Arc<Pipeline>,
    id: i64,
    environment: &Arc<Environment>,
    progress: &Progress,
    emitter: Option<Arc<Emitter>>,
) -> Result<Vec<StepReport>> {
    let (definition, catalog) = (&pipeline.definition, &environment.catalog);
    let transforms = Arc::new(transforms::Run::start(job, id, environment, progress, emitter.clone()).await?);
    let done = earlier_steps(job, Some(id), catalog)?;
    let planned = pipeline.steps.iter().map(|step| {
        let written = &definition.steps[step.written];
        PlannedStep { name: &written.name, kind: written.action.kind(), subject: &step.subject }
    });
    catalog.plan_run(id, &pipeline.values.params_json(), &planned.collect::<Vec<_>>())?;
    let shared = Arc::new(Shared {
        id,
        pipeline: Arc::clone(pipeline),
        environment: Arc::clone(environment),
        transforms,
        emitter,
        journal: Journal::new(catalog, id),
        savers: catalog.savers()?,
        progress: progress.part(),
        // A step on a server or in a script waits more than it works.
        places: Semaphore::new(definition.parallel.unwrap_or(environment.sessions.threads.max(2))).into(),
    });
    let mut schedule = Schedule::of(&shared, done, job.retry.map(|retry| retry.of));
    schedule.follow(progress).await?;
    let Schedule { mut reports, .. } = schedule;
    shared.transforms.finish(&mut reports);
    Ok(reports)
}

/// Never ends if there is no limit.
async fn elapse(limit: Option<Duration>) {
    match limit {
        Some(limit) => tokio::time::sleep(limit).await,
        None => std::future::pending().await,
    }
}

fn late(what: &str, limit: Duration) -> Error {
    Error::new(ErrorKind::Resources, format!("the {what} took longer than its timeout of {} s", limit.as_secs_f64()))
}

struct Schedule<'f> {
    shared: &'f Arc<Shared>,
    reports: Vec<StepReport>,
    readiness: Readiness,
    ready: Vec<usize>,
    running: JoinSet<Ended>,
    fields: Fields,
    done: HashMap<String, StepRow>,
    /// For each step, whether the earlier run's work stands for it.
    is_carried: Vec<bool>,
    earlier_run: Option<i64>,
    is_late: bool,
}

impl<'f> Schedule<'f> {
    fn of(shared: &'f Arc<Shared>, done: HashMap<String, StepRow>, earlier_run: Option<i64>) -> Self {
        let Pipeline { steps, definition, .. } = &*shared.pipeline;
        let readiness = Readiness::new(steps.iter().map(|step| step.after.iter().map(|edge| edge.from)));
        let pending = |written: usize| StepReport::new(&definition.steps[written].name, Status::Pending, None);
        Self {
            shared,
            reports: steps.iter().map(|step| pending(step.written)).collect(),
            ready: readiness.first_steps(),
            readiness,
            running: JoinSet::new(),
            fields: Fields::default(),
            done,
            is_carried: vec![false; steps.len()],
            earlier_run,
            is_late: false,
        }
    }

    async fn follow(&mut self, caller: &Progress) -> Result<()> {
        let Shared { journal, progress, pipeline, .. } = &**self.shared;
        let mut writes = tokio::time::interval(JOURNAL_PERIOD);
        writes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut deadline, mut fault) = (Box::pin(elapse(pipeline.definition.timeout)), None);
        if caller.is_cancelled() {
            progress.cancel();
        }
        loop {
            while !self.ready.is_empty() {
                std::mem::take(&mut self.ready).into_iter().for_each(|position| self.start(position));
            }
            let must_write = tokio::select! {
                biased;
                () = caller.cancelled(), if !progress.is_cancelled() => {
                    progress.cancel();
                    false
                }
                () = &mut deadline, if !progress.is_cancelled() => {
                    self.is_late = true;
                    progress.cancel();
                    false
                }
                ended = self.running.join_next() => match ended {
                    Some(ended) => self.end(ended?),
                    None => break,
                },
                _ = writes.tick() => true,
            };
            if must_write {
                fault = journal.write().await.err().or(fault);
            }
        }
        let fault = journal.write().await.err().or(fault);
        if let Some((fault, last)) = fault.zip(self.reports.last_mut()) {
            last.warnings.push(format!("the history of this run has gaps: {fault}"));
        }
        Ok(())
    }

    fn start(&mut self, position: usize) {
        let pipeline = &*self.shared.pipeline;
        let (step, written) = (&pipeline.steps[position], pipeline.written(position));
        let is_same = |row: &StepRow| row.kind.as_deref() == Some(written.action.kind()) && row.subject == step.subject;
        let is_as_it_was =
            |edge: &Edge| self.is_carried[edge.from] || self.reports[edge.from].status == Status::Skipped;
        let has_same_input = step.after.iter().all(is_as_it_was);
        if let Some(row) = self.done.remove(written.name.as_str()).filter(|row| has_same_input && is_same(row)) {
            self.is_carried[position] = true;
            let reason = self.earlier_run.map(|run| format!("done in run {run}"));
            let report = StepReport::new(&written.name, Status::Success, reason);
            self.end(Ended { position, report, news: StepNews { context: row.context, ..StepNews::default() } });
        } else if let Some((status, reason)) = routing::verdict(&step.after, &self.reports) {
            let report = StepReport::new(&written.name, status, Some(reason.to_owned()));
            self.end(Ended { position, report, news: StepNews::default() });
        } else {
            let values = self.fields.values_for(pipeline, position);
            self.running.spawn(Arc::clone(self.shared).step(position, values));
        }
    }

    /// Tells whether the step has published something without the history's knowing.
    fn end(&mut self, Ended { position, mut report, mut news }: Ended) -> bool {
        let pipeline = &*self.shared.pipeline;
        if let Some(row) = &news.context {
            let read = compute::read_row(row);
            match read.and_then(|(row, branch)| self.fields.add(pipeline, position, row, |_| true).map(|()| branch)) {
                Ok(branch) => (report.branch, news.branch) = (branch, branch),
                Err(error) => (report, news.context) = (report.failing(pipeline.written(position).blame(error)), None),
            }
        }
        if let Some(limit) = pipeline.definition.timeout.filter(|_| self.is_late && report.status == Status::Cancelled)
        {
            report = report.failing(late("pipeline", limit).at(&pipeline.written(position).name.span()));
        }
        // In an atomic run, no step has succeeded before all have.
        let is_final = report.status != Status::Success || !self.shared.transforms.is_atomic();
        self.shared.journal.note(position, &news, is_final.then_some(&report));
        self.reports[position] = report;
        self.readiness.release(position, &mut self.ready);
        match &pipeline.steps[position].task {
            Ok(Task::Graph(_) | Task::Model(_)) => true,
            Ok(Task::Transform { planned, .. }) => planned.target.connection.is_some(),
            _ => false,
        }
    }
}
