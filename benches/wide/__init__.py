"""The `wide` workload: read a wide windows-1251 file with quoted text and local dates, sort on text and write CSV."""

import csv
import json
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

from etl.with_duckdb import MONEY, literal
from harness import (
    Command,
    Contender,
    Setup,
    duckdb_cli,
    median_seconds,
    print_environment,
    print_ratios,
    print_results,
    progress,
    race,
    require_same_lines,
)
from wide.loans import CHARSET, write_loans

HERE = Path(__file__).resolve().parent
GRAPH = HERE / "wide.grf"
ROWS = 630_000
DUCKDB_TYPES = {"string": "VARCHAR", "integer": "INTEGER", "long": "BIGINT", "decimal": MONEY, "date": "DATE"}


def make_loans(setup: Setup) -> Path:
    source = setup.data / "loans.csv"
    if not source.exists():
        progress(f"Generating {source}")
        setup.data.mkdir(parents=True, exist_ok=True)
        # Staged, so that an interrupted run leaves no short file in the cache.
        staged = source.with_suffix(".staged")
        write_loans(staged, max(1, round(ROWS * setup.scale)))
        staged.rename(source)
    return source


def shell(command: Command) -> str:
    return shlex.join(map(str, command))


def fastest_conversion(source: Path, converted: Path) -> tuple[Contender, float]:
    """Try the usual ways to make UTF-8 of the source. Return the fastest, and its seconds."""
    ways: dict[str, Command] = {"Python's codec": [sys.executable, "-I", "-S", HERE / "recode.py", CHARSET, source]}
    if iconv := shutil.which("iconv"):
        ways["iconv"] = [iconv, "-f", CHARSET, "-t", "UTF-8", source]
    conversions = [
        Contender(name, ["/bin/sh", "-c", f"{shell(command)} > {shell([converted])}"], converted)
        for name, command in ways.items()
    ]
    seconds = [median_seconds(race([one], 1, reference=one)[one.name]) for one in conversions]
    return min(zip(conversions, seconds, strict=True), key=lambda pair: pair[1])


def after_conversion(conversion: Contender, name: str, command: Command, out: Path) -> Contender:
    both = ["/bin/sh", "-c", f"{shell(conversion.command)} && {shell(command)}"]
    return Contender(f"{name}, converted first", both, out)


def duckdb_script(fields: Mapping[str, str], source: Path, out: Path) -> str:
    columns = {name: DUCKDB_TYPES[kind] for name, kind in fields.items()}
    return f"""
        COPY (
            FROM read_csv({literal(str(source))}, columns = {columns}, header = true, auto_detect = false,
                          delim = ';', quote = '"', escape = '"', dateformat = '%d.%m.%Y')
            ORDER BY customer, id
        ) TO {literal(str(out))} (FORMAT csv, HEADER, DATEFORMAT '%d.%m.%Y')
    """


def require_same_records(one: Contender, other: Contender) -> None:
    """Compare values, not bytes: Lineal quotes every field, and the peers only those that need it."""
    with one.output.open(encoding="utf-8", newline="") as a, other.output.open(encoding="utf-8", newline="") as b:
        require_same_lines(one, csv.reader(a), other, csv.reader(b))


def run(setup: Setup) -> None:
    source, converted = make_loans(setup), setup.scratch / "utf8.csv"
    fields = {field.attrib["name"]: field.attrib["type"] for field in ElementTree.parse(GRAPH).iter("Field")}
    print_environment(setup, f"Polars {version('polars')}")

    conversion, seconds = fastest_conversion(source, converted)
    print(f"Neither DuckDB without its `encodings` extension nor Polars' streaming reader reads {CHARSET}.")
    print(f'"Converted first" includes making a UTF-8 file with {conversion.name}, which alone takes {seconds:.2f} s')

    outs = [setup.scratch / f"{stem}.csv" for stem in ["lineal", "duckdb", "streamed", "eager"]]
    own_out, duckdb_out, streamed_out, eager_out = outs
    polars: Command = [sys.executable, HERE / "with_polars.py", json.dumps(fields)]
    own = Contender("Lineal", [setup.binary, "run", GRAPH, "-p", f"DATA={setup.data}", "-p", f"OUT={own_out}"], own_out)
    script = duckdb_script(fields, converted, duckdb_out)
    peer = after_conversion(conversion, "DuckDB", duckdb_cli("-c", script), duckdb_out)
    streamed = after_conversion(conversion, "Polars", [*polars, converted, "utf8", streamed_out], streamed_out)
    eager = Contender("Polars, decoding in memory", [*polars, source, CHARSET, eager_out], eager_out)
    # For all of them, or the write-back of a converted file would slow whoever runs next.
    contenders = [replace(one, reset=lambda: converted.unlink(missing_ok=True)) for one in [own, peer, streamed, eager]]
    results = race(contenders, setup.runs, reference=contenders[1], require_same=require_same_records)
    print_results(results)
    with own.output.open("rb") as lines:
        rows = sum(1 for _ in lines) - 1
    megabytes_in = source.stat().st_size / 1e6
    print(f"{megabytes_in:,.0f} MB in, {len(fields)} fields: all wrote the same {rows:,} rows in order")
    print_ratios(results, own.name)
