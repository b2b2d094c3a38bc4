"""The `etl` workload: read two TPC-H tables from CSV, filter, join, compute, sort and write CSV."""

import sys
from importlib.metadata import version
from pathlib import Path

from harness import Contender, Setup, make_tpch, print_environment, print_ratios, print_results, race

HERE = Path(__file__).resolve().parent
MEMORY_LIMIT = ("--memory-limit", "256MB")
STRAIGHT = "$out[0].mode = $in[0].l_shipmode.toLowerCase();"
LOOP = """let mode = "";
          for (const letter of $in[0].l_shipmode) mode += letter.toLowerCase();
          $out[0].mode = mode;"""


def lineal(setup: Setup, stem: str, *options: str) -> Contender:
    out = setup.scratch / f"{stem}.csv"
    parameters = ["-p", f"DATA={setup.data}", "-p", f"OUT={out}"]
    name = " ".join(["Lineal", *options])
    return Contender(name, [setup.binary, *options, "run", HERE / "etl.grf", *parameters], out)


def with_loop(setup: Setup) -> Contender:
    """The same graph, but its transform makes the mode lower case a letter at a time, which needs the interpreter."""
    graph, out, text = setup.scratch / "loop.grf", setup.scratch / "loop.csv", (HERE / "etl.grf").read_text()
    if STRAIGHT not in text:
        raise SystemExit(f"etl.grf has no `{STRAIGHT}` to turn into a loop")
    graph.write_text(text.replace(STRAIGHT, LOOP))
    parameters = ["-p", f"DATA={setup.data}", "-p", f"OUT={out}"]
    return Contender("Lineal, with a loop", [setup.binary, "run", graph, *parameters], out)


def peer(setup: Setup, name: str) -> Contender:
    out = setup.scratch / f"{name.lower()}.csv"
    return Contender(name, [sys.executable, HERE / f"with_{name.lower()}.py", setup.data, out], out)


def run(setup: Setup) -> None:
    inputs = make_tpch(setup, "csv", ["lineitem", "orders"])
    print_environment(setup, f"Polars {version('polars')}")

    unlimited, duckdb, polars = lineal(setup, "lineal"), peer(setup, "DuckDB"), peer(setup, "Polars")
    results = race([unlimited, duckdb, polars], setup.runs, reference=duckdb)
    print_results(results)
    with unlimited.output.open("rb") as lines:
        rows = sum(1 for _ in lines) - 1
    megabytes_in = sum(file.stat().st_size for file in inputs) / 1e6
    megabytes_out = unlimited.output.stat().st_size / 1e6
    print(f"{megabytes_in:,.0f} MB in, {megabytes_out:,.0f} MB out: all three wrote the same {rows:,} rows in order")
    print_ratios(results, unlimited.name)

    looped = with_loop(setup)
    results = race([unlimited, looped], setup.runs, reference=unlimited)
    print_results(results)
    print_ratios(results, looped.name)

    limited = [lineal(setup, "limited", *MEMORY_LIMIT), lineal(setup, "serial", *MEMORY_LIMIT, "--threads", "1")]
    print_results(race(limited, setup.runs, reference=unlimited))
    print("Both wrote the same bytes as the run without a limit")
