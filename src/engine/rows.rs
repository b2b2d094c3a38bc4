//! Result sets.

use std::io::Write;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt, stream};

use super::stack::deeply;
use crate::connect::flat::{FlatWriter, WriteOptions};
use crate::connect::json;
use crate::error::Result;
use crate::operator::{Batches, Monitor, Threads, batch_of};
use crate::planner::sql::csv_layout;
use crate::text::Charset;

/// A result set, as a stream of Arrow batches. Dropping it stops the query.
pub struct Rows {
    pub(crate) schema: SchemaRef,
    pub(crate) batches: Batches,
}

impl Rows {
    pub(crate) fn of(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), batches: stream::iter([Ok(batch)]).boxed() }
    }

    pub(super) fn of_plan(schema: SchemaRef, mut batches: Batches) -> Self {
        Self { schema, batches: stream::poll_fn(move |context| deeply(|| batches.poll_next_unpin(context))).boxed() }
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// Writes the rows as `COPY` writes a CSV file, with a header.
    pub async fn write_csv(self, out: &mut (dyn Write + Send)) -> Result<()> {
        let layout = Arc::new(csv_layout(self.schema.fields(), ",", "", Charset::UTF_8)?);
        let schema = Arc::new(datafusion::arrow::datatypes::Schema::new(
            layout.fields.iter().map(|field| field.arrow_field()).collect::<Vec<_>>(),
        ));
        let convert = move |batch: RecordBatch| {
            let columns = batch
                .columns()
                .iter()
                .zip(schema.fields())
                .map(|(column, field)| cast(column, field.data_type()))
                .collect::<Result<_, _>>()?;
            batch_of(&schema, columns, batch.num_rows())
        };
        let writer = FlatWriter { layout, options: WriteOptions { header: true, ..WriteOptions::default() } };
        writer
            .write(
                self.batches.map(move |batch| convert(batch?)).boxed(),
                out,
                Path::new("the result"),
                Threads(1),
                &Monitor::default(),
            )
            .await
    }

    /// Writes the rows as one JSON array of objects.
    pub async fn write_json(self, out: &mut (dyn Write + Send)) -> Result<()> {
        json::write(self.batches, false, out, Path::new("the result"), &Monitor::default()).await
    }

    /// Writes each row as a JSON object on a line.
    pub async fn write_json_lines(self, out: &mut (dyn Write + Send)) -> Result<()> {
        json::write(self.batches, true, out, Path::new("the result"), &Monitor::default()).await
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.batches.poll_next_unpin(context)
    }
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rows").field("schema", &self.schema).finish_non_exhaustive()
    }
}

impl From<RecordBatch> for Rows {
    fn from(batch: RecordBatch) -> Self {
        Self::of(batch)
    }
}
