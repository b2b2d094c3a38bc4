"""What all routes share, and SQL, schedule previews, metrics and the content graph."""

import csv
import http.client
import io
import select
import zipfile
from contextlib import closing

import pytest
from api_server import ADMIN_KEY, FAILING, HOST, TIMEOUT, eventually
from prometheus_client.parser import text_string_to_metric_families

ENDLESS = "SELECT count(*) AS n FROM range(1000000000000) WHERE value % 7 = 9"


def samples(admin, name: str) -> list[tuple[dict, float]]:
    families = text_string_to_metric_families(admin.send("GET", "/metrics").text)
    return [(own.labels, own.value) for family in families for own in family.samples if own.name == name]


def test_health_tells_the_version(server, project):
    assert server.anonymous.get("/health") == {"status": "ok", "version": project.run("--version").stdout.split()[1]}


def test_unknown_routes_and_methods_are_told_in_json(admin):
    assert admin.get("/absent", 404)["code"] == "not_found"
    reply = admin.send("PATCH", "/pipelines")
    assert (reply.status_code, reply.json()["code"]) == (405, "method_not_allowed")
    assert {"GET", "POST"} <= set(reply.headers["Allow"].split(","))


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b"[" * 100_000, b'{"sql": 1}', b'{"sql": "SELECT 1", "x": 1}'])
def test_a_bad_body_is_refused(admin, body):
    reply = admin.send("POST", "/sql", data=body)
    assert (reply.status_code, reply.json()["code"]) == (400, "invalid")


def test_a_body_is_json_whatever_its_type(admin):
    assert admin.send("POST", "/sql", data='{"sql": "SELECT 1 AS n"}').json()["rows"] == [{"n": 1}]


def test_a_body_has_a_limit(new_project):
    def status(server, headers: dict, body=None) -> int:
        with closing(http.client.HTTPConnection(HOST, server.port, timeout=TIMEOUT)) as connection:
            connection.request("POST", "/api/sql", body, {"X-API-Key": ADMIN_KEY} | headers)
            return connection.getresponse().status

    with new_project().serve("--max-message-size", "1MB") as server:
        assert server.admin.rows("SELECT length(?) AS n", "x" * 900_000) == [{"n": 900_000}]
        # Neither is sent to its end, so the refusal has not waited for that.
        assert status(server, {"Content-Length": str(10**12)}) == 413
        size = 2**20 + 1
        assert status(server, {"Transfer-Encoding": "chunked"}, b"%x\r\n" % size + b" " * size) == 413
        server.anonymous.post("/session", {"username": "x", "password": "x" * 20_000}, 413)


@pytest.mark.parametrize(("path", "status"), [("/api/sql", 401), ("/api/absent", 404), ("/api/health", 405)])
def test_a_refusal_before_the_body_does_not_spoil_the_next_request(server, path, status):
    """The server must either keep the connection, or say that it does not."""
    with closing(http.client.HTTPConnection(HOST, server.port, timeout=TIMEOUT)) as connection:
        connection.request("POST", path, headers={"Content-Length": "2"})
        select.select([connection.sock], [], [], 0.5)
        connection.send(b"{}")
        with connection.getresponse() as refusal:
            assert (refusal.status, bool(refusal.read())) == (status, True)
        connection.request("GET", "/api/health")
        assert connection.getresponse().status == 200


def test_a_query_gives_typed_columns_and_rows(admin):
    reply = admin.post("/sql", {"sql": "SELECT id, period, NULL::DATE AS day FROM orders WHERE id = ?", "params": [2]})
    assert [(column["name"], column["type"]) for column in reply["columns"]] == [
        ("id", "INTEGER"),
        ("period", "TEXT"),
        ("day", "DATE"),
    ]
    assert reply["rows"] == [{"id": 2, "period": "2026-10", "day": None}]
    assert admin.rows("FROM orders WHERE period = ?", "' OR true --") == []


