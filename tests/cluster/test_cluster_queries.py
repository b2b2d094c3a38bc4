"""Queries give the local rows on a cluster, in the shapes that separate processes could get wrong."""

import json
import os

import pytest
from local_cluster import STAYS, Project
from queries import SHAPES, TABLES, Generator

SHAPED = {
    "unmatched rows of a shared table": "SELECT count(*), count(l_orderkey), count(n_name)"
    " FROM nation FULL JOIN lineitem ON n_nationkey = l_linenumber * 5",
    "unmatched rows of a loop": "SELECT r_name, count(l_orderkey) FROM region"
    " LEFT JOIN lineitem ON l_quantity < r_regionkey * 2 GROUP BY 1 ORDER BY 1",
    "not in": "SELECT count(*) FROM orders WHERE o_orderkey NOT IN (SELECT l_orderkey FROM lineitem WHERE l_tax = 0)",
    "not in with one null": "SELECT count(*) FROM orders WHERE o_orderkey"
    " NOT IN (SELECT nullif(l_orderkey, 1) FROM lineitem WHERE l_linenumber = 6)",
    "exists or": "SELECT count(*) FROM nation WHERE n_regionkey = 0"
    " OR EXISTS (SELECT 1 FROM lineitem WHERE l_linenumber = n_nationkey)",
    "a count from the footer": "SELECT count(*) FROM lineitem UNION ALL SELECT count(*) FROM orders ORDER BY 1",
    "in under or": "SELECT count(*) FROM orders WHERE o_custkey = 1 OR o_orderkey IN (SELECT p_partkey FROM part)",
    "cross join": "SELECT count(*), sum(l_tax) FROM lineitem, region",
    "union with constants": "SELECT count(*), sum(k) FROM (SELECT l_orderkey AS k FROM lineitem UNION ALL SELECT 1"
    " UNION ALL VALUES (2), (3) UNION ALL FROM generate_series(1, 9) UNION ALL SELECT max(o_custkey) FROM orders)",
    "union of groups": "SELECT k, sum(n) FROM (SELECT l_suppkey AS k, count(*) AS n FROM lineitem GROUP BY 1"
    " UNION ALL SELECT o_custkey, count(*) FROM orders GROUP BY 1) GROUP BY 1 ORDER BY 1",
    "offset below a group": "SELECT l_shipmode, sum(l_orderkey) FROM (FROM lineitem"
    " ORDER BY l_extendedprice, l_orderkey, l_linenumber LIMIT 500 OFFSET 90000) GROUP BY 1 ORDER BY 1",
    "limit below a join": "SELECT sum(o_totalprice) FROM orders JOIN (FROM lineitem"
    " ORDER BY l_partkey DESC, l_orderkey, l_linenumber LIMIT 70) ON l_orderkey = o_orderkey",
    "any rows": "SELECT count(*) FROM (SELECT l_tax FROM lineitem LIMIT 100000) WHERE l_tax >= 0",
    "window over all": "SELECT n % 7, sum(l_orderkey) FROM (SELECT l_orderkey, row_number()"
    " OVER (ORDER BY l_partkey, l_orderkey, l_linenumber) AS n FROM lineitem) GROUP BY 1 ORDER BY 1",
    "windows in a row": "SELECT sum(a * b) FROM (SELECT rank() OVER (PARTITION BY l_suppkey ORDER BY l_shipdate) AS a,"
    " sum(l_linenumber) OVER (ORDER BY l_suppkey, l_shipdate) AS b FROM lineitem)",
    "ordered aggregates": "SELECT l_shipmode, first_value(l_comment ORDER BY l_partkey, l_orderkey, l_linenumber),"
    " md5(string_agg(l_returnflag, '' ORDER BY l_orderkey, l_linenumber)), max(l_tax::DOUBLE)"
    " FROM lineitem GROUP BY 1 ORDER BY 1",
    "the order of structs": "SELECT l_shipmode, max({'a': nullif(l_linenumber, 2), 'b': [l_partkey]}),"
    " first_value(l_comment ORDER BY [[l_partkey], [l_orderkey, l_linenumber]]) FROM lineitem GROUP BY 1 ORDER BY 1",
    "distinct aggregates": "SELECT count(DISTINCT l_partkey), sum(DISTINCT l_tax), avg(l_quantity) FROM lineitem",
    "rollup": "SELECT l_returnflag, l_shipmode, count(*) FROM lineitem GROUP BY ROLLUP (l_returnflag, l_shipmode)"
    " ORDER BY 1, 2",
    "nested values": "SELECT count(*) FROM lineitem WHERE l_tax > (SELECT avg(l_tax) FROM lineitem"
    " WHERE l_orderkey < (SELECT max(o_custkey) FROM orders))",
    "no value": "SELECT count((SELECT o_custkey FROM orders WHERE o_orderkey < 0)) FROM lineitem",
    "no rows": "SELECT l_shipmode, count(*) FROM lineitem WHERE l_tax < 0 GROUP BY 1",
    "the order of a file": "SELECT l_comment, l_orderkey * 2 FROM lineitem WHERE l_partkey < 40",
    "ties in the order of a file": "SELECT l_orderkey FROM lineitem WHERE l_partkey < 40 ORDER BY l_shipmode",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, tpch, cluster):
    sources = {file.stem: {"path": str(file)} for file in tpch.glob("*.parquet")}
    return Project(tmp_path_factory.mktemp("shop"), cluster).write({"lineal.yaml": json.dumps({"sources": sources})})


