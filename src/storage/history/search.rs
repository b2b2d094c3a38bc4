//! Reads runs and their steps. Filters, sorting and pages are all done by SQLite, on indexes that cover them.

use chrono::{DateTime, Utc};
use rusqlite::types::Value as Sql;
use rusqlite::{OptionalExtension, Row, Transaction, params_from_iter};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::project::definitions::Kind;
use crate::storage::Catalog;
use crate::storage::catalog::Outcome;
use crate::storage::definitions::OF_NAMESAKE;

const RUN_COLUMNS: &str = "r.id, r.target, r.definition, r.status, r.trigger, r.caller, r.params, r.retry_of, r.reason,
    r.notice, r.started_at, r.ended_at, r.elapsed_ms";
const STEP_COLUMNS: &str = "s.name, s.kind, coalesce(s.subject, s.name), s.status, s.rows_written, s.rows_read,
    s.rows_rejected, s.elapsed_ms, s.reason, s.started_at, s.attempts, s.branch, s.context";
const RUN_WIDTH: usize = 13;

#[derive(Debug, Clone)]
pub(crate) struct RunRow {
    pub id: i64,
    pub target: String,
    /// Its key in the catalog.
    pub definition: Option<i64>,
    pub status: String,
    pub trigger: String,
    pub caller: Option<String>,
    pub params: Map<String, Value>,
    pub retry_of: Option<i64>,
    pub reason: Option<String>,
    pub notice: Option<String>,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub elapsed_ms: Option<i64>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct StepRow {
    pub name: String,
    /// Only in a pipeline.
    pub kind: Option<String>,
    pub subject: String,
    pub status: String,
    pub rows_written: i64,
    pub rows_read: i64,
    pub rows_rejected: i64,
    pub elapsed_ms: i64,
    pub reason: Option<String>,
    pub started_at: Option<DateTime<Utc>>,
    pub attempts: Option<u32>,
    pub branch: Option<i64>,
    pub context: Option<Vec<u8>>,
}

impl StepRow {
    /// The first to end, among those that failed themselves: one that another has blocked never started.
    pub fn first_failure(steps: &[Self]) -> Option<&Self> {
        let ended = |step: &&Self| step.started_at.map_or(i64::MAX, |time| time.timestamp_millis() + step.elapsed_ms);
        steps.iter().filter(|step| step.status == "failed").min_by_key(ended)
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct RunFilter {
    /// None stands for all, here and in `triggers`.
    pub statuses: Vec<String>,
    pub triggers: Vec<String>,
    /// Of the start, which may equal either.
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    pub is_by_duration: bool,
    pub is_ascending: bool,
    /// Counted from 1.
    pub page: u64,
    pub page_size: u64,
}

#[derive(Debug)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    /// Of all pages.
    pub total: u64,
    pub number: u64,
    pub size: u64,
}

impl<T> Page<T> {
    /// With no items yet. A number past the end stands for the last page.
    pub fn at(number: u64, size: u64, total: u64) -> Self {
        let size = size.max(1);
        Self { items: Vec::new(), total, number: number.clamp(1, total.div_ceil(size).max(1)), size }
    }

