//! Keeps the rows of spools: in memory up to a budget, and past it on disk. A spool is full before it is read, so
//! branches that meet again cannot block each other.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::record_batch::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};

use super::spill::{SpillFile, SpillWriter};
use crate::error::{Error, Result, locked};
use crate::job::SpoolId;
use crate::operator::{self, Batches, Operator, Plan};
use crate::operator::{compact, weight};

const MAX_BYTES_IN_MEMORY: usize = 1 << 30;

/// The spools of one run. An extension of the session's configuration.
#[derive(Debug, Default)]
pub(in crate::exec) struct Spools(Mutex<HashMap<SpoolId, Arc<Spool>>>);

#[derive(Debug)]
struct Spool {
    schema: SchemaRef,
    first: Vec<RecordBatch>,
    rest: Option<SpillFile>,
    reservation: MemoryReservation,
}

impl Spools {
    fn all(&self) -> MutexGuard<'_, HashMap<SpoolId, Arc<Spool>>> {
        locked(&self.0)
    }

    pub async fn fill(
        &self,
        id: SpoolId,
        schema: SchemaRef,
        mut batches: Batches,
        context: &TaskContext,
    ) -> Result<()> {
        let budget = match context.memory_pool().memory_limit() {
            MemoryLimit::Finite(limit) => MAX_BYTES_IN_MEMORY.min(limit / 8),
            _ => MAX_BYTES_IN_MEMORY,
        };
        let budget = budget.saturating_sub(self.all().values().map(|spool| spool.reservation.size()).sum());
        let reservation = MemoryConsumer::new(id.to_string()).register(context.memory_pool());
        let (mut first, mut overflow) = (Vec::new(), None::<SpillWriter>);
        while let Some(batch) = batches.try_next().await? {
            let batch = compact(batch)?;
            match &mut overflow {
                Some(writer) => writer.write(batch)?,
                None if reservation.size() + weight(&batch) <= budget
                    && reservation.try_grow(weight(&batch)).is_ok() =>
                {
                    first.push(batch)
                }
                None => overflow.insert(SpillWriter::new(&schema)?).write(batch)?,
            }
        }
        let rest = overflow.map(SpillWriter::finish).transpose()?;
        self.all().insert(id, Arc::new(Spool { schema, first, rest, reservation }));
        Ok(())
    }

    pub fn retain(&self, is_needed: impl Fn(SpoolId) -> bool) {
        self.all().retain(|id, _| is_needed(*id));
    }
}

#[derive(Debug)]
pub(in crate::exec) struct SpoolScan {
    pub id: SpoolId,
    /// Some of the spool's columns, by name.
    pub schema: SchemaRef,
}

impl fmt::Display for SpoolScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

impl Operator for SpoolScan {
    const NAME: &'static str = "SpoolScan";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let spool =
            context.session_config().get_extension::<Spools>().and_then(|spools| spools.all().get(&self.id).cloned());
        let spool = spool.ok_or_else(|| Error::internal(format!("{} is read before it is filled", self.id)))?;
        let columns: Vec<usize> =
            self.schema.fields().iter().map(|field| spool.schema.index_of(field.name())).collect::<Result<_, _>>()?;
        let rest = stream::iter(spool.rest.as_ref().map(SpillFile::read).transpose()?).flatten();
        let projected = move |batch: RecordBatch| {
            let (_, columns, rows) = batch.project(&columns)?.into_parts();
            operator::batch_of(&self.schema, columns, rows)
        };
        Ok(stream::iter(spool.first.clone()).map(Ok).chain(rest).map(move |batch| projected(batch?)).boxed())
    }
}
