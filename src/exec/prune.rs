//! Prunes columns across spools: each keeps only what some later plan reads.

use std::collections::{HashMap, HashSet};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::error::{At, Result};
use crate::job::{self, Job, SpoolId, SpoolSource, Target};

pub(super) struct Optimized {
    /// For each step, the plan of each sink.
    pub plans: Vec<Vec<LogicalPlan>>,
    /// For each spool that is read, the step and the sink that read it last.
    pub last_use: HashMap<SpoolId, (usize, usize)>,
}

pub(super) fn optimize(job: &Job, session: &SessionState) -> Result<Optimized> {
    let mut used: HashMap<SpoolId, HashSet<String>> = HashMap::new();
    let mut optimized = Optimized { plans: vec![Vec::new(); job.steps.len()], last_use: HashMap::new() };
    for (step_index, step) in job.steps.iter().enumerate().rev() {
        for (sink_index, sink) in step.sinks.iter().enumerate().rev() {
            let is_needed = |name: &String| match sink.target {
                Target::Spool(id) => used.get(&id).is_some_and(|columns| columns.contains(name)),
                Target::Discard => false,
                _ => true,
            };
            let needed: Vec<Expr> =
                sink.plan.schema().iter().filter(|(_, field)| is_needed(field.name())).map(Expr::from).collect();
            let plan = session.optimize(&job::project(sink.plan.clone(), needed)?).at(&sink.span)?;
            plan.apply_with_subqueries(|node| {
                if let LogicalPlan::TableScan(scan) = node
                    && let Some(spool) = SpoolSource::of(scan)
                {
                    used.entry(spool.id)
                        .or_default()
                        .extend(scan.projected_schema.fields().iter().map(|field| field.name().clone()));
                    optimized.last_use.entry(spool.id).or_insert((step_index, sink_index));
                }
                Ok(TreeNodeRecursion::Continue)
            })?;
            optimized.plans[step_index].push(plan);
        }
        optimized.plans[step_index].reverse();
    }
    Ok(optimized)
}
