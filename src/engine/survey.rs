//! Tells which graphs in a folder will run, for someone who brings them from another tool.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Engine, Options, on_deep_stack};
use crate::error::{Error, Result};
use crate::planner::graph;
use crate::project::{files_in, find_project};

/// What [`Engine::check_graphs`] found in one graph.
#[derive(Debug)]
#[non_exhaustive]
pub struct GraphReport {
    /// The folder as it was given, and the graph's path in it.
    pub path: PathBuf,
    /// What keeps it from running: at most one for each node. Its input files are not looked for.
    pub obstacles: Vec<Error>,
}

impl Engine {
    /// Checks every `.grf` file in a folder, at any depth, in the order of their paths. A graph that lies in another
    /// project is checked in that one. Each takes those of the parameters that it knows.
    pub fn check_graphs(
        &self,
        folder: impl AsRef<Path>,
        parameters: &BTreeMap<String, String>,
    ) -> Result<Vec<GraphReport>> {
        let mut engines = BTreeMap::from([(self.0.project.root.clone(), Ok(self.clone()))]);
        let report = |path: PathBuf| {
            let root = find_project(&path).unwrap_or_else(|| self.0.project.root.clone());
            let engine = engines.entry(root).or_insert_with_key(|root| Self::open(root, &Options::default())).clone();
            let obstacles = engine.and_then(|engine| on_deep_stack(|| Ok(engine.obstacles(&path, parameters))));
            GraphReport { path, obstacles: obstacles.unwrap_or_else(|error| vec![error]) }
        };
        Ok(files_in(folder.as_ref(), &["grf"])?.into_iter().map(report).collect())
    }

    fn obstacles(&self, path: &Path, parameters: &BTreeMap<String, String>) -> Vec<Error> {
        let (own, mut seen) = (&self.0, HashSet::new());
        match graph::survey(path, parameters, &own.project.root, &own.dialect, &self.vault(), &own.connections) {
            Ok(job) => Vec::from_iter(self.explain(&job).err()),
            Err(faults) => faults.into_iter().filter(|fault| seen.insert(fault.to_string())).collect(),
        }
    }
}
