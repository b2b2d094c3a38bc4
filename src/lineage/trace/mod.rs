//! Follows the columns of one plan down to its scans, by position.

mod expressions;
mod flows;
mod origin;
mod scans;
mod scripts;

use std::collections::HashMap;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DFSchema, DFSchemaRef, NullEquality};
use datafusion::logical_expr::{
    self, Aggregate, Distinct, Expr, Join, JoinType, LogicalPlan, RecursiveQuery, SortExpr,
};
pub(crate) use flows::Flow;
pub(crate) use origin::{Link, Origin, Role};

use crate::job::{Fence, Runs, SpoolId};
use crate::project::{Dataset, Project};
use crate::script::Interpret;

/// A dataset as one reader sees it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Input {
    pub dataset: Dataset,
    pub schema: SchemaRef,
    /// Whether the reader names the columns itself, whatever the file calls them.
    pub is_positional: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Trace {
    pub columns: Vec<Origin>,
    /// What decides which rows there are, and their order. It counts every input.
    pub rows: Origin,
}

pub(crate) struct Tracer<'t> {
    /// Without one, the files of graphs stay nameless.
    project: Option<&'t Project>,
    pub inputs: Vec<Input>,
    pub spools: HashMap<SpoolId, Trace>,
    /// The entries of a graph's dictionary that scripts have written so far.
    entries: HashMap<String, Origin>,
    /// The recursive CTEs that are being traced, as far as they are known.
    recursions: Vec<(String, Trace)>,
    /// The columns that a subquery may refer to, from the outermost.
    enclosing: Vec<(DFSchemaRef, Vec<Origin>)>,
}

/// Of each column of a plan.
pub(crate) fn origins(plan: &LogicalPlan) -> Vec<Origin> {
    Tracer::new(None).plan(plan).columns
}

impl<'t> Tracer<'t> {
    pub fn new(project: Option<&'t Project>) -> Self {
        Self {
            project,
            inputs: Vec::new(),
            spools: HashMap::new(),
            entries: HashMap::new(),
            recursions: Vec::new(),
            enclosing: Vec::new(),
        }
    }

