"""What becomes of keys, headers, bodies and bad events between topics."""

import base64
import json
import random
from datetime import UTC, datetime

import pytest
from confluent_kafka import KafkaError
from flow_project import COPY, FLOW, STRICT, as_lines, from_file, names_place, source, to_file, to_table, to_topic
from kafka_mock import PARTITIONS, PRODUCE, REJOINING, Message, ends_in_order, ids, in_order, java_partition
from loopback_fronts import KafkaFront

BINARY = b"\xff\x00\xfe\x80"
HEADERS = [("trace", b"a1"), ("blob", BINARY), ("empty", b""), ("none", None)]
WHOLE = COPY + "\nOUTPUT.headers = INPUT.headers"
# A loop takes rules to the interpreter.
ENGINES = {"expressions": "", "interpreter": "\nfor ($x : IN.absent) OUT.x = $x"}
SMALL = {"max.request.size": 2000}


@pytest.fixture(params=ENGINES)
def engine(request):
    return ENGINES[request.param]


def test_the_tests_murmur2_is_javas():
    # From Kafka's UtilsTest.
    known = {b"21": -973932308, b"foobar": -790332482, b"abc": 479470107, b"a-little-bit-long-string": -985981536}
    assert {key: java_partition(key, 1 << 31) for key in known} == {key: n & 0x7FFFFFFF for key, n in known.items()}


def test_keys_go_where_javas_producer_puts_them(project, kafka):
    kafka.create("wide", 7)
    keys = [b"", "ключ".encode(), *(random.Random(size).randbytes(size) for size in range(1, 60))]
    for key in keys:
        kafka.send({}, key=key)
    project.flow(source(), to_topic("wide"))
    project.drain()
    assert {message.key: message.partition for message in kafka.read("wide")} == {
        key: java_partition(key, 7) for key in keys
    }


def test_a_key_from_rules_picks_the_partition_and_the_order_stays(project, kafka, engine):
    project.flow(source("shape"), project.rules('OUT = IN\nOUTPUT.key = "c" || IN.id % 17i' + engine), to_topic())
    sent = kafka.fill(3000)
    project.drain()
    messages = kafka.read()
    assert ids(messages) == sent
    assert in_order(messages)
    for message in messages:
        key = f"c{message.body['id'] % 17}".encode()
        assert (message.key, message.partition) == (key, java_partition(key, PARTITIONS))


def test_a_message_with_no_key_follows_its_source_partition(project, kafka):
    kafka.create("narrow", 2)
    project.flow(source(["write", "fold"]), to_topic(), to_topic("narrow", "fold"))
    sent = kafka.fill(900, keyed=False)
    project.drain()
    for topic, count in [("out", PARTITIONS), ("narrow", 2)]:
        messages = kafka.read(topic)
        assert ids(messages) == sent
        assert in_order(messages)
        assert all((each.key, each.partition) == (None, each.body["id"] % PARTITIONS % count) for each in messages)


def test_without_rules_every_byte_is_kept(project, kafka):
    project.flow(source(), to_topic())
    headers, values = [*HEADERS, ("trace", b"again")], [BINARY, b"", None, b'{ "a" :\n1.50 }']
    kafka.send(*values, key=BINARY, headers=headers)
    project.drain()
    assert kafka.read() == [Message(java_partition(BINARY, PARTITIONS), BINARY, value, headers) for value in values]


def test_rules_copy_binary_keys_headers_and_tombstones(project, kafka, engine):
    project.flow(source("shape"), project.rules(WHOLE + engine), to_topic())
    kafka.send(b'{"id":1}', None, key=BINARY, headers=HEADERS)
    project.drain()
    partition = java_partition(BINARY, PARTITIONS)
    assert kafka.read() == [Message(partition, BINARY, value, HEADERS) for value in (b'{"id":1}', None)]


def test_rules_copy_nothing_that_they_do_not_assign(project, kafka, engine):
    text = "OUT.key = INPUT.key\nOUT.trace = HEADERS.trace\nOUT.topic = INPUT.sourceTopic\nHEADERS.stage = IN.stage"
    project.flow(source("shape"), project.rules(text + engine), to_topic())
    kafka.send({"stage": "два"}, key="ключ", headers=HEADERS)
    project.drain()
    (message,) = kafka.read()
    assert message.body == {"key": "ключ", "trace": "a1", "topic": "in"}
    assert (message.key, message.headers) == (None, [("stage", "два".encode())])


