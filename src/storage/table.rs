//! One version of a table or a view.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::project::TableName;

/// It may be committed, or only staged.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Table {
    pub name: TableName,
    pub schema: SchemaRef,
    pub definition: Definition,
    /// One row: how far an incremental transform has read.
    pub cursor: Option<RecordBatch>,
    /// In the order of the rows.
    pub files: Vec<DataFile>,
}

/// Stored as JSON, so a field's name is part of the format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Definition {
    /// The query, if this is a view.
    pub view: Option<String>,
    /// The names that a view gives to its first columns.
    pub view_columns: Vec<String>,
    pub not_null: Vec<String>,
    pub unique: Vec<Vec<String>>,
    /// An SQL expression for each column that has one.
    pub defaults: BTreeMap<String, String>,
    /// The transform that wrote the table, and how it keeps it.
    pub transform: Option<String>,
    pub materialize: Option<String>,
    pub key: Vec<String>,
    /// The columns that some rows were written without.
    pub gapped_columns: BTreeSet<String>,
    /// The model that wrote the table, and where its run took the columns from.
    pub model: Option<String>,
    pub lineage: Option<serde_json::Value>,
    /// A model's object whose one file is JSON. It reads as one row.
    pub is_json: bool,
}

/// A Parquet file, or that of a JSON object, which never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DataFile {
    /// Starts with the commit that its writer saw.
    pub(super) name: String,
    pub rows: usize,
    pub bytes: u64,
    #[serde(with = "crate::text::portable::bytes")]
    pub(super) bounds: Arc<[u8]>,
}

impl Table {
    pub fn empty(name: TableName, schema: SchemaRef) -> Self {
        Self { name, schema, definition: Definition::default(), cursor: None, files: Vec::new() }
    }

    pub fn with_files(&self, files: Vec<DataFile>) -> Self {
        let Self { name, schema, definition, cursor, .. } = self;
        Self {
            name: name.clone(),
            schema: Arc::clone(schema),
            definition: definition.clone(),
            cursor: cursor.clone(),
            files,
        }
    }

    pub fn rows(&self) -> usize {
        self.files.iter().map(|file| file.rows).sum()
    }

    pub fn is_view(&self) -> bool {
        self.definition.view.is_some()
    }

    pub fn kind(&self) -> &'static str {
        if self.is_view() { "view" } else { "table" }
    }

    pub fn only_replaced(&self) -> Error {
        Error::invalid(format!("`{}` is a JSON object, which can only be replaced or dropped", self.name))
    }

    pub fn position_of(&self, column: &str) -> Result<usize> {
        let unknown = |_| {
            Error::invalid(format!("there is no column `{column}` in `{}`", self.name))
                .suggesting(column, self.columns())
        };
        self.schema.index_of(column).map_err(unknown)
    }

    pub fn columns(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }
}

/// The columns of a result as a table holds them.
pub(crate) fn stored_schema(fields: &[FieldRef]) -> Result<SchemaRef> {
    if let Some(field) = fields.iter().find(|field| !fits_parquet(field.data_type())) {
        let message =
            format!("the column `{}` is of type {}, which Parquet cannot hold", field.name(), field.data_type());
        return Err(Error::invalid(message).with_hint("cast it to text or to a number"));
    }
    declared_schema(fields)
}

/// The columns of a result as a table or a view declares them: all nullable, with one type for text.
pub(crate) fn declared_schema(fields: &[FieldRef]) -> Result<SchemaRef> {
    let mut seen = HashSet::new();
    if let Some(repeated) = fields.iter().find(|field| !seen.insert(field.name())) {
        return Err(
            Error::invalid(format!("two columns are named `{}`", repeated.name())).with_hint("rename one with AS")
        );
    }
    if let Some(reserved) = fields.iter().find(|field| is_reserved(field.name())) {
        return Err(
            Error::invalid(format!("a column cannot be named `{}`", reserved.name())).with_hint("rename it with AS")
        );
    }
    if fields.is_empty() {
        return Err(Error::invalid("a table needs at least one column"));
    }
    let column = |field: &FieldRef| Field::new(field.name(), stored_type(field.data_type()), true);
    Ok(Arc::new(Schema::new(fields.iter().map(column).collect::<Vec<_>>())))
}

/// Lineal's own queries add columns with such names.
fn is_reserved(name: &str) -> bool {
    name.len() > 2 && name.starts_with('#') && name.ends_with('#')
}

fn stored_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Null | DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Dictionary(_, values) => stored_type(values),
        other => other.clone(),
    }
}

fn fits_parquet(data_type: &DataType) -> bool {
    match data_type {
        DataType::Interval(IntervalUnit::MonthDayNano) | DataType::Union(..) | DataType::Decimal128(_, ..0) => false,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => fits_parquet(item.data_type()),
        DataType::Struct(fields) => !fields.is_empty() && fields.iter().all(|field| fits_parquet(field.data_type())),
        _ => true,
    }
}

impl Definition {
    /// A history has a key too, but many rows for each.
    pub fn primary_key(&self) -> &[String] {
        if self.materialize.as_deref() == Some(crate::project::transforms::Materialize::Incremental.as_str()) {
            return &self.key;
        }
        let is_primary = |columns: &&Vec<String>| columns.iter().all(|column| self.not_null.contains(column));
        self.unique.iter().find(is_primary).map_or(&[], Vec::as_slice)
    }
}
