"""Usage: chdb_adapter.py PORT

Serves chdb, a current ClickHouse as a library, with as much of the HTTP interface as Lineal uses. It takes any login,
and keeps its data in the working directory.
"""

import sys
import threading
from pathlib import Path

from chdb.session import Session
from http_front import Front, Reply, Request

# The parameters that the HTTP interface keeps for itself. All others are settings.
NOT_SETTINGS = {"query", "database", "query_id", "default_format", "wait_end_of_query", "buffer_size"}

session, turn, rows = Session(str(Path("data").resolve())), threading.Lock(), Path("rows").resolve()


def execute(request: Request) -> bytes:
    parameters = request.parameters
    statement = parameters.get("query") or request.body.decode()
    if "query" in parameters and statement.startswith("INSERT"):
        rows.write_bytes(request.body)
        target, _, kind = statement.rpartition("FORMAT")
        statement = f"{target} FROM INFILE '{rows}' FORMAT {kind}"
    settings = parameters.keys() - NOT_SETTINGS
    try:
        session.query(f"USE `{parameters.get('database', 'default')}`")
        for name in settings:
            session.query(f"SET {name} = '{parameters[name]}'")
        return session.query(statement, parameters.get("default_format", "TabSeparated")).bytes()
    finally:
        for name in settings:
            session.query(f"SET {name} = DEFAULT")


def answer(request: Request) -> Reply:
    with turn:
        try:
            return Reply(200, execute(request))
        except Exception as error:
            return Reply(500, str(error).encode())


Front(answer, int(sys.argv[1])).serve_forever()
