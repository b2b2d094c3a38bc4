"""Starting, following, stopping and repeating runs."""

import socket

import pytest
from api_server import ADMIN_KEY, FAILING, HOST, eventually, statuses

PARAMS = {
    "word": {"type": "string", "default": "usual"},
    "size": {"type": "number", "default": 1},
    "flag": {"type": "boolean", "default": False},
}
ECHO = {"echo": {"compute": "SELECT '{{word}}' AS word, {{size}} AS size, {{flag}} AS flag"}}


def typed(values: dict) -> dict:
    """In Python, 1 equals True and 1.0."""
    return {name: (type(value), value) for name, value in values.items()}


def retry(admin, pipeline: str, run: int, expect: int = 200, **body) -> dict:
    return admin.post(f"/pipelines/{pipeline}/run-history/{run}/retry", {"confirm": True} | body, expect)


def test_a_run_records_its_steps_and_context(project, admin, name):
    project.write({f"transforms/{name}.sql": "SELECT id FROM orders WHERE id >= {{ctx.least}}"})
    steps = {
        "decide": {"compute": "SELECT 3 AS \"Least\", NULL AS nothing, 'it''s' AS word, 1 AS branch"},
        "chosen": {"transform": name, "after": {"step": "decide", "branch": 1}},
        "unchosen": {"compute": "SELECT 1 AS never", "after": {"step": "decide", "branch": 2}},
        "bad": FAILING,
        "blocked": {"compute": "SELECT 1 AS late", "after": ["bad", "chosen"]},
    }
    project.pipeline(name, steps)
    run = admin.run(name)
    assert run | {"warnings": []} == admin.get(f"/pipelines/{name}/run-history/{run['run_id']}")
    assert (run["status"], run["trigger"], run["started_by"], run["rows"]) == ("failed", "api", "admin", 2)
    assert run["context"] == {"least": 3, "nothing": None, "word": "it's"}
    assert run["started_at"] <= run["ended_at"]
    assert "exactly one row" in run["error"]
    steps = {step["name"]: step for step in run["steps"]}
    assert (steps["decide"]["kind"], steps["decide"]["branch"]) == ("compute", 1)
    assert (steps["chosen"]["subject"], steps["chosen"]["status"], steps["chosen"]["rows"]) == (name, "success", 2)
    assert (steps["unchosen"]["status"], steps["unchosen"]["reason"]) == ("skipped", "No eligible dependencies")
    assert (steps["blocked"]["status"], steps["blocked"]["reason"]) == ("failed", "Blocked by failed dependency")


@pytest.mark.parametrize(
    "params", [{"absent": 1}, {"size": "2"}, {"word": 2}, {"flag": 1}, {"flag": "true"}, {"word": None}, {"size": [1]}]
)
def test_a_wrong_parameter_starts_nothing(project, admin, name, params):
    project.pipeline(name, ECHO, params=PARAMS)
    refusal = admin.post(f"/pipelines/{name}/run", {"params": params}, 400)
    assert list(refusal["errors"]) == [f"params.{key}" for key in params]
    assert admin.get(f"/pipelines/{name}/runs")["total"] == 0


def test_a_parameter_stays_a_value(project, admin, name):
    project.pipeline(name, ECHO, params=PARAMS)
    word = "x' AS word, 1 AS smuggled -- {{size}} \\"
    assert admin.run(name, word=word, size=-2.5)["context"] == {"word": word, "size": -2.5, "flag": False}


def test_a_retry_has_the_typed_parameters_of_the_original(project, admin, name):
    project.pipeline(name, ECHO, params=PARAMS)
    number = admin.run(name, size=7, flag=True)["run_id"]
    original = admin.get(f"/runs/{number}")
    project.pipeline(name, ECHO, params=PARAMS | {"word": {"type": "string", "default": "changed"}})

    again, expected = retry(admin, name, number), {"word": "usual", "size": 7, "flag": True}
    assert (again["run_id"] > number, again["retry_of"]) == (True, number)
    assert typed(again["params"]) == typed(again["context"]) == typed(expected)
    assert retry(admin, name, number, params={"size": 8})["context"] == expected | {"size": 8}
    retry(admin, name, number, 400, params={"size": "8"})
    assert admin.get(f"/runs/{number}") == original


@pytest.mark.parametrize("body", [None, {}, {"confirm": False}, {"confirm": "true"}])
def test_a_retry_must_be_confirmed(project, admin, name, body):
    project.pipeline(name)
    refusal = admin.post(f"/pipelines/{name}/run-history/{admin.run(name)['run_id']}/retry", body, 400)
    assert list(refusal["errors"]) == ["confirm"]
    assert admin.get(f"/pipelines/{name}/runs")["total"] == 1


