"""A project with flows, and the real binary at work in it. A flow is called `f` unless a test names it."""

import json
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from modelling import TIMEOUT, Project, eventually, heed_ctrl_c
from postgres_cluster import PASSWORD, SECRET, Database

FLOW = ("flow", "--config", "flows/f.yaml")
COPY = "OUT = IN\nOUTPUT.key = INPUT.key"
# It fails on an event whose id is text.
STRICT = "OUT.id = IN.id + 0i\nOUTPUT.key = INPUT.key"


def source(to: str | list[str] = "write", topic: str = "in", name: str = "read", **keys) -> dict:
    return {"name": name, "type": "source", "topic": topic, "config": "main", "destination": to} | keys


def from_file(to: str = "write", path: str = "in.jsonl") -> dict:
    return {"name": "read", "type": "source", "config": {"type": "file", "path": path}, "destination": to}


def to_topic(topic: str = "out", name: str = "write", **keys) -> dict:
    return {"name": name, "type": "destination", "topic": topic, "config": "main"} | keys


def to_file(path: str = "out.jsonl", name: str = "write") -> dict:
    return {"name": name, "type": "destination", "config": {"type": "file", "path": path}}


def to_table(name: str = "write", table: str = "events", **columns: str) -> dict:
    config = {"type": "table", "table": table}
    return {"name": name, "type": "destination", "config": config, "columns": columns or {"id": "bigint"}}


def database(db: Database, port: int | None = None) -> dict:
    url = f"jdbc:postgresql://127.0.0.1:{port or db.cluster.port}/{db.name}"
    return {"type": "database", "url": url, "user": "etl", "password": PASSWORD}


def as_lines(events: list) -> str:
    return "".join(f"{event if isinstance(event, str) else json.dumps(event)}\n" for event in events)


def names_place(message: str, partition: int, offset: int) -> bool:
    return all(
        re.search(rf"{word}\W+{number}\b", message) for word, number in [("partition", partition), ("offset", offset)]
    )


class Running:
    def __init__(self, process: subprocess.Popen, log: Path):
        self.process, self.log = process, log

    @property
    def said(self) -> str:
        return self.log.read_text(errors="replace")

    def until(self, condition: Callable, what: str):
        """Waits, while the process must stay."""

        def holds():
            assert self.process.poll() is None, f"it ended before {what}:\n{self.said}"
            return condition()

        return eventually(holds, what)

    def ends(self, status: int = 0) -> str:
        assert self.process.wait(TIMEOUT) == status, self.said
        return self.said

    def stop(self, status: int = 0, by: signal.Signals = signal.SIGTERM) -> str:
        self.process.send_signal(by)
        return self.ends(status)

    def kill(self) -> None:
        self.stop(-signal.SIGKILL, signal.SIGKILL)


class Flows(Project):
    """Every command of these tests is also a test that nothing panics, and that no password is printed."""

    def publish(self, name: str, content: str | dict) -> None:
        """A mapping is written as JSON, which is YAML too. A server never sees half a file."""
        path, fresh = self.root / name, self.temporary / "fresh"
        path.parent.mkdir(exist_ok=True)
        fresh.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
        fresh.replace(path)

    def presets(self, **presets: dict) -> None:
        self.publish("flows/defaults.yaml", {"defaults": presets})

    def flow(self, *steps: dict, name: str = "f", **settings) -> None:
        self.publish(f"flows/{name}.yaml", {"flow": {"name": name, "commitInterval": 50, "steps": steps} | settings})

    def rules(self, text: str, to: str | list[str] = "write", name: str = "shape", **keys) -> dict:
        """Writes the rules, and gives their step."""
        self.publish(f"flows/{name}.tr", text)
        return {"name": name, "type": "dsl", "dsl": {"path": f"{name}.tr"}, "destination": to} | keys

    def run(self, *arguments: str, **options) -> subprocess.CompletedProcess:
        ran = super().run(*arguments, **options)
        assert SECRET not in ran.stdout + ran.stderr
        return ran

    def drain(self, *flags: str, **options) -> subprocess.CompletedProcess:
        return self.run(*FLOW, "--until-idle", *flags, **options)

    @contextmanager
    def running(self, *arguments: str, **variables: str) -> Iterator[Running]:
        with tempfile.NamedTemporaryFile(dir=self.temporary) as log:
            process = subprocess.Popen(
                self.command(*arguments or FLOW),
                cwd=self.root,
                env=self.environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=heed_ctrl_c,
            )
            running = Running(process, Path(log.name))
            try:
                yield running
            finally:
                process.kill()
                process.wait()
                # pytest shows it if the test fails.
                print(running.said)
            assert "panicked" not in running.said
            assert SECRET not in running.said

    def lines(self, name: str = "out.jsonl") -> list[dict]:
        path = self.root / name
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        *whole, torn = text.split("\n")
        assert not torn
        return [json.loads(line, parse_float=Decimal) for line in whole]

    def line_count(self, name: str = "out.jsonl") -> int:
        path = self.root / name
        return path.read_bytes().count(b"\n") if path.exists() else 0

    def append(self, name: str, text: str) -> None:
        with (self.root / name).open("a", encoding="utf-8") as file:
            file.write(text)

    def stored(self) -> list[int]:
        """The ids in the table `events`."""
        return [number for (number,) in self.rows("SELECT id FROM events ORDER BY id")]

    def stored_count(self) -> int:
        return sum(rows or 0 for (rows,) in self.rows("SELECT rows FROM lineal.tables WHERE table_name = 'events'"))

    def statuses(self, flow: str = "f") -> list[str]:
        return [
            status for (status,) in self.rows(f"SELECT status FROM lineal.runs WHERE target = '{flow}' ORDER BY run_id")
        ]

    def keeps_the_secret(self) -> bool:
        """Whether the catalog, the events and the flow's output lack the password."""
        files = [*self.root.glob(".lineal/**/*"), *self.root.glob("*.jsonl")]
        return not any(SECRET.encode() in file.read_bytes() for file in files if file.is_file())
