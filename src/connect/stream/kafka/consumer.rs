//! Reads one topic on a thread of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rdkafka::client::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::{BorrowedMessage, Message};
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;
use rdkafka::{Offset, TopicPartitionList, bindings};

use super::{METADATA_TIME, Properties, Voice, locked};
use crate::connect::stream::{BATCH_BYTES, Content, Control, Event, Feed, News, Position, Positions, Source, spawn};
use crate::error::{Error, Result};

const POLL_TIME: Duration = Duration::from_millis(100);
const HANDOVER_TIME: Duration = Duration::from_secs(10);
const CLOSE_TIME: Duration = Duration::from_secs(5);
/// How often a consumer that is in no group looks for new partitions.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);

type Client = BaseConsumer<Context>;

struct Context {
    topic: Arc<str>,
    voice: Voice,
    feed: Feed,
    starts_at_end: bool,
    /// Known only if the flow keeps its own positions.
    cluster: OnceLock<String>,
    is_closing: AtomicBool,
    /// Not yet given to the flow.
    pending: Mutex<Vec<Arc<Event>>>,
    partitions: Mutex<Partitions>,
}

#[derive(Default)]
struct Partitions {
    /// `None` until the group has shared them out.
    assigned: Option<BTreeSet<i32>>,
    /// Those that have been read to their end.
    drained: BTreeSet<i32>,
    /// The next offsets, of assigned ones.
    delivered: BTreeMap<i32, i64>,
}

impl Context {
    fn send_pending(&self) -> bool {
        let events = std::mem::take(&mut *locked(&self.pending));
        events.is_empty() || (self.feed)(News::Events(events))
    }

    fn list(&self, offsets: impl IntoIterator<Item = (i32, Offset)>) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        offsets
            .into_iter()
            .try_for_each(|(partition, offset)| list.add_partition_offset(&self.topic, partition, offset))?;
        Ok(list)
    }

    /// Gives the group the offsets at which these partitions now begin or end. Otherwise a run that died before its first commit
    /// would be followed by one that starts further on. An end never replaces an offset.
    fn pin(&self, client: &Client, partitions: impl Iterator<Item = i32>, start: Offset) {
        let commit = || {
            let mut list = self.list(partitions.map(|partition| (partition, start)))?;
            if start == Offset::End && list.count() > 0 {
                let stored = client.committed_offsets(list, METADATA_TIME)?;
                let new = stored.elements().into_iter().filter(|own| own.offset() == Offset::Invalid);
                list = self.list(new.map(|own| (own.partition(), start)))?;
            }
            if list.count() == 0 {
                return Ok(());
            }
            client.commit(&client.offsets_for_times(list, METADATA_TIME)?, CommitMode::Sync)
        };
        self.commit_callback(commit(), &TopicPartitionList::new());
    }

    /// A commit that fails only makes events come again.
    fn commit(&self, client: &Client, mode: CommitMode) {
        let delivered = locked(&self.partitions).delivered.clone();
        if !delivered.is_empty() {
            let list = self.list(delivered.into_iter().map(|(partition, next)| (partition, Offset::Offset(next))));
            self.commit_callback(list.and_then(|list| client.commit(&list, mode)), &TopicPartitionList::new());
        }
    }
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, text: &str) {
        self.voice.log(level, facility, text);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.voice.trouble(&error, reason);
    }
}

impl ConsumerContext for Context {
    fn pre_rebalance(&self, client: &Client, rebalance: &Rebalance<'_>) {
        let (done, wait) = sync_channel(0);
        match rebalance {
            Rebalance::Assign(list) if self.starts_at_end => {
                self.pin(client, list.elements().iter().map(|element| element.partition()), Offset::End);
            }
            Rebalance::Revoke(_) if self.send_pending() && (self.feed)(News::Handover(done)) => {
                wait.recv_timeout(HANDOVER_TIME).ok();
            }
            _ => {}
        }
    }

    fn post_rebalance(&self, _: &Client, rebalance: &Rebalance<'_>) {
        let (Rebalance::Assign(list) | Rebalance::Revoke(list)) = rebalance else { return };
        let (is_gain, mut partitions) = (matches!(rebalance, Rebalance::Assign(_)), locked(&self.partitions));
        let mut assigned = partitions.assigned.take().unwrap_or_default();
        for partition in list.elements().iter().map(|element| element.partition()) {
            partitions.drained.remove(&partition);
            partitions.delivered.remove(&partition);
            _ = if is_gain { assigned.insert(partition) } else { assigned.remove(&partition) };
        }
        partitions.assigned = Some(assigned).filter(|left| is_gain || !left.is_empty());
    }

