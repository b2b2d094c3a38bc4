//! Plans for the statements that change rows. Each is a query.

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::arrow::datatypes::Field;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue, TableReference};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{self, Case, Expr, LogicalPlan, LogicalPlanBuilder, Union, ident, lit};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::parser::Parser;

use super::context::Context;
use super::exact::fit;
use super::rewrite::quoted as quoted_ident;
use super::statement::{
    Action, Effect, Insert, InsertedRows, Modify, ModifyKind, Values, has_subquery, identifier, parse_whole, template,
};
use super::{Names, as_view};
use crate::error::{Error, Excerpt, Result};
use crate::job;
use crate::planner::column_names;
use crate::project::quoted;
use crate::storage::{ROW, StoredTable, Table};

const TARGET: &str = "#target#";
const IN_SOURCE: &str = "#source#";
const ACTION: &str = "#action#";

impl Names<'_> {
    /// The new rows, with the table's columns.
    pub fn plan_insert(&self, table: &Table, Insert { columns, rows }: &Insert, text: &Excerpt) -> Result<LogicalPlan> {
        self.dialect.plan_with(text, self, |context| match rows {
            InsertedRows::Defaults => {
                literal_rows(context, table, vec![completed(table, Vec::new(), |field| default(table, field))?])
            }
            InsertedRows::Values(rows) => {
                let row = |values: &Vec<_>| {
                    completed(table, placed(table, columns, values.clone())?, |field| default(table, field))
                };
                literal_rows(context, table, rows.iter().map(row).collect::<Result<_>>()?)
            }
            InsertedRows::Query { query, by_name } => {
                let plan = context.plan_rewritten((**query).clone())?;
                let own_names = column_names(&plan);
                let mut given = placed(
                    table,
                    if *by_name { &own_names } else { columns },
                    plan.schema().iter().map(Expr::from).collect(),
                )?;
                let defaults = constants(context, completed(table, Vec::new(), |field| default(table, field))?)?;
                let column = |((field, default), given): ((&Arc<Field>, _), &mut Option<Expr>)| {
                    fit(given.take().unwrap_or(default), field).alias(format!("#{}", field.name()))
                };
                Ok(job::project(plan, table.schema.fields().iter().zip(defaults).zip(&mut given).map(column))?)
            }
        })
    }

    /// A row for each that the statement touches: the number of the row that goes, if any; whether a row is written; and,
    /// unless the statement only deletes, that row.
    pub fn plan_modify(&self, table: &Arc<Table>, modify: &Modify, text: &Excerpt) -> Result<LogicalPlan> {
        let target = as_view(StoredTable::numbered(&self.snapshot.catalog, Arc::clone(table))?);
        self.dialect.plan_with(text, self, |context| {
            context.known.borrow_mut().insert(TableReference::bare(TARGET), target);
            let mut selected = vec![column_of(&modify.alias, ROW), chosen_action(table, modify)];
            let (mut writing, mut acting) = (Vec::new(), Vec::new());
            for (number, action) in (0_i64..).zip(&modify.actions) {
                if let Effect::Write(values) = &action.effect {
                    selected.extend(written_row(table, modify, action, values)?);
                    writing.push(number);
                }
                acting.extend((!matches!(action.effect, Effect::Nothing)).then(|| lit(number)));
            }
            let (mut exprs, input) = projected(context, joined(modify)?, selected)?;
            let (values, action, row) = (exprs.split_off(2), exprs.remove(1), exprs.remove(0));
            // The action is chosen once, and only its values are computed: another's might divide by zero.
            let columns: Vec<Expr> = input.schema().iter().map(Expr::from).chain([action.alias(ACTION)]).collect();
            let touched =
                LogicalPlanBuilder::new(job::project(input, columns)?).filter(ident(ACTION).in_list(acting, false))?;
            let value = |(index, field): (usize, &Arc<Field>)| {
                let choices = writing.iter().zip(values.chunks(table.schema.fields().len()));
                let choices =
                    choices.map(|(&number, row)| (Box::new(lit(number)), Box::new(fit(row[index].clone(), field))));
                Expr::Case(Case::new(Some(Box::new(ident(ACTION))), choices.collect(), None)).alias(format!("#{index}"))
            };
            let writes = ident(ACTION).in_list(writing.iter().copied().map(lit).collect(), false);
            let values = table.schema.fields().iter().enumerate().filter(|_| !writing.is_empty()).map(value);
            Ok(job::project(touched.build()?, [row.alias("#goes"), writes.alias("#writes")].into_iter().chain(values))?)
        })
    }
}

