//! A `.grf` file in either dialect to nodes and edges.

mod attributes;
mod connections;
mod fields;
mod globals;
mod included;
mod locations;
mod metadata;
mod parameters;
mod quotes;
mod sheet_mapping;
mod surroundings;
mod xml;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(super) use attributes::{Attributes, unescape};
pub(super) use fields::Filling;
pub(super) use globals::{LookupTable, TableContent};
pub(super) use metadata::{Metadata, TextOptions};
pub(super) use parameters::Parameters;
pub(super) use quotes::Quotes;
pub(super) use sheet_mapping::SheetMapping;
use xml::Element;

use crate::error::{At, Error, Excerpt, Result, Source, Span};
use crate::storage::Vault;

const MAX_NODES: usize = 2000;

pub(super) struct Document {
    root: Element,
    project: PathBuf,
    pub parameters: Parameters,
}

pub(super) struct Graph<'d> {
    pub nodes: Vec<Node<'d>>,
    pub edges: Vec<Edge>,
    /// Whether its edges say `meta`, as OneBridge writes them.
    pub is_onebridge: bool,
}

pub(super) struct Node<'d> {
    pub id: Excerpt,
    pub node_type: Excerpt,
    pub phase: i64,
    pub switch: Switch,
    pub attributes: Attributes<'d>,
}

/// What `enabled` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switch {
    On,
    /// The rows of this input port pass to this output port.
    Off(usize, usize),
    /// It swallows its input, and all that comes after it is off.
    Trash,
}

pub(super) struct Edge {
    pub id: String,
    pub from: End,
    pub to: End,
    pub metadata: Option<Rc<Metadata>>,
    /// Why its metadata cannot be read, which does not matter between nodes that are off.
    pub fault: Option<Error>,
    /// The name of the metadata if there is one, else the element.
    pub span: Span,
}

#[derive(Clone)]
pub(super) struct End {
    /// An index into the graph's nodes.
    pub node: usize,
    pub port: usize,
    pub span: Span,
}

fn is_onebridge(graph: &Element) -> bool {
    let edges = graph.children.iter().flat_map(|phase| &phase.children).filter(|element| element.is("Edge"));
    edges.flat_map(|edge| &edge.attributes).any(|(name, _)| name.as_str() == "meta")
}

impl Document {
    pub fn read(path: &Path, given: &BTreeMap<String, String>, project: &Path, vault: &Vault) -> Result<Self> {
        const KNOWN: [&str; 8] = [
            "Metadata",
            "MetadataGroup",
            "GraphParameters",
            "Property",
            "Connection",
            "Dictionary",
            "Sequence",
            "LookupTable",
        ];
        let root = xml::parse(&xml::read_source(path)?, "Graph")?;
        if let Some(stray) =
            root.children.iter().find(|child| !(child.is("Global") || child.is("Phase") || child.is_note()))
        {
            return Err(stray.misplaced("Graph", &["Global", "Phase"]));
        }
        let mut declarations = Vec::new();
        // A connection, sequence, lookup table or dictionary entry does nothing until a node or a script names it.
        for element in globals(&root) {
            if element.is("GraphParameters") {
                declarations.extend(parameter_elements(element)?);
            } else if element.is("Property") {
                declarations.push(element);
            } else if !(element.is_note() || KNOWN.iter().any(|name| element.is(name))) {
                return Err(element.misplaced("Global", &KNOWN));
            }
        }
        let scope = globals(&root).filter(|element| element.is("GraphParameters")).find_map(parameters::scope_of);
        let parameters = Parameters::read(&declarations, given, project, scope, vault, &root)?;
        Ok(Self { parameters, root, project: project.to_owned() })
    }

