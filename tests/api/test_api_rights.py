"""Ownership, grants and the rules for files, for the definitions that are saved and run over HTTP."""

import pytest
from api_server import GRAPH, ONE_STEP, PATHS, names

SECRET = "word\nclassified\n"
FILES = ["../outside.csv", "{base}/outside.csv", "link.csv", ".hidden.csv", "pipelines/notes.csv"]


@pytest.fixture(scope="module", autouse=True)
def tables(server):
    project = server.project
    project.write(dict.fromkeys(["../outside.csv", ".hidden.csv", "pipelines/notes.csv"], SECRET))
    project.write({"open.csv": "word\nopen\n"})
    (project.root / "link.csv").symlink_to(project.root.parent / "outside.csv")
    project.sql("""
        CREATE SCHEMA sales; CREATE TABLE sales.deals AS SELECT 'deal' AS word;
        CREATE SCHEMA hr; CREATE TABLE hr.wages AS SELECT 'classified' AS word;
    """)


@pytest.fixture(scope="module")
def ann(server):
    return server.user("ann")


@pytest.fixture(scope="module")
def bob(server):
    return server.user("bob")


@pytest.fixture(scope="module")
def seller(server):
    return server.user("seller", "analyst", "sales")


def reading(kind: str, source: str, name: str) -> dict:
    query = f"SELECT word FROM {source}"
    return {
        "transforms": {"target": f"sales.{name}", "query": query},
        "pipelines": {"steps": {"read": {"compute": query}}},
        "models": {"objects": [{"model_name": "words", "type": "sql", "sql": query}]},
    }[kind]


def assert_run_is_denied(client, path: str, body: dict | None = None) -> None:
    """A pipeline may also tell it in its steps."""
    reply = client.send("POST", path, json=body)
    assert "classified" not in reply.text
    assert reply.status_code == 403 or (reply.status_code, reply.json()["status"]) == (200, "failed"), reply.text


def test_an_analyst_lists_only_their_own(project, admin, ann, bob, name):
    assert ann.create("pipelines", f"{name}_ann", {"steps": ONE_STEP})["owner"] == "ann"
    bob.create("pipelines", f"{name}_bob", {"steps": ONE_STEP})
    project.pipeline(f"{name}_given", owner="ann")
    project.pipeline(f"{name}_nobody")
    assert names(ann.get("/pipelines", search=name, sort="name")) == [f"{name}_ann", f"{name}_given"]
    assert names(bob.get("/pipelines", search=name)) == [f"{name}_bob"]
    assert admin.get("/pipelines", search=name)["total"] == 4
    ann.get(f"/pipelines/{name}_nobody", 403)
    assert f"{name}_bob" not in str(ann.get(f"/pipelines/{name}_bo", 404))


def test_an_edit_by_an_admin_keeps_the_owner(admin, ann, name):
    ann.create("transforms", name, "SELECT 1 AS n")
    assert admin.put(f"/transforms/{name}", {"text": "SELECT 2 AS n"})["owner"] == "ann"
    ann.post(f"/transforms/{name}/run")


def test_the_archive_stays_its_owners(ann, bob, name):
    number = ann.create("pipelines", name, {"steps": ONE_STEP})["id"]
    run = ann.run(name)["run_id"]
    ann.delete(f"/pipelines/{name}")
    assert ann.get(f"/pipelines/{number}/run-history")["total"] == 1
    assert names(bob.get("/pipelines", archived="true", search=name)) == []
    bob.get(f"/pipelines/{number}/run-history", 404)
    bob.get(f"/runs/{run}", 403)
    bob.create("pipelines", name, {"steps": ONE_STEP})
    assert bob.get(f"/pipelines/{name}/run-history")["total"] == 0
    bob.get(f"/pipelines/{name}/run-history/{run}", 404)


def test_the_history_of_a_deleted_transform_is_not_its_namesakes(ann, bob, name):
    ann.create("transforms", name, "SELECT 1 AS n")
    ann.post(f"/transforms/{name}/run")
    ann.delete(f"/transforms/{name}")
    bob.create("transforms", name, "SELECT 2 AS n")
    assert bob.get(f"/transforms/{name}/runs")["items"] == []
    assert bob.get("/transforms", search=name)["items"][0]["last_run"] is None


