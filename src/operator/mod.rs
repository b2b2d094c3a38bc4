//! What Lineal's physical operators share. Each gives one stream of rows in a defined order, and spreads its own work
//! over the threads, so that a result never depends on how many there are.

mod memory;
mod monitor;

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::arrow::error::ArrowError;
use datafusion::common::Statistics;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, InputDistributionRequirements, Partitioning,
    PlanProperties, StatisticsArgs,
};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};

pub(crate) use memory::{column_weight, compact, compact_column, weight};
pub use monitor::RowCounts;
pub(crate) use monitor::{Monitor, ReaderState};

use crate::error::{Error, Result};

pub(crate) type Plan = Arc<dyn ExecutionPlan>;
pub(crate) type Batches = BoxStream<'static, Result<RecordBatch>>;

/// An operator, less the boilerplate of an [`ExecutionPlan`]. `Display` gives its details in `explain`.
pub(crate) trait Operator: fmt::Debug + fmt::Display + Send + Sync + 'static {
    const NAME: &'static str;

    /// The schema of the output, and what is known of its order.
    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties>;

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches>;

    fn estimated_rows(&self) -> Option<usize> {
        None
    }

    fn plan(self, inputs: Vec<Plan>) -> Result<Plan>
    where
        Self: Sized,
    {
        OperatorExec::plan(Arc::new(self), inputs)
    }
}

#[derive(Debug)]
pub(crate) struct OperatorExec<O> {
    pub operator: Arc<O>,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
}

impl<O: Operator> OperatorExec<O> {
    fn plan(operator: Arc<O>, inputs: Vec<Plan>) -> Result<Plan> {
        let one_stream = Partitioning::UnknownPartitioning(1);
        let properties =
            PlanProperties::new(operator.output(&inputs)?, one_stream, EmissionType::Both, Boundedness::Bounded);
        Ok(Arc::new(Self { operator, inputs, properties: Arc::new(properties) }))
    }
}

impl<O: Operator> DisplayAs for OperatorExec<O> {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => write!(f, "{}", self.operator),
            _ => write!(f, "{}: {}", O::NAME, self.operator),
        }
    }
}

impl<O: Operator> ExecutionPlan for OperatorExec<O> {
    fn name(&self) -> &str {
        O::NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![Distribution::SinglePartition; self.inputs.len()])
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        // DataFusion looks here for dynamic filters, which are never pushed into these operators.
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> DataFusionResult<Plan> {
        Ok(Self::plan(Arc::clone(&self.operator), inputs)?)
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], _: &StatisticsArgs) -> DataFusionResult<Arc<Statistics>> {
        let rows = self.operator.estimated_rows().map_or(Precision::Absent, Precision::Inexact);
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }

    fn execute(&self, _partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let batches = Arc::clone(&self.operator).open(&self.inputs, context)?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.map_err(DataFusionError::from))))
    }
}

/// Starts a plan and gives all its rows.
pub(crate) fn open(plan: &Plan, context: &Arc<TaskContext>) -> Result<Batches> {
    Ok(datafusion::physical_plan::execute_stream(Arc::clone(plan), Arc::clone(context))?.map_err(Error::from).boxed())
}

/// Runs a plan to its end, for its checks and its counts.
pub(crate) async fn drain(plan: &Plan, context: &Arc<TaskContext>) -> Result<()> {
    open(plan, context)?.try_for_each(|_| async { Ok(()) }).await
}

/// A batch that keeps its number of rows even if pruning has left it no column.
pub(crate) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        Arc::clone(schema),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// The same rows, in batches of at most `most_rows`, none of them empty.
pub(crate) fn sliced(batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static, most_rows: usize) -> Batches {
    let slices = move |batch: RecordBatch| {
        let rows = batch.num_rows();
        stream::iter((0..rows).step_by(most_rows).map(move |start| Ok(batch.slice(start, most_rows.min(rows - start)))))
    };
    batches.map_ok(slices).try_flatten().boxed()
}

/// Fails for a value that the type cannot hold, where Arrow's own `cast` gives null.
pub(crate) fn cast_strictly(values: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(values, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// How many threads an operator may keep busy. An extension of the session's configuration.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Threads(pub usize);

impl Threads {
    pub fn of(context: &TaskContext) -> Self {
        context.session_config().get_extension::<Self>().map_or(Self(1), |threads| *threads)
    }

    /// Works on several items at once, and gives the results in the order of the items.
    pub fn map<T, U, I, W>(self, items: I, work: W) -> BoxStream<'static, Result<U>>
    where
        T: Send + 'static,
        U: Send + 'static,
        I: Stream<Item = Result<T>> + Send + 'static,
        W: Fn(T) -> Result<U> + Send + Sync + 'static,
    {
        let work = Arc::new(work);
        let tasks = items.map(move |item| {
            let work = Arc::clone(&work);
            let task = SpawnedTask::spawn(async move { work(item?) });
            async move { task.await? }
        });
        // Deep enough that no thread idles while the consumer is busy with one result.
        tasks.buffered(self.0 * 2 + 2).boxed()
    }
}
