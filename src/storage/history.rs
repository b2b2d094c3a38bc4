//! The record of runs, and the system tables that show it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray};
use rusqlite::params;
use rusqlite::types::Value;

use super::Catalog;
use crate::error::{Error, Result};
use crate::operator::RowCounts;

/// A run that has started. Its lock tells others that its process is alive.
pub(crate) struct OpenRun {
    pub id: i64,
    lock_path: PathBuf,
    _lock: File,
}

pub(crate) struct StepRecord<'s> {
    pub name: &'s str,
    pub status: &'s str,
    pub rows: RowCounts,
    pub elapsed: Duration,
    pub reason: Option<&'s str>,
}

pub(crate) struct SystemTable {
    pub name: &'static str,
    columns: &'static [(&'static str, Kind)],
    query: &'static str,
}

enum Kind {
    Number,
    Text,
    Instant,
}

pub(crate) const SYSTEM_TABLES: &[SystemTable] = &[
    SystemTable {
        name: "runs",
        columns: &[
            ("run_id", Kind::Number),
            ("target", Kind::Text),
            ("status", Kind::Text),
            ("rows", Kind::Number),
            ("started_at", Kind::Instant),
            ("ended_at", Kind::Instant),
        ],
        query: "SELECT id, target, status, (SELECT sum(rows_written) FROM steps WHERE run_id = id), started_at, ended_at FROM runs ORDER BY id",
    },
    SystemTable {
        name: "steps",
        columns: &[
            ("run_id", Kind::Number),
            ("name", Kind::Text),
            ("status", Kind::Text),
            ("rows", Kind::Number),
            ("rows_read", Kind::Number),
            ("rows_rejected", Kind::Number),
            ("elapsed_ms", Kind::Number),
            ("reason", Kind::Text),
        ],
        query: "SELECT run_id, name, status, rows_written, rows_read, rows_rejected, elapsed_ms, reason FROM steps ORDER BY run_id, position",
    },
];

impl Catalog {
    fn lock_path(&self, run: i64) -> PathBuf {
        self.folder.join(format!("run-{run}.lock"))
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
            for (position, StepRecord { name, status, rows, elapsed, reason }) in (0_i64..).zip(steps) {
                let values = params![
                    run.id,
                    position,
                    name,
                    status,
                    rows.read as i64,
                    rows.written as i64,
                    rows.rejected as i64,
                    elapsed.as_millis() as i64,
                    reason
                ];
                transaction.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
            }
            transaction.execute("UPDATE runs SET status = ?, ended_at = ? WHERE id = ?", params![status, now(), run.id])
        })?;
        std::fs::remove_file(&run.lock_path).map_err(|cause| Error::io("remove", &run.lock_path, cause))
    }

    /// Marks as failed the runs whose process ended without a word.
    fn close_abandoned_runs(&self) -> Result<()> {
        let running = self.read(|transaction| {
            transaction
                .prepare("SELECT id FROM runs WHERE status = 'running'")?
                .query_map([], |row| row.get(0))?
                .collect::<Result<Vec<i64>, _>>()
        })?;
        for id in running
            .into_iter()
            .flatten()
            .filter(|&id| File::open(self.lock_path(id)).ok().is_none_or(|lock| lock.try_lock_shared().is_ok()))
        {
            self.write(|transaction| {
                transaction.execute("UPDATE runs SET status = 'failed' WHERE id = ? AND status = 'running'", [id])
            })?;
            // Another process may have removed it first.
            std::fs::remove_file(self.lock_path(id)).ok();
        }
        Ok(())
    }

    pub fn system_table(&self, name: &str) -> Result<Option<RecordBatch>> {
        let Some(table) = SYSTEM_TABLES.iter().find(|table| table.name == name) else { return Ok(None) };
        self.close_abandoned_runs()?;
        let values = |row: &rusqlite::Row<'_>| (0..table.columns.len()).map(|column| row.get(column)).collect();
        let rows: Vec<Vec<Value>> = self
            .read(|transaction| transaction.prepare(table.query)?.query_map([], values)?.collect())?
            .unwrap_or_default();
        let column = |(index, (name, kind)): (usize, &(&'static str, Kind))| {
            let numbers =
                rows.iter().map(|row| if let Value::Integer(number) = row[index] { Some(number) } else { None });
            let array: ArrayRef = match kind {
                Kind::Number => Arc::new(numbers.collect::<Int64Array>()),
                Kind::Instant => Arc::new(numbers.collect::<TimestampMicrosecondArray>().with_timezone("UTC")),
                Kind::Text => Arc::new(
                    rows.iter()
                        .map(|row| if let Value::Text(text) = &row[index] { Some(text) } else { None })
                        .collect::<StringViewArray>(),
                ),
            };
            (*name, array, true)
        };
        Ok(Some(RecordBatch::try_from_iter_with_nullable(table.columns.iter().enumerate().map(column))?))
    }
}

fn now() -> i64 {
    chrono::Utc::now().timestamp_micros()
}
