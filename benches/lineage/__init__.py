"""The `lineage` workload: trace every column of a large project that has never run."""

import json
import re
import sys
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path

from etl.with_duckdb import literal
from harness import (
    BenchError,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    median_seconds,
    output_of,
    print_environment,
    print_figure,
    print_ratio,
    print_results,
    race,
    write_files,
)
from lineage.project import DATE, KEY, NUMBER, SOURCES, TEXT, generate

HERE = Path(__file__).resolve().parent
ROWS = 100
VALUES = {NUMBER: "id % 17", TEXT: "'v' || id % 5", DATE: "DATE '2025-12-01' + CAST(id AS INT)"}
TARGET_SECONDS = 2
TARGET_RATIO = 0.1


def write_project(folder: Path, queries: Mapping[str, str]) -> None:
    sources = "".join(f"  {table.name}: {{path: {table.name}.parquet}}\n" for table in SOURCES)
    transforms = {f"transforms/{name}.sql": f"{sql}\n" for name, sql in queries.items()}
    write_files(folder, {"lineal.yaml": f"sources:\n{sources}"} | transforms)
    for table in SOURCES:
        columns = ", ".join(f"CAST({VALUES[kind]} AS {kind.value}) AS {name}" for name, kind in table.columns.items())
        rows = f"SELECT id % 20 AS {KEY}, {columns} FROM range({ROWS}) AS ids (id)"
        output_of(duckdb_cli("-c", f"COPY ({rows}) TO {literal(str(folder / f'{table.name}.parquet'))}"))


def listing(columns: Mapping[str, Collection[str]]) -> str:
    """One line for each output column, even one that has no source."""
    return "".join(f"{column} <- {', '.join(sorted(sources))}\n" for column, sources in sorted(columns.items()))


def lineal(setup: Setup, folder: Path, names: Collection[str]) -> Contender:
    command: Command = [setup.binary, "--project", folder]

    def answer(printed: str) -> str:
        if missing := set(names) - set(re.findall(r"\w+", printed)):
            raise BenchError(f"Lineal's graph lacks {len(missing):,} transforms, such as {min(missing)}")
        columns: dict[str, set[str]] = {}
        edges = output_of([*command, "sql", "--format", "jsonl", "FROM lineal.column_lineage"])
        for edge in map(json.loads, edges.splitlines()):
            if edge.get("output_column") is not None:
                sources = columns.setdefault(f"{edge['output_table']}.{edge['output_column']}", set())
                # sqlglot takes every column in an output's expression, and does not tell these apart.
                if edge.get("type") == "DIRECT" or edge.get("subtype") in ("CONDITIONAL", "WINDOW"):
                    sources.add(f"{edge['source_table']}.{edge['source_column']}")
        return listing(columns)

    return Contender("Lineal", [*command, "lineage", "--format", "json"], setup.scratch / "lineal.txt", answer=answer)


def sqlglot(setup: Setup, folder: Path, name: str, python: Path) -> Contender:
    schemas = setup.scratch / "schemas.json"
    tables = {
        table.name: {KEY: "BIGINT"} | {name: kind.value for name, kind in table.columns.items()} for table in SOURCES
    }
    schemas.write_text(json.dumps(tables))

    def answer(printed: str) -> str:
        return listing(
            {
                f"{table}.{column}": {".".join(source) for source in sources}
                for table, columns in json.loads(printed).items()
                for column, sources in columns.items()
            }
        )

    command: Command = [python, HERE / "with_sqlglot.py", folder / "transforms", schemas]
    return Contender(name, command, setup.scratch / f"{name}.txt", answer=answer)


def run(setup: Setup) -> None:
    # The compiled build takes the place of the plain one, so that has an environment of its own.
    venv = Path(output_of([HERE.parent.parent / "scripts" / "venv", HERE / "requirements.txt"]).strip())
    pin = (HERE / "requirements.txt").read_text().strip().replace("==", " ")
    print_environment(setup, pin, f"sqlglot {version('sqlglot')} (compiled)")
    folder, queries = setup.scratch / "project", generate()
    write_project(folder, queries)

    own, peer = lineal(setup, folder, queries), sqlglot(setup, folder, "sqlglot", venv / "bin" / "python")
    compiled = sqlglot(setup, folder, "sqlglot, compiled", Path(sys.executable))
    results = race([own, peer, compiled], setup.runs, reference=peer)
    print_results(results)
    lines = sum(sql.count("\n") + 1 for sql in queries.values())
    columns = len(own.output.read_text().splitlines())
    print(f"{len(queries):,} transforms, {lines:,} lines of SQL: all found the same sources for {columns:,} columns")
    print_figure("Lineal, in seconds", median_seconds(results[own.name]), TARGET_SECONDS)
    print_ratio(results, own, peer, TARGET_RATIO)
    print_ratio(results, own, compiled, TARGET_RATIO)
