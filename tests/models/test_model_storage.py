"""Storage, from a script, the command line and SQL."""

import json
from datetime import UTC, datetime

import pytest
from modelling import PAUSE, TIMEOUT, eventually

DOCUMENT = {"город": ["Тверь", None, True], "a": {"huge": 10**30, "tenth": 0.1, "whole": 1.0}, "": []}
PATHS = ["", ".", "..", "../other/x", "/other/x", "other\\x", "a\nb", "#1", "x" * 256]
ODD_NAMES = ["other.x", "storage.other.x", '"other"."x"', "..%2Fother%2Fx", "x", "X", "a b", "x.csv", "я" * 255]


@pytest.fixture
def project(project):
    project.model()
    return project


def save(project, name, value, model="m"):
    project.run("storage", "save", model, name, "-", stdin=json.dumps(value))


def read(project, name, model="m"):
    return json.loads(project.run("storage", "read", model, name, "--format", "json").stdout)


def meta(project, name):
    return json.loads(project.run("storage", "meta", "m", name).stdout)


def now():
    return datetime.now(UTC).replace(tzinfo=None)


def test_a_later_run_reads_the_kind_that_was_saved(project):
    columns = (
        "1 AS Small, 2L AS `a b`, 1.50BD AS money, DATE '2026-01-02' AS day, TIMESTAMP '2026-01-02 03:04:05.678' AS at,"
        " array(1, NULL) AS list, named_struct('x', 'y') AS pair, map('k', 1) AS lookup, X'ff' AS bytes"
    )
    saved = project.evaluate(f"""
        frame = spark.sql({"SELECT " + columns!r})
        for name, value in dict(dict={DOCUMENT!r}, list=[], frame=frame, empty=frame.limit(0)).items():
            app.storage.save(name, value)
        return frame.dtypes, repr(frame.collect())
    """)
    document, empty_list, frame, empty_frame = project.evaluate("""
        document, empty_list, frame, empty = map(app.storage.read, ["dict", "list", "frame", "empty"])
        return document, empty_list, (frame.dtypes, repr(frame.collect())), (empty.dtypes, empty.count())
    """)
    assert (repr(document), empty_list) == (repr(DOCUMENT), [])
    assert (frame, empty_frame) == (saved, (saved[0], 0))


def test_other_values_are_refused_and_the_old_one_stays(project):
    errors, kept = project.evaluate("""
        app.storage.save("x", [1])
        values = ["text", 5, None, (1, 2), {1}, b"[]", F.col("a"), {"inner": object()}]
        return [error_of(app.storage.save, "x", value) for value in values], app.storage.read("x")
    """)
    assert all(errors)
    assert kept == [1]


def test_a_missing_object(project):
    error, *rest = project.evaluate("""
        app.storage.save("gone", spark.range(1))
        app.storage.delete("gone")
        storage = app.storage
        return error_of(storage.read, "gone"), storage.get_meta("gone"), storage.delete("gone"), storage.delete("never")
    """)
    assert "gone" in error
    assert rest == [None] * 3


def test_metadata_follows_each_save_and_is_in_utc_without_a_zone(project):
    body = """
        found = []
        for value in [{}, spark.range(2), [1]]:
            app.storage.save("x", value)
            meta = app.storage.get_meta("x")
            found.append((meta.name, meta.type, meta.last_modified.isoformat()))
        return found
    """
    before = now()
    names, kinds, times = zip(*project.evaluate(body, TZ="XXX-9"), strict=True)
    assert (names, kinds) == (("x",) * 3, ("json", "parquet", "json"))
    first, second, third = map(datetime.fromisoformat, times)
    assert before <= first < second < third <= now()


def test_a_save_may_derive_from_the_object_that_it_replaces(project):
    body = """
        import subprocess
        app.storage.save("x", spark.range(2))
        old = app.storage.read("x")
        for _ in range(2):
            frame = app.storage.read("x")
            app.storage.save("x", frame.union(frame.select(frame.id + 10)))
        new = app.storage.read("x")
        app.storage.delete("x")
        subprocess.run({vacuum!r}, check=True)
        return sorted(rows(old)), sorted(rows(new))
    """
    old, new = project.evaluate(body.format(vacuum=project.command("vacuum")))
    assert old == [(0,), (1,)]
    assert new == [(n,) for n in (0, 1, 10, 10, 11, 11, 20, 21)]


