//! An event of an open group, as the catalog keeps it. It is JSON, so a field's name is part of the format.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::message::Message;
use crate::connect::stream::{Content, Event};
use crate::error::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Stored {
    came_at: i64,
    topic: String,
    partition: i32,
    offset: i64,
    timestamp: Option<i64>,
    end: u64,
    original: StoredContent,
    /// If earlier steps have changed it.
    changed: Option<StoredContent>,
}

/// In Base64.
#[derive(Serialize, Deserialize)]
struct StoredContent {
    body: Option<String>,
    key: Option<String>,
    headers: Vec<(String, Option<String>)>,
}

impl StoredContent {
    fn of(Content { body, key, headers }: &Content) -> Self {
        let text = |bytes: &Option<Bytes>| bytes.as_ref().map(|bytes| STANDARD.encode(bytes));
        Self {
            body: text(body),
            key: text(key),
            headers: headers.iter().map(|(name, value)| (name.clone(), text(value))).collect(),
        }
    }

    fn content(self) -> Result<Content> {
        let bytes =
            |text: Option<String>| text.map(|text| STANDARD.decode(text).map(Bytes::from).map_err(damaged)).transpose();
        let headers = self.headers.into_iter().map(|(name, value)| Ok((name, bytes(value)?))).collect::<Result<_>>()?;
        Ok(Content { body: bytes(self.body)?, key: bytes(self.key)?, headers })
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("a stored event of an open group is damaged: {cause}"))
}

pub(super) fn encode(message: &Message, came_at: i64) -> Vec<u8> {
    let Event { ref topic, partition, offset, timestamp, end, ref content } = *message.origin;
    let (original, changed) =
        (StoredContent::of(content), (message.content != *content).then(|| StoredContent::of(&message.content)));
    let stored = Stored { came_at, topic: topic.to_string(), partition, offset, timestamp, end, original, changed };
    serde_json::json!(stored).to_string().into_bytes()
}

pub(super) fn decode(bytes: &[u8]) -> Result<(Message, i64)> {
    let Stored { came_at, topic, partition, offset, timestamp, end, original, changed } =
        serde_json::from_slice(bytes).map_err(damaged)?;
    let message = Message::of(
        Arc::new(Event { topic: topic.into(), partition, offset, timestamp, end, content: original.content()? }),
        0,
    );
    Ok((
        changed
            .map(StoredContent::content)
            .transpose()?
            .map_or_else(|| message.clone(), |content| message.with(content)),
        came_at,
    ))
}
