//! Rows into a table. They go straight in where nobody can tell, and through a temporary table otherwise.

use std::sync::Arc;

use futures::StreamExt;

use super::describe::{Described, OWN_MARK};
use super::encode;
use super::session::Transaction;
use super::types::Typed;
use crate::connect::database::{
    Column, Load, Loaded, Manner, Rows, Sieve, Source, conformed, qualified, schema_of, unfit,
};
use crate::error::{Error, Result, shown_value};
use crate::operator::{Batches, Threads};
use crate::project::{quoted, quoted_list};

/// The target, as it will be.
pub(super) struct Shape {
    pub table: String,
    pub is_new: bool,
    /// Those that are written.
    pub columns: Vec<Typed>,
    /// The clauses of an `ALTER TABLE`.
    alterations: Vec<String>,
}

impl Shape {
    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|typed| typed.column.name().clone()).collect()
    }

    fn alter(&self) -> Option<String> {
        (!self.alterations.is_empty()).then(|| format!("ALTER TABLE {} {}", self.table, self.alterations.join(", ")))
    }

    /// A column of the staging table `s`, in the table's type. A cast to `varchar(n)` would cut what an assignment refuses.
    pub fn value(typed: &Typed) -> String {
        let (name, native) = (quoted(typed.column.name()), &typed.column.native);
        match native.split(['(', ' ', '[']).next() {
            Some("character") => format!("s.{name}"),
            Some("bit") => format!("s.{name}::varbit{}", if native.ends_with("[]") { "[]" } else { "" }),
            _ => format!("s.{name}::{native}"),
        }
    }

    fn insert(&self, staging: &str) -> String {
        let values: Vec<String> = self.columns.iter().map(Self::value).collect();
        let (table, names) = (&self.table, quoted_list("", &self.names()));
        format!("INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {} FROM {staging} s", values.join(", "))
    }
}

