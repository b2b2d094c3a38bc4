//! ClickHouse has no transactions. So rows wait in staging tables, and the statements that publish them wait for the commit.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use futures::TryStreamExt;

use super::types::{self, Type};
use super::{ClickHouse, escaped, native, qualified, quoted};
use crate::connect::database::statements::without_terminator;
use crate::connect::database::{
    Column, Database, Held, Load, Loaded, Manner, Relation, Rows, Session, Source, conformed, schema_of, unfit,
};
use crate::connect::network;
use crate::error::{Error, Result, shown_value};
use crate::operator::{Batches, Threads};
use crate::project::TableName;

/// Of one request.
const INSERT_BYTES: usize = 16 << 20;
/// A server that does not answer keeps its staging tables.
const CLEANUP_TIME: Duration = Duration::from_secs(5);
const PLAIN_ENGINE: &str = "MergeTree ORDER BY tuple()";

pub(super) struct Staging {
    server: Arc<ClickHouse>,
    publication: Vec<String>,
    /// They are dropped at the end, whatever it is.
    tables: Vec<String>,
}

fn list<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

fn names(columns: &[Column]) -> String {
    list(columns, |column| quoted(column.name()))
}

impl Staging {
    pub fn on(server: Arc<ClickHouse>) -> Self {
        Self { server, publication: Vec::new(), tables: Vec::new() }
    }

    fn new_name(&mut self, beside: &TableName) -> String {
        let name = qualified(&TableName {
            name: format!("lineal_staging_{}", uuid::Uuid::new_v4().simple()),
            ..beside.clone()
        });
        self.tables.push(name.clone());
        name
    }

    async fn create(&mut self, beside: &TableName, columns: &[Column], engine: &str) -> Result<String> {
        let (name, columns) =
            (self.new_name(beside), list(columns, |column| format!("{} {}", quoted(column.name()), column.native)));
        self.server.command(format!("CREATE TABLE {name} ({columns}) ENGINE = {engine}"), None).await.map(|()| name)
    }

    /// The engine of the table's database, which is made if it is missing.
    async fn database_engine(&self, table: &TableName) -> Result<String> {
        let sql = format!("SELECT engine FROM system.databases WHERE name = {}", escaped(&table.schema, '\''));
        match self.server.text(&sql).await? {
            Some(engine) => Ok(engine),
            None => self
                .server
                .command(format!("CREATE DATABASE IF NOT EXISTS {}", quoted(&table.schema)), None)
                .await
                .map(|()| String::new()),
        }
    }

    /// Gives a query for the rows, in the columns' types, and their number.
    async fn upload(&mut self, beside: &TableName, columns: &[Column], mut batches: Batches) -> Result<(String, u64)> {
        let types: Vec<Type> = columns.iter().map(|column| Type::parse(&column.native).plain()).collect();
        let plain: Vec<Column> =
            columns.iter().zip(&types).map(|(column, own)| types::column(column.name(), own.to_string())).collect();
        let (table, schema) = (self.create(beside, &plain, PLAIN_ENGINE).await?, schema_of(&plain));
        let (mut data, mut rows) = (Vec::new(), 0);
        loop {
            let batch = batches.try_next().await?;
            if let Some(batch) = batch.as_ref().filter(|batch| batch.num_rows() > 0) {
                native::write_block(&conformed(batch, &schema)?, &types, &mut data)?;
                rows += batch.num_rows() as u64;
            }
            if data.len() >= if batch.is_some() { INSERT_BYTES } else { 1 } {
                self.server
                    .command(format!("INSERT INTO {table} FORMAT Native"), Some(std::mem::take(&mut data)))
                    .await?;
            }
            if batch.is_none() {
                break;
            }
        }
        let mut values = Vec::new();
        for (column, plain) in columns.iter().zip(&types) {
            let (own, name) = (Type::parse(&column.native), quoted(column.name()));
            if own == *plain {
                values.push(name);
            } else {
                self.check_conversion(&table, column.name(), &own).await?;
                values.push(own.converted(&name));
            }
        }
        Ok((format!("SELECT {} FROM {table}", values.join(", ")), rows))
    }

