//! Tags such as `pii` follow a column's values downstream, until a hash or a count masks them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::Definitions;
use super::graph::{Graph, Node, Spot};
use super::trace::Role;
use crate::connect::files::{covers, overlap};
use crate::error::{Error, Result};
use crate::project::{DEFAULT_SCHEMA, Dataset, file_name_in};

/// Each spot that a tag reaches, and the one that it came from.
type Reach = HashMap<Spot, Option<Spot>>;

impl Graph {
    pub(super) fn spread_tags(&mut self) {
        for (tag, declared) in &Arc::clone(&self.settings).tags {
            for (name, error) in
                declared.columns.iter().filter_map(|name| Some((name, self.tagged(name).err()?))).collect::<Vec<_>>()
            {
                self.faults.push((
                    None,
                    self.settings
                        .locate(error.map_message(|cause| format!("the tag `{tag}`: {cause}")), &["tags", tag, name]),
                ));
            }
            for spot in self.reach(&declared.columns).into_keys() {
                spot.column
                    .into_iter()
                    .for_each(|column| _ = self.nodes[spot.node].columns[column].tags.insert(tag.clone()));
            }
        }
    }

    fn tagged(&self, name: &str) -> Result<Vec<Spot>> {
        Ok(self.with_same_files(self.columns_of(name)?))
    }

    /// Where columns are unknown, the tag reaches the dataset as a whole, and all that is taken from it.
    fn reach(&self, columns: &[String]) -> Reach {
        let mut waiting: VecDeque<Spot> =
            columns.iter().flat_map(|name| self.tagged(name).unwrap_or_default()).collect();
        let mut reach: Reach = waiting.iter().map(|&spot| (spot, None)).collect();
        while let Some(spot) = waiting.pop_front() {
            for edge in self.nodes[spot.node].outgoing.iter().map(|&edge| &self.edges[edge]) {
                let carries =
                    (edge.role.is_direct() && !edge.is_masked) || matches!(edge.role, Role::Exposure | Role::Unknown);
                let is_of_spot = spot.column.is_none() || edge.source.column.is_none() || edge.source == spot;
                if carries && is_of_spot && !reach.contains_key(&edge.target) {
                    reach.insert(edge.target, Some(spot));
                    waiting.push_back(edge.target);
                }
            }
        }
        reach
    }

    fn surely_flows(&self, source: Spot, target: Spot) -> bool {
        let mut edges = self.nodes[target.node].incoming.iter().map(|&edge| &self.edges[edge]);
        edges.any(|edge| (edge.source, edge.target) == (source, target) && edge.role != Role::Unknown)
    }

    /// The faults of `lineal.yaml`, and each tag that reaches a target which forbids it. With the dataset that each is about.
    pub fn violations(&self, definitions: &Definitions) -> Vec<(Option<&Dataset>, Error)> {
        let dataset = |node: usize| &self.nodes[node].dataset;
        let mut errors: Vec<_> = self.faults.iter().map(|(node, error)| (node.map(dataset), error.clone())).collect();
        let mut bans: Vec<(usize, &String, Error)> = Vec::new();
        let blank = || Error::invalid("");
        for transform in definitions.transforms.nodes.iter().filter_map(|node| node.transform.as_ref().ok()) {
            let node = self.positions[&Dataset::Table(transform.target.clone())];
            bans.extend(
                transform.header.forbid.iter().map(|tag| (node, tag, blank().at(&transform.place_of("forbid")))),
            );
        }
        for (name, exposure) in &self.settings.exposures {
            let node = self.positions[&Dataset::Exposure(name.clone())];
            bans.extend(
                exposure
                    .forbid
                    .iter()
                    .map(|tag| (node, tag, self.settings.locate(blank(), &["exposures", name, "forbid"]))),
            );
        }
        for (tag, declared) in &self.settings.tags {
            for pattern in declared.forbidden_in.iter() {
                let place = self.settings.locate(blank(), &["tags", tag, "forbidden_in", pattern]);
                let spellings = [pattern.to_lowercase(), file_name_in(&self.root, pattern).to_lowercase()];
                let matches = |name: &String| spellings.iter().any(|lower| covers(lower, &name.to_lowercase()));
                let is_in_default = |node: usize| matches!(dataset(node), Dataset::Table(name) if name.is_bare() && matches(&format!("{DEFAULT_SCHEMA}.{name}")));
                // Some of a partitioned output's files may be there.
                let may_write = |node: &Node| {
                    let crosses = |path: &String| spellings.iter().any(|lower| overlap(lower, &path.to_lowercase()));
                    !node.writers.is_empty() && node.paths.iter().any(crosses)
                };
                let by_pattern = (0..self.nodes.len()).filter(|&node| {
                    is_in_default(node)
                        || may_write(&self.nodes[node])
                        || self.nodes[node].paths.iter().chain([&self.nodes[node].name]).any(matches)
                });
                let nodes: BTreeSet<usize> =
                    by_pattern.chain(self.find(pattern).into_iter().flatten().map(|spot| spot.node)).collect();
                if nodes.is_empty() && !pattern.contains(['*', '?', '[']) {
                    errors.push((
                        None,
                        place.clone().map_message(|_| {
                            format!("the tag `{tag}` is forbidden in `{pattern}`, which the project does not have")
                        }),
                    ));
                }
                bans.extend(nodes.into_iter().map(|node| (node, tag, place.clone())));
            }
        }
        let reaches: HashMap<&String, Reach> =
            self.settings.tags.iter().map(|(tag, declared)| (tag, self.reach(&declared.columns))).collect();
        let mut seen = BTreeSet::new();
        for (node, tag, place) in bans.into_iter().filter(|&(node, tag, _)| seen.insert((node, tag))) {
            let Some(reach) = reaches.get(tag) else {
                let error = place.map_message(|_| format!("lineal.yaml declares no tag `{tag}`"));
                errors.push((Some(dataset(node)), error.suggesting(tag, self.settings.tags.keys())));
                continue;
            };
            let spots = (0..self.nodes[node].columns.len()).map(Some).chain([None]).map(|column| Spot { node, column });
            for spot in spots.filter(|spot| reach.contains_key(spot)) {
                let mut chain: Vec<Spot> = std::iter::successors(Some(spot), |spot| reach[spot]).collect();
                chain.reverse();
                let verb =
                    if chain.windows(2).all(|hop| self.surely_flows(hop[0], hop[1])) { "reaches" } else { "may reach" };
                let chain: Vec<String> = chain.into_iter().map(|spot| self.spot_name(spot)).collect();
                let message = format!(
                    "`{tag}` {verb} `{}` unmasked, where it is forbidden: {}",
                    self.spot_name(spot),
                    chain.join(" -> ")
                );
                errors.push((
                    Some(dataset(node)),
                    place.clone().map_message(|_| message).with_hint("leave the column out, or hash it with sha256"),
                ));
            }
        }
        errors
    }
}
