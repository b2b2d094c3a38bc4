//! For programs and spreadsheets.

use std::collections::BTreeSet;
use std::hash::Hasher;
use std::io::{Cursor, Write};

use serde::Serialize;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Part;
use crate::error::{Error, Result};
use crate::planner::sql::type_name;
use crate::project::Dataset;

#[derive(Serialize)]
struct Export<'e> {
    /// A hash of the nodes and the edges.
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_at: Option<&'e str>,
    roots: Vec<String>,
    depth: Option<usize>,
    nodes: Vec<Node<'e>>,
    edges: Vec<Edge<'e>>,
}

#[derive(Serialize)]
struct Node<'e> {
    id: &'e str,
    kind: &'e str,
    paths: &'e [String],
    /// The files of the definitions that write it.
    definitions: BTreeSet<&'e String>,
    problem: Option<String>,
    columns: Vec<Column<'e>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exposure: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct Column<'e> {
    name: &'e str,
    r#type: String,
    tags: &'e BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
}

#[derive(Serialize)]
struct Edge<'e> {
    source: &'e str,
    source_column: Option<&'e str>,
    target: &'e str,
    target_column: Option<&'e str>,
    r#type: Option<&'e str>,
    subtype: Option<&'e str>,
    masking: bool,
    job: Option<&'e str>,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("cannot export the lineage: {cause}"))
}

/// Takes text as it is made, so that none is held.
struct Hashing(fnv::FnvHasher);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Part<'_> {
    fn export(&self) -> Result<Export<'_>> {
        let graph = self.graph;
        let node = |(position, columns): &(usize, Vec<usize>)| {
            let node = &graph.nodes[*position];
            let columns = columns.iter().map(|&column| &node.columns[column]).map(|column| Column {
                name: &column.name,
                r#type: type_name(&column.data_type),
                tags: &column.tags,
                expression: self.explained.contains(position).then(|| graph.formula(node, &column.name)).flatten(),
            });
            let exposure =
                if let Dataset::Exposure(name) = &node.dataset { graph.settings.exposures.get(name) } else { None };
            Node {
                id: &node.name,
                kind: node.kind,
                paths: &node.paths,
                definitions: node.writers.iter().filter_map(|&work| graph.works[work].file.as_ref()).collect(),
                problem: graph.fault(*position).map(|cause| if self.shows_problems { cause } else { "it is broken".to_owned() }),
                columns: columns.collect(),
                exposure: exposure.map(|of| serde_json::json!({"type": of.kind, "owner": of.owner, "url": of.url, "description": of.description})),
            }
        };
        let edges = self.edges.iter().map(|edge| Edge {
            source: &graph.nodes[edge.source.node].name,
            source_column: graph.column_name(edge.source),
            target: &graph.nodes[edge.target.node].name,
            target_column: graph.column_name(edge.target),
            r#type: edge.role.kind(),
            subtype: edge.role.subtype(),
            masking: edge.is_masked,
            job: edge.work.map(|work| graph.works[work].name.as_str()),
        });
        let (nodes, edges): (Vec<_>, Vec<_>) = (self.nodes.iter().map(node).collect(), edges.collect());
        let mut hash = Hashing(fnv::FnvHasher::default());
        serde_json::to_writer(&mut hash, &nodes).map_err(failed)?;
        for &Edge { source, source_column, target, target_column, r#type, subtype, masking, job } in &edges {
            for text in [Some(source), source_column, Some(target), target_column, r#type, subtype, job] {
                // No text has these bytes.
                hash.0.write(text.map_or(b"\xFE", str::as_bytes));
                hash.0.write(b"\xFF");
            }
            hash.0.write(&[masking.into()]);
        }
        let roots = self.roots.iter().map(|&root| graph.spot_name(root)).collect();
        Ok(Export {
            version: format!("{:016x}", hash.0.finish()),
            generated_at: self.generated_at.as_deref(),
            roots,
            depth: self.depth,
            nodes,
            edges,
        })
    }

    pub(super) fn json(&self) -> Result<Vec<u8>> {
        const BYTES_PER_EDGE: usize = 320;
        let mut text = Vec::with_capacity(self.edges.len() * BYTES_PER_EDGE);
        serde_json::to_writer_pretty(&mut text, &self.export()?).map_err(failed)?;
        text.push(b'\n');
        Ok(text)
    }

    /// `nodes.csv` has a row for each dataset, and one for each of its columns.
    pub(super) fn bundle(&self) -> Result<Vec<u8>> {
        let export = self.export()?;
        let mut nodes = vec![row(["id", "column", "kind", "data_type", "tags", "paths", "definitions", "problem"])];
        for Node { id, kind, paths, definitions, problem, columns, .. } in &export.nodes {
            nodes.push(row([
                id,
                "",
                kind,
                "",
                "",
                &listed(*paths),
                &listed(definitions.iter().copied()),
                problem.as_deref().unwrap_or_default(),
            ]));
            nodes.extend(
                columns
                    .iter()
                    .map(|column| row([id, column.name, "column", &column.r#type, &listed(column.tags), "", "", ""])),
            );
        }
        let mut edges =
            vec![row(["source", "source_column", "target", "target_column", "type", "subtype", "masking", "job"])];
        for &Edge { source, source_column, target, target_column, r#type, subtype, masking, job } in &export.edges {
            let masking = Some(if masking { "true" } else { "false" });
            edges.push(row([Some(source), source_column, Some(target), target_column, r#type, subtype, masking, job]
                .map(Option::unwrap_or_default)));
        }
        let mut metadata = vec![
            row(["key", "value"]),
            row(["version", &export.version]),
            row(["roots", &listed(&export.roots)]),
            row(["depth", &export.depth.map(|depth| depth.to_string()).unwrap_or_default()]),
            row(["nodes", &export.nodes.len().to_string()]),
            row(["edges", &export.edges.len().to_string()]),
        ];
        metadata.extend(export.generated_at.map(|time| row(["generated_at", time])));
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, rows) in [("nodes.csv", nodes), ("edges.csv", edges), ("metadata.csv", metadata)] {
            // These options date every file 1980-01-01.
            archive
                .start_file(name, SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated))
                .map_err(failed)?;
            let mut table = csv::Writer::from_writer(&mut archive);
            rows.iter().try_for_each(|row| table.write_record(row)).map_err(failed)?;
            table.into_inner().map_err(failed)?.flush().map_err(failed)?;
        }
        Ok(archive.finish().map_err(failed)?.into_inner())
    }
}

fn listed<'t>(items: impl IntoIterator<Item = &'t String>) -> String {
    items.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// An apostrophe keeps a spreadsheet from taking a name for a formula.
fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    let is_formula = |cell: &str| cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    cells.into_iter().map(|cell| if is_formula(cell) { format!("'{cell}") } else { cell.to_owned() }).collect()
}
