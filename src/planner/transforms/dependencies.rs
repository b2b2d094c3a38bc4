//! All the transforms of a project, and which reads which.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use petgraph::graph::{DiGraph, NodeIndex};

use super::checks::tables_of_check;
use super::template::{Template, Uses};
use crate::connect::connections::Connections;
use crate::error::{Error, Excerpt, Result, Source, locked, shown_path};
use crate::planner::in_parallel;
use crate::planner::sql::{Names, Query, native_tables, tables_in};
use crate::project::TableName;
use crate::project::params::Given;
use crate::project::transforms::{Transform, name_of, target_of};

pub(crate) struct Transforms {
    /// Each comes after those that it reads.
    pub nodes: Vec<Node>,
}

pub(crate) struct Node {
    pub name: String,
    pub path: PathBuf,
    pub target: TableName,
    /// A broken definition fails its own step, and hides no other.
    pub transform: Result<Arc<Transform>>,
    /// What `transform` was filled from, if it has placeholders.
    pub template: Option<Template>,
    /// The tables that its query and its checks name.
    pub reads: BTreeSet<TableName>,
    pub after: Vec<usize>,
    /// The length of the longest chain before it.
    pub depth: usize,
    /// The tree in which `reads` were found, with the transform that it is of.
    parsed: Mutex<Option<(Arc<Transform>, Query)>>,
}

impl Node {
    fn templated(path: PathBuf, written: Transform, uses: &Uses, given: &Given, connections: &Connections) -> Self {
        match Template::of(&written, uses, given) {
            Ok(Some(template)) => {
                let node = Self::new(path, template.filled(connections));
                Self { template: Some(template), ..node }
            }
            Ok(None) => Self::new(path, Ok(written)),
            Err(error) => Self::new(path, Err(error)),
        }
    }

    pub fn new(path: PathBuf, transform: Result<Transform>) -> Self {
        let name = name_of(&path);
        let target = transform.as_ref().map_or_else(|_| target_of(&path), |transform| transform.target.clone());
        let mut parsed = None;
        let read = transform.map(Arc::new).and_then(|transform| {
            let mut reads = match &transform.header.connection {
                Some(connection) => native_tables(connection, &transform.query),
                None => parsed.insert((Arc::clone(&transform), Query::parse(&transform.query)?)).1.tables(),
            };
            for check in &transform.header.checks {
                reads.extend(tables_of_check(&transform, check)?);
            }
            Ok((transform, reads))
        });
        let (transform, reads) = match read {
            Ok((transform, reads)) => (Ok(transform), reads),
            Err(error) => {
                let text = Source::read(&path, |_| encoding_rs::UTF_8).map(|source| Excerpt::whole(&source));

                (Err(error), text.as_ref().map(tables_in).unwrap_or_default())
            }
        };
        Self {
            name,
            path,
            target,
            transform,
            template: None,
            reads,
            after: Vec::new(),
            depth: 0,
            parsed: parsed.into(),
        }
    }

    /// Planning uses the tree up, so only the first to ask gets it.
    pub(super) fn take_parsed(&self, transform: &Arc<Transform>) -> Option<Query> {
        locked(&self.parsed).take().filter(|(own, _)| Arc::ptr_eq(own, transform)).map(|(_, query)| query)
    }

    fn fail(&mut self, error: Error) {
        if let Ok(transform) = &self.transform {
            self.transform = Err(error.at(&transform.span()));
        }
    }
}

impl Transforms {
    pub fn load(names: &Names<'_>) -> Result<Self> {
        Self::of(&names.project.transform_files()?, Transform::read, &Given::default(), names)
    }

