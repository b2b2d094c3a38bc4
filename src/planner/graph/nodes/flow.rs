//! The nodes that order, choose and combine records without changing them.

use datafusion::logical_expr::{LogicalPlan, ident, lit};

use super::NodePlanner;
use crate::error::Result;
use crate::job::{self, Direction, POSITION, REMAINING, RUN};
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;

/// These tune CloverETL's sorts, and change no result.
const SORT_TUNING: &[&str] = &[
    "sortInMemory",
    "runSize",
    "bufferCapacity",
    "numberOfTapes",
    "sorterInitialCapacity",
    "tmpDirs",
    "maxOpenFiles",
    "concurrency",
    "readBuffers",
    "estimatedRecordCount",
    "avgRecordSize",
    "averageRecordSize",
    "maxMemory",
    "tapeBuffer",
    "compress",
    "charset",
];

pub(super) fn sort(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let keys = sort_keys(node)?;
    node.broadcast(plans::sort_by(node.input().0, &keys), node.inputs[0].metadata)
}

/// The groups keep their order.
pub(super) fn sort_within_groups(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (plan, record) = node.input();
    let group = keys::list(&node.attributes.required(&["groupKey"])?, record)?;
    let keys = [vec![Key::numbering(RUN, &node.span())], sort_keys(node)?].concat();
    let runs = node.runs(0, plan, &group, Direction::Unchecked, true, 0)?;
    node.broadcast(plans::sort_by(runs, &keys), node.inputs[0].metadata)
}

fn sort_keys(node: &mut NodePlanner<'_, '_>) -> Result<Vec<Key>> {
    let mut keys = keys::list(&node.attributes.required(&["sortKey"])?, node.input().1)?;
    let choices = [
        ("A", Direction::Ascending),
        ("Ascending", Direction::Ascending),
        ("D", Direction::Descending),
        ("Descending", Direction::Descending),
    ];
    let otherwise = node.attributes.choice(&["sortOrder"], &choices)?;
    for key in &mut keys {
        if matches!(key.direction, Some(Direction::Either | Direction::Unchecked)) {
            return Err(key.span.error("a sort key is (a) for ascending or (d) for descending"));
        }
        key.direction = key.direction.or(otherwise);
    }
    keys::collate(node.attributes, &mut keys)?;
    node.attributes.ignore(SORT_TUNING);
    Ok(keys)
}

/// Copy, gather and concatenate: all inputs in the order of their ports, to every output.
pub(super) fn concatenate(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let plan = concatenated(node, &[])?;
    node.broadcast(plan, node.inputs[0].metadata)
}

/// A stable sort of the inputs in a row is their merge, with ties to the lower port.
pub(super) fn merge(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let keys = keys::list(&node.attributes.required(&["mergeKey"])?, node.input().1)?;
    node.attributes.only(&["equalNULL"], &["true"])?;
    let plan = concatenated(node, &keys)?;
    node.broadcast(plans::sort_by(plan, &keys), node.inputs[0].metadata)
}

/// Each input must be sorted on `keys`.
fn concatenated(node: &NodePlanner<'_, '_>, keys: &[Key]) -> Result<LogicalPlan> {
    let first = node.inputs[0].metadata;
    let mut inputs = Vec::new();
    for (port, input) in node.inputs.iter().enumerate() {
        first.check_same_types(
            input.metadata,
            &format!("the inputs of {} must have the same types in the same order", node.attributes.owner),
            &input.span,
        )?;
        let mut plan = input.plan.clone();
        if !keys.is_empty() {
            let renamed = plans::record_of(plan, plans::fields_of(&input.metadata.record, ""), &first.record)?;
            plan = job::project(
                node.runs(port, renamed, keys, Direction::Ascending, true, 0)?,
                plans::fields_of(&first.record, ""),
            )?;
        }
        inputs.push(plan);
    }
    if inputs.len() == 1 { Ok(inputs.remove(0)) } else { plans::concatenate(inputs, &first.record) }
}

#[derive(Clone, Copy)]
enum Keep {
    First,
    Last,
    Unique,
}

pub(super) fn dedup(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    const ORDINAL: &str = "#row";
    let (mut plan, record) = node.input();
    let attributes = &mut *node.attributes;
    let mut keys = keys::optional(attributes, "dedupKey", record)?;
    let keep = attributes
        .choice(&["keep"], &[("first", Keep::First), ("last", Keep::Last), ("unique", Keep::Unique)])?
        .unwrap_or(Keep::First);
    let count = attributes.number::<std::num::NonZeroU32>(&["noDupRecord"])?.map_or(1, u32::from);
    let (nulls_equal, is_sorted) =
        (attributes.flag(&["equalNULL"])?.unwrap_or(true), attributes.flag(&["sorted"])?.unwrap_or(true));

    let must_sort = !is_sorted && !keys.is_empty();
    if must_sort {
        keys.iter_mut().for_each(|key| *key = key.exact());
        plan = plans::sort_by(plans::numbered(plan, ORDINAL, &node.span())?, &keys);
    }
    let (look_ahead, kept) = match keep {
        Keep::First => (0, ident(POSITION).lt(lit(i64::from(count)))),
        Keep::Last => (count as usize, ident(REMAINING).lt(lit(i64::from(count)))),
        Keep::Unique => (1, ident(POSITION).eq(lit(0_i64)).and(ident(REMAINING).eq(lit(0_i64)))),
    };
    // CloverETL does not check a key that has no suffix, and its graphs rely on that.
    let order = if node.is_onebridge { Direction::Either } else { Direction::Hoped };
    let plan = node.runs(0, plan, &keys, order, nulls_equal, look_ahead)?;
    let plan = node.shared(plan)?;
    let output = |port: usize| {
        let rows = plans::filter(plan.clone(), if port == 0 { kept.clone() } else { !kept.clone() })?;
        let restored = must_sort.then(|| plans::sort_key(ident(ORDINAL), None));
        node.pass_on(port, plans::sort(rows, restored.into_iter().collect()), node.inputs[0].metadata, "")
    };
    (0..node.outputs.len()).map(output).collect()
}
