//! What happens to each partition's rows where a stage ends or begins.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, OrderingRequirements, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties,
};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future, stream};
use tokio_util::sync::CancellationToken;

use super::codec::{Codec, to_json};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::route::Staging;
use crate::exec::tables::in_files;
use crate::operator::{Plan, compact};

#[derive(Debug, Clone)]
pub(super) enum Task {
    /// A batch would take with it all the text that its buffers hold.
    Compact,
    /// Stands over a merge. Ballista forgets the order of an earlier stage, and would drop the merge.
    KeepOrder(LexOrdering),
    /// Writes the rows to data files, and gives a row that describes each file.
    Stage(Staging),
    /// Put in by the worker. When Ballista cancels a task, it leaves its plan running.
    Until(CancellationToken),
}

#[derive(Debug)]
pub(super) struct Edge {
    input: Plan,
    pub task: Task,
    properties: Arc<PlanProperties>,
}

impl Edge {
    pub fn over(input: Plan, task: Task) -> Plan {
        let mut properties = Arc::clone(input.properties());
        if let Task::Stage(_) = task {
            let files = Arc::new(Schema::new(vec![Field::new("file", DataType::Utf8, false)]));
            let partitions = Partitioning::UnknownPartitioning(input.output_partitioning().partition_count());
            let (emission, bounds) = (input.pipeline_behavior(), input.boundedness());
            properties = Arc::new(PlanProperties::new(EquivalenceProperties::new(files), partitions, emission, bounds));
        }
        Arc::new(Self { input, task, properties })
    }

    /// The input's errors stay as they are, since they tell whether the job is to be sent again.
    fn stage(
        &self,
        rows: SendableRecordBatchStream,
        staging: &Staging,
        context: &TaskContext,
    ) -> Result<BoxStream<'static, DataFusionResult<RecordBatch>>> {
        let (depot, schema) = (staging.depot.open(Codec::of(context)?.connections()?)?, Arc::clone(&staging.schema));
        let described = self.schema();
        let files = in_files(rows, Arc::clone(&schema), staging.file_bytes).and_then(move |batches| {
            let (depot, schema, described) = (depot.clone(), Arc::clone(&schema), Arc::clone(&described));
            async move {
                let file = to_json(&depot.stage(schema, batches).await?)?;
                Ok(RecordBatch::try_new(described, vec![Arc::new(StringArray::from(vec![file]))])?)
            }
        });
        Ok(files.boxed())
    }
}

impl DisplayAs for Edge {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.task {
            Task::Compact => f.write_str("Edge: compact"),
            Task::KeepOrder(order) => write!(f, "Edge: keep the order [{order}]"),
            Task::Stage(_) => f.write_str("Edge: stage files"),
            Task::Until(_) => f.write_str("Edge: until cancelled"),
        }
    }
}

impl ExecutionPlan for Edge {
    fn name(&self) -> &str {
        "Edge"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let is_merged = matches!(self.task, Task::KeepOrder(_));
        let needed = if is_merged { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        InputDistributionRequirements::new(vec![needed])
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        vec![if let Task::KeepOrder(order) = &self.task { Some(order.clone().into()) } else { None }]
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![!matches!(self.task, Task::Stage(_))]
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut inputs: Vec<Plan>) -> DataFusionResult<Plan> {
        Ok(Self::over(inputs.swap_remove(0), self.task.clone()))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let input = self.input.execute(partition, Arc::clone(&context))?;
        let output = match &self.task {
            Task::Compact => input.map(|batch| Ok(compact(batch?)?)).boxed(),
            Task::KeepOrder(_) => return Ok(input),
            Task::Until(token) => {
                let cancelled = stream::iter([token.clone()]).filter(|token| future::ready(token.is_cancelled()));
                let failure = cancelled.map(|_| Err(Error::new(ErrorKind::Cancelled, "cancelled").into()));
                input.take_until(token.clone().cancelled_owned()).chain(failure).boxed()
            }
            Task::Stage(staging) => self.stage(input, staging, &context)?,
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), output)))
    }
}
