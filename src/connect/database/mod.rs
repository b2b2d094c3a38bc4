//! Databases as sources and targets. What differs between them is behind [`Database`] and [`Session`].

mod clickhouse;
mod exactly;
mod filter;
#[cfg(feature = "odbc")]
mod odbc;
mod postgres;
mod session;
mod statements;
mod table;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::ScalarValue;

pub(super) use self::clickhouse::configure as clickhouse;
pub(crate) use self::exactly::conformed;
pub(crate) use self::filter::condition;
#[cfg(feature = "odbc")]
pub(super) use self::odbc::configure as odbc;
pub(crate) use self::postgres::calls::{Answer, Statements};
pub(super) use self::postgres::configure as postgres;
pub(crate) use self::postgres::prepared::{Argument, Prepared};
pub(crate) use self::session::{Held, Load, Loaded, Manner, Rows, Session, Sieve};
pub(crate) use self::statements::{Template, split_statements};
pub(crate) use self::table::RemoteTable;
use super::network;
use super::peer::Peer;
use crate::error::{Error, Result};
use crate::operator::{Batches, Threads};
use crate::project::{TableName, quoted};

#[async_trait]
pub(crate) trait Database: std::fmt::Debug + Send + Sync {
    fn peer(&self) -> &Peer;

    /// OpenLineage's namespace, and the database if that is part of a table's name.
    fn address(&self) -> (String, Option<String>);

    /// Where a table without a schema is likely to be.
    fn default_schema(&self) -> String;

    fn parser_dialect(&self) -> Box<dyn datafusion::sql::sqlparser::dialect::Dialect>;

    /// How the server reads a name without quotes.
    fn folded(&self, name: &str) -> String {
        name.to_owned()
    }

    /// `None` for a value that has no safe spelling.
    fn literal(&self, value: &ScalarValue) -> Option<String>;

