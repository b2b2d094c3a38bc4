"""Rights and histories do not pass from one user, or one definition, to another."""

import pytest


@pytest.fixture
def ann(server, admin, name):
    """An analyst who has the schema of this test, but not `public`."""
    admin.rows(f"CREATE SCHEMA {name}")
    return server.user(name, "analyst", name)


def test_a_new_name_does_not_take_the_history_of_a_namesake(admin, ann, name):
    admin.create("transforms", name, {"query": "SELECT 1 AS n"})
    admin.post(f"/transforms/{name}/run")
    admin.delete(f"/transforms/{name}")
    own = {"target": f"{name}.copy", "query": "SELECT 2 AS n"}
    ann.create("transforms", name, own)
    run = ann.post(f"/transforms/{name}/run")["run_id"]
    ann.put(f"/transforms/{name}", {"name": f"{name}2", "definition": own})
    assert [item["run_id"] for item in ann.get(f"/transforms/{name}2/runs")["items"]] == [run]


def test_only_an_admin_gives_a_definition_away(server, admin, ann, name):
    other = server.user(f"{name}b", "analyst", name)
    given = {"owner": f"{name}b", "steps": {"one": {"compute": "SELECT 1 AS one"}}}
    ann.create("pipelines", name, given, expect=403)
    admin.create("pipelines", name, given)
    assert other.get("/pipelines")["total"] == 1


def test_a_pipeline_that_is_removed_on_disk_keeps_its_history(admin, project, name):
    project.pipeline(name)
    run = admin.run(name)["run_id"]
    (project.root / f"pipelines/{name}.yaml").unlink()
    assert [item["run_id"] for item in admin.get(f"/pipelines/{name}/runs")["items"]] == [run]
    assert admin.get("/pipelines", archived="true", search=name)["total"] == 1