    pub fn plan(&mut self, plan: &LogicalPlan) -> Trace {
        let input = match (plan, plan.inputs().as_slice()) {
            (LogicalPlan::TableScan(scan), _) => return self.scan(scan),
            (LogicalPlan::Values(values), _) => return self.values(values),
            (LogicalPlan::Join(join), _) => return self.join(join),
            (LogicalPlan::RecursiveQuery(query), _) => return self.recursion(query),
            (LogicalPlan::Subquery(subquery), _) => return self.plan(&subquery.subquery),
            (LogicalPlan::Extension(own), inputs)
                if let Some(script) = own.node.as_any().downcast_ref::<Interpret>() =>
            {
                return self.script(script, inputs);
            }
            (_, &[input]) => input,
            (_, inputs) => return union(plan, inputs.iter().map(|input| self.plan(input))),
        };
        let (schema, mut trace) = (input.schema(), self.plan(input));
        match plan {
            LogicalPlan::Projection(projection) => trace.columns = self.values_of(&projection.expr, schema, &mut trace),
            LogicalPlan::Filter(filter) => self.steer([&filter.predicate], Role::Filter, schema, &mut trace),
            LogicalPlan::Window(window) => {
                let added = self.values_of(&window.window_expr, schema, &mut trace);
                trace.columns.extend(added);
            }
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate, &mut trace),
            LogicalPlan::Sort(sort) => self.sort(&sort.expr, schema, &mut trace),
            LogicalPlan::Limit(limit) => {
                trace.rows.note(limit.fetch.is_some());
                self.steer(limit.skip.iter().chain(&limit.fetch).map(AsRef::as_ref), Role::Filter, schema, &mut trace)
            }
            LogicalPlan::Distinct(Distinct::All(_)) => trace.group_by_all(),
            LogicalPlan::Distinct(Distinct::On(distinct)) => {
                self.steer(&distinct.on_expr, Role::GroupBy, schema, &mut trace);
                self.sort(distinct.sort_expr.as_deref().unwrap_or_default(), schema, &mut trace);
                trace.columns = self.values_of(&distinct.select_expr, schema, &mut trace);
            }
            LogicalPlan::Unnest(unnest) => trace.unnest(unnest),
            LogicalPlan::Extension(extension) if let Some(runs) = extension.node.as_any().downcast_ref::<Runs>() => {
                let mut place = Origin::default();
                place.count(&trace.rows);
                self.values_of(&runs.keys, schema, &mut trace).iter().for_each(|key| place.absorb(key, Role::Window));
                trace.columns.extend(Runs::added_fields().map(|field| {
                    let mut added = place.clone();
                    added.note(field.name());
                    added
                }));
            }
            LogicalPlan::Extension(extension) if extension.node.as_any().is::<Fence>() => {}
            LogicalPlan::SubqueryAlias(_) | LogicalPlan::Repartition(_) => {}
            _ => trace.obscure(plan),
        }
        trace
    }

    fn values_of<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        schema: &DFSchemaRef,
        trace: &mut Trace,
    ) -> Vec<Origin> {
        exprs.into_iter().map(|expr| self.expr(expr, schema, trace)).collect()
    }

    fn steer<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        role: Role,
        schema: &DFSchemaRef,
        trace: &mut Trace,
    ) {
        trace.rows.note(role);
        self.values_of(exprs, schema, trace).iter().for_each(|value| trace.rows.absorb(value, role));
    }

    fn sort(&mut self, keys: &[SortExpr], schema: &DFSchemaRef, trace: &mut Trace) {
        keys.iter().for_each(|key| trace.rows.note((key.asc, key.nulls_first)));
        self.steer(keys.iter().map(|key| &key.expr), Role::Sort, schema, trace);
    }

    fn aggregate(&mut self, aggregate: &Aggregate, trace: &mut Trace) {
        let schema = aggregate.input.schema();
        self.steer(&aggregate.group_expr, Role::GroupBy, schema, trace);
        let keys = logical_expr::utils::grouping_set_to_exprlist(&aggregate.group_expr).unwrap_or_default();
        let (mut columns, totals) =
            (self.values_of(keys, schema, trace), self.values_of(&aggregate.aggr_expr, schema, trace));
        // Grouping sets add a column that says which keys a row has.
        let mut set = Origin::default();
        columns.iter().for_each(|key| set.absorb(key, Role::Aggregation));
        columns.resize(aggregate.schema.fields().len() - totals.len(), set);
        trace.columns = [columns, totals].concat();
    }

    fn values(&mut self, values: &logical_expr::Values) -> Trace {
        let (mut columns, mut trace) = (vec![Origin::default(); values.schema.fields().len()], Trace::default());
        for row in &values.values {
            let cells = self.values_of(row, &DFSchemaRef::new(DFSchema::empty()), &mut trace);
            columns.iter_mut().zip(&cells).for_each(|(column, cell)| column.absorb(cell, Role::Identity));
        }
        trace.rows.note(values.values.len());
        Trace { columns, ..trace }
    }

    fn join(&mut self, join: &Join) -> Trace {
        let (mut left, scopes) = (self.plan(&join.left), self.enclosing.len());
        if is_lateral(&join.right) {
            self.enclosing.push((join.left.schema().clone(), left.columns.clone()));
        }
        let mut right = self.plan(&join.right);
        self.enclosing.truncate(scopes);
        let shows_both = matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full);
        let role = if shows_both { Role::Join } else { Role::Filter };
        self.steer(join.on.iter().map(|key| &key.0), role, join.left.schema(), &mut left);
        self.steer(join.on.iter().map(|key| &key.1), role, join.right.schema(), &mut right);
        left.rows.note(join.join_type);
        left.rows.absorb_rows(&right.rows);
        // The two sides of a self-join differ.
        left.columns.iter_mut().for_each(|column| column.note("left"));
        right.columns.iter_mut().for_each(|column| column.note("right"));
        let width = left.columns.len();
        left.columns.extend(right.columns);
        let both = || {
            DFSchemaRef::new(
                join.left.schema().join(join.right.schema()).unwrap_or_else(|_| join.schema.as_ref().clone()),
            )
        };
        self.steer(&join.filter, role, &if shows_both { join.schema.clone() } else { both() }, &mut left);
        match join.join_type {
            _ if shows_both => {}
            // `INTERSECT`, whose values are those of both sides.
            JoinType::LeftSemi
                if join.null_equality == NullEquality::NullEqualsNull && left.columns.len() == 2 * width =>
            {
                let right = left.columns.split_off(width);
                left.columns.iter_mut().zip(&right).for_each(|(left, right)| left.absorb(right, Role::Identity));
            }
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => left.columns.truncate(width),
            _ => drop(left.columns.drain(..width)),
        }
        left.columns.resize(join.schema.fields().len(), Origin::default());
        left
    }

    /// Goes round until no column gains a source.
    fn recursion(&mut self, query: &RecursiveQuery) -> Trace {
        let size = |trace: &Trace| -> usize {
            let size = |origin: &Origin| {
                origin.links.len()
                    + origin.counted.len()
                    + usize::from(origin.reads_data)
                    + usize::from(origin.reads_clock)
            };
            trace.columns.iter().map(size).sum()
        };
        let mut known = self.plan(&query.static_term);
        loop {
            let before = size(&known);
            self.recursions.push((query.name.clone(), known.clone()));
            known.add_rows_of(&self.plan(&query.recursive_term));
            self.recursions.pop();
            if size(&known) == before {
                break;
            }
        }
        if query.is_distinct {
            known.group_by_all();
        }
        known
    }
}