    pub fn graph(&self) -> Result<Graph<'_>> {
        let (mut nodes, mut edge_elements) = (Vec::new(), Vec::new());
        let phases: Vec<&Element> = self.root.children.iter().filter(|child| child.is("Phase")).collect();
        for phase in &phases {
            let mut attributes = Attributes::of(phase, &self.parameters)?;
            let number = attributes.number(&["number"])?;
            let number = if phases.len() > 1 { attributes.present(number, "number")? } else { number.unwrap_or(0) };
            attributes.finish()?;
            for element in phase.children.iter().filter(|child| !child.is_note()) {
                match element {
                    node if node.is("Node") => nodes.push(self.node(node, number)?),
                    edge if edge.is("Edge") => edge_elements.push(edge),
                    other => return Err(other.misplaced("Phase", &["Node", "Edge"])),
                }
            }
        }
        if !(1..=MAX_NODES).contains(&nodes.len()) {
            return Err(self
                .root
                .span
                .error(format!("the graph has {} nodes, but must have from 1 to {MAX_NODES}", nodes.len())));
        }
        let mut reader = EdgeReader {
            document: self,
            nodes: BTreeMap::new(),
            metadata: self.metadata_elements()?,
            read: HashMap::new(),
        };
        for (index, node) in nodes.iter().enumerate() {
            if reader.nodes.insert(node.id.to_string(), index).is_some() {
                return Err(node.id.error(format!("there are two nodes with the id `{}`", node.id)));
            }
        }
        let (mut edges, mut ids) = (Vec::new(), std::collections::HashSet::new());
        for element in &edge_elements {
            let edge = reader.edge(element)?;
            if !ids.insert(edge.id.clone()) {
                return Err(element.span.error(format!("there are two edges with the id `{}`", edge.id)));
            }
            edges.push(edge);
        }
        Ok(Graph { nodes, edges, is_onebridge: is_onebridge(&self.root) })
    }

    /// The files that nodes name, each with whether it is written. What cannot be read is passed over.
    pub fn files(&self) -> Vec<(String, bool)> {
        let nodes = self.root.children.iter().flat_map(|phase| &phase.children).filter(|child| child.is("Node"));
        let files = |node| {
            let mut attributes = Attributes::of(node, &self.parameters).ok()?;
            let (kind, urls) =
                (attributes.text(&["type"]).ok()??.to_uppercase(), attributes.text(&["fileURL", "file"]).ok()??);
            let is_written = kind.contains("WRITER");
            let file = |url: &Excerpt| Some((local_path(url).ok()?.to_owned(), is_written));
            (is_written || kind.contains("READER"))
                .then(|| urls.items(&[';']).iter().filter_map(file).collect::<Vec<_>>())
        };
        nodes.filter_map(files).flatten().collect()
    }

    fn node<'d>(&'d self, element: &'d Element, phase: i64) -> Result<Node<'d>> {
        if let Some(stray) = element.children.iter().find(|child| !child.is("attr")) {
            return Err(stray.misplaced("Node", &["Attr"]));
        }
        let mut attributes = Attributes::of(element, &self.parameters)?;
        let id = attributes.required(&["id"])?;
        attributes.owner = format!("node `{id}`");
        let node_type = attributes.required(&["type"])?;
        attributes.owner = format!("{node_type} `{id}`");
        let [input, output] =
            [["passThroughInputPort"], ["passThroughOutputPort"]].map(|port| attributes.number(&port));
        let off = Switch::Off(input?.unwrap_or(0), output?.unwrap_or(0));
        let switches = [
            ("enabled", Switch::On),
            ("always", Switch::On),
            ("true", Switch::On),
            ("disabled", off),
            ("never", off),
            ("false", off),
            ("passThrough", off),
            ("trash", Switch::Trash),
        ];
        let switch = attributes.choice(&["enabled"], &switches)?.unwrap_or(Switch::On);
        Ok(Node { id, node_type, phase, switch, attributes })
    }

    /// For a node that names some itself.
    pub fn metadata(&self, name: &Excerpt) -> Result<Rc<Metadata>> {
        let (nodes, read) = Default::default();
        EdgeReader { document: self, nodes, metadata: self.metadata_elements()?, read }.metadata(name)
    }

    /// The text of a file of code, with the parameters filled in.
    pub fn code_in(&self, url: &Excerpt, charset: Option<&Excerpt>, quotes: Quotes) -> Result<Excerpt> {
        let encoding = charset.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
        let source = Source::read(&self.project.join(local_path(url)?), |_| encoding.unwrap_or(encoding_rs::UTF_8));
        self.parameters.fill_in(&Excerpt::whole(&source.at(&url.span())?), quotes)
    }

    fn metadata_elements(&self) -> Result<BTreeMap<String, &Element>> {
        let (mut found, mut pending) =
            (BTreeMap::new(), globals(&self.root).collect::<std::collections::VecDeque<_>>());
        while let Some(element) = pending.pop_front() {
            if element.is("MetadataGroup") {
                pending.extend(&element.children);
            } else if element.is("Metadata") {
                let id = Attributes::of(element, &self.parameters)?.required(&["id"])?;
                if found.insert(id.to_string(), element).is_some() {
                    return Err(id.error(format!("there are two metadata with the id `{id}`")));
                }
            }
        }
        Ok(found)
    }
}

