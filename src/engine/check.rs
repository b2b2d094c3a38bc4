//! Finds what is wrong in a project without running anything.

use std::collections::{BTreeMap, HashSet};

use super::{Engine, on_deep_stack};
use crate::error::{At, Error, Result, shown_path};
use crate::exec;
use crate::job::Job;
use crate::lineage::{Definitions, Graph, cursor_warning};
use crate::planner::flows::FlowPlan;
use crate::planner::models;
use crate::planner::sql::Names;
use crate::planner::transforms::{Blank, Declared, Transforms, evolved, plan_check};
use crate::planner::{graph, in_parallel};
use crate::project::Dataset;
use crate::project::definitions::Kind;
use crate::project::params::Given;
use crate::project::pipelines::Pipeline;

/// What [`Engine::check`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// How many graphs, transforms, models, pipelines and flows it looked at.
    pub definitions: usize,
    /// What would make a run fail.
    pub errors: Vec<Error>,
    /// What may give a result that is not meant.
    pub warnings: Vec<String>,
}

impl Findings {
    /// A transform's fault is told once, however many pipelines run it.
    fn add(&mut self, Self { definitions, mut errors, mut warnings }: Self) {
        let known: HashSet<String> = self.errors.iter().map(ToString::to_string).chain(self.warnings.clone()).collect();
        errors.retain(|error| !known.contains(&error.to_string()));
        warnings.retain(|warning| !known.contains(warning));
        self.definitions += definitions;
        self.errors.extend(errors);
        self.warnings.extend(warnings);
    }
}

/// The outcome of trying one connection.
#[derive(Debug)]
#[non_exhaustive]
pub struct ConnectionReport {
    /// As `lineal.yaml` has it.
    pub name: String,
    /// What answered, or why nothing did.
    pub answer: Result<String>,
}

impl Engine {
    /// Type-checks what [`Engine::compile_all`] would compile. No target stands for the whole project.
    pub fn check(&self, targets: &[&str], parameters: &BTreeMap<String, String>) -> Result<Findings> {
        let given = Given::texts(parameters);
        if let Some(path) = self.flow_among(targets) {
            return on_deep_stack(|| Ok(self.check_flow_file(&path)));
        }
        if let Some(path) = on_deep_stack(|| self.pipeline_among(targets))? {
            return on_deep_stack(|| {
                let project = Definitions::of_project(&self.0.names(&self.0.snapshot()))?;
                Ok(self.check_pipeline(Pipeline::read(&path), &given, &project))
            });
        }
        let job = self.compile_all(targets, parameters)?;
        if targets.is_empty() || job.has_transforms() {
            return on_deep_stack(|| self.check_transforms(self.transforms_with(&given)?, targets));
        }
        // Optimising finds what lowering alone does not, such as a type error in a query.
        let mut errors = Vec::from_iter(self.explain(&job).err());
        let (snapshot, project) = (self.0.snapshot(), &self.0.project);
        let files = job.steps.iter().flat_map(|step| &step.sinks).filter_map(|sink| sink.target.file());
        let table = job.model.as_ref().map(|model| Dataset::Table(model.table()));
        let written: Vec<Dataset> =
            files.map(|file| Dataset::File(project.file_name(&file.path))).chain(table).collect();
        errors.extend(on_deep_stack(|| {
            violations_in(
                &written,
                Some(&job).filter(|job| job.model.is_none()),
                self.transforms()?,
                &self.0.names(&snapshot),
            )
        })?);
        Ok(Findings { definitions: 1, errors, warnings: job.warnings })
    }

    /// Tries each connection of `lineal.yaml`.
    pub async fn check_connections(&self) -> Result<Vec<ConnectionReport>> {
        let connections = &self.0.connections;
        let probe = |name: String| async move {
            let answer = async { connections.get(&name)?.probe().await }.await;
            ConnectionReport { name, answer }
        };
        Ok(futures::future::join_all(connections.names()?.into_iter().map(probe)).await)
    }

