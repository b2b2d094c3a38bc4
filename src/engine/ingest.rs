//! A stream of rows into a table, in one commit.

use std::sync::{Arc, Mutex};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::datasource::provider_as_source;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Engine, Rows, polled_deeply};
use crate::error::{Error, Excerpt, Result, locked};
use crate::exec::{self, Environment, Progress};
use crate::operator::Batches;
use crate::planner::sql::{Alteration, Content, IfExists, Insert, Query, TableCommand};
use crate::project::{TableName, quoted};
use crate::storage::declared_schema;

const INCOMING: &str = "#incoming";

pub(crate) struct Ingest {
    pub table: TableName,
    pub may_create: bool,
    pub if_exists: IfExists,
}

impl Engine {
    /// Nothing is committed unless the rows end without an error.
    pub(crate) async fn ingest(
        &self,
        Ingest { table: name, may_create, if_exists }: Ingest,
        rows: Rows,
        progress: &Progress,
    ) -> Result<u64> {
        let text = Excerpt::named("ingest", &format!("SELECT * FROM {}", quoted(INCOMING)));
        let query = Query::parse(&text)?;
        let command = if if_exists == IfExists::Append && !may_create {
            TableCommand::Alter { name: name.clone(), alteration: Alteration::Insert(Insert::by_name(&query)) }
        } else {
            TableCommand::Create { name: name.clone(), if_exists, content: Content::Rows(Box::new(query), Vec::new()) }
        };
        let snapshot = self.0.snapshot();
        self.0.names(&snapshot).check_table_command(&command)?;
        if !may_create {
            self.0.names(&snapshot).existing(&name)?;
        }
        drop(snapshot);

        declared_schema(rows.schema.fields())?;
        let incoming = Arc::new(Incoming { schema: rows.schema(), batches: Mutex::new(Some(rows.batches)) });
        let source = provider_as_source(Arc::new(StreamingTable::try_new(rows.schema, vec![incoming])?));
        let inputs = vec![(INCOMING, LogicalPlanBuilder::scan("rows", source, None)?.build()?)];
        let environment = Arc::new(Environment { inputs, ..Environment::clone(&self.0) });
        let written = polled_deeply(exec::change_tables(&command, &text, &environment, progress)).await;
        written.map(Option::unwrap_or_default).map_err(Error::without_place)
    }
}

struct Incoming {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl std::fmt::Debug for Incoming {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Incoming")
    }
}

impl PartitionStream for Incoming {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = locked(&self.batches).take();
        let batches =
            batches.unwrap_or_else(|| stream::iter([Err(Error::internal("the rows were read twice"))]).boxed());
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches.map_err(DataFusionError::from)))
    }
}
