//! The storage of a model, and the vault.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt};

use super::stack::polled_deeply;
use super::{Engine, Ingest, Rows};
use crate::error::{Error, Excerpt, Result};
use crate::exec::{self, Progress};
use crate::planner::sql::{Content, IfExists, Query, TableCommand};
use crate::project::TableName;
use crate::storage::{ObjectMeta, Vault};

/// The objects of one model, which its script knows as `app.storage`. Each save is one durable commit.
#[derive(Debug, Clone)]
pub struct Storage {
    engine: Engine,
    model: String,
}

/// What [`Storage::read`] gives: the kind of value that was saved.
#[derive(Debug)]
#[non_exhaustive]
pub enum Stored {
    /// The text of an object or an array.
    Json(String),
    /// The rows of a frame.
    Rows(Rows),
}

impl Engine {
    /// Fails unless the project has this model, or still holds objects of one that it had.
    pub fn storage(&self, model: &str) -> Result<Storage> {
        if self.0.snapshot().objects(model, None)?.is_empty() {
            self.0.project.model_named(model)?;
        }
        Ok(Storage { engine: self.clone(), model: model.to_owned() })
    }

    /// The project's own secrets.
    pub fn vault(&self) -> Vault {
        Vault::of(&self.0.catalog)
    }
}

impl Storage {
    /// The text must be a JSON object or array.
    pub async fn save_json(&self, name: &str, text: &str) -> Result<()> {
        self.change(TableCommand::save_json(self.table(name)?, text.to_owned()), "", &Progress::default())
            .await
            .map(drop)
    }

    /// Saves a stream as a frame, and gives the number of rows. Nothing is saved if the stream fails.
    pub async fn save_rows(
        &self,
        name: &str,
        schema: SchemaRef,
        batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
        progress: &Progress,
    ) -> Result<u64> {
        let target = Ingest { table: self.table(name)?, may_create: true, if_exists: IfExists::Replace };
        self.engine.ingest(target, Rows { schema, batches: batches.boxed() }, progress).await
    }

    /// Saves the rows of a query, which may read the object that it replaces.
    pub async fn save_query(&self, name: &str, sql: &str, progress: &Progress) -> Result<u64> {
        let content =
            Content::Rows(Box::new(super::stack::deeply(|| Query::parse(&Excerpt::named("sql", sql)))?), Vec::new());
        self.change(
            TableCommand::Create { name: self.table(name)?, if_exists: IfExists::Replace, content },
            sql,
            progress,
        )
        .await
    }

    /// Fails if there is no such object.
    pub async fn read(&self, name: &str) -> Result<Stored> {
        let (table, snapshot) = (self.table(name)?, self.engine.0.snapshot());
        match snapshot.table(&table)? {
            None => Err(Error::invalid(format!("the model `{}` has no object `{name}`", self.model))
                .suggesting(name, self.list()?.iter().map(|meta| &meta.name))),
            Some(object) if object.definition.is_json => snapshot.catalog.document(&object).map(Stored::Json),
            Some(_) => self.engine.query(&format!("FROM {}", table.sql()), []).await.map(Stored::Rows),
        }
    }

    /// `None` if there is no such object.
    pub fn get_meta(&self, name: &str) -> Result<Option<ObjectMeta>> {
        Ok(self.engine.0.snapshot().objects(&self.model, Some(&self.table(name)?.name))?.pop())
    }

    /// In the order of their names.
    pub fn list(&self) -> Result<Vec<ObjectMeta>> {
        self.engine.0.snapshot().objects(&self.model, None)
    }

    /// Succeeds also if there is no such object.
    pub async fn delete(&self, name: &str) -> Result<()> {
        self.change(TableCommand::delete_object(self.table(name)?), "", &Progress::default()).await.map(drop)
    }

    fn table(&self, name: &str) -> Result<TableName> {
        TableName::of_object(&self.model, name)
    }

    async fn change(&self, command: TableCommand, text: &str, progress: &Progress) -> Result<u64> {
        polled_deeply(exec::change_tables(&command, &Excerpt::named("sql", text), &self.engine.0, progress))
            .await
            .map(Option::unwrap_or_default)
    }
}
