//! The loop of a running flow: news from the sources, timeouts, and commits.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::commit::{Committer, Reading};
use super::shortcut::Shortcut;
use super::sinks::Sink;
use super::steps::{Impulse, Steps, Stop, Worker};
use crate::connect::stream::lines::{Block, Line};
use crate::connect::stream::{Event, News};
use crate::error::{Error, ErrorKind, Result};
use crate::operator::{Monitor, RowCounts};

const TICK: Duration = Duration::from_millis(50);
/// How long a flow that is to end waits for a timeout.
const LINGER_TIME: Duration = Duration::from_secs(10);
/// Until it is known how much the steps make of an event.
pub(super) const FIRST_BATCH_EVENTS: usize = 256;
const MADE_BYTES: usize = 16 << 20;

pub(super) struct Pump<'p> {
    /// First, so that it is dropped before the sources, which may be waiting to send.
    pub news: Receiver<(usize, News)>,
    pub readings: Vec<Reading>,
    pub steps: Steps<'p>,
    /// A trial has none.
    pub committer: Option<Committer<'p>>,
    pub monitor: &'p Monitor,
    pub shortcut: Shortcut,
    /// So many make about [`MADE_BYTES`], going by the last batch.
    pub batch_events: usize,
    pub has_worked: bool,
    /// Whether a delivery or a commit has failed, after which nothing more may be committed.
    pub is_broken: bool,
    /// The one at which the flow has stopped.
    pub failed_step: Option<usize>,
}

