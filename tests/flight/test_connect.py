"""`lineal --connect` is the local shell, at a distance."""

import socket

import pexpect
import pytest
from raw_client import TIMEOUT
from serving import ADMIN_KEY, ENDLESS_WORK

TYPES = """SELECT 1 AS n, 19.90 AS d, 1.5e0 AS f, 'a,"ž"' AS t, NULL AS z, X'ff' AS b, DATE '1500-01-01' AS day,
    TIMESTAMPTZ '2026-01-01 02:00:00+02:00' AS at, [1, NULL] AS l, {a: 'x'} AS s, INTERVAL '1 day' AS i"""

SCRIPT = """
CREATE TABLE t (id INT PRIMARY KEY, note TEXT DEFAULT 'a;b'); -- a comment; with a semicolon
INSERT INTO t (id) VALUES (1), (2);
UPDATE t SET note = '?' WHERE id = 9;
CREATE TRANSFORM u WITH (materialize = 'incremental', cursor = 'note') AS FROM t;
RUN TRANSFORM u;
COPY (FROM u) TO 'u.csv';
FROM 'u.csv' ORDER BY id;
INSERT INTO t (id)
  VALUES (1);
DROP TABLE t;
"""


def remote(server, project, *arguments, **options):
    """`project` is where the client stands: an empty folder, so that nothing can come from there."""
    return project.run("--connect", server.url, *arguments, **({"LINEAL_KEY": ADMIN_KEY} | options))


def outcome(ran) -> tuple:
    return ran.returncode, ran.stdout, ran.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        *((["sql", "--format", name, TYPES], 0) for name in ["table", "csv", "json", "jsonl", "markdown"]),
        (["sql", "FROM customers WHERE false; DESCRIBE customers; SHOW TABLES"], 0),
        (["sql", "EXPLAIN SELECT 1; EXPLAIN LINEAGE SELECT name FROM customers"], 0),
        (["sql", "SELECT 1 AS a;\nSELECT 'ž',\n  nme FROM customers; SELECT 2"], 1),
        (["sql", "SELECT 1 AS a; SELEC 2"], 1),
        (["sql", "SELECT 1 / (id - 1) FROM customers"], 1),
        (["sql", "SELECT 'open"], 1),
        (["sql", "/* nothing */"], 0),
        (["runs"], 0),
        (["diagnostics", "--format", "json"], 0),
    ],
    ids=lambda value: " ".join(value)[:40] if isinstance(value, list) else "",
)
def test_output_errors_and_status_are_the_local_ones(shop, project, arguments, status):
    local = shop.project.run(*arguments, status=status)
    assert outcome(remote(shop, project, *arguments, status=None)) == outcome(local)
    assert list(project.root.iterdir()) == []


def test_a_script_of_changes_goes_as_it_does_locally(server, project, new_project):
    twin = new_project()
    for folder in [project, twin]:
        folder.write({"script.sql": SCRIPT})
    local = twin.run("sql", "-f", "script.sql", status=1)
    assert "script.sql:9:1" in local.stderr
    assert outcome(remote(server, project, "sql", "-f", "script.sql", status=None)) == outcome(local)
    assert server.admin.rows("FROM t ORDER BY id") == [(1, "a;b"), (2, "a;b")]
    assert outcome(remote(server, project, "vacuum")) == outcome(twin.run("vacuum"))


def test_a_script_comes_from_stdin_and_a_row_may_be_wide(shop, project):
    ran = remote(shop, project, "sql", "--format", "csv", stdin="SELECT repeat('x', 5000000) AS wide")
    assert ran.stdout == f"wide\n{'x' * 5000000}\n"


@pytest.mark.parametrize("command", ["run", "check", "init", "lineage", "user list", "serve --flight 127.0.0.1:0"])
def test_other_commands_are_wrong_usage(shop, project, command):
    assert "--connect" in remote(shop, project, *command.split(), status=2).stderr


def test_where_the_credential_comes_from(server, project):
    key = server.project.add_user("ada", "reader")
    server.project.run("user", "password", "ada", stdin="long enough")

    def vacuum(*flags, status, **variables):
        return project.run("--connect", server.url, *flags, "sql", "VACUUM", status=status, **variables).stderr

    assert vacuum(status=0, LINEAL_ADMIN_KEY=ADMIN_KEY) == ""
    assert "reader" in vacuum(status=1, LINEAL_KEY=key, LINEAL_ADMIN_KEY=ADMIN_KEY)
    assert "reader" in vacuum("--user", "ada", status=1, LINEAL_PASSWORD="long enough", LINEAL_KEY=ADMIN_KEY)
    assert "password" in vacuum("--user", "ada", status=1, LINEAL_PASSWORD="not her password")
    assert "key" in vacuum(status=1, LINEAL_KEY="wrong")
    assert "LINEAL_KEY" in vacuum(status=1)


def test_a_server_that_is_not_there_is_named(project):
    # Bound but not listening, so that the port is nobody else's.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        ran = project.run("--connect", f"grpc://{address}", "sql", "SELECT 1", status=1, LINEAL_KEY=ADMIN_KEY)
    assert address in ran.stderr


def terminal(server, project) -> pexpect.spawn:
    program, *arguments = project.command("--connect", server.url)
    environment = project.environment({"LINEAL_KEY": ADMIN_KEY, "TERM": "xterm", "NO_COLOR": "1"})
    child = pexpect.spawn(program, arguments, cwd=project.root, env=environment, encoding="utf-8", timeout=TIMEOUT)
    child.expect_exact("lineal> ")
    return child


def test_the_shell_lists_and_completes_the_tables_of_the_server(shop, project):
    with terminal(shop, project) as shell:
        shell.send("\\d\r")
        shell.expect(r"sales\.orders.*lineal> ")
        shell.send("\\d customers\r")
        shell.expect(r"\| born +\| DATE.*lineal> ")
        shell.send("SELECT name FROM custom\t WHERE bor\t IS NULL;\r")
        shell.expect(r"\| Boris \|.*1 row.*lineal> ")
        shell.send("\\q\r")
        shell.expect(pexpect.EOF)
    assert shell.exitstatus == 0


def test_ctrl_c_stops_the_query_on_the_server_and_not_the_shell(server, project):
    with terminal(server, project) as shell:
        server.wait_until_idle()
        shell.send(f"{ENDLESS_WORK};\r")
        server.wait_until_working()
        shell.sendintr()
        shell.expect("cancelled.*lineal> ")
        server.wait_until_idle()
        shell.send("SELECT 6 * 7 AS n;\r")
        assert shell.expect_exact(["| 42 |", "error"]) == 0
