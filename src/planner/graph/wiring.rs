//! Checks how nodes are connected, gives every edge its metadata, and orders the nodes.

use std::rc::Rc;

use petgraph::algo::{tarjan_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::document::{Document, End, Graph, Metadata, Node};
use super::nodes::{NodeKind, Ports, Shape};
use crate::error::{Error, Result};

pub(super) struct Wiring {
    /// `None` for a node that cannot be planned.
    pub kinds: Vec<Option<&'static NodeKind>>,
    /// For each node, its edges in the order of their ports.
    pub inputs: Vec<Vec<usize>>,
    pub outputs: Vec<Vec<usize>>,
    /// The nodes by phase, each after those that feed it.
    pub order: Vec<usize>,
}

impl Wiring {
    /// Goes on after a fault where it can. An edge is left without metadata only beside a fault.
    pub fn check(graph: &mut Graph<'_>, document: &Document, faults: &mut Vec<Error>) -> Result<Self> {
        faults.extend(graph.edges.iter().filter_map(|edge| edge.fault.clone()));
        let kind = |node| NodeKind::of(node).map_err(|fault| faults.push(fault)).ok();
        let mut kinds: Vec<_> = graph.nodes.iter().map(kind).collect();
        let (mut inputs, mut outputs) = (vec![Vec::new(); kinds.len()], vec![Vec::new(); kinds.len()]);
        for (index, edge) in graph.edges.iter().enumerate() {
            outputs[edge.from.node].push(index);
            inputs[edge.to.node].push(index);
        }
        let order = order(graph)?;
        for (index, node) in graph.nodes.iter().enumerate() {
            let Some(kind) = kinds[index] else { continue };
            let checked = check_ports(node, "input", &kind.inputs, &mut inputs[index], |edge| &graph.edges[edge].to)
                .and_then(|()| {
                    check_ports(node, "output", &kind.outputs, &mut outputs[index], |edge| &graph.edges[edge].from)
                });
            kinds[index] = checked.map(|()| kind).map_err(|fault| faults.push(fault)).ok();
        }
        let wiring = Self { kinds, inputs, outputs, order };
        // OneBridge names the metadata of every edge, so nothing is guessed there.
        while wiring.infer_metadata(graph, document, false)
            || (!graph.is_onebridge && wiring.infer_metadata(graph, document, true))
        {}
        if let Some(edge) = graph.edges.iter().find(|edge| edge.metadata.is_none()).filter(|_| faults.is_empty()) {
            faults.push(edge.span.error(format!("edge `{}` needs the attribute `meta`", edge.id)));
        }
        Ok(wiring)
    }

    /// One pass that carries metadata through the nodes that keep it, either way. Tells whether it found any. A pass that
    /// `guesses` also goes through a node that is only likely to keep it, and stops at its first find.
    fn infer_metadata(&self, graph: &mut Graph<'_>, document: &Document, guesses: bool) -> bool {
        let mut found = false;
        for &node in self.order.iter().chain(self.order.iter().rev()) {
            let (inputs, outputs, edges) = (&self.inputs[node], &self.outputs[node], &graph.edges);
            let (known, all) =
                (|edge: &usize| edges[*edge].metadata.clone(), || inputs.iter().chain(outputs).copied().collect());
            let Some(kind) =
                self.kinds[node].filter(|_| inputs.iter().chain(outputs).any(|edge| known(edge).is_none()))
            else {
                continue;
            };
            let on_ports = |&(input, output): &(usize, usize)| {
                let input = inputs.iter().filter(|&&edge| edges[edge].to.port == input);
                (input.chain(outputs.iter().filter(|&&edge| edges[edge].from.port == output)).copied().collect(), None)
            };
            let groups: Vec<(Vec<usize>, Option<Rc<Metadata>>)> = match kind.shape {
                Shape::Kept => vec![(all(), None)],
                Shape::LikelyKept if guesses => vec![(all(), None)],
                Shape::Alike(ports) => ports.iter().map(on_ports).collect(),
                Shape::Rejects if guesses => vec![(outputs[1..].to_vec(), Some(Rc::new(Metadata::of_rejects())))],
                Shape::OfTable => {
                    let name = graph.nodes[node].attributes.peek("lookupTable");
                    vec![(all(), name.and_then(|name| Some(document.lookup_table(&name, &name.span()).ok()?.metadata)))]
                }
                Shape::Concatenated => {
                    let Some(parts) = inputs.iter().map(known).collect::<Option<Vec<_>>>() else { continue };
                    let parts: Vec<&Metadata> = parts.iter().map(Rc::as_ref).collect();
                    vec![(
                        outputs.clone(),
                        Some(Rc::new(Metadata::concatenation(graph.nodes[node].id.to_string(), &parts))),
                    )]
                }
                Shape::Own | Shape::LikelyKept | Shape::Rejects => continue,
            };
            for (alike, metadata) in groups {
                let Some(metadata) =
                    metadata.or_else(|| alike.iter().find_map(|&edge| graph.edges[edge].metadata.clone()))
                else {
                    continue;
                };
                for edge in alike {
                    let edge = &mut graph.edges[edge];
                    if edge.metadata.is_none() && edge.fault.is_none() {
                        (edge.metadata, found) = (Some(Rc::clone(&metadata)), true);
                    }
                }
            }
            if found && guesses {
                break;
            }
        }
        found
    }
}

fn check_ports<'g>(
    node: &Node<'_>,
    side: &str,
    ports: &Ports,
    edges: &mut [usize],
    end: impl Fn(usize) -> &'g End,
) -> Result<()> {
    edges.sort_by_key(|&edge| end(edge).port);
    let owner = &node.attributes.owner;
    let unconnected = |port: usize| node.id.error(format!("{side} port {port} of {owner} is not connected"));
    for (index, End { port, span, .. }) in edges.iter().map(|&edge| end(edge)).enumerate() {
        if *port >= ports.most {
            return Err(span.error(format!("{owner} has no {side} port {port}")));
        }
        if index > 0 && end(edges[index - 1]).port == *port {
            let hint =
                if side == "input" { "join the edges with a SIMPLE_GATHER" } else { "branch with a SIMPLE_COPY" };
            return Err(span.error(format!("{side} port {port} of {owner} has two edges")).with_hint(hint));
        }
        if *port != index && !ports.allows_gaps {
            return Err(unconnected(index));
        }
    }
    if edges.len() < ports.least { Err(unconnected(edges.len())) } else { Ok(()) }
}

