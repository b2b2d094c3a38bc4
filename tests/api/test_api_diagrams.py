"""Graphs and flows as the page draws them."""

import pytest
from api_server import GRAPH, eventually

TWO_PHASES = """<Graph>
  <Global><Metadata id="m"><Field name="n" type="integer" nullable="false"/></Metadata></Global>
  <Phase number="0">
    <Node id="read" type="FLAT_FILE_READER" guiName="The input" guiX="40" guiY="-7.5" fileURL="NAME.csv"
      dataPolicy="lenient"/>
    <Node id="large" type="FILTER" guiX="NaN" guiY="1"><Attr name="filterExpression">$in[0].n > 1</Attr></Node>
    <Node id="small" type="FLAT_FILE_WRITER" fileURL="NAME_small.csv"/>
    <Edge id="a" fromNode="read:0" toNode="large:0" meta="m"/>
    <Edge id="b" fromNode="large:1" toNode="small:0"/>
    <Edge id="c" fromNode="large:0" toNode="write:0" meta="m"/>
  </Phase>
  <Phase number="1">
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="NAME_large.csv"/>
  </Phase>
</Graph>
"""
COUNTS = {"read": (4, 1, None), "small": (None, None, 1), "write": (None, None, 2)}
SECRET = "the-hidden-word"


@pytest.fixture
def graph(project, name):
    project.write({f"graphs/{name}.grf": TWO_PHASES.replace("NAME", name), f"{name}.csv": "1\n2\nx\n3\n"})
    return name


def drawn(client, name: str) -> dict:
    return client.get(f"/graphs/{name}/diagram")


def ids(parts: list[dict]) -> list[str]:
    return [part["id"] for part in parts]


def counts(diagram: dict) -> dict[str, tuple]:
    nodes = [node for phase in diagram["last_run"]["phases"] for node in phase["nodes"]]
    return {node["id"]: (node["rows_read"], node["rows_rejected"], node["rows_written"]) for node in nodes}


def with_parameter(declaration: str) -> str:
    parameters = f'<GraphParameters><GraphParameter name="P" {declaration}/></GraphParameters></Global>'
    return GRAPH.replace("</Global>", parameters)


def test_a_graph_has_its_nodes_and_edges(admin, graph):
    diagram = drawn(admin, graph)
    assert (diagram["problem"], diagram["last_run"]) == (None, None)
    nodes = diagram["nodes"]
    assert [(own["id"], own["type"], own["name"], own["phase"], own["position"], own["line"]) for own in nodes] == [
        ("read", "FLAT_FILE_READER", "The input", 0, [40, -7.5], 4),
        ("large", "FILTER", None, 0, None, 6),
        ("small", "FLAT_FILE_WRITER", None, 0, None, 7),
        ("write", "FLAT_FILE_WRITER", None, 1, None, 13),
    ]
    assert [{own["name"]: own["value"] for own in node["attributes"]} for node in nodes[:2]] == [
        {"fileURL": f"{graph}.csv", "dataPolicy": "lenient"},
        {"filterExpression": "$in[0].n > 1"},
    ]
    record = {"metadata": "m", "fields": [{"name": "n", "type": "integer", "nullable": False}]}
    assert diagram["edges"] == [
        {"id": "a", "from": "read", "from_port": 0, "to": "large", "to_port": 0} | record,
        {"id": "b", "from": "large", "from_port": 1, "to": "small", "to_port": 0} | record,
        {"id": "c", "from": "large", "from_port": 0, "to": "write", "to_port": 0} | record,
    ]


@pytest.mark.parametrize("way", ["over HTTP", "in a pipeline", "by a relative path", "by an absolute path"])
def test_the_counts_are_those_of_the_last_run(project, admin, graph, way):
    if way == "over HTTP":
        admin.post(f"/graphs/{graph}/run")
    elif way == "in a pipeline":
        project.pipeline(graph, {"step": {"graph": graph}})
        assert admin.run(graph)["status"] == "success"
    else:
        project.run("run", f"{project.root if way == 'by an absolute path' else './graphs/..'}/graphs/{graph}.grf")
    diagram = drawn(admin, graph)
    assert counts(diagram) == COUNTS
    assert [
        (own["name"], own["status"], own["rows_read"], own["rows_rejected"], own["rows_written"])
        for own in diagram["last_run"]["phases"]
    ] == [("phase 0", "success", 4, 1, 1), ("phase 1", "success", 0, 0, 2)]


