"""Bulk loading."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from raw_client import rows

OLD = pa.table({"id": [1], "note": ["old"]})
NEW = pa.table({"id": [2, 3], "note": ["new", None]})


@pytest.mark.parametrize("mode", ["create", "replace", "create_append"])
def test_an_absent_table_is_made(cursor, admin, name, mode):
    assert cursor.adbc_ingest(name, NEW, mode) == 2
    assert admin.query(f"FROM {name} ORDER BY id") == NEW


@pytest.mark.parametrize("mode", ["append", "create_append"])
def test_rows_are_appended(cursor, admin, name, mode):
    cursor.adbc_ingest(name, OLD)
    assert cursor.adbc_ingest(name, NEW, mode) == 2
    assert admin.rows(f"FROM {name} ORDER BY id") == [(1, "old"), (2, "new"), (3, None)]


def test_replace_takes_the_new_columns_and_keeps_the_old_version(cursor, admin, name):
    cursor.adbc_ingest(name, OLD)
    assert cursor.adbc_ingest(name, pa.table({"x": [0.5]}), "replace") == 1
    assert admin.query(f"FROM {name}").to_pydict() == {"x": [0.5]}
    assert admin.query(f"FROM {name} VERSION AS OF 1") == OLD


def test_create_refuses_a_table_that_exists(cursor, admin, name):
    cursor.adbc_ingest(name, OLD)
    with pytest.raises(dbapi.Error, match=f"`{name}`.*exists"):
        cursor.adbc_ingest(name, NEW, "create")
    assert admin.query(f"FROM {name}") == OLD


def test_append_refuses_a_table_that_is_absent(cursor, name):
    with pytest.raises(dbapi.Error, match=f"unknown table `{name}`"):
        cursor.adbc_ingest(name, NEW, "append")


def test_append_matches_columns_by_name_and_casts_them(cursor, admin, name):
    admin.update(f"CREATE TABLE {name} (id INT, price DECIMAL(6, 2), origin TEXT DEFAULT 'load', note TEXT)")
    cursor.adbc_ingest(name, pa.table({"price": [1.5], "id": [7]}), "append")
    assert admin.rows(f"FROM {name}") == [(7, Decimal("1.50"), "load", None)]


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        ({"id": [2, 1]}, "unique key twice: id = 1"),
        ({"id": [2, None]}, "`id`"),
        ({"id": [2, 2**40]}, "`id`"),
        ({"id": [2, 3], "extra": [0, 0]}, "`extra`"),
    ],
)
def test_an_append_with_a_bad_last_batch_adds_nothing(cursor, admin, name, columns, says):
    admin.update(f"CREATE TABLE {name} (id INT PRIMARY KEY)")
    admin.update(f"INSERT INTO {name} VALUES (1)")
    with pytest.raises(dbapi.ProgrammingError, match=says):
        cursor.adbc_ingest(name, pa.table(columns).to_reader(max_chunksize=1), "append")
    assert admin.rows(f"FROM {name}") == [(1,)]


def test_many_batches_are_one_commit(cursor, admin, name):
    assert cursor.adbc_ingest(name, pa.table({"n": range(100000)}).to_reader(max_chunksize=1000)) == 100000
    assert admin.rows(f"SELECT count(*), sum(n) FROM {name}") == [(100000, 4999950000)]
    assert admin.rows(f"SELECT version, rows FROM lineal.versions WHERE table_name = '{name}'") == [(1, 100000)]


def test_a_batch_may_exceed_the_default_message_size_of_grpc(cursor, admin, name):
    assert cursor.adbc_ingest(name, pa.table({"wide": ["x" * 6_000_000]})) == 1
    assert admin.rows(f"SELECT octet_length(wide) FROM {name}") == [(6_000_000,)]


def test_no_rows_make_an_empty_table(admin, name):
    # Not through ADBC, which sends not even its command when there are no rows.
    assert admin.ingest(name, NEW.schema.empty_table()) == 0
    assert admin.query(f"FROM {name}") == NEW.schema.empty_table()


def test_the_schema_and_the_catalog_are_honoured(cursor, admin, name):
    admin.update("CREATE SCHEMA staging")
    cursor.adbc_ingest(name, NEW, catalog_name="lineal", db_schema_name="staging")
    assert admin.rows(f"SELECT schema_name, rows FROM lineal.tables WHERE table_name = '{name}'") == [("staging", 2)]
    with pytest.raises(dbapi.Error, match="elsewhere"):
        cursor.adbc_ingest(name, NEW, catalog_name="elsewhere")


def test_names_are_taken_as_they_are_spelled(cursor, admin):
    table = pa.table({"Unit Price": [1], 'a"b': [2], "select": [3], "a.b": [4]})
    cursor.adbc_ingest('Big "Sale"', table)
    cursor.adbc_ingest('Big "Sale"', table, "append")
    assert admin.query('FROM "Big ""Sale"""') == pa.concat_tables([table, table])


