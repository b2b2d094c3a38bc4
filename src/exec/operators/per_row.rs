use std::fmt;
use std::sync::Arc;

use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::record_batch::RecordBatch;
use datafusion::common::cast::as_boolean_array;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::projection::ProjectionExpr;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::{StreamExt, TryStreamExt, future};

use crate::error::Result;
use crate::operator::{self, Batches, Operator, Plan, Threads};

/// A chain of filters and projections. Each thread takes one batch through all of them, and the order is kept.
/// With no stages it is a fence: DataFusion moves nothing through an operator that it does not know.
#[derive(Debug, Clone, Default)]
pub(in crate::exec) struct PerRow {
    pub stages: Vec<Stage>,
    /// What the chain's last operator promised, if there is one.
    pub output: Option<EquivalenceProperties>,
}

#[derive(Debug, Clone)]
pub(in crate::exec) enum Stage {
    /// With the columns to keep.
    Filter(Arc<dyn PhysicalExpr>, Option<Vec<usize>>),
    Project(Vec<ProjectionExpr>, SchemaRef),
}

impl Stage {
    fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        Ok(match self {
            Self::Filter(condition, columns) => {
                let keep = condition.evaluate(&batch)?.into_array(rows)?;
                let batch = columns.as_ref().map(|columns| batch.project(columns)).transpose()?.unwrap_or(batch);
                filter_record_batch(&batch, as_boolean_array(&keep)?)?
            }
            Self::Project(values, schema) => {
                let columns = values
                    .iter()
                    .map(|value| value.expr.evaluate(&batch)?.into_array(rows))
                    .collect::<Result<_, _>>()?;
                operator::batch_of(schema, columns, rows)?
            }
        })
    }
}

impl fmt::Display for PerRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let described = self.stages.iter().map(|stage| match stage {
            Stage::Filter(condition, _) => format!("filter {condition}"),
            Stage::Project(_, schema) => format!(
                "project [{}]",
                schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(", ")
            ),
        });
        f.write_str(&described.collect::<Vec<_>>().join("; "))
    }
}

impl Operator for PerRow {
    const NAME: &'static str = "PerRow";

    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(self.output.as_ref().unwrap_or_else(|| inputs[0].equivalence_properties()).clone())
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let input = operator::open(&inputs[0], &context)?;
        if self.stages.is_empty() {
            return Ok(input);
        }
        let is_renaming = |stage: &Stage| matches!(stage, Stage::Project(values, _) if values.iter().all(|value| value.expr.is::<datafusion::physical_expr::expressions::Column>()));
        let is_worth_a_thread = !self.stages.iter().all(is_renaming);
        let apply = move |batch| self.stages.iter().try_fold(batch, |batch, stage| stage.apply(batch));
        let batches = if is_worth_a_thread {
            Threads::of(&context).map(input, apply)
        } else {
            input.map(move |batch| apply(batch?)).boxed()
        };
        Ok(batches.try_filter(|batch| future::ready(batch.num_rows() > 0)).boxed())
    }
}
