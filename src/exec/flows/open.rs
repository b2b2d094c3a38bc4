//! Connects the steps of a flow to what lies outside, and gives them their stored state.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use super::groups::Groups;
use super::rules::RulesStep;
use super::sinks::{SampleSink, Sink};
use super::sql::SqlStep;
use super::steps::{RulesWorker, Steps, Worker};
use super::table::TableSink;
use super::{Sample, state};
use crate::connect::connections::Connection;
use crate::connect::database::Statements;
use crate::connect::stream::file::{FileSink, FileSource};
use crate::connect::stream::kafka::Properties;
use crate::connect::stream::{Control, Feed, News, Positions, Source};
use crate::error::{At, Error, ErrorKind, Result, Secrets};
use crate::exec::Environment;
use crate::operator::RowCounts;
use crate::planner::flows::{FlowPlan, RulePlan, StepPlan};
use crate::project::flows::{Action, Database, Endpoint, RuleStep, Settings, Step, no_preset};
use crate::project::with_variables;
use crate::storage::Vault;

pub(super) struct Opener<'p> {
    pub plan: &'p FlowPlan,
    pub environment: &'p Environment,
    pub control: &'p Arc<Control>,
    pub sample: Option<&'p Sample>,
}

pub(super) struct OpenSource {
    pub step: usize,
    /// What the catalog calls it.
    pub name: String,
    pub source: Box<dyn Source>,
    pub positions: Positions,
}

