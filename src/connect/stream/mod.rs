//! Where the events of flows come from and go to.

pub(crate) mod file;
#[cfg_attr(not(feature = "kafka"), path = "no_kafka.rs")]
pub(crate) mod kafka;
pub(crate) mod lines;

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};

/// How long destinations may take to acknowledge, once the flow is to stop.
const DRAIN_TIME: Duration = Duration::from_secs(10);
/// How long the steps may go on with their batch.
const FINISH_TIME: Duration = Duration::from_secs(2);
const BATCH_EVENTS: usize = 8192;
const BATCH_BYTES: usize = 2 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Content {
    pub body: Option<Bytes>,
    pub key: Option<Bytes>,
    pub headers: Vec<(String, Option<Bytes>)>,
}

/// A message as its source gave it.
#[derive(Debug, Clone)]
pub(crate) struct Event {
    /// For a file, its path.
    pub topic: Arc<str>,
    pub partition: i32,
    /// For a file, the number of the line.
    pub offset: i64,
    /// In milliseconds.
    pub timestamp: Option<i64>,
    /// In a file, the byte after it. Otherwise 0.
    pub end: u64,
    pub content: Content,
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.end {
            0 => write!(f, "topic {}, partition {}, offset {}", self.topic, self.partition, self.offset),
            _ => write!(f, "{}, line {}", self.topic, self.offset),
        }
    }
}

/// An event whose message a broker will not take, and why.
pub(crate) type Refusal = (Arc<Event>, Error);

/// How far one partition has been read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub next_offset: i64,
    /// Of a file, those that were read.
    pub bytes: u64,
    /// By which to know the source again: hashes of those bytes and of the first line, or the id of the Kafka cluster.
    pub hash: Vec<u8>,
    pub lag: Option<i64>,
}

pub(crate) type Positions = BTreeMap<i32, Position>;

/// What the thread of a source tells its flow.
#[cfg_attr(not(feature = "kafka"), allow(dead_code))]
pub(crate) enum News {
    /// The first offsets of partitions that it has been given.
    Starts(BTreeMap<i32, i64>),
    Events(Vec<Arc<Event>>),
    Lines(lines::Block),
    /// All that there is now has been sent.
    Idle,
    Ended,
    Failed(Error),
    /// Partitions are about to go to another process. The source waits until the flow has committed, and drops this.
    Handover(SyncSender<()>),
}

/// Tells whether the flow still listens. It blocks while the flow is busy, which holds the source back.
pub(crate) type Feed = Box<dyn Fn(News) -> bool + Send + Sync>;

/// A source whose thread is running. It ends when this is dropped.
pub(crate) trait Source {
    /// Adds what only the source knows.
    fn complete(&self, partition: i32, position: &mut Position) -> Result<()>;

    /// All before these has been delivered.
    fn commit(&self, _: &Positions) {}
}

pub(crate) type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// What every part of a running flow must know.
pub(crate) struct Control {
    pub until_idle: bool,
    pub notify: Notify,
    pub stopped_at: OnceLock<Instant>,
}

impl Control {
    pub fn stop(&self) {
        self.stopped_at.get_or_init(Instant::now);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopped_at.get().is_some()
    }

    /// Fails as cancelled once the flow is to stop.
    pub fn pause(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while !self.is_stopping() {
            match time.checked_sub(start.elapsed()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(50))),
                None => return Ok(()),
            }
        }
        Err(Error::new(ErrorKind::Cancelled, "cancelled"))
    }

    /// Fails as cancelled once a batch has held up a stop for a while. The next run does that batch again.
    pub fn check_patience(&self) -> Result<()> {
        match self.stopped_at.get() {
            Some(stopped) if stopped.elapsed() > FINISH_TIME => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            _ => Ok(()),
        }
    }

    #[cfg_attr(not(feature = "kafka"), allow(dead_code))]
    fn is_overdue(&self) -> bool {
        self.stopped_at.get().is_some_and(|stopped| stopped.elapsed() > DRAIN_TIME)
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    thread.map(drop).map_err(|cause| Error::new(ErrorKind::Resources, format!("cannot start a thread: {cause}")))
}
