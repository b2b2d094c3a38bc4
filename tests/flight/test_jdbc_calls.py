"""The calls that the JDBC driver makes for statements. It prepares every one."""

import pyarrow as pa
import pytest
from protobuf_wire import pack
from raw_client import ENTRIES, refused, rows, statement


def test_a_plain_query_goes_through_a_prepared_statement(admin):
    prepared = admin.prepare("SELECT CAST(1 AS TEXT) AS one")
    assert prepared.dataset_schema == pa.schema({"one": pa.string()})
    assert prepared.parameter_schema.names == []
    assert admin.schema(prepared.command) == prepared.dataset_schema
    assert admin.fetch(prepared.command) == pa.table({"one": ["1"]})
    admin.release(prepared)


@pytest.mark.parametrize(
    ("sql", "types"),
    [
        ("FROM customers WHERE name = ? AND id > ? AND born < ?", [pa.string(), pa.int32(), pa.date32()]),
        ("FROM customers WHERE name = $2 AND id = $1", [pa.int32(), pa.string()]),
        ("FROM sales.orders WHERE total BETWEEN ? AND ?", [pa.decimal128(10, 2)] * 2),
        ("FROM customers WHERE id IN (?, ?) AND name LIKE ?", [pa.int32(), pa.int32(), pa.string()]),
        ("FROM customers LIMIT ?", [pa.int64()]),
        ("INSERT INTO customers VALUES (?, ?, ?)", [pa.int32(), pa.string(), pa.date32()]),
        ("INSERT INTO customers (name, id) VALUES (?, ?)", [pa.string(), pa.int32()]),
        ("UPDATE customers SET born = ? WHERE id = ?", [pa.date32(), pa.int32()]),
        ("DELETE FROM customers WHERE id = ?", [pa.int32()]),
    ],
)
def test_parameters_have_the_types_of_their_places(shop, sql, types):
    # The driver converts each value to the announced type, and refuses one that does not fit.
    assert shop.admin.prepare(sql).parameter_schema.types == types


def test_each_binding_has_a_handle_of_its_own(shop):
    prepared = shop.admin.prepare("SELECT name FROM customers WHERE id = ?")
    first = shop.admin.bind(prepared, pa.table({"id": pa.array([1], pa.int32())}))
    second = shop.admin.bind(first, pa.table({"id": pa.array([2], pa.int32())}))
    for bound, expected in [(second, "Boris"), (first, "Ada")]:
        table = shop.admin.fetch(bound.command)
        assert table.schema == prepared.dataset_schema
        assert rows(table) == [(expected,)]


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO {0} VALUES (2)",
        "UPDATE {0} SET n = 2",
        "DELETE FROM {0}",
        "TRUNCATE {0}",
        "DROP TABLE {0}",
        "CREATE OR REPLACE TABLE {0} AS SELECT 2 AS n",
        "COPY (FROM {0}) TO '{0}.csv'",
    ],
)
def test_a_change_has_no_columns_and_is_not_run_by_asking_for_them(server, admin, name, sql):
    admin.update(f"CREATE TABLE {name} AS SELECT 1 AS n")
    prepared = admin.prepare(sql.format(name))
    # By this the driver tells an update from a query.
    assert prepared.dataset_schema.names == []
    assert admin.schema(prepared.command).names == []
    assert admin.schema(statement(sql.format(name))).names == []
    assert admin.rows(f"FROM {name}") == [(1,)]
    assert not (server.project.root / f"{name}.csv").exists()


def test_a_prepared_update_counts_its_rows_each_time(admin, name):
    assert admin.update_prepared(admin.prepare(f"CREATE TABLE {name} (n INT)")) == 0
    insert = admin.prepare(f"INSERT INTO {name} VALUES (?)")
    assert admin.update_prepared(insert, pa.table({"n": [1]})) == 1
    assert admin.update_prepared(insert, pa.table({"n": [2, 3]})) == 2
    # For a statement without parameters, the driver sends an empty batch with no columns.
    nothing = pa.Table.from_batches([pa.record_batch([], schema=pa.schema([]))])
    assert admin.update_prepared(admin.prepare(f"DELETE FROM {name} WHERE n < 3"), nothing) == 2
    assert admin.rows(f"FROM {name}") == [(3,)]


def test_a_batch_of_no_rows_changes_nothing(admin, name):
    admin.update(f"CREATE TABLE {name} (n INT)")
    insert = admin.prepare(f"INSERT INTO {name} VALUES (?)")
    assert admin.update_prepared(insert, pa.table({"n": pa.array([], pa.int32())})) == 0
    assert admin.rows(f"FROM {name}") == []


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_change_runs_once_through_each_entry(admin, name, entry):
    admin.update(f"CREATE TABLE {name} (n INT)")
    ENTRIES[entry](admin, f"INSERT INTO {name} VALUES (1)")
    assert admin.rows(f"FROM {name}") == [(1,)]


@pytest.mark.parametrize("entry", ENTRIES)
def test_two_statements_in_a_call_are_refused_before_either_runs(admin, name, entry):
    with refused("INVALID_ARGUMENT", "one statement"):
        ENTRIES[entry](admin, f"CREATE TABLE {name} (n INT); SELECT 1")
    assert admin.rows(f"FROM lineal.tables WHERE table_name = '{name}'") == []


@pytest.mark.parametrize("sql", ["", "-- nothing", "SELECT nothing", "FROM nowhere"])
def test_a_faulty_statement_is_refused_when_it_is_prepared(admin, sql):
    with refused("INVALID_ARGUMENT"):
        admin.prepare(sql)


@pytest.mark.parametrize("handle", [b"", b"\xff" * 9])
def test_a_handle_that_the_server_did_not_give_is_refused(admin, handle):
    with refused("INVALID_ARGUMENT"):
        admin.info(pack("CommandPreparedStatementQuery", {1: handle}))
    with refused("INVALID_ARGUMENT"):
        admin.get(pack("TicketStatementQuery", {1: handle}))


UNSUPPORTED = {
    "begin": lambda client: client.act("BeginTransaction", pack("ActionBeginTransactionRequest")),
    "in a transaction": lambda client: client.info(pack("CommandStatementQuery", {1: "SELECT 1", 2: b"id"})),
    "substrait": lambda client: client.info(pack("CommandStatementSubstraitPlan")),
    "exchange": lambda client: client.ask("DoExchange", b""),
}


@pytest.mark.parametrize("call", UNSUPPORTED)
def test_what_is_not_supported_says_so(admin, call):
    with refused("UNIMPLEMENTED"):
        UNSUPPORTED[call](admin)
