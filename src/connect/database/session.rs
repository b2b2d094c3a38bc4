//! Writing to a database.

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use super::Source;
use crate::error::Result;
use crate::operator::Batches;
use crate::project::TableName;
use crate::project::transforms::NullCursor;

/// Nobody sees what it writes before [`Self::commit`]. Dropping it takes all back.
#[async_trait]
pub(crate) trait Session: Send {
    /// Waits for the table's other writers, where the server can tell. `None` if there is no such table.
    async fn hold(&mut self, table: &TableName) -> Result<Option<Held>>;

    /// The table must be held. One that is missing is made.
    async fn load(&mut self, load: &Load, rows: Rows) -> Result<Loaded>;

    /// Whether [`Self::load`] takes a [`Sieve`].
    fn can_sieve(&self) -> bool {
        false
    }

    /// As [`super::Database::read`], but it sees what this session has written.
    async fn read(&mut self, sql: String, schema: SchemaRef) -> Result<Batches>;

    /// Where it is not saved, it is found from the table's rows.
    async fn save_cursor(&mut self, table: &TableName, cursor: Option<&RecordBatch>) -> Result<()>;

    /// Statements in the server's own dialect.
    async fn execute(&mut self, statements: Vec<String>) -> Result<()>;

    async fn make_view(&mut self, view: &TableName, query: &str) -> Result<()>;

    /// `verb` is `DROP TABLE`, `DROP VIEW` or `TRUNCATE TABLE`.
    async fn remove(&mut self, verb: &str, table: &TableName) -> Result<()>;

    /// Does all that may take long, or may wait for others, and can still be taken back.
    async fn prepare(&mut self) -> Result<()>;

    async fn commit(self: Box<Self>) -> Result<()>;
}

pub(crate) struct Held {
    pub source: Source,
    pub has_rows: bool,
    pub cursor: Option<RecordBatch>,
}

#[derive(Debug, Clone)]
pub(crate) struct Load {
    pub table: TableName,
    /// The columns that are written. They match the table's by name, and the rows' by position.
    pub schema: SchemaRef,
    pub manner: Manner,
    /// A row takes the place of one with the same key. No two of the new rows share one.
    pub key: Vec<String>,
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Replace,
    /// Adds rows, and the columns that the table lacks.
    Extend,
    /// Adds rows only.
    Insert,
}

pub(crate) enum Rows {
    Batches(Batches),
    /// Of the same server, where they stay.
    Query(Source, Option<Sieve>),
}

/// How an incremental run chooses its rows from those of a query.
pub(crate) struct Sieve {
    /// The window, as a condition on the query and as one on the table.
    pub window: Option<(String, String)>,
    pub null_cursor: NullCursor,
    /// The columns in which a row must differ to count as another.
    pub compared: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Loaded {
    pub rows: u64,
    /// For a null cursor.
    pub skipped: u64,
    /// After [`Rows::Query`]: the rows that were written, and all that the table will hold.
    pub staged: Option<(Source, Source)>,
}

impl Load {
    pub fn plain(table: &TableName, schema: SchemaRef, manner: Manner) -> Self {
        Self { table: table.clone(), schema, manner, key: Vec::new(), cursor: None }
    }
}
