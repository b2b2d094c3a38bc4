//! `GROUP BY`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, cube, grouping_set, ident, rollup};
use datafusion::sql::sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::Scope;
use super::select::ordinal;
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::spark::relation::{Counter, Relation, is_same_name};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;

/// A cube has a grouping for each subset of its keys.
const MAX_CUBE_KEYS: usize = 12;

#[derive(Default)]
pub(super) struct Grouping {
    /// Each with its column above the grouping.
    keys: Vec<(Expr, String)>,
    bare_names: Vec<String>,
    terms: Vec<Expr>,
}

impl Scope<'_, '_> {
    pub(super) fn grouping(&mut self, group_by: &GroupByExpr, selected: &[Value]) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        let (trees, modifiers) = match group_by {
            GroupByExpr::Expressions(trees, modifiers) => (trees, modifiers),
            GroupByExpr::All(_) => {
                let is_total = |value: &&Value| {
                    value.expr.column_refs().iter().any(|used| self.aggregates.iter().any(|total| total.1 == used.name))
                };
                for value in selected.iter().filter(|value| !is_total(value)).collect::<Vec<_>>() {
                    let key = grouping.key(value.clone(), &mut self.binder.spark.counter);
                    grouping.terms.push(key);
                }
                return Ok(grouping);
            }
        };
        let mut terms = Vec::new();
        for tree in trees {
            terms.push(self.term(tree, selected, &mut grouping)?);
        }
        grouping.terms = match &modifiers[..] {
            [] => terms,
            [GroupByWithModifier::Rollup] => vec![rollup(terms)],
            [GroupByWithModifier::Cube] if terms.len() <= MAX_CUBE_KEYS => vec![cube(terms)],
            [GroupByWithModifier::GroupingSets(sets)] => vec![self.term(sets, selected, &mut grouping)?],
            _ => return Err(unsupported("this form of GROUP BY")),
        };
        Ok(grouping)
    }

    fn term(&mut self, tree: &ast::Expr, selected: &[Value], grouping: &mut Grouping) -> Result<Expr> {
        let mut sets = |sets: &[Vec<ast::Expr>]| -> Result<Vec<Vec<Expr>>> {
            sets.iter().map(|set| set.iter().map(|key| self.term(key, selected, grouping)).collect()).collect()
        };
        Ok(match tree {
            ast::Expr::GroupingSets(all) => grouping_set(sets(all)?),
            ast::Expr::Rollup(parts) => {
                let parts = sets(parts)?;
                grouping_set((0..=parts.len()).rev().map(|count| parts[..count].concat()).collect())
            }
            ast::Expr::Cube(parts) if parts.len() <= MAX_CUBE_KEYS && parts.iter().all(|part| part.len() == 1) => {
                cube(sets(parts)?.concat())
            }
            _ => {
                let value = ordinal(tree, selected)?.map_or_else(|| self.plain(tree, "GROUP BY"), Ok)?;
                if value.expr.column_refs().iter().any(|used| !self.input.plan.schema().has_column(used)) {
                    return Err(Error::invalid(format!(
                        "GROUP BY cannot hold an aggregate or a window function, as `{}` does",
                        value.name
                    )));
                }
                grouping.key(value, &mut self.binder.spark.counter)
            }
        })
    }
}

impl Grouping {
    fn key(&mut self, value: Value, counter: &mut Counter) -> Expr {
        self.bare_names.extend(value.attribute.is_some().then(|| value.name.clone()));
        let known = self.keys.iter().find(|key| key.0 == value.expr).map(|key| key.1.clone());
        ident(known.unwrap_or_else(|| {
            let column = counter.column(&value.name);
            self.keys.push((value.expr, column.clone()));
            column
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.bare_names.iter().any(|key| is_same_name(key, name))
    }

    /// Groups the input, and makes the expressions `above` read the result.
    pub fn applied<'e>(
        self,
        input: Relation,
        aggregates: Vec<(Expr, String)>,
        above: impl Iterator<Item = &'e mut Expr>,
        counter: &mut Counter,
    ) -> Result<Relation> {
        for expr in above {
            onto_keys(expr, &self.keys, &input, "is neither in GROUP BY nor inside an aggregate")?;
        }
        let mut totals = Vec::new();
        for (mut call, column) in aggregates {
            if let Expr::AggregateFunction(total) = &mut call
                && total.func.name() == "grouping"
            {
                // `grouping_id()` is over all the keys.
                if total.params.args.is_empty() {
                    total.params.args = self.keys.iter().map(|key| key.0.clone()).collect();
                }
                onto_keys(&mut call, &self.keys, &input, "is not in GROUP BY")?;
            }
            totals.push(call.alias(column));
        }
        if self.terms.is_empty() && totals.is_empty() {
            totals.push(datafusion::functions_aggregate::count::count_all().unalias().alias(counter.column("count")));
        }
        let columns: Vec<Expr> = input.plan.schema().iter().map(Expr::from).collect();
        let keyed = project(
            input.plan,
            columns.into_iter().chain(self.keys.into_iter().map(|(expr, column)| expr.alias(column))),
        )?;
        let mut terms = Vec::new();
        self.terms.into_iter().for_each(|term| terms.extend((!terms.contains(&term)).then_some(term)));
        Ok(Relation::new(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(keyed), terms, totals)?), Vec::new()))
    }
}

/// Replaces each part of the expression that is a key with its column. A column of the input that is left has the `fault`.
pub(super) fn onto_keys(expr: &mut Expr, keys: &[(Expr, String)], input: &Relation, fault: &str) -> Result<()> {
    let is_constant = expr.as_literal().is_some();
    let replace = |part: Expr| match (keys.iter().find(|key| key.0 == part), &part) {
        (_, Expr::Literal(..)) if !is_constant => Ok(Transformed::no(part)),
        (Some((_, column)), _) => Ok(Transformed::new(ident(column), true, TreeNodeRecursion::Jump)),
        (None, Expr::Column(left)) if input.plan.schema().has_column(left) => {
            let name = input.columns.iter().find(|each| each.column == left.name).map_or(&left.name, |each| &each.name);
            Err(Error::invalid(format!("the column `{name}` {fault}")).into())
        }
        _ => Ok(Transformed::no(part)),
    };
    *expr = std::mem::take(expr).transform_down(replace).data()?;
    Ok(())
}
