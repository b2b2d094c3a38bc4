"""`/schema`, and the relationships that are declared in `lineal.yaml`."""

import pytest
from api_server import keys, links

SETTINGS = """# The shop.
sources:
  # From the till.
  visits: {path: in.csv}   # daily

relationships:
  # Agreed with finance.
  lines.order_id: orders.id   # not enforced

# The end.
tags: {}
"""
TABLES = """
CREATE TABLE lines (order_id INT, line INT, "Item / No. 1" TEXT, PRIMARY KEY (order_id, line));
CREATE TABLE "Big Items" ("Code" TEXT PRIMARY KEY, barcode TEXT UNIQUE);
CREATE VIEW doubled AS SELECT id, 2.5::DOUBLE AS twice FROM orders;
CREATE SCHEMA sales; CREATE TABLE sales.deals (id INT PRIMARY KEY, parent INT, seller INT);
CREATE SCHEMA hr; CREATE TABLE hr.staff (badge INT PRIMARY KEY, deal INT);
"""
DECLARED = ("declared", "lines", ["order_id"], "orders", ["id"])


@pytest.fixture(scope="module", autouse=True)
def tables(server):
    server.project.write({"in.csv": "day,guests\n2026-01-05,2\n"})
    server.project.sql(TABLES)


@pytest.fixture(autouse=True)
def settings(project):
    project.write({"lineal.yaml": SETTINGS})


@pytest.fixture(scope="module")
def seller(server):
    return server.user("seller", "analyst", "sales")


def table(schema: dict, name: str) -> dict:
    (found,) = [own for own in schema["tables"] if own["id"] == name]
    return found


def test_tables_views_and_sources_are_described(admin):
    schema = admin.get("/schema")
    assert table(schema, '"Big Items"') == {
        "id": '"Big Items"',
        "label": "Big Items",
        "connection": None,
        "schema": "public",
        "name": "Big Items",
        "kind": "table",
        "rows": 0,
        "columns": [
            {"id": '"Big Items"."Code"', "name": "Code", "type": "TEXT", "key": True},
            {"id": '"Big Items".barcode', "name": "barcode", "type": "TEXT", "key": False},
        ],
        "problem": None,
    }
    described = [table(schema, name) for name in ("orders", "doubled", "visits")]
    assert [(own["kind"], own["rows"], [column["type"] for column in own["columns"]]) for own in described] == [
        ("table", 4, ["INTEGER", "TEXT", "INTEGER"]),
        ("view", None, ["INTEGER", "DOUBLE"]),
        ("source", None, ["DATE", "BIGINT"]),
    ]
    assert keys(schema)["lines"] == ["order_id", "line"]
    assert not [own for own in schema["tables"] if own["schema"] == "lineal"]
    assert (links(schema), schema["problems"], schema["connections"]) == ([DECLARED], [], [])


def test_each_id_can_be_used_in_sql(admin):
    for own in admin.get("/schema")["tables"]:
        query = f"SELECT {', '.join(column['id'] for column in own['columns'])} FROM {own['id']}"
        selected = admin.post("/sql", {"sql": query})["columns"]
        assert selected == [{"name": column["name"], "type": column["type"]} for column in own["columns"]]


def test_a_source_without_its_file_spoils_nothing_else(project, admin):
    project.write({"lineal.yaml": SETTINGS.replace("in.csv", "absent.csv")})
    schema = admin.get("/schema")
    assert table(schema, "visits")["columns"] == []
    assert "absent.csv" in table(schema, "visits")["problem"]
    assert links(schema) == [DECLARED]


def test_a_transform_gives_its_key_and_its_references(admin, name):
    check = {"references": {"column": "sold", "table": "orders", "to": "id"}}
    query = "SELECT id AS sold, total FROM orders"
    admin.create("transforms", name, {"query": query, "materialize": "incremental", "key": "sold", "checks": [check]})
    before_its_run = admin.get("/schema")
    admin.post(f"/transforms/{name}/run")
    schema = admin.get("/schema")
    admin.unrelate(f"{name}.sold", 404)
    admin.delete(f"/transforms/{name}")
    assert (links(before_its_run), before_its_run["problems"]) == ([DECLARED], [])
    assert keys(schema)[name] == ["sold"]
    assert links(schema) == [("check", name, ["sold"], "orders", ["id"]), DECLARED]
    assert [own["id"] for own in schema["relationships"]] == [None, "lines.order_id"]


def test_an_entry_that_names_nothing_is_a_problem_and_can_be_removed(project, admin):
    entries = {"gone.id": "orders.id", "lines.line": "orders.lost", "shapeless": "orders.id"}
    project.write({"lineal.yaml": "relationships:\n" + "".join(f"  {a}: {b}\n" for a, b in entries.items())})
    schema = admin.get("/schema")
    assert links(schema) == []
    assert sorted(schema["problems"]) == [
        "`shapeless` is not of the form TABLE.COLUMN",
        "the relationship of gone.id: unknown table `gone`",
        "the relationship of lines.line: `orders` has no column `lost`",
    ]
    assert len(admin.rows("FROM orders")) == 4
    for column in entries:
        admin.unrelate(column)
    assert admin.get("/schema")["problems"] == []


