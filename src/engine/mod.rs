//! The public facade. Whatever the command line can do, an embedding program can do.

mod options;
mod sql;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use options::Options;
pub use sql::{Answer, Rows};

use crate::error::{Error, ErrorKind, Result};
use crate::exec::{self, Progress, RunReport, Sessions};
use crate::job::Job;
use crate::planner::graph;
use crate::planner::sql::Dialect;
use crate::project::Project;
use crate::storage::{Catalog, StepRecord};

/// An open project. Clones are cheap, and share one memory limit.
#[derive(Debug, Clone)]
pub struct Engine(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    project: Project,
    catalog: Catalog,
    dialect: Arc<Dialect>,
    sessions: Sessions,
}

impl Engine {
    /// Opens the project in a folder. Any folder is one, even if it is empty.
    pub fn open(project: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let dialect = Arc::new(Dialect::new());
        let sessions = Sessions::new(Arc::clone(&dialect), options.thread_count(), options.memory_bytes())?;
        let project = Project::open(project.as_ref())?;
        Ok(Self(Arc::new(Shared { catalog: Catalog::of_project(&project.root), project, dialect, sessions })))
    }

    /// Compiles a graph, given by its path or its name, with values for its parameters.
    pub fn compile(&self, target: &str, parameters: &BTreeMap<String, String>) -> Result<Job> {
        let Shared { project, dialect, .. } = &*self.0;
        on_deep_stack(|| graph::compile(&project.graph(target)?, parameters, &project.root, dialect))
    }

    /// The optimised plans of a job, as text for people.
    pub fn explain(&self, job: &Job) -> Result<String> {
        on_deep_stack(|| exec::explain(job, &self.0.sessions))
    }

    /// Runs a job on the current Tokio runtime. A step that fails is in the report; an error means that none started.
    pub async fn run(&self, job: &Job, progress: &Progress) -> Result<RunReport> {
        // A graph in a read-only folder can still write its files elsewhere.
        let record = match self.0.catalog.start_run(&job.name) {
            Err(error) if error.kind() != ErrorKind::Io => return Err(error),
            started => started,
        };
        let mut report = exec::run(job, &self.0.sessions, progress).await?;
        let recorded = record.and_then(|run| {
            report.run_id = Some(run.id);
            let steps = report.steps.iter().map(|step| StepRecord {
                name: &step.name,
                status: step.status.as_str(),
                rows: step.rows,
                elapsed: step.elapsed,
                reason: step.reason.as_deref(),
            });
            self.0.catalog.end_run(run, report.status.as_str(), &steps.collect::<Vec<_>>())
        });
        if let (Err(error), Some(last)) = (recorded, report.steps.last_mut()) {
            last.warnings.push(format!("the run is not in the history: {error}"));
        }
        Ok(report)
    }
}

/// Planners recurse as deep as their input nests, which the stated limits keep within this stack.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(Options::STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::new(ErrorKind::Resources, format!("cannot start the planner: {cause}")))?;
        thread.join().unwrap_or_else(|_| Err(Error::internal("the planner failed")))
    })
}
