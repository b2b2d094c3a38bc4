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


def headed(header: str) -> str:
    return f"/* lineal\n{header}\n*/ SELECT id, a AS x FROM s"


def edit_upstream(repository: Repository, before: str, after: str, reader: str) -> None:
    """`m` is edited, and `r`, which an exposure uses, is not."""
    settings = "sources: {s: {path: s.csv}}\nexposures: {board: {depends_on: [r]}}"
    files = {"lineal.yaml": settings, "s.csv": "id,a,b,boss\n1,1,2,2\n", "transforms/r.sql": reader}
    repository.commit(dict.fromkeys(FILES) | files | {"transforms/m.sql": before})
    repository.write({"transforms/m.sql": after})


KEYED = "materialize: incremental\ncursor: id\nkey: "
BOSSES = "SELECT {}.a AS x FROM s p JOIN s q ON p.boss = q.id JOIN s r ON q.boss = r.id"
EXISTS = "SELECT a AS x FROM s o WHERE EXISTS (SELECT 1 FROM s i WHERE {})"
FIELD = "SELECT \"z.{}\" AS x FROM (SELECT unnest(z) FROM (SELECT named_struct('p', a, 'q', b) AS z FROM s))"
OF_X = "SELECT x FROM m"
SWAP = ("SELECT a, b FROM s", "SELECT b, a FROM s")
OTHER_MEANINGS = {
    "another key": (headed(KEYED + "[id]"), headed(KEYED + "[x]"), OF_X),
    "a table becomes a history": (headed("materialize: table"), headed("materialize: history\nkey: [id]"), OF_X),
    "columns move under a union": (*SWAP, "SELECT a, b FROM s UNION ALL SELECT * FROM m"),
    "columns move under an alias": (*SWAP, "SELECT x FROM m AS z(x, y)"),
    "a natural join gains a key": ("SELECT id FROM s", "SELECT id, 7 AS b FROM s", "SELECT a FROM s NATURAL JOIN m"),
    "a name binds to the outer query": (
        "SELECT id, a FROM s",
        "SELECT id FROM s",
        "SELECT b FROM s WHERE id IN (SELECT a FROM m)",
    ),
    "DISTINCT * loses a column": (SWAP[0], "SELECT a FROM s", "SELECT count(*) n FROM (SELECT DISTINCT * FROM m)"),
    "another side of a self-join": (BOSSES.format("q"), BOSSES.format("r"), OF_X),
    "an outer reference becomes inner": (EXISTS.format("i.boss = o.id"), EXISTS.format("i.boss = i.id"), OF_X),
    "inner and outer swap": (EXISTS.format("i.boss = o.id"), EXISTS.format("o.boss = i.id"), OF_X),
    "a filter moves below a window": (
        "SELECT x FROM (SELECT b, sum(a) OVER () AS x FROM s) WHERE b > 2",
        "SELECT sum(a) OVER () AS x FROM s WHERE b > 2",
        OF_X,
    ),
    "LIMIT becomes OFFSET": ("SELECT a AS x FROM s LIMIT 5", "SELECT a AS x FROM s OFFSET 5", OF_X),
    "another field of a struct": (FIELD.format("p"), FIELD.format("q"), OF_X),
}


@pytest.mark.parametrize("edit", OTHER_MEANINGS.values(), ids=OTHER_MEANINGS)
def test_another_meaning_is_breaking(repository, edit):
    edit_upstream(repository, *edit)
    changes = repository.changes(1)
    assert "it cannot be planned" not in [change[2] for change in changes]
    assert any(change[0] == "breaking" and "exposure:board" in change[3] for change in changes)


