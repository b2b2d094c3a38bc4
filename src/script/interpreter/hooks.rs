//! Which functions of a script each kind of node calls, in what order, and what it makes of their results.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Int32Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use indexmap::IndexMap;

use super::Script;
use super::columns::Reader;
use super::machine::{Machine, message_of, placed};
use super::node::with_ports;
use super::tree::Hook;
use super::world::World;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::job::RUN;
use crate::script::call::{ALL, SKIP, STOP, check_route};
use crate::script::compile::{Routing, Task};
use crate::script::datum::{Datum, Key, Map, MapKind, Row};
use crate::script::library::Patterns;
use crate::script::syntax::{Style, Syntax};
use crate::script::types::Type;
use crate::script::value::Value;

pub(super) const SETUP: [&str; 2] = ["init", "preExecute"];
pub(super) const TEARDOWN: [&str; 2] = ["postExecute", "finished"];

/// Where a machine gets its rows, and leaves those that it makes.
pub(crate) trait Channel {
    /// Asking also says that the batch before is done. `None` is the end of the input.
    fn receive(&mut self) -> Result<Option<RecordBatch>>;
    fn send(&mut self, batch: RecordBatch) -> Result<()>;
    fn log(&mut self, line: String);
    /// Fails once nobody waits for the rows.
    fn check_wanted(&self) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub name: &'static str,
    pub arguments: usize,
    pub is_needed: bool,
}

pub(super) fn of(task: &Task) -> impl Iterator<Item = Wanted> {
    let own: &[(&str, usize, bool)] = match task {
        Task::Transform(_) => &[("transform", 0, true)],
        Task::Generate(_) => &[("generate", 0, true)],
        Task::Normalize => &[("count", 0, true), ("transform", 1, true), ("clean", 0, false)],
        Task::Denormalize(_) => &[("append", 0, true), ("transform", 0, true), ("clean", 0, false)],
        Task::Rollup { .. } => &[
            ("initGroup", 1, false),
            ("updateGroup", 1, true),
            ("updateTransform", 2, false),
            ("finishGroup", 1, false),
            ("transform", 2, false),
        ],
        Task::Filter => &[("filter", 0, true)],
        Task::Partition => &[("getOutputPort", 0, true)],
        Task::Value => &[("getValue", 0, true)],
    };
    let common = SETUP.into_iter().chain(TEARDOWN).chain(["getMessage"]).map(|name| (name, 1, false));
    own.iter().copied().chain(common).map(|(name, arguments, is_needed)| Wanted { name, arguments, is_needed })
}

impl Script {
    /// Runs until the channel ends. The thread needs a deep stack.
    pub fn run(&self, world: &World, channel: &mut dyn Channel) -> Result<()> {
        let patterns = self.patterns();
        let mut run = Run::start(Machine::new(self, world, &patterns, channel)?)?;
        while !run.has_stopped
            && let Some(batch) = run.machine.channel.receive()?
        {
            run.batch(&batch)?;
        }
        run.finish()
    }

    pub(in crate::script) fn value(&self) -> Result<String> {
        let (patterns, world, mut channel) = (self.patterns(), World::default(), Unconnected);
        let value = Run::start(Machine::new(self, &world, &patterns, &mut channel)?)?
            .call("getValue", Vec::new())?
            .unwrap_or_default();
        let style = Style {
            syntax: if value.single_type().is_some() { self.style.syntax } else { Syntax::Ctl2 },
            ..self.style
        };
        placed(value.to_text(style), &self.span).map(Into::into)
    }

    fn patterns(&self) -> Vec<Patterns> {
        (0..self.tree.call_sites).map(|_| Patterns::default()).collect()
    }
}

struct Unconnected;

impl Channel for Unconnected {
    fn receive(&mut self) -> Result<Option<RecordBatch>> {
        Ok(None)
    }

    fn send(&mut self, _: RecordBatch) -> Result<()> {
        Err(Error::internal("the value of a parameter has made rows"))
    }

    fn log(&mut self, _: String) {}

    fn check_wanted(&self) -> Result<()> {
        Ok(())
    }
}

type OpenGroups = IndexMap<(Vec<Key>, usize), (Datum, Vec<Vec<Datum>>)>;

