//! Plans all the definitions of a project, each against the columns that the others declare.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::computes;
use super::work::Work;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::planner::flows::FlowPlan;
use crate::planner::models;
use crate::planner::pipelines::plan_computes;
use crate::planner::sql::{Names, Outline, Staged};
use crate::planner::transforms::{Declared, Node, Outcomes, Transforms};
use crate::planner::{graph, in_parallel};
use crate::project::flows::{Flow, Presets};
use crate::project::models::Model;
use crate::project::pipelines::{Action, Pipeline};
use crate::project::{Project, TableName};
use crate::storage::Vault;

/// All of a project's definitions, planned in outline.
pub(crate) struct Definitions {
    pub graphs: Vec<(PathBuf, Result<Job>)>,
    pub models: Vec<(PathBuf, Result<Model>)>,
    pub flows: Vec<(PathBuf, Result<FlowPlan>)>,
    pub transforms: Transforms,
    pub outcomes: Outcomes<Arc<Work>>,
    staged: Staged,
    outline: Outline,
}

impl Definitions {
    /// Only the chosen transforms, and what they read, are planned.
    pub fn plan(mut transforms: Transforms, selectors: &[&str], names: &Names<'_>) -> Result<Self> {
        let vault = Vault::of(&names.snapshot.catalog);
        let compile = |path: &PathBuf| {
            (
                path.clone(),
                graph::compile(path, &BTreeMap::new(), &names.project.root, names.dialect, &vault, names.connections),
            )
        };
        let graphs = in_parallel(&names.project.graph_files()?, compile);
        let outline = Outline::with_outputs_of(graphs.iter().filter_map(|(_, job)| job.as_ref().ok()), names.project);
        let trace = |node: &Node, declared: Declared| Arc::new(Work::of_declared(node, &declared, names.project));
        let models: Vec<_> =
            names.project.model_files()?.into_iter().map(|path| (path.clone(), Model::read(&path))).collect();
        let plan_flow = |path: PathBuf| {
            let plan =
                Flow::read(&path, Presets::Optional, names.project).and_then(|flow| FlowPlan::of(flow, names.dialect));
            (path, plan)
        };
        let mut flows: Vec<_> = names.project.flow_files()?.into_iter().map(plan_flow).collect();
        refuse_namesakes(&mut flows, names.project);
        let mut of_flows = names.staged.clone();
        for table in flows.iter().flat_map(|flow| &flow.1).flat_map(FlowPlan::new_tables) {
            if names.stored(&table.name)?.is_none() {
                of_flows.insert(table.name.clone(), Arc::new(table));
            }
        }
        let (names, chosen) =
            (Names { outline: Some(&outline), staged: &of_flows, ..names.clone() }, transforms.select(selectors)?);
        type_contexts(&mut transforms, &models, &names);
        let (outcomes, staged) = declare_all(&transforms, &chosen, &models, &names, trace);
        Ok(Self { graphs, models, flows, transforms, outcomes, staged, outline })
    }

    pub fn of_project(names: &Names<'_>) -> Result<Self> {
        Self::plan(Transforms::load(names)?, &[], names)
    }

    /// Takes a graph as its caller has compiled it, with parameters.
    pub fn put_graph(&mut self, job: Job, project: &Project) {
        self.graphs.retain(|(path, _)| project.file_name(path) != job.name);
        self.graphs.push((project.root.join(&job.name), Ok(job)));
    }

    /// The names as they are once everything has run.
    pub fn names<'n>(&'n self, names: &Names<'n>) -> Names<'n> {
        Names { staged: &self.staged, outline: Some(&self.outline), views: Vec::new(), inputs: &[], ..*names }
    }

    pub(super) fn works(&self, names: &Names<'_>) -> Result<Vec<Arc<Work>>> {
        let (names, mut works) = (self.names(names), Vec::new());
        for (path, job) in &self.graphs {
            match job {
                Ok(job) => works.extend(Work::of_graph(job, names.project).into_iter().map(Arc::new)),
                Err(error) => works.push(Arc::new(Work::of_broken_graph(
                    path,
                    error,
                    names.project,
                    &Vault::of(&names.snapshot.catalog),
                ))),
            }
        }
        let transforms: Vec<_> = self.transforms.nodes.iter().zip(&self.outcomes).collect();
        let mut traced = in_parallel(&transforms, |(node, outcome)| Work::of_node(node, outcome.as_ref(), &names));
        let computes = self.computes(&mut traced, &names)?;
        works.extend(traced.into_iter().chain(computes.into_iter().map(Arc::new)));
        for (path, model) in &self.models {
            let declared = model.as_ref().map_err(Clone::clone).and_then(|model| models::declare(model, &names));
            works.push(Arc::new(Work::of_model(path, model.as_ref().ok(), &declared, &names)?));
        }
        works.extend(self.flows.iter().map(|(path, plan)| match plan {
            Ok(plan) => Arc::new(Work::of_flow(plan, names.project)),
            Err(error) => Arc::new(Work::of_broken_flow(path, error, names.project)),
        }));
        let written: BTreeSet<&TableName> = self.transforms.nodes.iter().map(|node| &node.target).collect();
        for name in names.snapshot.names()?.iter().filter(|name| !written.contains(name)) {
            works.extend(Work::of_view(&*names.existing(name)?, &names).map(Arc::new));
        }
        Ok(works)
    }