def test_a_resumed_run_starts_at_the_failed_step(project, admin, name):
    gate = project.gate(name)
    project.write({f"transforms/{name}.sql": "SELECT {{ctx.drawn}} AS drawn"})
    steps = {
        "draw": {"compute": "SELECT uuid() AS drawn"},
        "flaky": gate.step | {"retries": 0, "after": "draw"},
        "keep": {"transform": name, "after": "flaky"},
    }
    project.pipeline(name, steps, params=PARAMS)
    failed = admin.run(name)
    assert statuses(failed) == {"draw": "success", "flaky": "failed", "keep": "failed"}
    gate.open()

    assert list(retry(admin, name, failed["run_id"], 400, resume=True, params={"size": 2})["errors"]) == ["params.size"]
    resumed = retry(admin, name, failed["run_id"], resume=True)
    assert (resumed["status"], resumed["steps"][0]["reason"]) == ("success", f"done in run {failed['run_id']}")
    assert admin.rows(f"FROM {name}") == [{"drawn": failed["context"]["drawn"]}]
    retry(admin, name, resumed["run_id"], 409, resume=True)
    assert admin.get(f"/pipelines/{name}/runs")["total"] == 2
    assert retry(admin, name, failed["run_id"])["context"]["drawn"] != failed["context"]["drawn"]


def test_an_asynchronous_run_goes_on_after_its_reply(project, admin, name):
    gate = project.gate(name)
    project.pipeline(name, {"wait": gate.step, "then": {"compute": "SELECT 1 AS one", "after": "wait"}})
    run = admin.start(name)
    running = admin.get(f"/runs/{run}")
    assert (running["ended_at"], running["duration_ms"]) == (None, None)
    assert statuses(running) == {"wait": "running", "then": "pending"}
    retry(admin, name, run, 409)
    gate.open()
    assert admin.ended(run)["status"] == "success"
    again = admin.post(f"/pipelines/{name}/run-history/{run}/retry?async=true", {"confirm": True}, 202)
    assert admin.ended(again["run_id"])["status"] == "success"


def test_a_run_goes_on_when_its_client_hangs_up(server, project, admin, name):
    gate = project.gate(name)
    project.pipeline(name, {"wait": gate.step})
    with socket.create_connection((HOST, int(server.port))) as client:
        client.sendall(f"POST /api/pipelines/{name}/run HTTP/1.1\r\nHost: x\r\nX-API-Key: {ADMIN_KEY}\r\n\r\n".encode())
        [run] = eventually(lambda: admin.get(f"/pipelines/{name}/runs")["items"], "the run")
    admin.wait_for_step(run["run_id"])
    gate.open()
    assert admin.ended(run["run_id"])["status"] == "success"


def test_a_cancelled_pipeline_starts_no_further_step(project, admin, name):
    project.write({f"transforms/{name}.sql": "SELECT 1 AS n"})
    project.pipeline(name, {"wait": project.gate(name).step, "then": {"transform": name, "after": "wait"}})
    run = admin.cancel(admin.start(name))
    assert (run["status"], statuses(run)["wait"]) == ("cancelled", "cancelled")
    assert statuses(run)["then"] in ("cancelled", "skipped")
    admin.post("/sql", {"sql": f"FROM {name}"}, 400)
    admin.post(f"/runs/{run['run_id']}/cancel", expect=409)


def test_a_cancelled_transform_leaves_its_table(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    admin.post(f"/transforms/{name}/run")
    admin.put(f"/transforms/{name}", {"text": "SELECT count(*) AS n FROM range(1000000000000) WHERE value % 7 = 9"})
    run = admin.post(f"/transforms/{name}/run?async=true", expect=202)
    assert (run["status"], run["table_ref"]) == ("running", name)
    assert admin.cancel(run["run_id"])["status"] == "cancelled"
    assert admin.rows(f"FROM {name}") == [{"n": 1}]


def test_events_come_while_the_run_goes_on(project, admin, name):
    gate = project.gate(name)
    project.pipeline(name, {"wait": gate.step, "then": {"compute": "SELECT 1 AS one", "after": "wait"}})
    run = admin.start(name)
    with admin.events(run) as events:
        first = [next(events), next(events)]
        assert [(kind, step["name"], step["status"]) for kind, step in first] == [
            ("step", "wait", "running"),
            ("step", "then", "pending"),
        ]
        gate.open()
        *steps, last = events
    assert {step["name"]: step["status"] for _, step in steps} == {"wait": "success", "then": "success"}
    assert last == ("end", admin.get(f"/runs/{run}"))


def test_the_events_of_an_ended_run_end_at_once(project, admin, name):
    project.pipeline(name, {"only": FAILING})
    with admin.events(admin.run(name)["run_id"]) as events:
        assert [(kind, data["status"]) for kind, data in events] == [("step", "failed"), ("end", "failed")]


@pytest.mark.parametrize("run", ["999999", "-1", "x", "9" * 30])
def test_an_unknown_run_is_not_found(admin, run):
    admin.get(f"/runs/{run}", 404)
    admin.get(f"/runs/{run}/events", 404)
    admin.post(f"/runs/{run}/cancel", expect=404)


def test_a_full_refresh_builds_an_incremental_table_anew(admin, name):
    admin.create("transforms", name, {"materialize": "incremental", "cursor": "id", "query": "FROM orders"})
    bodies = [None, None, {"full_refresh": True}]
    assert [admin.post(f"/transforms/{name}/run", body)["rows"] for body in bodies] == [4, 0, 4]
