"""`kill -9` at seeded random moments, while events keep coming. LINEAL_SEED picks other moments."""

import os
import random
import time
from collections.abc import Callable

import pytest
from confluent_kafka import KafkaError
from flow_project import COPY, FLOW, as_lines, database, from_file, source, to_file, to_table, to_topic
from kafka_mock import KEYS, OFFSET_COMMIT, PARTITIONS, PRODUCE, Kafka, ids, in_order
from loopback_fronts import KafkaFront
from modelling import eventually
from postgres_cluster import Cluster, Database

KILLS = 5
# A lost session only repeats events, which these tests allow.
HASTY = {"session.timeout.ms": 1500}
GROUP = 5
BASKET = 'define ids = ""\nfor ($event : IN) define ids = $ids || $event.id || " "\nOUT.ids = $ids'


@pytest.fixture
def kafka():
    with Kafka.start("in", "out", brokers=3) as kafka:
        yield kafka


@pytest.fixture
def chance(request):
    return random.Random(f"{os.environ.get('LINEAL_SEED', '1')} {request.node.name}")


@pytest.fixture
def batter(project, kafka, chance):
    """Kills the flow again and again, and then drains it. `check` gets the events that were committed at each kill."""

    def batter(check: Callable[[set[int]], None] = lambda _: None) -> None:
        behind = 0
        with kafka.traffic():
            for _ in range(KILLS):
                if chance.random() < 0.3:
                    with project.running() as flow:
                        time.sleep(chance.uniform(0, 0.2))
                        flow.kill()
                before = sum(kafka.committed())
                with project.running() as flow:
                    flow.until(lambda before=before: sum(kafka.committed()) > before, "a commit")
                    time.sleep(chance.uniform(0, 0.3))
                    sent = kafka.sent
                    flow.kill()
                committed = kafka.committed()
                done = {number for number in sent if number // PARTITIONS < committed[number % PARTITIONS]}
                behind += len(done) < len(sent)
                check(done)
        assert behind > KILLS // 2, "the kills did not hit the flow in mid-stream"
        project.drain()
        assert kafka.caught_up()

    return batter


def baskets(sent: list[int]) -> list[str]:
    """The full groups of each key, as BASKET writes them."""
    lanes = [sent[key::KEYS] for key in range(KEYS)]
    groups = [lane[start : start + GROUP] for lane in lanes for start in range(0, len(lane) - GROUP + 1, GROUP)]
    return sorted("".join(f"{number} " for number in group) for group in groups)


def aggregation(project, **trigger) -> dict:
    return project.rules(BASKET, type="aggregation", trigger={"type": "count", "count": GROUP} | trigger)


def test_topic_to_topic_loses_nothing_and_keeps_the_order(project, kafka, batter):
    def is_delivered(done: set[int]) -> None:
        assert done <= set(ids(kafka.read()))

    # The producer lingers, so that a kill finds messages that are not yet sent.
    project.flow(source("shape", override=HASTY), project.rules(COPY), to_topic(override={"linger.ms": 30}))
    batter(is_delivered)
    messages = kafka.read()
    assert sorted(set(ids(messages))) == kafka.sent
    assert in_order(messages)


def test_topic_to_file_loses_nothing_and_tears_no_line(project, kafka, batter, chance):
    def tear(_) -> None:
        """A kill seldom falls inside a write, so this leaves what one would."""
        if (project.root / "out.jsonl").read_bytes().endswith(b"\n"):
            project.append("out.jsonl", '{"id": -1, "text": "' + "x" * chance.choice([0, 10, 100_000]))

    project.flow(source(override=HASTY), to_file())
    batter(tear)
    numbers = list(dict.fromkeys(line["id"] for line in project.lines()))
    for partition in range(PARTITIONS):
        assert [number for number in numbers if number % PARTITIONS == partition] == kafka.sent[partition::PARTITIONS]


def test_topic_to_table_stores_each_row_once(project, kafka, batter):
    def is_stored(done: set[int]) -> None:
        assert done <= set(project.stored())

    step = project.rules("OUT.id = IN.id\nif (IN.id % 50i == 7) OUT.id = 'text'", error="reject")
    rejects = to_table("reject", "rejects", partition="int", offset="bigint")
    project.flow(source(["shape", "write all"]), step, to_table(table="good"), rejects, to_table("write all"))
    batter(is_stored)
    assert project.stored() == kafka.sent
    assert project.rows("SELECT id FROM good ORDER BY 1") == [(n,) for n in kafka.sent if n % 50 != 7]
    rejected = project.rows(f'SELECT "offset" * {PARTITIONS} + "partition" FROM rejects ORDER BY 1')
    assert rejected == [(number,) for number in kafka.sent[7::50]]


def test_a_kill_before_the_write_and_one_right_after_it(project, kafka):
    steps = source(["write", "echo"]), to_table(), to_topic(name="echo")
    kafka.send({"id": 0}, {"id": 1}, {"id": 2})
    project.flow(*steps, commitInterval=600_000)
    with project.running() as flow:
        flow.until(lambda: kafka.count() == 3, "the events to be read")
        flow.kill()
    assert (project.stored_count(), kafka.committed()) == (0, [0, 0, 0])

    # The group never hears of the write.
    kafka.refuse(OFFSET_COMMIT, KafkaError.COORDINATOR_LOAD_IN_PROGRESS)
    project.flow(*steps)
    with project.running() as flow:
        flow.until(project.stored_count, "the rows")
        flow.kill()
    assert (project.stored(), kafka.committed()) == ([0, 1, 2], [0, 0, 0])

    kafka.relent(OFFSET_COMMIT)
    project.drain()
    assert project.stored() == [0, 1, 2]


@pytest.mark.parametrize("also", [[], [to_table("keep")]], ids=["group", "stored"])
def test_latest_keeps_its_start_over_a_kill_before_the_first_commit(project, kafka, also):
    destinations = [to_topic(), *also]
    reading = source([step["name"] for step in destinations], override=HASTY | {"auto.offset.reset": "latest"})
    project.flow(reading, *destinations, commitInterval=600_000)
    kafka.fill(30)
    with project.running() as flow:
        with kafka.traffic():
            flow.until(kafka.count, "a new event")
        flow.kill()
    first, sent = ids(kafka.read())[0], kafka.fill(30)
    project.drain()
    delivered = sorted(set(ids(kafka.read())))
    assert delivered[0] >= 30
    # The partitions were not all looked at in one instant.
    assert set(sent[first::PARTITIONS] + sent[-30:]) <= set(delivered)
    assert not also or project.stored() == delivered


def test_from_start_holds_over_a_kill_before_the_first_commit(project, kafka):
    project.flow(source(["write", "echo"]), to_table(), to_topic(name="echo"), commitInterval=600_000)
    sent = kafka.fill(30)
    project.drain()
    with project.running(*FLOW, "--from-start") as flow:
        flow.until(lambda: kafka.count() == 60, "the events to be read again")
        flow.kill()
    project.drain()
    assert project.stored() == sorted(sent * 2)


@pytest.mark.parametrize("also", [[], [to_table("keep")]], ids=["group", "stored"])
def test_nothing_is_committed_before_it_is_acknowledged(project, kafka, far, also):
    with KafkaFront(far) as front:
        project.presets(main=kafka.preset(), far=front.preset())
        destinations = [to_topic(config="far"), *also]
        project.flow(source([step["name"] for step in destinations], override=HASTY), *destinations)
        sent = kafka.fill(30)
        far.refuse(PRODUCE, KafkaError.NOT_ENOUGH_REPLICAS)
        with project.running() as flow:
            # The retries wait 100 milliseconds and more, so several commits have been due.
            flow.until(lambda: len(front.seen(PRODUCE)) > 3 * PARTITIONS, "retries")
            flow.kill()
        assert (kafka.committed(), far.count(), project.stored_count()) == ([0, 0, 0], 0, 0)
        far.relent(PRODUCE)
        project.drain()
    assert sorted(set(ids(far.read()))) == sent


def test_groups_in_a_table_hold_each_event_once(project, kafka, batter):
    project.flow(source("shape"), aggregation(project), to_table(ids="text"))
    batter()
    assert sorted(text for (text,) in project.rows("SELECT ids FROM events")) == baskets(kafka.sent)


def test_groups_in_a_topic_may_repeat_but_never_differ(project, kafka, batter):
    project.flow(source("shape"), aggregation(project), to_topic())
    batter()
    assert sorted({message.body["ids"] for message in kafka.read()}) == baskets(kafka.sent)


def test_an_open_group_times_out_after_a_kill(project, kafka):
    project.flow(source("shape"), aggregation(project, timeout=600_000), to_topic())
    kafka.send({"id": 1}, {"id": 2}, key="a")
    with project.running() as flow:
        flow.until(kafka.caught_up, "a commit")
        flow.kill()
    assert kafka.count() == 0
    project.flow(source("shape"), aggregation(project, timeout=300), to_topic())
    with project.running() as flow:
        flow.until(kafka.count, "the timeout")
        flow.stop()
    project.drain()
    assert [message.body for message in kafka.read()] == [{"ids": "1 2 "}]


def test_the_cache_counts_each_event_once(project, kafka, batter):
    text = "Environment.cache.n = coalesce(Environment.cache.n, 0i) + 1i\nOUT.id = IN.id\nOUT.n = Environment.cache.n"
    project.flow(source("shape"), project.rules(text, stateFull=True), to_table(id="bigint", n="bigint"))
    batter()
    assert project.stored() == kafka.sent
    assert project.rows("SELECT n - 1 FROM events ORDER BY 1") == [(number,) for number in kafka.sent]


def test_upserts_from_rules_miss_no_event(project, kafka, db, batter):
    def is_written(done: set[int]) -> None:
        assert done <= {number for (number,) in db.rows("SELECT id FROM seen")}

    db.run("CREATE TABLE seen (id bigint PRIMARY KEY, key text); CREATE TABLE latest (key text PRIMARY KEY, id bigint)")
    statements = {"see": "MERGE INTO seen VALUES (?, ?);", "remember": "MERGE INTO latest VALUES (?, ?);"}
    text = "OUT.id = IN.id\nOUT.rows = see(IN.id, INPUT.key) + remember(INPUT.key, IN.id)"
    step = project.rules(text, database={"config": database(db), "statements": statements})
    # Small batches, since each event takes several round trips.
    project.flow(source("shape", override={"max.poll.records": 50}), step, to_table())
    kafka.pace = 0.03
    batter(is_written)
    assert project.stored() == kafka.sent
    assert db.rows("SELECT * FROM seen ORDER BY id") == [(number, f"k{number % KEYS}") for number in kafka.sent]
    assert dict(db.rows("TABLE latest")) == {f"k{number % KEYS}": number for number in kafka.sent}


def test_upserts_miss_no_event_when_postgres_is_killed(project, kafka, chance):
    with Cluster.make(tls=False) as cluster:
        db = Database(cluster, "postgres")
        cluster.administer("CREATE TABLE seen (id bigint PRIMARY KEY); GRANT ALL ON seen TO etl")
        patient = {"retryCount": 10_000, "retryInterval": 20, "retryMultiplier": 1}
        block = {"config": database(db), "statements": {"see": "MERGE INTO seen VALUES (?)"}} | patient
        db.connection.close()
        step = project.rules("define n = see(IN.id)\nOUT = IN", database=block, error="reject")
        project.flow(source("shape"), step, to_table(), to_file("bad.jsonl", "reject"))
        kafka.pace = 0.03
        with project.running() as flow:
            with kafka.traffic():
                for _ in range(2):
                    goal = len(kafka.sent)
                    flow.until(lambda goal=goal: sum(kafka.committed()) > goal, "a commit")
                    time.sleep(chance.uniform(0, 0.2))
                    cluster.kill()
                    cluster.start()
            flow.until(kafka.caught_up, "the last commit")
            assert "trying again" in flow.stop()
        assert [number for (number,) in cluster.administer("SELECT id FROM seen ORDER BY 1")] == kafka.sent
    assert (project.stored(), project.lines("bad.jsonl")) == (kafka.sent, [])


def test_file_to_table_stores_each_line_once(project, chance):
    project.flow(from_file(), to_table(), commitInterval=20)
    written, stored, backlog, hits = 0, 0, 50_000, 0
    while hits < KILLS:
        assert backlog < 5_000_000, "the kills did not hit the flow in mid-stream"
        project.append("in.jsonl", as_lines([f'{{"id":{number}}}' for number in range(written, stored + backlog)]))
        written, files = stored + backlog, project.data_files()
        with project.running() as flow:
            eventually(lambda f=files: project.data_files() - f or flow.process.poll() is not None, "a data file")
            time.sleep(chance.uniform(0, 0.2))
        assert flow.process.returncode in (0, -9)
        stored = project.stored_count()
        hits += 0 < stored < written
        backlog *= 2 if stored == written else 1
    project.run(*FLOW)
    summary = project.rows("SELECT count(*), count(DISTINCT id), min(id), max(id) FROM events")
    assert summary == [(written, written, 0, written - 1)]


def test_small_files_are_joined(project, kafka):
    project.flow(source(), to_table(), commitInterval=10)
    # Each adds a file or more, and 64 small ones are joined.
    commits = 70
    with project.running() as flow:
        for _ in range(commits):
            kafka.fill(PARTITIONS)
            flow.until(kafka.caught_up, "a commit")
        flow.stop()
    ((files,),) = project.rows("SELECT count(*) FROM lineal.files WHERE table_name = 'events'")
    assert files < 64
    assert project.stored() == kafka.sent
