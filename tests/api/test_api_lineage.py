"""Parts of the lineage, the expressions of its columns, and the replacement of a source."""

import csv
import io
import zipfile

import pytest

TABLES = """
CREATE TABLE items (id BIGINT, kind TEXT, price BIGINT, "Full Name" TEXT, parts BIGINT[]);
CREATE TABLE sold (item BIGINT, units BIGINT, price BIGINT);
CREATE VIEW loud AS SELECT upper(kind) AS kind FROM items;
CREATE SCHEMA sales; CREATE SCHEMA hr; CREATE TABLE hr.wages (wage BIGINT);
"""
CHAIN = {
    "transforms/first.sql": "SELECT id, total FROM orders",
    "transforms/second.sql": "SELECT id, total AS amount FROM first",
    "transforms/third.sql": "SELECT amount FROM second",
    "transforms/aside.sql": "SELECT id FROM first",
    "transforms/costs.sql": "/* lineal\ntarget: sales.costs\n*/\nSELECT abs(wage) AS cost FROM hr.wages",
    "transforms/report.sql": "/* lineal\ntarget: sales.report\n*/\nSELECT cost FROM sales.costs",
}
EXPRESSIONS = {
    "WITH a AS (SELECT lower(kind) AS k FROM items), b AS (SELECT upper(k) AS u FROM a) SELECT md5(u) x, u FROM b": [
        "md5(upper(lower(kind)))",
        "upper(lower(kind))",
    ],
    "WITH a AS (SELECT price + 1 AS p FROM items), b AS (SELECT p * 2 AS q FROM a) SELECT q - 3 AS x FROM b": [
        "(price + 1) * 2 - 3"
    ],
    "SELECT 5 - d AS x, 2 * t AS y FROM (SELECT price - id AS d, price / 3 AS t FROM items)": [
        "5 - (price - id)",
        "2 * (price / 3)",
    ],
    "SELECT b AND id > 2 AS x FROM (SELECT id, price > 1 OR id > 1 AS b FROM items)": [
        "(price > 1 OR id > 1) AND id > 2"
    ],
    "SELECT upper(kind) AS x, n FROM items JOIN (SELECT item, max(units) AS n FROM sold GROUP BY item) ON item = id": [
        "upper(kind)",
        "max(units)",
    ],
    "SELECT units * i.price AS x FROM items i LEFT JOIN sold s ON s.item = i.id": ["units * price"],
    "SELECT greatest(a.price, b.price) AS x FROM items a JOIN items b ON a.id < b.id": ["greatest(a.price, b.price)"],
    "SELECT id, sum(price) OVER (PARTITION BY kind ORDER BY id DESC NULLS LAST ROWS 2 PRECEDING) AS x FROM items": [
        "id",
        "sum(price) OVER (PARTITION BY kind ORDER BY id DESC NULLS LAST ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)",
    ],
    "SELECT abs(id) AS x, price FROM items UNION ALL SELECT units, price FROM sold": ["(abs(id) UNION units)", "price"],
    "SELECT upper(kind) AS k, sum(abs(price)) / count(DISTINCT id) AS x FROM items GROUP BY upper(kind)": [
        "upper(kind)",
        "sum(abs(price)) / count(DISTINCT id)",
    ],
    "SELECT kind, id, max(price) AS x FROM items GROUP BY ROLLUP (kind, id)": ["kind", "id", "max(price)"],
    "SELECT unnest(parts) AS x, 'it''s' AS y FROM items": ["unnest(parts)", "'it''s'"],
    'SELECT lower("Full Name") AS x FROM items': ['lower("Full Name")'],
    "SELECT md5(kind) AS x FROM loud": ["md5(kind)"],
}
STAMP = """<Graph>
  <Global>
    <Metadata id="m"><Field name="word" type="string"/></Metadata>
    <GraphParameters><GraphParameter name="SALT" {}/></GraphParameters>
  </Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="in.csv"/>
    <Node id="stamp" type="MAP">
      <Attr name="transform">function transform() {{ $out[0].word = $in[0].word + "${{SALT}}"; return ALL; }}</Attr>
    </Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="stamped.csv"/>
    <Edge id="a" fromNode="read:0" toNode="stamp:0" meta="m"/>
    <Edge id="b" fromNode="stamp:0" toNode="write:0" meta="m"/>
  </Phase>
</Graph>
"""


