"""The `marts` workload: the 22 TPC-H queries as transforms over Parquet, each result written to Parquet.

The queries are derived from the TPC-H specification, copyright the Transaction Processing Performance Council (TPC),
and have its validation parameters. These figures are not comparable to published TPC-H results.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

import duckdb

from etl.with_duckdb import literal
from harness import (
    BenchError,
    Contender,
    Setup,
    duckdb_cli,
    empty_folder,
    make_tpch,
    output_of,
    print_environment,
    print_ratio,
    print_results,
    progress,
    race,
    write_files,
)

TRANSFORMS = sorted((Path(__file__).resolve().parent / "transforms").glob("*.sql"))
NAMES = [file.stem for file in TRANSFORMS]
TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
TARGET_RATIO = 1.3

Row = tuple[object, ...]


def read_queries(scale: float) -> dict[str, str]:
    queries = {file.stem: file.read_text() for file in TRANSFORMS}
    # The specification divides this one parameter by the scale factor.
    queries["q11"] = queries["q11"].replace("0.0001", f"{0.0001 / scale:.10f}".rstrip("0").rstrip("."))
    return queries


def result_file(folder: Path, name: str) -> str:
    return literal(str(folder / "results" / f"{name}.parquet"))


def read_result(folder: Path, name: str) -> list[Row]:
    """Return the columns' names, and then the rows, sorted because a query may leave ties in any order."""
    with duckdb.connect() as connection:
        result = connection.sql(f"FROM {result_file(folder, name)} ORDER BY ALL")
        return [tuple(result.columns), *result.fetchall()]


def count_rows(folder: Path) -> str:
    with duckdb.connect() as connection:
        return str(connection.sql(f"SELECT count(*) FROM read_parquet({result_file(folder, '*')})").fetchall()[0][0])


def same_value(own: object, peer: object) -> bool:
    if isinstance(own, Decimal) and isinstance(peer, float):
        # An average or a quotient of decimals: a float in DuckDB, and rounded to a decimal in Lineal.
        last_place = 10.0 ** int(own.as_tuple().exponent)
        return math.isclose(own, peer, rel_tol=1e-12, abs_tol=last_place)
    return own == peer


def require_same_rows(own: Contender, peer: Contender) -> None:
    for name in NAMES:
        for a, b in zip_longest(read_result(own.output.parent, name), read_result(peer.output.parent, name)):
            if a is None or b is None or not all(map(same_value, a, b)) or len(a) != len(b):
                raise BenchError(f"the results of {name} differ\n  {own.name}: {a}\n  {peer.name}: {b}")


def lineal(
    setup: Setup, tables: Sequence[Path], queries: Mapping[str, str], stem: str = "lineal", *options: str
) -> Contender:
    folder = setup.scratch / stem
    sources = "".join(f"  {file.stem}: {{path: {json.dumps(str(file))}}}\n" for file in tables)
    transforms = {f"transforms/{name}.sql": sql for name, sql in queries.items()}
    write_files(folder, {"lineal.yaml": f"sources:\n{sources}"} | transforms)

    def reset() -> None:
        empty_folder(folder / ".lineal")
        empty_folder(folder / "results")

    def answer(_: str) -> str:
        exports = "".join(f"COPY (SELECT * FROM {name}) TO {result_file(folder, name)};" for name in queries)
        output_of([setup.binary, "--project", folder, "sql", exports], quiet=True)
        return count_rows(folder)

    name = " ".join(["Lineal", *options])
    return Contender(name, [setup.binary, *options, "--project", folder, "run"], folder / "rows.txt", reset, answer)


def on_duckdb(setup: Setup, tables: Sequence[Path], queries: Mapping[str, str]) -> Contender:
    folder = setup.scratch / "duckdb"
    views = "".join(f"CREATE VIEW {file.stem} AS FROM {literal(str(file))};\n" for file in tables)
    copies = {f"{name}.sql": f"COPY (\n{sql}) TO {result_file(folder, name)};\n" for name, sql in queries.items()}
    sources = f"SET parquet_metadata_cache = true;\n{views}"
    write_files(folder, {"sources.sql": sources, "marts.sql": sources + "".join(copies.values())} | copies)
    return Contender(
        "DuckDB",
        duckdb_cli("-f", "marts.sql"),
        folder / "rows.txt",
        reset=lambda: empty_folder(folder / "results"),
        answer=lambda _: count_rows(folder),
    )


def lineal_milliseconds(setup: Setup, folder: Path, name: str) -> float:
    command = [str(setup.binary), "--project", str(folder)]
    run_id = json.loads(output_of([*command, "run", name, "--json"], quiet=True))["run_id"]
    step = f"SELECT elapsed_ms FROM lineal.steps WHERE run_id = {run_id}"
    return float(json.loads(output_of([*command, "sql", "--format", "jsonl", step]))["elapsed_ms"])


def duckdb_milliseconds(folder: Path, name: str) -> float:
    script = folder / "timed.sql"
    script.write_text(f"{(folder / 'sources.sql').read_text()}.timer on\n{(folder / f'{name}.sql').read_text()}")
    printed = output_of(duckdb_cli("-f", script))
    if not (timer := re.search(r"real ([\d.]+)", printed)):
        raise BenchError(f"DuckDB printed no time for {name}: {printed!r:.200}")
    return float(timer[1]) * 1000


def print_queries(setup: Setup, own: Contender, peer: Contender) -> None:
    """Time each query in a process of its own: the steps of one run overlap, so their times would not compare."""
    progress("Timing each query alone")
    times = {
        name: (lineal_milliseconds(setup, own.output.parent, name), duckdb_milliseconds(peer.output.parent, name))
        for name in NAMES
    }
    lines = sorted(times.items(), key=lambda item: item[1][1] - item[1][0])
    lines.append(("all", (sum(a for a, _ in times.values()), sum(b for _, b in times.values()))))
    print("\nEach query alone, once, by the engine's own clock; the furthest behind first")
    print(f"{'':3}  {own.name:>10}  {peer.name:>10}  {'ratio':>6}")
    for name, (a, b) in lines:
        print(f"{name:3}  {a:7,.0f} ms  {b:7,.0f} ms  {a / max(b, 1):6.2f}")


def run(setup: Setup) -> None:
    tables, queries = make_tpch(setup, "parquet", TABLES), read_queries(setup.scale)
    print_environment(setup)

    own, peer = lineal(setup, tables, queries), on_duckdb(setup, tables, queries)
    results = race([own, peer], setup.runs, reference=peer, require_same=require_same_rows)
    print_results(results)
    print(f"{len(queries)} queries: both wrote the same {int(own.output.read_text()):,} rows")
    print_ratio(results, own, peer, TARGET_RATIO)
    print_queries(setup, own, peer)