def test_a_run_is_not_reached_through_another_pipeline(ann, bob, name):
    ann.create("pipelines", f"{name}_ann", {"steps": ONE_STEP})
    bob.create("pipelines", name, {"steps": ONE_STEP})
    path = f"/pipelines/{name}/run-history/{ann.run(f'{name}_ann')['run_id']}"
    bob.get(path, 404)
    bob.post(f"{path}/retry", {"confirm": True}, 404)


@pytest.mark.parametrize("noun", ["pipeline", "transform", "model"])
def test_sql_does_not_run_the_definition_of_another(ann, bob, name, noun):
    ann.create(f"{noun}s", name, reading(f"{noun}s", "sales.deals", name))
    ann.post("/sql", {"sql": f"RUN {noun} {name}"})
    bob.post("/sql", {"sql": f"RUN {noun} {name}"}, 403)


@pytest.mark.parametrize("statement", ["CREATE OR REPLACE TRANSFORM {} AS SELECT 2 AS n", "DROP TRANSFORM {}"])
def test_sql_does_not_change_the_transform_of_another(ann, bob, name, statement):
    made = ann.create("transforms", name, "SELECT 1 AS n")
    bob.post("/sql", {"sql": statement.format(name)}, 403)
    assert ann.get(f"/transforms/{name}") == made
    ann.post("/sql", {"sql": statement.format(name)})


def test_sql_drops_a_transform_as_delete_does(ann, name):
    ann.post("/sql", {"sql": f"CREATE TRANSFORM {name} AS SELECT 1 AS n"})
    ann.create("pipelines", name, {"steps": {"own": {"transform": name}}})
    ann.post("/sql", {"sql": f"DROP TRANSFORM {name}"}, 409)
    ann.delete(f"/pipelines/{name}")
    ann.post("/sql", {"sql": f"DROP TRANSFORM {name}"})
    assert names(ann.get("/transforms", search=name, archived="true")) == [name]


@pytest.mark.parametrize("noun", ["transform", "model"])
def test_a_step_must_not_be_another_users(ann, bob, name, noun):
    ann.create(f"{noun}s", name, reading(f"{noun}s", "sales.deals", name))
    definition = {"steps": {"borrow": {noun: name}}}
    bob.create("pipelines", name, definition, 403)
    ann.create("pipelines", name, definition)
    assert ann.run(name)["status"] == "success"


def test_an_owner_who_becomes_a_reader_loses_the_use(server, admin, name):
    user = server.user(name)
    user.create("pipelines", name, {"steps": ONE_STEP})
    admin.put(f"/users/{name}", {"role": "reader"})
    user.post(f"/pipelines/{name}/run", expect=403)
    user.post("/sql", {"sql": f"RUN PIPELINE {name}"}, 403)


@pytest.mark.parametrize("kind", ["transforms", "pipelines"])
def test_a_granted_schema_is_read(seller, name, kind):
    seller.create(kind, name, reading(kind, "sales.deals", name))
    assert seller.post(f"/{kind}/{name}/run")["status"] == "success"


@pytest.mark.parametrize("source", ["hr.wages", "hr.absent", "lineal.runs", "'open.csv'", "(FROM hr.wages) AS inner_"])
@pytest.mark.parametrize("kind", ["transforms", "pipelines", "models"])
def test_what_is_not_granted_is_not_saved(project, seller, name, kind, source):
    assert seller.create(kind, name, reading(kind, source, name), 403)["code"] == "denied"
    assert not project.has(PATHS[kind].format(name))


def test_a_target_needs_a_grant(seller, name):
    seller.create("transforms", name, {"target": f"hr.{name}", "query": "FROM sales.deals"}, 403)


def test_a_check_needs_a_grant(seller, name):
    check = {"references": {"column": "word", "table": "hr.wages", "to": "word"}}
    seller.create("transforms", name, reading("transforms", "sales.deals", name) | {"checks": [check]}, 403)


def test_a_pipeline_lends_no_rights_to_a_transform(admin, seller, name):
    admin.create("transforms", name, reading("transforms", "hr.wages", name) | {"owner": "seller"})
    seller.create("pipelines", name, {"steps": {"borrow": {"transform": name}}}, 403)


