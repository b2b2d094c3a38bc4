"""The real binary at work in a release's project. LINEAL is the path of the binary."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

RELEASES = Path(__file__).resolve().parents[2] / "fixtures/releases"
CREDENTIALS = "test-only-credentials.json"
TIMEOUT = 60


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@dataclass(frozen=True)
class Server:
    http: int
    flight: int

    def call(self, key: str | None, method: str, path: str, body: dict | None = None, expect: int = 200):
        connection = HTTPConnection("127.0.0.1", self.http, timeout=TIMEOUT)
        try:
            headers = {"X-API-Key": key} if key else {}
            connection.request(method, f"/api{path}", None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        assert reply.status == expect, text
        return json.loads(text) if text else None


@dataclass(frozen=True)
class Project:
    root: Path

    @property
    def credentials(self) -> dict[str, str]:
        return json.loads((self.root / CREDENTIALS).read_text())

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def append(self, name: str, text: str) -> None:
        with (self.root / name).open("a", encoding="utf-8") as file:
            file.write(text)

    def command(self, *arguments: str) -> list[str]:
        return [str(Path(os.environ["LINEAL"]).resolve()), "--threads", "2", *arguments]

    def environment(self) -> dict[str, str]:
        """Without the user's own settings for Lineal, which could name another project or key."""
        return {name: value for name, value in os.environ.items() if not name.startswith("LINEAL_")} | {
            "LINEAL_PYTHON": sys.executable,
            "LINEAL_VAULT_KEY": self.credentials["vault_key"],
            "PYTHONDONTWRITEBYTECODE": "1",
            "TZ": "UTC",
        }

    def run(self, *arguments: str, stdin: str = "", expect: int = 0, env: dict[str, str] | None = None) -> str:
        ran = subprocess.run(
            self.command(*arguments),
            cwd=self.root,
            env=self.environment() | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert ran.returncode == expect, ran.stdout + ran.stderr
        return ran.stdout if expect == 0 else ran.stderr

    def sql(self, statements: str, expect: int = 0) -> str:
        return self.run("sql", "--format", "json", "--", statements, expect=expect)

    def rows(self, query: str) -> list[tuple]:
        # Fractions stay text, so that no digit is lost.
        return [tuple(row.values()) for row in json.loads(self.sql(query), parse_float=str)]

    @contextmanager
    def serve(self) -> Iterator[Server]:
        server = Server(*free_ports())
        addresses = ("--http", f"127.0.0.1:{server.http}", "--flight", f"127.0.0.1:{server.flight}")
        with tempfile.NamedTemporaryFile() as log:
            command = self.command("serve", "--no-scheduler", *addresses)
            process = subprocess.Popen(command, cwd=self.root, env=self.environment(), stdout=log, stderr=log)
            try:
                deadline = time.monotonic() + TIMEOUT
                while (said := Path(log.name).read_text()).count(" listens on ") < 2:
                    assert process.poll() is None and time.monotonic() < deadline, said
                    time.sleep(0.02)
                yield server
            finally:
                process.terminate()
                try:
                    process.wait(TIMEOUT)
                finally:
                    process.kill()
