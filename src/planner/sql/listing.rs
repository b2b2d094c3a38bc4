//! All that a statement can name, as far as its caller sees it.

use std::collections::BTreeSet;

use super::{Names, system_tables};
use crate::error::Result;
use crate::project::{Dataset, SYSTEM_SCHEMA, TableName};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provenance {
    Stored,
    /// A source of `lineal.yaml`, or what an embedding program has registered.
    Outside,
    System,
}

impl Names<'_> {
    pub fn listing(&self) -> Result<Vec<(TableName, Provenance)>> {
        let registered = self.dialect.registered.tables.names();
        let stored: BTreeSet<_> = self.snapshot.names()?.into_iter().chain(self.staged.keys().cloned()).collect();
        let stored =
            stored.into_iter().filter(|name| !registered.contains(name)).map(|name| (name, Provenance::Stored));
        let settings = self.settings().unwrap_or_default();
        let outside = settings.sources.keys().map(|name| TableName::bare(name)).chain(registered.iter().cloned());
        let system = system_tables::names()
            .filter(|name| self.check_system_table(name).is_ok())
            .map(|name| (TableName::stored(SYSTEM_SCHEMA.to_owned(), name.to_owned()), Provenance::System));
        let all = stored.chain(outside.map(|name| (name, Provenance::Outside))).chain(system);
        Ok(all.filter(|(name, _)| self.sees(&Dataset::Table(name.clone()))).collect())
    }
}
