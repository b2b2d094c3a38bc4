//! `OVER`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    self, AggregateUDF, Expr, LogicalPlan, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, cast, ident,
};
use datafusion::sql::sqlparser::ast::{self, NamedWindowExpr, WindowType};

use super::Scope;
use super::aggregates::{Over, is_true};
use super::select::sort_key;
use crate::error::{Error, Result};
use crate::planner::spark::kernels::recomputed;
use crate::planner::spark::relation::{Relation, is_same_name};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::{Value, exprs_of, names_of};

pub(super) struct Window {
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
    is_ordered: bool,
    pub shown: String,
}

impl Scope<'_, '_> {
    pub(super) fn window(&mut self, written: &WindowType) -> Result<Window> {
        let spec = match written {
            WindowType::WindowSpec(spec) if spec.window_name.is_none() => spec,
            WindowType::WindowSpec(_) => return Err(unsupported("a window that adds to a named one")),
            WindowType::NamedWindow(name) => {
                match self.named_windows.iter().find(|known| is_same_name(&known.0.value, &name.value)) {
                    Some(ast::NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(spec)))
                        if spec.window_name.is_none() =>
                    {
                        spec
                    }
                    _ => return Err(Error::invalid(format!("unknown window `{}`", name.value))),
                }
            }
        };
        self.binder.spark.sees_order = true;
        let partition: Vec<Value> = spec.partition_by.iter().map(|key| self.value(key)).collect::<Result<_>>()?;
        let keys: Vec<Value> = spec.order_by.iter().map(|key| self.value(&key.expr)).collect::<Result<_>>()?;
        let mut order: Vec<SortExpr> = keys
            .iter()
            .zip(&spec.order_by)
            .map(|(key, written)| sort_key(key.expr.clone(), &written.options))
            .collect();
        let mut shown =
            Vec::from_iter((!partition.is_empty()).then(|| format!("PARTITION BY {}", names_of(&partition))));
        let key_name = |(key, sort): (&Value, &SortExpr)| {
            format!(
                "{} {} NULLS {}",
                key.name,
                if sort.asc { "ASC" } else { "DESC" },
                if sort.nulls_first { "FIRST" } else { "LAST" }
            )
        };
        shown.extend(
            (!keys.is_empty())
                .then(|| format!("ORDER BY {}", keys.iter().zip(&order).map(key_name).collect::<Vec<_>>().join(", "))),
        );
        let frame = match &spec.window_frame {
            Some(frame) => self.frame(frame, &keys)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        shown.push(frame.to_string());
        // Without an order of its own, the window takes the rows as the frame has them.
        if keys.is_empty() && frame.units == WindowFrameUnits::Rows && self.aggregates.is_empty() {
            order.clone_from(&self.input.order);
        }
        Ok(Window {
            partition: exprs_of(partition),
            order,
            frame,
            is_ordered: !keys.is_empty(),
            shown: shown.join(" "),
        })
    }

    fn frame(&mut self, frame: &ast::WindowFrame, keys: &[Value]) -> Result<WindowFrame> {
        let units = match frame.units {
            ast::WindowFrameUnits::Rows => WindowFrameUnits::Rows,
            ast::WindowFrameUnits::Range => WindowFrameUnits::Range,
            ast::WindowFrameUnits::Groups => return Err(unsupported("GROUPS")),
        };
        let mut distance = |tree: &Option<Box<ast::Expr>>| -> Result<ScalarValue> {
            let Some(tree) = tree else { return Ok(ScalarValue::UInt64(None)) };
            let value = self.value(tree)?;
            let constant = match (units, keys) {
                (WindowFrameUnits::Rows, _) => {
                    u64::try_from(value.constant_number("the bound of a frame")?).ok().map(ScalarValue::from)
                }
                (_, [key]) if key.of == DataType::Date32 && value.of.is_integer() => {
                    let days = i32::try_from(value.constant_number("the bound of a frame")?).ok();
                    days.map(|days| ScalarValue::IntervalMonthDayNano(Some(IntervalMonthDayNano::new(0, days, 0))))
                }
                (_, [key]) if key.of.is_numeric() => value.cast(&key.of)?.constant().cloned(),
                (_, [key]) if key.of.is_temporal() && value.of.is_temporal() => value.constant().cloned(),
                _ => None,
            };
            constant
                .filter(|constant| !constant.is_null())
                .ok_or_else(|| Error::invalid(format!("`{tree}` cannot bound a frame of this order")))
        };
        let mut bound = |bound: &ast::WindowFrameBound| {
            Ok::<_, Error>(match bound {
                ast::WindowFrameBound::CurrentRow => WindowFrameBound::CurrentRow,
                ast::WindowFrameBound::Preceding(tree) => WindowFrameBound::Preceding(distance(tree)?),
                ast::WindowFrameBound::Following(tree) => WindowFrameBound::Following(distance(tree)?),
            })
        };
        let (start, end) = (
            bound(&frame.start_bound)?,
            bound(frame.end_bound.as_ref().unwrap_or(&ast::WindowFrameBound::CurrentRow))?,
        );
        match (start.is_unbounded() && end.is_unbounded(), units, keys) {
            (true, ..) => Ok(WindowFrame::new(None)),
            (false, WindowFrameUnits::Range, []) => Err(Error::invalid("a RANGE frame needs ORDER BY")),
            _ => Ok(WindowFrame::new_bounds(units, start, end)),
        }
    }

