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
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;
use rdkafka::{Offset, TopicPartitionList, bindings};

use super::{METADATA_TIME, Properties, Voice};
use crate::connect::stream::{BATCH_BYTES, Content, Control, Event, Feed, News, Position, Positions, Source, spawn};
use crate::error::{Error, Result, locked};

const POLL_TIME: Duration = Duration::from_millis(100);
const HANDOVER_TIME: Duration = Duration::from_secs(10);
const CLOSE_TIME: Duration = Duration::from_secs(5);
/// How often a consumer that is in no group looks for new partitions.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);
/// A commit may fail, or be overtaken by the retry of an earlier one, and an idle flow would make no other.
const RECOMMIT_INTERVAL: Duration = Duration::from_secs(3);

type Client = BaseConsumer<Context>;
/// The next one of each partition.
type Offsets = BTreeMap<i32, i64>;

struct Context {
    topic: Arc<str>,
    voice: Voice,
    feed: Feed,
    /// Where a partition with no offset starts. `None` makes that an error.
    reset: Option<Offset>,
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
    /// Of assigned ones.
    delivered: Offsets,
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

    /// Where these partitions start now: at the group's offsets if `asks_group`, and otherwise at `reset`. The first result
    /// has those of the group.
    fn starts(
        &self,
        client: &Client,
        partitions: &[i32],
        asks_group: bool,
        reset: Option<Offset>,
    ) -> KafkaResult<[Offsets; 2]> {
        let read = |list: TopicPartitionList| -> KafkaResult<Offsets> {
            list.elements().iter().try_for_each(|own| own.error())?;
            let known = |own: &TopicPartitionListElem<'_>| match own.offset() {
                Offset::Offset(next) => Some((own.partition(), next)),
                _ => None,
            };
            Ok(list.elements().iter().filter_map(known).collect())
        };
        let mut stored = Offsets::new();
        if asks_group && !partitions.is_empty() {
            let all = self.list(partitions.iter().map(|&partition| (partition, Offset::Invalid)))?;
            stored = read(client.committed_offsets(all, METADATA_TIME)?)?;
        }
        let others = partitions.iter().filter(|partition| !stored.contains_key(partition));
        let others = self.list(others.filter_map(|&partition| Some((partition, reset?))))?;
        let found =
            if others.count() > 0 { read(client.offsets_for_times(others, METADATA_TIME)?)? } else { Offsets::new() };
        Ok([stored, found])
    }

    /// With `latest`, the group is told the starts at once. Otherwise a run that died before its first commit would be
    /// followed by one that starts further on.
    fn announce(&self, client: &Client, partitions: &[i32]) -> KafkaResult<()> {
        let [mut starts, new] = self.starts(client, partitions, true, self.reset)?;
        if self.reset == Some(Offset::End) && !new.is_empty() {
            let list = self.list(new.iter().map(|(&partition, &next)| (partition, Offset::Offset(next))))?;
            client.commit(&list, CommitMode::Sync)?;
        }
        starts.extend(new);
        (self.feed)(News::Starts(starts));
        Ok(())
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
            Rebalance::Assign(list) => {
                let partitions = Vec::from_iter(list.elements().iter().map(|element| element.partition()));
                let outcome = self.announce(client, &partitions);
                // Any other start is only shown.
                self.commit_callback(
                    outcome.or_else(|cause| if self.reset == Some(Offset::End) { Err(cause) } else { Ok(()) }),
                    list,
                );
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
        let reset = match self.values.get("auto.offset.reset").map(|reset| reset.to_lowercase()).as_deref() {
            Some("latest" | "largest" | "end") => Some(Offset::End),
            Some("error") => None,
            _ => Some(Offset::Beginning),
        };
        let context = Context { topic: topic.into(), voice, feed, reset, cluster, is_closing, pending, partitions };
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
        if self.own.is_none() {
            self.client.subscribe(&[topic]).map_err(|cause| voice.error(cause))?;
        }
        while let Err(cause) = self.assign(count) {
            voice.trouble(&cause, &format!("cannot find where `{topic}` starts: {cause}"));
            voice.check().and_then(|()| voice.control.pause(Duration::from_millis(500)))?;
        }
        let mut committed = Instant::now();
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
            if committed.elapsed() > RECOMMIT_INTERVAL {
                context.commit(self.client, CommitMode::Async);
                committed = Instant::now();
            }
            if self.own.is_some() && discovered.elapsed() > DISCOVERY_INTERVAL {
                let count = voice.partitions(self.client.client(), topic).ok().flatten();
                self.assign(count.unwrap_or(0)).unwrap_or_else(|cause| voice.warn(&cause.to_string()));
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
    /// The flow stores each start before it reads on, so that nobody else who uses the group can move it.
    fn assign(&self, count: i32) -> KafkaResult<()> {
        let (context, Some((positions, from_start))) = (self.client.context(), &self.own) else { return Ok(()) };
        let known = locked(&context.partitions).assigned.as_ref().map_or(0, BTreeSet::len) as i32;
        if count <= known {
            return Ok(());
        }
        let (is_first, new) = (
            positions.is_empty() && known == 0 && !from_start,
            (known..count).filter(|own| !positions.contains_key(own)),
        );
        let reset = if is_first { context.reset } else { Some(Offset::Beginning) };
        let [mut starts, found] = context.starts(self.client, &Vec::from_iter(new), is_first, reset)?;
        if starts.values().any(|&next| next > 0) {
            let topic = &context.topic;
            context
                .voice
                .warn(&format!("`{topic}` is read from the offsets of the consumer group; --from-start reads it all"));
        }
        starts.extend(found);
        let start = |partition| {
            let next = positions.get(&partition).map(|own| own.next_offset).or(starts.get(&partition).copied());
            (partition, next.map_or(Offset::Stored, Offset::Offset))
        };
        self.client.incremental_assign(&context.list((known..count).map(start))?)?;
        locked(&context.partitions).assigned = Some((0..count).collect());
        (context.feed)(News::Starts(starts));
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