    /// The server would wrap a wide number, or take null for a bad UUID. So the value must read back as its text.
    async fn check_conversion(&self, staging: &str, column: &str, own: &Type) -> Result<()> {
        let name = quoted(column);
        let [before, after] = [name.clone(), own.readable(&own.converted(&name), 0)].map(|text| own.normalised(&text));
        let sql = format!(
            "SELECT toString({name}) FROM {staging} WHERE {name} IS NOT NULL AND ifNull({before} != {after}, 1) LIMIT 1"
        );
        match self.server.text(&sql).await.map_err(|error| unfit(column, error.message()))? {
            Some(value) => Err(unfit(column, format!("{own} would not read back as {}", shown_value(&value)))),
            None => Ok(()),
        }
    }

    /// Whether a column of numbers must take the wider type to hold the selected values. It costs a rewrite of the column.
    async fn must_widen(&self, selection: &str, old: &Column, wide: &Column) -> bool {
        let (name, old, wide) = (quoted(old.name()), &old.native, &wide.native);
        let sql =
            format!("SELECT 'misfit' FROM ({selection}) WHERE CAST(CAST({name} AS {old}) AS {wide}) != {name} LIMIT 1");
        // A cast that overflows is an error.
        !matches!(self.server.text(&sql).await, Ok(None))
    }

    /// Whether the engine of an existing table keeps one row for each of this key, and all rows where there is none.
    async fn suits(&self, table: &TableName, engine: &str, key: &[String]) -> Result<bool> {
        if key.is_empty() || !engine.ends_with("ReplacingMergeTree") {
            return Ok(key.is_empty() && ["MergeTree", "SharedMergeTree", "ReplicatedMergeTree"].contains(&engine));
        }
        let order = self.server.property(table, "sorting_key").await?.unwrap_or_default();
        let order = order.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(&order);
        let mut order: Vec<&str> = order.split(", ").map(|column| column.trim_matches('`')).collect();
        let mut key: Vec<&str> = key.iter().map(String::as_str).collect();
        order.sort_unstable();
        key.sort_unstable();
        Ok(order == key)
    }

    async fn replace(
        &mut self,
        load: &Load,
        given: Vec<Column>,
        held: Option<(Source, String)>,
        rows: Rows,
    ) -> Result<Loaded> {
        let (table, database) = (qualified(&load.table), self.database_engine(&load.table).await?);
        let mut kept = None;
        if let Some((held, engine)) = &held {
            if ["Replicated", "Distributed", "View", "Dictionary"].iter().any(|word| engine.contains(word)) {
                return Err(Error::invalid(format!(
                    "`{}` has the engine {engine}, and cannot be replaced",
                    load.table
                )));
            }
            let same = |new: &Column| held.column(new.name()).filter(|old| old.field == new.field).cloned();
            let columns =
                given.iter().map(same).collect::<Option<Vec<_>>>().filter(|all| all.len() == held.columns.len());
            kept = if self.suits(&load.table, engine, &load.key).await? { columns } else { None };
        }
        let next = if kept.is_some() {
            let next = self.new_name(&load.table);
            self.server.command(format!("CREATE TABLE {next} AS {table}"), None).await.map(|()| next)?
        } else if load.key.is_empty() {
            self.create(&load.table, &given, PLAIN_ENGINE).await?
        } else {
            let engine = format!("ReplacingMergeTree ORDER BY ({})", list(&load.key, |column| quoted(column)));
            self.create(&load.table, &given, &engine).await?
        };
        let columns = kept.unwrap_or(given);
        let (selection, rows) = match rows {
            Rows::Batches(batches) => {
                self.upload(&load.table, &columns, batches).await.map(|(selection, rows)| (selection, Some(rows)))?
            }
            Rows::Query(query, _) => (format!("SELECT {} FROM {}", names(&columns), query.from), None),
        };
        self.server.command(format!("INSERT INTO {next} ({}) {selection}", names(&columns)), None).await?;
        let rows = match rows {
            Some(rows) => rows,
            None => self
                .server
                .text(&format!("SELECT toString(count()) FROM {next}"))
                .await?
                .and_then(|rows| rows.parse().ok())
                .unwrap_or(0),
        };
        let publish = match held {
            None => format!("RENAME TABLE {next} TO {table}"),
            Some(_) if database == "Ordinary" => {
                format!("RENAME TABLE {table} TO {}, {next} TO {table}", self.new_name(&load.table))
            }
            Some(_) => format!("EXCHANGE TABLES {next} AND {table}"),
        };
        self.publication.push(publish);
        let staged = Source { from: next, columns, name: None, is_verbatim: false };
        Ok(Loaded { rows, skipped: 0, staged: Some((staged.clone(), staged)) })
    }

