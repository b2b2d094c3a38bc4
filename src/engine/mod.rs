//! The public facade. Whatever the command line can do, an embedding program can do.

mod check;
mod definitions;
mod demo;
mod describe;
mod drafts;
mod editing;
mod flows;
mod ingest;
mod lineage;
mod models;
mod options;
mod pipelines;
mod preview;
mod register;
mod replace;
mod rows;
mod runs;
mod scheduler;
pub(crate) mod schema;
mod sql;
mod stack;
mod storage;
mod survey;
mod transforms;
mod users;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use check::{ConnectionReport, Findings};
pub(crate) use definitions::Definition;
pub(crate) use describe::Description;
pub(crate) use editing::{Draft, Saved, write_file};
pub use flows::FlowOptions;
pub(crate) use ingest::Ingest;
pub use lineage::{Changes, Lineage};
pub use options::Options;
pub use replace::Replacement;
pub use rows::Rows;
pub use scheduler::{Scheduler, Ticks};
pub use sql::Answer;
pub use storage::{Storage, Stored};
pub use survey::GraphReport;
pub use transforms::Verification;

use self::stack::{deeply, on_deep_stack, polled_deeply};
use crate::error::{Error, Result};
use crate::exec::{self, Environment, Progress, RunReport};
use crate::job::Job;
use crate::planner::graph;
use crate::planner::transforms::Transforms;
use crate::project::Project;
use crate::project::models::{Model, model_name};
use crate::project::params::Given;
use crate::project::pipelines::Pipeline;
use crate::project::transforms::{Transform, name_of, target_of};
use crate::storage::Catalog;

/// An open project. Clones are cheap, and share one memory limit.
#[derive(Debug, Clone)]
pub struct Engine(pub(crate) Arc<Environment>);

impl Engine {
    /// Opens the project in a folder. Any folder is one, even if it is empty.
    pub fn open(project: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let project = Arc::new(Project::open(project.as_ref())?);
        Self::of(Catalog::of_project(&project), project, options)
    }

    /// An engine with no project, for what is registered. Relative paths start at the working directory. Tables that
    /// SQL creates go to a temporary folder, which is removed with the engine.
    pub fn in_memory(options: &Options) -> Result<Self> {
        Self::of(Catalog::temporary()?, Arc::new(Project::without_definitions(Path::new("."))?), options)
    }

    fn of(catalog: Catalog, project: Arc<Project>, options: &Options) -> Result<Self> {
        let (threads, memory) = (options.thread_count(), options.memory_bytes());
        Ok(Self(Arc::new(Environment::new(project, catalog, threads, memory, options.cluster.as_deref())?)))
    }

    /// A worker for the cluster whose scheduler is at `grpc://HOST:PORT`.
    #[cfg(feature = "cluster")]
    pub fn cluster_worker(&self, url: &str) -> Result<exec::ClusterWorker> {
        exec::ClusterWorker::new(Arc::clone(&self.0), url)
    }

    /// Writes a small sample project into a folder that holds none, and gives the paths of its files.
    pub fn init(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        crate::project::init(folder.as_ref())
    }

    /// Compiles a graph, given by its path or its name, with values for its parameters; a pipeline; a model; or the transforms of a selector.
    pub fn compile(&self, target: &str, parameters: &BTreeMap<String, String>) -> Result<Job> {
        self.compile_all(&[target], parameters)
    }