    fn commit_callback(&self, outcome: KafkaResult<()>, _: &TopicPartitionList) {
        outcome.unwrap_or_else(|cause| self.voice.warn(&format!("offsets were not committed to the group: {cause}")));
    }
}

struct KafkaSource {
    /// Dropping the last one blocks while a broker is away, so that is left to the thread.
    client: Option<Arc<Client>>,
    closed: Receiver<()>,
}

impl Properties {
    /// With `own` positions it reads all partitions, and joins no group. The flag starts the others at their beginning,
    /// and not at the group's offsets.
    pub fn consume(
        self,
        topic: &str,
        own: Option<(Positions, bool)>,
        feed: Feed,
        control: &Arc<Control>,
    ) -> Result<Box<dyn Source>> {
        let ((cluster, is_closing, pending, partitions), voice) =
            (Default::default(), Voice::new(control, self.secrets.clone()));
        let starts_at_end = ["latest", "largest", "end"]
            .iter()
            .any(|word| self.values.get("auto.offset.reset").is_some_and(|reset| reset.eq_ignore_ascii_case(word)));
        let context =
            Context { topic: topic.into(), voice, feed, starts_at_end, cluster, is_closing, pending, partitions };
        let client = self.config().create_with_context(context);
        let client: Arc<Client> =
            Arc::new(client.map_err(|cause| Voice::new(control, self.secrets.clone()).error(cause))?);
        let ((done, closed), shared) = (sync_channel::<()>(0), Arc::clone(&client));
        spawn("kafka source", move || {
            let (reader, context) =
                (Reader { client: &shared, own, most: self.batch_events }, Arc::clone(shared.context()));
            reader.read().unwrap_or_else(|error| _ = (context.feed)(News::Failed(error)));
            while !context.is_closing.load(Ordering::Acquire) || Arc::strong_count(&shared) > 1 {
                std::thread::sleep(Duration::from_millis(2));
            }
            context.commit(&shared, CommitMode::Sync);
            drop((shared, done));
        })?;
        Ok(Box::new(KafkaSource { client: Some(client), closed }))
    }
}

impl Source for KafkaSource {
    fn complete(&self, partition: i32, position: &mut Position) -> Result<()> {
        let Some(client) = &self.client else { return Ok(()) };
        let (topic, mut low, mut high) = (CString::new(&*client.context().topic).unwrap_or_default(), 0, -1);
        // SAFETY: the client is alive, and the name and both numbers outlive the call, which asks no broker.
        unsafe {
            bindings::rd_kafka_get_watermark_offsets(
                client.client().native_ptr(),
                topic.as_ptr(),
                partition,
                &raw mut low,
                &raw mut high,
            )
        };
        client.context().cluster.get().into_iter().for_each(|cluster| position.hash = cluster.clone().into_bytes());
        let is_own = locked(&client.context().partitions).assigned.as_ref().is_some_and(|own| own.contains(&partition));
        position.lag = (is_own && high >= 0).then_some((high - position.next_offset).max(0));
        Ok(())
    }

    fn commit(&self, positions: &Positions) {
        let Some(client) = &self.client else { return };
        {
            let Partitions { assigned, delivered, .. } = &mut *locked(&client.context().partitions);
            let own =
                positions.iter().filter(|(partition, _)| assigned.as_ref().is_some_and(|own| own.contains(partition)));
            delivered.extend(own.map(|(partition, position)| (*partition, position.next_offset)));
        }
        client.context().commit(client, CommitMode::Async);
    }
}

impl Drop for KafkaSource {
    fn drop(&mut self) {
        self.client.take().into_iter().for_each(|client| client.context().is_closing.store(true, Ordering::Release));
        self.closed.recv_timeout(CLOSE_TIME).ok();
    }
}

struct Reader<'r> {
    client: &'r Client,
    own: Option<(Positions, bool)>,
    most: usize,
}

