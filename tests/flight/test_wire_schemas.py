"""One schema is announced and streamed, in types that every driver reads."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_client import statement

TEXT = pa.string()
VIEW = "arrow_cast('a', 'Utf8View')"
DICTIONARY = "arrow_cast('a', 'Dictionary(Int32, Utf8)')"

EXPRESSIONS = [
    ("1", pa.int64(), 1),
    ("CAST(1 AS TEXT)", TEXT, "1"),
    (VIEW, TEXT, "a"),
    (DICTIONARY, TEXT, "a"),
    ("arrow_cast('a', 'LargeUtf8')", TEXT, "a"),
    ("arrow_cast(X'ff', 'BinaryView')", pa.binary(), b"\xff"),
    ("arrow_cast(7, 'Dictionary(Int8, Int64)')", pa.int64(), 7),
    ("arrow_cast([1], 'LargeList(Int64)')", pa.list_(pa.int64()), [1]),
    (f"[[{VIEW}]]", pa.list_(pa.list_(TEXT)), [["a"]]),
    (f"[{DICTIONARY}]", pa.list_(TEXT), ["a"]),
    (f"{{v: {VIEW}, d: {DICTIONARY}}}", pa.struct({"v": TEXT, "d": TEXT}), {"v": "a", "d": "a"}),
    (f"[{{v: {VIEW}}}]", pa.list_(pa.struct({"v": TEXT})), [{"v": "a"}]),
    (f"map([{VIEW}], [{VIEW}])", pa.map_(TEXT, TEXT), [("a", "a")]),
    ("NULL", pa.null(), None),
]


@pytest.mark.parametrize(("expression", "kind", "value"), EXPRESSIONS, ids=[case[0] for case in EXPRESSIONS])
def test_every_call_gives_the_same_plain_type(admin, cursor, expression, kind, value):
    expected = pa.schema({"v": kind})
    for condition, values in [("true", [value]), ("false", [])]:
        sql = f"SELECT {expression} AS v WHERE {condition}"
        for table in [admin.query(sql), cursor.execute(sql).fetch_arrow_table()]:
            assert table.schema == expected
            assert table["v"].to_pylist() == values
    assert admin.schema(statement(sql)) == expected
    assert admin.prepare(sql).dataset_schema == expected


@pytest.mark.parametrize(
    ("sql", "types"),
    [
        ("SELECT id, name FROM customers WHERE id > 9", [pa.int32(), TEXT]),
        ("SELECT count(*), max(name) FROM customers", [pa.int64(), TEXT]),
        ("SELECT name FROM customers UNION ALL SELECT NULL", [TEXT]),
        ("SELECT a.id, b.id FROM customers a LEFT JOIN customers b ON a.id = b.id + 1", [pa.int32(), pa.int32()]),
        ("SELECT array_agg(name) FROM customers", [pa.list_(TEXT)]),
        ("SELECT currency FROM rates LIMIT 0", [TEXT]),
    ],
)
def test_columns_are_nullable_whatever_the_plan_knows(shop, sql, types):
    with shop.adbc() as connection, connection.cursor() as cursor:
        schema = cursor.execute(sql).fetch_arrow_table().schema
    assert [(column.type, column.nullable) for column in schema] == [(kind, True) for kind in types]
    assert shop.admin.query(sql).schema == schema


def test_a_parquet_file_with_dictionaries_and_metadata(server, admin):
    table = pa.table({"kind": pa.array(["a", "b", None]).dictionary_encode()}, metadata={"made_by": "pyarrow"})
    pq.write_table(table, server.project.root / "kinds.parquet", row_group_size=1)
    assert admin.query("FROM 'kinds.parquet' ORDER BY kind") == pa.table({"kind": ["a", "b", None]})


@pytest.mark.parametrize("given", ["INSERT INTO {} VALUES (1), (2)", "COPY (FROM range(2)) TO '{}.csv'"])
def test_a_change_announces_its_row_count_and_no_columns(admin, name, given):
    admin.update(f"CREATE TABLE {name} (n INT)")
    info = admin.info(statement(given.format(name)))
    assert (info.schema.names, info.total_records) == ([], 2)
    assert [admin.get(ticket).shape for ticket in info.tickets] == [(0, 0)]
