"""pyarrow.flight, which knows nothing of Flight SQL."""

from datetime import date

import pyarrow as pa
import pytest
from pyarrow import flight
from raw_client import rows
from serving import bearer

CUSTOMERS = [(1, "Ada", date(1815, 12, 10)), (2, "Boris", None)]


@pytest.fixture(scope="module")
def client(shop):
    with shop.flight() as client:
        yield client


def fetch(client, info) -> list[tuple]:
    (endpoint,) = info.endpoints
    table = client.do_get(endpoint.ticket, bearer()).read_all()
    assert table.schema.equals(info.schema, check_metadata=True)
    return rows(table)


def test_each_listed_table_can_be_fetched(client):
    listed = {b".".join(info.descriptor.path).decode(): info for info in client.list_flights(options=bearer())}
    counts = {name: len(fetch(client, info)) for name, info in listed.items() if not name.startswith("lineal.")}
    assert counts == {
        "hr.payroll": 1,
        "hr.salaries": 2,
        "public.customers": 2,
        "public.rates": 1,
        "sales.headcount": 1,
        "sales.orders": 3,
        "sales.totals": 2,
    }


@pytest.mark.parametrize("path", ["customers", "public/customers", "lineal/public/customers"])
def test_a_path_names_a_table(client, path):
    descriptor = flight.FlightDescriptor.for_path(*path.split("/"))
    info = client.get_flight_info(descriptor, bearer())
    assert sorted(fetch(client, info)) == CUSTOMERS
    assert client.get_schema(descriptor, bearer()).schema == info.schema


@pytest.mark.parametrize(
    "path", [["nothing"], ["customers WHERE id = 1"], ['customers" --'], ["other", "public", "customers"], list("abcd")]
)
def test_a_path_that_names_no_table_is_refused(client, path):
    with pytest.raises(pa.ArrowInvalid, match=r"unknown|path"):
        client.get_flight_info(flight.FlightDescriptor.for_path(*path), bearer())


def test_sql_as_the_command(client):
    descriptor = flight.FlightDescriptor.for_command("SELECT name FROM customers WHERE id = 2")
    assert fetch(client, client.get_flight_info(descriptor, bearer())) == [("Boris",)]
    assert client.get_schema(descriptor, bearer()).schema == pa.schema({"name": pa.string()})


# A line feed is also the first byte of every Flight SQL message.
@pytest.mark.parametrize("sql", ["FROM customers ORDER BY id", "\n    FROM customers\n    ORDER BY id;\n"])
def test_sql_as_the_ticket(client, sql):
    assert rows(client.do_get(flight.Ticket(sql), bearer()).read_all()) == CUSTOMERS


@pytest.mark.parametrize("ticket", [b"", b"\xff\x00\xfe", b"SELEC 1"])
def test_a_ticket_that_is_no_sql_is_refused(client, ticket):
    with pytest.raises(pa.ArrowInvalid):
        client.do_get(flight.Ticket(ticket), bearer()).read_all()


def test_the_actions_are_listed(client):
    names = {action.type for action in client.list_actions(bearer())}
    assert {"CreatePreparedStatement", "ClosePreparedStatement", "CancelFlightInfo", "CancelQuery"} <= names


def test_a_table_with_an_awkward_name_is_listed_and_fetched(server):
    server.admin.update('CREATE TABLE "Big ""Sale""" AS SELECT 1 AS n')
    with server.flight() as client:
        (info,) = (info for info in client.list_flights(options=bearer()) if info.descriptor.path[0] == b"public")
        assert info.descriptor.path == [b"public", b'Big "Sale"']
        assert fetch(client, info) == [(1,)]
        assert fetch(client, client.get_flight_info(info.descriptor, bearer())) == [(1,)]
