//! The open groups of an aggregation.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::message::{Failure, Message};
use super::rules::no_database;
use super::{codec, member};
use crate::connect::stream::{Content, Event};
use crate::error::{Error, ErrorKind, Result};
use crate::planner::flows::RulePlan;
use crate::project::flows::{Aggregation, Format};
use crate::script::item::{Item, number};
use crate::script::rules::{Given, Host, Rules};
use crate::storage::StateChange;

/// What an event takes in memory, beside its bytes and its tree.
const MEMBER_BYTES: usize = 512;

type Key = Vec<u8>;

#[derive(Clone)]
struct Member {
    message: Message,
    given: Given,
    /// In milliseconds since 1970.
    came_at: i64,
}

/// It has at least one member.
#[derive(Clone, Default)]
pub(super) struct Group {
    members: Vec<Arc<Member>>,
    /// As arrays, which a trigger's rules get after each event.
    bodies: Item,
    messages: Item,
    /// How many of them the catalog has.
    saved: usize,
    bytes: usize,
    /// That of the event which fired it.
    turn: usize,
}

impl Group {
    pub fn given(&self) -> Given {
        Given { body: self.bodies.clone(), message: self.messages.clone(), is_group: true }
    }

    fn push(&mut self, member: Member) {
        self.bytes += MEMBER_BYTES + 4 * member.given.message.weight();
        self.bodies.push(member.given.body.clone());
        self.messages.push(member.given.message.clone());
        self.members.push(Arc::new(member));
    }

    fn without_last(&self) -> Self {
        let mut group = Self { saved: self.saved, ..Self::default() };
        self.members[..self.members.len() - 1].iter().for_each(|member| group.push(Member::clone(member)));
        group
    }

    fn last(&self) -> &Member {
        &self.members[self.members.len() - 1]
    }

    pub fn latest(&self) -> &Message {
        &self.last().message
    }

    pub fn failed(&self, error: &Error) -> impl Iterator<Item = Failure> {
        self.members.iter().map(|member| Failure { turn: self.turn, ..member.message.failed(error.clone()) })
    }

    /// No one event holds all that went into the message, so it is its own original from here on.
    pub fn standing_for(&self, made: Message) -> Message {
        let origin = Arc::new(Event { content: made.content.clone(), ..Event::clone(&made.origin) });
        Message { origin, turn: self.turn, ..made }
    }
}

pub(super) struct Groups<'p> {
    trigger: &'p Aggregation,
    plan: &'p RulePlan,
    format: Format,
    most_bytes: usize,
    started: Instant,
    open: HashMap<Key, Group>,
    /// By when their latest event came.
    by_age: BTreeSet<(i64, Key)>,
    bytes: usize,
    /// The groups that the current batch has touched, as they were before it.
    before: HashMap<Key, Option<Group>>,
    unsaved: HashSet<Key>,
}

fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl<'p> Groups<'p> {
    pub fn new(trigger: &'p Aggregation, plan: &'p RulePlan, format: Format, most_bytes: usize) -> Self {
        let (open, by_age, bytes, before, unsaved) = Default::default();
        Self { trigger, plan, format, most_bytes, started: Instant::now(), open, by_age, bytes, before, unsaved }
    }

    pub fn load(&mut self, stored: Vec<(Key, Vec<u8>)>) -> Result<()> {
        for (key, value) in stored {
            let (message, came_at) = member::decode(&value)?;
            let given = codec::decode(&message, self.format, true).map_err(|error| {
                let error = error.map_message(|cause| format!("an event of an open group: {cause}"));
                error.with_hint("put the step's format back, or drop the groups with --from-start")
            })?;
            let mut group = self.remove(&key).unwrap_or_default();
            group.saved += 1;
            group.push(Member { message, given, came_at });
            self.insert(key, group);
        }
        Ok(())
    }

    fn remove(&mut self, key: &Key) -> Option<Group> {
        let (key, group) = self.open.remove_entry(key)?;
        self.by_age.remove(&(group.last().came_at, key));
        self.bytes -= group.bytes;
        Some(group)
    }

    fn insert(&mut self, key: Key, group: Group) {
        self.by_age.insert((group.last().came_at, key.clone()));
        self.bytes += group.bytes;
        self.open.insert(key, group);
    }

    /// So that the batch can be undone.
    fn take(&mut self, key: &Key) -> Option<Group> {
        let group = self.remove(key);
        if !self.before.contains_key(key) {
            self.before.insert(key.clone(), group.clone());
        }
        group
    }

    /// Gives the groups that fire, and the events that cannot join one.
    pub fn add(&mut self, messages: Vec<Message>) -> Result<(Vec<Group>, Vec<Failure>)> {
        let (mut fired, mut failures, mut host, came_at) = (Vec::new(), Vec::new(), Host::default(), now());
        for message in messages {
            match self.add_one(&message, came_at, &mut host) {
                Ok(group) => fired.extend(group),
                Err(error) => failures.push(message.failed(error)),
            }
        }
        if self.bytes > self.most_bytes {
            let message = format!("{} open groups take more than a quarter of the memory limit", self.open.len());
            return Err(Error::new(ErrorKind::Resources, message)
                .with_hint("give the trigger a `timeout`, or raise --memory-limit"));
        }
        Ok((fired, failures))
    }

    fn add_one(&mut self, message: &Message, came_at: i64, host: &mut Host) -> Result<Option<Group>> {
        let given = codec::decode(message, self.format, true)?;
        let key = match &self.plan.key {
            Some(rules) => match result(rules, &given, host)? {
                key if key.has_no_value() => return Err(Error::data("the event has no value for the step's `key`")),
                Item::Number(key) => Some(number::shortest(&key).into()),
                key => key.to_bytes().map_err(Error::data)?,
            },
            None => message.content.key.as_deref().map(<[u8]>::to_vec),
        };
        // No key differs from an empty one.
        let key = key.map_or_else(Vec::new, |key| [b"=", &key[..]].concat());
        let mut group = self.take(&key).unwrap_or_default();
        group.push(Member { message: detached(message), given, came_at });
        let fires = match &self.plan.trigger {
            Some(rules) => result(rules, &group.given(), host).and_then(|verdict| {
                verdict
                    .is_true()
                    .map_err(|_| Error::data(format!("a trigger sets OUT to true or false, not {}", verdict.shown())))
            }),
            None => Ok(self.trigger.count.is_some_and(|count| group.members.len() >= count)),
        };
        match fires {
            Ok(true) => return Ok(Some(Group { turn: message.turn, ..group })),
            Ok(false) => {}
            Err(_) => group = group.without_last(),
        }
        if !group.members.is_empty() {
            self.insert(key, group);
        }
        fires.map(|_| None)
    }

    /// Until the next timeout. After a start, the events that came meanwhile are read first.
    pub fn time_left(&self, is_caught_up: bool) -> Option<Duration> {
        let (timeout, (oldest, _)) = (self.trigger.timeout?, self.by_age.first()?);
        let age = Duration::from_millis((now() - oldest).try_into().unwrap_or(0));
        Some(timeout.saturating_sub(if is_caught_up { age } else { age.min(self.started.elapsed()) }))
    }

    /// Those whose timeout is due within `lead`.
    pub fn expired(&mut self, lead: Duration, is_caught_up: bool) -> Vec<Group> {
        let mut fired = Vec::new();
        while self.time_left(is_caught_up).is_some_and(|left| left <= lead)
            && let Some((_, key)) = self.by_age.first().cloned()
        {
            fired.extend(self.take(&key));
        }
        fired
    }

    pub fn waiting_events(&self) -> usize {
        self.open.values().map(|group| group.members.len()).sum()
    }

    pub fn keep(&mut self) {
        self.unsaved.extend(self.before.drain().map(|(key, _)| key));
    }

    pub fn undo(&mut self) {
        for (key, group) in std::mem::take(&mut self.before) {
            self.remove(&key);
            group.into_iter().for_each(|group| self.insert(key.clone(), group));
        }
    }

    pub fn save(&mut self, owner: &str, changes: &mut Vec<StateChange>) {
        for key in self.unsaved.drain() {
            let group = self.open.get_mut(&key);
            if group.as_ref().is_none_or(|group| group.saved == 0) {
                changes.push(StateChange::Clear { owner: owner.to_owned(), key: key.clone() });
            }
            let Some(Group { members, saved, .. }) = group else { continue };
            let values = members[*saved..].iter().map(|own| member::encode(&own.message, own.came_at));
            changes.extend(values.map(|value| StateChange::Push { owner: owner.to_owned(), key: key.clone(), value }));
            *saved = members.len();
        }
    }
}

/// A body is a slice of its batch, all of which it would keep in memory.
fn detached(message: &Message) -> Message {
    let copy =
        |content: &Content| Content { body: content.body.as_deref().map(Bytes::copy_from_slice), ..content.clone() };
    let origin = Arc::new(Event { content: copy(&message.origin.content), ..Event::clone(&message.origin) });
    let content = if message.content == origin.content { origin.content.clone() } else { copy(&message.content) };
    Message { content, origin, route: None, turn: 0 }
}

/// What rules set `OUT` to.
fn result(rules: &Rules, given: &Given, host: &mut Host) -> Result<Item> {
    let output = rules.run(given, host, &mut no_database)?;
    Ok(output.items().last().map_or(Item::Missing, |message| message.field("body").clone()))
}
