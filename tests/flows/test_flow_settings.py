"""Flow files as Synapse's users write them, presets, and the properties of Java's clients."""

import pytest
from flow_project import COPY, FLOW, database, source, to_file, to_topic
from kafka_mock import FETCH, JOIN_GROUP, PRODUCE, ids
from loopback_fronts import KafkaFront
from postgres_cluster import PASSWORD

JAVA = "org.apache.kafka"
INLINE = """
flow:
  name: "Parcel scans, as they come"
  steps:
    - name: "scans"
      type: "source"
      topic: "in"
      config:
        type: "kafka"
        "bootstrap.servers": "SERVERS"
        consumer:
          "group.id": "depot"
          "client.id": "depot-reader"
        producer:
          "client.id": "unused-writer"
      override:

      destination: "same"
    - name: "same"
      type: "dsl"
      format:
        input: "json"
        output: "json"
      dsl:
        path: "Same.tr"
      destination: "copies"
    - name: "copies"
      type: "destination"
      topic: "out"
      config:
        type: "kafka"
        "bootstrap.servers": "SERVERS"
        consumer:
          "group.id": "unused-group"
          "client.id": "unused-reader"
        producer:
          "client.id": "depot-writer"
"""
PRESETS = """
defaults:
  bus:
    type: "kafka"
    "bootstrap.servers": "${env:BUS}"
  depot:
    type: "database"
    url: "${env:DEPOT}"
    driver: "org.postgresql.Driver"
    user: "etl"
    password: "${vault:depot}"
"""
WITH_PRESETS = """
flow:
  name: "Parcel weights"
  steps:
    - name: "scans"
      type: "source"
      topic: "in"
      config: "bus"
      override:
        "group.id": "scales"
        "client.id": "scales-reader"
      destination: "weigh"
    - name: "weigh"
      type: "dsl"
      format:
        input: "json"
        output: "json"
      dsl:
        path: "Weigh.tr"
      database:
        config: "depot"
        # Посылки и их вес
        statements:
          "weightOf": "SELECT grams FROM parcels WHERE parcelId = ?;"
          "allParcels": "SELECT * FROM parcels;"
          "dropParcel": "DELETE FROM parcels WHERE parcelId = ?;"
          "keepParcel": "MERGE INTO parcels VALUES (?, ?);"
        timeout: "20000"
        retryCount: "4"
        retryInterval: "250"
        retryMultiplier: "3"
        typeCasting: true
      destination: "weights"
    - name: "weights"
      type: "destination"
      topic: "out"
      config: "bus"
      override:
        "client.id": "scales-writer"
"""
WEIGH = """
OUT.before = weightOf(IN.parcel).grams
if (exists(IN.grams)) OUT.touched = keepParcel(IN.parcel, IN.grams) else OUT.touched = dropParcel(IN.parcel)
OUT.parcels = size(allParcels())
"""


@pytest.fixture
def front(kafka):
    with KafkaFront(kafka) as front:
        yield front


def clients(front: KafkaFront, kind: int) -> set[str]:
    return {request.client for request in front.seen(kind)}


def test_inline_settings_with_a_null_override_and_both_maps(project, kafka, front):
    (project.root / "flows/defaults.yaml").unlink()
    project.write({"job.yaml": INLINE.replace("SERVERS", f"127.0.0.1:{front.port}"), "Same.tr": "OUT = IN"})
    sent = kafka.fill(30, depot="Тверь")
    project.run("flow", "--config", "job.yaml", "--until-idle")
    bodies = sorted((message.body for message in kafka.read()), key=lambda body: body["id"])
    assert bodies == [{"id": number, "depot": "Тверь"} for number in sent]
    assert kafka.committed("depot") == [10, 10, 10]
    assert (clients(front, FETCH), clients(front, PRODUCE)) == ({"depot-reader"}, {"depot-writer"})
    assert project.statuses("Parcel scans, as they come") == ["success"]


def test_presets_with_overrides_and_a_database(project, kafka, front, db):
    db.run("CREATE TABLE parcels (parcelId int PRIMARY KEY, grams int)")
    project.write({"job.yaml": WITH_PRESETS, "stand.yaml": PRESETS, "Weigh.tr": WEIGH})
    project.secret("depot", PASSWORD)
    kafka.send({"parcel": "1", "grams": 5}, {"parcel": 2, "grams": "7"}, {"parcel": 1, "grams": 6}, {"parcel": 2})
    places = {"BUS": f"127.0.0.1:{front.port}", "DEPOT": database(db)["url"]}
    project.run("flow", "--config", "job.yaml", "--defaults", "stand.yaml", "--until-idle", **places)
    assert [message.body for message in kafka.read()] == [
        {"before": before, "touched": 1, "parcels": parcels}
        for before, parcels in [(None, 1), (None, 2), (5, 2), (7, 1)]
    ]
    assert db.rows("TABLE parcels") == [(1, 6)]
    assert kafka.committed("scales") == [4, 0, 0]
    assert (clients(front, FETCH), clients(front, PRODUCE)) == ({"scales-reader"}, {"scales-writer"})
    assert project.keeps_the_secret()


@pytest.mark.parametrize(
    ("inner", "override", "group"),
    [
        ({}, None, "top"),
        ({"group.id": "inner"}, {}, "inner"),
        ({"group.id": "inner"}, {"group.id": "outer"}, "outer"),
        ({"group.id": "inner"}, {"group.id": None}, "lineal-f"),
        ({}, {"group.id": "${env:TEAM}-${vault:stand}"}, "red-night"),
    ],
)
def test_the_nearest_setting_wins(project, kafka, inner, override, group):
    preset = kafka.preset()
    project.presets(main=preset | {"group.id": "top", "consumer": preset["consumer"] | inner})
    project.secret("stand", "night")
    project.flow(source(override=override), to_file())
    kafka.fill(6)
    project.drain(TEAM="red")
    assert kafka.committed(group) == [2, 2, 2]