fn union(plan: &LogicalPlan, inputs: impl Iterator<Item = Trace>) -> Trace {
    let mut all = Trace { columns: vec![Origin::default(); plan.schema().fields().len()], rows: Origin::default() };
    inputs.for_each(|input| all.add_rows_of(&input));
    if !matches!(plan, LogicalPlan::Union(_) | LogicalPlan::EmptyRelation(_)) {
        all.obscure(plan);
    }
    all
}

fn is_lateral(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => is_lateral(&alias.input),
        LogicalPlan::Projection(projection) => is_lateral(&projection.input),
        LogicalPlan::Join(join) => is_lateral(&join.left) || is_lateral(&join.right),
        other => matches!(other, LogicalPlan::Subquery(_)),
    }
}

impl Trace {
    fn add_rows_of(&mut self, other: &Self) {
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, other)| own.absorb(other, Role::Identity));
        self.rows.absorb_rows(&other.rows);
    }

    fn group_by_all(&mut self) {
        self.columns.iter().for_each(|column| self.rows.absorb(column, Role::GroupBy));
    }

    fn unnest(&mut self, unnest: &logical_expr::Unnest) {
        let lists: Vec<usize> = unnest.list_type_columns.iter().map(|list| list.0).collect();
        // The length of a list decides how often the rest of its row comes.
        lists.iter().for_each(|&list| self.rows.absorb(&self.columns[list], Role::Join));
        let column = |(position, &source): (usize, &usize)| {
            let mut items = Origin::default();
            // Which field of a struct it is.
            items.note(unnest.dependency_indices[..position].iter().filter(|&&other| other == source).count());
            items.absorb(&self.columns[source], Role::Transformation);
            if lists.contains(&source) || unnest.struct_type_columns.contains(&source) {
                items
            } else {
                self.columns[source].clone()
            }
        };
        self.columns = unnest.dependency_indices.iter().enumerate().map(column).collect();
    }

    /// For an operator that does not say what it does: any column that reaches it may be used.
    fn obscure(&mut self, plan: &LogicalPlan) {
        self.columns.iter().for_each(|column| self.rows.absorb(column, Role::Unknown));
        self.columns = vec![Origin { reads_data: true, ..Origin::default() }; plan.schema().fields().len()];
    }
}
