"""Drives examples/analytics.rs, which `cargo test` builds beside the binary."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

EXAMPLE = Path(os.environ["LINEAL"]).resolve().parent / "examples" / "analytics"
VIEWS = [
    {"visitor": "ann", "url": "/shop?from=mail"},
    {"visitor": "bob", "url": "/shop#top"},
    {"visitor": "ann", "url": "/shop"},
    {"visitor": "ann", "url": "/about"},
]


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "transforms").mkdir()
    (tmp_path / "transforms" / "visits.sql").write_text("SELECT visitor, page_of(url) AS page FROM events")
    (tmp_path / "transforms" / "endless.sql").write_text("SELECT max(value % 7) AS n FROM range(1000000000000000)")
    command = [EXAMPLE, tmp_path, "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as service:
        address = service.stdout.readline().strip().removeprefix("listening on http://")

        def ask(method, path, body=None):
            connection = HTTPConnection(address, timeout=120)
            connection.request(method, path, body and json.dumps(body), {"content-type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
            if response.getheader("content-type") == "application/json":
                return response.status, json.loads(text)
            return response.status, [json.loads(line) for line in text.splitlines()]

        yield ask
        service.kill()
        assert service.stdout.read() == "", "the library prints nothing"


def test_sql_streams_over_registered_rows_and_a_function(ask):
    assert ask("GET", "/pages") == (200, [])
    assert ask("POST", "/events", VIEWS[:2])[0] == ask("POST", "/events", VIEWS[2:])[0] == 204
    shop, about = {"page": "/shop", "views": 3, "visitors": 2}, {"page": "/about", "views": 1, "visitors": 1}
    assert ask("GET", "/pages") == (200, [shop, about])
    assert ask("GET", "/pages?least=2") == (200, [shop])


def test_a_transform_reads_them_and_has_their_lineage(ask):
    ask("POST", "/events", VIEWS)
    step = {"name": "visits", "status": "success", "rows": 4}
    assert ask("POST", "/runs/visits") == (200, {"status": "success", "steps": [step]})
    edges = ask("GET", "/lineage/visits.page")[1]["edges"]
    assert [(edge["source"], edge["source_column"], edge["subtype"]) for edge in edges] == [
        ("events", "url", "TRANSFORMATION")
    ]


def test_a_run_is_watched_and_cancelled(ask):
    with ThreadPoolExecutor() as pool:
        run = pool.submit(ask, "POST", "/runs/endless")
        while not run.done() and ask("GET", "/runs")[1]["running"] != ["endless"]:
            time.sleep(0.02)
        assert ask("DELETE", "/runs")[0] == 204
        assert run.result()[1]["status"] == "cancelled"


def test_an_error_is_a_value_and_the_service_goes_on(ask):
    status, body = ask("POST", "/runs/nothing")
    assert status == 400
    assert "`nothing`" in body["error"]
    assert ask("POST", "/events", [{"visitor": "ann"}])[0] == 400
    assert ask("GET", "/pages") == (200, [])