    /// Also links each of the `traced` transforms to the steps whose fields it names.
    fn computes(&self, traced: &mut [Arc<Work>], names: &Names<'_>) -> Result<Vec<Work>> {
        let (mut all, nodes) = (Vec::new(), self.transforms.nodes.iter().enumerate());
        let templates: BTreeMap<_, _> = nodes
            .filter_map(|(position, node)| Some((node.name.to_lowercase(), (position, node.template.as_ref()?))))
            .collect();
        for path in names.project.pipeline_files()? {
            let pipeline = Pipeline::read(&path);
            let (works, makers) = computes::works_of(&path, &pipeline, names);
            for step in pipeline.iter().flat_map(|pipeline| &pipeline.steps) {
                if let Action::Transform(name) = &step.action
                    && let Some((position, template)) = templates.get(&name.to_lowercase())
                {
                    Arc::make_mut(&mut traced[*position]).mentions.extend(makers.of(template.written.texts()));
                }
            }
            all.extend(works);
        }
        Ok(all)
    }
}

/// Models and transforms may read each other. Each round declares at least one more model of a chain.
fn declare_all<T: Send + Sync>(
    transforms: &Transforms,
    chosen: &[bool],
    models: &[(PathBuf, Result<Model>)],
    names: &Names<'_>,
    keep: impl Fn(&Node, Declared) -> T + Sync,
) -> (Outcomes<T>, Staged) {
    let with_given = |made: Staged| names.staged.clone().into_iter().chain(made).collect::<Staged>();
    let (mut made, mut rounds) = (with_given(tables_of(models, names)), 0..=models.len());
    loop {
        let (outcomes, staged) = transforms.declare(chosen, &Names { staged: &made, ..names.clone() }, &keep);
        let next = with_given(tables_of(models, &Names { staged: &staged, ..names.clone() }));
        if next == made || rounds.next().is_none() {
            return (outcomes, staged);
        }
        made = next;
    }
}

/// Gives the `ctx` fields of transforms the types that their pipelines make. Compute steps may in turn read such
/// transforms, so it goes on until no type is new.
fn type_contexts(transforms: &mut Transforms, models: &[(PathBuf, Result<Model>)], names: &Names<'_>) {
    let reads_context =
        |node: &Node| node.template.as_ref().is_some_and(|template| !template.values.context.is_empty());
    let (names, all) = (names.as_owner(), vec![true; transforms.nodes.len()]);
    for _ in 0..transforms.nodes.iter().filter(|node| reads_context(node)).count() {
        let staged = declare_all(transforms, &all, models, &names, |_, _| ()).1;
        let (names, mut known, mut is_settled) = (Names { staged: &staged, ..names.clone() }, BTreeMap::new(), true);
        for node in transforms.nodes.iter_mut().filter(|node| reads_context(node) && node.transform.is_ok()) {
            let Some((pipeline, template)) = node.template.as_mut().and_then(|own| Some((own.pipeline.clone()?, own)))
            else {
                continue;
            };
            if template.learn(known.entry(pipeline.name.clone()).or_insert_with(|| plan_computes(&pipeline, &names).1))
            {
                (node.transform, is_settled) = (template.filled(names.connections).map(Arc::new), false);
            }
        }
        if is_settled {
            return;
        }
    }
}

/// Of the models whose columns are known without a run.
fn tables_of(all: &[(PathBuf, Result<Model>)], names: &Names<'_>) -> Staged {
    let plain = all.iter().filter_map(|(_, model)| model.as_ref().ok().filter(|model| model.script.is_none()));
    plain
        .filter_map(|model| models::declare(model, names).ok()?.result)
        .map(|(table, _)| (table.name.clone(), Arc::new(table)))
        .collect()
}

/// Flows of one name would share their positions, consumer group and history.
fn refuse_namesakes(flows: &mut [(PathBuf, Result<FlowPlan>)], project: &Project) {
    let mut first_files = BTreeMap::new();
    for (path, plan) in flows {
        let Ok(FlowPlan { flow, .. }) = plan else { continue };
        let (own, name) = (project.file_name(path), flow.name.clone());
        let first = first_files.entry(name.clone()).or_insert_with(|| own.clone());
        if *first != own {
            *plan = Err(Error::invalid(format!("{own}: the flow in {first} is named `{name}` too")));
        }
    }
}
