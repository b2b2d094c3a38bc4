//! Replaces the operations in which DataFusion silently wraps, truncates or runs out of years.

mod fit;
mod functions;
mod nested;
mod percentile;
mod subqueries;
mod total;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, JoinType, ScalarValue};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::functions::math::expr_fn::round;
use datafusion::functions_aggregate::expr_fn::first_value;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunctionDefinition};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{AggregateUDF, BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, cast, lit};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::sql::sqlparser::ast::BinaryOperator;

pub(crate) use self::fit::{Fit, fit};
pub(crate) use self::functions::{Exact, as_written};
pub(crate) use self::nested::{Extreme, for_aggregate};
pub(super) use self::percentile::with_safe_percentile;
pub(super) use self::subqueries::Subqueries;
#[cfg(feature = "cluster")]
pub(crate) use self::total::Total;
pub(crate) use self::total::replacement as checked_total;
use crate::text::decimal::MAX_PRECISION;

pub(super) fn expr_planner() -> Arc<dyn ExprPlanner> {
    Arc::new(Division)
}

/// A quotient of decimals has a wider type than DataFusion's, so it must be in place before any schema is derived.
#[derive(Debug)]
struct Division;

impl ExprPlanner for Division {
    fn plan_binary_op(&self, expr: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let types = || Some([expr.left.get_type(schema).ok()?, expr.right.get_type(schema).ok()?]);
        let is_decimal = |side: &DataType| matches!(side, DataType::Decimal128(_, 0..));
        let is_exact = |types: [DataType; 2]| {
            types.iter().any(is_decimal) && types.iter().all(|side| is_decimal(side) || side.is_integer())
        };
        Ok(match expr.op == BinaryOperator::Divide && types().is_some_and(is_exact) {
            true => PlannerResult::Planned(Exact::Divide.call(vec![expr.left, expr.right])),
            false => PlannerResult::Original(expr),
        })
    }
}

/// Coerces types, and then corrects what that has made visible. This comes before constant folding, which wraps too.
pub(super) fn analyze(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    // The analyser's other rules hide what was written, as by turning `grouping(x)` into bit arithmetic. They run later.
    let coerce = |plan| TypeCoercion::new().analyze(plan, state.config_options());
    let plan = rewrite_all(plan, |expr, schema| {
        settle_arguments(expr, schema)?.transform_data(|expr| widen_to_micros(expr, schema))
    })?;
    rewrite_all(coerce(plan)?, correct)
}

/// The column that takes this value.
pub(super) fn fitted(expr: &Expr) -> Option<(&Expr, &DataType)> {
    let Expr::ScalarFunction(call) = expr else { return None };
    call.func.inner().downcast_ref().map(|Fit(column)| (&call.args[0], column.data_type()))
}

/// Names and schemas are costly to work out, so that is done only where one can have changed.
fn rewrite_all(plan: LogicalPlan, rule: fn(Expr, &DFSchema) -> Result<Transformed<Expr>>) -> Result<LogicalPlan> {
    let mut has_new_types = false;
    let rewrite_node = |node: LogicalPlan| {
        let inputs = node.inputs();
        let schema = match (&node, &inputs[..]) {
            (_, [only]) => Arc::clone(only.schema()),
            // Merging is costly, and such a join has done it already.
            (LogicalPlan::Join(join), _)
                if !has_new_types && (join.join_type == JoinType::Inner || join.join_type.is_outer()) =>
            {
                Arc::clone(&join.schema)
            }
            _ => Arc::new(merge_schema(&inputs)),
        };
        let (names, before) = (NamePreserver::new(&node), Arc::clone(node.schema()));
        let rewritten = node.map_expressions(|expr| {
            let name = (!matches!(expr, Expr::Column(_) | Expr::Alias(_))).then(|| names.save(&expr));
            let rewritten = expr.transform_up(|expr| rule(expr, &schema))?;
            Ok(match name {
                Some(name) if rewritten.transformed => rewritten.update_data(|expr| name.restore(expr)),
                _ => rewritten,
            })
        })?;
        if !rewritten.transformed && !has_new_types {
            return Ok(rewritten);
        }
        let node = rewritten.data.recompute_schema()?;
        has_new_types |= *node.schema() != before;
        Ok(Transformed::yes(node))
    };
    plan.transform_up_with_subqueries(rewrite_node).data()
}

