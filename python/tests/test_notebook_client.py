"""`lineal.connect`, against the real binary serving on loopback. LINEAL is the path of the binary."""

import os
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_manager import Error

import lineal

KEY = "the-admin-key-of-these-tests"
MODEL = "objects:\n  - {model_name: numbers, type: sql, sql_text: 'SELECT value AS n FROM range(3)'}\n"
ROWS = pa.table({"id": [1, 2], "note": ["it's", None]})


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    for name in ("sales", "other"):
        (project / "models" / name).mkdir(parents=True)
        (project / "models" / name / "model.yaml").write_text(MODEL)
    binary = Path(os.environ["LINEAL"]).resolve()
    variables = {"HOME": str(project), "LINEAL_PROJECT": str(project), "LINEAL_ADMIN_KEY": KEY}
    options = {"cwd": project, "env": variables, "text": True}
    add_user = [binary, "user", "add", "ann", "--role", "analyst", "--password"]
    subprocess.run(add_user, input="a long password\n", check=True, capture_output=True, **options)

    serve = [binary, "serve", "--flight", "127.0.0.1:0", "--threads", "2", "--max-message-size", "8MB"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, **options) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"grpc://127\.0\.0\.1:\d+", line)))
        finally:
            server.kill()


@pytest.fixture
def db(url):
    with lineal.connect(url, key=KEY) as connection:
        yield connection


def test_importing_the_package_loads_no_other():
    code = "import sys, lineal; assert not {'pyarrow', 'adbc_driver_manager', 'lineal.spark'} & set(sys.modules)"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=Path(lineal.__file__).parents[1], check=True)


def test_a_password_or_the_key_of_the_environment_logs_in(url, monkeypatch):
    monkeypatch.setenv("LINEAL_KEY", KEY)
    for credentials in ({}, {"user": "ann", "password": "a long password"}):
        with lineal.connect(url, **credentials) as db:
            assert db.sql("SELECT 1 AS n").to_pydict() == {"n": [1]}


def test_a_wrong_key_is_refused(url):
    with pytest.raises(Error, match=r"(?i)unauthenticated"), lineal.connect(url, key="wrong") as db:
        db.sql("SELECT 1")


@pytest.mark.parametrize("credentials", [{}, {"user": "ann"}, {"key": KEY, "user": "ann", "password": "x"}])
def test_credentials_must_be_of_one_kind(url, monkeypatch, credentials):
    monkeypatch.delenv("LINEAL_KEY", raising=False)
    with pytest.raises(ValueError, match="either a key"):
        lineal.connect(url, **credentials)


def test_statements_take_parameters_and_count_their_rows(db):
    assert db.execute("CREATE TABLE notes (id BIGINT, note TEXT)") == 0
    assert db.execute("INSERT INTO notes VALUES (1, ?), (?, NULL), (3, '')", ["it's", 2]) == 3
    assert db.execute("DELETE FROM notes WHERE id = 3") == 1
    assert db.sql("SELECT * FROM notes WHERE id < $1 ORDER BY id", [9]) == ROWS
    with pytest.raises(Error, match="nowhere"):
        db.sql("SELECT * FROM nowhere")


@pytest.mark.parametrize("frame", [ROWS, ROWS.to_pandas(), ROWS.to_pandas().set_index("id"), pl.from_arrow(ROWS)])
def test_a_frame_is_written(db, frame):
    assert db.write("A frame", frame, "replace") == 2
    assert db.sql('SELECT id, note FROM "A frame" ORDER BY id') == ROWS


def test_an_empty_frame_makes_a_table(db):
    assert db.write("empty", ROWS.schema.empty_table()) == 0
    assert db.write("empty", ROWS, "append") == 2


def test_a_frame_may_be_larger_than_a_message(db):
    assert db.write("large", pd.DataFrame({"n": range(1_500_000)})) == 1_500_000


def test_a_model_runs(db):
    assert db.run("sales", "preview").sort_by("n").to_pydict() == {"n": [0, 1, 2]}
    with pytest.raises(Error, match="sales"):
        db.sql("SELECT * FROM sales")
    assert db.run("sales") == 3
    assert db.sql("SELECT * FROM sales").num_rows == 3


@pytest.mark.parametrize("name", ["state", 'A "name". It\'s odd?'])
def test_an_object_is_saved_replaced_and_deleted(db, name):
    storage = db.storage("sales")
    for data, kind in [({"ключ": ["it's", 2**70]}, "json"), (ROWS, "parquet"), ([], "json")]:
        storage.save(name, data)
        assert storage.read(name) == data
        meta = storage.get_meta(name)
        assert (meta.name, meta.type) == (name, kind)
        assert abs(datetime.now(timezone.utc).replace(tzinfo=None) - meta.last_modified) < timedelta(minutes=5)
    assert db.storage("other").get_meta(name) is None
    storage.delete(name)
    storage.delete(name)
    with pytest.raises(lineal.MissingObjectError):
        storage.read(name)


@pytest.mark.parametrize("data", ["text", 1, None, (1,), {"at": datetime(2026, 1, 5)}])
def test_other_data_is_refused(db, data):
    with pytest.raises(TypeError):
        db.storage("sales").save("refused", data)
