//! What travels between the steps of a flow.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::shares::share_out;
use crate::connect::stream::{Content, Event};
use crate::error::{Error, Result};

const MAX_REASON_CHARACTERS: usize = 2000;

#[derive(Debug, Clone)]
pub(super) struct Message {
    pub content: Content,
    pub route: Option<Box<Route>>,
    /// The event that it was made of.
    pub origin: Arc<Event>,
    /// The place in its batch of the event that set it going.
    pub turn: usize,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Route {
    pub topic: Option<String>,
    pub branch: Option<String>,
    /// On the way to an `error` step: the step that failed, and why.
    pub failure: Option<(String, String)>,
}

pub(super) struct Failure {
    pub origin: Arc<Event>,
    pub turn: usize,
    pub error: Error,
}

/// What a step has made of some messages.
#[derive(Default)]
pub(super) struct Output {
    pub messages: Vec<Message>,
    pub failures: Vec<Failure>,
}

impl Message {
    pub fn of(origin: Arc<Event>, turn: usize) -> Self {
        Self { content: origin.content.clone(), route: None, origin, turn }
    }

    /// Another message for the same event.
    pub fn with(&self, content: Content) -> Self {
        Self { content, route: None, origin: Arc::clone(&self.origin), turn: self.turn }
    }

    pub fn failed(&self, error: Error) -> Failure {
        Failure { origin: Arc::clone(&self.origin), turn: self.turn, error }
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.content.body.as_ref().map_or(0, Bytes::len)
    }

    pub fn topic(&self) -> Option<&str> {
        self.route.as_ref()?.topic.as_deref()
    }

    /// For a file or a table, which have no headers: a bad event becomes one JSON object.
    pub fn wrap_if_bad(&mut self) {
        let Some((step, reason)) = self.route.as_ref().and_then(|route| route.failure.as_ref()) else { return };
        let Event { topic, partition, offset, content, .. } = &*self.origin;
        let mut all =
            json!({"step": step, "error": reason, "topic": **topic, "partition": partition, "offset": offset});
        if let Value::Object(fields) = &mut all {
            put_bytes(fields, "key", content.key.as_deref());
            put_bytes(fields, "body", content.body.as_deref());
        }
        self.content.body = Some(all.to_string().into());
    }
}

/// As text under `name`, or else under `name_base64`.
pub(super) fn put_bytes(fields: &mut Map<String, Value>, name: &str, bytes: Option<&[u8]>) {
    match bytes.map(|bytes| str::from_utf8(bytes).map_err(|_| STANDARD.encode(bytes))).transpose() {
        Ok(text) => fields.insert(name.to_owned(), text.into()),
        Err(encoded) => fields.insert(format!("{name}_base64"), encoded.into()),
    };
}

impl Failure {
    /// The original, for the `error` step.
    pub fn into_message(self, step: &str) -> Message {
        let reason: String = self.error.to_string().chars().take(MAX_REASON_CHARACTERS).collect();
        let mut message = Message::of(self.origin, self.turn);
        let Event { topic, partition, offset, .. } = &*message.origin;
        let notes = [
            ("lineal.step", step.to_owned()),
            ("lineal.error", reason.clone()),
            ("lineal.topic", topic.to_string()),
            ("lineal.partition", partition.to_string()),
            ("lineal.offset", offset.to_string()),
        ];
        // An event may come from another flow's error topic.
        message.content.headers.retain(|(name, _)| notes.iter().all(|note| note.0 != name));
        message.content.headers.extend(notes.map(|(name, value)| (name.to_owned(), Some(Bytes::from(value)))));
        Message {
            route: Some(Box::new(Route { failure: Some((step.to_owned(), reason)), ..Route::default() })),
            ..message
        }
    }
}

impl Output {
    pub fn append(&mut self, other: Self) {
        self.messages.extend(other.messages);
        self.failures.extend(other.failures);
    }

    pub fn in_parallel<T: Send>(
        items: Vec<T>,
        threads: usize,
        work: impl Fn(&[T]) -> Result<Self> + Sync,
    ) -> Result<Self> {
        let mut output = Self { messages: Vec::with_capacity(items.len()), failures: Vec::new() };
        share_out(items, threads, work)?.into_iter().for_each(|own| output.append(own));
        Ok(output)
    }
}
