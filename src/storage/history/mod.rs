//! The record of runs. This file starts and ends them, `steps` writes their steps, and `search` reads both.
//! `graphs` has the counts of nodes.

mod graphs;
mod search;
mod steps;

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

pub(crate) use graphs::{NodeCounts, PhaseCounts};
use rusqlite::{Transaction, params};
pub(crate) use search::{Page, RunFilter, RunRow, StepRow, Tally};
use serde_json::{Map, Value};
pub(super) use steps::record_steps;
pub(crate) use steps::{PlannedStep, StepNews, StepRecord};

use super::Catalog;
use super::catalog::{Outcome, now};
use super::definitions::key_of;
use crate::error::{Error, Result};
use crate::project::definitions::Kind;

const ABANDONED: &str = "its process ended before it did";
const BUSY: &str = "an earlier run is still in progress";
/// For a run of a pipeline that fails.
const NOTICE: &str = "(SELECT 'due' FROM definitions WHERE key = definition AND kind = 'pipeline')";

/// What started a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Trigger {
    #[default]
    Manual,
    Api,
    Cron,
}

impl Trigger {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::Api => "api",
            Self::Cron => "cron",
        }
    }
}

#[derive(Default)]
pub(crate) struct NewRun<'r> {
    pub target: &'r str,
    /// If it runs just one.
    pub definition: Option<(Kind, &'r str)>,
    pub trigger: Trigger,
    pub caller: Option<&'r str>,
    pub params: Option<&'r Map<String, Value>>,
    pub retry_of: Option<i64>,
}

/// A run that has started. Its lock tells others that its process is alive, and a byte in that file asks it to stop.
pub(crate) struct OpenRun {
    pub id: i64,
    lock_path: PathBuf,
    lock: File,
}

impl OpenRun {
    pub fn is_asked_to_stop(&self) -> bool {
        self.lock.metadata().is_ok_and(|found| found.len() > 0)
    }
}

impl Catalog {
    fn lock_path(&self, run: i64) -> PathBuf {
        self.folder().join(format!("run-{run}.lock"))
    }

    pub fn start_run(&self, run: &NewRun<'_>) -> Result<OpenRun> {
        self.write(|transaction| self.open_run(transaction, run))
    }

    pub(super) fn open_run(&self, transaction: &Transaction<'_>, run: &NewRun<'_>) -> Outcome<OpenRun> {
        let definition = run.definition.map(|(kind, name)| key_of(transaction, kind, name)).transpose()?;
        let given = run.params.map(serde_json::to_string).transpose()?;
        transaction.execute(
            "INSERT INTO runs (target, status, started_at, definition, trigger, caller, params, retry_of)
             VALUES (?, 'running', ?, ?, ?, ?, ?, ?)",
            params![run.target, now(), definition, run.trigger.as_str(), run.caller, given, run.retry_of],
        )?;
        // Locked before the commit, so nobody sees the run without its lock.
        let id = transaction.last_insert_rowid();
        let lock_path = self.lock_path(id);
        let lock = File::create(&lock_path).and_then(|lock| lock.lock().map(|()| lock));
        Ok(OpenRun { id, lock: lock.map_err(|cause| Error::io("lock", &lock_path, cause))?, lock_path })
    }