struct Run<'m> {
    machine: Machine<'m>,
    script: &'m Script,
    /// The node's own hooks, which are found by their names for each row.
    hooks: Vec<(&'static str, Hook)>,
    ports: Vec<usize>,
    /// The run of rows that is being gathered.
    current: Option<Group>,
    /// The groups of an unsorted rollup, each with its first row. A row whose null key equals no other has its number.
    groups: OpenGroups,
    has_stopped: bool,
}

struct Group {
    run: i64,
    rows: u64,
    accumulator: Datum,
}

impl<'m> Run<'m> {
    fn start(mut machine: Machine<'m>) -> Result<Self> {
        let script = machine.script;
        machine.call(script.tree.setup, Vec::new(), &[], &script.span)?;
        let hooks =
            of(&script.task).filter_map(|wanted| Some((wanted.name, *script.tree.hooks.get(wanted.name)?))).collect();
        let ports: Vec<usize> = script.outputs.iter().map(|(port, _)| *port).collect();
        let count = Datum::count(ports.len());
        let mut run =
            Self { machine, script, hooks, ports, current: None, groups: IndexMap::new(), has_stopped: false };
        for name in SETUP {
            if let Some(Datum::Boolean(false)) = run.call(name, vec![count.clone()])? {
                return run.fail(name, format!("`{name}` returned false"));
            }
        }
        Ok(run)
    }

    fn finish(mut self) -> Result<()> {
        self.machine.begin_row();
        self.end_group()?;
        for (accumulator, first_row) in std::mem::take(&mut self.groups).into_values() {
            self.machine.inputs = first_row;
            self.machine.begin_row();
            self.finish_rollup(&accumulator)?;
        }
        self.machine.inputs.clear();
        self.machine.begin_row();
        TEARDOWN.into_iter().try_for_each(|name| self.call(name, Vec::new()).map(drop))?;
        self.machine.store_entries()?;
        self.machine.send()
    }

    fn hook(&self, name: &str) -> Option<Hook> {
        self.hooks.iter().find(|(known, _)| *known == name).map(|(_, hook)| *hook)
    }

