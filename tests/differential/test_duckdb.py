"""Generated queries give the same rows in Lineal as in DuckDB.

LINEAL is the path of the binary. LINEAL_SEED picks other queries, and LINEAL_QUERIES is their number for each shape.
"""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from queries import COLUMNS, SHAPES, TABLES, Generator

SEED = os.environ.get("LINEAL_SEED", "1")
QUERIES = int(os.environ.get("LINEAL_QUERIES", "30"))

Rows = Counter[tuple[object, ...]]


def counted(rows: Iterable[Iterable[object]]) -> Rows:
    """Without order. Numbers are equal by value, whatever their type and scale."""
    return Counter(
        tuple(str(value) if isinstance(value, date | list | dict) else value for value in row) for row in rows
    )


def lineal_results(project: Path, queries: list[str]) -> Iterator[Rows | str]:
    """The rows or the error of each query. One process runs them all, and another takes over after an error."""
    command = [Path(os.environ["LINEAL"]).resolve(), "sql", "--project", project, "--format", "json", "--threads", "2"]
    while queries:
        ran = subprocess.run(command, input=";\n".join(queries), capture_output=True, encoding="utf-8", timeout=300)
        lines = ran.stdout.split("\n")[:-1]
        for line in lines:
            yield counted(row.values() for row in json.loads(line, parse_float=Decimal))
        if ran.returncode == 0:
            return
        yield ran.stderr
        queries = queries[len(lines) + 1 :]


def with_tables(generator: Generator, project: Path) -> duckdb.DuckDBPyConnection:
    """Writes the tables as sources of the project, and gives a peer that has them too."""
    peer = duckdb.connect(config={"threads": 1})
    for table in TABLES:
        path = project / f"{table}.csv"
        path.write_text(generator.csv(), encoding="utf-8")
        peer.execute(f"CREATE TABLE {table} AS FROM read_csv(?, header = true, columns = {COLUMNS})", [str(path)])
    sources = {table: {"path": f"{table}.csv"} for table in TABLES}
    (project / "lineal.yaml").write_text(json.dumps({"sources": sources}))
    return peer


def test_same_changes(tmp_path: Path) -> None:
    generator = Generator(f"{SEED} changes")
    peer = with_tables(generator, tmp_path)
    changes = ["CREATE TABLE w AS FROM t1", *(generator.change() for _ in range(QUERIES * 2))]
    results = lineal_results(tmp_path, [f"{change};\nFROM w" for change in changes])
    for change, found in zip(changes, results, strict=True):
        assert found == counted(peer.execute(f"{change}; FROM w").fetchall()), f"seed {SEED}: {change}"


@pytest.mark.parametrize("is_stored", [False, True], ids=["files", "stored"])
@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_same_rows(shape: Callable[[Generator], str], is_stored: bool, tmp_path: Path) -> None:
    """Small stored tables run as one stream, and files in partitions."""
    generator = Generator(f"{SEED} {shape.__name__}{' stored' * is_stored}")
    peer = with_tables(generator, tmp_path)
    if is_stored:
        (tmp_path / "lineal.yaml").unlink()
        assert not list(lineal_results(tmp_path, [f"CREATE TABLE {table} AS FROM '{table}.csv'" for table in TABLES]))
    queries = [shape(generator) for _ in range(QUERIES)]
    faults = []
    for query, found in zip(queries, lineal_results(tmp_path, queries), strict=True):
        expected = counted(peer.execute(query).fetchall())
        if isinstance(found, str):
            faults.append(f"{query}\n  {found}")
        elif found != expected:
            faults.append(f"{query}\n  only Lineal: {found - expected}\n  only DuckDB: {expected - found}")
    if faults:
        pytest.fail(f"seed {SEED}, tables in {tmp_path}:\n" + "\n".join(faults), pytrace=False)
