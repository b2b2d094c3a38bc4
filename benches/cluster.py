"""The `cluster` workload: `marts` and `etl` on a scheduler and two workers, beside one process on the same cores."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import etl
import marts
from harness import BenchError, Command, Contender, Setup, make_tpch, print_ratio, print_results, print_versions, race
from servers import running

WORKERS = 2


@contextmanager
def cluster(setup: Setup) -> Iterator[str]:
    """Give the scheduler's URL. The workers share the cores evenly."""
    threads = str(max(1, len(os.sched_getaffinity(0)) // WORKERS))
    with ExitStack() as stack:

        def start(name: str, ready: str, *arguments: str) -> str:
            log = setup.scratch / f"{name}.log"

            def urls() -> list[str]:
                return re.findall(rf"{ready} (\S+)\n", log.read_text())

            command: Command = [setup.binary, "cluster", *arguments]
            environment = os.environ | {"TMPDIR": str(setup.scratch)}
            stack.enter_context(running(name, command, log, urls, signal.SIGTERM, cwd=setup.scratch, env=environment))
            return urls()[0]

        url = start("scheduler", "listens on", "scheduler", "--listen", "127.0.0.1:0")
        for number in range(WORKERS):
            start(f"worker{number}", "has joined", "worker", "--cluster", url, "--threads", threads)
        yield url


def on_cluster(contender: Contender, url: str) -> Contender:
    """It fails if a plan stays with the coordinator."""

    def answer(printed: str) -> str:
        if "not on the cluster" in printed:
            raise BenchError(printed)
        return contender.answer(printed) if contender.answer else contender.output.read_text()

    return replace(contender, name="Cluster", command=[*contender.command, "--cluster", url], answer=answer)


def run(setup: Setup) -> None:
    tables, queries = make_tpch(setup, "parquet", marts.TABLES), marts.read_queries(setup.scale)
    make_tpch(setup, "csv", ["lineitem", "orders"])
    print_versions(setup)
    with cluster(setup) as url:
        alone, sent = (
            marts.lineal(setup, tables, queries),
            on_cluster(marts.lineal(setup, tables, queries, "sent"), url),
        )
        print("marts")
        results = race([alone, sent], setup.runs, alone, marts.require_same_rows)
        print_results(results, memory=False)
        print_ratio(results, sent, alone)

        alone, sent = etl.lineal(setup, "alone"), on_cluster(etl.lineal(setup, "sent"), url)
        print("\netl")
        results = race([alone, sent], setup.runs, reference=alone)
        print_results(results, memory=False)
        print_ratio(results, sent, alone)
