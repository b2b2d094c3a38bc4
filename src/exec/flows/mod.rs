//! Runs a flow. `open` connects it, `pump` is its loop, `steps` takes a batch through it, and `commit` makes that last.

mod chain;
mod codec;
mod columns;
mod commit;
mod explain;
mod groups;
mod member;
mod message;
mod open;
mod pump;
mod rules;
mod shares;
mod shortcut;
mod sinks;
mod sql;
mod state;
mod steps;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use datafusion::execution::SessionState;
pub(crate) use explain::explain;
pub(crate) use sinks::Display;
use tokio::runtime::Handle;

use self::commit::{Committer, Reading};
use self::open::Opener;
use self::pump::Pump;
use super::run::STOP_POLL;
use super::session::Mode;
use super::{Environment, Progress, RunReport, Status, StepReport};
use crate::connect::stream::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::operator::{Monitor, RowCounts};
use crate::planner::STACK_BYTES;
use crate::planner::flows::FlowPlan;
use crate::storage::{FlowLock, OpenRun, Vault};

/// A trial on the lines of a file.
pub(crate) struct Sample {
    pub path: PathBuf,
    pub display: Display,
}

pub(crate) struct FlowRun {
    pub plan: FlowPlan,
    pub control: Arc<Control>,
    pub from_start: bool,
    pub sample: Option<Sample>,
}

/// How the steps have ended.
struct Ending {
    counts: Vec<RowCounts>,
    /// With the step that is at fault.
    failure: Option<(usize, Error)>,
}

