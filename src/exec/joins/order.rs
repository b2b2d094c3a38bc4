//! Orders a tree of inner joins: the two inputs whose join is the smallest go first, and so on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, JoinConstraint, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::Operator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Projection};

use super::{Arranged, arrange, only_filters, with_size};

/// The search is cubic in the number of inputs.
const MAX_INPUTS: usize = 24;
/// Estimates are rough, so the order of the query's text stands unless another looks this much cheaper.
const WORTHWHILE: f64 = 0.7;

/// Inner joins, with the semi and anti joins directly above them.
pub(super) struct Region<'p> {
    root: &'p LogicalPlan,
    inputs: Vec<&'p LogicalPlan>,
    /// As they are written: each joins the last two results, or else takes the next input.
    steps: Vec<Step>,
    keys: Vec<(Column, Column)>,
    conditions: Vec<Expr>,
    /// The lowest first.
    filters: Vec<&'p Join>,
}

enum Step {
    Input,
    Join,
}

/// An arranged part of a region, and the rows that its joins give.
#[derive(Clone)]
struct Part {
    arranged: Arranged,
    /// Those of its inputs, also the ones that it has dropped.
    columns: HashSet<Column>,
    /// The keys that its joins have made equal. `None` for an input, which has no joins.
    equal: Option<Equal>,
    cost: f64,
}

/// Sets of columns that are equal to each other.
#[derive(Clone, Default)]
struct Equal(Vec<HashSet<Column>>);

impl Equal {
    /// Tells whether that is news.
    fn link(&mut self, one: &Column, other: &Column) -> bool {
        let mut linked: Vec<_> = self.0.extract_if(.., |set| set.contains(one) || set.contains(other)).collect();
        let is_new = !linked.iter().any(|set| set.contains(one) && set.contains(other));
        linked.push([one.clone(), other.clone()].into());
        self.0.push(linked.into_iter().flatten().collect());
        is_new
    }
}

/// In another order, a join's conditions meet other rows. So they must be such as no row can make fail.
fn is_movable(join: &Join) -> bool {
    let is_risky = |expr: &Expr| match expr {
        Expr::Column(_) | Expr::Literal(..) | Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::InList(_) => {
            false
        }
        Expr::BinaryExpr(binary) => !matches!(binary.op, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq),
        _ => true,
    };
    join.null_equality == NullEquality::NullEqualsNothing
        && !join.null_aware
        && !join.on.is_empty()
        && join.on.iter().all(|pair| matches!(pair, (Expr::Column(_), Expr::Column(_))))
        && join.filter.iter().all(|filter| filter.exists(|expr| Ok(is_risky(expr))).is_ok_and(|is_risky| !is_risky))
}

/// The movable join that a plan is, under any projections that only drop columns.
fn as_join(plan: &LogicalPlan) -> Option<&Join> {
    match plan {
        LogicalPlan::Projection(projection) if projection.expr.iter().all(|expr| matches!(expr, Expr::Column(_))) => {
            as_join(&projection.input)
        }
        LogicalPlan::Join(join) if is_movable(join) => Some(join),
        _ => None,
    }
}

fn columns_of(join: &Join) -> impl Iterator<Item = &Column> {
    join.on.iter().flat_map(|(left, right)| [left, right]).chain(&join.filter).flat_map(Expr::column_refs)
}

impl<'p> Region<'p> {
    pub fn of(root: &'p LogicalPlan) -> Option<Self> {
        let mut region = Self {
            root,
            inputs: Vec::new(),
            steps: Vec::new(),
            keys: Vec::new(),
            conditions: Vec::new(),
            filters: Vec::new(),
        };
        let mut joins = root;
        while let Some(filter) = as_join(joins).filter(|join| only_filters(join.join_type)) {
            region.filters.insert(0, filter);
            joins = &filter.left;
        }
        region.add(joins);
        // A column that a projection had dropped may meet a namesake once the projection is gone.
        let own: Vec<Column> = region.inputs.iter().flat_map(|input| input.schema().columns()).collect();
        let mut tables: HashMap<&str, Vec<_>> = HashMap::new();
        own.iter().for_each(|column| tables.entry(&column.name).or_default().push(&column.relation));
        let namesakes = |column: &Column| {
            let may_be_meant =
                |table: &&&Option<_>| table.is_none() || column.relation.is_none() || ***table == column.relation;
            tables.get(column.name.as_str()).map_or(0, |tables| tables.iter().filter(may_be_meant).count())
        };
        let is_unambiguous = own.iter().all(|column| namesakes(column) == 1)
            && region
                .filters
                .iter()
                .flat_map(|join| join.right.schema().columns())
                .all(|column| namesakes(&column) == 0);
        ((2..=MAX_INPUTS).contains(&region.inputs.len()) && is_unambiguous).then_some(region)
    }

