//! How a project differs from an earlier one. A change is breaking if something uses what it changes.

use std::collections::{BTreeSet, HashSet};

use datafusion::arrow::array::RecordBatch;

use super::graph::{Column, Graph, Node, Spot};
use super::tables::{batch, texts};
use super::trace::Role;
use super::work::{Fault, Kind, Work};
use crate::error::Result;
use crate::planner::graph::lacks_parameter;
use crate::planner::sql::type_name;
use crate::planner::transforms::{common, holds};
use crate::project::Dataset;
use crate::project::transforms::{Header, Materialize, MissingColumns, NewColumns};

struct Change {
    is_breaking: bool,
    subject: String,
    what: String,
    affects: Vec<String>,
}

/// The number of breaking changes, and all the changes with those first.
pub(crate) fn changes(old: &Graph, new: &Graph) -> Result<(usize, RecordBatch)> {
    let mut comparison = Comparison { old, new, changes: Vec::new() };
    for node in old.in_name_order().into_iter().filter(|&node| old.nodes[node].kind != "missing") {
        comparison.node(node);
    }
    for node in new.nodes.iter().filter(|node| !old.positions.contains_key(&node.dataset) && is_defined(node)) {
        comparison.add(false, &node.name, format!("the {} is new", node.kind), Vec::new());
    }
    comparison.faults();
    let mut changes = comparison.changes;
    changes.sort_by_key(|change| !change.is_breaking);
    let rows = batch([
        ("severity", texts(&changes, |change| Some(if change.is_breaking { "breaking" } else { "harmless" }))),
        ("subject", texts(&changes, |change| Some(change.subject.clone()))),
        ("change", texts(&changes, |change| Some(change.what.clone()))),
        ("affects", texts(&changes, |change| Some(change.affects.join(", ")).filter(|names| !names.is_empty()))),
    ]);
    Ok((changes.iter().filter(|change| change.is_breaking).count(), rows?))
}

/// Other nodes are there only because something reads them.
fn is_defined(node: &Node) -> bool {
    !node.writers.is_empty() || ["source", "exposure"].contains(&node.kind)
}

/// Of the transform that writes a table.
fn header_of<'g>(graph: &'g Graph, node: &Node) -> Option<&'g Header> {
    node.writers.iter().find_map(|&work| graph.works[work].header.as_ref())
}

/// Its query, or else its files' names and bytes. Git may have changed their line ends.
fn written(graph: &Graph, work: &Work) -> Vec<(String, Option<Vec<u8>>)> {
    let read = |file: &String| {
        let bytes = std::fs::read(graph.root.join(file)).ok();
        (file.clone(), bytes.map(|bytes| bytes.into_iter().filter(|&byte| byte != b'\r').collect()))
    };
    match &work.text {
        Some(text) => vec![(text.clone(), None)],
        None => work.file.iter().chain(&work.included_files).map(read).collect(),
    }
}