@pytest.fixture(scope="module", autouse=True)
def tables(server):
    server.project.sql(TABLES)
    server.project.write(CHAIN)


@pytest.fixture(scope="module")
def seller(server):
    return server.user("seller", "analyst", "sales")


def export(client, expect: int = 200, **query) -> dict:
    return client.get("/content-graph/export", expect, **query)


def columns(graph: dict) -> dict[str, list[str]]:
    return {node["id"]: [column["name"] for column in node["columns"]] for node in graph["nodes"]}


def expressions(client, root: str) -> list[str | None]:
    (node,) = export(client, root=root, depth=0, expressions="true")["nodes"]
    assert node["problem"] is None
    return [column.get("expression") for column in node["columns"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, {"orders", "first", "second", "third"}),
        ({"direction": "both"}, {"orders", "first", "second", "third"}),
        ({"direction": "upstream"}, {"orders", "first", "second"}),
        ({"direction": "downstream"}, {"second", "third"}),
        ({"depth": 1}, {"first", "second", "third"}),
        ({"depth": 1, "direction": "upstream"}, {"first", "second"}),
        ({"depth": 0}, {"second"}),
    ],
)
def test_a_root_a_direction_and_a_depth_choose_a_part(admin, query, expected):
    graph = export(admin, root="second", **query)
    assert (graph["roots"], set(columns(graph))) == (["second"], expected)
    assert {edge[end] for edge in graph["edges"] for end in ("source", "target")} | {"second"} == expected


def test_a_column_as_the_root_gives_its_path(admin):
    graph = export(admin, root="second.amount")
    assert columns(graph) == {"orders": ["total"], "first": ["total"], "second": ["amount"], "third": ["amount"]}
    assert {(edge["source"], edge["target"]) for edge in graph["edges"]} == {
        ("orders", "first"),
        ("first", "second"),
        ("second", "third"),
    }


def test_the_bundle_holds_the_same_part(admin):
    reply = admin.send("GET", "/content-graph/export?format=csv&root=second&direction=downstream")
    nodes = zipfile.ZipFile(io.BytesIO(reply.content)).read("nodes.csv").decode("utf-8-sig")
    assert {row[0] for row in list(csv.reader(io.StringIO(nodes)))[1:]} == {"second", "third"}


@pytest.mark.parametrize("query", [{"direction": "sideways"}, {"depth": -1}, {"expressions": "maybe"}])
def test_a_bad_parameter_is_refused(admin, query):
    assert export(admin, 400, root="second", **query)["code"] == "invalid"


@pytest.mark.parametrize(("query", "expected"), EXPRESSIONS.items(), ids=range(len(EXPRESSIONS)))
def test_an_expression_is_in_terms_of_the_tables_that_are_read(project, admin, query, expected):
    project.write({"transforms/computed.sql": query})
    assert expressions(admin, "computed") == expected


def test_only_what_is_computed_has_an_expression_and_only_on_request(admin):
    assert expressions(admin, "loud") == ["upper(kind)"]
    assert expressions(admin, "sold") == [None] * 3
    assert "expression" not in str(export(admin, root="loud"))


def test_an_expression_that_doubles_at_each_level_is_cut(project, admin):
    levels = ", ".join(f"l{level + 1} AS (SELECT concat(kind, kind) AS kind FROM l{level})" for level in range(30))
    project.write({"transforms/computed.sql": f"WITH l0 AS (FROM items), {levels} FROM l30"})
    (text,) = expressions(admin, "computed")
    assert text.startswith("concat(concat(")
    assert len(text) <= 2001


@pytest.mark.parametrize(
    ("declaration", "is_shown"),
    [
        ('value="pepper-and-salt"', True),
        ('value="enc#AAAA" secure="true"', False),
        ('value="${vault:SALT}"', False),
    ],
)
def test_a_graphs_secret_is_in_no_expression(project, admin, declaration, is_shown):
    admin.put("/vault/SALT", {"value": "pepper-and-salt"}, 204)
    project.write({"graphs/stamp.grf": STAMP.format(declaration)})
    assert ("pepper-and-salt" in str(expressions(admin, "stamped.csv"))) == is_shown
    assert ("pepper" in str(export(admin, expressions="true"))) == is_shown


