//! A plan of filters and projections, compiled once and run on batch after batch.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::cast::as_boolean_array;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_expr::PhysicalExpr;

use crate::error::{Error, Result};
use crate::operator::batch_of;

pub(super) struct Chain(Vec<Stage>);

enum Stage {
    Columns(Vec<usize>),
    Filter(Arc<dyn PhysicalExpr>),
    Project(Vec<Arc<dyn PhysicalExpr>>, SchemaRef),
    /// The optimiser has found that no row passes.
    Nothing(SchemaRef),
}

impl Chain {
    pub fn of(plan: &LogicalPlan, session: &SessionState) -> Result<Self> {
        let mut stages = Vec::new();
        for node in std::iter::successors(Some(plan), |node| node.inputs().first().copied()) {
            let compile = |expr| session.create_physical_expr(expr, node.inputs()[0].schema());
            stages.extend(match node {
                LogicalPlan::TableScan(scan) => scan.projection.clone().map(Stage::Columns),
                LogicalPlan::Filter(filter) => Some(Stage::Filter(compile(filter.predicate.clone())?)),
                LogicalPlan::Projection(own) => {
                    let values = own.expr.iter().cloned().map(compile).collect::<Result<_, _>>()?;
                    Some(Stage::Project(values, Arc::clone(own.schema.inner())))
                }
                LogicalPlan::EmptyRelation(own) => Some(Stage::Nothing(Arc::clone(own.schema.inner()))),
                LogicalPlan::SubqueryAlias(_) | LogicalPlan::Extension(_) => None,
                other => return Err(Error::internal(format!("a flow cannot run {}", other.display()))),
            });
        }
        stages.reverse();
        Ok(Self(stages))
    }

    /// Also gives the number that each row of the result had in the input.
    pub fn run(&self, mut batch: RecordBatch) -> Result<(RecordBatch, Vec<usize>)> {
        let mut rows = Vec::from_iter(0..batch.num_rows());
        for stage in &self.0 {
            batch = match stage {
                Stage::Columns(columns) => batch.project(columns)?,
                Stage::Nothing(schema) => return Ok((RecordBatch::new_empty(Arc::clone(schema)), Vec::new())),
                _ if rows.is_empty() => break,
                Stage::Filter(condition) => {
                    let keep = condition.evaluate(&batch)?.into_array(rows.len())?;
                    let (keep, mut positions) = (as_boolean_array(&keep)?, 0..);
                    rows.retain(|_| positions.next().is_some_and(|row| keep.is_valid(row) && keep.value(row)));
                    filter_record_batch(&batch, keep)?
                }
                Stage::Project(values, schema) => {
                    let columns = values.iter().map(|value| value.evaluate(&batch)?.into_array(rows.len()));
                    batch_of(schema, columns.collect::<Result<_, _>>()?, rows.len())?
                }
            };
        }
        Ok((batch, rows))
    }
}
