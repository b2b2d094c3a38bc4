//! One graph of datasets and their columns, for the whole project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;

use super::formula::formula;
use super::trace::Role;
use super::work::Work;
use crate::error::Error;
use crate::project::{Dataset, Settings};

pub(crate) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) works: Vec<Arc<Work>>,
    /// The project's folder.
    pub(super) root: PathBuf,
    pub(super) settings: Arc<Settings>,
    /// Of sources, exposures and tags. Those of definitions are in their works.
    pub(super) faults: Vec<(Option<usize>, Error)>,
    pub(super) positions: BTreeMap<Dataset, usize>,
}

pub(super) struct Node {
    pub dataset: Dataset,
    pub name: String,
    pub kind: &'static str,
    /// The files of a source or a file.
    pub paths: Vec<String>,
    /// Empty if they are not known.
    pub columns: Vec<Column>,
    /// A hash of what decides its rows.
    pub logic: u64,
    pub is_read_by_position: bool,
    /// The works that write it.
    pub writers: Vec<usize>,
    pub incoming: Vec<usize>,
    pub outgoing: Vec<usize>,
}

pub(super) struct Column {
    pub name: String,
    pub data_type: DataType,
    pub logic: u64,
    pub tags: BTreeSet<String>,
}

/// A column, or a whole dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Spot {
    pub node: usize,
    pub column: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub target: Spot,
    pub source: Spot,
    pub role: Role,
    pub is_masked: bool,
    pub work: Option<usize>,
}

impl Spot {
    pub fn whole(node: usize) -> Self {
        Self { node, column: None }
    }
}

impl Node {
    /// The letter case counts only where it must.
    pub fn column(&self, name: &str) -> Option<usize> {
        let exact = self.columns.iter().position(|column| column.name == name);
        exact.or_else(|| self.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase()))
    }
}

impl Graph {
    /// What is wrong with a node's own definition.
    pub(super) fn fault(&self, node: usize) -> Option<String> {
        let of_works = self.nodes[node].writers.iter().find_map(|&work| self.works[work].fault.as_ref());
        let own = || self.faults.iter().find(|fault| fault.0 == Some(node)).map(|fault| fault.1.to_string());
        of_works.map(ToString::to_string).or_else(own)
    }

    /// How a column is computed, if a plan of its writers tells.
    pub(super) fn formula(&self, node: &Node, column: &str) -> Option<String> {
        let outputs = node.writers.iter().flat_map(|&work| &self.works[work].outputs);
        let mut own = outputs.filter(|output| self.is_same(&output.dataset, &node.dataset));
        own.find_map(|output| formula(output.plan.as_ref()?, output.traced.as_ref()?.0.index_of(column).ok()?))
    }

    pub(super) fn spot_name(&self, spot: Spot) -> String {
        let node = &self.nodes[spot.node];
        spot.column.map_or_else(|| node.name.clone(), |column| format!("{}.{}", node.name, node.columns[column].name))
    }

    pub(super) fn column_name(&self, spot: Spot) -> Option<&str> {
        spot.column.map(|column| self.nodes[spot.node].columns[column].name.as_str())
    }

    /// A source and its file are the same.
    pub fn is_same(&self, one: &Dataset, other: &Dataset) -> bool {
        self.positions.get(one) == self.positions.get(other)
    }

    /// Why parts of the graph have no columns.
    pub fn warnings(&self) -> Vec<String> {
        let of_works = self
            .works
            .iter()
            .filter_map(|work| Some(format!("the columns of `{}` are not known: {}", work.name, work.fault.as_ref()?)));
        of_works.chain(self.faults.iter().map(|fault| fault.1.to_string())).collect()
    }
}
