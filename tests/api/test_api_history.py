"""Filters, sorting and pages, on one history that no test changes."""

from datetime import date, timedelta

import pytest
from api_server import run_ids

HISTORY = "/pipelines/daily/run-history"


@pytest.fixture(scope="module")
def runs(server) -> list[dict]:
    """Of `daily`, the oldest first: 23 through the API, of which every fifth fails, a manual one, a running one."""
    project, admin, gate = server.project, server.admin, server.project.gate()
    project.write({"transforms/copy.sql": "FROM orders", "transforms/alone.sql": "SELECT 1 AS n"})
    steps = {
        "count": {"compute": "SELECT value FROM range({{rows}})"},
        "load": {"transform": "copy"},
        "wait": gate.step,
    }
    project.pipeline("daily", steps, params={"rows": {"default": 1}})
    project.pipeline("other")
    admin.run("other")
    admin.post("/transforms/alone/run")
    admin.post("/transforms/copy/run")
    gate.open()
    numbers = [admin.run("daily", rows=1 if number % 5 else 2)["run_id"] for number in range(23)]
    project.run("run", "daily")
    gate.set("shut")
    numbers += [numbers[-1] + 1, admin.start("daily")]
    return [admin.get(f"/runs/{number}") for number in numbers]


pytestmark = pytest.mark.usefixtures("runs")


def found(admin, **query) -> list[int]:
    page = admin.get(HISTORY, page_size=100, direction="asc", **query)
    assert page["total"] == len(page["items"])
    return run_ids(page)


def numbers(runs) -> list[int]:
    return [run["run_id"] for run in runs]


def test_pages_have_20_runs_and_the_newest_comes_first(admin, runs):
    first, second = admin.get(HISTORY), admin.get(HISTORY, page=2)
    assert (first["total"], first["page"], first["page_size"], len(first["items"])) == (25, 1, 20, 20)
    assert run_ids(first) + run_ids(second) == numbers(reversed(runs))
    assert admin.get("/pipelines/daily/runs") == first


@pytest.mark.parametrize("page", [3, 2**64 - 1])
def test_a_page_past_the_end_is_the_last(admin, page):
    assert admin.get(HISTORY, page=page) == admin.get(HISTORY, page=2)


def test_statuses_and_triggers_filter(admin, runs):
    failed = numbers(runs[:23:5])
    assert found(admin, status="failed") == failed
    assert found(admin, status="failed,running") == [*failed, runs[-1]["run_id"]]
    assert found(admin, status=["failed", "running"]) == [*failed, runs[-1]["run_id"]]
    assert found(admin, trigger="manual") == [runs[23]["run_id"]]
    assert found(admin, trigger="manual,cron", status="failed") == []


def test_the_total_counts_the_matches_of_all_pages(admin):
    page = admin.get(HISTORY, status="failed", page_size=2, page=3)
    assert (page["total"], len(page["items"])) == (5, 1)


def test_a_failed_run_is_listed_with_its_error(admin):
    assert all("exactly one row" in run["error"] for run in admin.get(HISTORY, status="failed")["items"])


def test_times_filter_with_both_ends(admin, runs):
    assert found(admin, **{"from": runs[3]["started_at"], "to": runs[6]["started_at"]}) == numbers(runs[3:7])
    first, last = (date.fromisoformat(run["started_at"][:10]) for run in (runs[0], runs[-1]))
    assert found(admin, **{"from": first, "to": last}) == numbers(runs)
    assert found(admin, to=first - timedelta(days=1)) == []
    assert found(admin, **{"from": last + timedelta(days=1)}) == []
    for period in ["all", "7d", "30d"]:
        assert found(admin, period=period) == numbers(runs)


@pytest.mark.parametrize("direction", ["asc", "desc"])
def test_durations_are_sorted_across_pages_with_unknown_ones_last(admin, runs, direction):
    pages = [admin.get(HISTORY, sort="duration", direction=direction, page=page) for page in (1, 2)]
    known = sorted((run["duration_ms"] for run in runs[:-1]), reverse=direction == "desc")
    assert [run["duration_ms"] for page in pages for run in page["items"]] == [*known, None]
    assert sorted(run_ids(pages[0]) + run_ids(pages[1])) == numbers(runs)


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"status": "faild"}, "status"),
        ({"trigger": "event"}, "trigger"),
        ({"period": "1y"}, "period"),
        ({"sort": "name"}, "sort"),
        ({"page": -1}, "page"),
        ({"page_size": 0}, "page_size"),
        ({"page_size": 1001}, "page_size"),
        ({"to": "soon"}, "to"),
        ({"from": "2026-10-02", "to": "2026-10-01"}, "from"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_bad_filter_is_refused(admin, query, field):
    assert list(admin.get(HISTORY, 400, **query)["errors"]) == [field]


def test_a_transform_has_its_own_runs_and_those_in_pipelines(admin):
    page = admin.get("/transforms/copy/runs", direction="asc")
    assert (page["total"], len(page["items"])) == (26, 10)
    assert [run["pipeline"] for run in page["items"]] == [None] + ["daily"] * 9
    assert {(run["name"], run["status"], run["rows"]) for run in page["items"]} == {("copy", "success", 4)}
    assert admin.get("/transforms/copy/runs", status="failed")["total"] == 0


def test_an_admin_lists_the_runs_of_all(admin):
    assert admin.get("/transforms/runs")["total"] == 27
    assert admin.get("/runs")["total"] == 28
