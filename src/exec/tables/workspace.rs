//! Where the next version of a table is worked out.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::common::runtime::SpawnedTask;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident, lit};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::error::{Error, Excerpt, Result, shown_value};
use crate::exec::Environment;
use crate::exec::query::{consume, consume_or_stage};
use crate::exec::route::Staging;
use crate::operator::{Batches, Monitor, batch_of, cast_strictly};
use crate::operator::{compact, weight};
use crate::planner::sql::{Names, Query, Staged};
use crate::project::quoted;
use crate::storage::{DataFile, DepotAddress, StoredTable, Table, Writer};

/// What a file's rows take in memory. A change to one row rewrites its file, so files are kept small.
const FILE_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub(crate) struct Workspace {
    pub environment: Arc<Environment>,
    pub writer: Arc<Writer>,
    pub staged: Staged,
    /// Counts the user's query, and none of the bookkeeping.
    pub monitor: Arc<Monitor>,
}

impl Workspace {
    pub fn names(&self) -> Names<'_> {
        Names { staged: &self.staged, ..self.environment.names(&self.writer.snapshot) }
    }

    /// A table's rows with their numbers.
    pub fn scan(&self, table: &Table) -> Result<LogicalPlan> {
        StoredTable::numbered(&self.environment.catalog, Arc::new(table.clone()))
    }

    /// The rows of `table` whose `columns` lie between the least and the greatest values that `other` has in them. The
    /// filter spares reading most files.
    pub async fn scan_near(&self, table: &Table, other: &Table, columns: &[String]) -> Result<LogicalPlan> {
        let mut rows = LogicalPlanBuilder::new(self.scan(table)?);
        let is_plain =
            |name: &&String| table.schema.field_with_name(name).is_ok_and(|field| !field.data_type().is_nested());
        for column in columns.iter().filter(is_plain).filter(|_| table.files.len() > other.files.len()) {
            let sql = format!("SELECT min({0}), max({0}) FROM other", quoted(column));
            let range = self.rows(&sql, &[("other", self.scan(other)?)]).await?;
            let [least, greatest] = [0, 1].map(|end| ScalarValue::try_from_array(range.column(end), 0));
            rows = rows.filter(ident(column).between(lit(least?), lit(greatest?)))?;
        }
        Ok(rows.build()?)
    }

    /// SQL that Lineal writes itself, over named inputs.
    pub fn plan(&self, sql: &str, inputs: &[(&str, LogicalPlan)]) -> Result<LogicalPlan> {
        let plan = |query| self.environment.dialect.plan(&query, &Names { inputs, ..self.names() });
        Query::parse(&Excerpt::named("sql", sql)).and_then(plan).map_err(Error::without_place)
    }

    /// The whole of a small result.
    pub async fn rows(&self, sql: &str, inputs: &[(&str, LogicalPlan)]) -> Result<RecordBatch> {
        let collect = |schema, batches: Batches| async move {
            Ok(concat_batches(&schema, &batches.try_collect::<Vec<_>>().await?)?)
        };
        self.consume(&self.plan(sql, inputs)?, collect).await
    }

    /// The first row of a result, as a message shows it.
    pub async fn example(&self, sql: &str, inputs: &[(&str, LogicalPlan)]) -> Result<Option<String>> {
        let rows = self.rows(&format!("{sql} LIMIT 1"), inputs).await?;
        Ok((rows.num_rows() > 0).then(|| shown_row(&rows, 0)))
    }

    pub async fn consume<T, F: Future<Output = Result<T>>>(
        &self,
        plan: &LogicalPlan,
        take: impl Fn(SchemaRef, Batches) -> F,
    ) -> Result<T> {
        consume(plan, &self.environment.sessions, &Arc::new(self.monitor.uncounted()), take).await
    }

    /// Stages the rows of the user's query.
    pub async fn stage_result(&self, plan: &LogicalPlan, schema: &SchemaRef) -> Result<Vec<DataFile>> {
        let sessions = &self.environment.sessions;
        let depot = sessions.cluster.as_ref().map(|_| self.writer.depot()).transpose()?;
        let staging = depot.map(|depot| Staging { depot, schema: Arc::clone(schema), file_bytes: self.file_bytes() });
        let stage = async |batches: Batches, is_remote: bool| match staging.as_ref().filter(|_| is_remote) {
            Some(staging) => self.adopt(&staging.depot, batches).await,
            None => {
                let count = |batch: &RecordBatch| self.monitor.observed().rows.written += batch.num_rows() as u64;
                self.stage_batches(batches.inspect_ok(count).boxed(), schema).await
            }
        };
        consume_or_stage(plan, sessions, &self.monitor, staging.clone(), |_, batches, is_remote| {
            stage(batches, is_remote)
        })
        .await
    }

    /// Takes over the files that workers have staged.
    async fn adopt(&self, depot: &DepotAddress, described: Batches) -> Result<Vec<DataFile>> {
        let files = described.try_collect::<Vec<_>>().await.and_then(|batches| {
            let rows = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten();
            rows.map(|json| serde_json::from_str(json).map_err(|cause| Error::internal(cause.to_string()))).collect()
        });
        let files: Vec<DataFile> = self.writer.adopt(depot, files)?;
        self.monitor.observed().rows.written += files.iter().map(|file| file.rows as u64).sum::<u64>();
        Ok(files)
    }

    fn file_bytes(&self) -> usize {
        let sessions = &self.environment.sessions;
        FILE_BYTES.min(sessions.memory_limit / 8 / (sessions.threads + 1))
    }

    pub async fn stage(&self, plan: &LogicalPlan, schema: &SchemaRef) -> Result<Vec<DataFile>> {
        self.consume(plan, |_, batches| self.stage_batches(batches, schema)).await
    }

    /// The columns match by position. Those past the schema's are left out.
    pub async fn stage_batches(
        &self,
        batches: BoxStream<'_, Result<RecordBatch>>,
        schema: &SchemaRef,
    ) -> Result<Vec<DataFile>> {
        self.stage_files(in_files(batches, Arc::clone(schema), self.file_bytes()).boxed(), schema).await
    }

    /// Encodes several files at once.
    pub async fn stage_files(
        &self,
        files: BoxStream<'_, Result<Vec<RecordBatch>>>,
        schema: &SchemaRef,
    ) -> Result<Vec<DataFile>> {
        let write = |batches| {
            let (writer, schema) = (Arc::clone(&self.writer), Arc::clone(schema));
            let task = SpawnedTask::spawn(async move { writer.stage(schema, batches).await });
            async move { task.await? }
        };
        files.map_ok(write).try_buffered(self.environment.sessions.threads + 1).boxed().try_collect().await
    }
}

