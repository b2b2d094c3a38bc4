//! Stages files, and makes them part of tables in one commit.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::util::display::array_value_to_string;
use rusqlite::{Transaction, params};

use super::catalog::{Outcome, now};
use super::data_store::DataStore;
use super::depot::DepotAddress;
use super::encode::encode;
use super::history::record_steps;
use super::locks::LockFile;
use super::{Catalog, Checkpoint, DataFile, Snapshot, StepRecord, Table, ipc};
use crate::error::{Error, ErrorKind, Result, locked};
use crate::project::TableName;

pub(crate) enum Change {
    /// A new version, and the word for what made it.
    Put(Arc<Table>, &'static str),
    Drop(TableName),
    CreateSchema(String),
    DropSchema(String),
}

/// The one writer of some tables, across processes. What it has staged and not committed goes with it.
#[derive(Debug)]
pub(crate) struct Writer {
    /// Taken after the locks, so it has the last versions of their tables.
    pub snapshot: Arc<Snapshot>,
    staged: Mutex<HashSet<String>>,
    store: OnceLock<Result<DataStore>>,
    locks: Mutex<Option<LockFile>>,
}

/// The right to write some tables.
pub(crate) struct Locks(LockFile);

impl Catalog {
    /// Waits for the other writers of these tables.
    pub async fn lock<'n>(&self, tables: impl IntoIterator<Item = &'n TableName>) -> Result<Locks> {
        self.create()?;
        let names: Vec<String> = tables.into_iter().map(TableName::sql).collect();
        LockFile::for_writing(self, names).await.map(Locks)
    }
}