/// The statement's `FROM` and `WHERE`.
fn joined(Modify { alias, kind, actions }: &Modify) -> Result<ast::Query> {
    let target = format!("{} AS {}", quoted(TARGET), quoted(alias));
    match kind {
        ModifyKind::Filtered { others, filter } => {
            let mut query = template(&format!("SELECT 1 FROM {target}"), &[])?;
            if let ast::SetExpr::Select(select) = &mut *query.body {
                select.from.extend(others.iter().cloned());
                select.selection = filter.as_deref().cloned();
            }
            Ok(query)
        }
        ModifyKind::Merge { source, alias, on } => {
            let join =
                match (actions.iter().all(|action| action.in_source), actions.iter().all(|action| action.in_target)) {
                    (true, true) => "INNER",
                    (true, false) => "LEFT",
                    (false, true) => "RIGHT",
                    (false, false) => "FULL",
                };
            let marked = format!("(SELECT *, true AS {} FROM t) AS {}", quoted(IN_SOURCE), quoted(alias));
            let mut query =
                template(&format!("SELECT 1 FROM {marked} {join} JOIN {target} ON $1"), std::slice::from_ref(on))?;
            if let ast::SetExpr::Select(select) = &mut *query.body
                && let ast::TableFactor::Derived { subquery, .. } = &mut select.from[0].relation
                && let ast::SetExpr::Select(marking) = &mut *subquery.body
            {
                marking.from[0].relation = (**source).clone();
            }
            Ok(query)
        }
    }
}

/// The number of the first action that applies.
fn chosen_action(table: &Table, modify @ Modify { alias, kind, actions }: &Modify) -> ast::Expr {
    let number = |number: usize| ast::Expr::value(ast::Value::Number(number.to_string(), false));
    let ModifyKind::Merge { alias: source, .. } = kind else { return number(0) };
    let case = |conditions| ast::Expr::Case {
        case_token: ast::helpers::attached_token::AttachedToken::empty(),
        end_token: ast::helpers::attached_token::AttachedToken::empty(),
        operand: None,
        conditions,
        else_result: None,
    };
    let group = |(in_target, in_source, absent): (bool, bool, ast::Expr)| {
        let own = actions
            .iter()
            .enumerate()
            .filter(|(_, action)| (action.in_target, action.in_source) == (in_target, in_source));
        let choice = |(index, action): (usize, &Action)| {
            let mut condition = action.condition.clone().unwrap_or_else(|| ast::Expr::value(ast::Value::Boolean(true)));
            qualify(&mut condition, table, modify, action);
            ast::CaseWhen { condition, result: number(index) }
        };
        let choices: Vec<_> = own.map(choice).collect();
        ast::CaseWhen {
            condition: absent,
            result: if choices.is_empty() { number(actions.len()) } else { case(choices) },
        }
    };
    let groups = [
        (false, true, ast::Expr::IsNull(Box::new(column_of(alias, ROW)))),
        (true, false, ast::Expr::IsNull(Box::new(column_of(source, IN_SOURCE)))),
        (true, true, ast::Expr::value(ast::Value::Boolean(true))),
    ];
    case(groups.map(group).into())
}

fn written_row(table: &Table, modify: &Modify, action: &Action, values: &Values) -> Result<Vec<ast::Expr>> {
    let mut given = match (values, &modify.kind) {
        (Values::Listed(columns, values), _) => placed(table, columns, values.clone())?,
        (Values::OfSource, ModifyKind::Merge { alias, .. }) => {
            table.columns().iter().map(|name| Some(column_of(alias, name))).collect()
        }
        (Values::OfSource, ModifyKind::Filtered { .. }) => Vec::new(),
    };
    given.iter_mut().flatten().for_each(|value| qualify(value, table, modify, action));
    completed(table, given, |field| {
        if action.in_target { Ok(column_of(&modify.alias, field.name())) } else { default(table, field) }
    })
}

/// An action on a row of only one side sees only that side's names. A subquery has names of its own.
fn qualify(value: &mut ast::Expr, table: &Table, modify: &Modify, action: &Action) {
    let side = match &modify.kind {
        ModifyKind::Merge { alias: source, .. } if !action.in_target => source,
        _ if !action.in_source => &modify.alias,
        _ => return,
    };
    if !has_subquery(value) {
        let _ = ast::visit_expressions_mut(value, |expr| {
            if let ast::Expr::Identifier(name) = expr
                && table.schema.index_of(&identifier(name)).is_ok()
                && !is_default(name)
            {
                *expr = ast::Expr::CompoundIdentifier(vec![quoted_ident(side), name.clone()]);
            }
            ControlFlow::<()>::Continue(())
        });
    }
}

/// The values in the order of the table's columns.
fn placed<T>(table: &Table, names: &[String], values: Vec<T>) -> Result<Vec<Option<T>>> {
    let all = table.columns();
    let names = if names.is_empty() { &all } else { names };
    if names.len() != values.len() {
        let message = format!("{} value(s) are given for {} column(s)", values.len(), names.len());
        return Err(Error::invalid(message).with_hint(format!("the columns are: {}", names.join(", "))));
    }
    let mut row: Vec<Option<T>> = all.iter().map(|_| None).collect();
    for (name, value) in names.iter().zip(values) {
        if row[table.position_of(name)?].replace(value).is_some() {
            return Err(Error::invalid(format!("the column `{name}` is given twice")));
        }
    }
    Ok(row)
}

