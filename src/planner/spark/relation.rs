//! A plan, and Spark's view of its columns. The plan's own names are unique, so Spark's may repeat.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, Sort, SortExpr, cast, ident};

use super::types::{INTERVAL, of_arrow};
use super::unsupported;
use super::value::Value;
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::sql::check_plan_size;

/// Each is carried through every projection, until the optimiser prunes it.
const MOST_DROPPED: usize = 128;

#[derive(Debug, Clone)]
pub(super) struct Attribute {
    pub name: String,
    pub qualifier: Option<String>,
    /// Its name in the plan.
    pub column: String,
    pub of: DataType,
    /// Stays the same for as long as the column is passed on as it is.
    pub origin: u64,
    /// The frames that it has been in, with its position there.
    pub frames: Vec<(u64, usize)>,
    /// The frames that it came from as the side of a join.
    pub joined_as: Vec<u64>,
}

/// A DataFrame.
#[derive(Debug, Clone)]
pub(crate) struct Relation {
    pub(super) plan: LogicalPlan,
    pub(super) columns: Vec<Attribute>,
    /// The sides' own keys after a `USING`, which `*` leaves out.
    pub(super) join_keys: Vec<Attribute>,
    /// What a filter or a sort may still ask for, the latest first.
    pub(super) dropped: Vec<Attribute>,
    /// On bare columns. The sort is planned only where it can be seen, since DataFusion drops one below the top.
    pub(super) order: Vec<SortExpr>,
}

#[derive(Default)]
pub(super) struct Counter(u64);

impl Counter {
    pub fn next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }

    pub fn column(&mut self, name: &str) -> String {
        let stem = name.split(|character: char| !character.is_alphanumeric() && character != '_').next();
        format!("{}#{}", stem.unwrap_or_default(), self.next())
    }

    pub fn attribute(&mut self, name: &str, of: DataType) -> Attribute {
        let (column, name) = (self.column(name), name.to_owned());
        Attribute { name, qualifier: None, column, of, origin: self.0, frames: Vec::new(), joined_as: Vec::new() }
    }
}

pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

impl Relation {
    pub(super) fn new(plan: LogicalPlan, columns: Vec<Attribute>) -> Self {
        Self { plan, columns, join_keys: Vec::new(), dropped: Vec::new(), order: Vec::new() }
    }

