"""Joins of many tables give DuckDB's rows in whichever order Lineal takes them."""

import json
import re
from random import Random

import duckdb
import pytest
from test_duckdb import QUERIES, SEED, counted, lineal_results

SIZES = {"tiny": 5, "small": 40, "large": 300, "largest": 2000}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """In Parquet, which tells the sizes. Each table has its `id`, and a key to each of the others."""
    project, peer = tmp_path_factory.mktemp("joins"), duckdb.connect(config={"threads": 1})
    for table, rows in SIZES.items():
        keys = [
            f"nullif((hash(id, '{table} {to}') % {size + 1})::BIGINT, {size}) AS {to}" for to, size in SIZES.items()
        ]
        columns = f"id, {', '.join(keys)}, chr(97 + (id % 3)::INT) AS s"
        peer.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM range({rows}) AS r(id)")
        peer.execute(f"COPY {table} TO '{project / table}.parquet'")
    (project / "lineal.yaml").write_text(json.dumps({"sources": {name: {"path": f"{name}.parquet"} for name in SIZES}}))
    return project, peer


def query(random):
    chosen = {f"t{number}": random.choice(list(SIZES)) for number in range(random.randint(3, 5))}
    aliases = list(chosen)
    source, conditions = f"{chosen['t0']} t0", []
    for number, alias in enumerate(aliases[1:], 1):
        other, table = random.choice(aliases[:number]), chosen[alias]
        on = random.choice([f"{alias}.id = {other}.{table}", f"{alias}.{chosen[other]} = {other}.id"])
        on += random.choice(
            ["", "", f" AND {alias}.s = {other}.s", f" AND {alias}.tiny = t0.tiny", f" AND {alias}.id <> t0.id"]
        )
        source += f" {random.choice(['JOIN'] * 6 + ['LEFT JOIN'])} {table} {alias} ON {on}"
    for _ in range(random.randint(0, 3)):
        one, other = random.sample(aliases, 2)
        exists = (
            f"EXISTS (SELECT 1 FROM small x WHERE x.id = {one}.small AND x.tiny < {random.choice([one, other])}.tiny)"
        )
        conditions.append(
            random.choice(
                [
                    f"{one}.id < {SIZES[chosen[one]] // 4}",
                    f"({one}.s = 'a' OR {other}.tiny = 1)",
                    f"{one}.small < {other}.small",
                    f"{one}.large IN (SELECT large FROM largest GROUP BY large HAVING count(*) > 7)",
                    f"{one}.small NOT IN (SELECT id FROM tiny)",
                    f"{one}.id < (SELECT avg(id) FROM largest x WHERE x.large = {one}.large)",
                    exists,
                    f"NOT {exists}",
                ]
            )
        )
    values = ", ".join(f"sum({alias}.id) AS of_{alias}" for alias in random.sample(aliases, 2))
    return f"SELECT t1.s, count(*) AS n, {values} FROM {source} WHERE {' AND '.join(conditions or ['true'])} GROUP BY 1"


def test_same_rows(tables):
    (project, peer), random = tables, Random(f"{SEED} join order")
    queries = [query(random) for _ in range(QUERIES * 3)]
    for sql, found in zip(queries, lineal_results(project, queries), strict=True):
        assert found == counted(peer.execute(sql).fetchall()), f"seed {SEED}: {sql}"


def test_the_selective_join_goes_first(tables):
    sql = """EXPLAIN SELECT a.id FROM largest a JOIN large b ON b.id = a.large
             JOIN small c ON c.id = b.small WHERE c.id < 3"""
    (rows,) = lineal_results(tables[0], [sql])
    plan = next(text for kind, text in rows if kind == "physical_plan")
    assert re.findall(r"HashJoinExec.*?on=\[\(.*?, (?:CAST\()?(\D+?)[@.]", plan) == ["large", "small"], plan


def test_a_condition_that_can_fail_meets_no_new_rows(tables):
    """Only the join with `tiny` takes out the rows whose divisor is zero."""
    sql = """SELECT count(*) FROM largest a JOIN tiny b ON b.id = a.tiny AND b.small < a.small
             JOIN large c ON c.id = a.large AND c.tiny / a.small >= 0 WHERE c.id < 20"""
    project, peer = tables
    assert list(lineal_results(project, [sql])) == [counted(peer.execute(sql).fetchall())]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*), sum(c.id) FROM c JOIN a ON a.k = c.id LEFT JOIN b x ON x.id = c.g"
        " WHERE a.id IN (SELECT id + 20000 FROM b)",
        "SELECT a.id, c.id AS other FROM a JOIN c ON a.k = c.id JOIN b ON b.g = c.g ORDER BY c.id, a.id DESC LIMIT 1",
        "SELECT count(*) FROM a JOIN (SELECT id, g FROM c WHERE g < 2) y ON y.id = a.k JOIN b ON b.id = y.id"
        " LEFT JOIN b x ON x.id = b.id WHERE a.id >= (SELECT min(g) FROM c z WHERE z.k = y.id)",
        "SELECT sum(n) FROM b JOIN (SELECT f, count(*) AS n FROM a GROUP BY f) x ON b.f = x.f WHERE b.id = 0",
    ],
    ids=["namesakes below a join", "namesakes below a limit", "namesakes below a group", "the two zeros"],
)
def test_a_filter_made_at_run_time_loses_no_row(tmp_path, sql):
    peer = duckdb.connect(config={"threads": 1})
    for table, rows in {"a": 30_000, "b": 40, "c": 9_000}.items():
        columns = "id, id % 1000 AS k, id % 7 AS g, (id % 5)::DOUBLE * (1 - id % 2 * 2) AS f, md5(id::TEXT) AS filler"
        peer.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM range({rows}) AS r(id)")
        peer.execute(f"COPY {table} TO '{tmp_path / table}.parquet' (ROW_GROUP_SIZE 2048)")
    (tmp_path / "lineal.yaml").write_text(
        json.dumps({"sources": {name: {"path": f"{name}.parquet"} for name in "abc"}})
    )
    assert list(lineal_results(tmp_path, [sql])) == [counted(peer.execute(sql).fetchall())]


@pytest.mark.parametrize("kind", ["INNER", "FULL"])
def test_a_hashed_side_whose_text_comes_in_many_buffers(tmp_path, kind):
    peer = duckdb.connect(config={"threads": 1})
    texts = ", ".join(f"nullif(repeat('é', id % {10 + n}) || id, '{n * 10}') AS t{n}" for n in range(8))
    tables = {"hashed": f"id // 2 AS k, {texts} FROM range(200000)", "other": "id * 3 % 150000 AS k FROM range(400000)"}
    for name, rows in tables.items():
        peer.execute(f"CREATE TABLE {name} AS SELECT {rows} AS r(id)")
        peer.execute(f"COPY {name} TO '{tmp_path / name}.parquet' (ROW_GROUP_SIZE 2048)")
    (tmp_path / "lineal.yaml").write_text(
        json.dumps({"sources": {name: {"path": f"{name}.parquet"} for name in tables}})
    )
    digest = f"md5(concat_ws('/', h.k, o.k, {', '.join(f't{n}' for n in range(8))}))"
    sql = f"""SELECT left(d, 2), count(*), min(d), max(d)
              FROM (SELECT {digest} AS d FROM hashed h {kind} JOIN other o ON o.k = h.k) GROUP BY 1"""
    found, plans = lineal_results(tmp_path, [sql, f"EXPLAIN {sql}"])
    assert any("MergeText" in text for _, text in plans)
    assert found == counted(peer.execute(sql).fetchall())