/// Fills in the columns that have no value, and those whose value is `DEFAULT`.
fn completed(
    table: &Table,
    given: Vec<Option<ast::Expr>>,
    absent: impl Fn(&Field) -> Result<ast::Expr>,
) -> Result<Vec<ast::Expr>> {
    let mut given = given.into_iter();
    let value = |field: &Arc<Field>| match given.next().flatten() {
        Some(ast::Expr::Identifier(word)) if is_default(&word) => default(table, field),
        Some(value) => Ok(value),
        None => absent(field),
    };
    table.schema.fields().iter().map(value).collect()
}

fn is_default(word: &ast::Ident) -> bool {
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default")
}

fn default(table: &Table, column: &Field) -> Result<ast::Expr> {
    let Some(text) = table.definition.defaults.get(column.name()) else {
        return Ok(ast::Expr::value(ast::Value::Null));
    };
    parse_whole(&Excerpt::named("default", text), Parser::parse_expr)
}

fn column_of(table: &str, column: &str) -> ast::Expr {
    ast::Expr::CompoundIdentifier(vec![quoted_ident(table), quoted_ident(column)])
}

/// Each value is cast on its own. DataFusion would first give all the values of a column one type.
fn literal_rows(context: &Context<'_>, table: &Table, rows: Vec<Vec<ast::Expr>>) -> DataFusionResult<LogicalPlan> {
    let row = |cells: Vec<ast::Expr>| {
        Ok(constants(context, cells)?
            .into_iter()
            .zip(table.schema.fields())
            .map(|(cell, field)| fit(cell, field))
            .collect())
    };
    let mut values: Vec<Vec<Expr>> = rows.into_iter().map(row).collect::<DataFusionResult<_>>()?;
    // DataFusion computes `VALUES` while it plans, when no subquery has run.
    let is_subquery = |expr: &Expr| Ok(matches!(expr, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_)));
    if values.iter().flatten().any(|cell| cell.exists(is_subquery).unwrap_or(true)) {
        let select = |row: Vec<Expr>| {
            LogicalPlanBuilder::empty(true)
                .project(row.into_iter().zip(table.columns()).map(|(cell, name)| cell.alias(name)))?
                .build()
        };
        let first = select(values.remove(0))?;
        let rest: Vec<_> = values.into_iter().map(select).collect::<DataFusionResult<_>>()?;
        if rest.is_empty() {
            return Ok(first);
        }
        return Union::try_new([first].into_iter().chain(rest).map(Arc::new).collect()).map(LogicalPlan::Union);
    }
    Ok(LogicalPlan::Values(logical_expr::Values {
        schema: Arc::new(DFSchema::try_from(Arc::clone(&table.schema))?),
        values,
    }))
}

fn constants(context: &Context<'_>, values: Vec<ast::Expr>) -> DataFusionResult<Vec<Expr>> {
    let plain = |value: &ast::Expr| match value {
        ast::Expr::Value(value) => match &value.value {
            ast::Value::Null => Some(lit(ScalarValue::Null)),
            ast::Value::SingleQuotedString(text) => Some(lit(text.as_str())),
            ast::Value::Number(digits, _) => digits.parse::<i64>().ok().map(lit),
            _ => None,
        },
        _ => None,
    };
    if let Some(literals) = values.iter().map(plain).collect() {
        return Ok(literals);
    }
    match projected(context, template("SELECT 1", &[])?, values)? {
        (exprs, LogicalPlan::EmptyRelation(_)) => Ok(exprs),
        _ => Err(Error::invalid("a value cannot be an aggregate, a window or UNNEST").into()),
    }
}

/// Plans `query` with `values` as its select list, and gives them apart from their input.
fn projected(
    context: &Context<'_>,
    mut query: ast::Query,
    values: Vec<ast::Expr>,
) -> DataFusionResult<(Vec<Expr>, LogicalPlan)> {
    if let ast::SetExpr::Select(select) = &mut *query.body {
        let item = |(index, expr)| ast::SelectItem::ExprWithAlias { expr, alias: quoted_ident(&format!("#{index}")) };
        select.projection = values.into_iter().enumerate().map(item).collect();
    }
    match context.plan_rewritten(query)? {
        LogicalPlan::Projection(select) => {
            Ok((select.expr.into_iter().map(Expr::unalias).collect(), Arc::unwrap_or_clone(select.input)))
        }
        _ => Err(Error::internal("a select list was not planned as a projection").into()),
    }
}
