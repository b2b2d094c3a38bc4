//! All the tables as one commit left them.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
use rusqlite::{OptionalExtension, Transaction, params};

use super::catalog::Outcome;
use super::locks::LockFile;
use super::{Catalog, DataFile, Table, ipc};
use crate::error::{Error, Result};
use crate::project::{DEFAULT_SCHEMA, TableName};

/// Whether a row of `versions` or `files` is part of the commit `?1`.
pub(super) const VISIBLE: &str = "began <= ?1 AND (ended IS NULL OR ended > ?1)";

/// Taken when it is first used. As long as it lives, `vacuum` spares its files.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub catalog: Catalog,
    /// `None` if nothing was ever written.
    lease: OnceLock<Result<Option<Lease>>>,
}

#[derive(Debug)]
struct Lease {
    commit: i64,
    file: LockFile,
}

/// Names an earlier version.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Moment {
    Version(i64),
    /// Microseconds since 1970.
    Time(i64),
}

impl Moment {
    /// A time with no zone is in UTC.
    pub fn time(text: &str) -> Option<Self> {
        Some(Self::Time(string_to_datetime(&chrono::Utc, text).ok()?.timestamp_micros()))
    }
}

impl Snapshot {
    pub fn of(catalog: &Catalog) -> Self {
        Self { catalog: catalog.clone(), lease: OnceLock::new() }
    }

    fn lease(&self) -> Result<Option<&Lease>> {
        let head = || {
            self.catalog.read(|transaction| {
                Ok(transaction
                    .prepare_cached("SELECT coalesce(max(id), 0) FROM commits")?
                    .query_one([], |row| row.get(0))?)
            })
        };
        let take = || {
            let Some(oldest) = head()? else { return Ok(None) };
            let file = LockFile::leases(&self.catalog)?;
            file.hold_from(oldest)?;
            // Read again, because the first commit may have been vacuumed before it was held.
            Ok(head()?.map(|commit| Lease { commit, file }))
        };
        self.lease.get_or_init(take).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    pub(super) fn commit(&self) -> Result<i64> {
        Ok(self.lease()?.map_or(0, |lease| lease.commit))
    }

    /// Gives the default if nothing was ever written.
    pub(super) fn read<T: Default>(&self, work: impl FnOnce(&Transaction<'_>, i64) -> Outcome<T>) -> Result<T> {
        let Some(lease) = self.lease()? else { return Ok(T::default()) };
        Ok(self.catalog.read(|transaction| work(transaction, lease.commit))?.unwrap_or_default())
    }

    pub fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        if name.connection.is_some() {
            return Ok(None);
        }
        self.read(|transaction, commit| table_at(transaction, name, commit))
    }

    pub fn names(&self) -> Result<Vec<TableName>> {
        self.read(|transaction, commit| {
            let mut query =
                transaction.prepare(&format!("SELECT schema, name FROM versions WHERE {VISIBLE} ORDER BY 1, 2"))?;
            let names = query.query_map([commit], |row| Ok(TableName::stored(row.get(0)?, row.get(1)?)))?;
            Ok(names.collect::<Result<_, _>>()?)
        })
    }

    pub fn has_schema(&self, name: &str) -> Result<bool> {
        let is_named = |transaction: &Transaction<'_>, _| {
            Ok(transaction.prepare("SELECT 1 FROM schemas WHERE name = ?")?.exists([name])?)
        };
        Ok(name == DEFAULT_SCHEMA || self.read(is_named)?)
    }

    /// Also of a table that has been dropped.
    pub fn earlier(&self, name: &TableName, moment: Moment) -> Result<Arc<Table>> {
        if name.connection.is_some() {
            return Err(Error::invalid(format!("`{name}` is in a connection, so it has no earlier versions")));
        }
        self.lease()?.map(|lease| lease.file.hold_from(0)).transpose()?;
        let (condition, value) = match moment {
            Moment::Version(version) => ("version = ?4", version),
            Moment::Time(time) => (
                "(SELECT at FROM commits WHERE id = began) <= ?4 AND coalesce((SELECT at FROM commits WHERE id = ended) > ?4, true)",
                time,
            ),
        };
        let versions = "FROM versions WHERE began <= ?1 AND schema = ?2 AND name = ?3";
        let (table, kept) = self.read(|transaction, commit| {
            let query = format!("SELECT max(began) {versions} AND {condition}");
            let began: Option<i64> =
                transaction.query_one(&query, params![commit, name.schema, name.name, value], |row| row.get(0))?;
            let query = format!("SELECT min(version) || ' to ' || max(version) {versions}");
            let kept: Option<String> =
                transaction.query_one(&query, params![commit, name.schema, name.name], |row| row.get(0))?;
            Ok((began.map(|began| table_at(transaction, name, began)).transpose()?.flatten(), kept))
        })?;
        table.ok_or_else(|| match (kept, moment) {
            (None, _) => Error::invalid(format!("unknown table `{name}`")),
            (Some(kept), Moment::Version(version)) => {
                Error::invalid(format!("`{name}` has no version {version}; versions {kept} are kept"))
            }
            (Some(_), Moment::Time(_)) => Error::invalid(format!("`{name}` has no kept version of that time"))
                .with_hint("lineal.versions lists them; times are in UTC"),
        })
    }
}

fn table_at(transaction: &Transaction<'_>, name: &TableName, commit: i64) -> Outcome<Option<Arc<Table>>> {
    let key = params![commit, name.schema, name.name];
    let query = format!(
        "SELECT columns, definition, cursor FROM versions WHERE schema = ?2 AND name = ?3 AND {VISIBLE} ORDER BY version DESC"
    );
    let version: Option<(Vec<u8>, String, Option<Vec<u8>>)> =
        transaction.prepare_cached(&query)?.query_row(key, |row| row.try_into()).optional()?;
    let Some((columns, definition, cursor)) = version else { return Ok(None) };
    let query = format!(
        "SELECT file, rows, bytes, bounds FROM files WHERE schema = ?2 AND name = ?3 AND {VISIBLE} ORDER BY position"
    );
    let file = |row: &rusqlite::Row<'_>| {
        let (name, rows, bytes, bounds): (String, i64, i64, Vec<u8>) = row.try_into()?;
        Ok(DataFile { name, rows: rows as usize, bytes: bytes as u64, bounds: bounds.into() })
    };
    Ok(Some(Arc::new(Table {
        name: name.clone(),
        schema: ipc::decode(&columns)?.schema(),
        definition: serde_json::from_str(&definition)?,
        cursor: cursor.as_deref().map(ipc::decode).transpose()?,
        files: transaction.prepare_cached(&query)?.query_map(key, file)?.collect::<Result<_, _>>()?,
    })))
}
