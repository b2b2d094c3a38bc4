"""From one Kafka topic to another: how fast a backlog drains, and the latency at a steady rate."""

import gc
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, Message, Producer

from harness import BenchError, Command, Setup, output_of, print_figure, progress
from servers import PATIENCE_SECONDS, running

from .cluster import Cluster, Topic, find_librdkafka, mock_cluster
from .project import RESHAPE, make_flow

BACKLOG = 1_000_000
# The mock drops a partition's oldest messages beyond 5 MiB. This fills under 4.5 MB.
MESSAGES_IN_A_PARTITION = 16_000
WATCH_SECONDS = 0.01
STEADY_RATE = 5000
STEADY_SECONDS = 10
STEADY_PARTITIONS = 4

CONSUMER = {
    "auto.offset.reset": "earliest",
    # The mock holds an empty fetch for this long, even if messages arrive meanwhile.
    "fetch.wait.max.ms": "1",
    # By default, a consumer whose queue has filled fetches nothing for a second.
    "fetch.queue.backoff.ms": "10",
}
PRODUCER = {
    "acks": "all",
    "enable.idempotence": "true",
    "linger.ms": "5",
    "compression.type": "none",
    "partitioner": "murmur2_random",
}


@dataclass(frozen=True)
class Relay:
    """A program between two topics. A message's key is the number of its event, which must come out as in `bodies`."""

    name: str
    command: Callable[[Topic, Topic], Command]
    bodies: Sequence[bytes]

    def start(self, setup: Setup, source: Topic, target: Topic) -> AbstractContextManager[int]:
        log = setup.scratch / f"{target.name}.log"
        return running(self.name, self.command(source, target), log, lambda: True, signal.SIGTERM)

    def number_of(self, message: Message) -> int:
        if message.error():
            raise BenchError(f"reading what {self.name} wrote: {message.error()}")
        number = int(message.key() or -1)
        if number < 0 or message.value() != self.bodies[number % len(self.bodies)]:
            raise BenchError(f"{self.name} wrote {message.value()!r:.200} under the key {message.key()!r}")
        return number


def settings(cluster: Cluster, target: Topic) -> tuple[dict[str, str], dict[str, str]]:
    """Return those of a relay's consumer, in a new group, and of its producer."""
    address = {"bootstrap.servers": cluster.address}
    return address | CONSUMER | {"group.id": f"to-{target.name}"}, address | PRODUCER


def flow(setup: Setup, cluster: Cluster, rules: str | None, source: Topic, target: Topic) -> Command:
    read, write = (
        {"topic": topic.name, "config": {"type": "kafka", **properties}}
        for topic, properties in zip((source, target), settings(cluster, target), strict=True)
    )
    return make_flow(setup, setup.scratch / target.name, read, rules, write)


def copy_loop(program: Path, cluster: Cluster, source: Topic, target: Topic) -> Command:
    consumer, producer = ([f"{name}={value}" for name, value in one.items()] for one in settings(cluster, target))
    consumer.append("enable.auto.commit=false")
    producer.append("delivery.report.only.error=true")
    return [program, source.name, target.name, *consumer, "--", *producer]


def compile_copy_loop(setup: Setup) -> Path:
    program, library = setup.scratch / "copy_loop", find_librdkafka()
    source = Path(__file__).with_name("copy_loop.c")
    output_of(["cc", "-O2", "-Wall", "-o", program, source, library, f"-Wl,-rpath,{library.parent}"])
    return program


def observer(cluster: Cluster) -> closing[Consumer]:
    own = {"bootstrap.servers": cluster.address, "group.id": "bench", "enable.auto.commit": "false"}
    return closing(Consumer(CONSUMER | own))


def length(consumer: Consumer, topic: Topic) -> int:
    return sum(end.offset for end in consumer.offsets_for_times(topic.partitions(OFFSET_END), PATIENCE_SECONDS))


