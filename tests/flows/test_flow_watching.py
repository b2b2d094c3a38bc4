"""`lineal serve` as the keeper of flows, and their history, metrics and OpenLineage events."""

import json
from contextlib import contextmanager

import pytest
from api_server import ADMIN_KEY, Server, direct_session
from event_schemas import Schemas
from flow_project import COPY, STRICT, database, source, to_table, to_topic
from kafka_mock import REJOINING, ids
from prometheus_client.parser import text_string_to_metric_families

DEFAULTS = ("--defaults", "flows/defaults.yaml")


@contextmanager
def serving(project, *flags: str):
    """Gives the process, and an admin's client."""
    command = ("serve", "--http", "127.0.0.1:0", *flags)
    with project.running(*command, LINEAL_ADMIN_KEY=ADMIN_KEY) as running, direct_session() as session:
        yield running, Server(project, running.process, running.log, session).admin


def metric(admin, name: str) -> dict[tuple, float]:
    families = text_string_to_metric_families(admin.send("GET", "/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return {tuple(sample.labels[label] for label in ("flow", "topic", "partition")): sample.value for sample in samples}


def events_of(project) -> list[dict]:
    schemas, events = Schemas.from_environment(), project.events()
    for event in events:
        schemas.validate(event)
    return events


def test_a_server_runs_all_flows_and_stops_them_cleanly(project, kafka):
    project.flow(source(), to_topic(), commitInterval=600_000)
    project.flow(source(["write", "echo"]), to_table(), to_topic("bad", "echo"), name="keep", commitInterval=600_000)
    with kafka.traffic(), serving(project, *DEFAULTS) as (server, admin):
        server.until(lambda: min(kafka.count(), kafka.count("bad")) > 100, "both flows")
        running = admin.rows("SELECT target FROM lineal.runs WHERE status = 'running' ORDER BY 1")
        assert running == [{"target": "f"}, {"target": "keep"}]
        server.stop()
    assert sum(kafka.committed()) == kafka.count()
    assert project.stored() == ids(kafka.read("bad"))
    assert {*project.statuses(), *project.statuses("keep")} <= {"success", "cancelled"}


def test_a_server_runs_flows_only_when_asked(project, kafka):
    (project.root / "flows/defaults.yaml").unlink()
    project.flow(source(config=kafka.preset()), to_table())
    sent = kafka.fill(3)
    with serving(project) as (server, admin):
        assert admin.rows("FROM lineal.runs") == []
        server.stop()
    with serving(project, "--flows") as (server, _):
        server.until(kafka.caught_up, "a commit")
        server.stop()
    assert (project.stored(), len(project.statuses())) == (sent, 1)


def test_a_flow_that_fails_is_started_again(project, kafka, db):
    db.run("CREATE TABLE log (id int CONSTRAINT small CHECK (id < 1))")
    block = {"config": database(db), "statements": {"note": "INSERT INTO log VALUES (?)"}}
    project.flow(source("shape"), project.rules("define n = note(IN.id)\nOUT = IN", database=block), to_table())
    kafka.send({"id": 0}, {"id": 1}, {"id": 2})
    with serving(project, *DEFAULTS) as (server, admin):
        failures = "FROM lineal.runs WHERE status = 'failed'"
        server.until(lambda: len(admin.rows(failures)) >= 2, "two failures")
        db.run("ALTER TABLE log DROP CONSTRAINT small")
        server.until(kafka.caught_up, "a commit")
        assert "small" in server.stop()
    assert project.stored() == [0, 1, 2]


def test_a_flow_follows_its_files(project, kafka):
    def gives(topic: str, version: int) -> None:
        server.until(lambda: any(each.body["version"] == version for each in kafka.read(topic)), f"version {version}")

    def define(topic: str) -> None:
        project.flow(source("shape"), step, to_topic(topic), to_table("keep"))

    step = project.rules(f"{COPY}\nOUT.version = 1i", ["write", "keep"])
    define("out")
    kafka.pace = 0.02
    with serving(project, *DEFAULTS) as (server, _):
        with kafka.traffic():
            gives("out", 1)
            project.rules(f"{COPY}\nOUT.version = 2i")
            gives("out", 2)
            project.publish("flows/f.yaml", "flow: {name: f, stepz: []}")
            server.until(lambda: "stepz" in server.said, "the error")
            define("bad")
            gives("bad", 2)
        server.until(kafka.caught_up, "the last commit")
        server.stop()
    assert project.stored() == ids(kafka.read() + kafka.read("bad")) == kafka.sent


def test_a_server_follows_new_flows_new_presets_and_removals(project, kafka, far):
    project.presets(main=kafka.preset(), target=kafka.preset())
    with serving(project, *DEFAULTS) as (server, admin):
        project.flow(source(override=REJOINING), to_topic(config="target"))
        with kafka.traffic():
            server.until(kafka.count, "the new flow")
            project.presets(main=kafka.preset(), target=far.preset())
            server.until(far.count, "the new preset")
        server.until(kafka.caught_up, "the last commit")
        (project.root / "flows/f.yaml").unlink()
        server.until(lambda: not admin.rows("FROM lineal.runs WHERE status = 'running'"), "the flow to stop")
        server.stop()
    assert ids(kafka.read() + far.read()) == kafka.sent


@pytest.mark.parametrize("destination", [to_topic(), to_table()], ids=["topic", "table"])
def test_positions_and_counts_move_while_a_flow_runs(project, kafka, destination):
    step = project.rules(STRICT, error="reject")
    project.flow(source("shape"), step, destination, to_topic("bad", "reject"))
    kafka.fill(30)
    kafka.send({"id": "text"}, partition=2)
    places = 'SELECT flow, topic, "partition", next_offset, lag, events FROM lineal.flows ORDER BY 3'
    counts = "SELECT name, status, rows_read, rows, rows_rejected FROM lineal.steps WHERE name <> 'reject'"
    with serving(project, *DEFAULTS) as (server, admin):
        for good in (30, 60):
            ends = kafka.ends("in")
            expected = [("f", "in", partition, end, 0, end) for partition, end in enumerate(ends)]
            server.until(lambda rows=expected: project.rows(places) == rows, "the positions")
            steps = [("read", good + 1, 0, 0), ("shape", 0, 0, 1), ("write", 0, good, 0)]
            expected = [(name, "running", *numbers) for name, *numbers in steps]
            server.until(lambda rows=expected: sorted(project.rows(counts)) == rows, "the counts")
            totals = {("f", "in", str(partition)): end for partition, end in enumerate(ends)}
            assert metric(admin, "lineal_flow_events_total") == totals
            assert metric(admin, "lineal_flow_lag") == dict.fromkeys(totals, 0)
            kafka.fill(30)
        with kafka.traffic():
            server.until(lambda: all(metric(admin, "lineal_flow_events_per_second").values()), "a rate")
        server.stop()


def test_the_lag_and_the_reason_of_a_flow_that_has_stopped(project, kafka):
    project.flow(source("shape"), project.rules(STRICT), to_topic())
    kafka.send({"id": 0}, {"id": 1}, {"id": "two"}, {"id": 3}, {"id": 4})
    outcome = json.loads(project.drain("--json", status=1).stdout)
    (failed,) = [step for step in outcome["steps"] if step["status"] == "failed" and step["name"] == "shape"]
    assert (outcome["status"], project.statuses()) == ("failed", ["failed"])
    assert project.rows("SELECT reason FROM lineal.steps WHERE name = 'shape'") == [(failed["reason"],)]
    assert "offset 2" in failed["reason"]
    assert project.rows('SELECT next_offset, lag FROM lineal.flows WHERE "partition" = 0') == [(2, 3)]


@pytest.mark.parametrize("destination", [to_topic(), to_table()], ids=["topic", "table"])
def test_a_flow_that_stops_at_its_first_event_has_a_lag(project, kafka, destination):
    project.flow(source("shape"), project.rules(STRICT), destination)
    kafka.send({"id": "zero"}, {"id": 1}, {"id": 2})
    project.drain(status=1)
    assert project.rows('SELECT next_offset, lag FROM lineal.flows WHERE "partition" = 0') == [(0, 3)]


def test_a_killed_flow_does_not_stay_running_in_the_history(project, kafka):
    project.flow(source(), to_table())
    kafka.fill(3)
    with project.running() as flow:
        flow.until(kafka.caught_up, "a commit")
        assert project.statuses() == ["running"]
        flow.kill()
    project.drain()
    killed, drained = project.statuses()
    assert killed not in ("running", "success") and drained == "success"


def test_openlineage_events_name_the_topics_and_the_fields(project, kafka):
    project.write({"lineal.yaml": "openlineage: {file: events.jsonl}"})
    step = project.rules("OUT.id = IN.id\nOUT.cost = IN.item.price * IN.id", ["write", "keep"])
    project.flow(source("shape"), step, to_topic(), to_table("keep", id="int", cost="int"))
    kafka.fill(6, item={"price": 2})
    project.drain()
    start, end = events_of(project)
    assert (start["eventType"], end["eventType"], start["run"]["runId"]) == ("START", "COMPLETE", end["run"]["runId"])
    assert end["job"]["facets"]["jobType"]["processingType"] == "STREAMING"
    cluster = f"kafka://{kafka.servers}"
    assert [(dataset["namespace"], dataset["name"]) for dataset in end["inputs"]] == [(cluster, "in")]
    outputs = {(dataset["namespace"], dataset["name"]): dataset for dataset in end["outputs"]}
    assert set(outputs) == {(cluster, "out"), ("lineal", "events")}
    for dataset in outputs.values():
        origins = dataset["facets"]["columnLineage"]["fields"]["cost"]["inputFields"]
        assert {(origin["name"], origin["field"]) for origin in origins} == {("in", "item.price"), ("in", "id")}
        assert dataset["outputFacets"]["outputStatistics"]["rowCount"] == 6


def test_a_failure_is_an_openlineage_event(project, kafka):
    project.write({"lineal.yaml": "openlineage: {file: events.jsonl}"})
    project.flow(source("shape"), project.rules(STRICT), to_topic())
    kafka.send({"id": "text"})
    project.drain(status=1)
    start, end = events_of(project)
    assert (start["eventType"], end["eventType"]) == ("START", "FAIL")
    assert end["run"]["facets"]["errorMessage"]["message"]
