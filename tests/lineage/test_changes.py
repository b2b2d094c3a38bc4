"""`lineal impact --since`, on real repositories."""

import json
import os
import subprocess

import pytest
from workspace import Workspace, copying_graph

SETTINGS = """
sources:
  raw: {path: data/raw.csv}
exposures:
  board: {depends_on: [totals.total]}
"""
BASE = "SELECT id, city, CAST(amount AS INT) AS amount, upper(note) AS note FROM raw WHERE id > 0\n"
TOTALS = "SELECT city, sum(amount) AS total, count(*) AS n FROM base GROUP BY city\n"
FILES = {
    ".gitignore": ".lineal/\ndata/\n",
    "lineal.yaml": SETTINGS,
    "data/raw.csv": "id,city,amount,note\n1,Oslo,5,x\n",
    "transforms/base.sql": BASE,
    "transforms/totals.sql": TOTALS,
    "transforms/leaf.sql": "SELECT id FROM raw\n",
}
USERS = "totals, exposure:board"
# Its fault starts with its place.
FAULTY_EXPOSURE = ("breaking", "exposure:board", "lineal.yaml", None)


class Repository(Workspace):
    def git(self, *arguments: str) -> str:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(
            command, cwd=self.root, env=environment, check=True, capture_output=True, text=True
        ).stdout

    def commit(self, files: dict[str, str | None]) -> None:
        self.write(files)
        self.git("add", ".")
        self.git("commit", "--message", "Change the project")

    def changes(self, status: int, since: str = "HEAD") -> list[tuple]:
        """Each as its severity, subject, change and what it affects. A cause after a colon is left out."""
        rows = json.loads(self.run("impact", "--since", since, "--format", "json", status=status).stdout)
        return [(row["severity"], row["subject"], row["change"].split(":")[0], row.get("affects")) for row in rows]


@pytest.fixture
def repository(workspace):
    """The project is in a subfolder, and git ignores its data."""
    Repository(workspace.root).git("init")
    project = Repository(workspace.root / "etl" / "my shop")
    project.commit(FILES)
    return project


def base(old: str, new: str) -> dict[str, str]:
    assert old in BASE
    return {"transforms/base.sql": BASE.replace(old, new)}


EDITS = {
    "nothing": ({}, []),
    "formatting, comments and aliases": (
        {
            "transforms/base.sql": "-- The orders.\nselect r.id,\n  r.city, r.amount::INT as amount,\n"
            "  UPPER((r.note)) note\nfrom raw r\nwhere (r.id > 0);\n"
        },
        [],
    ),
    "a query moved into a CTE": ({"transforms/base.sql": f"WITH x AS ({BASE}) SELECT * FROM x"}, []),
    "a file moved to a subfolder": ({"transforms/base.sql": None, "transforms/staging/base.sql": BASE}, []),
    "a new column": (base("SELECT id,", "SELECT id, 1 AS one,"), [("harmless", "base.one", "the column is new", None)]),
    "an unused column removed": (
        base(", upper(note) AS note", ""),
        [("harmless", "base.note", "the column is removed", None)],
    ),
    "a used column removed": (
        base("CAST(amount AS INT) AS amount, ", ""),
        [
            ("breaking", "base.amount", "the column is removed", USERS),
            ("breaking", "totals", "it cannot be planned", "exposure:board"),
            FAULTY_EXPOSURE,
        ],
    ),
    "an unused column recomputed": (
        base("upper", "lower"),
        [("harmless", "base.note", "it is computed differently", None)],
    ),
    "a used column recomputed": (
        base("CAST(amount", "CAST(amount * 2"),
        [("breaking", "base.amount", "it is computed differently", USERS)],
    ),
    "a group key recomputed": (
        base("city,", "trim(city) AS city,"),
        [("breaking", "base.city", "it is computed differently", USERS)],
    ),
    "an unused column retyped": (
        base("SELECT id,", "SELECT CAST(id AS TEXT) AS id,"),
        [
            ("harmless", "base.id", "the type was BIGINT, and is TEXT", None),
            ("harmless", "base.id", "it is computed differently", None),
        ],
    ),
    "the filter of a used table": (
        base("id > 0", "id > 1"),
        [("breaking", "base", "its rows are chosen differently", USERS)],
    ),
    "the filter of an unused table": (
        {"transforms/leaf.sql": "SELECT id FROM raw WHERE id > 1"},
        [("harmless", "leaf", "its rows are chosen differently", None)],
    ),
    "a column that an exposure uses, recomputed": (
        {"transforms/totals.sql": TOTALS.replace("sum", "sum(DISTINCT amount) + 0 * sum")},
        [("breaking", "totals.total", "it is computed differently", "exposure:board")],
    ),
    "a column that an exposure does not use, removed": (
        {"transforms/totals.sql": TOTALS.replace(", count(*) AS n", "")},
        [("harmless", "totals.n", "the column is removed", None)],
    ),
    "a column removed together with its use": (
        base("city, ", "") | {"transforms/totals.sql": None, "lineal.yaml": SETTINGS.partition("exposures")[0]},
        [
            ("harmless", "base.city", "the column is removed", None),
            ("harmless", "exposure:board", "the exposure is removed", None),
            ("harmless", "totals", "the table is removed", None),
        ],
    ),
    "an unused transform removed": (
        {"transforms/leaf.sql": None},
        [("harmless", "leaf", "the table is removed", None)],
    ),
    "a used transform removed": (
        {"transforms/base.sql": None},
        [
            ("breaking", "base", "the table is removed", USERS),
            ("breaking", "totals", "it cannot be planned", "exposure:board"),
            FAULTY_EXPOSURE,
        ],
    ),
    "a new transform": (
        {"transforms/more.sql": "SELECT note FROM base"},
        [("harmless", "more", "the table is new", None)],
    ),
    "a new transform that is broken": (
        {"transforms/more.sql": "SELECT nope FROM base"},
        [("breaking", "more", "it cannot be planned", None), ("harmless", "more", "the table is new", None)],
    ),
}


