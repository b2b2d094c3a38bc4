//! Checks a definition that is not on disk yet, as part of the project and with its author's rights.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::definitions::Definition;
use super::{Engine, Findings};
use crate::access::Role;
use crate::error::{Error, Result, Source, shown_path};
use crate::lineage::Definitions;
use crate::planner::sql::Names;
use crate::planner::transforms::Transforms;
use crate::planner::{graph, models};
use crate::project::definitions::{Card, Kind};
use crate::project::models::Model;
use crate::project::params::Given;
use crate::project::pipelines::{Action, Pipeline};
use crate::project::transforms::Transform;

impl Engine {
    pub(super) fn check_draft(&self, card: &Card, text: &str, earlier: Option<&Definition>) -> Result<Findings> {
        let (noun, all) = (card.kind.as_str(), self.all_definitions(card.kind)?);
        let mut others = all.iter().filter(|other| earlier.is_none_or(|earlier| earlier.entry.key != other.entry.key));
        if others.clone().any(|other| other.card.is_named(&card.name)) {
            return Err(Error::conflict(format!("there already is a {noun} named `{}`", card.name)).in_field("name"));
        }
        if card.kind == Kind::Transform
            && card.name == "runs"
            && earlier.is_none_or(|earlier| earlier.card.name != card.name)
        {
            return Err(
                Error::invalid("`runs` is the route of all transforms' history; choose another name").in_field("name")
            );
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
            Kind::Graph => self.check_graph_draft(text, &source),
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
        source: &Arc<Source>,
        earlier: Option<&Path>,
    ) -> Result<Findings> {
        let (name, snapshot) = (Kind::Transform.name_of(path), self.0.snapshot());
        let names = self.0.names(&snapshot);
        let transforms = with_draft(path, source, earlier, &names)?;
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

    fn check_graph_draft(&self, text: &str, source: &Arc<Source>) -> Result<Findings> {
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
                let in_draft =
                    |error: Error| match error.span().and_then(|span| span.range_in(&shown_path(file.path()))) {
                        Some(range) => error.without_place().at(&source.span(range)).in_field("text"),
                        None => error.in_field("text"),
                    };
                let job = job.and_then(|job| self.explain(&job).map(|_| job)).map_err(in_draft)?;
                Ok(Findings { warnings: job.warnings, ..Findings::default() })
            }
        }
    }
}

/// The project's transforms, with this one in the file `path`, and without the file `earlier`.
pub(super) fn with_draft(
    path: &Path,
    source: &Arc<Source>,
    earlier: Option<&Path>,
    names: &Names<'_>,
) -> Result<Transforms> {
    let (name, mut files) = (Kind::Transform.name_of(path), names.project.transform_files()?);
    files.retain(|file| file != path && Some(file.as_path()) != earlier);
    files.push(path.to_owned());
    let read = |file: &Path| if file == path { Transform::parse(&name, source) } else { Transform::read(file) };
    Transforms::of(&files, read, &Given::default(), names)
}

/// Names the top-level setting of the YAML in whose lines the error lies.
fn in_setting(error: Error, yaml: &str) -> Error {
    let lines = yaml.lines().take(error.span().map_or(0, crate::Span::line));
    let settings = lines.filter(|line| line.starts_with(char::is_alphabetic)).filter_map(|line| line.split_once(':'));
    settings.last().into_iter().fold(error, |error, (setting, _)| error.in_field(setting))
}
