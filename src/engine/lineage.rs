//! The project's lineage, and what a change would affect.

use super::{Engine, Rows, on_deep_stack};
use crate::error::Result;
use crate::lineage::{self, Focus, Graph, LineageFormat};
use crate::planner::sql::Names;

/// One graph of all the project's tables, views, files and exposures, exact to the column.
pub struct Lineage {
    graph: Graph,
    engine: Engine,
}

/// How the project differs from an earlier commit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Changes {
    /// How many of the changes bear on something that reads them.
    pub breaking: usize,
    /// `severity`, `subject`, `change` and `affects`, the breaking ones first.
    pub rows: Rows,
    /// What could not be compared.
    pub warnings: Vec<String>,
}

impl Engine {
    /// Plans every definition, and runs none. One that is broken is in the graph with its tables but no columns.
    pub fn lineage(&self) -> Result<Lineage> {
        Ok(Lineage {
            graph: on_deep_stack(|| Graph::of_project(&self.0.names(&self.0.snapshot())))?,
            engine: self.clone(),
        })
    }

    /// Compares the project's plans with those of a git revision. It needs the `git` program.
    pub fn changes_since(&self, revision: &str) -> Result<Changes> {
        let ((_copy, earlier), snapshot) = (self.0.project.at_revision(revision)?, self.0.snapshot());
        on_deep_stack(|| {
            let names = self.0.names(&snapshot);
            let (old, new) =
                (Graph::of_project(&Names { project: &earlier, ..names.clone() })?, Graph::of_project(&names)?);
            let (breaking, rows) = lineage::changes(&old, &new)?;
            Ok(Changes { breaking, rows: Rows::of(rows), warnings: new.warnings() })
        })
    }
}

impl Lineage {
    /// The same project gives the same bytes.
    pub fn export(&self, focus: &Focus, format: LineageFormat) -> Result<Vec<u8>> {
        self.graph.export(focus, format, &self.engine.0.project, &self.engine.0.connections)
    }

    /// All that a change to `TABLE` or `TABLE.COLUMN` would affect, nearest first, with the chain to each.
    pub fn impact(&self, root: &str) -> Result<Rows> {
        self.graph.impact(root).map(Rows::of)
    }

    /// Why parts of the graph have no columns.
    pub fn warnings(&self) -> Vec<String> {
        self.graph.warnings()
    }
}

impl std::fmt::Debug for Lineage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lineage").finish_non_exhaustive()
    }
}
