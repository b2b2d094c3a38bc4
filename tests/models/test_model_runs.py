"""Running a model: the modes, the table, and the history."""

import json

import pytest
from modelling import ORDERS, PAUSE, TIMEOUT, cells

SAVING = """
def after_all(df, app):
    app.storage.save("note", {"mode": app.run_mode, "is_preview": app.is_preview})
    app.storage.save("seen", df)
    return df.filter("id = 2")
"""


@pytest.mark.parametrize("target", ["m", "models/m", "models/m/model.yaml"])
def test_a_model_is_run_by_name_or_path(project, target):
    project.model()
    report = json.loads(project.run("run", target, "--json").stdout)
    assert report["status"] == "success"
    assert report["steps"] == [{"name": "m", "status": "success", "rows": 3, "reason": None}]
    assert project.rows("SELECT run_id, status, rows FROM lineal.runs") == [(report["run_id"], "success", 3)]


def test_replacing_a_table_that_no_model_made_is_a_warning(project):
    project.run("sql", "CREATE TABLE m AS SELECT 1 AS n")
    project.model()
    assert "RESTORE" in project.run("run", "m").stderr
    assert "RESTORE" not in project.run("run", "m").stderr


def test_each_full_run_is_a_version_and_may_change_the_columns(project):
    project.model()
    project.run("run", "m")
    project.model(ORDERS + "sql: SELECT sum(total) AS total FROM orders")
    project.run("run", "m", "--mode", "full")
    assert project.records("FROM m") == [{"total": 60}]
    assert len(project.rows("FROM m VERSION AS OF 1")) == 3


def test_a_transform_wins_a_shared_name(project):
    project.model()
    project.write({"transforms/m.sql": "/* lineal\ntarget: other\n*/\nSELECT 1 AS n"})
    project.run("run", "m")
    assert project.tables() == ["other"]
    project.run("run", "models/m")
    assert project.tables() == ["m", "other"]


def test_a_transform_reads_the_table_of_a_model(project):
    project.model()
    project.write({"transforms/t.sql": "SELECT sum(total) AS total FROM m"})
    project.run("check")
    project.run("run", "m")
    project.run("run", "t")
    assert project.rows("FROM t") == [(60,)]


def test_wrong_usage_runs_nothing(project):
    project.model(name="sales")
    project.write({"transforms/t.sql": "SELECT 1 AS n"})
    assert "etl_dev_run" in project.run("run", "sales", "--mode", "dry", status=2).stderr
    assert "did you mean `sales`" in project.fails("run", "sails")
    # Passed over in silence, the flag would let a trial write a table.
    assert project.run("run", "t", "--mode", "preview", status=None).returncode > 0
    assert project.run("run", "sales", "t", status=None).returncode > 0
    assert project.tables() == []


def test_a_trial_prints_twenty_rows_of_the_whole_result_and_makes_no_table(project):
    project.model("""
        objects: [{model_name: numbers, type: sql, sql_text: FROM range(20000)}]
        sql: SELECT value FROM numbers ORDER BY value DESC
    """)
    expected = [["value"], *([str(19999 - n)] for n in range(20))]
    assert cells(project.run("run", "m", "--mode", "preview").stdout) == expected
    ran = project.run("run", "m", "--mode", "etl_dev_run", "--json")
    assert json.loads(ran.stdout)["status"] == "success"
    assert cells(ran.stderr) == expected
    assert project.tables() == []


@pytest.mark.parametrize("mode", ["preview", "etl_dev_run"])
def test_a_trial_leaves_the_table_alone_and_keeps_its_saves(project, mode):
    project.model()
    project.run("run", "m")
    project.model(script=SAVING)
    assert cells(project.run("run", "m", "--mode", mode).stdout) == [["id", "code", "total"], ["2", "b", "20"]]
    assert project.rows("SELECT version, rows FROM lineal.tables WHERE table_name = 'm'") == [(1, 3)]
    assert json.loads(project.run("storage", "read", "m", "note").stdout) == {"mode": mode, "is_preview": True}
    assert len(project.rows("FROM storage.m.seen")) == 3


@pytest.mark.parametrize(
    "ending",
    [
        "raise ValueError('the supplier is closed')",
        "return df.selectExpr(\"raise_error('the supplier is closed') AS x\")",
    ],
    ids=["in a hook", "in the last plan"],
)
def test_a_failed_run_leaves_the_table_alone_and_keeps_its_saves(project, ending):
    project.model()
    project.run("run", "m")
    project.model(script=SAVING.replace('return df.filter("id = 2")', ending))
    report = json.loads(project.run("run", "m", "--json", status=1).stdout)
    assert report["status"] == "failed"
    assert "the supplier is closed" in report["steps"][0]["reason"]
    assert project.rows("SELECT version, rows FROM lineal.tables WHERE table_name = 'm'") == [(1, 3)]
    assert project.rows("SELECT status FROM lineal.runs ORDER BY run_id") == [("success",), ("failed",)]
    assert json.loads(project.run("storage", "read", "m", "note").stdout) == {"mode": "full", "is_preview": False}
    assert len(project.rows("FROM storage.m.seen")) == 3


def test_a_model_is_run_from_sql(project):
    project.model(script=SAVING)
    assert project.rows("RUN MODEL m WITH (mode = 'preview')") == [(2, "b", 20)]
    assert "m" not in project.tables()
    assert "1 row(s) written" in project.run("sql", "RUN MODEL m").stderr
    assert project.rows("FROM m") == [(2, "b", 20)]
    assert "dry" in project.fails("sql", "RUN MODEL m WITH (mode = 'dry')")
    assert "nothing" in project.fails("sql", "RUN MODEL nothing")


def test_two_full_runs_take_turns(project):
    script = """
def before_all(app):
    runs = app.storage.read("runs") if app.storage.get_meta("runs") else []
    pause()
    app.storage.save("runs", [*runs, len(runs)])
"""
    project.model(script=PAUSE + script)
    project.model(script="", name="other")
    with project.start("run", "m") as first:
        project.paused(first)
        with project.start("run", "m") as second:
            # Another model need not wait. Meanwhile the second run gets as far as it can.
            project.run("run", "other")
            project.resume()
            assert (first.wait(TIMEOUT), second.wait(TIMEOUT)) == (0, 0)
    assert json.loads(project.run("storage", "read", "m", "runs").stdout) == [0, 1]
