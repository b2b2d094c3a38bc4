//! Aggregate functions, in a group or in a window. Each is made of one or more of DataFusion's.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{Expr, SortExpr, cast, ident, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArgumentClause};

use super::Scope;
use super::operators::{arithmetic, numeric};
use super::windows::Window;
use crate::error::{Error, Result};
use crate::planner::spark::coercion::{bounded, digits};
use crate::planner::spark::kernels::numbers;
use crate::planner::spark::value::{Value, exprs_of, names_of};
use crate::planner::spark::{types, unsupported};
use crate::planner::sql::{checked_total, for_aggregate};

/// Those of doubles, with DataFusion's name and the number of arguments.
const STATISTICS: [(&str, &str, usize); 10] = [
    ("stddev", "stddev", 1),
    ("std", "stddev", 1),
    ("stddev_samp", "stddev", 1),
    ("stddev_pop", "stddev_pop", 1),
    ("variance", "var", 1),
    ("var_samp", "var", 1),
    ("var_pop", "var_pop", 1),
    ("corr", "corr", 2),
    ("covar_samp", "covar_samp", 2),
    ("covar_pop", "covar_pop", 2),
];
const OTHERS: [&str; 31] = [
    "count",
    "count_if",
    "sum",
    "avg",
    "mean",
    "min",
    "max",
    "min_by",
    "max_by",
    "first",
    "first_value",
    "last",
    "last_value",
    "any_value",
    "collect_list",
    "array_agg",
    "collect_set",
    "bool_and",
    "every",
    "bool_or",
    "any",
    "some",
    "bit_and",
    "bit_or",
    "bit_xor",
    "median",
    "percentile",
    "percentile_approx",
    "approx_percentile",
    "grouping",
    "grouping_id",
];

pub(super) fn is_aggregate(name: &str) -> bool {
    OTHERS.contains(&name) || STATISTICS.iter().any(|known| known.0 == name)
}

/// The rows that a call is over.
#[derive(Default)]
pub(super) struct Over {
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub filter: Option<Expr>,
    pub order: Vec<SortExpr>,
    pub window: Option<Window>,
}

impl Over {
    fn restrict(&mut self, condition: Expr) {
        self.filter = self.filter.take().into_iter().chain([condition]).reduce(Expr::and);
    }
}

impl Scope<'_, '_> {
    pub(super) fn aggregate_call(
        &mut self,
        name: &str,
        call: &ast::Function,
        list: &ast::FunctionArgumentList,
    ) -> Result<Value> {
        let mut over = Over {
            is_distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            ..Over::default()
        };
        over.ignores_nulls = call.null_treatment == Some(ast::NullTreatment::IgnoreNulls);
        for clause in &list.clauses {
            let FunctionArgumentClause::IgnoreOrRespectNulls(treatment) = clause else {
                return Err(unsupported(format!("`{clause}` in a call")));
            };
            over.ignores_nulls = *treatment == ast::NullTreatment::IgnoreNulls;
        }
        over.window = call.over.as_ref().map(|window| self.window(window)).transpose()?;
        let is_grouped = over.window.is_none();
        let preference = self.prefers_aliases;
        self.prefers_aliases &= !is_grouped;
        let arguments = match &list.args[..] {
            [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] if name == "count" && !over.is_distinct => {
                vec![Value::literal(1)]
            }
            others => self.arguments(others)?,
        };
        let named =
            if matches!(name, "first" | "last" | "any_value") { arguments.len().min(1) } else { arguments.len() };
        let mut shown =
            format!("{name}({}{})", if over.is_distinct { "DISTINCT " } else { "" }, names_of(&arguments[..named]));
        if let Some(tree) = &call.filter {
            let condition = self.plain(tree, "FILTER")?;
            shown += &format!(" FILTER (WHERE {})", condition.name);
            over.restrict(condition.condition()?);
        }
        self.prefers_aliases = preference;
        if is_grouped {
            let is_nested = |argument: &Value| {
                argument.expr.column_refs().iter().any(|used| !self.input.plan.schema().has_column(used))
            };
            if arguments.iter().any(is_nested) {
                return Err(Error::invalid(format!(
                    "an aggregate cannot hold another, or a window function, as `{shown}` does"
                )));
            }
            self.only.clone().into_iter().for_each(|condition| over.restrict(condition));
        }
        if let Some(window) = &over.window {
            shown += &format!(" OVER ({})", window.shown);
            if let Some(value) = self.window_function(name, &arguments, &over, window)? {
                return Ok(value.shown(shown));
            }
        }
        Ok(self.aggregate(name, arguments, over)?.shown(shown))
    }

