//! Starts each transform once those that it reads have succeeded.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use datafusion::common::runtime::JoinSet;

use crate::error::Result;
use crate::exec::tables::Workspace;
use crate::exec::{Environment, Progress, Status, StepReport};
use crate::job::Job;
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::operator::{Monitor, RowCounts};
use crate::planner::sql::{Names, Outline, Staged};
use crate::planner::transforms::Declared;
use crate::project::transforms::Transform;
use crate::storage::{Change, Table, Writer};

/// What the steps of one run share.
struct Run {
    id: i64,
    environment: Arc<Environment>,
    progress: Progress,
    is_full_refresh: bool,
    /// The one writer of an atomic run.
    writer: Option<Arc<Writer>>,
    emitter: Option<Arc<Emitter>>,
}

pub(crate) async fn run(
    job: &Job,
    id: i64,
    environment: &Arc<Environment>,
    progress: &Progress,
    emitter: Option<Arc<Emitter>>,
) -> Result<Vec<StepReport>> {
    let targets: BTreeSet<_> =
        job.steps.iter().filter_map(|step| Some(step.transform.clone()?.ok()?.target.clone())).collect();
    let writer = if job.is_atomic {
        Some(progress.unless_cancelled(Writer::of(&environment.catalog, &targets)).await?)
    } else {
        None
    };
    let run = Arc::new(Run {
        id,
        environment: Arc::clone(environment),
        progress: progress.clone(),
        is_full_refresh: job.is_full_refresh,
        writer,
        emitter,
    });
    let mut reports: Vec<StepReport> =
        job.steps.iter().map(|step| StepReport::new(&step.name, Status::Pending, None)).collect();
    let mut followers = vec![Vec::new(); job.steps.len()];
    for (index, step) in job.steps.iter().enumerate() {
        step.after.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut awaited: Vec<usize> = job.steps.iter().map(|step| step.after.len()).collect();
    let mut ready: BTreeSet<usize> = (0..awaited.len()).filter(|&index| awaited[index] == 0).collect();
    let (mut running, mut staged) = (JoinSet::new(), Staged::new());
    loop {
        while running.len() < environment.sessions.threads
            && let Some(index) = ready.pop_first()
        {
            let step = &job.steps[index];
            let blocked = StepReport::blocked(&step.name, step.after.iter().map(|&earlier| &reports[earlier]));
            let (run, name, transform, staged) =
                (Arc::clone(&run), step.name.clone(), step.transform.clone(), staged.clone());
            running.spawn(async move {
                match (blocked, transform) {
                    (None, Some(transform)) => (index, run.step(index, &name, transform, staged).await),
                    (blocked, _) => {
                        (index, (blocked.unwrap_or_else(|| StepReport::new(&name, Status::Success, None)), None))
                    }
                }
            });
        }
        let Some(ended) = running.join_next().await else { break };
        let (index, (report, table)) = ended?;
        if run.writer.is_none() {
            run.announce_end(index, &report);
        }
        reports[index] = report;
        staged.extend(table.map(|table| (table.name.clone(), table)));
        for &follower in &followers[index] {
            awaited[follower] -= 1;
            ready.extend((awaited[follower] == 0).then_some(follower));
        }
    }
    if let Some(writer) = &run.writer {
        publish_all(writer, id, staged, &mut reports);
        reports.iter().enumerate().for_each(|(index, report)| run.announce_end(index, report));
    }
    Ok(reports)
}

impl Run {
    /// In an atomic run, also gives the table that is still to be committed.
    async fn step(
        &self,
        position: usize,
        name: &str,
        transform: Result<Arc<Transform>>,
        staged: Staged,
    ) -> (StepReport, Option<Arc<Table>>) {
        let (started, monitor) = (Instant::now(), self.progress.start(name));
        if let Some(emitter) = &self.emitter {
            let (snapshot, outline) = (self.environment.snapshot(), Outline::default());
            let names = Names { staged: &staged, outline: Some(&outline), ..self.environment.names(&snapshot) };
            emitter.start(position, &Work::of_transform(name, &transform, &names));
        }
        let work = async {
            let transform = transform?;
            let record = |monitor: &Monitor| StepReport::ended(name, monitor, started, None);
            self.publish(&transform, position, staged, &monitor, record)
                .await
                .map_err(|error| error.at(&transform.span()))
        };
        let (table, error) =
            self.progress.unless_cancelled(work).await.map_or_else(|error| (None, Some(error)), |table| (table, None));
        self.progress.end(&monitor);
        (StepReport::ended(name, &monitor, started, error), table)
    }

    /// Only once the step is published, or never will be.
    fn announce_end(&self, position: usize, report: &StepReport) {
        let rows = [report.rows.written];
        self.emitter.iter().for_each(|emitter| emitter.end(position, report.reason.clone().map_or(Ok(&rows), Err)));
    }

    async fn publish(
        &self,
        transform: &Arc<Transform>,
        position: usize,
        staged: Staged,
        monitor: &Arc<Monitor>,
        report: impl FnOnce(&Monitor) -> StepReport,
    ) -> Result<Option<Arc<Table>>> {
        let writer = match &self.writer {
            Some(writer) => Arc::clone(writer),
            None => Writer::of(&self.environment.catalog, [&transform.target]).await?,
        };
        let mut workspace =
            Workspace { environment: Arc::clone(&self.environment), writer, staged, monitor: Arc::clone(monitor) };
        let (declared, held) =
            (Declared::of(transform, &workspace.names())?, workspace.names().stored(&transform.target)?);
        let table = Arc::new(workspace.build(&declared, held.as_deref(), self.is_full_refresh).await?);
        workspace.staged.insert(table.name.clone(), Arc::clone(&table));
        workspace.run_checks(transform).await?;
        let changed = Some(table).filter(|table| held.as_ref() != Some(table));
        if self.writer.is_some() {
            return Ok(changed);
        }
        let changes = Vec::from_iter(changed.map(|table| Change::Put(table, "transform")));
        workspace.writer.commit(&changes, Some((self.id, &[report(monitor).record(position)])))?;
        Ok(None)
    }
}

fn publish_all(writer: &Writer, run: i64, staged: Staged, reports: &mut [StepReport]) {
    if reports.iter().all(|report| report.status == Status::Success) {
        let changes: Vec<Change> = staged.into_values().map(|table| Change::Put(table, "transform")).collect();
        let records: Vec<_> = reports.iter().enumerate().map(|(position, report)| report.record(position)).collect();
        let Err(error) = writer.commit(&changes, Some((run, &records))) else { return };
        if let Some(last) = reports.last_mut() {
            (last.status, last.reason, last.rows.written) = (Status::Failed, Some(error.to_string()), 0);
            last.error = Some(error);
        }
    }
    for report in reports.iter_mut().filter(|report| report.status == Status::Success) {
        (report.status, report.rows) = (Status::Skipped, RowCounts { written: 0, ..report.rows });
        report.reason = Some("not published, because the run is atomic and did not succeed".to_owned());
    }
}
