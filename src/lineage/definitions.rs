//! Plans all the definitions of a project, each against the columns that the others declare.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::work::Work;
use crate::error::Result;
use crate::job::Job;
use crate::planner::models;
use crate::planner::sql::{Names, Outline, Staged};
use crate::planner::transforms::{Node, Outcomes, Transforms};
use crate::planner::{graph, in_parallel};
use crate::project::models::Model;
use crate::project::{Project, TableName};
use crate::storage::Vault;

/// All of a project's definitions, planned in outline.
pub(crate) struct Definitions {
    pub graphs: Vec<(PathBuf, Result<Job>)>,
    pub models: Vec<(PathBuf, Result<Model>)>,
    pub transforms: Transforms,
    pub outcomes: Outcomes<Arc<Work>>,
    staged: Staged,
    outline: Outline,
}

impl Definitions {
    /// Only the chosen transforms, and what they read, are planned.
    pub fn plan(transforms: Transforms, selectors: &[&str], names: &Names<'_>) -> Result<Self> {
        let vault = Vault::of(&names.snapshot.catalog);
        let compile = |path: &PathBuf| {
            (
                path.clone(),
                graph::compile(path, &BTreeMap::new(), &names.project.root, names.dialect, &vault, names.connections),
            )
        };
        let graphs = in_parallel(&names.project.graph_files()?, compile);
        let outline = Outline::with_outputs_of(graphs.iter().filter_map(|(_, job)| job.as_ref().ok()), names.project);
        let trace = |node: &Node, declared| Arc::new(Work::of_declared(node, &declared, names.project));
        let models: Vec<_> =
            names.project.model_files()?.into_iter().map(|path| (path.clone(), Model::read(&path))).collect();
        let (names, chosen) = (Names { outline: Some(&outline), ..names.clone() }, transforms.select(selectors)?);
        // Models and transforms may read each other. Each round declares at least one more model of a chain.
        let (mut made, mut rounds) = (tables_of(&models, &names), 0..=models.len());
        let (outcomes, staged) = loop {
            let (outcomes, staged) = transforms.declare(&chosen, &Names { staged: &made, ..names.clone() }, trace);
            let next = tables_of(&models, &Names { staged: &staged, ..names.clone() });
            if next == made || rounds.next().is_none() {
                break (outcomes, staged);
            }
            made = next;
        };
        Ok(Self { graphs, models, transforms, outcomes, staged, outline })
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
        works.extend(in_parallel(&transforms, |(node, outcome)| Work::of_node(node, outcome.as_ref(), &names)));
        for (path, model) in &self.models {
            let declared = model.as_ref().map_err(Clone::clone).and_then(|model| models::declare(model, &names));
            works.push(Arc::new(Work::of_model(path, model.as_ref().ok(), &declared, &names)?));
        }
        let written: BTreeSet<&TableName> = self.transforms.nodes.iter().map(|node| &node.target).collect();
        for name in names.snapshot.names()?.iter().filter(|name| !written.contains(name)) {
            works.extend(Work::of_view(&*names.existing(name)?, &names).map(Arc::new));
        }
        Ok(works)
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
