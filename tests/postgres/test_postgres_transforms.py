"""Transforms with a target in PostgreSQL. A test that takes `job` runs through Lineal, and again as native SQL."""

from decimal import Decimal

import pytest
from postgres_project import APPEND, BOLT, MERGE, MODES, NUT, ORDERS, PIN, postgres, says

LAST = "2026-01-02 10:00:00.000001"
each_mode = pytest.mark.parametrize("mode", MODES)


def test_a_refresh_keeps_grants_indexes_and_views(job, db):
    job.define()
    assert (job.run(), job.rows()) == (2, [BOLT, NUT])
    db.run("""
        GRANT SELECT ON marts.copy TO encrypted;
        CREATE UNIQUE INDEX by_id ON marts.copy (id);
        CREATE VIEW items AS SELECT id, item FROM marts.copy
    """)
    job.add()
    assert (job.run(), job.rows()) == (3, [BOLT, NUT, PIN])
    assert db.rows("TABLE items ORDER BY id") == [BOLT, NUT, PIN]
    assert db.value("SELECT has_table_privilege('encrypted', 'marts.copy', 'SELECT')")
    assert db.exists("marts.by_id")

    job.add(3, "clash")
    assert says(job.fails(), "by_id")
    db.run("TRUNCATE orders")
    assert (job.run(), job.rows()) == (0, [])


def test_a_refresh_follows_its_query(job, db):
    job.define()
    job.run()
    job.define("item, CAST(id AS BIGINT) * 5000000000 AS id, true AS fresh")
    job.run()
    assert db.columns("marts.copy") == {"id": "bigint", "item": "text", "fresh": "boolean"}
    assert job.rows() == [(5000000000, "bolt"), (10000000000, "nut")]

    db.run("CREATE VIEW dependent AS SELECT fresh FROM marts.copy")
    job.define()
    assert says(job.fails(), "fresh")
    assert db.exists("dependent")


def test_another_owners_table_keeps_its_columns(job, db):
    db.run("CREATE SCHEMA marts; CREATE TABLE marts.copy (note text DEFAULT 'kept', item varchar(4), id numeric(3))")
    columns = db.columns("marts.copy")
    job.define("id, item")
    job.run()
    assert db.rows("TABLE marts.copy ORDER BY id") == [("kept", "bolt", 1), ("kept", "nut", 2)]
    assert db.columns("marts.copy") == columns

    job.define("id + 0.5 AS id, item")
    assert says(job.fails(), "id")
    job.define("id, item")
    job.add(item="washer")
    assert says(job.fails(), "item")


def test_a_table_that_a_foreign_key_points_to_is_refused(job, db):
    db.run("""
        CREATE SCHEMA marts;
        CREATE TABLE marts.copy (id int PRIMARY KEY, item text, at timestamp);
        CREATE TABLE marts.child (id int REFERENCES marts.copy ON DELETE CASCADE);
        INSERT INTO marts.copy VALUES (1); INSERT INTO marts.child VALUES (1)
    """)
    job.define()
    assert says(job.fails(), "foreign key")


def test_an_append_adds_each_row_once(job, db):
    job.define(**APPEND)
    assert [job.run(), job.run()] == [2, 0]
    job.add(3, "pin", LAST)
    job.add(2, "nut", LAST)
    job.add(0, "too late", "2026-01-01")
    assert [job.run(), job.run()] == [2, 0]
    assert job.rows() == [BOLT, NUT, NUT, PIN]
    assert db.value("SELECT count(*) FROM marts.lineal_cursors") == 1


def test_a_merge_keeps_the_latest_row_of_each_key(job, db):
    job.define(**MERGE)
    assert [job.run(), job.run()] == [2, 0]
    job.add(1, "older", "2026-01-03")
    job.add(1, "newest", "2026-01-04")
    job.add()
    assert [job.run(), job.run()] == [2, 0]
    assert job.rows() == [(1, "newest"), NUT, PIN]

    db.run("DELETE FROM orders WHERE id = 1")
    assert (job.run("--full-refresh"), job.rows()) == (2, [NUT, PIN])
    # The cursor has gone back with it.
    job.add(4, "cog", "2026-01-03 12:00")
    assert job.run() == 1


def test_a_merge_refuses_null_keys_and_ties(job, db):
    job.define(**MERGE)
    job.run()
    job.add(None)
    assert says(job.fails(), "null", "id")
    db.run("UPDATE orders SET id = 3 WHERE id IS NULL")
    job.add(3, "rival")
    assert says(job.fails(), "key")


def test_a_merge_by_key_alone_compares_any_type(job, db):
    db.run("""ALTER TABLE orders ADD doc json DEFAULT '{"a": 1}', ADD list int[] DEFAULT '{1,NULL}', ADD gap text""")
    job.define(materialize="incremental", key=["id", "at"])
    assert [job.run(), job.run()] == [2, 0]
    db.run("UPDATE orders SET item = NULL WHERE id = 1")
    assert (job.run(), job.rows()) == (1, [(1, None), NUT])


