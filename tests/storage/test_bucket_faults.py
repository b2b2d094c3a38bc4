"""The scenarios of test_crashes.py with the data files in S3, where a fault strikes a request."""

import functools

import pytest
from bucket_project import BucketProject
from minio_server import DENIED, is_write
from project import TIMEOUT, in_parallel
from scenarios import SCENARIOS, Trial
from test_crashes import noted


def refuse(proxy, request, process):
    return DENIED


def lose_reply(proxy, request, process):
    proxy.drop_reply(request)


def kill(proxy, request, process):
    proxy.forward(request)
    process.kill()


@pytest.fixture(scope="module")
def trials(tmp_path_factory, bucket):
    def trial(name: str) -> Trial:
        before = BucketProject(tmp_path_factory.mktemp(name) / "before", bucket=bucket)
        return Trial(SCENARIOS[name], before.create(), BucketProject.trace)

    return functools.cache(trial)


def strike_in_turn(trial: Trial, fault, matches) -> list[str]:
    requests = list(filter(matches, trial.calls))

    def strike(index: int) -> str:
        with trial.place() as root, noted(f"{requests[index].method} {requests[index].target} in {root}"):
            project = trial.before.copy(root)
            with project.interrupted(trial.scenario.command, fault, matches, skip=index) as process:
                stdout, stderr = process.communicate(timeout=TIMEOUT)
            assert "panicked" not in stderr, stderr
            if fault is refuse and requests[index].method == "PUT":
                assert process.returncode != 0, "the failure was ignored"
            return trial.outcome(project, is_reported=bool(stdout) if fault is kill else process.returncode == 0)

    assert requests
    return in_parallel(strike, range(len(requests)))


@pytest.mark.parametrize("fault", [refuse, kill])
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_write_is_struck_in_turn(trials, name, fault):
    assert "old" in strike_in_turn(trials(name), fault, is_write)


def test_the_reply_to_each_write_is_lost_in_turn(trials):
    strike_in_turn(trials("merge"), lose_reply, is_write)


def test_each_read_is_refused_in_turn(trials):
    assert "old" in strike_in_turn(trials("keyed"), refuse, lambda request: not is_write(request))