    async fn extend(
        &mut self,
        load: &Load,
        given: Vec<Column>,
        (held, engine): (Source, String),
        batches: Batches,
    ) -> Result<Loaded> {
        let table = qualified(&load.table);
        let keeps_all = load.key.is_empty() && !engine.ends_with("MergeTree");
        if load.manner == Manner::Extend && !keeps_all && !self.suits(&load.table, &engine, &load.key).await? {
            let needed = if load.key.is_empty() {
                "a MergeTree".to_owned()
            } else {
                format!("a ReplacingMergeTree ordered by ({})", load.key.join(", "))
            };
            return Err(Error::invalid(format!("`{}` has the engine {engine}, but must be {needed}", load.table))
                .with_hint("rebuild the table with --full-refresh"));
        }
        let (mut columns, mut alterations) = (Vec::new(), Vec::new());
        for new in given {
            match held.column(new.name()) {
                None if load.manner == Manner::Insert => {
                    let error = Error::invalid(format!("there is no column `{}` in `{}`", new.name(), load.table));
                    return Err(error.suggesting(new.name(), held.columns.iter().map(Column::name)));
                }
                None => alterations.push(format!("ADD COLUMN {} {}", quoted(new.name()), new.native)),
                Some(old)
                    if load.manner == Manner::Extend
                        && !load.key.contains(old.name())
                        && old.field != new.field
                        && old.field.data_type().is_numeric() =>
                {
                    let wide = Type::of(&new.field, true, old.native.starts_with("Nullable"))?;
                    columns.push(types::column(new.name(), wide.to_string()));
                    continue;
                }
                Some(old) => {
                    columns.push(old.clone());
                    continue;
                }
            }
            columns.push(new);
        }
        let (selection, rows) = self.upload(&load.table, &columns, batches).await?;
        for (old, wide) in
            held.columns.iter().filter_map(|old| Some((old, columns.iter().find(|new| new.name() == old.name())?)))
        {
            if old.native != wide.native && self.must_widen(&selection, old, wide).await {
                alterations.push(format!("MODIFY COLUMN {} {}", quoted(wide.name()), wide.native));
            }
        }
        self.publication
            .extend((!alterations.is_empty()).then(|| format!("ALTER TABLE {table} {}", alterations.join(", "))));
        // Whatever part of them arrives, no row is missing below the table's greatest cursor.
        let order: Vec<&String> = load.cursor.iter().chain(load.key.iter().filter(|_| load.cursor.is_some())).collect();
        let order = if order.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", list(order, |column| quoted(column)))
        };
        self.publication
            .extend((rows > 0).then(|| format!("INSERT INTO {table} ({}) {selection}{order}", names(&columns))));
        Ok(Loaded { rows, ..Loaded::default() })
    }
}

