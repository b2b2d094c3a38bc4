//! Spells how a column of a plan is computed from the tables that the plan reads.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};
use datafusion::sql::unparser::Unparser;
use datafusion::sql::unparser::dialect::CustomDialectBuilder;

/// Past this, a column stands for itself. Each level of a query may double the text.
const MOST_SUBSTITUTIONS: usize = 200;
const MOST_CHARACTERS: usize = 2000;

pub(super) fn formula(plan: &LogicalPlan, column: usize) -> Option<String> {
    let mut budget = MOST_SUBSTITUTIONS;
    let text = spelled(&inlined(plan, column, &mut budget)?);
    Some(text.char_indices().nth(MOST_CHARACTERS).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end])))
}

fn spelled(expr: &Expr) -> String {
    let dialect = CustomDialectBuilder::new().build();
    let sql = Unparser::new(&dialect).with_pretty(true).expr_to_sql(expr);
    sql.map_or_else(|_| expr.human_display().to_string(), |sql| sql.to_string())
}

fn named(text: &str) -> Expr {
    Expr::Column(Column::new_unqualified(text))
}

fn inlined(plan: &LogicalPlan, column: usize, budget: &mut usize) -> Option<Expr> {
    let name = plan.schema().fields().get(column)?.name();
    let (inputs, itself) = (plan.inputs(), Some(named(name)));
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
        _ if inputs.len() == 1 && column < width => return inlined(inputs[0], column, budget),
        _ => None,
    };
    let Some(own) = own else { return itself };
    let substitute = |expr: Expr| {
        let found = expr.try_as_col().and_then(|used| inputs[0].schema().maybe_index_of_column(used));
        let inner = found.filter(|_| *budget > 0).and_then(|used| {
            *budget -= 1;
            inlined(inputs[0], used, budget)
        });
        Ok(match (inner, expr) {
            (Some(inner), _) => Transformed::yes(inner),
            (None, Expr::Alias(alias)) => Transformed::yes(*alias.expr),
            (None, expr) => Transformed::no(expr),
        })
    };
    own.clone().transform_up(substitute).ok().map(|done| done.data)
}