def test_a_failed_run_replaces_the_counts(project, admin, graph):
    admin.post(f"/graphs/{graph}/run")
    (project.root / f"{graph}.csv").unlink()
    admin.post(f"/graphs/{graph}/run", expect=422)
    diagram = drawn(admin, graph)
    failed, skipped = diagram["last_run"]["phases"]
    assert (failed["status"], skipped["status"]) == ("failed", "skipped")
    assert f"{graph}.csv" in failed["reason"]
    assert not any(written for *_, written in counts(diagram).values())


@pytest.mark.parametrize(
    ("text", "word", "nodes", "edges"),
    [
        (GRAPH.replace("FLAT_FILE_WRITER", "NO_SUCH"), "NO_SUCH", ["read", "write"], ["e"]),
        (GRAPH.replace(' meta="m"', ""), "`meta`", ["read", "write"], ["e"]),
        (GRAPH.replace("out.csv", "${UNSET}"), "UNSET", ["read", "write"], ["e"]),
        (with_parameter('value="enc#A" secure="true"').replace("out.csv", "${P}"), "`P`", ["read", "write"], ["e"]),
        (GRAPH.replace("write:0", "absent:0"), "absent", [], []),
        ("<Graph>", "", [], []),
    ],
    ids=["type", "metadata", "parameter", "secret", "edge", "XML"],
)
def test_a_broken_graph_is_drawn_as_far_as_it_can_be(project, admin, name, text, word, nodes, edges):
    project.write({f"graphs/{name}.grf": text})
    diagram = drawn(admin, name)
    assert (ids(diagram["nodes"]), ids(diagram["edges"])) == (nodes, edges)
    assert diagram["problem"].startswith(f"graphs/{name}.grf")
    assert word in diagram["problem"]


@pytest.mark.parametrize("declaration", ['value="enc#AAAA" secure="true"', 'value="${vault:P}"'])
@pytest.mark.parametrize("place", ["out.csv", "in.csv", "FLAT_FILE_WRITER", "integer", "write", '"n"'])
def test_a_secret_is_nowhere_in_a_diagram(project, admin, name, declaration, place):
    admin.put("/vault/P", {"value": SECRET}, 204)
    text = with_parameter(declaration).replace(place, '"${P}"' if '"' in place else "${P}")
    project.write({f"graphs/{name}.grf": text})
    admin.send("POST", f"/graphs/{name}/run")
    diagram = str(drawn(admin, name))
    assert SECRET not in diagram
    assert "***" in diagram or "${P}" in diagram


def test_a_password_that_is_written_out_is_masked(project, admin, name):
    project.write({f"graphs/{name}.grf": GRAPH.replace('fileURL="in.csv"', f'dbPassword="{SECRET}"')})
    diagram = drawn(admin, name)
    assert diagram["nodes"][0]["attributes"] == [{"name": "dbPassword", "value": "***"}]
    assert SECRET not in str(diagram)


def flow(name: str, *steps: dict) -> dict:
    return {"flow": {"name": name, "steps": steps}}


def step(name: str, kind: str, **settings) -> dict:
    return {"name": name, "type": kind} | settings


def file(path: str) -> dict:
    return {"type": "file", "path": path}


def outline(found: dict) -> list[tuple]:
    fields = ["name", "type", "transport", "target", "code", "next", "error"]
    return [tuple(own[field] for field in fields) for own in found["steps"]]


