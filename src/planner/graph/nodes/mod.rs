//! The node types, and what each may use while it is planned.

mod aggregate;
mod databases;
mod flow;
mod joins;
mod readers;
mod scripts;
mod sql;
mod writers;

use std::path::Path;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::document::{Attributes, Document, Metadata};
use super::keys::Key;
use super::plans;
use crate::connect::connections::Connections;
use crate::error::{Excerpt, Result, Span};
use crate::job::{Direction, RunRules, Runs, Sink, SpoolId, SpoolSource, Step, Target};
use crate::planner::sql::Dialect;
use crate::script::Record;

pub(super) struct NodeKind {
    /// In both dialects.
    names: &'static [&'static str],
    pub inputs: Ports,
    pub outputs: Ports,
    pub shape: Shape,
    /// Gives a plan for each connected output, whose columns are the fields of its metadata.
    pub plan: Plan,
}

type Plan = fn(&mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>>;

pub(super) struct Ports {
    pub least: usize,
    pub most: usize,
    pub allows_gaps: bool,
}

/// How a node's output metadata follows from its inputs', for edges that name none.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Own,
    Kept,
    /// Output 1 is like input 0.
    RejectsMaster,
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

const fn kind(names: &'static [&'static str], inputs: Ports, outputs: Ports, shape: Shape, plan: Plan) -> NodeKind {
    NodeKind { names, inputs, outputs, shape, plan }
}

const KINDS: &[NodeKind] = &[
    kind(&["FLAT_FILE_READER", "DATA_READER"], NONE, ports(1, 2), Shape::Own, readers::flat_file),
    kind(&["CSV_READER"], NONE, ports(1, 2), Shape::Own, readers::csv),
    kind(&["PARQUET_READER"], NONE, ONE, Shape::Own, readers::parquet),
    kind(&["FLAT_FILE_WRITER", "DATA_WRITER"], ONE, NONE, Shape::Own, writers::flat_file),
    kind(&["PARQUET_WRITER"], ONE, NONE, Shape::Own, writers::parquet),
    kind(&["TRASH"], ANY, NONE, Shape::Own, writers::trash),
    kind(&["FILTER", "EXT_FILTER"], ONE, ports(1, 2), Shape::Kept, scripts::filter),
    kind(&["MAP", "REFORMAT"], ONE, ANY, Shape::Own, scripts::map),
    kind(&["EXT_SORT", "FAST_SORT"], ONE, ANY, Shape::Kept, flow::sort),
    kind(&["DEDUP"], ONE, ports(1, 2), Shape::Kept, flow::dedup),
    kind(&["MERGE"], ANY, ANY, Shape::Kept, flow::merge),
    kind(&["SIMPLE_COPY", "COPY"], ONE, ANY, Shape::Kept, flow::concatenate),
    kind(&["SIMPLE_GATHER", "GATHER", "CONCATENATE", "CONCAT"], ANY, ANY, Shape::Kept, flow::concatenate),
    kind(&["AGGREGATE"], ONE, ANY, Shape::Own, aggregate::aggregate),
    kind(&["HASH_JOIN", "EXT_HASH_JOIN"], JOINED, ports(1, 2), Shape::RejectsMaster, joins::hash),
    kind(&["MERGE_JOIN", "EXT_MERGE_JOIN"], JOINED, ports(1, 2), Shape::RejectsMaster, joins::merge),
    kind(&["CROSS_JOIN"], ports(1, JOINED.most), ONE, Shape::Concatenated, joins::cross),
    kind(&["DATABASE_READER", "DB_INPUT_TABLE"], NONE, ANY, Shape::Own, databases::reader),
    kind(&["DATABASE_WRITER", "DB_OUTPUT_TABLE", "POSTGRESQL_DATA_WRITER"], ONE, NONE, Shape::Own, databases::writer),
    kind(&["DB_JOIN", "DBJOIN"], ONE, ports(1, 2), Shape::RejectsMaster, databases::join),
    kind(&["DB_EXECUTE"], NONE, NONE, Shape::Own, databases::execute),
    kind(&["SQL"], ports(0, MOST_PORTS), ANY, Shape::Own, sql::query),
];

