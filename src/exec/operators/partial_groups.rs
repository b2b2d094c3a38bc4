//! The first of the two stages that group rows, for a key that is one integer.
//!
//! This stage need not be exact, since the second merges groups with the same key. So a key has one slot in a table that
//! stays in the cache, and takes it over from any other: nothing is probed, and nothing rehashed.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties, replace_children_if_necessary,
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::error::Result;
use crate::operator::{Plan, sliced};

const NAME: &str = "PartialGroups";
/// At four bytes a slot. The groups are passed on once there are as many.
const SLOT_BITS: u32 = 18;
const SLOTS: usize = 1 << SLOT_BITS;

pub(super) fn partial_groups(plan: &Plan) -> Result<Option<Plan>> {
    let Some(aggregate) = plan.downcast_ref::<AggregateExec>() else { return Ok(None) };
    let (keys, mut calls) = (aggregate.group_expr(), aggregate.aggr_expr().iter());
    let is_fit = *aggregate.mode() == AggregateMode::Partial
        && *aggregate.input_order_mode() == InputOrderMode::Linear
        && aggregate.limit_options().is_none()
        && (keys.is_single() && keys.expr().len() == 1)
        && matches!(plan.schema().field(0).data_type(), DataType::Int32 | DataType::Int64 | DataType::Date32)
        && calls.all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty());
    Ok(is_fit.then(|| Arc::new(PartialGroups { stock: aggregate.clone(), metrics: Default::default() }) as Plan))
}

#[derive(Debug)]
struct PartialGroups {
    /// The operator that it stands in for.
    stock: AggregateExec,
    metrics: ExecutionPlanMetricsSet,
}

impl DisplayAs for PartialGroups {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !matches!(format, DisplayFormatType::TreeRender) {
            write!(f, "{NAME} for ")?;
        }
        self.stock.fmt_as(format, f)
    }
}

impl ExecutionPlan for PartialGroups {
    fn name(&self) -> &str {
        NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.stock.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.stock.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        self.stock.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> DataFusionResult<Plan> {
        let stock = replace_children_if_necessary(Arc::new(self.stock.clone()), inputs)?;
        Ok(partial_groups(&stock)?.unwrap_or(stock))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let calls = self.stock.aggr_expr().iter();
        let grouper = Grouper {
            stock: self.stock.clone(),
            input: self.stock.input().execute(partition, Arc::clone(&context))?,
            groups: Groups::default(),
            accumulators: calls.map(|call| call.create_groups_accumulator()).collect::<DataFusionResult<_>>()?,
            reservation: MemoryConsumer::new(NAME).with_can_spill(true).register(context.memory_pool()),
            metrics: BaselineMetrics::new(&self.metrics, partition),
        };
        let batches = stream::try_unfold(Some(grouper), |grouper| async move {
            let Some(mut grouper) = grouper else { return Ok(None) };
            let has_more = grouper.fill().await?;
            Ok(Some((grouper.take()?, has_more.then_some(grouper))))
        });
        let batches = sliced(batches, context.session_config().batch_size()).map_err(DataFusionError::from);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

struct Grouper {
    stock: AggregateExec,
    input: SendableRecordBatchStream,
    groups: Groups,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    reservation: MemoryReservation,
    metrics: BaselineMetrics,
}

impl Grouper {
    /// Reads until there is no room for more groups, and tells whether input may be left.
    async fn fill(&mut self) -> DataFusionResult<bool> {
        while let Some(batch) = self.input.next().await {
            self.add(&batch?)?;
            let states: usize = self.accumulators.iter().map(|accumulator| accumulator.size()).sum();
            if self.groups.keys.len() >= SLOTS || self.reservation.try_resize(states + self.groups.size()).is_err() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn add(&mut self, batch: &RecordBatch) -> DataFusionResult<()> {
        let _timer = self.metrics.elapsed_compute().timer();
        let column = |expr: &Arc<dyn PhysicalExpr>| expr.evaluate(batch)?.into_array(batch.num_rows());
        let keys = cast(&column(&self.stock.group_expr().expr()[0].0)?, &DataType::Int64)?;
        let numbers = self.groups.numbers(keys.as_primitive::<Int64Type>());
        let calls = self.stock.aggr_expr().iter().zip(self.stock.filter_expr());
        for (accumulator, (call, filter)) in self.accumulators.iter_mut().zip(calls) {
            let arguments: Vec<ArrayRef> = call.expressions().iter().map(column).collect::<DataFusionResult<_>>()?;
            let filter = filter.as_ref().map(column).transpose()?;
            let filter = filter.as_deref().map(as_boolean_array).transpose()?;
            accumulator.update_batch(&arguments, &numbers, filter, self.groups.keys.len())?;
        }
        Ok(())
    }

    /// Leaves no groups.
    fn take(&mut self) -> DataFusionResult<RecordBatch> {
        let (schema, keys) = (self.stock.schema(), self.groups.take());
        if keys.is_empty() {
            return Ok(RecordBatch::new_empty(schema));
        }
        let mut columns = vec![cast(&keys, schema.field(0).data_type())?];
        for (accumulator, call) in self.accumulators.iter_mut().zip(self.stock.aggr_expr()) {
            columns.extend(std::mem::replace(accumulator, call.create_groups_accumulator()?).state(EmitTo::All)?);
        }
        self.reservation.free();
        Ok(RecordBatch::try_new(schema, columns)?.record_output(&self.metrics))
    }
}

#[derive(Default)]
struct Groups {
    /// The group that last had each slot. It may be stale, so it counts only if that group has the key.
    slots: Vec<u32>,
    keys: Vec<i64>,
    /// The group of the nulls. What `keys` holds for it means nothing.
    null: Option<usize>,
}

impl Groups {
    /// The group of each row.
    fn numbers(&mut self, keys: &Int64Array) -> Vec<usize> {
        if self.slots.is_empty() {
            self.slots = vec![0; SLOTS];
        }
        match keys.null_count() {
            0 => keys.values().iter().map(|&key| self.number(key)).collect(),
            _ => {
                keys.iter().map(|key| if let Some(key) = key { self.number(key) } else { self.null_number() }).collect()
            }
        }
    }

    #[inline(always)]
    fn number(&mut self, key: i64) -> usize {
        // Neighbouring keys get neighbouring slots, and the higher bits choose where their range starts.
        let start = ((key >> SLOT_BITS) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SLOT_BITS);
        let slot = &mut self.slots[(key as usize).wrapping_add(start as usize) % SLOTS];
        if self.keys.get(*slot as usize) != Some(&key) || self.null == Some(*slot as usize) {
            *slot = self.keys.len() as u32;
            self.keys.push(key);
        }
        *slot as usize
    }

    fn null_number(&mut self) -> usize {
        *self.null.get_or_insert_with(|| {
            self.keys.push(0);
            self.keys.len() - 1
        })
    }

    fn size(&self) -> usize {
        size_of_val(&self.slots[..]) + self.keys.capacity() * size_of::<i64>()
    }

    fn take(&mut self) -> Int64Array {
        let keys = std::mem::take(&mut self.keys);
        let nulls = self.null.take().map(|null| (0..keys.len()).map(|group| group != null).collect());
        Int64Array::new(keys.into(), nulls)
    }
}