def test_a_binary_key_cannot_enter_a_body(project, kafka, engine):
    step = project.rules("OUT.key = INPUT.key" + engine, error="reject")
    project.flow(source("shape"), step, to_topic(), to_topic("bad", "reject"))
    kafka.send({}, key=BINARY)
    kafka.send({}, key="text")
    project.drain()
    assert [message.body for message in kafka.read()] == [{"key": "text"}]
    assert [message.key for message in kafka.read("bad")] == [BINARY]


@pytest.mark.parametrize("with_rules", [False, True])
def test_a_header_whose_name_is_not_utf8(project, kafka, with_rules):
    # Python's client can neither write nor read such a name.
    with KafkaFront(kafka, disguise=(b"??name", b"\xff\xfename")) as front:
        project.presets(main=front.preset())
        project.flow(*[source("shape"), project.rules(WHOLE)] if with_rules else [source()], to_topic())
        kafka.send({"id": 1}, headers=[("before", b"1"), ("??name", b"2"), ("after", b"3")])
        project.drain()
    ((before, (name, value), after),) = [message.headers for message in kafka.read()]
    assert (before, value, after) == (("before", b"1"), b"2", ("after", b"3"))
    # Java's client replaces the bytes too.
    assert name in ("??name", "\ufffd\ufffdname")


def test_target_topic_replaces_the_destinations(project, kafka, engine):
    kafka.create("odd", 5)
    text = COPY + '\nif (IN.id % 2i == 1) OUTPUT.targetTopic = "odd"'
    project.flow(source("shape"), project.rules(text + engine), to_topic())
    sent = kafka.fill(60)
    project.drain()
    odd = kafka.read("odd")
    assert (ids(kafka.read()), ids(odd)) == (sent[::2], sent[1::2])
    assert all(message.partition == java_partition(message.key, 5) for message in odd)


def test_a_target_topic_that_no_broker_allows_makes_the_event_bad(project, kafka):
    step = project.rules("OUT.id = IN.id\nOUTPUT.targetTopic = IN.to", error="reject")
    project.flow(source("shape"), step, to_topic(), to_topic("bad", "reject"))
    kafka.send(*({"id": number, "to": to} for number, to in enumerate(["out", "a\0b", "x" * 600, "a b", "out"])))
    project.drain()
    assert (ids(kafka.read()), ids(kafka.read("bad"))) == ([0, 4], [1, 2, 3])


def test_fan_in_and_fan_out(project, kafka):
    kafka.create("more")
    kafka.filled["more"] = 300
    project.flow(
        source("shape"),
        source("shape", "more", "read more"),
        project.rules(COPY, ["write", "keep", "log"]),
        to_topic(),
        to_table("keep"),
        to_file(name="log"),
    )
    kafka.fill(300)
    sent = kafka.fill(150, "more")
    project.drain()
    assert ids(kafka.read()) == project.stored() == sorted(line["id"] for line in project.lines()) == sent
    assert (kafka.committed(), kafka.committed(topic="more")) == ([100] * 3, [50] * 3)


def test_two_sources_in_one_group(project, kafka):
    kafka.create("more")
    kafka.filled["more"] = 30
    project.flow(source(override=REJOINING), source("write", "more", "read more", override=REJOINING), to_topic())
    kafka.fill(30)
    sent = kafka.fill(30, "more")
    project.drain()
    assert sorted(set(ids(kafka.read()))) == sent
    assert kafka.committed() == kafka.committed(topic="more") == [10] * 3


def test_a_file_goes_to_a_topic_in_its_order(project, kafka):
    project.flow(from_file(), to_topic())
    events = [{"id": number} for number in range(500)]
    project.write({"in.jsonl": as_lines(events)})
    project.drain()
    project.drain()
    assert [(message.partition, message.body) for message in kafka.read()] == [(0, event) for event in events]


def test_a_body_of_several_lines_stays_one_event_in_a_file(project, kafka):
    project.flow(source(error="reject"), to_file(), to_topic("bad", "reject"))
    kafka.send({"id": 0}, json.dumps({"id": 1}, indent=2).encode(), {"id": 2})
    project.drain()
    assert sorted([line["id"] for line in project.lines()] + ids(kafka.read("bad"))) == [0, 1, 2]


