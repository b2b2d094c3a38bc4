//! Saving and deleting definitions. A file is written only if the project, with it, would pass `check` for it.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::definitions::Definition;
use super::{Engine, Findings};
use crate::error::{Error, ErrorKind, Result, Source};
use crate::project::definitions::{Card, Kind};
use crate::project::pipelines::{Action, Pipeline};
use crate::project::{Settings, with_entry};
use crate::storage::{Archive, EditLock, StagedFile};

/// A definition as someone wants it.
pub(crate) struct Draft {
    pub kind: Kind,
    /// The number or the name of the one that it replaces.
    pub replaces: Option<String>,
    /// By default, that of the one that it replaces.
    pub name: Option<String>,
    pub text: String,
    /// The one that its author saw.
    pub revision: Option<i64>,
}

pub(crate) enum Saved {
    Written(Box<Definition>, Vec<String>),
    /// All that is wrong with it.
    Refused(Vec<Error>),
    /// With the revision that it has now.
    Stale(i64),
}

/// Where a draft would go.
pub(crate) struct Place {
    pub(super) name: String,
    pub(super) path: PathBuf,
    pub(super) earlier: Option<Definition>,
}

impl Engine {
    async fn replaced_by(&self, draft: &Draft) -> Result<Option<Definition>> {
        let (kind, reference) = (draft.kind, draft.replaces.clone());
        self.aside(move |engine| reference.map(|reference| engine.definition(kind, &reference)).transpose()).await
    }

    /// What a save would find. A lack of rights is an error, and no finding.
    pub(crate) async fn examine(&self, draft: &Draft) -> Result<(Place, Findings)> {
        self.examine_against(draft, self.replaced_by(draft).await?).await
    }

    async fn examine_against(&self, draft: &Draft, earlier: Option<Definition>) -> Result<(Place, Findings)> {
        let old = earlier.as_ref().map(|earlier| &*earlier.card);
        let name = draft.name.clone().or(old.map(|card| card.name.clone())).unwrap_or_default();
        let path = match old {
            Some(old) if old.name == name => old.path.clone(),
            Some(old) => self.renamed_path(old, &name)?,
            None => self.0.project.path_for(draft.kind, &name)?,
        };
        let card = Card::of(draft.kind, &path, draft.text.as_bytes());
        let (text, replaced) = (draft.text.clone(), earlier.clone());
        let findings = self.aside(move |engine| engine.check_draft(&card, &text, replaced.as_ref())).await?;
        match findings.errors.iter().find(|error| error.kind() == ErrorKind::Denied) {
            Some(denial) => Err(denial.clone()),
            None => Ok((Place { name, path, earlier }, findings)),
        }
    }

    pub(crate) async fn save(&self, draft: Draft) -> Result<Saved> {
        let (kind, _lock) = (draft.kind, self.0.catalog.lock_edits().await?);
        let earlier = self.replaced_by(&draft).await?;
        if let Some(earlier) =
            earlier.as_ref().filter(|own| draft.revision.is_some_and(|seen| seen != own.entry.revision))
        {
            return Ok(Saved::Stale(earlier.entry.revision));
        }
        let (Place { name, path, earlier }, findings) = self.examine_against(&draft, earlier).await?;
        let old = earlier.as_ref().map(|earlier| &*earlier.card);
        if !findings.errors.is_empty() {
            return Ok(Saved::Refused(findings.errors));
        }
        // The check takes a while, and an editor takes no lock.
        if let Some(earlier) = earlier.as_ref().filter(|_| draft.revision.is_some())
            && Card::read(kind, &earlier.card.path).0.hash != earlier.card.hash
        {
            return Ok(Saved::Stale(earlier.entry.revision + 1));
        }
        self.note_saver(kind, &name, old.map(|card| card.name.as_str()))?;
        write_file(&path, &draft.text).await?;
        old.filter(|old| old.path != path).map_or(Ok(()), |old| remove(&old.path))?;
        let saved =
            self.aside(move |engine| Ok(engine.all_definitions(kind)?.into_iter().find(|own| own.card.name == name)));
        let saved = saved.await?.ok_or_else(|| Error::conflict("the file was removed as soon as it was saved"))?;
        Ok(Saved::Written(Box::new(saved), findings.warnings))
    }