impl Reader<'_> {
    fn read(&self) -> Result<()> {
        let (context, mut was_idle, mut discovered) = (&**self.client.context(), false, Instant::now());
        let Context { topic, voice, .. } = context;
        let count = voice.await_topic(self.client.client(), topic, || {
            (0..16).for_each(|_| drop(self.client.poll(Duration::ZERO)))
        })?;
        self.check_cluster()?;
        match self.own {
            Some(_) => self.assign(count),
            None => self.client.subscribe(&[topic]),
        }
        .map_err(|cause| voice.error(cause))?;
        while !context.is_closing.load(Ordering::Acquire) {
            let has_events = self.gather(context)?;
            voice.check()?;
            let is_idle = {
                let partitions = locked(&context.partitions);
                partitions.assigned.as_ref().is_some_and(|assigned| assigned.is_subset(&partitions.drained))
            };
            if !context.send_pending() || (is_idle && (has_events || !was_idle) && !(context.feed)(News::Idle)) {
                break;
            }
            was_idle = is_idle;
            if self.own.is_some() && discovered.elapsed() > DISCOVERY_INTERVAL {
                let count = voice.partitions(self.client.client(), topic).ok().flatten();
                self.assign(count.unwrap_or(0)).map_err(|cause| voice.error(cause))?;
                discovered = Instant::now();
            }
        }
        Ok(())
    }

    /// The positions in another cluster's topic of the same name would pass over events here.
    fn check_cluster(&self) -> Result<()> {
        let (context, Some((positions, _))) = (self.client.context(), &self.own) else { return Ok(()) };
        let cluster = self.client.client().fetch_cluster_id(METADATA_TIME).unwrap_or_else(|| "unnamed".to_owned());
        let Some(other) = positions.values().find(|position| position.hash != cluster.as_bytes()) else {
            context.cluster.get_or_init(|| cluster);
            return Ok(());
        };
        let (topic, other) = (&context.topic, String::from_utf8_lossy(&other.hash));
        let cause = format!("the flow has read `{topic}` from the cluster {other}, but these servers are {cluster}");
        Err(Error::invalid(cause).with_hint("give the flow another `name`, or forget its positions with --from-start"))
    }

    /// Those of the first `count` partitions that are not read yet. One that is added later starts at its beginning.
    fn assign(&self, count: i32) -> KafkaResult<()> {
        let (context, Some((positions, from_start))) = (self.client.context(), &self.own) else { return Ok(()) };
        let known = locked(&context.partitions).assigned.as_ref().map_or(0, BTreeSet::len) as i32;
        let unread = if *from_start || known > 0 { Offset::Beginning } else { Offset::Stored };
        let start =
            |partition| (partition, positions.get(&partition).map_or(unread, |own| Offset::Offset(own.next_offset)));
        if count > known {
            let new = (known..count).filter(|partition| !positions.contains_key(partition));
            match unread {
                Offset::Beginning => context.pin(self.client, new, unread),
                _ if context.starts_at_end => context.pin(self.client, new, Offset::End),
                _ => {}
            }
            self.client.incremental_assign(&context.list((known..count).map(start))?)?;
            locked(&context.partitions).assigned = Some((0..count).collect());
        }
        Ok(())
    }

    /// Waits only for the first event, so a batch is as large as the flow is busy.
    fn gather(&self, context: &Context) -> Result<bool> {
        let (topic, mut count, mut bytes) = (Arc::<str>::from(&*context.topic), 0, 0);
        while count < self.most && bytes < BATCH_BYTES {
            match self.client.poll(if count == 0 { POLL_TIME } else { Duration::ZERO }) {
                Some(Ok(message)) => {
                    (count, bytes) = (count + 1, bytes + message.payload_len() + message.key_len());
                    locked(&context.partitions).drained.remove(&message.partition());
                    locked(&context.pending).push(Arc::new(event(&message, &topic)));
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    locked(&context.partitions).drained.insert(partition);
                    break;
                }
                Some(Err(cause @ KafkaError::MessageConsumptionFatal(_))) => return Err(context.voice.error(cause)),
                // The context has been told.
                Some(Err(_)) | None => break,
            }
        }
        Ok(count > 0)
    }
}

fn event(message: &BorrowedMessage<'_>, topic: &Arc<str>) -> Event {
    let [body, key] = [message.payload(), message.key()].map(|bytes| bytes.map(Bytes::copy_from_slice));
    Event {
        topic: Arc::clone(topic),
        partition: message.partition(),
        offset: message.offset(),
        timestamp: message.timestamp().to_millis(),
        end: 0,
        content: Content { body, key, headers: headers(message) },
    }
}

/// The crate's own reader panics on a name that is not UTF-8.
pub(super) fn headers(message: &BorrowedMessage<'_>) -> Vec<(String, Option<Bytes>)> {
    let (mut all, mut name, mut value, mut size) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null(), 0);
    let mut headers = Vec::new();
    // SAFETY: the message owns its headers, and outlives this block. A name ends with a zero, and a value has `size` bytes.
    unsafe {
        if bindings::rd_kafka_message_headers(message.ptr(), &raw mut all) == NO_ERROR {
            while bindings::rd_kafka_header_get_all(all, headers.len(), &raw mut name, &raw mut value, &raw mut size)
                == NO_ERROR
            {
                let value =
                    (!value.is_null()).then(|| Bytes::copy_from_slice(std::slice::from_raw_parts(value.cast(), size)));
                headers.push((CStr::from_ptr(name).to_string_lossy().into_owned(), value));
            }
        }
    }
    headers
}
