//! The nodes that pair the rows of their inputs, and keep those that are left over: DATA_INTERSECTION and COMBINE.

use datafusion::logical_expr::{JoinType, LogicalPlan, ident, lit, when};

use super::joins::{by_ordinals, key_value, numbered, ordinal, prefix, prefixed, script_inputs};
use super::{NodePlanner, scripts};
use crate::error::Result;
use crate::job::{Direction, POSITION};
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;
use crate::script::{self, Routing, Task, Type};

/// Port 0 gets the rows that only input 0 has, port 1 the pairs, and port 2 the rows that only input 1 has.
pub(super) fn intersection(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let records = [0, 1].map(|port| &node.inputs[port].metadata.record);
    let attributes = &mut *node.attributes;
    let pairs = keys::join(&attributes.required(&["joinKey"])?, &records)?.remove(0);
    let order = attributes.choice(&["order"], &[("Asc", Direction::Ascending), ("Desc", Direction::Descending)])?;
    let nulls_equal = attributes.flag(&["equalNULL"])?.unwrap_or(true);
    let keeps_duplicates = attributes.flag(&["keyDuplicates"])?.unwrap_or(true);
    attributes.only(&["slaveOverrideKey"], &[])?;
    let code = scripts::code(node, scripts::TRANSFORM)?;

    let (ours, theirs): (Vec<Key>, Vec<Key>) = pairs.iter().cloned().unzip();
    let checked = |port, keys: &[Key]| {
        node.runs(port, numbered(node, port)?, keys, order.unwrap_or(Direction::Ascending), nulls_equal, 0)
    };
    let is_used = if keeps_duplicates { lit(true) } else { ident(POSITION).eq(lit(0_i64)) };
    let (first, second) =
        (prefixed(node, 0, checked(0, &ours)?)?, prefixed(node, 1, plans::filter(checked(1, &theirs)?, is_used)?)?);
    let on = pairs.iter().map(|(ours, theirs)| {
        let common = ours.value_type.common(theirs.value_type).unwrap_or(ours.value_type);
        (key_value(1, theirs, common), key_value(0, ours, common))
    });
    let joined = plans::join(second, first, on.collect(), JoinType::Full, nulls_equal)?;
    let joined = node.shared(plans::sort(joined, by_ordinals(2).collect()))?;

    let outputs = 0..node.outputs.len();
    let has = |port| ident(ordinal(port)).is_not_null();
    let output = |index: usize| match node.outputs[index].port {
        1 => {
            let (code, inputs) = (node.attributes.present(code.as_ref(), "transform")?, script_inputs(node));
            scripts::joined(node, code, plans::filter(joined.clone(), has(0).and(has(1)))?, &inputs, index)
        }
        port => {
            let input = port / 2;
            node.pass_on(
                index,
                plans::filter(joined.clone(), !has(1 - input))?,
                node.inputs[input].metadata,
                &prefix(input),
            )
        }
    };
    outputs.map(output).collect()
}

/// The first rows of all inputs make one, then the second rows, and so on.
pub(super) fn combine(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = scripts::required_code(node, scripts::TRANSFORM)?;
    let (mut joined, mut number) = (prefixed(node, 0, numbered(node, 0)?)?, ident(ordinal(0)));
    for port in 1..node.inputs.len() {
        let (own, name) = (ident(ordinal(port)), format!("#tuple{port}"));
        joined = plans::join(
            prefixed(node, port, numbered(node, port)?)?,
            joined,
            vec![(own.clone(), number.clone())],
            JoinType::Full,
            false,
        )?;
        joined = plans::with_column(joined, &name, when(own.clone().is_null(), number).otherwise(own)?)?;
        number = ident(name);
    }
    joined = plans::sort(joined, vec![plans::sort_key(number, None)]);
    if node.attributes.flag(&["incompleteTuples"])? != Some(true) {
        for port in 0..node.inputs.len() {
            let message = format!(
                "input {port} has fewer rows than another; with incompleteTuples=\"true\", the missing ones read as nulls"
            );
            joined = plans::filter(
                joined,
                script::required(ident(ordinal(port)), Type::Long, message, &node.span()).gt_eq(lit(0_i64)),
            )?;
        }
    }
    let (inputs, ports) = (script_inputs(node), scripts::all_ports(node));
    scripts::records(node, &code, Task::Transform(Routing::ByPort), joined, &inputs, &ports)
}
