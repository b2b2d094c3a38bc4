//! Compares a transform's table with a rebuild that is never committed.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::LogicalPlan;
use futures::StreamExt;

use super::build::shaped_as;
use super::compare::{compared_columns, surplus};
use crate::error::{Error, Result};
use crate::exec::tables::Workspace;
use crate::exec::{Environment, Progress, query};
use crate::operator::Batches;
use crate::planner::sql::Staged;
use crate::planner::transforms::{Declared, VALID_TO};
use crate::project::transforms::{Materialize, Transform};
use crate::project::{quoted, quoted_list};
use crate::storage::{Table, Writer};

pub(crate) struct Difference {
    /// Rows that only the rebuild has.
    pub missing: u64,
    /// Rows that only the table has.
    pub extra: u64,
    pub schema: SchemaRef,
    pub batches: Batches,
}

pub(crate) async fn verify(
    transform: &Arc<Transform>,
    environment: &Arc<Environment>,
    progress: &Progress,
) -> Result<Difference> {
    let (writer, monitor) = (Writer::of(&environment.catalog, []).await?, progress.start(&transform.name));
    let workspace = Workspace { environment: Arc::clone(environment), writer, staged: Staged::new(), monitor };
    let compared = progress.unless_cancelled(workspace.differences(transform)).await;
    progress.end(&workspace.monitor);
    progress.warn(workspace.monitor.observed().warnings.clone());
    let (missing, extra, plan) = compared?;
    let (schema, batches) = query(&plan, &environment.sessions, progress).await?;
    // The staged files last as long as their writer.
    let batches = batches.inspect(move |_| _ = &workspace.writer).boxed();
    Ok(Difference { missing, extra, schema, batches })
}

/// The name of the column that comes before these.
pub(crate) fn difference_label(columns: &[String]) -> &'static str {
    if columns.iter().any(|name| name == "difference") { "(difference)" } else { "difference" }
}

impl Workspace {
    async fn differences(&self, transform: &Arc<Transform>) -> Result<(u64, u64, LogicalPlan)> {
        if transform.target.connection.is_some() {
            return Err(Error::invalid(format!(
                "`{}` is in a connection, where `verify` is not supported",
                transform.target
            )));
        }
        let (declared, header) = (Declared::of(transform, &self.names())?, &transform.header);
        let held = self.names().stored(&transform.target)?;
        let held = held.ok_or_else(|| {
            Error::invalid(format!("`{}` has not run yet, so there is nothing to verify", transform.name))
        })?;
        if held.is_view() || header.materialize == Materialize::View {
            return Err(Error::invalid(format!("`{}` is a view, which cannot differ from its query", held.name)));
        }
        let held = self.evolve(&held, &declared).await?;
        let empty = Table { cursor: None, ..held.with_files(Vec::new()) };
        let (rebuilt, current) = match header.materialize {
            Materialize::Incremental => (self.increment(&declared, &empty).await?, self.scan(&held)?),
            Materialize::History => {
                let current =
                    self.plan(&format!("SELECT * FROM t WHERE {VALID_TO} IS NULL"), &[("t", self.scan(&held)?)])?;
                (self.record_history(&declared, &empty).await?, current)
            }
            _ => (
                empty.with_files(self.stage_result(&shaped_as(&empty, &declared.plan)?, &empty.schema).await?),
                self.scan(&held)?,
            ),
        };
        let (all, columns) = (declared.columns(), compared_columns(&declared, |column| column.reads_clock));
        for column in all.iter().filter(|column| !columns.contains(column)) {
            self.monitor.warn(format!("`{column}` depends on the clock or on chance, so it is not compared"));
        }
        let (inputs, mut sides) = ([("rebuilt", self.scan(&rebuilt)?), ("held", current)], Vec::new());
        for (one, other) in [("rebuilt", "held"), ("held", "rebuilt")] {
            sides
                .push(empty.with_files(
                    self.stage(&self.plan(&surplus(one, other, &columns), &inputs)?, &empty.schema).await?,
                ));
        }
        let (list, label) = (quoted_list("", &all), quoted(difference_label(&all)));
        let order = if header.key.is_empty() { list.clone() } else { quoted_list("", &header.key) };
        let sql = format!(
            "SELECT * FROM (SELECT 'missing' AS {label}, {list} FROM missing UNION ALL SELECT 'extra', {list} FROM extra) ORDER BY {order}, 1"
        );
        let plan = self.plan(&sql, &[("missing", self.scan(&sides[0])?), ("extra", self.scan(&sides[1])?)])?;
        Ok((sides[0].rows() as u64, sides[1].rows() as u64, plan))
    }
}
