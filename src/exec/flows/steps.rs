//! Takes one batch through the steps. Nothing leaves before the whole batch stands, so it can be undone and run again.

use std::sync::Arc;
use std::time::Duration;

use super::groups::Groups;
use super::message::{Failure, Message, Output};
use super::rules::{Link, RulesStep};
use super::sinks::{Load, Sink};
use super::sql::SqlStep;
use crate::connect::database::Statements;
use crate::connect::stream::{Control, Event, Refusal};
use crate::error::{Error, ErrorKind, Result};
use crate::operator::RowCounts;
use crate::project::flows::{Flow, Policy};
use crate::script::item::Item;

pub(super) enum Worker<'p> {
    Source,
    Rules(Box<RulesWorker<'p>>),
    Sql(Box<SqlStep<'p>>),
    Destination(Sink),
}

pub(super) struct RulesWorker<'p> {
    pub rules: RulesStep<'p>,
    pub groups: Option<Groups<'p>>,
    /// Its place among the connections.
    pub database: Option<(usize, Policy)>,
    /// As the last batch left it, and whether the catalog has that.
    pub kept_cache: Item,
    pub is_cache_saved: bool,
}

pub(super) struct Steps<'p> {
    pub flow: &'p Flow,
    pub control: &'p Control,
    pub workers: Vec<Worker<'p>>,
    /// Steps with the same settings share one, or they could wait for each other's locks.
    pub connections: Vec<Statements>,
    pub commits_writes: bool,
    pub counts: Vec<RowCounts>,
    /// What the steps made of the last batch.
    pub made_bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Impulse<'i> {
    /// From this source.
    Events(usize, &'i [Arc<Event>]),
    /// The timeouts that are due within `lead`.
    Time { lead: Duration, is_caught_up: bool },
    /// What a broker has not taken from this destination.
    Refusals(usize, &'i [Refusal]),
}

/// A bad event with no `error` step.
pub(super) struct Stop {
    pub step: usize,
    pub failure: Failure,
}

struct Batch {
    loads: Vec<(usize, Load)>,
    counts: Vec<RowCounts>,
}

impl<'p> Steps<'p> {
    pub fn rules_workers(&mut self) -> impl Iterator<Item = (usize, &mut RulesWorker<'p>)> {
        self.workers
            .iter_mut()
            .enumerate()
            .filter_map(|(step, own)| if let Worker::Rules(own) = own { Some((step, &mut **own)) } else { None })
    }

    pub fn sinks(&mut self) -> impl Iterator<Item = (usize, &mut Sink)> {
        self.workers
            .iter_mut()
            .enumerate()
            .filter_map(|(step, own)| if let Worker::Destination(own) = own { Some((step, own)) } else { None })
    }

    /// After a stop or an outer error, nothing has happened. An inner error is a destination's, which may have taken a part.
    pub fn run(&mut self, impulse: Impulse<'_>) -> Result<Result<Option<Stop>>> {
        let most_patient =
            self.rules_workers().filter_map(|(_, own)| own.database).max_by_key(|(_, policy)| policy.retries);
        let mut waits = most_patient.into_iter().flat_map(|(_, policy)| policy.waits());
        let batch = loop {
            let outcome = self.pass(impulse).and_then(|outcome| {
                let commits = outcome.is_ok() && self.commits_writes;
                self.connections.iter_mut().filter(|_| commits).try_for_each(Statements::commit).map(|()| outcome)
            });
            if !matches!(outcome, Ok(Ok(_))) {
                self.undo();
            }
            match outcome {
                Ok(Ok(batch)) => break batch,
                Ok(Err(stop)) => return Ok(Ok(Some(stop))),
                Err(error)
                    if error.kind() == ErrorKind::Io
                        && let Some(wait) = waits.next() =>
                {
                    (self.control.notify)(&format!("{error}; trying again in {} ms", wait.as_millis()));
                    self.control.pause(wait)?;
                }
                Err(error) => return Err(error),
            }
        };
        for (_, own) in self.rules_workers() {
            own.groups.iter_mut().for_each(Groups::keep);
            own.is_cache_saved &= own.kept_cache.is_same(&own.rules.cache);
            own.kept_cache = own.rules.cache.clone();
        }
        self.counts.iter_mut().zip(batch.counts).for_each(|(total, own)| *total = *total + own);
        Ok(batch.loads.into_iter().try_for_each(|(step, load)| self.deliver(step, load)).map(|()| None))
    }

    pub fn deliver(&mut self, step: usize, load: Load) -> Result<()> {
        // Another destination may have the same file, and still be writing it.
        for (_, sink) in self.sinks().filter(|_| matches!(load, Load::Lines(_))) {
            if let Sink::File(file) = sink {
                file.flush()?;
            }
        }
        match &mut self.workers[step] {
            Worker::Destination(sink) => sink.deliver(load),
            _ => Ok(()),
        }
    }

    fn undo(&mut self) {
        self.connections.iter_mut().for_each(Statements::roll_back);
        for (_, own) in self.rules_workers() {
            own.groups.iter_mut().for_each(Groups::undo);
            own.rules.cache = own.kept_cache.clone();
        }
    }

    fn pass(&mut self, impulse: Impulse<'_>) -> Result<Result<Batch, Stop>> {
        self.made_bytes = 0;
        let mut inboxes: Vec<Vec<Message>> = vec![Vec::new(); self.workers.len()];
        let mut batch = Batch { loads: Vec::new(), counts: vec![RowCounts::default(); self.workers.len()] };
        if let Impulse::Events(source, events) = impulse {
            inboxes[source] =
                events.iter().enumerate().map(|(turn, event)| Message::of(Arc::clone(event), turn)).collect();
        }
        for (position, step) in self.flow.steps.iter().enumerate() {
            let mut messages = std::mem::take(&mut inboxes[position]);
            // Where branches meet, their messages get the order of their events again.
            if !messages.is_sorted_by_key(|message| message.turn) {
                messages.sort_by_key(|message| message.turn);
            }
            let (given, counts) = (messages.len() as u64, &mut batch.counts[position]);
            let mut output = match &mut self.workers[position] {
                Worker::Rules(own) => own.apply(messages, impulse, &mut self.connections)?,
                _ if let Impulse::Refusals(sink, all) = impulse
                    && sink == position =>
                {
                    let failed = |(turn, (origin, error)): (usize, &Refusal)| Failure {
                        origin: Arc::clone(origin),
                        turn,
                        error: error.clone(),
                    };
                    Output { messages: Vec::new(), failures: all.iter().enumerate().map(failed).collect() }
                }
                _ if messages.is_empty() => continue,
                Worker::Sql(own) => own.apply(messages)?,
                Worker::Source => {
                    counts.read = given;
                    Output { messages, failures: Vec::new() }
                }
                Worker::Destination(sink) => {
                    let (load, failures) = sink.accept(messages)?;
                    counts.written = given - failures.len() as u64;
                    batch.loads.push((position, load));
                    Output { messages: Vec::new(), failures }
                }
            };
            self.made_bytes += output.messages.iter().map(Message::size).sum::<usize>();
            self.pass_on(position, &mut output, &mut inboxes);
            output.failures.dedup_by(|next, first| Arc::ptr_eq(&next.origin, &first.origin));
            counts.rejected = output.failures.len() as u64;
            match step.error {
                Some(error) => {
                    inboxes[error].extend(output.failures.into_iter().map(|failure| failure.into_message(&step.name)))
                }
                // Of a group's events, the last is the one that fired it.
                None if let Some(failure) = output.failures.into_iter().rev().min_by_key(|failure| failure.turn) => {
                    return Ok(Err(Stop { step: position, failure }));
                }
                None => {}
            }
        }
        Ok(Ok(batch))
    }

    fn pass_on(&self, from: usize, output: &mut Output, inboxes: &mut [Vec<Message>]) {
        let (steps, messages) = (&self.flow.steps, std::mem::take(&mut output.messages));
        let Some((&last, others)) = steps[from].next.split_last() else { return };
        if others.is_empty() && inboxes[last].is_empty() && messages.iter().all(|message| message.route.is_none()) {
            inboxes[last] = messages;
            return;
        }
        for mut message in messages {
            let Some(branch) = message.route.as_mut().and_then(|route| route.branch.take()) else {
                others.iter().for_each(|&next| inboxes[next].push(message.clone()));
                inboxes[last].push(message);
                continue;
            };
            match steps[from].next.iter().find(|&&next| *steps[next].name == branch) {
                Some(&next) => inboxes[next].push(message),
                None => {
                    let cause =
                        format!("the branch {} is no `destination` of this step", crate::error::shown_value(&branch));
                    output.failures.push(message.failed(Error::data(cause)));
                }
            }
        }
    }
}

impl RulesWorker<'_> {
    fn apply(
        &mut self,
        messages: Vec<Message>,
        impulse: Impulse<'_>,
        connections: &mut [Statements],
    ) -> Result<Output> {
        let link = self.database.map(|(place, policy)| Link { statements: &mut connections[place], policy });
        let Some(groups) = &mut self.groups else {
            return if messages.is_empty() { Ok(Output::default()) } else { self.rules.apply(messages, link) };
        };
        let (mut fired, failures) = groups.add(messages)?;
        if let Impulse::Time { lead, is_caught_up } = impulse {
            fired.extend(groups.expired(lead, is_caught_up));
        }
        let mut output = self.rules.apply_to_groups(&fired, link)?;
        output.failures.extend(failures);
        Ok(output)
    }
}
