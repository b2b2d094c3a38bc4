"""Storage and models over Flight SQL, on loopback, within roles and grants."""

import json
import re
from contextlib import contextmanager

import pytest
from adbc_driver_flightsql import dbapi
from modelling import TIMEOUT

USERS = {
    "reader": ("reader", "storage.m"),
    "writer": ("analyst", "storage.m"),
    "outsider": ("analyst", "public"),
    "viewer": ("reader", "*"),
    "analyst": ("analyst", "*"),
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.model(script="def after_all(df):\n    return df.filter('id = 2')\n")
    project.model(
        script="def before_all(app):\n    raise ValueError('refused ' + app.vault.get('token'))\n", name="other"
    )
    project.secret("token", "plum-jam-1987")
    project.run("sql", "CREATE TABLE storage.m.mine AS FROM orders; CREATE TABLE storage.other.theirs AS FROM orders")
    return project


@pytest.fixture(scope="module")
def ask(project):
    """Runs a statement as a user, and gives its rows."""
    keys = {
        name: project.run("user", "add", name, "--role", role, "--grant", grant).stdout.strip()
        for name, (role, grant) in USERS.items()
    }
    with project.start("serve", "--flight", "127.0.0.1:0", LINEAL_ADMIN_KEY="the-admin-key-of-these-tests") as server:
        url = next(found[0] for line in server.stderr if (found := re.search(r"grpc://127\.0\.0\.1:\d+", line)))

        def ask(user, statement, *values):
            options = {f"adbc.flight.sql.rpc.timeout_seconds.{kind}": str(TIMEOUT) for kind in ("query", "fetch")}
            options["adbc.flight.sql.authorization_header"] = f"Bearer {keys[user]}"
            with dbapi.connect(url, options, autocommit=True) as connection, connection.cursor() as cursor:
                cursor.execute(statement, values or None)
                return cursor.fetchall()

        yield ask


@contextmanager
def denied():
    with pytest.raises(dbapi.Error, match="PermissionDenied"):
        yield


def test_a_grant_covers_the_objects_of_one_model(ask):
    assert ask("reader", "SELECT count(*) FROM storage.m.mine") == [(3,)]
    assert ask("reader", "SELECT DISTINCT model FROM lineal.objects") == [("m",)]
    assert ask("outsider", "FROM lineal.objects") == []
    assert "theirs" not in str(ask("reader", "SHOW TABLES") + ask("reader", "FROM lineal.versions"))


def test_a_writer_saves_and_deletes(project, ask):
    ask("writer", "SAVE JSON ? TO storage.m.note", '{"it\'s": [1]}')
    ask("writer", "CREATE OR REPLACE TABLE storage.m.copy AS SELECT id FROM storage.m.mine WHERE id = ?", 2)
    assert json.loads(project.run("storage", "read", "m", "note").stdout) == {"it's": [1]}
    assert ask("reader", "FROM storage.m.copy") == [(2,)]
    ask("writer", "DROP TABLE storage.m.note, storage.m.copy")
    assert ask("reader", "SELECT name FROM lineal.objects") == [("mine",)]


@pytest.mark.parametrize(
    ("user", "statement"),
    [
        ("reader", "FROM storage.other.theirs"),
        ("reader", "FROM storage.other.nothing"),
        ("reader", 'FROM "storage.other".theirs'),
        ("reader", "SAVE JSON '[]' TO storage.m.note"),
        ("reader", "DROP TABLE storage.m.mine"),
        ("writer", "SAVE JSON '[]' TO storage.other.theirs"),
        ("writer", "CREATE TABLE storage.m.copy AS FROM storage.other.theirs"),
        ("writer", "DROP TABLE IF EXISTS storage.other.theirs"),
        ("writer", "RUN MODEL m"),
        ("outsider", "FROM storage.m.mine"),
        ("outsider", "RUN MODEL m"),
        ("viewer", "RUN MODEL m WITH (mode = 'preview')"),
    ],
)
def test_what_the_role_or_the_grants_do_not_cover_is_refused(ask, user, statement):
    with denied():
        ask(user, statement)


def test_an_analyst_of_the_whole_project_runs_a_model(project, ask):
    assert ask("analyst", "RUN MODEL m WITH (mode = 'preview')") == [(2, "b", 20)]
    assert "m" not in project.tables()
    ask("analyst", "RUN MODEL m")
    assert ask("outsider", "FROM m") == [(2, "b", 20)]
    assert project.rows("SELECT version FROM lineal.tables WHERE table_name = 'm'") == [(1,)]


def test_the_error_of_a_script_reaches_the_client_masked(ask):
    with pytest.raises(dbapi.Error, match=r"refused \*\*\*") as raised:
        ask("analyst", "RUN MODEL other")
    assert "plum-jam" not in str(raised.value)
