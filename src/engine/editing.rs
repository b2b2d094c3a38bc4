//! Saving and deleting definitions. A file is written only if the project, with it, would pass `check` for it.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::definitions::Definition;
use super::{Engine, Findings};
use crate::access::Role;
use crate::error::{Error, ErrorKind, Result, Source};
use crate::lineage::Definitions;
use crate::planner::transforms::Transforms;
use crate::planner::{graph, models};
use crate::project::definitions::{Card, Kind};
use crate::project::models::Model;
use crate::project::params::Given;
use crate::project::pipelines::{Action, Pipeline};
use crate::project::transforms::Transform;
use crate::project::{Settings, with_entry};
use crate::storage::{Archive, StagedFile};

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

impl Engine {
    pub(crate) async fn save(&self, draft: Draft) -> Result<Saved> {
        let (kind, _lock) = (draft.kind, self.0.catalog.lock_edits().await?);
        let (reference, project) = (draft.replaces.clone(), &self.0.project);
        let find = move |engine: &Self| reference.map(|reference| engine.definition(kind, &reference)).transpose();
        let earlier = self.aside(find).await?;
        if let Some(earlier) =
            earlier.as_ref().filter(|own| draft.revision.is_some_and(|seen| seen != own.entry.revision))
        {
            return Ok(Saved::Stale(earlier.entry.revision));
        }
        let old = earlier.as_ref().map(|earlier| &*earlier.card);
        let name = draft.name.or(old.map(|card| card.name.clone())).unwrap_or_default();
        let path = match old {
            Some(old) if old.name == name => old.path.clone(),
            Some(old) => self.renamed_path(old, &name)?,
            None => project.path_for(kind, &name)?,
        };
        let card = Card::of(kind, &path, draft.text.as_bytes());
        let (text, replaced) = (draft.text.clone(), earlier.clone());
        let findings = self.aside(move |engine| engine.check_draft(&card, &text, replaced.as_ref())).await?;
        if let Some(denial) = findings.errors.iter().find(|error| error.kind() == ErrorKind::Denied) {
            return Err(denial.clone());
        }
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
        let (path, _lock) = (self.0.project.path_of_settings()?, self.0.catalog.lock_edits().await?);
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

    fn check_draft(&self, card: &Card, text: &str, earlier: Option<&Definition>) -> Result<Findings> {
        let (noun, all) = (card.kind.as_str(), self.all_definitions(card.kind)?);
        let mut others = all.iter().filter(|other| earlier.is_none_or(|earlier| earlier.entry.key != other.entry.key));
        if others.clone().any(|other| other.card.is_named(&card.name)) {
            return Err(Error::conflict(format!("there already is a {noun} named `{}`", card.name)).in_field("name"));
        }
        if text.len() as u64 > Source::MAX_BYTES {
            return Err(Error::invalid("the text is larger than 16 MiB, the limit for a definition").in_field("text"));
        }
        let source = Source::new(self.0.project.file_name(&card.path), text.trim_start_matches('\u{feff}'));
        let checked = match card.kind {
            Kind::Transform => {
                self.check_transform_draft(&card.path, &source, earlier.map(|own| own.card.path.as_path()))
            }
            Kind::Pipeline => self.check_pipeline_draft(Pipeline::parse(&card.name, &source)),
            Kind::Model => self
                .check_model_draft(card, Model::parse(&card.path, source), earlier.is_none())
                .map_err(|error| in_setting(error, text)),
            Kind::Graph => self.check_graph_draft(text),
        };
        let mut findings = checked.unwrap_or_else(|error| Findings { errors: vec![error], ..Findings::default() });
        let is_given_away =
            card.owner != earlier.and_then(|earlier| earlier.card.owner.clone()) && !self.owns(card.owner.as_ref());
        if is_given_away && self.users().all()?.iter().any(|user| Some(&user.name) == card.owner.as_ref()) {
            return Err(Error::denied("only an admin gives a definition to another user").in_field("owner"));
        }
        if let Some(id) = card.id.filter(|id| earlier.is_none_or(|earlier| earlier.id() != *id))
            && (!(0..1_000_000).contains(&id) || others.any(|other| other.id() == id))
        {
            let message = format!("an `id` is a number below 1000000 that no other {noun} has, unlike {id}");
            findings.errors.push(Error::invalid(message).in_field("id"));
        }
        Ok(findings)
    }

    /// `earlier` is the file that it replaces.
    pub(super) fn check_transform_draft(
        &self,
        path: &Path,
        source: &std::sync::Arc<Source>,
        earlier: Option<&Path>,
    ) -> Result<Findings> {
        let (name, mut files) = (Kind::Transform.name_of(path), self.0.project.transform_files()?);
        files.retain(|file| file != path && Some(file.as_path()) != earlier);
        files.push(path.to_owned());
        let read = |file: &Path| if file == path { Transform::parse(&name, source) } else { Transform::read(file) };
        let snapshot = self.0.snapshot();
        let names = self.0.names(&snapshot);
        let transforms = Transforms::of(&files, read, &Given::default(), &names)?;
        // First, because the fault of a transform that it reads would be told.
        let own = transforms.nodes.iter().filter(|node| node.path == path);
        own.flat_map(|node| node.reads.iter().chain([&node.target])).try_for_each(|table| names.check_table(table))?;
        let mut findings = self.check_transforms(transforms, &[&name])?;
        findings.errors = findings.errors.into_iter().map(|error| error.in_field("query")).collect();
        Ok(findings)
    }

    fn check_pipeline_draft(&self, pipeline: Result<Pipeline>) -> Result<Findings> {
        let (pipeline, snapshot) = (pipeline?, self.0.snapshot());
        // The parameters of a graph can name any file, and its SQL is held to no grant.
        if let Some(step) = pipeline.steps.iter().find(|step| matches!(step.action, Action::Graph { .. })) {
            self.0
                .caller
                .iter()
                .try_for_each(|caller| caller.check_role(Role::Admin))
                .map_err(|error| step.blame(error))?;
        }
        // A pipeline gives its steps their defaults, and keeps them from being deleted.
        for kind in [Kind::Transform, Kind::Model] {
            let others = self.all_definitions(kind)?.into_iter().filter(|known| !self.owns(known.owner.as_ref()));
            let others: HashSet<String> = others.map(|other| other.card.name.to_lowercase()).collect();
            for step in pipeline.steps.iter().filter(|step| step.action.kind() == kind.as_str()) {
                if let Action::Transform(name) | Action::Model(name) = &step.action
                    && others.contains(&name.to_lowercase())
                {
                    return Err(
                        step.blame(Error::denied(format!("the {} `{name}` belongs to another user", kind.as_str())))
                    );
                }
            }
        }
        let project = Definitions::of_project(&self.0.names(&snapshot).as_owner())?;
        Ok(self.check_pipeline(Ok(pipeline), &Given::default(), &project))
    }

    fn check_model_draft(&self, card: &Card, model: Result<Model>, is_new: bool) -> Result<Findings> {
        let (model, snapshot) = (model?, self.0.snapshot());
        let names = self.0.names(&snapshot);
        if let Some(caller) = names.caller {
            caller.check_project("write a model")?;
            caller.check_table(&model.table())?;
            // A script that was left behind would become the caller's.
            (is_new && model.script.is_some()).then(|| caller.check_role(Role::Admin)).transpose()?;
        }
        card.schedule.clone()?;
        let project = Definitions::of_project(&names.as_owner())?;
        self.model_plans(&model, models::declare(&model, &project.names(&names))?).map(|_| Findings::default())
    }

    fn check_graph_draft(&self, text: &str) -> Result<Findings> {
        let super::Environment { project, dialect, connections, .. } = &*self.0;
        let failed = |cause| Error::io("write in", &project.root, cause);
        let mut file =
            tempfile::Builder::new().prefix(".draft").suffix(".grf").tempfile_in(&project.root).map_err(failed)?;
        file.write_all(text.as_bytes()).map_err(failed)?;
        match graph::compile(file.path(), &Default::default(), &project.root, dialect, &self.vault(), connections) {
            Err(error) if graph::lacks_parameter(&error) => Ok(Findings {
                warnings: vec!["it was not checked, because it needs parameters".to_owned()],
                ..Findings::default()
            }),
            job => {
                let job =
                    job.and_then(|job| self.explain(&job).map(|_| job)).map_err(|error| error.in_field("text"))?;
                Ok(Findings { warnings: job.warnings, ..Findings::default() })
            }
        }
    }
}

/// Names the top-level setting of the YAML in whose lines the error lies.
fn in_setting(error: Error, yaml: &str) -> Error {
    let lines = yaml.lines().take(error.span().map_or(0, crate::Span::line));
    let settings = lines.filter(|line| line.starts_with(char::is_alphabetic)).filter_map(|line| line.split_once(':'));
    settings.last().into_iter().fold(error, |error, (setting, _)| error.in_field(setting))
}

/// Replaces it whole or not at all.
pub(crate) async fn write_file(path: &Path, text: &str) -> Result<()> {
    let mut file = StagedFile::acquire(StagedFile::resolve(path, true)?).await?;
    file.begin(false)?;
    file.write_all(text.as_bytes()).map_err(|cause| Error::io("write", path, cause))?;
    StagedFile::publish(vec![file])
}

fn remove(path: &Path) -> Result<()> {
    std::fs::remove_file(path).map_err(|cause| Error::io("remove", path, cause))
}
