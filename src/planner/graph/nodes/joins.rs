//! Joins. Each input is numbered before and the result sorted by those numbers after, so the order is the same whichever
//! join DataFusion runs. The sort costs nothing when a hash join has kept the master's order.

use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, SortExpr, ident, lit, when};

use super::{NodePlanner, scripts};
use crate::error::Result;
use crate::job::{self, Direction, POSITION, REMAINING};
use crate::planner::graph::keys::{self, JoinKeys, Key};
use crate::planner::graph::plans;
use crate::script::{self, Input, Record, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Inner,
    Left,
    Full,
}

struct Settings {
    keys: JoinKeys,
    kind: Kind,
    keeps_duplicates: bool,
}

/// Of a row that was looked up: the number of the master's row that it was found for.
pub(super) const OWNER: &str = "#owner";

/// The column that numbers the rows of an input. It is null where an outer join found no row.
pub(super) fn ordinal(port: usize) -> String {
    format!("#row{port}")
}

pub(super) fn prefix(port: usize) -> String {
    format!("in{port}.")
}

/// Of a slave's rows with one key, the first counts unless duplicates are allowed.
pub(super) fn hash(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let settings = Settings::read(node, false)?;
    node.attributes.ignore(&["hashTableSize"]);
    by_hash(node, &settings)
}

/// Input 1 has the rows of a lookup table.
pub(super) fn with_table(node: &mut NodePlanner<'_, '_>, keys: JoinKeys) -> Result<Vec<LogicalPlan>> {
    let settings = Settings::of_lookup(node, keys)?;
    by_hash(node, &settings)
}

fn by_hash(node: &mut NodePlanner<'_, '_>, settings: &Settings) -> Result<Vec<LogicalPlan>> {
    let mut joined = prefixed(node, 0, numbered(node, 0)?)?;
    for (port, pairs) in (1..).zip(&settings.keys) {
        let mut slave = numbered(node, port)?;
        if !settings.keeps_duplicates {
            let keys: Vec<Key> = pairs.iter().map(|(_, key)| key.exact()).collect();
            let runs = node.runs(port, plans::sort_by(slave, &keys), &keys, Direction::Unchecked, false, 0)?;
            slave = plans::filter(runs, ident(POSITION).eq(lit(0_i64)))?;
        }
        let on = pairs.iter().map(|(ours, theirs)| {
            let common = ours.value_type.common(theirs.value_type).unwrap_or(ours.value_type);
            (key_value(port, &theirs.exact(), common), key_value(0, &ours.exact(), common))
        });
        joined = settings.join(node, prefixed(node, port, slave)?, joined, on.collect())?;
    }
    finish(node, settings, joined, Vec::new())
}

/// Of a slave's rows with one key, all count, or the last if duplicates are not allowed.
pub(super) fn merge(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let settings = Settings::read(node, true)?;
    let ascending = node.attributes.flag(&["ascendingInputs"])?.unwrap_or(true);
    let master: Vec<Key> = settings.keys[0].iter().map(|(key, _)| key.clone()).collect();
    let otherwise = if ascending { Direction::Ascending } else { Direction::Descending };
    let directions: Vec<Direction> = master.iter().map(|key| key.direction.unwrap_or(otherwise)).collect();
    let mut types: Vec<Type> = master.iter().map(|key| key.value_type).collect();
    for pairs in &settings.keys {
        if pairs.iter().map(|(key, _)| &key.name).ne(master.iter().map(|key| &key.name)) {
            return Err(pairs[0].0.span.error("a merge join has one key for its master, the same for every slave"));
        }
        for (((_, key), direction), common) in pairs.iter().zip(&directions).zip(&mut types) {
            if key.direction.is_some_and(|own| own != *direction) {
                return Err(key
                    .span
                    .error(format!("`{}` must be sorted in the same direction as the master's key", key.name)));
            }
            *common = common.common(key.value_type).unwrap_or(*common);
        }
    }

    let checked = |port: usize, keys: Vec<&Key>, look_ahead: usize| {
        let keys: Vec<Key> = keys
            .into_iter()
            .zip(&directions)
            .map(|(key, direction)| Key { direction: Some(*direction), ..key.clone() })
            .collect();
        node.runs(port, numbered(node, port)?, &keys, otherwise, false, look_ahead)
    };
    let mut joined = prefixed(node, 0, checked(0, master.iter().collect(), 0)?)?;
    let mut key_values: Vec<Expr> = master.iter().zip(&types).map(|(key, common)| key_value(0, key, *common)).collect();
    for (port, pairs) in (1..).zip(&settings.keys) {
        let mut slave =
            checked(port, pairs.iter().map(|(_, key)| key).collect(), usize::from(!settings.keeps_duplicates))?;
        if !settings.keeps_duplicates {
            slave = plans::filter(slave, ident(REMAINING).eq(lit(0_i64)))?;
        }
        let theirs: Vec<Expr> =
            pairs.iter().zip(&types).map(|((_, key), common)| key_value(port, key, *common)).collect();
        joined = settings.join(
            node,
            prefixed(node, port, slave)?,
            joined,
            theirs.iter().cloned().zip(key_values.clone()).collect(),
        )?;
        if settings.kind == Kind::Full {
            // Slaves meet on a key even where the master lacks it.
            let mut columns = plans::columns_of(&joined);
            for (index, (value, theirs)) in key_values.iter_mut().zip(theirs).enumerate() {
                let name = format!("#key{port}.{index}");
                columns.push(when(ident(ordinal(port)).is_null(), value.clone()).otherwise(theirs)?.alias(&name));
                *value = ident(name);
            }
            joined = job::project(joined, columns)?;
        }
    }
    let by_key =
        key_values.into_iter().zip(directions).map(|(value, direction)| plans::sort_key(value, Some(direction)));
    finish(node, &settings, joined, by_key.filter(|_| settings.kind == Kind::Full).collect())
}

