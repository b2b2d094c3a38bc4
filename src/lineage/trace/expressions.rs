//! The origin of an expression, from those of the columns in scope.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::utils::base_type;
use datafusion::logical_expr::expr::{AggregateFunction, Case, Cast, ScalarFunction, TryCast, WindowFunction};
use datafusion::logical_expr::{Expr, ExprSchemable, GroupingSet, SortExpr, Subquery, Volatility};

use super::{Origin, Role, Trace, Tracer};

use crate::script;

/// Functions whose result does not give their argument away.
const MASKING: &[&str] = &[
    "md5",
    "sha1",
    "sha2",
    "sha224",
    "sha256",
    "sha384",
    "sha512",
    "digest",
    "count",
    "approx_distinct",
    "countunique",
];
const CLOCKS: &[&str] = &["now", "current_date", "current_time"];
/// Their arguments choose the result as well as giving it.
const CHOOSING: &[&str] = &["coalesce", "nvl"];

impl Tracer<'_> {
    /// What steers the rows of a subquery is added to `trace.rows`.
    pub(super) fn expr(&mut self, expr: &Expr, schema: &DFSchemaRef, trace: &mut Trace) -> Origin {
        match expr {
            Expr::Alias(alias) => return self.expr(&alias.expr, schema, trace),
            Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
                let own = matches!(expr, Expr::Column(_)).then_some((schema, &trace.columns));
                let scopes =
                    own.into_iter().chain(self.enclosing.iter().rev().map(|(schema, columns)| (schema, columns)));
                let found = scopes.enumerate().find_map(|(distance, (schema, columns))| {
                    let mut origin = columns.get(schema.maybe_index_of_column(column)?)?.clone();
                    if own.is_none() {
                        origin.note(distance);
                    }
                    Some(origin)
                });
                return found.unwrap_or_else(|| {
                    trace.columns.iter().for_each(|column| trace.rows.absorb(column, Role::Unknown));
                    Origin::default()
                });
            }
            Expr::ScalarFunction(call) if script::passes_on(&call.func) => {
                return self.expr(&call.args[0], schema, trace);
            }
            // Arrow has several types for text, and planners convert between them freely.
            Expr::Cast(cast)
                if cast.expr.get_type(schema).is_ok_and(|from| {
                    from == *cast.field.data_type() || (from.is_string() && cast.field.data_type().is_string())
                }) =>
            {
                return self.expr(&cast.expr, schema, trace);
            }
            // A cast that loses nothing changes a column's type, but not how it is computed.
            Expr::Cast(cast)
                if cast.expr.get_type(schema).is_ok_and(|from| keeps_value(&from, cast.field.data_type())) =>
            {
                let (operand, mut origin) = (self.expr(&cast.expr, schema, trace), Origin::default());
                origin.absorb(&operand, Role::Transformation);
                return Origin { logic: operand.logic, ..origin };
            }
            _ => {}
        }
        let mut origin = Origin::default();
        note_shape(expr, &mut origin);
        for (operand, role) in operands(expr) {
            origin.absorb(&self.expr(operand, schema, trace), role);
        }
        match expr {
            // A wider number has the same value, but another text.
            Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field })
                if field.data_type().is_string() =>
            {
                origin.note(expr.get_type(schema).ok().as_ref().and_then(places))
            }
            Expr::ScalarFunction(call) if call.name() == "array_to_string" => {
                origin.note(call.args[0].get_type(schema).ok().map(|list| base_type(&list)).as_ref().and_then(places))
            }
            Expr::ScalarSubquery(subquery) => self.subquery(subquery, Some(Role::Identity), &mut origin, schema, trace),
            Expr::InSubquery(test) => {
                self.subquery(&test.subquery, Some(Role::Transformation), &mut origin, schema, trace)
            }
            Expr::SetComparison(test) => {
                self.subquery(&test.subquery, Some(Role::Transformation), &mut origin, schema, trace)
            }
            Expr::Exists(test) => self.subquery(&test.subquery, None, &mut origin, schema, trace),
            Expr::AggregateFunction(_) | Expr::WindowFunction(_) => origin.count(&trace.rows),
            Expr::ScalarFunction(call) => {
                origin.reads_clock |=
                    call.func.signature().volatility == Volatility::Volatile || CLOCKS.contains(&call.name())
            }
            _ => {}
        }
        if function_name(expr).is_some_and(|name| MASKING.contains(&name)) {
            origin.mask();
        }
        origin
    }

    /// `role` is that of its one column, if its values count.
    fn subquery(
        &mut self,
        subquery: &Subquery,
        role: Option<Role>,
        origin: &mut Origin,
        schema: &DFSchemaRef,
        trace: &mut Trace,
    ) {
        self.enclosing.push((schema.clone(), trace.columns.clone()));
        let mut inner = self.plan(&subquery.subquery);
        self.enclosing.pop();
        role.iter().for_each(|&role| inner.columns.iter().for_each(|column| origin.absorb(column, role)));
        origin.note(inner.rows.logic);
        origin.counted.extend(&inner.rows.counted);
        origin.reads_data |= inner.rows.reads_data;
        // How the subquery is computed is part of this value, and not of the outer rows.
        inner.rows.logic = trace.rows.logic;
        trace.rows.absorb_rows(&inner.rows);
        trace.rows.logic = inner.rows.logic;
    }
}

