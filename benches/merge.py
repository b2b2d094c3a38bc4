"""The `merge` workload: bring a large table up to date with a few changed rows, and compare that with a rebuild."""

import shutil
from pathlib import Path

import duckdb

from etl.with_duckdb import LINEITEM, literal, scan
from harness import (
    BenchError,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    make_tpch,
    output_of,
    print_environment,
    print_ratio,
    print_results,
    progress,
    race,
    write_files,
)

CHANGES = 10_000
TARGET_RATIO = 0.1
HEADER = """\
/* lineal
materialize: incremental
cursor: updated_at
key: [id]
*/
"""


def quoted(path: Path) -> str:
    return literal(str(path))


def instant(seconds: str | int) -> str:
    return f"TIMESTAMP '2026-01-01' + to_seconds({seconds})"


def write_original(lineitem: Path, original: Path) -> int:
    """Number the rows from 1, one second apart, and return their count."""
    numbered = f"SELECT row_number() OVER () AS id, * FROM {scan(str(lineitem), LINEITEM)}"
    with duckdb.connect() as connection:
        copy = f"COPY (SELECT *, {instant('id')} AS updated_at FROM ({numbered})) TO {quoted(original)}"
        return int(connection.execute(copy).fetchall()[0][0])


def write_changed(original: Path, rows: int, ids: range, source: Path) -> None:
    """Write the source as it stands once `ids` have changed: one row for each key, in the order of `updated_at`.

    An id beyond the last is a new key, which borrows its values from an old row.
    """
    changed = f"range({ids.start}, {ids.stop}, {ids.step})"
    with duckdb.connect() as connection:
        connection.execute(f"""
            COPY (
                SELECT * FROM {quoted(original)} WHERE id NOT IN (FROM {changed})
                UNION ALL
                SELECT old.* REPLACE (
                    key AS id,
                    CAST(l_quantity + 1 AS {LINEITEM["l_quantity"]}) AS l_quantity,
                    {instant(f"{rows} + row_number() OVER (ORDER BY key)")} AS updated_at
                )
                FROM {changed} AS changed (key) JOIN {quoted(original)} AS old ON id = (key - 1) % {rows} + 1
                ORDER BY updated_at
            ) TO {quoted(source)}
        """)


def digest(connection: duckdb.DuckDBPyConnection, table: str) -> str:
    """Describe a table by its columns, then by a count and a hash of every value for each span of keys."""
    columns = connection.execute(f"SELECT column_name, column_type FROM (DESCRIBE FROM {table})").fetchall()
    spans = connection.execute(
        f"SELECT min(id), count(*), sum(hash(*COLUMNS(*))) FROM {table} GROUP BY id // 100000 ORDER BY ALL"
    ).fetchall()
    lines = [f"{name} {kind}" for name, kind in columns]
    lines += [f"from id {first}: {count} rows, hash {total}" for first, count, total in spans]
    return "\n".join(lines)


def lineal(setup: Setup, query: str) -> tuple[Contender, Contender]:
    """Build the table from the source as it stands now. Return the merge and the rebuild, which both start there."""
    folder = setup.scratch / "lineal"
    state, start, exported = folder / ".lineal", setup.scratch / "start.lineal", setup.scratch / "exported.parquet"
    command: Command = [setup.binary, "--project", folder]
    write_files(folder, {"lineal.yaml": "", "transforms/items.sql": HEADER + query})
    output_of([*command, "run"])
    shutil.copytree(state, start)

    def reset() -> None:
        shutil.rmtree(state)
        shutil.copytree(start, state)

    def answer(_: str) -> str:
        output_of([*command, "sql", f"COPY (SELECT * FROM items) TO {quoted(exported)}"])
        with duckdb.connect() as connection:
            text = digest(connection, quoted(exported))
        exported.unlink()
        return text

    return (
        Contender("Lineal merge", [*command, "run"], folder / "merge.txt", reset, answer),
        Contender("Lineal rebuild", [*command, "run", "--full-refresh"], folder / "rebuild.txt", reset, answer),
    )


def peer(setup: Setup, query: str, rows: int) -> tuple[Contender, Contender]:
    """The same in DuckDB, which is told the cursor's last value and keeps no index."""
    database, start = setup.scratch / "items.duckdb", setup.scratch / "start.duckdb"
    rebuild = f"CREATE OR REPLACE TABLE items AS {query}"
    merge = f"""
        MERGE INTO items USING ({query} WHERE updated_at > {instant(rows)}) AS changed USING (id)
        WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT
    """
    output_of(duckdb_cli(start, "-c", rebuild))

    def reset() -> None:
        shutil.copyfile(start, database)

    def answer(_: str) -> str:
        with duckdb.connect(database, read_only=True) as connection:
            return digest(connection, "items")

    return (
        Contender("DuckDB merge", duckdb_cli(database, "-c", merge), setup.scratch / "merge.txt", reset, answer),
        Contender("DuckDB rebuild", duckdb_cli(database, "-c", rebuild), setup.scratch / "rebuild.txt", reset, answer),
    )


def run(setup: Setup) -> None:
    (lineitem,) = make_tpch(setup, "csv", ["lineitem"])
    print_environment(setup)

    progress("Making the source, and the tables that every run starts from")
    original, source = setup.scratch / "original.parquet", setup.scratch / "source.parquet"
    rows = write_original(lineitem, original)
    if rows < CHANGES:
        raise BenchError(f"{lineitem} has {rows:,} rows, too few to change {CHANGES:,}: raise --scale")
    shutil.copyfile(original, source)
    query = f"SELECT * FROM {quoted(source)}"
    merge, rebuild = lineal(setup, query)
    peer_merge, peer_rebuild = peer(setup, query, rows)

    half, stride = CHANGES // 2, rows // CHANGES
    cases = [
        (f"the latest {half:,} keys updated and {half:,} added", range(rows - half + 1, rows + half + 1), TARGET_RATIO),
        (f"{CHANGES:,} scattered keys updated, one in every {stride:,}", range(1, stride * CHANGES + 1, stride), None),
    ]
    for title, ids, target in cases:
        print(f"\n{rows:,} rows, {title}", flush=True)
        write_changed(original, rows, ids, source)
        results = race([merge, rebuild, peer_merge, peer_rebuild], setup.runs, reference=peer_rebuild)
        print_results(results)
        print("All four left the same table")
        print_ratio(results, merge, rebuild, target)
        print_ratio(results, peer_merge, peer_rebuild)
        print_ratio(results, merge, peer_merge)
        print_ratio(results, rebuild, peer_rebuild)