fn order(graph: &Graph<'_>) -> Result<Vec<usize>> {
    let mut flow = DiGraph::<(), ()>::new();
    let indexes: Vec<NodeIndex> = graph.nodes.iter().map(|_| flow.add_node(())).collect();
    flow.extend_with_edges(graph.edges.iter().map(|edge| (indexes[edge.from.node], indexes[edge.to.node])));
    let sorted = toposort(&flow, None).map_err(|cycle| {
        let mut members =
            tarjan_scc(&flow).into_iter().find(|members| members.contains(&cycle.node_id())).unwrap_or_default();
        members.sort();
        let names: Vec<_> = members.iter().map(|member| format!("`{}`", graph.nodes[member.index()].id)).collect();
        let closing = graph
            .edges
            .iter()
            .rfind(|edge| [&edge.from, &edge.to].iter().all(|end| members.contains(&indexes[end.node])));
        closing
            .map_or_else(|| graph.nodes[cycle.node_id().index()].id.span(), |edge| edge.to.span.clone())
            .error(format!("the edges form a cycle through {}", names.join(", ")))
    })?;
    if let Some(edge) =
        graph.edges.iter().find(|edge| graph.nodes[edge.from.node].phase > graph.nodes[edge.to.node].phase)
    {
        let (from, to) = (&graph.nodes[edge.from.node], &graph.nodes[edge.to.node]);
        return Err(edge.to.span.error(format!(
            "edge `{}` leads from `{}` in phase {} back to `{}` in phase {}",
            edge.id, from.id, from.phase, to.id, to.phase
        )));
    }
    // By distance from the readers, and otherwise as written, so that messages come in a stable order.
    let mut distance = vec![0; graph.nodes.len()];
    for node in sorted {
        for next in flow.neighbors(node) {
            distance[next.index()] = distance[next.index()].max(distance[node.index()] + 1);
        }
    }
    let mut order: Vec<usize> = (0..graph.nodes.len()).collect();
    order.sort_by_key(|&node| (graph.nodes[node].phase, distance[node]));
    Ok(order)
}