def fill(cluster: Cluster, events: Sequence[bytes]) -> Topic:
    topic = cluster.new_topic(-(-len(events) // MESSAGES_IN_A_PARTITION))
    roomy = {"bootstrap.servers": cluster.address, "queue.buffering.max.messages": "0", "linger.ms": "100"}
    producer = Producer(PRODUCER | roomy)
    for number, event in enumerate(events):
        producer.produce(topic.name, event, b"%d" % number)
    if producer.flush(PATIENCE_SECONDS):
        raise BenchError("the mock cluster did not take the backlog")
    return topic


def drain(setup: Setup, cluster: Cluster, relay: Relay, source: Topic) -> float:
    """Return the messages a second, from the first that is seen to the last."""
    target, total = cluster.new_topic(source.size), len(relay.bodies)
    # Only the end offsets are watched, since reading would take a core from the relay.
    with relay.start(setup, source, target), observer(cluster) as consumer:
        changes = [(time.perf_counter(), 0)]
        while changes[-1][1] < total:
            time.sleep(WATCH_SECONDS)
            if (written := length(consumer, target)) > changes[-1][1]:
                changes.append((time.perf_counter(), written))
            elif time.perf_counter() > changes[-1][0] + PATIENCE_SECONDS:
                raise BenchError(f"{relay.name} stalled after {written:,} of {total:,} messages")

    numbers: list[int] = []
    with observer(cluster) as consumer:
        consumer.assign(target.partitions(OFFSET_BEGINNING))
        while len(numbers) < total and (batch := consumer.consume(min(10_000, total - len(numbers)), PATIENCE_SECONDS)):
            numbers += map(relay.number_of, batch)
        if length(consumer, target) != total or sorted(numbers) != list(range(total)):
            raise BenchError(f"{relay.name} did not write each of the {total:,} messages once")
    if len(changes) < 3:
        raise BenchError(f"{relay.name} ended too soon to be timed: raise --scale")
    (start, early), (end, _) = changes[1], changes[-1]
    return (total - early) / (end - start)


def latencies(setup: Setup, cluster: Cluster, relay: Relay, events: Sequence[bytes]) -> list[float]:
    """Return each message's milliseconds, from when it was due to be sent until its result was read."""
    source, target = cluster.new_topic(STEADY_PARTITIONS), cluster.new_topic(STEADY_PARTITIONS)
    producer = Producer(PRODUCER | {"bootstrap.servers": cluster.address, "linger.ms": "0"})

    def exchange(consumer: Consumer, numbers: range) -> list[float]:
        start, sent = time.perf_counter(), 0
        found: dict[int, float] = {}
        while len(found) < len(numbers):
            elapsed = time.perf_counter() - start
            if elapsed > len(numbers) / STEADY_RATE + PATIENCE_SECONDS:
                raise BenchError(f"{relay.name} passed on only {len(found):,} of {len(numbers):,} messages")
            while sent < len(numbers) and sent <= elapsed * STEADY_RATE:
                producer.produce(source.name, events[numbers[sent] % len(events)], b"%d" % numbers[sent])
                sent += 1
            producer.poll(0)
            if (message := consumer.poll(0.001)) is not None:
                number = relay.number_of(message)
                if number in found or number not in numbers:
                    raise BenchError(f"{relay.name} wrote message {number} twice")
                found[number] = (time.perf_counter() - start - (number - numbers.start) / STEADY_RATE) * 1000
        return list(found.values())

    timed = max(100, round(STEADY_RATE * STEADY_SECONDS * min(1, setup.scale)))
    warm_up = timed // 10
    with relay.start(setup, source, target), observer(cluster) as consumer:
        consumer.assign(target.partitions(OFFSET_BEGINNING))
        # Once these are through, the relay has joined its group and connected.
        exchange(consumer, range(warm_up))
        return exchange(consumer, range(warm_up, warm_up + timed))


def first_lines(file: Path, count: int) -> list[bytes]:
    with file.open("rb") as lines:
        return [line.rstrip(b"\n") for line in islice(lines, count)]


def run(setup: Setup, events_file: Path, reshaped_file: Path) -> None:
    count = max(1000, round(BACKLOG * setup.scale))
    events, reshaped = first_lines(events_file, count), first_lines(reshaped_file, count)
    # A collection would count as latency.
    gc.disable()
    with mock_cluster() as cluster:
        peer = Relay("Copy loop in C", partial(copy_loop, compile_copy_loop(setup), cluster), events)
        flows = [
            Relay("Lineal, copying", partial(flow, setup, cluster, None), events),
            Relay("Lineal, reshaping", partial(flow, setup, cluster, RESHAPE + "OUTPUT.key = INPUT.key\n"), reshaped),
        ]
        relays = [*flows, peer]
        progress(f"Sending a backlog of {count:,} messages")
        backlog = fill(cluster, events)
        rates: dict[str, list[float]] = {relay.name: [] for relay in relays}
        for number in range(1, setup.runs + 1):
            for relay in relays:
                rates[relay.name].append(drain(setup, cluster, relay, backlog))
            shown = "; ".join(f"{name} {samples[-1]:,.0f}" for name, samples in rates.items())
            progress(f"Run {number} of {setup.runs}, messages a second: {shown}")
        progress(f"Sending {STEADY_RATE:,} messages a second through each")
        centiles: dict[str, list[list[float]]] = {relay.name: [] for relay in relays}
        for _ in range(setup.runs):
            for relay in relays:
                centiles[relay.name].append(quantiles(latencies(setup, cluster, relay, events), n=100))

    width = max(map(len, rates))
    print(f"\n{'':{width}}  {'messages/s':>11}  {'range':>24}  {'p50':>10}  {'p99':>10}  range")
    for name, samples in rates.items():
        spread = f"{min(samples):,.0f} to {max(samples):,.0f}"
        p50, p99 = ([own[place] for own in centiles[name]] for place in (49, 98))
        latency = f"{median(p50):7.1f} ms  {median(p99):7.1f} ms  {min(p99):.1f} to {max(p99):.1f}"
        print(f"{name:{width}}  {median(samples):11,.0f}  {spread:>24}  {latency}")
    print(f"\nA backlog of {count:,} messages in {backlog.size} partitions: each came out once, with the right body")
    for relay in flows:
        print_figure(f"{relay.name} / {peer.name}, throughput", median(rates[relay.name]) / median(rates[peer.name]))
