//! The project's state, in one SQLite file that several processes may use at once.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, Transaction, TransactionBehavior};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::connect::bucket::Bucket;
use crate::error::{Error, Result, locked, shown_path};
use crate::project::{Project, Settings};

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
", "
    CREATE TABLE commits (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, run_id INTEGER) STRICT;
    CREATE TABLE schemas (name TEXT PRIMARY KEY) STRICT;
    INSERT INTO schemas VALUES ('public');
    CREATE TABLE versions (
        schema TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, began INTEGER NOT NULL, ended INTEGER,
        operation TEXT NOT NULL, rows INTEGER, columns BLOB NOT NULL, definition TEXT NOT NULL, cursor BLOB, cursor_text TEXT,
        PRIMARY KEY (schema, name, version)
    ) STRICT;
    CREATE TABLE files (
        position INTEGER PRIMARY KEY AUTOINCREMENT, schema TEXT NOT NULL, name TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER,
        file TEXT NOT NULL, rows INTEGER NOT NULL, bytes INTEGER NOT NULL, bounds BLOB NOT NULL
    ) STRICT;
    CREATE INDEX files_of_table ON files (schema, name, ended);
", "
    CREATE TABLE users (name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT) STRICT;
    CREATE TABLE grants (user TEXT NOT NULL, connection TEXT NOT NULL, schema TEXT NOT NULL, PRIMARY KEY (user, connection, schema)) STRICT;
    CREATE TABLE keys (hash BLOB PRIMARY KEY, id TEXT NOT NULL, user TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER) STRICT;
", "
    CREATE TABLE secrets (
        scope TEXT NOT NULL, name TEXT NOT NULL, salt BLOB NOT NULL, nonce BLOB NOT NULL, ciphertext BLOB NOT NULL, PRIMARY KEY (scope, name)
    ) STRICT;
    CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
", "
    CREATE TABLE definitions (
        key INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, name TEXT NOT NULL, created_at INTEGER NOT NULL, created_by TEXT,
        saved_by TEXT, revision INTEGER NOT NULL DEFAULT 0, hash BLOB, last_tick INTEGER, archived_at INTEGER, archived_as TEXT
    ) STRICT;
    CREATE UNIQUE INDEX live_definitions ON definitions (kind, name) WHERE archived_at IS NULL;
    CREATE INDEX definitions_by_name ON definitions (name);
    ALTER TABLE runs ADD COLUMN definition INTEGER;
    ALTER TABLE runs ADD COLUMN trigger TEXT NOT NULL DEFAULT 'manual';
    ALTER TABLE runs ADD COLUMN caller TEXT;
    ALTER TABLE runs ADD COLUMN params TEXT;
    ALTER TABLE runs ADD COLUMN retry_of INTEGER;
    ALTER TABLE runs ADD COLUMN reason TEXT;
    ALTER TABLE runs ADD COLUMN elapsed_ms INTEGER;
    ALTER TABLE runs ADD COLUMN notice TEXT;
    UPDATE runs SET elapsed_ms = (ended_at - started_at) / 1000;
    CREATE INDEX runs_by_start ON runs (definition, started_at, id, status, trigger);
    CREATE INDEX runs_by_duration ON runs (definition, elapsed_ms, id, status, trigger, started_at);
    CREATE INDEX running_runs ON runs (definition) WHERE status = 'running';
    CREATE INDEX due_notices ON runs (id) WHERE notice = 'due';
    ALTER TABLE steps ADD COLUMN kind TEXT;
    ALTER TABLE steps ADD COLUMN subject TEXT;
    ALTER TABLE steps ADD COLUMN started_at INTEGER;
    ALTER TABLE steps ADD COLUMN attempts INTEGER;
    ALTER TABLE steps ADD COLUMN branch INTEGER;
    ALTER TABLE steps ADD COLUMN context BLOB;
    CREATE INDEX steps_by_subject ON steps (coalesce(subject, name), run_id);
", "
    CREATE TABLE flow_positions (
        flow TEXT NOT NULL, source TEXT NOT NULL, partition INTEGER NOT NULL, next_offset INTEGER NOT NULL, bytes INTEGER NOT NULL,
        hash BLOB NOT NULL, lag INTEGER, events INTEGER NOT NULL, rate INTEGER NOT NULL, run_id INTEGER NOT NULL, updated_at INTEGER NOT NULL,
        PRIMARY KEY (flow, source, partition)
    ) STRICT;
    CREATE TABLE flow_state (id INTEGER PRIMARY KEY, flow TEXT NOT NULL, owner TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL) STRICT;
    CREATE INDEX flow_state_by_key ON flow_state (flow, owner, key);
    CREATE TABLE graph_runs (graph TEXT PRIMARY KEY, ended_at INTEGER NOT NULL, phases TEXT NOT NULL) STRICT;
"];

