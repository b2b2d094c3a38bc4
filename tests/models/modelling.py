"""A project with models, and the real binary at work in it. LINEAL is the path of the binary."""

import ast
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent, indent

TIMEOUT = 120
FILES = {
    "lineal.yaml": "sources:\n  orders: {path: orders.csv}\n",
    "orders.csv": "id,code,total\n1,a,10\n2,b,20\n3,a,30\n",
}
ORDERS = "objects: [{model_name: orders, type: table}]\n"
# For scripts: `pause` tells the test that it has been reached, and waits for the test's word.
PAUSE = """
import os, pathlib, time

def pause():
    pathlib.Path("paused.new").write_text(str(os.getpid()))
    os.rename("paused.new", "paused")
    while not os.path.exists("resume"):
        time.sleep(0.02)
"""


def eventually(condition: Callable, what: str):
    deadline = time.monotonic() + TIMEOUT
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return outcome


def has_ended(pid: int) -> bool:
    try:
        # An orphan stays a zombie where nothing reaps it, as in a container.
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def heed_ctrl_c() -> None:
    """Tests that run as a background job inherit an ignored SIGINT, and would pass that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def cells(table: str) -> list[list[str]]:
    """The rows of a printed table, the header first."""
    lines = [line for line in table.splitlines() if line.startswith("|") and not line.startswith("|-")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


@dataclass(frozen=True)
class Project:
    root: Path
    config: Path
    temporary: Path

    @classmethod
    def make(cls, folder: Path) -> "Project":
        project = cls(*(folder.resolve() / name for name in ("project", "config", "tmp")))
        project.temporary.mkdir()
        project.write(FILES)
        return project

    @property
    def key_file(self) -> Path:
        return self.config / "lineal/vault.key"

    def write(self, files: dict[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def model(self, definition: str = ORDERS, script: str | None = None, name: str = "m") -> None:
        self.write({f"models/{name}/model.yaml": dedent(definition).lstrip("\n")})
        if script is not None:
            self.write({f"models/{name}/script.py": dedent(script).lstrip("\n")})

    def command(self, *arguments: str) -> list[str]:
        return [str(Path(os.environ["LINEAL"]).resolve()), "--threads", "2", *arguments]

    def environment(self, **extra: str) -> dict[str, str]:
        # Neither the developer's vault key and project nor a proxy may take part.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("LINEAL_") and not name.lower().endswith("_proxy")
        }
        own = {"LINEAL_PROJECT": self.root, "XDG_CONFIG_HOME": self.config, "TMPDIR": self.temporary}
        return inherited | {name: str(path) for name, path in own.items()} | {"LINEAL_PYTHON": sys.executable} | extra

    def run(
        self, *arguments: str, status: int | None = 0, stdin: str = "", preexec_fn=None, **variables: str
    ) -> subprocess.CompletedProcess:
        """With `status=None`, the exit status is for the caller to judge."""
        ran = subprocess.run(
            self.command(*arguments),
            cwd=self.root,
            env=self.environment(**variables),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT,
            preexec_fn=preexec_fn,
        )
        assert "panicked" not in ran.stderr
        assert status in (None, ran.returncode), f"{arguments} gave {ran.returncode}:\n{ran.stdout}{ran.stderr}"
        return ran

    def fails(self, *arguments: str, **options: str) -> str:
        """Gives the message."""
        return self.run(*arguments, status=1, **options).stderr

    @contextmanager
    def start(self, *arguments: str, **variables: str) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(
            self.command(*arguments),
            cwd=self.root,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=heed_ctrl_c,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def paused(self, process: subprocess.Popen) -> int:
        """Waits for a script's `pause`, and gives the interpreter's process id."""
        mark = self.root / "paused"
        eventually(lambda: mark.exists() or process.poll() is not None, "the script to pause")
        assert mark.exists(), process.communicate()
        return int(mark.read_text())

    def resume(self) -> None:
        (self.root / "resume").touch()

    def records(self, query: str) -> list[dict]:
        return json.loads(self.run("sql", "--format", "json", stdin=query).stdout)

    def rows(self, query: str) -> list[tuple]:
        return [tuple(record.values()) for record in self.records(query)]

    def tables(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT table_name FROM lineal.tables WHERE version > 0 ORDER BY 1")]

    def data_files(self) -> set[Path]:
        return set(self.root.glob(".lineal/data/*"))

    def events(self) -> list[dict]:
        return [json.loads(line) for line in (self.root / "events.jsonl").read_text().splitlines()]

    def secret(self, name: str, value: str, *flags: str, **variables: str) -> None:
        self.run("vault", "set", name, *flags, stdin=value, **variables)

    def evaluate(self, body: str, *flags: str, name: str = "m", definition: str = ORDERS, **variables: str):
        """Runs the body as a hook, and gives what it returns. A file carries that, since output is masked."""
        script = f"""
import pathlib
from pyspark.sql import functions as F

def rows(frame):
    return [tuple(row) for row in frame.collect()]

def error_of(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return str(error)

def body(app, spark):
{indent(dedent(body), "    ")}

def before_all(app, spark):
    pathlib.Path("returned").write_text(ascii(body(app, spark)))
"""
        self.model(definition, script, name)
        (self.root / "returned").unlink(missing_ok=True)
        self.run("run", name, *flags, **variables)
        return ast.literal_eval((self.root / "returned").read_text())