@pytest.mark.parametrize("ties", ["keep", "strict"])
def test_the_same_timestamp_with_a_higher_key_is_loaded(job, ties):
    job.define(**MERGE, ties=ties)
    job.run()
    job.add(10, "higher", LAST)
    job.add(0, "lower", LAST)
    job.run()
    assert job.run() == 0
    assert job.rows() == [(0, "lower")] * (ties == "keep") + [BOLT, NUT, (10, "higher")]


def test_lookback_and_null_cursors(job):
    job.define(**APPEND, lookback="2 hours")
    job.run()
    job.add(3, "pin", "2026-01-02 09:00")
    job.add(4, "too late", "2026-01-02 07:00")
    job.add(5, "undated", None)
    assert says(job.fails(), "null")
    job.define(**APPEND, lookback="2 hours", null_cursor="include")
    assert [job.run(), job.run()] == [2, 0]
    assert job.rows() == [BOLT, NUT, PIN, (5, "undated")]


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("bigint", "9007199254740992", "9007199254740993"),
        ("numeric(20, 12)", "9.000000000001", "10"),
        ("float8", "0.3", "0.30000000000000004"),
        ("date", "2026-01-02", "2026-01-03"),
        ("timestamptz", "2026-01-02 00:00+00", "2026-01-02 00:00:00.000001+00"),
        # By bytes, and not by the database's collation.
        ("text", "B''s \\", "a"),
    ],
)
def test_types_of_cursors(job, db, kind, first, second):
    db.run(f"CREATE TABLE t AS SELECT 1 AS id, 'bolt' AS item, '{first}'::{kind} AS at")
    job.define(source="t", **APPEND, ties="strict")
    job.run()
    db.run(f"INSERT INTO t VALUES (2, 'nut', '{second}')")
    assert (job.run(), job.rows()) == (1, [BOLT, NUT])


@each_mode
def test_a_numeric_without_a_scale_keeps_its_digits(job, db, mode):
    db.run("ALTER TABLE orders ADD price numeric DEFAULT 1.25")
    job.define(**MODES[mode])
    job.run()
    db.run("INSERT INTO orders VALUES (3, 'pin', '2026-01-03', 0.0000001)")
    job.run()
    assert db.rows("SELECT price FROM marts.copy ORDER BY id") == [(Decimal("1.25"),)] * 2 + [(Decimal("1e-7"),)]


def test_letter_case_counts(job, db):
    columns = 'id AS "ID", item, at AS "UPDATED_AT"'
    job.define(columns, materialize="incremental", cursor="UPDATED_AT", key="id")
    assert "`ID`" in job.fails()
    job.define(columns, materialize="incremental", cursor="UPDATED_AT", key="ID")
    assert [job.run(), job.run()] == [2, 0]
    assert list(db.columns("marts.copy")) == ["ID", "item", "UPDATED_AT"]
    job.define('id, item, at AS "UPDATED_AT"', materialize="incremental", cursor="UPDATED_AT")
    assert says(job.fails(), "id")


def test_drift_leaves_the_table_alone(job, db):
    job.define(**MERGE)
    job.run()
    job.add()
    job.define("*, 7 AS extra", **MERGE)
    assert says(job.fails(), "extra", "new_columns")
    job.define("id, at", **MERGE)
    assert says(job.fails(), "item", "missing_columns")
    job.define("id, id > 1 AS item, at", **MERGE)
    assert says(job.fails(), "item")

    job.define("CAST(id AS BIGINT) AS id, at, 7 AS extra", **MERGE, new_columns="add", missing_columns="keep")
    job.run()
    assert db.rows("SELECT id, item, extra FROM marts.copy WHERE id <> 2 ORDER BY id") == [(*BOLT, None), (3, None, 7)]
    assert db.columns("marts.copy")["id"] == "bigint"


@each_mode
def test_checks_see_the_whole_table_before_it_is_published(job, db, mode):
    checks = [{"unique": ["item"]}, {"references": {"column": "id", "table": "shop.public.orders"}}]
    job.define(**MODES[mode], checks=checks)
    job.run()
    job.add(3, "bolt")
    assert says(job.fails(), "unique", "bolt")
    db.run("UPDATE orders SET item = 'pin' WHERE id = 3")
    job.run()
    assert job.rows() == [BOLT, NUT, PIN]


def test_a_failed_first_run_makes_no_table(job, db):
    job.define(**MERGE, checks=[{"sql": "SELECT item FROM shop.marts.copy WHERE id = 2"}])
    assert says(job.fails(), "nut")
    assert not db.exists("marts.copy")


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_a_table_with_rows_is_adopted_and_an_emptied_one_is_filled(job, db, mode):
    db.run("CREATE SCHEMA marts; CREATE TABLE marts.copy AS SELECT * FROM orders WHERE id = 2")
    job.add()
    job.define(**MODES[mode])
    assert (job.run(), job.rows()) == (1, [NUT, PIN])
    db.run("TRUNCATE marts.copy")
    assert (job.run(), job.rows()) == (3, [BOLT, NUT, PIN])