/// A flow that nobody waits for any longer stops too.
struct StopOnDrop(Arc<Control>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn session(environment: &Environment) -> SessionState {
    environment.sessions.session(Mode::ORDERED, &Arc::default(), &Arc::default())
}

/// Until its input ends or it is cancelled, which is a success too.
pub(crate) async fn run(flow: FlowRun, environment: &Arc<Environment>, progress: &Progress) -> Result<RunReport> {
    let (flow, started, catalog) = (Arc::new(flow), Instant::now(), &environment.catalog);
    let (name, guard) = (&flow.plan.flow.name, StopOnDrop(Arc::clone(&flow.control)));
    let record = flow
        .sample
        .is_none()
        .then(|| catalog.start_flow_run(name, flow.plan.flow.steps.iter().map(|step| step.name.as_str())))
        .transpose()?;
    let (run_id, monitor) = (record.as_ref().map(|record| record.id), progress.start(name));
    let emitter = run_id.and_then(|_| flow.emitter(environment));

    let (done, mut ended) = tokio::sync::oneshot::channel();
    let shared = (Arc::clone(&flow), Arc::clone(environment), Arc::clone(&monitor), Handle::current());
    let work = move || _ = done.send(shared.0.work(run_id, &shared.1, &shared.2, &shared.3));
    let thread = std::thread::Builder::new().name("flow".to_owned()).stack_size(STACK_BYTES).spawn(work);
    let ending = loop {
        if progress.is_cancelled() || record.as_ref().is_some_and(OpenRun::is_asked_to_stop) {
            guard.0.stop();
        }
        if let Ok(ending) = tokio::time::timeout(STOP_POLL, &mut ended).await {
            let cause = thread.err().map_or_else(|| "the flow's thread failed".to_owned(), |cause| cause.to_string());
            break ending.unwrap_or_else(|_| flow.failing(Error::internal(cause)));
        }
    };
    progress.end(&monitor);

    if let Some(emitter) = emitter {
        let written: Vec<u64> = ending.counts.iter().map(|counts| counts.written).collect();
        emitter.end(0, ending.failure.as_ref().map_or(Ok(&written), |failure| Err(failure.1.to_string())));
        emitter.finish().await.iter().for_each(|warning| (flow.control.notify)(warning));
    }
    let report = RunReport { run_id, ..flow.report(&ending, started) };
    if let Some(record) = record {
        let steps: Vec<_> = report.steps.iter().enumerate().map(|(position, step)| step.record(position)).collect();
        let reason = ending.failure.map(|failure| failure.1.to_string());
        let recorded = catalog.end_run(record, report.status.as_str(), reason.as_deref(), &steps);
        recorded.unwrap_or_else(|error| (flow.control.notify)(&format!("the run is not in the history: {error}")));
    }
    Ok(report)
}

impl FlowRun {
    fn emitter(&self, environment: &Environment) -> Option<Emitter> {
        let emitter = Emitter::of(&environment.project, &Vault::of(&environment.catalog), &environment.connections);
        let emitter =
            emitter.inspect_err(|error| (self.control.notify)(&format!("no OpenLineage event is sent: {error}")));
        emitter.ok().flatten().inspect(|emitter| emitter.start(0, &Work::of_flow(&self.plan, &environment.project)))
    }

    fn work(&self, run: Option<i64>, environment: &Arc<Environment>, monitor: &Monitor, runtime: &Handle) -> Ending {
        let open = || -> Result<_> {
            let lock = run.map(|_| self.take_turn(environment)).transpose()?;
            let opener = Opener { plan: &self.plan, environment, control: &self.control, sample: self.sample.as_ref() };
            let (steps, (sender, news)) = (opener.steps()?, sync_channel(2));
            let readings = opener.sources(self.from_start, &sender)?.into_iter().map(Reading::of).collect();
            let now = Instant::now();
            let committer = run.map(|run| Committer {
                environment,
                runtime,
                run,
                started: now,
                last: now,
                is_unsettled: true,
                has_claimed_name: false,
                is_ending: false,
            });
            Ok((
                lock,
                Pump {
                    news,
                    readings,
                    steps,
                    committer,
                    monitor,
                    shortcut: shortcut::Shortcut::default(),
                    batch_events: pump::FIRST_BATCH_EVENTS,
                    has_worked: false,
                    is_broken: false,
                    failed_step: None,
                },
            ))
        };
        let (_lock, mut pump) = match open() {
            Ok(opened) => opened,
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                return Ending { failure: None, ..self.failing(error) };
            }
            Err(error) => return self.failing(error),
        };
        let failure = pump.run().err().map(|error| (pump.failed_step.unwrap_or(0), error));
        for (step, own) in pump.steps.rules_workers().filter(|_| failure.is_none()) {
            if let Some(count @ 1..) = own.groups.as_ref().map(groups::Groups::waiting_events) {
                (self.control.notify)(&format!(
                    "{count} event(s) wait in open groups of `{}`",
                    &*self.plan.flow.steps[step].name
                ));
            }
        }
        self.control.stop();
        Ending { counts: std::mem::take(&mut pump.steps.counts), failure }
    }

    /// A flow that keeps its own positions runs in one process at a time.
    fn take_turn(&self, environment: &Environment) -> Result<Option<FlowLock>> {
        let (flow, mut lock, mut has_told) = (&self.plan.flow, None, false);
        while flow.keeps_positions() && lock.is_none() {
            lock = environment.catalog.lock_flow(&flow.name)?;
            if lock.is_none() {
                state::refuse_namesake(flow, environment)?;
                if !std::mem::replace(&mut has_told, true) {
                    (self.control.notify)(&format!(
                        "another process runs the flow `{}`; waiting until it has ended",
                        flow.name
                    ));
                }
                self.control.pause(Duration::from_millis(100))?;
            }
        }
        state::review(flow, self.from_start, environment, &self.control).map(|()| lock)
    }

    /// Before any event.
    fn failing(&self, error: Error) -> Ending {
        let steps = &self.plan.flow.steps;
        let step = steps.iter().position(|step| error.span() == Some(&step.name.span())).unwrap_or(0);
        Ending { counts: vec![RowCounts::default(); steps.len()], failure: Some((step, error)) }
    }

    fn report(&self, ending: &Ending, started: Instant) -> RunReport {
        let step = |(position, rows): (usize, &RowCounts)| {
            let report = StepReport::new(&self.plan.flow.steps[position].name, Status::Success, None);
            let error =
                ending.failure.as_ref().filter(|failure| failure.0 == position).map(|failure| failure.1.clone());
            StepReport {
                rows: *rows,
                elapsed: started.elapsed(),
                ..error.into_iter().fold(report, StepReport::failing)
            }
        };
        RunReport::of(ending.counts.iter().enumerate().map(step).collect(), started)
    }
}
