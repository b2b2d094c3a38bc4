//! SQL statements.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray, UInt64Array};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::StreamExt;

use super::{Engine, Rows, polled_deeply};
use crate::error::{At, Error, Excerpt, Result};
use crate::exec::{self, Progress};
use crate::job::Job;
use crate::lineage::{Definitions, explain_lineage};
use crate::planner::sql::{
    Command, Names, Outline, RunCommand, Statement, TableCommand, Tables, TransformCommand, copy_job, type_name,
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

pub(super) enum Prepared {
    Query(LogicalPlan),
    Constant(RecordBatch),
    Job(Job),
    /// It is planned once it holds its locks.
    Tables(Box<TableCommand>),
    Transforms(TransformCommand),
    Run(RunCommand),
    Model(String, serde_json::Map<String, serde_json::Value>),
    Vacuum(Duration),
}

impl Engine {
    /// Runs one statement on the current Tokio runtime. [`Statement::split`] gives the statements of a script.
    pub async fn execute(&self, statement: &Statement, progress: &Progress) -> Result<Answer> {
        polled_deeply(self.answer(statement, progress)).await.at(&statement.text.span())
    }

    /// Runs one query, with values for its parameters. A statement that would change something is refused.
    pub async fn query(&self, sql: &str, values: impl IntoIterator<Item = ScalarValue>) -> Result<Rows> {
        let statement = Statement::new(sql)?.bind(values);
        let (prepared, snapshot) = self.prepare_aside(&statement).await?;
        let rows = match prepared {
            Prepared::Query(plan) => polled_deeply(self.rows(&plan, snapshot, &Progress::default())).await,
            Prepared::Constant(batch) => Ok(Rows::of(batch)),
            _ => Err(Error::invalid("this statement is not a query").with_hint("run it with `execute`")),
        };
        rows.at(&statement.text.span())
    }

    /// The names of the tables and of the functions that a statement can use.
    pub fn names(&self) -> Vec<String> {
        self.0.names(&self.0.snapshot()).names().into_iter().chain(self.0.dialect.function_names()).collect()
    }

    pub(super) async fn rows(&self, plan: &LogicalPlan, snapshot: Snapshot, progress: &Progress) -> Result<Rows> {
        let (schema, batches) = exec::query(plan, &self.0.sessions, progress).await?;
        // `vacuum` spares the files for as long as the snapshot lives.
        Ok(Rows::of_plan(schema, batches.inspect(move |_| _ = &snapshot).boxed()))
    }

    async fn prepare_aside(&self, statement: &Statement) -> Result<(Prepared, Snapshot)> {
        let (span, statement) = (statement.text.span(), statement.clone());
        let prepare = move |engine: &Self| {
            let (snapshot, (command, unbound)) = (engine.0.snapshot(), Command::parse(&statement)?);
            engine.0.names(&snapshot).check_command(&command)?;
            if unbound > 0
                && !matches!(command, Command::Explain { .. } | Command::ExplainLineage(_) | Command::Describe(_))
            {
                return Err(Error::invalid(format!("no values are given for {unbound} parameter(s)")));
            }
            Ok((engine.prepare(command, &statement.text, &snapshot)?, snapshot))
        };
        self.aside(prepare).await.at(&span)
    }

    async fn answer(&self, statement: &Statement, progress: &Progress) -> Result<Answer> {
        let ((prepared, snapshot), text) =
            (progress.unless_cancelled(self.prepare_aside(statement)).await?, &statement.text);
        match prepared {
            Prepared::Query(plan) => self.rows(&plan, snapshot, progress).await.map(Answer::Rows),
            Prepared::Constant(batch) => Ok(Answer::Rows(Rows::of(batch))),
            Prepared::Job(job) => {
                let report = exec::write_files(&job, &self.0, progress, None).await?;
                progress.warn(report.steps.iter().flat_map(|step| step.warnings.clone()));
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
            Prepared::Run(command) => self.run_statement(command, progress).await,
            Prepared::Model(name, settings) => self.run_model(&name, &settings, progress).await,
            Prepared::Vacuum(keep) => Ok(Answer::Rows(Rows::of(reclaimed_rows(&self.0.catalog.vacuum(keep).await?)?))),
        }
    }

    pub(super) fn prepare(&self, command: Command, text: &Excerpt, snapshot: &Snapshot) -> Result<Prepared> {
        let names = self.0.names(snapshot);
        let plan = |query| self.0.dialect.plan(&query, &names);
        Ok(match command {
            Command::Query(query) => Prepared::Query(plan(query)?),
            Command::Explain { query, analyze } => {
                Prepared::Query(LogicalPlanBuilder::new(plan(query)?).explain(false, analyze)?.build()?)
            }
            Command::Copy { query, path, options } => {
                Prepared::Job(copy_job(plan(query)?, &path, options, &names, text.span())?)
            }
            Command::ExplainLineage(query) => {
                // The definitions are planned only if the query names something that has not been made yet.
                let outline = Outline::default();
                let plan = self.0.dialect.plan(&query, &Names { outline: Some(&outline), ..names.clone() });
                let plan = plan.or_else(|_| {
                    self.0.dialect.plan(&query, &Definitions::of_project(&names.as_owner())?.names(&names))
                })?;
                Prepared::Constant(explain_lineage(&plan, &self.0.project)?)
            }
            Command::Describe(query) => {
                let fields = plan(query)?.schema().fields().clone();
                Prepared::Constant(RecordBatch::try_from_iter([
                    ("column_name", texts(fields.iter().map(|field| field.name()))),
                    ("data_type", texts(fields.iter().map(|field| type_name(field.data_type())))),
                ])?)
            }
            Command::ShowTables(connection) => {
                let tables = match connection {
                    Some(connection) => names.remote_listing(&connection)?,
                    None => names.listing()?.into_iter().map(|(name, _)| name).collect(),
                };
                let tables = texts(tables.iter().map(ToString::to_string));
                Prepared::Constant(RecordBatch::try_from_iter([("table_name", tables)])?)
            }
            Command::Table(command) => Prepared::Tables(Box::new(command)),
            Command::Transform(command) => Prepared::Transforms(command),
            Command::Run(command) => Prepared::Run(command),
            Command::RunModel { name, settings } => Prepared::Model(name, settings),
            Command::Vacuum { keep } => Prepared::Vacuum(keep),
        })
    }
}

pub(super) fn reclaimed_rows(&Reclaimed { versions, files, bytes }: &Reclaimed) -> Result<RecordBatch> {
    let counts = [("versions", versions as u64), ("files", files as u64), ("bytes", bytes)];
    Ok(RecordBatch::try_from_iter(
        counts.map(|(name, count)| (name, Arc::new(UInt64Array::from(vec![count])) as ArrayRef)),
    )?)
}

pub(super) fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values))
}