def test_a_save_that_fails_leaves_the_old_object(project):
    error, kept = project.evaluate("""
        app.storage.save("x", spark.range(1))
        bad = spark.range(100000).selectExpr("if(id < 99999, id, raise_error('a bad row')) AS id")
        return error_of(app.storage.save, "x", bad), rows(app.storage.read("x"))
    """)
    assert "a bad row" in error
    assert kept == [(0,)]


def test_a_save_is_seen_at_once_and_survives_a_kill(project):
    script = "def after_all(df, app):\n    app.storage.save('a', [1])\n    app.storage.save('b', df)\n    pause()\n"
    project.model(script=PAUSE + script)
    with project.start("run", "m", "--mode", "preview") as process:
        project.paused(process)
        assert read(project, "a") == [1]
    project.run("vacuum")
    assert (read(project, "a"), len(read(project, "b"))) == ([1], 3)


def test_a_kill_during_a_save_leaves_the_old_object(project):
    project.run("storage", "save", "m", "x", "orders.csv")
    before, files = meta(project, "x"), project.data_files()
    project.model(script="def before_all(app, spark):\n    app.storage.save('x', spark.range(10**15))\n")
    with project.start("run", "m", "--memory-limit", "32MB") as process:
        eventually(lambda: len(project.data_files() - files) > 1 or process.poll() is not None, "a whole new file")
        assert len(read(project, "x")) == 3
        process.kill()
        assert process.wait(TIMEOUT) == -9
    assert (meta(project, "x"), len(read(project, "x"))) == (before, 3)
    project.run("vacuum")
    assert project.data_files() == files


def test_a_save_far_larger_than_the_memory_limit_is_streamed(project):
    body = """
        import os, re

        def peak_mebibytes():
            texts = [pathlib.Path(f"/proc/{pid}/status").read_text() for pid in (os.getpid(), os.getppid())]
            return sum(int(re.search(r"VmHWM:\\s*(\\d+)", text)[1]) for text in texts) // 1024

        def frame(count):
            return spark.range(count).selectExpr("id", "concat(id, repeat('x', 500)) AS text")

        app.storage.save("x", frame(10))
        before = peak_mebibytes()
        app.storage.save("x", frame(1_000_000))
        return peak_mebibytes() - before
    """
    assert project.evaluate(body, "--memory-limit", "64MB") < 150
    assert project.rows("SELECT rows FROM lineal.objects") == [(1_000_000,)]


def test_no_name_reaches_the_objects_of_another_model(project):
    project.model(name="other")
    save(project, "x", ["theirs"], "other")
    refusals, found = project.evaluate(f"""
        storage = app.storage
        calls = [storage.read, storage.get_meta, storage.delete, lambda name: storage.save(name, [])]
        refusals = [error_of(call, name) for name in {PATHS!r} for call in calls]
        found = []
        for number, name in enumerate({ODD_NAMES!r}):
            found.append(storage.get_meta(name))
            storage.delete(name)
            storage.save(name, [number])
        return refusals, found + [storage.read(name) for name in {ODD_NAMES!r}]
    """)
    assert all(refusals)
    assert found == [None] * len(ODD_NAMES) + [[number] for number in range(len(ODD_NAMES))]
    assert read(project, "x", "other") == ["theirs"]


def test_spark_sql_sees_only_the_objects_of_its_own_model(project):
    for name in ("m", "other", "M"):
        project.model(name=name)
        project.run("storage", "save", name, "x", "--sql", f"SELECT '{name}' AS owner")
    own, *errors = project.evaluate("""
        names = ["storage.other.x", "STORAGE.OTHER.X", "`storage.other`.x", "lineal.`storage.other`.x"]
        return [rows(spark.table("storage.m.x")), *(error_of(spark.sql, f"SELECT * FROM {name}") for name in names)]
    """)
    assert own == [("m",)]
    assert all(errors)


