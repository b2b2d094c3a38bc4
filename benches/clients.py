"""The `clients` workload: many clients query one server beside two writers, and every answer is checked."""

import math
import multiprocessing
import re
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, MutableSequence, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from multiprocessing.queues import Queue
from pathlib import Path
from queue import Empty
from random import Random
from statistics import median
from threading import Barrier, BrokenBarrierError, Event
from typing import Any, cast

from adbc_driver_flightsql.dbapi import connect
from adbc_driver_manager import Error
from adbc_driver_manager.dbapi import Connection, Cursor

from harness import BenchError, Command, Setup, print_figure, print_versions, progress
from servers import PATIENCE_SECONDS, Lineal, lineal_server, make_project

PROCESSES, THREADS = 4, 16
ITEMS = 1_000_000
CATEGORIES = 10
RANGE_ROWS = 1_000
AGGREGATE_ROWS = 10_000
ACCOUNTS = 1_000
OPENING_BALANCE = 100
VACUUM_SECONDS = 2
SAMPLE_SECONDS = 0.1
TARGET_GROWTH = 1.1

FLIGHT_COMMIT, PROCESS_COMMIT, VACUUM = "commit through Flight", "commit by lineal sql", "vacuum"
WRITERS = [FLIGHT_COMMIT, PROCESS_COMMIT]
TRANSFER = """
    UPDATE accounts SET balance = balance + CASE WHEN id = {} THEN -1 ELSE 1 END, moves = moves + 1 WHERE id IN ({}, {})
"""
# Two scans, which must see the same commit.
AUDIT = """
    SELECT count(*), sum(balance), sum(moves)
    FROM (SELECT * FROM accounts WHERE id < ? UNION ALL SELECT * FROM accounts WHERE id >= ?) AS halves
"""

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Shared:
    """What all processes are given. `begun` and `done` count each writer's commits, in shared memory."""

    server: Lineal
    items: int
    start: Barrier
    stop: Event
    begun: MutableSequence[int]
    done: MutableSequence[int]


@dataclass
class Tally:
    """The seconds that each success took, by kind, and the messages of the failures."""

    latencies: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)

    def attempt(self, kind: str, action: Callable[[], float]) -> None:
        try:
            seconds = action()
        # Not only the driver's errors: a broken stream raises Arrow's.
        except Exception as error:
            self.errors[f"{kind}: {error!s:.400}"] += 1
        else:
            self.latencies[kind].append(seconds)


def combined(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.errors += tally.errors
        for kind, latencies in tally.latencies.items():
            total.latencies[kind] += latencies
    return total


def tables(items: int) -> str:
    return f"""
        CREATE TABLE items AS
        SELECT value AS id, value % {CATEGORIES} AS category, value * 7919 % 10007 AS amount, 'item ' || value AS label
        FROM range({items}) ORDER BY id;
        CREATE TABLE accounts AS
        SELECT value AS id, CAST({OPENING_BALANCE} AS BIGINT) AS balance, CAST(0 AS BIGINT) AS moves
        FROM range({ACCOUNTS})
    """


def amount(key: int) -> int:
    return key * 7919 % 10007


def item(key: int) -> Row:
    return key, key % CATEGORIES, amount(key), f"item {key}"


def flight(server: Lineal, key: str) -> Connection:
    # With time limits, a call that hangs counts as an error.
    calls = ("query", "fetch", "update")
    options = {f"adbc.flight.sql.rpc.timeout_seconds.{call}": str(PATIENCE_SECONDS) for call in calls}
    options["adbc.flight.sql.authorization_header"] = f"Bearer {key}"
    return connect(server.uri, db_kwargs=options, autocommit=True)


def ask(cursor: Cursor, sql: str, *parameters: int) -> tuple[list[Row], float]:
    start = time.perf_counter()
    cursor.execute(sql, parameters or None)
    table = cursor.fetch_arrow_table()
    seconds = time.perf_counter() - start
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True)), seconds


def require_rows(rows: Sequence[Row], expected: Sequence[Row]) -> None:
    if len(rows) != len(expected):
        raise BenchError(f"expected {len(expected):,} rows, but got {len(rows):,}")
    for row, right in zip(sorted(rows), expected, strict=True):
        if row != right:
            raise BenchError(f"expected {right}, but got {row}")


