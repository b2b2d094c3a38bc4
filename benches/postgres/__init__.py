"""The `postgres` workload: copy a table from PostgreSQL to Parquet, and load it there from CSV."""

import json
import sys
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import psycopg

from etl.with_duckdb import LINEITEM, literal, scan
from harness import (
    BenchError,
    Command,
    Contender,
    Results,
    Setup,
    make_tpch,
    median_seconds,
    output_of,
    print_ratio,
    print_results,
    print_versions,
    progress,
    race,
    require_same_bytes,
    run_once,
    write_files,
)
from servers import find_postgres, postgres_server

HERE = Path(__file__).resolve().parent
COLUMNS = ", ".join(f"{name} {kind.replace('VARCHAR', 'TEXT')}" for name, kind in LINEITEM.items())
EXPORT_TARGET = 1.0
LOAD_TARGET = 1.2
SMALLER_BY = 4


def file_digest(source: str) -> str:
    """A count, and a hash of every value that does not depend on the rows' order."""
    # connectorx gives every decimal ten places.
    values = ", ".join(f"CAST({name} AS {kind.replace('15,2', '38,10')})" for name, kind in LINEITEM.items())
    with duckdb.connect() as connection:
        return str(connection.execute(f"SELECT count(*), sum(hash({values})) FROM {source}").fetchall())


@dataclass(frozen=True)
class Bench:
    """Makes the contenders. None needs a warm-up, since loading the source has read the file and filled the caches."""

    setup: Setup
    programs: Path
    uri: str
    connection: psycopg.Connection[Any]

    @property
    def url(self) -> str:
        return f"{self.uri.partition('?')[0]}?sslmode=disable"

    def lineal(self, statement: str) -> Command:
        settings = {"connections": {"pg": {"type": "postgres", "url": self.url, "password": "${env:PGPASSWORD}"}}}
        write_files(self.setup.scratch, {"lineal.yaml": json.dumps(settings)})
        return [self.setup.binary, "--project", self.setup.scratch, "sql", statement]

    def lineal_export(self, table: str) -> Command:
        return self.lineal(f"COPY pg.public.{table} TO 'exported.parquet'")

    def connectorx(self, way: str) -> Command:
        return [sys.executable, HERE / "with_connectorx.py", way, self.url, "lineitem", "exported.parquet"]

    def lineal_load(self, file: Path, verb: str = "CREATE") -> Command:
        source = f"read_csv({literal(str(file))}, types => {LINEITEM})"
        return self.lineal(f"{verb} TABLE pg.public.loaded AS SELECT * FROM {source}")

    def psql(self, file: Path, table: str) -> Command:
        # In one transaction, as in Lineal, the server need not log the new table's rows.
        flags = ["--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1"]
        copy = f"\\copy {table} FROM {literal(str(file))} (FORMAT csv, HEADER)"
        return [self.programs / "psql", *flags, "-c", f"CREATE TABLE {table} ({COLUMNS})", "-c", copy, self.uri]

    def exporter(self, name: str, command: Command) -> Contender:
        def answer(_: str) -> str:
            file = self.setup.scratch / "exported.parquet"
            digest = file_digest(literal(str(file)))
            file.unlink()
            return digest

        return Contender(name, command, self.setup.scratch / f"{name}.txt", answer=answer, warm_up=False)

    def loader(self, name: str, command: Command, new_table: bool = True) -> Contender:
        def reset() -> None:
            if new_table:
                self.connection.execute("DROP TABLE IF EXISTS loaded")
            self.connection.execute("CHECKPOINT")

        def answer(_: str) -> str:
            return self.table_digest("loaded")

        return Contender(name, command, self.setup.scratch / f"{name}.txt", reset, answer, warm_up=False)

    def table_digest(self, table: str) -> str:
        columns = self.connection.execute(f"SELECT * FROM {table} LIMIT 0").description or []
        total = self.connection.execute(f"SELECT count(*), sum(hash_record_extended(t, 0)) FROM {table} AS t")
        return f"{[(column.name, column.type_display) for column in columns]}\n{total.fetchall()}"

    def add_source(self, file: Path, table: str) -> int:
        """Return the number of rows."""
        output_of(self.psql(file, table))
        self.connection.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.connection.execute("CHECKPOINT")
        return int(self.connection.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0])


