"""The `fetch` workload: bring a whole table from a server into a Python client."""

import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

import psycopg

from etl.with_duckdb import LINEITEM, literal
from harness import (
    BenchError,
    Command,
    Contender,
    Setup,
    make_tpch,
    median_seconds,
    output_of,
    print_ratio,
    print_results,
    print_versions,
    progress,
    race,
    run_once,
)
from servers import find_postgres, lineal_server, make_project, postgres_server

HERE = Path(__file__).resolve().parent
QUERY = "SELECT * FROM lineitem"
PSYCOPG_WAYS = ["text fetchall", "binary fetchall", "text stream", "binary stream"]
TRIALS = 2
TARGET_RATIO = 0.1


def load_lineal(setup: Setup, lineitem: Path) -> Command:
    source = f"read_csv({literal(str(lineitem))}, types => {LINEITEM})"
    return make_project(setup, f"CREATE TABLE lineitem AS SELECT * FROM {source}")


def load_postgres(uri: str, lineitem: Path) -> int:
    """Return the number of rows."""
    columns = ", ".join(f"{name} {kind}" for name, kind in LINEITEM.items())
    with psycopg.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
        with connection.transaction():
            cursor.execute(f"CREATE TABLE lineitem ({columns})")
            with (
                cursor.copy("COPY lineitem FROM STDIN (FORMAT csv, HEADER, FREEZE)") as copy,
                lineitem.open("rb") as file,
            ):
                while block := file.read(2**20):
                    copy.write(block)
            rows = cursor.rowcount
        cursor.execute("VACUUM ANALYZE lineitem")
        cursor.execute("CHECKPOINT")
    return rows


def client(setup: Setup, name: str, way: str, uri: str, query: str = QUERY, warm_up: bool = True) -> Contender:
    def seconds(printed: str) -> float:
        return float(re.findall(r"fetched in (\S+) s", printed)[0])

    output = setup.scratch / f"{way}.txt"
    command: Command = [sys.executable, HERE / "client.py", way, uri, query, output]
    return Contender(name, command, output, seconds=seconds, warm_up=warm_up)


def fastest_psycopg_way(setup: Setup, uri: str, rows: int) -> str:
    trials = [client(setup, way, way, uri, f"{QUERY} LIMIT {rows}") for way in PSYCOPG_WAYS]
    rounds = [{trial.name: run_once(trial).seconds for trial in trials} for _ in range(TRIALS)]
    best = {way: min(times[way] for times in rounds) for way in PSYCOPG_WAYS}
    print(
        f"psycopg on {rows:,} rows:", "; ".join(f"{way} {seconds:.3f} s" for way, seconds in best.items()), flush=True
    )
    return min(best, key=best.__getitem__)


def run(setup: Setup) -> None:
    programs = find_postgres()
    (lineitem,) = make_tpch(setup, "csv", ["lineitem"])
    postgres = output_of([programs / "postgres", "--version"]).replace("postgres (PostgreSQL)", "PostgreSQL").strip()
    drivers = ["adbc-driver-flightsql", "psycopg", "adbc-driver-postgresql"]
    print_versions(setup, postgres, *(f"{driver} {version(driver)}" for driver in drivers))
    print(f"From the query to the last row, loopback TCP, warm servers, medians of {setup.runs} alternating runs")

    progress("Loading both servers")
    with lineal_server(setup, load_lineal(setup, lineitem)) as server, postgres_server(programs) as uri:
        os.environ["LINEAL_KEY"] = server.reader_key
        rows = load_postgres(uri, lineitem)
        # Otherwise the load's write-back would slow the first runs.
        os.sync()
        way = fastest_psycopg_way(setup, uri, rows // 30)
        own = client(setup, "Lineal, ADBC", "flight", server.uri)
        arrow_peer = client(setup, "PostgreSQL, ADBC", "adbc", uri)
        # The slowest by far. The other peer's warm-up reads the same table.
        peer = client(setup, f"PostgreSQL, psycopg ({way})", way, uri, warm_up=False)
        results = race([own, arrow_peer, peer], setup.runs, reference=arrow_peer)

    if not own.output.read_text().startswith(f"{rows} rows\n"):
        raise BenchError(f"the clients agree, but did not get the {rows:,} rows that were loaded")
    print_results(results)
    print(f"All three got the same {rows:,} rows. Peak memory is the client's")
    print(f"Lineal, in rows a second: {rows / median_seconds(results[own.name]):,.0f}")
    print_ratio(results, own, peer, TARGET_RATIO)
    print_ratio(results, own, arrow_peer)
