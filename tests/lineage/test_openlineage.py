"""OpenLineage events, in a file and at a receiver on loopback."""

import json
import socket
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from event_schemas import ABSENT, Schemas
from jsonschema import ValidationError
from workspace import TIMEOUT, Workspace, copying_graph

ROUTE = "/api/v1/lineage"
SECRET = "hunter2hunter2"
SECURE_KEY = '<GraphParameters><GraphParameter name="KEY" public="true" secure="true"/></GraphParameters>'
DONE, FAILED = ["START", "COMPLETE"], ["START", "FAIL"]
TOTALS = "SELECT md5(name) AS code, sum(amount) AS total FROM people WHERE id > 1 GROUP BY name"
FILES = {
    "raw.csv": "id,name,amount\n1,Ada,5\n2,Bo,7\n3,Bo,9\n",
    "transforms/people.sql": "SELECT * FROM raw",
    "transforms/totals.sql": TOTALS,
}
PHASES = """<Graph>
  <Global><Metadata id="m"><Field name="n" type="integer"/></Metadata></Global>
  <Phase number="0">
    <Node id="read" type="FLAT_FILE_READER" fileURL="in.txt"/>
    <Node id="split" type="FILTER"><Attr name="filterExpression">$in[0].n > 1</Attr></Node>
    <Node id="large" type="FLAT_FILE_WRITER" fileURL="large.txt"/>
    <Node id="small" type="FLAT_FILE_WRITER" fileURL="small.txt"/>
    <Edge id="e0" fromNode="read:0" toNode="split:0" meta="m"/>
    <Edge id="e1" fromNode="split:0" toNode="large:0" meta="m"/>
    <Edge id="e2" fromNode="split:1" toNode="small:0" meta="m"/>
  </Phase>
  <Phase number="1">
    <Node id="more" type="FLAT_FILE_READER" fileURL="more.txt"/>
    <Node id="copy" type="FLAT_FILE_WRITER" fileURL="copy.txt"/>
    <Edge id="e3" fromNode="more:0" toNode="copy:0" meta="m"/>
  </Phase>
</Graph>
"""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers, body))
        if len(self.server.requests) <= self.server.unanswered:
            self.server.closing.wait(TIMEOUT)
            return
        self.send_response(self.server.status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.status, self.unanswered, self.closing = [], 201, 0, threading.Event()

    def paths(self):
        return [path for path, _, _ in self.requests]


@dataclass(frozen=True)
class Emitting(Workspace):
    schemas: Schemas

    def configure(self, **openlineage):
        settings = {"sources": {"raw": {"path": "raw.csv"}}, "openlineage": {"file": "log/events.jsonl", **openlineage}}
        self.write({"lineal.yaml": json.dumps(settings)})

    def parse(self, lines):
        events = [json.loads(line) for line in lines]
        for event in events:
            self.schemas.validate(event)
        return events

    def events(self):
        return self.parse((self.root / "log/events.jsonl").read_text().splitlines())

    def lives(self):
        """The types of each job's events. A run's id must belong to one START and one end."""
        lives, runs = defaultdict(list), defaultdict(list)
        for event in self.events():
            lives[event["job"]["name"]].append(event["eventType"])
            runs[event["run"]["runId"]].append(event)
        for start, end in runs.values():
            assert (start["eventType"], start["job"]) == ("START", end["job"])
            assert start["eventTime"] <= end["eventTime"]
        return lives

    def last(self, job):
        return [event for event in self.events() if event["job"]["name"] == job][-1]


@pytest.fixture
def project(workspace, schemas):
    project = Emitting(workspace.root, schemas)
    project.write(FILES)
    project.configure()
    return project


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def names(datasets):
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


def row_counts(event):
    return [output["outputFacets"]["outputStatistics"]["rowCount"] for output in event["outputs"]]


def reason(event):
    return event["run"]["facets"]["errorMessage"]["message"]


def field(name, kind, subtype, masking=False):
    how = {"type": kind, "subtype": subtype, "masking": masking}
    return {"namespace": "lineal", "name": "people", "field": name, "transformations": [how]}


def test_the_schemas_refuse_a_spoilt_event(project):
    if project.schemas.registry is None:
        pytest.skip(ABSENT)
    project.run("run", "people")
    text = json.dumps(project.last("people"))
    for key in ("runId", "eventTime", "producer", "rowCount", "inputFields", "eventType"):
        spoilt = text.replace(f'"{key}":', f'"{key}": "not so", "was":')
        with pytest.raises(ValidationError):
            project.parse([spoilt])


def test_nothing_is_sent_by_default(project, receiver):
    project.write({"lineal.yaml": "sources: {raw: {path: raw.csv}}"})
    ran = project.run("run", environment={"OPENLINEAGE_URL": receiver.url})
    assert (receiver.requests, list(project.root.rglob("*.jsonl"))) == ([], [])
    assert "OpenLineage" not in ran.stderr


def test_commands_that_run_no_step_send_nothing(project):
    for command in (["check"], ["explain"], ["lineage"], ["sql", "SELECT * FROM raw"]):
        project.run(*command)
    assert not (project.root / "log").exists()


def test_a_step_describes_its_job_and_datasets(project):
    project.run("run")
    assert project.lives() == {"people": DONE, "totals": DONE}
    people, totals = project.last("people"), project.last("totals")
    assert names(people["inputs"]) == [("file", str(project.root / "raw.csv"))]
    assert names(people["outputs"]) == names(totals["inputs"]) == [("lineal", "people")]
    assert (row_counts(people), row_counts(totals)) == ([3], [1])
    assert totals["job"]["facets"]["sql"]["query"] == TOTALS
    assert totals["job"]["facets"]["jobType"]["jobType"] == "TRANSFORM"
    assert totals["inputs"][0]["facets"]["schema"] == people["outputs"][0]["facets"]["schema"]
    facets = totals["outputs"][0]["facets"]
    assert facets["schema"]["fields"] == [{"name": "code", "type": "TEXT"}, {"name": "total", "type": "BIGINT"}]
    assert facets["columnLineage"]["fields"] == {
        "code": {"inputFields": [field("name", "DIRECT", "TRANSFORMATION", masking=True)]},
        "total": {"inputFields": [field("amount", "DIRECT", "AGGREGATION")]},
    }
    steering = [field("id", "INDIRECT", "FILTER"), field("name", "INDIRECT", "GROUP_BY")]
    assert facets["columnLineage"]["dataset"] == steering


def test_each_run_is_appended_and_counts_the_rows_that_it_wrote(project):
    project.write({"transforms/people.sql": "/* lineal\nmaterialize: incremental\ncursor: id\n*/ SELECT * FROM raw"})
    project.run("run", "people")
    project.write({"raw.csv": FILES["raw.csv"] + "4,Cy,1\n"})
    project.sql(["RUN TRANSFORM people", "RUN TRANSFORM people"])
    assert project.lives() == {"people": DONE * 3}
    assert [row_counts(event) for event in project.events()[1::2]] == [[3], [1], [0]]


def test_a_view_has_no_row_count_and_the_namespace_can_be_set(project):
    project.configure(namespace="shop")
    project.write({"transforms/people.sql": "/* lineal\nmaterialize: view\n*/ SELECT * FROM raw"})
    project.run("run")
    people = project.last("people")
    assert people["job"]["namespace"] == "shop"
    assert names(people["outputs"]) == names(project.last("totals")["inputs"]) == [("shop", "people")]
    assert "outputFacets" not in people["outputs"][0]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT id, name, amount / (id - 1) AS amount FROM raw", "zero"),
        ("SELECT nope FROM raw", "nope"),
        ("SELECT FROM WHERE (", ""),
        ("/* lineal\nchecks: [{unique: name}]\n*/ SELECT * FROM raw", "check"),
    ],
    ids=["in a row", "in the plan", "in the syntax", "in a check"],
)
def test_a_failed_step_ends_once_and_a_skipped_one_never_starts(project, query, cause):
    project.write({"transforms/people.sql": query, "transforms/other.sql": "SELECT 1 AS x"})
    project.run("run", status=1)
    assert project.lives() == {"people": FAILED, "other": DONE}
    failure = project.last("people")
    assert reason(failure) and cause in reason(failure)
    assert "rowCount" not in json.dumps(failure)
    assert "Bo" not in json.dumps(failure["run"])


