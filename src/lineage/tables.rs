//! Lineage as result sets.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringViewArray};
use datafusion::logical_expr::LogicalPlan;

use super::graph::{Graph, Spot};
use super::trace::{Role, Tracer};
use crate::error::Result;
use crate::planner::sql::Names;
use crate::project::{Dataset, Project};

pub(super) fn texts<R, T: AsRef<str>>(rows: &[R], value: impl Fn(&R) -> Option<T>) -> ArrayRef {
    Arc::new(rows.iter().map(value).collect::<StringViewArray>())
}

pub(super) fn batch<'c>(columns: impl IntoIterator<Item = (&'c str, ArrayRef)>) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))?)
}

struct Row<'r> {
    output_column: Option<&'r str>,
    source_table: Option<String>,
    source_column: Option<&'r str>,
    role: Role,
    is_masked: bool,
}

fn columns(rows: &[Row<'_>]) -> [(&'static str, ArrayRef); 6] {
    [
        ("output_column", texts(rows, |row| row.output_column)),
        ("source_table", texts(rows, |row| row.source_table.clone())),
        ("source_column", texts(rows, |row| row.source_column)),
        ("type", texts(rows, |row| row.role.kind())),
        ("subtype", texts(rows, |row| row.role.subtype())),
        ("masking", Arc::new(rows.iter().map(|row| row.is_masked).collect::<BooleanArray>())),
    ]
}

/// Of a plan in outline.
pub(crate) fn explain_lineage(plan: &LogicalPlan, project: &Project) -> Result<RecordBatch> {
    let mut tracer = Tracer::new(Some(project));
    let flows = tracer.plan(plan).flows().into_iter().map(|flow| Row {
        output_column: flow.target.map(|column| plan.schema().field(column).name().as_str()),
        source_table: flow.source.map(|(input, _)| tracer.inputs[input].dataset.to_string()),
        source_column: flow
            .source
            .and_then(|(input, column)| Some(tracer.inputs[input].schema.field(column?).name().as_str())),
        role: flow.role,
        is_masked: flow.is_masked,
    });
    batch(columns(&flows.collect::<Vec<_>>()))
}

/// `lineal.column_lineage` and `lineal.diagnostics`.
pub(crate) fn system_table(names: &Names<'_>, name: &str) -> Result<Option<RecordBatch>> {
    // A definition may read these tables, and then only their columns are wanted.
    let graph = || {
        names
            .outline
            .is_none()
            .then(|| Graph::of_project(&Names { views: Vec::new(), inputs: &[], ..names.as_owner() }))
            .transpose()
    };
    match name {
        "column_lineage" => column_lineage(graph()?.as_ref(), names).map(Some),
        "diagnostics" => {
            let rows = graph()?.map(|graph| graph.diagnostics(names)).transpose()?.unwrap_or_default();
            let columns = [
                ("kind", texts(&rows, |row| Some(row.kind))),
                ("subject", texts(&rows, |row| Some(row.subject.clone()))),
                ("cause", texts(&rows, |row| Some(row.cause.clone()))),
                ("affects", texts(&rows, |row| Some(row.affects.clone()).filter(|names| !names.is_empty()))),
            ];
            batch(columns).map(Some)
        }
        _ => Ok(None),
    }
}

fn column_lineage(graph: Option<&Graph>, names: &Names<'_>) -> Result<RecordBatch> {
    let (mut rows, mut owners) = (Vec::new(), Vec::new());
    for (graph, position) in
        graph.iter().flat_map(|graph| graph.in_name_order().into_iter().map(move |node| (graph, node)))
    {
        let node = &graph.nodes[position];
        if !names.sees(&node.dataset) {
            continue;
        }
        let edges = || node.incoming.iter().map(|&edge| &graph.edges[edge]).filter(|edge| edge.role < Role::Check);
        let job = |work: Option<usize>| work.map(|work| graph.works[work].name.as_str());
        for column in (0..node.columns.len()).map(Some).chain([None]) {
            let output_column = graph.column_name(Spot { node: position, column });
            let own = || edges().filter(|edge| edge.target.column == column);
            for edge in own().filter(|edge| names.sees(&graph.nodes[edge.source.node].dataset)) {
                let (source_table, source_column) =
                    (Some(graph.nodes[edge.source.node].name.clone()), graph.column_name(edge.source));
                rows.push(Row {
                    output_column,
                    source_table,
                    source_column,
                    role: edge.role,
                    is_masked: edge.is_masked,
                });
                owners.push((&node.name, job(edge.work)));
            }
            if own().next().is_none() && column.is_some() && !node.writers.is_empty() && graph.fault(position).is_none()
            {
                rows.push(Row {
                    output_column,
                    source_table: None,
                    source_column: None,
                    role: Role::Rows,
                    is_masked: false,
                });
                owners.push((&node.name, job(node.writers.first().copied())));
            }
        }
    }
    let (table, job) =
        (("output_table", texts(&owners, |owner| Some(owner.0))), ("job", texts(&owners, |owner| owner.1)));
    batch([table].into_iter().chain(columns(&rows)).chain([job]))
}

impl Graph {
    /// All that is downstream of `root`, nearest first.
    pub fn impact(&self, root: &str) -> Result<RecordBatch> {
        let named = self.find(root)?;
        // The readers of a written file follow from its edges.
        let is_written = named.iter().any(|spot| !self.nodes[spot.node].writers.is_empty());
        let walk = self.downstream(&if is_written { named } else { self.with_same_files(named) });
        let hops = walk
            .stops
            .iter()
            .enumerate()
            .flat_map(|(from, stop)| stop.next.iter().map(move |(to, edges)| (from, *to, edges)));
        let rows: Vec<_> = hops
            .filter(|&(from, to, _)| walk.stops[to].parent == Some(from))
            .map(|(_, to, edges)| (to, edges))
            .collect();
        let node = |stop: usize| &self.nodes[walk.stops[stop].spot.node];
        let owner = |stop: usize| {
            if let Dataset::Exposure(name) = &node(stop).dataset {
                self.settings.exposures[name].owner.as_ref()
            } else {
                node(stop).writers.iter().find_map(|&work| self.works[work].owner.as_ref())
            }
        };
        batch([
            ("affected", texts(&rows, |row| Some(self.spot_name(walk.stops[row.0].spot)))),
            ("kind", texts(&rows, |row| Some(node(row.0).kind))),
            ("depth", Arc::new(rows.iter().map(|row| walk.stops[row.0].depth as i64).collect::<Int64Array>())),
            ("through", texts(&rows, |row| Some(self.roles(row.1)))),
            ("owner", texts(&rows, |row| owner(row.0))),
            ("chain", texts(&rows, |row| Some(self.chain(&walk, row.0)))),
        ])
    }

    pub(super) fn in_name_order(&self) -> Vec<usize> {
        let mut nodes: Vec<usize> = (0..self.nodes.len()).collect();
        nodes.sort_by_key(|&node| &self.nodes[node].name);
        nodes
    }
}
