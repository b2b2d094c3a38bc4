"""librdkafka's mock cluster on loopback, and confluent-kafka as the independent client."""

import ctypes
import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_char_p, c_int, c_int16, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import confluent_kafka
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from modelling import TIMEOUT, eventually

PARTITIONS = 3
KEYS = 4 * PARTITIONS
PRODUCE, FETCH, OFFSET_COMMIT, JOIN_GROUP, HEARTBEAT = 0, 1, 8, 11, 12
# The mock holds an empty fetch for the whole wait, even if messages arrive.
PROMPT = {"fetch.wait.max.ms": 20}
# It also lets a member into a group that has had others only after about the session timeout.
REJOINING = {"session.timeout.ms": 3000}


def load_library() -> ctypes.CDLL:
    """The wheel's own librdkafka, whose mock API has no Python binding."""
    (path,) = Path(confluent_kafka.__file__).parent.parent.glob("confluent_kafka.libs/librdkafka*")
    library = ctypes.CDLL(str(path))
    for name in ("conf_new", "new", "mock_cluster_new"):
        getattr(library, f"rd_kafka_{name}").restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
    return library


LIBRARY = load_library()


def java_partition(key: bytes, partitions: int) -> int:
    """Where Java's producer puts a key: MurmurHash2 with Kafka's seed, less the sign bit."""
    factor, mask, whole = 0x5BD1E995, 0xFFFFFFFF, len(key) // 4 * 4
    state = 0x9747B28C ^ len(key)
    for start in range(0, whole, 4):
        word = int.from_bytes(key[start : start + 4], "little") * factor & mask
        state = (state * factor ^ (word ^ word >> 24) * factor) & mask
    if key[whole:]:
        state = (state ^ int.from_bytes(key[whole:], "little")) * factor & mask
    state = (state ^ state >> 13) * factor & mask
    return ((state ^ state >> 15) & 0x7FFFFFFF) % partitions


@dataclass(frozen=True)
class Message:
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]

    @property
    def body(self) -> dict:
        return json.loads(self.value)


def ids(messages: list[Message]) -> list[int]:
    return sorted(message.body["id"] for message in messages)


def in_order(messages: list[Message]) -> bool:
    """Whether the events of `fill` first occur, in each partition, in the order of their source partitions."""
    lanes = defaultdict(dict)
    for message in messages:
        number = message.body["id"]
        lanes[message.partition, number % PARTITIONS].setdefault(number)
    return all(list(lane) == sorted(lane) for lane in lanes.values())


def ends_in_order(messages: list[Message]) -> bool:
    """The same of their last occurrences, which are what a compacted topic keeps."""
    return in_order(list({message.value: message for message in reversed(messages)}.values())[::-1])


def patiently(ask: Callable[[], list]) -> list:
    """A client fails for a moment after an outage, or when a leader has moved."""

    def answer() -> list | None:
        with suppress(KafkaException):
            return ask()
        return None

    return eventually(answer, "the mock to answer")


