//! Runs a query whose rows go to the caller.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt, stream};

use super::Progress;
use super::route::{Request, Route, SMALL_ROWS, Staging, route, stored_rows};
use super::session::{Mode, Sessions};
use super::sink::{has_join, rows_from_parquet};
use crate::error::{ErrorKind, Result};
use crate::operator::{self, Batches, Monitor};
use crate::planner::sql::keeps_input_order;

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
    let monitor = progress.start("query");
    let started = progress.unless_cancelled(consume(plan, sessions, &monitor, start)).await;
    progress.warn(monitor.observed().warnings.clone());
    let (schema, batches) = started?;
    Ok((schema, progress.cancellable(batches)))
}

/// Gives the rows of a plan to `take`.
pub(super) async fn consume<T, F: Future<Output = Result<T>>>(
    plan: &LogicalPlan,
    sessions: &Sessions,
    monitor: &Arc<Monitor>,
    take: impl Fn(SchemaRef, Batches) -> F,
) -> Result<T> {
    consume_or_stage(plan, sessions, monitor, None, |schema, batches, _| take(schema, batches)).await
}

/// `take` is also told whether the cluster ran the plan. If a hash join runs out of memory, starts again with joins that spill.
pub(super) async fn consume_or_stage<T, F: Future<Output = Result<T>>>(
    plan: &LogicalPlan,
    sessions: &Sessions,
    monitor: &Arc<Monitor>,
    staging: Option<Staging>,
    take: impl Fn(SchemaRef, Batches, bool) -> F,
) -> Result<T> {
    let (before, mut joins_spill) = (monitor.observed().clone(), false);
    let is_small = stored_rows(plan).is_some_and(|rows| (1..=SMALL_ROWS).contains(&rows));
    loop {
        let mode = Mode::new(sessions.is_ordered || keeps_input_order(plan) || is_small, joins_spill);
        let (session, request) = (
            sessions.session(mode, monitor, &Arc::default()),
            Request { mode, is_sink: false, staging: staging.clone() },
        );
        let attempt = async {
            let route = route(sessions.cluster.as_deref(), &session.optimize(plan)?, &session, &request).await?;
            let (is_remote, physical) = (matches!(route, Route::Cluster(_)), route.into_plan());
            let outcome = take(physical.schema(), operator::open(&physical, &session.task_ctx())?, is_remote).await;
            monitor.observed().rows.read += rows_from_parquet(&physical);
            outcome
        };
        match attempt.await {
            Err(error) if error.kind() == ErrorKind::Resources && has_join(plan) && !joins_spill => {
                (*monitor.observed(), joins_spill) = (before.clone(), true);
            }
            outcome => return outcome,
        }
    }
}
