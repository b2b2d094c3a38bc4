//! Runs a model. `run` takes it through its steps on a thread of its own, where `requests` answers its script. This
//! file watches that thread: it keeps the time limit, and commits.

mod channel;
mod process;
mod requests;
mod run;
mod sample;
mod script;
mod udf;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use self::process::Process;
use self::run::{Outcome, Run};
use super::tables::Workspace;
use super::{Environment, Progress, StepReport};
use crate::error::{Error, ErrorKind, Result, locked};
use crate::job::{RunMode, Secrets};
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::operator::Monitor;
use crate::planner::sql::{Names, Outline, Staged};
use crate::planner::{STACK_BYTES, models};
use crate::project::models::Model;
use crate::storage::{Change, Table, Writer};

/// What a run has come by, which counts also if it fails.
#[derive(Default)]
struct Gathered {
    secrets: Secrets,
    /// The frames that its script has saved, each as it last did.
    saved: Vec<Arc<Table>>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Gathered>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Gathered> {
        locked(&self.0)
    }
}

/// Stops the run's thread and its process, also if the caller drops the run.
struct Stop(Progress, Option<Arc<Process>>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.cancel();
        self.1.iter().for_each(|process| _ = process.kill());
    }
}

/// A trial that is in no history, and sends no event.
pub(crate) async fn preview(model: Model, environment: &Arc<Environment>, progress: &Progress) -> StepReport {
    let model = Arc::new(model);
    run(&model, RunMode::Preview, (0, 0, &model.name), environment, progress, None).await
}

/// The tuple has the run, and the position and the name of its step.
pub(super) async fn run(
    model: &Arc<Model>,
    mode: RunMode,
    (id, position, name): (i64, usize, &str),
    environment: &Arc<Environment>,
    progress: &Progress,
    emitter: Option<&Emitter>,
) -> StepReport {
    let (started, own, shared) = (Instant::now(), Progress::default(), Shared::default());
    let monitor = own.start(&model.name);
    progress.watch(name, &monitor);
    let in_outline = |describe: &dyn Fn(&Names<'_>)| {
        describe(&Names { outline: Some(&Outline::default()), ..environment.names(&environment.snapshot()) })
    };
    if let Some(emitter) = emitter {
        in_outline(&|names| {
            let planned = (mode == RunMode::Full)
                .then(|| Work::of_model(&model.path, Some(model), &models::declare(model, names), names).ok());
            emitter.start(0, &planned.flatten().unwrap_or_else(|| Work::of_model_run(model, &[], names)));
        });
    }
    let (mut written, mut sample) = (None, None);
    let outcome = async {
        let (outcome, writer) = watched(model, mode, environment, &monitor, Stop(own, None), progress, &shared).await?;
        match outcome {
            Outcome::Sample(rows) => sample = Some(sample::masked(&rows, &shared.get().secrets)?),
            Outcome::Table(table) if table.name.connection.is_some() => {
                let (environment, monitor) = (Arc::clone(environment), Arc::new(monitor.uncounted()));
                let workspace = Workspace { environment, writer, staged: Staged::new(), monitor };
                progress.unless_cancelled(workspace.send_table(&table)).await?.commit().await?;
                written = Some(table);
            }
            Outcome::Table(table) => {
                let (report, change) =
                    (StepReport::ended(name, &monitor, started, None), [Change::Put(Arc::clone(&table), "model")]);
                tokio::task::spawn_blocking(move || writer.commit(&change, Some((id, &[report.record(position)]))))
                    .await??;
                written = Some(table);
            }
        }
        Ok(())
    };
    let outcome: Result<()> = outcome.await;
    let Gathered { secrets, saved } = std::mem::take(&mut *shared.get());
    let report = StepReport {
        sample,
        ..StepReport::ended(name, &monitor, started, outcome.err().map(|error| secrets.mask_error(error)))
    };
    progress.end(&monitor);
    if let Some(emitter) = emitter {
        let written: Vec<_> = written.into_iter().chain(saved).collect();
        if report.error.is_none() {
            in_outline(&|names| emitter.amend(0, &Work::of_model_run(model, &written, names)));
        }
        let rows: Vec<u64> = written.iter().map(|table| table.rows() as u64).collect();
        emitter.end(0, report.reason.clone().map_or(Ok(&rows), Err));
    }
    report
}

async fn watched(
    model: &Arc<Model>,
    mode: RunMode,
    environment: &Arc<Environment>,
    monitor: &Arc<Monitor>,
    mut stop: Stop,
    progress: &Progress,
    shared: &Shared,
) -> Result<(Outcome, Arc<Writer>)> {
    // Its snapshot also keeps `vacuum` from the files of every object that the script reads.
    let target = (mode == RunMode::Full).then(|| model.table());
    let writer = progress.unless_cancelled(Writer::of(&environment.catalog, &target)).await?;
    stop.1 = model
        .script
        .as_ref()
        .map(|script| Process::start(script, &environment.project.root, shared).map(Arc::new))
        .transpose()?;
    let workspace = Workspace {
        environment: Arc::clone(environment),
        writer: Arc::clone(&writer),
        staged: Staged::new(),
        monitor: Arc::clone(monitor),
    };
    let run = Run::new(Arc::clone(model), mode, workspace, stop.0.clone(), stop.1.clone(), shared.clone());
    let (sender, mut ended) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(run.perform()));
    thread.map_err(|cause| Error::new(ErrorKind::Resources, format!("cannot start the model: {cause}")))?;
    let within_limit = async {
        let ended = match &stop.1 {
            None => (&mut ended).await,
            Some(process) => match tokio::time::timeout(model.timeout, &mut ended).await {
                Ok(ended) => ended,
                Err(_) => return Err(process.timed_out(model.timeout).await),
            },
        };
        Ok(ended.unwrap_or_else(|_| Err(Error::internal("the model's thread failed"))))
    };
    match progress.unless_cancelled(within_limit).await {
        Ok(outcome) => Ok((outcome?, writer)),
        Err(error) => {
            drop(stop);
            // Nothing may be saved after the run is reported.
            drop(ended.await);
            Err(error)
        }
    }
}
