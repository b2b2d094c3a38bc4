//! The project's definitions as the network sees them: numbered, owned and revised.

use std::collections::HashSet;
use std::sync::Arc;

use super::Engine;
use crate::access::Role;
use crate::error::{Error, ErrorKind, Result};
use crate::project::definitions::{Card, Kind};
use crate::storage::Entry;

#[derive(Debug, Clone)]
pub(crate) struct Definition {
    pub card: Arc<Card>,
    pub entry: Entry,
    /// The user that its file names, or else the one who made it over the network.
    pub owner: Option<String>,
}

impl Definition {
    pub fn id(&self) -> i64 {
        self.card.id.unwrap_or(self.entry.number)
    }
}

impl Engine {
    /// Whoever's they are. Of two files with one name, which `check` reports, only the first that has a schedule, or else the first.
    pub(super) fn all_definitions(&self, kind: Kind) -> Result<Vec<Definition>> {
        let (mut cards, mut seen) = (self.0.project.cards(kind)?, HashSet::new());
        cards.sort_by_key(|card| matches!(card.schedule, Ok(None)));
        cards.retain(|card| seen.insert(card.name.clone()));
        let entries = self.0.catalog.entries_of(kind, &cards)?;
        let users: HashSet<String> = match cards.iter().any(|card| card.owner.is_some()) {
            true => self.users().all()?.into_iter().map(|user| user.name).collect(),
            false => HashSet::new(),
        };
        let definition = |(card, entry): (Arc<Card>, Entry)| {
            let owner = card.owner.clone().filter(|name| users.contains(name)).or_else(|| entry.created_by.clone());
            Definition { card, entry, owner }
        };
        Ok(cards.into_iter().zip(entries).map(definition).collect())
    }

    pub(crate) fn owns(&self, owner: Option<&String>) -> bool {
        self.0.caller.as_ref().is_none_or(|caller| caller.role == Role::Admin || owner == Some(&caller.name))
    }

    /// Of a definition that may have been deleted since.
    pub(super) fn owns_key(&self, key: Option<i64>) -> Result<bool> {
        let Some(entry) = key.map(|key| self.0.catalog.entry(key)).transpose()?.flatten() else { return Ok(false) };
        if let Some((_, archive)) = &entry.archive {
            return Ok(self.owns(archive.owner.as_ref()));
        }
        let kind = Kind::SCHEDULED.into_iter().find(|kind| kind.as_str() == entry.kind);
        let own = kind.map(|kind| self.definitions(kind)).transpose()?.unwrap_or_default();
        Ok(own.iter().any(|own| own.entry.key == entry.key))
    }

    /// The caller's own.
    pub(crate) fn definitions(&self, kind: Kind) -> Result<Vec<Definition>> {
        let mut all = self.all_definitions(kind)?;
        all.retain(|definition| self.owns(definition.owner.as_ref()));
        Ok(all)
    }

    /// By its number or, if none has that, by its name.
    pub(crate) fn definition(&self, kind: Kind, reference: &str) -> Result<Definition> {
        let (all, number) = (self.all_definitions(kind)?, reference.parse().ok());
        match all.iter().filter(|found| Some(found.id()) == number).collect::<Vec<_>>()[..] {
            [] => self.choose_by_name(kind, &all, reference),
            [only] => self.if_own(only),
            _ => Err(Error::conflict(format!("several {}s have the id {reference}; use a name", kind.as_str()))),
        }
    }

    pub(super) fn definition_named(&self, kind: Kind, name: &str) -> Result<Definition> {
        self.choose_by_name(kind, &self.all_definitions(kind)?, name)
    }

    fn choose_by_name(&self, kind: Kind, all: &[Definition], name: &str) -> Result<Definition> {
        let found = all
            .iter()
            .find(|found| found.card.name == name)
            .or_else(|| all.iter().find(|found| found.card.is_named(name)));
        let own = all.iter().filter(|known| self.owns(known.owner.as_ref())).map(|known| &known.card.name);
        self.if_own(
            found
                .ok_or_else(|| Error::not_found(format!("unknown {} `{name}`", kind.as_str())).suggesting(name, own))?,
        )
    }

    fn if_own(&self, definition: &Definition) -> Result<Definition> {
        let refusal = || {
            Error::denied(format!(
                "the {} `{}` belongs to another user",
                definition.card.kind.as_str(),
                definition.card.name
            ))
        };
        self.owns(definition.owner.as_ref()).then(|| definition.clone()).ok_or_else(refusal)
    }

    /// For SQL, which may still use what belongs to nobody.
    pub(super) fn check_owners<'n>(&self, kind: Kind, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        if self.0.caller.as_ref().is_none_or(|caller| !caller.heeds_owners || caller.role == Role::Admin) {
            return Ok(());
        }
        let names: HashSet<String> = names.into_iter().map(str::to_lowercase).collect();
        let mut owned = self.all_definitions(kind)?.into_iter().filter(|known| known.owner.is_some());
        owned.try_for_each(|known| match names.contains(&known.card.name.to_lowercase()) {
            true => self.if_own(&known).map(drop),
            false => Ok(()),
        })
    }

    /// The caller's own, the last deleted first.
    pub(crate) fn archived(&self, kind: Kind) -> Result<Vec<Entry>> {
        let mut all = self.0.catalog.archived(kind, &self.0.project.cards(kind)?)?;
        all.retain(|entry| entry.archive.as_ref().is_some_and(|(_, archive)| self.owns(archive.owner.as_ref())));
        all.sort_by_key(|entry| std::cmp::Reverse(entry.archive.as_ref().map(|(at, _)| *at)));
        Ok(all)
    }

    /// By its number or its name. Of several, the last deleted.
    pub(crate) fn archived_entry(&self, kind: Kind, reference: &str) -> Result<Entry> {
        let is_meant = |entry: &Entry| {
            entry.name == reference || entry.archive.as_ref().is_some_and(|(_, own)| own.id.to_string() == reference)
        };
        let found = self.archived(kind)?.into_iter().find(is_meant);
        found.ok_or_else(|| Error::not_found(format!("no deleted {} is `{reference}`", kind.as_str())))
    }

    /// That of a definition, or of a deleted one, whose history stays.
    pub(crate) fn entry_of(&self, kind: Kind, reference: &str) -> Result<Entry> {
        match self.definition(kind, reference) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.archived_entry(kind, reference).or(Err(error)),
            found => found.map(|definition| definition.entry),
        }
    }
}
