//! Tables and joins.

use std::collections::{BTreeSet, HashSet};

use datafusion::common::TableReference;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, JoinConstraint, JoinOperator, TableFactor};

use super::scope::among;
use super::{Binder, Scope, compare, parts_of};
use crate::error::{Error, Excerpt, Result};
use crate::planner::column_names;
use crate::planner::spark::relation::{Attribute, Relation, is_same_name};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;
use crate::planner::sql::{Names, Outline, Tables};
use crate::project::TableName;
use crate::storage::Snapshot;

impl Binder<'_> {
    pub(super) fn from(&mut self, tables: &[ast::TableWithJoins]) -> Result<Relation> {
        let mut whole = None;
        for ast::TableWithJoins { relation, joins } in tables {
            let is_joined = tables.len() > 1 || !joins.is_empty();
            let first = self.table(relation, is_joined)?;
            let mut left = match whole {
                Some(earlier) => self.join(earlier, first, JoinType::Inner, &JoinConstraint::None)?,
                None => first,
            };
            for join in joins {
                let (kind, constraint) = match &join.join_operator {
                    JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                        (JoinType::Inner, on)
                    }
                    JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinType::Left, on),
                    JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinType::Right, on),
                    JoinOperator::FullOuter(on) => (JoinType::Full, on),
                    JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinType::LeftSemi, on),
                    JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinType::LeftAnti, on),
                    _ => return Err(unsupported("this kind of join")),
                };
                let right = self.table(&join.relation, true)?;
                left = self.join(left, right, kind, constraint)?;
            }
            whole = Some(left);
        }
        whole.map_or_else(Self::one_row, Ok)
    }

    fn table(&mut self, factor: &TableFactor, is_joined: bool) -> Result<Relation> {
        let (relation, alias) = match factor {
            TableFactor::Table { name, alias, args, version: None, sample: None, with_ordinality: false, .. } => {
                let parts = parts_of(name);
                let relation = match args {
                    Some(call) => self.table_function(&parts.join(".").to_lowercase(), &call.args),
                    None => self.named_table(&parts, is_joined),
                };
                let word = name.0.last().and_then(ast::ObjectNamePart::as_ident);
                (relation.map_err(|error| word.into_iter().fold(error, |error, word| self.at(error, word)))?, alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => (self.query(subquery)?, alias),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (self.from(std::slice::from_ref(table_with_joins))?, alias)
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                return Err(unsupported("PIVOT or UNPIVOT").with_hint("use a DataFrame's pivot or unpivot, or stack"));
            }
            other => return Err(unsupported(format!("`{other}`"))),
        };
        self.aliased(relation, alias.as_ref())
    }

    pub(super) fn aliased(&mut self, mut relation: Relation, alias: Option<&ast::TableAlias>) -> Result<Relation> {
        let Some(ast::TableAlias { name, columns, .. }) = alias else { return Ok(relation) };
        if !columns.is_empty() && columns.len() != relation.columns.len() {
            let message = format!("{} names are given for {} column(s)", columns.len(), relation.columns.len());
            return Err(self.at(Error::invalid(message), name));
        }
        for (column, new) in relation.columns.iter_mut().zip(columns) {
            *column = Attribute {
                column: column.column.clone(),
                ..self.spark.counter.attribute(&new.name.value, column.of.clone())
            };
        }
        Ok(relation.aliased(&name.value))
    }

    fn named_table(&mut self, parts: &[String], is_joined: bool) -> Result<Relation> {
        let name = parts.last().map_or("", String::as_str);
        let cte = self.ctes.iter().rfind(|cte| is_same_name(&cte.0, name)).map(|cte| &cte.1);
        let relation = if let Some(frame) = name.strip_prefix('#').and_then(|number| number.parse().ok()) {
            let mut relation = self.spark.frame(frame)?.clone();
            relation.attributes_mut().for_each(|each| each.joined_as.extend(is_joined.then_some(frame)));
            relation
        } else if let Some(view) = cte.or(self.spark.views.get(&name.to_lowercase())).filter(|_| parts.len() == 1) {
            view.clone().aliased(name)
        } else {
            return Ok(self.project_table(parts)?.aliased(name));
        };
        if self.outer.is_empty() { Ok(relation) } else { relation.renumbered(&mut self.spark.counter) }
    }

    fn project_table(&mut self, parts: &[String]) -> Result<Relation> {
        let reference = |parts: &[String]| match parts {
            [table] => Ok(TableReference::bare(table.as_str())),
            [schema, table] => Ok(TableReference::partial(schema.as_str(), table.as_str())),
            [catalog, schema, table] => {
                Ok(TableReference::full(catalog.to_lowercase(), schema.as_str(), table.as_str()))
            }
            _ => Err(Error::invalid("the name of a table has at most three parts")),
        };
        let (typed, whole) = (reference(parts)?, parts.join("."));
        // The script may have saved an object since the run began.
        let latest = Snapshot::of(&self.names.snapshot.catalog);
        let owner = TableName::of(&typed).model().map(str::to_owned);
        if owner.as_ref().is_some_and(|owner| *owner != self.spark.model) {
            return Err(Error::denied(format!("`{whole}` is not an object of the model `{}`", self.spark.model)));
        }
        let is_object = owner.is_some();
        let names = Names { snapshot: if is_object { &latest } else { self.names.snapshot }, ..self.names.clone() };
        let scan = |names: &Names<'_>, name: &TableReference| -> Result<_> {
            let source = names.table(name, &BTreeSet::new())?;
            Ok(source.map(|source| LogicalPlanBuilder::scan("table", source, None)?.build()).transpose()?)
        };
        let other_case = |name: &TableName| name.model().is_none() && is_same_name(&name.to_string(), &whole);
        let mut spellings = [Ok(typed.clone())].into_iter().chain(std::iter::once_with(|| {
            let listed =
                names.listing()?.into_iter().map(|(name, _)| name).chain(names.staged.keys().cloned()).find(other_case);
            Ok::<_, Error>(listed.map_or(typed.clone(), |name| TableReference::partial(name.schema, name.name)))
        }));
        while let Some(name) = spellings.next().transpose()? {
            if let Some(plan) = scan(&names, &name)? {
                let outline = Outline::default();
                let outline = scan(&Names { outline: names.outline.or(Some(&outline)), ..names.clone() }, &name)?;
                let columns = column_names(&plan);
                return self.spark.input(names.dialect.settled(plan)?, outline, &columns);
            }
        }
        Err(Error::invalid(format!("unknown table `{whole}`"))
            .suggesting(&whole, self.spark.views.keys().cloned().chain(names.names())))
    }

    fn table_function(&mut self, name: &str, arguments: &[ast::FunctionArg]) -> Result<Relation> {
        let nothing = Self::one_row()?;
        let mut scope = Scope::new(self, &nothing);
        let arguments = scope.arguments(arguments)?;
        if name != "range" {
            let generator = scope.generator(name, arguments, false)?;
            let values = generator.columns.clone();
            return generator.applied(nothing)?.selecting(values, Vec::new(), &mut self.spark.counter);
        }
        let numbers = arguments.iter().take(3).map(|bound| Ok(bound.constant_number("a bound of range")?.to_string()));
        let query = format!("SELECT * FROM range({})", numbers.collect::<Result<Vec<_>>>()?.join(", "));
        let plan =
            self.names.dialect.plan_text(&Excerpt::named("range", &query), self.names).map_err(Error::without_place)?;
        self.spark.input(plan, None, &["id".to_owned()])
    }

    fn join(
        &mut self,
        left: Relation,
        mut right: Relation,
        kind: JoinType,
        constraint: &JoinConstraint,
    ) -> Result<Relation> {
        let taken: HashSet<&String> = left.plan.schema().fields().iter().map(|field| field.name()).collect();
        right.order.clear();
        right.dropped.clear();
        if right.plan.schema().fields().iter().any(|field| taken.contains(field.name())) {
            right = right.renumbered(&mut self.spark.counter)?;
        }
        let mut both = Relation::new(left.plan.clone(), [&left.columns[..], &right.columns].concat());
        both.join_keys = [&left.join_keys[..], &right.join_keys].concat();
        let shared: Vec<String> = match constraint {
            JoinConstraint::Using(names) => names.iter().map(|name| parts_of(name).join(".")).collect(),
            JoinConstraint::Natural => left
                .names()
                .into_iter()
                .filter(|name| right.names().iter().any(|other| is_same_name(name, other)))
                .collect(),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        let key = |side: &Relation, name: &String| {
            let missing = || {
                Error::invalid(format!("the column `{name}` of USING is not on both sides of the join"))
                    .suggesting(name, side.names())
            };
            Ok::<_, Error>(among(&side.columns, &[name])?.ok_or_else(missing)?.0.clone())
        };
        let keys = shared.iter().map(|name| Ok([key(&left, name)?, key(&right, name)?])).collect::<Result<Vec<_>>>()?;
        let equal = |[own, other]: &[Attribute; 2]| {
            compare(Value::of_attribute(own), &BinaryOperator::Eq, Value::of_attribute(other))?.condition()
        };
        let mut conditions: Vec<Expr> = keys.iter().map(equal).collect::<Result<_>>()?;
        if let JoinConstraint::On(tree) = constraint {
            conditions.push(Scope::new(self, &both).plain(tree, "ON")?.condition()?);
        }
        let builder = LogicalPlanBuilder::new(left.plan);
        both.plan = match (kind, conditions.is_empty()) {
            (JoinType::Inner, true) => builder.cross_join(right.plan)?,
            (_, true) => builder.join_on(right.plan, kind, [lit(true)])?,
            (_, false) => builder.join_on(right.plan, kind, conditions)?,
        }
        .build()?;
        let is_filter = matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti);
        if is_filter {
            (both.columns, both.join_keys) = (left.columns, left.join_keys);
        }
        if keys.is_empty() { Ok(both) } else { self.with_keys_first(both, &keys, kind) }
    }

    fn with_keys_first(&mut self, mut both: Relation, keys: &[[Attribute; 2]], kind: JoinType) -> Result<Relation> {
        let mut values = Vec::new();
        for [own, other] in keys {
            let (first, second) = (Value::of_attribute(own), Value::of_attribute(other));
            values.push(match kind {
                JoinType::Full => Scope::new(self, &both).function("coalesce", vec![first, second])?.aliased(&own.name),
                JoinType::Right => second,
                _ => first,
            });
            match kind {
                JoinType::Full => both.join_keys.extend([own.clone(), other.clone()]),
                JoinType::Right => both.join_keys.push(own.clone()),
                JoinType::Inner | JoinType::Left => both.join_keys.push(other.clone()),
                _ => {}
            }
        }
        let is_key =
            |each: &&Attribute| keys.iter().flatten().any(|key| key.column == each.column && key.origin == each.origin);
        values.extend(both.columns.iter().filter(|each| !is_key(each)).map(Value::of_attribute));
        both.selecting(values, Vec::new(), &mut self.spark.counter)
    }
}