fn globals(root: &Element) -> impl Iterator<Item = &Element> {
    root.children.iter().filter(|child| child.is("Global")).flat_map(|global| &global.children)
}

fn parameter_elements(parent: &Element) -> Result<Vec<&Element>> {
    const KNOWN: [&str; 2] = ["GraphParameter", "GraphParameterFile"];
    let checked = |child| {
        if KNOWN.iter().any(|name| Element::is(child, name)) {
            Ok(child)
        } else {
            Err(child.misplaced(&parent.name, &KNOWN))
        }
    };
    parent.children.iter().map(checked).collect()
}

struct EdgeReader<'d> {
    document: &'d Document,
    nodes: BTreeMap<String, usize>,
    metadata: BTreeMap<String, &'d Element>,
    read: HashMap<String, Rc<Metadata>>,
}

impl EdgeReader<'_> {
    fn edge(&mut self, element: &Element) -> Result<Edge> {
        let mut attributes = Attributes::of(element, &self.document.parameters)?;
        let id = attributes.required(&["id"])?.to_string();
        attributes.owner = format!("edge `{id}`");
        let (from, to) =
            (self.end(&attributes.required(&["fromNode"])?)?, self.end(&attributes.required(&["toNode"])?)?);
        attributes.refuse("metadataRef", "give the edge the `metadata` of the one that it refers to")?;
        let name = attributes.text(&["meta", "metadata"])?;
        // The size of a transfer. Batches are sized for the processor's cache instead.
        attributes.parsed(&["batch"], |text| {
            text.trim()
                .parse::<f64>()
                .ok()
                .filter(|size| *size > 0.0)
                .ok_or(format!("`batch` is a size in MB, not `{text}`"))
        })?;
        attributes.ignore(&["inPort", "outPort", "router", "edgeType", "persistedImplicitMetadata"]);
        attributes.ignore_prefix("debug");
        attributes.finish()?;
        let span = name.as_ref().map_or_else(|| element.span.clone(), Excerpt::span);
        let metadata = name.map(|name| self.metadata(&name)).transpose();
        Ok(Edge { id, from, to, fault: metadata.as_ref().err().cloned(), metadata: metadata.unwrap_or(None), span })
    }

    fn end(&self, text: &Excerpt) -> Result<End> {
        let parsed = text.rsplit_once(':').and_then(|(node, port)| Some((node.trim(), port.trim().parse().ok()?)));
        let (name, port) = parsed
            .ok_or_else(|| text.error(format!("expected `node:port`, with ports counted from 0, found `{text}`")))?;
        let node = self
            .nodes
            .get(name)
            .ok_or_else(|| text.error(format!("unknown node `{name}`")).suggesting(name, self.nodes.keys()))?;
        Ok(End { node: *node, port, span: text.span() })
    }

    fn metadata(&mut self, name: &Excerpt) -> Result<Rc<Metadata>> {
        if let Some(known) = self.read.get(name.as_str()) {
            return Ok(Rc::clone(known));
        }
        let element = self
            .metadata
            .get(name.as_str())
            .ok_or_else(|| name.error(format!("unknown metadata `{name}`")).suggesting(name, self.metadata.keys()))?;
        let metadata = Rc::new(Metadata::read(element, &self.document.parameters, &self.document.project)?);
        self.read.insert(name.to_string(), Rc::clone(&metadata));
        Ok(metadata)
    }
}

/// The path in a `fileURL`.
pub(super) fn local_path(url: &Excerpt) -> Result<&str> {
    let text = url.trim();
    match text.split_once(':') {
        Some(("file", path)) => Ok(path.strip_prefix("//").unwrap_or(path)),
        Some(("s3", rest))
            if rest.starts_with("//") && !rest[2..].split('/').next().unwrap_or_default().contains([':', '@']) =>
        {
            Ok(text)
        }
        // Only the scheme is quoted: the rest may hold a password.
        Some((scheme, rest)) if rest.starts_with("//") || ["zip", "gzip", "tar", "port", "dict"].contains(&scheme) => {
            Err(url
                .part(scheme)
                .error(format!("`{scheme}:` locations are not supported here; give the path of a local file")))
        }
        _ => Ok(text),
    }
}
