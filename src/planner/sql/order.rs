//! Which queries have an order of their own, and giving one to the rest.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, Sort, SortExpr};

use crate::error::Result;

/// Whether the order of the rows follows from that of the tables. Joins and groups lose it, at the latest when they spill.
pub(crate) fn keeps_input_order(plan: &LogicalPlan) -> bool {
    let search = plan.apply_with_subqueries(|node| {
        Ok(match node {
            LogicalPlan::Join(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) | LogicalPlan::Subquery(_) => {
                TreeNodeRecursion::Stop
            }
            LogicalPlan::RecursiveQuery(_) | LogicalPlan::Window(_) => TreeNodeRecursion::Stop,
            _ => TreeNodeRecursion::Continue,
        })
    });
    !matches!(search, Ok(TreeNodeRecursion::Stop))
}

/// Where a query leaves the order open, its rows are sorted on all their columns, after any keys of `ORDER BY`.
pub(crate) fn in_defined_order(plan: LogicalPlan) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        Ok(match node {
            LogicalPlan::Sort(mut sort) if !keeps_input_order(&sort.input) => {
                sort.expr.extend(all_columns(&sort.input));
                Transformed::yes(LogicalPlan::Sort(sort))
            }
            LogicalPlan::Limit(mut limit) if !is_ordered(&limit.input) => {
                limit.input = Arc::new(sorted(Arc::unwrap_or_clone(limit.input)));
                Transformed::yes(LogicalPlan::Limit(limit))
            }
            other => Transformed::no(other),
        })
    });
    let plan = plan.data()?;
    Ok(if is_ordered(&plan) { plan } else { sorted(plan) })
}

pub(super) fn is_ordered(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => true,
        LogicalPlan::Projection(projection) if matches!(*projection.input, LogicalPlan::Sort(_)) => true,
        other => keeps_input_order(other),
    }
}

fn sorted(plan: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Sort(Sort { expr: all_columns(&plan), input: Arc::new(plan), fetch: None })
}

fn all_columns(plan: &LogicalPlan) -> Vec<SortExpr> {
    plan.schema().iter().map(|column| Expr::from(column).sort(true, true)).collect()
}
