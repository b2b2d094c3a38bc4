"""Compute steps and templated transforms in PostgreSQL's own SQL."""

import json
from datetime import date
from decimal import Decimal

import pytest
from postgres_project import says


def pipeline(project, steps, **params):
    declared = {name: {"default": value} for name, value in params.items()}
    project.write({"pipelines/p.yaml": json.dumps({"params": declared, "steps": steps}, indent=2)})


@pytest.mark.parametrize("value", ["plain", "it's", r"a\'; DROP TABLE t; --", "ends with \\", "$$ /* {{v}}"])
def test_a_parameter_stays_a_value(project, db, value):
    db.run("CREATE TABLE t (n int)")
    query = r"SELECT {{v}}::text AS bare, 'x\y''s {{v}}.'::text AS quoted, 5-{{n}} AS difference, {{on}} AS flag"
    project.transform("copy", query, connection="shop", target="shop.public.copy_{{n}}")
    pipeline(project, {"copy": {"transform": "copy"}}, v="", n=-1, on=True)
    project.run("run", "p", "-p", f"v={value}")
    assert db.rows("TABLE copy__1") == [(value, rf"x\y's {value}.", 6, True)]
    assert db.exists("t")


def test_the_context_keeps_its_types_on_the_server(project, db):
    decide = (
        """SELECT 1::numeric AS branch, DATE '2026-10-31' AS "Day", 1.50::numeric(4, 2) AS rate, NULL::int AS gap"""
    )
    query = "SELECT {{ctx.day}} + 1 AS next, {{ctx.rate}} * 2 AS twice, {{ctx.gap}} AS gap, {{ctx.own}}::text AS own"
    project.transform("copy", query, connection="shop", target="shop.public.copy")
    steps = {
        "decide": {"compute": decide, "connection": "shop"},
        "local": {"compute": "SELECT 'it''s' AS own"},
        "copy": {"transform": "copy", "after": [{"step": "decide", "branch": [1]}, "local"]},
        "count": {"compute": "SELECT count(*) AS branch FROM copy", "connection": "shop"},
    }
    pipeline(project, steps)
    assert "after copy (found)" in project.run("explain", "p").stdout
    project.run("check")
    assert json.loads(project.run("run", "p", "--json").stdout)["steps"][-1]["branch"] == 1
    assert db.rows("TABLE copy") == [(date(2026, 11, 1), Decimal("3.00"), None, "it's")]
    assert db.columns("copy")["gap"] == "integer"
    events = [json.loads(line) for line in (project.root / "events.jsonl").read_text().splitlines()]
    counted = [event for event in events if event["job"]["name"] == "p/count"]
    assert [(event["eventType"], len(event["inputs"]), event["outputs"]) for event in counted] == [
        ("START", 1, []),
        ("COMPLETE", 1, []),
    ]


def test_a_timeout_stops_a_compute_step(project):
    sleep = {"compute": "SELECT 1 AS n FROM pg_sleep(600)", "connection": "shop", "timeout": "1 second"}
    pipeline(project, {"sleep": sleep})
    assert says(project.fails("run", "p"), "longer than its timeout")
