//! How a node finds its script and plans it, and the two nodes that are nothing more: FILTER and MAP.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::{NodePlanner, lookups};
use crate::error::{Excerpt, Result};
use crate::planner::graph::document::Quotes;
use crate::planner::graph::plans;
use crate::script::{self, Backend, Compiled, ErrorActions, Input, Output, Record, Request, Routing, Task};

/// The attributes that give a script: inline, as a file, or as a Java class.
pub(super) type Names = [&'static str; 3];

pub(super) const TRANSFORM: Names = ["transform", "transformURL", "transformClass"];

pub(super) fn filter(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = required_code(node, ["filterExpression", "filterURL", "filterClass"])?;
    choose_ports(node, &code, Task::Filter)
}

pub(super) fn map(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = required_code(node, TRANSFORM)?;
    on_input(node, &code, Task::Transform(Routing::ByPort), node.input().0)
}

pub(super) fn code(node: &mut NodePlanner<'_, '_>, [inline, file, class]: Names) -> Result<Option<Excerpt>> {
    let (charset, class) = (node.attributes.text(&["charset"])?, node.attributes.text(&[class])?);
    match (node.attributes.code(&[inline], Quotes::Script)?, node.attributes.text(&[file])?) {
        (Some(_), Some(url)) => Err(url.error(format!("give `{inline}` or `{file}`, not both"))),
        (Some(code), None) => Ok(Some(code)),
        (None, Some(url)) => node.document.code_in(&url, charset.as_ref(), Quotes::Script).map(Some),
        (None, None) => class.map_or(Ok(None), |class| Err(script::java_class(&class))),
    }
}

pub(super) fn required_code(node: &mut NodePlanner<'_, '_>, names: Names) -> Result<Excerpt> {
    let code = code(node, names)?;
    node.attributes.present(code, names[0])
}

/// For a script that passes each row on to one port.
pub(super) fn choose_ports(node: &mut NodePlanner<'_, '_>, code: &Excerpt, task: Task) -> Result<Vec<LogicalPlan>> {
    let (plan, record) = node.input();
    let ports: Vec<_> = node.outputs.iter().map(|output| (output.port, record)).collect();
    let Compiled { plan, outputs } =
        compiled(node, code, task, plan, &[Input { record, prefix: String::new() }], &ports)?;
    let pass_on = |(index, output): (usize, Output)| {
        node.pass_on(index, plans::filter(plan.clone(), output.condition)?, node.inputs[0].metadata, "")
    };
    outputs.into_iter().enumerate().map(pass_on).collect()
}

/// For a script that reads input 0 from `plan`, and writes all outputs.
pub(super) fn on_input(
    node: &mut NodePlanner<'_, '_>,
    code: &Excerpt,
    task: Task,
    plan: LogicalPlan,
) -> Result<Vec<LogicalPlan>> {
    let (inputs, ports) = ([Input { record: node.input().1, prefix: String::new() }], all_ports(node));
    records(node, code, task, plan, &inputs, &ports)
}

pub(super) fn all_ports<'p>(node: &NodePlanner<'p, '_>) -> Vec<(usize, &'p Record)> {
    node.outputs.iter().map(|output| (output.port, &output.metadata.record)).collect()
}

/// The transform of a join, which knows one output as `$out.0`.
pub(super) fn joined(
    node: &mut NodePlanner<'_, '_>,
    code: &Excerpt,
    plan: LogicalPlan,
    inputs: &[Input<'_>],
    output: usize,
) -> Result<LogicalPlan> {
    let metadata = node.outputs[output].metadata;
    Ok(records(node, code, Task::Transform(Routing::Single), plan, inputs, &[(0, &metadata.record)])?.remove(0))
}

/// A plan for each of the ports.
pub(super) fn records(
    node: &mut NodePlanner<'_, '_>,
    code: &Excerpt,
    task: Task,
    plan: LogicalPlan,
    inputs: &[Input<'_>],
    ports: &[(usize, &Record)],
) -> Result<Vec<LogicalPlan>> {
    let Compiled { plan, outputs } = compiled(node, code, task, plan, inputs, ports)?;
    outputs.into_iter().zip(ports).map(|(output, (_, record))| rows_of(&plan, output, record)).collect()
}

fn rows_of(plan: &LogicalPlan, output: Output, record: &Record) -> Result<LogicalPlan> {
    plans::record_of(plans::filter(plan.clone(), output.condition)?, output.values, record)
}

/// Each output may read the plan.
fn compiled(
    node: &mut NodePlanner<'_, '_>,
    code: &Excerpt,
    task: Task,
    rows: LogicalPlan,
    inputs: &[Input<'_>],
    outputs: &[(usize, &Record)],
) -> Result<Compiled> {
    node.attributes.only(&["errorLog"], &[])?;
    let error_actions = node.attributes.parsed(&["errorActions"], error_actions)?.unwrap_or_default();
    let (script, reason) =
        match script::compile(&Request { code, task, inputs, outputs, error_actions }, &rows, node.document)? {
            Backend::Vectorised(compiled) if outputs.len() == 1 => return Ok(compiled),
            Backend::Vectorised(compiled) => return Ok(Compiled { plan: node.spool(compiled.plan)?, ..compiled }),
            Backend::Interpreted(script, reason) => (Arc::<script::Script>::from(script), reason),
        };
    for sequence in script.sequences().iter().filter(|sequence| sequence.file.is_some()) {
        node.step.sequences.extend(Some(sequence.clone()).filter(|own| !node.step.sequences.contains(own)));
    }
    let tables = script.lookups().iter().map(|lookup| lookups::rows(node, &lookup.id)).collect::<Result<_>>()?;
    let mut compiled = script.plan(&node.id, reason, rows, tables)?;
    if compiled.outputs.len() > 1 || script.has_effects() {
        compiled.plan = node.spool(compiled.plan)?;
    }
    for (output, lookup) in compiled.outputs.split_off(outputs.len()).into_iter().zip(script.filled_lookups()) {
        lookups::put(node, &lookup.id, rows_of(&compiled.plan, output, &lookup.record)?)?;
    }
    Ok(compiled)
}

/// `-2=CONTINUE;MIN_INT=STOP`, or one action for all codes.
fn error_actions(text: &str) -> Result<ErrorActions, String> {
    let item = |item: &str| {
        let (code, action) = item.split_once('=').unwrap_or(("MIN_INT", item));
        let code = if code.trim() == "MIN_INT" { None } else { Some(code.trim().parse().ok()?) };
        let goes_on = ["STOP", "CONTINUE"].iter().position(|known| known.eq_ignore_ascii_case(action.trim()))? == 1;
        Some((code, goes_on))
    };
    let items = text.split(';').filter(|item| !item.trim().is_empty());
    items
        .map(item)
        .collect::<Option<_>>()
        .map(ErrorActions)
        .ok_or_else(|| format!("expected a list such as `-2=CONTINUE;MIN_INT=STOP`, found `{text}`"))
}