    /// Any plan, with its columns in Spark's types.
    pub(super) fn of_plan(plan: LogicalPlan, names: &[String], counter: &mut Counter) -> Result<Self> {
        let (mut columns, mut exprs) = (Vec::new(), Vec::new());
        for ((qualifier, field), name) in plan.schema().iter().zip(names) {
            let of = of_arrow(field.data_type());
            let of = of.ok_or_else(|| unsupported(format!("the type {} of the column `{name}`", field.data_type())))?;
            let column = Expr::from((qualifier, field));
            let value = if of == *field.data_type() { column } else { cast(column, of.clone()) };
            let attribute = counter.attribute(name, of);
            exprs.push(value.alias(&attribute.column));
            columns.push(attribute);
        }
        Ok(Self::new(project(plan, exprs)?, columns))
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// The name and type of each column, and the SQL that stands for it in frames derived from this one.
    pub fn described(&self, frame: u64) -> impl Iterator<Item = (&str, &DataType, String)> {
        let columns = self.columns.iter().enumerate();
        columns.map(move |(position, column)| {
            (column.name.as_str(), &column.of, format!("`#{frame}:{position}:{}`", column.origin))
        })
    }

    pub(super) fn values(&self) -> Vec<Value> {
        self.columns.iter().map(Value::of_attribute).collect()
    }

    pub(super) fn attributes_mut(&mut self) -> impl Iterator<Item = &mut Attribute> {
        self.columns.iter_mut().chain(&mut self.join_keys).chain(&mut self.dropped)
    }

    /// The plan's columns that are still referred to.
    fn in_use(&self) -> Vec<String> {
        let attributes = self.columns.iter().chain(&self.join_keys).chain(&self.dropped).map(|each| &each.column);
        let keys = self.order.iter().filter_map(|key| Some(&key.expr.try_as_col()?.name));
        let mut seen = HashSet::new();
        attributes.chain(keys).filter(|column| seen.insert(*column)).cloned().collect()
    }

    /// Projects to what is referred to, which may be among the `computed`.
    pub(super) fn computing(mut self, mut computed: HashMap<String, Expr>) -> Result<Self> {
        if !computed.is_empty() {
            let expr = |name: String| computed.remove(&name).map_or_else(|| ident(&name), |value| value.alias(&name));
            let exprs: Vec<Expr> = self.in_use().into_iter().map(expr).collect();
            self.plan = project(self.plan, exprs)?;
        }
        Ok(self)
    }

    /// With new names in the plan, so that it can meet itself.
    pub(super) fn renumbered(mut self, counter: &mut Counter) -> Result<Self> {
        let renamed: HashMap<String, String> =
            self.in_use().into_iter().map(|old| (old.clone(), counter.column(&old))).collect();
        self.attributes_mut().for_each(|attribute| attribute.column = renamed[&attribute.column].clone());
        for key in &mut self.order {
            key.expr = key.expr.try_as_col().map_or_else(|| key.expr.clone(), |old| ident(&renamed[&old.name]));
        }
        self.computing(renamed.into_iter().map(|(old, new)| (new, ident(old))).collect())
    }

    pub(super) fn aliased(mut self, alias: &str) -> Self {
        (self.join_keys, self.dropped) = Default::default();
        self.columns.iter_mut().for_each(|column| column.qualifier = Some(alias.to_owned()));
        self
    }

    pub(super) fn filtered(self, condition: Expr) -> Result<Self> {
        Ok(Self { plan: LogicalPlan::Filter(Filter::try_new(condition, Arc::new(self.plan))?), ..self })
    }

    /// These values become the columns, and `order`, if any, the order.
    pub(super) fn selecting(mut self, values: Vec<Value>, order: Vec<SortExpr>, counter: &mut Counter) -> Result<Self> {
        let mut computed = HashMap::new();
        let mut stored = |expr: Expr, column: String| match expr {
            Expr::Column(bare) => bare.name,
            other => {
                computed.insert(column.clone(), other);
                column
            }
        };
        let mut columns = Vec::new();
        for Value { expr, of, name, attribute, .. } in values {
            let new = counter.attribute(&name, of);
            columns.push(Attribute { column: stored(expr, new.column.clone()), name, ..attribute.unwrap_or(new) });
        }
        if !order.is_empty() {
            self.order = order
                .into_iter()
                .map(|key| SortExpr { expr: ident(stored(key.expr, counter.column("key"))), ..key })
                .collect();
        }
        let kept: HashSet<(String, u64)> = columns.iter().map(|each| (each.column.clone(), each.origin)).collect();
        let earlier =
            std::mem::replace(&mut self.columns, columns).into_iter().chain(std::mem::take(&mut self.dropped));
        self.dropped =
            earlier.filter(|each| !kept.contains(&(each.column.clone(), each.origin))).take(MOST_DROPPED).collect();
        self.computing(computed)
    }

    pub(super) fn sorted(&self) -> LogicalPlan {
        if self.order.is_empty() {
            return self.plan.clone();
        }
        LogicalPlan::Sort(Sort { expr: self.order.clone(), input: Arc::new(self.plan.clone()), fetch: None })
    }

    /// A plan of just the columns, under names that do not repeat.
    pub(crate) fn output(&self, names: impl IntoIterator<Item = String>) -> Result<LogicalPlan> {
        if let Some(column) = self.columns.iter().find(|column| column.of == INTERVAL) {
            return Err(unsupported(format!("an interval as the column `{}`", column.name)));
        }
        check_plan_size(&self.plan, "frame")?;
        project(self.sorted(), self.columns.iter().zip(names).map(|(column, name)| ident(&column.column).alias(name)))
    }

    /// As [`Self::output`], where only the positions count.
    pub fn by_position(&self) -> Result<LogicalPlan> {
        self.output((0..).map(|position| format!("column{position}")))
    }

    /// As [`Self::output`], for a table.
    pub fn by_name(&self) -> Result<LogicalPlan> {
        let mut seen = HashSet::new();
        match self.columns.iter().find(|column| !seen.insert(column.name.to_lowercase())) {
            Some(again) => {
                Err(Error::invalid(format!("two columns are named `{}`", again.name)).with_hint("rename or drop one"))
            }
            None => self.output(self.names()),
        }
    }
}
