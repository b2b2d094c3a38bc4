"""A project from before models had a place in the catalog."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

EARLIER = Path(__file__).parent / "version_3"


def test_version_3_opens_whole_and_takes_objects_and_secrets(project):
    shutil.copytree(EARLIER / "data", project.root / ".lineal/data")
    with closing(sqlite3.connect(project.root / ".lineal/catalog.db")) as catalog:
        catalog.executescript((EARLIER / "catalog.sql").read_text())

    def assert_whole():
        assert project.rows("FROM skus ORDER BY sku") == [("bolt",), ("pin",)]
        assert project.rows("FROM shop.stock VERSION AS OF 2 ORDER BY id") == [(1, "bolt"), (2, "nut")]
        # An ordinary schema may have this name.
        assert project.rows("FROM storage.shelves") == [(7,)]
        assert project.rows("SELECT cursor FROM lineal.tables WHERE table_name = 'copied'") == [("2",)]
        assert project.rows("SELECT target, status FROM lineal.runs WHERE run_id = 1") == [("transforms", "success")]
        [user] = json.loads(project.run("user", "list", "--format", "json").stdout)
        assert (user["name"], user["role"]) == ("ann", "analyst")
        assert "shop" in user["grants"]
        assert "lineal_0ad45a6f" in user["keys"]

    assert_whole()
    project.secret("token", "plum-jam")
    body = """
        app.storage.save("stock", spark.table("shop.stock"))
        return app.storage.read("stock").count(), app.vault.get("token")
    """
    assert project.evaluate(body) == (2, "plum-jam")
    assert_whole()
