//! Runs a query whose rows go to the caller.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt, stream};

use super::Progress;
use super::session::{Mode, Sessions};
use super::sink::has_join;
use crate::error::{ErrorKind, Result};
use crate::operator::{self, Batches};
use crate::planner::sql::keeps_input_order;

/// Waits for the first batch. Until then nothing has been given out, so a query whose hash join runs out of memory
/// can start again with joins that spill.
pub(crate) async fn query(
    plan: &LogicalPlan,
    sessions: &Sessions,
    progress: &Progress,
) -> Result<(SchemaRef, Batches)> {
    let monitor = progress.start("query");
    let attempt = async |joins_spill| {
        let session = sessions.session(Mode::new(keeps_input_order(plan), joins_spill), &monitor, &Arc::default());
        let plan = session.create_physical_plan(plan).await?;
        let mut batches = operator::open(&plan, &session.task_ctx())?;
        let first = batches.try_next().await?;
        Ok((plan.schema(), stream::iter(first.map(Ok)).chain(batches.fuse()).boxed()))
    };
    let (schema, batches): (SchemaRef, Batches) = match progress.unless_cancelled(attempt(false)).await {
        Err(error) if error.kind() == ErrorKind::Resources && has_join(plan) => {
            progress.unless_cancelled(attempt(true)).await?
        }
        other => other?,
    };
    let next = |(mut batches, progress): (Batches, Progress)| async move {
        Ok(progress.unless_cancelled(batches.try_next()).await?.map(|batch| (batch, (batches, progress))))
    };
    Ok((schema, stream::try_unfold((batches, progress.clone()), next).boxed()))
}