def test_sql_sees_where_a_message_is_from(project, kafka):
    query = "SELECT id, _key AS k, _topic AS t, _partition AS p, _offset AS o, CAST(_timestamp AS DATE) AS d FROM input"
    step = {"name": "pick", "type": "sql", "columns": {"id": "int"}, "query": query + " WHERE id > 0"}
    project.flow(source("pick"), step | {"destination": "write"}, to_topic())
    moment = int(datetime(2021, 3, 4, 12, tzinfo=UTC).timestamp()) * 1000
    kafka.send({"id": 0}, {"id": 1}, partition=2, key="a", headers=HEADERS, timestamp=moment)
    project.drain()
    (message,) = kafka.read()
    assert message.body == {"id": 1, "k": "a", "t": "in", "p": 2, "o": 1, "d": "2021-03-04"}
    assert (message.key, message.headers) == (b"a", HEADERS)
    assert kafka.committed() == [0, 0, 2]


def test_an_error_topic_gets_the_original_message(project, kafka, engine):
    first = project.rules("OUT.id = IN.number", "shape", "rename", error="reject")
    project.flow(source("rename"), first, project.rules(STRICT + engine), to_topic(), to_topic("bad", "reject"))
    values = [{"number": 0}, b"{" + BINARY, {"number": 2}, b'{ "number" : "three" }', {"number": 4}]
    kafka.send(*values, partition=1, key=BINARY, headers=HEADERS)
    project.drain()
    assert ids(kafka.read()) == [0, 2, 4]
    rejected = sorted(kafka.read("bad"), key=lambda message: dict(message.headers)["lineal.offset"])
    for message, (offset, step) in zip(rejected, [(1, b"rename"), (3, b"shape")], strict=True):
        assert (message.key, message.value, message.headers[: len(HEADERS)]) == (BINARY, values[offset], HEADERS)
        added = dict(message.headers[len(HEADERS) :])
        assert added.pop("lineal.error")
        place = {"lineal.topic": b"in", "lineal.partition": b"1", "lineal.offset": str(offset).encode()}
        assert added == place | {"lineal.step": step}
    assert kafka.committed() == [0, 5, 0]


def test_an_error_file_gets_binary_parts_in_base64(project, kafka):
    project.flow(source("shape"), project.rules(STRICT, error="reject"), to_topic(), to_file("bad.jsonl", "reject"))
    kafka.send({"id": 0}, BINARY, partition=2, key=BINARY[::-1])
    project.drain()
    (line,) = project.lines("bad.jsonl")
    assert [line[field] for field in ("step", "topic", "partition", "offset")] == ["shape", "in", 2, 1]
    assert [base64.b64decode(line[f"{part}_base64"]) for part in ("body", "key")] == [BINARY, BINARY[::-1]]


def test_without_an_error_step_the_flow_stops_before_the_bad_event(project, kafka):
    project.flow(source("shape", override=REJOINING), project.rules(STRICT), to_topic())
    kafka.send(*({"id": "five" if number == 5 else number} for number in range(9)), partition=1)
    # A second run must neither pass over the event nor repeat those before it.
    for _ in range(2):
        assert names_place(project.drain(status=1).stderr, 1, 5)
        assert (ids(kafka.read()), kafka.committed()) == ([0, 1, 2, 3, 4], [0, 5, 0])
    project.rules(COPY)
    project.drain()
    assert [message.body["id"] for message in kafka.read()] == [0, 1, 2, 3, 4, "five", 6, 7, 8]


