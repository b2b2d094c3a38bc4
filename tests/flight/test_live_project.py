"""The server and other processes share one project, and Lineal's own statements work over the network."""

from itertools import islice

import pytest
from protobuf_wire import pack
from raw_client import read_table, refused, rows, statement


def test_commits_are_seen_at_once_on_both_sides(server, admin, name):
    server.project.sql(f"CREATE TABLE {name} AS SELECT 1 AS n")
    assert rows(admin.fetch(pack("CommandGetTables", {3: name})), "table_name") == [(name,)]
    prepared = admin.prepare(f"SELECT sum(n) FROM {name}")
    assert rows(admin.fetch(prepared.command)) == [(1,)]
    server.project.sql(f"INSERT INTO {name} VALUES (10)")
    assert rows(admin.fetch(prepared.command)) == [(11,)]
    admin.update(f"INSERT INTO {name} VALUES (100)")
    assert server.project.sql(f"SELECT sum(n) AS n FROM {name}; DROP TABLE {name}") == "n\n111\n"
    with refused("INVALID_ARGUMENT", f"unknown table `{name}`"):
        admin.fetch(prepared.command)


def test_a_stream_keeps_its_snapshot_through_a_delete_and_a_vacuum(server, admin, name):
    admin.update(f"CREATE TABLE {name} AS FROM range(20000)")
    admin.update(f"INSERT INTO {name} FROM range(20000, 40000)")
    stream = admin.open(f"SELECT value, repeat('x', 1000) AS ballast FROM {name}".encode())
    first = list(islice(stream, 2))
    server.project.sql(f"DELETE FROM {name}; VACUUM")
    assert admin.rows(f"FROM {name}") == []
    assert sorted(read_table([*first, *stream])["value"].to_pylist()) == list(range(40000))


def test_a_ticket_never_streams_another_schema_than_was_announced(admin, name):
    admin.update(f"CREATE TABLE {name} AS SELECT 1 AS n")
    info = admin.info(statement(f"FROM {name}"))
    admin.update(f"CREATE OR REPLACE TABLE {name} AS SELECT 'one' AS word")
    stream = admin.open(*info.tickets)
    # Either is sound: the old rows, or a refusal.
    if stream.exception() is None:
        assert read_table(stream).schema == info.schema
    else:
        assert "changed" in stream.details()


def test_edited_files_and_sources_are_seen_at_once(server, admin):
    server.project.write({"a.csv": "n\n1\n", "b.csv": "word\ntwo\n", "lineal.yaml": "sources: {s: {path: a.csv}}"})
    assert admin.rows("FROM s") == [(1,)]
    server.project.write({"a.csv": "n\nx\n"})
    assert admin.rows("FROM s") == [("x",)]
    # Of the same size, and perhaps with the same time of change.
    server.project.write({"lineal.yaml": "sources: {s: {path: b.csv}}"})
    assert admin.rows("FROM s") == [("two",)]


def test_a_broken_lineal_yaml_is_an_error_until_it_is_mended(server, admin):
    server.project.write({"c.csv": "n\n1\n", "lineal.yaml": "sources: ["})
    with refused("INVALID_ARGUMENT", "lineal.yaml"):
        admin.query("FROM s")
    server.project.write({"lineal.yaml": "sources: {s: {path: c.csv}}"})
    assert admin.rows("FROM s") == [(1,)]


def test_an_edited_transform_is_seen_at_once(server, admin, name):
    for column, value in [("a", 1), ("b", 2)]:
        server.project.write({f"transforms/{name}.sql": f"SELECT {value} AS {column}"})
        assert admin.column(f"SELECT output_column FROM lineal.column_lineage WHERE job = '{name}'") == [column]
        assert admin.rows(f"RUN TRANSFORM {name}") == [(name, "success", 1)]
        assert admin.query(f"FROM {name}").to_pydict() == {column: [value]}


def test_the_life_of_a_transform(server, cursor, name):
    file = server.project.root / f"transforms/{name}.sql"
    cursor.execute(f"CREATE TABLE {name}_in AS SELECT 1 AS id")
    cursor.execute(f"CREATE TRANSFORM {name} WITH (materialize = 'incremental', cursor = 'id') AS FROM {name}_in")
    assert file.exists()
    assert cursor.execute(f"RUN TRANSFORM {name}").fetchall() == [(name, "success", 1)]
    cursor.execute(f"INSERT INTO {name}_in VALUES (2)")
    assert cursor.execute(f"VERIFY TRANSFORM {name}").fetchall() == [("missing", 2)]
    # No fetch: it must run all the same, and once.
    cursor.execute(f"RUN TRANSFORM {name}")
    assert cursor.execute(f"FROM {name} ORDER BY id").fetchall() == [(1,), (2,)]
    steps = cursor.execute("SELECT status, rows FROM lineal.steps WHERE name = ? ORDER BY run_id", [name])
    assert steps.fetchall() == [("success", 1), ("success", 1)]
    cursor.execute(f"DROP TRANSFORM {name}")
    assert not file.exists()


def test_a_failed_check_fails_the_statement(admin, name):
    admin.update(f"CREATE TRANSFORM {name} WITH (checks = [{{not_null: ['id']}}]) AS SELECT NULL::INT AS id")
    with refused("INVALID_ARGUMENT", "not_null"):
        admin.query(f"RUN TRANSFORM {name}")
    assert admin.column(f"SELECT status FROM lineal.steps WHERE name = '{name}'") == ["failed"]


def test_versions_restore_and_vacuum(admin, cursor, name):
    admin.update("VACUUM")
    cursor.execute(f"CREATE TABLE {name} AS SELECT 1 AS n")
    cursor.execute(f"UPDATE {name} SET n = 2")
    assert cursor.execute(f"FROM {name} VERSION AS OF 1").fetchall() == [(1,)]
    cursor.execute(f"RESTORE {name} TO VERSION 1")
    assert rows(admin.query("VACUUM"), "versions", "files") == [(2, 1)]
    assert cursor.execute(f"FROM {name}").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("DESCRIBE customers", [("id", "INTEGER"), ("name", "TEXT"), ("born", "DATE")]),
        (
            "EXPLAIN LINEAGE SELECT md5(name) AS code FROM customers",
            [("code", "customers", "name", "DIRECT", "TRANSFORMATION", True)],
        ),
        ("SELECT kind, rows, transform FROM lineal.tables WHERE table_name = 'totals'", [("table", 2, "totals")]),
        ("SELECT run_id, status, rows FROM lineal.runs", [(1, "success", 3)]),
        ("SELECT customers.name FROM lineal.public.customers WHERE id = 1", [("Ada",)]),
    ],
)
def test_statements_of_lineal_through_adbc(shop, sql, expected):
    with shop.adbc() as connection, connection.cursor() as cursor:
        assert cursor.execute(sql).fetchall() == expected


@pytest.mark.parametrize(("verb", "says"), [("EXPLAIN", "TableScan"), ("EXPLAIN ANALYZE", "files_opened")])
def test_explain(shop, verb, says):
    with shop.adbc() as connection, connection.cursor() as cursor:
        assert says in str(cursor.execute(f"{verb} SELECT name FROM customers WHERE id = ?", [1]).fetchall())
