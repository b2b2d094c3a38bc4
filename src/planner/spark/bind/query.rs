//! `WITH`, set operations, `VALUES`, `ORDER BY` and `LIMIT`.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, Union, ident};
use datafusion::sql::sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::{Binder, Scope, refuse};
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::spark::coercion::{Texts, widest};
use crate::planner::spark::relation::{Attribute, Relation};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse([
            (with.as_ref().is_some_and(|with| with.recursive), "WITH RECURSIVE"),
            (fetch.is_some(), "FETCH"),
            (!locks.is_empty() || for_clause.is_some(), "FOR"),
            (settings.is_some() || format_clause.is_some() || !pipe_operators.is_empty(), "this clause"),
        ])?;
        let known = self.ctes.len();
        for cte in with.iter().flat_map(|with| &with.cte_tables) {
            let relation = self.query(&cte.query)?;
            let relation = self.aliased(relation, Some(&cte.alias))?;
            self.ctes.push((cte.alias.name.value.clone(), relation));
        }
        let mut relation = match &**body {
            SetExpr::Select(select) => self.select(select, order_by.as_ref())?,
            other => {
                let relation = self.set(other)?;
                let order = Scope::new(self, &relation).order(order_by.as_ref(), &relation.values())?;
                let values = relation.values();
                relation.selecting(values, order, &mut self.spark.counter)?
            }
        };
        match limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                let skip = offset.as_ref().map(|offset| self.count(&offset.value)).transpose()?;
                let fetch = limit.as_ref().map(|limit| self.count(limit)).transpose()?;
                relation.plan = LogicalPlanBuilder::new(relation.sorted()).limit(skip.unwrap_or(0), fetch)?.build()?;
                self.spark.sees_order = true;
            }
            Some(_) => return Err(unsupported("this form of LIMIT")),
            None => {}
        }
        self.ctes.truncate(known);
        Ok(relation)
    }

    pub(super) fn one_row() -> Result<Relation> {
        Ok(Relation::new(LogicalPlanBuilder::empty(true).build()?, Vec::new()))
    }

    fn count(&mut self, tree: &ast::Expr) -> Result<usize> {
        let count = Scope::new(self, &Self::one_row()?).value(tree)?.constant_number("LIMIT and OFFSET")?;
        count.try_into().map_err(|_| Error::invalid("LIMIT and OFFSET cannot be negative"))
    }

    fn set(&mut self, body: &SetExpr) -> Result<Relation> {
        match body {
            SetExpr::Select(select) => self.select(select, None),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier: quantifier @ (SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None),
                right,
            } => {
                let (left, right) = (self.set(left)?, self.set(right)?);
                self.combined(&left, *op, *quantifier == SetQuantifier::All, &right)
            }
            other => Err(unsupported(format!("`{other}`"))),
        }
    }

    fn values(&mut self, values: &ast::Values) -> Result<Relation> {
        let (nothing, mut rows) = (Self::one_row()?, Vec::new());
        for row in &values.rows {
            let mut scope = Scope::new(self, &nothing);
            rows.push(row.content.iter().map(|cell| scope.plain(cell, "VALUES")).collect::<Result<Vec<Value>>>()?);
        }
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            return Err(Error::invalid("the rows of VALUES differ in length"));
        }
        let type_of =
            |column: usize| widest(rows.iter().map(|row| &row[column].of), Texts::Refuse, "the rows of VALUES");
        let types: Vec<DataType> = (0..width).map(type_of).collect::<Result<_>>()?;
        let cells = |row: Vec<Value>| row.into_iter().zip(&types).map(|(cell, of)| Ok(cell.cast(of)?.expr)).collect();
        let plan = LogicalPlanBuilder::values(rows.into_iter().map(cells).collect::<Result<_>>()?)?.build()?;
        let names: Vec<String> = (1..=width).map(|number| format!("col{number}")).collect();
        Relation::of_plan(plan, &names, &mut self.spark.counter)
    }

    fn combined(
        &mut self,
        left: &Relation,
        operator: SetOperator,
        keeps_copies: bool,
        right: &Relation,
    ) -> Result<Relation> {
        if left.columns.len() != right.columns.len() {
            return Err(Error::invalid(format!(
                "the sides of {operator} have {} and {} columns",
                left.columns.len(),
                right.columns.len()
            )));
        }
        let mut columns = Vec::new();
        for (own, other) in left.columns.iter().zip(&right.columns) {
            let of = widest(
                [&own.of, &other.of],
                Texts::Promote,
                &format!("the sides of {operator}, in the column `{}`,", own.name),
            )?;
            columns.push(Attribute { column: self.spark.counter.column(&own.name), of, ..own.clone() });
        }
        let is_union = operator == SetOperator::Union;
        let mut side = |relation: &Relation, is_first: bool| {
            let (mut exprs, mut keys) = (Vec::new(), Vec::new());
            for (value, column) in relation.values().into_iter().zip(&columns) {
                let name =
                    if is_first || is_union { column.column.clone() } else { self.spark.counter.column(&column.name) };
                keys.push(ident(&name));
                exprs.push(value.cast(&column.of)?.expr.alias(name));
            }
            let plan = project(relation.sorted(), exprs)?;
            if is_union || !keeps_copies {
                return Ok::<_, Error>(plan);
            }
            // Numbering the copies of each row makes them distinct, and then the plain operation gives the right count.
            let number = row_number().partition_by(keys).build()?.alias(self.spark.counter.column("copy"));
            Ok(LogicalPlanBuilder::new(plan).window([number])?.build()?)
        };
        let (first, second) = (side(left, true)?, side(right, false)?);
        let plan = match operator {
            SetOperator::Union => {
                let all = LogicalPlan::Union(Union::try_new(vec![Arc::new(first), Arc::new(second)])?);
                if keeps_copies { all } else { LogicalPlanBuilder::new(all).distinct()?.build()? }
            }
            SetOperator::Intersect => LogicalPlanBuilder::intersect(first, second, false)?,
            SetOperator::Except | SetOperator::Minus => LogicalPlanBuilder::except(first, second, false)?,
        };
        Ok(Relation::new(plan, columns))
    }
}
