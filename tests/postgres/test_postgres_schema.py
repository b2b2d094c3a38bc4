"""A database's tables and keys over HTTP, and relationships that are declared or suggested for them."""

import json

import pytest
from api_server import Project, keys, links
from postgres_cluster import SECRET
from postgres_project import postgres

TABLES = """
CREATE SCHEMA sales; CREATE SCHEMA hr;
CREATE TABLE hr.staff (badge int PRIMARY KEY, boss int REFERENCES hr.staff, wage bigint);
CREATE TABLE "Customers" ("Id" int PRIMARY KEY, "e.mail ""work"" é" text UNIQUE);
CREATE TABLE sales.orders (gone int, number int, year int, "Customer" int REFERENCES "Customers",
  seller int REFERENCES hr.staff, PRIMARY KEY (year, number));
ALTER TABLE sales.orders DROP gone;
CREATE TABLE sales.lines (of_year int, of_number int, sku text,
  receipt text REFERENCES "Customers" ("e.mail ""work"" é"),
  FOREIGN KEY (of_number, of_year) REFERENCES sales.orders (number, year));
CREATE TABLE sales.products (sku varchar(9) PRIMARY KEY);
CREATE VIEW sales.years AS SELECT DISTINCT year FROM sales.orders;
INSERT INTO "Customers" SELECT generate_series(1, 30);
INSERT INTO sales.products SELECT 'p' || generate_series(1, 30);
INSERT INTO sales.lines (sku) SELECT 'p' || n / 2 FROM generate_series(0, 39) AS n;
"""
CUSTOMERS, STAFF = 'shop.public."Customers"', "shop.hr.staff"
ORDERS, LINES, PRODUCTS, YEARS = (f"shop.sales.{name}" for name in ("orders", "lines", "products", "years"))
PREVIEW = "/drafts/transforms/preview"
COMPOSITE = ("database", LINES, ["of_number", "of_year"], ORDERS, ["number", "year"])
FOREIGN = [
    ("database", STAFF, ["boss"], STAFF, ["badge"]),
    ("database", ORDERS, ["Customer"], CUSTOMERS, ["Id"]),
    ("database", ORDERS, ["seller"], STAFF, ["badge"]),
    ("database", LINES, ["receipt"], CUSTOMERS, ['e.mail "work" é']),
    COMPOSITE,
]


@pytest.fixture(scope="module")
def db(cluster):
    with cluster.database() as db:
        db.run(TABLES)
        yield db


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project.make(tmp_path_factory.mktemp("project"))
    project.sql("CREATE TABLE visits (customer_id INT); INSERT INTO visits VALUES (1)")
    with project.serve() as server:
        yield server
        assert SECRET not in server.log.read_text()


@pytest.fixture(autouse=True)
def settings(server, db):
    connections = {"shop": postgres(db.url()), "wrong": postgres(db.url(), password=f"not {SECRET}")}
    server.project.write({"lineal.yaml": f"# Ours.\nconnections: {json.dumps(connections)}\n"})


@pytest.fixture(scope="module")
def admin(server):
    return server.admin


@pytest.fixture(scope="module")
def seller(server):
    return server.user("seller", "analyst", "shop.sales")


@pytest.fixture(scope="module")
def local(server):
    return server.user("local", "analyst", "lineal.*")


def test_primary_and_foreign_keys_are_read(admin):
    schema = admin.get("/schema", connection="shop")
    assert keys(schema) == {
        STAFF: ["badge"],
        CUSTOMERS: ["Id"],
        ORDERS: ["number", "year"],
        LINES: [],
        PRODUCTS: ["sku"],
        YEARS: [],
    }
    assert sorted(links(schema)) == sorted(FOREIGN)
    assert (schema["connections"], schema["problems"]) == (["shop", "wrong"], [])
    assert admin.get("/schema", connection="SHOP") == schema


def test_each_id_can_be_used_in_sql(admin):
    for own in admin.get("/schema", connection="shop")["tables"]:
        query = f"SELECT {', '.join(column['id'] for column in own['columns'])} FROM {own['id']}"
        selected = admin.post("/sql", {"sql": query})["columns"]
        assert selected == [{"name": column["name"], "type": column["type"]} for column in own["columns"]]


def test_a_partitioned_tables_key_is_drawn_once(admin, db):
    db.run("""
        CREATE SCHEMA logs;
        CREATE TABLE logs.days (day int PRIMARY KEY) PARTITION BY RANGE (day);
        CREATE TABLE logs.early PARTITION OF logs.days FOR VALUES FROM (0) TO (10);
        CREATE TABLE logs.notes (day int REFERENCES logs.days)
    """)
    try:
        schema = admin.get("/schema", connection="shop")
    finally:
        db.run("DROP SCHEMA logs CASCADE")
    assert keys(schema)["shop.logs.days"] == ["day"]
    assert sorted(links(schema)) == sorted(
        [*FOREIGN, ("database", "shop.logs.notes", ["day"], "shop.logs.days", ["day"])]
    )


