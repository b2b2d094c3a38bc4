//! Checks how nodes are connected, gives every edge its metadata, and orders the nodes.

use std::rc::Rc;

use petgraph::algo::{tarjan_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::document::{Edge, End, Graph, Metadata, Node};
use super::nodes::{NodeKind, Ports, Shape};
use crate::error::Result;

pub(super) struct Wiring {
    pub kinds: Vec<&'static NodeKind>,
    /// For each node, its edges in the order of their ports.
    pub inputs: Vec<Vec<usize>>,
    pub outputs: Vec<Vec<usize>>,
    /// For each edge.
    pub metadata: Vec<Rc<Metadata>>,
    /// The nodes by phase, each after those that feed it.
    pub order: Vec<usize>,
}

impl Wiring {
    pub fn check(graph: &mut Graph<'_>) -> Result<Self> {
        let kinds: Vec<_> = graph.nodes.iter().map(|node| NodeKind::named(&node.node_type)).collect::<Result<_>>()?;
        let (mut inputs, mut outputs) = (vec![Vec::new(); kinds.len()], vec![Vec::new(); kinds.len()]);
        for (index, edge) in graph.edges.iter().enumerate() {
            outputs[edge.from.node].push(index);
            inputs[edge.to.node].push(index);
        }
        let order = order(graph)?;
        for (index, node) in graph.nodes.iter().enumerate() {
            check_ports(node, "input", &kinds[index].inputs, &mut inputs[index], |edge| &graph.edges[edge].to)?;
            check_ports(node, "output", &kinds[index].outputs, &mut outputs[index], |edge| &graph.edges[edge].from)?;
        }
        let mut wiring = Self { kinds, inputs, outputs, metadata: Vec::new(), order };
        while wiring.infer_metadata(graph) {}
        let settled = |edge: &Edge| {
            edge.metadata
                .clone()
                .ok_or_else(|| edge.span.error(format!("edge `{}` needs the attribute `meta`", edge.id)))
        };
        wiring.metadata = graph.edges.iter().map(settled).collect::<Result<_>>()?;
        Ok(wiring)
    }

    /// One pass that carries metadata through the nodes that keep it, either way. Tells whether it found any.
    fn infer_metadata(&self, graph: &mut Graph<'_>) -> bool {
        let mut found = false;
        for &node in self.order.iter().chain(self.order.iter().rev()) {
            let (inputs, outputs) = (&self.inputs[node], &self.outputs[node]);
            let known = |edge: &usize| graph.edges[*edge].metadata.clone();
            let (alike, metadata): (Vec<usize>, _) = match self.kinds[node].shape {
                Shape::Own => continue,
                Shape::Kept => (inputs.iter().chain(outputs).copied().collect(), None),
                Shape::RejectsMaster => (inputs.iter().take(1).chain(outputs.iter().skip(1)).copied().collect(), None),
                Shape::Concatenated => {
                    let Some(parts) =
                        inputs.iter().map(known).collect::<Option<Vec<_>>>().filter(|_| known(&outputs[0]).is_none())
                    else {
                        continue;
                    };
                    let parts: Vec<&Metadata> = parts.iter().map(Rc::as_ref).collect();
                    (outputs.clone(), Some(Rc::new(Metadata::concatenation(graph.nodes[node].id.to_string(), &parts))))
                }
            };
            let Some(metadata) = metadata.or_else(|| alike.iter().find_map(known)) else { continue };
            for edge in alike {
                found |= graph.edges[edge].metadata.is_none();
                graph.edges[edge].metadata.get_or_insert_with(|| Rc::clone(&metadata));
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
