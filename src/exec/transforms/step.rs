//! One transform's way from its lock to its commit.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use crate::connect::database::Session;
use crate::error::{At, Result, locked};
use crate::exec::tables::Workspace;
use crate::exec::{Environment, Progress, Status, StepReport};
use crate::job::Job;
use crate::lineage::Work;
use crate::lineage::openlineage::Emitter;
use crate::operator::{Monitor, RowCounts};
use crate::planner::sql::{Names, Outline, Staged};
use crate::planner::transforms::Declared;
use crate::project::params::placeholders;
use crate::project::transforms::{Materialize, Transform};
use crate::storage::{Change, Table, Writer};

/// What the steps of one run share.
pub(crate) struct Run {
    id: i64,
    is_full_refresh: bool,
    /// The one writer of an atomic run.
    writer: Option<Arc<Writer>>,
    emitter: Option<Arc<Emitter>>,
    /// By the position of their steps.
    uncommitted: Mutex<BTreeMap<usize, Version>>,
}

/// Whoever reads it holds its writer, so its files stay. A reader takes its own lock while this one's is still held, so
/// a process that supersedes this version also writes the reader's table after it.
#[derive(Clone)]
struct Version {
    /// `None` if the table is as it was.
    table: Option<Arc<Table>>,
    writer: Arc<Writer>,
}

pub(crate) struct Built {
    pub position: usize,
    name: String,
    is_view: bool,
    started: Instant,
    progress: Progress,
    monitor: Arc<Monitor>,
    outcome: Result<Version>,
    /// For a table in a database: all is done there but the commit.
    session: Option<Box<dyn Session>>,
}

impl Built {
    /// Whether others can read it before its commit.
    pub fn is_staged(&self) -> bool {
        self.outcome.is_ok() && self.session.is_none()
    }
}

fn tables_of(versions: &BTreeMap<usize, Version>) -> Staged {
    versions.values().filter_map(|version| version.table.clone()).map(|table| (table.name.clone(), table)).collect()
}

impl Run {
    pub async fn start(
        job: &Job,
        id: i64,
        environment: &Arc<Environment>,
        progress: &Progress,
        emitter: Option<Arc<Emitter>>,
    ) -> Result<Self> {
        let writer = match job.atomic_targets()? {
            Some(targets) => Some(progress.unless_cancelled(Writer::of(&environment.catalog, &targets)).await?),
            None => None,
        };
        Ok(Self { id, is_full_refresh: job.is_full_refresh, writer, emitter, uncommitted: Mutex::default() })
    }

