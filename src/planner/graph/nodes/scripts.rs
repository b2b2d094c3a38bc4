//! FILTER and MAP, and the transform that joins share with MAP.

use datafusion::logical_expr::LogicalPlan;

use super::NodePlanner;
use crate::error::{At, Excerpt, Result, Source};
use crate::planner::graph::document::{Quotes, local_path};
use crate::planner::graph::plans;
use crate::script::{self, Compiled, Input, Routing};

pub(super) fn filter(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    node.attributes.only(&["filterClass"], &[])?;
    let code = node.attributes.code(&["filterExpression"], Quotes::Script)?;
    let code = node.attributes.present(code, "filterExpression")?;
    let ((plan, record), ports) = (node.input(), (0..node.outputs.len()).collect::<Vec<_>>());
    let Compiled { plan, outputs, .. } = script::compile_filter(&code, plan, record, &ports)?;
    let plan = node.shared(plan)?;
    outputs
        .into_iter()
        .map(|output| {
            node.pass_on(output.port, plans::filter(plan.clone(), output.condition)?, node.inputs[0].metadata, "")
        })
        .collect()
}

pub(super) fn map(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = transform_code(node)?;
    let (code, (plan, record)) = (node.attributes.present(code, "transform")?, node.input());
    transform(node, &code, plan, &[Input { record, prefix: String::new() }], Routing::ByPort)
}

pub(super) fn transform_code(node: &mut NodePlanner<'_, '_>) -> Result<Option<Excerpt>> {
    node.attributes.only(&["transformClass", "errorActions", "errorLog"], &[])?;
    let charset = node.attributes.text(&["charset"])?;
    match (node.attributes.code(&["transform"], Quotes::Script)?, node.attributes.text(&["transformURL"])?) {
        (None, Some(url)) => {
            let encoding = charset
                .and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()))
                .unwrap_or(encoding_rs::UTF_8);
            let source = Source::read(&node.project.join(local_path(&url)?), |_| encoding).at(&url.span())?;
            node.attributes.parameters.fill_in(&Excerpt::whole(&source), Quotes::Script).map(Some)
        }
        (Some(_), Some(url)) => Err(url.error("give `transform` or `transformURL`, not both")),
        (inline, None) => Ok(inline),
    }
}

/// The plans of the outputs that the script writes: all of them, or with [`Routing::Single`] the first.
pub(super) fn transform(
    node: &mut NodePlanner<'_, '_>,
    code: &Excerpt,
    plan: LogicalPlan,
    inputs: &[Input<'_>],
    routing: Routing,
) -> Result<Vec<LogicalPlan>> {
    let written = if routing == Routing::Single { 1 } else { node.outputs.len() };
    let records: Vec<_> = node.outputs[..written].iter().map(|output| (output.port, &output.metadata.record)).collect();
    let Compiled { plan, outputs, warnings } = script::compile_transform(code, plan, inputs, &records, routing)?;
    node.warnings.extend(warnings);
    let plan = if written > 1 { node.spool(plan)? } else { plan };
    outputs
        .into_iter()
        .zip(records)
        .map(|(output, (_, record))| {
            plans::record_of(plans::filter(plan.clone(), output.condition)?, output.values, record)
        })
        .collect()
}
