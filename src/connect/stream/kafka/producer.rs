//! Sends messages, and knows when all are acknowledged.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rdkafka::client::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, Message, OwnedHeaders};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer};

use super::consumer::headers;
use super::{Properties, Voice};
use crate::connect::stream::{Content, Control, Event, Refusal};
use crate::error::{Error, Result, locked};
use crate::project::flows::check_topic;

/// The most that librdkafka reckons for the framing of a message, and of a header.
const FRAMING_BYTES: usize = 40;
/// A broker may be making the topic on first use.
const CREATION_TIME: Duration = Duration::from_secs(3);
const MISSING_TIME: Duration = Duration::from_secs(60);
const SLOW_TIME: Duration = Duration::from_secs(10);

struct Context {
    voice: Voice,
    unacknowledged: AtomicUsize,
    held: Mutex<Held>,
}

/// A broker refuses a whole request for one bad message. Those are sent again, and for the sake of their order so
/// are the later ones of their partitions.
#[derive(Default)]
struct Held {
    partitions: HashSet<(String, i32)>,
    messages: Vec<Again>,
    cause: String,
}

struct Again {
    topic: String,
    partition: i32,
    content: Content,
    origin: Arc<Event>,
}

/// Whether the message itself may be at fault.
fn is_refusal(error: &KafkaError) -> bool {
    use RDKafkaErrorCode::*;
    matches!(
        error.rdkafka_error_code(),
        Some(
            MessageSizeTooLarge
                | MessageBatchTooLarge
                | InvalidRecord
                | InvalidDifferentRecord
                | InvalidMessage
                | InvalidTimestamp
        )
    )
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, text: &str) {
        self.voice.log(level, facility, text);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.voice.trouble(&error, reason);
    }
}

impl ProducerContext for Context {
    type DeliveryOpaque = Arc<Event>;

    fn delivery(&self, outcome: &DeliveryResult<'_>, origin: Arc<Event>) {
        let (Ok(message) | Err((_, message)), mut held) = (outcome, locked(&self.held));
        let place = || (message.topic().to_owned(), message.partition());
        match outcome {
            Err((cause, _)) if is_refusal(cause) => {
                held.partitions.insert(place());
                held.cause = format!("the topic `{}` did not take the message: {cause}", message.topic());
            }
            Err((cause, _)) => {
                let text = || format!("the topic `{}` did not take the event of {origin}: {cause}", message.topic());
                self.voice.fatal.get_or_init(|| self.voice.error(text()));
            }
            Ok(_) => {}
        }
        if !held.partitions.is_empty() && held.partitions.contains(&place()) {
            let [body, key] = [message.payload(), message.key()].map(|bytes| bytes.map(Bytes::copy_from_slice));
            let (topic, partition) = place();
            held.messages.push(Again {
                topic,
                partition,
                content: Content { body, key, headers: headers(message) },
                origin,
            });
        }
        self.unacknowledged.fetch_sub(1, Ordering::Release);
    }
}

pub(crate) struct Producer {
    client: ThreadedProducer<Context>,
    most_bytes: usize,
    /// The number of partitions, which stays as it was so that the order does; or since when the topic is missing.
    topics: HashMap<String, Result<i32, Instant>>,
}

impl Properties {
    /// Waits until the topic is there.
    pub fn produce(self, topic: &str, control: &Arc<Control>) -> Result<Producer> {
        let voice = || Voice::new(control, self.secrets.clone());
        let client = self.config().create_with_context(Context {
            voice: voice(),
            unacknowledged: AtomicUsize::new(0),
            held: Mutex::default(),
        });
        let client: ThreadedProducer<Context> = client.map_err(|cause| voice().error(cause))?;
        let count = client.context().voice.await_topic(client.client(), topic, || ())?;
        let number = |name: &str| self.values.get(name).and_then(|value| value.parse::<usize>().ok());
        let queue_bytes = number("queue.buffering.max.kbytes").map_or(usize::MAX, |size| size.saturating_mul(1024));
        let most_bytes = number("message.max.bytes").unwrap_or(usize::MAX).min(queue_bytes);
        Ok(Producer { client, most_bytes, topics: HashMap::from([(topic.to_owned(), Ok(count))]) })
    }
}