def test_numbers_and_booleans_may_be_strings_or_not(project, kafka):
    reading = {"fetch.min.bytes": "1", "check.crcs": True, "max.poll.records": "7"}
    writing = {"linger.ms": 2, "enable.idempotence": "true", "acks": "all"}
    project.flow(source(override=reading), to_topic(override=writing), commitInterval="20")
    sent = kafka.fill(30)
    project.drain()
    assert ids(kafka.read()) == sent


def test_latest_passes_over_what_was_there(project, kafka, front):
    project.presets(main=front.preset())
    project.flow(source(override={"auto.offset.reset": "latest"}), to_topic())
    kafka.fill(30)
    with project.running() as flow:
        with kafka.traffic():
            flow.until(kafka.count, "a new event")
        flow.stop()
    assert ids(kafka.read())[0] >= 30


def test_javas_properties_are_translated(project, kafka, front):
    common = {"send.buffer.bytes": 131072, "receive.buffer.bytes": -1, "ssl.protocol": "TLSv1.3"}
    reading = {
        "key.deserializer": f"{JAVA}.common.serialization.StringDeserializer",
        "value.deserializer": f"{JAVA}.common.serialization.ByteArrayDeserializer",
        "partition.assignment.strategy": f"{JAVA}.clients.consumer.RoundRobinAssignor",
        "fetch.max.wait.ms": 37,
        "default.api.timeout.ms": 60000,
        "max.poll.records": 500,
    }
    writing = {
        "key.serializer": f"{JAVA}.common.serialization.StringSerializer",
        "value.serializer": f"{JAVA}.common.serialization.ByteArraySerializer",
        "partitioner.class": f"{JAVA}.clients.producer.internals.DefaultPartitioner",
        "buffer.memory": 33554432,
        "max.request.size": 1048576,
        "max.block.ms": 60000,
    }
    project.presets(main=front.preset() | common | {"consumer": reading, "producer": writing})
    project.flow(source(), to_topic())
    sent = kafka.fill(30)
    project.drain()
    assert ids(kafka.read()) == sent
    joining = front.seen(JOIN_GROUP)[-1].body
    assert b"roundrobin" in joining and b"range" not in joining
    # The wait is among the first fields of a fetch.
    assert (37).to_bytes(4) in front.seen(FETCH)[0].body[:9]


def test_javas_properties_may_stand_at_the_top_for_both_ends(project, kafka):
    both = {
        "group.id": "shared",
        "key.serializer": f"{JAVA}.common.serialization.StringSerializer",
        "key.deserializer": f"{JAVA}.common.serialization.StringDeserializer",
        "max.poll.records": 500,
        "buffer.memory": 33554432,
        "acks": "all",
        "auto.offset.reset": "earliest",
    }
    project.presets(main=kafka.preset() | both)
    project.flow(source(), to_topic())
    sent = kafka.fill(30)
    assert "warning" not in project.drain().stderr.lower()
    assert ids(kafka.read()) == sent


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_each_compression_is_written_and_read(project, kafka, front, codec):
    project.presets(main=front.preset())
    project.flow(source(), to_topic(override={"compression.type": codec}))
    project.flow(source(topic="out"), to_file(), name="back")
    kafka.send({"text": "abc" * 10000})
    project.drain()
    project.run("flow", "--config", "flows/back.yaml", "--until-idle")
    assert project.lines() == [{"text": "abc" * 10000}]
    assert 0 < sum(len(request.body) for request in front.seen(PRODUCE)) < 10000


@pytest.mark.parametrize(
    ("end", "name", "value"),
    [
        ("source", "no.such.property", "1"),
        ("source", "value.deserializer", "com.example.AvroDeserializer"),
        ("source", "interceptor.classes", "com.example.Audit"),
        ("source", "partition.assignment.strategy", "com.example.Assignor"),
        ("source", "session.timeout.ms", "soon"),
        ("source", "max.poll.records", "0"),
        ("source", "secret", PASSWORD),
        ("source", "flinkSslConfigPath", "ssl.properties"),
        ("destination", "key.serializer", f"{JAVA}.common.serialization.LongSerializer"),
        ("destination", "partitioner.class", "com.example.Partitioner"),
        ("destination", "acks", 0),
        ("destination", "transactional.id", "one"),
    ],
)
def test_a_property_is_refused_by_name(project, kafka, end, name, value):
    overrides = {end: {name: value}}
    steps = source("shape", override=overrides.get("source")), to_topic(override=overrides.get("destination"))
    project.flow(*steps, project.rules(COPY))
    kafka.fill(3)
    message = project.fails(*FLOW, "--until-idle")
    # The lines below the first quote the file.
    assert name in message.splitlines()[0]
    assert (kafka.count(), kafka.committed()) == (0, [0, 0, 0])


@pytest.mark.parametrize("value", ["${env:NO_SUCH_GROUP}", "${vault:NO_SUCH_GROUP}"])
def test_a_missing_variable_is_named(project, value):
    project.flow(source(override={"group.id": value}), to_topic())
    assert "NO_SUCH_GROUP" in project.fails(*FLOW, "--until-idle").splitlines()[0]
