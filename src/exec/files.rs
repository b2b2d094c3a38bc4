//! Runs the steps of a job that writes files. A step stages all its files, and publishes them only once every sink has succeeded.

use std::sync::Arc;
use std::time::Instant;

use super::database_sink::Transactions;
use super::operators::spool::Spools;
use super::outputs::Outputs;
use super::prune::{self, Optimized};
use super::session::{Mode, Sessions};
use super::sink::SinkRunner;
use super::{Environment, Progress, RunReport, StepReport};
use crate::error::{At, Result};
use crate::job::{self, Job, Step, Target};
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::operator::{self, Monitor, ReaderState};
use crate::script::Shared;
use crate::storage::{NodeCounts, PhaseCounts};

pub(crate) async fn run(
    job: &Job,
    environment: &Environment,
    progress: &Progress,
    emitter: Option<&Emitter>,
) -> Result<RunReport> {
    run_steps(job, environment, progress, emitter).await.map(|(report, _)| report)
}

/// Also records the counts of its nodes.
pub(super) async fn run_graph(
    job: &Job,
    environment: &Environment,
    progress: &Progress,
    emitter: Option<&Emitter>,
) -> Result<RunReport> {
    let (report, nodes) = run_steps(job, environment, progress, emitter).await?;
    let phase = |(step, nodes): (&StepReport, _)| PhaseCounts {
        name: step.name.clone(),
        status: step.status.as_str().to_owned(),
        reason: step.reason.clone(),
        duration_ms: step.elapsed.as_millis() as u64,
        rows_read: step.rows.read,
        rows_written: step.rows.written,
        rows_rejected: step.rows.rejected,
        nodes,
    };
    let phases: Vec<_> = report.steps.iter().zip(nodes).map(phase).collect();
    // If the catalog cannot be written, the record of the run itself says so.
    (!phases.is_empty()).then(|| environment.catalog.record_graph_run(&job.name, &phases).ok());
    Ok(report)
}

async fn run_steps(
    job: &Job,
    environment: &Environment,
    progress: &Progress,
    emitter: Option<&Emitter>,
) -> Result<(RunReport, Vec<Vec<NodeCounts>>)> {
    let (started, sessions) = (Instant::now(), &environment.sessions);
    let spools = Arc::new(Spools::default());
    let optimized = prune::optimize(job, &sessions.session(Mode::ORDERED, &Arc::default(), &spools))
        .map_err(|error| job.secrets.mask_error(error))?;
    let events = emitter.map(|emitter| (emitter, Work::of_graph(job, &environment.project)));
    let runner = Runner { job, sessions, progress, spools, shared: Arc::default(), optimized, events };
    let (mut steps, mut nodes): (Vec<StepReport>, _) = (Vec::new(), Vec::new());
    for (index, step) in job.steps.iter().enumerate() {
        let blocked = StepReport::blocked(&step.name, step.after.iter().map(|&earlier| &steps[earlier]));
        let (report, counts) = match blocked {
            Some(skipped) => (skipped, Vec::new()),
            None => runner.report(index).await,
        };
        steps.push(report);
        nodes.push(counts);
    }
    Ok((RunReport::of(steps, started), nodes))
}

struct Runner<'r> {
    job: &'r Job,
    sessions: &'r Sessions,
    progress: &'r Progress,
    spools: Arc<Spools>,
    shared: Arc<Shared>,
    optimized: Optimized,
    /// With the lineage of each step.
    events: Option<(&'r Emitter, Vec<Work>)>,
}

impl Runner<'_> {
    async fn report(&self, index: usize) -> (StepReport, Vec<NodeCounts>) {
        let (step, secrets, started) = (&self.job.steps[index], &self.job.secrets, Instant::now());
        let monitor = self.progress.start(&step.name);
        self.events.iter().for_each(|(emitter, works)| emitter.start(index, &works[index]));
        let outcome =
            self.progress.unless_cancelled(self.step(index, &monitor)).await.map_err(|error| secrets.mask_error(error));
        self.progress.end(&monitor);
        self.events.iter().for_each(|(emitter, _)| emitter.end(index, outcome.as_deref().map_err(ToString::to_string)));
        let node = |id: &str| NodeCounts { id: secrets.mask(id), ..NodeCounts::default() };
        let read = |(id, reader): (&String, &ReaderState)| NodeCounts {
            rows_read: Some(reader.rows.read),
            rows_rejected: Some(reader.rows.rejected),
            ..node(id)
        };
        let mut nodes: Vec<_> = monitor.observed().readers.iter().map(read).collect();
        let writers = step.sinks.iter().zip(outcome.iter().flatten()).filter(|(sink, _)| match &sink.target {
            Target::Database(target) => target.writes(),
            other => other.file().is_some(),
        });
        nodes.extend(writers.map(|(sink, rows)| NodeCounts { rows_written: Some(*rows), ..node(&sink.name) }));
        let report = StepReport::ended(&step.name, &monitor, started, outcome.err());
        let masked = |texts: &[String]| texts.iter().map(|text| secrets.mask(text)).collect();
        (StepReport { warnings: masked(&report.warnings), printed: masked(&report.printed), ..report }, nodes)
    }

    /// Gives the rows that each sink wrote.
    async fn step(&self, step_index: usize, monitor: &Arc<Monitor>) -> Result<Vec<u64>> {
        let step = &self.job.steps[step_index];
        let (mut outputs, mut written) = (Outputs::stage(step, &self.shared).await?, Vec::new());
        let transactions = Transactions::default();
        let runner = SinkRunner {
            sessions: self.sessions,
            monitor,
            spools: &self.spools,
            shared: &self.shared,
            transactions: &transactions,
        };
        for (index, (sink, plan)) in step.sinks.iter().zip(&self.optimized.plans[step_index]).enumerate() {
            let rows = runner.run(sink, plan, outputs.files.get_mut(&index)).await.at(&sink.span)?;
            written.push(rows);
            if rows == 0 && sink.target.file().is_some_and(|file| !file.even_if_empty) {
                outputs.files.remove(&index);
            }
            self.spools.retain(|id| self.optimized.last_use.get(&id).is_some_and(|&last| last > (step_index, index)));
        }
        self.drain_readers(step, monitor).await?;
        outputs.publish_sequences(step, &self.shared)?;
        transactions.commit().await?;
        outputs.publish().await.map(|()| written)
    }

    /// A join with an empty side, or a limit, stops reading early. The data policy must still see every row.
    async fn drain_readers(&self, step: &Step, monitor: &Arc<Monitor>) -> Result<()> {
        for (name, reader) in step.readers.iter().filter_map(|reader| Some((&reader.name, reader.check.as_ref()?))) {
            if monitor.observed().readers.get(name).is_some_and(|reader| reader.is_drained || reader.reads_pipe) {
                continue;
            }
            let session = self.sessions.session(Mode::ORDERED, monitor, &self.spools);
            let plan = session.create_physical_plan(&job::project(reader.clone(), [])?).await?;
            operator::drain(&plan, &session.task_ctx()).await?;
        }
        Ok(())
    }
}