/// SQLite's error, or one of ours.
pub(super) type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Debug, Clone)]
pub(crate) struct Catalog(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    folder: PathBuf,
    /// Each with the inode of the file that it has open. Closing the last connection costs a checkpoint.
    idle: Mutex<Vec<(Connection, u64)>>,
    /// `None` for a temporary one.
    project: Option<Arc<Project>>,
    /// Of the data files, with the settings that it was made from.
    bucket: Mutex<Option<(Value, Bucket)>>,
    _temporary: Option<TempDir>,
}

impl Catalog {
    /// Nothing is made on disk before the first write.
    pub fn of_project(project: &Arc<Project>) -> Self {
        let (folder, project) = (project.root.join(".lineal"), Some(Arc::clone(project)));
        Self(Arc::new(Shared { folder, idle: Mutex::default(), project, bucket: Mutex::default(), _temporary: None }))
    }

    /// In a private folder that goes with its last user.
    pub fn temporary() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lineal-").permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = folder.map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), cause))?;
        Ok(Self(Arc::new(Shared {
            folder: folder.path().to_owned(),
            idle: Mutex::default(),
            project: None,
            bucket: Mutex::default(),
            _temporary: Some(folder),
        })))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(super) fn project(&self) -> Option<&Arc<Project>> {
        self.0.project.as_ref()
    }

    /// Keeps its sockets from one statement to the next.
    pub(super) fn cached_bucket(
        &self,
        name: &str,
        settings: &Settings,
        open: impl FnOnce() -> Result<Bucket>,
    ) -> Result<Bucket> {
        let (mut cached, key) = (locked(&self.0.bucket), json!([name, settings.connections]));
        match cached.as_ref().filter(|(known, _)| *known == key) {
            Some((_, bucket)) => Ok(bucket.clone()),
            None => Ok(cached.insert((key, open()?)).1.clone()),
        }
    }

    pub(super) fn data_folder(&self) -> PathBuf {
        self.folder().join("data")
    }

    fn path(&self) -> PathBuf {
        self.folder().join("catalog.db")
    }

    /// Reads one consistent state. `None` if nothing was ever written.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Outcome<T>) -> Result<Option<T>> {
        self.path().exists().then(|| self.transact(TransactionBehavior::Deferred, work)).transpose()
    }

    pub(super) fn write<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Outcome<T>) -> Result<T> {
        self.create()?;
        self.transact(TransactionBehavior::Immediate, work)
    }

    pub(super) fn create(&self) -> Result<()> {
        if self.path().exists() && self.data_folder().exists() {
            return Ok(());
        }
        std::fs::create_dir_all(self.data_folder()).map_err(|cause| Error::io("create", self.folder(), cause))?;
        self.transact(TransactionBehavior::Deferred, |_| Ok(()))
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction<'_>) -> Outcome<T>,
    ) -> Result<T> {
        let idle = || locked(&self.0.idle);
        let attempt = || -> Outcome<T> {
            let inode = || self.path().metadata().map(|found| found.ino());
            // The user may have deleted the folder, to start afresh.
            let reused = idle().pop().filter(|(_, opened)| inode().is_ok_and(|now| now == *opened));
            let mut connection = reused.map_or_else(|| self.connect(), |(connection, _)| Ok(connection))?;
            let opened = inode()?;
            let transaction = connection.transaction_with_behavior(behavior)?;
            self.pending_migrations(&transaction)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            idle().push((connection, opened));
            Ok(result)
        };
        attempt()
            .map_err(|cause| cause.downcast().map_or_else(|cause| Error::io("use", &self.path(), cause), |ours| *ours))
    }

    fn connect(&self) -> Outcome<Connection> {
        // SQLite does not wait for others when it turns WAL on, so connections are set up one at a time.
        let folder = File::open(self.folder())?;
        folder.lock()?;
        let mut connection = Connection::open(self.path())?;
        connection.busy_timeout(std::time::Duration::from_secs(60))?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        let pending = self.pending_migrations(&connection)?;
        if !pending.is_empty() {
            // Before the catalog counts as made, the folders that hold it must outlast a power cut.
            std::fs::create_dir_all(self.data_folder())?;
            self.folder().ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())?;
            migrate(&mut connection, pending)?;
        }
        Ok(connection)
    }

    fn pending_migrations(&self, connection: &Connection) -> Outcome<&'static [&'static str]> {
        let version: u32 = connection.prepare_cached("PRAGMA user_version")?.query_one([], |row| row.get(0))?;
        MIGRATIONS.get(version as usize..).ok_or_else(|| {
            let (path, newest) = (shown_path(&self.path()), MIGRATIONS.len());
            let message = format!("{path} has format version {version}, but this Lineal reads up to {newest}");
            Error::invalid(message).with_hint("a newer Lineal wrote it; upgrade").into()
        })
    }
}

fn migrate(connection: &mut Connection, pending: &[&str]) -> rusqlite::Result<()> {
    connection.pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}

/// Microseconds since 1970.
pub(super) fn now() -> i64 {
    chrono::Utc::now().timestamp_micros()
}
