//! The few plan shapes from which nodes are built. Every plan is one stream whose order is part of the result.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, JoinConstraint, NullEquality};
use datafusion::logical_expr::{
    EmptyRelation, Expr, Filter, Join, JoinType, LogicalPlan, Sort, SortExpr, Union, ident, lit,
};

use super::keys::Key;
use crate::error::{Result, Span};
use crate::job::{self, Direction, POSITION, RunRules, Runs, fence};
use crate::script::{Record, RecordField, can_fail};

pub(super) fn filter(input: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    if condition == lit(true) {
        return Ok(input);
    }
    if !can_fail(&condition) {
        return Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?));
    }
    Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(fence(input)))?))
}

/// The values under the names of the record's fields.
pub(super) fn record_of(
    input: LogicalPlan,
    values: impl IntoIterator<Item = Expr>,
    record: &Record,
) -> Result<LogicalPlan> {
    let values: Vec<Expr> =
        values.into_iter().zip(&record.fields).map(|(value, field)| value.alias(&field.name)).collect();
    let computes = values.iter().any(
        |value| !matches!(value, Expr::Alias(named) if matches!(*named.expr, Expr::Column(_) | Expr::Literal(..))),
    );
    let plan = job::project(if values.iter().any(can_fail) { fence(input) } else { input }, values)?;
    // A filter pushed through a chain of such plans would take a copy of each value into the next, and so double each time.
    Ok(if computes { fence(plan) } else { plan })
}

pub(super) fn schema_of<'r>(fields: impl IntoIterator<Item = &'r RecordField>) -> Schema {
    Schema::new(fields.into_iter().map(|field| Field::new(&field.name, field.arrow(), true)).collect::<Vec<_>>())
}

pub(super) fn no_rows(record: &Record) -> Result<LogicalPlan> {
    let schema = Arc::new(DFSchema::try_from(schema_of(&record.fields))?);
    Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }))
}

/// The plan's columns, and one more.
pub(super) fn with_column(input: LogicalPlan, name: &str, value: Expr) -> Result<LogicalPlan> {
    let columns = columns_of(&input);
    job::project(if can_fail(&value) { fence(input) } else { input }, columns.into_iter().chain([value.alias(name)]))
}

pub(super) fn fields_of<'r>(record: &'r Record, prefix: &'r str) -> impl Iterator<Item = Expr> + 'r {
    record.fields.iter().map(move |field| ident(format!("{prefix}{}", field.name)))
}

pub(super) fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().fields().iter().map(|field| ident(field.name())).collect()
}

/// Stable, as the executor runs it.
pub(super) fn sort(input: LogicalPlan, expr: Vec<SortExpr>) -> LogicalPlan {
    if expr.is_empty() { input } else { LogicalPlan::Sort(Sort { expr, input: Arc::new(input), fetch: None }) }
}

/// Null is the smallest value.
pub(super) fn sort_key(column: Expr, direction: Option<Direction>) -> SortExpr {
    let ascending = direction != Some(Direction::Descending);
    column.sort(ascending, ascending)
}

pub(super) fn sort_by(input: LogicalPlan, keys: &[Key]) -> LogicalPlan {
    sort(input, keys.iter().map(|key| sort_key(key.value(), key.direction)).collect())
}

pub(super) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    on: Vec<(Expr, Expr)>,
    kind: JoinType,
    nulls_equal: bool,
) -> Result<LogicalPlan> {
    let nulls = if nulls_equal { NullEquality::NullEqualsNull } else { NullEquality::NullEqualsNothing };
    Ok(LogicalPlan::Join(Join::try_new(
        Arc::new(left),
        Arc::new(right),
        on,
        None,
        kind,
        JoinConstraint::On,
        nulls,
        false,
    )?))
}

/// Matches columns by position.
pub(super) fn concatenate(inputs: Vec<LogicalPlan>, record: &Record) -> Result<LogicalPlan> {
    let mut inputs: Vec<_> =
        inputs.into_iter().map(|input| record_of(input.clone(), columns_of(&input), record)).collect::<Result<_>>()?;
    if inputs.len() == 1 {
        return Ok(inputs.remove(0));
    }
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(inputs.into_iter().map(Arc::new).collect())?))
}

/// Adds a column that numbers the rows, from which a sort can restore their order.
pub(super) fn numbered(input: LogicalPlan, column: &str, span: &Span) -> Result<LogicalPlan> {
    let columns = columns_of(&input);
    let rules =
        RunRules { keys: Vec::new(), nulls_equal: true, look_ahead: 0, input: String::new(), span: span.clone() };
    job::project(Runs::plan(input, Vec::new(), rules)?, columns.into_iter().chain([ident(POSITION).alias(column)]))
}

pub(super) fn depth(plan: &LogicalPlan) -> usize {
    1 + plan.inputs().into_iter().map(depth).max().unwrap_or(0)
}

/// Whether the plan only reads a spool, at most renaming its columns.
pub(super) fn is_spool(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(scan) => job::SpoolSource::of(scan).is_some(),
        LogicalPlan::Projection(projection) => {
            let renames = projection.expr.iter().all(|expr| matches!(expr.clone().unalias(), Expr::Column(_)));
            renames && matches!(&*projection.input, LogicalPlan::TableScan(_)) && is_spool(&projection.input)
        }
        _ => false,
    }
}