    fn add(&mut self, plan: &'p LogicalPlan) {
        let Some(join) = as_join(plan).filter(|join| join.join_type == JoinType::Inner) else {
            self.inputs.push(plan);
            return self.steps.push(Step::Input);
        };
        self.add(&join.left);
        self.add(&join.right);
        self.steps.push(Step::Join);
        self.keys.extend(
            join.on.iter().filter_map(|(left, right)| Some((left.try_as_col()?.clone(), right.try_as_col()?.clone()))),
        );
        self.conditions.extend(join.filter.iter().flat_map(split_conjunction).cloned());
    }

    pub fn arrange(&self) -> Result<Arranged> {
        let part = |input: &&LogicalPlan| {
            Ok(Part {
                arranged: arrange((*input).clone())?,
                columns: input.schema().columns().into_iter().collect(),
                equal: None,
                cost: 0.0,
            })
        };
        let mut inputs: Vec<Part> = self.inputs.iter().map(part).collect::<Result<_>>()?;
        let (classes, mut above) = (self.classes(), Vec::new());
        let mut joined = self.best(&inputs, &classes)?;
        for filter in &self.filters {
            let right = arrange((*filter.right).clone())?;
            let has_all = |input: &&mut Part| {
                columns_of(filter)
                    .all(|column| input.columns.contains(column) || filter.right.schema().has_column(column))
            };
            // A semi join goes where it has the fewest rows to look at.
            match inputs.iter_mut().find(has_all).filter(|input| rows(&input.arranged) < rows(&joined.arranged)) {
                Some(input)
                    if input.arranged.size.is_some() && joined.arranged.size.is_some() && right.size.is_some() =>
                {
                    input.arranged = filtered(filter, input.arranged.clone(), right)?;
                    joined = self.best(&inputs, &classes)?;
                }
                _ => above.push((filter, right)),
            }
        }
        let whole =
            above.into_iter().try_fold(joined.arranged, |left, (filter, right)| filtered(filter, left, right))?;
        projected(whole, self.root.schema().columns())
    }

    /// For each key, the number of the keys that it equals.
    fn classes(&self) -> HashMap<&Column, usize> {
        let mut classes = HashMap::new();
        for (number, (left, right)) in self.keys.iter().enumerate() {
            let merged = [left, right].map(|key| classes.insert(key, number));
            classes.values_mut().filter(|class| merged.contains(&Some(**class))).for_each(|class| *class = number);
        }
        classes
    }

    fn best(&self, inputs: &[Part], classes: &HashMap<&Column, usize>) -> Result<Part> {
        let (mut stack, mut next) = (Vec::new(), inputs.iter().cloned());
        for step in &self.steps {
            let part = match (step, &stack[..]) {
                (Step::Join, [.., left, right]) => Some(self.join(left, right, classes)?),
                _ => None,
            };
            stack.truncate(stack.len() - if part.is_some() { 2 } else { 0 });
            stack.extend(part.or_else(|| next.next()));
        }
        let written = stack.swap_remove(0);
        let mut parts = inputs.to_vec();
        while inputs.len() > 2 && written.arranged.size.is_some() {
            let pairs = (0..parts.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let sized = pairs.filter_map(|(first, second)| {
                Some((self.joined_rows(&parts[first], &parts[second], classes)?, first, second))
            });
            let Some((_, first, second)) = sized.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            let second = parts.remove(second);
            parts[first] = self.join(&parts[first], &second, classes)?;
        }
        Ok(match &parts[..] {
            [found] if found.cost < written.cost * WORTHWHILE => found.clone(),
            _ => written,
        })
    }

    /// The keys that are written between two parts, and those that follow from the others.
    fn keys_between(&self, left: &Part, right: &Part, classes: &HashMap<&Column, usize>) -> Vec<(Column, Column)> {
        let both_ways = self.keys.iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        let mut keys: Vec<(&Column, &Column)> = both_ways
            .clone()
            .filter(|(ours, theirs)| left.columns.contains(ours) && right.columns.contains(theirs))
            .collect();
        let of = |part: &'_ Part| -> Vec<&Column> {
            both_ways.clone().map(|pair| pair.0).filter(|key| part.columns.contains(key)).collect()
        };
        let data_type = |part: &Part, key: &Column| {
            Some(part.arranged.plan.schema().qualified_field_from_column(key).ok()?.1.data_type().clone())
        };
        for ours in of(left) {
            for theirs in of(right).into_iter().filter(|theirs| classes[theirs] == classes[ours]) {
                let is_alike = data_type(left, ours).is_some_and(|own| Some(own) == data_type(right, theirs));
                if is_alike && !keys.iter().any(|(known, _)| classes[known] == classes[ours]) {
                    keys.push((ours, theirs));
                }
            }
        }
        keys.into_iter().map(|(ours, theirs)| (ours.clone(), theirs.clone())).collect()
    }

