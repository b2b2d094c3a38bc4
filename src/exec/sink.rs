//! Takes the rows of one plan to their target.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::LogicalPlan;

use super::database_sink::{Transactions, look_up};
use super::operators::spool::Spools;
use super::outputs::Output;
use super::print;
use super::route::{Request, route};
use super::session::{Mode, Sessions};
use crate::error::{ErrorKind, Result};
use crate::job::{Action, DatabaseTarget, Sink, Target};
use crate::operator::{self, Monitor, Plan};
use crate::script::Shared;

pub(super) struct SinkRunner<'r> {
    pub sessions: &'r Sessions,
    pub monitor: &'r Arc<Monitor>,
    pub spools: &'r Arc<Spools>,
    pub shared: &'r Arc<Shared>,
    pub transactions: &'r Transactions,
}

impl SinkRunner<'_> {
    /// Gives the number of rows written. If a hash join runs out of memory, starts again with joins that spill.
    pub async fn run(&self, sink: &Sink, plan: &LogicalPlan, mut file: Option<&mut Output>) -> Result<u64> {
        let (before, shared) = (self.monitor.observed().clone(), self.shared.state().clone());
        let first = self.attempt(sink, plan, file.as_deref_mut(), false).await;
        let can_repeat = self
            .monitor
            .observed()
            .readers
            .iter()
            .all(|(name, reader)| !reader.reads_pipe || before.readers.contains_key(name));
        match first {
            Err(error)
                if error.kind() == ErrorKind::Resources
                    && can_repeat
                    && file.as_deref().is_none_or(Output::can_begin_again)
                    && has_join(plan) =>
            {
                *self.monitor.observed() = before.clone();
                *self.shared.state() = shared;
                self.attempt(sink, plan, file, true).await?;
            }
            other => other?,
        }
        Ok(self.monitor.observed().rows.written - before.rows.written)
    }

    async fn attempt(
        &self,
        sink: &Sink,
        plan: &LogicalPlan,
        file: Option<&mut Output>,
        joins_spill: bool,
    ) -> Result<()> {
        let request =
            Request { mode: Mode::new(sink.keeps_order, joins_spill), is_sink: sink.keeps_order, staging: None };
        let mut session = self.sessions.session(request.mode, self.monitor, self.spools);
        session.config_mut().set_extension(Arc::clone(self.shared));
        let plan = route(self.sessions.cluster.as_deref(), plan, &session, &request).await?.into_plan();
        let context = session.task_ctx();
        match (&sink.target, file) {
            (Target::Spool(id), _) => {
                self.spools.fill(*id, plan.schema(), operator::open(&plan, &context)?, &context).await?
            }
            (Target::Database(DatabaseTarget { database, action: Action::LookUp { query, found, spool } }), _) => {
                let keys = operator::open(&plan, &context)?;
                let rows = look_up(Arc::clone(database), query.clone(), Arc::clone(found), keys, sink.span.clone());
                self.spools.fill(*spool, Arc::clone(found), rows, &context).await?;
            }
            (Target::Database(target), _) => {
                self.transactions.write(target, plan.schema(), operator::open(&plan, &context)?, self.monitor).await?;
            }
            (Target::Print(_, layout), None) => {
                let text = print::preview(operator::open(&plan, &context)?, layout).await?;
                self.monitor.observed().printed.push(format!("{}\n{text}", sink.name));
            }
            (target, Some(file)) => file.write(target, &plan, &context).await?,
            (_, None) => operator::drain(&plan, &context).await?,
        }
        if sink.keeps_order {
            run_skipped_masters(&plan, &context).await?;
        }
        self.monitor.observed().rows.read += rows_from_parquet(&plan);
        Ok(())
    }
}

/// A join whose slave is empty never asks for its master's rows. What would fail on the way to it must still fail.
pub(super) async fn run_skipped_masters(plan: &Plan, context: &Arc<TaskContext>) -> Result<()> {
    let mut pending = vec![plan];
    while let Some(plan) = pending.pop() {
        let count = |name: &str| plan.metrics()?.sum_by_name(name).map(|value| value.as_usize());
        if let ([_, master], Some(0), Some(0)) =
            (plan.children().as_slice(), count("build_input_rows"), count("input_rows"))
        {
            operator::drain(master, context).await?;
        }
        pending.extend(plan.children());
    }
    Ok(())
}

pub(super) fn has_join(plan: &LogicalPlan) -> bool {
    let search = plan.apply_with_subqueries(|node| {
        Ok(if matches!(node, LogicalPlan::Join(_)) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    matches!(search, Ok(TreeNodeRecursion::Stop))
}

pub(super) fn rows_from_parquet(plan: &Plan) -> u64 {
    let own = plan.is::<DataSourceExec>().then(|| plan.metrics()?.output_rows()).flatten().unwrap_or(0);
    plan.children().into_iter().map(rows_from_parquet).sum::<u64>() + own as u64
}
