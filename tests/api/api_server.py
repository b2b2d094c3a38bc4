"""A project folder, and the real binary serving it over HTTP on loopback. LINEAL is the path of the binary."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

ADMIN_KEY = "the-admin-key-of-these-tests"
HOST = "127.0.0.1"
TIMEOUT = 60
PATHS = {
    "transforms": "transforms/{}.sql",
    "models": "models/{}/model.yaml",
    "pipelines": "pipelines/{}.yaml",
    "graphs": "graphs/{}.grf",
}
ORDERS = """
CREATE TABLE orders (id INT, period TEXT, total INT);
INSERT INTO orders VALUES (1, '2026-09', 10), (2, '2026-10', 20), (3, '2026-10', 30), (4, '2026-10', 40);
"""
GRAPH = """<Graph>
  <Global><Metadata id="m"><Field name="n" type="integer"/></Metadata></Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="in.csv"/>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="out.csv"/>
    <Edge id="e" fromNode="read:0" toNode="write:0" meta="m"/>
  </Phase>
</Graph>
"""
ONE_STEP = {"only": {"compute": "SELECT 1 AS one"}}
# It passes the check of a save, and fails when it runs.
FAILING = {"compute": "SELECT value AS many FROM range(2)"}


def eventually(condition: Callable, what: str):
    deadline = time.monotonic() + TIMEOUT
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return outcome


def statuses(run: dict) -> dict[str, str]:
    return {step["name"]: step["status"] for step in run["steps"]}


def names(page: dict) -> list[str]:
    return [item["name"] for item in page["items"]]


def run_ids(page: dict) -> list[int]:
    return [item["run_id"] for item in page["items"]]


def links(schema: dict) -> list[tuple]:
    """The relationships in a reply of `/schema`."""
    return [
        (own["origin"], own["from"]["table"], own["from"]["columns"], own["to"]["table"], own["to"]["columns"])
        for own in schema["relationships"]
    ]


def keys(schema: dict) -> dict[str, list[str]]:
    """Each table in a reply of `/schema`, with the columns of its primary key."""
    return {own["id"]: [column["name"] for column in own["columns"] if column["key"]] for own in schema["tables"]}


def direct_session() -> requests.Session:
    session = requests.Session()
    # No proxy may take part.
    session.trust_env = False
    return session


@dataclass(frozen=True)
class Gate:
    """A step that tries again and again, without using the processor, until the test opens the gate."""

    path: Path

    @property
    def step(self) -> dict:
        query = f"SELECT 1 AS passed FROM '{self.path.name}' WHERE state = 'open'"
        return {"compute": query, "retries": 100, "retry_delay": "100 milliseconds"}

    def set(self, state: str) -> None:
        fresh = self.path.with_suffix(".new")
        fresh.write_text(f"state,number\n{state},1\n")
        fresh.replace(self.path)

    def open(self) -> None:
        self.set("open")


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path

    @classmethod
    def make(cls, folder: Path) -> "Project":
        project = cls(folder.resolve() / "project", folder.resolve() / "home")
        project.root.mkdir()
        project.home.mkdir()
        return project

    def write(self, files: dict[str, str | dict]) -> None:
        """A mapping is written as JSON, which is YAML too. A scheduler never sees half a file."""
        for name, content in files.items():
            path, fresh = self.root / name, self.home / "fresh"
            path.parent.mkdir(parents=True, exist_ok=True)
            fresh.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
            fresh.replace(path)

    def read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def files(self) -> dict[str, bytes]:
        """All but Lineal's own."""
        found = {path.relative_to(self.root): path for path in self.root.rglob("*") if path.is_file()}
        return {str(name): path.read_bytes() for name, path in found.items() if name.parts[0] != ".lineal"}

    def pipeline(self, name: str, steps: dict = ONE_STEP, **settings) -> None:
        self.write({f"pipelines/{name}.yaml": settings | {"steps": steps}})

    def gate(self, name: str = "gate") -> Gate:
        gate = Gate(self.root / f"{name}.csv")
        gate.set("shut")
        return gate

    def command(self, *arguments: str) -> list[str]:
        return [str(Path(os.environ["LINEAL"]).resolve()), "--threads", "2", *arguments]

    def environment(self, **extra: str) -> dict[str, str]:
        # Neither the developer's keys, vault and project nor a proxy may take part.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LINEAL_", "OPENLINEAGE_", "AWS_")) and not name.lower().endswith("_proxy")
        }
        own = {"LINEAL_PROJECT": self.root, "HOME": self.home, "XDG_CONFIG_HOME": self.home, "TZ": "UTC"}
        return inherited | {name: str(value) for name, value in own.items()} | {"LINEAL_PYTHON": sys.executable} | extra

    def run(self, *arguments: str, status: int = 0, stdin: str = "") -> subprocess.CompletedProcess:
        ran = subprocess.run(
            self.command(*arguments),
            cwd=self.root,
            env=self.environment(),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert "panicked" not in ran.stderr
        assert ran.returncode == status, f"{arguments} gave {ran.returncode}:\n{ran.stdout}{ran.stderr}"
        return ran

    def sql(self, script: str) -> str:
        return self.run("sql", "--format", "csv", stdin=script).stdout

    @contextmanager
    def serve(self, *flags: str, **variables: str) -> Iterator["Server"]:
        with tempfile.TemporaryDirectory() as folder, direct_session() as session:
            log = Path(folder) / "log"
            with log.open("w") as output:
                process = subprocess.Popen(
                    self.command("serve", "--http", f"{HOST}:0", *flags),
                    cwd=self.root,
                    env=self.environment(LINEAL_ADMIN_KEY=ADMIN_KEY, **variables),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            try:
                yield Server(self, process, log, session)
            finally:
                process.kill()
                process.wait()
            assert "panicked" not in log.read_text()


@dataclass(frozen=True)
class Client:
    """Its methods take a path below the prefix, insist on a status, and give the reply's JSON."""

    session: requests.Session
    url: str
    headers: dict[str, str]

    def send(self, method: str, path: str, **options) -> requests.Response:
        return self.session.request(method, self.url + path, headers=self.headers, timeout=TIMEOUT, **options)

    def call(self, method: str, path: str, body: Any, status: int, query: dict | None = None) -> Any:
        reply = self.send(method, path, json=body, params=query)
        assert reply.status_code == status, f"{method} {path} gave {reply.status_code}: {reply.text}"
        return reply.json() if reply.content else None

    def get(self, path: str, expect: int = 200, **query) -> Any:
        return self.call("GET", path, None, expect, query)

    def post(self, path: str, body: Any = None, expect: int = 200) -> Any:
        return self.call("POST", path, body, expect)

    def put(self, path: str, body: Any, expect: int = 200) -> Any:
        return self.call("PUT", path, body, expect)

    def delete(self, path: str, expect: int = 204) -> Any:
        return self.call("DELETE", path, None, expect)

    def create(self, kind: str, name: str, content: str | dict, expect: int = 201) -> dict:
        form = "text" if isinstance(content, str) else "definition"
        return self.post(f"/{kind}", {"name": name, form: content}, expect)

    def rows(self, sql: str, *params) -> list[dict]:
        return self.post("/sql", {"sql": sql, "params": params})["rows"]

    def relate(self, pairs: dict[str, str], expect: int = 204) -> Any:
        listed = [{"from": column, "to": key} for column, key in pairs.items()]
        return self.post("/relationships", {"relationships": listed}, expect)

    def unrelate(self, column: str, expect: int = 204) -> Any:
        return self.delete(f"/relationships/{quote(column, safe='')}", expect)

    def suggestions(self, **search) -> list[tuple]:
        fields = ["from", "to", "likeness", "values", "contained", "confidence"]
        found = self.post("/relationship-suggestions", search)
        assert all(own.keys() == set(fields) for own in found)
        return [tuple(own[field] for field in fields) for own in found]

    def run(self, pipeline: str | int, **params) -> dict:
        return self.post(f"/pipelines/{pipeline}/run", {"params": params})

    def start(self, pipeline: str) -> int:
        """Gives the run's number, once one of its steps is running."""
        run = self.post(f"/pipelines/{pipeline}/run?async=true", expect=202)["run_id"]
        self.wait_for_step(run)
        return run

    def wait_for_step(self, run: int) -> None:
        def is_at_work() -> bool:
            found = self.get(f"/runs/{run}")
            assert found["status"] == "running", found
            return "running" in statuses(found).values()

        eventually(is_at_work, f"a step of run {run}")

    def ended(self, run: int) -> dict:
        eventually(lambda: self.get(f"/runs/{run}")["status"] != "running", f"the end of run {run}")
        return self.get(f"/runs/{run}")

    def cancel(self, run: int) -> dict:
        self.post(f"/runs/{run}/cancel", expect=202)
        return self.ended(run)

    @contextmanager
    def events(self, run: int) -> Iterator[Iterator[tuple[str, dict]]]:
        def read(reply: requests.Response) -> Iterator[tuple[str, dict]]:
            fields = {}
            for line in reply.iter_lines(chunk_size=1, decode_unicode=True):
                field, _, value = line.partition(":")
                fields[field] = value.strip()
                if not line and "data" in fields:
                    yield fields.pop("event"), json.loads(fields.pop("data"))

        with self.send("GET", f"/runs/{run}/events", stream=True) as reply:
            assert (reply.status_code, reply.headers["Content-Type"]) == (200, "text/event-stream")
            yield read(reply)


class Server:
    def __init__(self, project: Project, process: subprocess.Popen, log: Path, session: requests.Session):
        self.project = project
        self.process = process
        self.log = log
        self.session = session
        self.url, self.port = eventually(self.announcement, "the server to listen").groups()
        self.anonymous = self.client({})
        self.admin = self.client({"X-API-Key": ADMIN_KEY})

    def announcement(self) -> re.Match | None:
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"^HTTP listens on (https?://127\.0\.0\.1:(\d+))\n", self.log.read_text(), re.MULTILINE)

    def client(self, headers: dict[str, str]) -> Client:
        return Client(self.session, f"{self.url}/api", headers)

    def user(self, name: str, role: str = "analyst", *grants: str) -> Client:
        """Adds the user, by default with every grant."""
        self.admin.post("/users", {"name": name, "role": role, "grants": grants or ["*"]}, 201)
        return self.client({"X-API-Key": self.admin.post(f"/users/{name}/keys", expect=201)["key"]})

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
