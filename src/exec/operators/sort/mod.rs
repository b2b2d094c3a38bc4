//! A stable sort that spills. DataFusion's own is not stable, and its result would differ with the memory limit.

mod gather;
mod permutation;

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::{BatchCoalescer, SortColumn};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation, UnboundedMemoryPool};
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering};
use datafusion::physical_plan::SendableRecordBatchStream;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion::physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::spill::{SpillFile, SpillWriter};
use crate::error::{Error, Result};
use crate::operator::{self, Batches, Operator, Plan, Threads};
use crate::operator::{compact, weight};

/// A merge holds a few batches of each run, so their size bounds its memory.
const BATCH_BYTES: usize = 512 << 10;
const MAX_BATCH_ROWS: usize = 8192;
/// Rows are held in chunks of one size, so that the number of a row tells its place.
const CHUNK_ROWS: usize = 1 << 16;
const MAX_FAN_IN: usize = 128;
/// Rows are numbered in 32 bits.
const MAX_RUN_ROWS: usize = 1 << 30;

#[derive(Debug)]
pub(in crate::exec) struct StableSort {
    pub keys: LexOrdering,
}

impl fmt::Display for StableSort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.keys)
    }
}

impl Operator for StableSort {
    const NAME: &'static str = "StableSort";

    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new_with_orderings(inputs[0].schema(), [self.keys.clone()]))
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let threads = Threads::of(&context);
        let reservation = MemoryConsumer::new(Self::NAME).with_can_spill(true).register(context.memory_pool());
        let input = threads.map(operator::open(&inputs[0], &context)?, compact);
        let sorter = Sorter {
            keys: self.keys.clone(),
            schema: inputs[0].schema(),
            threads,
            reservation,
            batch_rows: MAX_BATCH_ROWS,
        };
        Ok(stream::once(sorter.sort(input)).try_flatten().boxed())
    }
}

struct Sorter {
    keys: LexOrdering,
    schema: SchemaRef,
    threads: Threads,
    reservation: MemoryReservation,
    batch_rows: usize,
}

impl Sorter {
    async fn sort(mut self, mut input: Batches) -> Result<Batches> {
        let (mut held, mut rows, mut fan_in) =
            (BatchCoalescer::new(Arc::clone(&self.schema), CHUNK_ROWS), 0, MAX_FAN_IN);
        // Each run with the number of merges behind it. Merging as runs pile up bounds the open files.
        let mut runs: Vec<(SpillFile, u32)> = Vec::new();
        while let Some(batch) = input.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            // Sorting takes an entry for each row, and may copy the keys.
            let needed = 2 * weight(&batch) + 16 * batch.num_rows();
            if rows >= MAX_RUN_ROWS || self.reservation.try_grow(needed).is_err() {
                if rows > 0 {
                    fan_in = (self.reservation.size() / (4 * BATCH_BYTES)).clamp(4, MAX_FAN_IN);
                    let sorted = self.sort_in_memory(&mut held)?;
                    runs.push((self.spill(sorted).await?, 0));
                    while runs.len() >= fan_in && runs[runs.len() - fan_in].1 == runs[runs.len() - 1].1 {
                        self.merge_last(&mut runs, fan_in).await?;
                    }
                }
                rows = 0;
                self.reservation.resize(needed);
            }
            rows += batch.num_rows();
            held.push_batch(batch)?;
        }
        drop(input);
        let mut sorted = self.sort_in_memory(&mut held)?;
        if !runs.is_empty() {
            runs.push((self.spill(sorted).await?, 0));
            while runs.len() > fan_in {
                let count = fan_in.min(runs.len() - fan_in + 1);
                self.merge_last(&mut runs, count).await?;
            }
            self.reservation.resize(runs.len() * 4 * BATCH_BYTES);
            sorted = self.merge(&runs)?;
        }
        let reservation = self.reservation;
        Ok(sorted.chain(stream::once(async move { drop(reservation) }).filter_map(|()| async { None })).boxed())
    }

    fn sort_in_memory(&mut self, held: &mut BatchCoalescer) -> Result<Batches> {
        held.finish_buffered_batch()?;
        let batches: Vec<RecordBatch> = std::iter::from_fn(|| held.next_completed_batch()).collect();
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if rows == 0 {
            return Ok(stream::empty().boxed());
        }
        let bytes_per_row = batches.iter().map(weight).sum::<usize>() / rows + 1;
        // A power of two, so that no batch of rows that were in order spans two chunks.
        self.batch_rows = 1 << self.batch_rows.min(BATCH_BYTES / bytes_per_row).max(1).ilog2();
        let keys_of = |batch| {
            self.keys.iter().map(|key| key.evaluate_to_sort_column(batch)).collect::<Result<Vec<SortColumn>, _>>()
        };
        let keys: Vec<_> = batches.iter().map(keys_of).collect::<Result<_, _>>()?;
        let order = permutation::sorting(keys, self.threads)?;

        let step = self.batch_rows;
        let gather = move |start: usize| {
            let place = |&row: &u32| (row as usize / CHUNK_ROWS, row as usize % CHUNK_ROWS);
            let Some(order) = &order else {
                let (chunk, row) = place(&(start as u32));
                return compact(batches[chunk].slice(row, step.min(rows - start)));
            };
            let places: Vec<_> = order[start..rows.min(start + step)].iter().map(place).collect();
            gather::gather(&batches, &places)
        };
        Ok(self.threads.map(stream::iter((0..rows).step_by(step)).map(Ok), gather))
    }

    async fn spill(&self, mut sorted: Batches) -> Result<SpillFile> {
        let mut writer = SpillWriter::new(&self.schema)?;
        while let Some(batch) = sorted.try_next().await? {
            writer.write(batch)?;
        }
        writer.finish()
    }

    /// Only neighbours are merged, which keeps the sort stable.
    async fn merge_last(&self, runs: &mut Vec<(SpillFile, u32)>, count: usize) -> Result<()> {
        let last = runs.split_off(runs.len() - count);
        runs.push((self.spill(self.merge(&last)?).await?, last[0].1 + 1));
        Ok(())
    }

    fn merge(&self, runs: &[(SpillFile, u32)]) -> Result<Batches> {
        let open = |(run, _): &(SpillFile, u32)| -> Result<SendableRecordBatchStream> {
            Ok(Box::pin(RecordBatchStreamAdapter::new(
                Arc::clone(&self.schema),
                run.read()?.map_err(DataFusionError::from),
            )))
        };
        // Our own reservation already covers the merge, which must not fail for want of another.
        let unbounded: Arc<dyn MemoryPool> = Arc::new(UnboundedMemoryPool::default());
        let merged = StreamingMergeBuilder::new()
            .with_streams(runs.iter().map(open).collect::<Result<_>>()?)
            .with_schema(Arc::clone(&self.schema))
            .with_expressions(&self.keys)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), 0))
            .with_batch_size(self.batch_rows)
            .with_reservation(MemoryConsumer::new("merge").register(&unbounded))
            .with_round_robin_tie_breaker(false)
            .build()?;
        Ok(merged.map_err(Error::from).boxed())
    }
}