fn settle_arguments(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::ScalarFunction(mut call) = expr else { return Ok(Transformed::no(expr)) };
    if call.name() == "now" {
        let micros = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        return Ok(Transformed::yes(cast(Expr::ScalarFunction(call), micros)));
    }
    let settled = match (call.name(), call.args.get(1)) {
        // The type of the result follows from this literal, which a cast put in by coercion would hide.
        ("round", Some(Expr::Literal(digits @ ScalarValue::Int64(_), _))) => {
            Some(lit(digits.cast_to(&DataType::Int32)?))
        }
        // It computes in nanoseconds, and gives null for a time that they cannot hold. The cast fails instead.
        ("date_bin", Some(time)) => match time.get_type(schema) {
            Ok(own @ DataType::Timestamp(..)) => {
                Some(cast(cast(time.clone(), DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))), own))
            }
            _ => None,
        },
        _ => None,
    };
    let changed = settled.map(|argument| call.args[1] = argument).is_some();
    Ok(Transformed::new_transformed(Expr::ScalarFunction(call), changed))
}

/// Makes a date or a text that meets a timestamp the timestamp's type. Coercion would make both nanoseconds.
fn widen_to_micros(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let mut operands: Vec<&mut Expr> = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if op.supports_propagation() || op.negate().is_some() => {
            vec![left, right]
        }
        Expr::Between(between) => vec![&mut between.expr, &mut between.low, &mut between.high],
        Expr::InList(list) => [&mut *list.expr].into_iter().chain(&mut list.list).collect(),
        Expr::Case(case) => {
            case.when_then_expr.iter_mut().map(|(_, then)| then).chain(&mut case.else_expr).map(AsMut::as_mut).collect()
        }
        Expr::ScalarFunction(call) if ["coalesce", "nvl", "nullif", "greatest", "least"].contains(&call.name()) => {
            call.args.iter_mut().collect()
        }
        _ => return Ok(Transformed::no(expr)),
    };
    // Typing a long chain at each of its links would be quadratic.
    let is_chain = |operand: &&mut Expr| matches!(operand, Expr::BinaryExpr(link) if link.op.is_logic_operator());
    let types: Vec<DataType> = if operands.iter().any(is_chain) {
        Vec::new()
    } else {
        operands.iter().map(|operand| operand.get_type(schema).unwrap_or(DataType::Null)).collect()
    };
    let Some(DataType::Timestamp(_, zone)) =
        types.iter().find(|found| matches!(found, DataType::Timestamp(unit, _) if *unit != TimeUnit::Nanosecond))
    else {
        return Ok(Transformed::no(expr));
    };

    for (operand, _) in
        operands.iter_mut().zip(&types).filter(|(_, found)| found.is_string() || **found == DataType::Date32)
    {
        **operand = cast(std::mem::take(*operand), DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
    }
    Ok(Transformed::yes(expr))
}

