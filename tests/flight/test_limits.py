"""Each limit gives a refusal that names it, and the server goes on."""

import grpc
import pyarrow as pa
import pytest
from raw_client import ENTRIES, refused
from serving import ENDLESS_ROWS, ENDLESS_WORK


@pytest.fixture(scope="module")
def small(new_project):
    with new_project().serve("--max-message-size", "1MB", "--memory-limit", "16MB") as server:
        yield server.admin


@pytest.fixture(scope="module")
def hasty(new_project):
    with new_project().serve("--query-timeout", "1", "--max-queries", "2") as server:
        yield server


def test_a_full_server_refuses_each_way_to_run_a_statement(narrow, name):
    stream = narrow.admin.open(ENDLESS_ROWS.encode())
    try:
        next(stream)
        for entry in ENTRIES.values():
            with refused("RESOURCE_EXHAUSTED", "--max-queries"):
                entry(narrow.admin, f"CREATE TABLE {name} (n INT)")
        with refused("RESOURCE_EXHAUSTED", "--max-queries"):
            narrow.admin.ingest(name, pa.table({"n": [1]}))
    finally:
        stream.cancel()
    narrow.wait_for_room()
    assert narrow.admin.ingest(name, pa.table({"n": [1]})) == 1


def test_one_place_is_enough_for_one_statement_after_another(narrow):
    with narrow.adbc() as connection, connection.cursor() as cursor:
        assert [cursor.execute("SELECT ?", [n]).fetchall() for n in range(20)] == [[(n,)] for n in range(20)]


@pytest.mark.parametrize(
    "send",
    [
        lambda client, text: client.query(f"SELECT length('{text}')").num_rows,
        lambda client, text: client.ingest("wide", pa.table({"text": [text]}), "replace"),
    ],
    ids=["statement", "ingest"],
)
def test_message_size(small, send):
    with pytest.raises(grpc.RpcError) as caught:
        send(small, "x" * 1_100_000)
    assert caught.value.code().name in ("OUT_OF_RANGE", "RESOURCE_EXHAUSTED")
    assert "1048576" in caught.value.details() or "--max-message-size" in caught.value.details()
    assert send(small, "x" * 400_000) == 1


def test_a_result_may_be_larger_than_a_message(small):
    assert small.column("SELECT repeat('x', 1000) FROM range(5000)") == ["x" * 1000] * 5000


def test_memory(small):
    with refused("RESOURCE_EXHAUSTED", "--memory-limit"):
        small.query("SELECT cardinality(array_agg(value)) FROM range(20000000)")
    assert small.rows("SELECT cardinality(array_agg(value)) FROM range(100000)") == [(100000,)]


def test_time_ends_a_query_and_a_change(hasty):
    query = hasty.admin.open(ENDLESS_WORK.encode())
    with refused("DEADLINE_EXCEEDED", "--query-timeout"):
        hasty.admin.update(f"CREATE TABLE late AS {ENDLESS_WORK}")
    with refused("DEADLINE_EXCEEDED", "--query-timeout"):
        list(query)
    hasty.wait_until_idle()
    assert hasty.project.sql("SELECT count(*) AS n FROM lineal.tables") == "n\n0\n"


def test_time_frees_a_query_whose_reader_has_stalled(hasty):
    streams = [hasty.admin.open(ENDLESS_ROWS.encode()) for _ in range(2)]
    for stream in streams:
        next(stream)
    hasty.wait_for_room()
    with refused("DEADLINE_EXCEEDED", "--query-timeout"):
        for _ in streams[0]:
            pass
    streams[1].cancel()


@pytest.mark.parametrize(
    "sql",
    ["SELECT 1" + " + 1" * 5000, "SELECT " + "(" * 5000 + "1" + ")" * 5000, "SELECT 1" + " UNION SELECT 1" * 2000],
    ids=["operators", "brackets", "unions"],
)
def test_a_statement_that_would_overflow_the_stack_is_refused(admin, sql):
    # The message must also fit in a header, which a quoted statement would not.
    for entry in ENTRIES.values():
        with refused("INVALID_ARGUMENT"):
            entry(admin, sql)
    assert admin.rows("SELECT 42") == [(42,)]


