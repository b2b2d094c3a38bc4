//! A graph, or a part of it, as bytes. The same project gives the same bytes.

mod data;
mod diagram;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::graph::{Edge, Graph, Spot};
use super::trace::Role;
use super::walk::Walk;
use super::{Focus, openlineage};
use crate::connect::connections::Connections;
use crate::error::{Error, Result};
use crate::planner::sql::Names;
use crate::project::Project;

/// A form in which lineage is exported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineageFormat {
    /// For a terminal.
    Tree,
    /// One object with `nodes` and `edges`.
    Json,
    /// A Mermaid flowchart.
    Mermaid,
    /// For Graphviz.
    Dot,
    /// A ZIP archive of `nodes.csv`, `edges.csv` and `metadata.csv`.
    CsvBundle,
    /// An OpenLineage `JobEvent` on a line for each job.
    OpenLineage,
}

/// What a focus shows, in the order of the names.
struct Part<'g> {
    graph: &'g Graph,
    roots: Vec<Spot>,
    /// Whether the root is a column.
    is_of_columns: bool,
    /// Each with its columns.
    nodes: Vec<(usize, Vec<usize>)>,
    edges: Vec<Edge>,
    /// How far from the root it reaches.
    depth: Option<usize>,
    generated_at: Option<String>,
    /// A problem may name what its reader has no grant for.
    shows_problems: bool,
    /// The nodes whose columns tell how they are computed.
    explained: BTreeSet<usize>,
}

/// What a server's caller asks for.
pub(crate) struct Request {
    pub focus: Focus,
    pub as_bundle: bool,
    pub with_expressions: bool,
    pub generated_at: String,
}

impl Graph {
    pub fn export(
        &self,
        focus: &Focus,
        format: LineageFormat,
        project: &Project,
        connections: &Arc<Connections>,
    ) -> Result<Vec<u8>> {
        let walks = focus.root.as_ref().map(|root| self.walks(root, focus)).transpose()?;
        let part = || Part::of(self, walks.as_deref());
        Ok(match format {
            LineageFormat::Tree => {
                walks.as_ref().map_or_else(|| tree::overview(self), |walks| tree::of_walks(self, walks)).into()
            }
            LineageFormat::Json => part().json()?,
            LineageFormat::CsvBundle => part().bundle()?,
            LineageFormat::Mermaid => part().mermaid().into(),
            LineageFormat::Dot => part().dot().into(),
            LineageFormat::OpenLineage => {
                let shown: BTreeSet<usize> =
                    part().nodes.iter().flat_map(|(node, _)| &self.nodes[*node].writers).copied().collect();
                let works = self.works.iter().enumerate().filter(|(work, _)| walks.is_none() || shown.contains(work));
                openlineage::catalogue(works.map(|(_, work)| work.as_ref()), project, connections).into()
            }
        })
    }
}

impl Graph {
    /// As far as the caller sees it, as JSON or as the CSV bundle.
    pub fn export_seen(&self, names: &Names<'_>, request: Request) -> Result<Vec<u8>> {
        let Request { focus, as_bundle, with_expressions, generated_at } = request;
        let is_seen: Vec<bool> = self.nodes.iter().map(|node| names.sees(&node.dataset)).collect();
        let shows_problems = names.caller.is_none_or(|caller| caller.sees_project());
        let walks_from = |root: &String| {
            // The error of the walk would suggest other names.
            let is_allowed = |walks: &Vec<Walk>| {
                walks.iter().all(|walk| walk.stops.first().is_some_and(|stop| is_seen[stop.spot.node]))
            };
            let unknown = || Error::not_found(format!("the lineage has no `{root}`")).in_field("root");
            self.walks(root, &focus).ok().filter(is_allowed).ok_or_else(unknown)
        };
        let walks = focus.root.as_ref().map(walks_from).transpose()?;
        // An expression names what it reads.
        let reads_only_seen =
            |node: &usize| self.nodes[*node].incoming.iter().all(|&edge| is_seen[self.edges[edge].source.node]);
        let explained =
            (0..self.nodes.len()).filter(|_| with_expressions && shows_problems).filter(reads_only_seen).collect();
        let mut part =
            Part { generated_at: Some(generated_at), shows_problems, explained, ..Part::of(self, walks.as_deref()) };
        part.roots.retain(|root| is_seen[root.node]);
        part.nodes.retain(|(node, _)| is_seen[*node]);
        part.edges.retain(|edge| is_seen[edge.source.node] && is_seen[edge.target.node]);
        if as_bundle { part.bundle() } else { part.json() }
    }
}

impl<'g> Part<'g> {
    fn of(graph: &'g Graph, walks: Option<&[Walk]>) -> Self {
        let stops = || walks.into_iter().flatten().flat_map(|walk| &walk.stops);
        let roots: BTreeSet<Spot> = stops().filter(|stop| stop.parent.is_none()).map(|stop| stop.spot).collect();
        let is_of_columns = roots.iter().any(|root| root.column.is_some());
        let mut columns: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        stops().for_each(|stop| columns.entry(stop.spot.node).or_default().extend(stop.spot.column));
        let is_shown = |node: &usize| walks.is_none() || columns.contains_key(node);
        let mut edges: Vec<Edge> = if is_of_columns {
            let taken = stops()
                .flat_map(|stop| stop.next.iter().flat_map(|hop| &hop.1).map(|&edge| (stop.spot, graph.edges[edge])));
            // From a whole dataset, the walk goes on by datasets.
            let coarse = |edge: Edge| {
                let role = if edge.role < Role::Rows { Role::Rows } else { edge.role };
                Edge {
                    source: Spot::whole(edge.source.node),
                    target: Spot::whole(edge.target.node),
                    role,
                    is_masked: false,
                    ..edge
                }
            };
            taken.map(|(from, edge)| if from.column.is_some() { edge } else { coarse(edge) }).collect()
        } else if stops().all(|stop| stop.next.is_empty()) && walks.is_some() {
            Vec::new()
        } else {
            graph
                .edges
                .iter()
                .filter(|edge| is_shown(&edge.source.node) && is_shown(&edge.target.node))
                .copied()
                .collect()
        };
        let order = graph.in_name_order();
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
        edges
            .sort_unstable_by_key(|edge| (ranks[edge.target.node], edge.target.column, ranks[edge.source.node], *edge));
        edges.dedup();
        let with_columns = |node: usize| {
            (
                node,
                (0..graph.nodes[node].columns.len())
                    .filter(|column| !is_of_columns || columns[&node].contains(column))
                    .collect(),
            )
        };
        let nodes = order.into_iter().filter(is_shown).map(with_columns).collect();
        Self {
            graph,
            roots: roots.into_iter().collect(),
            is_of_columns,
            nodes,
            edges,
            depth: stops().map(|stop| stop.depth).max(),
            generated_at: None,
            shows_problems: true,
            explained: BTreeSet::new(),
        }
    }
}
