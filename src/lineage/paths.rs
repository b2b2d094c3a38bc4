//! A flow's column is a path, so it also stands for the columns that others have above and below it.

use std::collections::BTreeSet;

use super::graph::{Edge, Graph, Spot};
use super::trace::Role;
use super::work::Kind;

/// The column for all of a body.
pub(super) const WHOLE: &str = "*";

/// The rest of the path, if `inner` lies within `outer`.
fn below<'n>(inner: &'n str, outer: &str) -> Option<&'n str> {
    match outer {
        WHOLE => Some(inner).filter(|inner| *inner != WHOLE && !inner.starts_with('#')),
        _ => inner.strip_prefix(outer)?.strip_prefix('.'),
    }
}

impl Graph {
    pub(super) fn link_paths(&mut self) {
        let (written, mut further) =
            (BTreeSet::from_iter(self.edges.iter().map(|edge| (edge.target, edge.work))), Vec::new());
        for edge in self.edges.iter().filter(|edge| edge.work.is_some_and(|work| self.works[work].kind == Kind::Flow)) {
            let sources = self.overlapping(edge.source, false);
            let mut targets = self.overlapping(edge.target, true);
            targets.retain(|(target, _)| *target == edge.target || !written.contains(&(*target, edge.work)));
            for ((source, from), (target, to)) in
                sources.iter().flat_map(|source| targets.iter().map(move |target| (*source, *target)))
            {
                // A copy keeps its fields apart.
                let differ = |(from, to): (&str, &str)| from != to && below(from, to).or(below(to, from)).is_none();
                if edge.role != Role::Identity || !from.zip(to).is_some_and(differ) {
                    further.push(Edge { source, target, ..*edge });
                }
            }
        }
        self.edges.extend(further);
    }

    /// A column, those within it with the rest of their paths, and on request those that hold it.
    fn overlapping(&self, spot: Spot, with_outer: bool) -> Vec<(Spot, Option<&str>)> {
        let Some(own) = self.column_name(spot) else { return vec![(spot, None)] };
        let related = |(column, other): (usize, &'_ super::graph::Column)| {
            let is_related = other.name == own
                || below(&other.name, own).is_some()
                || (with_outer && below(own, &other.name).is_some());
            is_related.then_some(Spot { column: Some(column), ..spot })
        };
        let spots = self.nodes[spot.node].columns.iter().enumerate().filter_map(related);
        spots.map(|other| (other, self.column_name(other).and_then(|name| below(name, own)))).collect()
    }
}