def test_an_atomic_run_completes_only_what_it_publishes(project):
    project.write({"transforms/totals.sql": "SELECT 1 / (id - 1) AS x FROM people"})
    project.run("run", "--atomic", status=1)
    assert project.lives() == {"people": FAILED, "totals": FAILED}
    project.write(FILES | {"log/events.jsonl": None})
    project.run("run", "--atomic")
    assert [event["eventType"] for event in project.events()] == ["START", "START", "COMPLETE", "COMPLETE"]
    assert (row_counts(project.last("people")), row_counts(project.last("totals"))) == ([3], [1])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("3", "4", [DONE, DONE]), ("3", "x", [DONE, FAILED]), ("x", "4", [FAILED])],
    ids=["both succeed", "the second fails", "the first fails"],
)
def test_each_phase_of_a_graph_is_a_job(project, first, second, expected):
    project.write({"graphs/g.grf": PHASES, "in.txt": f"1\n2\n{first}\n", "more.txt": f"{second}\n"})
    project.run("run", "g", status=int(FAILED in expected))
    assert project.lives() == {f"graphs/g.grf phase {number}": life for number, life in enumerate(expected)}
    event = project.last("graphs/g.grf phase 0")
    assert event["job"]["facets"]["jobType"]["jobType"] == "GRAPH"
    assert names(event["inputs"]) == [("file", str(project.root / "in.txt"))]
    if expected[0] == DONE:
        counts = dict(zip(names(event["outputs"]), row_counts(event), strict=True))
        assert counts == {("file", str(project.root / "large.txt")): 2, ("file", str(project.root / "small.txt")): 1}


