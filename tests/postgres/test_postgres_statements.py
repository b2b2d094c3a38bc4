"""SQL statements that write to a connection."""

import pytest
from postgres_project import BOLT, NUT, ORDERS, PIN, says


def test_create_insert_truncate_and_drop(project, db):
    project.sql("""
        CREATE TABLE shop.stock.parts (id INT, item TEXT);
        INSERT INTO shop.stock.parts VALUES (1, 'bolt');
        INSERT INTO shop.stock.parts (item, id) VALUES ('nut', 2);
        INSERT INTO shop.stock.parts SELECT id + 2, item FROM shop.stock.parts;
        CREATE TABLE IF NOT EXISTS shop.stock.parts AS SELECT 9 AS id;
    """)
    assert db.rows("TABLE stock.parts ORDER BY id") == [BOLT, NUT, (3, "bolt"), (4, "nut")]
    assert db.value("SELECT obj_description('stock.parts'::regclass)") == "Written by Lineal"
    assert says(project.refuses("CREATE TABLE shop.stock.parts AS SELECT 9 AS id"), "exists")

    project.sql("CREATE OR REPLACE TABLE shop.stock.parts AS SELECT * FROM shop.stock.parts WHERE id < 3")
    assert db.rows("TABLE stock.parts ORDER BY id") == [BOLT, NUT]
    project.sql("TRUNCATE shop.stock.parts")
    assert db.rows("TABLE stock.parts") == []
    project.sql("DROP TABLE shop.stock.parts; DROP TABLE IF EXISTS shop.stock.parts")
    assert not db.exists("stock.parts")


def test_show_tables(project, db):
    db.run(f"{ORDERS} CREATE SCHEMA stock; CREATE VIEW stock.parts AS TABLE orders")
    assert project.rows("SHOW TABLES FROM shop") == [("shop.public.orders",), ("shop.stock.parts",)]
    assert says(project.refuses("SHOW TABLES FROM shpo"), "shpo")


def test_an_insert_takes_defaults_and_is_whole_or_nothing(project, db):
    db.run("CREATE TABLE t (id serial PRIMARY KEY, item text NOT NULL DEFAULT 'pin')")
    project.sql("INSERT INTO shop.public.t (item) VALUES ('bolt'), ('nut'); INSERT INTO shop.public.t (id) VALUES (3)")
    assert says(project.refuses("INSERT INTO shop.public.t VALUES (4, 'new'), (1, 'clash')"), "duplicate key")
    assert db.rows("TABLE t ORDER BY id") == [BOLT, NUT, PIN]


def test_names_are_quoted(project, db):
    table, column = '''"It's ""odd"""."a.b\\; DROP TABLE t --"''', '''"x"" \\ ' $1"'''
    project.transform(
        "odd",
        f'SELECT 1 AS {column}, 2 AS "ID", 3 AS id',
        target=f"shop.{table}",
        materialize="incremental",
        cursor="x\" \\ ' $1",
        key="ID",
    )
    assert [project.written(), project.written()] == [1, 0]
    assert db.rows(f'SELECT {column}, "ID", id FROM {table}') == [(1, 2, 3)]
    assert project.rows(f'SELECT id, "ID", {column} FROM shop.{table}') == [(3, 2, 1)]


def test_a_name_that_the_server_would_cut_reaches_no_other_table(project, db):
    db.run(f"CREATE TABLE {'t' * 63} AS SELECT 1 AS n")
    project.refuses(f"CREATE OR REPLACE TABLE shop.public.{'t' * 64} AS SELECT 2 AS n")
    assert db.rows(f"TABLE {'t' * 63}") == [(1,)]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE shop.public.orders SET id = 0",
        "DELETE FROM shop.public.orders",
        "ALTER TABLE shop.public.orders RENAME TO other",
        "CREATE OR REPLACE TABLE shop.public.orders (id INT PRIMARY KEY)",
        "FROM shop.public.orders VERSION AS OF 1",
    ],
)
def test_what_is_not_supported_changes_nothing(project, db, statement):
    db.run(ORDERS)
    # Nor may it fall on the project's table of that name.
    project.refuses(f"CREATE TABLE orders AS SELECT 7 AS id; {statement}")
    assert db.rows("SELECT id, item FROM orders") == [BOLT, NUT]
    assert project.rows("FROM orders") == [(7,)]
