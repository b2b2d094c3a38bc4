"""Servers that start, stop, die and share a project, on the real clock."""

import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import requests
from api_server import FAILING, HOST, ONE_STEP, TIMEOUT, direct_session, eventually, statuses

EVERY_SECOND = "* * * * * ?"


@pytest.fixture
def project(new_project):
    return new_project()


def runs(client, path: str, **query) -> list[dict]:
    return client.get(f"{path}/runs", direction="asc", page_size=1000, **query)["items"]


def await_runs(client, path: str, count: int = 1, **query) -> list[dict]:
    eventually(lambda: len(runs(client, path, **query)) >= count, f"{count} runs of {path}")
    return runs(client, path, **query)


def stop_listening(server) -> None:
    def is_deaf() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, int(server.port))) != 0

    server.process.send_signal(signal.SIGTERM)
    eventually(is_deaf, "the server to stop listening")


def test_two_servers_fire_each_tick_once(project):
    with project.serve() as first, project.serve() as second:
        began = int(time.time())
        project.pipeline("often", schedule=EVERY_SECOND)
        ticks = await_runs(first.admin, "/pipelines/often", 8)
        # A busy machine may leave ticks out, but cannot add any. The one before `began` may have been handled late.
        assert len(ticks) <= int(time.time()) - began + 2
        assert {tick["trigger"] for tick in ticks} == {"cron"}
        first.kill()
        await_runs(second.admin, "/pipelines/often", len(runs(second.admin, "/pipelines/often")) + 1)


def test_schedules_of_each_kind_survive_a_restart(project):
    definitions = {
        "pipelines": {"schedule_cron": EVERY_SECOND, "steps": ONE_STEP},
        "transforms": {"run_trigger": "scheduled", "schedule_cron": EVERY_SECOND, "query": "SELECT 1 AS n"},
        "models": {"schedule": EVERY_SECOND, "objects": [{"model_name": "one", "type": "sql", "sql": "SELECT 1 AS n"}]},
    }
    with project.serve("--no-scheduler") as server:
        paths = [f"/{kind}/{server.admin.create(kind, kind, own)['id']}" for kind, own in definitions.items()]
        server.admin.create("transforms", "off", definitions["transforms"] | {"run_trigger": "none"})
        assert server.admin.get("/runs")["total"] == 0
    with project.serve() as server:
        for path in paths:
            await_runs(server.admin, path, status="success", trigger="cron")
        assert runs(server.admin, "/transforms/off") == []


def test_a_tick_that_meets_a_run_is_skipped_and_tells_nobody(project, webhook):
    project.write({"lineal.yaml": {"notifications": {"webhook": webhook.url}}})
    gate = project.gate()
    project.pipeline("slow", {"wait": gate.step}, schedule=EVERY_SECOND)
    with project.serve() as server:
        skipped = await_runs(server.admin, "/pipelines/slow", status="skipped")[0]
        assert "still in progress" in skipped["error"]
        assert len(runs(server.admin, "/pipelines/slow", status="running")) == 1
        gate.open()
        await_runs(server.admin, "/pipelines/slow", 2, status="success")
        assert server.admin.get(f"/runs/{skipped['run_id']}")["notification"] is None
    assert webhook.notices == []


def test_the_run_of_a_killed_server_fails_and_is_told_once(project, mailbox, webhook):
    settings = {"smtp": mailbox.settings, "recipients": ["ann@example.com"], "webhook": webhook.url}
    project.write({"lineal.yaml": {"notifications": settings}})
    gate = project.gate()
    project.pipeline("held", {"wait": gate.step, "then": {"compute": "SELECT 1 AS one", "after": "wait"}})
    with project.serve() as doomed, project.serve() as first, project.serve() as second:
        run = doomed.admin.start("held")
        assert first.admin.get(f"/runs/{run}")["status"] == "running"
        doomed.kill()
        eventually(lambda: second.admin.get(f"/runs/{run}")["notification"] == "sent", "the notification")
        failed = first.admin.get(f"/runs/{run}")
        assert (failed["status"], statuses(failed)["wait"], failed["duration_ms"]) == ("failed", "failed", None)

        gate.open()
        resumed = first.admin.post(f"/pipelines/held/run-history/{run}/retry", {"confirm": True, "resume": True})
        assert resumed["status"] == "success"
        for server in (first, second):
            server.process.terminate()
            assert server.process.wait(TIMEOUT) == 0
    assert [(notice["run_id"], notice["step"]) for notice in webhook.notices] == [(run, "wait")]
    assert len(mailbox.mails()) == 1


def test_a_restarted_server_fails_the_run_that_it_had(project, webhook):
    project.write({"lineal.yaml": {"notifications": {"webhook": webhook.url}}})
    project.pipeline("held", {"wait": project.gate().step})
    with project.serve() as server:
        run = server.admin.start("held")
    with project.serve() as server:
        assert eventually(lambda: webhook.notices, "the notification")[0]["run_id"] == run
        assert "process ended" in server.admin.get(f"/runs/{run}")["error"]


