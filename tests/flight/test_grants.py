"""Grants bound what a user reads and writes, and what the catalog and the lineage show."""

import re

import pyarrow as pa
import pytest
from protobuf_wire import pack
from raw_client import ENTRIES, QUERY_ENTRIES, refused, rows, statement
from serving import bearer

HIDDEN = re.compile(r"\b(hr|salaries|payroll|wages?|person|customers|rates)\b")


@pytest.fixture(scope="module")
def key(shop):
    return shop.project.add_user("seller", "analyst", "sales")


@pytest.fixture
def seller(shop, key):
    return shop.admin.with_key(key)


def test_a_granted_schema_is_read(seller):
    assert seller.rows("SELECT count(*) FROM lineal.sales.orders") == [(3,)]


@pytest.mark.parametrize("entry", QUERY_ENTRIES)
def test_other_schemas_are_not_read(seller, entry):
    for sql in [
        "FROM hr.salaries",
        'FROM lineal."hr".SALARIES',
        "FROM customers",
        "FROM rates",
        "FROM hr.salaries VERSION AS OF 1",
        "FROM sales.orders WHERE EXISTS (FROM hr.salaries)",
        "WITH s AS (FROM hr.salaries) SELECT count(*) FROM s",
        "DESCRIBE hr.salaries",
        "EXPLAIN SELECT * FROM hr.salaries",
        "EXPLAIN LINEAGE SELECT * FROM hr.salaries",
        "FROM lineal.runs",
        "FROM lineal.steps",
        "FROM lineal.diagnostics",
        "FROM 'data/rates.csv'",
        "FROM read_csv('data/*.csv')",
    ]:
        # Shown if the test fails.
        print(sql)
        with refused("PERMISSION_DENIED"):
            ENTRIES[entry](seller, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO hr.salaries VALUES ('Eve', 1)",
        "DELETE FROM hr.salaries",
        "TRUNCATE hr.salaries",
        "RESTORE hr.salaries TO VERSION 1",
        "COMPACT hr.salaries",
        "ALTER TABLE hr.salaries RENAME TO mine",
        "DROP TABLE sales.orders, hr.salaries",
        "DROP TABLE IF EXISTS hr.nothing",
        "DROP SCHEMA hr CASCADE",
        "CREATE SCHEMA mine",
        "CREATE TABLE mine (n INT)",
        "CREATE TABLE IF NOT EXISTS hr.salaries (n INT)",
        "CREATE TABLE sales.mine AS FROM hr.salaries",
        "CREATE VIEW sales.mine AS FROM hr.salaries",
        "UPDATE sales.orders SET total = (SELECT max(wage) FROM hr.salaries)",
        "DELETE FROM sales.orders USING hr.salaries",
        "MERGE INTO sales.orders USING hr.salaries ON number = wage WHEN MATCHED THEN DELETE",
        "CREATE TRANSFORM mine WITH (target = 'hr.mine') AS SELECT 1 AS n",
        "CREATE TRANSFORM mine WITH (target = 'sales.mine') AS FROM hr.salaries",
        "CREATE TRANSFORM mine WITH (target = 'sales.mine', checks = [{sql: 'FROM hr.salaries'}]) AS SELECT 1 AS n",
        "CREATE OR REPLACE TRANSFORM payroll WITH (target = 'sales.mine') AS SELECT 1 AS n",
        "COPY (FROM sales.orders) TO 'mine.csv'",
    ],
)
def test_a_change_that_reaches_beyond_the_grants_is_refused(seller, sql):
    with refused("PERMISSION_DENIED"):
        seller.update(sql)


@pytest.mark.parametrize("schema", [None, "hr"])
def test_an_ingest_beyond_the_grants_is_refused(seller, schema):
    with refused("PERMISSION_DENIED"):
        seller.ingest("mine", pa.table({"n": [1]}), "create", schema)


def test_a_refusal_does_not_tell_whether_the_table_exists(seller):
    messages = set()
    for table in ["salaries", "nothing"]:
        with refused("PERMISSION_DENIED") as caught:
            seller.query(f"FROM hr.{table}")
        messages.add(caught.value.details().replace(table, "").replace("^", ""))
    assert len(messages) == 1


def test_a_ticket_carries_no_rights(shop, seller):
    with refused("PERMISSION_DENIED"):
        seller.get(*shop.admin.info(statement("FROM hr.salaries")).tickets)
    assert not HIDDEN.search(str(rows(seller.get(*shop.admin.info(pack("CommandGetTables")).tickets))))


def test_a_view_is_read_with_the_rights_of_its_schema(seller):
    assert seller.rows("FROM sales.headcount") == [(2,)]
    with refused("PERMISSION_DENIED"):
        seller.query("FROM sales.headcount, hr.salaries")


@pytest.mark.parametrize("verb", ["RUN", "VERIFY", "DROP"])
def test_a_transform_with_another_target_is_unknown(seller, verb):
    with refused("INVALID_ARGUMENT", "`payroll`") as caught:
        seller.query(f"{verb} TRANSFORM payroll")
    assert not HIDDEN.search(caught.value.details().replace("payroll", ""))


@pytest.mark.parametrize("sql", ["FROM sales.salarie", "FROM sales.zzzzzzzz", "RUN TRANSFORM payrol"])
def test_suggestions_name_nothing_hidden(seller, sql):
    with refused("INVALID_ARGUMENT") as caught:
        seller.query(sql)
    assert not HIDDEN.search(caught.value.details())


@pytest.mark.parametrize("table", ["schemas", "tables", "columns", "versions", "files"])
def test_system_tables_show_the_granted_schema_only(seller, table):
    assert seller.column(f"SELECT DISTINCT schema_name FROM lineal.{table}") == ["sales"]


