"""What is sent to the server gives the same rows as Lineal's own work on a local copy."""

import json

from clickhouse_servers import on_both, sql_of

COLUMNS = """id Int32, n Nullable(Int32), tiny UInt8, big UInt64, money Decimal(9, 2), x Float64, s Nullable(String),
    day Date, at DateTime, e Enum8('z' = 1, 'a' = 2), f FixedString(2)"""
ROWS = r"""
    (1, 1, 0, 0, 1.50, nan, 'it\'s', '1970-01-02', '2024-01-01 09:00:00', 'z', 'ab'),
    (2, 2, 1, 1, 1.51, 0, 'back\\slash', '2024-02-29', '2024-01-01 09:00:01', 'a', 'a'),
    (3, NULL, 255, 18446744073709551615, -1.50, -0.0, NULL, '2105-12-31', '1970-01-03 00:00:00', 'z', 'zz'),
    (4, -1, 44, 9223372036854775808, 0, inf, '', '2024-03-01', '2100-01-01 00:00:00', 'a', 'AB'),
    (5, 0, 2, 2, 9999999.99, 1.5, 'ends\\', '2000-01-01', '2024-01-01 00:00:00', 'a', 'ab'),
    (6, NULL, 3, 3, 2, -1, 'Я\n\0?', '2000-01-01', '2024-01-01 00:00:00', 'z', 'ab'),
    (7, 2147483647, 4, 4, 0.01, 2, 'IT\'S ', '2000-01-01', '2024-01-01 00:00:00', 'z', 'ab')"""
FILTERS = r"""
    n = 1 | n <> 1 | 1 < n | n IS NULL | NOT (n > 0) | n < 3000000000 | n > 0.5 | n BETWEEN 0 AND 1
    n IN (1, 2, 5, 6) | n NOT IN (1, 2, 5, 6) | n IN (1, 5, 6, NULL) | n NOT IN (1, 5, 6, NULL)
    NOT (n IN (1, 2, 5, 6) OR tiny = 0) | NOT (n > 0 AND tiny = 0) | n > 1 OR tiny = 255 | (n IN (1, 2, 5, 6)) IS NULL
    tiny = 300 | tiny > -1 | tiny IN (256, 257, 300, -1) | tiny NOT IN (256, 257, 300, -1)
    big > -1 | big = 18446744073709551615 | big > 9223372036854775807 | id IN (4294967297, 2, 8, 9)
    money = 1.5 | money > 1.505 | money < -1.49 | money = 2 | money < 99999999999 | money IN (1.5, 0.01, 2, 7)
    x > 1e0 | x = 0e0 | NOT (x < 1e0)
    s = 'it''s' | s = 'back\slash' | s = 'ends\' | s = '\'' OR 1 = 1 OR ''' | s = '' | s > 'a' | s <> ''
    s NOT IN ('it''s', 'ends\', '', 'x') | s = concat('Я', chr(10), chr(0), '?') | s LIKE 'it%'
    day = DATE '2024-02-29' | day > DATE '1960-01-01' | day < DATE '2200-01-01' | day > DATE '1970-01-01'
    day IN (DATE '2000-01-01', DATE '1900-01-01', DATE '2203-08-05', DATE '2024-03-01')
    day >= TIMESTAMP '2024-02-29 00:00:01' | at = TIMESTAMPTZ '2024-01-01 00:00:00Z' | at >= DATE '2024-01-01'
    at >= TIMESTAMPTZ '2024-01-01 00:00:00.5Z' | at > TIMESTAMPTZ '1900-01-01 00:00:00Z'
    at < TIMESTAMPTZ '2200-01-01 00:00:00Z' | at < TIMESTAMP '2024-01-01 00:00:01'
    e = 'a' | e < 'b' | e = 'other' | e NOT IN ('a', 'b', 'c', 'd') | f = 'a' | f > 'a' | f = 'abc'"""
CURRENT_COLUMNS = """id Int32, flag Nullable(Bool), day Date32, at DateTime64(3), fine DateTime64(9, 'UTC'),
    word LowCardinality(Nullable(String)), wide Int128"""
CURRENT_ROWS = """
    (1, true, '1900-01-01', '1950-01-01 00:00:00.001', '2024-01-01 00:00:00.000001', 'a', 9),
    (2, false, '2299-12-31', '2024-01-01 09:00:00.001', '2024-01-01 00:00:00.000001999', '', 10),
    (3, NULL, '1969-12-31', '2299-01-01 00:00:00', '1969-12-31 23:59:59.5', NULL, -1)"""
