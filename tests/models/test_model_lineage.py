"""Lineage, impact and events of models, and of the frames that they save."""

import json
import sys
from pathlib import Path

import pytest
from modelling import FILES, ORDERS

sys.path.append(str(Path(__file__).parent.parent / "lineage"))

from event_schemas import Schemas

PLAIN = """
owner: ann
objects: [{model_name: o, type: table, table: orders, fields: [{name: total, model_name: amount}, {model_name: id}]}]
sql: SELECT amount FROM o WHERE id > 1
fields: [{model_name: gross, expression: amount * 1.2}]
"""
SCRIPT = """
import pathlib
from pyspark.sql import functions as F

pathlib.Path("imported").touch()

def after_load_orders(df):
    return df.filter(df.id > 1).withColumn("label", F.udf(str.upper)("code"))

def after_all(df, app):
    app.storage.save("sums", df.groupBy("label").agg(F.sum("total").alias("sum")))
    return app.storage.read("sums").select("label", (F.col("sum") + 1).alias("more"))
"""


def edges(project, table):
    query = f"""SELECT coalesce(output_column, '*') AS output, source_table || '.' || source_column AS source, subtype
        FROM lineal.column_lineage WHERE output_table = '{table}' AND source_column IS NOT NULL"""
    return set(project.rows(query))


def affected(project, root):
    return {
        row["affected"]: row.get("owner") for row in json.loads(project.run("impact", root, "--format", "json").stdout)
    }


@pytest.fixture(scope="module")
def hooked(new_project):
    project = new_project()
    project.write({"lineal.yaml": FILES["lineal.yaml"] + "openlineage: {file: events.jsonl}\n"})
    project.write({"transforms/report.sql": "SELECT more AS shown FROM m"})
    project.model(script=SCRIPT)
    project.run("run", "m")
    return project


def test_a_model_without_a_script_has_lineage_before_any_run(project):
    project.model(PLAIN)
    assert edges(project, "m") == {
        ("amount", "orders.total", "IDENTITY"),
        ("gross", "orders.total", "TRANSFORMATION"),
        ("*", "orders.id", "FILTER"),
    }
    assert affected(project, "orders.total") == {"m.amount": "ann", "m.gross": "ann"}
    assert "Filter" in project.run("explain", "m").stdout
    assert project.tables() == []


def test_lineage_passes_through_hooks_and_saved_frames(hooked):
    assert edges(hooked, "storage.m.sums") == {
        ("label", "orders.code", "TRANSFORMATION"),
        ("sum", "orders.total", "AGGREGATION"),
        ("*", "orders.code", "GROUP_BY"),
        ("*", "orders.id", "FILTER"),
    }
    assert edges(hooked, "m") == {
        ("label", "storage.m.sums.label", "IDENTITY"),
        ("more", "storage.m.sums.sum", "TRANSFORMATION"),
    }
    assert affected(hooked, "orders.total").keys() == {"storage.m.sums.sum", "m.more", "report.shown"}
    assert "orders.total" in hooked.run("lineage", "report.shown", "--upstream").stdout
    assert "report.shown" in hooked.run("lineage", "storage.m.sums.sum", "--downstream").stdout


def test_events_carry_the_lineage_of_the_run(hooked):
    start, end = events = hooked.events()
    for event in events:
        Schemas.from_environment().validate(event)
    assert (start["eventType"], end["eventType"]) == ("START", "COMPLETE")
    assert start["run"]["runId"] == end["run"]["runId"]
    assert str(hooked.root / "orders.csv") in [dataset["name"] for dataset in end["inputs"]]
    outputs = {dataset["name"]: dataset for dataset in end["outputs"]}
    assert outputs.keys() == {"m", "storage.m.sums"}
    assert outputs["m"]["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert outputs["m"]["facets"]["columnLineage"]["fields"].keys() == {"label", "more"}


def test_only_a_run_starts_the_script(project):
    project.model(script=SCRIPT)
    for command in [["check"], ["explain", "m"], ["lineage"], ["diagnostics"]]:
        project.run(*command, LINEAL_PYTHON="/no/such/python")
    assert "m" in {name.partition(".")[0] for name in affected(project, "orders")}
    assert not (project.root / "imported").exists()


def test_a_trial_or_a_failure_leaves_the_lineage_of_the_table(project):
    project.model(script="def after_all(df):\n    return df.select('id')\n")
    project.run("run", "m")
    project.model(script="def after_all(df):\n    return df.select('code')\n")
    project.run("run", "m", "--mode", "preview")
    project.model(script="def after_all(df):\n    raise ValueError('closed')\n")
    project.fails("run", "m")
    assert edges(project, "m") == {("id", "orders.id", "IDENTITY")}
    assert ("failing", "m") in project.rows("SELECT kind, subject FROM lineal.diagnostics")


def test_a_tag_follows_a_column_through_a_hook(project):
    project.write({"lineal.yaml": FILES["lineal.yaml"] + "tags: {pii: {columns: [orders.code], forbidden_in: [m]}}\n"})
    project.model(script="def after_all(df):\n    return df.selectExpr('upper(code) AS label')\n")
    project.run("run", "m")
    assert "m.label" in project.fails("check")


def test_an_object_saved_by_a_command_is_a_source(project):
    project.model(ORDERS + "sql: SELECT total FROM storage.m.x")
    project.run("storage", "save", "m", "x", "orders.csv")
    assert edges(project, "m") == {("total", "storage.m.x.total", "IDENTITY")}
