//! `OVER (w ORDER BY x)`. DataFusion leaves out what the window takes from `w`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{self, Expr, NamedWindowDefinition, NamedWindowExpr, WindowSpec, WindowType};

use crate::error::{Error, Result};
use crate::planner::sql::identifier;

/// Subqueries have had their turn, so any name that is left is one of this `SELECT`.
pub(super) fn inherit(select: &mut ast::Select, order: Option<&mut ast::OrderBy>) -> Result<()> {
    let mut known = std::mem::take(&mut select.named_window);
    for position in 0..known.len() {
        if let (earlier, [NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(window)), ..]) =
            known.split_at_mut(position)
        {
            complete(window, earlier)?;
        }
    }
    let mut visit = |expr: &mut Expr| match expr {
        Expr::Function(ast::Function { over: Some(WindowType::WindowSpec(window)), .. }) => {
            complete(window, &known).map_or_else(ControlFlow::Break, ControlFlow::Continue)
        }
        _ => ControlFlow::Continue(()),
    };
    let mut failure = ast::visit_expressions_mut(&mut select.projection, &mut visit).break_value();
    failure = failure.or_else(|| ast::visit_expressions_mut(&mut select.qualify, &mut visit).break_value());
    failure = failure.or_else(|| ast::visit_expressions_mut(order?, &mut visit).break_value());
    select.named_window = known;
    failure.map_or(Ok(()), Err)
}

fn complete(window: &mut WindowSpec, known: &[NamedWindowDefinition]) -> Result<()> {
    let Some(name) = window.window_name.take().as_ref().map(identifier) else { return Ok(()) };
    let Some(NamedWindowExpr::WindowSpec(base)) =
        known.iter().find(|known| identifier(&known.0) == name).map(|known| &known.1)
    else {
        return Err(Error::invalid(format!("unknown window `{name}`")));
    };
    let is_repeated = (!window.order_by.is_empty() && !base.order_by.is_empty())
        || (window.window_frame.is_some() && base.window_frame.is_some());
    if is_repeated || !window.partition_by.is_empty() {
        return Err(Error::invalid(format!("a window can only add an order or a frame that `{name}` lacks")));
    }
    window.partition_by.clone_from(&base.partition_by);
    window.order_by.extend(base.order_by.iter().cloned());
    window.window_frame = window.window_frame.take().or_else(|| base.window_frame.clone());
    Ok(())
}
