"""Usage: client.py WAY URI QUERY OUTPUT

Fetch rows of lineitem and hold them all. Print the seconds from the query to the last row, then write a digest that
does not depend on the rows' order: their count, a sum for each column, and the rows of one order in 997 in full.

WAY is `flight`, `adbc`, or for psycopg `text` or `binary`, a space, and `fetchall` or `stream`.
"""

import gc
import os
import sys
import time
from collections.abc import Iterable
from datetime import date
from operator import itemgetter
from pathlib import Path
from typing import Any, NoReturn

import adbc_driver_flightsql.dbapi
import adbc_driver_postgresql.dbapi  # type: ignore[import-untyped]
import psycopg
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]
from adbc_driver_manager.dbapi import Connection

STRIDE = 997
STREAM_ROWS = 10_000
EPOCH = date(1970, 1, 1).toordinal()

Row = tuple[Any, ...]


def finish(output: Path, seconds: float, count: int, sums: dict[str, object], sample: Iterable[Row]) -> NoReturn:
    lines = [f"{count} rows", *(f"{name} {total}" for name, total in sums.items()), *sorted(map(repr, sample))]
    output.write_text("\n".join(lines))
    print(f"fetched in {seconds} s", flush=True)
    # Freeing millions of rows one by one would take seconds.
    os._exit(0)


def arrow_sum(column: Any) -> object:
    if column.type == pa.string():
        column = pc.utf8_length(column)
    elif column.type == pa.date32():
        column = column.cast(pa.int32())
    return pc.sum(column).as_py()


def python_sum(rows: list[Row], position: int) -> object:
    first, values = rows[0][position], map(itemgetter(position), rows)
    if isinstance(first, str):
        return sum(map(len, values))
    if isinstance(first, date):
        return sum(map(date.toordinal, values)) - EPOCH * len(rows)
    return sum(values)


def with_adbc(connection: Connection, query: str, output: Path) -> NoReturn:
    cursor = connection.cursor()
    start = time.perf_counter()
    cursor.execute(query)
    table = cursor.fetch_arrow_table()
    seconds = time.perf_counter() - start

    # PostgreSQL's driver gives NUMERIC as text. It is not charged for the conversion.
    for position, field in enumerate(table.schema):
        if isinstance(field.type, pa.OpaqueType):
            text = pa.chunked_array([chunk.storage for chunk in table[position].chunks])
            table = table.set_column(position, field.name, text.cast(pa.decimal128(15, 2)))
    keys = table["l_orderkey"]
    sample = table.filter(pc.equal(keys, pc.multiply(pc.divide(keys, STRIDE), STRIDE)))
    sums = {name: arrow_sum(table[name]) for name in table.column_names}
    finish(output, seconds, len(table), sums, (tuple(row.values()) for row in sample.to_pylist()))


def with_psycopg(uri: str, way: str, query: str, output: Path) -> NoReturn:
    if psycopg.pq.__impl__ == "python":
        sys.exit("psycopg lacks its compiled build, and would be unfairly slow")
    cursor = psycopg.connect(uri, autocommit=True).cursor(binary=way.startswith("binary"))
    names = [column.name for column in cursor.execute(f"SELECT * FROM ({query}) AS q LIMIT 0").description or []]
    start = time.perf_counter()
    rows = list(cursor.stream(query, size=STREAM_ROWS)) if way.endswith("stream") else cursor.execute(query).fetchall()
    seconds = time.perf_counter() - start

    sums = {name: python_sum(rows, position) for position, name in enumerate(names)}
    finish(output, seconds, len(rows), sums, (row for row in rows if row[0] % STRIDE == 0))


def main(way: str, uri: str, query: str, output: str) -> None:
    # Every row lives to the end, so collecting would only cost psycopg time.
    gc.disable()
    if way == "flight":
        key = {"adbc.flight.sql.authorization_header": f"Bearer {os.environ['LINEAL_KEY']}"}
        with_adbc(adbc_driver_flightsql.dbapi.connect(uri, db_kwargs=key, autocommit=True), query, Path(output))
    elif way == "adbc":
        with_adbc(adbc_driver_postgresql.dbapi.connect(uri, autocommit=True), query, Path(output))
    else:
        with_psycopg(uri, way, query, Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