impl Writer {
    pub async fn of<'n>(catalog: &Catalog, tables: impl IntoIterator<Item = &'n TableName>) -> Result<Arc<Self>> {
        Self::with(catalog.lock(tables).await?, catalog)
    }

    pub fn with(locks: Locks, catalog: &Catalog) -> Result<Arc<Self>> {
        let snapshot = Arc::new(Snapshot::of(catalog));
        snapshot.commit()?;
        Ok(Arc::new(Self {
            snapshot,
            staged: Mutex::default(),
            store: OnceLock::new(),
            locks: Mutex::new(Some(locks.0)),
        }))
    }

    /// Lets other writers in, while what this one has staged may still be read.
    pub fn unlock(&self) {
        locked(&self.locks).take();
    }

    fn staged(&self) -> MutexGuard<'_, HashSet<String>> {
        locked(&self.staged)
    }

    /// Writes and syncs one file.
    pub async fn stage(&self, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<DataFile> {
        let (bytes, rows, bounds) = encode(&schema, batches)?;
        self.stage_bytes("parquet", bytes, rows, bounds).await
    }

    fn store(&self) -> Result<DataStore> {
        self.store.get_or_init(|| self.snapshot.catalog.store_for_writing()).clone()
    }

    /// Where other processes may stage files for this writer.
    pub fn depot(&self) -> Result<DepotAddress> {
        Ok(DepotAddress::new(&self.store()?, self.snapshot.commit()?))
    }

    /// Takes over all that was staged there, so that the files of failed attempts go with this writer. Fails unless
    /// the files that the workers have reported are there, and whole.
    pub fn adopt(&self, depot: &DepotAddress, reported: Result<Vec<DataFile>>) -> Result<Vec<DataFile>> {
        let found: HashMap<String, u64> =
            self.store()?.list()?.into_iter().filter(|(name, _)| depot.holds(name)).collect();
        self.staged().extend(found.keys().cloned());
        let files = reported?;
        match files.iter().find(|file| found.get(&file.name) != Some(&file.bytes)) {
            Some(lost) => {
                Err(Error::new(ErrorKind::Io, format!("a worker wrote {}, which is not seen here", lost.name))
                    .with_hint("the workers must share the project's folder, or its storage in S3"))
            }
            None => Ok(files),
        }
    }

    pub(super) async fn stage_bytes(
        &self,
        ending: &str,
        bytes: Vec<u8>,
        rows: usize,
        bounds: Arc<[u8]>,
    ) -> Result<DataFile> {
        let name = format!("{}-{}.{ending}", self.snapshot.commit()?, uuid::Uuid::new_v4().simple());
        let store = self.store()?;
        let file = DataFile { name: name.clone(), rows, bytes: bytes.len() as u64, bounds };
        self.staged().insert(name);
        store.put(&file.name, bytes).await?;
        Ok(file)
    }

    /// Makes all the changes or none. The steps of the run that made them are recorded in the same transaction.
    pub fn commit(&self, changes: &[Change], run: Option<(i64, &[StepRecord<'_>])>) -> Result<()> {
        let record = |transaction: &Transaction<'_>| {
            Ok(run.map_or(Ok(()), |(run, steps)| record_steps(transaction, run, steps))?)
        };
        self.commit_with(changes, run.map(|run| run.0), record)
    }

    /// A flow's rows and its positions move together.
    pub fn commit_flow(&self, changes: &[Change], checkpoint: &Checkpoint<'_>) -> Result<()> {
        self.commit_with(changes, Some(checkpoint.run), |transaction| checkpoint.record(transaction))
    }

    fn commit_with(
        &self,
        changes: &[Change],
        run: Option<i64>,
        record: impl FnOnce(&Transaction<'_>) -> Outcome<()>,
    ) -> Result<()> {
        let (catalog, seen) = (&self.snapshot.catalog, self.snapshot.commit()?);
        let files =
            changes.iter().flat_map(|change| if let Change::Put(table, _) = change { &table.files[..] } else { &[] });
        let files: Vec<_> = files.filter(|file| self.staged().contains(&file.name)).collect();
        if let Some(Ok(store)) = self.store.get().filter(|_| !files.is_empty()) {
            store.sync()?;
        }
        // A commit that reports a failure may still have reached the disk, so only `vacuum` may judge these.
        for file in files {
            self.staged().remove(&file.name);
        }
        catalog.write(|transaction| {
            transaction
                .prepare_cached("INSERT INTO commits (at, run_id) VALUES (?, ?)")?
                .execute(params![now(), run])?;
            let commit = Commit { transaction, id: transaction.last_insert_rowid(), seen };
            changes.iter().try_for_each(|change| commit.apply(change))?;
            record(transaction)
        })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(Ok(store)) = self.store.get() {
            // If this fails, `vacuum` removes the files.
            self.staged().iter().try_for_each(|name| store.remove(name).map(drop)).ok();
        }
    }
}

struct Commit<'c> {
    transaction: &'c Transaction<'c>,
    id: i64,
    /// The commit that the changes were worked out from.
    seen: i64,
}

impl Commit<'_> {
    fn apply(&self, change: &Change) -> Outcome<()> {
        match change {
            Change::Put(table, operation) => self.put(table, operation),
            Change::Drop(name) => self.end_version(name).and_then(|()| self.set_files(name, &[])),
            Change::CreateSchema(name) => self.execute("INSERT OR IGNORE INTO schemas VALUES (?)", [name]),
            Change::DropSchema(name) => {
                if self
                    .transaction
                    .prepare("SELECT 1 FROM versions WHERE schema = ? AND ended IS NULL")?
                    .exists([name])?
                {
                    return Err(Error::invalid(format!("the schema `{name}` is not empty"))
                        .with_hint("add CASCADE")
                        .into());
                }
                self.execute("DELETE FROM schemas WHERE name = ?", [name])
            }
        }
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Outcome<()> {
        Ok(self.transaction.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    fn put(&self, table: &Table, operation: &str) -> Outcome<()> {
        let TableName { schema, name, .. } = &table.name;
        let documents = table.files.iter().filter(|file| file.name.ends_with(".json")).count();
        if documents != usize::from(table.definition.is_json) || (documents > 0 && table.files.len() > 1) {
            return Err(table.only_replaced().into());
        }
        self.apply(&Change::CreateSchema(schema.clone()))?;
        self.end_version(&table.name)?;
        let cursor = table.cursor.as_ref();
        self.execute(
            "INSERT INTO versions SELECT ?1, ?2, coalesce(max(version), 0) + 1, ?3, NULL, ?4, ?5, ?6, ?7, ?8, ?9
             FROM versions WHERE schema = ?1 AND name = ?2",
            params![
                schema,
                name,
                self.id,
                operation,
                (!table.is_view()).then(|| table.rows() as i64),
                ipc::encode(&RecordBatch::new_empty(Arc::clone(&table.schema)))?,
                serde_json::to_string(&table.definition)?,
                cursor.map(ipc::encode).transpose()?,
                cursor.map(|row| array_value_to_string(row.column(0), 0)).transpose()?,
            ],
        )?;
        self.set_files(&table.name, &table.files)
    }

    /// Compares and swaps, in case the locks did not hold.
    fn end_version(&self, table: &TableName) -> Outcome<()> {
        let TableName { schema, name, .. } = table;
        let newer = "SELECT 1 FROM (SELECT began, ended FROM versions WHERE schema = ?1 AND name = ?2 ORDER BY version DESC LIMIT 1)
                     WHERE coalesce(ended, began) > ?3";
        if self.transaction.prepare_cached(newer)?.exists(params![schema, name, self.seen])? {
            return Err(Error::data(format!("another writer changed `{table}` meanwhile"))
                .with_hint("try again")
                .into());
        }
        self.execute(
            "UPDATE versions SET ended = ? WHERE schema = ? AND name = ? AND ended IS NULL",
            params![self.id, schema, name],
        )
    }

    /// A file keeps its row if that keeps the order.
    fn set_files(&self, TableName { schema, name, .. }: &TableName, files: &[DataFile]) -> Outcome<()> {
        let mut query = self.transaction.prepare_cached(
            "SELECT position, file FROM files WHERE schema = ? AND name = ? AND ended IS NULL ORDER BY 1",
        )?;
        let old: Vec<(i64, String)> =
            query.query_map([schema, name], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut new = files.iter().peekable();
        for (position, file) in old {
            if new.next_if(|next| next.name == file).is_none() {
                self.execute("UPDATE files SET ended = ? WHERE position = ?", [self.id, position])?;
            }
        }
        new.try_for_each(|file| {
            let values = params![schema, name, self.id, file.name, file.rows as i64, file.bytes as i64, &*file.bounds];
            self.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?, ?)", values)
        })
    }
}