impl Producer {
    /// `None` leaves it to the key. The inner error says why this message cannot be sent.
    pub fn partition(&mut self, topic: &str, content: &Content, source: i32) -> Result<Result<Option<i32>, String>> {
        let length = |bytes: &Option<Bytes>| bytes.as_ref().map_or(0, Bytes::len);
        let headers = content.headers.iter().map(|(name, value)| name.len() + length(value) + FRAMING_BYTES / 4);
        let size = length(&content.body) + length(&content.key) + headers.sum::<usize>() + FRAMING_BYTES;
        if size > self.most_bytes {
            return Ok(Err(format!(
                "the message takes {size} bytes, but `message.max.bytes` allows {}",
                self.most_bytes
            )));
        }
        let count = match self.topics.get(topic) {
            Some(&Ok(count)) => Some(count),
            Some(Err(since)) if since.elapsed() < MISSING_TIME => None,
            _ if let Err(cause) = check_topic(topic) => return Ok(Err(cause)),
            _ => self.look_up(topic)?,
        };
        let count = count.ok_or_else(|| format!("there is no topic `{topic}`"));
        Ok(count.map(|count| content.key.is_none().then_some(source % count)))
    }

    fn look_up(&mut self, topic: &str) -> Result<Option<i32>> {
        let (voice, started) = (&self.client.context().voice, Instant::now());
        let count = loop {
            match voice.partitions(self.client.client(), topic) {
                Ok(count) if count.is_some() || started.elapsed() > CREATION_TIME => break count,
                _ => voice.check().and_then(|()| voice.control.pause(Duration::from_millis(200)))?,
            }
        };
        self.topics.insert(topic.to_owned(), count.ok_or_else(Instant::now));
        Ok(count)
    }

    /// Blocks while the queue is full.
    pub fn send(&self, topic: &str, partition: Option<i32>, content: &Content, origin: Arc<Event>) -> Result<()> {
        let add = |all: OwnedHeaders, (key, value): &(String, Option<Bytes>)| {
            all.insert(Header { key, value: value.as_deref() })
        };
        let mut record = BaseRecord::<[u8], [u8], _> {
            partition,
            payload: content.body.as_deref(),
            key: content.key.as_deref(),
            headers: (!content.headers.is_empty()).then(|| content.headers.iter().fold(OwnedHeaders::new(), add)),
            ..BaseRecord::with_opaque_to(topic, origin)
        };
        let (context, mut waiting_since) = (self.client.context(), None);
        context.unacknowledged.fetch_add(1, Ordering::Relaxed);
        while let Err((cause, refused)) = self.client.send(record) {
            if cause.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                context.voice.check()?;
                return Err(context
                    .voice
                    .error(format!("the event of {} cannot be sent: {cause}", refused.delivery_opaque)));
            }
            self.wait(*waiting_since.get_or_insert_with(Instant::now))?;
            record = refused;
        }
        Ok(())
    }

    /// Waits for all acknowledgements. What was refused is sent in halves, until the bad messages stand alone.
    pub fn flush(&self) -> Result<Vec<Refusal>> {
        let (context, mut refusals, mut parts, mut was_alone) = (self.client.context(), Vec::new(), Vec::new(), false);
        loop {
            let since = Instant::now();
            while context.unacknowledged.load(Ordering::Acquire) > 0 {
                self.wait(since)?;
            }
            context.voice.check()?;
            let Held { mut messages, cause, .. } = std::mem::take(&mut *locked(&context.held));
            if was_alone {
                refusals.extend(messages.drain(..).map(|own| (own.origin, Error::data(cause.clone()))));
            }
            let later = messages.split_off(messages.len() / 2);
            parts.extend([later, messages].into_iter().filter(|part| !part.is_empty()));
            let Some(part) = parts.pop() else { return Ok(refusals) };
            was_alone = part.len() == 1;
            part.into_iter()
                .try_for_each(|own| self.send(&own.topic, Some(own.partition), &own.content, own.origin))?;
        }
    }

    fn wait(&self, since: Instant) -> Result<()> {
        let voice = &self.client.context().voice;
        if voice.control.is_overdue() {
            return Err(voice.error("messages were not acknowledged in time, so the next run sends them again"));
        }
        if since.elapsed() > SLOW_TIME {
            voice.warn("messages are not being acknowledged; waiting");
        }
        std::thread::sleep(Duration::from_millis(1));
        voice.check()
    }
}
