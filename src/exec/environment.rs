use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::session::Sessions;
use crate::error::Result;
use crate::lineage;
use crate::planner::sql::{Dialect, Names, Staged};
use crate::project::Project;
use crate::storage::{Catalog, Snapshot};

/// What all the work in one project shares.
#[derive(Debug)]
pub(crate) struct Environment {
    pub project: Project,
    pub catalog: Catalog,
    pub dialect: Arc<Dialect>,
    pub sessions: Sessions,
}

impl Environment {
    pub fn open(project: &Path, threads: usize, memory_limit: usize) -> Result<Self> {
        let (project, dialect) = (Project::open(project)?, Arc::new(Dialect::new()));
        let sessions = Sessions::new(Arc::clone(&dialect), threads, memory_limit)?;
        Ok(Self { catalog: Catalog::of_project(&project.root), project, dialect, sessions })
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.catalog)
    }

    pub fn names<'n>(&'n self, snapshot: &'n Snapshot) -> Names<'n> {
        static NOTHING: LazyLock<Staged> = LazyLock::new(Staged::new);
        Names {
            project: &self.project,
            dialect: &self.dialect,
            snapshot,
            staged: &NOTHING,
            inputs: &[],
            views: Vec::new(),
            untyped: None,
            outline: None,
            derived: lineage::system_table,
        }
    }
}
