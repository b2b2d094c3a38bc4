//! Brings subqueries into the shapes that DataFusion turns into the right joins. This runs just before the optimiser, so
//! lineage sees them as they were written.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, ScalarValue, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::functions_aggregate::expr_fn::{array_agg, count, first_value};
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, FetchType, LogicalPlan, LogicalPlanBuilder, Operator, Projection, SkipType,
    exists, ident, lit, scalar_subquery,
};
use datafusion::optimizer::AnalyzerRule;

use super::functions::Exact;

const VALUE: &str = "#value";

#[derive(Debug)]
pub(crate) struct Subqueries;

impl AnalyzerRule for Subqueries {
    fn name(&self) -> &str {
        "subqueries"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewrite_node = |node: LogicalPlan| {
            let is_subquery =
                |expr: &Expr| Ok(matches!(expr, Expr::InSubquery(_) | Expr::Exists(_) | Expr::ScalarSubquery(_)));
            if !node.expressions().iter().any(|expr| expr.exists(is_subquery).unwrap_or(true)) {
                return Ok(Transformed::no(node));
            }
            let place =
                Place { schema: merge_schema(&node.inputs()), is_filter: matches!(node, LogicalPlan::Filter(_)) };
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| Ok(Transformed::yes(names.save(&expr).restore(place.condition(expr)?))))?
                .map_data(with_values_below_groups)?
                .map_data(LogicalPlan::recompute_schema)
        };
        plan.transform_up_with_subqueries(rewrite_node).data()
    }
}

/// DataFusion makes no join of a correlated value among the keys of a group, or the arguments of its aggregates.
fn with_values_below_groups(node: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Aggregate(groups) = &node else { return Ok(node) };
    let (input, names) = (Arc::clone(&groups.input), NamePreserver::new(&node));
    let mut columns: Vec<Expr> = input.schema().iter().map(Expr::from).collect();
    let mut moved = |expr: Expr| match &expr {
        Expr::ScalarSubquery(value) if is_correlated(&value.subquery) => {
            let name = format!("{VALUE}{}", columns.len());
            columns.push(expr.alias(&name));
            Ok(Transformed::yes(ident(name)))
        }
        _ => Ok(Transformed::no(expr)),
    };
    let node = node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(&mut moved)?.update_data(|expr| name.restore(expr)))
    })?;
    match node.data {
        LogicalPlan::Aggregate(mut groups) if node.transformed => {
            groups.input = Arc::new(LogicalPlan::Projection(Projection::try_new(columns, input)?));
            Ok(LogicalPlan::Aggregate(groups))
        }
        same => Ok(same),
    }
}

struct Place {
    schema: DFSchema,
    /// Only there does DataFusion plan `EXISTS` and `IN`.
    is_filter: bool,
}