    /// Starts the run of a tick, given in microseconds. `None` if another process has had that tick, or if the
    /// definition is running: the tick is then recorded as skipped.
    pub fn claim_tick(&self, kind: Kind, name: &str, tick: i64, caller: Option<&str>) -> Result<Option<OpenRun>> {
        self.close_abandoned_runs()?;
        self.write(|transaction| {
            let key = key_of(transaction, kind, name)?;
            let claim = "UPDATE definitions SET last_tick = ?2 WHERE key = ?1 AND coalesce(last_tick < ?2, true)";
            if transaction.execute(claim, [key, tick])? == 0 {
                return Ok(None);
            }
            let trigger = Trigger::Cron;
            if !transaction.prepare("SELECT 1 FROM runs WHERE status = 'running' AND definition = ?")?.exists([key])? {
                let run = NewRun { target: name, definition: Some((kind, name)), trigger, caller, ..NewRun::default() };
                return self.open_run(transaction, &run).map(Some);
            }
            transaction.execute(
                "INSERT INTO runs (target, status, started_at, ended_at, elapsed_ms, definition, trigger, reason)
                 VALUES (?1, 'skipped', ?2, ?2, 0, ?3, ?4, ?5)",
                params![name, now(), key, trigger.as_str(), BUSY],
            )?;
            let skipped = StepRecord { name, status: "skipped", reason: Some(BUSY), ..StepRecord::default() };
            record_steps(
                transaction,
                transaction.last_insert_rowid(),
                (kind != Kind::Pipeline).then_some(skipped).as_slice(),
            )?;
            Ok(None)
        })
    }

    pub fn end_run(&self, run: OpenRun, status: &str, reason: Option<&str>, steps: &[StepRecord<'_>]) -> Result<()> {
        self.write(|transaction| {
            record_steps(transaction, run.id, steps)?;
            let update = format!(
                "UPDATE runs SET status = ?1, ended_at = ?2, elapsed_ms = max(?2 - started_at, 0) / 1000, reason = ?3,
                 notice = iif(?1 = 'failed', {NOTICE}, NULL) WHERE id = ?4"
            );
            Ok(transaction.execute(&update, params![status, now(), reason, run.id])?)
        })?;
        // The record is complete, and an empty file that stays behind does no harm.
        std::fs::remove_file(&run.lock_path).ok();
        Ok(())
    }

    /// Whichever process runs it.
    pub fn ask_to_stop(&self, run: i64) -> Result<()> {
        let path = self.lock_path(run);
        match OpenOptions::new().write(true).open(&path).and_then(|mut lock| lock.write_all(b"!")) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("write", &path, cause)),
            _ => Ok(()),
        }
    }

    fn run_ids(&self, condition: &str) -> Result<Vec<i64>> {
        let ids = self.read(|transaction| {
            let mut query = transaction.prepare_cached(&format!("SELECT id FROM runs WHERE {condition}"))?;
            Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        });
        ids.map(Option::unwrap_or_default)
    }

    /// Marks as failed the runs whose process ended without a word.
    pub fn close_abandoned_runs(&self) -> Result<()> {
        let is_abandoned = |id: &i64| match File::open(self.lock_path(*id)) {
            Ok(lock) => lock.try_lock_shared().is_ok(),
            Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
        };
        for id in self.run_ids("status = 'running'")?.into_iter().filter(is_abandoned) {
            self.write(|transaction| {
                let run = format!(
                    "UPDATE runs SET status = 'failed', reason = ?2, notice = {NOTICE} WHERE id = ?1 AND status = 'running'"
                );
                let steps = "UPDATE steps SET status = iif(status = 'running', 'failed', 'skipped'), reason = ?2
                             WHERE run_id = ?1 AND status IN ('pending', 'running')";
                Ok([&run, steps].iter().try_for_each(|sql| transaction.execute(sql, params![id, ABANDONED]).map(drop))?)
            })?;
            // Another process may have removed it first.
            std::fs::remove_file(self.lock_path(id)).ok();
        }
        Ok(())
    }

    /// The failed runs of which nobody has been told yet.
    pub fn due_notices(&self) -> Result<Vec<i64>> {
        self.run_ids("notice = 'due'")
    }

    /// Tells whether the notice was still in the state `from`, so that only one process sends it.
    pub fn move_notice(&self, run: i64, from: &str, to: Option<&str>) -> Result<bool> {
        let update = "UPDATE runs SET notice = ? WHERE id = ? AND notice = ?";
        self.write(|transaction| Ok(transaction.execute(update, params![to, run, from])? == 1))
    }
}
