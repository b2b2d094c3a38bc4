"""Flows that stop, share their work, and meet brokers that are slow or away."""

import json
import signal
from contextlib import ExitStack

import pytest
from confluent_kafka import KafkaError
from flow_project import COPY, FLOW, source, to_file, to_table, to_topic
from kafka_mock import HEARTBEAT, JOIN_GROUP, OFFSET_COMMIT, PRODUCE, REJOINING, Kafka, ids, in_order
from loopback_fronts import KafkaFront
from modelling import eventually

NEVER = 600_000


def delivers(flow, kafka, count: int = 100) -> None:
    goal = kafka.count() + count
    flow.until(lambda: kafka.count() >= goal, "more messages")


@pytest.mark.parametrize("by", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_signal_commits_all_that_was_delivered(project, kafka, by):
    project.flow(source("shape", override=REJOINING), project.rules(COPY), to_topic(), commitInterval=NEVER)
    with kafka.traffic(), project.running() as flow:
        delivers(flow, kafka)
        flow.stop(by=by)
    assert sum(kafka.committed()) == kafka.count()
    project.drain()
    messages = kafka.read()
    assert ids(messages) == kafka.sent
    assert in_order(messages)


def test_cancel_stops_a_flow_as_sigterm_does(project, kafka):
    project.flow(source(["write", "keep"]), to_topic(), to_table("keep"), commitInterval=NEVER)
    with kafka.traffic(), project.running() as flow:
        delivers(flow, kafka)
        ((run,),) = project.rows("SELECT run_id FROM lineal.runs WHERE status = 'running'")
        project.run("cancel", str(run))
        flow.ends()
    assert project.stored() == ids(kafka.read())
    assert project.statuses() in (["success"], ["cancelled"])
    project.drain()
    assert project.stored() == ids(kafka.read()) == kafka.sent


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_processes_share_the_partitions_as_they_come_and_go(project, kafka, strategy):
    def shares(who: str) -> set[int]:
        """The source partitions that this process has had, among the latest events."""
        latest = sorted((message.body for message in kafka.read()), key=lambda body: body["id"])[-60:]
        return {body["id"] % 3 for body in latest if body["by"] == who}

    for who in ("first", "second"):
        step = project.rules(f'{COPY}\nOUT.by = "{who}"', name=who)
        steps = [source(who, override=REJOINING | {"partition.assignment.strategy": strategy}), step, to_topic()]
        project.publish(f"{who}.yaml", {"flow": {"name": "f", "steps": steps}})
        project.publish(f"{who}.tr", (project.root / f"flows/{who}.tr").read_text())
    kafka.pace = 0.02
    with project.running("flow", "--config", "first.yaml") as first, ExitStack() as later:
        with kafka.traffic():
            delivers(first, kafka)
            second = later.enter_context(project.running("flow", "--config", "second.yaml"))
            second.until(lambda: {len(shares("first")), len(shares("second"))} == {1, 2}, "the partitions to be shared")
            first.stop()
            second.until(lambda: len(shares("second")) == 3, "the second to take over")
        second.until(kafka.caught_up, "the last commit")
        second.stop()
    messages = kafka.read()
    assert sorted(set(ids(messages))) == kafka.sent
    assert in_order(messages)


def test_a_member_that_is_put_out_of_its_group_joins_again(project, kafka):
    with KafkaFront(kafka) as front:
        project.presets(main=front.preset())
        project.flow(source(override=REJOINING), to_topic())
        with project.running() as flow:
            with kafka.traffic():
                delivers(flow, kafka)
                joins = len(front.seen(JOIN_GROUP))
                kafka.refuse(OFFSET_COMMIT, KafkaError.ILLEGAL_GENERATION, 2)
                flow.until(lambda: len(front.seen(JOIN_GROUP)) > joins, "it to join again")
            flow.until(kafka.caught_up, "the last commit")
            flow.stop()
    messages = kafka.read()
    assert sorted(set(ids(messages))) == kafka.sent
    assert in_order(messages)


def test_a_second_process_with_a_table_stands_by(project, kafka):
    project.flow(source(["write", "keep"]), to_file("${env:WHO}.jsonl"), to_table("keep"))
    with project.running(WHO="first") as first, ExitStack() as later:
        with kafka.traffic():
            first.until(lambda: any(kafka.committed()), "a commit")
            second = later.enter_context(project.running(WHO="second"))
            second.until(lambda: "wait" in second.said.lower(), "the second to wait")
            goal = project.line_count("first.jsonl") + 200
            second.until(lambda: project.line_count("first.jsonl") > goal, "the first to go on")
            assert project.line_count("second.jsonl") == 0
            with project.running(WHO="third") as third:
                third.until(lambda: "wait" in third.said.lower(), "the third to wait")
                third.stop()
            first.kill()
            second.until(lambda: project.line_count("second.jsonl"), "the second to take over")
        second.until(kafka.caught_up, "the last commit")
        second.stop()
    assert project.stored() == kafka.sent


@pytest.mark.parametrize("destination", [to_topic(), to_table()], ids=["topic", "table"])
def test_a_flow_outlasts_an_outage_of_its_cluster(project, kafka, destination):
    project.flow(source(override=REJOINING), destination)
    with project.running() as flow:
        with kafka.traffic():
            flow.until(lambda: any(kafka.committed()), "a commit")
            before = len(flow.said)
            kafka.down()
            try:
                flow.until(lambda: "warning" in flow.said[before:].lower(), "a warning")
            finally:
                kafka.up()
        sent = kafka.fill(300)
        flow.until(kafka.caught_up, "the last commit")
        flow.stop()
    if "topic" in destination:
        assert sorted(set(ids(kafka.read()))) == sent
        assert in_order(kafka.read())
    else:
        assert project.stored() == sent


def test_a_flow_waits_for_a_destination_that_is_away(project, kafka, far):
    project.presets(main=kafka.preset(), far=far.preset())
    project.flow(source(), to_topic(config="far"))
    kafka.fill(30)
    with project.running() as flow:
        flow.until(kafka.caught_up, "a commit")
        before = len(flow.said)
        far.down()
        sent = kafka.fill(300)
        flow.until(lambda: "warning" in flow.said[before:].lower(), "a warning")
        assert kafka.committed() == [10, 10, 10]
        far.up()
        flow.until(kafka.caught_up, "the last commit")
        flow.stop()
    assert ids(far.read()) == sent
    assert in_order(far.read())


def test_leaders_move_and_requests_are_retried(project):
    with Kafka.start("in", "out", brokers=3) as kafka:
        project.presets(main=kafka.preset())
        project.flow(source(), to_topic())
        with project.running() as flow:
            with kafka.traffic():
                for turn in range(3):
                    delivers(flow, kafka)
                    for topic in ("in", "out"):
                        kafka.lead(topic, turn, turn + 1)
                        kafka.lead(topic, (turn + 1) % 3, turn + 1)
                    kafka.refuse(OFFSET_COMMIT, KafkaError.NOT_COORDINATOR, 1)
                delivers(flow, kafka)
            flow.until(kafka.caught_up, "the last commit")
            flow.stop()
        messages = kafka.read()
        assert sorted(set(ids(messages))) == kafka.sent
        assert in_order(messages)


def test_a_commit_that_fails_is_repeated_while_the_flow_is_idle(project, kafka):
    project.flow(source(), to_topic())
    with project.running() as flow:
        kafka.send({"id": 0})
        flow.until(kafka.caught_up, "a commit")
        # The client does not retry after this error.
        kafka.refuse(OFFSET_COMMIT, KafkaError.INVALID_COMMIT_OFFSET_SIZE)
        kafka.send({"id": 1})
        flow.until(lambda: "offset data size" in flow.said, "a warning")
        kafka.relent(OFFSET_COMMIT)
        flow.until(kafka.caught_up, "another commit")
        flow.stop()


def test_a_slow_destination_holds_the_reading_back(project, kafka, far):
    # Every buffer is far smaller than the topic, and no commit makes the flow wait.
    reading = {"queued.max.messages.kbytes": 64, "fetch.queue.backoff.ms": 10, "max.poll.records": 100}
    count, text = 9000, "x" * 1000
    sent = kafka.fill(count, text=text)
    with KafkaFront(kafka) as near, KafkaFront(far) as slow:
        project.presets(main=near.preset(), far=slow.preset() | {"buffer.memory": 200_000})
        project.flow(source(override=reading), to_topic(config="far"), commitInterval=NEVER)
        slow.hold(PRODUCE)
        with project.running() as flow:
            flow.until(lambda: slow.seen(PRODUCE), "a write")

            def reads_on() -> bool:
                """Whether it fetches a batch within four heartbeats."""
                read, beats = near.answered_bytes, len(near.seen(HEARTBEAT))
                flow.until(lambda: len(near.seen(HEARTBEAT)) >= beats + 4, "heartbeats")
                return near.answered_bytes > read + 20 * len(text)

            eventually(lambda: not reads_on(), "the reading to pause")
            assert near.answered_bytes < count * len(text) / 2
            far.delay(5)
            slow.gate.set()
            flow.until(lambda: far.count() >= count, "all messages")
            flow.stop()
    messages = far.read()
    assert ids(messages) == sent
    assert in_order(messages)
    assert kafka.caught_up()


def test_flows_give_up_when_they_are_to_end(project, kafka, far, closed_port):
    """Each takes 10 or 15 seconds, so they run side by side."""
    nowhere = kafka.preset() | {"bootstrap.servers": f"127.0.0.1:{closed_port}"}
    project.presets(main=kafka.preset(), nowhere=nowhere)
    # Each flow has the steps, and the words of its error.
    hopeless = {
        "no_topic": ([source(topic="absent"), to_topic()], "absent"),
        "no_topic_to_store": ([source(topic="absent"), to_table()], "absent"),
        "no_source": ([source(config="nowhere"), to_topic()], str(closed_port)),
        "no_destination": ([source(), to_topic(config="nowhere")], str(closed_port)),
    }
    kafka.fill(30)
    with ExitStack() as stack, KafkaFront(far) as front:
        draining = {}
        for name, (steps, _) in hopeless.items():
            project.flow(*steps, name=name)
            draining[name] = stack.enter_context(
                project.running("flow", "--config", f"flows/{name}.yaml", "--until-idle")
            )
        project.flow(source(), to_topic(config=front.preset()))
        with project.running() as flow:
            flow.until(kafka.caught_up, "a commit")
            writes = len(front.seen(PRODUCE))
            front.hold(PRODUCE)
            kafka.fill(30)
            flow.until(lambda: len(front.seen(PRODUCE)) > writes, "a write")
            front.cut()
            assert "acknowledge" in flow.stop(status=1)
        assert (kafka.committed(), project.statuses()) == ([10, 10, 10], ["failed"])
        for name, (_, word) in hopeless.items():
            assert word in draining[name].ends(1).partition("error:")[2], name
            assert kafka.committed(f"lineal-{name}") == [0, 0, 0]


def test_a_flow_waits_for_its_topic(project, kafka):
    project.flow(source(topic="late", override={"topic.metadata.refresh.interval.ms": 200}), to_table())
    with project.running() as flow:
        flow.until(lambda: "late" in flow.said, "a warning")
        kafka.create("late")
        sent = kafka.fill(30, "late")
        flow.until(lambda: kafka.committed(topic="late") == [10, 10, 10], "a commit")
        flow.stop()
    assert project.stored() == sent


def test_a_signal_ends_a_flow_that_has_never_reached_its_broker(project, kafka, closed_port):
    project.flow(source(override={"bootstrap.servers": f"127.0.0.1:{closed_port}"}), to_file())
    with project.running() as flow:
        flow.until(lambda: "warning" in flow.said.lower(), "a warning")
        flow.stop()


@pytest.mark.parametrize("destination", [to_topic(), to_table()], ids=["topic", "table"])
def test_until_idle_ends_on_an_empty_topic(project, destination):
    project.flow(source(), destination)
    assert json.loads(project.drain("--json").stdout)["status"] == "success"


def test_stored_positions_rule_until_from_start_forgets_them(project, kafka):
    text = "Environment.cache.n = coalesce(Environment.cache.n, 0i) + 1i\nOUT.id = IN.id\nOUT.n = Environment.cache.n"
    project.flow(source("shape"), project.rules(text, stateFull="true"), to_table(id="int", n="int"))
    kafka.fill(6)
    project.drain()
    kafka.move([0, 0, 0])
    sent = kafka.fill(3)
    project.drain()
    assert project.stored() == sent
    project.drain("--from-start")
    assert project.stored() == sorted(sent * 2)
    assert project.rows("SELECT n - 1 FROM events ORDER BY 1") == [(number,) for number in sorted(sent * 2)]


def test_stored_positions_are_refused_to_another_cluster(project, kafka, far):
    project.flow(source(), to_table())
    first = kafka.fill(9)
    project.drain()
    far.create("in")
    second = far.fill(12)
    project.presets(main=far.preset())
    assert "--from-start" in project.drain(status=1).stderr
    assert project.stored() == first
    project.drain("--from-start")
    assert project.stored() == sorted(first + second)


def test_only_the_first_run_of_a_table_flow_heeds_its_group(project, kafka):
    project.flow(source(), to_table())
    kafka.fill(3)
    kafka.move([1, 0, 0])
    assert "--from-start" in project.drain().stderr
    assert project.stored() == [1, 2]
    sent = kafka.fill(3)
    kafka.move([2, 2, 2])
    assert "warning" not in project.drain().stderr
    assert project.stored() == sent[1:]


def test_the_group_cannot_move_the_start_of_a_partition_that_was_empty(project, kafka):
    project.flow(source(), to_table())
    project.drain()
    sent = kafka.fill(6)
    kafka.move([2, 2, 2])
    project.drain()
    assert project.stored() == sent


def test_a_sample_reaches_no_broker(project, kafka):
    with KafkaFront(kafka) as front:
        project.presets(main=front.preset())
        project.flow(source("shape"), project.rules(COPY), to_topic())
        project.write({"sample.jsonl": '{"id":1}\n'})
        assert project.run(*FLOW, "--sample", "sample.jsonl").stdout == '{"id":1}\n'
        project.run("check")
        assert not front.sockets
