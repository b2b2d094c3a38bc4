//! Adds the rows past a cursor to a table, or merges them by key.

use std::cmp::Ordering;

use datafusion::arrow::array::{AsArray, RecordBatch, make_comparator};
use datafusion::arrow::compute::{SortOptions, cast};
use datafusion::arrow::datatypes::{DataType, Float64Type, TimeUnit, TimestampSecondType};
use datafusion::logical_expr::LogicalPlan;

use super::build::shaped_as;
use super::compare::{compared_columns, same_key};
use crate::error::{Error, Result};
use crate::exec::tables::{Workspace, shown_row};
use crate::lineage::Origin;
use crate::planner::sql::fingerprint;
use crate::planner::transforms::{Declared, Window};
use crate::project::transforms::{NullCursor, Transform};
use crate::project::{quoted, quoted_list};
use crate::storage::{ROW, Table};

impl Workspace {
    pub(super) async fn increment(&self, declared: &Declared, held: &Table) -> Result<Table> {
        self.merged(declared, held, self.fresh_rows(declared, held).await?).await
    }

    pub(super) async fn merged(&self, declared: &Declared, held: &Table, fresh: Table) -> Result<Table> {
        let kept = self.without_keys_of(held, &fresh, &declared.transform.header.key).await?;
        Ok(Table { cursor: fresh.cursor, ..self.extended(&kept, fresh.files).await? })
    }

    /// The rows that the table is to gain, with its next cursor.
    pub(super) async fn fresh_rows(&self, declared: &Declared, held: &Table) -> Result<Table> {
        let (transform, header) = (&declared.transform, &declared.transform.header);
        let saved = match held.cursor.clone().filter(|saved| Window::fits(saved, header)) {
            Some(saved) => Some(saved),
            None => self.greatest_cursor(transform, held).await?,
        };
        // The cursor is that of the rows which were staged, so it cannot run ahead of them while the source changes.
        let window = Window::after(saved.as_ref(), transform)?;
        let fresh =
            held.with_files(self.stage_result(&window.filter(shaped_as(held, &declared.plan)?)?, &held.schema).await?);
        let mut fresh = self.apply_null_policy(transform, fresh).await?;
        if !header.key.is_empty() && fresh.rows() > 0 {
            fresh = self.latest_by_key(declared, fresh).await?;
        }
        if held.rows() > 0 && fresh.rows() > 0 {
            let seen = window.filter(self.scan(held)?)?;
            if header.key.is_empty() {
                fresh = self.unseen(declared, &fresh, seen).await?;
            } else {
                fresh = self.changed(declared, &fresh, seen).await?;
            }
        }
        self.monitor.observed().rows.written = fresh.rows() as u64;
        let cursor = greater(saved, self.greatest_cursor(transform, &fresh).await?)?;
        // What the next run would refuse is refused now.
        Window::after(cursor.as_ref(), transform)?;
        Ok(Table { cursor, ..fresh })
    }

    async fn greatest_cursor(&self, transform: &Transform, table: &Table) -> Result<Option<RecordBatch>> {
        let columns = Window::columns(&transform.header);
        let Some(cursor) = columns.first().map(|name| quoted(name)).filter(|_| table.rows() > 0) else {
            return Ok(None);
        };
        let list = quoted_list("", &columns);
        let sql = match columns.len() {
            1 => format!("SELECT max({cursor}) AS {cursor} FROM t"),
            _ => format!(
                "SELECT {list} FROM t ORDER BY {} LIMIT 1",
                columns.iter().map(|name| quoted(name) + " DESC NULLS LAST").collect::<Vec<_>>().join(", ")
            ),
        };
        let greatest = self.rows(&sql, &[("t", self.scan(table)?)]).await?;
        let (value, place) = (greatest.column(0), transform.place_of("cursor"));
        if value.is_null(0) {
            return Ok(None);
        }
        if value.data_type().is_floating()
            && !cast(value, &DataType::Float64)?.as_primitive::<Float64Type>().value(0).is_finite()
        {
            return Err(
                Error::data(format!("no later row could pass the cursor {}", shown_row(&greatest, 0))).at(&place)
            );
        }
        if value.data_type().is_temporal() {
            let seconds = cast(value, &DataType::Timestamp(TimeUnit::Second, None))?
                .as_primitive::<TimestampSecondType>()
                .value(0);
            if seconds > (chrono::Utc::now() + chrono::Days::new(2)).timestamp() {
                self.monitor.warn(format!(
                    "{place}: the cursor {} lies in the future, and rows before it are not read again",
                    shown_row(&greatest, 0)
                ));
            }
        }
        Ok(Some(greatest))
    }

