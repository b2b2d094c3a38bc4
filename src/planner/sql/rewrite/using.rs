//! Joins with `USING` or `NATURAL`. DataFusion takes the shared key from whichever table sorts first by name, which in
//! an outer join may be the side that is null, and finds it ambiguous in `WHERE`. Here the join gets an `ON`, and the
//! key is spelled out wherever it is used.

use std::ops::ControlFlow;

use datafusion::error::Result as DataFusionResult;
use datafusion::sql::sqlparser::ast::{
    self, Expr, JoinConstraint, JoinOperator, SelectItem, TableFactor, TableWithJoins, VisitMut, VisitorMut,
};

use super::{Rewriter, quoted};
use crate::error::Error;
use crate::planner::sql::statement::{identifier, template};

#[derive(Clone)]
struct Column {
    name: String,
    value: Expr,
    is_shared: bool,
}

/// Whose key is there in every row of a join.
#[derive(Clone, Copy)]
enum Complete {
    Both,
    Left,
    Right,
    Neither,
}

fn parts(operator: &mut JoinOperator) -> Option<(Complete, &mut JoinConstraint)> {
    Some(match operator {
        JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) | JoinOperator::CrossJoin(constraint) => {
            (Complete::Both, constraint)
        }
        JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) => (Complete::Left, constraint),
        JoinOperator::Right(constraint) | JoinOperator::RightOuter(constraint) => (Complete::Right, constraint),
        JoinOperator::FullOuter(constraint) => (Complete::Neither, constraint),
        _ => return None,
    })
}

/// `inner_too` is false where only DataFusion can plan the query, which it does rightly for inner joins.
fn needs_rewrite(tables: &mut TableWithJoins, inner_too: bool) -> bool {
    let inner_too = inner_too && tables.joins.iter_mut().all(|join| parts(&mut join.join_operator).is_some());
    let nested = |factor: &mut TableFactor| nested_join(factor).is_some_and(|tables| needs_rewrite(tables, inner_too));
    let is_using = |operator: &mut JoinOperator| matches!(parts(operator), Some((complete, JoinConstraint::Using(_) | JoinConstraint::Natural)) if inner_too || !matches!(complete, Complete::Both));
    nested(&mut tables.relation)
        || tables.joins.iter_mut().any(|join| nested(&mut join.relation) || is_using(&mut join.join_operator))
}

fn nested_join(factor: &mut TableFactor) -> Option<&mut TableWithJoins> {
    if let TableFactor::NestedJoin { table_with_joins, alias: None } = factor { Some(table_with_joins) } else { None }
}

