//! A plan that one task runs as it is, on all the threads of its worker. To Ballista it is a source, so nothing
//! repartitions it, and its rows keep their order.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::codec::Codec;
use crate::connect::ipc;
use crate::error::Result;
use crate::exec::operators::rules::fused;
use crate::exec::sink::{rows_from_parquet, run_skipped_masters};
use crate::operator::{self, Batches, Monitor, Operator, Plan};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Whole {
    /// Only the worker decodes it, since only that has the files.
    #[serde(with = "crate::text::portable::bytes")]
    plan: Vec<u8>,
    #[serde(with = "ipc::schema")]
    schema: SchemaRef,
    is_sink: bool,
}

impl Whole {
    pub fn of(plan: Plan, is_sink: bool, codec: &Codec, context: &TaskContext) -> Result<Plan> {
        Self { plan: codec.encode_checked(&plan, context)?, schema: plan.schema(), is_sink }.plan(Vec::new())
    }
}

impl fmt::Display for Whole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a plan of {} bytes", self.plan.len())
    }
}

impl fmt::Debug for Whole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Operator for Whole {
    const NAME: &'static str = "Whole";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let plan = fused(Codec::of(&context)?.decode(&self.plan, &context)?)?;
        let rows = operator::open(&plan, &context)?;
        let end = async move {
            if self.is_sink {
                run_skipped_masters(&plan, &context).await?;
            }
            Monitor::of(&context).observed().rows.read += rows_from_parquet(&plan);
            Result::Ok(None)
        };
        Ok(rows.chain(stream::once(end).try_filter_map(|nothing| async { Ok(nothing) })).boxed())
    }
}