    /// `None` if no key joins them.
    fn joined_rows(&self, left: &Part, right: &Part, classes: &HashMap<&Column, usize>) -> Option<f64> {
        let (ours, theirs) = (left.arranged.size.as_ref()?, right.arranged.size.as_ref()?);
        let keys = Some(self.keys_between(left, right, classes)).filter(|keys| !keys.is_empty())?;
        let spreads = keys.into_iter().map(|(one, other)| {
            (
                ours.spread(&Expr::Column(one), left.arranged.plan.schema()),
                theirs.spread(&Expr::Column(other), right.arranged.plan.schema()),
            )
        });
        Some(ours.rows * theirs.rows / ours.key_values(theirs, spreads))
    }

    fn join(&self, left: &Part, right: &Part, classes: &HashMap<&Column, usize>) -> Result<Part> {
        let columns: HashSet<Column> = left.columns.union(&right.columns).cloned().collect();
        let is_within = |condition: &Expr, columns: &HashSet<Column>| {
            condition.column_refs().into_iter().all(|own| columns.contains(own))
        };
        let is_due = |condition: &&Expr| {
            let is_done = |part: &Part| part.equal.is_some() && is_within(condition, &part.columns);
            is_within(condition, &columns) && !is_done(left) && !is_done(right)
        };
        let mut equal =
            Equal([left, right].iter().flat_map(|part| &part.equal).flat_map(|own| own.0.clone()).collect());
        let on = self.keys_between(left, right, classes).into_iter().filter(|(ours, theirs)| equal.link(ours, theirs));
        let on = on.map(|(ours, theirs)| (ours.into(), theirs.into()));
        let join = Join::try_new(
            Arc::new(left.arranged.plan.clone()),
            Arc::new(right.arranged.plan.clone()),
            on.collect(),
            conjunction(self.conditions.iter().filter(is_due).cloned()),
            JoinType::Inner,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        let joined = with_size(
            LogicalPlan::Join(join),
            [&left.arranged, &right.arranged].iter().map(|side| side.size.clone()).collect(),
        );
        let is_needed = |column: &Column| {
            self.root.schema().has_column(column)
                || self.filters.iter().any(|filter| columns_of(filter).any(|own| own == column))
                || self
                    .conditions
                    .iter()
                    .any(|condition| !is_within(condition, &columns) && condition.column_refs().contains(column))
                || classes
                    .get(column)
                    .is_some_and(|class| classes.iter().any(|(key, own)| own == class && !columns.contains(*key)))
        };
        let needed = joined.plan.schema().columns().into_iter().filter(is_needed).collect();
        let cost = left.cost + right.cost + rows(&joined);
        Ok(Part { arranged: projected(joined, needed)?, columns, equal: Some(equal), cost })
    }
}

/// At least one.
fn rows(arranged: &Arranged) -> f64 {
    arranged.size.as_ref().map_or(1.0, |size| size.rows)
}

fn filtered(filter: &Join, left: Arranged, right: Arranged) -> Result<Arranged> {
    let (on, condition) = (filter.on.clone(), filter.filter.clone());
    let (ours, theirs) = (Arc::new(left.plan), Arc::new(right.plan));
    let join = Join::try_new(
        ours,
        theirs,
        on,
        condition,
        filter.join_type,
        filter.join_constraint,
        filter.null_equality,
        false,
    )?;
    Ok(with_size(LogicalPlan::Join(join), [left.size, right.size].into_iter().collect()))
}

fn projected(input: Arranged, columns: Vec<Column>) -> Result<Arranged> {
    if input.plan.schema().columns() == columns {
        return Ok(input);
    }
    let projection = Projection::try_new(columns.into_iter().map(Expr::Column).collect(), Arc::new(input.plan))?;
    Ok(with_size(LogicalPlan::Projection(projection), input.size.map(|size| vec![size])))
}