    fn span(&self, name: &str) -> &'m Span {
        self.hook(name).map_or(&self.script.span, |hook| &self.script.tree.routines[hook.routine].span)
    }

    /// `None` if the script has no such function.
    fn call(&mut self, name: &str, arguments: Vec<Datum>) -> Result<Option<Datum>> {
        let Some(Hook { routine, on_error }) = self.hook(name) else { return Ok(None) };
        let (span, again) =
            (&self.script.tree.routines[routine].span, on_error.map(|handler| (handler, arguments.clone())));
        match (self.machine.call(routine, arguments, &[], span), again) {
            (Err(error), Some((handler, arguments))) if error.kind() == ErrorKind::Data => {
                let told = [Datum::text(message_of(&error)), Datum::text(error.to_string())];
                self.machine.call(handler, told.into_iter().chain(arguments).collect(), &[], span).map(Some)
            }
            (outcome, _) => outcome.map(Some),
        }
    }

    /// With what the script's `getMessage` has to add.
    fn fail<T>(&mut self, name: &str, cause: String) -> Result<T> {
        let message = self.call("getMessage", Vec::new())?.filter(|message| !message.is_null());
        let more =
            message.map(|message| format!(": {}", message.value().spelled(self.script.style))).unwrap_or_default();
        placed(Err(cause + &more), self.span(name))
    }

    fn number(&mut self, name: &str, arguments: Vec<Datum>) -> Result<Option<i32>> {
        match self.call(name, arguments)? {
            Some(Datum::Integer(number)) => Ok(Some(number)),
            Some(other) => match placed(
                other.stored(Type::Integer, &|| format!("the result of `{name}`"), Syntax::Ctl2.into()),
                self.span(name),
            )? {
                Datum::Integer(number) => Ok(Some(number)),
                _ => Ok(None),
            },
            None => placed(Err(format!("the script has no function `{name}`")), &self.script.span),
        }
    }

    /// A missing hook counts as true.
    fn agrees(&mut self, name: &str, accumulator: &Datum) -> Result<bool> {
        let answer = self.call(name, vec![accumulator.clone()])?;
        placed(answer.map_or(Ok(true), |answer| answer.is_true(self.script.style.syntax)), self.span(name))
    }

    fn reset_outputs(&self) {
        self.machine.outputs.iter().for_each(|row| row.reset());
    }

    /// Calls a hook, and sends the records where its result says. Gives that result.
    fn emit(&mut self, name: &str, arguments: Vec<Datum>) -> Result<i32> {
        let code = match (self.number(name, arguments)?, &self.script.task) {
            (Some(STOP), Task::Generate(None)) => return Ok(STOP),
            (Some(SKIP), Task::Rollup { .. }) => return Ok(SKIP),
            (Some(code @ ..0), _) if self.script.error_actions.goes_on(code) => return Ok(code),
            (Some(SKIP), _) => {
                return self
                    .fail(name, "the transform returned SKIP, which `errorActions` makes stop the graph".to_owned());
            }
            (Some(0..), Task::Transform(Routing::Single) | Task::Normalize | Task::Denormalize(_)) => {
                Value::Whole(ALL.into())
            }
            (code, _) => code.map_or(Value::Null, |code| Value::Whole(code.into())),
        };
        let code = match (check_route(&code, &self.ports), code) {
            (Ok(()), Value::Whole(code)) => code as i32,
            (outcome, _) => return self.fail(name, outcome.err().unwrap_or_default()),
        };
        let (Machine { emitted, outputs, .. }, ports) = (&mut self.machine, &self.ports);
        let record_for = |stream: usize| {
            outputs.get(stream).filter(|_| code == ALL || ports[stream] == code as usize).map(|row| &**row)
        };
        if let Err(cause) = emitted.add(record_for) {
            return placed(Err(cause), self.span(name));
        }
        if self.machine.emitted.is_full() {
            self.machine.send()?;
        }
        Ok(code)
    }

    fn batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let (script, mut chosen) = (self.script, Vec::new());
        let column = |name: &str| {
            batch.column_by_name(name).ok_or_else(|| Error::internal(format!("a script's input lacks `{name}`")))
        };
        let columns: Vec<_> = script
            .tree
            .reads
            .iter()
            .map(|&(input, field)| {
                Ok((
                    (input, field),
                    Reader::of(column(&script.column_name((input, field)))?, &script.inputs[input].0.fields[field]),
                ))
            })
            .collect::<Result<_>>()?;
        let runs = script.reads_runs().then(|| column(RUN)).transpose()?.map(|runs| runs.as_primitive::<Int64Type>());
        for row in 0..batch.num_rows() {
            self.machine.begin_row();
            let run = runs.map_or(0, |runs| runs.value(row));
            // A group ends while its last row is still the input.
            if self.current.as_ref().is_some_and(|group| {
                group.run != run || matches!(script.task, Task::Denormalize(Some((size, _))) if size == group.rows)
            }) {
                self.end_group()?;
            }
            if self.machine.inputs.is_empty() {
                self.machine.inputs =
                    script.inputs.iter().map(|(record, _)| vec![Datum::NULL; record.fields.len()]).collect();
            }
            for ((input, field), reader) in &columns {
                reader.read(row, &mut self.machine.inputs[*input][*field]).map_err(Error::data)?;
            }
            chosen.extend(self.row(run)?);
            if self.has_stopped {
                break;
            }
        }
        if script.chooses() {
            self.machine.channel.send(with_ports(batch, Arc::new(Int32Array::from(chosen)))?)
        } else {
            self.machine.send()
        }
    }

    /// Gives the port, if the node only chooses one.
    fn row(&mut self, run: i64) -> Result<Option<i32>> {
        match &self.script.task {
            Task::Transform(_) => {
                self.reset_outputs();
                self.emit("transform", Vec::new())?;
            }
            Task::Generate(count) => {
                self.reset_outputs();
                self.has_stopped = self.emit("generate", Vec::new())? == STOP && count.is_none();
            }
            Task::Normalize => self.normalize()?,
            Task::Denormalize(_) => {
                if self.current.is_none() {
                    self.reset_outputs();
                }
                self.current.get_or_insert(Group { run, rows: 0, accumulator: Datum::NULL }).rows += 1;
                if let Some(code) = self
                    .number("append", Vec::new())?
                    .filter(|&code| code < 0 && !self.script.error_actions.goes_on(code))
                {
                    return self.fail("append", format!("`append` returned {code}, which stops the graph"));
                }
            }
            Task::Rollup { unsorted, .. } => self.roll_up(run, unsorted.as_ref())?,
            Task::Filter => return self.agrees("filter", &Datum::NULL).map(|holds| Some((!holds).into())),
            Task::Partition => match self.number("getOutputPort", Vec::new())? {
                Some(port) if self.ports.contains(&(port as usize)) => return Ok(Some(port)),
                port => {
                    let port = port.map_or_else(|| "null".to_owned(), |port| port.to_string());
                    return self.fail(
                        "getOutputPort",
                        format!("`getOutputPort` returned {port}, which is not a connected port"),
                    );
                }
            },
            Task::Value => {}
        }
        Ok(None)
    }

    fn normalize(&mut self) -> Result<()> {
        let count = match self.number("count", Vec::new())? {
            Some(count) if count >= 0 || self.script.error_actions.goes_on(count) => count,
            Some(code) => return self.fail("count", format!("`count` returned {code}, which stops the graph")),
            None => return self.fail("count", "`count` returned null".to_owned()),
        };
        for index in 0..count {
            self.reset_outputs();
            self.emit("transform", vec![Datum::Integer(index)])?;
        }
        self.call("clean", Vec::new()).map(drop)
    }

    fn end_group(&mut self) -> Result<()> {
        match (self.current.take(), &self.script.task) {
            (None, _) => Ok(()),
            (Some(group), Task::Rollup { .. }) => self.finish_rollup(&group.accumulator),
            (Some(Group { rows, .. }), Task::Denormalize(Some((size, false)))) if rows < *size => {
                let error = Error::data(format!("the last group has {rows} of {size} records"));
                Err(error.with_hint("allow it with incompleteGroupAllowed=\"true\"").at(&self.script.span))
            }
            _ => self.emit("transform", Vec::new()).and_then(|_| self.call("clean", Vec::new())).map(drop),
        }
    }

    fn roll_up(&mut self, run: i64, unsorted: Option<&(Vec<usize>, bool)>) -> Result<()> {
        let key = unsorted.map(|(fields, nulls_equal)| {
            let key: Vec<Key> =
                fields.iter().map(|&field| Key::of_value(self.machine.inputs[0][field].value())).collect();
            let is_alone = !nulls_equal && key.contains(&Key::Null);
            (key, if is_alone { self.groups.len() } else { 0 })
        });
        let known = key.as_ref().map_or(self.current.as_ref().map(|group| &group.accumulator), |key| {
            self.groups.get(key).map(|group| &group.0)
        });
        let accumulator = match known {
            Some(accumulator) => accumulator.clone(),
            None => self.begin_rollup(run, key)?,
        };
        if self.agrees("updateGroup", &accumulator)? { self.emit_all("updateTransform", &accumulator) } else { Ok(()) }
    }

    fn begin_rollup(&mut self, run: i64, key: Option<(Vec<Key>, usize)>) -> Result<Datum> {
        let accumulator = match &self.script.task {
            Task::Rollup { accumulator: Some(record), .. } => Datum::Record(Row::empty(record)),
            _ => Datum::Map(Map::new(MapKind::Object, None, None)),
        };
        match key {
            Some(key) => drop(self.groups.insert(key, (accumulator.clone(), self.machine.inputs.clone()))),
            None => self.current = Some(Group { run, rows: 0, accumulator: accumulator.clone() }),
        }
        self.call("initGroup", vec![accumulator.clone()]).map(|_| accumulator)
    }

    fn finish_rollup(&mut self, accumulator: &Datum) -> Result<()> {
        let has_ending = self.hook("finishGroup").or(self.hook("transform")).is_some();
        if has_ending && self.agrees("finishGroup", accumulator)? {
            self.emit_all("transform", accumulator)
        } else {
            Ok(())
        }
    }

    /// The limit on passes ends a hook that never returns `SKIP`.
    fn emit_all(&mut self, name: &str, accumulator: &Datum) -> Result<()> {
        for counter in 0..i32::MAX {
            self.reset_outputs();
            if self.emit(name, vec![Datum::Integer(counter), accumulator.clone()])? == SKIP {
                break;
            }
        }
        Ok(())
    }
}
