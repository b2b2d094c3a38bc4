"""After a failed write, a power cut or a kill, each table is old or new, and a rerun matches a clean run."""

import errno
import functools
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import disk
import pytest
from project import TIMEOUT, Project, in_parallel
from scenarios import SCENARIOS, SEED, Trial
from shim import Call

KILLS_PER_SCENARIO = 30

each_scenario = pytest.mark.parametrize("name", SCENARIOS)


@pytest.fixture(scope="module")
def trials(tmp_path_factory, shim):
    def trial(name: str) -> Trial:
        return Trial(SCENARIOS[name], Project(tmp_path_factory.mktemp(name) / "before"), shim.trace)

    return functools.cache(trial)


@contextmanager
def noted(note: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        error.add_note(note)
        raise


def check_both_seen(outcomes: list[str]) -> None:
    print(len(outcomes), dict(Counter(outcomes)))
    assert {"old", "new"} <= set(outcomes)


@pytest.mark.parametrize(("name", "lasts"), [*((name, False) for name in SCENARIOS), ("merge", True)])
def test_each_write_fails_in_turn(trials, shim, name, lasts):
    """If the fault `lasts`, every later write fails too, those that clean up included."""
    trial = trials(name)

    def fail(index: int) -> str:
        call, error = trial.calls[index], random.Random(SEED + index).choice([errno.EIO, errno.ENOSPC])
        with trial.place() as root, noted(f"call {index} ({call}) failed with {errno.errorcode[error]} in {root}"):
            project = trial.before.copy(root)
            environment = shim.environment(project, first=index, last=2**31 if lasts else index, errno=error)
            with project.start(trial.scenario.command, environment) as process:
                _, stderr = process.communicate(timeout=TIMEOUT)
            assert shim.calls(project)[index].name == call.name
            assert process.returncode >= 0 and "panicked" not in stderr, stderr
            if call.is_on_data_file and call.name != "unlink":
                assert process.returncode != 0, "the failure was ignored"
            return trial.outcome(project, is_reported=process.returncode == 0)

    check_both_seen(in_parallel(fail, [index for index, call in enumerate(trial.calls) if call.name != "print"]))


def cut_power(trial: Trial, is_ignored: Callable[[Call], bool] = lambda _: False) -> list[str]:
    """Cuts after each call, losing all that was not synced, and then a random half of it."""
    model, chance = disk.Folder(trial.before.root), random.Random(SEED)
    cuts, is_reported = {}, False
    for index, call in enumerate(trial.calls):
        is_reported |= call.name == "print"
        if not is_ignored(call):
            disk.apply(model, call)
        for lasts in (disk.never, lambda: chance.random() < 0.5):
            cuts.setdefault((tuple(model.image(lasts).items()), is_reported), f"cut after call {index} ({call})")
    assert is_reported

    def check(cut: tuple) -> str:
        image, is_reported = cut
        with trial.place() as root, noted(f"{cuts[cut]} in {root}"):
            disk.write_out(dict(image), root)
            return trial.outcome(Project(root), is_reported)

    return in_parallel(check, cuts)


@each_scenario
def test_the_model_of_the_disk_misses_no_write(trials, name):
    trial = trials(name)
    model = disk.Folder(trial.before.root)
    for call in trial.calls:
        disk.apply(model, call)
    assert model.image(disk.always) == disk.Folder(trial.after.root).image(disk.always)


@each_scenario
def test_the_power_is_cut_at_each_step(trials, name):
    check_both_seen(cut_power(trials(name)))


@pytest.mark.parametrize(
    ("unsynced", "finding"),
    [("*.parquet", "does not open"), ("data", "does not open"), ("catalog.db*", "reported commit is lost")],
)
def test_a_power_cut_exposes_a_missing_sync(trials, unsynced, finding):
    with pytest.raises(AssertionError, match=finding):
        cut_power(trials("merge"), lambda call: call.name == "sync" and call.path.match(unsynced))


@each_scenario
def test_the_process_is_killed_at_random(trials, shim, name):
    """Each kill comes a random while after a random call, so that the machine's speed does not decide where."""
    trial = trials(name)

    def kill(number: int) -> str:
        chance = random.Random(f"{SEED} {name} {number}")
        while True:
            index, delay = chance.randrange(len(trial.calls)), chance.choice([0, 0.001, 0.02]) * chance.random()
            with trial.place() as root, noted(f"killed {delay:.4f} s after call {index} in {root}"):
                project = trial.before.copy(root)
                with shim.stopped(project, trial.scenario.command, index) as process:
                    if delay:
                        process.send_signal(signal.SIGCONT)
                        time.sleep(delay)
                    process.kill()
                    stdout, stderr = process.communicate(timeout=TIMEOUT)
                if process.returncode == -signal.SIGKILL:
                    return trial.outcome(project, is_reported=bool(stdout))
                # It ended first, which does not count.
                assert process.returncode == 0, stderr

    check_both_seen(in_parallel(kill, range(KILLS_PER_SCENARIO)))
