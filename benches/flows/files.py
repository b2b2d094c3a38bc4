"""Five fields of each order event, renamed and nested, from file to file."""

import os
import shutil
from pathlib import Path

from harness import Contender, Setup, duckdb_cli, print_ratio, print_results, progress, race, run_once

from .project import RESHAPE, make_flow

EVENTS = 2_000_000
TARGET_RATIO = 1
THREADS = len(os.sched_getaffinity(0))
# One pass, since the value is no array. Any loop sends the rules to the interpreter.
IN_A_LOOP = f"for ($once : IN.order_id) {{\n{RESHAPE}}}\n"

GENERATE = """
CREATE MACRO draw(i, salt, n) AS (hash(i || salt) % n)::BIGINT;
CREATE MACRO pick(i, salt, choices) AS choices[1 + draw(i, salt, len(choices))];
COPY (
    SELECT 40000000 + i AS order_id,
        strftime(TIMESTAMP '2026-03-01' + to_milliseconds(i * 37), '%Y-%m-%dT%H:%M:%S.%gZ') AS created_at,
        pick(i, 'status', ['created', 'paid', 'paid', 'shipped', 'cancelled']) AS status,
        struct_pack(
            id := draw(i, 'customer', 900000),
            first_name := pick(i, 'first', ['Ada', 'Björn', 'Chen', 'Fatima', 'Ирина', 'José', 'Oliver', 'Priya']),
            last_name := pick(i, 'last', ['Brown', 'García', 'Ivanova', 'Kim', 'Müller', 'O''Neill', 'Okafor']),
            country := pick(i, 'country', ['BR', 'DE', 'ES', 'GB', 'IN', 'KR', 'NG', 'US'])
        ) AS customer,
        ['SKU-' || draw(i, n, 90000) FOR n IN range(1 + draw(i, 'items', 3))] AS skus,
        (100 + draw(i, 'total', 99900)) / 100 AS total,
        pick(i, 'currency', ['EUR', 'EUR', 'GBP', 'USD']) AS currency,
        draw(i, 'gift', 10) = 0 AS gift,
        pick(i, 'note', [NULL, NULL, NULL, 'Leave at the door', 'Ring "B" twice']) AS note
    FROM range($count) AS numbers(i)
) TO 'events.jsonl' (FORMAT json)
"""
# Only the fields that are read are declared.
QUERY = """
COPY (
    SELECT order_id AS id,
        {name: customer.first_name || ' ' || customer.last_name, country: customer.country} AS buyer,
        {amount: total, currency: currency} AS payment
    FROM read_json('events.jsonl', format = 'newline_delimited', auto_detect = false, columns = {
        order_id: 'BIGINT',
        customer: 'STRUCT(first_name VARCHAR, last_name VARCHAR, country VARCHAR)',
        total: 'DOUBLE',
        currency: 'VARCHAR'
    })
) TO 'duckdb.jsonl' (FORMAT json)
"""


def generate(setup: Setup, count: int) -> Path:
    progress(f"Generating {count:,} events")
    command = duckdb_cli("-c", GENERATE.replace("$count", str(count)))
    generator = Contender("The generator", command, setup.scratch / "events.jsonl")
    run_once(generator)
    return generator.output


def lineal(setup: Setup, name: str, events: Path, rules: str) -> Contender:
    folder = setup.scratch / name
    out = folder / "out.jsonl"
    source, destination = ({"config": {"type": "file", "path": str(path)}} for path in (events, out))
    command = make_flow(setup, folder, source, rules, destination)

    def reset() -> None:
        if (folder / ".lineal").exists():
            shutil.rmtree(folder / ".lineal")

    return Contender(name, [*command, "--threads", str(THREADS)], out, reset)


def run(setup: Setup) -> tuple[Path, Path]:
    """Return the file of events, and that of their reshaped forms."""
    count = max(1000, round(EVENTS * setup.scale))
    events = generate(setup, count)
    compiled = lineal(setup, "Lineal", events, RESHAPE)
    interpreted = lineal(setup, "Lineal, interpreted", events, IN_A_LOOP)
    duckdb = Contender("DuckDB", duckdb_cli("-c", f"SET threads = {THREADS}; {QUERY}"), setup.scratch / "duckdb.jsonl")
    results = race([compiled, interpreted, duckdb], setup.runs, reference=duckdb)
    print_results(results)
    megabytes_in, megabytes_out = (file.stat().st_size / 1e6 for file in (events, duckdb.output))
    print(f"{megabytes_in:,.0f} MB in, {megabytes_out:,.0f} MB out: all three wrote the same {count:,} events in order")
    print_ratio(results, compiled, duckdb, TARGET_RATIO)
    print_ratio(results, interpreted, duckdb)
    return events, duckdb.output