    fn uncommitted(&self) -> MutexGuard<'_, BTreeMap<usize, Version>> {
        locked(&self.uncommitted)
    }

    pub fn is_atomic(&self) -> bool {
        self.writer.is_some()
    }

    /// What an atomic run has built so far.
    pub fn unpublished(&self) -> Staged {
        if self.is_atomic() { tables_of(&self.uncommitted()) } else { Staged::new() }
    }

    pub async fn build(
        self: Arc<Self>,
        position: usize,
        name: String,
        transform: Result<Arc<Transform>>,
        environment: Arc<Environment>,
        progress: Progress,
    ) -> Built {
        let (started, monitor) = (Instant::now(), progress.start(&name));
        if let Some(emitter) = &self.emitter {
            let staged = tables_of(&self.uncommitted());
            let (snapshot, outline) = (environment.snapshot(), Outline::default());
            let names = Names { staged: &staged, outline: Some(&outline), ..environment.names(&snapshot) };
            emitter.start(
                position,
                &Work::of_transform(transform.as_ref().map_or(&name, |own| &own.name), &transform, &names),
            );
        }
        let is_view = transform.as_ref().is_ok_and(|own| own.header.materialize == Materialize::View);
        let work = async {
            let transform = transform?;
            self.stage(&transform, &environment, &monitor).await.at(&transform.span())
        };
        let (outcome, session) = match progress.unless_cancelled(work).await {
            Ok((version, session)) => (Ok(version), session),
            Err(error) => (Err(error), None),
        };
        self.uncommitted().extend(outcome.iter().map(|version| (position, version.clone())));
        Built { position, name, is_view, started, progress, monitor, outcome, session }
    }

    async fn stage(
        &self,
        transform: &Arc<Transform>,
        environment: &Arc<Environment>,
        monitor: &Arc<Monitor>,
    ) -> Result<(Version, Option<Box<dyn Session>>)> {
        let (writer, earlier) = match &self.writer {
            Some(writer) => (Arc::clone(writer), self.uncommitted().clone()),
            None => {
                // After the wait, so no lock is held during it; and before the snapshot, so no commit falls between them.
                let locks = environment.catalog.lock([&transform.target]).await?;
                let earlier = self.uncommitted().clone();
                (Writer::with(locks, &environment.catalog)?, earlier)
            }
        };
        let mut workspace = Workspace {
            environment: Arc::clone(environment),
            writer,
            staged: tables_of(&earlier),
            monitor: Arc::clone(monitor),
        };
        let (declared, held) =
            (Declared::of(transform, &workspace.names())?, workspace.names().stored(&transform.target)?);
        held.iter().try_for_each(|held| check_not_taken(transform, held))?;
        let database = workspace.names().database_of(&transform.target)?;
        if let Some(database) = database {
            let session = workspace.build_remote(&declared, database, self.is_full_refresh).await?;
            return Ok((Version { table: None, writer: workspace.writer }, Some(session)));
        }
        let table = Arc::new(workspace.build(&declared, held.as_deref(), self.is_full_refresh).await?);
        workspace.staged.insert(table.name.clone(), Arc::clone(&table));
        workspace.run_checks(transform).await?;
        Ok((
            Version { table: Some(table).filter(|table| held.as_ref() != Some(table)), writer: workspace.writer },
            None,
        ))
    }

    /// Commits the step, unless the run is atomic. `blocked` is its report if what it read was not committed after all.
    pub async fn end(&self, built: Built, blocked: Option<StepReport>) -> StepReport {
        let Built { position, name, is_view, started, progress, monitor, outcome, session } = built;
        let report = |error| StepReport { is_view, ..StepReport::ended(&name, &monitor, started, error) };
        let report = match (blocked, outcome) {
            (Some(skipped), _) => skipped,
            (None, Ok(version)) if self.writer.is_none() => {
                // A commit that has begun is not given up, or the report could belie it.
                let commit =
                    progress.unless_cancelled(async { Ok(self.commit(version, session, position, report(None))) });
                report(async { commit.await?.await }.await.err())
            }
            (None, outcome) => report(outcome.err()),
        };
        progress.end(&monitor);
        if self.writer.is_none() {
            self.uncommitted().remove(&position).inspect(|version| version.writer.unlock());
        }
        // Of an atomic run, a failure is told at once, since the step may be tried again.
        if self.writer.is_none() || report.status != Status::Success {
            self.announce_end(position, &report);
        }
        report
    }

    async fn commit(
        &self,
        Version { table, writer }: Version,
        session: Option<Box<dyn Session>>,
        position: usize,
        report: StepReport,
    ) -> Result<()> {
        if let Some(session) = session {
            // The step is recorded when the run ends.
            return session.commit().await;
        }
        let (id, changes) = (self.id, Vec::from_iter(table.map(|table| Change::Put(table, "transform"))));
        tokio::task::spawn_blocking(move || writer.commit(&changes, Some((id, &[report.record(position)])))).await?
    }

    /// Commits an atomic run, if none of its steps has failed.
    pub fn finish(&self, reports: &mut [StepReport]) {
        if let Some(writer) = &self.writer {
            publish_all(writer, self.id, tables_of(&self.uncommitted()), reports);
            reports.iter().enumerate().for_each(|(position, report)| self.announce_end(position, report));
        }
    }

    /// Only once the step is published, or never will be.
    fn announce_end(&self, position: usize, report: &StepReport) {
        let rows = [report.rows.written];
        self.emitter.iter().for_each(|emitter| emitter.end(position, report.reason.clone().map_or(Ok(&rows), Err)));
    }
}

/// A parameter must not point a transform at the table of another.
fn check_not_taken(transform: &Transform, held: &Table) -> Result<()> {
    let varies = transform.header.target.iter().flat_map(|target| placeholders(target)).next().is_some();
    if !varies || held.definition.transform.as_ref() == Some(&transform.name) {
        return Ok(());
    }
    let message = format!("with these values the target is `{}`, which this transform has not made", held.name);
    Err(transform.place_of("target").error(message).with_hint("drop that table first, if it is to be replaced"))
}

fn publish_all(writer: &Writer, run: i64, staged: Staged, reports: &mut [StepReport]) {
    if reports.iter().all(|report| matches!(report.status, Status::Success | Status::Skipped)) {
        let changes: Vec<Change> = staged.into_values().map(|table| Change::Put(table, "transform")).collect();
        let records: Vec<_> = reports.iter().enumerate().map(|(position, report)| report.record(position)).collect();
        let Err(error) = writer.commit(&changes, Some((run, &records))) else { return };
        if let Some(last) = reports.iter_mut().rfind(|report| report.status == Status::Success) {
            *last = last.clone().failing(error);
        }
    }
    for report in reports.iter_mut().filter(|report| report.status == Status::Success) {
        (report.status, report.rows) = (Status::Skipped, RowCounts { written: 0, ..report.rows });
        report.reason = Some("not published, because the run is atomic and did not succeed".to_owned());
    }
}
