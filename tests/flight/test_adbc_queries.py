"""Queries and updates through the DB-API of adbc-driver-flightsql."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import AdbcStatusCode
from serving import ADMIN_KEY

PEOPLE = "SELECT * FROM (VALUES (1, 'Ada', 1.50), (2, NULL, 2.25)) AS t (id, name, price) ORDER BY id"


def test_each_type_arrives_as_its_python_value(cursor):
    cursor.execute("""
        SELECT true, 9223372036854775807, 1.5e0, 19.90, 'žluť', X'00ff', DATE '2026-03-31', TIME '23:59:58',
            TIMESTAMP '9999-12-31 23:59:59.999999', TIMESTAMPTZ '2026-01-01 02:00:00+02:00', [1, NULL], {a: 'x'}, NULL
    """)
    assert cursor.fetchall() == [
        (
            True,
            2**63 - 1,
            1.5,
            Decimal("19.90"),
            "žluť",
            b"\x00\xff",
            date(2026, 3, 31),
            time(23, 59, 58),
            datetime.max,
            datetime(2026, 1, 1, tzinfo=UTC),
            [1, None],
            {"a": "x"},
            None,
        )
    ]


def test_rows_are_described_and_fetched_in_parts(cursor):
    cursor.execute("SELECT value AS n, CAST(value AS TEXT) AS label FROM range(4) ORDER BY n;")
    assert [column[:2] for column in cursor.description] == [("n", pa.int64()), ("label", pa.string())]
    assert cursor.fetchone() == (0, "0")
    assert cursor.fetchmany(2) == [(1, "1"), (2, "2")]
    assert cursor.fetchall() == [(3, "3")]
    assert cursor.fetchone() is None


def test_a_result_of_many_batches_keeps_its_order(cursor):
    cursor.execute("SELECT value FROM range(100000) ORDER BY value DESC")
    assert cursor.fetch_arrow_table()["value"].to_pylist() == list(reversed(range(100000)))


def test_wide_rows_are_cut_into_messages_that_the_driver_accepts(cursor):
    # One batch of these rows is 40 MB, and the driver takes 16 MiB.
    cursor.execute("SELECT repeat('x', 10000) || CAST(value AS TEXT) AS wide FROM range(4000) ORDER BY value")
    assert [text[10000:] for (text,) in cursor.fetchall()] == [str(n) for n in range(4000)]


def test_a_result_goes_to_pandas(cursor):
    frame = cursor.execute(PEOPLE).fetch_df()
    assert frame.fillna({"name": "?"}).to_dict("list") == {
        "id": [1, 2],
        "name": ["Ada", "?"],
        "price": [Decimal("1.50"), Decimal("2.25")],
    }


def test_a_result_goes_to_polars(cursor):
    expected = [(1, "Ada", Decimal("1.50")), (2, None, Decimal("2.25"))]
    assert cursor.execute(PEOPLE).fetch_polars().rows() == expected
    assert pl.read_database(PEOPLE, cursor.connection).rows() == expected


def test_a_change_needs_no_fetch_and_gives_its_row_count(cursor, admin, name):
    cursor.execute(f"CREATE TABLE {name} (id INT, n INT)")
    for sql, count in [
        (f"INSERT INTO {name} VALUES (1, 10), (2, 20), (3, 30)", 3),
        (f"UPDATE {name} SET n = n + 1 WHERE id > 1", 2),
        (f"DELETE FROM {name} WHERE id = 3", 1),
        (f"DELETE FROM {name} WHERE id = 9", 0),
        (f"MERGE INTO {name} t USING (SELECT 4 AS id, 40 AS n) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *", 1),
    ]:
        assert cursor.execute(sql).rowcount == count, sql
    assert admin.rows(f"FROM {name} ORDER BY id") == [(1, 10), (2, 21), (4, 40)]


def test_fetching_a_change_does_not_repeat_it(cursor, admin, name):
    admin.update(f"CREATE TABLE {name} (id INT)")
    assert cursor.execute(f"INSERT INTO {name} VALUES (1)").fetchall() == []
    assert admin.rows(f"FROM {name}") == [(1,)]


def test_execute_update_gives_the_row_count(cursor, name):
    cursor.adbc_statement.set_sql_query(f"CREATE TABLE {name} AS FROM range(5)")
    assert cursor.adbc_statement.execute_update() == 5


def test_the_schema_of_a_query_is_known_without_running_it(cursor):
    assert cursor.adbc_execute_schema("SELECT 1 / value AS n FROM range(1)") == pa.schema({"n": pa.int64()})


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("SELEC 1", ["syntax", "1:1"]),
        ("SELECT 1,\n  valeu FROM range(1)", ["unknown column `valeu`", "2:3", "did you mean `value`?"]),
        ("SELECT * FROM nowhere", ["unknown table `nowhere`"]),
        ("SELECT 1 / (value - 50000) FROM range(100000)", ["Divide by zero"]),
        ("SELECT 'ž' AS a, čárka", ["unknown column `čárka`"]),
    ],
)
def test_an_error_names_its_cause_and_leaves_the_connection_usable(cursor, sql, says):
    with pytest.raises(dbapi.ProgrammingError) as caught:
        cursor.execute(sql).fetchall()
    assert caught.value.status_code == AdbcStatusCode.INVALID_ARGUMENT
    for text in says:
        assert text in str(caught.value)
    assert cursor.execute("SELECT 42").fetchall() == [(42,)]


def test_a_connection_with_the_default_settings_learns_that_there_are_no_transactions(server):
    with pytest.warns(Warning, match="Cannot disable autocommit"):
        connection = dbapi.connect(server.url, {"adbc.flight.sql.authorization_header": f"Bearer {ADMIN_KEY}"})
    with connection, connection.cursor() as cursor:
        assert cursor.execute("SELECT 42").fetchall() == [(42,)]


def test_concurrent_writers_lose_no_update(server, admin, name):
    admin.update(f"CREATE TABLE {name} AS SELECT 0 AS n")

    def count_up(_):
        with server.adbc() as connection, connection.cursor() as cursor:
            return [cursor.execute(f"UPDATE {name} SET n = n + 1").rowcount for _ in range(2)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(count_up, range(6))) == [[1, 1]] * 6
    assert admin.rows(f"FROM {name}") == [(12,)]


def test_large_rows_among_small_ones_fit_the_drivers_message_limit(cursor):
    cursor.execute("SELECT repeat('x', CASE WHEN value < 8 THEN 3000000 ELSE 1 END) FROM range(8000)")
    assert [len(text) for (text,) in cursor.fetchall()] == [3_000_000] * 8 + [1] * 7992


def test_large_lists_among_small_ones_fit_it_too(cursor):
    cursor.execute("SELECT [repeat('x', CASE WHEN value < 8 THEN 3000000 ELSE 1 END)] FROM range(8000)")
    assert [len(texts[0]) for (texts,) in cursor.fetchall()] == [3_000_000] * 8 + [1] * 7992
