//! One `SELECT`. Its expressions are all bound against its input, and then moved above the grouping, if there is one.

use datafusion::logical_expr::{Expr, LogicalPlanBuilder, SortExpr, ident};
use datafusion::sql::sqlparser::ast::{self, SelectItem, SelectItemQualifiedWildcardKind};

use super::generators::Generator;
use super::grouping::{Grouping, onto_keys};
use super::{Binder, Scope, parts_of, refuse, windows};
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::spark::relation::{Relation, is_same_name};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, order_by: Option<&ast::OrderBy>) -> Result<Relation> {
        refuse([
            (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
            (select.top.is_some() || select.into.is_some() || select.exclude.is_some(), "TOP, INTO or EXCLUDE"),
            (select.qualify.is_some(), "QUALIFY"),
            (!select.cluster_by.is_empty() || !select.sort_by.is_empty(), "CLUSTER BY or SORT BY"),
            (select.prewhere.is_some() || !select.connect_by.is_empty(), "this clause"),
        ])?;
        let mut input = self.from(&select.from)?;
        for view in &select.lateral_views {
            input = self.lateral_view(input, view)?;
        }
        if let Some(tree) = &select.selection {
            let condition =
                Scope { sees_dropped: true, ..Scope::new(self, &input) }.plain(tree, "WHERE")?.condition()?;
            input = input.filtered(condition)?;
        }

        let mut scope = Scope { named_windows: &select.named_window, ..Scope::new(self, &input) };
        let mut generator = None;
        for item in &select.projection {
            let values = scope.item(item, &mut generator)?;
            scope.aliases.extend(values);
        }
        let mut values = scope.aliases.clone();
        let grouping = scope.grouping(&select.group_by, &values)?;
        scope.prefers_aliases = true;
        scope.aliases.retain(|alias| !grouping.has_column(&alias.name));
        let mut having = select.having.as_ref().map(|tree| scope.value(tree)?.condition()).transpose()?;
        let mut order = scope.order(order_by, &values)?;
        let Scope { aggregates, windows: mut window_calls, .. } = scope;

        if !grouping.is_empty() || !aggregates.is_empty() || having.is_some() {
            let above = (values.iter_mut().map(|value| &mut value.expr))
                .chain(&mut having)
                .chain(order.iter_mut().map(|key| &mut key.expr))
                .chain(window_calls.iter_mut().map(|call| &mut call.0))
                .chain(
                    generator
                        .iter_mut()
                        .flat_map(|generator: &mut Generator| generator.lists.iter_mut().map(|list| &mut list.0)),
                );
            input = Grouping::applied(grouping, input, aggregates, above, &mut self.spark.counter)?;
        }
        input = windows::applied(having.into_iter().try_fold(input, Relation::filtered)?, window_calls)?;
        input = generator.into_iter().try_fold(input, |input, generator| generator.applied(input))?;
        if select.distinct == Some(ast::Distinct::Distinct) {
            input = self.distinct(input, &mut values, &mut order)?;
        }
        input.selecting(values, order, &mut self.spark.counter)
    }

    fn distinct(&mut self, input: Relation, values: &mut [Value], order: &mut [SortExpr]) -> Result<Relation> {
        let mut keys: Vec<(Expr, String)> = Vec::new();
        for value in values {
            let column = self.spark.counter.column(&value.name);
            keys.push((std::mem::replace(&mut value.expr, ident(&column)), column));
        }
        for key in order {
            onto_keys(&mut key.expr, &keys, &input, "is in ORDER BY, but not among the DISTINCT columns")?;
        }
        let plan = project(input.plan, keys.into_iter().map(|(expr, column)| expr.alias(column)))?;
        Ok(Relation::new(LogicalPlanBuilder::new(plan).distinct()?.build()?, Vec::new()))
    }

    fn lateral_view(&mut self, input: Relation, view: &ast::LateralView) -> Result<Relation> {
        let mut scope = Scope::new(self, &input);
        let generator = scope.generator_in(&view.lateral_view, view.outer)?;
        let generator = generator
            .ok_or_else(|| unsupported(format!("LATERAL VIEW of `{}`", view.lateral_view)))?
            .named(&view.lateral_col_alias)?;
        let (kept, values) = (input.columns.len(), [input.values(), generator.columns.clone()].concat());
        let mut relation = generator.applied(input)?.selecting(values, Vec::new(), &mut self.spark.counter)?;
        relation.columns[kept..]
            .iter_mut()
            .for_each(|column| column.qualifier = parts_of(&view.lateral_view_name).pop());
        Ok(relation)
    }
}