def test_a_graph_and_a_transform_give_a_file_one_name(project):
    graph = copying_graph("in.txt", "./out.csv")
    project.write({"graphs/g.grf": graph, "in.txt": "1\n", "transforms/loaded.sql": "SELECT n FROM 'out.csv'"})
    project.run("run", "g")
    project.run("run", "loaded")
    written, read = project.last("graphs/g.grf")["outputs"], project.last("loaded")["inputs"]
    assert names(written) == names(read) == [("file", str(project.root / "out.csv"))]


def test_the_receiver_gets_what_the_file_gets(project, receiver):
    project.configure(url=receiver.url, token="${env:TOKEN}")
    ran = project.run("run", environment={"TOKEN": SECRET})
    assert project.parse(body for _, _, body in receiver.requests) == project.events()
    sent = [(path, headers["Authorization"], headers["Content-Type"]) for path, headers, _ in receiver.requests]
    assert sent == [(ROUTE, f"Bearer {SECRET}", "application/json")] * 4
    assert "warning" not in ran.stderr
    assert SECRET not in json.dumps(project.events())


@pytest.mark.parametrize(
    ("given", "path"),
    [("/", ROUTE), (ROUTE, ROUTE), (f"{ROUTE}/", ROUTE), ("/team", f"/team{ROUTE}"), ("?a=b", f"{ROUTE}?a=b")],
)
def test_the_route_is_appended_when_it_is_missing(project, receiver, given, path):
    project.configure(url=receiver.url + given, file=None)
    project.run("run", "people")
    assert receiver.paths() == [path] * 2
    assert all("Authorization" not in headers for _, headers, _ in receiver.requests)
    assert len(project.parse(body for _, _, body in receiver.requests)) == 2


