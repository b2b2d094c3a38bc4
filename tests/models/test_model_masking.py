"""A secret that a script lets slip is masked wherever Lineal shows or keeps text."""

import json

import pytest
from modelling import FILES

SECRET = "plum-jam-1987"
AWKWARD = "quince'\"\\\npâté"
PRINTING = """
import json, os, subprocess, sys
from pyspark.sql import functions as F

def after_all(df, app, spark):
    token = app.vault.get("token")
    print("printed", token)
    print("on stderr", token, file=sys.stderr)
    subprocess.run(["echo", "by a child", token])
    os.write(1, b"in pieces ")
    for character in token + "\\n":
        os.write(1, character.encode())
        spark.range(1)
    print("short", app.vault.get("pin"), "but 1420")
    awkward = app.vault.get("awkward")
    print("awkward", awkward, [awkward], json.dumps(awkward))
    marked = df.filter(df.code != token).filter(df.code != awkward).select("id", F.lit(token).alias("mark"))
    marked.show()
    marked.explain()
    app.storage.save("marked", marked)
    sys.stdout.write("at the very end " + token)
    return marked
"""
FAILING = {
    "raised": "raise ValueError('refused ' + token)",
    "planned": "return df.select('refused ' + token)",
    "computed": "return df.select(F.raise_error(F.lit('refused ' + token)).alias('x'))",
    "called": "return df.select(F.udf(lambda id: int('refused ' + token))('id').alias('x'))",
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.write({"lineal.yaml": FILES["lineal.yaml"] + "openlineage: {file: events.jsonl}\n"})
    for name, value in {"token": SECRET, "pin": "42", "awkward": AWKWARD}.items():
        project.secret(name, value)
    project.model(script=PRINTING)
    for name, line in FAILING.items():
        start = "from pyspark.sql import functions as F\ndef after_all(df, app):\n    token = app.vault.get('token')\n"
        project.model(script=f"{start}    {line}\n", name=name)
    return project


@pytest.fixture(scope="module")
def runs(project):
    return {name: project.run("run", name, "--json", status=int(name in FAILING)) for name in ["m", *FAILING]}


def assert_masked(text):
    for part in [SECRET, "quince", "pâté", r"p\u00e2t"]:
        assert part not in text


def test_output_is_masked(runs):
    output = runs["m"].stderr
    for start in ["printed", "on stderr", "by a child", "in pieces", "awkward", "at the very end"]:
        assert f"{start} ***" in output
    assert "short *** but 1420" in output
    assert_masked(output)


def test_the_sample_of_a_trial_is_masked_and_the_table_is_not(project, runs):
    sample = project.run("run", "m", "--mode", "preview").stdout
    assert "***" in sample
    assert_masked(sample)
    assert project.rows("SELECT DISTINCT mark FROM m") == [(SECRET,)]


@pytest.mark.parametrize("name", FAILING)
def test_errors_are_masked(runs, name):
    assert "refused ***" in json.loads(runs[name].stdout)["steps"][0]["reason"]
    assert_masked(runs[name].stdout + runs[name].stderr)


def test_the_history_is_masked(project, runs):
    reasons = project.rows("SELECT reason FROM lineal.steps WHERE status = 'failed'")
    assert ["refused ***" in reason for (reason,) in reasons] == [True] * len(FAILING)
    assert_masked(str(reasons))


@pytest.mark.parametrize(
    "command",
    [["explain", "m"], ["lineage", "--format", "json"], ["lineage", "--format", "openlineage"], ["diagnostics"]],
    ids=" ".join,
)
def test_plans_and_lineage_are_masked(project, runs, command):
    ran = project.run(*command)
    assert ran.stdout
    assert_masked(ran.stdout + ran.stderr)


def test_events_are_masked(project, runs):
    failures = [str(event) for event in project.events() if event["eventType"] == "FAIL"]
    assert ["refused ***" in event for event in failures] == [True] * len(FAILING)
    assert_masked(str(project.events()))


def test_a_column_that_is_named_after_a_secret_is_masked_in_lineage_and_events(new_project):
    project = new_project()
    project.write({"lineal.yaml": FILES["lineal.yaml"] + "openlineage: {file: events.jsonl}\n"})
    project.secret("token", SECRET)
    # Spark names a column after its expression.
    project.model(script="def after_all(df, app):\n    return df.select(df.code == app.vault.get('token'))\n")
    ran = project.run("run", "m")
    assert_masked(ran.stderr + project.run("lineage", "--format", "json").stdout + str(project.events()))
