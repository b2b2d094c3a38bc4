//! SQL statements.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray, UInt64Array};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::StreamExt;

use super::{Engine, Rows, on_deep_stack};
use crate::error::{At, Excerpt, Result};
use crate::exec::{self, Progress};
use crate::job::Job;
use crate::lineage::{Definitions, explain_lineage};
use crate::planner::sql::{
    Command, Names, Outline, Statement, TableCommand, Tables, TransformCommand, copy_job, type_name,
};
use crate::storage::{Reclaimed, Snapshot};

/// What a statement gives.
#[derive(Debug)]
#[non_exhaustive]
pub enum Answer {
    /// A result set.
    Rows(Rows),
    /// The number of rows that it wrote, changed or deleted.
    Written(u64),
    /// Nothing, as `CREATE VIEW` does.
    Done,
}

enum Prepared {
    Query(LogicalPlan),
    Constant(RecordBatch),
    Job(Job),
    /// It is planned once it holds its locks.
    Tables(Box<TableCommand>),
    Transforms(TransformCommand),
    Vacuum(Duration),
}

impl Engine {
    /// Runs one statement on the current Tokio runtime. [`Statement::split`] gives the statements of a script.
    pub async fn execute(&self, statement: &Statement, progress: &Progress) -> Result<Answer> {
        Box::pin(self.answer(&statement.0, progress)).await.at(&statement.0.span())
    }

    /// The names of the tables and of the functions that a statement can use.
    pub fn names(&self) -> Vec<String> {
        self.0.names(&self.0.snapshot()).names().into_iter().chain(self.0.dialect.function_names().cloned()).collect()
    }

    async fn answer(&self, text: &Excerpt, progress: &Progress) -> Result<Answer> {
        let snapshot = self.0.snapshot();
        match on_deep_stack(|| self.prepare(text, &snapshot))? {
            Prepared::Query(plan) => {
                let (schema, batches) = exec::query(&plan, &self.0.sessions, progress).await?;
                // `vacuum` spares the files for as long as the snapshot lives.
                Ok(Answer::Rows(Rows { schema, batches: batches.inspect(move |_| _ = &snapshot).boxed() }))
            }
            Prepared::Constant(batch) => Ok(Answer::Rows(Rows::of(batch))),
            Prepared::Job(job) => {
                let report = exec::write_files(&job, &self.0, progress, None).await?;
                report
                    .steps
                    .iter()
                    .find_map(|step| step.error.clone())
                    .map_or(Ok(Answer::Written(report.rows().written)), Err)
            }
            Prepared::Tables(command) => {
                Ok(exec::change_tables(&command, text, &self.0, progress).await?.map_or(Answer::Done, Answer::Written))
            }
            Prepared::Transforms(command) => self.transform_statement(command, progress).await,
            Prepared::Vacuum(keep) => {
                let Reclaimed { versions, files, bytes } = self.0.catalog.vacuum(keep).await?;
                let counts = [("versions", versions as u64), ("files", files as u64), ("bytes", bytes)];
                let columns = counts.map(|(name, count)| (name, Arc::new(UInt64Array::from(vec![count])) as ArrayRef));
                Ok(Answer::Rows(Rows::of(RecordBatch::try_from_iter(columns)?)))
            }
        }
    }

    fn prepare(&self, text: &Excerpt, snapshot: &Snapshot) -> Result<Prepared> {
        let names = self.0.names(snapshot);
        let plan = |query| self.0.dialect.plan(&query, &names);
        Ok(match Command::parse(text)? {
            Command::Query(query) => Prepared::Query(plan(query)?),
            Command::Explain { query, analyze } => {
                Prepared::Query(LogicalPlanBuilder::new(plan(query)?).explain(false, analyze)?.build()?)
            }
            Command::Copy { query, path, options } => {
                Prepared::Job(copy_job(plan(query)?, &path, options, &self.0.project.root, text.span())?)
            }
            Command::ExplainLineage(query) => {
                // The definitions are planned only if the query names something that has not been made yet.
                let outline = Outline::default();
                let plan = self.0.dialect.plan(&query, &Names { outline: Some(&outline), ..names.clone() });
                let plan =
                    plan.or_else(|_| self.0.dialect.plan(&query, &Definitions::of_project(&names)?.names(&names)))?;
                Prepared::Constant(explain_lineage(&plan, &self.0.project)?)
            }
            Command::Describe(query) => {
                let fields = plan(query)?.schema().fields().clone();
                Prepared::Constant(RecordBatch::try_from_iter([
                    ("column_name", texts(fields.iter().map(|field| field.name()))),
                    ("data_type", texts(fields.iter().map(|field| type_name(field.data_type())))),
                ])?)
            }
            Command::ShowTables => {
                // `names` is for suggestions, and passes over a catalog that cannot be read.
                snapshot.names()?;
                Prepared::Constant(RecordBatch::try_from_iter([("table_name", texts(names.names()))])?)
            }
            Command::Table(command) => Prepared::Tables(Box::new(command)),
            Command::Transform(command) => Prepared::Transforms(command),
            Command::Vacuum { keep } => Prepared::Vacuum(keep),
        })
    }
}

pub(super) fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values))
}