struct Comparison<'c> {
    old: &'c Graph,
    new: &'c Graph,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    fn add(&mut self, is_breaking: bool, subject: &str, what: String, affects: Vec<String>) {
        self.changes.push(Change { is_breaking, subject: subject.to_owned(), what, affects });
    }

    /// Breaking if it affects anything.
    fn judge(&mut self, subject: &str, what: String, affects: Vec<String>) {
        self.add(!affects.is_empty(), subject, what, affects);
    }

    fn successor(&self, node: usize) -> Option<usize> {
        self.new.positions.get(&self.old.nodes[node].dataset).copied()
    }

    /// What is downstream both before and after. A new reader was written for the new meaning.
    fn users(&self, old: Spot, new: Spot) -> Vec<String> {
        let (before, after) = (self.old.downstream(&[old]), self.new.downstream(&[new]));
        let before: HashSet<&str> = self.old.reached(&before).into_iter().collect();
        self.new.reached(&after).into_iter().filter(|name| before.contains(name)).map(str::to_owned).collect()
    }

    /// What still names a removed dataset, or a pattern that took it in, is broken, or reads what nothing refreshes.
    fn remaining_readers(&self, removed: usize) -> Vec<String> {
        let links = self.old.nodes[removed].outgoing.iter().map(|&edge| &self.old.edges[edge]);
        let patterns = links.map(|edge| edge.target.node).filter(|&node| self.old.nodes[node].writers.is_empty());
        let read = patterns.filter(|&node| !self.old.nodes[node].paths.is_empty()).chain([removed]);
        let roots: BTreeSet<Spot> = read.filter_map(|node| self.successor(node)).map(Spot::whole).collect();
        self.new.reached(&self.new.downstream(&Vec::from_iter(roots))).into_iter().map(str::to_owned).collect()
    }

    fn node(&mut self, position: usize) {
        let before = &self.old.nodes[position];
        let successor = self.successor(position);
        let Some(next) = successor.filter(|&next| is_defined(&self.new.nodes[next]) || !is_defined(before)) else {
            if is_defined(before) {
                self.judge(&before.name, format!("the {} is removed", before.kind), self.remaining_readers(position));
            }
            return;
        };
        let after = &self.new.nodes[next];
        let is_traced = |graph: &Graph, node: &Node| {
            node.writers.iter().flat_map(|&work| &graph.works[work].outputs).all(|output| output.traced.is_some())
        };
        if !is_traced(self.old, before)
            || !is_traced(self.new, after)
            || before.columns.is_empty()
            || after.columns.is_empty()
        {
            return;
        }
        let texts = |graph: &'_ Graph, node: &Node| {
            node.writers
                .iter()
                .map(|&work| graph.works[work].text.clone().map(|text| (text, graph.works[work].header.clone())))
                .collect::<Option<Vec<_>>>()
        };
        // A query that is not edited, and yet means something else, is itself the victim of a change to its inputs.
        let is_victim =
            texts(self.old, before).is_some_and(|text| !text.is_empty() && Some(text) == texts(self.new, after));
        let affected = |comparison: &Self, old, new| {
            is_victim.then(|| after.name.clone()).into_iter().chain(comparison.users(old, new)).collect()
        };
        let has_other_rows = before.logic != after.logic;
        if has_other_rows {
            self.judge(
                &after.name,
                "its rows are chosen differently".to_owned(),
                affected(self, Spot::whole(position), Spot::whole(next)),
            );
        }
        if let (Some(earlier), Some(header)) = (header_of(self.old, before), header_of(self.new, after)) {
            match (earlier.materialize, header.materialize) {
                (Materialize::History, Materialize::History)
                | (Materialize::Table | Materialize::Incremental, Materialize::Incremental) => {
                    self.drift(before, after, header);
                }
                (Materialize::History, _) | (Materialize::Incremental, Materialize::History) => {
                    let what = "the next run stops, unless it is a full refresh".to_owned();
                    self.add(true, &after.name, what, vec![after.name.clone()]);
                }
                _ => {}
            }
        }
        let is_moved = |(index, column): (usize, &Column)| after.column(&column.name).is_some_and(|now| now != index);
        if after.is_read_by_position
            && (before.columns.len() != after.columns.len() || before.columns.iter().enumerate().any(is_moved))
        {
            let what = "its columns, which are read by position, are in other places".to_owned();
            self.judge(&after.name, what, self.users(Spot::whole(position), Spot::whole(next)));
        }
        for (index, column) in before.columns.iter().enumerate() {
            let old = Spot { node: position, column: Some(index) };
            let (subject, kept) = (
                self.old.spot_name(old),
                after
                    .column(&column.name)
                    .filter(|&kept| !after.paths.is_empty() || after.columns[kept].name == column.name),
            );
            let Some(kept) = kept else {
                self.judge(&subject, "the column is removed".to_owned(), self.bereft(old));
                continue;
            };
            let (now, new) = (&after.columns[kept], Spot { node: next, column: Some(kept) });
            let (was, is) = (type_name(&column.data_type), type_name(&now.data_type));
            if was != is {
                let users = self.users(old, new);
                self.add(
                    !users.is_empty() && !holds(&now.data_type, &column.data_type),
                    &subject,
                    format!("the type was {was}, and is {is}"),
                    users,
                );
            }
            if column.logic != now.logic && !has_other_rows {
                self.judge(&subject, "it is computed differently".to_owned(), affected(self, old, new));
            }
        }
        for column in after.columns.iter().filter(|column| before.column(&column.name).is_none()) {
            self.add(false, &format!("{}.{}", after.name, column.name), "the column is new".to_owned(), Vec::new());
        }
    }

    /// The changes that stop a table which goes on from its stored rows.
    fn drift(&mut self, before: &Node, after: &Node, header: &Header) {
        let named = |node: &Node, name: &str| node.columns.iter().position(|column| column.name == name);
        let is_unfit = |old: &&Column| match named(after, &old.name) {
            Some(new) => common(&old.data_type, &after.columns[new].data_type).is_none(),
            None => header.missing_columns != MissingColumns::Keep,
        };
        let is_unwelcome = |new: &&Column| header.new_columns != NewColumns::Add && named(before, &new.name).is_none();
        for column in before.columns.iter().filter(is_unfit).chain(after.columns.iter().filter(is_unwelcome)) {
            let what = "the next run stops for schema drift".to_owned();
            self.add(true, &format!("{}.{}", after.name, column.name), what, vec![after.name.clone()]);
        }
    }

    /// What used a column that is gone and can no longer be planned, and the exposures that lose it.
    fn bereft(&self, column: Spot) -> Vec<String> {
        let (walk, mut names) = (self.old.downstream(&[column]), Vec::new());
        // The stops whose column is gone too, as it is below a star.
        let mut is_lost = vec![true; walk.stops.len()];
        for (index, stop) in walk.stops.iter().enumerate().skip(1) {
            let (parent, node) = (stop.parent.unwrap_or(0), &self.old.nodes[stop.spot.node]);
            let Some(next) = self.successor(stop.spot.node).filter(|_| is_lost[parent]) else {
                is_lost[index] = false;
                continue;
            };
            let source = &self.old.nodes[walk.stops[parent].spot.node].dataset;
            let mut reads = self.new.nodes[next]
                .incoming
                .iter()
                .map(|&edge| &self.new.edges[edge])
                .filter(|edge| self.new.nodes[edge.source.node].dataset == *source);
            // An exposure finds its column in any letter case, but the dashboard's own SQL would not.
            let lost = self.old.column_name(walk.stops[parent].spot);
            let takes_all = self.new.settings.exposures.iter().any(|(name, exposure)| {
                let is_whole = |used: &String| {
                    self.new.find(used).is_ok_and(|spots| {
                        spots.iter().any(|&spot| {
                            self.new.nodes[spot.node].dataset == *source
                                && self.new.column_name(spot).is_none_or(|name| {
                                    Some(name) != lost && lost.is_some_and(|lost| lost.eq_ignore_ascii_case(name))
                                })
                        })
                    })
                };
                node.dataset == Dataset::Exposure(name.clone()) && exposure.depends_on.iter().any(is_whole)
            });
            let is_broken =
                takes_all || (self.new.fault(next).is_some() && reads.any(|edge| edge.role >= Role::Unknown));
            is_lost[index] = is_broken
                || self.old.column_name(stop.spot).is_some_and(|name| self.new.nodes[next].column(name).is_none());
            if is_broken && !names.contains(&node.name) {
                names.push(node.name.clone());
            }
        }
        names
    }

    /// A definition that was already broken counts only if it was edited, since then nothing is known of the edit. So does a
    /// model with a script.
    fn faults(&mut self) {
        let (old, new) = (self.old, self.new);
        for work in &new.works {
            let earlier = old.works.iter().find(|earlier| (&earlier.name, earlier.kind) == (&work.name, work.kind));
            let outputs: Vec<Spot> =
                work.outputs.iter().map(|output| Spot::whole(new.positions[&output.dataset])).collect();
            let affects = || new.reached(&new.downstream(&outputs)).into_iter().map(str::to_owned).collect();
            let has_script = |work: &Work| work.kind == Kind::Model && !work.included_files.is_empty();
            let is_same = |earlier| {
                (work.fault.is_none() && !has_script(work) && !has_script(earlier))
                    || written(old, earlier) == written(new, work)
            };
            match (&work.fault, earlier.map(|earlier| (earlier.fault.is_some(), is_same(earlier)))) {
                (None, Some((false, false))) => {
                    self.judge(&work.name, "what it writes may have changed: it has a script".to_owned(), affects());
                }
                (Some(Fault::Blocked), Some((_, true)))
                | (Some(_), Some((true, true)))
                | (None, None | Some((false, true))) => {}
                (None, Some((true, _))) => self.add(false, &work.name, "it is no longer broken".to_owned(), Vec::new()),
                (Some(Fault::Broken(error)), None | Some((true, _)))
                    if lacks_parameter(error) && !outputs.is_empty() =>
                {
                    self.judge(&work.name, format!("what it writes may have changed: {error}"), affects());
                }
                (Some(fault), _) => self.add(true, &work.name, format!("it cannot be planned: {fault}"), affects()),
            }
        }
        for (node, error) in new
            .faults
            .iter()
            .filter(|(_, error)| old.faults.iter().all(|earlier| earlier.1.message() != error.message()))
        {
            let was_broken = node
                .and_then(|node| old.positions.get(&new.nodes[node].dataset))
                .is_some_and(|&node| old.fault(node).is_some());
            if !was_broken {
                self.add(true, node.map_or("lineal.yaml", |node| &new.nodes[node].name), error.to_string(), Vec::new());
            }
        }
    }
}
