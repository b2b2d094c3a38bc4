//! What the catalog keeps for models. Their objects are the tables of the schema `storage.MODEL`.

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use serde_json::value::RawValue;

use super::snapshot::VISIBLE;
use super::{Catalog, Definition, Snapshot, Table, Writer};
use crate::error::{Error, Result};
use crate::project::TableName;

/// Describes an object in a model's storage.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectMeta {
    /// Its name within the model.
    pub name: String,
    /// `json` or `parquet`.
    pub kind: &'static str,
    /// When it was last saved, in microseconds since 1970, UTC.
    pub last_modified: i64,
}

impl Catalog {
    /// Given out once for each name.
    pub fn model_id(&self, model: &str) -> Result<i64> {
        self.write(|transaction| Ok(number_model(transaction, model)?))
    }

    /// The text of a JSON object.
    pub fn document(&self, object: &Table) -> Result<String> {
        self.store()?.text(object.files.first().map_or("", |file| &file.name))
    }
}

pub(super) fn number_model(transaction: &rusqlite::Transaction<'_>, model: &str) -> rusqlite::Result<i64> {
    transaction
        .execute("INSERT OR IGNORE INTO models SELECT coalesce(max(id), 1000000) + 1, ? FROM models", [model])?;
    transaction.query_one("SELECT id FROM models WHERE name = ?", [model], |row| row.get(0))
}

impl Snapshot {
    /// All of a model's, by name, or just one.
    pub fn objects(&self, model: &str, name: Option<&str>) -> Result<Vec<ObjectMeta>> {
        let query = format!(
            "SELECT name, definition ->> 'is_json' IS true, at FROM versions JOIN commits ON id = began
             WHERE {VISIBLE} AND schema = ?2 AND (?3 IS NULL OR name = ?3) ORDER BY name"
        );
        let meta = |row: &rusqlite::Row<'_>| {
            Ok(ObjectMeta {
                name: row.get(0)?,
                kind: if row.get(1)? { "json" } else { "parquet" },
                last_modified: row.get(2)?,
            })
        };
        self.read(|transaction, commit| {
            let values = rusqlite::params![commit, TableName::storage_of(model), name];
            Ok(transaction.prepare_cached(&query)?.query_map(values, meta)?.collect::<Result<_, _>>()?)
        })
    }
}

impl Writer {
    /// The text is kept as it is, so numbers keep all their digits.
    pub async fn stage_document(&self, name: &TableName, text: &str) -> Result<Table> {
        let checked: &RawValue =
            serde_json::from_str(text).map_err(|cause| Error::invalid(format!("the text is not JSON: {cause}")))?;
        if !checked.get().starts_with(['{', '[']) {
            return Err(Error::invalid("a JSON object of a model must be an object or an array"));
        }
        let schema = Schema::new(vec![Field::new("value", DataType::Utf8View, true)]);
        Ok(Table {
            definition: Definition { is_json: true, ..Definition::default() },
            files: vec![self.stage_bytes("json", checked.get().into(), 1, [].into()).await?],
            ..Table::empty(name.clone(), schema.into())
        })
    }
}
