//! The project's state, in one SQLite file that several processes may use at once.

use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::error::{Error, Result, shown_path};

/// Each takes the catalog from one format version to the next. A released one never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, target TEXT NOT NULL, status TEXT NOT NULL, started_at INTEGER NOT NULL, ended_at INTEGER
    ) STRICT;
    CREATE TABLE steps (
        run_id INTEGER NOT NULL REFERENCES runs, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        rows_read INTEGER NOT NULL, rows_written INTEGER NOT NULL, rows_rejected INTEGER NOT NULL, elapsed_ms INTEGER NOT NULL, reason TEXT,
        PRIMARY KEY (run_id, position)
    ) STRICT;
"];

#[derive(Debug)]
pub(crate) struct Catalog {
    pub(super) folder: PathBuf,
}

impl Catalog {
    /// Nothing is made on disk before the first write.
    pub fn of_project(root: &Path) -> Self {
        Self { folder: root.join(".lineal") }
    }

    fn path(&self) -> PathBuf {
        self.folder.join("catalog.db")
    }

    /// Reads one snapshot. `None` if nothing was ever written.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<Option<T>> {
        self.path().exists().then(|| self.transact(TransactionBehavior::Deferred, work)).transpose()
    }

    pub(super) fn write<T>(&self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        std::fs::create_dir_all(&self.folder).map_err(|cause| Error::io("create", &self.folder, cause))?;
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connect()?;
        let transaction = connection.transaction_with_behavior(behavior).map_err(|cause| self.failed(cause))?;
        work(&transaction).and_then(|result| transaction.commit().map(|()| result)).map_err(|cause| self.failed(cause))
    }

    fn connect(&self) -> Result<Connection> {
        // SQLite does not wait for others when it turns WAL on, so connections are set up one at a time.
        let _turn = File::open(&self.folder)
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|cause| self.failed(cause))?;
        let mut connection = Connection::open(self.path()).map_err(|cause| self.failed(cause))?;
        connection.busy_timeout(std::time::Duration::from_secs(60)).map_err(|cause| self.failed(cause))?;
        let version: u32 = connection
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .map_err(|cause| self.failed(cause))?;
        let Some(pending) = MIGRATIONS.get(version as usize..) else {
            let error = Error::invalid(format!(
                "{} has format version {version}, but this Lineal reads up to {}",
                shown_path(&self.path()),
                MIGRATIONS.len()
            ));
            return Err(error.with_hint("a newer Lineal wrote it; upgrade"));
        };
        if !pending.is_empty() {
            migrate(&mut connection, pending).map_err(|cause| self.failed(cause))?;
        }
        Ok(connection)
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::io("use", &self.path(), cause)
    }
}

fn migrate(connection: &mut Connection, pending: &[&str]) -> rusqlite::Result<()> {
    connection.pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}