def test_an_error_about_a_huge_value_still_arrives(admin):
    with refused("INVALID_ARGUMENT", "žžž"):
        admin.query("SELECT CAST(repeat('ž', 100000 + value) AS INT) FROM range(1)")


@pytest.mark.parametrize("flag", ["--max-queries", "--query-timeout", "--max-message-size"])
def test_a_limit_must_be_a_number(project, flag):
    assert flag in project.run("serve", "--flight", "127.0.0.1:0", flag, "many", status=2).stderr


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT repeat('ab', 1000000000)",
        "SELECT lpad('', 2000000000)",
        "SELECT rpad(CAST(value AS TEXT), 1000000) FROM range(8192)",
        "SELECT array_repeat(1, 10000000000)",
        "SELECT array_resize([1], 10000000000)",
        "SELECT range(10000000000)",
        "SELECT generate_series(10000000000, 1, -1)",
        "SELECT range(TIMESTAMP '2000-01-01', TIMESTAMP '2100-01-01', INTERVAL '1 second')",
    ],
)
def test_a_value_that_would_fill_the_memory_is_refused(admin, sql):
    with refused("RESOURCE_EXHAUSTED", "the limit on a server"):
        admin.query(sql)


def test_bounded_functions_mean_what_they_do_at_the_command_line(server, admin):
    sql = """SELECT string_agg(lpad(CAST(value AS TEXT), 2, '0'), repeat('-', 2) ORDER BY value) AS a,
             max(cardinality(range(value))) AS b,
             cardinality(range(DATE '2026-01-01', DATE '2026-01-04', INTERVAL '1 day')) AS c
             FROM range(3)"""
    assert admin.rows(sql) == [("00--01--02", 2, 3)]
    assert server.project.sql(sql) == "a,b,c\n00--01--02,2,3\n"


def test_verify_compares_what_bounded_functions_make(admin, name):
    admin.update(f"CREATE TABLE {name}_in AS SELECT 'a' AS code")
    admin.update(f"CREATE TRANSFORM {name} AS SELECT 1 AS id, lpad(code, 2, '0') AS code FROM {name}_in")
    admin.query(f"RUN TRANSFORM {name}")
    admin.update(f"UPDATE {name}_in SET code = 'b'")
    assert admin.rows(f"VERIFY TRANSFORM {name}") == [("extra", 1, "0a"), ("missing", 1, "0b")]


def test_a_long_sum_within_the_limit_is_answered(admin):
    assert admin.column("SELECT value" + " + 2 - 1" * 200 + " FROM range(2)") == [200, 201]
    with refused("INVALID_ARGUMENT", "overflow"):
        admin.query("SELECT value + 9223372036854775807 - 5 FROM range(2)")


def test_a_statement_past_its_size_is_refused(admin):
    with refused("INVALID_ARGUMENT", "8 MiB"):
        admin.query("SELECT 1" + ",1" * 5_000_000)


@pytest.mark.parametrize(
    "condition", ["ON a.value % 2 = b.value % 2 AND a.value + b.value < 0", "ON a.value + b.value < 0", "ON true"]
)
def test_the_time_limit_stops_a_join(hasty, condition):
    hasty.wait_for_room()
    with refused("DEADLINE_EXCEEDED"):
        hasty.admin.query(f"SELECT max(a.value - b.value) FROM range(500000) a JOIN range(500000) b {condition}")
    hasty.wait_until_idle()


@pytest.mark.parametrize("call", ["array_agg(value)", "string_agg(CAST(value AS TEXT), ',')"])
def test_a_window_that_would_fill_the_memory_is_refused(admin, call):
    with refused("RESOURCE_EXHAUSTED", "one window"):
        admin.query(f"SELECT {call} OVER () FROM range(50000)")


def test_small_windows_are_collected(admin):
    sql = """SELECT array_agg(value) OVER (ORDER BY value ROWS 1 PRECEDING),
             string_agg(CAST(value AS TEXT), '-') OVER ()
             FROM range(3)"""
    assert admin.rows(sql) == [([0], "0-1-2"), ([0, 1], "0-1-2"), ([1, 2], "0-1-2")]