@pytest.mark.parametrize("status", [302, 307, 401, 500])
def test_a_refusal_is_a_warning_and_a_redirect_is_not_followed(project, receiver, status):
    receiver.status = status
    project.configure(url=receiver.url, token=SECRET)
    ran = project.run("run", "people")
    assert receiver.paths() == [ROUTE] * 2
    assert "2 of 2 OpenLineage event(s) did not reach" in ran.stderr
    assert str(status) in ran.stderr
    assert SECRET not in ran.stderr


def test_a_dead_receiver_changes_no_result_and_shows_no_secret(project):
    # Bound, so that nothing else has the port, but not listening.
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        project.configure(url=f"http://me:{SECRET}@127.0.0.1:{dead.getsockname()[1]}/?key={SECRET}", token=SECRET)
        ran = project.run("run", "--json")
    assert json.loads(ran.stdout)["status"] == "success"
    assert "4 of 4 OpenLineage event(s) did not reach 127.0.0.1" in ran.stderr
    assert project.lives() == {"people": DONE, "totals": DONE}
    assert project.sql(["SELECT total FROM totals"]) == [[{"total": 16}]]
    assert SECRET not in ran.stdout + ran.stderr + json.dumps(project.events())


def test_a_silent_receiver_gets_ten_seconds(project, receiver):
    receiver.unanswered = 1
    project.configure(url=receiver.url)
    started = time.monotonic()
    ran = project.run("run")
    assert 10 <= time.monotonic() - started < 30
    assert "1 of 4 OpenLineage event(s) did not reach" in ran.stderr
    assert project.parse(body for _, _, body in receiver.requests) == project.events()


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"token": "${env:LINEAL_TEST_UNSET}"}, "LINEAL_TEST_UNSET is not set"),
        ({"url": f"{SECRET} is no address"}, "must start with http"),
        ({"token": f"{SECRET}\nX-Other: 1"}, "OpenLineage"),
    ],
    ids=["an unset variable", "a bad URL", "a token of two lines"],
)
def test_a_bad_setting_is_a_warning(project, receiver, settings, warning):
    project.configure(**{"url": receiver.url} | settings)
    ran = project.run("run", "people")
    assert warning in ran.stderr
    assert SECRET not in ran.stderr
    assert (receiver.requests, project.lives()) == ([], {"people": DONE})


def test_a_file_that_cannot_be_written_is_a_warning(project, receiver):
    project.configure(file="transforms", url=receiver.url)
    assert "OpenLineage events are lost" in project.run("run", "people").stderr
    assert len(receiver.requests) == 2


@pytest.mark.parametrize(
    ("source", "script", "life"),
    [
        ("in-${KEY}.txt", "$out[0].n = $in[0].n;", DONE),
        ("absent-${KEY}.txt", "$out[0].n = $in[0].n;", FAILED),
        ("in-${KEY}.txt", '$out[0].n = str2integer("${KEY}" + $in[0].n);', FAILED),
    ],
    ids=["in paths", "in a missing path", "in a script's error"],
)
def test_a_secure_parameter_enters_no_event(project, source, script, life):
    project.write(
        {"graphs/g.grf": copying_graph(source, "out-${KEY}.csv", script, SECURE_KEY), f"in-{SECRET}.txt": "1\n"}
    )
    ran = project.run("run", "g", "-p", f"KEY={SECRET}", status=int(life == FAILED))
    assert project.lives() == {"graphs/g.grf": life}
    assert SECRET not in json.dumps(project.events()) + ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("graph", "value", "life"),
    [
        (copying_graph("in.txt", "out.csv", '$out[0].n = str2integer("${KEY}" + $in[0].n);'), SECRET * 15, FAILED),
        (copying_graph("in.txt", "out-${KEY}.csv").replace("outputFieldNames", "makeDirs"), f"{SECRET}//x", DONE),
        (copying_graph("in.txt", "${KEY}"), f"./{SECRET}.csv", DONE),
        (copying_graph("${KEY}", "out.csv"), f"ROOT/graphs/../{SECRET}.csv", FAILED),
        (copying_graph("${KEY}", "out.csv"), f"ROOT/{SECRET}.csv", FAILED),
        (
            copying_graph("in.txt", "out.csv", "$out[0].${KEY} = $in[0].${KEY};").replace('"n"', '"${KEY}"'),
            SECRET,
            DONE,
        ),
    ],
    ids=["cut short in a message", "tidied in a path", "from here", "by a detour", "absolute", "as a field's name"],
)
def test_a_secure_parameter_is_masked_in_other_forms(project, graph, value, life):
    project.write({"graphs/g.grf": graph.replace("</Global>", f"{SECURE_KEY}</Global>"), "in.txt": "1\n"})
    ran = project.run("run", "g", "-p", f"KEY={value.replace('ROOT', str(project.root))}", status=int(life == FAILED))
    assert project.lives() == {"graphs/g.grf": life}
    assert SECRET not in json.dumps(project.events()) + ran.stdout + ran.stderr


