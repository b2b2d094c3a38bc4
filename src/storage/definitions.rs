//! What a definition's file cannot say: its number, its revision, who saved it, and that it was deleted.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{OptionalExtension, Row, Transaction, params};
use serde::{Deserialize, Serialize};

use super::Catalog;
use super::catalog::{Outcome, now};
use super::locks::LockFile;
use crate::error::Result;
use crate::project::definitions::{Card, Kind};

/// Assigned numbers start above those that people write into files.
const FIRST_NUMBER: i64 = 1_000_000;
const COLUMNS: &str = "key, kind, name, created_at, created_by, saved_by, revision, hash, archived_at, archived_as,
    (SELECT id FROM models WHERE models.name = definitions.name AND kind = 'model'),
    EXISTS (SELECT 1 FROM runs WHERE status = 'running' AND definition = key)";

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: i64,
    pub kind: String,
    pub name: String,
    /// Unless the file states an `id`.
    pub number: i64,
    pub created_at: DateTime<Utc>,
    pub created_by: Option<String>,
    /// The user who last saved it over the network, with whose rights its schedule runs.
    pub saved_by: Option<String>,
    /// Rises with each change of the file that Lineal sees.
    pub revision: i64,
    hash: Option<[u8; 32]>,
    pub archive: Option<(DateTime<Utc>, Archive)>,
    pub is_running: bool,
}

/// Stored as JSON, so these names are part of the format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Archive {
    pub id: i64,
    pub owner: Option<String>,
    pub text: String,
}

/// Held while a definition or `lineal.yaml` is read, checked and written.
pub(crate) struct EditLock {
    _lock: LockFile,
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let (key, time) = (row.get::<_, i64>(0)?, |micros| DateTime::from_timestamp_micros(micros).unwrap_or_default());
    let archive = row.get::<_, Option<String>>(9)?.and_then(|text| serde_json::from_str(&text).ok());
    Ok(Entry {
        key,
        kind: row.get(1)?,
        name: row.get(2)?,
        number: row.get::<_, Option<i64>>(10)?.unwrap_or(FIRST_NUMBER + key),
        created_at: time(row.get(3)?),
        created_by: row.get(4)?,
        saved_by: row.get(5)?,
        revision: row.get(6)?,
        hash: row.get(7)?,
        archive: row.get::<_, Option<i64>>(8)?.map(|at| (time(at), archive.unwrap_or_default())),
        is_running: row.get(11)?,
    })
}

fn entries(transaction: &Transaction<'_>, kind: Kind, condition: &str) -> Outcome<Vec<Entry>> {
    let mut query =
        transaction.prepare_cached(&format!("SELECT {COLUMNS} FROM definitions WHERE kind = ? AND {condition}"))?;
    Ok(query.query_map([kind.as_str()], entry)?.collect::<Result<_, _>>()?)
}

/// Enters the definition if it is new.
pub(super) fn key_of(transaction: &Transaction<'_>, kind: Kind, name: &str) -> Outcome<i64> {
    let query = "SELECT key FROM definitions WHERE kind = ? AND name = ? AND archived_at IS NULL";
    if let Some(key) =
        transaction.prepare_cached(query)?.query_one([kind.as_str(), name], |row| row.get(0)).optional()?
    {
        return Ok(key);
    }
    if kind == Kind::Model {
        super::objects::number_model(transaction, name)?;
    }
    let insert = "INSERT INTO definitions (kind, name, created_at) VALUES (?, ?, ?)";
    transaction.prepare_cached(insert)?.execute(params![kind.as_str(), name, now()])?;
    Ok(transaction.last_insert_rowid())
}

fn note_content(transaction: &Transaction<'_>, card: &Card) -> Outcome<i64> {
    let key = key_of(transaction, card.kind, &card.name)?;
    let update = "UPDATE definitions SET revision = revision + 1, hash = ?1, created_at = min(created_at, ?2)
                  WHERE key = ?3 AND hash IS NOT ?1";
    transaction.prepare_cached(update)?.execute(params![card.hash, card.modified.timestamp_micros(), key])?;
    Ok(key)
}

impl Catalog {
    pub async fn lock_edits(&self) -> Result<EditLock> {
        self.create()?;
        Ok(EditLock { _lock: LockFile::for_writing(self, ["#definitions".to_owned()]).await? })
    }

    /// One for each card, which must all be of this kind and differ in name. A file that has changed gets a new revision.
    pub fn entries_of(&self, kind: Kind, cards: &[Arc<Card>]) -> Result<Vec<Entry>> {
        self.close_abandoned_runs()?;
        let current = |transaction: &Transaction<'_>| -> Outcome<Option<Vec<Entry>>> {
            let live = entries(transaction, kind, "archived_at IS NULL")?;
            let mut live: HashMap<_, _> = live.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
            Ok(cards.iter().map(|card| live.remove(&card.name).filter(|entry| entry.hash == Some(card.hash))).collect())
        };
        match self.read(current)?.flatten() {
            Some(entries) => Ok(entries),
            None if cards.is_empty() => Ok(Vec::new()),
            None => self.write(|transaction| {
                cards.iter().try_for_each(|card| note_content(transaction, card).map(drop))?;
                Ok(current(transaction)?.unwrap_or_default())
            }),
        }
    }

    pub fn archived(&self, kind: Kind) -> Result<Vec<Entry>> {
        self.read(|transaction| entries(transaction, kind, "archived_at IS NOT NULL")).map(Option::unwrap_or_default)
    }

    pub fn entry(&self, key: i64) -> Result<Option<Entry>> {
        let query = format!("SELECT {COLUMNS} FROM definitions WHERE key = ?");
        self.read(|transaction| Ok(transaction.query_one(&query, [key], entry).optional()?)).map(Option::flatten)
    }

    /// Before the file is written, so that its schedule never runs with the rights of another. `earlier` is the name
    /// that it had, unless it is new: a new one inherits nothing from a file of its name that has gone.
    pub fn note_saver(&self, kind: Kind, name: &str, earlier: Option<&str>, user: Option<&str>) -> Result<()> {
        self.write(|transaction| {
            if earlier != Some(name) {
                transaction.execute(
                    "UPDATE definitions SET archived_at = ?1, archived_as = json_object('id', ?2 + key, 'owner', created_by, 'text', '')
                     WHERE kind = ?3 AND name = ?4 AND archived_at IS NULL",
                    params![now(), FIRST_NUMBER, kind.as_str(), name],
                )?;
            }
            let key = key_of(transaction, kind, earlier.unwrap_or(name))?;
            transaction.execute(
                "UPDATE definitions SET name = ?1, saved_by = ?2, created_by = iif(?3, ?2, created_by) WHERE key = ?4",
                params![name, user, earlier.is_none(), key],
            )?;
            if let Some(earlier) = earlier.filter(|earlier| *earlier != name && kind == Kind::Transform) {
                let steps = "UPDATE steps SET subject = ? WHERE coalesce(subject, name) = ? AND coalesce(kind = 'transform', true)";
                transaction.execute(steps, [name, earlier])?;
            }
            Ok(())
        })
    }

    pub fn archive(&self, key: i64, archive: &Archive) -> Result<()> {
        self.write(|transaction| {
            let update = "UPDATE definitions SET archived_at = ?, archived_as = ? WHERE key = ?";
            Ok(transaction.execute(update, params![now(), serde_json::to_string(archive)?, key]).map(drop)?)
        })
    }
}
