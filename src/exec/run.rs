//! Runs a job, and records it in the history.

use std::sync::Arc;
use std::time::Instant;

use super::models;
use super::{Environment, Progress, RunReport, files, transforms};
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, RunMode};
use crate::lineage::openlineage::Emitter;
use crate::storage::Vault;

pub(crate) async fn run(job: &Job, environment: &Arc<Environment>, progress: &Progress) -> Result<RunReport> {
    if job.mode != RunMode::Full && job.model.is_none() {
        return Err(Error::invalid(format!("only a model can run in the mode {}", job.mode.as_str())));
    }
    if job.is_atomic && job.model.is_none() && job.steps.iter().any(|step| step.transform.is_none()) {
        return Err(Error::invalid("only stored tables can be published atomically, but this job writes files"));
    }
    let (started, catalog) = (Instant::now(), &environment.catalog);
    let record = catalog.start_run(&job.name);
    let (emitter, mut warnings) = match Emitter::of(&environment.project, &Vault::of(catalog), &environment.connections)
    {
        Ok(emitter) => (emitter.map(Arc::new), Vec::new()),
        Err(error) => (None, vec![format!("no OpenLineage event is sent: {error}")]),
    };
    let mut report = match &record {
        Ok(run) if let Some(model) = &job.model => RunReport::of(
            vec![models::run(model, job.mode, run.id, environment, progress, emitter.as_deref()).await],
            started,
        ),
        Ok(run) if job.has_transforms() => {
            RunReport::of(transforms::run(job, run.id, environment, progress, emitter.clone()).await?, started)
        }
        // A graph in a read-only folder can still write its files elsewhere.
        Err(error) if error.kind() != ErrorKind::Io || job.has_transforms() || job.model.is_some() => {
            return Err(error.clone());
        }
        _ => files::run(job, environment, progress, emitter.as_deref()).await?,
    };
    let recorded = record.and_then(|run| {
        report.run_id = Some(run.id);
        let steps: Vec<_> = report.steps.iter().enumerate().map(|(position, step)| step.record(position)).collect();
        catalog.end_run(run, report.status.as_str(), &steps)
    });
    warnings.extend(recorded.err().map(|error| format!("the run is not in the history: {error}")));
    if let Some(emitter) = emitter {
        warnings.extend(emitter.finish().await);
    }
    if let Some(last) = report.steps.last_mut() {
        last.warnings.extend(warnings);
    }
    Ok(report)
}
