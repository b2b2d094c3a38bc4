"""`storage: s3://…`. The faults and the concurrent processes of tests/storage run on it too."""

import re
import shutil

import pytest
from http_front import free_port, url_of
from remote_project import RemoteProject


def keep_in(project, bucket, **changes):
    project.configure(connections={"lake": bucket.connection(**changes)}, storage=f"{bucket.url}/my data")


@pytest.fixture
def stored(project, bucket):
    keep_in(project, bucket)
    return project


def test_versions_stay_in_the_bucket_until_a_vacuum(stored, bucket):
    bucket.put({"my data/foreign.parquet": "not ours"})
    stored.sql("CREATE TABLE t AS SELECT 1 AS n", "INSERT INTO t VALUES (2)", "UPDATE t SET n = n * 10", "COMPACT t")
    before = bucket.listing()
    assert all(key.startswith("my data/") for key in before) and not stored.data_files()
    assert stored.sql("FROM t ORDER BY n", "FROM t VERSION AS OF 1") == [[(10,), (20,)], [(1,)]]

    [(_, files, size)], rows, [(left,)] = stored.sql("VACUUM", "FROM t ORDER BY n", "SELECT count(*) FROM lineal.files")
    assert (rows, len(bucket.listing()), len(before) - files) == ([(10,), (20,)], left + 1, left + 1)
    assert files > 0 and size > 0
    stored.sql("DROP TABLE t", "VACUUM")
    assert bucket.listing() == ["my data/foreign.parquet"]


def test_a_models_objects_are_kept_there(stored, bucket):
    definition = "objects: [{model_name: o, type: file, file: orders.csv}]"
    stored.evaluate("app.storage.save('j', {'a': [1]}); app.storage.save('f', spark.range(2))", definition=definition)
    assert not stored.data_files()
    body = "return app.storage.read('j'), rows(app.storage.read('f'))"
    assert stored.evaluate(body, definition=definition) == ({"a": [1]}, [(0,), (1,)])
    assert stored.sql("VACUUM", "SELECT count(*) FROM storage.m.f", "SELECT count(*) FROM m")[1:] == [[(2,)], [(3,)]]
    stored.sql("DROP TABLE m, storage.m.j, storage.m.f", "VACUUM")
    assert bucket.listing() == []


def test_two_projects_on_one_prefix_keep_apart(stored, bucket, tmp_path_factory):
    other = RemoteProject.make(tmp_path_factory.mktemp("other"))
    keep_in(other, bucket)
    stored.sql("CREATE TABLE t AS SELECT 1 AS n")
    other.sql("VACUUM", "CREATE TABLE t AS SELECT 2 AS n")
    assert [project.sql("VACUUM", "FROM t")[-1] for project in (stored, other)] == [[(1,)], [(2,)]]
    other.sql("DROP TABLE t", "VACUUM")
    assert (stored.rows("FROM t"), len(bucket.listing())) == ([(1,)], 1)


def test_a_project_may_move_on_the_disk(stored, tmp_path_factory):
    stored.sql("CREATE TABLE t AS SELECT 1 AS n")
    moved = RemoteProject.make(tmp_path_factory.mktemp("moved"))
    shutil.rmtree(moved.root)
    stored.root.rename(moved.root)
    assert moved.sql("INSERT INTO t VALUES (2)", "VACUUM", "FROM t ORDER BY n")[-1] == [(1,), (2,)]


def test_a_copy_of_a_project_leaves_the_original_its_files(stored, tmp_path_factory):
    stored.sql("CREATE TABLE t AS SELECT 1 AS n")
    copy = RemoteProject.make(tmp_path_factory.mktemp("copy"))
    shutil.copytree(stored.root, copy.root, dirs_exist_ok=True)
    assert "is a copy" in copy.refuses("INSERT INTO t VALUES (2)")
    copy.sql("DROP TABLE t")
    assert "is a copy" in copy.refuses("VACUUM")
    assert stored.sql("FROM t")[-1] == [(1,)]


def test_a_project_with_data_is_told_where_to_move_it(project, bucket):
    project.sql("CREATE TABLE t AS SELECT 1 AS n")
    files = project.data_files()
    keep_in(project, bucket)
    message = project.refuses("INSERT INTO t VALUES (2)")
    project.run("vacuum", status=None)
    assert ".lineal/data" in message and project.data_files() == files

    folder = re.search(rf"{bucket.url}/(my data/[\w/-]*\w)", message)[1]
    for file in files:
        bucket.put({f"{folder}/{file.name}": file.read_bytes()})
        file.unlink()
    project.write({".lineal/storage": f"{bucket.url}/{folder}"})
    assert project.sql("INSERT INTO t VALUES (2)", "VACUUM", "FROM t ORDER BY n")[-1] == [(1,), (2,)]


@pytest.mark.parametrize("prefix", [None, "elsewhere"])
def test_a_changed_setting_does_not_scatter_a_table(stored, bucket, prefix):
    stored.sql("CREATE TABLE t AS SELECT 1 AS n")
    storage = {"storage": f"{bucket.url}/{prefix}"} if prefix else {}
    stored.configure(connections={"lake": bucket.connection()}, **storage)
    assert f"{bucket.url}/my data" in stored.refuses("INSERT INTO t VALUES (2)")
    keep_in(stored, bucket)
    assert stored.rows("FROM t") == [(1,)]


def test_a_server_that_is_down_changes_nothing(stored, bucket):
    stored.sql("CREATE TABLE t AS SELECT 1 AS n")
    keep_in(stored, bucket, url=url_of(free_port()))
    assert bucket.name in stored.refuses("INSERT INTO t VALUES (2)")
    keep_in(stored, bucket)
    assert stored.rows("FROM t") == [(1,)]
