"""A column that the lineage does not list has no bearing on the result.

LINEAL_SEED picks other queries, and LINEAL_LINEAGE_QUERIES is their number for each shape.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass

import pytest
from queries import COLUMNS, JOINS, ROWS, SHAPES, TABLES, Generator, select
from workspace import Workspace

SEED = os.environ.get("LINEAL_SEED", "1")
QUERIES = int(os.environ.get("LINEAL_LINEAGE_QUERIES", "6"))

Inputs = frozenset[tuple[str, str]]
TABLE_NAME = re.compile(rf"\b({'|'.join(TABLES)})\b")


class HardQueries(Generator):
    def integers(self, tables: str, count: int) -> list[str]:
        return [self.integer(tables, 1) for _ in range(count)]

    def ctes(self) -> str:
        """The CTE's columns have the table's names, in another order."""
        names = ", ".join(self.random.sample(["k", "n", "id"], 3))
        first = f"{select(*self.integers('a', 3))} FROM {self.table('a')} WHERE {self.condition('a', 0)}"
        second = f"SELECT * {self.pick('', 'EXCLUDE (id)', 'REPLACE (id + 1 AS k)')} FROM x"
        source = self.pick("y AS a", f"y AS a {self.pick(*JOINS)} x AS b ON a.k = b.{self.pick('n', 'id')}")
        return f"WITH x ({names}) AS ({first}), y AS ({second}) {select('a.k', 'a.n')} FROM {source}"

    def nested(self) -> str:
        """Only one column of another shape is used."""
        inner = self.random.choice([self.expressions, self.joins, self.groups, self.windows, self.grouping_sets])()
        return f"SELECT {self.pick('', 'DISTINCT')} c1 FROM ({inner}) {self.pick('', 'WHERE c0 IS NOT NULL')}"

    def recursion(self) -> str:
        """A source may reach a column only after several rounds."""
        start = f"SELECT a.k AS p, a.n AS q, a.id AS r, 0 AS step FROM {self.table('a')}"
        values = self.pick("q, r, p", "q, r, r", "p, p + r, q")
        again = self.pick(
            f"SELECT {values}, step + 1 FROM walk",
            f"SELECT q, r, b.n, step + 1 FROM walk JOIN {self.table('b')} ON b.id = walk.r",
        )
        union = self.pick("UNION ALL", "UNION ALL", "UNION")
        return f"WITH RECURSIVE walk AS ({start} {union} {again} WHERE step < 3) SELECT p, q FROM walk"

    def unions(self) -> str:
        one, other = (self.integers(alias, 2) for alias in "ab")
        return (
            f"SELECT {one[0]} AS x, {one[1]} AS y FROM {self.table('a')} UNION ALL {self.pick('', 'BY NAME')} "
            f"SELECT {other[0]} AS y, {other[1]} AS x FROM {self.table('b')}"
        )

    def correlated(self) -> str:
        outer, inner = f"FROM {self.table('a')}", f"FROM {self.table('b')} WHERE b.k = {self.column('a', 'k', 'n')}"
        total = f"{self.pick('sum', 'min', 'max')}({self.number('b')})"
        return self.pick(
            f"{select('a.s', f'a.id + (SELECT {total} {inner})')} {outer}",
            f"{select('a.day')} {outer} WHERE a.d > (SELECT {total} {inner})",
            f"{select('a.s')} {outer} WHERE a.id IN (SELECT b.id {inner}) OR a.d > 5",
            f"{select('a.s', 'x.v')} {outer}, LATERAL (SELECT {total} AS v {inner}) AS x",
        )

    def grouping_sets(self) -> str:
        one, other = self.random.sample(["a.k", "a.n", "a.s", "a.day"], 2)
        sets = self.pick("ROLLUP ({}, {})", "CUBE ({}, {})", "GROUPING SETS (({}), ({}), ())").format(one, other)
        return f"{select(one, self.aggregate('a'), f'grouping({other})')} FROM {self.table('a')} GROUP BY {sets}"

    def ordered_aggregates(self) -> str:
        order = f"ORDER BY {self.order(self.column('a', 'n', 'd', 'day'))}, a.id"
        call = self.pick(f"array_agg({self.value('a')} {order})", f"last_value({self.value('a')} {order})")
        return f"{select(call, self.aggregate('a'))} FROM {self.table('a')} GROUP BY {self.column('a', 'k', 's')}"

    def unnesting(self) -> str:
        items = self.pick(f"[{', '.join(self.integers('a', 2))}]", f"range(coalesce({self.column('a', 'k', 'n')}, 0))")
        return f"{select(self.value('a'), f'unnest({items})')} FROM {self.table('a')}"

    def distinct(self) -> str:
        values, key = f"{self.value('a')} AS c0, {self.value('a')} AS c1", self.column("a", "k", "s")
        order = f"{self.order(self.column('a', 'n', 'd'))}, a.id"
        place = f"row_number() OVER (PARTITION BY {key} ORDER BY {order})"
        return self.pick(
            f"SELECT c0 FROM (SELECT DISTINCT {values} FROM {self.table('a')})",
            f"SELECT DISTINCT ON ({key}) {values} FROM {self.table('a')} ORDER BY {key}, {order}",
            f"SELECT {values} FROM {self.table('a')} QUALIFY {place} = 1",
        )

    def limits(self) -> str:
        order = f"{self.order(self.column('a', 'n', 'd', 'day'))}, a.id"
        return f"{select(self.value('a'), self.value('a'))} FROM {self.table('a')} ORDER BY {order} LIMIT 5"

    def counts(self) -> str:
        """A table of which no column is used."""
        return self.pick(
            f"{select('count(*)', 'max(a.n)')} FROM {self.table('a')}, {self.table('b')}",
            f"{select('a.s', f'(SELECT count(*) FROM {self.pick(*TABLES)})')} FROM {self.table('a')}",
            f"{select(self.value('a'))} FROM {self.table('a')} CROSS JOIN {self.table('b')}",
        )


ALL_SHAPES = (
    *SHAPES,
    HardQueries.ctes,
    HardQueries.nested,
    HardQueries.recursion,
    HardQueries.unions,
    HardQueries.correlated,
    HardQueries.grouping_sets,
    HardQueries.ordered_aggregates,
    HardQueries.unnesting,
    HardQueries.distinct,
    HardQueries.limits,
    HardQueries.counts,
)


class Tables:
    """The tables, and copies of them in which chosen columns have other values."""

    def __init__(self, workspace: Workspace, generator: Generator) -> None:
        self.workspace, self.sources = workspace, {}
        self.own, self.other = ({table: self.columns(generator) for table in TABLES} for _ in range(2))
        for table in TABLES:
            # It stays unique, so that orders stay total.
            generator.random.shuffle(self.other[table]["id"])
            self.source(table, frozenset(), ROWS)

    @staticmethod
    def columns(generator: Generator) -> dict[str, list[str]]:
        rows = [line.split(",") for line in generator.csv().splitlines()]
        return {name: cells for name, *cells in zip(*rows, strict=True)}

    def source(self, table: str, changed: Inputs, rows: int) -> str:
        names = [column for column in COLUMNS if (table, column) in changed]
        source = "_".join([table, *names, *([] if rows == ROWS else ["cut"])])
        if source not in self.sources:
            columns = [[name, *(self.other if name in names else self.own)[table][name][:rows]] for name in COLUMNS]
            self.workspace.write({f"{source}.csv": "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))})
            self.sources[source] = {"path": f"{source}.csv", "header": True, "types": COLUMNS}
        return source

    def changing(self, query: str, changed: Inputs, cut: frozenset[str] = frozenset()) -> str:
        """The same query over copies. The tables in `cut` also lose rows."""
        return TABLE_NAME.sub(lambda name: self.source(name[0], changed, ROWS - 5 * (name[0] in cut)), query)

    def results(self, statements: list[str]) -> dict[str, list[dict]]:
        self.workspace.write({"lineal.yaml": json.dumps({"sources": self.sources})})
        statements = list(dict.fromkeys(statements))
        return dict(zip(statements, self.workspace.sql(statements), strict=True))


@dataclass(frozen=True)
class Trial:
    query: str
    variant: str
    # The output column that is compared, or `None` for whole rows.
    column: str | None

    def differs(self, results: dict[str, list[dict]]) -> bool:
        before, after = (
            Counter(json.dumps(row if self.column is None else row[self.column]) for row in results[query])
            for query in (self.query, self.variant)
        )
        return before != after


def listed(lineage: list[dict], column: str | None = None) -> Inputs:
    rows = (row for row in lineage if column is None or row["output_column"] in (column, None))
    return frozenset((row["source_table"], row["source_column"]) for row in rows if row["source_column"])


@pytest.mark.parametrize("shape", ALL_SHAPES, ids=lambda shape: shape.__name__)
def test_only_listed_columns_bear_on_the_result(shape, workspace):
    generator = HardQueries(f"{SEED} {shape.__name__}")
    tables, queries = Tables(workspace, generator), [shape(generator) for _ in range(QUERIES)]
    lineages = tables.results([f"EXPLAIN LINEAGE {query}" for query in queries])

    trials, controls, with_unlisted = [], [], 0
    for query in queries:
        lineage, read = lineages[f"EXPLAIN LINEAGE {query}"], frozenset(TABLE_NAME.findall(query))
        inputs = frozenset((table, column) for table in read for column in COLUMNS)
        unlisted_tables = read - {row["source_table"] for row in lineage}
        trials.append(Trial(query, tables.changing(query, inputs - listed(lineage), unlisted_tables), None))
        for column in dict.fromkeys(row["output_column"] for row in lineage if row["output_column"]):
            trials.append(Trial(query, tables.changing(query, inputs - listed(lineage, column)), column))
        with_unlisted += bool(inputs - listed(lineage))
        # What the test would see if the lineage had lost these.
        lost = generator.random.sample(sorted(listed(lineage)), min(3, len(listed(lineage))))
        controls.append(Trial(query, tables.changing(query, frozenset(lost)), None))

    results = tables.results([query for trial in trials + controls for query in (trial.query, trial.variant)])
    faults = [
        f"{trial.column or 'a row'} differs between\n  {trial.query}\n  {trial.variant}"
        for trial in trials
        if trial.differs(results)
    ]
    if faults:
        pytest.fail(f"seed {SEED}, tables in {workspace.root}:\n" + "\n".join(faults), pytrace=False)
    assert with_unlisted >= QUERIES / 2, "the lineage lists nearly everything, so it proves little"
    assert sum(trial.differs(results) for trial in controls) >= QUERIES / 3, "a lost source would go unnoticed"