    fn aggregate(&mut self, name: &str, arguments: Vec<Value>, mut over: Over) -> Result<Value> {
        const DOUBLE: DataType = DataType::Float64;
        let double = |value: &Value| numeric(value.clone())?.cast(&DOUBLE);
        match (name, &arguments[..]) {
            ("count", [only]) => self.total("count", vec![only.clone()], DataType::Int64, &over),
            ("count", [_, ..]) => {
                arguments.iter().for_each(|each| over.restrict(each.expr.clone().is_not_null()));
                let whole = self.function("struct", arguments.into_iter().map(|each| each.shown("")).collect())?;
                self.total("count", vec![whole], DataType::Int64, &over)
            }
            ("count_if", [condition]) => {
                over.restrict(condition.clone().condition()?);
                self.total("count", vec![Value::literal(1)], DataType::Int64, &over)
            }
            ("sum", [value]) => self.sum(numeric(value.clone())?, &over),
            ("avg" | "mean", [value]) if let DataType::Decimal128(precision, scale) = value.of => {
                let (sum, count) =
                    (self.sum(value.clone(), &over)?, self.total("count", arguments, DataType::Int64, &over)?);
                let of = bounded(i32::from(precision) + 4, i32::from(scale) + 4);
                let operands = [sum, count.cast(&bounded(20, 0))?];
                Ok(Value::kernel(
                    "divide",
                    |call| numbers::decimals(call, datafusion::logical_expr::Operator::Divide),
                    operands,
                    of,
                ))
            }
            ("avg" | "mean", [value]) => {
                let value = double(value)?;
                let (sum, count) =
                    (self.sum(value.clone(), &over)?, self.total("count", vec![value], DataType::Int64, &over)?);
                arithmetic(sum, &BinaryOperator::Divide, count)
            }
            // DataFusion's grouped `min` and `max` mishandle NaN, the infinities, and the nulls inside an array.
            ("min" | "max", [value]) if value.of.is_nested() && over.window.is_some() => {
                Err(unsupported(format!("`{name}` of arrays or structs over a window")))
            }
            ("min" | "max", [value]) if (value.of.is_floating() || value.of.is_nested()) && over.window.is_none() => {
                over.restrict(value.expr.clone().is_not_null());
                over.order = vec![for_aggregate(value.expr.clone().sort(name == "min", name == "min"), &value.of)];
                self.total("first_value", arguments.clone(), value.of.clone(), &Over { is_distinct: false, ..over })
            }
            ("min" | "max" | "bit_and" | "bit_or" | "bit_xor", [value]) => {
                self.total(name, arguments.clone(), value.of.clone(), &over)
            }
            ("min_by" | "max_by", [value, key]) if over.window.is_none() => {
                over.restrict(key.expr.clone().is_not_null());
                over.order = vec![for_aggregate(key.expr.clone().sort(name == "min_by", name == "min_by"), &key.of)];
                self.total("first_value", vec![value.clone()], value.of.clone(), &over)
            }
            ("first" | "first_value" | "any_value" | "last" | "last_value", [value, rest @ ..]) if rest.len() < 2 => {
                over.ignores_nulls |= is_true(rest.first())?;
                self.in_input_order(&mut over);
                self.total(
                    if name.starts_with("last") { "last_value" } else { "first_value" },
                    vec![value.clone()],
                    value.of.clone(),
                    &over,
                )
            }
            ("collect_list" | "array_agg" | "collect_set", [value]) => {
                over.is_distinct |= name == "collect_set";
                let list = self.list(value.clone(), over)?;
                let empty = self.function("array", Vec::new())?;
                self.function("coalesce", vec![list, empty])
            }
            ("bool_and" | "every" | "bool_or" | "any" | "some", [value]) => {
                let native = if matches!(name, "bool_and" | "every") { "bool_and" } else { "bool_or" };
                self.total(native, vec![Value::boolean(value.clone().condition()?)], DataType::Boolean, &over)
            }
            ("median", [value]) | ("percentile", [value, _]) => {
                let share = arguments.get(1).map_or(Ok(Value::literal(0.5)), double)?;
                Ok(Value::kernel("percentile", numbers::percentile, [self.list(double(value)?, over)?, share], DOUBLE))
            }
            // The exact value, which is within any accuracy.
            ("percentile_approx" | "approx_percentile", [value, share] | [value, share, _]) => {
                let (value, share) = (numeric(value.clone())?, double(share)?);
                let of = value.of.clone();
                Ok(Value::kernel("nearest_rank", numbers::nearest_rank, [self.list(value, over)?, share], of))
            }
            ("grouping_id", _) => self.total("grouping", arguments, DataType::Int32, &over)?.cast(&DataType::Int64),
            ("grouping", [_]) => self.total(name, arguments, DataType::Int32, &over)?.cast(&DataType::Int8),
            _ => match STATISTICS.iter().find(|known| known.0 == name && known.2 == arguments.len()) {
                Some((_, native, _)) => self
                    .total(native, arguments.iter().map(double).collect::<Result<_>>()?, DOUBLE, &over)
                    .map(Value::with_one_nan),
                None => Err(unsupported(format!("`{name}` with {} argument(s), over rows,", arguments.len()))),
            },
        }
    }

