"""Servers that last for one workload, on free ports of the loopback address."""

import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from harness import BenchError, Command, Setup, output_of, write_files

PATIENCE_SECONDS = 60
POSTGRES_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    # A scan keeps a table in the buffers only if it fills under a quarter of them.
    "shared_buffers": "4GB",
    # These shorten the load, and leave no work for the background afterwards.
    "fsync": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "autovacuum": "off",
}


@dataclass(frozen=True)
class Lineal:
    uri: str
    pid: int
    admin_key: str
    reader_key: str


@contextmanager
def running(
    name: str, command: Command, log: Path, ready: Callable[[], object], stop: signal.Signals, **options: Any
) -> Iterator[int]:
    """Start a server, wait until it is `ready`, and give its process id."""
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options)

    def require_alive() -> None:
        if process.poll() is not None:
            raise BenchError(f"{name} exited with {process.returncode}\n{log.read_text()[-2000:]}".rstrip())

    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not ready():
            require_alive()
            if time.monotonic() > deadline:
                raise BenchError(f"{name} did not start in {PATIENCE_SECONDS} s\n{log.read_text()[-2000:]}".rstrip())
            time.sleep(0.05)
        try:
            yield process.pid
        except Exception:
            # A server's death explains more than its clients' errors do.
            require_alive()
            raise
        require_alive()
    finally:
        process.send_signal(stop)
        try:
            process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def make_project(setup: Setup, script: str) -> Command:
    """Run `script` in a new project, and return the start of any command for that project."""
    folder = setup.scratch / "project"
    write_files(folder, {"lineal.yaml": ""})
    command: Command = [setup.binary, "--project", folder]
    output_of([*command, "sql", script])
    return command


@contextmanager
def lineal_server(setup: Setup, project: Command) -> Iterator[Lineal]:
    log, admin_key = setup.scratch / "lineal.log", secrets.token_hex()
    # A stored user, so that each call pays for the look-up of its key and grants.
    reader_key = output_of([*project, "user", "add", "bench", "--role", "reader"]).strip()

    def uris() -> list[str]:
        return re.findall(r"listens on (grpc://\S+)\n", log.read_text())

    command: Command = [*project, "serve", "--flight", "127.0.0.1:0"]
    environment = os.environ | {"LINEAL_ADMIN_KEY": admin_key}
    with running("lineal serve", command, log, uris, signal.SIGTERM, env=environment) as pid:
        yield Lineal(uris()[0], pid, admin_key, reader_key)


@contextmanager
def lineal_http_server(setup: Setup, project: Command) -> Iterator[tuple[int, str]]:
    """Give the port of the HTTP API, and the key of a stored admin."""
    log = setup.scratch / "lineal-http.log"
    key = output_of([*project, "user", "add", "bench", "--role", "admin"]).strip()

    def ports() -> list[str]:
        return re.findall(r"listens on http://\S+:(\d+)\n", log.read_text())

    with running("lineal serve", [*project, "serve", "--http", "127.0.0.1:0"], log, ports, signal.SIGTERM):
        yield int(ports()[0]), key


def find_postgres() -> Path:
    """Return the folder of PostgreSQL's programs. Debian keeps them off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin/initdb"), reverse=True)
    for initdb in filter(None, [shutil.which("initdb"), *debian]):
        folder = Path(initdb).resolve().parent
        if (folder / "postgres").exists():
            return folder
    raise BenchError(
        "PostgreSQL's initdb and postgres are neither on PATH nor under /usr/lib/postgresql: "
        "install them, as with `apt-get install postgresql`"
    )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def postgres_server(programs: Path) -> Iterator[str]:
    """Give the URI of a new, empty PostgreSQL. Its password is in PGPASSWORD, for this process and its children."""
    # Not the scratch folder, which another user may be unable to reach, nor /tmp, which may be held in memory.
    with tempfile.TemporaryDirectory(prefix="lineal-bench-", dir="/var/tmp") as name:
        folder = Path(name)
        data, password = folder / "data", folder / "password"
        os.environ["PGPASSWORD"] = secrets.token_hex()
        password.write_text(os.environ["PGPASSWORD"])
        options: dict[str, Any] = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, password):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        flags = ["--username=bench", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        initdb: Command = [programs / "initdb", *flags, "--pwfile", password, data]
        done = subprocess.run(initdb, capture_output=True, text=True, check=False, **options)
        if done.returncode:
            raise BenchError(f"initdb exited with {done.returncode}\n{done.stderr}".rstrip())

        port = free_port()
        # With hostaddr, no setting in the environment can point a client elsewhere.
        uri = f"postgresql://bench@127.0.0.1:{port}/postgres?hostaddr=127.0.0.1&sslmode=disable"

        def ready() -> bool:
            return psycopg.pq.PGconn.ping(uri.encode()) == psycopg.pq.Ping.OK

        settings = [f"--{setting}={value}" for setting, value in POSTGRES_SETTINGS.items()]
        command: Command = [programs / "postgres", "-D", data, "-p", str(port), *settings]
        # SIGINT, because after SIGTERM it would wait for its clients.
        with running("PostgreSQL", command, folder / "log", ready, signal.SIGINT, **options):
            yield uri
