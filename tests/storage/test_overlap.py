"""With two threads, a transform is built while its input is committed. It must never get ahead of that input."""

import errno
import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from project import TIMEOUT, Project, in_parallel
from scenarios import KEYED, SEED
from test_catalog import execute

CHAIN = {"a": "FROM source", "b": KEYED.replace("source", "a"), "c": "FROM b", "d": "FROM c"}
RUN = ["run", "--json"]
FAULTS = 10

on_the_disk = pytest.mark.parametrize("project", ["disk"], indirect=True)


@pytest.fixture
def chain(project):
    """Each table is at `ts` 0, and the source at 1."""
    project = replace(project, threads=2)
    project.write_transforms(CHAIN)
    project.sql("CREATE TABLE source AS SELECT 1 AS id, 0 AS ts", "RUN TRANSFORMS", "UPDATE source SET ts = 1")
    return project


def stamps(project: Project) -> list[int]:
    """The `ts` of each table, from one snapshot."""
    [[row]] = project.sql(f"SELECT {', '.join(f'{name}.ts AS {name}' for name in CHAIN)} FROM {', '.join(CHAIN)}")
    found = [row[name] for name in CHAIN]
    assert found == sorted(found, reverse=True), f"a table is ahead of its input in {project.root}"
    return found


def failing_run(project: Project, environment: dict[str, str] | None = None) -> dict[str, str]:
    """The status of each step, if the run got as far as a report."""
    with project.start(RUN, environment) as process:
        stdout, stderr = process.communicate(timeout=TIMEOUT)
    assert process.returncode >= 0 and "panicked" not in stderr, stderr
    return {step["name"]: step["status"] for step in json.loads(stdout or "{}").get("steps", [])}


def refuse_commits(project: Project, table: str) -> None:
    refusal = "BEGIN SELECT RAISE(ABORT, 'refused'); END"
    execute(project, f"CREATE TRIGGER refuse BEFORE INSERT ON versions WHEN new.name = '{table}' {refusal}")


def at_spread_calls(chain: Project, shim, interrupt) -> None:
    """The order of the calls varies, so the last few, which a run may not reach, are left out."""
    calls = shim.trace(chain.copy(chain.root.with_name("traced")), RUN)
    last = max(index for index, call in enumerate(calls) if call.is_on_data_file)

    def attempt(index: int) -> int:
        project = chain.copy(chain.root.with_name(f"call-{index}"))
        interrupt(project, index)
        return sum(stamps(project))

    committed = set(in_parallel(attempt, range(0, last, max(1, last // FAULTS))))
    assert committed - {0, len(CHAIN)}, "no interruption fell between two commits"


@on_the_disk
def test_a_kill_leaves_no_table_ahead_of_its_input(chain, shim):
    def kill(project: Project, index: int) -> None:
        with shim.stopped(project, RUN, index) as process:
            process.send_signal(signal.SIGCONT)
            time.sleep(0.01 * random.Random(SEED + index).random())
            process.kill()

    at_spread_calls(chain, shim, kill)


@on_the_disk
def test_a_failed_write_leaves_no_table_ahead_of_its_input(chain, shim):
    def fail(project: Project, index: int) -> None:
        statuses = list(
            failing_run(project, shim.environment(project, first=index, last=index, errno=errno.EIO)).values()
        )
        if "failed" in statuses:
            assert set(statuses[statuses.index("failed") + 1 :]) <= {"skipped"}, statuses

    at_spread_calls(chain, shim, fail)


@pytest.mark.parametrize("position", [0, 2])
def test_the_steps_after_a_failed_commit_are_skipped(chain, position):
    refuse_commits(chain, list(CHAIN)[position])
    later = len(CHAIN) - position - 1
    assert list(failing_run(chain).values()) == ["success"] * position + ["failed"] + ["skipped"] * later
    assert stamps(chain) == [1] * position + [0] * (later + 1)
    execute(chain, "DROP TRIGGER refuse")
    chain.run(RUN)
    assert stamps(chain) == [1] * len(CHAIN)


def test_two_processes_end_at_the_last_input(chain):
    def change_and_run():
        for _ in range(3):
            chain.sql("UPDATE source SET ts = ts + 1", "RUN TRANSFORMS", "VACUUM")

    with ThreadPoolExecutor() as pool:
        runners = [pool.submit(change_and_run) for _ in range(2)]
        while not all(runner.done() for runner in runners):
            stamps(chain)
        for runner in runners:
            runner.result()
    assert stamps(chain) == [7] * len(CHAIN)
