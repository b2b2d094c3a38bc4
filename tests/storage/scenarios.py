"""Commands to interrupt, and what must hold after each interruption."""

import json
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from project import TIMEOUT, Project, results, script

SEED = 1

KEYED = "/* lineal\nmaterialize: incremental\ncursor: ts\nkey: [id]\n*/ SELECT * FROM source"
APPENDED = "/* lineal\nmaterialize: incremental\ncursor: ts\n*/ SELECT * FROM source"
HISTORY = "/* lineal\nmaterialize: history\nkey: [id]\n*/ SELECT * FROM source"
MERGE = """MERGE INTO merged USING source ON merged.id = source.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE"""


@dataclass(frozen=True)
class Scenario:
    """A command that changes each of `tables`, once `source` has had rows changed, deleted and added."""

    # It prints only when its changes are committed, and may be repeated.
    command: list[str]
    tables: list[str]
    transforms: dict[str, str] = field(default_factory=dict)
    # What builds the tables. Without it, the command is the first to write to the project.
    setup: str | None = "RUN TRANSFORMS"
    is_atomic: bool = False


def run_of(*flags: str, **transforms: str) -> Scenario:
    return Scenario(["run", "--json", *flags], list(transforms), transforms, is_atomic="--atomic" in flags)


SCENARIOS = {
    "keyed": run_of(keyed=KEYED),
    "appended": run_of(appended=APPENDED),
    "history": run_of(history=HISTORY),
    "tables": run_of(copied="SELECT * FROM source", total="SELECT sum(ts) AS ts FROM copied"),
    "atomic": run_of("--atomic", keyed=KEYED, total="SELECT sum(ts) AS ts FROM keyed"),
    "merge": Scenario(script(MERGE, "SELECT 1", "VACUUM"), ["merged"], setup="CREATE TABLE merged AS FROM source"),
    "first": Scenario(script("CREATE OR REPLACE TABLE t AS FROM range(5)", "SELECT 1"), ["t"], setup=None),
}

# The saved cursor and the sorted rows of each table that exists.
State = dict[str, tuple[object, list[str]]]


def comparable(row: dict[str, object]) -> str:
    """A history's times differ from run to run, so only their presence counts."""
    return json.dumps({name: bool(value) if name.startswith("valid_") else value for name, value in row.items()})


class Trial:
    """A scenario's project before the command, and what a clean run of the command does."""

    def __init__(self, scenario: Scenario, empty: Project, trace: Callable[[Project, list[str]], list]) -> None:
        """`trace` runs a command, and gives the calls at which a fault can strike."""
        folder = empty.root.parent
        self.scenario, self.folder, self.before = scenario, folder, empty
        self.before.write_transforms(scenario.transforms)
        if scenario.setup:
            changed, deleted = random.Random(SEED).sample(range(10), 2)
            self.before.sql(
                "CREATE TABLE source AS SELECT value AS id, value % 5 AS ts FROM range(10)",
                scenario.setup,
                f"UPDATE source SET ts = 7 WHERE id = {changed}",
                f"DELETE FROM source WHERE id = {deleted}",
                # The first ties with the saved cursor.
                "INSERT INTO source VALUES (10, 4), (11, 8)",
            )
        self.after = self.before.copy(folder / "after")
        self.calls = trace(self.after, scenario.command)
        self.old = self.inspect(self.before.copy(folder / "old"))[0]
        self.new = self.inspect(self.after.copy(folder / "new"))[0]
        assert all(self.old.get(table) != self.new[table] for table in scenario.tables)
        self.rerun_from: set[str] = set()

    @contextmanager
    def place(self) -> Iterator[Path]:
        """A path for one more project. It is kept if the test fails."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        yield folder / "project"
        shutil.rmtree(folder)

    def inspect(self, project: Project, *statements: str) -> tuple[State, list]:
        """The state after these statements, and the status of each run."""
        tables = self.scenario.tables
        queries = ["FROM lineal.tables", "SELECT status FROM lineal.runs", *(f"FROM {table}" for table in tables)]
        with project.start(script(*statements, *queries)) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT)
        if results(stdout) == [[], []] and "unknown table" in stderr:
            return {}, []
        assert process.returncode == 0, f"the project does not open: {stderr}"
        listed, runs, *contents = results(stdout)[-len(queries) :]
        cursors = {table["table_name"]: table["cursor"] for table in listed}
        rows = dict(zip(tables, contents, strict=True))
        return {table: (cursors[table], sorted(map(comparable, rows[table]))) for table in tables}, runs

    def outcome(self, project: Project, is_reported: bool) -> str:
        """Checks an interrupted project. Gives `old`, `new`, or `mixed` if it has tables of both."""
        state, runs = self.inspect(project)
        for table in self.scenario.tables:
            assert state.get(table) in (self.old.get(table), self.new[table]), f"{table} is neither old nor new"
        outcome = "new" if state == self.new else "old" if state == self.old else "mixed"
        assert outcome == "new" or not is_reported, "a reported commit is lost"
        assert outcome != "mixed" or not self.scenario.is_atomic, "an atomic run is partly published"
        assert {"status": "running"} not in runs

        # Reruns are slow, and most interruptions leave the same as another but for the random part of file names.
        paths = [*project.root.glob(".lineal/**/*"), *map(Path, project.data_files())]
        files = sorted(re.sub("[0-9a-f]{32}", "", path.name) for path in paths)
        left = repr((state, runs, files))
        if left not in self.rerun_from:
            self.rerun_from.add(left)
            self.check_rerun(project)
        return outcome

    def check_rerun(self, project: Project) -> None:
        project.run(self.scenario.command)
        assert self.inspect(project, "VACUUM")[0] == self.new, "the rerun differs from a clean run"
        [named] = project.sql("SELECT path FROM lineal.files")
        found = {Path(path).name for path in project.data_files()}
        assert found == {Path(file["path"]).name for file in named}, "vacuum leaves a stray file"