    pub(super) fn check_transforms(&self, transforms: Transforms, selectors: &[&str]) -> Result<Findings> {
        let (snapshot, chosen, mut findings) = (self.0.snapshot(), transforms.select(selectors)?, Findings::default());
        let definitions = Definitions::plan(transforms, selectors, &self.0.names(&snapshot))?;
        let names = definitions.names(&self.0.names(&snapshot));
        let all: Vec<_> = definitions.transforms.nodes.iter().zip(&definitions.outcomes).zip(chosen).collect();
        let each = in_parallel(&all, |&((node, outcome), is_chosen)| -> Result<Findings> {
            let mut own = Findings::default();
            // With no selector, the pipeline's own check tells this.
            if let Some(template) = node.template.as_ref().filter(|_| is_chosen && !selectors.is_empty())
                && let Some((field, pipeline)) = template.missing_field.as_ref().zip(template.pipeline.as_ref())
            {
                let message = format!("no compute step of the pipeline `{}` makes `ctx.{field}`", pipeline.name);
                own.errors.push(template.written.span().error(message));
            }
            match outcome {
                Some(Ok(_)) if is_chosen => {
                    self.check_declared(&Declared::of(&node.transform.clone()?, &names)?, &names, &mut own)?
                }
                Some(Err(error)) if names.sees(&Dataset::Table(node.target.clone())) => own.errors.push(error.clone()),
                Some(Err(_)) => {
                    own.errors.push(Error::invalid("it depends on a broken transform, in a schema without a grant"))
                }
                None if is_chosen => {
                    own.warnings.push(format!("`{}` was not checked, because what it reads has errors", node.name))
                }
                _ => {}
            }
            Ok(own)
        });
        for own in each {
            let Findings { errors, warnings, .. } = own?;
            findings.errors.extend(errors);
            findings.warnings.extend(warnings);
        }
        let written: Vec<Dataset> = all
            .iter()
            .filter(|(_, is_chosen)| *is_chosen)
            .map(|((node, _), _)| Dataset::Table(node.target.clone()))
            .collect();
        findings.definitions = written.len();
        if selectors.is_empty() {
            self.check_the_rest(&definitions, &names, &mut findings)?;
        } else {
            findings.errors.extend(violations_in(
                &written,
                None,
                definitions.transforms,
                &self.0.names(&snapshot).as_owner(),
            )?);
        }
        Ok(findings)
    }

    /// Graphs, models, pipelines, flows, `lineal.yaml` and stored views.
    fn check_the_rest(&self, definitions: &Definitions, names: &Names<'_>, findings: &mut Findings) -> Result<()> {
        for (path, job) in &definitions.graphs {
            if job.as_ref().is_err_and(graph::lacks_parameter) {
                findings.warnings.push(format!(
                    "{} was not checked, because it needs parameters; name it, and give them with -p",
                    shown_path(path)
                ));
                continue;
            }
            findings.definitions += 1;
            findings.errors.extend(job.as_ref().map_err(Clone::clone).and_then(|job| self.explain(job)).err());
            findings.warnings.extend(job.iter().flat_map(|job| job.warnings.clone()));
        }
        for (_, model) in &definitions.models {
            findings.definitions += 1;
            let plans = |model| self.model_plans(model, models::declare(model, names)?);
            findings.errors.extend(model.as_ref().map_err(Clone::clone).and_then(plans).err());
        }
        for path in names.project.pipeline_files()? {
            let is_alone = names.project.pipeline(&Kind::Pipeline.name_of(&path));
            let own = self.check_pipeline(is_alone.and_then(|_| Pipeline::read(&path)), &Given::default(), definitions);
            findings.add(own);
        }
        let mut flow_names = BTreeMap::new();
        for (path, plan) in &definitions.flows {
            findings.add(self.check_flow(plan));
            if let Ok(FlowPlan { flow, .. }) = plan
                && let Some(other) = flow_names.insert(&flow.name, path)
            {
                let message = format!("{} and {} are both named `{}`", shown_path(other), shown_path(path), flow.name);
                findings
                    .errors
                    .push(Error::invalid(message).with_hint("a flow's positions and its group go by its name"));
            }
        }
        self.check_cards(findings)?;
        let graph = Graph::of(definitions, names)?;
        for (_, error) in graph.violations(definitions) {
            if findings.errors.iter().all(|known| !error.message().ends_with(known.message())) {
                findings.errors.push(error);
            }
        }
        findings.warnings.extend(graph.stale_tables(names.snapshot)?);
        Ok(())
    }

