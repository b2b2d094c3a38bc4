//! Runs a query whose rows go to the caller.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt, stream};

use super::Progress;
use super::session::{Mode, Sessions};
use super::sink::{has_join, rows_from_parquet};
use crate::error::{ErrorKind, Result};
use crate::operator::{self, Batches, Monitor};
use crate::planner::sql::keeps_input_order;
use crate::storage::StoredTable;

/// Waits for the first batch. Until then nothing has been given out, so the query can start again.
pub(crate) async fn query(
    plan: &LogicalPlan,
    sessions: &Sessions,
    progress: &Progress,
) -> Result<(SchemaRef, Batches)> {
    let start = |schema, mut batches: Batches| async move {
        let first = batches.try_next().await?;
        Ok((schema, stream::iter(first.map(Ok)).chain(batches.fuse()).boxed()))
    };
    let (schema, batches) = progress.unless_cancelled(consume(plan, sessions, &progress.start("query"), start)).await?;
    Ok((schema, progress.cancellable(batches)))
}

/// Gives the rows of a plan to `take`. If a hash join runs out of memory, does so again with joins that spill.
pub(super) async fn consume<T, F: Future<Output = Result<T>>>(
    plan: &LogicalPlan,
    sessions: &Sessions,
    monitor: &Arc<Monitor>,
    take: impl Fn(SchemaRef, Batches) -> F,
) -> Result<T> {
    let (before, mut joins_spill) = (monitor.observed().clone(), false);
    loop {
        let session = sessions.session(
            Mode::new(sessions.is_ordered || keeps_input_order(plan) || is_small(plan), joins_spill),
            monitor,
            &Arc::default(),
        );
        let physical = session.create_physical_plan(plan).await?;
        match take(physical.schema(), operator::open(&physical, &session.task_ctx())?).await {
            Err(error) if error.kind() == ErrorKind::Resources && has_join(plan) && !joins_spill => {
                (*monitor.observed(), joins_spill) = (before.clone(), true);
            }
            outcome => {
                monitor.observed().rows.read += rows_from_parquet(&physical);
                return outcome;
            }
        }
    }
}

/// Whether it reads only a batch or so of stored rows, which cost more to share out among threads than to work on.
fn is_small(plan: &LogicalPlan) -> bool {
    const MOST_ROWS: usize = 8192;
    let mut rows = 0_usize;
    let count = |node: &LogicalPlan| {
        if let LogicalPlan::TableScan(scan) = node {
            let stored = source_as_provider(&scan.source)
                .ok()
                .and_then(|source| Some(source.downcast_ref::<StoredTable>()?.table.rows()));
            rows = rows.saturating_add(stored.unwrap_or(usize::MAX));
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(count).is_ok() && (1..=MOST_ROWS).contains(&rows)
}