def test_declaring_and_removing_keep_the_other_lines(project, admin):
    tables, files = admin.get("/schema")["tables"], project.files()
    admin.relate({"ORDERS.Total": "public.visits.guests"})
    lines = project.read("lineal.yaml").splitlines(keepends=True)
    (added,) = [line for line in lines if line not in SETTINGS.splitlines(keepends=True)]
    assert added.replace('"', "") == "  orders.total: visits.guests\n"
    assert "".join(line for line in lines if line != added) == SETTINGS
    schema = admin.get("/schema")
    assert links(schema) == [DECLARED, ("declared", "orders", ["total"], "visits", ["guests"])]
    assert schema["tables"] == tables
    admin.unrelate("orders.total")
    assert project.files() == files
    admin.unrelate("orders.total", 404)


def test_removing_the_last_one_leaves_a_sound_file(project, admin):
    admin.unrelate("lines.order_id")
    for comment in ("# The shop.", "# From the till.", "# daily", "# The end."):
        assert comment in project.read("lineal.yaml")
    assert links(admin.get("/schema")) == []
    admin.relate({"lines.order_id": "orders.id"})
    assert links(admin.get("/schema")) == [DECLARED]


def test_a_project_needs_no_settings_to_begin_with(project, admin):
    (project.root / "lineal.yaml").unlink()
    admin.relate({"lines.order_id": "orders.id"})
    assert links(admin.get("/schema")) == [DECLARED]


def test_odd_names_go_there_and_back(project, admin):
    admin.relate({'lines."Item / No. 1"': '"Big Items"."Code"'})
    schema = admin.get("/schema")
    assert links(schema) == [("declared", "lines", ["Item / No. 1"], '"Big Items"', ["Code"]), DECLARED]
    admin.unrelate(schema["relationships"][0]["id"])
    assert project.read("lineal.yaml") == SETTINGS


def test_a_relationship_is_not_enforced(admin):
    admin.post("/sql", {"sql": "INSERT INTO lines VALUES (999, 1, 'stray')"})
    assert admin.rows("SELECT order_id FROM lines") == [{"order_id": 999}]


@pytest.mark.parametrize(
    ("column", "key", "status", "field"),
    [
        ("lines.lost", "orders.id", 400, "from"),
        ("lines.line", "lost.id", 400, "to"),
        ("line", "orders.id", 400, "from"),
        ("lines.line", "", 400, "to"),
        ("lines.line", "public.lines.LINE", 400, "to"),
        ("public.lines.order_id", "doubled.id", 409, "from"),
        ("ORDERS.total", "doubled.id", 409, "from"),
    ],
)
def test_one_bad_pair_keeps_all_out(project, admin, column, key, status, field):
    refusal = admin.relate({"orders.total": "orders.id", column: key}, status)
    assert list(refusal["errors"]) == [field]
    assert project.read("lineal.yaml") == SETTINGS


def test_grants_bound_tables_relationships_and_problems(project, admin, seller):
    entries = {
        "sales.deals.parent": "sales.deals.id",
        "sales.deals.seller": "hr.staff.badge",
        "hr.staff.deal": "sales.deals.id",
        "hr.staff.lost": "sales.deals.id",
        "hr_staff": "hr.staff.badge",
    }
    project.write({"lineal.yaml": {"relationships": entries, "sources": {"visits": {"path": "in.csv"}}}})
    assert len(admin.get("/schema")["relationships"]) == 3
    schema = seller.get("/schema")
    assert keys(schema) == {"sales.deals": ["id"]}
    assert links(schema) == [("declared", "sales.deals", ["parent"], "sales.deals", ["id"])]
    assert schema["problems"] == []


@pytest.mark.parametrize("hidden", ["hr.staff.badge", "hr.staff.lost", "hr.lost.id", "visits.guests"])
def test_both_sides_need_a_grant(project, seller, hidden):
    for pair in ({"sales.deals.seller": hidden}, {hidden: "sales.deals.id"}):
        assert seller.relate(pair, 403)["code"] == "denied"
    assert project.read("lineal.yaml") == SETTINGS


def test_removing_needs_the_same_grants(admin, seller):
    admin.relate({"sales.deals.seller": "hr.staff.badge", "sales.deals.parent": "sales.deals.id"})
    seller.unrelate("sales.deals.seller", 403)
    seller.unrelate("lines.order_id", 403)
    seller.unrelate("sales.deals.parent")
    assert [own["id"] for own in admin.get("/schema")["relationships"]] == ["lines.order_id", "sales.deals.seller"]


def test_an_unknown_connection_is_told_only_to_who_could_use_it(admin, seller):
    assert admin.get("/schema", 400, connection="crm")["message"] == "unknown connection `crm`"
    seller.get("/schema", 403, connection="crm")