    pub fn offset(&self) -> u64 {
        (self.number - 1) * self.size
    }
}

fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<DateTime<Utc>>> {
    Ok(row.get::<_, Option<i64>>(column)?.and_then(DateTime::from_timestamp_micros))
}

fn run_row(row: &Row<'_>) -> rusqlite::Result<RunRow> {
    Ok(RunRow {
        id: row.get(0)?,
        target: row.get(1)?,
        definition: row.get(2)?,
        status: row.get(3)?,
        trigger: row.get(4)?,
        caller: row.get(5)?,
        params: row.get::<_, Option<String>>(6)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default(),
        retry_of: row.get(7)?,
        reason: row.get(8)?,
        notice: row.get(9)?,
        started_at: time(row, 10)?.unwrap_or_default(),
        ended_at: time(row, 11)?,
        elapsed_ms: row.get(12)?,
    })
}

fn step_row(row: &Row<'_>, first: usize) -> rusqlite::Result<StepRow> {
    Ok(StepRow {
        name: row.get(first)?,
        kind: row.get(first + 1)?,
        subject: row.get(first + 2)?,
        status: row.get(first + 3)?,
        rows_written: row.get(first + 4)?,
        rows_read: row.get(first + 5)?,
        rows_rejected: row.get(first + 6)?,
        elapsed_ms: row.get(first + 7)?,
        reason: row.get(first + 8)?,
        started_at: time(row, first + 9)?,
        attempts: row.get(first + 10)?,
        branch: row.get(first + 11)?,
        context: row.get(first + 12)?,
    })
}

/// One search. The runs are `r`, and `own` is the table whose status and duration count.
struct Search<'s> {
    from: &'s str,
    own: &'s str,
    conditions: Vec<String>,
    values: Vec<Sql>,
}

impl Search<'_> {
    fn require(&mut self, condition: &str, value: impl Into<Sql>) {
        self.conditions.push(condition.to_owned());
        self.values.push(value.into());
    }

