"""The catalog, as ADBC presents it."""

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi


@pytest.fixture(scope="module")
def connection(shop):
    with shop.adbc() as connection:
        yield connection


def schemas(connection, **filters) -> dict[str, list]:
    (catalog,) = connection.adbc_get_objects(**filters).read_all().to_pylist()
    assert catalog["catalog_name"] == "lineal"
    return {schema["db_schema_name"]: schema["db_schema_tables"] for schema in catalog["catalog_db_schemas"]}


def tables(connection, **filters) -> dict[str, str]:
    return {
        f"{schema}.{table['table_name']}": table["table_type"]
        for schema, found in schemas(connection, **filters).items()
        for table in found
    }


def test_get_info_names_the_server(connection, shop):
    info = connection.adbc_get_info()
    assert info["vendor_name"] == "Lineal"
    assert info["vendor_version"] == shop.project.run("--version").stdout.split()[1]


def test_table_types(connection):
    assert sorted(connection.adbc_get_table_types()) == ["SYSTEM TABLE", "TABLE", "VIEW"]


def test_get_objects_lists_the_schemas(connection):
    assert list(schemas(connection, depth="db_schemas")) == ["hr", "lineal", "public", "sales"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"db_schema_filter": "sal%"}, {"sales.headcount": "VIEW", "sales.orders": "TABLE", "sales.totals": "TABLE"}),
        ({"table_name_filter": "r___"}, {"lineal.runs": "SYSTEM TABLE"}),
        ({"db_schema_filter": "sales", "table_types_filter": ["VIEW"]}, {"sales.headcount": "VIEW"}),
        ({"table_name_filter": "nothing"}, {}),
    ],
)
def test_get_objects_filters_the_tables(connection, filters, expected):
    assert tables(connection, depth="tables", **filters) == expected


def test_get_objects_describes_the_columns(connection):
    (table,) = schemas(connection, table_name_filter="customers")["public"]
    keys = ["ordinal_position", "column_name", "xdbc_type_name"]
    assert [[column[key] for key in keys] for column in table["table_columns"]] == [
        [1, "id", "INTEGER"],
        [2, "name", "TEXT"],
        [3, "born", "DATE"],
    ]


def test_every_table_that_get_objects_lists_can_be_read_by_its_full_name(connection, shop):
    listed = {
        f"lineal.{schema}.{table['table_name']}": [column["column_name"] for column in table["table_columns"]]
        for schema, found in schemas(connection).items()
        for table in found
    }
    assert {"lineal.public.rates", "lineal.sales.headcount", "lineal.lineal.runs"} <= listed.keys()
    assert {name: shop.admin.query(f"FROM {name}").column_names for name in listed} == listed


def test_the_schema_of_a_table(connection):
    assert connection.adbc_get_table_schema("customers") == pa.schema(
        [pa.field("id", pa.int32(), False), pa.field("name", pa.string(), False), pa.field("born", pa.date32())]
    )
    orders = connection.adbc_get_table_schema("orders", db_schema_filter="sales")
    assert orders.types == [pa.date32(), pa.int32(), pa.int32(), pa.decimal128(10, 2)]


def test_an_unknown_table_has_no_schema(connection):
    with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        connection.adbc_get_table_schema("nothing")
