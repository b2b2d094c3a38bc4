//! The back end that runs any script, a row at a time within batches. `resolve` checks the syntax tree and makes a
//! `tree` in which names are slots, `flow` follows its data, and the `machine` runs it as the node's `hooks` ask.

mod columns;
mod flow;
mod hooks;
mod machine;
mod node;
mod resolve;
mod tree;
mod world;

use std::sync::Arc;

pub(crate) use self::flow::{DataFlow, Influence, Source, Uses};
pub(crate) use self::hooks::Channel;
pub(crate) use self::node::Interpret;
use self::tree::Tree;
pub(crate) use self::world::{Shared, Table, World};
use super::compile::{ErrorActions, Request, Task};
use super::record::Record;
use super::surroundings::{Lookup, Surroundings};
use super::syntax::{Program, Style};
use crate::error::{Result, Span};
use crate::job::Sequence;

/// A script that has been checked against its node. It is plain data: each run makes machines of its own.
pub(crate) struct Script {
    code: String,
    span: Span,
    style: Style,
    task: Task,
    error_actions: ErrorActions,
    /// With the prefix of each one's columns.
    inputs: Vec<(Arc<Record>, String)>,
    outputs: Vec<(usize, Arc<Record>)>,
    tree: Tree,
    flow: DataFlow,
}

impl Script {
    pub(super) fn new(
        program: &Program,
        style: Style,
        request: &Request<'_>,
        surroundings: &dyn Surroundings,
    ) -> Result<Self> {
        let mut script = Self {
            code: request.code.to_string(),
            span: request.code.span(),
            style,
            task: request.task.clone(),
            error_actions: request.error_actions.clone(),
            inputs: request.inputs.iter().map(|input| (Arc::new(input.record.clone()), input.prefix.clone())).collect(),
            outputs: request.outputs.iter().map(|(port, record)| (*port, Arc::new((*record).clone()))).collect(),
            tree: Tree::default(),
            flow: DataFlow::default(),
        };
        script.tree = resolve::resolve(program, &script, surroundings)?;
        script.flow = flow::follow(&script);
        Ok(script)
    }

    /// Why its rows must pass one machine in their order, if they must.
    pub fn state(&self) -> Option<&str> {
        self.flow.state.as_deref()
    }

    /// Whether something depends on its running exactly once, and to its end.
    pub fn has_effects(&self) -> bool {
        let ends_itself = hooks::TEARDOWN.iter().any(|name| self.tree.hooks.contains_key(name));
        !self.tree.sequences.is_empty() || !self.flow.entries.is_empty() || !self.tree.filled.is_empty() || ends_itself
    }

    pub fn lookups(&self) -> &[Lookup] {
        &self.tree.lookups
    }

    /// The tables that it puts records into.
    pub fn filled_lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.tree.filled.iter().map(|&table| &self.tree.lookups[table])
    }

    pub fn sequences(&self) -> &[Sequence] {
        &self.tree.sequences
    }

    /// How many empty rows stand for the input, if it has none. `Some(None)` is without end.
    pub fn generated_rows(&self) -> Option<Option<u64>> {
        if let Task::Generate(count) = self.task { Some(count) } else { None }
    }

    /// Whether it passes its input on, and only chooses a port for each row.
    fn chooses(&self) -> bool {
        matches!(self.task, Task::Filter | Task::Partition)
    }

    fn reads_runs(&self) -> bool {
        matches!(self.task, Task::Denormalize(None) | Task::Rollup { unsorted: None, .. })
    }

    /// The records that it makes: those of its ports, and then those that it puts into lookup tables.
    fn streams(&self) -> Vec<&Arc<Record>> {
        let ports = self.outputs.iter().map(|(_, record)| record).filter(|_| !self.chooses());
        ports.chain(self.filled_lookups().map(|lookup| &lookup.record)).collect()
    }

    fn column_name(&self, (input, field): (usize, usize)) -> String {
        let (record, prefix) = &self.inputs[input];
        format!("{prefix}{}", record.fields[field].name)
    }
}