def test_a_table_that_was_made_anew_does_not_take_the_old_cursor(job, db):
    job.add()
    job.define(**APPEND)
    job.run()
    db.run("DROP TABLE marts.copy; CREATE TABLE marts.copy AS SELECT * FROM orders WHERE id = 1")
    assert (job.run(), job.rows()) == (2, [BOLT, NUT, PIN])


def test_transforms_run_in_the_order_of_their_tables(job, project, db):
    job.define()
    project.transform("a_native", "SELECT max(id) AS n FROM marts.copy", connection="shop", target="shop.marts.most")
    project.transform("a_local", "SELECT n + 1 AS n FROM shop.marts.most")
    project.run("check")
    assert not db.exists("marts.copy")
    project.run("run")
    assert project.rows("FROM a_local") == [(3,)]


def test_a_file_is_merged_into_a_table(project, db):
    project.transform("load", "SELECT * FROM 'in-*.csv'", target="shop.marts.copy", **MERGE)
    project.write({"in-1.csv": "id,total,at\n1,1.5,2026-01-01\n2,2.5,2026-01-02\n"})
    assert project.written() == 2
    project.write({"in-2.csv": "id,total,at\n1,100.125,2026-01-03\n"})
    assert [project.written(), project.written()] == [1, 0]
    assert db.rows("SELECT id, total FROM marts.copy ORDER BY id") == [(1, Decimal("100.125")), (2, Decimal("2.5"))]


def test_a_model_reads_and_replaces_tables(project, db):
    db.run(ORDERS)
    project.model("""
        target: shop.marts.copy
        objects: [{model_name: o, type: table, table: shop.public.orders}]
        sql: SELECT ID AS id, item FROM o
    """)
    project.run("run", "m", "--mode", "preview")
    assert not db.exists("marts.copy")
    assert (project.written("m"), project.written("m")) == (2, 2)
    assert (db.rows("TABLE marts.copy ORDER BY id"), project.tables()) == ([BOLT, NUT], [])


def test_what_a_target_in_a_connection_does_not_support(project, db):
    project.transform("t", "SELECT 1 AS id", target="shop.public.t")
    assert says(project.fails("run", "--atomic"), "atomic")
    project.transform("t", "SELECT 1 AS id", target="shop.public.t", materialize="history", key="id")
    assert says(project.fails("run"), "history")
    assert not db.exists("t")


def test_native_sql_stays_inside_the_server(project, db):
    db.run(ORDERS)
    query = """SELECT DISTINCT ON (at::date > '2000-01-01') id, 'infinity'::date AS day, 1e60 AS huge,
        '{"a": 1}'::jsonb AS doc, '{"a": 1}'::jsonb ? 'a' AS has, $$it's; ${x}$$::varchar(20) AS s
        FROM orders ORDER BY at::date > '2000-01-01', at DESC"""
    project.transform("t", f"{query}; -- the end", connection="shop", target="shop.marts.t")
    project.transform("v", "SELECT id FROM orders -- all", connection="shop", target="shop.marts.v", materialize="view")
    project.run("run")
    project.run("run")
    db.run(f"CREATE TABLE expected AS {query}; DELETE FROM orders WHERE id = 1")
    assert db.columns("marts.t") == db.columns("expected")
    assert db.rows("SELECT t::text FROM marts.t") == db.rows("SELECT t::text FROM expected AS t")
    assert db.rows("TABLE marts.v") == [(2,)]


def test_native_sql_feeds_the_project_and_another_connection(project, db, cluster):
    db.run(ORDERS)
    query = "SELECT id, item, at, id / 3.0 AS third FROM orders WHERE item ~ '^[bnp]'"
    with cluster.database() as other:
        project.configure(shop=postgres(db.url()), other=postgres(other.url()))
        project.transform("here", query, connection="shop", **MERGE)
        project.transform("there", query, connection="shop", target="other.public.there", **APPEND)
        project.run("run")
        db.run("INSERT INTO orders VALUES (3, 'pin', '2026-01-03'), (4, 'cog', '2026-01-03')")
        project.run("run")
        expected = db.rows(query)
        assert other.rows("TABLE there ORDER BY id") == expected
    assert [tuple(row.values()) for row in project.arrow("FROM here ORDER BY id").to_pylist()] == expected


def test_an_error_in_native_sql_has_the_servers_words(project, db):
    db.run(ORDERS)
    project.transform("t", "SELECT itme FROM orders", connection="shop")
    assert says(project.fails("check"), "itme", "does not exist", "t.sql")
    project.transform("t", "SELECT 1", connection="shpo")
    assert says(project.fails("run"), "shpo")
    project.transform("t", "SELECT 1 AS n; DROP TABLE orders", connection="shop", target="shop.public.t")
    project.fails("run")
    assert db.exists("orders")
