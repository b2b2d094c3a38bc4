"""The calls of Glarus BI's clients, made by curl from a shell, with nothing set but the address, the id and the key."""

import json
import os
import subprocess

import pytest
from api_server import ADMIN_KEY, FAILING, TIMEOUT

POST = 'curl --fail-with-body -X POST -H "X-API-Key: $GLARUS_API_KEY"'
RUN_TRANSFORM = POST + ' "$GLARUS_BI_URL/api/glarus/transforms/$ETL_ID/run"'
RUN_PIPELINE = (
    POST
    + ' "$GLARUS_BI_URL/api/glarus/pipelines/$PIPELINE_ID/run" -H "Content-Type: application/json"'
    + """ -d '{"params":{"period":"2026-10","limit":2}}'"""
)
HTTP_ERROR = 22
PARAMS = {"period": {"type": "string", "default": "2026-09"}, "limit": {"type": "number", "default": 10}}


@pytest.fixture(scope="module", autouse=True)
def definitions(server):
    monthly = "SELECT id FROM orders WHERE period = '{{period}}' ORDER BY id LIMIT {{limit}}"
    server.project.write(
        {
            "transforms/copy.sql": "/* lineal\nid: 7\n*/\nSELECT * FROM orders",
            "transforms/unnumbered.sql": "SELECT 1 AS one",
            "transforms/bad.sql": "SELECT CAST(period AS INT) AS n FROM orders",
            "transforms/monthly.sql": "/* lineal\ntarget: mart_{{period}}\n*/\n" + monthly,
        }
    )
    server.project.pipeline("nightly", {"mart": {"transform": "monthly"}}, id=3, params=PARAMS)
    server.project.pipeline("doomed", {"first": FAILING}, params=PARAMS)


def curl(server, command: str, status: int = 0, key: str = ADMIN_KEY, **variables: str) -> dict:
    own = {"PATH": os.environ["PATH"], "HOME": str(server.project.home)}
    own |= {"GLARUS_BI_URL": server.url, "GLARUS_API_KEY": key} | variables
    ran = subprocess.run(["sh", "-c", command], env=own, capture_output=True, text=True, timeout=TIMEOUT)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("reference", ["7", "copy"])
def test_a_transform_runs(server, admin, reference):
    reply = curl(server, RUN_TRANSFORM, ETL_ID=reference)
    assert (reply["status"], reply["table_ref"], reply["rows"]) == ("success", "copy", 4)
    assert admin.rows("SELECT count(*) AS n FROM copy") == [{"n": 4}]


def test_a_transform_runs_by_the_number_that_it_was_given(server, admin):
    number = admin.get("/transforms/unnumbered")["id"]
    assert curl(server, RUN_TRANSFORM, ETL_ID=str(number))["table_ref"] == "unnumbered"


@pytest.mark.parametrize("reference", ["3", "nightly"])
def test_a_pipeline_runs_with_parameters(server, admin, reference):
    reply = curl(server, RUN_PIPELINE, PIPELINE_ID=reference)
    assert reply["status"] == "success"
    assert [(step["name"], step["status"], step["rows"]) for step in reply["steps"]] == [("mart", "success", 2)]
    assert admin.rows("FROM mart_2026_10 ORDER BY id") == [{"id": 2}, {"id": 3}]
    recorded = admin.get(f"/glarus/pipelines/{reference}/run-history/{reply['run-id']}")
    assert (recorded["trigger"], recorded["params"]) == ("api", {"period": "2026-10", "limit": 2})


def test_a_failed_transform_fails_curl(server, admin):
    reply = curl(server, RUN_TRANSFORM, HTTP_ERROR, ETL_ID="bad")
    assert (reply["code"], reply["status"]) == ("run_failed", "failed")
    assert admin.get(f"/runs/{reply['run_id']}")["status"] == "failed"


def test_a_failed_pipeline_tells_so_only_in_the_body(server):
    reply = curl(server, RUN_PIPELINE, PIPELINE_ID="doomed")
    assert (reply["status"], reply["steps"][0]["status"]) == ("failed", "failed")


def test_a_wrong_key_or_id_fails_curl(server):
    assert curl(server, RUN_TRANSFORM, HTTP_ERROR, key="wrong", ETL_ID="7")["code"] == "unauthenticated"
    assert curl(server, RUN_TRANSFORM, HTTP_ERROR, ETL_ID="8")["code"] == "not_found"
