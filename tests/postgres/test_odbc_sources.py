"""Sources through ODBC, on Debian's drivers for SQLite and PostgreSQL. The binary needs the feature `odbc`."""

import sqlite3
from contextlib import closing

import pytest
from postgres_cluster import PASSWORD, SECRET
from postgres_project import BOLT, MERGE, NUT, PIN, Shop, says


@pytest.fixture
def erp(tmp_path):
    with closing(sqlite3.connect(tmp_path / "erp.db", isolation_level=None)) as erp:
        erp.executescript("""
            CREATE TABLE parts (id INTEGER, item TEXT COLLATE NOCASE, at INTEGER);
            INSERT INTO parts VALUES (1, 'bolt', 10), (2, 'nut', 20);
        """)
        yield erp


@pytest.fixture
def lite(erp, tmp_path):
    project = Shop.make(tmp_path)
    project.configure(erp={"type": "odbc", "url": f"Driver=SQLite3;Database={tmp_path / 'erp.db'}"})
    return project


def through_odbc(db, port: int | None = None, extra: str = "", **settings) -> dict:
    url = f"Driver={{PostgreSQL Unicode}};Server=127.0.0.1;Port={port or db.cluster.port};Database={db.name};CommLog=0"
    return {"type": "odbc", "url": url + extra} | settings


def test_sqlite_values_and_filters(lite, erp):
    erp.executescript("""
        INSERT INTO parts VALUES (3, 'Привет 🦀', NULL), (4, '', 0), (NULL, NULL, -1);
        CREATE TABLE "Odd ""one"" x" ("A b" BIGINT, x DOUBLE);
        INSERT INTO "Odd ""one"" x" VALUES (9007199254740993, 0.5);
        CREATE TABLE a_b (n INTEGER); CREATE TABLE axb (other TEXT); INSERT INTO a_b VALUES (7);
    """)
    answers = {
        "FROM erp.main.parts": erp.execute("SELECT * FROM parts").fetchall(),
        "SELECT count(*) FROM erp.main.parts": [(5,)],
        "SELECT id FROM erp.main.parts WHERE NOT (at > 0 OR id = 3)": [(4,)],
        "SELECT id FROM erp.main.parts WHERE item = 'BOLT'": [],
        "SELECT id FROM erp.main.parts WHERE id > 1 LIMIT 1": [(2,)],
        'FROM erp.main."Odd ""one"" x" WHERE "A b" > 0': [(9007199254740993, 0.5)],
        "FROM erp.main.a_b": [(7,)],
    }
    assert dict(zip(answers, lite.results(list(answers)), strict=True)) == answers


@pytest.mark.parametrize("native", [False, True])
def test_an_incremental_transform(lite, erp, native):
    if native:
        lite.transform("copy", "SELECT * FROM parts WHERE item GLOB '*'", connection="erp", **MERGE)
    else:
        lite.transform("copy", "SELECT * FROM erp.main.parts", **MERGE)
    assert [lite.written(), lite.written()] == [2, 0]
    erp.execute("INSERT INTO parts VALUES (3, 'pin', 20)")
    assert lite.written() == 1
    assert lite.rows("SELECT id, item FROM copy ORDER BY id") == [BOLT, NUT, PIN]
    assert [(read["namespace"], read["name"]) for read in lite.events()[-1]["inputs"]] == [("odbc://erp", "main.parts")]


def test_it_is_only_a_source(lite, erp):
    assert says(lite.refuses("INSERT INTO erp.main.parts VALUES (3, 'pin', 30)"), "erp")
    assert says(lite.refuses("FROM erp.main.nothing"), "nothing")
    assert erp.execute("SELECT count(*) FROM parts").fetchall() == [(2,)]


def test_postgresql_types(project, db):
    db.run(r"""
        CREATE TABLE t (n int, i int8, x float8, total numeric(20, 4), day date, at timestamp, s varchar(9), b bytea);
        INSERT INTO t VALUES
          (1, -9223372036854775807, 0.5, -1234567890123456.7891, '0001-01-01',
           '9999-12-31 23:59:59.999999', 'Привет 🦀', '\x00ff'),
          (2, 0, 0, 0.0001, '1969-12-31', '1600-01-01', '', '');
        INSERT INTO t (n) SELECT generate_series(3, 5000)
    """)
    project.configure(erp=through_odbc(db, user="etl", password=PASSWORD))
    rows = project.arrow("FROM erp.public.t ORDER BY n").to_pylist()
    assert [tuple(row.values()) for row in rows] == db.rows("TABLE t ORDER BY n")


def test_a_long_value_is_never_cut(project, db):
    db.run("CREATE TABLE t AS SELECT repeat('x', 200000) AS essay")
    query, login = "SELECT length(essay) FROM erp.public.t", {"user": "etl", "password": PASSWORD}
    project.configure(erp=through_odbc(db, **login))
    assert says(project.refuses(query), "essay", "max_value_bytes")
    wide = through_odbc(db, **login, max_value_bytes=1000000)
    project.configure(erp={**wide, "url": wide["url"].rstrip(";") + ";MaxLongVarcharSize=250000"})
    assert project.rows(query) == [(200000,)]


def test_a_timeout_fails_the_query(project, db):
    db.run("CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(20)")
    project.configure(erp=through_odbc(db, user="etl", password=PASSWORD, timeout="1 second"))
    assert says(project.refuses("FROM erp.public.slow"), "erp", "timeout")


def test_failures_give_their_cause_and_no_password(project, db, closed_port):
    project.configure(
        wrong=through_odbc(db, user="etl", password=SECRET),
        closed=through_odbc(db, closed_port, f";UID=etl;PWD={SECRET}"),
        driverless={"type": "odbc", "url": f"Driver=Absent;PWD={SECRET}"},
    )
    ran = project.run("check", "--connections", status=1)
    assert says(ran.stdout + ran.stderr, "authentication failed", "refused", "Absent")