/// `master` is input 0, numbered. Input 1 has the rows that were found for it.
pub(super) fn looked_up(node: &mut NodePlanner<'_, '_>, master: LogicalPlan) -> Result<Vec<LogicalPlan>> {
    let settings = Settings::of_lookup(node, JoinKeys::default())?;
    let fields =
        node.inputs[1].metadata.record.fields.iter().map(|field| ident(&field.name).alias(prefix(1) + &field.name));
    let slave = job::project(numbered(node, 1)?, fields.chain([ident(ordinal(1)), ident(OWNER)]))?;
    let joined = settings.join(node, slave, prefixed(node, 0, master)?, vec![(ident(OWNER), ident(ordinal(0)))])?;
    finish(node, &settings, joined, Vec::new())
}

/// The last port varies fastest.
pub(super) fn cross(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let mut joined = prefixed(node, 0, numbered(node, 0)?)?;
    for port in 1..node.inputs.len() {
        joined = LogicalPlanBuilder::new(prefixed(node, port, numbered(node, port)?)?).cross_join(joined)?.build()?;
    }
    let joined = plans::sort(joined, by_ordinals(node.inputs.len()).collect());
    let inputs = script_inputs(node);
    if let Some(code) = scripts::code(node, scripts::TRANSFORM)? {
        return Ok(vec![scripts::joined(node, &code, joined, &inputs, 0)?]);
    }
    let (record, span) = (&node.outputs[0].metadata.record, &node.outputs[0].span);
    let sources: Vec<_> =
        inputs.iter().flat_map(|input| input.record.fields.iter().map(move |field| (input, field))).collect();
    let is_named_alike =
        record.fields.iter().all(|field| sources.iter().filter(|(_, source)| source.name == field.name).count() == 1);
    if !is_named_alike && sources.len() != record.fields.len() {
        let error = span.error(format!(
            "the output has {} fields, but the inputs have {} together",
            record.fields.len(),
            sources.len()
        ));
        return Err(error.with_hint("give the output the fields of all inputs in a row, or write a transform"));
    }
    let value = |(position, field): (usize, &script::RecordField)| {
        let (input, source) = sources
            .iter()
            .find(|(_, source)| is_named_alike && source.name == field.name)
            .unwrap_or_else(|| &sources[position]);
        let value = ident(format!("{}{}", input.prefix, source.name));
        if source.container.is_some() && source.arrow() == field.arrow() {
            return Ok(value);
        }
        source.check_single(span).and_then(|()| script::store(value, source.value_type, field, span))
    };
    Ok(vec![plans::record_of(
        joined,
        record.fields.iter().enumerate().map(value).collect::<Result<Vec<_>>>()?,
        record,
    )?])
}

impl Settings {
    fn read(node: &mut NodePlanner<'_, '_>, keeps_duplicates: bool) -> Result<Self> {
        const KINDS: [(&str, Kind); 5] = [
            ("inner", Kind::Inner),
            ("leftOuter", Kind::Left),
            ("fullOuter", Kind::Full),
            ("left", Kind::Left),
            ("full", Kind::Full),
        ];
        let records: Vec<&Record> = node.inputs.iter().map(|input| &input.metadata.record).collect();
        let attributes = &mut *node.attributes;
        let keys = keys::join(&attributes.required(&["joinKey"])?, &records)?;
        let (left, full) =
            (attributes.flag(&["leftOuterJoin"])? == Some(true), attributes.flag(&["fullOuterJoin"])? == Some(true));
        let older = if full {
            Kind::Full
        } else if left {
            Kind::Left
        } else {
            Kind::Inner
        };
        let kind = attributes.choice(&["joinType"], &KINDS)?.unwrap_or(older);
        attributes.only(&["slaveOverrideKey"], &[])?;
        Ok(Self { keys, kind, keeps_duplicates: attributes.flag(&["slaveDuplicates"])?.unwrap_or(keeps_duplicates) })
    }