WIDEN = ("SELECT id::INT AS id, a::INT AS a FROM s", "SELECT id::BIGINT AS id, a::BIGINT AS a FROM s")
GROW = ("SELECT id, a FROM s", "SELECT id, 1 AS one, a FROM s")
SHRINK = ("SELECT id, b, a FROM s", "SELECT id, a FROM s")
ABOVE_STARS = "WITH w AS (SELECT * FROM m) SELECT w.a, row_number() OVER (ORDER BY id) AS n FROM w JOIN s USING (id)"
SAME_MEANINGS = {
    "wider under arithmetic": (*WIDEN, "SELECT a * 2 + id AS x, a / 2.0 AS y FROM m WHERE a - 1 > 0"),
    "wider under a join": (*WIDEN, "SELECT sum(m.a + s.b) AS x FROM m JOIN s ON m.id = s.id GROUP BY m.id"),
    "wider under USING": (*WIDEN, "SELECT id, m.a FROM m FULL JOIN s USING (id)"),
    "wider under a union": (*WIDEN, "SELECT a FROM m UNION ALL SELECT b FROM s"),
    "a new column under a star": (*GROW, "SELECT * FROM m"),
    "a new column under an inner star": (*GROW, ABOVE_STARS),
    "an unused column dropped under an inner star": (*SHRINK, ABOVE_STARS),
    "columns move under names": (*SWAP, "SELECT a, b FROM m"),
    "formatting and aliases in a self-join": (
        BOSSES.format("q"),
        "select two.a x\nfrom s one\n  inner join s two on (one.boss = two.id)\n  join s big on two.boss = big.id;",
        OF_X,
    ),
    "aliases in a correlated subquery": (
        EXISTS.format("i.boss = o.id"),
        "SELECT s.a x FROM s WHERE EXISTS (SELECT 1 FROM s AS staff WHERE staff.boss = s.id)",
        OF_X,
    ),
    "a description": (headed(KEYED + "[id]"), headed(KEYED + "id\ndescription: Orders"), OF_X),
}


@pytest.mark.parametrize("edit", SAME_MEANINGS.values(), ids=SAME_MEANINGS)
def test_the_same_meaning_is_harmless(repository, edit):
    edit_upstream(repository, *edit)
    repository.run("check")
    repository.changes(0)


def test_an_exposure_loses_a_column_that_changes_its_case(repository):
    repository.write({"transforms/totals.sql": TOTALS.replace("AS total", 'AS "TOTAL"')})
    assert ("breaking", "totals.total", "the column is removed", "exposure:board") in repository.changes(1)


A, B = '<Field name="a" type="string"/>', '<Field name="b" type="string"/>'
HANDOVER = f"""<Graph>
  <Global>
    <Metadata id="in">{A} {B} <Field name="day" type="date" format="dd/MM/yyyy"/></Metadata>
    <Metadata id="out"><Record fieldDelimiter=",">{A}{B}<Field name="day" type="date"/></Record></Metadata>
  </Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="in.csv"/>
    <Node id="map" type="MAP">
      <Attr name="transform">
        function transform() {{ $out[0].a = $in[0].a; $out[0].b = $in[0].b; $out[0].day = $in[0].day; return ALL; }}
      </Attr>
    </Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="mid.csv" outputFieldNames="true"/>
    <Edge id="e0" fromNode="read:0" toNode="map:0" meta="in"/>
    <Edge id="e1" fromNode="map:0" toNode="write:0" meta="out"/>
  </Phase>
</Graph>"""
LAYOUTS = {
    "fields swap": (A + B, B + A),
    "a new field": (A + B, A + B + '<Field name="c" type="string"/>'),
    "the delimiter": ('fieldDelimiter=","', 'fieldDelimiter=";"'),
    "the header": ('outputFieldNames="true"', ""),
    "appending": ('fileURL="mid.csv"', 'fileURL="mid.csv" append="true"'),
    "the charset": ('fileURL="mid.csv"', 'fileURL="mid.csv" charset="UTF-16"'),
    "a date's format": ("dd/MM", "MM/dd"),
}


@pytest.mark.parametrize(("old", "new"), LAYOUTS.values(), ids=LAYOUTS)
def test_another_layout_breaks_the_graph_that_reads_the_file(repository, old, new):
    reader = HANDOVER.replace("mid.csv", "end.csv").replace("in.csv", "mid.csv")
    repository.commit({"graphs/g.grf": HANDOVER, "graphs/h.grf": reader})
    repository.write({"graphs/g.grf": HANDOVER.replace(old, new)})
    changes = repository.changes(1)
    assert "it cannot be planned" not in [change[2] for change in changes]
    assert any(change[0] == "breaking" and "end.csv" in change[3] for change in changes)


def partitioning_graph(excluded=""):
    metadata = '<Field name="n" type="integer"/><Field name="m" type="integer"/>'
    graph = copying_graph("data/n.txt", "out/part_#.csv").replace('<Field name="n" type="integer"/>', metadata)
    return graph.replace("outputFieldNames", f'partitionKey="n" makeDirs="true" {excluded} outputFieldNames')


