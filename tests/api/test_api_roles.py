"""What each role gets from each route, for definitions that belong to the analyst `owner`."""

import re
import shutil
from contextlib import ExitStack
from dataclasses import replace

import pytest
from api_server import GRAPH, HOST, ONE_STEP, PATHS, eventually

CALLERS = ["anonymous", "reader", "other", "owner", "admin"]
TABLE = """
GET    /health                                      200 200 200 200 200
GET    /openapi.json                                200 200 200 200 200
GET    /metrics                                     401 403 403 403 200
POST   /session                                     200 200 200 200 200
GET    /session                                     401 200 200 200 200
DELETE /session                                     401 204 204 204 204
POST   /sql                                         401 200 200 200 200
GET    /schedules/preview                           401 403 200 200 200

GET    /transforms                                  401 403 200 200 200
POST   /transforms                                  401 403 201 201 201
GET    /transforms/runs                             401 403 403 403 200
GET    /transforms/{id}                             401 403 403 200 200
PUT    /transforms/{id}                             401 403 403 200 200
DELETE /transforms/{id}                             401 403 403 204 204
POST   /transforms/{id}/run                         401 403 403 200 200
GET    /transforms/{id}/runs                        401 403 403 200 200

GET    /models                                      401 403 200 200 200
POST   /models                                      401 403 201 201 201
GET    /models/{id}                                 401 403 403 200 200
PUT    /models/{id}                                 401 403 403 200 200
DELETE /models/{id}                                 401 403 403 204 204
POST   /models/{id}/run                             401 403 403 200 200
GET    /models/{id}/runs                            401 403 403 200 200
GET    /models/{id}/script                          401 403 403 200 200
PUT    /models/{id}/script                          401 403 403 403 200
DELETE /models/{id}/script                          401 403 403 403 204

GET    /pipelines                                   401 403 200 200 200
POST   /pipelines                                   401 403 201 201 201
GET    /pipelines/{id}                              401 403 403 200 200
PUT    /pipelines/{id}                              401 403 403 200 200
DELETE /pipelines/{id}                              401 403 403 204 204
POST   /pipelines/{id}/run                          401 403 403 200 200
GET    /pipelines/{id}/runs                         401 403 403 200 200
GET    /pipelines/{id}/run-history                  401 403 403 200 200
GET    /pipelines/{id}/run-history/{run_id}         401 403 403 200 200
POST   /pipelines/{id}/run-history/{run_id}/retry   401 403 403 200 200

GET    /graphs                                      401 403 403 403 200
POST   /graphs                                      401 403 403 403 201
GET    /graphs/{id}                                 401 403 403 403 200
PUT    /graphs/{id}                                 401 403 403 403 200
DELETE /graphs/{id}                                 401 403 403 403 204
POST   /graphs/{id}/run                             401 403 403 403 200
GET    /graphs/{id}/diagram                         401 403 403 403 200
GET    /flows                                       401 403 403 403 200

POST   /drafts/transforms/check                     401 403 403 200 200
POST   /drafts/transforms/preview                   401 403 403 200 200
POST   /drafts/models/check                         401 403 403 200 200
POST   /drafts/models/preview                       401 403 403 200 200
POST   /drafts/pipelines/check                      401 403 403 200 200
POST   /drafts/graphs/check                         401 403 403 403 200

GET    /runs                                        401 403 403 403 200
GET    /runs/{run_id}                               401 403 403 200 200
POST   /runs/{run_id}/cancel                        401 403 403 202 202
GET    /runs/{run_id}/events                        401 403 403 200 200

GET    /content-graph/export                        401 403 200 200 200
GET    /content-graph/diagnostics                   401 403 403 403 200
POST   /content-graph/rebuild                       401 403 403 403 202
POST   /content-graph/replace                       401 403 403 403 200
GET    /open-lineage/bulk                           401 403 403 403 200

GET    /schema                                      401 200 200 200 200
POST   /relationships                               401 403 204 204 204
DELETE /relationships/{from}                        401 403 204 204 204
POST   /relationship-suggestions                    401 403 200 200 200

GET    /notification/{id}                           401 403 403 403 200
PUT    /notification/{id}                           401 403 403 403 200
GET    /connections                                 401 403 403 403 200
PUT    /connections/{name}                          401 403 403 403 200
DELETE /connections/{name}                          401 403 403 403 204
GET    /vault                                       401 403 403 403 200
PUT    /vault/{name}                                401 403 403 403 204
DELETE /vault/{name}                                401 403 403 403 204
GET    /users                                       401 403 403 403 200
POST   /users                                       401 403 403 403 201
PUT    /users/{name}                                401 403 403 403 200
DELETE /users/{name}                                401 403 403 403 204
POST   /users/{name}/keys                           401 403 403 403 201
DELETE /keys/{id}                                   401 403 403 403 204
"""
EXPECTED = {
    f"{method} {path}": dict(zip(CALLERS, map(int, codes), strict=True))
    for method, path, *codes in map(str.split, filter(None, TABLE.splitlines()))
}
TEXTS = {
    "transforms": "/* lineal\nowner: owner\n*/\nSELECT * FROM orders",
    "models": "owner: owner\nobjects: [{model_name: orders, type: table}]\n",
    "pipelines": "owner: owner\nsteps: {only: {compute: SELECT 1 AS one}}\n",
    "graphs": GRAPH,
}
SCRIPT = "def after_all(df):\n    return df\n"
PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def callers(server):
    server.admin.post("/users", {"name": "visitor", "role": "reader", "password": PASSWORD}, 201)
    users = {name: server.user(name, "reader" if name == "reader" else "analyst") for name in CALLERS[1:-1]}
    return {"anonymous": server.anonymous, **users, "admin": server.admin}


