//! Follows a script's data without any row, for its column lineage, and to learn whether it holds state.
//!
//! It runs the script on sets of sources in the place of values. Variables and output fields are followed from statement
//! to statement, and a function is followed anew for each call. A container is known by the place that makes it, and
//! keeps all that was ever put into it. Loops, and the hooks as a whole, go round until nothing gains a source.

mod expressions;
mod heap;
mod statements;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use self::heap::{Heap, Known};
use self::statements::{Frame, Variables};
use super::Script;
use super::hooks::{SETUP, TEARDOWN};
use crate::job::RUN;
use crate::script::compile::Task;

/// Past this much work, every input is taken to reach every output.
const MAX_STEPS: usize = 3_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// Of the node's rows.
    Column(String),
    /// A lookup table, by its position, and a field of it.
    Table(usize, usize),
    Entry(String),
    /// The clock, chance, or a sequence.
    Moment,
}

/// From the most direct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Influence {
    Copied,
    Computed,
    /// Over several rows.
    Gathered,
    Steering,
}

/// Each source by its position, with how it counts and whether a digest hides it.
pub(crate) type Uses = BTreeSet<(usize, Influence, bool)>;

#[derive(Debug, Default)]
pub(crate) struct DataFlow {
    pub sources: Vec<Source>,
    /// For each column that the node makes.
    pub columns: Vec<Uses>,
    /// What decides which rows there are, and what decides the groups.
    pub rows: Uses,
    pub groups: Uses,
    /// The entries of the dictionary that it writes.
    pub entries: BTreeMap<String, Uses>,
    pub(super) state: Option<String>,
}

struct Follower<'f> {
    script: &'f Script,
    sources: indexmap::IndexSet<Source>,
    /// `None` where no row comes.
    variables: Option<Variables>,
    heap: Heap,
    /// The conditions around the current statement.
    steering: Uses,
    frames: Vec<Frame>,
    /// The calls that lead here, each by its routine and by a hash of the way to it.
    calls: Vec<(usize, u64)>,
    /// For a routine that calls itself: what it is given, and what it gives.
    recursions: HashMap<usize, (Vec<Known>, Known)>,
    /// While a handler may take over, an assignment may not have happened, and what is read may be why it did.
    attempts: Vec<Uses>,
    /// Whether a row is being worked on, and the top-level variables that rows have assigned.
    is_in_rows: bool,
    assigned: BTreeSet<usize>,
    flow: DataFlow,
    /// For each stream and each of its fields.
    made: Vec<Vec<Uses>>,
    steps: usize,
}

pub(super) fn follow(script: &Script) -> DataFlow {
    let (sources, steering, frames, calls, recursions, attempts, assigned, flow) = Default::default();
    let made = script.streams().iter().map(|record| vec![Uses::new(); record.fields.len()]).collect();
    let (variables, heap) = (None, Heap::default());
    let mut follower = Follower {
        script,
        sources,
        variables,
        heap,
        steering,
        frames,
        calls,
        recursions,
        attempts,
        is_in_rows: false,
        assigned,
        flow,
        made,
        steps: 0,
    };
    let mut version = None;
    while version.replace(follower.heap.version) != Some(follower.heap.version) && !follower.is_exhausted() {
        follower.whole_run();
    }
    follower.conclude()
}

