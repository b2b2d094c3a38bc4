//! A flow's column is a path, so it also stands for the columns that others have above and below it.

use std::collections::BTreeSet;

use datafusion::arrow::datatypes::DataType;

use super::graph::{Column, Edge, Graph, Spot};
use super::trace::Role;
use super::work::Kind;
use crate::project::Dataset;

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
    /// Events have no schema, so a tag or an exposure may name any path in them.
    fn add_named_paths(&mut self) -> BTreeSet<Spot> {
        let flows = self.works.iter().filter(|work| work.kind == Kind::Flow);
        let ends = flows.flat_map(|work| {
            work.inputs.iter().map(|own| &own.dataset).chain(work.outputs.iter().map(|own| &own.dataset))
        });
        let open: BTreeSet<usize> = ends
            .filter(|own| matches!(own, Dataset::Topic(_) | Dataset::File(_)))
            .map(|own| self.positions[own])
            .collect();
        let tagged = self.settings.tags.values().flat_map(|tag| tag.columns.iter());
        let mut named = BTreeSet::new();
        for name in tagged.chain(self.settings.exposures.values().flat_map(|own| own.depends_on.iter())) {
            for &position in &open {
                let node = &mut self.nodes[position];
                let Some(path) = below(name, &node.name) else { continue };
                let column = node.column(path).unwrap_or_else(|| {
                    node.columns.push(Column {
                        name: path.to_owned(),
                        data_type: DataType::Utf8View,
                        logic: 0,
                        tags: BTreeSet::new(),
                    });
                    node.columns.len() - 1
                });
                named.insert(Spot { node: position, column: Some(column) });
            }
        }
        named
    }

    pub(super) fn link_paths(&mut self) {
        let named = self.add_named_paths();
        let (written, mut further) =
            (BTreeSet::from_iter(self.edges.iter().map(|edge| (edge.target, edge.work))), Vec::new());
        for edge in self.edges.iter().filter(|edge| edge.work.is_some_and(|work| self.works[work].kind == Kind::Flow)) {
            let sources = self.overlapping(edge.source, |outer| named.contains(&outer));
            let mut targets = self.overlapping(edge.target, |_| true);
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

    /// A column, those within it with the rest of their paths, and the wanted ones of those that hold it.
    fn overlapping(&self, spot: Spot, wants_outer: impl Fn(Spot) -> bool) -> Vec<(Spot, Option<&str>)> {
        let Some(own) = self.column_name(spot) else { return vec![(spot, None)] };
        let columns = self.nodes[spot.node].columns.iter().enumerate();
        let all = columns.map(|(column, other)| (Spot { column: Some(column), ..spot }, other.name.as_str()));
        all.filter(|&(other, name)| {
            other == spot || below(name, own).is_some() || (below(own, name).is_some() && wants_outer(other))
        })
        .map(|(other, name)| (other, below(name, own)))
        .collect()
    }
}