@pytest.mark.parametrize("limit", [None, 0, 1, 8192, 8193, 19_999, 20_000, 20_001])
def test_a_limit_gives_the_first_rows_and_tells_of_more(admin, limit):
    reply = admin.post("/sql", {"sql": "SELECT value AS n FROM range(20000) ORDER BY n DESC", "limit": limit})
    assert [row["n"] for row in reply["rows"]] == list(reversed(range(20_000)))[:limit]
    assert (reply["truncated"], len(reply["columns"])) == (limit is not None and limit < 20_000, 1)


def test_a_limit_stops_an_endless_query(admin):
    reply = admin.post("/sql", {"sql": "FROM range(1000000000000000)", "limit": 3})
    assert (len(reply["rows"]), reply["truncated"]) == (3, True)
    eventually(lambda: samples(admin, "lineal_queries_running") == [({}, 0)], "the query to stop")


def test_a_limit_cuts_no_change_short(admin, name):
    admin.rows(f"CREATE TABLE {name} (n INT)")
    reply = admin.post("/sql", {"sql": f"INSERT INTO {name} FROM range(5)", "limit": 1})
    assert (reply["rows_written"], reply["truncated"], len(admin.rows(f"FROM {name}"))) == (5, False, 5)
    assert list(admin.post("/sql", {"sql": f"FROM {name}", "limit": -1}, 400)["errors"]) == ["limit"]


def test_awkward_values_are_valid_json(admin):
    def refuse(word: str):
        pytest.fail(f"{word} is not JSON")

    sql = "SELECT 'NaN'::DOUBLE AS nan, 9223372036854775807 AS large, [1, NULL] AS list, chr(1) || '\"é' AS text"
    [row] = admin.send("POST", "/sql", json={"sql": sql}).json(parse_constant=refuse)["rows"]
    assert (row["large"], row["list"], row["text"]) == (2**63 - 1, [1, None], '\x01"é')


def test_a_change_tells_its_rows(admin, name):
    admin.post("/sql", {"sql": f"CREATE TABLE {name} (n INT)"})
    assert (
        admin.post("/sql", {"sql": f"INSERT INTO {name} VALUES ($1), ($2)", "params": [1, None]})["rows_written"] == 2
    )


@pytest.mark.parametrize(
    "body",
    [
        {"sql": ""},
        {"sql": "SELECT 1; SELECT 2"},
        {"sql": "SELECT 1 / (100000 - value) AS n FROM range(200000)"},
        {"sql": "SELECT ? AS n"},
        {"sql": "SELECT ? AS n", "params": [[1]]},
    ],
)
def test_bad_sql_is_the_clients_fault(admin, body):
    assert admin.post("/sql", body, 400)["message"]


def test_sql_is_held_to_roles_grants_and_the_rules_for_files(server, project, admin, name):
    project.write({"../outside.csv": "n\n1\n"})
    server.user(name, "reader").post("/sql", {"sql": "DELETE FROM orders"}, 403)
    server.user(f"{name}_b", "analyst", "sales").post("/sql", {"sql": "FROM orders"}, 403)
    admin.post("/sql", {"sql": "FROM '../outside.csv'"}, 403)
    admin.post("/sql", {"sql": "COPY orders TO 'pipelines/new.yaml' (FORMAT csv)"}, 403)


def test_a_statement_has_a_time_limit(new_project):
    with new_project().serve("--query-timeout", "1") as server:
        assert server.admin.post("/sql", {"sql": ENDLESS}, 408)["code"] == "timeout"


def test_a_full_server_still_answers_health_metrics_and_cancel(new_project):
    project = new_project()
    project.pipeline("held", {"wait": project.gate().step})
    with project.serve("--max-queries", "1") as server:
        admin, run = server.admin, server.admin.start("held")
        admin.post("/sql", {"sql": "SELECT 1"}, 429)
        admin.post("/pipelines/held/run", expect=429)
        server.anonymous.get("/health")
        assert samples(admin, "lineal_queries_running") == [({}, 1)]
        admin.cancel(run)
        eventually(lambda: admin.send("POST", "/sql", json={"sql": "SELECT 1"}).ok, "room for a statement")


