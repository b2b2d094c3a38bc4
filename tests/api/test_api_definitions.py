"""Creating, reading, replacing, listing and deleting definitions, which are the project's files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from api_server import FAILING, GRAPH, ONE_STEP, PATHS, direct_session, names, run_ids

TEXTS = {
    "transforms": "-- A comment.\nSELECT id FROM orders\n",
    "models": "# A comment.\nobjects: [{model_name: orders, type: table}]\n",
    "pipelines": "# A comment.\nsteps:\n  only: {compute: SELECT 1 AS one}\n",
    "graphs": "<!-- A comment. -->\n" + GRAPH,
}
MODEL = {"objects": [{"model_name": "orders", "type": "table"}]}
ONE = {"compute": "SELECT 1 AS one"}
TWO = {"compute": "SELECT 2 AS two"}


@pytest.mark.parametrize("kind", PATHS)
def test_the_life_of_a_definition(project, admin, name, kind):
    path, text = PATHS[kind].format(name), TEXTS[kind]
    made = admin.create(kind, name, text)
    assert (made["name"], made["path"], made["text"], made["revision"]) == (name, path, text, 1)
    assert project.read(path) == text
    assert admin.get(f"/{kind}/{made['id']}") == admin.get(f"/{kind}/{name}") == made
    assert admin.post(f"/{kind}/{name}/run")["status"] == "success"

    edited = text.replace("A comment", "Another")
    saved = admin.put(f"/{kind}/{made['id']}", {"text": edited, "revision": 1})
    assert (saved["id"], saved["revision"], project.read(path)) == (made["id"], 2, edited)

    admin.delete(f"/{kind}/{name}")
    assert not project.has(path)
    admin.get(f"/{kind}/{name}", 404)
    admin.post(f"/{kind}/{made['id']}/run", expect=404)
    archived = admin.get(f"/{kind}/{made['id']}", archived="true")
    assert (archived["archived"], archived["text"], archived["path"]) == (True, edited, None)
    assert names(admin.get(f"/{kind}", search=name)) == []
    assert names(admin.get(f"/{kind}", search=name, archived="true")) == [name]


def test_settings_come_back_as_they_were_sent(admin, name):
    definition = {
        "description": "Quotes ' \" and: colons # too",
        "schedule_cron": "0 0 3 1 1 ? 2099",
        "timezone": "Asia/Tokyo",
        "params": {"day": {"type": "string", "default": "2026-10-01"}, "flag": {"type": "string", "default": "true"}},
        "steps": {"z": {"compute": "SELECT\n  '{{day}}' AS day", "position": [1.5, 2]}, "a": ONE | {"after": ["z"]}},
    }
    made = admin.create("pipelines", name, definition)
    assert made["definition"] == definition
    assert list(made["definition"]["steps"]) == ["z", "a"]
    assert (made["schedule"], made["next_ticks"]) == ("0 0 3 1 1 ? 2099", ["2099-01-01T03:00:00+09:00"])


def test_a_transform_is_made_from_its_settings(admin, name):
    definition = {"target": f"marts.{name}", "description": "Has */ in it", "query": "SELECT id FROM orders"}
    assert admin.create("transforms", name, definition)["definition"] == definition
    run = admin.post(f"/transforms/{name}/run")
    assert (run["table_ref"], run["rows"]) == (f"marts.{name}", 4)


def test_manual_and_found_edges_are_told_apart(admin, name):
    admin.create("transforms", f"{name}_a", "SELECT id FROM orders")
    admin.create("transforms", f"{name}_b", f"SELECT id FROM {name}_a")
    steps = {
        "b": {"transform": f"{name}_b"},
        "a": {"transform": f"{name}_a", "after": [{"step": "decide", "branch": [1, 3]}]},
        "decide": {"compute": "SELECT 1 AS branch"},
    }
    assert sorted(admin.create("pipelines", name, {"steps": steps})["edges"], key=lambda edge: edge["to"]) == [
        {"from": "decide", "to": "a", "branch": [1, 3], "origin": "manual"},
        {"from": "a", "to": "b", "branch": [], "origin": "found"},
    ]


@pytest.mark.parametrize(
    ("definition", "field", "words"),
    [
        ({"schedule": "003**?", "steps": ONE_STEP}, "schedule", "cannot be used"),
        ({"schedule": "0 3 * * *", "timezone": "Mars/Base", "steps": ONE_STEP}, "timezone", "unknown time zone"),
        ({"steps": {}}, "steps", "1 to"),
        ({"steps": {"a": {}}}, "steps.a", "exactly one of"),
        ({"steps": {"a": {"transform": "absent"}}}, "steps.a.transform", "absent"),
        ({"steps": {"a": {"model": "absent"}}}, "steps.a.model", "absent"),
        ({"steps": {"a": {"compute": "SELEC 1"}}}, "steps.a.compute", "SELEC"),
        ({"steps": {"a": {"compute": "SELECT absent FROM orders"}}}, "steps.a.compute", "absent"),
        ({"steps": {"a": {"compute": "DELETE FROM orders"}}}, "steps.a.compute", ""),
        ({"steps": {"a": {"compute": "SELECT {{absent}} AS n"}}}, "steps.a.compute", "absent"),
        ({"steps": {"a": ONE, "b": {"compute": "SELECT {{ctx.one}} AS n"}}}, "steps.b.compute", "one"),
        ({"steps": {"a": ONE | {"connection": "absent"}}}, "steps.a.connection", "absent"),
        ({"steps": {"a": ONE | {"after": "absent"}}}, "steps.a.after", "unknown step"),
        ({"steps": {"a": ONE | {"after": "a"}}}, "steps.a.after", "cycle"),
        ({"steps": {"a": ONE, "b": TWO | {"after": {"step": "a", "branch": -1}}}}, "steps.b.after", "0 or more"),
        ({"steps": {"a": ONE | {"timeout": "soon"}}}, "steps.a.timeout", "soon"),
        ({"steps": {"a": ONE | {"retries": "many"}}}, "steps.a.retries", "many"),
        ({"params": {"p": {"type": "number"}}, "steps": ONE_STEP}, "params.p", "default"),
        ({"params": {"p": {"type": "number", "default": "1"}}, "steps": ONE_STEP}, "params.p", "a number"),
        ({"params": {"p": {"type": "date", "default": "x"}}, "steps": ONE_STEP}, "params.p.type", "date"),
        ({"id": 1_000_001, "steps": ONE_STEP}, "id", "below"),
    ],
)
def test_a_fault_is_told_by_its_field(project, admin, name, definition, field, words):
    errors = admin.create("pipelines", name, definition, 400)["errors"]
    assert list(errors) == [field]
    assert words in errors[field][0]
    assert not project.has(f"pipelines/{name}.yaml")


def test_all_faults_are_told_at_once(admin, name):
    steps = {"a": {"transform": "absent"}, "b": ONE | {"after": "nobody"}, "c": {"compute": "SELECT FROM WHERE"}}
    errors = admin.create("pipelines", name, {"schedule": "never", "steps": steps}, 400)["errors"]
    assert set(errors) == {"schedule", "steps.a.transform", "steps.b.after", "steps.c.compute"}


@pytest.mark.parametrize(
    ("kind", "content", "field"),
    [
        ("transforms", {"query": "SELECT absent FROM orders"}, "query"),
        ("transforms", {"query": "DROP TABLE orders"}, "query"),
        ("transforms", {"target": "x"}, "query"),
        ("transforms", {"query": "SELECT 1 AS n", "materialize": "sometimes"}, "materialize"),
        ("transforms", {"query": "SELECT 1 AS n", "schedule": "never"}, "schedule"),
        ("models", MODEL | {"schedule": "never"}, "schedule"),
        ("models", MODEL | {"sql": "SELECT absent FROM orders"}, "sql"),
        ("models", MODEL | {"target": "no_connection"}, "target"),
        ("graphs", "<Graph>", "text"),
    ],
)
def test_other_kinds_are_checked_too(project, admin, name, kind, content, field):
    assert list(admin.create(kind, name, content, 400)["errors"]) == [field]
    assert not project.has(PATHS[kind].format(name))


def test_a_fault_in_a_text_has_its_line(admin, name):
    [detail] = admin.create("pipelines", name, "steps:\n  a: {compute: SELECT 1 AS n, after: b}\n", 400)["details"]
    assert (detail["file"], detail["line"], detail["column"]) == (f"pipelines/{name}.yaml", 2, 38)


def test_a_refused_change_leaves_the_file(admin, name):
    made = admin.create("pipelines", name, TEXTS["pipelines"])
    admin.put(f"/pipelines/{name}", {"text": "steps: [", "revision": 1}, 400)
    assert admin.get(f"/pipelines/{name}") == made


@pytest.mark.parametrize("bad", [None, "", "../up", "a/b", ".hidden", "a b", "x" * 201])
@pytest.mark.parametrize("kind", ["pipelines", "models"])
def test_a_name_must_suit_a_file(admin, kind, bad):
    assert list(admin.create(kind, bad, TEXTS[kind], 400)["errors"]) == ["name"]


def test_a_name_or_an_id_is_not_given_twice(admin, name):
    admin.create("pipelines", name, {"id": 500, "steps": ONE_STEP})
    assert list(admin.create("pipelines", name.upper(), {"steps": ONE_STEP}, 409)["errors"]) == ["name"]
    assert list(admin.create("pipelines", f"{name}_b", {"id": 500, "steps": ONE_STEP}, 400)["errors"]) == ["id"]
    assert admin.get("/pipelines/500")["name"] == name


def test_a_stale_revision_is_a_conflict(admin, name):
    admin.create("pipelines", name, {"steps": ONE_STEP})
    path, change = f"/pipelines/{name}", {"definition": {"steps": {"b": TWO}}}
    assert list(admin.put(path, change, 400)["errors"]) == ["revision"]
    saved = admin.put(path, change | {"revision": 1})
    conflict = admin.put(path, {"definition": {"steps": ONE_STEP}, "revision": 1}, 409)
    assert (conflict["code"], conflict["revision"]) == ("pipeline_revision_conflict", 2)
    assert admin.get(path) == saved


def test_an_edit_on_disk_is_a_revision(project, admin, name):
    made = admin.create("pipelines", name, TEXTS["pipelines"])
    edited = made["text"].replace("1", "2")
    (project.root / made["path"]).write_text(edited)
    change = {"text": made["text"], "revision": made["revision"]}
    conflict = admin.put(f"/pipelines/{name}", change, 409)
    assert (conflict["code"], project.read(made["path"])) == ("pipeline_revision_conflict", edited)
    admin.put(f"/pipelines/{name}", change | {"revision": conflict["revision"]})


def test_of_simultaneous_saves_one_wins(project, admin, name):
    admin.create("pipelines", name, {"steps": ONE_STEP})

    def save(number: int) -> int:
        change = {"definition": {"description": f"save {number}", "steps": ONE_STEP}, "revision": 1}
        with direct_session() as session:
            return replace(admin, session=session).send("PUT", f"/pipelines/{name}", json=change).status_code

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(save, range(6)))
    assert sorted(outcomes) == [200] + [409] * 5
    assert f"save {outcomes.index(200)}" in project.read(f"pipelines/{name}.yaml")


def test_a_transform_needs_no_revision(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    assert admin.put(f"/transforms/{name}", {"text": "SELECT 2 AS n"})["revision"] == 2
    assert admin.put(f"/transforms/{name}", {"text": "SELECT 3 AS n", "revision": 1}, 409)["revision"] == 2


@pytest.mark.parametrize("kind", ["pipelines", "transforms"])
def test_a_new_name_keeps_the_number_and_the_history(project, admin, name, kind):
    made = admin.create(kind, name, TEXTS[kind])
    run = admin.post(f"/{kind}/{name}/run")["run_id"]
    renamed = admin.put(f"/{kind}/{name}", {"name": f"{name}_new", "text": made["text"], "revision": 1})
    assert renamed["id"] == made["id"]
    assert (project.has(made["path"]), project.has(renamed["path"])) == (False, True)
    admin.get(f"/{kind}/{name}", 404)
    assert run_ids(admin.get(f"/{kind}/{made['id']}/runs")) == [run]


def test_a_new_name_is_a_revision(admin, name):
    made = admin.create("pipelines", name, TEXTS["pipelines"])
    path, change = f"/pipelines/{made['id']}", {"text": made["text"], "revision": 1}
    admin.put(path, change | {"name": f"{name}_new"})
    admin.put(path, change | {"name": name}, 409)


def test_a_new_name_does_not_replace_another(admin, name):
    other = admin.create("transforms", f"{name}_other", "SELECT 1 AS n")
    admin.create("transforms", name, "SELECT 2 AS n")
    admin.put(f"/transforms/{name}", {"name": other["name"], "text": "SELECT 2 AS n"}, 409)
    assert admin.get(f"/transforms/{other['name']}") == other


def test_a_step_of_a_pipeline_is_neither_deleted_nor_renamed(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    admin.create("pipelines", f"{name}_user", {"steps": {"a": {"transform": name}}})
    assert f"{name}_user" in admin.delete(f"/transforms/{name}", 409)["message"]
    admin.put(f"/transforms/{name}", {"name": f"{name}_new", "text": "SELECT 1 AS n"}, 409)
    admin.delete(f"/pipelines/{name}_user")
    admin.delete(f"/transforms/{name}")


def test_a_deleted_pipeline_keeps_its_history_from_its_namesake(admin, name):
    old = admin.create("pipelines", name, {"steps": ONE_STEP})["id"]
    run = admin.run(name)["run_id"]
    admin.delete(f"/pipelines/{name}")
    new = admin.create("pipelines", name, {"steps": ONE_STEP})["id"]
    assert new != old
    assert run_ids(admin.get(f"/pipelines/{old}/run-history")) == [run]
    assert run_ids(admin.get(f"/pipelines/{name}/run-history")) == []
    assert admin.get(f"/pipelines/{old}/run-history/{run}")["context"] == {"one": 1}
    admin.post(f"/pipelines/{old}/run-history/{run}/retry", {"confirm": True}, 409)


def test_a_broken_file_is_listed_read_and_mended(project, admin, name):
    project.write({f"pipelines/{name}.yaml": "steps: ["})
    assert names(admin.get("/pipelines", search=name)) == [name]
    broken = admin.get(f"/pipelines/{name}")
    assert (broken["text"], broken["definition"], broken["edges"]) == ("steps: [", None, None)
    assert broken["warnings"]
    admin.post(f"/pipelines/{name}/run", expect=400)
    admin.put(f"/pipelines/{name}", {"text": TEXTS["pipelines"], "revision": broken["revision"]})
    assert admin.run(name)["status"] == "success"


def test_lists_are_filtered_sorted_and_paged(project, admin, name):
    b, a, c = (f"{name}_{letter}" for letter in "bac")
    admin.create("pipelines", b, {"steps": {"wait": project.gate(name).step}})
    admin.create("pipelines", a, {"schedule": "0 0 0 1 1 ? 2099", "steps": ONE_STEP})
    admin.create("pipelines", c, {"schedule_cron": "", "steps": ONE_STEP})

    def listed(**query) -> list[str]:
        return names(admin.get("/pipelines", search=name.upper(), **query))

    assert listed() == [c, a, b]
    assert listed(sort="name") == [a, b, c]
    assert listed(sort="name", direction="desc") == [c, b, a]
    assert (listed(has_schedule="true"), listed(has_schedule="false")) == ([a], [c, b])
    assert listed(sort="name", page_size=2, page=2) == listed(sort="name", page_size=2, page=9) == [c]
    run = admin.start(b)
    assert (listed(running="true"), listed(running="false")) == ([b], [c, a])
    admin.cancel(run)
    assert listed(running="true") == []


@pytest.mark.parametrize("kind", ["transforms", "models", "pipelines"])
def test_a_list_has_the_last_run_of_each(project, admin, name, kind):
    def last_runs() -> list[tuple | None]:
        runs = [own["last_run"] for own in admin.get(f"/{kind}", search=name, sort="name")["items"]]
        return [run and (run["run_id"], run["status"]) for run in runs]

    query = f"SELECT 1 / n AS inverse FROM '{name}.csv'"
    definition = {
        "transforms": {"query": query},
        "models": {"objects": [{"model_name": "inverses", "type": "sql", "sql": query}]},
        "pipelines": {"steps": {"only": {"compute": query}}},
    }[kind]
    project.write({f"{name}.csv": "n\n1\n"})
    admin.create(kind, name, definition)
    admin.create(kind, f"{name}_idle", definition)
    assert last_runs() == [None, None]
    run = admin.post(f"/{kind}/{name}/run")["run_id"]
    assert last_runs() == [(run, "success"), None]
    project.write({f"{name}.csv": "n\n0\n"})
    run = admin.send("POST", f"/{kind}/{name}/run").json()["run_id"]
    assert last_runs() == [(run, "failed"), None]
    admin.delete(f"/{kind}/{name}")
    assert admin.get(f"/{kind}", search=name, archived="true")["items"][0]["last_run"] is None


def test_the_last_run_of_a_step_is_its_own_outcome(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    admin.create("pipelines", name, {"steps": {"good": {"transform": name}, "bad": FAILING | {"after": ["good"]}}})
    run = admin.run(name)["run_id"]
    last = [admin.get(f"/{kind}", search=name)["items"][0]["last_run"] for kind in ("transforms", "pipelines")]
    assert [(own["run_id"], own["status"]) for own in last] == [(run, "success"), (run, "failed")]


def test_a_transform_tells_its_table(project, admin, name):
    admin.create("transforms", f"{name}_a", "SELECT 1 AS n")
    made = admin.create("transforms", f"{name}_b", {"target": f"marts.{name}", "query": "SELECT 1 AS n"})
    project.write({f"transforms/{name}_c.sql": f"/* lineal\ntarget: marts.{name}_c\n*/\nSELECT FROM WHERE"})
    listed = admin.get("/transforms", search=name, sort="name")["items"]
    assert [own["table"] for own in listed] == [f"{name}_a", f"marts.{name}", f"marts.{name}_c"]
    assert made["table"] == admin.get(f"/transforms/{name}_b")["table"] == f"marts.{name}"
    assert admin.create("pipelines", name, {"steps": ONE_STEP})["table"] is None


def test_a_page_has_25_transforms(project, admin, name):
    project.write({f"transforms/{name}_{number}.sql": "SELECT 1 AS n" for number in range(26)})
    page = admin.get("/transforms", search=name)
    assert (len(page["items"]), page["total"], page["page"], page["page_size"]) == (25, 26, 1, 25)


def test_a_script_is_written_run_and_deleted(project, admin, name):
    admin.create("models", name, TEXTS["models"])
    path, script = f"/models/{name}/script", {"text": "def after_all(df):\n    return df.filter('id = 2')\n"}
    admin.get(path, 404)
    assert admin.put(path, script) == admin.get(path) == script
    assert project.read(f"models/{name}/script.py") == script["text"]
    assert admin.post(f"/models/{name}/run")["rows"] == 1
    admin.delete(path)
    assert admin.post(f"/models/{name}/run")["rows"] == 4
