//! SQL statements, and their results.

use std::io::Write;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::{Stream, StreamExt, stream};

use super::{Engine, on_deep_stack};
use crate::connect::flat::{FlatWriter, WriteOptions};
use crate::connect::json;
use crate::error::{At, Result};
use crate::exec::{self, Progress};
use crate::job::Job;
use crate::operator::{Batches, Monitor, Threads, batch_of};
use crate::planner::sql::{Command, Names, Statement, Tables, copy_job, csv_layout, type_name};
use crate::text::Charset;

/// What a statement gives.
#[derive(Debug)]
#[non_exhaustive]
pub enum Answer {
    /// A result set.
    Rows(Rows),
    /// The number of rows that it wrote.
    Written(u64),
}

/// A result set, as a stream of Arrow batches. Dropping it stops the query.
pub struct Rows {
    schema: SchemaRef,
    batches: Batches,
}

enum Prepared {
    Query(LogicalPlan),
    Constant(RecordBatch),
    Job(Job),
}

impl Engine {
    /// Runs one statement on the current Tokio runtime. [`Statement::split`] gives the statements of a script.
    pub async fn execute(&self, statement: &Statement, progress: &Progress) -> Result<Answer> {
        let span = statement.0.span();
        match on_deep_stack(|| self.prepare(statement)).at(&span)? {
            Prepared::Query(plan) => exec::query(&plan, &self.0.sessions, progress)
                .await
                .map(|(schema, batches)| Answer::Rows(Rows { schema, batches }))
                .at(&span),
            Prepared::Constant(batch) => {
                Ok(Answer::Rows(Rows { schema: batch.schema(), batches: stream::iter([Ok(batch)]).boxed() }))
            }
            Prepared::Job(job) => {
                let report = exec::run(&job, &self.0.sessions, progress).await?;
                report
                    .steps
                    .iter()
                    .find_map(|step| step.error.clone())
                    .map_or(Ok(Answer::Written(report.rows().written)), Err)
            }
        }
    }

    /// The names of the tables and of the functions that a statement can use.
    pub fn names(&self) -> Vec<String> {
        self.tables().names().into_iter().chain(self.0.dialect.function_names().cloned()).collect()
    }

    fn tables(&self) -> Names<'_> {
        Names { project: &self.0.project, catalog: &self.0.catalog, dialect: &self.0.dialect }
    }

    fn prepare(&self, statement: &Statement) -> Result<Prepared> {
        let plan = |query| self.0.dialect.plan(&query, &self.tables());
        let texts = |values: Vec<String>| Arc::new(StringViewArray::from(values)) as ArrayRef;
        Ok(match Command::parse(&statement.0)? {
            Command::Query(query) => Prepared::Query(plan(query)?),
            Command::Explain { query, analyze } => {
                Prepared::Query(LogicalPlanBuilder::new(plan(query)?).explain(false, analyze)?.build()?)
            }
            Command::Copy { query, path, options } => {
                Prepared::Job(copy_job(plan(query)?, &path, options, &self.0.project.root, statement.0.span())?)
            }
            Command::Describe(query) => {
                let (names, types) = plan(query)?
                    .schema()
                    .fields()
                    .iter()
                    .map(|field| (field.name().clone(), type_name(field.data_type())))
                    .unzip();
                Prepared::Constant(RecordBatch::try_from_iter([
                    ("column_name", texts(names)),
                    ("data_type", texts(types)),
                ])?)
            }
            Command::ShowTables => {
                Prepared::Constant(RecordBatch::try_from_iter([("table_name", texts(self.tables().names()))])?)
            }
        })
    }
}

impl Rows {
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
