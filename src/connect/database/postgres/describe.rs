//! The columns of tables and queries.

use std::collections::HashSet;

use tokio_postgres::types::Oid;

use super::client::Client;
use super::types::Typed;
use crate::connect::database::statements::without_terminator;
use crate::connect::database::{Key, Source, qualified};
use crate::error::Result;
use crate::project::{TableName, quoted, quoted_list};

/// For a `numeric` that declares no scale. The first leaves room for a product. The second holds most quotients.
const USUAL_SCALE: i8 = 10;
const FINE_SCALE: i8 = 20;
const SAMPLED_ROWS: usize = 1000;

/// The comment on a table that Lineal made, and so may alter.
pub(super) const OWN_MARK: &str = "Written by Lineal";

pub(super) struct Described {
    pub name: TableName,
    pub oid: Oid,
    pub is_view: bool,
    pub is_own: bool,
    pub columns: Vec<Typed>,
}

impl Described {
    pub fn source(&self) -> Source {
        Source { name: Some(self.name.clone()), ..source(qualified(&self.name), &self.columns) }
    }

    pub fn column(&self, name: &str) -> Option<&Typed> {
        self.columns.iter().find(|typed| typed.column.name() == name)
    }
}

fn source(from: String, columns: &[Typed]) -> Source {
    Source { from, columns: columns.iter().map(|typed| typed.column.clone()).collect(), name: None, is_verbatim: false }
}

impl Client {
    pub async fn table(&self, name: &TableName, scale: Option<i8>) -> Result<Option<Described>> {
        let sql = "SELECT c.oid, nspname::text, relkind IN ('v', 'm'), obj_description(c.oid, 'pg_class') \
                   FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)";
        let Some(row) = self.rows(sql, &[&qualified(name)]).await?.pop() else { return Ok(None) };
        let name = TableName { schema: self.get(&row, 1)?, ..name.clone() };
        let all = format!("SELECT * FROM {}", qualified(&name));
        let mut columns = self.columns(&all, scale.unwrap_or(USUAL_SCALE)).await?;
        let is_sampled = |typed: &&Typed| typed.is_free_numeric() && !typed.column.field.data_type().is_nested();
        let free: Vec<String> = columns.iter().filter(is_sampled).map(|typed| typed.column.name().clone()).collect();
        if scale.is_none() && !free.is_empty() {
            let is_fine = |name: &String| format!("bool_or({0} <> round({0}, {USUAL_SCALE})) IS TRUE", quoted(name));
            let (tests, list) = (free.iter().map(is_fine).collect::<Vec<_>>().join(", "), quoted_list("", &free));
            let sample =
                format!("SELECT ARRAY[{tests}] FROM (SELECT {list} FROM {} LIMIT {SAMPLED_ROWS}) s", qualified(&name));
            let fine: Vec<bool> = self.value(&sample, &[]).await?.unwrap_or_default();
            for (name, _) in free.iter().zip(fine).filter(|(_, is_fine)| *is_fine) {
                for typed in columns.iter_mut().filter(|typed| typed.column.name() == name) {
                    *typed = Typed::read(name, &typed.scalar, -1, typed.column.native.clone(), FINE_SCALE);
                }
            }
        }
        let is_own = self.get::<Option<String>>(&row, 3)?.as_deref() == Some(OWN_MARK);
        Ok(Some(Described { name, oid: self.get(&row, 0)?, is_view: self.get(&row, 2)?, is_own, columns }))
    }

    pub async fn keys(&self, connection: &str) -> Result<Vec<Key>> {
        let side = |table: &str, key: &str| {
            format!(
                "(SELECT ARRAY[nspname::text, relname::text] FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = {table}), \
                 ARRAY(SELECT attname::text FROM unnest({key}) WITH ORDINALITY u (number, place) \
                       JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)"
            )
        };
        let (own, other) = (side("conrelid", "conkey"), side("confrelid", "confkey"));
        let sql = format!(
            "SELECT {own}, {other} FROM pg_constraint WHERE contype IN ('p', 'f') AND conparentid = 0 ORDER BY oid"
        );
        let mut keys = Vec::new();
        for row in self.rows(&sql, &[]).await? {
            let side = |first: usize| -> Result<_> {
                let name =
                    self.get::<Option<Vec<String>>>(&row, first)?.and_then(|parts| <[_; 2]>::try_from(parts).ok());
                let columns: Vec<String> = self.get(&row, first + 1)?;
                Ok(name.map(|[schema, name]| (TableName::remote(connection, schema, name), columns)))
            };
            let refers_to = side(2)?;
            keys.extend(side(0)?.map(|(table, columns)| Key { table, columns, refers_to }));
        }
        Ok(keys)
    }

    pub async fn query_source(&self, sql: &str, scale: Option<i8>) -> Result<Source> {
        let (sql, scale) = (without_terminator(sql), scale.unwrap_or(FINE_SCALE));
        let (mut columns, mut from) = (self.columns(sql, scale).await?, format!("({sql}) AS q"));
        // A graph reads by position, so its query may repeat a name.
        if columns.iter().map(|typed| typed.column.name()).collect::<HashSet<_>>().len() < columns.len() {
            let names: Vec<String> = (1..=columns.len()).map(|position| position.to_string()).collect();
            from += &format!("({})", quoted_list("", &names));
            for (typed, renamed) in columns.iter_mut().zip(self.columns(&format!("SELECT * FROM {from}"), scale).await?)
            {
                typed.column.value = renamed.column.value;
            }
        }
        Ok(source(from, &columns))
    }

    /// The query is not run.
    pub async fn columns(&self, query: &str, free_scale: i8) -> Result<Vec<Typed>> {
        let statement = self.answer(self.inner.prepare(query)).await?;
        let (types, modifiers): (Vec<Oid>, Vec<i32>) =
            statement.columns().iter().map(|column| (column.type_().oid(), column.type_modifier())).unzip();
        let sql = "SELECT array_agg(format_type(t, m) ORDER BY n) FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY u (t, m, n)";
        let natives: Vec<String> = self.value(sql, &[&types, &modifiers]).await?.unwrap_or_default();
        let typed = |(column, native): (&tokio_postgres::Column, String)| {
            Typed::read(column.name(), column.type_(), column.type_modifier(), native, free_scale)
        };
        Ok(statement.columns().iter().zip(natives).map(typed).collect())
    }
}
