//! What must be the same in a plan after it has been encoded and decoded.

use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_expr::projection::ProjectionExpr;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::displayable;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};

use crate::operator::Plan;

/// A plan as `EXPLAIN` shows it, less the projections that change no value. A decoded union adds some, for nullability.
pub(super) fn outline(plan: &Plan) -> String {
    let inputs: String = plan.children().into_iter().map(outline).collect();
    let is_idle = plan.downcast_ref::<ProjectionExec>().is_some_and(|projection| {
        let is_same = |(position, value): (usize, &ProjectionExpr)| {
            let bare = value.expr.downcast_ref::<CastExpr>().map_or(&value.expr, CastExpr::expr);
            bare.downcast_ref::<Column>().is_some_and(|column| column.index() == position)
        };
        let types =
            |plan: &Plan| plan.schema().fields().iter().map(|field| field.data_type().clone()).collect::<Vec<_>>();
        types(plan) == types(projection.input()) && projection.expr().iter().enumerate().all(is_same)
    });
    if is_idle {
        inputs
    } else {
        format!("({}{:?}{inputs})", displayable(plan.as_ref()).one_line(), hidden_flags(plan))
    }
}

/// What `EXPLAIN` does not show of windows and aggregates. The protobuf drops some of it, and only `Debug` tells.
fn hidden_flags(plan: &Plan) -> Vec<[usize; 4]> {
    const FLAGS: [&str; 4] = ["is_reversed: true", "ignore_nulls: true", "is_distinct: true", "filter: Some"];
    let windows = plan.downcast_ref::<WindowAggExec>().map(WindowAggExec::window_expr);
    let windows = windows.or(plan.downcast_ref::<BoundedWindowAggExec>().map(BoundedWindowAggExec::window_expr));
    let aggregates = plan.downcast_ref::<AggregateExec>().map(AggregateExec::aggr_expr);
    let windows = windows.into_iter().flatten().map(|window| format!("{window:?}"));
    let texts = windows.chain(aggregates.into_iter().flatten().map(|aggregate| format!("{aggregate:?}")));
    texts.map(|text| FLAGS.map(|flag| text.matches(flag).count())).collect()
}