impl Follower<'_> {
    fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    fn source(&mut self, source: Source, influence: Influence) -> Known {
        Known::of(Uses::from([(self.sources.insert_full(source).0, influence, false)]))
    }

    /// Keeps the first reason.
    fn holds_state(&mut self, why: impl FnOnce() -> String) {
        self.flow.state.get_or_insert_with(why);
    }

    fn whole_run(&mut self) {
        (self.variables, self.is_in_rows) = (Some(Variables::new(self.script)), false);
        self.call(self.script.tree.setup, Vec::new(), 0);
        SETUP.into_iter().for_each(|name| drop(self.hook(name, Vec::new())));
        self.is_in_rows = true;
        self.repeat(|this| {
            this.one_round();
            this.carry();
        });
        TEARDOWN.into_iter().for_each(|name| drop(self.hook(name, Vec::new())));
    }

    /// One row, or one group.
    fn one_round(&mut self) {
        self.reset_outputs();
        match &self.script.task {
            Task::Transform(_) => self.emitting("transform", Vec::new()),
            Task::Generate(_) => self.emitting("generate", Vec::new()),
            Task::Filter => drop(self.deciding("filter", Vec::new())),
            Task::Partition => drop(self.deciding("getOutputPort", Vec::new())),
            Task::Value => drop(self.hook("getValue", Vec::new())),
            Task::Normalize => {
                let count = self.deciding("count", Vec::new());
                self.repeat(|this| this.emitting("transform", vec![count.clone()]));
                self.hook("clean", Vec::new());
            }
            Task::Denormalize(_) => {
                self.repeat(|this| {
                    this.hook("append", Vec::new());
                    this.carry();
                });
                self.emitting("transform", Vec::new());
                self.hook("clean", Vec::new());
            }
            Task::Rollup { .. } => {
                let accumulator = self.heap.accumulator();
                let counted = || vec![Known::default(), accumulator.clone()];
                self.hook("initGroup", vec![accumulator.clone()]);
                self.repeat(|this| {
                    this.deciding("updateGroup", vec![accumulator.clone()]);
                    this.repeat(|this| this.emitting("updateTransform", counted()));
                    this.carry();
                });
                self.reset_outputs();
                self.deciding("finishGroup", vec![accumulator.clone()]);
                self.repeat(|this| this.emitting("transform", counted()));
            }
        }
    }

    fn hook(&mut self, name: &str, arguments: Vec<Known>) -> Known {
        let Some(hook) = self.script.tree.hooks.get(name) else { return Known::default() };
        // A hook that always fails must not hide those after it.
        let before = self.variables.clone();
        let mut result = Known::default();
        match hook.on_error {
            None => result = self.call(hook.routine, arguments, 0),
            Some(handler) => self.attempt(
                |this| this.call(hook.routine, arguments.clone(), 0),
                |this, error| {
                    this.call(handler, [error.clone(), error].into_iter().chain(arguments.clone()).collect(), 0)
                },
                &mut result,
            ),
        }
        self.variables = self.variables.take().or(before);
        result
    }

    /// A hook whose result decides which rows there are.
    fn deciding(&mut self, name: &str, arguments: Vec<Known>) -> Known {
        let result = self.hook(name, arguments);
        self.flow.rows.extend(self.heap.all_of(&result, Influence::Steering));
        result
    }

    fn emitting(&mut self, name: &str, arguments: Vec<Known>) {
        self.deciding(name, arguments);
        for output in 0..self.script.outputs.len() {
            for field in 0..self.made[output].len() {
                let value = self.output_field(output, field);
                self.made[output][field].extend(self.heap.all_of(&value, Influence::Copied));
            }
        }
    }

    fn conclude(mut self) -> DataFlow {
        let script = self.script;
        if self.is_exhausted() {
            let read: Vec<Source> =
                script.tree.reads.iter().map(|&read| Source::Column(script.column_name(read))).collect();
            let fields = |(table, count)| (0..count).map(move |field| Source::Table(table, field));
            let tables = script.lookups().iter().map(|lookup| lookup.record.fields.len()).enumerate().flat_map(fields);
            self.sources.extend(
                read.into_iter()
                    .chain(tables)
                    .chain(script.tree.entries.iter().map(|entry| Source::Entry(entry.name.clone()))),
            );
            let all: Uses = (0..self.sources.len()).map(|source| (source, Influence::Computed, false)).collect();
            self.made.iter_mut().flatten().chain([&mut self.flow.rows]).for_each(|uses| uses.clone_from(&all));
            self.flow.entries = script.tree.entries.iter().map(|entry| (entry.name.clone(), all.clone())).collect();
            self.holds_state(|| "the script is too large to tell whether it holds state".to_owned());
        }
        let keys: Vec<String> = match &script.task {
            Task::Rollup { unsorted: Some((key, _)), .. } => {
                key.iter().map(|&field| script.column_name((0, field))).collect()
            }
            _ => Vec::from_iter(script.reads_runs().then(|| RUN.to_owned())),
        };
        for key in keys {
            let key = self.source(Source::Column(key), Influence::Steering);
            self.flow.groups.extend(key.uses.iter());
        }
        if let Some(entry) = self.flow.entries.keys().next().cloned() {
            self.holds_state(|| format!("it writes `dictionary.{entry}`"));
        }
        match script.task {
            Task::Rollup { .. } | Task::Denormalize(_) => {
                self.flow.state = Some("it gathers groups of rows".to_owned())
            }
            Task::Generate(None) => self.holds_state(|| "it decides when to stop".to_owned()),
            _ => {}
        }
        let mut columns: Vec<Uses> =
            self.made.into_iter().flat_map(|fields| fields.into_iter().chain([Uses::new()])).collect();
        if script.chooses() {
            columns.push(std::mem::take(&mut self.flow.rows));
        }
        DataFlow { sources: self.sources.into_iter().collect(), columns, ..self.flow }
    }
}