def test_a_table_that_the_role_may_not_read_spoils_nothing_else(admin, db):
    db.run("CREATE TABLE sales.locked (sku text PRIMARY KEY); REVOKE ALL ON sales.locked FROM etl")
    try:
        assert sorted(links(admin.get("/schema", connection="shop"))) == sorted(FOREIGN)
        assert [own[1] for own in admin.suggestions(connection="shop", tables=[LINES])] == [f"{PRODUCTS}.sku"]
    finally:
        db.run("DROP TABLE sales.locked")


def test_grants_bound_connections_tables_and_keys(seller, local):
    schema = seller.get("/schema", connection="shop")
    assert (set(keys(schema)), links(schema)) == ({ORDERS, LINES, PRODUCTS, YEARS}, [COMPOSITE])
    assert (schema["connections"], local.get("/schema")["connections"]) == (["shop"], [])
    for user, connection in [(local, "shop"), (seller, "wrong")]:
        user.get("/schema", 403, connection=connection)
        user.post("/relationship-suggestions", {"connection": connection}, 403)
    seller.relate({f"{ORDERS}.year": f"{STAFF}.wage"}, 403)


def test_declaring_changes_only_the_settings(server, admin, db):
    def state() -> list:
        return [db.rows(f"SELECT xmin::text, t::text FROM {table} t ORDER BY 2") for table in tables]

    tables = ["pg_constraint", "pg_trigger", "pg_index", "pg_description", "sales.lines", "sales.products"]
    before, files = state(), server.project.files()
    admin.relate({f"{LINES}.sku": f"{PRODUCTS}.sku"})
    schema = admin.get("/schema", connection="shop")
    assert sorted(links(schema)) == sorted([*FOREIGN, ("declared", LINES, ["sku"], PRODUCTS, ["sku"])])
    assert links(admin.get("/schema")) == []
    assert state() == before
    admin.unrelate(f"{ORDERS}.seller", 404)
    admin.unrelate(f"{LINES}.sku")
    assert (state(), server.project.files()) == (before, files)


def test_a_relationship_leads_from_the_project_to_a_database(admin, seller, local):
    admin.relate({"visits.customer_id": f'{CUSTOMERS}."Id"'})
    link, schema = ("declared", "visits", ["customer_id"], CUSTOMERS, ["Id"]), admin.get("/schema")
    assert (set(keys(schema)), links(schema)) == ({"visits", CUSTOMERS}, [link])
    assert link in links(admin.get("/schema", connection="shop"))
    assert "Customers" not in str(local.get("/schema"))
    assert "visits" not in str(seller.get("/schema", connection="shop"))


def test_a_database_that_refuses_is_an_error_only_for_its_own_schema(server, admin):
    reply = admin.send("GET", "/schema?connection=wrong")
    assert "authentication failed" in reply.json()["message"]
    entry = "relationships: {visits.customer_id: wrong.hr.staff.badge}\n"
    server.project.write({"lineal.yaml": server.project.read("lineal.yaml") + entry})
    schema = admin.get("/schema")
    assert keys(schema) == {"visits": []}
    assert ["authentication failed" in problem for problem in schema["problems"]] == [True]
    assert SECRET not in reply.text + str(schema)


def test_only_what_has_no_foreign_key_is_suggested(admin, seller):
    expected = [(f"{LINES}.sku", f"{PRODUCTS}.sku", "column", 20, 19, 0.86)]
    assert admin.suggestions(connection="shop") == expected
    assert seller.suggestions(connection="shop", tables=[LINES]) == expected


def draft(query: str, is_native: bool = False) -> dict:
    header = "target: shop.sales.draft\n" + "connection: shop\n" * is_native
    return {"name": "draft", "text": f"/* lineal\n{header}*/\n{query}"}


def test_a_preview_reads_a_database_within_the_grants(admin, seller, db):
    assert seller.post(PREVIEW, draft(f"SELECT count(*) AS n FROM {PRODUCTS}"))["rows"] == [{"n": 30}]
    seller.post(PREVIEW, draft(f"FROM {STAFF}"), 403)
    native = draft("SELECT count(*) AS n FROM sales.products", is_native=True)
    seller.post(PREVIEW, native, 403)
    assert admin.post(PREVIEW, native)["rows"] == [{"n": 30}]
    assert not db.exists("sales.draft")


def test_an_expression_names_no_column_of_a_database_that_is_not_granted(server, admin, local):
    server.project.write({"transforms/costs.sql": f"SELECT abs(wage) AS cost FROM {STAFF}"})
    assert "abs(wage)" in str(admin.get("/content-graph/export", root="costs", expressions="true"))
    assert "wage" not in str(local.get("/content-graph/export", root="costs", expressions="true"))
