//! A server's table or query, as a leaf of a plan.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Database, Relation, Source, condition, conformed, schema_of};
use crate::error::{Error, Result, Span};
use crate::operator::{Batches, Monitor, Operator, Plan, Threads};

#[derive(Debug, Clone)]
pub(crate) struct RemoteTable {
    pub database: Arc<dyn Database>,
    pub relation: Relation,
    /// `None` if the server is asked only when the rows are read.
    pub source: Option<Source>,
    schema: SchemaRef,
    span: Option<Span>,
}

impl RemoteTable {
    pub fn described(database: Arc<dyn Database>, relation: Relation, source: Source) -> Self {
        Self { database, relation, schema: source.schema(), source: Some(source), span: None }
    }

    /// For a table that need not exist yet. Its columns fill the schema's by position.
    pub fn declared(database: Arc<dyn Database>, relation: Relation, schema: SchemaRef, span: Span) -> Self {
        Self { database, relation, source: None, schema, span: Some(span) }
    }

    pub fn into_plan(self) -> Result<LogicalPlan> {
        let name = datafusion::common::TableReference::bare(self.database.peer().name.as_str());
        Ok(LogicalPlanBuilder::scan(name, provider_as_source(Arc::new(self)), None)?.build()?)
    }

    /// Of a declared table: these of its columns.
    pub async fn rows(self, positions: Vec<usize>, threads: Threads) -> Result<Batches> {
        let source = Arc::clone(&self.database).describe(self.relation.clone()).await?;
        let source = source.ok_or_else(|| Error::invalid(format!("unknown table `{}`", self.relation)))?;
        let (found, wanted) = (source.columns.len(), self.schema.fields().len());
        if found != wanted {
            return Err(Error::invalid(format!(
                "the server gives {found} column(s), but the metadata has {wanted} field(s)"
            )));
        }
        let schema = Arc::new(self.schema.project(&positions)?);
        let batches = read_columns(self.database, &source, positions, "", threads).await?;
        Ok(batches.map(move |batch| conformed(&batch?, &schema)).boxed())
    }

    fn condition(&self, filter: &Expr) -> Option<String> {
        condition(&*self.database, self.source.as_ref()?, filter)
    }
}

async fn read_columns(
    database: Arc<dyn Database>,
    source: &Source,
    positions: Vec<usize>,
    clauses: &str,
    threads: Threads,
) -> Result<Batches> {
    let columns = || positions.iter().map(|&position| &source.columns[position]);
    let sql = source.select(columns()) + clauses;
    if !source.is_verbatim {
        return database.read(sql, schema_of(columns()), threads).await;
    }
    let batches = database.read(sql, source.schema(), threads).await?;
    Ok(batches.map(move |batch| Ok(batch?.project(&positions)?)).boxed())
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(name) => name.fmt(f),
            Self::Query(sql) => f.write_str(sql.trim()),
        }
    }
}

#[async_trait]
impl TableProvider for RemoteTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.condition(filter) {
            Some(_) => TableProviderFilterPushDown::Exact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Plan> {
        let mut clauses = String::new();
        // The optimiser may have simplified an accepted filter, even to a constant.
        for filter in filters {
            let sql = match filter.as_literal() {
                Some(value) => Some(format!("1 = {}", u8::from(*value == true.into()))),
                None => self.condition(filter),
            };
            let sql = sql.ok_or_else(|| Error::internal(format!("the filter {filter} cannot be sent after all")))?;
            clauses += &format!(" {} {sql}", if clauses.is_empty() { "WHERE" } else { "AND" });
        }
        if let Some(rows) = limit.filter(|_| self.database.has_limit_clause() && self.source.is_some()) {
            clauses += &format!(" LIMIT {}", rows.min(i64::MAX as usize));
        }
        let positions = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        Ok(RemoteScan { table: self.clone(), positions, clauses }.plan(Vec::new())?)
    }
}

#[derive(Debug)]
struct RemoteScan {
    table: RemoteTable,
    positions: Vec<usize>,
    clauses: String,
}

impl fmt::Display for RemoteScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RemoteTable { database, relation, source, .. } = &self.table;
        let sql = source.as_ref().map_or_else(
            || relation.to_string(),
            |source| source.select(self.positions.iter().map(|&position| &source.columns[position])),
        );
        write!(f, "connection={}, sql={}{}", database.peer().name, sql.replace('\n', " "), self.clauses)
    }
}

impl Operator for RemoteScan {
    const NAME: &'static str = "RemoteScan";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::new(self.table.schema.project(&self.positions)?)))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let (threads, monitor, span) = (Threads::of(&context), Monitor::of(&context), self.table.span.clone());
        let start = async move {
            let (table, positions) = (self.table.clone(), self.positions.clone());
            match &table.source {
                Some(source) => read_columns(table.database, source, positions, &self.clauses, threads).await,
                None => table.rows(positions, threads).await,
            }
        };
        let count = move |batch: &RecordBatch| monitor.observed().rows.read += batch.num_rows() as u64;
        let placed = move |error: Error| span.iter().fold(error, Error::at);
        Ok(stream::once(start).try_flatten().inspect_ok(count).map_err(placed).boxed())
    }
}
