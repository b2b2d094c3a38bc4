//! Graphs. `document` reads the file, `wiring` checks the edges, and each of the `nodes` turns the plans on its input
//! ports into plans on its output ports. A phase so fuses into as few plans as its fan-out allows.

pub(crate) mod diagram;
mod document;
mod keys;
mod nodes;
mod plans;
mod switches;
mod wiring;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use datafusion::logical_expr::LogicalPlan;

use self::document::Document;
use self::nodes::{InPort, NodePlanner, OutPort, Tables};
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
    let job = planned(&document, project, dialect, connections).map_err(|mut faults| faults.swap_remove(0))?;
    document.parameters.check_all_given_are_known()?;
    Ok(Job {
        name: path
            .canonicalize()
            .ok()
            .and_then(|path| Some(path.strip_prefix(project).ok()?.to_owned()))
            .unwrap_or_else(|| path.to_owned())
            .display()
            .to_string(),
        ..job
    })
}

/// As [`compile`], but with a fault for each node that has one. Parameters that the graph lacks are passed over.
pub(crate) fn survey(
    path: &Path,
    parameters: &BTreeMap<String, String>,
    project: &Path,
    dialect: &Dialect,
    vault: &Vault,
    connections: &Connections,
) -> Result<Job, Vec<Error>> {
    planned(
        &Document::read(path, parameters, project, vault).map_err(|fault| vec![fault])?,
        project,
        dialect,
        connections,
    )
}

/// There is at least one fault, or else a job.
fn planned(
    document: &Document,
    project: &Path,
    dialect: &Dialect,
    connections: &Connections,
) -> Result<Job, Vec<Error>> {
    let mut faults = Vec::new();
    let job = plan(document, project, dialect, connections, &mut faults).map_err(|fault| faults.push(fault));
    let secrets = document.parameters.secrets();
    match job {
        Ok(job) if faults.is_empty() => {
            Ok(Job { warnings: job.warnings.iter().map(|warning| secrets.mask(warning)).collect(), secrets, ..job })
        }
        _ => Err(faults.into_iter().map(|fault| secrets.mask_error(fault)).collect()),
    }
}

pub(crate) fn lacks_parameter(error: &Error) -> bool {
    let message = error.message();
    message.starts_with("the parameter `")
        && (message.ends_with("is required") || message.ends_with("the caller gave no value"))
}

#[derive(Default)]
pub(crate) struct NamedFiles {
    /// Each with whether it is written.
    pub data: Vec<(String, bool)>,
    /// Of metadata, parameters, settings and code.
    pub included: Vec<PathBuf>,
}

/// As far as a graph that does not compile can be read.
pub(crate) fn files_named(path: &Path, project: &Path, vault: &Vault) -> NamedFiles {
    let mut given = BTreeMap::new();
    let document = loop {
        match Document::read(path, &given, project, vault) {
            Ok(document) => break document,
            // A parameter that has no value may stand for any name.
            Err(error) => match error.message().split('`').nth(1).filter(|_| lacks_parameter(&error)) {
                Some(name) if given.insert(name.to_owned(), "*".to_owned()).is_none() => {}
                _ => return NamedFiles::default(),
            },
        }
    };
    let (files, secrets) = (document.files(), document.parameters.secrets());
    let data = files.into_iter().map(|(file, is_written)| (secrets.mask(&file), is_written)).collect();
    NamedFiles { data, included: document.included_files() }
}

fn plan(
    document: &Document,
    project: &Path,
    dialect: &Dialect,
    connections: &Connections,
    faults: &mut Vec<Error>,
) -> Result<Job> {
    let mut graph = document.graph()?;
    let mut job = Job { warnings: switches::apply(&mut graph), ..Job::default() };
    let wiring = Wiring::check(&mut graph, document, faults)?;
    let phases: Vec<i64> = graph.nodes.iter().map(|node| node.phase).collect();
    let mut waiting: HashMap<usize, LogicalPlan> = HashMap::new();
    let (mut spools, mut tables, mut last_phase) = (0, Tables::default(), None);
    for &index in &wiring.order {
        let (node, edges) = (&mut graph.nodes[index], &graph.edges);
        if last_phase.replace(node.phase) != Some(node.phase) {
            let after = job.steps.len().checked_sub(1).into_iter().collect();
            job.steps.push(Step { after, ..Step::named(&format!("phase {}", node.phase)) });
        }
        let input = |&edge: &usize| {
            let (metadata, span) = (edges[edge].metadata.as_deref()?, edges[edge].span.clone());
            // After a node with a fault, the rest is still planned to find theirs.
            let plan = waiting.remove(&edge).or_else(|| plans::no_rows(&metadata.record).ok())?;
            Some(InPort { port: edges[edge].to.port, plan, metadata, span })
        };
        let output = |&edge: &usize| {
            Some(OutPort {
                port: edges[edge].from.port,
                metadata: edges[edge].metadata.as_deref()?,
                span: edges[edge].span.clone(),
            })
        };
        let ports =
            (wiring.inputs[index].iter().map(input).collect(), wiring.outputs[index].iter().map(output).collect());
        let (Some(kind), (Some(inputs), Some(outputs))) = (wiring.kinds[index], ports) else {
            // Its script cannot be checked without metadata, but a Java class is in the way whatever that is.
            let classes =
                node.attributes.unread().filter(|(name, _)| name.ends_with("Class") || name.ends_with("ClassName"));
            let classes = classes.filter_map(|(name, _)| node.attributes.peek(name)).filter(|class| !class.is_empty());
            faults.extend(
                classes.filter(|_| wiring.kinds[index].is_some()).map(|class| crate::script::java_class(&class)),
            );
            continue;
        };
        let (span, last) = (node.attributes.span.clone(), job.steps.len() - 1);
        let mut planner = NodePlanner {
            id: node.id.to_string(),
            attributes: &mut node.attributes,
            inputs,
            outputs,
            document,
            project,
            connections,
            dialect,
            is_onebridge: graph.is_onebridge,
            step: &mut job.steps[last],
            warnings: &mut job.warnings,
            spools: &mut spools,
            tables: &mut tables,
        };
        let planned = (kind.plan)(&mut planner).at(&span).and_then(|plans| planner.attributes.finish().map(|()| plans));
        for (&edge, plan) in
            wiring.outputs[index].iter().zip(planned.map_err(|fault| faults.push(fault)).unwrap_or_default())
        {
            let must_wait = phases[edges[edge].to.node] != phases[index];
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
