"""Debian's ClickHouse server, and chdb behind HTTP. Both listen on loopback."""

import base64
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from http_front import HOST, Request, free_port, serving, url_of

# It needs escaping in a URL.
PASSWORD = "Swordfish:/@#%41"
LOGIN = {"authorization": "Basic " + base64.b64encode(f"etl:{PASSWORD}".encode()).decode()}
PROBE = Request("POST", "/", b"SELECT 1", LOGIN)
# Not UTC, so that a time which passes through the server's zone comes out wrong.
ZONE = "Asia/Tokyo"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/server.log</log></logger>
  <listen_host>{host}</listen_host>
  <http_port>{port}</http_port>
  <path>{folder}/</path>
  <timezone>{zone}</timezone>
  <mark_cache_size>5368709120</mark_cache_size>
  <users_config>users.xml</users_config>
</yandex>"""
USER = f"<password>{PASSWORD}</password><networks><ip>{HOST}</ip></networks><quota>default</quota>"
USERS = f"""<yandex>
  <profiles><default><max_threads>2</max_threads></default><reading><readonly>1</readonly></reading></profiles>
  <quotas><default/></quotas>
  <users><etl>{USER}<profile>default</profile></etl><reader>{USER}<profile>reading</profile></reader></users>
</yandex>"""

on_both = pytest.mark.parametrize("server", ["debian", "chdb"], indirect=True)
on_chdb = pytest.mark.parametrize("server", ["chdb"], indirect=True)


def sql_of(request: Request) -> str:
    return request.parameters.get("query") or request.body.decode()


@dataclass(frozen=True)
class Server:
    """The tests' own way to a server, which does not pass through Lineal. They work in the database `d`."""

    port: int
    process: subprocess.Popen
    is_current: bool

    def connection(self, **changes: str | None) -> dict[str, str]:
        """The settings for lineal.yaml. `None` leaves one out."""
        settings = {"type": "clickhouse", "url": url_of(self.port), "user": "etl", "password": PASSWORD} | changes
        return {name: value for name, value in settings.items() if value is not None}

    def execute(self, *statements: str) -> bytes:
        for statement in statements:
            reply = Request("POST", "/?output_format_json_quote_64bit_integers=0", statement.encode(), LOGIN).send(
                self.port
            )
            assert reply.status == 200, f"{statement}: {reply.body}"
        return reply.body

    def create(self, columns: str, values: str = "", engine: str = "MergeTree ORDER BY tuple()", name: str = "t"):
        self.execute(f"CREATE TABLE d.{name} ({columns}) ENGINE = {engine}")
        if values:
            self.execute(f"INSERT INTO d.{name} VALUES {values}")

    def rows(self, query: str) -> list[tuple]:
        return [tuple(row) for row in json.loads(self.execute(f"{query} FORMAT JSONCompact"))["data"]]

    def tables(self) -> dict[str, str]:
        """The engine of each."""
        return dict(self.rows("SELECT name, engine FROM system.tables WHERE database = 'd'"))

    def types(self, table: str = "t") -> dict[str, str]:
        return dict(self.rows(f"SELECT name, type FROM system.columns WHERE database = 'd' AND table = '{table}'"))

    def contents(self, table: str = "t") -> list[tuple]:
        """The sorted rows, as a reader should take them."""
        final = "FINAL" if self.tables()[table] == "ReplacingMergeTree" else ""
        return sorted(self.rows(f"SELECT * FROM d.{table} {final}"))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def running_debian(folder: Path, port: int | None = None) -> Iterator[Server]:
    program = shutil.which("clickhouse-server") or shutil.which("clickhouse-server", path="/usr/sbin")
    assert program, "clickhouse-server was not found; run scripts/servers"
    port = port or free_port()
    (folder / "config.xml").write_text(CONFIG.format(folder=folder, host=HOST, port=port, zone=ZONE))
    (folder / "users.xml").write_text(USERS)
    with serving([program, f"--config-file={folder}/config.xml"], folder, port, PROBE) as process:
        yield Server(port, process, is_current=False)


@contextmanager
def running_chdb(folder: Path) -> Iterator[Server]:
    port = free_port()
    command = [sys.executable, "-B", Path(__file__).with_name("chdb_adapter.py").resolve(), str(port)]
    environment = os.environ | {"TZ": ZONE, "PYTHONPATH": str(Path(__file__).resolve().parents[1] / "s3")}
    with serving(command, folder, port, PROBE, env=environment) as process:
        yield Server(port, process, is_current=True)
