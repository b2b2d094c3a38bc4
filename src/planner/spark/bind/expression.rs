//! Expressions that have a syntax of their own.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{self, Case, Expr, LogicalPlan, lit, not};
use datafusion::sql::sqlparser::ast::{self, AccessExpr, BinaryOperator, Expr as Tree, UnaryOperator};

use super::literals::{literal, number};
use super::operators::{binary, numeric};
use super::{Scope, compare};
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::spark::coercion::{Texts, widest};
use crate::planner::spark::functions::member;
use crate::planner::spark::unsupported;
use crate::planner::spark::value::{Value, exprs_of, names_of, unified};

fn negated(test: Value, is_negated: bool) -> Value {
    if is_negated { Value::boolean(not(test.expr)).shown(format!("(NOT {})", test.name)) } else { test }
}

impl Scope<'_, '_> {
    pub fn value(&mut self, tree: &Tree) -> Result<Value> {
        Ok(match tree {
            Tree::Nested(inner) => self.value(inner)?,
            Tree::Identifier(word) => self.named(&[word])?,
            Tree::CompoundIdentifier(words) => self.named(&words.iter().collect::<Vec<_>>())?,
            Tree::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain)?,
            Tree::Value(value) => literal(&value.value)?,
            Tree::Function(call) => self.call(call)?,
            Tree::Tuple(members) => self.call_of("struct", members)?,
            Tree::UnaryOp { op, expr } => self.unary(*op, expr)?,
            Tree::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
                self.call_of("concat", [&**left, right])?
            }
            Tree::BinaryOp { left, op, right } => binary(self.value(left)?, op, self.value(right)?)?,
            Tree::IsNull(operand) | Tree::IsUnknown(operand) => self.call_of("isnull", [&**operand])?,
            Tree::IsNotNull(operand) | Tree::IsNotUnknown(operand) => self.call_of("isnotnull", [&**operand])?,
            Tree::IsTrue(operand) | Tree::IsNotTrue(operand) | Tree::IsFalse(operand) | Tree::IsNotFalse(operand) => {
                let truth = Value::literal(matches!(tree, Tree::IsTrue(_) | Tree::IsNotTrue(_)));
                let test = compare(self.value(operand)?, &BinaryOperator::Spaceship, truth)?;
                negated(test, matches!(tree, Tree::IsNotTrue(_) | Tree::IsNotFalse(_)))
            }
            Tree::IsDistinctFrom(left, right) | Tree::IsNotDistinctFrom(left, right) => {
                let test = compare(self.value(left)?, &BinaryOperator::Spaceship, self.value(right)?)?;
                negated(test, matches!(tree, Tree::IsDistinctFrom(..)))
            }
            Tree::Between { expr, negated: is_negated, low, high } => {
                let value = self.value(expr)?;
                let above = compare(self.copy(&value)?, &BinaryOperator::GtEq, self.value(low)?)?;
                negated(
                    binary(above, &BinaryOperator::And, compare(value, &BinaryOperator::LtEq, self.value(high)?)?)?,
                    *is_negated,
                )
            }
            Tree::InList { expr, list, negated: is_negated } => negated(self.in_list(expr, list)?, *is_negated),
            Tree::Like { negated: is_negated, any: false, expr, pattern, escape_char }
            | Tree::ILike { negated: is_negated, any: false, expr, pattern, escape_char } => {
                let mut arguments = vec![self.value(expr)?, self.value(pattern)?];
                let name = if matches!(tree, Tree::Like { .. }) { "like" } else { "ilike" };
                let shown = if name == "like" {
                    format!("{} LIKE {}", arguments[0].name, arguments[1].name)
                } else {
                    format!("ilike({})", names_of(&arguments))
                };
                arguments.extend(escape_char.as_ref().map(|escape| literal(&escape.value)).transpose()?);
                negated(self.function(name, arguments)?.shown(shown), *is_negated)
            }
            Tree::RLike { negated: is_negated, expr, pattern, .. } => {
                negated(self.call_of("rlike", [&**expr, pattern])?, *is_negated)
            }
            Tree::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            Tree::Position { expr, r#in } => self.call_of("locate", [&**expr, r#in])?,
            Tree::Substring { expr, substring_from: Some(start), substring_for, shorthand, .. } => self.call_of(
                if *shorthand { "substr" } else { "substring" },
                [&**expr, start].into_iter().chain(substring_for.as_deref()),
            )?,
            Tree::Overlay { expr, overlay_what, overlay_from, overlay_for } => self
                .call_of("overlay", [&**expr, overlay_what, overlay_from].into_iter().chain(overlay_for.as_deref()))?,
            Tree::Subquery(query) => {
                let (plan, value) = self.one_column(query, None)?;
                Value::new(logical_expr::scalar_subquery(plan), value.of).shown("scalarsubquery()")
            }
            Tree::InSubquery { expr, subquery, negated: is_negated } => {
                let tested = self.value(expr)?;
                let (plan, found) = self.one_column(subquery, Some(&tested.of))?;
                let (shown, tested) = (format!("({} IN (listquery()))", tested.name), tested.cast(&found.of)?.expr);
                let test = if *is_negated { logical_expr::not_in_subquery } else { logical_expr::in_subquery };
                Value::boolean(test(tested, plan)).shown(if *is_negated { format!("(NOT {shown})") } else { shown })
            }
            Tree::Exists { subquery, negated: is_negated } => {
                let plan = Arc::new(project(
                    self.subquery(subquery)?.plan,
                    [lit(1).alias(self.binder.spark.counter.column("one"))],
                )?);
                Value::boolean(if *is_negated { logical_expr::not_exists(plan) } else { logical_expr::exists(plan) })
                    .shown("exists()")
            }
            other => return Err(unsupported(format!("`{other}`"))),
        })
    }

    fn call_of<'t>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'t Tree>) -> Result<Value> {
        let arguments = arguments.into_iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
        self.function(name, arguments)
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Tree) -> Result<Value> {
        if let (UnaryOperator::Minus, Tree::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. })) =
            (operator, operand)
        {
            return number(&format!("-{digits}"));
        }
        let value = self.value(operand)?;
        let name = value.name.clone();
        Ok(match operator {
            UnaryOperator::Not | UnaryOperator::BangNot => {
                negated(Value::boolean(value.condition()?).shown(name), true)
            }
            UnaryOperator::Plus => numeric(value)?.shown(format!("(+ {name})")),
            UnaryOperator::Minus => self.function("negative", vec![value])?.shown(format!("(- {name})")),
            UnaryOperator::BitwiseNot => self.function("bitwise_not", vec![value])?.shown(format!("~{name}")),
            other => return Err(unsupported(format!("the operator `{other}`"))),
        })
    }

    fn access(&mut self, root: &Tree, chain: &[AccessExpr]) -> Result<Value> {
        let word = |link| if let &AccessExpr::Dot(Tree::Identifier(ref word)) = link { Some(word) } else { None };
        let (mut value, rest) = match root {
            Tree::Identifier(first) => {
                let words: Vec<&ast::Ident> = [first].into_iter().chain(chain.iter().map_while(word)).collect();
                (self.named(&words)?, &chain[words.len() - 1..])
            }
            other => (self.value(other)?, chain),
        };
        for link in rest {
            value = match (link, word(link)) {
                (_, Some(field)) => member(value, &field.value)?,
                (AccessExpr::Subscript(ast::Subscript::Index { index }), _) => {
                    let key = self.value(index)?;
                    let shown = format!("{}[{}]", value.name, key.name);
                    match (&value.of, key.constant_text("")) {
                        (DataType::Struct(_) | DataType::List(_), Ok(field)) => {
                            member(value, field)?.shown(shown.replacen('[', ".", 1).trim_end_matches(']'))
                        }
                        (DataType::Map(..), _) => self.function("element_at", vec![value, key])?.shown(shown),
                        _ => self.function("get", vec![value, key])?.shown(shown),
                    }
                }
                _ => return Err(unsupported(format!("`{link}`"))),
            };
        }
        Ok(value)
    }

    fn in_list(&mut self, tested: &Tree, list: &[Tree]) -> Result<Value> {
        let values: Vec<Value> =
            [tested].into_iter().chain(list).map(|each| self.value(each)).collect::<Result<_>>()?;
        let shown = format!("({} IN ({}))", values[0].name, names_of(&values[1..]));
        let (mut list, of) = unified(values, Texts::Promote, "the values of IN")?;
        let tested = list.remove(0);
        // DataFusion's lists are right only for constants that are not null, and not floats.
        let (plain, others): (Vec<Value>, Vec<Value>) = list.into_iter().partition(|item| {
            !of.is_floating() && !of.is_nested() && item.constant().is_some_and(|value| !value.is_null())
        });
        let mut test = (!plain.is_empty()).then(|| tested.expr.clone().in_list(exprs_of(plain), false));
        for other in others {
            let equal = compare(self.copy(&tested)?, &BinaryOperator::Eq, other)?.expr;
            test = test.into_iter().chain([equal]).reduce(Expr::or);
        }
        Ok(Value::boolean(test.unwrap_or(lit(false))).shown(shown))
    }

    fn case(&mut self, operand: Option<&Tree>, branches: &[ast::CaseWhen], otherwise: Option<&Tree>) -> Result<Value> {
        let operand = operand.map(|tree| self.value(tree)).transpose()?;
        let (mut shown, mut conditions, mut results) = ("CASE".to_owned(), Vec::new(), Vec::new());
        for branch in branches {
            let mut condition = self.value(&branch.condition)?;
            if let Some(operand) = &operand {
                condition = compare(self.copy(operand)?, &BinaryOperator::Eq, condition)?;
            }
            let result = self.value(&branch.result)?;
            if condition.of.is_null() {
                return Err(Error::invalid("the condition of a WHEN is of type VOID, not BOOLEAN"));
            }
            shown += &format!(" WHEN {} THEN {}", condition.name, result.name);
            conditions.push(Box::new(condition.condition()?));
            results.push(result);
        }
        if let Some(tree) = otherwise {
            let result = self.value(tree)?;
            shown += &format!(" ELSE {}", result.name);
            results.push(result);
        }
        let (results, of) = unified(results, Texts::Promote, "the branches")?;
        let mut results = exprs_of(results).into_iter().map(Box::new);
        let branches = conditions.into_iter().zip(&mut results).collect();
        Ok(Value::new(Expr::Case(Case::new(None, branches, results.next())), of).shown(shown + " END"))
    }

    fn subquery(&mut self, query: &ast::Query) -> Result<crate::planner::spark::Relation> {
        self.binder.outer.push([&self.input.columns[..], &self.input.join_keys].concat());
        let relation = self.binder.query(query);
        self.binder.outer.pop();
        relation
    }

    /// `met` is the type that the column is compared with.
    fn one_column(&mut self, query: &ast::Query, met: Option<&DataType>) -> Result<(Arc<LogicalPlan>, Value)> {
        let relation = self.subquery(query)?;
        let [value] = &relation.values()[..] else {
            return Err(match met {
                Some(DataType::Struct(_)) => unsupported("IN with several columns"),
                _ => Error::invalid(format!("the subquery must give one column, not {}", relation.columns.len())),
            });
        };
        let value =
            value.clone().cast(&widest([&value.of].into_iter().chain(met), Texts::Promote, "the sides of IN")?)?;
        let column = if value.attribute.is_some() {
            value.expr.clone()
        } else {
            value.expr.clone().alias(self.binder.spark.counter.column(&value.name))
        };
        Ok((Arc::new(project(relation.plan, [column])?), value))
    }
}
