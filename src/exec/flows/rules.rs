//! Runs the rules of a step: as a plan if they have one, and otherwise in the interpreter.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::SchemaRef;
use indexmap::IndexSet;

use super::chain::Chain;
use super::groups::Group;
use super::message::{Message, Output};
use super::shares::share_out;
use super::sinks::write_line;
use super::{codec, session};
use crate::connect::database::{Answer, Argument, Statements};
use crate::connect::stream::{Content, Control};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Environment;
use crate::operator::batch_of;
use crate::planner::flows::RulePlan;
use crate::project::flows::{Policy, RuleStep};
use crate::script::item::{Extracted, Item, json};
use crate::script::rules::{Database, FAILED, Host, Lowered};

/// An event whose look-ups depend on each other is run again for each. After so many rounds it waits for them instead.
const MOST_ROUNDS: usize = 8;

/// What the rules run on once.
#[derive(Clone, Copy)]
enum Task<'t> {
    One(&'t Message),
    Group(&'t Group),
}

impl Task<'_> {
    fn fail(self, error: Error, output: &mut Output) {
        match self {
            Self::One(message) => output.failures.push(message.failed(error)),
            Self::Group(group) => output.failures.extend(group.failed(&error)),
        }
    }
}

pub(super) struct RulesStep<'p> {
    pub definition: &'p RuleStep,
    pub plan: &'p RulePlan,
    pub cache: Item,
    threads: usize,
    chain: Option<(Chain, SchemaRef)>,
    control: &'p Arc<Control>,
    /// Otherwise the first bad event stops the flow, and the rest need not run.
    has_error_step: bool,
}

/// Bodies, one a line.
pub(super) struct Lines {
    pub text: Vec<u8>,
    pub count: usize,
}

/// The step's way to its database.
pub(super) struct Link<'l> {
    pub statements: &'l mut Statements,
    pub policy: Policy,
}

/// For rules that call no statement.
pub(super) fn no_database(_: usize, _: Vec<Item>) -> Result<Item> {
    Err(Error::internal("these rules have no database"))
}

impl<'p> RulesStep<'p> {
    pub fn new(
        definition: &'p RuleStep,
        plan: &'p RulePlan,
        has_error_step: bool,
        environment: &Environment,
        control: &'p Arc<Control>,
    ) -> Result<Self> {
        let compile = |Lowered { plan, .. }: &Lowered| {
            let scan = std::iter::successors(Some(plan), |node| node.inputs().first().copied()).last().unwrap_or(plan);
            Chain::of(plan, &session(environment)).map(|chain| (chain, Arc::clone(scan.schema().inner())))
        };
        let chain = plan.lowered.as_ref().ok().map(compile).transpose()?;
        Ok(Self {
            definition,
            plan,
            cache: Item::Missing,
            threads: environment.sessions.threads,
            chain,
            control,
            has_error_step,
        })
    }

    pub fn apply(&mut self, messages: Vec<Message>, link: Option<Link<'_>>) -> Result<Output> {
        match (&self.plan.lowered, &self.chain) {
            (Ok(lowered), Some((chain, schema))) => {
                Output::in_parallel(messages, self.threads, |messages| self.by_plan(lowered, chain, schema, messages))
            }
            _ => self.interpret(messages.iter().map(Task::One).collect(), link),
        }
    }

    /// Gives nothing unless the plan alone makes at most a body of each, with no key, header or route.
    pub fn apply_to_lines(&self, bodies: Vec<&[u8]>) -> Option<Lines> {
        let (lowered, (chain, schema)) = self.plan.lowered.as_ref().ok().zip(self.chain.as_ref())?;
        let work = |bodies: &[&[u8]]| {
            let Extracted { columns, faults, .. } = lowered.paths.extract(bodies.iter().copied().map(Some), false);
            let [made, parts, failed] = evaluate(chain, schema, columns, bodies.len())?;
            let text = Vec::with_capacity(made.value_data().len() + made.len());
            let mut lines = Lines { text, count: made.len() - made.null_count() };
            let is_plain = faults.is_empty()
                && [parts, failed].iter().all(|column| column.null_count() == column.len())
                && made
                    .iter()
                    .flatten()
                    .all(|body| body != FAILED && write_line(Some(body.as_bytes()), &mut lines.text).is_ok());
            Ok(is_plain.then_some(lines))
        };
        // The steps will meet an error again, and report it.
        let shares = lowered.parts.is_empty().then(|| share_out(bodies, self.threads, work))?.ok()?;
        let shares: Vec<Lines> = shares.into_iter().collect::<Option<_>>()?;
        let text = Vec::from_iter(shares.iter().map(|share| &share.text[..])).concat();
        Some(Lines { text, count: shares.iter().map(|share| share.count).sum() })
    }

