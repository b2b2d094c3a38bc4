//! A graph as it is drawn. One that cannot be planned still has its nodes and edges, if its file can be read.

use std::collections::BTreeMap;
use std::path::Path;

use super::document::{Document, Edge, Node, Switch};
use super::wiring::Wiring;
use crate::error::{Result, Secrets, without_url_passwords};
use crate::storage::Vault;

#[derive(serde::Serialize, schemars::JsonSchema)]
pub(crate) struct DrawnNode {
    id: String,
    r#type: String,
    /// Its `guiName`.
    name: Option<String>,
    phase: i64,
    /// Its `guiX` and `guiY`.
    position: Option<[f64; 2]>,
    line: usize,
    /// As they are written.
    attributes: Vec<DrawnAttribute>,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct DrawnAttribute {
    name: String,
    value: String,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
pub(crate) struct DrawnEdge {
    id: String,
    from: String,
    from_port: usize,
    to: String,
    to_port: usize,
    /// The id of its metadata, also if that is inferred.
    metadata: Option<String>,
    fields: Vec<DrawnField>,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct DrawnField {
    name: String,
    r#type: String,
    nullable: bool,
}

pub(crate) fn diagram(path: &Path, project: &Path, vault: &Vault) -> Result<(Vec<DrawnNode>, Vec<DrawnEdge>)> {
    let document = Document::read(path, &BTreeMap::new(), project, vault)?;
    let graph = document.graph();
    let secrets = document.parameters.secrets();
    let mut graph = graph.map_err(|error| secrets.mask_error(error))?;
    // This infers the metadata as if all nodes were on, as far as it gets. Its faults are the planner's to tell.
    graph.nodes.iter_mut().for_each(|node| node.switch = Switch::On);
    Wiring::check(&mut graph, &document, &mut Vec::new()).ok();
    let edges = graph.edges.iter().map(|edge| drawn_edge(edge, &graph.nodes, &secrets)).collect();
    Ok((graph.nodes.iter().map(|node| drawn_node(node, &secrets)).collect(), edges))
}

fn drawn_node(node: &Node<'_>, secrets: &Secrets) -> DrawnNode {
    let find =
        |wanted: &str| node.attributes.unread().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|own| own.1);
    let number = |name| find(name)?.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let attribute = |(name, value): (&str, &str)| DrawnAttribute {
        name: name.to_owned(),
        value: if name.to_lowercase().contains("password") {
            "***".to_owned()
        } else {
            secrets.mask(&without_url_passwords(value))
        },
    };
    let shown =
        node.attributes.unread().filter(|(name, value)| !name.to_lowercase().starts_with("gui") && !value.is_empty());
    DrawnNode {
        id: secrets.mask(&node.id),
        r#type: secrets.mask(&node.node_type),
        name: find("guiName").map(str::to_owned),
        phase: node.phase,
        position: number("guiX").zip(number("guiY")).map(Into::into),
        line: node.attributes.span.line(),
        attributes: shown.map(attribute).collect(),
    }
}

fn drawn_edge(edge: &Edge, nodes: &[Node<'_>], secrets: &Secrets) -> DrawnEdge {
    let fields = edge.metadata.iter().flat_map(|metadata| &metadata.record.fields).map(|field| DrawnField {
        name: secrets.mask(&field.name),
        r#type: field.type_name(),
        nullable: field.nullable,
    });
    DrawnEdge {
        id: secrets.mask(&edge.id),
        from: secrets.mask(&nodes[edge.from.node].id),
        from_port: edge.from.port,
        to: secrets.mask(&nodes[edge.to.node].id),
        to_port: edge.to.port,
        metadata: edge.metadata.as_ref().map(|metadata| secrets.mask(&metadata.id)),
        fields: fields.collect(),
    }
}