def test_lineage_shows_the_granted_schema_only(shop, seller):
    sql = "SELECT DISTINCT output_table, source_table FROM lineal.column_lineage WHERE source_table IS NOT NULL"
    assert ("hr.payroll", "hr.salaries") in shop.admin.rows(sql)
    assert seller.rows(sql) == [("sales.totals", "sales.orders")]


def test_listings_show_the_granted_schema_only(shop, key, seller):
    with shop.flight() as client:
        flights = [b".".join(info.descriptor.path).decode() for info in client.list_flights(options=bearer(key))]
    tables = map(".".join, rows(seller.fetch(pack("CommandGetTables", {5: True})), "db_schema_name", "table_name"))
    for listed in [flights, tables, seller.column("SHOW TABLES")]:
        own = sorted(name for name in listed if not name.startswith("lineal."))
        assert own == ["sales.headcount", "sales.orders", "sales.totals"]
    assert rows(seller.fetch(pack("CommandGetDbSchemas")), "db_schema_name") == [("lineal",), ("sales",)]


@pytest.mark.parametrize(
    ("command", "schema", "table"),
    [("PrimaryKeys", "hr", "salaries"), ("ImportedKeys", "sales", "totals"), ("ExportedKeys", "public", "customers")],
)
def test_keys_that_name_a_hidden_table_are_left_out(shop, seller, command, schema, table):
    request = pack(f"CommandGet{command}", {2: schema, 3: table})
    assert (shop.admin.fetch(request).num_rows, seller.fetch(request).num_rows) == (1, 0)


@pytest.mark.parametrize(("role", "grant"), [("reader", "*"), ("reader", "lineal.*"), ("admin", "sales")])
def test_the_whole_project(shop, name, role, grant):
    client = shop.admin.with_key(shop.project.add_user(name, role, grant))
    counts = [client.query(f"FROM {table}").num_rows for table in ["hr.salaries", "lineal.runs", "'data/rates.csv'"]]
    assert counts == [2, 1, 1]


def test_a_change_of_grants_counts_on_the_next_call(shop, name):
    client = shop.admin.with_key(shop.project.add_user(name, "reader", "public", "warehouse.hr"))
    assert client.column("SELECT currency FROM rates") == ["EUR"]
    with refused("PERMISSION_DENIED"):
        client.query("FROM hr.salaries")
    shop.project.run("user", "grant", name, "lineal.hr")
    info = client.info(statement("FROM hr.salaries"))
    assert client.get(*info.tickets).num_rows == 2
    shop.project.run("user", "revoke", name, "lineal.hr")
    with refused("PERMISSION_DENIED"):
        client.get(*info.tickets)


def test_an_analyst_works_within_the_grants(server, admin):
    server.project.write({"transforms/other.sql": "SELECT 1 AS n"})
    client = admin.with_key(server.project.add_user("owner", "analyst", "own"))
    client.update("CREATE SCHEMA own")
    assert client.ingest("raw", pa.table({"n": [1, 2]}), "create", "own") == 2
    client.update("CREATE TRANSFORM summed WITH (target = 'own.summed') AS SELECT sum(n) AS n FROM own.raw")
    assert client.rows("RUN TRANSFORMS") == [("summed", "success", 1)]
    assert admin.column("SELECT table_name FROM lineal.tables ORDER BY 1") == ["raw", "summed"]


def test_an_earlier_view_does_not_outlast_its_replacement(new_project):
    project = new_project()
    project.sql("""CREATE SCHEMA hr; CREATE TABLE hr.pay AS SELECT 'Cleo' AS person, 5000 AS wage;
                   CREATE VIEW staff AS FROM hr.pay; CREATE OR REPLACE VIEW staff AS SELECT person FROM hr.pay""")
    with project.serve() as server:
        client = server.admin.with_key(project.add_user("clerk", "analyst", "public"))
        assert client.rows("FROM staff") == [("Cleo",)]
        for sql in ["FROM staff VERSION AS OF 1", "RESTORE staff TO VERSION 1"]:
            with refused("PERMISSION_DENIED"):
                client.query(sql)
        assert server.admin.rows("FROM staff VERSION AS OF 1") == [("Cleo", 5000)]


def test_a_broken_transform_of_a_granted_schema_fails_the_run(project):
    project.write({"transforms/broken.sql": "/* lineal\ntarget: own.broken\nmaterialize: tabel\n*/\nSELECT 1 AS n"})
    with project.serve() as server, refused("INVALID_ARGUMENT", "tabel"):
        server.admin.with_key(project.add_user("owner", "analyst", "own")).query("RUN TRANSFORMS")


@pytest.mark.parametrize("grant", ["lineal.my-schema", "My-Schema", '"my-schema"'])
def test_a_grant_is_read_as_sql_reads_a_name(project, grant):
    project.add_user("ann", "reader", grant)
    assert project.run("user", "list", "--format", "csv").stdout.splitlines()[1].startswith("ann,reader,my-schema,")


def test_a_view_hides_its_other_rows_and_their_faults(project):
    project.sql("""CREATE SCHEMA hr; CREATE TABLE hr.pay AS FROM (VALUES ('Cleo', 5000), ('7', 1)) AS t (person, wage);
                   CREATE VIEW low AS SELECT * FROM hr.pay WHERE wage < 100""")
    project.write({"transforms/pay.sql": "/* lineal\ntarget: hr.pay\n*/\nSELECT secret_column"})
    with project.serve() as server:
        client = server.admin.with_key(project.add_user("clerk", "analyst", "public"))
        assert client.rows("FROM low WHERE CAST(person AS INT) = 7") == [("7", 1)]
        with refused("INVALID_ARGUMENT", "a broken transform, in a schema without a grant"):
            client.query("CREATE TRANSFORM mine AS FROM low")