def test_the_commands_save_list_read_and_delete(project):
    project.write({"doc.json": json.dumps(DOCUMENT, ensure_ascii=False, indent=2).encode("utf-8-sig")})
    before = now()
    project.run("storage", "save", "m", "doc", "doc.json")
    project.run("storage", "save", "m", "file", "orders.csv")
    project.run("storage", "save", "m", "file", "--sql", "SELECT id FROM storage.m.file WHERE id > 1 ORDER BY id")
    listed = json.loads(project.run("storage", "list", "m", "--format", "json").stdout)
    assert [(entry["name"], entry["type"]) for entry in listed] == [("doc", "json"), ("file", "parquet")]
    assert meta(project, "doc").keys() == {"name", "type", "last_modified"}
    assert before <= datetime.fromisoformat(meta(project, "doc")["last_modified"]) <= now()
    assert read(project, "doc") == DOCUMENT
    assert project.run("storage", "read", "m", "file", "--format", "csv").stdout == "id\n2\n3\n"
    assert project.evaluate("return app.storage.read('doc'), rows(app.storage.read('file'))") == (
        DOCUMENT,
        [(2,), (3,)],
    )
    for _ in range(2):
        project.run("storage", "delete", "m", "doc")
    assert meta(project, "doc") is None
    assert "doc" in project.fails("storage", "read", "m", "doc")


def test_the_commands_refuse_bad_input(project):
    for text in ["", "5", '"text"', "{broken", "[1] [2]"]:
        assert "JSON" in project.fails("storage", "save", "m", "x", "-", stdin=text)
    assert "nothing" in project.fails("storage", "save", "nothing", "x", "orders.csv")
    assert "gone.csv" in project.fails("storage", "save", "m", "x", "gone.csv")
    project.fails("storage", "save", "m", "../x", "orders.csv")
    project.fails("storage", "save", "../models/m", "x", "orders.csv")
    project.fails("storage", "save", "m", "x", "--sql", "DROP TABLE IF EXISTS t")
    assert project.rows("FROM lineal.objects") == []


def test_a_frame_object_is_a_table_in_sql(project):
    project.run("sql", "CREATE TABLE storage.m.x AS FROM orders; INSERT INTO storage.m.x VALUES (4, 'c', 40)")
    assert project.evaluate("return app.storage.read('x').count(), app.storage.get_meta('x').type") == (4, "parquet")
    project.run("sql", "CREATE OR REPLACE TABLE storage.m.x AS SELECT sum(total) AS total FROM storage.m.x")
    assert read(project, "x") == [{"total": 100}]
    assert len(project.rows("FROM storage.m.x VERSION AS OF 1")) == 3
    query = "SELECT schema_name, model, name, type, rows, bytes > 0 AS filled FROM lineal.objects"
    assert project.rows(query) == [("storage.m", "m", "x", "parquet", 1, True)]
    project.run("sql", "DROP TABLE IF EXISTS storage.m.x; DROP TABLE IF EXISTS storage.m.x")
    assert meta(project, "x") is None


def test_a_json_object_is_one_row_that_only_a_save_changes(project):
    project.run("sql", """SAVE JSON '{"it''s": 1}' TO storage.m."Doc\"""")
    for statement in [
        "INSERT INTO storage.m.\"Doc\" VALUES ('[]')",
        "UPDATE storage.m.\"Doc\" SET value = 'x'",
        'DELETE FROM storage.m."Doc"',
        'TRUNCATE storage.m."Doc"',
        'ALTER TABLE storage.m."Doc" ADD COLUMN n INT',
        "SAVE JSON '5' TO storage.m.\"Doc\"",
        "SAVE JSON '[]' TO elsewhere",
    ]:
        project.fails("sql", statement)
    [record] = project.records('FROM storage.m."Doc"')
    assert json.loads(record["value"]) == read(project, "Doc") == {"it's": 1}
    project.run("sql", 'CREATE OR REPLACE TABLE storage.m."Doc" AS SELECT 1 AS n')
    assert meta(project, "Doc")["type"] == "parquet"