fn correct(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let type_of = |expr: &Expr| expr.get_type(schema).unwrap_or(DataType::Null);
    // A cast to whole decimals rounds, and reaches the items of a list.
    let rounded = |value: Expr| match type_of(&value) {
        DataType::List(_) => cast(value, DataType::new_list(DataType::Decimal128(MAX_PRECISION, 0), true)),
        _ => round(vec![value]),
    };
    let is_widest_decimal = matches!(&expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Plus | Operator::Minus | Operator::Multiply, right, .. })
        if type_of(right).is_decimal() && matches!(type_of(&expr), DataType::Decimal128(MAX_PRECISION, _)));
    Ok(Transformed::yes(match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if type_of(&right).is_integer() && type_of(&left) == type_of(&right) => Exact::checked(*left, op, *right),
        Expr::BinaryExpr(link) if is_widest_decimal => Exact::within_38_digits(link),
        // The optimiser merges lists as sets, in which null is one more value.
        Expr::InList(mut test) if test.list.iter().any(is_null) && !test.list.iter().all(is_null) => {
            test.list.retain(|item| !is_null(item));
            let (joins, unknown) = (if test.negated { Expr::and } else { Expr::or }, lit(ScalarValue::Boolean(None)));
            joins(correct(Expr::InList(test), schema)?.data, unknown)
        }
        // The set that a long list becomes tells the two zeros apart.
        Expr::InList(mut test) if test.list.len() > 1 && type_of(&test.expr).is_floating() => {
            let zero = lit(ScalarValue::new_zero(&type_of(&test.expr))?);
            [&mut *test.expr]
                .into_iter()
                .chain(&mut test.list)
                .for_each(|value| *value = std::mem::take(value) + zero.clone());
            Expr::InList(test)
        }
        Expr::Negative(operand) if type_of(&operand).is_signed_integer() => Exact::Negate.call(vec![*operand]),
        Expr::Cast(mut conversion) => match (type_of(&conversion.expr), conversion.field.data_type()) {
            (from, to) if drops_fraction(&conversion.expr, &from, to) => {
                *conversion.expr = rounded(std::mem::take(&mut *conversion.expr));
                Expr::Cast(conversion)
            }
            (DataType::Timestamp(_, None), DataType::Timestamp(unit, Some(zone))) if zone.contains('/') => {
                let local = cast(*conversion.expr, DataType::Timestamp(TimeUnit::Microsecond, None));
                cast(
                    Exact::InZone(zone.to_string()).call(vec![local]),
                    DataType::Timestamp(*unit, Some(Arc::clone(zone))),
                )
            }
            (from, to) if drops_digits(&from, to) => Exact::Sealed.call(vec![Expr::Cast(conversion)]),
            _ => return Ok(Transformed::no(Expr::Cast(conversion))),
        },
        Expr::TryCast(mut conversion)
            if drops_fraction(&conversion.expr, &type_of(&conversion.expr), conversion.field.data_type()) =>
        {
            *conversion.expr = rounded(std::mem::take(&mut *conversion.expr));
            Expr::TryCast(conversion)
        }
        Expr::TryCast(ref conversion) if drops_digits(&type_of(&conversion.expr), conversion.field.data_type()) => {
            Exact::Sealed.call(vec![expr])
        }
        Expr::ScalarFunction(mut call)
            if call.func.inner().downcast_ref().is_some_and(|Fit(column)| {
                drops_fraction(&call.args[0], &type_of(&call.args[0]), column.data_type())
            }) =>
        {
            call.args[0] = rounded(std::mem::take(&mut call.args[0]));
            Expr::ScalarFunction(call)
        }
        Expr::AggregateFunction(call)
            if ["min", "max"].contains(&call.func.name())
                && call.params.args.first().is_some_and(|value| type_of(value).is_floating()) =>
        {
            let mut extreme = float_extreme(call.params.args[0].clone(), call.func.name() == "min");
            if let Expr::AggregateFunction(replacement) = &mut extreme {
                replacement.params.filter = call.params.filter;
            }
            extreme
        }
        Expr::AggregateFunction(mut call) => {
            let params = &mut call.params;
            // DataFusion's pays no heed to an order.
            if call.func.name() == "any_value" && !params.order_by.is_empty() {
                (call.func, params.null_treatment) = (first_value_udaf(), Some(NullTreatment::IgnoreNulls));
            }
            // With DISTINCT, the key must be the argument itself.
            for key in params.order_by.iter_mut().filter(|_| !params.distinct) {
                *key = for_aggregate(key.clone(), &type_of(&key.expr));
            }
            call.func = twin(&call.func, params.args.first().map(type_of));
            Expr::AggregateFunction(call)
        }
        Expr::WindowFunction(mut call) => {
            if let WindowFunctionDefinition::AggregateUDF(function) = &mut call.fun {
                *function = twin(function, call.params.args.first().map(type_of));
            }
            Expr::WindowFunction(call)
        }
        other => return Ok(Transformed::no(other)),
    }))
}

/// What takes the place of an aggregate function, for an argument of this type.
fn twin(function: &Arc<AggregateUDF>, argument: Option<DataType>) -> Arc<AggregateUDF> {
    match (function.name(), argument.as_ref().is_some_and(nested::is_list_or_struct)) {
        ("min", true) => Arc::new(Extreme::Least.into()),
        ("max", true) => Arc::new(Extreme::Greatest.into()),
        _ => total::replacement(function, argument),
    }
}

fn is_null(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(conversion) => is_null(&conversion.expr),
        other => matches!(other, Expr::Literal(value, _) if value.is_null()),
    }
}

/// The optimiser takes such a cast out of a comparison, as if it changed no value.
fn drops_digits(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::Decimal128(_, from), DataType::Decimal128(_, to)) => to < from,
        (DataType::Timestamp(from, _), DataType::Timestamp(to, _)) => to < from,
        _ => false,
    }
}

/// Arrow cuts the fraction off, where PostgreSQL and DuckDB round.
fn drops_fraction(operand: &Expr, from: &DataType, to: &DataType) -> bool {
    if let (DataType::List(from), DataType::List(to)) = (from, to) {
        return !from.data_type().is_nested() && drops_fraction(operand, from.data_type(), to.data_type());
    }
    let is_rounded = matches!(operand, Expr::ScalarFunction(call) if call.name() == "round" && call.args.len() == 1);
    to.is_integer()
        && matches!(from, DataType::Float32 | DataType::Float64 | DataType::Decimal128(_, 1..))
        && !is_rounded
}

/// The least or the greatest float, with NaN above all. DataFusion's grouped `min` and `max` forget the values before a
/// NaN, and never give an infinity.
pub(crate) fn float_extreme(value: Expr, least: bool) -> Expr {
    first_value(value.clone(), vec![value.sort(least, false)])
}
