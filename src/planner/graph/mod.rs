//! Graphs. `document` reads the file, `wiring` checks the edges, and each of the `nodes` turns the plans on its input
//! ports into plans on its output ports. A phase so fuses into as few plans as its fan-out allows.

pub(crate) mod diagram;
mod document;
mod keys;
mod nodes;
mod plans;
mod wiring;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use datafusion::logical_expr::LogicalPlan;

use self::document::{Document, Graph};
use self::nodes::{InPort, NodePlanner, OutPort};
use self::wiring::Wiring;
use super::sql::Dialect;
use crate::connect::connections::Connections;
use crate::error::{At, Error, Result};
use crate::job::{Job, Step, Target};
use crate::storage::Vault;

/// A longer chain of plans is cut by a spool, because DataFusion recurses once for each.
const MAX_PLAN_DEPTH: usize = 200;

pub(crate) fn compile(
    path: &Path,
    parameters: &BTreeMap<String, String>,
    project: &Path,
    dialect: &Dialect,
    vault: &Vault,
    connections: &Connections,
) -> Result<Job> {
    let document = Document::read(path, parameters, project, vault)?;
    let job = document.graph(project).and_then(|graph| plan(graph, &document, project, dialect, connections));
    let secrets = document.parameters.secrets();
    let job = job.map_err(|error| secrets.mask_error(error))?;
    document.parameters.check_all_given_are_known()?;
    Ok(Job {
        name: path
            .canonicalize()
            .ok()
            .and_then(|path| Some(path.strip_prefix(project).ok()?.to_owned()))
            .unwrap_or_else(|| path.to_owned())
            .display()
            .to_string(),
        warnings: job.warnings.iter().map(|warning| secrets.mask(warning)).collect(),
        secrets,
        ..job
    })
}

pub(crate) fn lacks_parameter(error: &Error) -> bool {
    let message = error.message();
    message.starts_with("the parameter `")
        && (message.ends_with("is required") || message.ends_with("the caller gave no value"))
}

/// As far as a graph that does not compile can be read: its files, each with whether it is written.
pub(crate) fn files_named(path: &Path, project: &Path, vault: &Vault) -> Vec<(String, bool)> {
    let Ok(document) = Document::read(path, &BTreeMap::new(), project, vault) else { return Vec::new() };
    let (files, secrets) = (document.files(), document.parameters.secrets());
    files.into_iter().map(|(file, is_written)| (secrets.mask(&file), is_written)).collect()
}

fn plan(
    mut graph: Graph<'_>,
    document: &Document,
    project: &Path,
    dialect: &Dialect,
    connections: &Connections,
) -> Result<Job> {
    let wiring = Wiring::check(&mut graph)?;
    let phases: Vec<i64> = graph.nodes.iter().map(|node| node.phase).collect();
    let mut job = Job::default();
    let mut waiting: HashMap<usize, LogicalPlan> = HashMap::new();
    let (mut spools, mut last_phase) = (0, None);
    for &index in &wiring.order {
        let node = &mut graph.nodes[index];
        if last_phase.replace(node.phase) != Some(node.phase) {
            let after = job.steps.len().checked_sub(1).into_iter().collect();
            job.steps.push(Step { after, ..Step::named(&format!("phase {}", node.phase)) });
        }
        let span = node.attributes.span.clone();
        let port = |&edge: &usize| (wiring.metadata[edge].as_ref(), graph.edges[edge].span.clone());
        let input = |edge| waiting.remove(edge).map(|plan| InPort { plan, metadata: port(edge).0, span: port(edge).1 });
        let output =
            |edge: &usize| OutPort { port: graph.edges[*edge].from.port, metadata: port(edge).0, span: port(edge).1 };
        let last = job.steps.len() - 1;
        let mut planner = NodePlanner {
            id: node.id.to_string(),
            attributes: &mut node.attributes,
            inputs: wiring.inputs[index].iter().filter_map(input).collect(),
            outputs: wiring.outputs[index].iter().map(output).collect(),
            document,
            project,
            connections,
            dialect,
            is_onebridge: graph.is_onebridge,
            step: &mut job.steps[last],
            warnings: &mut job.warnings,
            spools: &mut spools,
        };
        let plans = (wiring.kinds[index].plan)(&mut planner).at(&span)?;
        planner.attributes.finish()?;
        for (&edge, plan) in wiring.outputs[index].iter().zip(plans) {
            let must_wait = phases[graph.edges[edge].to.node] != phases[index];
            waiting.insert(
                edge,
                if must_wait || plans::depth(&plan) > MAX_PLAN_DEPTH { planner.spool(plan)? } else { plan },
            );
        }
    }
    for step in &mut job.steps {
        // A transaction begins only once the phase has read all that it needs.
        step.sinks.sort_by_key(|sink| matches!(&sink.target, Target::Database(target) if target.writes()));
    }
    Ok(job)
}