RULES, QUERY = "OUT.n = IN.n * 2i\n", "SELECT n FROM input WHERE n > 2"
CLICKS = {
    "clicks.jsonl": '{"n": 1}\n{"n": 2}\nnot JSON\n{"n": 3}\n',
    "flows/double.tr": RULES,
    "flows/first.yaml": flow(
        "clicks",
        step("store", "destination", config={"type": "table", "table": "large"}),
        step("choose", "sql", columns={"n": "bigint"}, query=QUERY, destination="store"),
        step("double", "dsl", dsl={"path": "double.tr"}, destination="choose", error="rejects"),
        step("read", "source", config=file("clicks.jsonl"), destination="double"),
        step("rejects", "destination", config=file("out/rejects.jsonl")),
    ),
}


def test_a_flow_has_its_steps_in_order_and_its_last_run(new_project):
    project = new_project()
    with project.serve() as server:
        assert server.admin.get("/flows") == []
        project.write(CLICKS)
        (found,) = server.admin.get("/flows")
        assert [found[key] for key in ("path", "name", "problem", "last_run")] == [
            "flows/first.yaml",
            "clicks",
            None,
            None,
        ]
        steps = outline(found)
        assert sorted(steps) == [
            ("choose", "sql", None, None, QUERY, ["store"], "rejects"),
            ("double", "dsl", None, None, RULES, ["choose"], "rejects"),
            ("read", "source", "file", "clicks.jsonl", None, ["double"], None),
            ("rejects", "destination", "file", "out/rejects.jsonl", None, [], None),
            ("store", "destination", "table", "large", None, [], "rejects"),
        ]
        order = [own[0] for own in steps]
        assert [own for own in order if own != "rejects"] == ["read", "double", "choose", "store"]
        assert order.index("double") < order.index("rejects")

        project.run("flow", "--config", "flows/first.yaml")
        run = server.admin.get("/flows")[0]["last_run"]
        assert (run["status"], run) == ("success", server.admin.get(f"/runs/{run['run_id']}"))
        assert server.admin.rows("FROM large ORDER BY n") == [{"n": 4}, {"n": 6}]
        assert server.admin.rows("SELECT topic, lag FROM lineal.flows") == [{"topic": "clicks.jsonl", "lag": None}]


def test_a_broken_flow_spoils_no_other_and_no_setting_is_shown(project, admin):
    # Nothing connects to it.
    kafka = {"type": "kafka", "bootstrap.servers": "127.0.0.1:1", "ssl.key.password": SECRET}
    gather = {"dsl": {"path": "group.tr"}, "trigger": {"type": "count", "count": 2}, "destination": "write"}
    project.write(
        CLICKS
        | {
            "flows/double.tr": "OUT.n = (\n",
            "flows/group.tr": "OUT.n = 1\n",
            "flows/second.yaml": "flow: [",
            "flows/third.yaml": flow(
                "topics",
                step("read", "source", config=kafka, topic="in", destination="gather"),
                step("gather", "aggregation", **gather),
                step("write", "destination", config="elsewhere", topic="out"),
            ),
        }
    )
    bad_rules, unreadable, sound = admin.get("/flows")
    assert (bad_rules["name"], len(bad_rules["steps"])) == ("clicks", 5)
    assert bad_rules["problem"].startswith("flows/double.tr:")
    assert (unreadable["name"], unreadable["steps"]) == (None, [])
    assert unreadable["problem"].startswith("flows/second.yaml:1:")
    assert sound["problem"] is None
    assert [own[:4] for own in outline(sound)] == [
        ("read", "source", "kafka", "in"),
        ("gather", "aggregation", None, None),
        ("write", "destination", None, "out"),
    ]
    assert SECRET not in str(sound)


def test_the_presets_are_those_that_the_server_runs_with(new_project):
    project = new_project()
    steps = [step("read", "source", config="input", destination="write"), step("write", "destination", config="output")]
    presets = {"defaults": {"input": file("in.jsonl"), "output": file("out.jsonl")}}
    project.write({"flows/copy.yaml": flow("copy", *steps), "presets.yaml": presets, "in.jsonl": '{"n": 1}\n'})
    with project.serve("--defaults", "presets.yaml") as server:
        eventually(lambda: server.admin.get("/flows")[0]["last_run"], "the flow to start")
        assert [own[2:4] for own in outline(*server.admin.get("/flows"))] == [
            ("file", "in.jsonl"),
            ("file", "out.jsonl"),
        ]