@pytest.mark.parametrize("query", SHAPED.values(), ids=SHAPED)
def test_same_rows(shop, query):
    assert shop.sql(query) == shop.locally().sql(query)


@pytest.mark.parametrize(
    "window",
    [
        "count(*) FILTER (WHERE n_nationkey = 1) OVER ()",
        "lag(nullif(n_nationkey, 1)) IGNORE NULLS OVER (ORDER BY n_nationkey)",
        "lead(n_name) OVER (ORDER BY n_nationkey), lead(n_name) OVER (ORDER BY n_nationkey DESC)",
    ],
)
def test_a_window_that_would_arrive_changed_stays_here(shop, window):
    query = f"SELECT n_nationkey, {window} FROM nation ORDER BY 1"
    ran = shop.attempt("sql", "--format", "csv", query)
    assert ran.stdout == shop.locally().sql(query) and STAYS in ran.stderr


def test_a_file_that_is_replaced_by_one_of_its_size_and_time(project):
    file, sizes = project.folder / "n.parquet", set()
    for first, count in [(10, 0), (130, 100)]:
        project.locally().sql(f"COPY (FROM range({first}, {first + 100})) TO 'n.parquet'")
        os.utime(file, (0, 0))
        sizes.add(file.stat().st_size)
        for _ in range(4):
            assert project.sql("SELECT count(*) AS n FROM 'n.parquet' WHERE value >= 130") == f"n\n{count}\n"
    assert len(sizes) == 1


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_generated_queries(project, shape):
    generator = Generator(f"cluster {shape.__name__}")
    sources = {table: {"path": f"{table}.csv"} for table in TABLES}
    project.write(
        {f"{table}.csv": generator.csv() for table in TABLES} | {"lineal.yaml": json.dumps({"sources": sources})}
    )
    script = ";\n".join(shape(generator) for _ in range(6))

    def results(project):
        ran = project.attempt("sql", "--format", "json", script)
        assert ran.returncode == 0 and ran.stderr.count(STAYS) <= 3 * (shape is Generator.windows), ran.stderr
        lines = ran.stdout.splitlines()
        return [sorted(map(json.dumps, json.loads(line))) for line in lines]

    assert results(project) == results(project.locally())


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT sum(l_orderkey * 9223372036854775807) FROM lineitem", "overflow"),
        ("SELECT sum(9223372036854775807 - l_linenumber) FROM lineitem", "a sum does not fit"),
        ("SELECT count(*) FROM orders WHERE o_custkey = (SELECT n_nationkey FROM nation)", "more than one row"),
    ],
)
def test_a_fault_is_not_lost(shop, query, cause):
    for project in (shop, shop.locally()):
        ran = project.attempt("sql", query)
        assert ran.returncode == 1 and cause in ran.stderr.lower() and STAYS not in ran.stderr
        assert "the cluster failed" not in ran.stderr


def test_a_join_that_outgrows_a_worker_spills_and_keeps_its_rows(tmp_path, tpch, own_cluster):
    """Its extra condition is what DataFusion's own plan for a sort-merge join gets wrong."""
    own_cluster.add_worker("--memory-limit", "4MB")
    lineitem = f"'{tpch}/lineitem.parquet'"
    query = f"""SELECT count(*), max(a.l_comment || b.l_comment) FROM {lineitem} a JOIN {lineitem} b
                ON a.l_orderkey = b.l_orderkey AND a.l_partkey > b.l_suppkey"""
    project = Project(tmp_path, own_cluster)
    assert project.sql(query) == project.locally().sql(query)
