//! What a definition's file cannot say: its number, its revision, who saved it, and that it was deleted.

use std::collections::{HashMap, HashSet};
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
/// Whether the entry `d` shows that the run `r` was that of an earlier definition of its name.
pub(super) const OF_NAMESAKE: &str =
    "(d.archived_at >= r.started_at OR (d.created_by IS NOT NULL AND d.created_at > r.started_at))";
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

/// So that a later user of the name inherits nothing. No user's name holds a blank.
pub(super) fn disown(transaction: &Transaction<'_>, user: &str) -> rusqlite::Result<()> {
    let updates = [
        "definitions SET created_by = ?2 WHERE created_by = ?1",
        "definitions SET saved_by = ?2 WHERE saved_by = ?1",
        "definitions SET archived_as = json_set(archived_as, '$.owner', ?2) WHERE archived_as ->> 'owner' = ?1",
        "runs SET caller = ?2 WHERE caller = ?1",
    ];
    let removed = format!("{user} (removed)");
    updates.iter().try_for_each(|update| transaction.execute(&format!("UPDATE {update}"), [user, &removed]).map(drop))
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

    /// Who has saved a definition over the network, by its kind and name.
    pub fn savers(&self) -> Result<HashMap<(String, String), String>> {
        let query = "SELECT kind, name, saved_by FROM definitions WHERE saved_by IS NOT NULL AND archived_at IS NULL";
        let saver = |row: &Row<'_>| Ok(((row.get(0)?, row.get(1)?), row.get(2)?));
        let all =
            self.read(|transaction| Ok(transaction.prepare(query)?.query_map([], saver)?.collect::<Result<_, _>>()?));
        all.map(Option::unwrap_or_default)
    }

    /// Also those whose file was removed by hand. They stay entered, since a change of branch may bring the file back.
    pub fn archived(&self, kind: Kind, cards: &[Arc<Card>]) -> Result<Vec<Entry>> {
        let present: HashSet<&String> = cards.iter().map(|card| &card.name).collect();
        let mut all = self.read(|transaction| entries(transaction, kind, "true"))?.unwrap_or_default();
        all.retain(|entry| entry.archive.is_some() || !present.contains(&entry.name));
        for entry in &mut all {
            let archive = Archive { id: entry.number, owner: entry.created_by.clone(), text: String::new() };
            entry.archive.get_or_insert((entry.created_at, archive));
        }
        Ok(all)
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
            if let Some(earlier) = earlier.filter(|earlier| *earlier != name && kind == Kind::Transform) {
                let steps = format!(
                    "UPDATE steps SET subject = ?1 WHERE coalesce(subject, name) = ?2 AND coalesce(kind = 'transform', true) AND NOT EXISTS
                     (SELECT 1 FROM runs r, definitions d WHERE r.id = run_id AND d.kind = 'transform' AND d.name = ?2 AND {OF_NAMESAKE})"
                );
                transaction.execute(&steps, [name, earlier])?;
            }
            transaction.execute(
                "UPDATE definitions SET revision = revision + (name <> ?1), name = ?1, saved_by = ?2, created_by = iif(?3, ?2, created_by) WHERE key = ?4",
                params![name, user, earlier.is_none(), key],
            )?;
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