    pub fn apply_to_groups(&mut self, groups: &[Group], link: Option<Link<'_>>) -> Result<Output> {
        self.interpret(groups.iter().map(Task::Group).collect(), link)
    }

    fn by_plan(&self, lowered: &Lowered, chain: &Chain, schema: &SchemaRef, messages: &[Message]) -> Result<Output> {
        let bodies = messages.iter().map(|message| message.content.body.as_deref());
        let mut is_odd: Vec<bool> = bodies.clone().map(|body| body.is_none()).collect();
        let Extracted { mut columns, faults, .. } = lowered.paths.extract(bodies, false);
        faults.iter().for_each(|(row, _)| is_odd[*row] = true);
        for name in &lowered.parts {
            let cell = |(message, is_odd): (&Message, &mut bool)| match codec::part(message, name) {
                Item::Missing => None,
                part => json::to_string(&part).inspect_err(|_| *is_odd = true).ok(),
            };
            columns.push(messages.iter().zip(&mut is_odd).map(cell).collect());
        }
        let [bodies, parts, failed] = evaluate(chain, schema, columns, messages.len())?;
        let (text, ends) = (Bytes::copy_from_slice(bodies.value_data()), bodies.value_offsets());
        let (mut output, mut host) =
            (Output { messages: Vec::with_capacity(messages.len()), failures: Vec::new() }, Host::default());
        for (row, message) in messages.iter().enumerate() {
            let made = || {
                let body = if bodies.is_valid(row) {
                    text.slice(ends[row] as usize..ends[row + 1] as usize)
                } else {
                    "{}".into()
                };
                let made =
                    (body != FAILED).then(|| message.with(Content { body: Some(body), ..Content::default() }))?;
                if parts.is_valid(row) {
                    codec::with_parts(made, &json::parse(parts.value(row)).ok()?).ok()
                } else {
                    Some(made)
                }
            };
            let is_sound = !is_odd[row] && failed.is_null(row);
            if is_sound && bodies.is_null(row) && (parts.is_null(row) || parts.value(row) == "{}") {
                continue;
            }
            match is_sound.then(made).flatten() {
                Some(made) => output.messages.push(made),
                None => _ = self.run(Task::One(message), &mut host, &mut no_database, &mut output)?,
            }
        }
        Ok(output)
    }

    fn interpret(&mut self, tasks: Vec<Task<'_>>, mut link: Option<Link<'_>>) -> Result<Output> {
        let mut is_ordered = self.plan.rules.uses_cache;
        if let Some(link) = link.as_mut().filter(|_| !tasks.is_empty()) {
            self.plan.called().try_for_each(|own| link.statements.check(own).map(|writes| is_ordered |= writes))?;
        }
        match link {
            link if is_ordered => self.in_order(&tasks, link),
            Some(link) => self.with_lookups(&tasks, link),
            None => Output::in_parallel(tasks, self.threads, |tasks| {
                let (mut output, mut host) = (Output::default(), Host::default());
                for task in tasks {
                    if !self.run(*task, &mut host, &mut no_database, &mut output)? && !self.has_error_step {
                        break;
                    }
                }
                Ok(output)
            }),
        }
    }

