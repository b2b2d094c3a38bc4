//! Boxes and arrows: of columns if the root is one, else of datasets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Part;
use crate::lineage::graph::Spot;
use crate::lineage::trace::Role;

struct Arrow {
    from: usize,
    to: usize,
    /// Whether values flow along it.
    is_solid: bool,
    label: String,
}

impl Part<'_> {
    fn drawing(&self) -> (Vec<Spot>, Vec<Arrow>) {
        let shown = |spot: Spot| if self.is_of_columns { spot } else { Spot::whole(spot.node) };
        let ends: BTreeSet<Spot> = self
            .edges
            .iter()
            .flat_map(|edge| [edge.source, edge.target])
            .chain(self.roots.iter().copied())
            .map(shown)
            .collect();
        let all = self.nodes.iter().flat_map(|(node, columns)| {
            [None].into_iter().chain(columns.iter().copied().map(Some)).map(|column| Spot { node: *node, column })
        });
        let boxes: Vec<Spot> =
            all.filter(|spot| if self.is_of_columns { ends.contains(spot) } else { spot.column.is_none() }).collect();
        let numbers: BTreeMap<Spot, usize> = boxes.iter().copied().zip(0..).collect();
        let mut roles: BTreeMap<(usize, usize), BTreeSet<Role>> = BTreeMap::new();
        for edge in &self.edges {
            roles.entry((numbers[&shown(edge.source)], numbers[&shown(edge.target)])).or_default().insert(edge.role);
        }
        // What steers the rows of a dataset bears on each of its columns.
        for (&spot, &number) in numbers.iter().filter(|(spot, _)| spot.column.is_some()) {
            numbers
                .get(&Spot::whole(spot.node))
                .into_iter()
                .for_each(|&whole| _ = roles.entry((whole, number)).or_default());
        }
        let arrow = |((from, to), roles): ((usize, usize), BTreeSet<Role>)| {
            let named = roles
                .iter()
                .filter(|&&role| self.is_of_columns || role == Role::Unknown)
                .filter_map(|role| role.subtype());
            Arrow {
                from,
                to,
                is_solid: roles.iter().any(|role| role.is_direct() || *role == Role::Exposure),
                label: named.collect::<Vec<_>>().join(", "),
            }
        };
        (boxes, roles.into_iter().map(arrow).collect())
    }

    pub(super) fn mermaid(&self) -> String {
        let (boxes, arrows) = self.drawing();
        let mut text = "flowchart LR\n".to_owned();
        for (number, &spot) in boxes.iter().enumerate() {
            let (open, close) = match self.graph.nodes[spot.node].kind {
                "table" => ("[", "]"),
                "view" => ("(", ")"),
                "exposure" => ("{{", "}}"),
                _ => ("[/", "/]"),
            };
            let escaped = |character: char| {
                if character.is_alphanumeric() || " ._/-:".contains(character) {
                    character.to_string()
                } else {
                    format!("#{};", character as u32)
                }
            };
            let label: String = self.graph.spot_name(spot).chars().map(escaped).collect();
            let _ = writeln!(text, "  n{number}{open}\"{label}\"{close}");
        }
        for Arrow { from, to, is_solid, label } in arrows {
            let label = if label.is_empty() { label } else { format!("|\"{label}\"|") };
            let _ = writeln!(text, "  n{from} {}{label} n{to}", if is_solid { "-->" } else { "-.->" });
        }
        text
    }

    pub(super) fn dot(&self) -> String {
        let (boxes, arrows) = self.drawing();
        let mut text = "digraph lineage {\n  rankdir=LR;\n".to_owned();
        for (number, &spot) in boxes.iter().enumerate() {
            let shape = match self.graph.nodes[spot.node].kind {
                "table" => "box",
                "view" => "ellipse",
                "exposure" => "hexagon",
                _ => "note",
            };
            let label = self
                .graph
                .spot_name(spot)
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
                .replace(char::is_control, " ");
            let _ = writeln!(text, "  n{number} [label=\"{label}\", shape={shape}];");
        }
        for Arrow { from, to, is_solid, label } in arrows {
            let label = if label.is_empty() { label } else { format!(", label=\"{label}\"") };
            let _ = writeln!(text, "  n{from} -> n{to} [style={}{label}];", if is_solid { "solid" } else { "dashed" });
        }
        text + "}\n"
    }
}