    /// A condition on one column, if the server gives the same answer as Lineal. It may be unknown where it is false.
    fn test(&self, column: &Column, test: &Test<'_>) -> Option<String>;

    /// The column's value as it must be sorted.
    fn sort_key(&self, column: &Column) -> String {
        column.value.clone()
    }

    fn has_limit_clause(&self) -> bool {
        true
    }

    async fn probe(self: Arc<Self>) -> Result<String>;

    async fn tables(self: Arc<Self>) -> Result<Vec<TableName>>;

    /// The primary and foreign keys of all its tables, if the server tells them.
    async fn keys(self: Arc<Self>) -> Result<Vec<Key>> {
        Ok(Vec::new())
    }

    /// `None` if there is no such table.
    async fn describe(self: Arc<Self>, relation: Relation) -> Result<Option<Source>>;

    /// `sql` selects the [`Column::value`] of each field, or a constant if there is none.
    async fn read(self: Arc<Self>, sql: String, schema: SchemaRef, threads: Threads) -> Result<Batches>;

    async fn session(self: Arc<Self>) -> Result<Box<dyn Session>>;

    /// A connection for the statements of a flow, if the server is of a kind that has them.
    fn statements(self: Arc<Self>) -> Option<Statements> {
        None
    }

    /// The type that a new column for these values reads back as.
    async fn held_as(self: Arc<Self>, field: FieldRef) -> Result<FieldRef>;
}

pub(crate) struct Key {
    pub table: TableName,
    pub columns: Vec<String>,
    /// `None` for a primary key.
    pub refers_to: Option<(TableName, Vec<String>)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Relation {
    /// With an empty schema, the server looks for it.
    Table(TableName),
    /// In the server's own dialect.
    Query(String),
}

/// What a `SELECT` can read from.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    /// What follows `FROM`.
    pub from: String,
    pub columns: Vec<Column>,
    /// Of a table, with its schema.
    pub name: Option<TableName>,
    /// A query that must be sent as it is, so all its columns come.
    pub is_verbatim: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub field: FieldRef,
    /// Its type, as the server spells it.
    pub native: String,
    /// The SQL that gives it in the form that the reader decodes.
    pub value: String,
}

pub(crate) enum Test<'t> {
    IsNull(bool),
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`, and a value that is not null.
    Compare(&'static str, &'t ScalarValue),
    /// Whether it is among the values, or is not.
    Among(bool, Vec<&'t ScalarValue>),
}

impl Test<'_> {
    fn sql(&self, value: &str, literal: impl Fn(&ScalarValue) -> Option<String>) -> Option<String> {
        Some(match self {
            Self::IsNull(is_null) => format!("{value} IS {}NULL", if *is_null { "" } else { "NOT " }),
            Self::Compare(operator, other) => format!("{value} {operator} {}", literal(other)?),
            Self::Among(is_among, others) => {
                let list: Vec<String> = others.iter().map(|other| literal(other)).collect::<Option<_>>()?;
                format!("{value} {}IN ({})", if *is_among { "" } else { "NOT " }, list.join(", "))
            }
        })
    }
}

impl Column {
    fn new(name: &str, data_type: DataType, native: String, value: String) -> Self {
        Self { field: Arc::new(Field::new(name, data_type, true)), native, value }
    }

    pub fn name(&self) -> &String {
        self.field.name()
    }
}

impl Source {
    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name() == name)
    }

    pub fn select<'c>(&self, columns: impl IntoIterator<Item = &'c Column>) -> String {
        let values: Vec<&str> = columns.into_iter().map(|column| column.value.as_str()).collect();
        match (self.is_verbatim, values.is_empty()) {
            (true, _) => self.from.clone(),
            (_, true) => format!("SELECT 1 FROM {}", self.from),
            _ => format!("SELECT {} FROM {}", values.join(", "), self.from),
        }
    }
}

fn schema_of<'c>(columns: impl IntoIterator<Item = &'c Column>) -> SchemaRef {
    Arc::new(Schema::new(columns.into_iter().map(|column| Arc::clone(&column.field)).collect::<Vec<_>>()))
}

/// Blocks, for planners.
pub(crate) fn describe(database: &Arc<dyn Database>, relation: Relation) -> Result<Option<Source>> {
    network::wait(Arc::clone(database).describe(relation))
}

/// Blocks, for planners.
pub(crate) fn held_schema(database: &Arc<dyn Database>, schema: &Schema) -> Result<SchemaRef> {
    let (database, fields) = (Arc::clone(database), schema.fields().clone());
    network::wait(async move {
        let mut held = Vec::new();
        for field in &fields {
            held.push(Arc::clone(&database).held_as(Arc::clone(field)).await?);
        }
        Ok(Arc::new(Schema::new(held)))
    })
}

/// Blocks, for planners.
pub(crate) fn tables(database: &Arc<dyn Database>) -> Result<Vec<TableName>> {
    network::wait(Arc::clone(database).tables())
}

/// Blocks.
pub(crate) fn keys(database: &Arc<dyn Database>) -> Result<Vec<Key>> {
    network::wait(Arc::clone(database).keys())
}

/// Blocks. With the nearest name in the same schema, which takes no other grant.
pub(crate) fn unknown_table(database: &Arc<dyn Database>, name: &TableName) -> Error {
    let mut known = tables(database).unwrap_or_default();
    known.retain(|known| known.schema.eq_ignore_ascii_case(&name.schema));
    let error = Error::invalid(format!("unknown table `{name}`"));
    match known.iter().find(|known| *known != name && known.to_string().eq_ignore_ascii_case(&name.to_string())) {
        Some(known) => error.with_hint(format!("letter case counts: write {}", known.sql())),
        None => error.suggesting(&name.to_string(), known.iter().map(ToString::to_string)),
    }
}

/// A table's name within its server, in standard SQL.
fn qualified(table: &TableName) -> String {
    if table.schema.is_empty() {
        quoted(&table.name)
    } else {
        format!("{}.{}", quoted(&table.schema), quoted(&table.name))
    }
}

/// A value, read or written, that its column cannot hold.
fn unfit(column: &str, cause: impl std::fmt::Display) -> Error {
    Error::data(format!("a value does not fit the column `{column}`: {cause}"))
}

fn unwritable(field: &Field, system: &str) -> Error {
    Error::invalid(format!(
        "the column `{}` is of type {}, which {system} cannot hold",
        field.name(),
        field.data_type()
    ))
    .with_hint("cast it to text")
}

#[cfg(not(feature = "odbc"))]
pub(super) fn odbc(peer: Peer, _: &mut crate::project::Options) -> Result<Arc<dyn Database>> {
    Err(peer.invalid("this build of Lineal has no ODBC").with_hint("install it with `--features odbc`"))
}

/// A transform's key is checked here or on its server, and the user is told the same.
pub(crate) fn null_key(key: &[String], row: &str) -> String {
    format!("the key ({}) is null in a row: {row}", key.join(", "))
}

pub(crate) fn tied_key(key: &str, cursor: Option<&String>) -> String {
    let tie = cursor.map_or_else(String::new, |cursor| format!(" and the same `{cursor}`"));
    format!("different rows have the key {key}{tie}, so none is the latest")
}
