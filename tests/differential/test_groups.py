"""Groups of many rows, and arithmetic on decimals, give DuckDB's values on the paths that are there for speed."""

import json

import duckdb
import pytest
from test_duckdb import counted, lineal_results

ROWS = 700_000
KEYS = {
    "more groups than are held at once": "id * 7 // 8",
    "spread over all 64 bits": "((hash(id % 90000) >> 1)::BIGINT - 4611686018427387904) * 2",
    "nulls beside zeros": "nullif(id % 5, 0) - 1",
    "negative, in 32 bits": "(id % 1000 - 500)::INT",
    "dates": "DATE '2020-01-01' + nullif(id % 400, 7)::INT",
}
CALLS = """count(*) AS n, count(v) AS given, sum(v) AS total, min(s) AS least, max(v) FILTER (WHERE v % 3 = 0) AS most,
           sum(d * (1 - d)) AS product, bool_and(v > 3) AS every"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    project, peer = tmp_path_factory.mktemp("groups"), duckdb.connect(config={"threads": 1})
    keys = ", ".join(f"{key} AS k{number}" for number, key in enumerate(KEYS.values()))
    values = "nullif(id % 11, 4) AS v, 's' || id % 13 AS s, (nullif(id % 997, 5) / 100)::DECIMAL(9, 2) AS d"
    peer.execute(f"CREATE TABLE t AS SELECT id, {keys}, {values} FROM range({ROWS}) AS r(id)")
    peer.execute(f"COPY t TO '{project}/t.parquet'")
    (project / "lineal.yaml").write_text(json.dumps({"sources": {"t": {"path": "t.parquet"}}}))
    return project, peer


@pytest.mark.parametrize("key", range(len(KEYS)), ids=list(KEYS))
def test_groups_on_one_integer(table, key):
    sql = f"""SELECT k IS NULL AS kind, n, given, total, least, most, product, every, count(*) AS groups, min(k), max(k)
              FROM (SELECT k{key} AS k, {CALLS} FROM t GROUP BY 1) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8"""
    project, peer = table
    found, plans = lineal_results(project, [sql, f"EXPLAIN {sql}"])
    assert any("PartialGroups" in text for _, text in plans)
    assert found == counted(peer.execute(sql).fetchall())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT DISTINCT k2 FROM t",
        "SELECT k2, count(*) AS n FROM t WHERE v = 4 GROUP BY 1",
        "SELECT k2, any_value(v ORDER BY v DESC NULLS FIRST) AS v FROM t GROUP BY 1",
        "SELECT any_value(v ORDER BY v DESC NULLS FIRST) FILTER (WHERE v IS DISTINCT FROM 10) AS v FROM t",
        "SELECT count(p) AS n, sum(p)::BIGINT AS total, sum(q)::BIGINT AS other"
        " FROM (SELECT quantile_cont(v, 0.5) AS p,"
        " percentile_cont(1) WITHIN GROUP (ORDER BY id DESC) AS q FROM t WHERE id < 300000 GROUP BY k0, s)",
        "SELECT k2, (quantile_cont(id, 0.25) * 4)::BIGINT AS p"
        " FROM (SELECT * FROM t UNION ALL SELECT * FROM t WHERE v = 1) GROUP BY 1",
        "SELECT v IN (SELECT k2 FROM t WHERE id < 4) AS among, count(*) AS n FROM t WHERE id < 900 GROUP BY 1",
        "SELECT k2, sum(CASE WHEN v NOT IN (SELECT id FROM t WHERE id < 4) THEN 1 ELSE 0 END)::BIGINT AS n,"
        " max((SELECT count(*) FROM t u WHERE u.id = t.v)) AS m FROM t WHERE id < 900 GROUP BY 1",
        "SELECT d - (d - 1.5) AS a, 2 - d * d AS b, d + NULL AS c FROM t WHERE id < 2000",
        "SELECT sum(d * 123456789012345678901.5 + d) AS wide FROM t",
        "SELECT d * 2 AS twice, count(*) AS n FROM (SELECT d FROM t ORDER BY d * 2 LIMIT 5000) GROUP BY 1",
    ],
)
def test_same_rows(table, sql):
    project, peer = table
    assert list(lineal_results(project, [sql])) == [counted(peer.execute(sql).fetchall())]


NESTED = {
    "a struct with a null field": "{'a': nullif(id * 5 % 7, 3), 'b': id * 37 % 1009}",
    "a list with a null item": "[nullif(id * 5 % 7, 3), id * 37 % 1009]",
    "a list of lists": "[[nullif(id * 5 % 7, 3)], [id * 37 % 1009]]",
    "a list of structs": "[{'a': id * 37 % 1009 + 1}]",
    "a struct with a list": "{'a': [id * 37 % 1009 + 1], 'b': 's' || id % 3}",
    "null structs": "CASE WHEN id % 11 > 5 THEN {'a': id * 37 % 1009} END",
}


@pytest.mark.parametrize("value", NESTED.values(), ids=NESTED)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT min(x), max(x) FROM n",
        "SELECT id % 44, min(x), max(x) FILTER (WHERE id > 99), count(DISTINCT id) FROM n GROUP BY 1",
        "SELECT id % 3, (array_agg(id ORDER BY x, id))[2] FROM n GROUP BY 1",
        "SELECT (array_agg(id ORDER BY x DESC NULLS FIRST, id))[2] FROM n",
        "SELECT id % 3, any_value(id ORDER BY x, id), any_value(id ORDER BY x DESC NULLS FIRST, id) FROM n GROUP BY 1",
        "SELECT id, min(x) OVER w, max(x) OVER w, max(x) OVER (ORDER BY id) FROM n WHERE id < 200"
        " WINDOW w AS (ORDER BY id ROWS 2 PRECEDING)",
    ],
    ids=["all", "grouped", "array_agg", "descending", "any_value", "windows"],
)
def test_the_order_of_lists_and_structs(tmp_path, value, sql):
    peer = duckdb.connect(config={"threads": 1})
    peer.execute(f"CREATE TABLE n AS SELECT id, {value} AS x FROM range(20000) AS r(id)")
    peer.execute(f"COPY n TO '{tmp_path}/n.parquet'")
    halves = " UNION ALL ".join(f"SELECT * FROM '{tmp_path}/n.parquet' WHERE id % 2 = {half}" for half in (0, 1))
    (found,) = lineal_results(tmp_path, [f"WITH n AS ({halves}) {sql}"])
    assert found == counted(peer.execute(sql).fetchall())
