"""The metadata commands of Flight SQL, each followed by DoGet on its ticket."""

import pyarrow as pa
import pytest
from protobuf_wire import pack
from raw_client import read_schema, rows

FOREIGN_KEY = (
    *("pk_db_schema_name", "pk_table_name", "pk_column_name"),
    *("fk_db_schema_name", "fk_table_name", "fk_column_name"),
    "key_sequence",
)
TOTALS_TO_CUSTOMERS = [("public", "customers", "id", "sales", "totals", "customer", 1)]


@pytest.fixture
def ask(shop):
    return lambda command, fields=None: shop.admin.fetch(pack(f"CommandGet{command}", fields))


def text(name: str, nullable: bool = False) -> pa.Field:
    return pa.field(name, pa.string(), nullable)


# Drivers compare these with the schemas of FlightSql.proto.
STANDARD_SCHEMAS = {
    "Catalogs": [text("catalog_name")],
    "DbSchemas": [text("catalog_name", True), text("db_schema_name")],
    "Tables": [text("catalog_name", True), text("db_schema_name", True), text("table_name"), text("table_type")],
    "TableTypes": [text("table_type")],
    "PrimaryKeys": [
        text("catalog_name", True),
        text("db_schema_name", True),
        text("table_name"),
        text("column_name"),
        text("key_name", True),
        pa.field("key_sequence", pa.int32(), False),
    ],
} | dict.fromkeys(
    ["ImportedKeys", "ExportedKeys", "CrossReference"],
    (
        *(text("pk_catalog_name", True), text("pk_db_schema_name", True)),
        *(text("pk_table_name"), text("pk_column_name")),
        *(text("fk_catalog_name", True), text("fk_db_schema_name", True)),
        *(text("fk_table_name"), text("fk_column_name")),
        pa.field("key_sequence", pa.int32(), False),
        *(text("fk_key_name", True), text("pk_key_name", True)),
        *(pa.field("update_rule", pa.uint8(), False), pa.field("delete_rule", pa.uint8(), False)),
    ),
)


@pytest.mark.parametrize("command", STANDARD_SCHEMAS)
def test_the_result_has_the_standard_schema(shop, ask, command):
    expected = pa.schema(STANDARD_SCHEMAS[command])
    assert ask(command).schema == expected
    assert shop.admin.schema(pack(f"CommandGet{command}")) == expected


def test_catalogs_and_table_types(ask):
    assert rows(ask("Catalogs")) == [("lineal",)]
    assert rows(ask("TableTypes")) == [("SYSTEM TABLE",), ("TABLE",), ("VIEW",)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["hr", "lineal", "public", "sales"]),
        ({1: "lineal", 2: "%l%"}, ["lineal", "public", "sales"]),
        ({2: "h_"}, ["hr"]),
        ({1: "other"}, []),
    ],
)
def test_schemas(ask, fields, expected):
    assert rows(ask("DbSchemas", fields)) == [("lineal", name) for name in expected]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({2: "sales"}, [("sales", "headcount", "VIEW"), ("sales", "orders", "TABLE"), ("sales", "totals", "TABLE")]),
        ({1: "lineal", 3: "%ers"}, [("public", "customers", "TABLE"), ("sales", "orders", "TABLE")]),
        ({3: "column\\_%", 4: ["VIEW", "SYSTEM TABLE"]}, [("lineal", "column_lineage", "SYSTEM TABLE")]),
        ({2: "hr", 4: ["VIEW"]}, []),
        ({3: "c.stomers"}, []),
        ({1: "other"}, []),
    ],
)
def test_tables(ask, fields, expected):
    assert rows(ask("Tables", fields)) == [("lineal", *table) for table in expected]