/// The rows of each file, in the table's types.
pub(crate) fn in_files<E: From<Error>>(
    batches: impl Stream<Item = Result<RecordBatch, E>> + Unpin,
    schema: SchemaRef,
    most_bytes: usize,
) -> impl Stream<Item = Result<Vec<RecordBatch>, E>> {
    stream::try_unfold((batches.fuse(), schema), move |(mut batches, schema)| async move {
        let (mut file, mut bytes) = (Vec::new(), 0);
        while bytes < most_bytes
            && let Some(batch) = batches.try_next().await?
        {
            if batch.num_rows() > 0 {
                let batch = compact(conformed(&batch, &schema)?)?;
                bytes += weight(&batch);
                file.push(batch);
            }
        }
        Ok((!file.is_empty()).then_some((file, (batches, schema))))
    })
}

pub(super) fn conformed(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns =
        batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast_strictly(column, field.data_type()));
    batch_of(schema, columns.collect::<Result<_, _>>()?, batch.num_rows())
}

/// `id = 1, name = "Ann"`, without Lineal's own columns.
pub(crate) fn shown_row(rows: &RecordBatch, row: usize) -> String {
    const MOST_COLUMNS: usize = 20;
    let own = rows.schema_ref().fields().iter().zip(rows.columns()).filter(|(field, _)| !field.name().starts_with('#'));
    let mut cells: Vec<String> = Vec::new();
    for (field, values) in own.take(MOST_COLUMNS) {
        let text = shown_value(&array_value_to_string(values, row).unwrap_or_default());
        let value = match values.logical_nulls().is_some_and(|nulls| nulls.is_null(row)) {
            true => "NULL",
            false if field.data_type().is_string() => &text,
            false => &text[1..text.len() - 1],
        };
        cells.push(format!("{} = {value}", field.name()));
    }
    cells.join(", ")
}
