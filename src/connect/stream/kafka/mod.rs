//! Kafka, through librdkafka.

mod consumer;
mod producer;
mod properties;
mod stores;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

pub(crate) use producer::Producer;
pub(crate) use properties::Properties;
use rdkafka::client::{Client, ClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::Control;
use crate::error::{Error, ErrorKind, Result, Secrets, locked};

const WARNING_INTERVAL: Duration = Duration::from_secs(30);
/// For a flow that is to end by itself.
const START_TIME: Duration = Duration::from_secs(15);
const METADATA_TIME: Duration = Duration::from_secs(2);

/// Tells the user what a client reports, without its secrets and without repeating itself.
struct Voice {
    control: Arc<Control>,
    secrets: Secrets,
    /// By their text without its digits.
    told: Mutex<HashMap<String, Instant>>,
    last_trouble: Mutex<String>,
    /// What no retry can mend.
    fatal: OnceLock<Error>,
}

impl Voice {
    fn new(control: &Arc<Control>, secrets: Secrets) -> Self {
        let (told, last_trouble, fatal) = Default::default();
        Self { control: Arc::clone(control), secrets, told, last_trouble, fatal }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Io, self.secrets.mask(&format!("Kafka: {cause}")))
    }

    fn warn(&self, text: &str) {
        let mut told = locked(&self.told);
        told.retain(|_, at| at.elapsed() < WARNING_INTERVAL);
        if let std::collections::hash_map::Entry::Vacant(first) = told.entry(text.replace(char::is_numeric, "")) {
            first.insert(Instant::now());
            (self.control.notify)(self.error(text).message());
        }
    }

    fn check(&self) -> Result<()> {
        self.fatal.get().cloned().map_or(Ok(()), Err)
    }

    /// A failure to connect comes as an error too, and a property for the other kind of client is expected.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, text: &str) {
        if level as i32 <= RDKafkaLogLevel::Warning as i32 && !["CONFWARN", "FAIL", "ERROR"].contains(&facility) {
            self.warn(text.split_once("]: ").map_or(text, |parts| parts.1));
        }
    }

    fn trouble(&self, error: &KafkaError, reason: &str) {
        use RDKafkaErrorCode::*;
        match error.rdkafka_error_code() {
            Some(PartitionEOF | AllBrokersDown) => {}
            // A connection that drops while it signs in is reported as a failure to sign in.
            Some(Authentication) if reason.contains("Disconnect") || reason.contains("transport failure") => {
                self.warn(reason)
            }
            Some(Fatal | Authentication | SaslAuthenticationFailed | AutoOffsetReset)
            | Some(TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed) => {
                self.fatal.get_or_init(|| self.error(reason));
            }
            _ => {
                reason.clone_into(&mut locked(&self.last_trouble));
                self.warn(reason);
            }
        }
    }

    /// `Ok(None)` if a broker has answered that there is no such topic.
    fn partitions<C: ClientContext>(&self, client: &Client<C>, topic: &str) -> Result<Option<i32>, String> {
        let metadata = client.fetch_metadata(Some(topic), METADATA_TIME).map_err(|cause| cause.to_string())?;
        let found = metadata.topics().first().ok_or("the broker named no topic")?;
        match found.error().map(RDKafkaErrorCode::from) {
            None if !found.partitions().is_empty() => Ok(Some(found.partitions().len() as i32)),
            None | Some(RDKafkaErrorCode::UnknownTopicOrPartition) => Ok(None),
            Some(code) => {
                self.trouble(&KafkaError::Global(code), &format!("the topic `{topic}`: {code}"));
                Err(code.to_string())
            }
        }
    }

    /// Waits for a topic at the start. `serve` lets the client report meanwhile.
    fn await_topic<C: ClientContext>(&self, client: &Client<C>, topic: &str, serve: impl Fn()) -> Result<i32> {
        let started = Instant::now();
        loop {
            let found = self.partitions(client, topic);
            serve();
            self.check()?;
            let cause = match found {
                Ok(Some(count)) => return Ok(count),
                Ok(None) => format!("there is no topic `{topic}`"),
                Err(cause) => {
                    let last = Some(locked(&self.last_trouble).clone()).filter(|last| !last.is_empty());
                    format!("no broker has told of the topic `{topic}`: {}", last.unwrap_or(cause))
                }
            };
            if self.control.until_idle && started.elapsed() > START_TIME {
                return Err(self.error(cause));
            }
            self.warn(&format!("{cause}; waiting"));
            self.control.pause(Duration::from_millis(500))?;
        }
    }
}