class Reader:
    """One client. Each kind of query checks its answer, and returns the seconds it took to get it."""

    def __init__(self, shared: Shared, seed: int, stack: ExitStack) -> None:
        self.shared, self.random, self.commits_seen = shared, Random(seed), 0
        connection = stack.enter_context(flight(shared.server, shared.server.reader_key))
        # A cursor keeps its last statement prepared.
        self.cursors = {kind: stack.enter_context(connection.cursor()) for kind in QUERIES}

    def span(self, rows: int) -> range:
        first = self.random.randrange(self.shared.items - rows + 1)
        return range(first, first + rows)

    def look_up(self, cursor: Cursor) -> float:
        key = self.random.randrange(self.shared.items)
        rows, seconds = ask(cursor, "SELECT * FROM items WHERE id = ?", key)
        require_rows(rows, [item(key)])
        return seconds

    def fetch_range(self, cursor: Cursor) -> float:
        keys = self.span(RANGE_ROWS)
        rows, seconds = ask(cursor, "SELECT * FROM items WHERE id >= ? AND id < ?", keys.start, keys.stop)
        require_rows(rows, [item(key) for key in keys])
        return seconds

    def aggregate(self, cursor: Cursor) -> float:
        keys = self.span(AGGREGATE_ROWS)
        sql = "SELECT category, count(*), sum(amount) FROM items WHERE id >= ? AND id < ? GROUP BY category"
        rows, seconds = ask(cursor, sql, keys.start, keys.stop)
        groups = (keys[offset::CATEGORIES] for offset in range(CATEGORIES))
        require_rows(rows, sorted((group[0] % CATEGORIES, len(group), sum(map(amount, group))) for group in groups))
        return seconds

    def audit(self, cursor: Cursor) -> float:
        split = self.random.randrange(ACCOUNTS)
        least = max(self.commits_seen, sum(self.shared.done))
        ((count, balance, moves),), seconds = ask(cursor, AUDIT, split, split)
        most = sum(self.shared.begun)
        if (count, balance) != (ACCOUNTS, ACCOUNTS * OPENING_BALANCE) or moves % 2:
            raise BenchError(f"a torn commit: {count} accounts hold {balance} after {moves} moves")
        self.commits_seen = moves // 2
        if not least <= self.commits_seen <= most:
            raise BenchError(f"expected to see {least} to {most} commits, but saw {self.commits_seen}")
        return seconds

    def query(self, kind: str) -> float:
        return QUERIES[kind](self, self.cursors[kind])

    def run(self) -> Tally:
        tally = Tally()
        while not self.shared.stop.is_set():
            kind = self.random.choice(MIX)
            tally.attempt(kind, partial(self.query, kind))
        return tally


QUERIES = {"look-up": Reader.look_up, "range": Reader.fetch_range, "aggregate": Reader.aggregate, "audit": Reader.audit}
MIX = [*QUERIES, "look-up"]


def read(shared: Shared, seeds: range, results: "Queue[Tally]") -> None:
    """The work of one process of clients."""
    with ExitStack() as stack, ThreadPoolExecutor(len(seeds)) as pool:
        try:
            readers = [Reader(shared, seed, stack) for seed in seeds]
        except Error:
            shared.start.abort()
            raise
        shared.start.wait(PATIENCE_SECONDS)
        results.put(combined(pool.map(Reader.run, readers)))


class Writer:
    """Each commit moves one unit between two accounts, so neither the table's size nor its total changes."""

    def __init__(self, shared: Shared, kind: str, commit: Callable[[int, int, int], object]) -> None:
        self.shared, self.kind, self.commit = shared, kind, commit
        self.random = Random(kind)
        self.transfers: list[tuple[int, int]] = []

    def transfer(self) -> None:
        payer, payee = self.random.sample(range(ACCOUNTS), 2)
        slot = WRITERS.index(self.kind)
        self.shared.begun[slot] += 1
        self.commit(payer, payer, payee)
        self.shared.done[slot] += 1
        self.transfers.append((payer, payee))


def repeat(shared: Shared, kind: str, action: Callable[[], object], pause: float) -> Tally:
    def timed() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    tally = Tally()
    while not shared.stop.wait(pause):
        tally.attempt(kind, timed)
    return tally


def commit_by_process(project: Command, *parameters: int) -> None:
    command: Command = [*project, "sql", TRANSFER.format(*parameters)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)
    if done.returncode:
        raise BenchError(f"exited with {done.returncode}: {done.stderr.strip()}")


def check_accounts(cursor: Cursor, writers: Iterable[Writer]) -> float:
    """Every commit that was acknowledged must be there, once."""
    paid = Counter(payer for writer in writers for payer, _ in writer.transfers)
    got = Counter(payee for writer in writers for _, payee in writer.transfers)
    rows, seconds = ask(cursor, "SELECT id, balance, moves FROM accounts")
    require_rows(rows, [(key, OPENING_BALANCE + got[key] - paid[key], got[key] + paid[key]) for key in range(ACCOUNTS)])
    return seconds