impl<'p> Opener<'p> {
    pub fn steps(&self) -> Result<Steps<'p>> {
        let (flow, mut connections) = (&self.plan.flow, Vec::new());
        let worker = |(position, plan): (usize, &'p StepPlan)| {
            let step = &flow.steps[position];
            let worker = match (&step.action, plan) {
                (Action::Rules(definition), StepPlan::Rules(plan)) => {
                    self.rules(position, definition, plan, &mut connections)
                }
                (_, StepPlan::Sql(plan)) => SqlStep::new(plan, self.environment).map(|own| Worker::Sql(Box::new(own))),
                (Action::Destination { endpoint, .. }, _) => self.sink(position, endpoint).map(Worker::Destination),
                _ => Ok(Worker::Source),
            };
            worker.at(&step.name.span())
        };
        let workers: Vec<_> = self.plan.steps.iter().enumerate().map(worker).collect::<Result<_>>()?;
        let (connections, counts) =
            (connections.into_iter().map(|own| own.1).collect(), vec![RowCounts::default(); workers.len()]);
        Ok(Steps {
            flow,
            control: self.control,
            workers,
            connections,
            commits_writes: self.sample.is_none(),
            counts,
            made_bytes: 0,
        })
    }

    fn stored(&self, owner: &str) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        if self.sample.is_some() {
            Ok(Vec::new())
        } else {
            self.environment.catalog.flow_state(&self.plan.flow.name, owner)
        }
    }

    fn secret(&self, name: &str) -> Result<String> {
        Vault::of(&self.environment.catalog).required(name)
    }

    fn rules(
        &self,
        step: usize,
        definition: &'p RuleStep,
        plan: &'p RulePlan,
        connections: &mut Vec<(String, Statements)>,
    ) -> Result<Worker<'p>> {
        let Step { name, error, .. } = &self.plan.flow.steps[step];
        let mut rules = RulesStep::new(definition, plan, error.is_some(), self.environment, self.control)?;
        if definition.keeps_cache {
            rules.cache = state::read_cache(self.stored(&state::cache_owner(name))?)?;
        }
        let most_bytes = self.environment.sessions.memory_limit / 4;
        let mut groups =
            definition.aggregation.as_ref().map(|trigger| Groups::new(trigger, plan, definition.input, most_bytes));
        groups.iter_mut().try_for_each(|groups| groups.load(self.stored(&state::groups_owner(name))?))?;
        let database = definition.database.as_ref().filter(|_| plan.called().next().is_some());
        let database = database
            .map(|own| self.connect(step, own, plan, connections).map(|place| (place, own.policy)))
            .transpose()?;
        Ok(Worker::Rules(Box::new(RulesWorker {
            kept_cache: rules.cache.clone(),
            is_cache_saved: true,
            rules,
            groups,
            database,
        })))
    }

    /// Gives its place among the connections.
    fn connect(
        &self,
        step: usize,
        database: &Database,
        plan: &RulePlan,
        connections: &mut Vec<(String, Statements)>,
    ) -> Result<usize> {
        let (mut settings, mut secrets) =
            (serde_json::Map::from_iter([("type".to_owned(), "postgres".into())]), Secrets::default());
        for (name, own) in database.settings.as_ref().ok_or_else(|| no_preset(&self.plan.flow.steps[step]))? {
            let value = with_variables(&own.value, &mut |name| self.secret(name).inspect(|value| secrets.add(value)))
                .at(&own.span)?;
            settings.insert(name.clone(), value.into());
        }
        // The presets of the original product name no user.
        let url = settings.get("url").and_then(|url| url.as_str()).unwrap_or_default().to_owned();
        for (name, variable) in [("user", "PGUSER"), ("password", "PGPASSWORD")] {
            if let (Ok(value), false) =
                (std::env::var(variable), url.contains('@') || url.contains(&format!("{name}=")))
            {
                settings.entry(name).or_insert(value.into());
            }
        }
        let key = serde_json::Value::from(settings.clone()).to_string();
        let place = connections.iter().position(|known| known.0 == key).unwrap_or(connections.len());
        if place == connections.len() {
            let statements = match self.environment.connections.configure(&database.name, settings, secrets)? {
                Connection::Database(server) => server.statements(),
                Connection::S3(_) => None,
            };
            connections.push((key, statements.ok_or_else(|| Error::internal("PostgreSQL has no statements"))?));
        }
        let (statements, mut waits) = (&mut connections[place].1, database.policy.waits());
        while let Err(error) = plan.called().try_for_each(|statement| statements.check(statement).map(drop)) {
            let wait = waits.next().filter(|_| error.kind() == ErrorKind::Io).ok_or_else(|| error.clone())?;
            (self.control.notify)(&format!("{error}; trying again in {} ms", wait.as_millis()));
            statements.roll_back();
            self.control.pause(wait)?;
        }
        Ok(place)
    }

    fn properties(&self, step: usize, settings: Option<&Settings>, group: Option<&str>) -> Result<Properties> {
        let settings = settings.ok_or_else(|| no_preset(&self.plan.flow.steps[step]))?;
        Properties::of(settings, group, &self.environment.project.root, &|name| self.secret(name))
    }

    fn sink(&self, step: usize, endpoint: &Endpoint) -> Result<Sink> {
        let table = |name| TableSink::open(name, self.plan, step, self.environment).map(Box::new);
        if let Some(sample) = self.sample {
            let (topic, table) = match endpoint {
                Endpoint::Kafka { topic, .. } => (Some(topic.clone()), None),
                Endpoint::Table(name)
                    if self.plan.known_fields(step).is_some() || self.environment.snapshot().table(name)?.is_some() =>
                {
                    (None, Some(table(name)?))
                }
                _ => (None, None),
            };
            let (display, notify) = (sample.display.clone(), Arc::clone(&self.control.notify));
            return Ok(Sink::Sample(SampleSink {
                display,
                notify,
                step: self.plan.flow.steps[step].name.to_string(),
                topic,
                table,
            }));
        }
        Ok(match endpoint {
            Endpoint::Table(name) => {
                let table = table(name)?;
                if table.is_new && !self.stored(state::DEFINITION)?.is_empty() {
                    (self.control.notify)(&format!(
                        "`{name}` is made anew, and gets only new events; --from-start reads all again"
                    ));
                }
                Sink::Table(table)
            }
            Endpoint::File(path) => {
                let length = state::read_length(self.stored(&state::file_owner(path, self.environment))?);
                Sink::File(FileSink::open(path, length.and_then(|(length, is_closed)| (!is_closed).then_some(length)))?)
            }
            Endpoint::Kafka { topic, settings } => Sink::Kafka(
                topic.clone(),
                self.properties(step, settings.as_ref(), None)?.produce(topic, self.control)?,
            ),
        })
    }

    /// Starts them. Each sends its news with its place in the list.
    pub fn sources(&self, from_start: bool, news: &SyncSender<(usize, News)>) -> Result<Vec<OpenSource>> {
        let (flow, project) = (&self.plan.flow, &self.environment.project);
        let sample = self.sample.map(|sample| Endpoint::File(sample.path.clone()));
        let sources: Vec<_> = match &sample {
            Some(file) => flow.sources().take(1).map(|(step, _)| (step, file)).collect(),
            None => flow.sources().collect(),
        };
        let name_of = |endpoint: &Endpoint| match endpoint {
            Endpoint::File(path) => project.file_name(std::path::absolute(path).as_ref().unwrap_or(path)),
            Endpoint::Kafka { topic, .. } => topic.clone(),
            Endpoint::Table(name) => name.to_string(),
        };
        let open = |(place, &(step, endpoint)): (usize, &(usize, &Endpoint))| {
            let (news, shown) = (news.clone(), name_of(endpoint));
            // A position belongs to what is read, so that a step can be renamed.
            let is_repeated = sources[..place].iter().any(|earlier| name_of(earlier.1) == shown);
            let name = if is_repeated { format!("{shown} ({})", &*flow.steps[step].name) } else { shown.clone() };
            let feed: Feed = Box::new(move |own| news.send((place, own)).is_ok());
            let mut positions = if sample.is_some() {
                Positions::new()
            } else {
                self.environment.catalog.flow_positions(&flow.name, &name)?
            };
            let source = match endpoint {
                Endpoint::Kafka { topic, settings } => {
                    let properties =
                        self.properties(step, settings.as_ref(), Some(&format!("lineal-{}", flow.name)))?;
                    // A position with no cluster was only shown, while the flow followed its group.
                    positions.retain(|_, position| flow.has_state() && !position.hash.is_empty());
                    properties.consume(
                        topic,
                        flow.has_state().then(|| (positions.clone(), from_start)),
                        feed,
                        self.control,
                    )?
                }
                Endpoint::File(path) => {
                    // A sample stands for its source's topic.
                    let topic = if let Action::Source(Endpoint::Kafka { topic, .. }) = &flow.steps[step].action {
                        topic.clone()
                    } else {
                        shown
                    };
                    self.file_source(FileSource::open(path)?, topic, &mut positions, feed)?
                }
                Endpoint::Table(_) => return Err(Error::internal("a table is no source")),
            };
            Ok(OpenSource { step, name, source, positions })
        };
        sources
            .iter()
            .enumerate()
            .map(|own| if sample.is_some() { open(own) } else { open(own).at(&flow.steps[own.1.0].name.span()) })
            .collect()
    }

    fn file_source(
        &self,
        file: FileSource,
        name: String,
        positions: &mut Positions,
        feed: Feed,
    ) -> Result<Box<dyn Source>> {
        if let Some(position) = positions.get(&0).filter(|_| file.is_regular) {
            if self.plan.flow.has_state() && file.was_edited(position) {
                let cause = format!(
                    "{name} has changed before line {}, up to which the flow has read it",
                    position.next_offset
                );
                return Err(Error::conflict(cause).with_hint(
                    "put those lines back as they were, or read all with --from-start; a table keeps the rows that it has",
                ));
            }
            (self.control.notify)(&match file.continues(position) {
                true => format!(
                    "{name} is read on after line {}; --from-start reads it all again",
                    position.next_offset - 1
                ),
                false => format!("{name} has changed since the last run, so it is read from its start"),
            });
        }
        positions.retain(|_, position| file.continues(position));
        file.start(name, positions.get(&0), feed)?;
        Ok(Box::new(file))
    }
}