/// Types that the formats have and Lineal lacks. They get no suggestion, which would only mislead.
const UNSUPPORTED: &[&str] = &[
    "ROLLUP",
    "NORMALIZER",
    "DENORMALIZER",
    "PARTITION",
    "DATA_INTERSECTION",
    "DATA_GENERATOR",
    "SORT_WITHIN_GROUPS",
    "COMBINE",
    "LOOKUP_JOIN",
    "LOOKUP_TABLE_READER_WRITER",
    "LOOKUP_TABLE_WRITER",
    "STRUCTURE_WRITER",
    "SPREADSHEET_READER",
    "SPREADSHEET_WRITER",
    "RAW_WRITER",
];

impl NodeKind {
    pub fn named(name: &Excerpt) -> Result<&'static Self> {
        let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name.trim()));
        KINDS.iter().find(|kind| is_named(kind.names)).ok_or_else(|| match is_named(UNSUPPORTED) {
            true => name.error(format!("the node type `{name}` is not supported")),
            false => name
                .error(format!("unknown node type `{name}`"))
                .suggesting(name, KINDS.iter().flat_map(|kind| kind.names)),
        })
    }
}

#[derive(Clone)]
pub(super) struct InPort<'p> {
    pub plan: LogicalPlan,
    pub metadata: &'p Metadata,
    pub span: Span,
}

#[derive(Clone)]
pub(super) struct OutPort<'p> {
    pub port: usize,
    pub metadata: &'p Metadata,
    pub span: Span,
}

pub(super) struct NodePlanner<'p, 'd> {
    pub id: String,
    pub attributes: &'p mut Attributes<'d>,
    pub inputs: Vec<InPort<'p>>,
    pub outputs: Vec<OutPort<'p>>,
    pub document: &'p Document,
    pub project: &'p Path,
    pub connections: &'p Connections,
    pub dialect: &'p Dialect,
    pub is_onebridge: bool,
    pub step: &'p mut Step,
    pub warnings: &'p mut Vec<String>,
    /// How many spools the job has so far.
    pub spools: &'p mut usize,
}

impl<'p> NodePlanner<'p, '_> {
    fn span(&self) -> Span {
        self.attributes.span.clone()
    }

    fn input(&self) -> (LogicalPlan, &'p Record) {
        (self.inputs[0].plan.clone(), &self.inputs[0].metadata.record)
    }

    fn sink(&mut self, plan: LogicalPlan, target: Target) {
        self.step.sinks.push(Sink { name: self.id.clone(), plan, keeps_order: true, target, span: self.span() });
    }

    /// Computes the plan once, in this phase, and gives a plan that reads the rows back.
    pub fn spool(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if plans::is_spool(&plan) {
            return Ok(plan);
        }
        let (id, schema) = (SpoolId(*self.spools), Arc::clone(plan.schema().inner()));
        *self.spools += 1;
        self.sink(plan, Target::Spool(id));
        SpoolSource::scan(id, schema)
    }

    /// A plan that every output may read.
    fn shared(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if self.outputs.len() > 1 { self.spool(plan) } else { Ok(plan) }
    }

    /// For a node that passes records on: gives `values` to an output that must be like `metadata`.
    fn pass_on(&self, output: usize, plan: LogicalPlan, metadata: &Metadata, prefix: &str) -> Result<LogicalPlan> {
        let OutPort { metadata: declared, span, .. } = &self.outputs[output];
        metadata.check_same_types(
            declared,
            &format!("{} passes records on unchanged; convert them with a MAP", self.attributes.owner),
            span,
        )?;
        plans::record_of(plan, plans::fields_of(&metadata.record, prefix), &declared.record)
    }

    /// Every row to every output.
    fn broadcast(&mut self, plan: LogicalPlan, metadata: &Metadata) -> Result<Vec<LogicalPlan>> {
        let plan = self.shared(plan)?;
        (0..self.outputs.len()).map(|output| self.pass_on(output, plan.clone(), metadata, "")).collect()
    }

    /// Finds the runs of equal keys in an input. A key without a direction must be in the order `otherwise`.
    fn runs(
        &self,
        port: usize,
        plan: LogicalPlan,
        keys: &[Key],
        otherwise: Direction,
        nulls_equal: bool,
        look_ahead: usize,
    ) -> Result<LogicalPlan> {
        let rules = RunRules {
            keys: keys.iter().map(|key| (key.name.clone(), key.direction.unwrap_or(otherwise))).collect(),
            nulls_equal,
            look_ahead,
            input: format!("input {port} of {}", self.attributes.owner),
            span: keys.first().map_or_else(|| self.span(), |key| key.span.clone()),
        };
        Runs::plan(plan, keys.iter().map(Key::value).collect(), rules)
    }
}
