use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use datafusion::logical_expr::LogicalPlan;

use super::cluster::Cluster;
use super::session::Sessions;
use crate::access::Caller;
use crate::connect::connections::Connections;
use crate::error::{Error, Result};
use crate::lineage;
use crate::planner::sql::{Dialect, Names, Staged};
use crate::project::Project;
use crate::storage::{Catalog, Snapshot, Users};

/// What all the work in one project shares, and for whom it is done.
#[derive(Debug, Clone)]
pub(crate) struct Environment {
    pub project: Arc<Project>,
    pub connections: Arc<Connections>,
    pub catalog: Catalog,
    pub dialect: Arc<Dialect>,
    pub sessions: Arc<Sessions>,
    /// `None` for the owner.
    pub caller: Option<Caller>,
    /// Rows that come with the statement.
    pub inputs: Vec<(&'static str, LogicalPlan)>,
    /// Where this process serves HTTP, for links.
    pub address: Arc<OnceLock<String>>,
    /// Those of this process's server, for work that is done in a user's name.
    pub secret_files: Arc<OnceLock<Vec<PathBuf>>>,
}

impl Environment {
    pub fn new(
        project: Arc<Project>,
        catalog: Catalog,
        threads: usize,
        memory_limit: usize,
        cluster: Option<&str>,
    ) -> Result<Self> {
        let dialect = Arc::new(Dialect::new());
        let mut sessions = Sessions::new(Arc::clone(&dialect), threads, memory_limit)?;
        let connections = Arc::new(catalog.connections(Arc::clone(&project)));
        let cluster = cluster.map(|url| Cluster::new(url, Arc::clone(&dialect), Arc::clone(&connections)));
        sessions.cluster = cluster.transpose()?.map(Arc::new);
        Ok(Self {
            project,
            connections,
            catalog,
            dialect,
            sessions: Arc::new(sessions),
            caller: None,
            inputs: Vec::new(),
            address: Arc::default(),
            secret_files: Arc::default(),
        })
    }

    /// With the rights that the user who saved a definition over the network has today.
    pub fn for_saver(&self, name: &str) -> Result<Arc<Self>> {
        let caller =
            Users(self.catalog.clone()).caller_named(name)?.or_else(|| (name == Caller::ADMIN).then(Caller::admin));
        let caller = caller
            .ok_or_else(|| Error::denied(format!("`{name}`, who saved it, is no longer a user; save it again")))?;
        let secret_files = self.secret_files.get().cloned().unwrap_or_default();
        Ok(Arc::new(Self { caller: Some(Caller { secret_files, ..caller }), ..self.clone() }))
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.catalog)
    }

    pub fn names<'n>(&'n self, snapshot: &'n Snapshot) -> Names<'n> {
        static NOTHING: LazyLock<Staged> = LazyLock::new(Staged::new);
        Names {
            project: &self.project,
            connections: &self.connections,
            dialect: &self.dialect,
            snapshot,
            staged: &NOTHING,
            inputs: &self.inputs,
            views: Vec::new(),
            untyped: None,
            outline: None,
            caller: self.caller.as_ref(),
            is_in_stored_view: false,
            derived: lineage::system_table,
        }
    }
}