    async fn apply_null_policy(&self, transform: &Transform, rows: Table) -> Result<Table> {
        let Some(cursor) = transform.header.cursor.as_ref().filter(|_| rows.rows() > 0) else { return Ok(rows) };
        let (nulls, input) = (format!("FROM t WHERE {} IS NULL", quoted(cursor)), [("t", self.scan(&rows)?)]);
        match transform.header.null_cursor {
            NullCursor::Include => Ok(rows),
            NullCursor::Skip => {
                let skipped = self.marks(&rows, &format!("SELECT \"{ROW}\" {nulls}"), &input).await?;
                self.monitor.observed().rows.rejected += skipped.count_set_bits() as u64;
                self.without(&rows, &skipped).await
            }
            NullCursor::Fail => self.example(&format!("SELECT * {nulls}"), &input).await?.map_or(Ok(rows), |row| {
                let error = Error::data(format!("the cursor `{cursor}` is null in a row: {row}"))
                    .at(&transform.place_of("cursor"));
                Err(error.with_hint("set `null_cursor: include` or `null_cursor: skip`"))
            }),
        }
    }

    /// Less the rows that the table already has, or has in a later version.
    async fn changed(&self, declared: &Declared, fresh: &Table, seen: LogicalPlan) -> Result<Table> {
        let (header, columns) = (&declared.transform.header, compared_columns(declared, Origin::is_stamp));
        let is_later = header
            .cursor
            .as_ref()
            .map_or_else(String::new, |cursor| format!("OR seen.{0} > fresh.{0}", quoted(cursor)));
        let side = |table: &str| {
            let kept: Vec<String> = header
                .key
                .iter()
                .chain(header.cursor.iter().filter(|cursor| !header.key.contains(cursor)))
                .cloned()
                .collect();
            format!(
                "(SELECT \"{ROW}\", {}, {} AS \"#print\" FROM {table}) {table}",
                quoted_list(table, &kept),
                fingerprint(table, &columns)
            )
        };
        let (sides, on) = (format!("{} JOIN {}", side("fresh"), side("seen")), same_key("fresh", "seen", &header.key));
        let sql =
            format!("SELECT fresh.\"{ROW}\" FROM {sides} ON {on} WHERE fresh.\"#print\" = seen.\"#print\" {is_later}");
        self.without(fresh, &self.marks(fresh, &sql, &[("fresh", self.scan(fresh)?), ("seen", seen)]).await?).await
    }

    async fn without_keys_of(&self, held: &Table, fresh: &Table, key: &[String]) -> Result<Table> {
        if key.is_empty() || held.rows() == 0 || fresh.rows() == 0 {
            return Ok(held.clone());
        }
        let sql =
            format!("SELECT held.\"{ROW}\" FROM fresh RIGHT SEMI JOIN held ON {}", same_key("fresh", "held", key));
        let inputs = [("fresh", self.scan(fresh)?), ("held", self.scan_near(held, fresh, key).await?)];
        self.without(held, &self.marks(held, &sql, &inputs).await?).await
    }
}

/// A late row must not take the cursor back.
pub(super) fn greater(saved: Option<RecordBatch>, found: Option<RecordBatch>) -> Result<Option<RecordBatch>> {
    let (Some(saved), Some(found)) = (&saved, &found) else { return Ok(saved.or(found)) };
    for (old, new) in saved.columns().iter().zip(found.columns()) {
        match make_comparator(&cast(old, new.data_type())?, new, SortOptions::default())?(0, 0) {
            Ordering::Less => return Ok(Some(found.clone())),
            Ordering::Greater => break,
            Ordering::Equal => {}
        }
    }
    Ok(Some(saved.clone()))
}
