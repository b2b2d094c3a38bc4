//! Spells how a column of a plan is computed from the tables that the plan reads.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::utils::quote_identifier;
use datafusion::common::{Column, TableReference};
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{Distinct, Expr, ExprSchemable, LogicalPlan};
use datafusion::sql::unparser::Unparser;
use datafusion::sql::unparser::dialect::CustomDialectBuilder;

use crate::planner::sql::as_written;
use crate::script::Interpret;

/// Past this, a column stands for itself. Each level of a query may double the text.
const MOST_SUBSTITUTIONS: usize = 200;
const MOST_CHARACTERS: usize = 2000;

pub(super) fn formula(plan: &LogicalPlan, column: usize) -> Option<String> {
    let mut budget = MOST_SUBSTITUTIONS;
    let text = spelled(&inlined(plan, column, &mut budget)?);
    Some(text.char_indices().nth(MOST_CHARACTERS).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end])))
}

/// A column names its table only if another table's has the same name.
fn spelled(expr: &Expr) -> String {
    let all = expr.column_refs();
    let is_ambiguous = |own: &Column| all.iter().any(|other| other.name == own.name && *other != own);
    let plain = rewritten(expr.clone(), |expr| match expr {
        Expr::Column(ref own) if let Some(table) = &own.relation => {
            let table = is_ambiguous(own).then(|| format!("{}.", quote_identifier(table.table())));
            named(&format!("{}{}", table.unwrap_or_default(), quote_identifier(&own.name)))
        }
        // The unparser would drop the parentheses of `2 * (a / 3)`, and make a comment of `-(-a)`.
        Expr::BinaryExpr(mut outer) if matches!(&*outer.right, Expr::BinaryExpr(inner) if inner.op.precedence() == outer.op.precedence()) =>
        {
            *outer.right = named(&format!("({})", unparsed(&outer.right)));
            Expr::BinaryExpr(outer)
        }
        Expr::Negative(operand) if !matches!(*operand, Expr::Column(_)) => -named(&format!("({})", unparsed(&operand))),
        other => other,
    });
    unparsed(&plain)
}

/// From the leaves up.
fn rewritten(expr: Expr, mut change: impl FnMut(Expr) -> Expr) -> Expr {
    expr.transform_up(|own| Ok(Transformed::yes(change(own)))).map(|done| done.data).unwrap_or_default()
}

fn unparsed(expr: &Expr) -> String {
    let dialect = CustomDialectBuilder::new().build();
    let sql = Unparser::new(&dialect).with_pretty(true).expr_to_sql(expr);
    sql.map_or_else(|_| expr.human_display().to_string(), |sql| sql.to_string())
}

/// Text that is shown as it is.
fn named(text: &str) -> Expr {
    Expr::Column(Column::new_unqualified(text))
}

fn inlined(plan: &LogicalPlan, column: usize, budget: &mut usize) -> Option<Expr> {
    let (table, field) = plan.schema().iter().nth(column)?;
    let leaf = Column::new(Some(table.cloned().unwrap_or_else(|| TableReference::bare(""))), field.name());
    let (inputs, itself) = (plan.inputs(), Some(Expr::Column(leaf)));
    let width = inputs.first().map_or(0, |input| input.schema().fields().len());
    let own = match plan {
        LogicalPlan::Projection(projection) => projection.expr.get(column),
        LogicalPlan::Distinct(Distinct::On(distinct)) => distinct.select_expr.get(column),
        LogicalPlan::Window(window) if column >= width => window.window_expr.get(column - width),
        LogicalPlan::Aggregate(aggregate) => {
            let first_total = plan.schema().fields().len() - aggregate.aggr_expr.len();
            match column.checked_sub(first_total) {
                Some(total) => aggregate.aggr_expr.get(total),
                None => grouping_set_to_exprlist(&aggregate.group_expr).ok()?.get(column).copied(),
            }
        }
        LogicalPlan::SubqueryAlias(alias) if matches!(*alias.input, LogicalPlan::TableScan(_)) => None,
        LogicalPlan::Join(_) => {
            let wanted = Column::from(plan.schema().qualified_field(column));
            let found = inputs.iter().find_map(|side| Some((side, side.schema().maybe_index_of_column(&wanted)?)));
            return found.map_or(itself, |(side, column)| inlined(side, column, budget));
        }
        LogicalPlan::Union(_) => {
            let mut all: Vec<String> =
                inputs.iter().filter_map(|input| Some(spelled(&inlined(input, column, budget)?))).collect();
            all.dedup();
            return Some(named(&if all.len() == 1 { all.remove(0) } else { format!("({})", all.join(" UNION ")) }));
        }
        LogicalPlan::Unnest(unnest) => {
            let source = *unnest.dependency_indices.get(column)?;
            let (inner, is_list) =
                (inlined(inputs[0], source, budget)?, unnest.list_type_columns.iter().any(|own| own.0 == source));
            return Some(if is_list { named(&format!("unnest({})", spelled(&inner))) } else { inner });
        }
        LogicalPlan::Extension(own) if let Some(script) = own.node.as_any().downcast_ref::<Interpret>() => {
            let is_passed_on = script.passes_on() && column < width;
            return if is_passed_on {
                inlined(inputs[0], column, budget)
            } else {
                Some(named(&format!("script({})", script.name)))
            };
        }
        _ if inputs.len() == 1 && column < width => return inlined(inputs[0], column, budget),
        _ => None,
    };
    let Some(own) = own else { return itself };
    let schema = inputs[0].schema();
    // What the planner has added, and the author would not know.
    let written = rewritten(own.clone(), |expr| match expr {
        Expr::Alias(alias) => *alias.expr,
        Expr::Cast(cast) if cast.expr.get_type(schema).is_ok_and(|from| is_widening(&from, cast.field.data_type())) => {
            *cast.expr
        }
        other => as_written(other),
    });
    Some(rewritten(written, |expr| {
        let used = expr.try_as_col().and_then(|used| schema.maybe_index_of_column(used)).filter(|_| *budget > 0);
        *budget -= usize::from(used.is_some());
        used.and_then(|used| inlined(inputs[0], used, budget)).unwrap_or(expr)
    }))
}

fn is_widening(from: &DataType, to: &DataType) -> bool {
    (from.is_string() && to.is_string())
        || (from.is_integer() && matches!(to, DataType::Int64 | DataType::Decimal128(10 | 20, 0)))
}
