//! Starts the runs that schedules ask for.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::Engine;
use super::definitions::Definition;
use crate::access::Role;
use crate::error::{Error, Result};
use crate::exec::{self, Progress};
use crate::planner::transforms::Transforms;
use crate::project::definitions::{Card, Kind};
use crate::project::params::Given;
use crate::storage::OpenRun;

/// Read once for all that are due together.
type SharedTransforms = Arc<OnceCell<Transforms>>;

/// Fires the schedules of a project's pipelines, models and transforms. It has no clock of its own: its owner tells it
/// the time, about once a second. Any number of them may serve one project, and each tick fires once.
#[derive(Debug)]
pub struct Scheduler {
    engine: Engine,
    now: DateTime<Utc>,
    tasks: JoinSet<Result<()>>,
    runs: Vec<(tokio::task::Id, Progress)>,
    /// What it has already warned of.
    told: HashSet<String>,
}

/// What [`Scheduler::advance`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Ticks {
    /// The numbers of the runs that it has started.
    pub started: Vec<i64>,
    /// What it could not do, each told once.
    pub warnings: Vec<String>,
}

impl Scheduler {
    /// Ticks up to `now` are past, and do not fire.
    pub fn new(engine: &Engine, now: std::time::SystemTime) -> Self {
        let (tasks, runs, told) = Default::default();
        Self { engine: engine.clone(), now: now.into(), tasks, runs, told }
    }

    /// Starts, on the current Tokio runtime, each definition that has had a tick since the last call. Several ticks of
    /// one definition give one run.
    pub async fn advance(&mut self, now: std::time::SystemTime) -> Ticks {
        let (now, mut ticks) = (DateTime::<Utc>::from(now), Ticks::default());
        // If the clock has gone back, the catalog knows which ticks have fired.
        let since = std::mem::replace(&mut self.now, now);
        let (mut faults, mut started) = (self.reap(), Vec::new());
        match self.engine.aside(move |engine| Ok(engine.claim_ticks(since, now))).await {
            Ok(claims) => claims
                .into_iter()
                .for_each(|claim| claim.map_or_else(|error| faults.push(error), |own| started.push(own))),
            Err(error) => faults.push(error),
        }
        let transforms = SharedTransforms::default();
        for (definition, record) in started {
            let (engine, progress) = (self.engine.clone(), Progress::default());
            ticks.started.push(record.id);
            let task = self.tasks.spawn(engine.run_tick(definition, record, Arc::clone(&transforms), progress.clone()));
            self.runs.push((task.id(), progress));
        }
        let catalog =
            |engine: &Engine| engine.0.catalog.close_abandoned_runs().and_then(|()| engine.0.catalog.due_notices());
        for run in self.engine.aside(catalog).await.unwrap_or_else(|error| {
            faults.push(error);
            Vec::new()
        }) {
            let environment = Arc::clone(&self.engine.0);
            self.tasks.spawn(async move { exec::notify(run, &environment).await });
        }
        let faults: HashSet<String> = faults.iter().map(ToString::to_string).collect();
        ticks.warnings = faults.difference(&self.told).cloned().collect();
        self.told = faults;
        ticks
    }

    fn reap(&mut self) -> Vec<Error> {
        let ended: Vec<_> = std::iter::from_fn(|| self.tasks.try_join_next_with_id()).collect();
        let fault = |ended: Result<(tokio::task::Id, Result<()>), tokio::task::JoinError>| {
            let (id, outcome) = ended.unwrap_or_else(|cause| (cause.id(), Err(cause.into())));
            self.runs.retain(|run| run.0 != id);
            outcome.err()
        };
        ended.into_iter().filter_map(fault).collect()
    }

    /// Waits until the runs that it has started have ended.
    pub async fn wait(&mut self) {
        while self.tasks.join_next().await.is_some() {}
        self.runs.clear();
    }

    /// Cancels the runs that it has started.
    pub fn cancel(&self) {
        self.runs.iter().for_each(|(_, progress)| progress.cancel());
    }
}

/// The last tick in `since..=now`, but not at `since`.
fn last_tick(card: &Card, since: DateTime<Utc>, now: DateTime<Utc>) -> Result<Option<DateTime<Utc>>> {
    let fault = |error: &Error| {
        error
            .clone()
            .map_message(|cause| format!("the {} `{}` is not scheduled: {cause}", card.kind.as_str(), card.name))
    };
    let Some(schedule) = card.schedule.as_ref().map_err(fault)? else { return Ok(None) };
    // From near to far, so that a jump of the clock by years does not walk through all their ticks.
    let spans =
        std::iter::successors(Some(chrono::Duration::seconds(2)), |span| (*span < now - since).then(|| *span * 8));
    let last_from = |start: DateTime<Utc>| {
        schedule.ticks_after(start).map(|tick| tick.to_utc()).take_while(|tick| *tick <= now).last()
    };
    Ok(spans.map(|span| now.checked_sub_signed(span).map_or(since, |start| start.max(since))).find_map(last_from))
}

impl Engine {
    fn claim_ticks(&self, since: DateTime<Utc>, now: DateTime<Utc>) -> Vec<Result<(Definition, OpenRun)>> {
        let claim = |definition: Definition| {
            let Definition { card, entry, .. } = &definition;
            let Some(tick) = last_tick(card, since, now)? else { return Ok(None) };
            let record =
                self.0.catalog.claim_tick(card.kind, &card.name, tick.timestamp_micros(), entry.saved_by.as_deref())?;
            Ok(record.map(|record| (definition, record)))
        };
        // In most seconds nothing is due, and the catalog is left alone.
        let candidates =
            |kind| match self.0.project.cards(kind)?.iter().all(|card| matches!(last_tick(card, since, now), Ok(None)))
            {
                true => Ok(Vec::new()),
                false => self.all_definitions(kind),
            };
        let of_kind = |kind| match candidates(kind) {
            Ok(all) => all.into_iter().filter_map(|definition| claim(definition).transpose()).collect(),
            Err(error) => vec![Err(error)],
        };
        Kind::SCHEDULED.into_iter().flat_map(of_kind).collect()
    }

    /// What was saved over the network runs with the rights that its saver has today.
    async fn run_tick(
        self,
        definition: Definition,
        record: OpenRun,
        transforms: SharedTransforms,
        progress: Progress,
    ) -> Result<()> {
        let Definition { card, entry, .. } = definition;
        let step = (card.kind != Kind::Pipeline).then(|| card.name.clone());
        let compile = async {
            let engine = entry.saved_by.map_or_else(|| Ok(self.clone()), |name| self.0.for_saver(&name).map(Self))?;
            engine.0.caller.iter().try_for_each(|caller| caller.check_role(Role::Analyst))?;
            let job = match card.kind {
                Kind::Transform => {
                    transforms.get_or_try_init(|| self.aside(Self::transforms)).await?.job(&[&card.name])?
                }
                _ => engine.aside(move |engine| engine.job_of(&card, &Given::default())).await?,
            };
            Ok((job, engine))
        };
        match compile.await {
            // Its faults are in the history.
            Ok((job, engine)) => engine.perform(&job, record, &progress).await.map(drop).or(Ok(())),
            Err(error) => exec::give_up(record, step.as_deref(), &error, &self.0).await,
        }
    }
}
