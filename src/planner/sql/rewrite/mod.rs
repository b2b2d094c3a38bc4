//! Corrections that must be made to the syntax tree, because the plan no longer shows what was written.

mod distinct_from;
mod set_operations;
mod using;
mod windows;

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::common::TableReference;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, Ident, TableFactor, VisitMut, VisitorMut,
};

use super::context::Context;
use super::statement::{identifier, template};
use crate::error::{Error, Result};
use crate::planner::column_names;
use crate::project::Options;

pub(super) fn rewrite(query: &mut ast::Query, context: &Context<'_>) -> DataFusionResult<()> {
    query.visit(&mut Rewriter { context, scopes: Vec::new(), aliases: 0 }).break_value().map_or(Ok(()), Err)
}

struct Rewriter<'r> {
    context: &'r Context<'r>,
    /// The `WITH` of each enclosing query, as far as it has been rewritten.
    scopes: Vec<Option<ast::With>>,
    aliases: usize,
}

fn flow(result: DataFusionResult<()>) -> ControlFlow<DataFusionError> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Rewriter<'_> {
    type Break = DataFusionError;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<DataFusionError> {
        let mut with = query.with.take();
        let (tables, is_recursive) =
            with.as_mut().map(|with| (std::mem::take(&mut with.cte_tables), with.recursive)).unwrap_or_default();
        self.scopes.push(with);
        for mut table in tables {
            let scope = self.scopes.len() - 1;
            self.scopes[scope].iter_mut().filter(|_| is_recursive).for_each(|with| with.cte_tables.push(table.clone()));
            table.query.visit(self)?;
            if let Some(with) = &mut self.scopes[scope] {
                with.cte_tables.pop_if(|_| is_recursive);
                with.cte_tables.push(table);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<DataFusionError> {
        let result = self.body(&mut query.body, query.order_by.as_mut());
        query.with = self.scopes.pop().flatten();
        flow(result)
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<DataFusionError> {
        // DataFusion would give all the rows.
        if matches!(factor, TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. }) {
            return flow(Err(Error::invalid("TABLESAMPLE is not supported")
                .with_hint("use WHERE random() < 0.1")
                .into()));
        }
        flow(self.table_call(factor).map_err(DataFusionError::from))
    }

    /// Fractions are decimals, but a number with an exponent is a float, as in DuckDB.
    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        distinct_from::restore_precedence(expr);
        if let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = expr
            && digits.contains(['e', 'E'])
        {
            let value = ast::Value::SingleQuotedString(std::mem::take(digits)).with_empty_span();
            *expr = Expr::TypedString(ast::TypedString {
                data_type: ast::DataType::DoublePrecision,
                value,
                uses_odbc_syntax: false,
            });
        }
        ControlFlow::Continue(())
    }
}

impl Rewriter<'_> {
    fn body(&mut self, body: &mut ast::SetExpr, mut order: Option<&mut ast::OrderBy>) -> DataFusionResult<()> {
        match body {
            ast::SetExpr::Select(select) => {
                // DataFusion gives `FROM t` no columns.
                if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
                    select.projection = vec![ast::SelectItem::Wildcard(ast::WildcardAdditionalOptions::default())];
                }
                windows::inherit(select, order.as_deref_mut())?;
                self.using_joins(select, order)?;
                name_repeats(select);
                Ok(())
            }
            ast::SetExpr::SetOperation { left, right, .. } => {
                self.body(left, None)?;
                self.body(right, None)?;
                self.counted_set_operation(body)
            }
            _ => Ok(()),
        }
    }

    /// The names of a table's columns, as seen from where the rewriter stands.
    fn columns(&self, factor: &TableFactor) -> DataFusionResult<Vec<String>> {
        let mut query = template("SELECT * FROM t", &[])?;
        first_table(&mut query.body, |table| *table = factor.clone());
        for with in self.scopes.iter().flatten().filter(|with| !with.cte_tables.is_empty()) {
            let all = query.with.get_or_insert_with(|| ast::With { cte_tables: Vec::new(), ..with.clone() });
            all.recursive |= with.recursive;
            all.cte_tables.extend(with.cte_tables.iter().cloned());
        }
        Ok(column_names(&self.context.plan(query)?))
    }

    fn fresh_alias(&mut self) -> ast::TableAlias {
        self.aliases += 1;
        alias(quoted(&format!("#table{}", self.aliases)))
    }

    /// DataFusion's table functions take no named arguments, so ours are resolved here and given a name.
    fn table_call(&mut self, factor: &mut TableFactor) -> Result<()> {
        let TableFactor::Table { name, args: call @ Some(_), alias: given_alias, .. } = factor else { return Ok(()) };
        let table = object_name_to_table_reference(name.clone(), true)?;
        if self.context.state.table_functions().contains_key(table.table()) {
            return Ok(());
        }
        let mut options = Options::new(table.table());
        for argument in call.take().into_iter().flat_map(|call| call.args) {
            match argument {
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. } => {
                    options.insert(&identifier(&name), constant(&value)?)?
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::BinaryOp {
                    left,
                    op: ast::BinaryOperator::Eq,
                    right,
                })) => {
                    options.insert(&left.to_string().to_lowercase(), constant(&right)?)?;
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(path)) => options.insert("path", constant(&path)?)?,
                other => return Err(Error::invalid(format!("`{table}` cannot take the argument {other}"))),
            }
        }
        let key = self.fresh_alias().name;
        let source = self.context.tables.called(&table, options, &self.context.quoted)?;
        self.context.known.borrow_mut().insert(TableReference::bare(key.value.as_str()), source);
        given_alias.get_or_insert_with(|| alias(quoted(table.table())));
        *name = vec![key].into();
        Ok(())
    }
}