def arrange(server, route: str, cleanup: ExitStack) -> tuple[str, dict | None]:
    """Makes what the route acts on, and gives the path and the body of a request that an admin may make."""
    (method, path), project, admin = route.split(), server.project, server.admin
    kind, body = path.split("/")[1], None
    parts = {"id": f"own_{kind}", "name": "spare", "from": "orders.total"}
    for folder in PATHS:
        shutil.rmtree(project.root / folder, ignore_errors=True)
    if kind in PATHS:
        project.write({PATHS[kind].format(parts["id"]): TEXTS[kind]})
        if path == f"/{kind}" and method == "POST":
            body = {"name": f"new_{kind}", "text": TEXTS[kind].replace("owner: owner\n", "")}
        elif path.endswith("/script"):
            project.write({"models/own_models/script.py": SCRIPT})
            body = {"text": SCRIPT} if method == "PUT" else None
        elif method == "PUT":
            body = {"text": TEXTS[kind], "revision": admin.get(path.format(**parts))["revision"]}
    if path.endswith("/cancel"):
        gate = project.gate()
        project.pipeline("held", {"wait": gate.step}, owner="owner")
        parts["run_id"] = admin.start("held")
        cleanup.callback(admin.ended, parts["run_id"])
        cleanup.callback(admin.send, "POST", path.format(**parts))
    elif "{run_id}" in path:
        project.pipeline("own_pipelines", ONE_STEP, owner="owner")
        parts["run_id"] = admin.run("own_pipelines")["run_id"]
        body = {"confirm": True} if method == "POST" else None
    if kind in ("users", "keys"):
        admin.send("DELETE", "/users/spare")
        body = {"name": "spare", "role": "admin"}
        if route != "POST /users":
            admin.post("/users", body, 201)
            parts["id"] = admin.post("/users/spare/keys", expect=201)["key"][:15]
            body = {"role": "reader"} if method == "PUT" else None
    elif kind == "connections":
        # Nothing uses it.
        body = {"settings": {"type": "postgres", "url": f"postgresql://etl@{HOST}:{server.port}/unused"}}
        admin.put("/connections/spare", body)
        cleanup.callback(admin.send, "DELETE", "/connections/spare")
    elif kind == "drafts":
        drafted = path.split("/")[2]
        project.write({PATHS[drafted].format("own"): TEXTS[drafted]})
        body = {"replaces": "own", "text": TEXTS[drafted]}
    elif kind == "relationships":
        body = {"relationships": [{"from": parts["from"], "to": "orders.id"}]}
        admin.send("DELETE", f"/relationships/{parts['from']}")
        if method == "DELETE":
            admin.post("/relationships", body, 204)
    elif kind == "vault":
        body = {"value": PASSWORD}
        if method == "DELETE":
            admin.put("/vault/spare", body, 204)
    elif path.endswith("/replace"):
        project.write({"later.csv": "id,period,total\n5,2026-11,50\n"})
        body = {"old": "orders", "new": "later.csv"}
    elif kind == "notification":
        parts["id"], body = "1", {"active": True}
    elif kind == "sql":
        body = {"sql": "FROM orders"}
    elif kind == "schedules":
        path += "?schedule=@daily"
    elif route == "POST /session":
        body = {"username": "visitor", "password": PASSWORD}
    elif path.endswith("/diagnostics"):
        eventually(lambda: admin.send("GET", path).status_code == 200, "the first diagnostics")
    return path.format(**parts), body if method in ("POST", "PUT") else None


def test_the_table_has_every_route(admin):
    paths = admin.get("/openapi.json")["paths"]
    documented = {f"{method.upper()} {path.removeprefix('/api')}" for path in paths for method in paths[path]}
    assert documented == set(EXPECTED)


@pytest.mark.parametrize("prefix", ["/api", "/api/glarus"])
@pytest.mark.parametrize("route", EXPECTED)
def test_each_caller_gets_what_the_table_says(server, callers, route, prefix):
    replies, request = {}, None
    with ExitStack() as cleanup:
        for name, client in callers.items():
            # A request that was refused has changed nothing, or else the next would fail.
            path, body = request = request or arrange(server, route, cleanup)
            reply = replies[name] = replace(client, url=server.url + prefix).send(route.split()[0], path, json=body)
            if reply.ok and not route.startswith("GET"):
                cleanup.close()
                request = None
    texts = {name: reply.text[:300] for name, reply in replies.items()}
    assert {name: reply.status_code for name, reply in replies.items()} == EXPECTED[route], texts


def test_a_wrong_key_opens_only_what_needs_none(server):
    stranger = server.client({"X-API-Key": "lineal_" + "0" * 64})
    for route, expected in EXPECTED.items():
        method, path = route.split()
        if expected["anonymous"] == 401:
            reply = stranger.send(method, re.sub(r"{\w+}", "1", path))
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), route
