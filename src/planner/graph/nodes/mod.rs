//! What each type of node may use while it is planned. `kinds` lists the types.

mod aggregate;
mod databases;
mod filling;
mod flow;
mod generator;
mod groups;
mod joins;
mod kinds;
mod lookups;
mod output_files;
mod pairs;
mod partition;
mod readers;
mod scripts;
mod sheets;
mod sql;
mod writers;

use std::path::Path;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

pub(super) use self::kinds::{NodeKind, Ports, Shape};
pub(super) use self::lookups::Tables;
use super::document::{Attributes, Document, Metadata};
use super::keys::Key;
use super::plans;
use crate::connect::connections::Connections;
use crate::error::{Result, Span};
use crate::job::{Direction, RunRules, Runs, Sink, SpoolId, SpoolSource, Step, Target};
use crate::planner::sql::Dialect;
use crate::script::Record;

#[derive(Clone)]
pub(super) struct InPort<'p> {
    pub port: usize,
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
    pub tables: &'p mut Tables,
}

impl<'p, 'd> NodePlanner<'p, 'd> {
    fn span(&self) -> Span {
        self.attributes.span.clone()
    }

    fn input(&self) -> (LogicalPlan, &'p Record) {
        (self.inputs[0].plan.clone(), &self.inputs[0].metadata.record)
    }

    /// The same node, with rows that it has looked up as its input 1.
    fn with_slave<'s>(&'s mut self, plan: LogicalPlan, metadata: &'s Metadata) -> NodePlanner<'s, 'd> {
        NodePlanner {
            id: self.id.clone(),
            inputs: vec![self.inputs[0].clone(), InPort { port: 1, plan, metadata, span: self.span() }],
            outputs: self.outputs.clone(),
            attributes: &mut *self.attributes,
            step: &mut *self.step,
            warnings: &mut *self.warnings,
            spools: &mut *self.spools,
            tables: &mut *self.tables,
            ..*self
        }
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
