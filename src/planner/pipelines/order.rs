//! Joins the edges that were written with those that were found, and sorts the steps by them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};

use super::Resolved;
use crate::error::{Error, Result};
use crate::job::{Job, Pipeline, PipelineStep, Positions, Step};
use crate::project::params::Values;
use crate::project::pipelines::{self, Edge};

/// `found` has, for each step, those that write what it reads.
pub(crate) fn job(
    definition: pipelines::Pipeline,
    values: Values,
    resolved: Vec<Resolved>,
    found: Vec<Vec<usize>>,
) -> Result<Job> {
    let mut edges: Vec<Vec<Edge>> = definition.steps.iter().map(|step| step.after.clone()).collect();
    let written = ancestors(&edges, &sorted(&edges, &definition)?);
    for (step, writers) in found.into_iter().enumerate() {
        for from in writers {
            // A step that its author puts first reads what the last run left, as a watermark does.
            if !written[from].contains(step) && edges[step].iter().all(|edge| edge.from != from) {
                edges[step].push(Edge { from, branches: Vec::new(), is_found: true });
            }
        }
    }
    let order = sorted(&edges, &definition)?;
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &step)| positions[step] = position);
    let moved = |edge: &Edge| Edge { from: positions[edge.from], ..edge.clone() };
    let edges: Vec<Vec<Edge>> = order.iter().map(|&step| edges[step].iter().map(moved).collect()).collect();
    let ancestors = ancestors(&edges, &Vec::from_iter(0..order.len()));
    let branching = definition.steps.iter().flat_map(|step| &step.after).filter(|edge| !edge.branches.is_empty());
    let deciders: HashSet<usize> = branching.map(|edge| edge.from).collect();
    let step = |((written, after), ancestors): ((usize, _), _)| {
        let Resolved { subject, task, .. } = &resolved[written];
        PipelineStep {
            written,
            subject: subject.clone(),
            task: task.clone(),
            after,
            ancestors,
            must_branch: deciders.contains(&written),
        }
    };
    let steps = order.iter().copied().zip(edges).zip(ancestors).map(step).collect();
    Ok(Job {
        name: definition.name.clone(),
        steps: order.iter().map(|&step| Step::named(&definition.steps[step].name)).collect(),
        pipeline: Some(Arc::new(Pipeline { definition, values, steps })),
        ..Job::default()
    })
}

/// As near to the order of the file as the edges allow.
fn sorted(edges: &[Vec<Edge>], definition: &pipelines::Pipeline) -> Result<Vec<usize>> {
    let (mut followers, mut order) = (vec![Vec::new(); edges.len()], Vec::new());
    edges.iter().enumerate().for_each(|(step, after)| after.iter().for_each(|edge| followers[edge.from].push(step)));
    let mut awaited: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..edges.len()).filter(|&step| awaited[step] == 0).map(Reverse).collect();
    while let Some(Reverse(step)) = ready.pop() {
        order.push(step);
        for &follower in &followers[step] {
            awaited[follower] -= 1;
            ready.extend((awaited[follower] == 0).then_some(Reverse(follower)));
        }
    }
    if order.len() == edges.len() { Ok(order) } else { Err(cycle(edges, definition)) }
}

fn cycle(edges: &[Vec<Edge>], definition: &pipelines::Pipeline) -> Error {
    let pairs = edges.iter().enumerate().flat_map(|(step, after)| after.iter().map(move |edge| (edge.from, step)));
    let graph = DiGraph::<(), (), usize>::from_edges(pairs);
    let is_cycle = |group: &Vec<NodeIndex<usize>>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    let group = petgraph::algo::kosaraju_scc(&graph).into_iter().find(is_cycle).unwrap_or_default();
    let mut members: Vec<usize> = group.iter().map(|id| id.index()).collect();
    members.sort_unstable();
    let names: Vec<&str> = members.iter().map(|&step| definition.steps[step].name.as_str()).collect();
    let first = &definition.steps[members.first().copied().unwrap_or_default()].name;
    let error = first.error(format!("these steps wait for each other in a cycle: {}", names.join(", ")));
    let mut inner = members.iter().flat_map(|&step| edges[step].iter().map(move |edge| (step, edge)));
    let found = inner.find(|(_, edge)| edge.is_found && members.binary_search(&edge.from).is_ok());
    let hint = |(step, edge): (usize, &Edge)| {
        let [reader, writer] = [step, edge.from].map(|step| &definition.steps[step].name);
        format!("`{reader}` reads what `{writer}` writes; to read the last run's, give `{writer}` `after: [{reader}]`")
    };
    found.map(hint).into_iter().fold(error.in_field(format!("steps.{first}.after")), Error::with_hint)
}

fn ancestors(edges: &[Vec<Edge>], order: &[usize]) -> Vec<Positions> {
    let mut all = vec![Positions::default(); edges.len()];
    for &step in order {
        let mut own = Positions::default();
        edges[step].iter().for_each(|edge| own.inherit(edge.from, &all[edge.from]));
        all[step] = own;
    }
    all
}
