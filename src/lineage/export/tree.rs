//! For a terminal.

use std::collections::BTreeMap;

use crate::lineage::graph::{Graph, Spot};
use crate::lineage::walk::{Direction, Walk};

/// Each dataset, with those that it reads.
pub(super) fn overview(graph: &Graph) -> String {
    let mut text = String::new();
    for node in graph.in_name_order() {
        text += &line(graph, Spot::whole(node), "");
        let mut inputs: BTreeMap<(&str, usize), Vec<usize>> = BTreeMap::new();
        for (source, &edge) in graph.nodes[node].incoming.iter().map(|edge| (graph.edges[*edge].source.node, edge)) {
            inputs.entry((&graph.nodes[source].name, source)).or_default().push(edge);
        }
        for (remaining, ((_, source), edges)) in (0..inputs.len()).rev().zip(inputs) {
            text += if remaining == 0 { "└─ " } else { "├─ " };
            text += &line(graph, Spot::whole(source), &graph.roles(&edges));
        }
    }
    text
}

/// A spot that is reached twice unfolds only where it is nearest to the root.
pub(super) fn of_walks(graph: &Graph, walks: &[Walk]) -> String {
    let mut text = String::new();
    for (root, stop) in
        walks.iter().take(1).flat_map(|walk| walk.stops.iter().enumerate()).filter(|(_, stop)| stop.parent.is_none())
    {
        text += &line(graph, stop.spot, "");
        for walk in walks.iter().filter(|walk| !walk.stops[root].next.is_empty()) {
            text += if walk.direction == Direction::Upstream { "upstream:\n" } else { "downstream:\n" };
            let mut path = vec![(root, walk.stops[root].next.iter().peekable(), String::new())];
            while let Some((from, hops, indent)) = path.last_mut() {
                let Some((to, edges)) = hops.next() else {
                    path.pop();
                    continue;
                };
                let (stop, is_last) = (&walk.stops[*to], hops.peek().is_none());
                let unfolds = stop.parent == Some(*from);
                let note = if unfolds || stop.next.is_empty() { "" } else { "; unfolded elsewhere" };
                text += &format!(
                    "{indent}{}{}",
                    if is_last { "└─ " } else { "├─ " },
                    line(graph, stop.spot, &(graph.roles(edges) + note))
                );
                if unfolds {
                    let indent = format!("{indent}{}", if is_last { "   " } else { "│  " });
                    path.push((*to, stop.next.iter().peekable(), indent));
                }
            }
        }
    }
    text
}

fn line(graph: &Graph, spot: Spot, how: &str) -> String {
    let node = &graph.nodes[spot.node];
    let mut facts = vec![node.kind.to_owned()];
    facts.extend(node.paths.iter().filter(|path| **path != node.name).cloned());
    facts.extend(spot.column.iter().flat_map(|&column| &node.columns[column].tags).map(|tag| format!("#{tag}")));
    facts.extend(graph.fault(spot.node).map(|_| "broken".to_owned()));
    let line =
        format!("{} [{}]{}{how}", graph.spot_name(spot), facts.join(", "), if how.is_empty() { "" } else { " " });
    // A name must not steer the terminal.
    line.chars()
        .map(
            |character| {
                if character.is_control() { character.escape_default().to_string() } else { character.to_string() }
            },
        )
        .collect::<String>()
        + "\n"
}