CURRENT_FILTERS = """
    flag | NOT flag | flag = false | flag IS NOT TRUE | word NOT IN ('a', 'b', 'c', 'd') | word IS NULL | wide > '5'
    day < DATE '1970-01-01' | day > DATE '0001-01-01' | day < DATE '9999-12-31' | day = DATE '2299-12-31'
    at > TIMESTAMPTZ '2024-01-01 00:00:00.0005Z' | at = TIMESTAMPTZ '2024-01-01 00:00:00.0015Z'
    at < TIMESTAMPTZ '1960-01-01 00:00:00Z' | at < TIMESTAMPTZ '9999-01-01 00:00:00Z'
    fine = TIMESTAMPTZ '2024-01-01 00:00:00.000001Z' | fine < TIMESTAMPTZ '2262-01-01 00:00:00Z'
    fine = TIMESTAMPTZ '1969-12-31 23:59:59.5Z'"""


def answers(project, table: str, filters: list[str]) -> list:
    """The ids that each filter keeps, or its error."""
    found = []
    while rest := filters[len(found) :]:
        queries = ";\n".join(f"SELECT id FROM {table} WHERE {condition}" for condition in rest)
        ran = project.run("sql", "--format", "json", stdin=queries, status=None)
        found += [sorted(row["id"] for row in json.loads(line)) for line in ran.stdout.splitlines()]
        found += [ran.stderr] if ran.returncode else []
    return found


def differences(project, table: str, text: str) -> dict:
    filters = [condition for line in text.strip().splitlines() for condition in line.strip().split(" | ")]
    project.sql(f"CREATE TABLE {table} AS FROM ch.d.{table}")
    local, remote = answers(project, table, filters), answers(project, f"ch.d.{table}", filters)
    assert not [error for error in local if isinstance(error, str)]
    return {condition: (ids, got) for condition, ids, got in zip(filters, local, remote, strict=True) if ids != got}


@on_both
def test_filters_keep_the_same_rows_as_in_a_local_copy(project, server):
    # The server also prunes by its key, with code of its own.
    server.create(COLUMNS, ROWS, "MergeTree ORDER BY (day, tiny, at, id)")
    found = differences(project, "t", FILTERS)
    if server.is_current:
        server.create(CURRENT_COLUMNS, CURRENT_ROWS, name="current")
        found |= differences(project, "current", CURRENT_FILTERS)
    assert not found, "\n".join(f"{condition}: {both}" for condition, both in found.items())


def test_only_the_columns_and_rows_in_use_are_fetched(project, server, proxy):
    def sent(query):
        rows = project.rows(query)
        return rows, [sql for sql in map(sql_of, proxy.requests) if "money" in sql][-1]

    server.create(COLUMNS, ROWS)
    query = "SELECT money FROM ch.d.t WHERE id = 2 AND s <> 'needle' LIMIT 3"
    rows, sql = sent(query)
    assert rows == [(1.51,)]
    assert "needle" in sql and "LIMIT 3" in sql and "tiny" not in sql
    assert "LIMIT 3" in project.run("sql", "--format", "csv", f"EXPLAIN {query}").stdout
    rows, sql = sent("SELECT money FROM ch.d.t WHERE id > 1 AND id % 7 = 0 LIMIT 1")
    assert rows == [(0.01,)] and "LIMIT" not in sql


@on_both
def test_counts_empty_tables_and_joins(project, server):
    server.create("id Int64, name String", "(1, 'a'), (2, 'b'), (2, 'c')")
    server.create("id Int64, name String", name="empty")
    assert project.sql(
        "SELECT count(*) FROM ch.d.t",
        "SELECT count(*) FROM ch.d.empty",
        "FROM ch.d.empty",
        "SELECT name, total FROM ch.d.t JOIN 'orders.csv' USING (id) ORDER BY name",
    ) == [[(3,)], [(0,)], [], [("a", 10), ("b", 20), ("c", 20)]]


@on_both
def test_a_replaced_row_is_not_seen_even_through_a_filter(project, server):
    server.create("id Int32, v String", engine="ReplacingMergeTree ORDER BY id")
    server.execute("INSERT INTO d.t VALUES (1, 'old'), (2, 'old')", "INSERT INTO d.t VALUES (1, 'new')")
    queries = ["FROM ch.d.t ORDER BY id", "SELECT id FROM ch.d.t WHERE v = 'old'", "SELECT count(*) FROM ch.d.t"]
    assert project.sql(*queries) == [[(1, "new"), (2, "old")], [(2,)], [(2,)]]
