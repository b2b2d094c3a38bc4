//! Forgets superseded versions, and removes the files that no version names.

use std::collections::HashSet;
use std::time::Duration;

use super::Catalog;
use super::catalog::now;
use super::locks::LockFile;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Reclaimed {
    pub versions: usize,
    pub files: usize,
    pub bytes: u64,
}

impl Catalog {
    /// Spares the versions that were current within `keep`, and all that a live process reads or has staged.
    pub async fn vacuum(&self, keep: Duration) -> Result<Reclaimed> {
        if self.read(|_| Ok(()))?.is_none() {
            return Ok(Reclaimed::default());
        }
        let _turn = LockFile::for_writing(self, ["vacuum".to_owned()]).await?;
        // Listed first: the writer of each of these has since committed, or died, or still holds its lease.
        let store = self.own_store()?;
        let listed = store.list()?;
        let leases = LockFile::leases(self)?;
        let oldest_held = leases.exclude_before_oldest()?;
        let cutoff = now().saturating_sub(keep.as_micros().try_into().unwrap_or(i64::MAX));
        let (versions, named) = self.write(|transaction| {
            // Always a write, so that a failed commit which did reach the log cannot come back without its files.
            transaction.execute("INSERT INTO commits (at) VALUES (?)", [now()])?;
            let last = "SELECT coalesce(max(id), 0) FROM commits WHERE id <= ? AND at <= ?";
            let last: i64 = transaction.query_one(last, [oldest_held, cutoff], |row| row.get(0))?;
            let versions = transaction.execute("DELETE FROM versions WHERE ended <= ?", [last])?;
            transaction.execute("DELETE FROM files WHERE ended <= ?", [last])?;
            transaction
                .execute("DELETE FROM commits WHERE id < ? AND id NOT IN (SELECT began FROM versions)", [last])?;
            let mut query = transaction.prepare("SELECT file FROM files")?;
            Ok((versions, query.query_map([], |row| row.get(0))?.collect::<Result<HashSet<String>, _>>()?))
        })?;
        drop(leases);
        let mut reclaimed = Reclaimed { versions, ..Reclaimed::default() };
        for (name, bytes) in listed {
            let seen_by_writer = name.split_once('-').and_then(|(commit, _)| commit.parse::<i64>().ok());
            if seen_by_writer.is_some_and(|commit| commit < oldest_held)
                && !named.contains(&name)
                && store.remove(&name)?
            {
                (reclaimed.files, reclaimed.bytes) = (reclaimed.files + 1, reclaimed.bytes + bytes);
            }
        }
        Ok(reclaimed)
    }
}