#[async_trait]
impl Session for Staging {
    async fn hold(&mut self, table: &TableName) -> Result<Option<Held>> {
        let Some(source) = Arc::clone(&self.server).describe(Relation::Table(table.clone())).await? else {
            return Ok(None);
        };
        let any = format!("SELECT 'row' FROM {} LIMIT 1", source.from.trim_end_matches(" FINAL"));
        Ok(Some(Held { has_rows: self.server.text(&any).await?.is_some(), source, cursor: None }))
    }

    async fn load(&mut self, load: &Load, rows: Rows) -> Result<Loaded> {
        let is_current = self.server.is_current().await?;
        let column = |field: &FieldRef| {
            Ok(types::column(field.name(), Type::of(field, is_current, !load.key.contains(field.name()))?.to_string()))
        };
        let given = match &rows {
            Rows::Batches(_) => load.schema.fields().iter().map(column).collect::<Result<_>>()?,
            Rows::Query(query, _) => query.columns.clone(),
        };
        let held = Arc::clone(&self.server).describe(Relation::Table(load.table.clone())).await?;
        match (held.zip(self.server.property(&load.table, "engine").await?), rows) {
            (Some(held), Rows::Batches(batches)) if load.manner != Manner::Replace => {
                self.extend(load, given, held, batches).await
            }
            (held, rows) => self.replace(load, given, held, rows).await,
        }
    }

    async fn read(&mut self, sql: String, schema: SchemaRef) -> Result<Batches> {
        Arc::clone(&self.server).read(sql, schema, Threads(1)).await
    }

    async fn save_cursor(&mut self, _: &TableName, _: Option<&RecordBatch>) -> Result<()> {
        Ok(())
    }

    async fn execute(&mut self, statements: Vec<String>) -> Result<()> {
        self.publish().await?;
        for statement in statements {
            self.server.command(statement, None).await?;
        }
        Ok(())
    }

    async fn make_view(&mut self, view: &TableName, query: &str) -> Result<()> {
        self.database_engine(view).await?;
        let (name, query) = (qualified(view), without_terminator(query));
        match self.server.property(view, "engine").await?.as_deref() {
            Some("View") if !self.server.is_current().await? => {
                self.publication.extend([format!("DROP TABLE {name}"), format!("CREATE VIEW {name} AS {query}")]);
            }
            Some("View") => self.publication.push(format!("CREATE OR REPLACE VIEW {name} AS {query}")),
            Some(_) => return Err(Error::invalid(format!("`{view}` is a table, not a view"))),
            None => self.publication.push(format!("CREATE VIEW {name} AS {query}")),
        }
        Ok(())
    }

    async fn remove(&mut self, verb: &str, table: &TableName) -> Result<()> {
        let is_view = self.server.property(table, "engine").await?.is_some_and(|engine| engine.ends_with("View"));
        if is_view != verb.ends_with("VIEW") {
            return Err(Error::invalid(format!(
                "`{table}` is a {}",
                if is_view { "view, not a table" } else { "table, not a view" }
            )));
        }
        // Old servers know no `DROP VIEW`.
        self.publication.push(format!("{} {}", verb.replace("VIEW", "TABLE"), qualified(table)));
        Ok(())
    }

    async fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.publish().await
    }
}

impl Staging {
    /// A user's own statement acts at once, so all that came before it must too.
    async fn publish(&mut self) -> Result<()> {
        for statement in std::mem::take(&mut self.publication) {
            if let Err(error) = self.server.command(statement, None).await {
                // The server may still be reading a staging table, or have stopped between two renamings.
                self.tables.clear();
                return Err(error);
            }
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let (server, tables) = (Arc::clone(&self.server), std::mem::take(&mut self.tables));
        let cleanup = async move {
            for table in tables {
                server.command(format!("DROP TABLE IF EXISTS {table}"), None).await?;
            }
            Ok(())
        };
        network::wait(async move { tokio::time::timeout(CLEANUP_TIME, cleanup).await.unwrap_or(Ok(())) }).ok();
    }
}
