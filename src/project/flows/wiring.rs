//! Connects the steps of a flow, and puts them in order.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use petgraph::algo::{has_path_connecting, tarjan_scc};
use petgraph::graphmap::DiGraphMap;

use super::steps::Reader;
use super::{Action, Endpoint, Step, written};
use crate::error::{Excerpt, Result};
use crate::project::yaml::Text;

pub(super) fn ordered(written: &[written::Step], flow: &Excerpt, reader: &Reader<'_>) -> Result<Vec<Step>> {
    let mut steps = linked(written, reader)?;
    let mut graph = DiGraphMap::<usize, ()>::new();
    for (from, step) in steps.iter().enumerate() {
        graph.add_node(from);
        step.next.iter().chain(&step.error).for_each(|&to| _ = graph.add_edge(from, to, ()));
    }
    if let Some(mut cycle) =
        tarjan_scc(&graph).into_iter().find(|own| own.len() > 1 || graph.contains_edge(own[0], own[0]))
    {
        cycle.sort_unstable();
        let names: Vec<&str> = cycle.iter().map(|&step| steps[step].name.as_str()).collect();
        return Err(steps[cycle[0]].name.error(format!("these steps form a cycle: {}", names.join(", "))));
    }
    if steps.iter().all(|step| !matches!(step.action, Action::Source(_))) {
        return Err(flow.error("the flow has no step of the type `source`"));
    }
    let is_fed = |step: usize| graph.neighbors_directed(step, petgraph::Incoming).next().is_some();
    if let Some((_, step)) =
        steps.iter().enumerate().find(|(at, step)| !is_fed(*at) && !matches!(step.action, Action::Source(_)))
    {
        return Err(step.name.error(format!("no step has `{}` as its `destination` or `error`", &*step.name)));
    }
    refuse_feedback(&steps)?;
    refuse_twin_sources(&steps)?;
    inherit_error_steps(&mut steps, &mut graph);

    let order = file_order(&graph, steps.len());
    let place: HashMap<usize, usize> = order.iter().enumerate().map(|(place, &step)| (step, place)).collect();
    let mut steps: Vec<_> = steps.into_iter().enumerate().collect();
    steps.sort_by_key(|(step, _)| place[step]);
    let renumbered = |(_, step): (usize, Step)| Step {
        next: step.next.iter().map(|next| place[next]).collect(),
        error: step.error.map(|error| place[&error]),
        ..step
    };
    Ok(steps.into_iter().map(renumbered).collect())
}

fn linked(written: &[written::Step], reader: &Reader<'_>) -> Result<Vec<Step>> {
    let mut positions = HashMap::new();
    for (position, step) in written.iter().enumerate() {
        if positions.insert(&*step.name, position).is_some() {
            return Err(reader.text(&step.name).error(format!("two steps are named `{}`", &*step.name)));
        }
    }
    let find = |name: &Text| match positions.get(&**name) {
        Some(&found) if written[found].kind.eq_ignore_ascii_case("source") => {
            Err(reader.text(name).error(format!("`{}` is a source, which no step can feed", &**name)))
        }
        Some(&found) => Ok(found),
        None => Err(reader
            .text(name)
            .error(format!("there is no step `{}`", &**name))
            .suggesting(name, written.iter().map(|step| &*step.name))),
    };
    let link = |step: &written::Step| {
        let (name, action) = (reader.text(&step.name), reader.action(step)?);
        let (names, mut next) = (step.destination.as_ref().map_or(&[][..], written::TextOr::all), Vec::new());
        let is_destination = matches!(action, Action::Destination { .. });
        for name in names.iter().filter(|_| !is_destination) {
            if next.contains(&find(name)?) {
                return Err(reader.text(name).error(format!("`{}` is named twice", &**name)));
            }
            next.push(find(name)?);
        }
        match (&action, names.first()) {
            (Action::Destination { .. }, Some(next)) => Err(reader.text(next).error("a destination has no next step")),
            (Action::Destination { .. }, None) | (_, Some(_)) => {
                Ok(Step { name, next, error: step.error.as_ref().map(find).transpose()?, action })
            }
            (_, None) => Err(name.error(format!("the step `{}` needs a `destination`", &*name))),
        }
    };
    written.iter().map(link).collect()
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// They would share their positions, or split the partitions between them.
fn refuse_twin_sources(steps: &[Step]) -> Result<()> {
    let mut readers = HashMap::new();
    for step in steps {
        let input = match &step.action {
            Action::Source(Endpoint::File(path)) => (real(path).display().to_string(), None),
            Action::Source(Endpoint::Kafka { topic, settings: Some(settings) }) => {
                (topic.clone(), settings.get("bootstrap.servers").map(|servers| &servers.value))
            }
            _ => continue,
        };
        if let Some(first) = readers.insert(input, &step.name) {
            let error = step.name.error(format!("`{}` reads what `{}` reads", &*step.name, &**first));
            return Err(error.with_hint("let one source feed both, with `destination: [a, b]`"));
        }
    }
    Ok(())
}

/// A flow that appends to its own input would never end.
fn refuse_feedback(steps: &[Step]) -> Result<()> {
    let is_read = |path| {
        steps.iter().any(|step| matches!(&step.action, Action::Source(Endpoint::File(own)) if real(own) == path))
    };
    let is_at_fault = |step: &&Step| matches!(&step.action, Action::Destination { endpoint: Endpoint::File(path), .. } if is_read(real(path)));
    let at_fault = steps.iter().find(is_at_fault);
    at_fault.map_or(Ok(()), |step| Err(step.name.error(format!("`{}` writes a file that the flow reads", &*step.name))))
}

/// But not one that leads back to the step itself.
fn inherit_error_steps(steps: &mut [Step], graph: &mut DiGraphMap<usize, ()>) {
    let own: Vec<Option<usize>> = steps.iter().map(|step| step.error).collect();
    for step in (0..steps.len()).filter(|&step| own[step].is_none()) {
        let (mut waiting, mut seen) = (VecDeque::from([step]), vec![false; steps.len()]);
        while let Some(later) = waiting.pop_front() {
            if let Some(error) = own[later].filter(|&error| !has_path_connecting(&*graph, error, step, None)) {
                steps[step].error = Some(error);
                graph.add_edge(step, error, ());
                break;
            }
            let feeders =
                graph.neighbors_directed(later, petgraph::Incoming).filter(|&from| steps[from].next.contains(&later));
            waiting.extend(feeders.filter(|&from| !std::mem::replace(&mut seen[from], true)));
        }
    }
}

/// As near to the order of the file as the edges allow.
fn file_order(graph: &DiGraphMap<usize, ()>, count: usize) -> Vec<usize> {
    let mut unmet: Vec<usize> =
        (0..count).map(|step| graph.neighbors_directed(step, petgraph::Incoming).count()).collect();
    let next = || {
        let step = unmet.iter().position(|&unmet| unmet == 0)?;
        unmet[step] = usize::MAX;
        graph.neighbors(step).for_each(|later| unmet[later] -= 1);
        Some(step)
    };
    std::iter::from_fn(next).collect()
}
