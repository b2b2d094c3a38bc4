"""The `startup` workload: start, answer `SELECT 1` and exit."""

import re

from harness import (
    BenchError,
    Contender,
    Setup,
    duckdb_cli,
    median_seconds,
    print_environment,
    print_figure,
    print_ratio,
    print_results,
    race,
)

QUERY = "SELECT 1"
TARGET_MILLISECONDS = 30


def last_cell(table: str) -> str:
    """Each shell draws its own kind of table round the value."""
    cells: list[str] = re.findall(r"[|│] *(\S+) *[|│]", table)
    if not cells:
        raise BenchError(f"expected a table, but got {table!r:.200}")
    return cells[-1]


def run(setup: Setup) -> None:
    print_environment(setup)
    lineal = Contender("Lineal", [setup.binary, "sql", QUERY], setup.scratch / "lineal.txt", answer=last_cell)
    duckdb = Contender("DuckDB CLI", duckdb_cli("-c", QUERY), setup.scratch / "duckdb.txt", answer=last_cell)
    results = race([lineal, duckdb], setup.runs, reference=duckdb)
    print_results(results)
    print(f"Both printed {lineal.output.read_text()}")
    print_figure("Lineal, in milliseconds", median_seconds(results[lineal.name]) * 1000, TARGET_MILLISECONDS)
    print_ratio(results, lineal, duckdb)