fn operands(expr: &Expr) -> Vec<(&Expr, Role)> {
    fn all<'e>(exprs: impl IntoIterator<Item = &'e Expr>, role: Role) -> Vec<(&'e Expr, Role)> {
        exprs.into_iter().map(|expr| (expr, role)).collect()
    }
    fn keys(order: &[SortExpr]) -> impl Iterator<Item = &Expr> {
        order.iter().map(|key| &key.expr)
    }
    match expr {
        Expr::Case(Case { expr, when_then_expr, else_expr }) => [
            all(expr.iter().chain(when_then_expr.iter().map(|branch| &branch.0)).map(AsRef::as_ref), Role::Conditional),
            all(
                when_then_expr.iter().map(|branch| &branch.1).chain(else_expr).map(AsRef::as_ref),
                Role::Transformation,
            ),
        ]
        .concat(),
        Expr::ScalarFunction(call @ ScalarFunction { args, .. })
            if let [tested @ .., _] = &args[..]
                && CHOOSING.contains(&call.name()) =>
        {
            [all(tested, Role::Conditional), all(args, Role::Transformation)].concat()
        }
        Expr::ScalarFunction(call)
            if let [tested, rest @ ..] = &call.args[..]
                && call.name() == "nvl2" =>
        {
            [all([tested], Role::Conditional), all(rest, Role::Transformation)].concat()
        }
        Expr::AggregateFunction(AggregateFunction { params, .. }) => [
            all(&params.args, Role::Aggregation),
            all(params.filter.as_deref(), Role::Conditional),
            all(keys(&params.order_by).filter(|key| !params.args.contains(key)), Role::Window),
        ]
        .concat(),
        Expr::WindowFunction(call) => {
            let WindowFunction { params, .. } = &**call;
            let frame = all(params.partition_by.iter().chain(keys(&params.order_by)), Role::Window);
            [all(&params.args, Role::Aggregation), all(params.filter.as_deref(), Role::Conditional), frame].concat()
        }
        other => {
            let mut children = Vec::new();
            // The visit cannot fail.
            let _ = other.apply_children(|child| {
                children.push((child, Role::Transformation));
                Ok(TreeNodeRecursion::Continue)
            });
            children
        }
    }
}

/// The digits after the point of an exact number.
fn places(number: &DataType) -> Option<i8> {
    if let DataType::Decimal128(_, scale) = number { Some(*scale) } else { number.is_integer().then_some(0) }
}

/// Unless it fails.
fn keeps_value(from: &DataType, to: &DataType) -> bool {
    places(from).zip(places(to)).is_some_and(|(from, to)| from <= to)
}

fn function_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::ScalarFunction(call) => Some(call.name()),
        Expr::AggregateFunction(call) => Some(call.func.name()),
        Expr::WindowFunction(call) => Some(call.fun.name()),
        Expr::HigherOrderFunction(call) => Some(call.name()),
        _ => None,
    }
}

/// All that tells an expression from another with the same operands.
fn note_shape(expr: &Expr, origin: &mut Origin) {
    let directions = |order: &[SortExpr]| order.iter().map(|key| (key.asc, key.nulls_first)).collect::<Vec<_>>();
    origin.note((expr.variant_name(), function_name(expr)));
    match expr {
        Expr::Literal(value, _) => origin.note(value),
        Expr::BinaryExpr(binary) => origin.note(binary.op),
        Expr::Like(like) | Expr::SimilarTo(like) => {
            origin.note((like.negated, like.case_insensitive, like.escape_char))
        }
        Expr::Between(test) => origin.note(test.negated),
        Expr::InList(test) => origin.note(test.negated),
        Expr::InSubquery(test) => origin.note(test.negated),
        Expr::Exists(test) => origin.note(test.negated),
        Expr::SetComparison(test) => origin.note((test.op, test.quantifier)),
        Expr::Cast(cast) if let Some(places) = places(cast.field.data_type()) => origin.note(places),
        Expr::Cast(cast) => origin.note(cast.field.data_type()),
        Expr::TryCast(cast) => origin.note(cast.field.data_type()),
        Expr::Case(case) => origin.note((case.expr.is_some(), case.else_expr.is_some())),
        Expr::LambdaVariable(variable) => origin.note(&variable.name),
        Expr::GroupingSet(GroupingSet::GroupingSets(sets)) => {
            origin.note(sets.iter().map(Vec::len).collect::<Vec<_>>())
        }
        Expr::GroupingSet(set) => origin.note(std::mem::discriminant(set)),
        Expr::AggregateFunction(AggregateFunction { params, .. }) => {
            origin.note((params.distinct, params.null_treatment, directions(&params.order_by)))
        }
        Expr::WindowFunction(call) => {
            let params = &call.params;
            origin.note((
                params.distinct,
                params.null_treatment,
                &params.window_frame,
                params.partition_by.len(),
                directions(&params.order_by),
            ));
        }
        _ => {}
    }
}
