use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::record_batch::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};

use crate::error::Result;
use crate::operator::{self, Batches, Operator, Plan};

/// All rows of the first input, then all of the second, and so on. DataFusion's union gives them as they come.
#[derive(Debug)]
pub(in crate::exec) struct Concatenate {
    pub schema: SchemaRef,
}

impl fmt::Display for Concatenate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one input after the other")
    }
}

impl Operator for Concatenate {
    const NAME: &'static str = "Concatenate";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let batches = stream::iter(Vec::from(inputs)).map(move |input| operator::open(&input, &context)).try_flatten();
        let renamed = move |batch: RecordBatch| {
            let (_, columns, rows) = batch.into_parts();
            operator::batch_of(&self.schema, columns, rows)
        };
        Ok(batches.map(move |batch| renamed(batch?)).boxed())
    }
}