/// DataFusion refuses to select one expression twice. The second `x` becomes `x_1`.
fn name_repeats(select: &mut ast::Select) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for item in &mut select.projection {
        if let ast::SelectItem::UnnamedExpr(expr) = item {
            let name = if let Expr::Identifier(name) = expr { identifier(name) } else { expr.to_string() };
            let repeats = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
            if repeats > 0 {
                *item =
                    ast::SelectItem::ExprWithAlias { expr: expr.clone(), alias: quoted(&format!("{name}_{repeats}")) };
            }
        }
    }
}

/// A literal, or a list or a map of them.
pub(super) fn constant(expr: &Expr) -> Result<serde_json::Value> {
    let unfit = || Error::invalid(format!("expected a constant, found {expr}"));
    Ok(match expr {
        Expr::Value(ast::ValueWithSpan { value: ast::Value::Boolean(truth), .. }) => (*truth).into(),
        Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(..), .. }) | Expr::UnaryOp { .. } => {
            expr.to_string().parse().map_err(|_| unfit())?
        }
        Expr::Value(value) => value.value.clone().into_string().ok_or_else(unfit)?.into(),
        Expr::Identifier(word) => identifier(word).into(),
        Expr::Array(array) => array.elem.iter().map(constant).collect::<Result<_>>()?,
        Expr::Tuple(items) => items.iter().map(constant).collect::<Result<_>>()?,
        Expr::Nested(inner) => constant(inner)?,
        Expr::Dictionary(fields) => {
            fields.iter().map(|field| Ok((field.key.value.clone(), constant(&field.value)?))).collect::<Result<_>>()?
        }
        _ => return Err(unfit()),
    })
}

fn first_table(body: &mut ast::SetExpr, change: impl FnOnce(&mut TableFactor)) {
    if let ast::SetExpr::Select(select) = body {
        change(&mut select.from[0].relation);
    }
}

pub(super) fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

pub(super) fn alias(name: Ident) -> ast::TableAlias {
    ast::TableAlias { explicit: true, name, columns: Vec::new(), at: None }
}
