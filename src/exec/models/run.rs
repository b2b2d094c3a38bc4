//! The steps of a model, in their order. Its thread blocks on the script and on plans.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::TryStreamExt;
use tokio::runtime::Handle;

use super::process::Process;
use super::{Shared, udf};
use crate::error::{At, Result};
use crate::exec::query::consume;
use crate::exec::tables::Workspace;
use crate::exec::{Environment, Progress};
use crate::job::RunMode;
use crate::lineage;
use crate::operator::Batches;
use crate::planner::models;
use crate::planner::spark::Spark;
use crate::project::models::Model;
use crate::storage::{Table, Vault};

pub(super) enum Outcome {
    /// Staged, and not yet committed.
    Table(Arc<Table>),
    Sample(RecordBatch),
}

pub(super) struct Run {
    pub model: Arc<Model>,
    pub mode: RunMode,
    pub workspace: Workspace,
    pub spark: Spark,
    pub vault: Vault,
    pub process: Option<Arc<Process>>,
    /// Those that the script defines.
    pub hooks: Vec<String>,
    pub shared: Shared,
    pub stop: Progress,
    runtime: Handle,
}

impl Run {
    pub fn new(
        model: Arc<Model>,
        mode: RunMode,
        workspace: Workspace,
        stop: Progress,
        process: Option<Arc<Process>>,
        shared: Shared,
    ) -> Self {
        let (mut spark, vault) =
            (Spark::new(&model.name), Vault::of(&workspace.environment.catalog).of_model(&model.name));
        spark.udfs = process.clone().map(udf::maker);
        Self {
            model,
            mode,
            workspace,
            spark,
            vault,
            process,
            hooks: Vec::new(),
            shared,
            stop,
            runtime: Handle::current(),
        }
    }

    pub fn perform(mut self) -> Result<Outcome> {
        let runtime = self.runtime.clone();
        let _context = runtime.enter();
        let outcome = self.steps();
        self.process.iter().for_each(|process| process.finish());
        outcome
    }

    fn steps(&mut self) -> Result<Outcome> {
        let model = Arc::clone(&self.model);
        models::check_target(&model, &self.workspace.names())?;
        let held = self.workspace.names().stored(&model.table())?;
        if let Some(held) = held.filter(|held| self.mode == RunMode::Full && held.definition.model.is_none()) {
            self.workspace.monitor.warn(format!(
                "the table `{}` was not made by a model, and is replaced; RESTORE brings it back",
                held.name
            ));
        }
        self.start_script()?;
        let mut loaded = Vec::new();
        for object in model.objects() {
            // An object may read what the script has just saved.
            let frame = self.with_names(|spark, names| models::load(&model, object, spark, names))?;
            let frame = self.through_hook(&format!("after_load_{}", &*object.model_name), frame)?;
            loaded.push(frame);
        }
        let combined = self.with_names(|spark, names| models::combine(&model, loaded, spark, names))?;
        let plan = self.through_hook("after_all", combined)?.by_name().at(&model.start())?;
        let (table, workspace) = (models::table_of(&model, &plan)?, self.workspace());
        if self.mode == RunMode::Full {
            return self.staged(table, &plan, &workspace).map(Outcome::Table);
        }
        let first = LogicalPlanBuilder::new(plan).limit(0, Some(self.model.sample_rows))?.build()?;
        let collect = |schema, batches: Batches| async move {
            Ok(concat_batches(&schema, &batches.try_collect::<Vec<_>>().await?)?)
        };
        self.wait(consume(&first, &workspace.environment.sessions, &workspace.monitor, collect)).map(Outcome::Sample)
    }

    /// Tables are as they were when the run began.
    pub fn with_names<T>(
        &mut self,
        plan: impl FnOnce(&mut Spark, &crate::planner::sql::Names<'_>) -> Result<T>,
    ) -> Result<T> {
        plan(&mut self.spark, &self.workspace.names())
    }

    /// Once something depends on the order in which rows come, plans run as one stream.
    pub fn workspace(&mut self) -> Workspace {
        let environment = &mut self.workspace.environment;
        if self.spark.sees_order && !environment.sessions.is_ordered {
            *environment = Arc::new(Environment {
                sessions: Arc::new(environment.sessions.ordered()),
                ..Environment::clone(environment)
            });
        }
        self.workspace.clone()
    }

    /// The table with the plan's rows and its lineage.
    pub fn staged(&self, mut table: Table, plan: &LogicalPlan, workspace: &Workspace) -> Result<Arc<Table>> {
        table.files = self.wait(workspace.stage_result(plan, &table.schema))?;
        table.definition.lineage = lineage::record(
            &self.spark.outline(plan.clone())?,
            &table,
            &workspace.environment.project,
            &self.shared.get().secrets,
        );
        Ok(Arc::new(table))
    }

    pub fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.stop.unless_cancelled(work))
    }
}