@pytest.mark.parametrize(
    ("path", "has_run"),
    [("out/part_0.csv", False), ("out/part_0.csv", True), ("out/*_0.csv", False), ("out/*_0.csv", True)],
)
def test_a_reader_of_one_partition_uses_its_columns(repository, path, has_run):
    repository.commit({"graphs/g.grf": partitioning_graph(), "transforms/r.sql": f"SELECT m FROM '{path}'"})
    repository.write({"data/n.txt": "1,2\n"})
    if has_run:
        repository.run("run", "graphs/g.grf")
    repository.write({"graphs/g.grf": partitioning_graph('excludeFields="m"')})
    assert ("breaking", "r", "it cannot be planned", None) in repository.changes(1)


@pytest.mark.parametrize(("reader", "severity"), [("FROM 'out/n.csv'", "breaking"), ("SELECT 1 AS one", "harmless")])
def test_an_edit_to_a_graph_that_needs_a_parameter(repository, reader, severity):
    needed = '<GraphParameters><GraphParameter name="DAY" public="true"/></GraphParameters>'
    graph = copying_graph("data/n.txt", "out/n.csv", parameters=needed)
    repository.commit({"graphs/g.grf": graph, "transforms/r.sql": reader, "out/n.csv": "n\n1\n"})
    assert repository.changes(0) == []
    repository.write({"graphs/g.grf": graph.replace("$in[0].n", "0")})
    found = repository.changes(int(severity == "breaking"))
    assert [change[:3] for change in found] == [(severity, "graphs/g.grf", "what it writes may have changed")]
    repository.write({"graphs/g.grf": "<Graph"})
    assert ("breaking", "graphs/g.grf", "it cannot be planned", None) in repository.changes(1)


@pytest.mark.parametrize(
    ("columns", "allowing"),
    [("id, city, amount", "new_columns: add"), ("id", "missing_columns: keep"), ("id, 1 AS city", None)],
)
def test_a_change_that_stops_an_incremental_table(repository, columns, allowing):
    def commit(header):
        reader = f"/* lineal\nmaterialize: incremental\nkey: [id]\n{header}\n*/\nSELECT * FROM a"
        repository.commit({"transforms/a.sql": "SELECT id, city FROM raw", "transforms/b.sql": reader})
        repository.write({"transforms/a.sql": f"SELECT {columns} FROM raw"})

    commit("")
    assert ("the next run stops for schema drift", "b") in [change[2:] for change in repository.changes(1)]
    if allowing:
        commit(allowing)
        assert repository.changes(0)


@pytest.mark.parametrize("text", ["id::TEXT", "array_to_string([id], ',')"])
def test_a_wider_number_changes_its_text(repository, text):
    repository.commit({"transforms/a.sql": "SELECT id FROM raw", "transforms/b.sql": f"SELECT {text} AS t FROM a"})
    repository.write({"transforms/a.sql": "SELECT id::DECIMAL(21, 2) AS id FROM raw"})
    assert ("breaking", "b.t", "it is computed differently", "b") in repository.changes(1)


