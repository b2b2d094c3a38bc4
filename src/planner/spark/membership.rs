//! Spark 3.5 plans `IN (subquery)` and `NOT IN (subquery)` as joins, so neither is ever null: unknown becomes false.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, in_subquery, not};

pub(super) fn is_among(value: Expr, candidates: Arc<LogicalPlan>) -> Expr {
    in_subquery(value, candidates).is_true()
}

/// Spark moves `NOT` through `AND` and `OR` first, so `NOT (x IN ...)` is `x NOT IN ...`, and both may be false.
pub(super) fn opposite(test: Expr) -> Expr {
    if !test.exists(|part| Ok(matches!(part, Expr::InSubquery(_)))).unwrap_or(false) {
        return not(test);
    }
    match test {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => opposite(*left).or(opposite(*right)),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => opposite(*left).and(opposite(*right)),
        Expr::IsTrue(inner) => match *inner {
            Expr::InSubquery(among) => Expr::InSubquery(InSubquery { negated: !among.negated, ..among }).is_true(),
            other => other.is_not_true(),
        },
        other => not(other),
    }
}

/// A filter drops a row for null as for false, and a bare `IN` there is one join.
pub(super) fn as_filter(condition: Expr) -> Expr {
    match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => as_filter(*left).and(as_filter(*right)),
        Expr::IsTrue(inner) if matches!(*inner, Expr::InSubquery(_)) => *inner,
        other => other,
    }
}