def test_a_step_has_the_rights_of_its_saver_in_the_pipeline_of_an_admin(admin, seller, name):
    def declared(schema: str, table: str) -> dict:
        return {"params": {"schema": {"default": schema}, "table": {"default": table}}}

    seller.create("transforms", name, reading("transforms", "sales.deals", name))
    admin.create("pipelines", name, {"steps": {"hers": {"transform": name}}} | declared("hr", "wages"))
    assert admin.run(name)["status"] == "success"
    changed = reading("transforms", "{{schema}}.{{table}}", name) | declared("sales", "deals")
    seller.put(f"/transforms/{name}", {"definition": changed})
    assert_run_is_denied(admin, f"/pipelines/{name}/run")
    assert seller.rows(f"FROM sales.{name}") == [{"word": "deal"}]


def test_a_new_user_inherits_nothing_from_a_removed_namesake(server, admin, name):
    first = server.user(name)
    first.create("pipelines", name, {"steps": ONE_STEP})
    run = first.run(name)["run_id"]
    admin.delete(f"/users/{name}")
    second = server.user(name)
    second.get(f"/pipelines/{name}", 403)
    second.get(f"/runs/{run}", 403)


@pytest.mark.parametrize("kind", ["transforms", "pipelines"])
def test_a_run_has_the_grants_of_today(server, admin, name, kind):
    user = server.user(name, "analyst", "sales", "hr")
    user.create(kind, name, reading(kind, "hr.wages", name))
    admin.put(f"/users/{name}", {"grants": ["sales"]})
    assert_run_is_denied(user, f"/{kind}/{name}/run")
    admin.post("/sql", {"sql": f"FROM sales.{name}"}, 400)


@pytest.mark.parametrize(
    ("source", "declaration", "value"),
    [
        ("{{p}}", {"default": "sales.deals", "raw": True}, "hr.wages"),
        ("'{{p}}'", {"default": "open.csv"}, "../outside.csv"),
    ],
)
def test_a_parameter_does_not_lead_past_the_guards(seller, ann, name, source, declaration, value):
    user = seller if "raw" in declaration else ann
    user.create("pipelines", name, reading("pipelines", source, name) | {"params": {"p": declaration}})
    assert user.run(name)["status"] == "success"
    assert_run_is_denied(user, f"/pipelines/{name}/run", {"params": {"p": value}})


@pytest.mark.parametrize("kind", ["transforms", "pipelines", "models"])
def test_a_file_of_the_project_is_read(ann, name, kind):
    ann.create(kind, name, reading(kind, "'open.csv'", name))
    assert ann.post(f"/{kind}/{name}/run")["status"] == "success"


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("kind", ["transforms", "pipelines", "models"])
def test_a_guarded_file_is_refused_even_to_an_admin(project, admin, name, kind, file):
    source = f"'{file.format(base=project.root.parent)}'"
    assert "classified" not in str(admin.create(kind, name, reading(kind, source, name), 403))


def test_a_file_object_of_a_model_is_guarded(ann, name):
    ann.create("models", name, {"objects": [{"model_name": "words", "type": "file", "file": "../outside.csv"}]}, 403)


def test_a_file_from_disk_is_guarded_when_it_is_run(project, admin, name):
    project.write({f"pipelines/{name}.yaml": reading("pipelines", "'../outside.csv'", name)})
    assert_run_is_denied(admin, f"/pipelines/{name}/run")
    project.run("run", name)


def test_only_an_admin_puts_a_graph_into_a_pipeline(admin, ann, name):
    admin.create("graphs", name, GRAPH)
    definition = {"steps": {"copy": {"graph": name}}}
    ann.create("pipelines", name, definition, 403)
    admin.create("pipelines", name, definition)
    assert admin.run(name)["status"] == "success"


def test_an_analyst_does_not_inherit_a_script(project, ann, name):
    project.write({f"models/{name}/script.py": "def after_all(df):\n    return df\n"})
    ann.create("models", name, reading("models", "sales.deals", name), 403)


def test_the_export_leaves_out_what_is_not_granted(admin, seller, name):
    admin.create("transforms", name, {"target": f"hr.{name}", "query": "FROM hr.wages"})
    assert "hr.wages" in admin.send("GET", "/content-graph/export").text
    seen = seller.get("/content-graph/export")
    assert "sales.deals" in [node["id"] for node in seen["nodes"]]
    assert "hr." not in str(seen)