    pub fn of(
        files: &[PathBuf],
        read: impl Fn(&Path) -> Result<Transform> + Sync,
        given: &Given,
        &Names { snapshot, connections, project, .. }: &Names<'_>,
    ) -> Result<Self> {
        let uses = LazyLock::new(|| Uses::of(project));
        let mut nodes = in_parallel(files, |path| match read(path) {
            Ok(written) if written.has_placeholders() => {
                Node::templated(path.clone(), written, &uses, given, connections)
            }
            plain => Node::new(path.clone(), plain),
        });
        refuse_clashes(&mut nodes, |node| format!("are named `{}`", node.name.to_lowercase()));
        refuse_clashes(&mut nodes, |node| format!("write the table `{}`", node.target));
        let mut writers: HashMap<TableName, Vec<usize>> = HashMap::new();
        nodes.iter().enumerate().for_each(|(index, node)| writers.entry(node.target.clone()).or_default().push(index));
        let remote: Vec<&TableName> = writers.keys().filter(|table| table.connection.is_some()).collect();
        for (index, node) in nodes.iter_mut().enumerate() {
            let connection = node.transform.as_ref().ok().and_then(|transform| transform.header.connection.as_ref());
            if let Some(schema) = connection.and_then(|name| Some(connections.database(name).ok()?.default_schema())) {
                let meant = |read: &TableName| {
                    let read = TableName {
                        schema: if read.schema.is_empty() { &schema } else { &read.schema }.clone(),
                        ..read.clone()
                    };
                    TableName::clone(remote.iter().find(|table| read.may_be(table)).unwrap_or(&&read))
                };
                node.reads = node.reads.iter().map(meant).collect();
            }
            let (mut seen, mut waiting) = (node.reads.clone(), Vec::from_iter(node.reads.iter().cloned()));
            while let Some(table) = waiting.pop() {
                if let Some(writers) = writers.get(&table) {
                    // A transform may read its own last result.
                    node.after.extend(writers.iter().filter(|&&writer| writer != index));
                } else if let Some(view) = snapshot.table(&table)?.and_then(|table| table.definition.view.clone()) {
                    let read = Query::parse(&Excerpt::named("view", &view))?.tables();
                    waiting.extend(read.into_iter().filter(|table| seen.insert(table.clone())));
                }
            }
        }
        Ok(Self { nodes: in_order(nodes) })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name.to_lowercase() == name.to_lowercase())
    }
}

fn refuse_clashes(nodes: &mut [Node], claim: impl Fn(&Node) -> String) {
    let mut first_claims = HashMap::new();
    for index in 0..nodes.len() {
        let first = *first_claims.entry(claim(&nodes[index])).or_insert(index);
        if first != index {
            let [one, other] = [first, index].map(|index| shown_path(&nodes[index].path));
            let error = Error::invalid(format!("both {one} and {other} {}", claim(&nodes[index])));
            nodes[first].fail(error.clone());
            nodes[index].fail(error);
        }
    }
}

/// The members of a cycle fail, and no longer wait for each other.
fn in_order(mut nodes: Vec<Node>) -> Vec<Node> {
    let mut graph = DiGraph::<(), ()>::new();
    let ids: Vec<NodeIndex> = nodes.iter().map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(
        nodes
            .iter()
            .zip(&ids)
            .flat_map(|(node, &id)| node.after.iter().map(move |&earlier| (id, NodeIndex::new(earlier)))),
    );

    // What a group reads comes before it.
    for group in petgraph::algo::kosaraju_scc(&graph) {
        let members: BTreeSet<usize> = group.iter().map(|id| id.index()).collect();
        let names: Vec<&str> = members.iter().map(|&member| nodes[member].name.as_str()).collect();
        let cycle = (names.len() > 1)
            .then(|| Error::invalid(format!("these transforms read each other in a cycle: {}", names.join(", "))));
        for &member in &members {
            cycle.iter().for_each(|error| nodes[member].fail(error.clone()));
            nodes[member].after.retain(|earlier| !members.contains(earlier));
            nodes[member].depth =
                nodes[member].after.iter().map(|&earlier| nodes[earlier].depth + 1).max().unwrap_or(0);
        }
    }
    let mut ordered: Vec<(usize, Node)> = nodes.into_iter().enumerate().collect();
    ordered.sort_by_key(|(_, node)| node.depth);
    let positions: HashMap<usize, usize> =
        ordered.iter().enumerate().map(|(position, (index, _))| (*index, position)).collect();
    let moved = |(_, node): (usize, Node)| Node {
        after: node.after.iter().map(|earlier| positions[earlier]).collect(),
        ..node
    };
    ordered.into_iter().map(moved).collect()
}