    fn in_order(&mut self, tasks: &[Task<'_>], mut link: Option<Link<'_>>) -> Result<Output> {
        let (mut output, mut host) = (Output::default(), Host::with_cache(std::mem::take(&mut self.cache)));
        for task in tasks {
            let mut call = |statement, values: Vec<Item>| match &mut link {
                Some(link) => self.call(link, statement, &arguments(&values)?),
                None => no_database(statement, values),
            };
            let earlier = output.messages.len();
            let mut is_good = self.run(*task, &mut host, &mut call, &mut output)?;
            if let Some(link) = &mut link {
                if is_good && let Err(error) = link.statements.check_event()? {
                    output.messages.truncate(earlier);
                    task.fail(error, &mut output);
                    is_good = false;
                }
                link.statements.end_event(is_good);
            }
            if !is_good && !self.has_error_step {
                break;
            }
        }
        self.cache = host.cache;
        Ok(output)
    }

    /// Runs each event up to its first look-up that has no answer yet, asks for all of those together, and starts again.
    fn with_lookups(&self, tasks: &[Task<'_>], mut link: Link<'_>) -> Result<Output> {
        let (mut done, mut known, mut host) =
            (Vec::from_iter(tasks.iter().map(|_| None)), HashMap::new(), Host::default());
        for round in 0..=MOST_ROUNDS {
            let mut wanted = IndexSet::new();
            for (task, done) in tasks.iter().zip(&mut done).filter(|(_, done)| done.is_none()) {
                let mut call = |statement, values: Vec<Item>| match (statement, arguments(&values)?) {
                    key if let Some(answer) = known.get(&key) => Result::clone(answer),
                    key if round == MOST_ROUNDS => self.call(&mut link, statement, &key.1),
                    key => {
                        wanted.insert(key);
                        Err(Error::new(ErrorKind::NotFound, "the answer has not come yet"))
                    }
                };
                let mut output = Output::default();
                match self.run(*task, &mut host, &mut call, &mut output) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Ok(false) if !self.has_error_step => {
                        *done = Some(output);
                        break;
                    }
                    outcome => *done = outcome.map(|_| Some(output))?,
                }
            }
            let calls: Vec<_> =
                wanted.iter().map(|(statement, values)| (&self.plan.statements[*statement], &values[..])).collect();
            let answers = link.statements.run(&calls, link.policy, self.control)?;
            known.extend(wanted.into_iter().zip(answers.into_iter().map(parsed)));
        }
        let mut output = Output::default();
        done.into_iter().flatten().for_each(|own| output.append(own));
        Ok(output)
    }

    fn call(&self, link: &mut Link<'_>, statement: usize, values: &[Argument]) -> Result<Item> {
        let mut answers =
            link.statements.run(&[(&self.plan.statements[statement], values)], link.policy, self.control)?;
        parsed(answers.swap_remove(0))
    }

    /// Tells whether the task was good. An error is not the task's own.
    fn run(&self, task: Task<'_>, host: &mut Host, database: &mut Database<'_>, output: &mut Output) -> Result<bool> {
        self.control.check_patience()?;
        let rules = &self.plan.rules;
        let (given, latest) = match task {
            Task::One(message) => (codec::decode(message, self.definition.input, rules.reads_parts), message),
            Task::Group(group) => (Ok(group.given()), group.latest()),
        };
        let made = given.and_then(|given| rules.run(&given, host, database)).and_then(|made| {
            codec::encode(&made, self.definition.output, latest)
                .map_err(|cause| Error::data(format!("the output: {cause}")))
        });
        let is_good = made.is_ok();
        match (made, task) {
            (Err(error), _) if error.kind() != ErrorKind::Data => return Err(error),
            (Err(error), _) => task.fail(error, output),
            (Ok(made), Task::One(_)) => output.messages.extend(made),
            (Ok(made), Task::Group(group)) => {
                output.messages.extend(made.into_iter().map(|own| group.standing_for(own)))
            }
        }
        Ok(is_good)
    }
}

/// Gives each row's body, its other parts, and whether it has failed.
fn evaluate(chain: &Chain, schema: &SchemaRef, columns: Vec<StringArray>, rows: usize) -> Result<[StringArray; 3]> {
    let columns = columns.into_iter().map(|column| Arc::new(column) as ArrayRef).collect();
    let (result, _) = chain.run(batch_of(schema, columns, rows)?)?;
    Ok([0, 1, 2].map(|column| result.column(column).as_string().clone()))
}

fn arguments(values: &[Item]) -> Result<Vec<Argument>> {
    let argument = |value: &Item| match value.scalar() {
        Item::Missing | Item::Null => Ok(Argument::Null),
        Item::Boolean(value) => Ok(Argument::Boolean(*value)),
        Item::Number(text) => Ok(Argument::Number(text.to_string())),
        Item::Text(text) => Ok(Argument::Text(text.to_string())),
        list @ Item::List(_) => Ok(Argument::Array(json::to_string(list)?, array_literal(list)?)),
        other => json::to_string(other).map(Argument::Json),
    };
    values.iter().map(argument).collect::<Result<_, String>>().map_err(Error::data)
}

fn array_literal(array: &Item) -> Result<String, String> {
    let cell = |item: &Item| match item {
        Item::Null => Ok("NULL".to_owned()),
        Item::List(_) => array_literal(item),
        _ => Ok(format!("\"{}\"", item.to_text()?.replace('\\', r"\\").replace('"', "\\\""))),
    };
    Ok(format!("{{{}}}", array.items().iter().map(cell).collect::<Result<Vec<_>, String>>()?.join(",")))
}

fn parsed(answer: Answer) -> Result<Item> {
    Ok(match json::parse(&answer?).map_err(Error::data)? {
        rows @ Item::List(_) => Item::list(rows.items().iter().cloned().map(Item::into_row).collect()),
        count => count,
    })
}