def watch_memory(pid: int, seconds: float) -> list[tuple[float, float]]:
    """Return samples of the share of the time gone, and the resident MiB."""
    samples, start = [], time.monotonic()
    while (gone := (time.monotonic() - start) / seconds) < 1:
        resident = re.search(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
        if not resident:
            raise BenchError("the server has ended")
        samples.append((gone, int(resident[1]) / 1024))
        time.sleep(SAMPLE_SECONDS)
    return samples


def load(setup: Setup, project: Command, server: Lineal, items: int) -> tuple[Tally, list[tuple[float, float]], float]:
    """Return what everyone did, the server's memory, and the seconds until the last answer."""
    # Not forked, which the driver's Go runtime would not survive.
    context = multiprocessing.get_context("spawn")
    begun, done = (cast(MutableSequence[int], context.RawArray("q", len(WRITERS))) for _ in range(2))
    shared = Shared(server, items, context.Barrier(PROCESSES + 1), cast(Event, context.Event()), begun, done)
    results: Queue[Tally] = context.Queue()

    with ExitStack() as stack:
        writing, vacuuming = (
            stack.enter_context(stack.enter_context(flight(server, server.admin_key)).cursor()) for _ in range(2)
        )
        near = Writer(shared, FLIGHT_COMMIT, lambda *keys: writing.execute(TRANSFER.format(*"???"), keys))
        far = Writer(shared, PROCESS_COMMIT, partial(commit_by_process, project))
        for number in range(PROCESSES):
            seeds = range(number * THREADS, (number + 1) * THREADS)
            process = context.Process(target=read, args=(shared, seeds, results))
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        pool = stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(shared.stop.set)

        try:
            shared.start.wait(PATIENCE_SECONDS)
            start = time.monotonic()
            writes = [
                pool.submit(repeat, shared, near.kind, near.transfer, 0),
                pool.submit(repeat, shared, far.kind, far.transfer, 1),
                # Old versions would otherwise pile up.
                pool.submit(repeat, shared, VACUUM, partial(vacuuming.execute, "VACUUM"), VACUUM_SECONDS),
            ]
            memory = watch_memory(server.pid, setup.seconds)
            shared.stop.set()
            reads = [results.get(timeout=3 * PATIENCE_SECONDS) for _ in range(PROCESSES)]
        except BrokenBarrierError:
            raise BenchError("the clients could not all connect") from None
        except Empty:
            raise BenchError("a process of clients gave no result") from None
        seconds = time.monotonic() - start

        tally = combined([*reads, *(write.result() for write in writes)])
        tally.attempt("the accounts at the end", partial(check_accounts, writing, [near, far]))
    return tally, memory, seconds


def print_latencies(tally: Tally, seconds: float) -> None:
    kinds = {kind: tally.latencies[kind] for kind in QUERIES}
    kinds["all queries"] = [latency for latencies in kinds.values() for latency in latencies]
    kinds |= {kind: tally.latencies[kind] for kind in [*WRITERS, VACUUM]}
    width = max(map(len, kinds))
    print(f"\n{'':{width}}  {'count':>8}  {'a second':>8}  {'median':>11}  {'99th pct.':>11}")
    for kind, latencies in kinds.items():
        line = f"{kind:{width}}  {len(latencies):8,}  {len(latencies) / seconds:8,.1f}"
        if latencies:
            slow = sorted(latencies)[math.ceil(len(latencies) * 0.99) - 1]
            line += f"  {median(latencies) * 1000:8,.1f} ms  {slow * 1000:8,.1f} ms"
        print(line)


def print_memory(samples: Sequence[tuple[float, float]], seconds: float) -> None:
    def medians(parts: int) -> list[float]:
        spans = [[size for gone, size in samples if int(gone * parts) == part] for part in range(parts)]
        return [median(span) if span else math.nan for span in spans]

    steps = ", ".join(f"{size:,.0f}" for size in medians(12))
    print(f"\nThe server's resident MiB, medians of each {seconds / 12:.3g} s: {steps}")
    print(f"At the start {samples[0][1]:,.0f} MiB, at the peak {max(size for _, size in samples):,.0f} MiB")
    # The first third is left out: caches and the allocator's pools fill then.
    _, middle, last = medians(3)
    print_figure("Memory, the last third's median / the middle third's", last / middle, TARGET_GROWTH)


def run(setup: Setup) -> None:
    items = max(round(ITEMS * setup.scale), AGGREGATE_ROWS)
    print_versions(setup, f"adbc-driver-flightsql {version('adbc-driver-flightsql')}")
    print(f"{PROCESSES * THREADS} clients in {PROCESSES} processes for {setup.seconds:g} s, {items:,} rows", flush=True)
    progress("Making the tables")
    project = make_project(setup, tables(items))
    with lineal_server(setup, project) as server:
        try:
            tally, memory, seconds = load(setup, project, server, items)
        except Error as error:
            raise BenchError(f"a writer could not connect: {error}") from None

    print_latencies(tally, seconds)
    print_memory(memory, setup.seconds)
    errors = tally.errors.total()
    print(f"Errors and wrong answers: {errors:,} (target: 0, {'MISSED' if errors else 'met'})", flush=True)
    if errors:
        commonest = "".join(f"\n  {count:,} of {message}" for message, count in tally.errors.most_common(10))
        raise BenchError(f"the commonest failures were{commonest}")
    # A starved writer would leave the audits nothing to find.
    if starved := [kind for kind in [*QUERIES, *WRITERS] if not tally.latencies[kind]]:
        raise BenchError(f"there was no {starved[0]}: raise --seconds")