    pub(super) fn note_saver(&self, kind: Kind, name: &str, earlier: Option<&str>) -> Result<()> {
        self.0.catalog.note_saver(kind, name, earlier, self.0.caller.as_ref().map(|caller| caller.name.as_str()))
    }

    fn renamed_path(&self, old: &Card, name: &str) -> Result<PathBuf> {
        if old.kind == Kind::Model {
            return Err(
                Error::invalid("a model cannot be renamed: its objects and secrets go by its name").in_field("name")
            );
        }
        self.check_unused(old)?;
        let fresh = self.0.project.path_for(old.kind, name)?;
        Ok(old.path.with_file_name(fresh.file_name().unwrap_or_default()))
    }

    /// Removes its file, and keeps its text and its history in the catalog. Its tables stay.
    pub(crate) async fn delete(&self, kind: Kind, reference: String) -> Result<()> {
        let _lock = self.0.catalog.lock_edits().await?;
        self.aside(move |engine| engine.archive(&engine.definition(kind, &reference)?)).await
    }

    pub(super) fn archive(&self, definition: &Definition) -> Result<()> {
        let Definition { card, entry, owner } = definition;
        self.check_unused(card)?;
        let archive = Archive {
            id: definition.id(),
            owner: owner.clone(),
            text: Card::read(card.kind, &card.path).1.text.clone(),
        };
        remove(&card.path)?;
        if let Some(folder) = card.path.parent().filter(|_| card.kind == Kind::Model) {
            // One that still holds a script, or anything else, stays.
            std::fs::remove_dir(folder).ok();
        }
        self.0.catalog.archive(entry.key, &archive)
    }

    /// Sets or removes entries of one section of `lineal.yaml`.
    pub(crate) async fn change_settings<'k>(
        &self,
        section: &str,
        entries: impl IntoIterator<Item = (&'k str, Option<serde_json::Value>)>,
    ) -> Result<()> {
        self.write_settings(&self.0.catalog.lock_edits().await?, section, entries).await
    }

    pub(super) async fn write_settings<'k>(
        &self,
        _: &EditLock,
        section: &str,
        entries: impl IntoIterator<Item = (&'k str, Option<serde_json::Value>)>,
    ) -> Result<()> {
        let path = self.0.project.path_of_settings()?;
        let mut text =
            if path.exists() { Source::read(&path, |_| encoding_rs::UTF_8)?.text.clone() } else { String::new() };
        for (key, value) in entries {
            text = with_entry(&text, section, key, value.as_ref())?;
        }
        Settings::parse(Source::new("lineal.yaml", &text))?;
        write_file(&path, &text).await
    }

    fn check_unused(&self, card: &Card) -> Result<()> {
        let is_it = |action: &Action| match action {
            Action::Transform(name) | Action::Model(name) | Action::Graph { name, .. } => {
                action.kind() == card.kind.as_str() && (card.is_named(name) || card.path.ends_with(name.as_str()))
            }
            Action::Compute { .. } => false,
        };
        let pipelines = self.0.project.pipeline_files()?.into_iter().flat_map(|path| Pipeline::read(&path));
        let users: Vec<_> =
            pipelines.filter(|own| own.steps.iter().any(|step| is_it(&step.action))).map(|own| own.name).collect();
        match users.is_empty() {
            true => Ok(()),
            false => {
                Err(Error::conflict(format!("`{}` is a step of these pipelines: {}", card.name, users.join(", "))))
            }
        }
    }
}

/// Replaces it whole or not at all.
pub(crate) async fn write_file(path: &Path, text: &str) -> Result<()> {
    let mut file = StagedFile::acquire(StagedFile::resolve(path, true)?).await?;
    file.begin()?;
    file.write_all(text.as_bytes()).map_err(|cause| Error::io("write", path, cause))?;
    StagedFile::publish(vec![file])
}

fn remove(path: &Path) -> Result<()> {
    std::fs::remove_file(path).map_err(|cause| Error::io("remove", path, cause))
}