    /// Numbers that two definitions have, and the schedules of models. Neither stops a run.
    fn check_cards(&self, findings: &mut Findings) -> Result<()> {
        for kind in Kind::SCHEDULED {
            let (noun, mut ids) = (kind.as_str(), BTreeMap::new());
            for card in self.0.project.cards(kind)? {
                if let Some((id, other)) = card.id.and_then(|id| Some((id, ids.insert(id, card.name.clone())?))) {
                    findings.warnings.push(format!("the {noun}s `{other}` and `{}` both have the id {id}", card.name));
                }
                if kind == Kind::Pipeline && self.pipeline_among(&[&card.name]).is_ok_and(|found| found.is_none()) {
                    let (name, path) = (&card.name, self.0.project.file_name(&card.path));
                    findings
                        .warnings
                        .push(format!("`lineal run {name}` runs another definition; give the pipeline as {path}"));
                }
                if let (Kind::Model, Err(error)) = (kind, &card.schedule) {
                    findings.warnings.push(format!("the model `{}` is not scheduled: {error}", card.name));
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_declared(&self, declared: &Declared, names: &Names<'_>, findings: &mut Findings) -> Result<()> {
        let transform = &declared.transform;
        let checks = transform.header.checks.iter().map(|check| plan_check(transform, check, names));
        for plan in [Ok(declared.plan.clone())].into_iter().chain(checks) {
            findings
                .errors
                .extend(plan.and_then(|plan| exec::explain_plan(&plan, &self.0.sessions)).at(&transform.span()).err());
        }
        // What makes a cursor unsafe may lie in a view, which an outline does not show.
        let whole = transform
            .header
            .cursor
            .as_ref()
            .and_then(|_| Declared::of(transform, &Names { outline: None, ..names.clone() }).ok());
        findings.warnings.extend(cursor_warning(whole.as_ref().unwrap_or(declared)));
        let goes_on = transform.header.materialize.goes_on();
        if let Some(held) = names.snapshot.table(&transform.target)?.filter(|held| goes_on && held.rows() > 0) {
            findings.warnings.extend(evolved(&held, declared, &Blank::default()).err().map(|drift| drift.to_string()));
        }
        Ok(())
    }
}

/// The forbidden tags that reach these datasets.
fn violations_in(
    written: &[Dataset],
    graph: Option<&Job>,
    transforms: Transforms,
    names: &Names<'_>,
) -> Result<Vec<Error>> {
    let forbids =
        transforms.nodes.iter().flat_map(|node| &node.transform).any(|transform| !transform.header.forbid.is_empty());
    if !forbids && names.project.settings().unwrap_or_default().tags.is_empty() {
        return Ok(Vec::new());
    }
    let mut definitions = Definitions::plan(transforms, &[], names)?;
    graph.into_iter().for_each(|job| definitions.put_graph(job.clone(), names.project));
    let graph = Graph::of(&definitions, names)?;
    let is_wanted = |dataset: &Dataset| written.iter().any(|own| graph.is_same(own, dataset));
    Ok(graph
        .violations(&definitions)
        .into_iter()
        .filter(|(dataset, _)| dataset.is_none_or(is_wanted))
        .map(|(_, error)| error)
        .collect())
}
