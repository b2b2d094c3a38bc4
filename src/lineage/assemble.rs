//! Joins the traces of all definitions into one graph.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};

use super::Definitions;
use super::graph::{Column, Edge, Graph, Node, Spot};
use super::trace::{Input, Origin, Role};
use super::work::Kind;
use super::work::Work;
use crate::connect::files::{covers, overlap};
use crate::error::Result;
use crate::planner::sql::{Names, is_text_file};
use crate::project::{Dataset, TableName};

impl Graph {
    pub fn of_project(names: &Names<'_>) -> Result<Self> {
        Self::of(&Definitions::of_project(names)?, names)
    }

    pub fn of(definitions: &Definitions, names: &Names<'_>) -> Result<Self> {
        let (works, names) = (definitions.works(names)?, definitions.names(names));
        let (settings, faults) = names
            .project
            .settings()
            .map_or_else(|error| (Arc::default(), vec![(None, error)]), |settings| (settings, Vec::new()));
        let mut graph = Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            works: Vec::new(),
            root: names.project.root.clone(),
            settings,
            faults,
            positions: BTreeMap::new(),
        };
        graph.add_sources(&names);
        let targets: Vec<Vec<_>> =
            works.iter().enumerate().map(|(index, work)| graph.add_outputs(index, work)).collect();
        graph.add_remaining_columns(&works, &names)?;
        for (index, (work, targets)) in works.iter().zip(targets).enumerate() {
            graph.add_edges(index, work, &targets, &names);
        }
        graph.works = works;
        graph.link_paths();
        graph.link_patterns();
        graph.add_exposures();
        graph.edges.sort_unstable();
        graph.edges.dedup();
        for (index, edge) in graph.edges.iter().enumerate() {
            graph.nodes[edge.source.node].outgoing.push(index);
            graph.nodes[edge.target.node].incoming.push(index);
        }
        graph.spread_tags();
        Ok(graph)
    }

    fn node(&mut self, dataset: &Dataset) -> usize {
        let (kind, paths) = match dataset {
            Dataset::Table(_) => ("table", Vec::new()),
            Dataset::Source(_) => ("source", Vec::new()),
            Dataset::File(path) => ("file", vec![path.clone()]),
            Dataset::Exposure(_) => ("exposure", Vec::new()),
            Dataset::Topic(_) => ("topic", Vec::new()),
            Dataset::Step(_) => ("step", Vec::new()),
        };
        *self.positions.entry(dataset.clone()).or_insert_with(|| {
            let (columns, writers, incoming, outgoing) = Default::default();
            self.nodes.push(Node {
                dataset: dataset.clone(),
                name: dataset.to_string(),
                kind,
                paths,
                columns,
                logic: 0,
                is_read_by_position: false,
                writers,
                incoming,
                outgoing,
            });
            self.nodes.len() - 1
        })
    }

    pub(super) fn add_file(&mut self, name: &str, schema: &Schema) {
        let node = self.node(&Dataset::File(name.to_owned()));
        self.nodes[node].set_columns(schema);
    }

    /// A source and its file are one node, unless another source has the file too, as sheets of one workbook do.
    fn add_sources(&mut self, names: &Names<'_>) {
        let mut owners: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (name, options) in &Arc::clone(&self.settings).sources {
            let (node, mut logic) = (self.node(&Dataset::Source(name.clone())), Origin::default());
            logic.note(serde_json::Value::from(options.clone()).to_string());
            (self.nodes[node].paths, self.nodes[node].logic) =
                (names.project.file_names(options.get("path")), logic.logic);
            if let [path] = &self.nodes[node].paths[..] {
                owners.entry(path.clone()).or_default().push(node);
            }
        }
        self.positions.extend(
            owners
                .into_iter()
                .filter(|(_, nodes)| nodes.len() == 1)
                .map(|(path, nodes)| (Dataset::File(path), nodes[0])),
        );
    }

    /// For each output, its node and its columns there.
    fn add_outputs(&mut self, index: usize, work: &Work) -> Vec<(usize, Vec<usize>)> {
        let mut targets = Vec::new();
        for output in &work.outputs {
            let position = self.node(&output.dataset);
            let node = &mut self.nodes[position];
            node.writers.push(index);
            node.kind = if output.is_view { "view" } else { node.kind };
            let mut columns = Vec::new();
            if let Some((schema, trace)) = &output.traced {
                columns = node.align(schema, work.kind != Kind::Flow);
                // A sum, so that the order of the writers does not count.
                for (&column, origin) in columns.iter().zip(&trace.columns) {
                    node.columns[column].logic = node.columns[column].logic.wrapping_add(origin.logic);
                }
                node.logic = node.logic.wrapping_add(trace.rows.logic);
            }
            targets.push((position, columns));
        }
        targets
    }

    /// Of the stored tables and the sources that no definition has described.
    fn add_remaining_columns(&mut self, works: &[Arc<Work>], names: &Names<'_>) -> Result<()> {
        let sources: Vec<_> =
            self.settings.sources.keys().map(|name| (Dataset::Source(name.clone()), TableName::bare(name))).collect();
        for (dataset, name) in
            names.snapshot.names()?.into_iter().map(|name| (Dataset::Table(name.clone()), name)).chain(sources)
        {
            let node = self.node(&dataset);
            // A flow may name only some columns of its table, and knows no types.
            let is_of_flow = self.nodes[node].writers.iter().any(|&work| works[work].kind == Kind::Flow);
            match (is_of_flow || self.nodes[node].columns.is_empty()).then(|| names.schema_of(&name)) {
                Some(Ok(schema)) => {
                    for (column, field) in self.nodes[node].align(&schema, false).into_iter().zip(schema.fields()) {
                        self.nodes[node].columns[column].data_type = field.data_type().clone();
                    }
                }
                Some(Err(error)) if self.nodes[node].writers.is_empty() => {
                    let error = error.map_message(|cause| format!("the {} `{name}`: {cause}", self.nodes[node].kind));
                    self.faults.push((Some(node), self.settings.locate(error, &["sources", &name.name])));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_edges(&mut self, index: usize, work: &Work, targets: &[(usize, Vec<usize>)], names: &Names<'_>) {
        let source = |input: &Input| {
            let node = self.node(&input.dataset);
            let (width, is_text) = (
                self.nodes[node].columns.len(),
                input.is_positional || self.nodes[node].paths.iter().any(|path| is_text_file(path)),
            );
            let columns = self.nodes[node].align(&input.schema, input.is_positional);
            self.nodes[node].is_read_by_position |= input.is_positional || has_no_header(&input.schema);
            // A reader that cuts a text file into other columns may take any of them.
            (
                node,
                columns,
                is_text
                    && work.kind != Kind::Flow
                    && width > 0
                    && (self.nodes[node].columns.len() > width || input.schema.fields().len() != width),
            )
        };
        let sources: Vec<_> = work.inputs.iter().map(source).collect();
        for (output, (node, columns)) in work.outputs.iter().zip(targets) {
            let unknown = |source| Edge {
                source: Spot::whole(source),
                target: Spot::whole(*node),
                role: Role::Unknown,
                is_masked: false,
                work: Some(index),
            };
            // The plan shows only a literal where a field of the context stands.
            for step in work.mentions.iter().filter(|dataset| matches!(dataset, Dataset::Step(_))) {
                let source = self.node(step);
                self.edges.push(unknown(source));
            }
            let Some((_, trace)) = &output.traced else {
                // Without a syntax tree, a word after FROM may be no table at all.
                let is_sure = |dataset: &Dataset| {
                    work.text.is_some()
                        || work.kind == Kind::Model
                        || matches!(dataset, Dataset::File(_))
                        || self.positions.contains_key(dataset)
                };
                for dataset in work.mentions.iter().filter(|dataset| is_sure(dataset)).collect::<Vec<_>>() {
                    let is_new = !self.positions.contains_key(dataset);
                    let source = self.node(dataset);
                    let name = if let Dataset::Table(name) = dataset {
                        name.clone()
                    } else {
                        TableName::bare(&dataset.to_string())
                    };
                    match is_new.then(|| names.schema_of(&name)) {
                        Some(Ok(schema)) => self.nodes[source].set_columns(&schema),
                        Some(Err(_)) if matches!(dataset, Dataset::Table(_)) => self.nodes[source].kind = "missing",
                        _ => {}
                    }
                    self.edges.push(unknown(source));
                }
                continue;
            };
            for flow in trace.flows() {
                let Some(((source, own, is_misfit), column)) =
                    flow.source.map(|(input, column)| (&sources[input], column))
                else {
                    continue;
                };
                let source = Spot { node: *source, column: column.map(|column| own[column]) };
                let target = Spot { node: *node, column: flow.target.map(|column| columns[column]) };
                self.edges.push(Edge { source, target, role: flow.role, is_masked: flow.is_masked, work: Some(index) });
                self.edges.extend(is_misfit.then(|| unknown(source.node)));
            }
        }
    }

    /// A written file flows into each pattern or source that takes it in, and a partitioned one into what reads a part of it.
    fn link_patterns(&mut self) {
        let files: Vec<(usize, &Node)> =
            self.nodes.iter().enumerate().filter(|(_, node)| !node.paths.is_empty()).collect();
        for &(source, written) in files.iter().filter(|(_, node)| !node.writers.is_empty()) {
            let takes_in = |node: &Node| node.paths.iter().any(|pattern| covers(pattern, &written.paths[0]));
            let fits = |node: &Node| {
                (node.is_read_by_position && node.columns.len() == written.columns.len())
                    || written.columns.is_empty()
                    || node.columns.iter().all(|own| written.column(&own.name).is_some())
            };
            // It may be cut at another delimiter, or have been written by an earlier graph.
            let resembles = |node: &Node| {
                let is_written = |name: &str| written.column(name).is_some();
                let is_in_header = |name: &str| name.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_written);
                node.is_read_by_position
                    || node.columns.iter().any(|own| is_written(&own.name) || is_in_header(&own.name))
            };
            // Any file may have a name like those of the parts, so its columns count too.
            let is_part = |target: usize, node: &Node| {
                node.writers.is_empty()
                    && node.paths.iter().any(|path| overlap(path, &written.paths[0]))
                    && (fits(node) || resembles(node))
                    && !self.edges.iter().any(|edge| (edge.source.node, edge.target.node) == (target, source))
            };
            let readers =
                files.iter().filter(|&&(target, node)| target != source && (takes_in(node) || is_part(target, node)));
            for &(target, reader) in readers.collect::<Vec<_>>() {
                let by_name: Option<Vec<usize>> =
                    reader.columns.iter().map(|column| written.column(&column.name)).collect();
                let pairs = by_name.or_else(|| {
                    (reader.columns.len() == written.columns.len()).then(|| (0..reader.columns.len()).collect())
                });
                let edge = |from, to, role| Edge {
                    source: Spot { node: source, column: from },
                    target: Spot { node: target, column: to },
                    role,
                    is_masked: false,
                    work: None,
                };
                match pairs.filter(|pairs| !pairs.is_empty() && (takes_in(reader) || fits(reader))) {
                    Some(pairs) => self.edges.extend(
                        pairs.into_iter().enumerate().map(|(to, from)| edge(Some(from), Some(to), Role::Identity)),
                    ),
                    None => self.edges.push(edge(None, None, Role::Unknown)),
                }
            }
        }
    }

    fn add_exposures(&mut self) {
        for (name, exposure) in &Arc::clone(&self.settings).exposures {
            let target = Spot::whole(self.node(&Dataset::Exposure(name.clone())));
            for used in exposure.depends_on.iter() {
                let sources = self.columns_of(used).unwrap_or_else(|error| {
                    let error = error.map_message(|cause| format!("the exposure `{name}`: {cause}"));
                    self.faults.push((Some(target.node), self.settings.locate(error, &["exposures", name, used])));
                    used.rsplit_once('.').and_then(|(table, _)| self.find(table).ok()).unwrap_or_default()
                });
                self.edges.extend(sources.into_iter().map(|source| Edge {
                    source,
                    target,
                    role: Role::Exposure,
                    is_masked: false,
                    work: None,
                }));
            }
        }
    }
}

impl Node {
    fn set_columns(&mut self, schema: &Schema) {
        self.columns = schema.fields().iter().map(Column::of).collect();
    }

    /// Which of the node's columns each of a reader's or a writer's is. One that it lacks is added.
    fn align(&mut self, schema: &Schema, is_positional: bool) -> Vec<usize> {
        if self.columns.is_empty() {
            self.set_columns(schema);
        }
        let by_name: Vec<Option<usize>> = schema.fields().iter().map(|field| self.column(field.name())).collect();
        if (is_positional || has_no_header(schema)) && by_name.len() == self.columns.len() && !self.paths.is_empty() {
            return (0..by_name.len()).collect();
        }
        let mut add = |field| {
            self.columns.push(Column::of(field));
            self.columns.len() - 1
        };
        by_name.into_iter().zip(schema.fields()).map(|(found, field)| found.unwrap_or_else(|| add(field))).collect()
    }
}

impl Column {
    fn of(field: &FieldRef) -> Self {
        Self { name: field.name().clone(), data_type: field.data_type().clone(), logic: 0, tags: BTreeSet::new() }
    }
}

/// The names that SQL gives the columns of such a file.
fn has_no_header(schema: &Schema) -> bool {
    schema.fields().iter().zip(1..).all(|(field, number)| *field.name() == format!("column{number}"))
}
