"""Secrets go in over HTTP, and only their names come back."""

import pytest

MODEL = "objects: [{model_name: orders, type: table}]\n"
SECRET = "zq-classified é\n"
IMPORT = "from pyspark.sql.functions import lit\n"
# It writes what it gets to a file, where nothing is masked.
SCRIPT = """def after_all(df, app):
    with open("seen.txt", "w", encoding="utf-8") as file:
        file.write(str(app.vault.get("NAME")))
    return df
"""


def test_a_secret_is_set_listed_and_deleted(project, admin, name):
    assert admin.put(f"/vault/{name}", {"value": SECRET}, 204) is None
    assert name in admin.get("/vault")
    assert admin.get("/vault") == project.run("vault", "list").stdout.splitlines()
    admin.delete(f"/vault/{name}")
    assert name not in admin.get("/vault")
    assert admin.delete(f"/vault/{name}", 404)["message"] == f"there is no secret `{name}`"


def test_a_models_own_secret_comes_before_the_projects(project, admin, name):
    def seen() -> str:
        admin.post(f"/models/{name}/run")
        return project.read("seen.txt")

    number = admin.create("models", name, MODEL)["id"]
    admin.put(f"/models/{name}/script", {"text": SCRIPT.replace("NAME", name)})
    admin.put(f"/vault/{name}?model={name}", {"value": "replaced"}, 204)
    admin.put(f"/vault/{name}?model={number}", {"value": SECRET}, 204)
    assert name not in admin.get("/vault")
    admin.put(f"/vault/{name}", {"value": "shared"}, 204)
    assert (admin.get("/vault", model=name), seen()) == ([name], SECRET)
    admin.delete(f"/vault/{name}?model={name}")
    admin.delete(f"/vault/{name}?model={name}", 404)
    assert (admin.get("/vault", model=name), seen()) == ([], "shared")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/vault/a?model=absent", {"value": SECRET}, 404),
        ("/vault/a%00", {"value": SECRET}, 400),
        ("/vault/" + "a" * 256, {"value": SECRET}, 400),
        ("/vault/a", {"value": [SECRET]}, 400),
        ("/vault/a", {"value": SECRET, "other": SECRET}, 400),
        ("/vault/a", {}, 400),
    ],
    ids=["model", "control", "long", "list", "field", "empty"],
)
def test_a_refusal_sets_nothing_and_repeats_no_value(admin, path, body, status):
    before = admin.get("/vault")
    assert "classified" not in str(admin.put(path, body, status))
    assert admin.get("/vault") == before


def test_no_value_comes_back(server, project, admin, name):
    admin.put(f"/vault/{name}", {"value": SECRET}, 204)
    admin.get(f"/vault/{name}", 405)
    admin.create("models", name, MODEL)
    draft = {"replaces": name, "text": MODEL}
    secret = f"app.vault.get('{name}')"
    shows = f"{IMPORT}def after_all(df, app):\n    return df.select(lit({secret}).alias('a'))\n"
    admin.put(f"/models/{name}/script", {"text": shows})
    assert admin.post("/drafts/models/preview", draft)["rows"] == [{"a": "***"}] * 4
    admin.put(f"/models/{name}/script", {"text": f"def after_all(df, app):\n    raise ValueError({secret})\n"})
    refusal = admin.send("POST", "/drafts/models/preview", json=draft)
    assert "ValueError: ***" in refusal.json()["message"]

    admin.put(f"/models/{name}/script", {"text": shows})
    admin.post(f"/models/{name}/run")
    paths = ["/vault", "/runs", "/models", "/metrics", "/schema", "/content-graph/export?expressions=true"]
    assert "classified" not in "".join([refusal.text, *(admin.send("GET", path).text for path in paths)])
    assert "classified" not in server.log.read_text()


def test_a_value_is_in_no_file(project, admin, name):
    admin.put(f"/vault/{name}", {"value": "never-used-anywhere"}, 204)
    files = [path for path in project.root.parent.rglob("*") if path.is_file()]
    assert [path for path in files if name.encode() in path.read_bytes()]
    assert not [path for path in files if b"never-used-anywhere" in path.read_bytes()]