    /// The row ids of `own`.
    fn page(mut self, transaction: &Transaction<'_>, filter: &RunFilter) -> Outcome<Page<i64>> {
        let own = self.own;
        for (column, allowed) in [(&*format!("{own}.status"), &filter.statuses), ("r.trigger", &filter.triggers)] {
            if !allowed.is_empty() {
                // The plus keeps SQLite on the index of the order.
                self.conditions.push(format!("+{column} IN ({})", vec!["?"; allowed.len()].join(", ")));
                self.values.extend(allowed.iter().cloned().map(Sql::from));
            }
        }
        let start = if filter.is_by_duration { "+r.started_at" } else { "r.started_at" };
        filter.from.iter().for_each(|from| self.require(&format!("{start} >= ?"), from.timestamp_micros()));
        filter.to.iter().for_each(|to| self.require(&format!("{start} <= ?"), to.timestamp_micros()));
        let found = format!("FROM {} WHERE {}", self.from, self.conditions.join(" AND "));
        let values = || params_from_iter(&self.values);
        let total: i64 = transaction.query_one(&format!("SELECT count(*) {found}"), values(), |row| row.get(0))?;
        let page = Page::<i64>::at(filter.page, filter.page_size, total.cast_unsigned());
        let way = if filter.is_ascending { "ASC" } else { "DESC" };
        let key = match filter.is_by_duration {
            true => format!("{own}.elapsed_ms {way} NULLS LAST"),
            false => format!("r.started_at {way}"),
        };
        let query = format!(
            "SELECT {own}.rowid {found} ORDER BY {key}, {own}.rowid {way} LIMIT {} OFFSET {}",
            page.size,
            page.offset()
        );
        let items = transaction.prepare(&query)?.query_map(values(), |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(Page { items, ..page })
    }

    fn rows<T>(
        self,
        catalog: &Catalog,
        filter: &RunFilter,
        columns: &str,
        item: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Page<T>> {
        catalog.close_abandoned_runs()?;
        let page = catalog.read(|transaction| {
            let mut query =
                transaction.prepare(&format!("SELECT {columns} FROM {} WHERE {}.rowid = ?", self.from, self.own))?;
            let Page { items, total, number, size } = self.page(transaction, filter)?;
            let items = items.into_iter().map(|id| query.query_one([id], &item)).collect::<Result<_, _>>()?;
            Ok(Page { items, total, number, size })
        });
        Ok(page?.unwrap_or_else(|| Page::at(1, filter.page_size, 0)))
    }
}

impl Catalog {
    pub fn run(&self, id: i64) -> Result<Option<(RunRow, Vec<StepRow>)>> {
        self.close_abandoned_runs()?;
        let found = self.read(|transaction| {
            let mut run = transaction.prepare_cached(&format!("SELECT {RUN_COLUMNS} FROM runs r WHERE id = ?"))?;
            let mut steps = transaction
                .prepare_cached(&format!("SELECT {STEP_COLUMNS} FROM steps s WHERE run_id = ? ORDER BY position"))?;
            let steps = steps.query_map([id], |row| step_row(row, 0))?.collect::<Result<_, _>>()?;
            Ok(run.query_one([id], run_row).optional()?.map(|run| (run, steps)))
        });
        found.map(Option::flatten)
    }

    /// The last run of the same definition that has done anything since, before the run `own`.
    pub fn successor(&self, run: &RunRow, own: Option<i64>) -> Result<Option<i64>> {
        let query = "SELECT max(id) FROM runs WHERE id > ? AND id < ? AND +definition = ?
                     AND (status = 'running' OR EXISTS (SELECT 1 FROM steps WHERE run_id = id AND attempts > 0))";
        let values = (run.id, own.unwrap_or(i64::MAX), run.definition);
        self.read(|transaction| Ok(transaction.query_one(query, values, |row| row.get(0))?)).map(Option::flatten)
    }

    /// The last run after this one in which the transform was built.
    pub fn later_success(&self, transform: &str, run: i64) -> Result<Option<i64>> {
        let query = "SELECT max(run_id) FROM steps
                     WHERE coalesce(subject, name) = ? AND run_id > ? AND status = 'success' AND attempts IS NOT 0";
        self.read(|transaction| Ok(transaction.query_one(query, (transform, run), |row| row.get(0))?))
            .map(Option::flatten)
    }

    /// Those of one definition, by its key, or all.
    pub fn runs(&self, definition: Option<i64>, filter: &RunFilter) -> Result<Page<RunRow>> {
        let mut search = Search { from: "runs r", own: "r", conditions: vec!["true".to_owned()], values: Vec::new() };
        definition.iter().for_each(|key| search.require("r.definition = ?", *key));
        search.rows(self, filter, RUN_COLUMNS, run_row)
    }

    /// Each time that one of these transforms or models was a step, alone, among others or in a pipeline. What a
    /// deleted one of the same name did is left out.
    pub fn runs_as_step(&self, kind: Kind, names: &[String], filter: &RunFilter) -> Result<Page<(RunRow, StepRow)>> {
        let from = "steps s JOIN runs r ON r.id = s.run_id";
        let mut search = Search { from, own: "s", conditions: Vec::new(), values: Vec::new() };
        search
            .require("coalesce(s.subject, s.name) IN (SELECT value FROM json_each(?))", Value::from(names).to_string());
        search.require("coalesce(s.kind = ?, true)", kind.as_str().to_owned());
        let is_own = format!(
            "NOT EXISTS (SELECT 1 FROM definitions d WHERE d.kind = ? AND d.name = coalesce(s.subject, s.name) AND {OF_NAMESAKE})"
        );
        search.require(&is_own, kind.as_str().to_owned());
        let both = |row: &Row<'_>| Ok((run_row(row)?, step_row(row, RUN_WIDTH)?));
        search.rows(self, filter, &format!("{RUN_COLUMNS}, {STEP_COLUMNS}"), both)
    }
}

/// The runs of one definition that have one status. Runs of several transforms, and of graphs, have no kind or name.
pub(crate) struct Tally {
    pub kind: String,
    pub name: String,
    pub status: String,
    pub count: i64,
    /// In microseconds.
    pub last_start: i64,
}

impl Catalog {
    pub fn run_tallies(&self) -> Result<Vec<Tally>> {
        self.close_abandoned_runs()?;
        let query = "SELECT coalesce(kind, ''), coalesce(name, ''), status, sum(count), max(last)
            FROM (SELECT definition, status, count(*) AS count, max(started_at) AS last FROM runs GROUP BY 1, 2)
            LEFT JOIN definitions ON key = definition WHERE archived_at IS NULL GROUP BY 1, 2, 3";
        let tally = |row: &Row<'_>| {
            let (kind, name, status, count, last_start) = row.try_into()?;
            Ok(Tally { kind, name, status, count, last_start })
        };
        let all =
            self.read(|transaction| Ok(transaction.prepare(query)?.query_map([], tally)?.collect::<Result<_, _>>()?));
        all.map(Option::unwrap_or_default)
    }
}