    /// Compiles one graph, model or pipeline, or the transforms of any number of selectors: `name`, `+name`, `name+` and `tag:x`. No target
    /// stands for all transforms.
    pub fn compile_all(&self, targets: &[&str], parameters: &BTreeMap<String, String>) -> Result<Job> {
        let Environment { project, dialect, connections, .. } = &*self.0;
        let graph = |target| project.graph(target).filter(|_| project.model_at(target).is_none());
        let given = Given::texts(parameters);
        if let Some(path) = self.flow_among(targets) {
            let hint = format!("run it with `lineal flow --config {}`", crate::error::shown_path(&path));
            return Err(Error::invalid(format!("`{}` is a flow", targets[0])).with_hint(hint));
        }
        if let Some(path) = on_deep_stack(|| self.pipeline_among(targets))? {
            return on_deep_stack(|| self.compile_pipeline(Pipeline::read(&path)?, &given));
        }
        on_deep_stack(|| match targets.iter().find_map(|target| Some((target, graph(target)?))) {
            Some((_, path)) if targets.len() == 1 => {
                graph::compile(&path, parameters, &project.root, dialect, &self.vault(), connections)
            }
            Some((name, _)) => Err(Error::invalid(format!("`{name}` is a graph, which runs on its own"))),
            None if let Some((name, path)) =
                targets.iter().find_map(|target| Some((target, self.model_file(target)?))) =>
            {
                match parameters.keys().next() {
                    _ if targets.len() > 1 => {
                        Err(Error::invalid(format!("`{name}` is a model, which runs on its own")))
                    }
                    Some(name) => Err(Error::invalid(format!("a model takes no parameters, but `{name}` is given"))),
                    None => Ok(Job::of_model(Arc::new(Model::read(&path)?))),
                }
            }
            None => self.transform_job(targets, &given).map_err(|error| self.suggesting_others(error, targets)),
        })
    }

    /// By its path, or by a name that no graph, model or transform has.
    fn pipeline_among(&self, targets: &[&str]) -> Result<Option<PathBuf>> {
        let project = &self.0.project;
        for target in targets {
            let Some(path) = project.pipeline(target)? else { continue };
            let is_by_name = name_of(&path).to_lowercase() == target.to_lowercase();
            let is_taken = || {
                project.graph(target).is_some()
                    || self.model_file(target).is_some()
                    || project
                        .transform_files()
                        .unwrap_or_default()
                        .iter()
                        .any(|path| name_of(path).to_lowercase() == target.to_lowercase())
            };
            match targets.len() {
                _ if is_by_name && is_taken() => {}
                1 => return Ok(Some(path)),
                _ => return Err(Error::invalid(format!("`{target}` is a pipeline, which runs on its own"))),
            }
        }
        Ok(None)
    }

    fn transform_job(&self, selectors: &[&str], given: &Given) -> Result<Job> {
        let transforms = self.transforms_with(given)?;
        let job = transforms.job(selectors)?;
        transforms.check_given(&job, given)?;
        Ok(Job { given: given.clone(), ..job })
    }

    /// The optimised plans of a job, as text for people.
    pub fn explain(&self, job: &Job) -> Result<String> {
        on_deep_stack(|| match &job.model {
            Some(model) => self.explain_model(model),
            None if let Some(pipeline) = &job.pipeline => Ok(Self::explain_pipeline(pipeline)),
            None if job.has_transforms() => self.explain_transforms(job),
            None => exec::explain(job, &self.0.sessions),
        })
    }

    /// Runs a job on the current Tokio runtime. A step that fails is in the report; an error means that none started.
    pub async fn run(&self, job: &Job, progress: &Progress) -> Result<RunReport> {
        polled_deeply(exec::run(job, &self.0, progress)).await
    }

    /// Those whose tables the caller sees.
    fn transforms(&self) -> Result<Transforms> {
        self.transforms_with(&Given::default())
    }

    fn transforms_with(&self, given: &Given) -> Result<Transforms> {
        let mut files = self.0.project.transform_files()?;
        if let Some(caller) = self.0.caller.as_ref().filter(|caller| !caller.sees_project()) {
            files.retain(|path| caller.sees_table(&target_of(path)));
        }
        Transforms::of(&files, Transform::read, given, &self.0.names(&self.0.snapshot()))
    }

    /// As [`on_deep_stack`], but the runtime's thread is free meanwhile.
    pub(crate) async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        tokio::task::spawn_blocking(move || deeply(|| work(&engine))).await?
    }

    fn suggesting_others(&self, error: Error, targets: &[&str]) -> Error {
        let project = &self.0.project;
        let files = [project.transform_files(), project.graph_files(), project.pipeline_files()]
            .into_iter()
            .flatten()
            .flatten();
        let models = project.model_files().into_iter().flatten().map(|path| model_name(&path));
        match targets {
            [target] if error.message().contains(&format!("no file `{target}`")) => {
                error.suggesting(target, files.map(|path| name_of(&path)).chain(models))
            }
            _ => error,
        }
    }
}