class Kafka:
    def __init__(self, brokers: int):
        settings, error = c_void_p(LIBRARY.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        LIBRARY.rd_kafka_conf_set(settings, b"log_level", b"0", error, c_size_t(len(error)))
        self.owner = c_void_p(LIBRARY.rd_kafka_new(0, settings, error, c_size_t(len(error))))
        assert self.owner, error.value
        self.handle = c_void_p(LIBRARY.rd_kafka_mock_cluster_new(self.owner, brokers))
        self.servers = self.call("cluster_bootstraps").decode()
        self.call("group_initial_rebalance_delay_ms", 0)
        self.brokers = range(1, brokers + 1)
        # The seconds between the bursts of `traffic`.
        self.pace = 0.005
        self.partitions, self.filled, self.consumers, self.failures = {}, Counter(), {}, []
        self.common = {
            "bootstrap.servers": self.servers,
            "reconnect.backoff.ms": 20,
            "reconnect.backoff.max.ms": 100,
            "log_level": 0,
        }
        # The mock gives one batch of a partition for each fetch.
        own = {"linger.ms": 1, "batch.num.messages": 100, "max.in.flight": 1, "on_delivery": self.delivered}
        self.producer = Producer(self.common | own)

    @classmethod
    @contextmanager
    def start(cls, *topics: str, brokers: int = 1) -> Iterator["Kafka"]:
        kafka = cls(brokers)
        try:
            for topic in topics:
                kafka.create(topic)
            yield kafka
        finally:
            for consumer in kafka.consumers.values():
                consumer.close()
            kafka.producer.purge()
            kafka.producer.close()
            kafka.call("cluster_destroy")
            LIBRARY.rd_kafka_destroy(kafka.owner)

    def call(self, function: str, *arguments):
        return getattr(LIBRARY, f"rd_kafka_mock_{function}")(self.handle, *arguments)

    def preset(self) -> dict:
        consumer = PROMPT | {"session.timeout.ms": 10000, "heartbeat.interval.ms": 100}
        common = {
            "type": "kafka",
            "bootstrap.servers": self.servers,
            "reconnect.backoff.ms": 20,
            "reconnect.backoff.max.ms": 200,
        }
        return common | {"consumer": consumer}

    def create(self, topic: str, partitions: int = PARTITIONS) -> None:
        assert self.call("topic_create", topic.encode(), partitions, len(self.brokers)) == 0
        self.partitions[topic] = range(partitions)

    def down(self) -> None:
        for broker in self.brokers:
            assert self.call("broker_set_down", broker) == 0

    def up(self) -> None:
        for broker in self.brokers:
            assert self.call("broker_set_up", broker) == 0

    def delay(self, milliseconds: int) -> None:
        for broker in self.brokers:
            assert self.call("broker_set_rtt", broker, milliseconds) == 0

    def lead(self, topic: str, partition: int, broker: int) -> None:
        assert self.call("partition_set_leader", topic.encode(), partition, broker) == 0

    def refuse(self, request: int, error: int, times: int = 10000) -> None:
        self.call("push_request_errors_array", c_int16(request), c_size_t(times), (c_int * times)(*[error] * times))

    def relent(self, request: int) -> None:
        self.call("clear_request_errors", c_int16(request))

    def delivered(self, error, _message) -> None:
        if error:
            self.failures.append(error)

    def flush(self) -> None:
        assert self.producer.flush(TIMEOUT) == 0
        assert not self.failures

    def send(self, *values: bytes | dict | None, topic: str = "in", partition: int = 0, **parts) -> None:
        for value in values:
            raw = json.dumps(value).encode() if isinstance(value, dict) else value
            self.producer.produce(topic, raw, partition=partition, **parts)
        self.flush()

    def fill(self, count: int, topic: str = "in", keyed: bool = True, **fields) -> list[int]:
        """Sends the next numbered events, to each partition in turn, and gives all the numbers so far."""
        first = self.filled[topic]
        for number in range(first, first + count):
            key = f"k{number % KEYS}" if keyed else None
            self.producer.produce(topic, json.dumps({"id": number} | fields), key, partition=number % PARTITIONS)
        self.flush()
        self.filled[topic] += count
        return list(range(first + count))

    @contextmanager
    def traffic(self) -> Iterator[None]:
        """Fills `in` with some hundred events a second."""
        enough = threading.Event()

        def feed() -> None:
            while not enough.wait(self.pace):
                self.fill(PARTITIONS)

        thread = threading.Thread(target=feed)
        thread.start()
        try:
            yield
        finally:
            enough.set()
            thread.join()

    @property
    def sent(self) -> list[int]:
        return list(range(self.filled["in"]))

    def consumer(self, group: str) -> Consumer:
        """It never joins the group."""
        if group not in self.consumers:
            self.consumers[group] = Consumer(self.common | PROMPT | {"group.id": group, "enable.auto.commit": False})
        return self.consumers[group]

    def places(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, partition, 0) for partition in self.partitions[topic]]

    def ends(self, topic: str) -> list[int]:
        client = self.consumer("tests")
        marks = patiently(lambda: [client.get_watermark_offsets(place, TIMEOUT) for place in self.places(topic)])
        assert not any(low for low, _ in marks), "the mock has dropped old messages"
        return [high for _, high in marks]

    def count(self, topic: str = "out") -> int:
        return sum(self.ends(topic))

    def read(self, topic: str = "out") -> list[Message]:
        """All that the topic holds, partition by partition."""
        total, found, reader = self.count(topic), [], self.consumer("tests")

        def has_all() -> bool:
            found.extend(reader.consume(10000, 0.01))
            return len(found) >= total

        reader.assign(self.places(topic))
        eventually(has_all, f"the messages of {topic}")
        reader.unassign()
        assert not any(message.error() for message in found)
        found.sort(key=lambda message: (message.partition(), message.offset()))
        return [Message(each.partition(), each.key(), each.value(), each.headers() or []) for each in found]

    def committed(self, group: str = "lineal-f", topic: str = "in") -> list[int]:
        """A partition with no commit gives 0."""
        places = patiently(lambda: self.consumer(group).committed(self.places(topic), TIMEOUT))
        return [max(place.offset, 0) for place in places]

    def caught_up(self, group: str = "lineal-f") -> bool:
        return self.committed(group) == self.ends("in")

    def move(self, offsets: list[int], group: str = "lineal-f") -> None:
        """The mock allows it only in a group that has had no member."""
        places = [TopicPartition("in", partition, offset) for partition, offset in enumerate(offsets)]
        self.consumer(group).commit(offsets=places, asynchronous=False)