def test_the_schema_of_a_table_carries_what_get_columns_shows(ask):
    (encoded,) = ask("Tables", {2: "sales", 3: "orders", 5: True})["table_schema"].to_pylist()
    schema = read_schema(encoded)
    assert [(column.name, column.nullable) for column in schema] == [
        ("day", False),
        ("number", False),
        ("customer", True),
        ("total", True),
    ]
    total = schema.field("total").metadata
    expected = {"TYPE_NAME": b"DECIMAL", "PRECISION": b"10", "SCALE": b"2", "TABLE_NAME": b"orders"}
    assert {key: total[f"ARROW:FLIGHT:SQL:{key}".encode()] for key in expected} == expected


def test_a_broken_view_or_source_does_not_hide_the_other_tables(server):
    server.project.write({"lineal.yaml": "sources:\n  lost: {path: lost.csv}\n"})
    server.project.sql("CREATE TABLE a (n INT); CREATE VIEW v AS FROM a; DROP TABLE a; CREATE TABLE b (n INT)")
    listed = server.admin.fetch(pack("CommandGetTables", {2: "public", 5: True}))
    columns = {name: read_schema(schema).names for name, schema in rows(listed, "table_name", "table_schema")}
    assert columns == {"b": ["n"], "lost": [], "v": ["n"]}


@pytest.mark.parametrize(
    ("schema", "table", "expected"),
    [
        ("public", "customers", [("id", 1)]),
        (None, "customers", [("id", 1)]),
        ("sales", "orders", [("number", 1), ("day", 2)]),
        ("sales", "totals", [("customer", 1)]),
        ("sales", "headcount", []),
        ("sales", "customers", []),
    ],
)
def test_primary_keys(ask, schema, table, expected):
    assert rows(ask("PrimaryKeys", {2: schema, 3: table}), "column_name", "key_sequence") == expected


@pytest.mark.parametrize(
    ("command", "fields", "expected"),
    [
        ("ImportedKeys", {2: "sales", 3: "totals"}, TOTALS_TO_CUSTOMERS),
        ("ImportedKeys", {2: "public", 3: "customers"}, []),
        ("ExportedKeys", {2: "public", 3: "customers"}, TOTALS_TO_CUSTOMERS),
        ("ExportedKeys", {2: "sales", 3: "totals"}, []),
        ("CrossReference", {2: "public", 3: "customers", 5: "sales", 6: "totals"}, TOTALS_TO_CUSTOMERS),
        ("CrossReference", {2: "public", 3: "customers", 5: "sales", 6: "orders"}, []),
    ],
)
def test_a_references_check_is_a_foreign_key(ask, command, fields, expected):
    assert rows(ask(command, fields), *FOREIGN_KEY) == expected


def test_type_info_has_the_jdbc_codes_and_names_that_sql_accepts(shop, ask):
    codes = dict(rows(ask("XdbcTypeInfo"), "type_name", "data_type"))
    expected = {"BIGINT": -5, "DECIMAL": 3, "INTEGER": 4, "DOUBLE": 8, "TEXT": 12, "DATE": 91, "TIMESTAMP": 93}
    assert {name: codes[name] for name in expected} == expected
    casts = ", ".join(f'CAST(NULL AS {name}) AS "{name}"' for name in codes)
    assert shop.admin.query(f"SELECT {casts}").to_pylist() == [dict.fromkeys(codes)]


def test_type_info_of_one_type(ask):
    assert rows(ask("XdbcTypeInfo", {1: -5}), "type_name") == [("BIGINT",)]


def test_sql_info_gives_what_is_asked_for(ask):
    name, read_only, sql, substrait, transactions, cancel, ingest, quote = 0, 3, 4, 5, 8, 9, 10, 504
    expected = {
        name: "Lineal",
        read_only: False,
        sql: True,
        substrait: False,
        transactions: 0,
        cancel: True,
        ingest: True,
        quote: '"',
    }
    assert dict(rows(ask("SqlInfo", {1: list(expected)}))) == expected
    assert expected.items() < dict(rows(ask("SqlInfo"))).items()
