//! Whether every change to a query's result raises its cursor.

use std::collections::BTreeSet;

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Distinct, Expr, JoinType, LogicalPlan};

use super::origins;
use crate::planner::transforms::Declared;

/// Why an incremental run may come to differ from a rebuild.
pub(crate) fn cursor_warning(Declared { transform, plan, .. }: &Declared) -> Option<String> {
    let cursor = transform.header.cursor.as_ref()?;
    if let Some(param) = &transform.free_param {
        let (place, name) = (transform.place_of("cursor"), &transform.name);
        return Some(format!(
            "{place}: `{name}` has one cursor for all values of `{param}`, so a run with another value misses the rows \
             below it; put the parameter into `target` too"
        ));
    }
    let position = plan.schema().index_of_column_by_name(None, cursor)?;
    let (origins, is_text) = (origins(plan), plan.schema().field(position).data_type().is_string());
    let is_blurred =
        transform.header.key.is_empty() && origins.iter().any(|column| column.reads_clock && column.reads_data);
    let others = [
        (origins[position].reads_clock, "it can come from the clock, and then passes rows that are still to come"),
        (is_text, "it is text, in which '9' comes after '10'"),
        (
            is_blurred,
            "with no key, rows that tie and differ only in a column that reads the clock cannot be told apart",
        ),
    ];
    let reason = hazard(plan, &BTreeSet::from([position]))
        .or_else(|| others.into_iter().find(|other| other.0).map(|other| other.1))?;
    let (place, name) = (transform.place_of("cursor"), &transform.name);
    Some(format!("{place}: the cursor `{cursor}` is unsafe: {reason}; `lineal verify {name}` shows any difference"))
}

/// `columns` are the positions, in the plan's output, of those that the cursor is computed from.
fn hazard(plan: &LogicalPlan, columns: &BTreeSet<usize>) -> Option<&'static str> {
    const LIMIT: &str = "it is above a LIMIT, so rows enter and leave the result without a new cursor value";
    const SUBQUERY: &str = "a change to the tables of a subquery does not raise it";
    let has_subquery = |expr: &Expr| {
        let is_subquery = |expr: &Expr| {
            matches!(expr, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::SetComparison(_))
        };
        expr.exists(|expr| Ok(is_subquery(expr))).unwrap_or(true)
    };
    match plan {
        LogicalPlan::Aggregate(_) => {
            Some("it is above an aggregate, so a group can change without a new cursor value, or be added twice")
        }
        LogicalPlan::Window(_) | LogicalPlan::Distinct(Distinct::On(_)) => {
            Some("it is above a window function, so a new row can change older ones, which are not read again")
        }
        LogicalPlan::Limit(_) => Some(LIMIT),
        LogicalPlan::Sort(sort) if sort.fetch.is_some() => Some(LIMIT),
        LogicalPlan::RecursiveQuery(_) => Some("it is above a recursive query, so a new row can change older ones"),
        LogicalPlan::Values(_) | LogicalPlan::EmptyRelation(_) => None,
        _ if columns.is_empty() => Some("it comes from no column of the input, so it does not tell which rows are new"),
        LogicalPlan::Projection(projection) => {
            let used = columns.iter().flat_map(|&column| projection.expr[column].column_refs());
            let used: BTreeSet<usize> =
                used.filter_map(|column| projection.input.schema().maybe_index_of_column(column)).collect();
            let side = projection.expr.iter().any(has_subquery).then_some(SUBQUERY);
            // Only the greatest of several columns rises with each of them.
            let is_greatest = |expr: &Expr| matches!(expr, Expr::ScalarFunction(call) if call.name() == "greatest");
            let rises_with_all = |&column: &usize| {
                let expr = &projection.expr[column];
                expr.column_refs().len() <= 1 || expr.exists(|expr| Ok(is_greatest(expr))).unwrap_or(false)
            };
            if columns.iter().all(rises_with_all) {
                return hazard(&projection.input, &used).or(side);
            }
            used.into_iter().find_map(|column| hazard(&projection.input, &BTreeSet::from([column]))).or(side)
        }
        LogicalPlan::Filter(filter) if has_subquery(&filter.predicate) => {
            hazard(&filter.input, columns).or(Some(SUBQUERY))
        }
        LogicalPlan::Join(join) => {
            let width = join.left.schema().fields().len();
            let (left, right): (BTreeSet<usize>, BTreeSet<usize>) = columns.iter().partition(|&&column| column < width);
            let right: BTreeSet<usize> = right.into_iter().map(|column| column - width).collect();
            let shows_both =
                matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full);
            let sides = [(&join.left, left), (&join.right, right)];
            if !shows_both || sides.iter().any(|(side, columns)| columns.is_empty() && !is_constant(side)) {
                return Some("it comes from one side of a join, so a change to the other side is missed");
            }
            sides.iter().filter(|(_, columns)| !columns.is_empty()).find_map(|(side, columns)| hazard(side, columns))
        }
        LogicalPlan::Unnest(unnest) => {
            hazard(&unnest.input, &columns.iter().map(|&column| unnest.dependency_indices[column]).collect())
        }
        other => other.inputs().into_iter().find_map(|input| hazard(input, columns)),
    }
}

fn is_constant(plan: &LogicalPlan) -> bool {
    plan.exists(|node| Ok(matches!(node, LogicalPlan::TableScan(_)))).is_ok_and(|reads| !reads)
}
