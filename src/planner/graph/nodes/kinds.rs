//! The node types: their names, their ports, and the function that plans each.

use datafusion::logical_expr::LogicalPlan;

use super::{
    NodePlanner, aggregate, databases, flow, generator, groups, joins, lookups, pairs, partition, readers, scripts,
    sheets, sql, writers,
};
use crate::error::Result;
use crate::planner::graph::document::{Node, Switch};

pub(in crate::planner::graph) struct NodeKind {
    /// In both dialects.
    names: &'static [&'static str],
    pub inputs: Ports,
    pub outputs: Ports,
    pub shape: Shape,
    /// Gives a plan for each connected output, whose columns are the fields of its metadata.
    pub plan: Plan,
}

type Plan = fn(&mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>>;

pub(in crate::planner::graph) struct Ports {
    pub least: usize,
    pub most: usize,
    pub allows_gaps: bool,
}

/// How a node's output metadata follows from its inputs', for edges that name none.
#[derive(Clone, Copy)]
pub(in crate::planner::graph) enum Shape {
    Own,
    Kept,
    /// Kept, unless something else tells.
    LikelyKept,
    /// Each of these input ports is like the output port beside it.
    Alike(&'static [(usize, usize)]),
    /// Output 1 has a reader's bad rows.
    Rejects,
    /// That of the node's lookup table.
    OfTable,
    Concatenated,
}

const fn ports(least: usize, most: usize) -> Ports {
    Ports { least, most, allows_gaps: false }
}

const NONE: Ports = ports(0, 0);
const ONE: Ports = ports(1, 1);
const MOST_PORTS: usize = 1000;
const ANY: Ports = Ports { allows_gaps: true, ..ports(1, MOST_PORTS) };
/// Each slave deepens the plan.
const JOINED: Ports = ports(2, 32);

const OPTIONAL: Ports = Ports { least: 0, ..ANY };
const REJECTS_MASTER: Shape = Shape::Alike(&[(0, 1)]);
const SWITCHED_OFF: NodeKind = kind(&[], OPTIONAL, NONE, Shape::Own, writers::discard);

const fn kind(names: &'static [&'static str], inputs: Ports, outputs: Ports, shape: Shape, plan: Plan) -> NodeKind {
    NodeKind { names, inputs, outputs, shape, plan }
}

const KINDS: &[NodeKind] = &[
    kind(&["FLAT_FILE_READER", "DATA_READER"], NONE, ports(1, 2), Shape::Rejects, readers::flat_file),
    kind(&["CSV_READER"], NONE, ports(1, 2), Shape::Rejects, readers::csv),
    kind(&["PARQUET_READER"], NONE, ONE, Shape::Own, readers::parquet),
    kind(&["RAW_READER"], NONE, ONE, Shape::Own, readers::arrow),
    kind(&["SPREADSHEET_READER"], NONE, ports(1, 2), Shape::Rejects, sheets::reader),
    kind(&["DATA_GENERATOR"], NONE, ANY, Shape::LikelyKept, generator::generate),
    kind(&["FLAT_FILE_WRITER", "DATA_WRITER"], ONE, NONE, Shape::Own, writers::flat_file),
    kind(&["PARQUET_WRITER"], ONE, NONE, Shape::Own, writers::parquet),
    kind(&["RAW_WRITER"], ONE, NONE, Shape::Own, writers::arrow),
    kind(&["SPREADSHEET_WRITER"], ONE, NONE, Shape::Own, sheets::writer),
    kind(&["STRUCTURE_WRITER"], Ports { most: 3, ..ANY }, NONE, Shape::Own, writers::structure),
    kind(&["TRASH"], ANY, NONE, Shape::Own, writers::trash),
    kind(&["FILTER", "EXT_FILTER"], ONE, ports(1, 2), Shape::Kept, scripts::filter),
    kind(&["MAP", "REFORMAT"], ONE, ANY, Shape::LikelyKept, scripts::map),
    kind(&["NORMALIZER"], ONE, ONE, Shape::LikelyKept, groups::normalize),
    kind(&["DENORMALIZER"], ONE, ONE, Shape::LikelyKept, groups::denormalize),
    kind(&["ROLLUP"], ONE, ANY, Shape::LikelyKept, groups::rollup),
    kind(&["PARTITION"], ONE, ANY, Shape::Kept, partition::partition),
    kind(&["SORT_WITHIN_GROUPS"], ONE, ANY, Shape::Kept, flow::sort_within_groups),
    kind(&["EXT_SORT", "FAST_SORT"], ONE, ANY, Shape::Kept, flow::sort),
    kind(&["DEDUP"], ONE, ports(1, 2), Shape::Kept, flow::dedup),
    kind(&["MERGE"], ANY, ANY, Shape::Kept, flow::merge),
    kind(&["SIMPLE_COPY", "COPY"], ONE, ANY, Shape::Kept, flow::concatenate),
    kind(&["SIMPLE_GATHER", "GATHER", "CONCATENATE", "CONCAT"], ANY, ANY, Shape::Kept, flow::concatenate),
    kind(&["AGGREGATE"], ONE, ANY, Shape::Own, aggregate::aggregate),
    kind(&["HASH_JOIN", "EXT_HASH_JOIN"], JOINED, ports(1, 2), REJECTS_MASTER, joins::hash),
    kind(&["MERGE_JOIN", "EXT_MERGE_JOIN"], JOINED, ports(1, 2), REJECTS_MASTER, joins::merge),
    kind(&["CROSS_JOIN"], ports(1, JOINED.most), ONE, Shape::Concatenated, joins::cross),
    kind(
        &["DATA_INTERSECTION"],
        ports(2, 2),
        Ports { most: 3, ..ANY },
        Shape::Alike(&[(0, 0), (1, 2)]),
        pairs::intersection,
    ),
    kind(&["COMBINE"], ports(1, JOINED.most), ANY, Shape::Own, pairs::combine),
    kind(
        &["LOOKUP_TABLE_READER_WRITER", "LOOKUP_TABLE_WRITER"],
        ports(0, 1),
        OPTIONAL,
        Shape::OfTable,
        lookups::read_and_write,
    ),
    kind(&["LOOKUP_JOIN"], ONE, ports(1, 2), REJECTS_MASTER, lookups::join),
    kind(&["DATABASE_READER", "DB_INPUT_TABLE"], NONE, ANY, Shape::Own, databases::reader),
    kind(&["DATABASE_WRITER", "DB_OUTPUT_TABLE", "POSTGRESQL_DATA_WRITER"], ONE, NONE, Shape::Own, databases::writer),
    kind(&["DB_JOIN", "DBJOIN"], ONE, ports(1, 2), REJECTS_MASTER, databases::join),
    kind(&["DB_EXECUTE"], NONE, NONE, Shape::Own, databases::execute),
    kind(&["SQL"], ports(0, MOST_PORTS), ANY, Shape::Own, sql::query),
];

impl NodeKind {
    pub fn of(node: &Node<'_>) -> Result<&'static Self> {
        let (name, known) = (&node.node_type, || KINDS.iter().flat_map(|kind| kind.names));
        match KINDS.iter().find(|kind| kind.names.iter().any(|known| known.eq_ignore_ascii_case(name.trim()))) {
            _ if node.switch != Switch::On => Ok(&SWITCHED_OFF),
            Some(kind) => Ok(kind),
            // Further off, it is a type that Lineal lacks, and a suggestion would only mislead.
            None if known().any(|known| strsim::damerau_levenshtein(known, &name.to_uppercase()) <= 2) => {
                Err(name.error(format!("unknown node type `{name}`")).suggesting(name, known()))
            }
            None => Err(name.error(format!("the node type `{name}` is not supported"))),
        }
    }
}
