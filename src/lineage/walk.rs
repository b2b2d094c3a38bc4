//! Finds a dataset or a column by its name, and follows the edges from there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;

use super::graph::{Edge, Graph, Node, Spot};
use super::trace::Role;
use crate::connect::files::{covers, overlap};
use crate::error::{Error, Result};
use crate::planner::sql::is_text_file;
use crate::project::transforms::name_of;
use crate::project::{Dataset, TableName};

/// The part of a project's lineage to show. The default is all of it.
#[derive(Debug, Clone, Default)]
pub struct Focus {
    pub(super) root: Option<String>,
    upstream: bool,
    downstream: bool,
    depth: Option<usize>,
}

impl Focus {
    /// What is connected to `TABLE`, `TABLE.COLUMN`, a file, a source, an exposure, or the outputs of a definition.
    pub fn on(root: &str) -> Self {
        Self { root: Some(root.to_owned()), ..Self::default() }
    }

    /// Shows where the root's data comes from. With neither direction, both are shown.
    #[must_use]
    pub fn upstream(self, upstream: bool) -> Self {
        Self { upstream, ..self }
    }

    /// Shows where the root's data goes.
    #[must_use]
    pub fn downstream(self, downstream: bool) -> Self {
        Self { downstream, ..self }
    }

    /// Goes no further than this many steps from the root. 0 is the root alone.
    #[must_use]
    pub fn depth(self, depth: Option<usize>) -> Self {
        Self { depth, ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Upstream,
    Downstream,
}

/// Breadth first, so each spot is reached by a shortest chain.
pub(super) struct Walk {
    pub direction: Direction,
    pub stops: Vec<Stop>,
}

pub(super) struct Stop {
    pub spot: Spot,
    pub depth: usize,
    /// The stop that reached it first. `None` for a root.
    pub parent: Option<usize>,
    /// Each stop that it leads to, with the edges that do.
    pub next: Vec<(usize, Vec<usize>)>,
}

impl Graph {
    pub(super) fn find(&self, name: &str) -> Result<Vec<Spot>> {
        let whole = self.nodes_named(name);
        if !whole.is_empty() {
            return Ok(whole.into_iter().map(Spot::whole).collect());
        }
        // Both a path and a column's name may hold dots.
        for (dot, _) in name.rmatch_indices('.') {
            let (nodes, column) = (self.nodes_named(&name[..dot]), name[dot + 1..].trim_matches('"'));
            let Some(&first) = nodes.first() else { continue };
            let spots: Vec<Spot> = nodes
                .iter()
                .filter_map(|&node| Some(Spot { node, column: Some(self.nodes[node].column(column)?) }))
                .collect();
            let node = &self.nodes[first];
            return match self.fault(first) {
                _ if !spots.is_empty() => Ok(spots),
                Some(fault) if node.columns.is_empty() => {
                    Err(Error::invalid(format!("the columns of `{}` are not known: {fault}", node.name)))
                }
                _ => Err(Error::invalid(format!("there is no column `{column}` in `{}`", node.name))
                    .suggesting(column, node.columns.iter().map(|column| &column.name))),
            };
        }
        let table = name.rsplit_once('.').map_or(name, |(table, _)| table);
        Err(Error::invalid(format!("the project has no table, file or exposure `{name}`"))
            .suggesting(table, self.nodes.iter().map(|node| &node.name)))
    }

    /// As [`Self::find`], but a dataset stands for each of its columns.
    pub(super) fn columns_of(&self, name: &str) -> Result<Vec<Spot>> {
        let each = |spot: Spot| match (spot.column, self.nodes[spot.node].columns.len()) {
            (None, count @ 1..) => (0..count).map(|column| Spot { column: Some(column), ..spot }).collect(),
            _ => vec![spot],
        };
        Ok(self.find(name)?.into_iter().flat_map(each).collect())
    }

    /// The spots, and the same ones of any other node that reads the same files.
    pub(super) fn with_same_files(&self, spots: Vec<Spot>) -> Vec<Spot> {
        let mut all: IndexSet<Spot> = spots.iter().copied().collect();
        for spot in spots {
            let own = &self.nodes[spot.node];
            for (node, other) in self.nodes.iter().enumerate() {
                let any_two = |test: fn(&str, &str) -> bool| {
                    own.paths.iter().any(|ours| other.paths.iter().any(|theirs| test(ours, theirs)))
                };
                if !any_two(overlap) {
                    continue;
                }
                // The sheets of one workbook have nothing in common, and patterns that only cross may have no file.
                let has_same_rows = other.paths.iter().any(|path| is_text_file(path) || !own.paths.contains(path))
                    && any_two(|ours, theirs| covers(ours, theirs) || covers(theirs, ours));
                let Some(name) = self.column_name(spot) else {
                    all.extend(has_same_rows.then_some(Spot::whole(node)));
                    continue;
                };
                // Under other names, a text file's columns keep their places.
                let by_place = || {
                    let has_one_layout = other.outgoing.iter().all(|&edge| self.edges[edge].role != Role::Unknown);
                    (has_same_rows && other.paths.iter().any(|path| is_text_file(path)))
                        .then(|| spot.column.filter(|_| has_one_layout && other.columns.len() == own.columns.len()))
                };
                all.extend(other.column(name).map(Some).or_else(by_place).map(|column| Spot { node, column }));
            }
        }
        all.into_iter().collect()
    }

    fn nodes_named(&self, name: &str) -> Vec<usize> {
        let path = name.trim_matches('\'').trim_start_matches("./");
        let exact =
            [Dataset::Table(TableName::bare(name)), Dataset::Source(name.to_owned()), Dataset::File(path.to_owned())];
        let as_in_sql = TableName::parse(name).map(Dataset::Table);
        let exposure = Dataset::Exposure(name.trim_start_matches("exposure:").to_owned());
        if let Some(&node) =
            exact.iter().chain(&as_in_sql).chain([&exposure]).find_map(|dataset| self.positions.get(dataset))
        {
            return vec![node];
        }
        let is_writer = |&work: &usize| {
            let work = &self.works[work];
            work.name == name || work.file.as_ref().is_some_and(|file| file == path || name_of(Path::new(file)) == name)
        };
        let lower = name.to_lowercase();
        let matches = |node: &Node| {
            node.name.to_lowercase() == lower
                || node.paths.iter().any(|pattern| covers(pattern, path))
                || node.writers.iter().any(is_writer)
        };
        (0..self.nodes.len()).filter(|&node| matches(&self.nodes[node])).collect()
    }

    /// One for each direction that is asked for.
    pub(super) fn walks(&self, root: &str, focus: &Focus) -> Result<Vec<Walk>> {
        let roots = self.find(root)?;
        let directions = [(Direction::Upstream, focus.upstream), (Direction::Downstream, focus.downstream)];
        let asked = directions.into_iter().filter(|&(_, is_asked)| is_asked || focus.upstream == focus.downstream);
        Ok(asked.map(|(direction, _)| self.walk(&roots, direction, focus.depth.unwrap_or(usize::MAX))).collect())
    }

    pub(super) fn downstream(&self, roots: &[Spot]) -> Walk {
        self.walk(roots, Direction::Downstream, usize::MAX)
    }

    fn walk(&self, roots: &[Spot], direction: Direction, most_depth: usize) -> Walk {
        let mut stops: Vec<Stop> =
            roots.iter().map(|&spot| Stop { spot, depth: 0, parent: None, next: Vec::new() }).collect();
        let mut positions: HashMap<Spot, usize> = roots.iter().copied().zip(0..).collect();
        let mut current = 0;
        while let Some(&Stop { spot, depth, .. }) = stops.get(current).filter(|stop| stop.depth < most_depth) {
            let mut hops = self.hops(spot, direction);
            hops.sort_by_key(|&(to, edge)| (&self.nodes[to.node].name, to.column, edge));
            let mut groups: Vec<_> = hops.chunk_by(|one, next| one.0 == next.0).collect();
            // Where the values themselves go comes first.
            groups.sort_by_key(|same| !same.iter().any(|hop| self.edges[hop.1].role.is_direct()));
            for same in groups {
                let next = *positions.entry(same[0].0).or_insert_with(|| {
                    stops.push(Stop { spot: same[0].0, depth: depth + 1, parent: Some(current), next: Vec::new() });
                    stops.len() - 1
                });
                stops[current].next.push((next, same.iter().map(|hop| hop.1).collect()));
            }
            current += 1;
        }
        Walk { direction, stops }
    }

    /// What steers the rows of a dataset bears on each of its columns, and on all that reads it.
    fn hops(&self, from: Spot, direction: Direction) -> Vec<(Spot, usize)> {
        let node = &self.nodes[from.node];
        let hop = |&index: &usize| {
            let Edge { source, target, role, .. } = self.edges[index];
            let (bears, to) = match direction {
                Direction::Upstream => {
                    (target.column == from.column || (target.column.is_none() && role != Role::Check), source)
                }
                Direction::Downstream => {
                    (source.column == from.column || (source.column.is_none() && role != Role::Rows), target)
                }
            };
            if from.column.is_none() { Some((Spot::whole(to.node), index)) } else { bears.then_some((to, index)) }
        };
        if direction == Direction::Upstream { &node.incoming } else { &node.outgoing }.iter().filter_map(hop).collect()
    }

    /// `a.x -> b.y -> exposure:c`.
    pub(super) fn chain(&self, walk: &Walk, stop: usize) -> String {
        let stops = std::iter::successors(Some(stop), |&stop| walk.stops[stop].parent);
        let mut names: Vec<String> = stops.map(|stop| self.spot_name(walk.stops[stop].spot)).collect();
        names.reverse();
        names.join(" -> ")
    }

    /// The datasets that a walk reaches, nearest first.
    pub(super) fn reached(&self, walk: &Walk) -> Vec<&str> {
        let mut seen = HashSet::new();
        let stops = walk.stops.iter().filter(|stop| stop.parent.is_some() && seen.insert(stop.spot.node));
        stops.map(|stop| self.nodes[stop.spot.node].name.as_str()).collect()
    }

    /// Such as `identity, masked aggregation`.
    pub(super) fn roles(&self, edges: &[usize]) -> String {
        let roles: BTreeSet<(Role, bool)> =
            edges.iter().map(|&edge| (self.edges[edge].role, self.edges[edge].is_masked)).collect();
        let label = |(role, is_masked): (Role, bool)| match role {
            Role::Unknown => "columns unknown".to_owned(),
            _ => format!(
                "{}{}",
                if is_masked { "masked " } else { "" },
                role.subtype().unwrap_or("rows").to_lowercase().replace('_', " ")
            ),
        };
        roles.into_iter().map(label).collect::<Vec<_>>().join(", ")
    }
}