impl Pump<'_> {
    /// Whatever ends it, all that was delivered until then is committed.
    pub fn run(&mut self) -> Result<()> {
        let outcome = match self.commit().and_then(|()| self.work()) {
            Err(error) if error.kind() == ErrorKind::Cancelled => Ok(()),
            outcome => outcome,
        };
        if !self.is_broken {
            self.committer.iter_mut().for_each(|committer| committer.is_ending = true);
            self.commit()?;
        }
        outcome
    }

    fn work(&mut self) -> Result<()> {
        let (control, mut running) = (self.steps.control, self.readings.len());
        while !control.is_stopping() {
            let wait = self.time_left().map_or(TICK, |left| left.min(TICK));
            match self.news.recv_timeout(wait) {
                Ok((source, News::Starts(offsets))) => {
                    self.readings[source].start_at(offsets);
                    self.has_worked = true;
                    self.commit()?;
                }
                Ok((source, News::Events(events))) => {
                    self.in_batches(&events, |pump, events| pump.take_events(source, events))?
                }
                Ok((source, News::Lines(block))) => {
                    self.in_batches(&block.lines, |pump, lines| pump.take_lines(source, &block, lines))?
                }
                Ok((source, News::Idle)) => self.readings[source].is_idle = true,
                Ok((source, News::Ended)) => (self.readings[source].is_idle, running) = (true, running - 1),
                Ok((_, News::Handover(_done))) => self.commit()?,
                Ok((source, News::Failed(error))) => {
                    self.failed_step = Some(self.readings[source].open.step);
                    return Err(error);
                }
                Err(RecvTimeoutError::Disconnected) if running > 0 => {
                    return Err(Error::internal("a source has ended without a word"));
                }
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(wait),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let is_drained = running == 0 || (control.until_idle && self.is_caught_up());
            let lead = if is_drained && self.committer.is_none() { Duration::MAX } else { Duration::ZERO };
            if self.time_left().is_some_and(|left| left <= lead) {
                let stop = self.step(Impulse::Time { lead, is_caught_up: self.is_caught_up() })?;
                stop.map_or(Ok(()), |stop| Err(self.stopped(stop, "at the group that ends with")))?;
            }
            self.commit_if_due()?;
            if is_drained && self.time_left().is_none_or(|left| left > LINGER_TIME) {
                break;
            }
        }
        Ok(())
    }

    fn is_caught_up(&self) -> bool {
        self.readings.iter().all(|reading| reading.is_idle)
    }

    /// Until the next timeout of any group.
    fn time_left(&mut self) -> Option<Duration> {
        let is_caught_up = self.is_caught_up();
        self.steps.rules_workers().filter_map(|(_, own)| own.groups.as_ref()?.time_left(is_caught_up)).min()
    }

    fn in_batches<T>(&mut self, mut events: &[T], take: impl Fn(&mut Self, &[T]) -> Result<()>) -> Result<()> {
        while !events.is_empty() {
            let (batch, rest) = events.split_at(self.batch_events.min(events.len()));
            take(self, batch)?;
            self.batch_events = (MADE_BYTES / (self.steps.made_bytes / batch.len()).max(1)).max(1);
            events = rest;
            self.commit_if_due()?;
        }
        Ok(())
    }

    fn commit_if_due(&mut self) -> Result<()> {
        if self.committer.as_ref().is_some_and(|committer| committer.is_due(&mut self.steps)) {
            self.commit()
        } else {
            Ok(())
        }
    }

    fn take_lines(&mut self, source: usize, block: &Block, lines: &[Line]) -> Result<()> {
        let Some(delivered) = self.shortcut.take(&mut self.steps, self.readings[source].open.step, block, lines) else {
            return self.take_events(source, &block.events(lines));
        };
        self.note(delivered)?;
        self.readings[source].is_idle = false;
        let last = &lines[lines.len() - 1];
        self.readings[source].move_past(0, last.number, last.end, lines.len());
        Ok(())
    }

    /// If a bad event stops the flow, those before it are run again without it.
    fn take_events(&mut self, source: usize, mut events: &[Arc<Event>]) -> Result<()> {
        let mut first_stop = None;
        self.readings[source].is_idle = false;
        while let Some(stop) = self.step(Impulse::Events(self.readings[source].open.step, events))? {
            events = &events[..stop.failure.turn];
            first_stop = Some(stop);
        }
        self.readings[source].advance(events);
        first_stop.map_or(Ok(()), |stop| Err(self.stopped(stop, "before")))
    }

    fn step(&mut self, impulse: Impulse<'_>) -> Result<Option<Stop>> {
        let delivered = self.steps.run(impulse)?;
        self.note(delivered)
    }

    fn note<T>(&mut self, delivered: Result<T>) -> Result<T> {
        (self.has_worked, self.is_broken) = (true, delivered.is_err());
        self.monitor.observed().rows = self.steps.counts.iter().fold(RowCounts::default(), |total, own| total + *own);
        delivered
    }

    fn stopped(&mut self, Stop { step, failure }: Stop, relation: &str) -> Error {
        self.failed_step = Some(step);
        let name = &self.steps.flow.steps[step].name;
        let error = failure
            .error
            .map_message(|cause| format!("the step `{}` stopped {relation} {}: {cause}", &**name, failure.origin));
        error.at(&name.span()).with_hint("give the step `error: STEP` to set bad events aside and go on")
    }

    /// An `error` step comes after the steps that use it, so one round is enough.
    fn await_brokers(&mut self) -> Result<()> {
        for step in 0..self.steps.workers.len() {
            let Worker::Destination(Sink::Kafka(_, producer)) = &self.steps.workers[step] else { continue };
            let refusals = producer.flush().inspect_err(|_| self.failed_step = Some(step))?;
            self.steps.counts[step].written -= refusals.len() as u64;
            if !refusals.is_empty()
                && let Some(stop) = self.step(Impulse::Refusals(step, &refusals))?
            {
                return Err(self.stopped(stop, "at"));
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let outcome = self.await_brokers().and_then(|()| match &mut self.committer {
            Some(committer) => {
                committer.commit(&mut self.steps, &mut self.readings, std::mem::take(&mut self.has_worked))
            }
            None => Ok(()),
        });
        self.is_broken |= outcome.is_err();
        outcome
    }
}