def test_a_preview_gives_the_next_ticks(admin):
    query = {"schedule": "0 30 2 * * ?", "timezone": "Asia/Tokyo", "after": "2026-10-01T00:00:00Z", "count": 2}
    assert admin.get("/schedules/preview", **query) == {
        "ticks": ["2026-10-02T02:30:00+09:00", "2026-10-03T02:30:00+09:00"]
    }
    for field, value in {"schedule": "003**?", "timezone": "Mars/Base", "after": "soon", "count": 101}.items():
        assert list(admin.get("/schedules/preview", 400, **query | {field: value})["errors"]) == [field]


def test_a_preview_is_in_the_zone_of_the_server(new_project):
    with new_project().serve(TZ="XYZ-3") as server:
        preview = server.admin.get("/schedules/preview", schedule="0 3 * * *", after="2026-10-01", count=1)
    assert preview == {"ticks": ["2026-10-01T03:00:00+03:00"]}


def test_metrics_count_requests_and_runs(project, admin, name):
    odd = f'{name} "quoted\\'
    project.pipeline(odd, {"only": FAILING})
    admin.run(odd)
    admin.run(odd)
    assert ({"kind": "pipeline", "name": odd, "status": "failed"}, 2) in samples(admin, "lineal_runs")
    labels = {"method": "POST", "route": "/pipelines/{id}/run", "status": "200"}
    assert (labels, 2) in samples(admin, "lineal_http_request_seconds_count")
    assert odd in [labels["name"] for labels, _ in samples(admin, "lineal_last_run_timestamp_seconds")]


def test_the_export_is_the_same_as_json_and_as_csv(admin, name):
    before = admin.get("/content-graph/export")["version"]
    admin.create("transforms", name, "SELECT total AS amount FROM orders")
    export, again = admin.get("/content-graph/export"), admin.get("/content-graph/export", format="json")
    assert export["version"] != before
    assert export == again | {"generated_at": export["generated_at"]}
    columns = ("source", "source_column", "target", "target_column")
    edges = [tuple(edge[column] or "" for column in columns) for edge in export["edges"]]
    assert ("orders", "total", name, "amount") in edges

    reply = admin.send("GET", "/content-graph/export?format=csv")
    assert reply.headers["Content-Type"] == "application/zip"
    assert "content-graph-export.zip" in reply.headers["Content-Disposition"]
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        files = {own: list(csv.DictReader(archive.read(own).decode().splitlines())) for own in archive.namelist()}
    assert set(files) == {"nodes.csv", "edges.csv", "metadata.csv"}
    assert [tuple(edge[column] for column in columns) for edge in files["edges.csv"]] == edges
    assert {"key": "version", "value": export["version"]} in files["metadata.csv"]
    admin.get("/content-graph/export", 400, format="xml")


def test_diagnostics_are_rebuilt_in_the_background(new_project):
    project, path = new_project(), "/content-graph/diagnostics"
    project.write({"transforms/first.sql": "FROM absent"})

    def fresh() -> dict | None:
        report = admin.send("GET", path).json()
        return None if report["stale"] else report

    def broken(report: dict) -> int:
        assert report == admin.get(path)
        return sum(row["kind"] == "broken" for row in report["diagnostics"])

    with project.serve() as server:
        admin = server.admin
        waiting = admin.get(path, 202)
        assert (waiting["status"], bool(waiting["message"])) == ("rebuilding", True)
        assert broken(eventually(fresh, "the first snapshot")) == 1
        project.write({"transforms/second.sql": "FROM absent"})
        assert broken(edited := eventually(fresh, "a snapshot with the edit")) == 2
        for _ in range(3):
            assert admin.post("/content-graph/rebuild", expect=202)["status"] == "rebuilding"
        assert eventually(fresh, "the rebuild")["generated_at"] > edited["generated_at"]


def test_the_bulk_has_an_event_for_each_job(admin, name):
    admin.create("transforms", name, "SELECT total AS amount FROM orders")
    [event] = [own for own in admin.get("/glarus/open-lineage/bulk") if own["job"]["name"] == name]
    assert event["schemaURL"].endswith("JobEvent")
    assert "run" not in event
    assert [own["name"].split(".")[-1] for own in event["inputs"] + event["outputs"]] == ["orders", name]
    assert list(event["outputs"][0]["facets"]["columnLineage"]["fields"]) == ["amount"]