@pytest.mark.parametrize("destination", [to_topic(), to_table()], ids=["topic", "table"])
def test_a_stop_commits_exactly_what_was_delivered_of_each_partition(project, kafka, destination):
    project.flow(source("shape"), project.rules(STRICT), destination)
    kafka.fill(600)
    kafka.send({"id": "bad"}, partition=1)
    sent = kafka.fill(600)
    assert names_place(project.drain(status=1).stderr, 1, 200)
    committed = kafka.committed()
    assert committed[1] == 200
    delivered = ids(kafka.read()) if "topic" in destination else project.stored()
    assert delivered == [number for number in sent if number // PARTITIONS < committed[number % PARTITIONS]]


def test_a_message_that_is_too_large_goes_to_the_error_step(project, kafka):
    project.flow(source(error="reject"), to_topic(override=SMALL), to_topic("bad", "reject"))
    kafka.send({"id": 0}, {"id": 1, "text": "x" * 5000}, {"id": 2})
    project.drain()
    (rejected,) = kafka.read("bad")
    assert (ids(kafka.read()), rejected.body["id"], kafka.committed()) == ([0, 2], 1, [3, 0, 0])
    assert dict(rejected.headers)["lineal.step"] == b"write"
    assert b"allows 2000" in dict(rejected.headers)["lineal.error"]


@pytest.mark.parametrize("rejects", [[], [to_topic("bad", "reject", override=SMALL)]], ids=["alone", "twice"])
def test_a_message_that_is_too_large_for_every_step_stops_the_flow(project, kafka, rejects):
    project.flow(source(**{"error": "reject"} if rejects else {}), to_topic(override=SMALL), *rejects)
    kafka.send({"id": 0}, {"id": 1, "text": "x" * 5000}, {"id": 2})
    assert names_place(project.drain(status=1).stderr, 0, 1)
    assert (ids(kafka.read()), kafka.committed()) == ([0], [1, 0, 0])


@pytest.mark.parametrize("error", ["MSG_SIZE_TOO_LARGE", "TOPIC_AUTHORIZATION_FAILED"])
def test_what_a_broker_refuses_is_not_committed(project, kafka, error):
    project.flow(source(), to_topic())
    kafka.fill(30)
    kafka.refuse(PRODUCE, getattr(KafkaError, error))
    assert "Broker: " in project.drain(status=1).stderr
    assert (kafka.count(), kafka.committed()) == (0, [0, 0, 0])


@pytest.mark.parametrize("error", ["MSG_SIZE_TOO_LARGE", "INVALID_RECORD"])
def test_a_request_that_is_refused_once_is_sent_again(project, kafka, error):
    project.flow(source(), to_topic())
    sent = kafka.fill(300)
    kafka.refuse(PRODUCE, getattr(KafkaError, error), 1)
    project.drain()
    assert sorted(set(ids(kafka.read()))) == sent
    assert ends_in_order(kafka.read())
    assert kafka.caught_up()


@pytest.fixture
def picky(project, kafka, far):
    """The preset `far` refuses the events 100 and 202, which share a partition. Each request has a few messages."""
    with KafkaFront(far) as front:
        front.poison = b"poison", KafkaError.INVALID_RECORD
        project.presets(main=kafka.preset(), far=front.preset() | {"batch.num.messages": 20})
        for count, fields in [(100, {}), (1, {"text": "poison"}), (101, {}), (1, {"text": "poison"}), (97, {})]:
            kafka.fill(count, keyed=False, **fields)
        yield


@pytest.mark.usefixtures("picky")
def test_a_message_that_a_broker_refuses_goes_alone_to_the_error_step(project, kafka, far):
    project.flow(source(error="reject"), to_topic(config="far"), to_topic("bad", "reject"))
    project.drain()
    assert ids(kafka.read("bad")) == [100, 202]
    assert all(b"Broker: " in dict(message.headers)["lineal.error"] for message in kafka.read("bad"))
    assert sorted(set(ids(far.read()))) == [number for number in kafka.sent if number not in (100, 202)]
    assert ends_in_order(far.read())
    assert kafka.caught_up()


@pytest.mark.usefixtures("picky")
def test_without_an_error_step_a_message_that_a_broker_refuses_stops_the_flow(project, kafka, far):
    project.flow(source(), to_topic(config="far"))
    assert names_place(project.drain(status=1).stderr, 1, 33)
    committed = kafka.committed()
    assert committed[1] <= 33
    assert {n for n in kafka.sent if n // PARTITIONS < committed[n % PARTITIONS]} <= set(ids(far.read()))


def test_a_message_may_be_as_large_as_javas_producer_allows(project, kafka):
    project.flow(from_file(), to_topic())
    event = {"text": "x" * 1_040_000}
    project.write({"in.jsonl": as_lines([event])})
    project.drain()
    assert [message.body for message in kafka.read()] == [event]


def test_two_sources_of_one_topic_are_refused(project, kafka):
    project.flow(source(), source("log", name="again"), to_topic(), to_file(name="log"))
    kafka.fill(3)
    assert "`read`" in project.fails(*FLOW, "--until-idle").splitlines()[0]
    assert (kafka.count(), project.lines()) == (0, [])
