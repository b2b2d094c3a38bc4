"""Requests that Schemathesis makes from the OpenAPI document: none may give a 500 or an undocumented reply.

A generated connection is saved only on a server that gets no other request, so none is ever used.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis
from api_server import ADMIN_KEY, FAILING, GRAPH, HOST, ONE_STEP, ORDERS, PATHS, TIMEOUT
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

SEED = int(os.environ.get("LINEAL_SEED", "1"))
EXAMPLES = int(os.environ.get("LINEAL_API_EXAMPLES", "10"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
QUICK = settings(
    max_examples=EXAMPLES,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
PARAMS = {"word": {"default": "x"}, "size": {"default": 1}}
FILES = {
    "in.csv": "1\n",
    PATHS["transforms"].format("real"): "/* lineal\ntarget: copied\n*/\nFROM orders",
    PATHS["models"].format("real"): "objects: [{model_name: orders, type: table}]\n",
    PATHS["graphs"].format("real"): GRAPH,
    PATHS["pipelines"].format("real"): {"params": PARAMS, "steps": ONE_STEP | {"bad": FAILING}},
}


@pytest.fixture(scope="module", autouse=True)
def hypothesis_home(tmp_path_factory):
    set_hypothesis_home_dir(tmp_path_factory.mktemp("hypothesis"))


@pytest.fixture(scope="module")
def servers(new_project):
    project = new_project()
    project.sql(ORDERS)
    with project.serve("--no-scheduler") as main, new_project().serve("--no-scheduler") as of_connections:
        yield main, of_connections


@pytest.fixture(scope="module")
def document(servers):
    return schemathesis.openapi.from_dict(servers[0].anonymous.get("/openapi.json"))


def real_parts(server, path: str) -> dict:
    """Puts back what earlier requests have deleted, and names it."""
    admin, parts = server.admin, {"id": "real", "name": "real"}
    server.project.write(FILES)
    (server.project.root / "models/real/script.py").unlink(missing_ok=True)
    if "{run_id}" in path:
        parts["run_id"] = admin.run("real")["run_id"]
    if path.startswith(("/api/users", "/api/keys")):
        admin.send("POST", "/users", json={"name": "real", "role": "reader"})
        parts["id"] = admin.post("/users/real/keys", expect=201)["key"][:15]
    if path.endswith("/script"):
        server.project.write({"models/real/script.py": ""})
    if path.startswith("/api/connections"):
        connection = {"type": "postgres", "url": f"postgresql://etl@{HOST}:{server.port}/unused"}
        admin.put("/connections/real", {"settings": connection})
    if path.startswith("/api/relationships"):
        parts["from"] = "orders.total"
        admin.send("POST", "/relationships", json={"relationships": [{"from": parts["from"], "to": "orders.id"}]})
    if path.startswith("/api/vault"):
        admin.put("/vault/real", {"value": "real"}, 204)
    if path.startswith("/api/notification"):
        parts["id"] = "1"
    return parts


def ask(server, case) -> int:
    options = {"base_url": server.url, "session": server.session, "headers": {"X-API-Key": ADMIN_KEY}}
    return case.call_and_validate(**options, timeout=TIMEOUT, checks=CHECKS).status_code


@pytest.mark.parametrize("selection", ["--exclude-tag", "--include-tag"])
def test_boundary_values(servers, tmp_path, selection):
    server = servers[selection == "--include-tag"]
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/openapi.json"),
        *(selection, "connections", "--phases=examples,coverage", "--mode=all", f"--seed={SEED}", "--no-color"),
        *(f"--header=X-API-Key: {ADMIN_KEY}", "--checks=" + ",".join(check.__name__ for check in CHECKS)),
    ]
    ran = subprocess.run(command, cwd=tmp_path, env=server.project.environment(), capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def fuzz(server, operation) -> set[int]:
    """Sends each request as it was made, and again for objects that exist. Gives the statuses."""
    seen = set()

    @seed(SEED)
    @QUICK
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
    def send(case):
        # A generated text must not name a remote file either.
        assume("://" not in str(case.body))
        seen.add(ask(server, case))
        if case.path_parameters:
            parts = real_parts(server, case.path)
            case.path_parameters = {name: parts[name] for name in case.path_parameters}
            seen.add(ask(server, case))

    send()
    return seen


def test_random_values(servers, document, subtests):
    for operation in (found.ok() for found in document.get_all_operations()):
        with subtests.test(operation.label):
            seen = fuzz(servers[operation.path.startswith("/api/connections")], operation)
            assert seen - {401, 403, 404}, "no request has reached an object"


# The document cannot describe what is inside a definition, so these are made here, from likely words.
NAMES = st.sampled_from(["a", "B", "c d", "1", "é", ""])
ODD = st.sampled_from(
    [None, True, -1, 0, 2**63, 1.5, "", "{{", "é" * 300, "a\nb: c", "*/", "\0", [], [[]], {}, {"a": None}]
)
TIMES = st.sampled_from(["1 millisecond", "0 seconds", "1e30 days"])
QUERIES = st.sampled_from(
    [
        *(
            "SELECT 1 AS branch",
            "SELECT -1 AS branch",
            "SELECT NULL AS x",
            "SELECT [1] AS x",
            "SELECT 'NaN'::DOUBLE AS y",
        ),
        *("SELECT {{a}} AS z", "SELECT '{{B}}' AS w", "SELECT {{ctx.x}} AS v", "FROM orders LIMIT {{a}}", "FROM {{B}}"),
    ]
)


def mapping(required: dict, **optional) -> st.SearchStrategy[dict]:
    """At most one of its settings is odd."""
    fit = st.fixed_dictionaries(required, optional=optional)
    odd = st.dictionaries(st.sampled_from([*required, *optional]), ODD, max_size=1)
    return fit | st.builds(dict.__or__, fit, odd)


EDGES = st.lists(NAMES | mapping({"step": NAMES}, branch=st.lists(st.integers(-1, 2))), max_size=2)
STEPS = st.one_of(
    mapping({action: subject}, after=EDGES, timeout=TIMES)
    for action, subject in [
        ("compute", QUERIES),
        *((kind, st.just("real")) for kind in ["transform", "model", "graph"]),
    ]
)
COMMON = {
    "params": st.dictionaries(
        NAMES, mapping({"default": st.integers() | st.floats(-1e300, 1e300) | NAMES}), max_size=2
    ),
    "schedule": st.sampled_from(["@daily", "0 0 0 L * ?", "0 0 30 2 *", "*/0 * * * *", "0 0 0 ? * 6#5 2099"]),
    "description": NAMES,
}
DEFINITIONS = {
    "pipelines": mapping(
        {"steps": st.dictionaries(NAMES, STEPS, min_size=1, max_size=3)}, publish=st.just("atomic"), **COMMON
    ),
    "transforms": mapping(
        {"query": QUERIES}, target=NAMES | st.just("t_{{a}}"), materialize=st.just("view"), key=NAMES, **COMMON
    ),
}


@pytest.mark.parametrize("kind", DEFINITIONS)
@seed(SEED)
@settings(QUICK, max_examples=EXAMPLES * 10)
@given(data=st.data())
def test_generated_definitions(servers, document, kind, data):
    main, definition = servers[0], data.draw(DEFINITIONS[kind])
    main.project.write(FILES)
    one, path = f"/api/{kind}/{{id}}", {"id": "made"}
    if ask(main, document[f"/api/{kind}"]["POST"].Case(body={"name": "made", "definition": definition})) != 201:
        return
    for route, method in [(f"{one}/run", "POST"), (f"{one}/runs", "GET"), (one, "GET"), (one, "DELETE")]:
        ask(main, document[route][method].Case(path_parameters=path))