fn definitions(columns: &[Typed]) -> String {
    columns
        .iter()
        .map(|typed| format!("{} {}", quoted(typed.column.name()), typed.column.native))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Of the table `t` and the staging table `s`.
pub(super) fn same_key(key: &[String]) -> String {
    key.iter().map(|column| format!("t.{0} = s.{0}", quoted(column))).collect::<Vec<_>>().join(" AND ")
}

impl Transaction {
    pub async fn fill(&mut self, load: &Load, rows: Rows) -> Result<Loaded> {
        let given = match &rows {
            Rows::Batches(_) => load.schema.fields().iter().map(|field| Typed::of(field)).collect::<Result<_>>()?,
            Rows::Query(query, _) => self.client.columns(&format!("SELECT * FROM {}", query.from), 0).await?,
        };
        given.iter().try_for_each(|typed| self.check_name(typed.column.name()))?;
        let shape = match self.client.table(&load.table, self.server.numeric_scale).await? {
            Some(held) => self.reshape(&held, load, &given, matches!(rows, Rows::Query(..))).await?,
            None => self.create(load, &given).await?,
        };
        let replaces = load.manner == Manner::Replace && !shape.is_new;
        if let Some(alter) = shape.alter().filter(|_| !replaces) {
            self.client.execute(&alter).await?;
        }
        let merges = !load.key.is_empty() && !shape.is_new && !replaces;
        let loaded = match rows {
            Rows::Batches(batches) if !replaces && !merges && shape.columns.iter().all(Typed::is_encodable) => {
                Loaded { rows: self.copy(&shape.table, shape.columns.clone(), batches).await?, ..Loaded::default() }
            }
            Rows::Batches(batches) => {
                let (staging, columns) =
                    (self.staging(), shape.columns.iter().map(Typed::staged).collect::<Result<Vec<_>>>()?);
                self.client
                    .execute(&format!("CREATE TEMP TABLE {staging} ({}) ON COMMIT DROP", definitions(&columns)))
                    .await?;
                let rows = self.copy(&staging, columns, batches).await?;
                self.transfer(&staging, &shape, load).await?;
                Loaded { rows, ..Loaded::default() }
            }
            Rows::Query(query, sieve) => self.fill_from(&query, sieve, &given, &shape, load).await?,
        };
        if shape.is_new && !load.key.is_empty() {
            self.client.execute(&format!("CREATE INDEX ON {} ({})", shape.table, quoted_list("", &load.key))).await?;
        }
        Ok(loaded)
    }

    fn staging(&mut self) -> String {
        self.stagings += 1;
        format!("pg_temp.lineal_staging_{}", self.stagings)
    }

    async fn create(&self, load: &Load, given: &[Typed]) -> Result<Shape> {
        let table = qualified(&load.table);
        self.make_schema(&load.table).await?;
        self.client.execute(&format!("CREATE TABLE {table} ({})", definitions(given))).await?;
        self.client.execute(&format!("COMMENT ON TABLE {table} IS '{OWN_MARK}'")).await?;
        Ok(Shape { table, is_new: true, columns: given.to_vec(), alterations: Vec::new() })
    }

    async fn reshape(&self, held: &Described, load: &Load, given: &[Typed], is_native: bool) -> Result<Shape> {
        if held.is_view && load.manner != Manner::Insert {
            return Err(Error::invalid(format!("`{}` is a view, not a table", held.name)));
        }
        let in_views = "SELECT array_agg(attname::text) FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid) \
                        WHERE classid = 'pg_rewrite'::regclass AND refobjid = $1";
        let in_views: Vec<String> = self.client.value(in_views, &[&held.oid]).await?.unwrap_or_default();
        let (mut columns, mut alterations) = (Vec::new(), Vec::new());
        for (new, field) in given.iter().zip(load.schema.fields()) {
            let (name, native) = (new.column.name(), &new.column.native);
            let Some(old) = held.column(name) else {
                // `id` beside `"ID"` is a slip of the pen, unless all is rebuilt from the query.
                let twin = held.columns.iter().map(|old| old.column.name()).find(|old| old.eq_ignore_ascii_case(name));
                let twin = twin.filter(|twin| !held.is_own && load.schema.index_of(twin).is_err());
                if load.manner == Manner::Insert || twin.is_some() {
                    let error = Error::invalid(format!("there is no column `{name}` in `{}`", held.name));
                    return Err(error.suggesting(name, held.columns.iter().map(|old| old.column.name())));
                }
                alterations.push(format!("ADD {} {native}", quoted(name)));
                columns.push(new.clone());
                continue;
            };
            let is_rebuilt_natively = is_native && load.manner == Manner::Replace;
            let differs = match is_rebuilt_natively {
                true => old.column.native != *native,
                false => {
                    !old.is_free_numeric() && old.column.field.data_type() != Typed::of(field)?.column.field.data_type()
                }
            };
            if differs && held.is_own && load.manner != Manner::Insert && !in_views.contains(name) {
                let retyped = if is_rebuilt_natively { new.clone() } else { Typed::of(field)? };
                let native = &retyped.column.native;
                let value = if load.manner == Manner::Replace {
                    "NULL".to_owned()
                } else {
                    format!("{}::{native}", quoted(name))
                };
                alterations.push(format!("ALTER {} TYPE {native} USING {value}", quoted(name)));
                columns.push(retyped);
            } else {
                columns.push(old.taking(new));
            }
        }
        if held.is_own && load.manner == Manner::Replace {
            let lost =
                held.columns.iter().map(|old| old.column.name()).filter(|name| load.schema.index_of(name).is_err());
            alterations.extend(lost.map(|name| format!("DROP {}", quoted(name))));
        }
        Ok(Shape { table: qualified(&held.name), is_new: false, columns, alterations })
    }

    async fn copy(&self, table: &str, columns: Vec<Typed>, batches: Batches) -> Result<u64> {
        let names: Vec<String> = columns.iter().map(|typed| typed.column.name().clone()).collect();
        let schema = schema_of(columns.iter().map(|typed| &typed.column));
        // The server takes the rows on one thread, and is the slower side.
        let blocks = Threads(1).map(batches, move |batch| encode::rows(&conformed(&batch, &schema)?, &columns));
        self.client.copy_in(&format!("{table} ({})", quoted_list("", &names)), blocks.boxed()).await
    }

    async fn fill_from(
        &mut self,
        query: &Source,
        sieve: Option<Sieve>,
        given: &[Typed],
        shape: &Shape,
        load: &Load,
    ) -> Result<Loaded> {
        let window = sieve.as_ref().and_then(|sieve| sieve.window.as_ref());
        let (staging, filter) =
            (self.staging(), window.map_or_else(String::new, |window| format!(" WHERE {}", window.0)));
        let sql = format!("CREATE TEMP TABLE {staging} ON COMMIT DROP AS SELECT * FROM {}{filter}", query.from);
        let mut loaded = Loaded { rows: self.client.execute(&sql).await?, ..Loaded::default() };
        for (new, kept) in
            given.iter().zip(&shape.columns).filter(|(new, kept)| new.column.native != kept.column.native)
        {
            self.check_fit(&staging, &new.column, &kept.column).await?;
        }
        if let Some(sieve) = sieve {
            self.sieve(&staging, shape, load, &sieve, &mut loaded).await?;
        }
        self.transfer(&staging, shape, load).await?;
        let fresh = Source { from: staging, ..query.clone() };
        let whole = match load.manner {
            Manner::Replace => None,
            _ => self.client.table(&load.table, self.server.numeric_scale).await?.map(|table| table.source()),
        };
        Ok(Loaded { staged: Some((fresh.clone(), whole.unwrap_or(fresh))), ..loaded })
    }

    /// The server would round a number or a time, or cut blanks, to fit the column's type.
    async fn check_fit(&self, staging: &str, new: &Column, kept: &Column) -> Result<()> {
        let (from, to) = (new.field.data_type(), kept.field.data_type());
        let may_round = (from.is_numeric() || from.is_temporal()) && !to.is_floating() && !to.is_string();
        if may_round || (kept.native.starts_with("character") && kept.native.ends_with(')')) {
            let (name, own, other) = (quoted(new.name()), &new.native, &kept.native);
            let differs = if may_round {
                format!("{name}::{other}::{own} <> {name}")
            } else {
                format!("{name}::{other} <> {name}::{}", if other.contains("varying") { "text" } else { "bpchar" })
            };
            let sql = format!("SELECT {name}::text FROM {staging} WHERE {differs} LIMIT 1");
            let named = |error: Error| error.map_message(|cause| unfit(new.name(), cause).message().to_owned());
            if let Some(value) = self.client.value::<String>(&sql, &[]).await.map_err(named)? {
                return Err(unfit(new.name(), format!("{other} cannot hold {}", shown_value(&value))));
            }
        }
        Ok(())
    }

    /// From the staging table into the target.
    async fn transfer(&mut self, staging: &str, shape: &Shape, load: &Load) -> Result<()> {
        let (table, client) = (&shape.table, Arc::clone(&self.client));
        if shape.is_new || (load.key.is_empty() && load.manner != Manner::Replace) {
            return client.execute(&shape.insert(staging)).await.map(drop);
        }
        if load.manner == Manner::Replace {
            self.swap.extend(
                [Some(format!("TRUNCATE {table}")), shape.alter(), Some(shape.insert(staging))].into_iter().flatten(),
            );
            return Ok(());
        }
        client.execute(&format!("ANALYZE {staging}")).await?;
        let (same_key, others) =
            (same_key(&load.key), shape.columns.iter().filter(|typed| !load.key.contains(typed.column.name())));
        let changes: Vec<String> =
            others.map(|typed| format!("{} = {}", quoted(typed.column.name()), Shape::value(typed))).collect();
        if !changes.is_empty() {
            client
                .execute(&format!("UPDATE {table} t SET {} FROM {staging} s WHERE {same_key}", changes.join(", ")))
                .await?;
        }
        let insert = format!("{} WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same_key})", shape.insert(staging));
        client.execute(&insert).await.map(drop)
    }
}
