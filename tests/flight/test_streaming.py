"""Back-pressure, cancellation, and clients that go away."""

import subprocess
import sys
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Event

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from raw_client import Client, descriptor, ingestion, read_table, refused, statement, upload
from serving import ADMIN_KEY, ENDLESS_ROWS, ENDLESS_WORK, bearer, eventually

CANCELLED, CANCELLING = 1, 2


def start(client, sql):
    """The query holds its place once its first message has come."""
    info = client.info(statement(sql))
    stream = client.open(*info.tickets)
    next(stream)
    return info, stream


def start_work(server):
    """A query that has no row to send, so that no failed write can tell the server that its client has left."""
    info = server.admin.info(statement(ENDLESS_WORK))
    stream = server.admin.open(*info.tickets)
    server.wait_until_working()
    return info, stream


def assert_freed(server):
    server.wait_for_room()
    server.wait_until_idle()
    assert server.admin.rows("SELECT 42") == [(42,)]


@contextmanager
def client_process(server, code: str):
    """Runs the code in a process of its own, and kills that at the end of the block."""
    script = (
        "import sys; from raw_client import *\n"
        f"client = Client.connect({server.address!r}, {ADMIN_KEY!r})\n"
        "def pause(): print('ready', flush=True); sys.stdin.read()\n"
        f"{code}"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        try:
            assert child.stdout.readline() == b"ready\n"
            yield
        finally:
            child.kill()


def test_a_query_waits_for_its_reader_and_then_goes_on(narrow):
    stream = narrow.admin.open(ENDLESS_ROWS.encode())
    first = list(islice(stream, 2))
    # Without back-pressure this query would work for days.
    narrow.wait_until_idle()
    assert narrow.is_full()
    values = read_table([*first, *islice(stream, 300)])["value"].to_numpy()
    stream.cancel()
    assert len(values) > 300
    assert (values == range(len(values))).all()


def test_a_reader_that_stalls_does_not_hold_up_its_connection(admin):
    _, stream = start(admin, ENDLESS_ROWS)
    next(stream)
    assert admin.rows("SELECT 42") == [(42,)]
    stream.cancel()


def test_a_dropped_stream_frees_its_query(narrow):
    _, stream = start_work(narrow)
    assert narrow.is_full()
    stream.cancel()
    assert_freed(narrow)


def test_a_killed_client_frees_its_query(narrow):
    with client_process(narrow, f"stream = client.open({ENDLESS_WORK.encode()!r}); pause()"):
        narrow.wait_until_working()
        assert narrow.is_full()
    assert_freed(narrow)


def test_pyarrow_cancels_a_stream(narrow):
    with narrow.flight() as client:
        reader = client.do_get(flight.Ticket(ENDLESS_ROWS), bearer())
        assert reader.read_chunk().data["value"][0].as_py() == 0
        reader.cancel()
        assert_freed(narrow)


def test_adbc_cancels_a_query(narrow):
    with narrow.adbc() as connection, connection.cursor() as cursor:
        assert cursor.execute(ENDLESS_ROWS).fetchone() == (0,)
        cursor.adbc_cancel()
        with pytest.raises((dbapi.Error, OSError), match=r"(?i)cancel"):
            cursor.fetch_arrow_table()
        assert_freed(narrow)
        assert cursor.execute("SELECT 42").fetchall() == [(42,)]


def test_closing_an_adbc_cursor_frees_its_query(narrow):
    with narrow.adbc() as connection:
        with connection.cursor() as cursor:
            assert cursor.execute(ENDLESS_ROWS).fetchone() == (0,)
        assert_freed(narrow)


@pytest.mark.parametrize("action", [Client.cancel, Client.cancel_query])
def test_an_action_cancels_a_running_query(narrow, action):
    info, stream = start_work(narrow)
    assert action(narrow.admin, info) in (CANCELLED, CANCELLING)
    with refused("CANCELLED"):
        list(stream)
    assert_freed(narrow)


def test_cancelling_frees_a_query_whose_reader_has_stalled(narrow):
    info, stream = start(narrow.admin, ENDLESS_ROWS)
    narrow.wait_until_idle()
    assert narrow.admin.cancel(info) in (CANCELLED, CANCELLING)
    assert_freed(narrow)
    with refused("CANCELLED"):
        list(stream)


def test_cancelling_stops_one_run_of_a_query_and_not_its_twin(admin):
    info, stream = start(admin, ENDLESS_ROWS)
    _, twin_stream = start(admin, ENDLESS_ROWS)
    admin.cancel(info)
    with refused("CANCELLED"):
        list(stream)
    # More than the buffers between the two ends hold.
    assert sum(1 for _ in islice(twin_stream, 500)) == 500
    twin_stream.cancel()


def test_an_error_after_the_first_rows_ends_the_stream_and_frees_the_query(narrow):
    _, stream = start(narrow.admin, "SELECT 1 / (value - 100000) FROM range(200000)")
    with refused("INVALID_ARGUMENT", "Divide by zero"):
        list(stream)
    assert narrow.admin.rows("SELECT 42") == [(42,)]


def test_results_that_are_never_fetched_take_no_place(narrow):
    narrow.admin.info(statement(ENDLESS_WORK))
    narrow.admin.prepare(ENDLESS_WORK)
    assert not narrow.is_full()


def test_a_change_whose_client_leaves_is_stopped(narrow, name):
    call = narrow.admin.call("GetFlightInfo", [descriptor(statement(f"CREATE TABLE {name} AS {ENDLESS_WORK}"))])
    narrow.wait_until_working()
    assert narrow.is_full()
    call.cancel()
    assert_freed(narrow)
    assert narrow.admin.rows(f"FROM lineal.tables WHERE table_name = '{name}'") == []


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_load_that_is_cancelled_commits_nothing(narrow, name, mode):
    narrow.admin.update(f"CREATE TABLE {name} AS SELECT 7 AS n")
    sent, over = Event(), Event()

    def messages():
        yield from upload(ingestion(name, mode), pa.table({"n": range(1000)}))
        sent.set()
        over.wait()

    try:
        call = narrow.admin.call("DoPut", messages())
        eventually(sent.is_set, "the rows to be sent")
        narrow.wait_until_idle()
        assert narrow.is_full()
        call.cancel()
    finally:
        over.set()
    narrow.wait_for_room()
    narrow.wait_until_idle()
    assert narrow.admin.rows(f"SELECT count(*), max(n) FROM {name}") == [(1, 7)]


def test_a_load_whose_client_is_killed_commits_nothing(narrow, name):
    code = f"""
def messages():
    yield from upload(ingestion({name!r}, 'create'), pa.table({{'n': range(1000)}}))
    pause()
list(client.call('DoPut', messages()))
"""
    with client_process(narrow, code):
        narrow.wait_until_idle()
        assert narrow.is_full()
    assert_freed(narrow)
    assert narrow.admin.rows(f"FROM lineal.tables WHERE table_name = '{name}'") == []