def require_answer(contender: Contender, expected: str) -> None:
    if (answer := contender.output.read_text()) != expected:
        raise BenchError(f"{contender.name} did not give the source's rows\n  {answer}\n  {expected}")


def time_exports(bench: Bench, lineitem: Path) -> Results:
    print("\nFrom PostgreSQL to Parquet", flush=True)
    own = bench.exporter("Lineal export", bench.lineal_export("lineitem"))
    peers = [bench.exporter(f"connectorx, {way}", bench.connectorx(way)) for way in ("stream", "partitioned")]
    results = race([own, *peers], bench.setup.runs, reference=own)
    require_answer(own, file_digest(scan(str(lineitem), LINEITEM)))
    print_results(results)
    print("All three wrote the rows of the CSV file")
    print_ratio(results, own, min(peers, key=lambda peer: median_seconds(results[peer.name])), EXPORT_TARGET)
    return results


def time_loads(bench: Bench, lineitem: Path) -> Results:
    print("\nFrom CSV to PostgreSQL. The refresh of a full table is timed once", flush=True)
    own = bench.loader("Lineal load", bench.lineal_load(lineitem))
    refresh = bench.loader("Lineal refresh", bench.lineal_load(lineitem, "CREATE OR REPLACE"), new_table=False)
    peer = bench.loader("psql \\copy", bench.psql(lineitem, "loaded"))
    results = dict(race([peer, own], bench.setup.runs, reference=peer))
    results[refresh.name] = [run_once(refresh)]
    require_same_bytes(refresh, peer)
    print_results(results)
    print("All three left the same table")
    print_ratio(results, own, peer, LOAD_TARGET)
    print_ratio(results, refresh, peer)
    return results


def compare_memory(bench: Bench, lineitem: Path, rows: int, results: Results) -> None:
    part = bench.setup.scratch / "part.csv"
    with lineitem.open("rb") as whole, part.open("wb") as file:
        file.writelines(islice(whole, 1 + rows // SMALLER_BY))
    fewer = bench.add_source(part, "part")
    export = bench.exporter("Lineal export", bench.lineal_export("part"))
    load = bench.loader("Lineal load", bench.lineal_load(part))
    print(f"\nPeak memory for {fewer:,} rows, and for {rows:,}")
    for contender, expected in [(export, file_digest(scan(str(part), LINEITEM))), (load, bench.table_digest("part"))]:
        small = run_once(contender).peak_bytes / 2**20
        require_answer(contender, expected)
        large = median(sample.peak_bytes for sample in results[contender.name]) / 2**20
        print(f"{contender.name}: {small:,.0f} MiB and {large:,.0f} MiB", flush=True)


def run(setup: Setup) -> None:
    programs = find_postgres()
    (lineitem,) = make_tpch(setup, "csv", ["lineitem"])
    postgres = output_of([programs / "postgres", "--version"]).replace("postgres (PostgreSQL)", "PostgreSQL").strip()
    print_versions(setup, postgres, *(f"{peer} {version(peer)}" for peer in ("connectorx", "pyarrow")))
    print(f"Whole processes, loopback TCP, medians of {setup.runs} alternating runs. Peak memory is the client's")

    with postgres_server(programs) as uri, psycopg.connect(uri, autocommit=True) as connection:
        bench = Bench(setup, programs, uri, connection)
        progress("Loading the source")
        rows = bench.add_source(lineitem, "lineitem")
        results = {**time_exports(bench, lineitem), **time_loads(bench, lineitem)}
        compare_memory(bench, lineitem, rows, results)
