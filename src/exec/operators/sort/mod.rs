//! A stable sort that spills. DataFusion's own is not stable, and its result would differ with the memory limit.

mod gather;
mod packed;
mod permutation;
mod run;
mod survey;

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation, UnboundedMemoryPool};
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering};
use datafusion::physical_plan::SendableRecordBatchStream;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion::physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};

use self::packed::MAX_CHUNK_ROWS;
use self::run::{Packer, Piece, Run};
use super::spill::{SpillFile, SpillWriter};
use crate::error::{Error, Result};
use crate::operator::{self, Batches, Operator, Plan, Threads};

/// A merge holds a few batches of each run, so their size bounds its memory.
const BATCH_BYTES: usize = 512 << 10;
const MAX_BATCH_ROWS: usize = 8192;
const MAX_FAN_IN: usize = 128;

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
        let packer = Arc::new(Packer::new(&self.keys, inputs[0].schema())?);
        let slices = operator::sliced(operator::open(&inputs[0], &context)?, MAX_CHUNK_ROWS);
        let sorter = Sorter {
            keys: self.keys.clone(),
            schema: inputs[0].schema(),
            packer: Arc::clone(&packer),
            threads,
            reservation,
            batch_rows: MAX_BATCH_ROWS,
        };
        let input = threads.map(slices, move |batch| packer.pack(&batch));
        Ok(stream::once(sorter.sort(input)).try_flatten().boxed())
    }
}

struct Sorter {
    keys: LexOrdering,
    schema: SchemaRef,
    packer: Arc<Packer>,
    threads: Threads,
    reservation: MemoryReservation,
    batch_rows: usize,
}

impl Sorter {
    async fn sort(mut self, mut input: BoxStream<'static, Result<Piece>>) -> Result<Batches> {
        let (mut held, mut fan_in) = (Run::new(&self.packer), MAX_FAN_IN);
        // Each run with the number of merges behind it. Merging as runs pile up bounds the open files.
        let mut runs: Vec<(SpillFile, u32)> = Vec::new();
        while let Some(piece) = input.try_next().await? {
            if held.is_full() || self.reservation.try_grow(piece.needed_bytes).is_err() {
                if !held.is_empty() {
                    fan_in = (self.reservation.size() / (4 * BATCH_BYTES)).clamp(4, MAX_FAN_IN);
                    let sorted = self.sort_in_memory(std::mem::replace(&mut held, Run::new(&self.packer)))?;
                    runs.push((self.spill(sorted).await?, 0));
                    while runs.len() >= fan_in && runs[runs.len() - fan_in].1 == runs[runs.len() - 1].1 {
                        self.merge_last(&mut runs, fan_in).await?;
                    }
                }
                self.reservation.resize(piece.needed_bytes);
            }
            held.push(piece);
        }
        drop(input);
        let mut sorted = self.sort_in_memory(held)?;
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

    fn sort_in_memory(&mut self, run: Run) -> Result<Batches> {
        self.batch_rows = self.batch_rows.min(BATCH_BYTES / run.bytes_per_row()).max(1);
        run.sorted(self.batch_rows, self.threads)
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
