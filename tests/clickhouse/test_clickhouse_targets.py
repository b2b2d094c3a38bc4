"""Transforms whose table is in ClickHouse."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from clickhouse_loads import FIRST, MODES, feed, load, target
from clickhouse_servers import on_both, on_chdb, sql_of

INCREMENTAL = [mode for mode in MODES if mode != "table"]


@on_both
def test_a_full_refresh_has_two_rows_then_three_then_none(project, server):
    server.execute("DROP DATABASE d")
    target(project, "table")
    for rows in (FIRST, [*FIRST, (3, 5, "c")], []):
        assert load(project, rows) == len(rows)
        assert (server.contents(), server.tables()) == (rows, {"t": "MergeTree"})


@on_both
def test_a_full_refresh_keeps_a_definition_that_still_fits(project, server):
    server.create("id Int64, ts Int64, v String", "(9, 9, 'old')", "MergeTree PARTITION BY ts ORDER BY id")
    definition = server.execute("SHOW CREATE TABLE d.t")
    target(project, "table")
    load(project, FIRST)
    assert (server.contents(), server.execute("SHOW CREATE TABLE d.t")) == (FIRST, definition)
    target(project, "table", "SELECT v, id * 1.5 AS half FROM {rows}")
    project.run("run")
    assert (list(server.types()), server.contents()) == (["v", "half"], [("a", 1.5), ("b", 3)])


@on_chdb
def test_a_current_server_exchanges_the_tables_in_one_step(project, server, proxy):
    def watch(request):
        reply = proxy.forward(request)
        seen.append(server.contents())
        return reply

    target(project, "table")
    load(project, FIRST)
    seen, proxy.answer = [], watch
    load(project, FIRST[:1])
    assert any(sql_of(request).startswith("EXCHANGE TABLES") for request in proxy.requests)
    assert set(map(tuple, seen)) == {tuple(FIRST), tuple(FIRST[:1])}


@on_both
@pytest.mark.parametrize("mode", INCREMENTAL)
def test_a_repeat_adds_none_and_a_tie_with_a_higher_key_is_loaded(project, server, mode):
    target(project, mode, "SELECT id, CAST('2026-01-01 00:00:0' || ts AS TIMESTAMP) AS ts, v FROM {rows}")
    assert [load(project, FIRST), load(project, FIRST)] == [2, 0]
    assert server.rows("SELECT count() FROM d.t") == [(2,)]
    # A tie with a higher key and one with a lower, a row below the window, and a later one.
    rows = [*FIRST, (3, 2, "higher"), (0, 2, "lower"), (4, 1, "late"), (5, 3, "later")]
    ids = [1, 2, 3, 5] if mode == "strict" else [0, 1, 2, 3, 5]
    assert [load(project, rows), load(project, rows)] == [len(ids) - 2, 0]
    assert [row[0] for row in server.contents()] == ids
    assert server.tables() == {"t": "MergeTree" if mode == "appended" else "ReplacingMergeTree"}


@on_both
def test_the_greatest_cursor_of_a_key_wins(project, server):
    target(project, "keyed", lookback=10)
    load(project, [(1, 5, "new"), (1, 1, "old"), (2, 2, "b")])
    assert load(project, [(1, 4, "stale"), (2, 6, "changed")]) == 1
    assert server.contents() == project.rows("FROM ch.d.t ORDER BY id") == [(1, 5, "new"), (2, 6, "changed")]
    assert load(project, [(3, 1, "only")], "--full-refresh") == 1
    assert (server.contents(), server.tables()) == ([(3, 1, "only")], {"t": "ReplacingMergeTree"})


def test_a_key_alone_merges_the_whole_result(project, server):
    project.transform("FROM 'rows.csv'", target="ch.d.t", materialize="incremental", key=["id", "ts"])
    assert [load(project, FIRST), load(project, [(1, 1, "changed"), (2, 2, "b"), (2, 3, "c")])] == [2, 2]
    assert server.contents() == [(1, 1, "changed"), (2, 2, "b"), (2, 3, "c")]


def test_equal_rows_without_a_key_are_counted(project, server):
    target(project, "appended")
    assert [load(project, [(1, 1, "a")] * copies) for copies in (2, 2, 3)] == [2, 0, 1]
    assert server.contents() == [(1, 1, "a")] * 3


def test_the_cursor_is_the_tables_own(project, server):
    server.create("id Int64, ts Int64, v String", "(7, 2, 'theirs')", "ReplacingMergeTree ORDER BY id")
    target(project, "strict")
    assert load(project, [*FIRST, (8, 2, "c")]) == 1
    assert server.contents() == [(7, 2, "theirs"), (8, 2, "c")]
    server.execute("TRUNCATE TABLE d.t")
    assert load(project, [(1, -5, "negative")]) == 1


@pytest.mark.parametrize("engine", ["MergeTree ORDER BY id", "ReplacingMergeTree ORDER BY ts"])
def test_a_key_needs_a_table_that_replaces_by_it(project, server, engine):
    server.create("id Int64, ts Int64, v String", "(1, 0, 'old')", engine)
    target(project, "keyed")
    feed(project, FIRST)
    assert "ReplacingMergeTree" in project.fails("run")
    assert server.contents() == [(1, 0, "old")]


def test_letter_case_counts_in_names(project, server):
    query = 'SELECT id AS "ID", ts, v FROM {rows}'
    feed(project, FIRST)
    target(project, "keyed", query)
    assert "ID" in project.fails("run") and server.tables() == {}
    target(project, "keyed", query, key="ID")
    project.run("run")
    assert list(server.types()) == ["ID", "ts", "v"]
    target(project, "keyed")
    feed(project, [(3, 3, "c")])
    project.failure()
    assert server.contents() == FIRST


@pytest.mark.parametrize(
    ("columns", "word"),
    [("id, ts, v AS note, 1 AS extra", "extra"), ("id, ts", "note"), ("id, ts, [1] AS note", "note")],
    ids=["new", "gone", "retyped"],
)
def test_drift_leaves_the_table_alone(project, server, columns, word):
    target(project, "keyed", "SELECT id, ts, v AS note FROM {rows}")
    load(project, FIRST)
    types = server.types()
    target(project, "keyed", f"SELECT {columns} FROM {{rows}}")
    feed(project, [(3, 3, "c")])
    assert word in project.failure()
    assert (server.contents(), server.types(), list(server.tables())) == (FIRST, types, ["t"])


@on_both
def test_drift_that_is_allowed_waits_for_the_checks(project, server):
    target(project, "keyed", "SELECT id, ts, v, CAST(1 AS INT) AS n FROM {rows}")
    load(project, FIRST)
    types, query = server.types(), "SELECT id, ts, 5000000000 AS n, 7 AS extra FROM {rows}"
    feed(project, [(3, 3, "c")])
    target(project, "keyed", query, new_columns="add", missing_columns="keep", checks=[{"not_null": ["extra"]}])
    assert "not_null" in project.failure()
    assert server.types() == types
    target(project, "keyed", query, new_columns="add", missing_columns="keep")
    project.run("run")
    assert server.contents() == [(1, 1, "a", 1, None), (2, 2, "b", 1, None), (3, 3, None, 5000000000, 7)]


@on_both
@pytest.mark.parametrize("mode", ["table", "keyed", "appended"])
def test_checks_see_the_whole_table_before_it_is_published(project, server, mode):
    target(project, mode, checks=[{"unique": ["v"]}])
    load(project, FIRST)
    # The new row clashes with one that is below the window.
    feed(project, [*FIRST, (3, 9, "a")])
    assert "unique" in project.failure()
    assert (server.contents(), list(server.tables())) == (FIRST, ["t"])
    # With a key, a row's old version does not count.
    rows = [(1, 3, "a"), (2, 2, "b")] if mode == "keyed" else [*FIRST, (3, 3, "c")]
    load(project, rows)
    assert server.contents() == rows


@pytest.mark.parametrize("row", [("", 3, "c"), (3, "", "c")], ids=["key", "cursor"])
def test_a_null_key_or_cursor_is_an_error(project, server, row):
    target(project, "keyed")
    feed(project, [*FIRST, row])
    assert "null" in project.failure().lower()
    assert server.tables() == {}


@pytest.mark.parametrize("mode", ["table", "appended"])
def test_overlapping_runs_double_nothing(project, server, mode):
    target(project, mode)
    feed(project, FIRST)
    with ThreadPoolExecutor() as pool:
        list(pool.map(project.run, ["run"] * 3))
    assert (server.contents(), list(server.tables())) == (FIRST, ["t"])
