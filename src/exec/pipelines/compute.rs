//! Runs a compute step, and reads its row.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;

use crate::connect::ipc;
use crate::error::{Error, Result};
use crate::exec::Environment;
use crate::exec::query::consume;
use crate::operator::compact;
use crate::operator::{Batches, Monitor};
use crate::planner::pipelines::BRANCH;
use crate::project::params::Context;

const MAX_ROW_BYTES: usize = 1 << 20;

/// Its one row, as the history stores it.
pub(super) async fn only_row(plan: &LogicalPlan, environment: &Environment, monitor: &Arc<Monitor>) -> Result<Vec<u8>> {
    let take = |_, mut batches: Batches| async move {
        let mut row: Option<RecordBatch> = None;
        while let Some(batch) = batches.try_next().await? {
            match (batch.num_rows(), &row) {
                (0, _) => {}
                (1, None) => row = Some(batch),
                _ => return Err(Error::data("a compute step must give exactly one row, but it gives more")),
            }
        }
        row.ok_or_else(|| Error::data("a compute step must give exactly one row, but it gives none"))
    };
    let row = ipc::encode(&compact(consume(plan, &environment.sessions, monitor, take).await?)?)?;
    if row.len() > MAX_ROW_BYTES {
        return Err(Error::data("the row of a compute step is larger than 1 MiB, the limit"));
    }
    Ok(row)
}

/// The columns of a stored row, and its branch code.
pub(super) fn read_row(stored: &[u8]) -> Result<(Context, Option<i64>)> {
    let row = ipc::decode(stored)?;
    let columns = row.schema_ref().fields().iter().zip(row.columns());
    let fields =
        columns.map(|(field, column)| Ok((field.name().to_lowercase(), ScalarValue::try_from_array(column, 0)?)));
    let context: Context = fields.collect::<Result<_>>()?;
    let branch = context.get(BRANCH).map(branch_code).transpose()?;
    Ok((context, branch))
}

/// Some servers give every number as a decimal.
fn branch_code(value: &ScalarValue) -> Result<i64> {
    match value.cast_to(&DataType::Int64) {
        Ok(whole @ ScalarValue::Int64(Some(code @ 0..)))
            if whole.cast_to(&value.data_type()).is_ok_and(|back| back == *value) =>
        {
            Ok(code)
        }
        _ => {
            let shown = datafusion::arrow::util::display::array_value_to_string(&value.to_array()?, 0)?;
            let shown = if value.is_null() { "NULL" } else { &shown };
            Err(Error::data(format!("`branch` must be a whole number of 0 or more, not {shown}")))
        }
    }
}
