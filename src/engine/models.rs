//! Finding, checking and explaining models.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::stack::on_deep_stack;
use super::{Answer, Engine, Rows};
use crate::error::{At, Result};
use crate::exec::{self, Progress};
use crate::job::{Job, RunMode};
use crate::lineage::Definitions;
use crate::planner::models::{Declared, declare};
use crate::planner::sql::Names;
use crate::project::Options;
use crate::project::definitions::Kind;
use crate::project::models::Model;
use crate::project::transforms::name_of;

impl Engine {
    /// By its path, or by a name that no transform has.
    pub(super) fn model_file(&self, target: &str) -> Option<PathBuf> {
        let project = &self.0.project;
        let is_free = |_: &PathBuf| {
            project
                .transform_files()
                .unwrap_or_default()
                .iter()
                .all(|path| name_of(path).to_lowercase() != target.to_lowercase())
        };
        let by_path = || project.model_at(target).filter(|_| target.contains(['/', '.']));
        project.model_named(target).ok().filter(is_free).or_else(by_path)
    }

    /// Its plan or, if it has a script, those of its objects. What it reads need not have run.
    pub(super) fn explain_model(&self, model: &Model) -> Result<String> {
        let snapshot = self.0.snapshot();
        let names = self.0.names(&snapshot);
        let declared = declare(model, &names)
            .or_else(|_| declare(model, &Names { outline: None, ..Definitions::of_project(&names)?.names(&names) }))?;
        self.model_plans(model, declared)
    }

    pub(super) fn model_plans(&self, model: &Model, Declared { objects, result }: Declared) -> Result<String> {
        let loads = objects.into_iter().map(|(name, plan)| (format!("load {name}"), plan)).collect();
        let plans: Vec<_> = result.map_or(loads, |(table, plan)| vec![(format!("table {}", table.name), plan)]);
        let texts =
            plans.iter().map(|(title, plan)| Ok(format!("  {title}\n{}", exec::explain_plan(plan, &self.0.sessions)?)));
        Ok(format!("{}\n{}", model.name, texts.collect::<Result<String>>().at(&model.start())?))
    }

    pub(super) async fn run_model(
        &self,
        name: &str,
        settings: &Map<String, Value>,
        progress: &Progress,
    ) -> Result<Answer> {
        self.check_owners(Kind::Model, [name])?;
        let model = on_deep_stack(|| Model::read(&self.0.project.model_named(name)?))?;
        let job = Job::of_model(Arc::new(model)).mode(mode_of(settings)?);
        let mut answer = Answer::Done;
        for step in self.run(&job, progress).await?.steps {
            progress.warn(step.warnings);
            step.error.map_or(Ok(()), Err)?;
            answer = step.sample.map_or(Answer::Written(step.rows.written), |rows| Answer::Rows(Rows::of(rows)));
        }
        Ok(answer)
    }
}

fn mode_of(settings: &Map<String, Value>) -> Result<RunMode> {
    let mut options = Options::new("RUN MODEL");
    settings.iter().try_for_each(|(name, value)| options.insert(name, value.clone()))?;
    let mode = options.text(&["mode"])?.map_or(Ok(RunMode::Full), |mode| mode.parse())?;
    options.finish().map(|()| mode)
}