    /// `None` for an aggregate.
    pub(super) fn window_function(
        &mut self,
        name: &str,
        arguments: &[Value],
        over: &Over,
        window: &Window,
    ) -> Result<Option<Value>> {
        let mut ignores_nulls = over.ignores_nulls;
        let (native, arguments, of) = match (name, arguments) {
            ("row_number" | "rank" | "dense_rank", []) => (name, Vec::new(), DataType::Int32),
            // For `dropDuplicates`, which needs no order.
            ("#row_number", []) => ("row_number", Vec::new(), DataType::Int32),
            ("percent_rank" | "cume_dist", []) => (name, Vec::new(), DataType::Float64),
            ("ntile", [groups]) => {
                (name, vec![Value::literal(groups.constant_number("the number of tiles")?)], DataType::Int32)
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let offset = rest.first().map_or(Ok(1), |offset| offset.constant_number("the offset"))?;
                let default = rest.get(1).map(|default| default.clone().cast(&value.of)).transpose()?;
                if default.as_ref().is_some_and(|default| default.constant().is_none()) {
                    return Err(unsupported(format!("a default of {name} that is not a literal")));
                }
                (name, [value.clone(), Value::literal(offset)].into_iter().chain(default).collect(), value.of.clone())
            }
            ("nth_value", [value, position]) => {
                (name, vec![value.clone(), Value::literal(position.constant_number("the position")?)], value.of.clone())
            }
            ("first" | "first_value" | "any_value" | "last" | "last_value", [value, rest @ ..]) if rest.len() < 2 => {
                ignores_nulls |= is_true(rest.first())?;
                (
                    if name.starts_with("last") { "last_value" } else { "first_value" },
                    vec![value.clone()],
                    value.of.clone(),
                )
            }
            _ => return Ok(None),
        };
        if !window.is_ordered && name != "#row_number" && !matches!(native, "first_value" | "last_value") {
            return Err(Error::invalid(format!("the window of `{name}` needs ORDER BY")));
        }
        if over.filter.is_some() || over.is_distinct {
            return Err(unsupported(format!("`{name}` with FILTER or DISTINCT")));
        }
        let function =
            self.binder.names.dialect.state().window_functions().get(native).ok_or_else(|| unsupported(native))?;
        let function = WindowFunctionDefinition::WindowUDF(Arc::clone(function));
        let column = self.place(function, arguments, &Over { ignores_nulls, ..Over::default() }, window);
        Ok(Some(Value::new(cast(column, of.clone()), of)))
    }

    pub(super) fn aggregate_over(
        &mut self,
        mut function: Arc<AggregateUDF>,
        arguments: Vec<Value>,
        of: DataType,
        over: &Over,
        window: &Window,
    ) -> Result<Value> {
        if over.is_distinct && function.name() != "array_agg" {
            return Err(Error::invalid("a window function cannot be DISTINCT"));
        }
        let retracts_exactly = matches!(function.name(), "count" | "sum" | "min" | "max") && !of.is_floating();
        if !window.frame.start_bound.is_unbounded() && !retracts_exactly {
            function = recomputed(function);
        }
        Ok(Value::new(self.place(WindowFunctionDefinition::AggregateUDF(function), arguments, over, window), of))
    }

    fn place(&mut self, fun: WindowFunctionDefinition, arguments: Vec<Value>, over: &Over, window: &Window) -> Expr {
        let column = self.binder.spark.counter.column(fun.name());
        let params = WindowFunctionParams {
            args: exprs_of(arguments),
            partition_by: window.partition.clone(),
            order_by: window.order.clone(),
            window_frame: window.frame.clone(),
            filter: over.filter.clone().map(Box::new),
            null_treatment: over.ignores_nulls.then_some(NullTreatment::IgnoreNulls),
            distinct: over.is_distinct,
        };
        let call = Expr::WindowFunction(Box::new(WindowFunction { fun, params }));
        if let Some((_, known)) = self.windows.iter().find(|known| known.0 == call) {
            return ident(known);
        }
        self.windows.push((call, column.clone()));
        ident(column)
    }
}

/// The input with a column for each call.
pub(super) fn applied(mut input: Relation, calls: Vec<(Expr, String)>) -> Result<Relation> {
    let shares_node = |(first, column): &(Expr, String), (second, _): &(Expr, String)| match (first, second) {
        (Expr::WindowFunction(a), Expr::WindowFunction(b)) => {
            let reads_first = second.column_refs().iter().any(|used| used.name == *column);
            (&a.params.partition_by, &a.params.order_by) == (&b.params.partition_by, &b.params.order_by) && !reads_first
        }
        _ => false,
    };
    for group in calls.chunk_by(shares_node) {
        let exprs = group.iter().map(|(call, column)| call.clone().alias(column)).collect();
        input.plan = LogicalPlan::Window(logical_expr::Window::try_new(exprs, Arc::new(input.plan))?);
    }
    Ok(input)
}
