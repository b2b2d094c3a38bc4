"""The `fanout` workload: drop duplicates from TPC-H's `lineitem`, then split the rest into files and total it."""

import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

import duckdb

from etl.with_duckdb import LINEITEM, literal, scan
from harness import (
    BENCHES,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    empty_folder,
    make_tpch,
    print_environment,
    print_ratios,
    print_results,
    race,
)

HERE = Path(__file__).resolve().parent


def duckdb_script(lineitem: Path, out: Path) -> str:
    # The file holds an order's lines by their numbers, so the least number is the first in the file.
    return f"""
        SET preserve_insertion_order = false;
        CREATE TEMP TABLE shipments AS
        SELECT l_orderkey, l_linenumber, l_partkey, l_suppkey, l_quantity, l_extendedprice, l_shipdate, l_shipmode
        FROM {scan(str(lineitem), LINEITEM)}
        QUALIFY row_number() OVER (PARTITION BY l_orderkey, l_shipmode ORDER BY l_linenumber) = 1;

        COPY shipments TO {literal(str(out))} (FORMAT csv, HEADER, PARTITION_BY l_shipmode, WRITE_PARTITION_COLUMNS);
        COPY (
            SELECT l_suppkey, l_shipmode, count(*) AS shipments,
                   sum(l_quantity) AS quantity, sum(l_extendedprice) AS price, max(l_shipdate) AS latest
            FROM shipments
            GROUP BY l_suppkey, l_shipmode
        ) TO {literal(str(out / "totals.csv"))} (FORMAT csv, HEADER);
    """


def digest(out: Path) -> str:
    """Describe each output by its count of rows, its columns, and a hash of its values that ignores the rows' order.

    A partition goes by its folder, since each engine has its own names for the files there.
    """
    outputs: defaultdict[str, list[str]] = defaultdict(list)
    for file in out.rglob("*.csv"):
        outputs[unquote(file.relative_to(out).parts[0])].append(str(file))
    lines = []
    with duckdb.connect() as connection:
        for name, files in sorted(outputs.items()):
            table = connection.read_csv(files, header=True, all_varchar=True, hive_partitioning=False)
            ((count, total),) = table.aggregate("count(*), sum(hash(row(*COLUMNS(*))))").fetchall()
            lines.append(f"{count} rows in {name}, columns {','.join(table.columns)}, hash {total}\n")
    return "".join(lines)


def contender(setup: Setup, name: str, writing_to: Callable[[Path], Command]) -> Contender:
    out = setup.scratch / name.lower()
    return Contender(name, writing_to(out), out.with_suffix(".txt"), lambda: empty_folder(out), lambda _: digest(out))


def run(setup: Setup) -> None:
    (lineitem,) = make_tpch(setup, "csv", ["lineitem"])
    print_environment(setup, f"Polars {version('polars')}")

    graph: Command = [setup.binary, "run", HERE / "fanout.grf", "-p", f"DATA={setup.data}"]
    script: Command = ["/usr/bin/env", f"PYTHONPATH={BENCHES}", sys.executable, HERE / "with_polars.py", lineitem]
    own = contender(setup, "Lineal", lambda out: [*graph, "-p", f"OUT={out}"])
    peer = contender(setup, "DuckDB", lambda out: duckdb_cli("-c", duckdb_script(lineitem, out)))
    polars = contender(setup, "Polars", lambda out: [*script, out])
    results = race([own, peer, polars], setup.runs, reference=peer)
    print_results(results)
    counts = [int(line.split()[0]) for line in own.output.read_text().splitlines()]
    megabytes_in = lineitem.stat().st_size / 1e6
    print(f"{megabytes_in:,.0f} MB in: all three wrote the same {sum(counts):,} rows to {len(counts)} outputs")
    print_ratios(results, own.name)