impl Place {
    /// A filter drops a row for null as for false, so a plain `IN` among its conditions is right as it is.
    fn condition(&self, expr: Expr) -> Result<Expr> {
        match expr {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) if self.is_filter => {
                Ok(self.condition(*left)?.and(self.condition(*right)?))
            }
            Expr::InSubquery(InSubquery { expr: ref value, ref subquery, negated })
                if self.is_filter
                    && !(negated && (is_correlated(&subquery.subquery) || !value.any_column_refs()))
                    && !is_per_row(&subquery.subquery) =>
            {
                Ok(expr)
            }
            other => other.transform_up(|expr| self.subquery(expr).map(Transformed::yes)).data(),
        }
    }

    fn subquery(&self, expr: Expr) -> Result<Expr> {
        let (test, negated) = match expr {
            Expr::Exists(Exists { subquery, negated }) => (self.has_rows(&subquery.subquery)?, negated),
            Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                (self.is_among(*expr, &subquery.subquery)?, negated)
            }
            Expr::ScalarSubquery(subquery)
                if is_correlated(&subquery.subquery) && !is_aggregated(&subquery.subquery, true) =>
            {
                return only_value(&subquery.subquery);
            }
            other => return Ok(other),
        };
        Ok(match test {
            Expr::Exists(test) if negated => Expr::Exists(Exists { negated, ..test }),
            test if negated => !test,
            test => test,
        })
    }

    fn has_rows(&self, rows: &LogicalPlan) -> Result<Expr> {
        let (mut rows, mut skipped) = (rows, 0);
        if let LogicalPlan::Limit(limit) = rows
            && let (SkipType::Literal(skip), FetchType::Literal(None | Some(1..))) =
                (limit.get_skip_type()?, limit.get_fetch_type()?)
        {
            (rows, skipped) = (&limit.input, skip);
        }
        if is_aggregated(rows, false) {
            return Ok(lit(skipped == 0));
        }
        if is_per_row(rows) {
            return not_impl_err!(
                "LIMIT, or an aggregate without GROUP BY, at this place in a correlated subquery; use a join"
            );
        }
        let mut rows = LogicalPlanBuilder::new(rows.clone());
        if !is_correlated(rows.plan()) {
            rows = rows.limit(0, Some(skipped.saturating_add(1)))?;
        } else if self.is_filter && skipped == 0 {
            return Ok(exists(Arc::new(rows.build()?)));
        }
        Ok(aggregate(rows, count(lit(1_i64)))?.gt(lit(skipped as i64)))
    }

    /// With no match, a null on either side makes the answer unknown. DataFusion says false.
    fn is_among(&self, value: Expr, candidates: &LogicalPlan) -> Result<Expr> {
        if is_correlated(candidates) && is_aggregated(candidates, false) {
            return Ok(value.eq(scalar_subquery(Arc::new(candidates.clone()))));
        }
        let candidates =
            LogicalPlanBuilder::new(candidates.clone()).project([first_column(candidates).alias(VALUE)])?;
        let as_outer = |expr| match expr {
            Expr::Column(column) => Ok(Transformed::yes(Expr::OuterReferenceColumn(
                Expr::Column(column.clone()).to_field(&self.schema)?.1,
                column,
            ))),
            other => Ok(Transformed::no(other)),
        };
        let any = |condition: Expr| self.has_rows(&candidates.clone().filter(condition)?.build()?);
        let is_found = any(ident(VALUE).eq(value.clone().transform_up(as_outer).data()?))?;
        let is_unknown = any(ident(VALUE).is_null())?.or(value.is_null().and(self.has_rows(candidates.plan())?));
        Ok(is_found.or(is_unknown.and(lit(ScalarValue::Boolean(None)))))
    }
}

/// DataFusion plans a correlated value only if it is an aggregate.
fn only_value(rows: &LogicalPlan) -> Result<Expr> {
    let LogicalPlan::Limit(limit) = rows else {
        return Ok(Exact::OnlyItem.call(vec![aggregate(rows.clone().into(), array_agg(first_column(rows)))?]));
    };
    if !matches!((limit.get_skip_type()?, limit.get_fetch_type()?), (SkipType::Literal(0), FetchType::Literal(Some(1))))
    {
        return not_impl_err!("a limit other than LIMIT 1 in a correlated value; use a window function");
    }
    let (value, rows) = match &*limit.input {
        LogicalPlan::Projection(select) if matches!(*select.input, LogicalPlan::Sort(_)) => {
            (select.expr[0].clone().unalias(), &*select.input)
        }
        other => (first_column(other), other),
    };
    let (order, rows) =
        if let LogicalPlan::Sort(sort) = rows { (sort.expr.clone(), &*sort.input) } else { (Vec::new(), rows) };
    if is_aggregated(rows, false) {
        return Ok(scalar_subquery(Arc::clone(&limit.input)));
    }
    aggregate(rows.clone().into(), first_value(value, order))
}

fn aggregate(rows: LogicalPlanBuilder, function: Expr) -> Result<Expr> {
    let total = rows.aggregate(Vec::<Expr>::new(), [function])?;
    let value = first_column(total.plan()).alias("#total");
    Ok(scalar_subquery(Arc::new(total.project([value])?.build()?)))
}

fn first_column(plan: &LogicalPlan) -> Expr {
    Expr::from(plan.schema().qualified_field(0))
}

fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// Whether it is an aggregate that gives exactly one row; or, if `loosely`, any aggregate.
fn is_aggregated(plan: &LogicalPlan, loosely: bool) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_aggregated(&projection.input, loosely),
        LogicalPlan::Filter(having) if loosely => is_aggregated(&having.input, loosely),
        LogicalPlan::Aggregate(aggregate) => loosely || aggregate.group_expr.is_empty(),
        _ => false,
    }
}

/// Whether it has a step that is to be taken for each outer row, and that a join would drop or take for all at once.
fn is_per_row(plan: &LogicalPlan) -> bool {
    let is_lost = |node: &LogicalPlan| {
        matches!(node, LogicalPlan::Limit(_))
            || matches!(node, LogicalPlan::Aggregate(total) if total.group_expr.is_empty())
    };
    plan.exists(|node| Ok(is_lost(node) && is_correlated(node))).unwrap_or(true)
}