    fn in_input_order(&mut self, over: &mut Over) {
        self.binder.spark.sees_order = true;
        if over.window.is_none() && !over.is_distinct {
            over.order.clone_from(&self.input.order);
        }
    }

    /// The values that are not null; null if there are none.
    fn list(&mut self, value: Value, mut over: Over) -> Result<Value> {
        self.in_input_order(&mut over);
        over.restrict(value.expr.clone().is_not_null());
        let of = types::array(value.of.clone());
        let list = self.total("array_agg", vec![value], of.clone(), &over)?;
        Ok(Value::new(cast(list.expr, of.clone()), of))
    }

    fn sum(&mut self, value: Value, over: &Over) -> Result<Value> {
        let (from, to) = match digits(&value.of) {
            Some((precision, scale)) if value.of.is_decimal() => (value.of.clone(), bounded(precision + 10, scale)),
            Some(_) => (DataType::Int64, DataType::Int64),
            None => (DataType::Float64, DataType::Float64),
        };
        self.total("sum", vec![value.cast(&from)?], to, over).map(Value::with_one_nan)
    }

    /// One of DataFusion's aggregates, as the column that will hold it.
    fn total(&mut self, native: &str, arguments: Vec<Value>, of: DataType, over: &Over) -> Result<Value> {
        let functions = self.binder.names.dialect.state().aggregate_functions();
        let mut function = Arc::clone(functions.get(native).ok_or_else(|| unsupported(native))?);
        if of.is_decimal() {
            function = checked_total(&function, Some(of.clone()));
        }
        if arguments.first().is_some_and(|value| value.of.is_null()) && native != "count" && native != "array_agg" {
            self.total("count", vec![Value::new(lit(1), DataType::Int32)], DataType::Int64, over)?;
            return Value::null(&of);
        }
        if let Some(window) = &over.window {
            return self.aggregate_over(function, arguments, of, over, window);
        }
        let nulls = over.ignores_nulls.then_some(NullTreatment::IgnoreNulls);
        let call = AggregateFunction::new_udf(
            function,
            exprs_of(arguments),
            over.is_distinct,
            over.filter.clone().map(Box::new),
            over.order.clone(),
            nulls,
        );
        let call = Expr::AggregateFunction(call);
        let column =
            self.aggregates.iter().find(|known| known.0 == call).map(|known| known.1.clone()).unwrap_or_else(|| {
                let column = self.binder.spark.counter.column(native);
                self.aggregates.push((call, column.clone()));
                column
            });
        Ok(Value::new(ident(column), of))
    }
}

/// Of an optional flag.
pub(super) fn is_true(flag: Option<&Value>) -> Result<bool> {
    match flag.map(Value::constant) {
        None => Ok(false),
        Some(Some(datafusion::common::ScalarValue::Boolean(Some(truth)))) => Ok(*truth),
        Some(_) => Err(Error::invalid("whether to ignore nulls must be true or false")),
    }
}
