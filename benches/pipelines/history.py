"""Pages of one pipeline's history, over HTTP and straight from the catalog."""

import json
import math
import random
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode

from harness import BenchError, Command, Setup, output_of, print_figure, write_files
from servers import PATIENCE_SECONDS, lineal_http_server

RUNS = 100_000
PAGE_SIZE = 20
REQUESTS = 50
TARGET_MILLISECONDS = 50
MICROSECONDS_APART = 300_000_000
STATUSES = {"success": 85, "failed": 10, "skipped": 3, "cancelled": 2}
TRIGGERS = {"cron": 70, "api": 20, "manual": 10}


class Run(NamedTuple):
    id: int
    status: str
    trigger: str
    elapsed_ms: int


# The runs on a page, and the number on all pages.
Page = tuple[list[Run], int]


@dataclass(frozen=True)
class Question:
    name: str
    filters: dict[str, str]
    page: int = 1
    is_by_duration: bool = False

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_SIZE


def fill(catalog: sqlite3.Connection, count: int) -> list[Run]:
    """Add runs after the one real run, each with a copy of its step. Return all, the oldest first."""
    real = Run(*catalog.execute("SELECT id, status, trigger, elapsed_ms FROM runs").fetchone())
    chance = random.Random(0)

    def pick(weights: dict[str, int]) -> str:
        return chance.choices(list(weights), list(weights.values()))[0]

    added = [Run(real.id + n, pick(STATUSES), pick(TRIGGERS), chance.randrange(60_000)) for n in range(1, count)]
    with catalog:
        catalog.executemany(
            f"""INSERT INTO runs (id, status, trigger, elapsed_ms, target, definition, params, started_at, ended_at)
                SELECT :id, :status, :trigger, :elapsed_ms, target, definition, params,
                       started_at + :id * {MICROSECONDS_APART},
                       started_at + :id * {MICROSECONDS_APART} + :elapsed_ms * 1000
                FROM runs WHERE id = {real.id}""",
            (run._asdict() for run in added),
        )
        copied = "position, name, kind, subject, attempts, context, rows_read, rows_written, rows_rejected"
        catalog.execute(
            f"""INSERT INTO steps (run_id, status, elapsed_ms, {copied})
                SELECT id, runs.status, runs.elapsed_ms, {copied} FROM runs, steps
                WHERE run_id = {real.id} AND id <> {real.id}"""
        )
    catalog.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return [real, *added]


def from_list(runs: Sequence[Run], question: Question) -> Page:
    found = [run for run in runs if all(getattr(run, name) == value for name, value in question.filters.items())]
    found.sort(key=lambda run: (run.elapsed_ms if question.is_by_duration else 0, run.id), reverse=True)
    return found[question.offset :][:PAGE_SIZE], len(found)


def from_lineal(client: HTTPConnection, key: str, question: Question) -> Page:
    query = question.filters | {"page": str(question.page), "page_size": str(PAGE_SIZE)}
    query["sort"] = "duration" if question.is_by_duration else "started_at"
    client.request("GET", f"/api/pipelines/busy/run-history?{urlencode(query)}", headers={"X-API-Key": key})
    response = client.getresponse()
    body = response.read()
    if response.status != HTTPStatus.OK:
        raise BenchError(f"Lineal answered {response.status}: {body!r:.200}")
    page = json.loads(body)
    runs = [Run(item["run_id"], item["status"], item["trigger"], item["duration_ms"]) for item in page["items"]]
    return runs, page["total"]


def from_sqlite(catalog: sqlite3.Connection, question: Question) -> Page:
    conditions = "".join(f" AND {name} = :{name}" for name in question.filters)
    found = f"FROM runs WHERE definition = (SELECT key FROM definitions WHERE name = 'busy'){conditions}"
    order = "elapsed_ms" if question.is_by_duration else "started_at"
    (total,) = catalog.execute(f"SELECT count(*) {found}", question.filters).fetchone()
    rows = catalog.execute(
        f"""SELECT id, status, trigger, elapsed_ms {found}
            ORDER BY {order} DESC, id DESC LIMIT {PAGE_SIZE} OFFSET {question.offset}""",
        question.filters,
    )
    return [Run(*row) for row in rows], total


def time_page(question: Question, expected: Page, askers: dict[str, Callable[[Question], Page]]) -> None:
    times: dict[str, list[float]] = {name: [] for name in askers}
    for number in range(REQUESTS + 1):
        for name, ask in askers.items():
            start = time.perf_counter()
            page = ask(question)
            if number:
                times[name].append((time.perf_counter() - start) * 1000)
            if page != expected:
                raise BenchError(f"{question.name}: {name} gave\n  {page}\nin place of\n  {expected}")
    print(f"\n{question.name}: both gave the expected {len(expected[0])} of {expected[1]:,} runs")
    for name, own in times.items():
        target = TARGET_MILLISECONDS if name == "Lineal" else None
        print_figure(f"{name}, in milliseconds ({min(own):.1f} to {max(own):.1f})", median(own), target)
    print_figure("Lineal / SQLite", median(times["Lineal"]) / median(times["SQLite"]))


def run(setup: Setup) -> None:
    folder, count = setup.scratch / "history", max(2, round(RUNS * setup.scale))
    pipeline = "params:\n  period: {default: '2026-10'}\nsteps:\n  only: {compute: SELECT 1 AS one}\n"
    write_files(folder, {"lineal.yaml": "", "pipelines/busy.yaml": pipeline})
    project: Command = [setup.binary, "--project", folder]
    output_of([*project, "run", "busy"])
    questions = [
        Question("First page", {}),
        Question("Last page", {}, page=math.ceil(count / PAGE_SIZE)),
        Question("By status and trigger", {"status": "failed", "trigger": "api"}),
        Question("Sorted by duration", {}, is_by_duration=True),
    ]
    with closing(sqlite3.connect(folder / ".lineal" / "catalog.db")) as catalog:
        runs = fill(catalog, count)
        print(f"\nA history of {count:,} runs, medians of {REQUESTS} alternating requests")
        with (
            lineal_http_server(setup, project) as (port, key),
            closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as client,
        ):
            for question in questions:
                time_page(
                    question,
                    from_list(runs, question),
                    {"Lineal": partial(from_lineal, client, key), "SQLite": partial(from_sqlite, catalog)},
                )