    fn of_lookup(node: &mut NodePlanner<'_, '_>, keys: JoinKeys) -> Result<Self> {
        let kind = if node.attributes.flag(&["leftOuterJoin"])? == Some(true) { Kind::Left } else { Kind::Inner };
        Ok(Self { keys, kind, keeps_duplicates: true })
    }

    /// The slave goes on the left, which is the side that DataFusion hashes.
    fn join(
        &self,
        node: &NodePlanner<'_, '_>,
        slave: LogicalPlan,
        master: LogicalPlan,
        on: Vec<(Expr, Expr)>,
    ) -> Result<LogicalPlan> {
        let join_type = match self.kind {
            Kind::Inner if node.outputs.len() == 1 => JoinType::Inner,
            Kind::Inner | Kind::Left => JoinType::Right,
            Kind::Full => JoinType::Full,
        };
        plans::join(slave, master, on, join_type, false)
    }
}

pub(super) fn numbered(node: &NodePlanner<'_, '_>, port: usize) -> Result<LogicalPlan> {
    plans::numbered(node.inputs[port].plan.clone(), &ordinal(port), &node.span())
}

/// An input's fields under names that no other input has, and its ordinal.
pub(super) fn prefixed(node: &NodePlanner<'_, '_>, port: usize, plan: LogicalPlan) -> Result<LogicalPlan> {
    let fields = node.inputs[port]
        .metadata
        .record
        .fields
        .iter()
        .map(|field| ident(&field.name).alias(format!("{}{}", prefix(port), field.name)));
    job::project(plan, fields.chain([ident(ordinal(port))]))
}

pub(super) fn key_value(port: usize, key: &Key, common: Type) -> Expr {
    key.collated(script::convert(ident(format!("{}{}", prefix(port), key.name)), key.value_type, common, &key.span))
}

/// Rows that an input lacks come last.
pub(super) fn by_ordinals(ports: usize) -> impl Iterator<Item = SortExpr> {
    (0..ports).map(|port| ident(ordinal(port)).sort(true, false))
}

pub(super) fn script_inputs<'p>(node: &NodePlanner<'p, '_>) -> Vec<Input<'p>> {
    node.inputs
        .iter()
        .enumerate()
        .map(|(port, input)| Input { record: &input.metadata.record, prefix: prefix(port) })
        .collect()
}

/// Restores the order, and gives the plans of the joined rows and of the unmatched port.
fn finish(
    node: &mut NodePlanner<'_, '_>,
    settings: &Settings,
    joined: LogicalPlan,
    mut order: Vec<SortExpr>,
) -> Result<Vec<LogicalPlan>> {
    let (code, inputs) = (scripts::required_code(node, scripts::TRANSFORM)?, script_inputs(node));
    order.extend(by_ordinals(if settings.keeps_duplicates || settings.kind == Kind::Full { inputs.len() } else { 1 }));
    let joined = plans::sort(joined, order);
    if node.outputs.len() == 1 {
        return Ok(vec![scripts::joined(node, &code, joined, &inputs, 0)?]);
    }
    let joined = node.spool(joined)?;
    // An outer join leaves no master row unmatched.
    let found = (1..inputs.len()).map(|port| ident(ordinal(port)).is_not_null()).reduce(Expr::and);
    let is_matched = found.filter(|_| settings.kind == Kind::Inner).unwrap_or(lit(true));
    let mut outputs =
        vec![scripts::joined(node, &code, plans::filter(joined.clone(), is_matched.clone())?, &inputs, 0)?];
    // Duplicates in one slave repeat a master row that another slave lacks.
    let master_row = Key::numbering(&ordinal(0), &node.span());
    let unmatched = node.runs(0, plans::filter(joined, !is_matched)?, &[master_row], Direction::Unchecked, true, 0)?;
    outputs.push(node.pass_on(
        1,
        plans::filter(unmatched, ident(POSITION).eq(lit(0_i64)))?,
        node.inputs[0].metadata,
        &prefix(0),
    )?);
    Ok(outputs)
}