impl Scope<'_, '_> {
    /// The columns of one item of the list. At most one item may be a generator.
    pub(super) fn item(&mut self, item: &SelectItem, generator: &mut Option<Generator>) -> Result<Vec<Value>> {
        let (tree, aliases) = match item {
            SelectItem::UnnamedExpr(tree) => (tree, &[][..]),
            SelectItem::ExprWithAlias { expr, alias } => (expr, std::slice::from_ref(alias)),
            SelectItem::ExprWithAliases { expr, aliases } => (expr, &aliases[..]),
            SelectItem::Wildcard(options) => return without(self.star(None)?, options),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(prefix), options) => {
                return without(self.star(Some(prefix))?, options);
            }
            SelectItem::QualifiedWildcard(..) => return Err(unsupported(format!("`{item}`"))),
        };
        let values = if let Some(values) = self.embedded(tree, generator)? {
            values
        } else if let Some(found) = self.generator_in(tree, false)? {
            let columns = found.columns.clone();
            if generator.replace(found).is_some() {
                return Err(Error::invalid("a select list may hold only one generator, such as explode"));
            }
            columns
        } else {
            vec![self.value(tree)?]
        };
        renamed(values, aliases)
    }

    pub(super) fn order(&mut self, order_by: Option<&ast::OrderBy>, selected: &[Value]) -> Result<Vec<SortExpr>> {
        (self.aliases, self.prefers_aliases, self.sees_dropped) = (selected.to_vec(), true, true);
        // An expression that is selected may be called by the name that it was given.
        self.aliases.iter_mut().for_each(|alias| alias.is_named = true);
        match order_by.map(|order| &order.kind) {
            None => Ok(Vec::new()),
            Some(ast::OrderByKind::All(options)) => {
                Ok(selected.iter().map(|value| sort_key(value.expr.clone(), options)).collect())
            }
            Some(ast::OrderByKind::Expressions(keys)) => {
                let key = |key: &ast::OrderByExpr| {
                    let value = ordinal(&key.expr, selected)?.map_or_else(|| self.value(&key.expr), Ok)?;
                    Ok(sort_key(value.expr, &key.options))
                };
                keys.iter().map(key).collect()
            }
        }
    }
}

pub(super) fn renamed(values: Vec<Value>, names: &[ast::Ident]) -> Result<Vec<Value>> {
    match names.len() {
        0 => Ok(values),
        count if count == values.len() => {
            Ok(values.into_iter().zip(names).map(|(value, name)| value.aliased(&name.value)).collect())
        }
        count => Err(Error::invalid(format!("{count} name(s) are given for {} column(s)", values.len()))),
    }
}

fn without(mut values: Vec<Value>, options: &ast::WildcardAdditionalOptions) -> Result<Vec<Value>> {
    for name in
        options.opt_except.iter().flat_map(|names| [&names.first_element].into_iter().chain(&names.additional_elements))
    {
        let position = values.iter().position(|value| is_same_name(&value.name, &name.value));
        values.remove(position.ok_or_else(|| Error::invalid(format!("unknown column `{}`", name.value)))?);
    }
    Ok(values)
}

/// Spark takes null for the least value.
pub(super) fn sort_key(expr: Expr, options: &ast::OrderByOptions) -> SortExpr {
    let ascends = options.asc.unwrap_or(true);
    expr.sort(ascends, options.nulls_first.unwrap_or(ascends))
}

/// The selected value that a bare number stands for.
pub(super) fn ordinal(tree: &ast::Expr, selected: &[Value]) -> Result<Option<Value>> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = tree else {
        return Ok(None);
    };
    let Ok(number) = digits.parse::<usize>() else { return Ok(None) };
    let found = selected.get(number.wrapping_sub(1)).cloned();
    found.map(Some).ok_or_else(|| {
        Error::invalid(format!("the position {number} is not among the {} selected column(s)", selected.len()))
    })
}