impl Rewriter<'_> {
    pub(super) fn using_joins(
        &mut self,
        select: &mut ast::Select,
        order: Option<&mut ast::OrderBy>,
    ) -> DataFusionResult<()> {
        let has_plain_stars = select
            .projection
            .iter()
            .all(|item| !matches!(item, SelectItem::Wildcard(options) if !options.to_string().is_empty()));
        if !select.from.iter_mut().any(|tables| needs_rewrite(tables, has_plain_stars)) {
            return Ok(());
        }
        let columns = select
            .from
            .iter_mut()
            .map(|tables| self.joined_columns(tables))
            .collect::<DataFusionResult<Vec<_>>>()?
            .concat();
        let mut items = Vec::new();
        for item in std::mem::take(&mut select.projection) {
            match item {
                SelectItem::Wildcard(options) => items.extend(expand(&columns, &options)?),
                SelectItem::UnnamedExpr(Expr::Identifier(name))
                    if columns.iter().any(|column| column.is_shared && column.name == identifier(&name)) =>
                {
                    items.push(SelectItem::ExprWithAlias { expr: Expr::Identifier(name.clone()), alias: name });
                }
                other => items.push(other),
            }
        }
        let output = |item: &SelectItem| {
            if let SelectItem::ExprWithAlias { alias, .. } = item { Some(identifier(alias)) } else { None }
        };
        let outputs: Vec<String> = items.iter().filter_map(output).collect();
        select.projection = items;
        let from = std::mem::take(&mut select.from);
        spell_out(select, &columns);
        select.from = from;
        // `ORDER BY` sees the output's names first.
        let unshadowed: Vec<Column> = columns.into_iter().filter(|column| !outputs.contains(&column.name)).collect();
        order.into_iter().for_each(|order| spell_out(order, &unshadowed));
        Ok(())
    }

    fn joined_columns(&mut self, tables: &mut TableWithJoins) -> DataFusionResult<Vec<Column>> {
        let mut left = self.table_columns(&mut tables.relation)?;
        for join in &mut tables.joins {
            let mut right = self.table_columns(&mut join.relation)?;
            let (complete, constraint) = parts(&mut join.join_operator).ok_or_else(|| {
                Error::invalid("this kind of join cannot be mixed with an outer join that has USING; write ON")
            })?;
            let keys: Vec<String> = match constraint {
                JoinConstraint::Using(names) => {
                    names.iter().filter_map(|name| name.0.last()?.as_ident()).map(identifier).collect()
                }
                JoinConstraint::Natural => left
                    .iter()
                    .map(|column| column.name.clone())
                    .filter(|name| right.iter().any(|column| column.name == *name))
                    .collect(),
                JoinConstraint::On(condition) => {
                    spell_out(condition, &left);
                    Vec::new()
                }
                JoinConstraint::None => Vec::new(),
            };
            let mut conditions = Vec::new();
            for key in &keys {
                let (position, theirs) = (find(&left, key, "left")?, right.remove(find(&right, key, "right")?).value);
                let ours = left[position].value.clone();
                conditions.push(binary(ours.clone(), ast::BinaryOperator::Eq, theirs.clone()));
                left[position].is_shared = true;
                left[position].value = match complete {
                    Complete::Both | Complete::Left => ours,
                    Complete::Right => theirs,
                    Complete::Neither => coalesce(ours, theirs)?,
                };
            }
            if matches!(constraint, JoinConstraint::Using(_) | JoinConstraint::Natural) {
                let all = conditions.into_iter().reduce(|a, b| binary(a, ast::BinaryOperator::And, b));
                *constraint = JoinConstraint::On(all.unwrap_or_else(|| Expr::value(ast::Value::Boolean(true))));
            }
            left.extend(right);
        }
        Ok(left)
    }

    fn table_columns(&mut self, factor: &mut TableFactor) -> DataFusionResult<Vec<Column>> {
        if let Some(tables) = nested_join(factor) {
            return self.joined_columns(tables);
        }
        let qualifier: Vec<ast::Ident> = match factor {
            TableFactor::Table { name, alias: None, args: None, .. } => {
                name.0.iter().filter_map(|part| part.as_ident().cloned()).collect()
            }
            TableFactor::Table { alias, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::UNNEST { alias, .. }
            | TableFactor::NestedJoin { alias, .. } => {
                vec![alias.get_or_insert_with(|| self.fresh_alias()).name.clone()]
            }
            _ => {
                return Err(Error::invalid("this kind of table cannot stand in a join that has USING; write ON").into());
            }
        };
        let column = |name: String| Column {
            value: Expr::CompoundIdentifier([qualifier.clone(), vec![quoted(&name)]].concat()),
            name,
            is_shared: false,
        };
        Ok(self.columns(factor)?.into_iter().map(column).collect())
    }
}

fn find(columns: &[Column], key: &str, side: &str) -> Result<usize, Error> {
    match columns.iter().enumerate().filter(|(_, column)| column.name == key).collect::<Vec<_>>().as_slice() {
        [(position, _)] => Ok(*position),
        [] => Err(Error::invalid(format!("the column `{key}` of USING is not on the {side} side"))
            .suggesting(key, columns.iter().map(|column| &column.name))),
        _ => Err(Error::invalid(format!("the column `{key}` of USING is on the {side} side more than once"))),
    }
}

fn expand(columns: &[Column], options: &ast::WildcardAdditionalOptions) -> Result<Vec<SelectItem>, Error> {
    if !options.to_string().is_empty() {
        return Err(Error::invalid(format!(
            "`*{options}` cannot be used over an outer join that has USING; list the columns"
        )));
    }
    let item = |column: &Column| match column.is_shared {
        true => SelectItem::ExprWithAlias { expr: column.value.clone(), alias: quoted(&column.name) },
        false => SelectItem::UnnamedExpr(column.value.clone()),
    };
    Ok(columns.iter().map(item).collect())
}

fn binary(left: Expr, op: ast::BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

fn coalesce(first: Expr, second: Expr) -> Result<Expr, Error> {
    let query = template("SELECT coalesce($1, $2)", &[first, second])?;
    match query.body.as_select().map(|select| &select.projection[0]) {
        Some(SelectItem::UnnamedExpr(call)) => Ok(call.clone()),
        _ => Err(Error::internal("a template did not parse as written")),
    }
}

/// Replaces the bare names of shared keys, except in subqueries, which have tables of their own.
fn spell_out(node: &mut impl VisitMut, columns: &[Column]) {
    struct SpellOut<'s>(&'s [Column], usize);
    impl VisitorMut for SpellOut<'_> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
            self.1 += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
            self.1 -= 1;
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
            if let (Expr::Identifier(name), 0) = (&*expr, self.1)
                && let Some(position) =
                    find(self.0, &identifier(name), "").ok().filter(|&position| self.0[position].is_shared)
            {
                *expr = self.0[position].value.clone();
            }
            ControlFlow::Continue(())
        }
    }
    let _ = node.visit(&mut SpellOut(columns, 0));
}