def test_a_temporary_table_is_refused(cursor, name):
    with pytest.raises(dbapi.NotSupportedError, match="temporary"):
        cursor.adbc_ingest(name, NEW, temporary=True)


def test_from_pandas(cursor, admin, name):
    frame = pd.DataFrame(
        {
            "id": pd.array([1, None], dtype="Int64"),
            "text": ["a", None],
            "kind": pd.Categorical(["x", "y"]),
            "at": pd.to_datetime(["2026-01-01 12:00", None]).as_unit("ns"),
            "zoned": pd.to_datetime(["2026-01-01 12:00", None]).tz_localize("Europe/Prague"),
        }
    )
    assert cursor.adbc_ingest(name, frame) == 2
    assert admin.rows(f"FROM {name} ORDER BY id") == [
        (1, "a", "x", datetime(2026, 1, 1, 12), datetime(2026, 1, 1, 11, tzinfo=UTC)),
        (None, None, "y", None, None),
    ]


def test_from_polars(cursor, admin, name):
    frame = pl.DataFrame(
        {
            "id": pl.Series([1, 2], dtype=pl.UInt32),
            "text": ["longer than twelve bytes", None],
            "kind": pl.Series(["x", "y"], dtype=pl.Categorical),
            "day": [date(1500, 1, 1), None],
            "price": [Decimal("1.50"), None],
            "tags": [["a", "b"], []],
            "point": [{"x": 1, "label": "p"}, None],
        }
    )
    assert cursor.adbc_ingest(name, frame) == 2
    assert admin.rows(f"FROM {name} ORDER BY id") == frame.rows()


@pytest.mark.parametrize(
    ("values", "sent", "returned"),
    [
        (["a", None], pa.large_string(), pa.string()),
        (["longer than twelve bytes", None], pa.string_view(), pa.string()),
        ([b"\xff", None], pa.large_binary(), pa.binary()),
        (["a", None, "a"], pa.dictionary(pa.int8(), pa.string()), pa.string()),
        ([["a"], None], pa.large_list(pa.large_string()), pa.list_(pa.string())),
        ([2**64 - 1], pa.uint64(), pa.uint64()),
        ([[("k", 1)], None], pa.map_(pa.string(), pa.int64()), pa.map_(pa.string(), pa.int64())),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_other_layouts_keep_their_values(cursor, admin, name, values, sent, returned):
    cursor.adbc_ingest(name, pa.table({"id": range(len(values)), "v": pa.array(values, sent)}))
    stored = admin.query(f"SELECT v FROM {name} ORDER BY id")
    assert stored.schema.types == [returned]
    assert stored["v"].to_pylist() == values


def test_each_batch_may_bring_its_own_dictionary(cursor, admin, name):
    batches = [pa.record_batch({"kind": pa.array([text]).dictionary_encode()}) for text in "abc"]
    cursor.adbc_ingest(name, pa.Table.from_batches(batches))
    assert rows(admin.query(f"FROM {name} ORDER BY kind")) == [("a",), ("b",), ("c",)]


def test_a_source_that_fails_part_way_commits_nothing(server, admin, name):
    def batches():
        yield from NEW.to_batches()
        raise OSError("the source broke")

    admin.ingest(name, OLD)
    with server.adbc() as connection, connection.cursor() as cursor, pytest.raises(dbapi.Error, match="source broke"):
        cursor.adbc_ingest(name, pa.RecordBatchReader.from_batches(NEW.schema, batches()), "append")
    # Writers of a table take turns, so the broken load is over once this one is.
    admin.ingest(name, OLD, "append")
    assert admin.rows(f"FROM {name}") == [(1, "old"), (1, "old")]