@pytest.mark.parametrize("root", [None, "sales.costs", "sales.report.cost", "transforms/costs.sql"])
def test_nothing_leaks_past_the_grants(admin, seller, root):
    assert "abs(wage)" in str(export(admin, root=root, expressions="true"))
    graph = export(seller, root=root, expressions="true")
    assert columns(graph) == {"sales.costs": ["cost"], "sales.report": ["cost"]}
    assert "wage" not in str(graph)
    assert "expression" not in str(graph)


@pytest.mark.parametrize("root", ["hr.wages", "hr.wages.wage", "hr.wage", "sales.cost", "transforms/first.sql"])
def test_a_hidden_root_is_like_an_absent_one(seller, root):
    refusal = export(seller, 404, root=root)
    assert (refusal["message"], refusal["details"][0]["hint"]) == (f"the lineage has no `{root}`", None)


@pytest.fixture
def replacement(admin, name):
    admin.rows(f"CREATE TABLE {name}_old AS SELECT 1 AS id, 10 AS total")
    admin.rows(f"CREATE TABLE {name}_new AS SELECT 2 AS id, 20 AS amount")
    admin.create("transforms", name, f"-- Kept.\nSELECT id, total FROM {name}_old\n")
    return {"old": f"{name}_old", "new": f"{name}_new", "columns": {"total": "amount"}}


def test_a_replacement_is_previewed_and_then_confirmed(project, admin, name, replacement):
    admin.rows(f"CREATE VIEW {name}_view AS FROM {name}_old")
    files, path = project.files(), f"transforms/{name}.sql"
    shown = admin.post("/content-graph/replace", replacement)
    assert shown["diff"].splitlines() == [
        f"--- {path}",
        f"+++ {path}",
        "@@ -1,2 +1,2 @@",
        " -- Kept.",
        f"-SELECT id, total FROM {name}_old",
        f"+SELECT id, amount AS total FROM {name}_new",
    ]
    assert (shown["files"], shown["warnings"], shown["applied"]) == (1, [], False)
    assert [f"{name}_view" in reason for reason in shown["skipped"]] == [True]
    assert project.files() == files

    confirmed = replacement | {"confirm": shown["fingerprint"]}
    assert admin.post("/content-graph/replace", confirmed) == shown | {"applied": True}
    assert project.files() == files | {path: f"-- Kept.\nSELECT id, amount AS total FROM {name}_new\n".encode()}
    assert admin.get(f"/transforms/{name}")["revision"] == 2
    admin.post(f"/transforms/{name}/run")
    assert admin.rows(f"FROM {name}") == [{"id": 2, "total": 20}]
    admin.post("/content-graph/replace", confirmed, 409)


@pytest.mark.parametrize("change", ["an edit", "a new reader", "another map", "another fingerprint"])
def test_only_what_was_previewed_is_written(project, admin, name, replacement, change):
    request = replacement | {"confirm": admin.post("/content-graph/replace", replacement)["fingerprint"]}
    if change == "another map":
        request["columns"] = {"total": "id"}
    elif change == "another fingerprint":
        request["confirm"] = ""
    else:
        project.write({f"transforms/{name}{'' if change == 'an edit' else '_too'}.sql": f"SELECT id FROM {name}_old"})
    files = project.files()
    assert list(admin.post("/content-graph/replace", request, 409)["errors"]) == ["confirm"]
    assert project.files() == files


@pytest.mark.parametrize("fault", [{"old": "absent"}, {"new": "absent"}, {"columns": {"total": "absent"}}])
def test_a_replacement_names_what_is_unknown(admin, replacement, fault):
    assert "absent" in admin.post("/content-graph/replace", replacement | fault, 400)["message"]


def test_a_replacement_reads_no_guarded_file(project, admin, replacement):
    project.write({"../outside.csv": "id,amount\n1,2\n", "inside.csv": "id,amount\n1,2\n"})
    assert admin.post("/content-graph/replace", replacement | {"new": "inside.csv"})["files"] == 1
    admin.post("/content-graph/replace", replacement | {"new": "../outside.csv"}, 400)
