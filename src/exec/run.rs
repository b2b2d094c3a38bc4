//! Runs a job, and records it in the history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Environment, Progress, RunReport, Status, files, models, notify, pipelines, transforms};
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, RunMode};
use crate::lineage::openlineage::Emitter;
use crate::storage::{NewRun, OpenRun, StepRecord, Trigger, Vault};

/// How often a run looks whether another process has asked it to stop.
pub(super) const STOP_POLL: Duration = Duration::from_millis(100);

pub(crate) async fn run(job: &Job, environment: &Arc<Environment>, progress: &Progress) -> Result<RunReport> {
    match begin(job, Trigger::Manual, environment) {
        Ok(record) => perform(job, record, environment, progress).await,
        // A graph in a read-only folder can still write its files elsewhere.
        Err(error) if error.kind() == ErrorKind::Io && is_graph(job) => {
            let mut report = with_events(job, None, environment, progress).await?;
            warn(&mut report, [format!("the run is not in the history: {error}")]);
            Ok(report)
        }
        Err(error) => Err(error),
    }
}

fn is_graph(job: &Job) -> bool {
    job.model.is_none() && job.pipeline.is_none() && !job.has_transforms()
}

/// Refuses a job that cannot run as it is asked to, or gives it its number.
pub(crate) fn begin(job: &Job, trigger: Trigger, environment: &Environment) -> Result<OpenRun> {
    if job.mode != RunMode::Full && job.model.is_none() {
        return Err(Error::invalid(format!("only a model can run in the mode {}", job.mode.as_str())));
    }
    if job.is_atomic && is_graph(job) && !job.steps.is_empty() {
        return Err(Error::invalid("only stored tables can be published atomically, but this job writes files"));
    }
    job.atomic_targets()?;
    if job.pipeline.is_some() {
        pipelines::earlier_steps(job, None, &environment.catalog)?;
    }
    let params = job.pipeline.as_ref().map_or_else(|| job.given.values.clone(), |own| own.values.params_json());
    environment.catalog.start_run(&NewRun {
        target: &job.name,
        definition: job.definition(),
        trigger,
        caller: environment.caller.as_ref().map(|caller| caller.name.as_str()),
        params: Some(&params).filter(|params| !params.is_empty()),
        retry_of: job.retry.map(|retry| retry.of),
    })
}

pub(crate) async fn perform(
    job: &Job,
    record: OpenRun,
    environment: &Arc<Environment>,
    progress: &Progress,
) -> Result<RunReport> {
    let id = record.id;
    let heed_others = async {
        while !record.is_asked_to_stop() {
            tokio::time::sleep(STOP_POLL).await;
        }
        progress.cancel();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = with_events(job, Some(id), environment, progress) => outcome,
        never = heed_others => never,
    };
    let mut report = match outcome {
        Ok(report) => RunReport { run_id: Some(id), ..report },
        Err(error) => {
            // The caller is told the first fault.
            give_up(record, None, &error, environment).await.ok();
            return Err(error);
        }
    };
    let steps: Vec<_> = report.steps.iter().enumerate().map(|(position, step)| step.record(position)).collect();
    let reason = report.steps.iter().find(|step| step.error.is_some()).and_then(|step| step.reason.as_deref());
    let recorded = environment.catalog.end_run(record, report.status.as_str(), reason, &steps);
    warn(&mut report, recorded.err().map(|error| format!("the run is not in the history: {error}")));
    if report.status == Status::Failed && job.pipeline.is_some() {
        warn(&mut report, notify(id, environment).await.err().map(|error| error.to_string()));
    }
    Ok(report)
}

/// Ends a run that could not start its steps. `step` names its only one, if it is not a pipeline's.
pub(crate) async fn give_up(
    record: OpenRun,
    step: Option<&str>,
    error: &Error,
    environment: &Arc<Environment>,
) -> Result<()> {
    let (id, reason) = (record.id, error.to_string());
    let status = if error.kind() == ErrorKind::Cancelled { Status::Cancelled } else { Status::Failed }.as_str();
    let step = step.map(|name| StepRecord { name, status, reason: Some(&reason), ..StepRecord::default() });
    environment.catalog.end_run(record, status, Some(&reason), step.as_slice())?;
    notify(id, environment).await
}

async fn with_events(
    job: &Job,
    id: Option<i64>,
    environment: &Arc<Environment>,
    progress: &Progress,
) -> Result<RunReport> {
    let (started, vault) = (Instant::now(), Vault::of(&environment.catalog));
    let (emitter, mut warnings) = match Emitter::of(&environment.project, &vault, &environment.connections) {
        Ok(emitter) => (emitter.map(Arc::new), Vec::new()),
        Err(error) => (None, vec![format!("no OpenLineage event is sent: {error}")]),
    };
    let steps = match id {
        Some(id) if let Some(pipeline) = &job.pipeline => {
            pipelines::run(job, pipeline, id, environment, progress, emitter.clone()).await?
        }
        Some(id) if let Some(model) = &job.model => {
            vec![models::run(model, job.mode, (id, 0, &model.name), environment, progress, emitter.as_deref()).await]
        }
        Some(id) if job.has_transforms() => transforms::run(job, id, environment, progress, emitter.clone()).await?,
        _ => files::run_graph(job, environment, progress, emitter.as_deref()).await?.steps,
    };
    let mut report = RunReport::of(steps, started);
    if let Some(emitter) = emitter {
        warnings.extend(emitter.finish().await);
    }
    warn(&mut report, warnings);
    Ok(report)
}

fn warn(report: &mut RunReport, warnings: impl IntoIterator<Item = String>) {
    if let Some(last) = report.steps.last_mut() {
        last.warnings.extend(warnings);
    }
}
