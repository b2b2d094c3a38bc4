//! Takes the nodes that `enabled` turns off out of the flow. They stay in the graph, and discard what still reaches them.

use super::document::{Graph, Switch};

/// Gives a warning for each node that is off only because others are.
pub(super) fn apply(graph: &mut Graph<'_>) -> Vec<String> {
    let mut has_input = vec![false; graph.nodes.len()];
    graph.edges.iter().for_each(|edge| has_input[edge.to.node] = true);
    for index in 0..graph.nodes.len() {
        if let Switch::Off(input, output) = graph.nodes[index].switch {
            bridge(graph, index, input, output);
        }
    }
    let (Graph { nodes, edges, .. }, mut warnings) = (graph, Vec::new());
    loop {
        let mut is_fed = vec![false; nodes.len()];
        let mut is_blocked = vec![false; nodes.len()];
        for edge in edges.iter() {
            is_fed[edge.to.node] |= nodes[edge.from.node].switch == Switch::On;
            is_blocked[edge.to.node] |= nodes[edge.from.node].switch == Switch::Trash;
        }
        let (mut is_settled, on) = (true, nodes.iter_mut().enumerate().filter(|(_, node)| node.switch == Switch::On));
        for (index, node) in on.filter(|&(index, _)| is_blocked[index] || (has_input[index] && !is_fed[index])) {
            if !is_blocked[index] {
                warnings.push(format!("{} does not run, because all that feeds it is off", node.attributes.owner));
            }
            (node.switch, is_settled) = (if is_blocked[index] { Switch::Trash } else { Switch::Off(0, 0) }, false);
        }
        if is_settled {
            break;
        }
    }
    // A PARTITION shares its rows among the ports that are left.
    edges.retain(|edge| {
        let (from, to) = (&nodes[edge.from.node], &nodes[edge.to.node]);
        let is_unconnected =
            matches!(to.switch, Switch::Off(..)) && from.node_type.trim().eq_ignore_ascii_case("PARTITION");
        from.switch == Switch::On && !is_unconnected
    });
    warnings
}

/// Leads the edge into a node on to where the edge out of it went.
fn bridge(graph: &mut Graph<'_>, node: usize, input: usize, output: usize) {
    let into = graph.edges.iter().position(|edge| (edge.to.node, edge.to.port) == (node, input));
    let out_of = graph.edges.iter().position(|edge| (edge.from.node, edge.from.port) == (node, output));
    let Some((into, out_of)) = into.zip(out_of).filter(|(into, out_of)| into != out_of) else { return };
    let (to, metadata) = (graph.edges[out_of].to.clone(), graph.edges[out_of].metadata.clone());
    let edge = &mut graph.edges[into];
    (edge.to, edge.metadata) = (to, edge.metadata.take().or(metadata));
    graph.edges.remove(out_of);
}
