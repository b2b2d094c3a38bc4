"""librdkafka's mock cluster: one broker on the loopback address, in a native thread of this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer
from dataclasses import dataclass
from importlib.metadata import files
from itertools import count
from pathlib import Path

from confluent_kafka import TopicPartition

from harness import BenchError


@dataclass(frozen=True)
class Topic:
    name: str
    size: int

    def partitions(self, offset: int) -> list[TopicPartition]:
        return [TopicPartition(self.name, number, offset) for number in range(self.size)]


def find_librdkafka() -> Path:
    for file in files("confluent-kafka") or []:
        if file.name.startswith("librdkafka"):
            return Path(file.locate()).resolve()
    raise BenchError("this build of confluent-kafka does not bundle librdkafka")


class Cluster:
    def __init__(self, library: CDLL, handle: c_void_p) -> None:
        self.library, self.handle, self.numbers = library, handle, count(1)
        self.address: str = library.rd_kafka_mock_cluster_bootstraps(handle).decode()

    def new_topic(self, partitions: int) -> Topic:
        topic = Topic(f"topic-{next(self.numbers)}", partitions)
        if code := self.library.rd_kafka_mock_topic_create(self.handle, topic.name.encode(), partitions, 1):
            raise BenchError(f"the mock cluster refused a topic, with the code {code}")
        return topic


@contextmanager
def mock_cluster() -> Iterator[Cluster]:
    # confluent-kafka has no binding of the mock's API.
    library = CDLL(str(find_librdkafka()))
    for function in (library.rd_kafka_conf_new, library.rd_kafka_new, library.rd_kafka_mock_cluster_new):
        function.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
    error, settings = create_string_buffer(512), c_void_p(library.rd_kafka_conf_new())
    # Or the cluster's owner would warn that it has no broker to connect to.
    library.rd_kafka_conf_set(settings, b"log_level", b"4", error, c_size_t(len(error)))
    owner = c_void_p(library.rd_kafka_new(c_int(0), settings, error, c_size_t(len(error))))
    if not owner or not (handle := c_void_p(library.rd_kafka_mock_cluster_new(owner, 1))):
        raise BenchError(f"the mock cluster did not start: {error.value.decode()}")
    try:
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(handle, 0)
        yield Cluster(library, handle)
    finally:
        library.rd_kafka_mock_cluster_destroy(handle)
        library.rd_kafka_destroy(owner)
