"""A project folder, and the real binary serving it on loopback. LINEAL is the path of the binary."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from raw_client import CHANNEL_OPTIONS, TIMEOUT, Client

ADMIN_KEY = "the-admin-key-of-these-tests"
ENDLESS_ROWS = "SELECT value FROM range(1000000000000)"
ENDLESS_WORK = "SELECT count(*) AS n FROM range(1000000000000) WHERE value % 7 = 9"


def eventually(condition: Callable, what: str):
    deadline = time.monotonic() + TIMEOUT
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return outcome


def bearer(key: str = ADMIN_KEY) -> flight.FlightCallOptions:
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {key}".encode())], timeout=TIMEOUT)


@dataclass(frozen=True)
class Project:
    root: Path

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def command(self, *arguments: str) -> list[str]:
        return [str(Path(os.environ["LINEAL"]).resolve()), *arguments]

    def environment(self, extra: dict[str, str]) -> dict[str, str]:
        # Neither the developer's keys and project nor a proxy may take part.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("LINEAL_") and not name.lower().endswith("_proxy")
        }
        return inherited | {"LINEAL_PROJECT": str(self.root), "HOME": str(self.root)} | extra

    def run(
        self, *arguments: str, status: int | None = 0, stdin: str = "", **variables: str
    ) -> subprocess.CompletedProcess:
        """With `status=None`, the exit status is for the caller to judge."""
        ran = subprocess.run(
            self.command(*arguments),
            cwd=self.root,
            env=self.environment(variables),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert "panicked" not in ran.stderr
        assert status in (None, ran.returncode), f"{arguments} gave {ran.returncode}:\n{ran.stdout}{ran.stderr}"
        return ran

    def sql(self, script: str) -> str:
        return self.run("sql", "--format", "csv", stdin=script).stdout

    def add_user(self, name: str, role: str, *grants: str) -> str:
        """Gives the user's key."""
        return self.run("user", "add", name, "--role", role, *(f"--grant={grant}" for grant in grants)).stdout.strip()

    @contextmanager
    def serve(self, *flags: str, admin_key: str | None = ADMIN_KEY) -> Iterator["Server"]:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "log"
            with log.open("w") as output:
                process = subprocess.Popen(
                    self.command("serve", "--flight", "127.0.0.1:0", "--threads", "2", *flags),
                    cwd=self.root,
                    env=self.environment({} if admin_key is None else {"LINEAL_ADMIN_KEY": admin_key}),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            try:
                server = Server(self, process, log)
                with server.admin.channel:
                    yield server
            finally:
                process.kill()
                process.wait()
            assert "panicked" not in log.read_text()


class Server:
    def __init__(self, project: Project, process: subprocess.Popen, log: Path):
        self.project = project
        self.process = process
        self.log = log
        self.url, self.address = eventually(self.announcement, "the server to listen").groups()
        self.admin = Client.connect(self.address, ADMIN_KEY)

    def announcement(self) -> re.Match | None:
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"^Flight SQL listens on (\S+://(127\.0\.0\.1:\d+))\n", self.log.read_text(), re.MULTILINE)

    def adbc(self, key: str = ADMIN_KEY, options: dict[str, str] | None = None) -> dbapi.Connection:
        settings = {
            f"adbc.flight.sql.rpc.timeout_seconds.{kind}": str(TIMEOUT) for kind in ("query", "fetch", "update")
        }
        settings["adbc.flight.sql.authorization_header"] = f"Bearer {key}"
        return dbapi.connect(self.url, db_kwargs=settings | (options or {}), autocommit=True)

    def flight(self, **options) -> flight.FlightClient:
        return flight.FlightClient(self.url, generic_options=CHANNEL_OPTIONS, **options)

    def is_full(self) -> bool:
        try:
            self.admin.get(b"SELECT 1")
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise
            return True
        return False

    def wait_for_room(self) -> None:
        eventually(lambda: not self.is_full(), "the server to free a query")

    def processor_ticks(self) -> int:
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return int(user) + int(system)

    def wait_until_working(self) -> None:
        """Waits for more work than planning a statement takes."""
        before = self.processor_ticks()
        eventually(lambda: self.processor_ticks() > before + 30, "the server to work")

    def wait_until_idle(self) -> None:
        """A freed place does not prove that the work has stopped."""

        def idle() -> bool:
            before = self.processor_ticks()
            time.sleep(0.15)
            return self.processor_ticks() == before

        eventually(idle, "the server to stop working")