def test_a_failed_tick_is_told(project, webhook):
    project.write({"lineal.yaml": {"notifications": {"webhook": webhook.url}}})
    project.pipeline("failing", {"only": FAILING}, schedule=EVERY_SECOND)
    project.write({"pipelines/broken.yaml": f'schedule: "{EVERY_SECOND}"\nsteps: [\n'})
    with project.serve():
        eventually(lambda: {notice["pipeline"] for notice in webhook.notices} == {"failing", "broken"}, "both failures")
    assert {notice["trigger"] for notice in webhook.notices} == {"cron"}
    assert len({notice["run_id"] for notice in webhook.notices}) == len(webhook.notices)


def test_one_server_follows_and_cancels_the_run_of_another(project):
    project.pipeline("held", {"wait": project.gate().step})
    with project.serve() as first, project.serve() as second:
        run = first.admin.start("held")
        with first.admin.events(run) as own, second.admin.events(run) as other:
            second.admin.cancel(run)
            assert list(own)[-1][1]["status"] == list(other)[-1][1]["status"] == "cancelled"


def test_a_schedule_runs_with_the_rights_that_its_author_has_now(project):
    project.sql("CREATE SCHEMA hr; CREATE TABLE hr.wages AS SELECT 5 AS wage")
    definitions = {
        "pipelines": {"steps": {"read": {"compute": "SELECT wage FROM hr.wages"}}},
        "transforms": {"target": "sales.copy", "query": "FROM hr.wages"},
    }
    with project.serve() as server:
        admin, ann = server.admin, server.user("ann", "analyst", "sales", "hr")

        def await_failures(words: str) -> None:
            for kind in definitions:
                eventually(lambda kind=kind: words in str(runs(admin, f"/{kind}/hers", status="failed")), words)

        for kind, definition in definitions.items():
            ann.create(kind, "hers", definition | {"schedule": EVERY_SECOND})
        for kind in definitions:
            assert await_runs(ann, f"/{kind}/hers", status="success")[0]["started_by"] == "ann"
        admin.put("/users/ann", {"grants": ["sales"]})
        await_failures("grant")
        admin.delete("/users/ann")
        await_failures("no longer a user")


def test_a_stopping_server_lets_its_runs_finish(project):
    gate = project.gate()
    for name in ["awaited", "left"]:
        project.pipeline(name, {"wait": gate.step})
    project.pipeline("scheduled", {"wait": gate.step}, schedule=EVERY_SECOND)
    with ThreadPoolExecutor() as pool, project.serve() as server, direct_session() as session:
        awaited = pool.submit(replace(server.admin, session=session).run, "awaited")
        server.admin.start("left")
        eventually(lambda: server.admin.get("/runs", status="running")["total"] == 3, "three runs")
        stop_listening(server)
        gate.open()
        assert awaited.result()["status"] == "success"
        assert server.process.wait(TIMEOUT) == 0
    with project.serve("--no-scheduler") as server:
        ended = server.admin.get("/runs", status="success,failed,cancelled,running")["items"]
    assert {(run["name"], run["status"]) for run in ended} == {
        (name, "success") for name in ["awaited", "left", "scheduled"]
    }


def test_a_stopping_server_cancels_what_outlasts_the_drain(project):
    project.pipeline("left", {"wait": project.gate().step})
    project.pipeline("scheduled", {"wait": project.gate().step}, schedule=EVERY_SECOND)
    with project.serve("--drain-timeout", "1") as server:
        server.admin.start("left")
        await_runs(server.admin, "/pipelines/scheduled", status="running")
        server.process.terminate()
        assert server.process.wait(TIMEOUT) == 0
    with project.serve("--no-scheduler") as server:
        assert server.admin.get("/runs", status="cancelled")["total"] == 2


def test_tls_needs_a_trusted_certificate_and_guards_its_key(project):
    # The key has an ending of data files, so that only its use can guard it.
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.csv -out cert.pem"
    subject = ["-subj", "/CN=server", "-addext", f"subjectAltName=IP:{HOST}"]
    subprocess.run(["openssl", *request.split(), *subject], cwd=project.root, check=True, capture_output=True)
    with project.serve("--tls-cert", "cert.pem", "--tls-key", "key.csv") as server:
        assert server.url.startswith("https://")
        with pytest.raises(requests.exceptions.SSLError):
            server.anonymous.get("/health")
        with pytest.raises(requests.ConnectionError):
            replace(server.anonymous, url=f"http://{HOST}:{server.port}/api").get("/health")
        server.session.verify = str(project.root / "cert.pem")
        # A client that never begins its handshake holds up nobody.
        with socket.create_connection((HOST, int(server.port))):
            assert server.admin.rows("SELECT 1 AS n") == [{"n": 1}]
        server.anonymous.get("/session", 401)
        server.admin.post("/sql", {"sql": "FROM 'key.csv'"}, 403)
        server.admin.create("transforms", "thief", "FROM 'key.csv'", 403)
