//! Writes the steps of runs.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use rusqlite::{Transaction, params};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::operator::RowCounts;
use crate::storage::{Catalog, Snapshot};

/// How a step has ended.
#[derive(Default)]
pub(crate) struct StepRecord<'s> {
    pub position: usize,
    pub name: &'s str,
    pub status: &'s str,
    pub rows: RowCounts,
    pub elapsed: Duration,
    pub reason: Option<&'s str>,
}

/// A step of a pipeline, before it starts.
pub(crate) struct PlannedStep<'s> {
    pub name: &'s str,
    pub kind: &'s str,
    /// The definition that it runs. Empty for a compute step.
    pub subject: &'s str,
}

/// What is known of a pipeline's step once it has started.
#[derive(Debug, Clone, Default)]
pub(crate) struct StepNews {
    pub started_at: Option<DateTime<Utc>>,
    pub attempts: u32,
    pub branch: Option<i64>,
    /// The row of a compute step, as Arrow IPC.
    pub context: Option<Vec<u8>>,
}

impl Catalog {
    pub fn plan_run(&self, run: i64, given: &Map<String, Value>, steps: &[PlannedStep<'_>]) -> Result<()> {
        self.write(|transaction| {
            transaction.execute("UPDATE runs SET params = ? WHERE id = ?", params![serde_json::to_string(given)?, run])?;
            let mut insert = transaction.prepare(
                "INSERT INTO steps (run_id, position, name, kind, subject, status, attempts, rows_read, rows_written, rows_rejected, elapsed_ms)
                 VALUES (?, ?, ?, ?, ?, 'pending', 0, 0, 0, 0, 0)",
            )?;
            for (position, step) in (0_i64..).zip(steps) {
                insert.execute(params![run, position, step.name, step.kind, step.subject])?;
            }
            Ok(())
        })
    }

    /// A step with news is running, unless it has ended here or in its own commit.
    pub fn update_steps(&self, run: i64, news: &[(usize, StepNews)], ended: &[StepRecord<'_>]) -> Result<()> {
        self.write(|transaction| {
            let mut update = transaction.prepare_cached(
                "UPDATE steps SET status = iif(status = 'pending', 'running', status), started_at = ?, attempts = ?, branch = ?, context = ?
                 WHERE run_id = ? AND position = ?",
            )?;
            for (position, StepNews { started_at, attempts, branch, context }) in news {
                let started_at = started_at.map(|time| time.timestamp_micros());
                update.execute(params![started_at, attempts, branch, context, run, position.cast_signed()])?;
            }
            Ok(record_steps(transaction, run, ended)?)
        })
    }
}

impl Snapshot {
    /// The transforms, the flows, and the graphs by their files, whose last attempt failed, with the reason.
    pub fn last_failures(&self) -> Result<HashMap<String, String>> {
        // With `max`, SQLite takes the other columns from the row that has it.
        let query = "SELECT failing, reason FROM (
            SELECT coalesce(subject, iif(name LIKE 'phase %', target, name)) AS failing, steps.status, steps.reason,
                max(run_id * 65536 + iif(subject LIKE 'flows/%' AND steps.status = 'failed', 65535, position))
            FROM steps JOIN runs ON id = run_id WHERE steps.status IN ('success', 'failed') AND attempts IS NOT 0 GROUP BY 1)
            WHERE status = 'failed'";
        self.read(|transaction, _| {
            Ok(transaction.prepare(query)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })
    }
}

pub(crate) fn record_steps(transaction: &Transaction<'_>, run: i64, steps: &[StepRecord<'_>]) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached(
        "INSERT INTO steps (run_id, position, name, status, rows_read, rows_written, rows_rejected, elapsed_ms, reason)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
         ON CONFLICT DO UPDATE SET (status, rows_read, rows_written, rows_rejected, elapsed_ms, reason) = (?4, ?5, ?6, ?7, ?8, ?9)",
    )?;
    for StepRecord { position, name, status, rows, elapsed, reason } in steps {
        let [position, read, written, rejected, elapsed] =
            [*position as u64, rows.read, rows.written, rows.rejected, elapsed.as_millis() as u64]
                .map(u64::cast_signed);
        insert.execute(params![run, position, name, status, read, written, rejected, elapsed, reason])?;
    }
    Ok(())
}