@pytest.mark.parametrize(("files", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_is_judged_by_what_uses_it(repository, files, expected):
    repository.write(files)
    assert repository.changes(int(any(change[0] == "breaking" for change in expected))) == expected


def test_a_used_column_may_widen_but_not_narrow(repository):
    repository.commit(base("AS INT)", "AS INT)::BIGINT"))
    repository.commit({"transforms/base.sql": BASE})
    narrowed = ("breaking", "base.amount", "the type was BIGINT, and is INTEGER", USERS)
    assert repository.changes(1, "HEAD~1") == [narrowed]
    repository.git("restore", "--source", "HEAD~1", "transforms")
    assert repository.changes(0) == [("harmless", "base.amount", "the type was INTEGER, and is BIGINT", USERS)]


def test_widening_a_cast_is_harmless(repository):
    repository.write(base("AS INT", "AS BIGINT"))
    assert repository.changes(0) == [("harmless", "base.amount", "the type was INTEGER, and is BIGINT", USERS)]


def test_a_star_alone_does_not_use_a_column(repository):
    repository.commit({"transforms/copy.sql": "SELECT * FROM base"})
    repository.write(base(", upper(note) AS note", ""))
    assert repository.changes(0) == [
        ("harmless", "base.note", "the column is removed", None),
        ("harmless", "copy.note", "the column is removed", None),
    ]


def test_a_use_beyond_a_star_is_found(repository):
    repository.commit({"transforms/copy.sql": "SELECT * FROM base", "transforms/notes.sql": "SELECT note FROM copy"})
    repository.write(base(", upper(note) AS note", ""))
    assert ("breaking", "base.note", "the column is removed", "notes") in repository.changes(1)


@pytest.mark.parametrize("used", ["totals", "totals.n"])
def test_an_exposure_loses_a_column(repository, used):
    repository.commit({"lineal.yaml": SETTINGS.replace("totals.total", used)})
    repository.write({"transforms/totals.sql": TOTALS.replace(", count(*) AS n", "")})
    assert ("breaking", "totals.n", "the column is removed", "exposure:board") in repository.changes(1)


def test_a_removed_transform_breaks_its_readers_although_its_table_stays(repository):
    repository.run("run")
    repository.write({"transforms/base.sql": None})
    assert repository.changes(1) == [("breaking", "base", "the table is removed", USERS)]


def test_a_tracked_file_is_read_as_it_was(repository):
    repository.commit({"rates.csv": "rate,old\n1,2\n", "transforms/rates.sql": "SELECT old FROM 'rates.csv'"})
    repository.write({"rates.csv": "rate\n1\n"})
    assert ("breaking", "rates.csv.old", "the column is removed", "rates") in repository.changes(1)


def test_what_was_broken_before_does_not_fail_the_comparison(repository):
    repository.commit({"transforms/old.sql": "SELECT nope FROM base"})
    assert repository.changes(0) == []
    repository.write({"transforms/old.sql": "SELECT id FROM base"})
    assert repository.changes(0) == [("harmless", "old", "it is no longer broken", None)]


def test_a_script_of_a_graph_bears_on_the_transform_that_reads_its_file(repository):
    graph = copying_graph("data/in.txt", "data/out.csv", "$out[0].n = $in[0].n + 1;")
    repository.commit({"graphs/g.grf": graph, "transforms/loaded.sql": "SELECT n FROM 'data/out.csv'"})
    repository.write({"graphs/g.grf": graph.replace("n + 1;", "n+1; /* One more. */").replace('"map', '"add')})
    assert repository.changes(0) == []
    repository.write({"graphs/g.grf": graph.replace("+ 1", "+ 2")})
    assert repository.changes(1) == [("breaking", "data/out.csv.n", "it is computed differently", "loaded")]


def test_the_repository_is_left_as_it_was(repository):
    repository.git("tag", "v1")
    repository.commit(base("upper", "lower"))
    repository.write({"transforms/staged.sql": "SELECT 1 AS x"})
    repository.git("add", ".")
    before = repository.git("status", "--porcelain", "--ignored")
    assert [change[1] for change in repository.changes(0, "v1")] == ["base.note", "staged"]
    assert repository.git("status", "--porcelain", "--ignored") == before
    assert (repository.root / "data/raw.csv").read_text() == FILES["data/raw.csv"]


def test_an_unknown_revision_is_an_error(repository):
    ran = repository.run("impact", "--since", "nope", status=1)
    assert "cannot read `nope` from git" in ran.stderr
    assert ran.stdout == ""


def test_a_folder_outside_git_is_an_error(workspace):
    ceiling = {"GIT_CEILING_DIRECTORIES": str(workspace.root.parent)}
    assert "from git" in workspace.run("impact", "--since", "HEAD", status=1, environment=ceiling).stderr
