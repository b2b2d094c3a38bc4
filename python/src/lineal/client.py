"""A client of `lineal serve`, over Arrow Flight SQL. Its packages are imported when they are first needed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from lineal.objects import Document, StorageObjectMeta, checked_name, document_text, missing_object

if TYPE_CHECKING:
    import pyarrow as pa  # type: ignore[import-untyped]
    from adbc_driver_manager import dbapi

WriteMode = Literal["create", "append", "create_append", "replace"]
RunMode = Literal["full", "preview", "etl_dev_run"]


def connect(
    url: str = "grpc://127.0.0.1:50051",
    *,
    key: str | None = None,
    user: str | None = None,
    password: str | None = None,
) -> Connection:
    """Logs in with a key, or with a user and a password. Given neither, it takes the key in `LINEAL_KEY`."""
    options = _credentials(key, user, password)
    try:
        from adbc_driver_flightsql import dbapi
    except ModuleNotFoundError as error:
        command = f"{sys.executable} -m pip install adbc-driver-flightsql pyarrow"
        raise ModuleNotFoundError(f"the client needs ADBC; install it with: {command}", name=error.name) from None
    return Connection(dbapi.connect(url, db_kwargs=options, autocommit=True))


def _credentials(key: str | None, user: str | None, password: str | None) -> dict[str, str]:
    if user is None and password is None:
        key = os.environ.get("LINEAL_KEY") if key is None else key
        if key:
            return {"adbc.flight.sql.authorization_header": f"Bearer {key}"}
    elif user is not None and password is not None and key is None:
        return {"username": user, "password": password}
    raise ValueError("give either a key (or set LINEAL_KEY), or a user and a password")


class Connection:
    """Each statement commits on its own. The server's errors are raised as ADBC's `Error`."""

    def __init__(self, adbc: dbapi.Connection) -> None:
        self.adbc = adbc
        """The DB-API connection, for `pandas.read_sql` and the like."""

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pa.Table:
        """The rows of a query, with the parameters in the places of `?`, or of `$1`, `$2` and so on."""
        with self.adbc.cursor() as cursor:
            cursor.execute(query, _bound(parameters))
            return cursor.fetch_arrow_table()

    def execute(self, statement: str, parameters: Sequence[object] = ()) -> int:
        """Runs a statement, and gives the number of rows that it wrote."""
        with self.adbc.cursor() as cursor:
            # Only this call reports the count.
            values = _bound(parameters)
            cursor.executemany(statement, None if values is None else [values])
            return max(cursor.rowcount, 0)

    def write(self, table: str, frame: object, mode: WriteMode = "create", *, schema: str | None = None) -> int:
        """Writes an Arrow, pandas or Polars frame in one commit, and gives the number of rows."""
        with self.adbc.cursor() as cursor:
            return cursor.adbc_ingest(table, _batches(frame), mode, db_schema_name=schema)

    @overload
    def run(self, model: str, mode: Literal["full"] = "full") -> int: ...

    @overload
    def run(self, model: str, mode: Literal["preview", "etl_dev_run"]) -> pa.Table: ...

    def run(self, model: str, mode: RunMode = "full") -> int | pa.Table:
        """Runs a model. A trial gives its sample of rows, and a full run the number that it wrote."""
        text = mode.replace("'", "''")
        statement = f"RUN MODEL {_quoted(model)} WITH (mode = '{text}')"
        return self.execute(statement) if mode == "full" else self.sql(statement)

    def storage(self, model: str) -> RemoteStorage:
        return RemoteStorage(self, model)

    def close(self) -> None:
        self.adbc.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RemoteStorage:
    """The objects that a model's script knows as `app.storage`."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection = connection
        self.model = model

    def save(self, name: str, data: object) -> None:
        """A dict or a list becomes JSON, and an Arrow, pandas or Polars frame becomes Parquet."""
        if isinstance(data, dict | list):
            self._connection.execute(f"SAVE JSON ? TO {self._table(name)}", [document_text(data)])
        else:
            self._connection.write(checked_name(name), data, "replace", schema=f"storage.{self.model}")

    def read(self, name: str) -> Document | pa.Table:
        meta = self.get_meta(name)
        if meta is None:
            raise missing_object(self.model, name)
        rows = self._connection.sql(f"SELECT * FROM {self._table(name)}")
        return json.loads(rows["value"][0].as_py()) if meta.type == "json" else rows

    def get_meta(self, name: str) -> StorageObjectMeta | None:
        query = "SELECT type, last_modified FROM lineal.objects WHERE model = ? AND name = ?"
        for row in self._connection.sql(query, [self.model, checked_name(name)]).to_pylist():
            return StorageObjectMeta(name, row["type"], row["last_modified"].replace(tzinfo=None))
        return None

    def delete(self, name: str) -> None:
        self._connection.execute(f"DROP TABLE IF EXISTS {self._table(name)}")

    def _table(self, name: str) -> str:
        return f"storage.{_quoted(self.model)}.{_quoted(name)}"


def _quoted(name: str) -> str:
    return '"' + checked_name(name).replace('"', '""') + '"'


def _bound(parameters: Sequence[object]) -> tuple[object, ...] | None:
    if isinstance(parameters, str | bytes | dict):
        raise TypeError(f"the parameters must be a list or a tuple, not {type(parameters).__name__}")
    return tuple(parameters) or None


def _batches(frame: Any) -> pa.RecordBatchReader:
    import pyarrow as pa

    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        # A named index is data. An unnamed one only numbers the rows.
        frame = pa.Table.from_pandas(frame, preserve_index=any(name is not None for name in frame.index.names))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"expected an Arrow, pandas or Polars frame, not {type(frame).__name__}")
    source = pa.RecordBatchReader.from_stream(frame)

    def pieces() -> Any:
        # Without any batch, ADBC would not send the columns.
        yield pa.RecordBatch.from_pylist([], schema=source.schema)
        for batch in source:
            # The server limits the size of a message, and a frame is often a single batch.
            rows = max(1, batch.num_rows * _BATCH_BYTES // max(batch.nbytes, 1))
            yield from (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))

    return pa.RecordBatchReader.from_batches(source.schema, pieces())


_BATCH_BYTES = 2 << 20
