//! The record of runs.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Transaction, params};

use super::catalog::now;
use super::{Catalog, Snapshot};
use crate::error::{Error, Result};
use crate::operator::RowCounts;

/// A run that has started. Its lock tells others that its process is alive.
pub(crate) struct OpenRun {
    pub id: i64,
    lock_path: PathBuf,
    _lock: File,
}

pub(crate) struct StepRecord<'s> {
    pub position: usize,
    pub name: &'s str,
    pub status: &'s str,
    pub rows: RowCounts,
    pub elapsed: Duration,
    pub reason: Option<&'s str>,
}

impl Catalog {
    fn lock_path(&self, run: i64) -> PathBuf {
        self.folder().join(format!("run-{run}.lock"))
    }

    pub fn start_run(&self, target: &str) -> Result<OpenRun> {
        let started = self.write(|transaction| {
            transaction.execute(
                "INSERT INTO runs (target, status, started_at) VALUES (?, 'running', ?)",
                params![target, now()],
            )?;
            // Locked before the commit, so nobody sees the run without its lock.
            let id = transaction.last_insert_rowid();
            Ok((id, File::create(self.lock_path(id)).and_then(|lock| lock.lock().map(|()| lock))))
        });
        let (id, lock) = started?;
        Ok(OpenRun {
            id,
            lock_path: self.lock_path(id),
            _lock: lock.map_err(|cause| Error::io("lock", &self.lock_path(id), cause))?,
        })
    }

    pub fn end_run(&self, run: OpenRun, status: &str, steps: &[StepRecord<'_>]) -> Result<()> {
        self.write(|transaction| {
            record_steps(transaction, run.id, steps)?;
            Ok(transaction
                .execute("UPDATE runs SET status = ?, ended_at = ? WHERE id = ?", params![status, now(), run.id])?)
        })?;
        // The record is complete, and an empty file that stays behind does no harm.
        std::fs::remove_file(&run.lock_path).ok();
        Ok(())
    }

    /// Marks as failed the runs whose process ended without a word.
    pub(super) fn close_abandoned_runs(&self) -> Result<()> {
        let running = self.read(|transaction| {
            Ok(transaction
                .prepare("SELECT id FROM runs WHERE status = 'running'")?
                .query_map([], |row| row.get(0))?
                .collect::<Result<Vec<i64>, _>>()?)
        })?;
        for id in running
            .into_iter()
            .flatten()
            .filter(|&id| File::open(self.lock_path(id)).ok().is_none_or(|lock| lock.try_lock_shared().is_ok()))
        {
            self.write(|transaction| {
                Ok(transaction
                    .execute("UPDATE runs SET status = 'failed' WHERE id = ? AND status = 'running'", [id])?)
            })?;
            // Another process may have removed it first.
            std::fs::remove_file(self.lock_path(id)).ok();
        }
        Ok(())
    }
}

impl Snapshot {
    /// The transforms, and the graphs by their files, whose last attempt failed, with the reason.
    pub fn last_failures(&self) -> Result<HashMap<String, String>> {
        // With `max`, SQLite takes the other columns from the row that has it.
        let query = "SELECT subject, reason FROM (
            SELECT iif(name LIKE 'phase %', target, name) AS subject, steps.status, reason, max(run_id * 65536 + position)
            FROM steps JOIN runs ON id = run_id WHERE steps.status IN ('success', 'failed') GROUP BY 1) WHERE status = 'failed'";
        self.read(|transaction, _| {
            Ok(transaction.prepare(query)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })
    }
}

pub(super) fn record_steps(transaction: &Transaction<'_>, run: i64, steps: &[StepRecord<'_>]) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for StepRecord { position, name, status, rows, elapsed, reason } in steps {
        let [position, read, written, rejected, elapsed] =
            [*position as u64, rows.read, rows.written, rows.rejected, elapsed.as_millis() as u64]
                .map(u64::cast_signed);
        insert.execute(params![run, position, name, status, read, written, rejected, elapsed, reason])?;
    }
    Ok(())
}
