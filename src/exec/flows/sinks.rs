//! Destinations. Each first says which messages it cannot take, and is given the others only when their batch stands.

use std::io::Write;
use std::sync::{Arc, Mutex};

use datafusion::arrow::array::RecordBatch;
use serde_json::{Value, json};

use super::message::{Failure, Message, put_bytes};
use super::table::TableSink;
use crate::connect::stream::Notify;
use crate::connect::stream::file::FileSink;
use crate::connect::stream::kafka::Producer;
use crate::error::{Error, ErrorKind, Result, locked};
use crate::script::item::json;

pub(super) enum Sink {
    File(FileSink),
    Kafka(String, Producer),
    Table(Box<TableSink>),
    Sample(SampleSink),
}

/// Where a trial's messages are shown.
#[derive(Clone)]
pub(crate) struct Display {
    pub out: Arc<Mutex<dyn Write + Send>>,
    pub has_envelopes: bool,
}

pub(super) struct SampleSink {
    pub display: Display,
    pub notify: Notify,
    pub step: String,
    pub topic: Option<String>,
    /// A table still judges its rows.
    pub table: Option<Box<TableSink>>,
}

pub(super) enum Load {
    Lines(Vec<u8>),
    /// Each with its partition.
    Messages(Vec<(Message, Option<i32>)>),
    Rows(RecordBatch),
}

impl Sink {
    pub fn accept(&mut self, mut messages: Vec<Message>) -> Result<(Load, Vec<Failure>)> {
        if matches!(self, Self::File(_) | Self::Table(_)) {
            messages.iter_mut().for_each(Message::wrap_if_bad);
        }
        let mut failures = Vec::new();
        let load = match self {
            Self::Table(table) => return table.rows(&messages).map(|(rows, failures)| (Load::Rows(rows), failures)),
            Self::File(_) => {
                let size = messages.iter().flat_map(|message| &message.content.body).map(|body| body.len() + 1).sum();
                let mut lines = Vec::with_capacity(size);
                for message in messages {
                    let outcome = write_line(message.content.body.as_deref(), &mut lines);
                    failures.extend(outcome.err().map(|error| message.failed(error)));
                }
                Load::Lines(lines)
            }
            Self::Kafka(topic, producer) => {
                let mut good = Vec::with_capacity(messages.len());
                for message in messages {
                    match producer.partition(
                        message.topic().unwrap_or(topic),
                        &message.content,
                        message.origin.partition,
                    )? {
                        Ok(partition) => good.push((message, partition)),
                        Err(cause) => failures.push(message.failed(Error::data(cause))),
                    }
                }
                Load::Messages(good)
            }
            Self::Sample(sample) => {
                let mut good = Vec::new();
                for message in messages {
                    let table = sample
                        .table
                        .as_ref()
                        .filter(|_| message.route.as_ref().is_none_or(|route| route.failure.is_none()));
                    match table.map(|table| table.rows(std::slice::from_ref(&message))).transpose()? {
                        Some((_, own)) if !own.is_empty() => failures.extend(own),
                        _ => good.push((message, None)),
                    }
                }
                Load::Messages(good)
            }
        };
        Ok((load, failures))
    }

    pub fn deliver(&mut self, load: Load) -> Result<()> {
        match (self, load) {
            (Self::File(file), Load::Lines(lines)) => file.write(lines),
            (Self::Table(table), Load::Rows(rows)) => {
                table.pending.extend((rows.num_rows() > 0).then_some(rows));
                Ok(())
            }
            (Self::Kafka(topic, producer), Load::Messages(all)) => {
                all.into_iter().try_for_each(|(message, partition)| {
                    producer.send(
                        message.topic().unwrap_or(topic),
                        partition,
                        &message.content,
                        Arc::clone(&message.origin),
                    )
                })
            }
            (Self::Sample(sample), Load::Messages(all)) => sample.show(all.into_iter().map(|own| own.0)),
            _ => Err(Error::internal("a destination was given the load of another")),
        }
    }
}

/// JSON is put on one line. Other text cannot be.
pub(super) fn write_line(body: Option<&[u8]>, lines: &mut Vec<u8>) -> Result<()> {
    match body.unwrap_or(b"null") {
        body if memchr::memchr(b'\n', body).is_none() => lines.extend_from_slice(body),
        body => {
            let text = json::utf8(body).and_then(|text| json::parse(text).map(|_| text));
            let (text, mut line) = (
                text.map_err(|_| Error::data("the body has a line break, but a file has one event a line"))?,
                String::new(),
            );
            json::write_compact(text, &mut line);
            lines.extend_from_slice(line.as_bytes());
        }
    }
    lines.push(b'\n');
    Ok(())
}

impl SampleSink {
    fn show(&self, messages: impl Iterator<Item = Message>) -> Result<()> {
        let mut lines = Vec::new();
        for message in messages {
            match (message.route.as_ref().and_then(|route| route.failure.as_ref()), self.display.has_envelopes) {
                (Some((step, reason)), _) => {
                    (self.notify)(&format!("{}: `{step}` sends it to `{}`: {reason}", message.origin, self.step));
                    continue;
                }
                (None, true) => lines.extend(self.envelope(&message).into_bytes()),
                (None, false) => lines.extend(message.content.body.as_deref().unwrap_or(b"null")),
            }
            lines.push(b'\n');
        }
        match locked(&self.display.out).write_all(&lines) {
            Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => {
                Err(Error::new(ErrorKind::Cancelled, "cancelled"))
            }
            outcome => outcome.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot show the sample: {cause}"))),
        }
    }

    /// A JSON body is written as it is, which keeps its digits.
    fn envelope(&self, message: &Message) -> String {
        let text = |bytes: &Option<bytes::Bytes>| Value::from(bytes.as_deref().map(String::from_utf8_lossy));
        let (content, mut fields) = (&message.content, serde_json::Map::new());
        fields.extend([
            ("step".to_owned(), json!(self.step)),
            ("topic".to_owned(), json!(message.topic().or(self.topic.as_deref()))),
        ]);
        put_bytes(&mut fields, "key", content.key.as_deref());
        fields.insert(
            "headers".to_owned(),
            content.headers.iter().map(|(name, value)| (name.clone(), text(value))).collect(),
        );
        let mut line = Value::from(fields).to_string();
        line.replace_range(line.len() - 1.., ",\"body\":");
        match content.body.as_deref().and_then(|body| json::utf8(body).ok()).filter(|body| json::parse(body).is_ok()) {
            Some(body) => json::write_compact(body, &mut line),
            None => line += &text(&content.body).to_string(),
        }
        line + "}"
    }
}
