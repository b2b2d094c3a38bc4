"""Parameters of prepared statements, one row of them or many."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

VALUES = {
    "BOOLEAN": [True, False],
    "BIGINT": [0, -1, 2**63 - 1, -(2**63)],
    "DOUBLE": [0.1, -2.5, 5e-324, 1.7976931348623157e308, math.inf, -math.inf],
    "DECIMAL(38, 10)": [Decimal("-0.0000000001"), Decimal("1234567890123456789012345678.0123456789")],
    "TEXT": ["", "it's", "'); DROP TABLE t; --", "back\\slash\\", '"', "? $1 /*", "a\r\nb\0c", "žluť 🐎", "NULL"],
    "BYTEA": [b"", b"\x00\xff'\\"],
    "DATE": [date.min, date(1600, 2, 29), date.max],
    "TIME": [time.min, time.max],
    "TIMESTAMP": [datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.max],
    "TIMESTAMPTZ": [datetime(1500, 1, 1, tzinfo=UTC), datetime(2500, 6, 1, 12, tzinfo=timezone(timedelta(hours=2)))],
    "BIGINT[]": [[1, None, -3], []],
    "TEXT[]": [["a'b", "", None]],
}


@pytest.mark.parametrize("kind", VALUES)
def test_a_parameter_comes_back_as_it_went(cursor, kind):
    values = VALUES[kind]
    columns = ", ".join(f"? AS c{index}" for index in range(len(values)))
    assert cursor.execute(f"SELECT {columns}", values).fetchall() == [tuple(values)]


@pytest.mark.parametrize("kind", VALUES)
def test_a_parameter_is_stored_and_found_again(cursor, name, kind):
    expected = list(enumerate([None, *VALUES[kind]]))
    cursor.execute(f"CREATE TABLE {name} (id INT, v {kind})")
    cursor.executemany(f"INSERT INTO {name} VALUES (?, ?)", expected)
    assert cursor.execute(f"FROM {name} ORDER BY id").fetchall() == expected
    for position, value in [expected[1], expected[-1]]:
        assert cursor.execute(f"SELECT id FROM {name} WHERE v = ?", [value]).fetchall() == [(position,)]


@pytest.mark.parametrize(
    ("sql", "parameters", "expected"),
    [
        ("SELECT ?", [None], [(None,)]),
        ("SELECT ? IS NULL AS a, coalesce(?, 7) AS b", [None, None], [(True, 7)]),
        ("SELECT value FROM range(3) WHERE value = ?", [None], []),
        ("SELECT isnan(?)", [math.nan], [(True,)]),
        ("SELECT $2 AS a, $1 AS b, $2 || '!' AS c", [1, "x"], [("x", 1, "x!")]),
        ("SELECT '?' AS \"?\", /* ? */ ? AS b, '$1' AS c -- ?", [5], [("?", 5, "$1")]),
        ("SELECT 1-?", [-1], [(2,)]),
        ("SELECT ?::TEXT", [-1], [("-1",)]),
        ("SELECT ? / 4", [1.0], [(0.25,)]),
        ("SELECT value FROM range(4) WHERE value > ? ORDER BY 1", [1.5], [(2,), (3,)]),
        ("SELECT value FROM range(9) ORDER BY 1 LIMIT ? OFFSET ?", [2, 3], [(3,), (4,)]),
        ("SELECT value FROM range(9) WHERE value IN (?, ?) ORDER BY 1", [7, 2], [(2,), (7,)]),
        ("SELECT value FROM range(9) WHERE array_has(?, value) ORDER BY 1", [[7, 2]], [(2,), (7,)]),
        ("WITH a AS (SELECT ? AS x) SELECT ? AS y, (SELECT x FROM a) AS x", [1, 2], [(2, 1)]),
        ("SELECT 'Ada' LIKE ?", ["A%"], [(True,)]),
        ("SELECT DATE '2026-01-02' > ?", ["2026-01-01"], [(True,)]),
        ("SELECT TIMESTAMP '2026-01-01 00:00:00' + ?", [timedelta(hours=36)], [(datetime(2026, 1, 2, 12),)]),
        # A literal in this place would be a column's position.
        ("SELECT value FROM range(2) ORDER BY ?, value DESC", [1], [(1,), (0,)]),
    ],
)
def test_a_parameter_is_a_value_wherever_it_stands(cursor, sql, parameters, expected):
    assert cursor.execute(sql, parameters).fetchall() == expected


def test_a_statement_takes_other_values_and_types_each_time(cursor):
    for value in [1, "one", None, 2]:
        assert cursor.execute("SELECT ? AS v", [value]).fetchall() == [(value,)]


@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str)
def test_text_may_be_bound_in_any_layout(cursor, kind):
    parameters = pa.record_batch({"p": pa.array(["longer than twelve bytes"], kind)})
    assert cursor.execute("SELECT upper(?)", parameters).fetchall() == [("LONGER THAN TWELVE BYTES",)]


@pytest.mark.parametrize("parameters", [None, [1], [1, 2, 3]], ids=str)
def test_the_number_of_values_must_match(cursor, parameters):
    with pytest.raises(dbapi.ProgrammingError, match="parameter"):
        cursor.execute("SELECT ? + ?", parameters).fetchall()


def test_a_change_with_parameters_gives_its_row_count(cursor, admin, name):
    admin.update(f"CREATE TABLE {name} (id INT, note TEXT)")
    assert cursor.execute(f"INSERT INTO {name} VALUES (?, ?), (?, 'b')", [1, None, 2]).rowcount == 2
    assert cursor.execute(f"UPDATE {name} SET note = ? WHERE id = ?", ["it's", 1]).rowcount == 1
    assert admin.rows(f"FROM {name} ORDER BY id") == [(1, "it's"), (2, "b")]


def versions(admin, name):
    return admin.column(f"SELECT version FROM lineal.versions WHERE table_name = '{name}' ORDER BY 1")


@pytest.fixture
def stock(admin, name):
    admin.update(f"CREATE TABLE {name} (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 7)")
    admin.update(f"INSERT INTO {name} VALUES (1, 10), (2, 20)")
    return name


@pytest.mark.parametrize(
    ("sql", "parameters", "count", "expected"),
    [
        ("INSERT INTO {} VALUES (?, ?)", [(3, 30), (4, 40)], 2, [(1, 10), (2, 20), (3, 30), (4, 40)]),
        ("INSERT INTO {} VALUES (? + 1, DEFAULT)", [(2,), (3,)], 2, [(1, 10), (2, 20), (3, 7), (4, 7)]),
        ("INSERT INTO {} (n, id) VALUES ($2, $1)", [(3, 30), (4, 40)], 2, [(1, 10), (2, 20), (3, 30), (4, 40)]),
        # Each row of parameters sees what those before it did.
        ("UPDATE {} SET n = n + ? WHERE id = ?", [(1, 1), (2, 1), (5, 9)], 2, [(1, 13), (2, 20)]),
        ("DELETE FROM {} WHERE id = ?", [(1,), (1,), (9,)], 1, [(2, 20)]),
        (
            "MERGE INTO {} t USING (SELECT ? AS id, ? AS n) s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *",
            [(2, 1), (3, 30), (3, 3)],
            3,
            [(1, 10), (2, 21), (3, 33)],
        ),
    ],
)
def test_executemany_is_one_commit(cursor, admin, stock, sql, parameters, count, expected):
    cursor.executemany(sql.format(stock), parameters)
    assert cursor.rowcount == count
    assert admin.rows(f"FROM {stock} ORDER BY id") == expected
    assert versions(admin, stock) == [1, 2, 3]


@pytest.mark.parametrize(
    ("sql", "parameters", "says"),
    [
        ("INSERT INTO {} VALUES (?, ?)", [(3, 30), (1, 11)], "unique key twice: id = 1"),
        ("INSERT INTO {} VALUES (?, ?)", [(3, 30), (4, None)], "`n`"),
        ("INSERT INTO {} VALUES (?, ?)", [(3, 30), (4, 2**40)], "`n`"),
        ("UPDATE {} SET n = n / ? WHERE id = ?", [(2, 1), (0, 2)], "Divide by zero"),
    ],
)
def test_executemany_with_a_bad_row_changes_nothing(cursor, admin, stock, sql, parameters, says):
    with pytest.raises(dbapi.ProgrammingError, match=says):
        cursor.executemany(sql.format(stock), parameters)
    assert admin.rows(f"FROM {stock} ORDER BY id") == [(1, 10), (2, 20)]
    assert versions(admin, stock) == [1, 2]


def test_executemany_takes_many_rows_in_several_batches(cursor, admin, stock):
    table = pa.table({"id": range(3, 603), "n": [1] * 600})
    cursor.executemany(f"INSERT INTO {stock} VALUES (?, ?)", table.to_reader(max_chunksize=250))
    assert cursor.rowcount == 600
    assert admin.rows(f"SELECT count(*), sum(n), max(id) FROM {stock}") == [(602, 630, 602)]
    assert versions(admin, stock) == [1, 2, 3]


def test_a_query_refuses_several_rows_of_parameters(cursor):
    with pytest.raises(dbapi.ProgrammingError, match="row"):
        cursor.execute("SELECT ? AS v", pa.record_batch({"p": [1, 2]})).fetchall()


def test_a_parameter_inside_a_key_is_the_one_in_the_select_list(cursor):
    sql = "SELECT $1 * value AS k, count(*) FROM range(2) GROUP BY $1 * value ORDER BY k"
    assert cursor.execute(sql, [3]).fetchall() == [(0, 1), (3, 1)]


def test_a_zone_whose_offset_had_seconds_keeps_the_instant(cursor):
    instant = pa.array([-3_000_000_000_000_000], pa.timestamp("us", "Europe/Prague"))
    found = cursor.execute("SELECT ?", pa.record_batch({"p": instant})).fetch_arrow_table()
    assert found.column(0).chunk(0) == instant


@pytest.mark.parametrize("sql", ["CREATE TABLE {} (a TEXT DEFAULT ?)", "CREATE VIEW {} AS SELECT ? AS a"])
def test_what_is_kept_as_text_takes_no_parameter(cursor, name, sql):
    with pytest.raises(dbapi.ProgrammingError, match="cannot have parameters"):
        cursor.execute(sql.format(name), ["a''b"])


def test_a_batch_without_parameters_runs_once_for_each_row(admin, name):
    admin.update(f"CREATE TABLE {name} (n INT)")
    three_rows = pa.table({"n": [0, 0, 0]}).drop_columns("n")
    assert admin.update_prepared(admin.prepare(f"INSERT INTO {name} VALUES (7)"), three_rows) == 3
    assert admin.column(f"FROM {name}") == [7, 7, 7]


def test_a_parameter_may_be_a_version_or_a_negative_interval(cursor, name):
    cursor.execute(f"CREATE TABLE {name} AS SELECT DATE '2026-01-05' AS day")
    cursor.execute(f"DELETE FROM {name}")
    cursor.execute(f"SELECT day + INTERVAL ? DAY FROM {name} VERSION AS OF ?", [-2, 1])
    assert cursor.fetchall() == [(date(2026, 1, 3),)]