@pytest.mark.parametrize(
    ("graph", "path"),
    [(copying_graph("data/n.txt", "out/n.csv"), "out/*.csv"), (partitioning_graph(), "out/part_0.csv")],
)
@pytest.mark.parametrize("is_moved", [False, True])
def test_an_output_that_is_read_through_a_pattern_is_removed(repository, graph, path, is_moved):
    stale = "out/n.csv" if "*" in path else path
    repository.commit({"graphs/g.grf": graph, "transforms/r.sql": f"SELECT n FROM '{path}'", stale: "n\n1\n"})
    repository.write({"graphs/g.grf": graph.replace("out/", "elsewhere/") if is_moved else None})
    assert ("the file is removed", "r") in [change[2:] for change in repository.changes(1)]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("m.fmt", '"n"', '"m"'), ("g.prm", "A=1", "A=2"), ("t.js", "$in[0].n", "0"), ("lib/deep.js", "+ 1", "+ 2")],
)
def test_an_edit_to_a_file_of_a_graph_that_needs_a_parameter(repository, file, old, new):
    graph = """<Graph>
      <Global>
        <Metadata id="m" fileURL="m.fmt"/>
        <GraphParameters>
          <GraphParameter name="DAY" public="true"/><GraphParameterFile fileURL="g.prm"/>
        </GraphParameters>
      </Global>
      <Phase>
        <Node id="read" type="FLAT_FILE_READER" fileURL="n.txt"/>
        <Node id="map" type="MAP" transformURL="t.js"/>
        <Node id="write" type="FLAT_FILE_WRITER" fileURL="out/n.csv" outputFieldNames="true"/>
        <Edge id="e0" fromNode="read:0" toNode="map:0" meta="m"/>
        <Edge id="e1" fromNode="map:0" toNode="write:0" meta="m"/>
      </Phase>
    </Graph>"""
    files = {
        "m.fmt": '<Record><Field name="n" type="integer"/></Record>',
        "g.prm": "A=1\n",
        "t.js": """import {next, // the day's
            } from "lib/a.js"; function transform() { $out[0].n = next($in[0].n); return ALL; }""",
        "lib/a.js": "/* import what's needed */ import 'lib/de${DAY}.js'; function f(x) { return `${x}!`; }",
        "lib/deep.js": "import 'lib/a.js'; function next(n) { return n + 1; }",
    }
    repository.commit(files | {"graphs/g.grf": graph, "transforms/r.sql": "FROM 'out/n.csv'", "out/n.csv": "n\n1\n"})
    repository.write({"n.txt": "5\n"})
    assert repository.changes(0) == []
    repository.write({file: files[file].replace(old, new)})
    assert [change[:3] for change in repository.changes(1)] == [
        ("breaking", "graphs/g.grf", "what it writes may have changed")
    ]


SCRIPTED = {
    "models/m/model.yaml": "objects: [{model_name: base, type: table}]\n",
    "models/m/script.py": "import rates\n",
    "models/m/rates.py": "from tax.vat import VAT\nRATE = 1\n",
    "models/m/tax/vat.py": "VAT = 1\n",
}


@pytest.mark.parametrize(
    "edit",
    [
        {"models/m/script.py": "import rates as other\n"},
        {"models/m/rates.py": "RATE = 2\n"},
        {"models/m/model.yaml": "objects: [{model_name: leaf, type: table}]\n"},
        {"models/m/script.py": None},
        {"models/m/tax/vat.py": "VAT = 2\n"},
        {"models/m/rates.py": None, "models/m/rates2.py": SCRIPTED["models/m/rates.py"]},
    ],
    ids=["script", "module", "settings", "no script", "package", "renamed module"],
)
@pytest.mark.parametrize("is_read", [False, True])
def test_an_edit_to_a_model_with_a_script(repository, edit, is_read):
    repository.commit(SCRIPTED | {"lineal.yaml": SETTINGS + ("  report: {depends_on: [m]}\n" if is_read else "")})
    assert repository.changes(0) == []
    repository.write(edit)
    severity, affects = ("breaking", "exposure:report") if is_read else ("harmless", None)
    assert repository.changes(int(is_read)) == [(severity, "m", "what it writes may have changed", affects)]


def test_what_is_no_edit_to_a_model_with_a_script(repository):
    repository.commit(SCRIPTED)
    repository.write({"models/m/venv/lib/x.py": "", "models/m/notes.py": "", "models/m/script.py": "import rates\r\n"})
    (repository.root / "models/m/tax/old.py").symlink_to("nowhere")
    assert repository.changes(0) == []


@pytest.mark.parametrize("old", ["view", "table", "incremental", "history"])
@pytest.mark.parametrize("new", ["table", "incremental", "history"])
def test_another_kind_of_table_is_breaking_just_if_the_run_stops(repository, old, new):
    def transform(kind, columns):
        key = "key: [id]" if kind in ("incremental", "history") else ""
        return {"transforms/a.sql": f"/* lineal\nmaterialize: {kind}\n{key}\n*/\nSELECT {columns} FROM raw"}

    stops = old == "history" or (old, new) in [
        ("table", "incremental"),
        ("incremental", "incremental"),
        ("incremental", "history"),
    ]
    repository.commit(transform(old, "id"))
    repository.run("run", "a")
    repository.write(transform(new, "id, city"))
    assert any(change[2].startswith("the next run stops") for change in repository.changes(int(stops))) == stops
    repository.run("run", "a", status=int(stops))