def test_the_static_export_lists_every_job_and_sends_nothing(project, receiver):
    project.configure(url=receiver.url, token=SECRET)
    project.write({"graphs/g.grf": PHASES, "transforms/broken.sql": "SELECT nope FROM people"})
    text = project.run("lineage", "--format", "openlineage").stdout
    jobs = {event["job"]["name"]: event for event in project.parse(text.splitlines())}
    assert set(jobs) == {"people", "totals", "broken", "graphs/g.grf phase 0", "graphs/g.grf phase 1"}
    assert all(event["schemaURL"].endswith("/JobEvent") and "run" not in event for event in jobs.values())
    assert names(jobs["broken"]["inputs"]) == [("lineal", "people")]
    assert "columnLineage" not in jobs["broken"]["outputs"][0]["facets"]
    assert (receiver.requests, SECRET in text) == ([], False)
    assert project.run("lineage", "--format", "openlineage").stdout == text

    project.run("run", "+totals")
    assert jobs["totals"]["outputs"][0]["facets"] == project.last("totals")["outputs"][0]["facets"]


@pytest.mark.parametrize(
    ("source", "target", "attributes", "value"),
    [
        ("in.txt", "${KEY}", "", "file:SECRET.csv"),
        ("in.txt", "${KEY}", "", "file:SECRET"),
        ("in.txt", "${KEY}", 'recordsPerFile="1"', "SECRET_$"),
        ("in.txt", "${KEY}", 'partitionKey="n"', "out/SECRET_#.csv"),
        ("in.txt", "${KEY}", 'recordsPerFile="1"', "out/SECRET_$$.csv"),
        ("in.txt", "${KEY}", "", "zip:(out/SECRET.zip)#a.csv"),
        ("in.txt", "${KEY}", "", "gzip:(out/SECRET.z)"),
        ("in.txt", "out/${KEY}", "", "../SECRET.csv"),
        ("${KEY}", "out.csv", "", "SECRET.txt;in.txt"),
    ],
)
def test_a_secure_location_is_masked_as_it_is_respelt(project, source, target, attributes, value):
    graph = copying_graph(source, target, parameters=SECURE_KEY)
    graph = graph.replace("outputFieldNames", f'makeDirs="true" {attributes} outputFieldNames')
    project.write({"graphs/g.grf": graph, "in.txt": "1\n", f"{SECRET}.txt": "2\n"})
    ran = project.run("run", "g", "-p", f"KEY={value.replace('SECRET', SECRET)}")
    assert project.lives() == {"graphs/g.grf": DONE}
    assert SECRET not in json.dumps(project.events()) + ran.stdout + ran.stderr


def test_a_secure_path_is_masked_though_it_is_short_once_tidied(project):
    project.write({"graphs/g.grf": copying_graph("in.txt", "${KEY}", parameters=SECURE_KEY), "in.txt": "1\n"})
    project.run("run", "g", "-p", "KEY=./zq7")
    assert project.lives() == {"graphs/g.grf": DONE}
    assert "zq7" not in json.dumps(project.events())
