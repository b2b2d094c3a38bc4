//! Tells new rows from those that a table already has, where no key does. A row is then known by its values.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};

use super::compare::{compared_columns, surplus};
use crate::error::Result;
use crate::exec::tables::Workspace;
use crate::job;
use crate::lineage::Origin;
use crate::planner::transforms::Declared;
use crate::project::quoted;
use crate::storage::{ROW, Table};

impl Workspace {
    /// `seen` is the table's part of the window. Equal rows pair off first. Those left over pair off if they differ only
    /// in what the clock has changed, or in columns that the query did not give when the table's row was written.
    pub(super) async fn unseen(&self, declared: &Declared, fresh: &Table, seen: LogicalPlan) -> Result<Table> {
        let (all, steady) =
            (compared_columns(declared, Origin::is_stamp), compared_columns(declared, |column| column.reads_clock));
        let (mut unseen, mut gone) = self.unpaired(fresh, seen, &all, &[]).await?;
        let mut allowances = self.gaps(&gone).await?;
        allowances.sort_by_key(|gap| (gap.len(), gap.clone()));
        if steady != all {
            allowances.insert(0, Vec::new());
        }
        for absent in allowances {
            if unseen.rows() > 0 && gone.rows() > 0 {
                (unseen, gone) = self.unpaired(&unseen, self.scan(&gone)?, &steady, &absent).await?;
            }
        }
        if unseen.rows() == 0 || gone.rows() == 0 {
            return Ok(unseen);
        }
        let cursor = quoted(declared.transform.header.cursor.as_deref().unwrap_or_default());
        let sql = format!(
            "SELECT * FROM (SELECT * FROM gone WHERE {cursor} IS NULL
                            UNION ALL SELECT gone.* FROM gone LEFT SEMI JOIN unseen ON gone.{cursor} = unseen.{cursor})"
        );
        if let Some(row) = self.example(&sql, &[("gone", self.scan(&gone)?), ("unseen", self.scan(&unseen)?)]).await? {
            let problem = format!("`{}` gained rows, while its query no longer gives this one: {row}", unseen.name);
            self.monitor.warn(format!("{problem}; if it has changed, the table now has it twice, and needs a `key`"));
        }
        Ok(unseen)
    }

    /// The rows of `fresh` that `seen` lacks and, if there are any, the reverse. Those of `fresh` count as null in `absent`.
    async fn unpaired(
        &self,
        fresh: &Table,
        seen: LogicalPlan,
        columns: &[String],
        absent: &[String],
    ) -> Result<(Table, Table)> {
        let inputs = [("fresh", with_nulls(self.scan(fresh)?, absent)?), ("seen", seen)];
        let sql = format!("SELECT \"{ROW}\" FROM ({})", surplus("fresh", "seen", columns));
        let unseen = self.without(fresh, &!&self.marks(fresh, &sql, &inputs).await?).await?;
        let gone = match unseen.rows() {
            0 => Vec::new(),
            _ => self.stage(&self.plan(&surplus("seen", "fresh", columns), &inputs)?, &fresh.schema).await?,
        };
        Ok((unseen, fresh.with_files(gone)))
    }

    /// Each set of late or missing columns in which some of the rows are null.
    async fn gaps(&self, rows: &Table) -> Result<Vec<Vec<String>>> {
        let columns = &rows.definition.gapped_columns;
        if columns.is_empty() || rows.rows() == 0 {
            return Ok(Vec::new());
        }
        let tests: Vec<String> = columns.iter().map(|column| format!("{} IS NULL", quoted(column))).collect();
        let found =
            self.rows(&format!("SELECT DISTINCT {}  FROM t", tests.join(", ")), &[("t", self.scan(rows)?)]).await?;
        let gap = |row: usize| {
            columns
                .iter()
                .zip(found.columns())
                .filter(|(_, is_null)| is_null.as_boolean().value(row))
                .map(|(column, _)| column.clone())
                .collect()
        };
        Ok((0..found.num_rows()).map(gap).filter(|gap: &Vec<String>| !gap.is_empty()).collect())
    }
}

fn with_nulls(plan: LogicalPlan, columns: &[String]) -> Result<LogicalPlan> {
    let value = |(table, field): (Option<&TableReference>, &FieldRef)| match columns.contains(field.name()) {
        true => Ok(lit(ScalarValue::try_from(field.data_type())?).alias(field.name())),
        false => Ok(Expr::from((table, field))),
    };
    let values: Vec<Expr> = plan.schema().iter().map(value).collect::<Result<_>>()?;
    job::project(plan, values)
}
