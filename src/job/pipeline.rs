//! A pipeline with the values of one run, and its steps in an order that all edges keep.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::project::models::Model;
use crate::project::params::Values;
use crate::project::pipelines::{self, Action, Edge};
use crate::project::transforms::Transform;

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub definition: pipelines::Pipeline,
    pub values: Values,
    pub steps: Vec<PipelineStep>,
}

#[derive(Debug)]
pub(crate) struct PipelineStep {
    /// Its position in the definition.
    pub written: usize,
    /// The definition that it runs, as the history names it.
    pub subject: String,
    /// A broken definition fails its own step, and hides no other.
    pub task: Result<Task>,
    /// They name positions in [`Pipeline::steps`].
    pub after: Vec<Edge>,
    pub ancestors: Positions,
    /// Whether an edge from it asks for a branch code.
    pub must_branch: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Task {
    /// `planned` has the run's parameters, and nulls for the fields of the context.
    Transform {
        written: Arc<Transform>,
        planned: Arc<Transform>,
    },
    Model(Arc<Model>),
    /// It is compiled when its step starts, since earlier steps may write what it reads.
    Graph(PathBuf),
    Compute,
}

impl Pipeline {
    pub fn written(&self, position: usize) -> &pipelines::Step {
        &self.definition.steps[self.steps[position].written]
    }

    /// Those of a step that may hold placeholders.
    pub fn texts(&self, position: usize) -> Vec<&str> {
        match (&self.steps[position].task, &self.written(position).action) {
            (Ok(Task::Transform { written, .. }), _) => written.texts().collect(),
            (_, Action::Compute { sql, .. }) => vec![sql],
            (_, Action::Graph { params, .. }) => params.iter().map(|(_, text)| text.as_str()).collect(),
            _ => Vec::new(),
        }
    }
}

/// A set of steps, as bits.
#[derive(Debug, Clone, Default)]
pub(crate) struct Positions(Vec<u64>);

impl Positions {
    pub fn contains(&self, position: usize) -> bool {
        self.0.get(position / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    /// Adds a step with its own ancestors.
    pub fn inherit(&mut self, parent: usize, ancestors: &Self) {
        self.0.resize(self.0.len().max(ancestors.0.len()).max(parent / 64 + 1), 0);
        self.0.iter_mut().zip(&ancestors.0).for_each(|(own, other)| *own |= other);
        self.0[parent / 64] |= 1 << (parent % 64);
    }
}
