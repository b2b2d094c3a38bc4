"""Catalogs of other format versions."""

import sqlite3
from contextlib import closing

import pytest
from project import TIMEOUT, Project, in_parallel, script

# A copy of the first migration, so that a change to that one cannot go unseen.
VERSION_1 = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, target TEXT NOT NULL, status TEXT NOT NULL, started_at INTEGER NOT NULL,
        ended_at INTEGER
    ) STRICT;
    CREATE TABLE steps (
        run_id INTEGER NOT NULL REFERENCES runs, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        rows_read INTEGER NOT NULL, rows_written INTEGER NOT NULL, rows_rejected INTEGER NOT NULL,
        elapsed_ms INTEGER NOT NULL, reason TEXT, PRIMARY KEY (run_id, position)
    ) STRICT;
    INSERT INTO runs VALUES (7, 'load.grf', 'success', 1000000, 2000000);
    INSERT INTO steps VALUES (7, 0, 'phase 0', 'success', 5, 4, 1, 1000, NULL);
    PRAGMA user_version = 1;
"""


def execute(project: Project, sql: str) -> None:
    with closing(sqlite3.connect(project.root / ".lineal/catalog.db")) as catalog:
        catalog.executescript(sql)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write_transforms({"t": "SELECT 1 AS n"})
    return project


def test_version_1_migrates_and_keeps_its_runs(project):
    (project.root / ".lineal").mkdir()
    execute(project, VERSION_1)
    kept = {"run_id": 7, "target": "load.grf", "status": "success", "rows": 4}
    query = "SELECT run_id, target, status, rows FROM lineal.runs"
    assert in_parallel(project.sql, [query] * 4, workers=4) == [[[kept]]] * 4
    project.run(["run"])
    [old, new], rows = project.sql(query, "FROM t")
    assert (old, new["run_id"], rows) == (kept, 8, [{"n": 1}])


def downgrade(project: Project, version: int, tables: list[str]) -> None:
    """Takes away what versions 5 and 6 added, and these tables."""
    indexes = ["runs_by_start", "runs_by_duration", "running_runs", "due_notices", "steps_by_subject"]
    columns = {
        "runs": ["definition", "trigger", "caller", "params", "retry_of", "reason", "elapsed_ms", "notice"],
        "steps": ["kind", "subject", "started_at", "attempts", "branch", "context"],
    }
    statements = [f"DROP INDEX {index}" for index in indexes]
    statements += [f"ALTER TABLE {table} DROP COLUMN {name}" for table, names in columns.items() for name in names]
    statements += [
        f"DROP TABLE {table}" for table in ["definitions", "flow_positions", "flow_state", "graph_runs", *tables]
    ]
    execute(project, "; ".join([*statements, f"PRAGMA user_version = {version}"]))


def test_version_4_migrates_and_its_history_goes_on(project):
    project.sql("RUN TRANSFORMS")
    history = project.sql("FROM lineal.runs", "FROM lineal.steps")
    downgrade(project, 4, [])
    assert project.sql("FROM lineal.runs", "FROM lineal.steps") == history
    (project.root / "pipelines").mkdir()
    (project.root / "pipelines/p.yaml").write_text("steps: {only: {transform: t}}")
    project.run(["run", "p"])
    assert project.sql("SELECT run_id, status FROM lineal.pipeline_runs") == [[{"run_id": 2, "status": "success"}]]


def test_version_5_migrates_and_takes_flows(project):
    project.sql("RUN TRANSFORMS")
    execute(project, "DROP TABLE flow_positions; DROP TABLE flow_state; DROP TABLE graph_runs; PRAGMA user_version = 5")
    assert project.sql("FROM t", "SELECT count(*) AS n FROM lineal.flows") == [[{"n": 1}], [{"n": 0}]]


def test_version_2_migrates_and_keeps_its_tables(project):
    project.sql("RUN TRANSFORMS", "UPDATE t SET n = 2")
    downgrade(project, 2, ["users", "grants", "keys", "secrets", "models"])
    assert in_parallel(project.sql, ["FROM t"] * 4, workers=4) == [[[{"n": 2}]]] * 4
    project.run(["user", "add", "ann"])
    assert project.sql("FROM t VERSION AS OF 1") == [[{"n": 1}]]


@pytest.mark.parametrize(
    "command", [["run"], ["runs"], ["check"], ["vacuum"], script("FROM t"), script("CREATE TABLE u (n INT)")], ids=str
)
def test_a_newer_version_is_refused_and_left_untouched(project, command):
    def contents():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    # The superseded version is there for `vacuum` to remove.
    project.sql("RUN TRANSFORMS", "UPDATE t SET n = 2")
    execute(project, "PRAGMA user_version = 1000")
    before = contents()
    with project.start(command) as process:
        _, stderr = process.communicate(timeout=TIMEOUT)
    assert process.returncode > 0
    assert "has format version 1000" in stderr
    assert contents() == before
