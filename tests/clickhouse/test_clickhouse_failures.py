"""Lost replies, broken responses, a killed server, logins and timeouts."""

import itertools
import socket
import ssl
import subprocess
import time
from urllib.parse import quote

import pytest
from clickhouse_loads import FIRST, feed, load, target
from clickhouse_servers import LOGIN, PASSWORD, on_both, running_debian, sql_of
from http_front import HOST, TIMEOUT, Proxy, Reply, Request, free_port, url_of
from modelling import eventually

MORE = [*FIRST, (3, 3, "c"), (4, 4, "d")]


def changes(request: Request) -> bool:
    return sql_of(request).split()[0] in ("CREATE", "INSERT", "ALTER", "RENAME", "EXCHANGE", "DROP")


def inserts(request: Request) -> bool:
    return sql_of(request).startswith("INSERT")


@pytest.mark.parametrize(
    ("server", "mode"),
    [("debian", "table"), ("chdb", "table"), ("debian", "keyed"), ("debian", "appended")],
    indirect=["server"],
)
def test_the_reply_to_each_change_is_lost_in_turn(project, server, proxy, mode):
    """The server has done the work, so whether Lineal tries again or the next run does, no row may come twice."""
    target(project, mode)
    load(project, old := FIRST)
    for turn in itertools.count():
        feed(project, new := [*old, (3 + turn, 3 + turn, "new")])
        lost = proxy.once(changes, proxy.drop_reply, skip=turn)
        ran = project.run("run", status=None)
        if not lost.is_set():
            break
        assert server.contents() in ([new] if ran.returncode == 0 else [old, new]), (turn, ran.stderr)
        project.run("run")
        assert server.contents() == new, turn
        old = new
    assert (ran.returncode, server.contents()) == (0, new) and turn >= 3


@on_both
def test_an_insert_that_arrives_twice_shows_no_doubles(project, server, proxy):
    def repeat(request):
        if inserts(request):
            proxy.forward(request)
        return proxy.forward(request)

    proxy.answer = repeat
    target(project, "strict")
    for rows in (FIRST, MORE):
        load(project, rows)
        assert project.rows("FROM ch.d.t ORDER BY id") == rows


@pytest.mark.parametrize("mode", ["strict", "appended"])
def test_a_load_that_stops_part_way_is_completed_by_the_next(project, server, mode):
    """Each row is a block of its own, and a view refuses the block of one row."""
    settings = "max_block_size=1&min_insert_block_size_rows=1&min_insert_block_size_bytes=1"
    project.configure(connections={"ch": server.connection(url=f"{url_of(server.port)}/?{settings}")})
    target(project, mode)
    load(project, FIRST)
    server.execute("CREATE MATERIALIZED VIEW d.trap ENGINE = Memory AS SELECT throwIf(ifNull(id, 0) = 6) AS x FROM d.t")
    rows = [(id, 3 + (9 - id) // 2, "new") for id in range(3, 10)]
    feed(project, [*FIRST, *rows])
    assert "throwIf" in project.failure()
    server.execute("DROP TABLE d.trap")
    project.run("run")
    assert server.contents() == [*FIRST, *rows]


@pytest.mark.parametrize("statement", ["INSERT INTO ch.d.t", "CREATE OR REPLACE TABLE ch.d.t AS"])
def test_a_query_that_fails_late_leaves_the_table(project, server, statement):
    server.create("n Int64", "(7)")
    assert "zero" in project.refuses(f"{statement} SELECT 1 / (value - 150000) AS n FROM range(160000)")
    assert (server.contents(), list(server.tables())) == ([(7,)], ["t"])


@pytest.mark.parametrize("column", ["number", "toString(number)"])
def test_an_error_in_the_middle_of_a_200_response_fails_the_step(project, server, column):
    query = f"SELECT {column} AS n, throwIf(number = 400000) AS trap FROM numbers(500000)"
    reply = Request("POST", "/", f"{query} FORMAT Native".encode(), LOGIN).send(server.port)
    assert reply.status == 200 and b"DB::Exception" in reply.body[-200:]
    project.sql("CREATE TABLE t AS SELECT 1 AS n")
    project.transform(query, connection="ch")
    assert "throwIf" in project.failure()
    assert project.rows("FROM t") == [(1,)]


ERROR = b"Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)\n"
TAGGED = b"\r\n__exception__\r\nabcdefghijklmnop\r\n%s%d abcdefghijklmnop\r\n__exception__\r\n" % (ERROR, len(ERROR))
SPOILT = {
    "an error after a block": (lambda body: Reply(200, body + ERROR), "Memory limit"),
    "a tagged error after a block": (lambda body: Reply(200, body + TAGGED), "Memory limit"),
    "half a block": (lambda body: Reply(200, body[:-9]), "`ch`"),
    "a connection that drops after a block": (lambda body: Reply(200, body, {"content-length": "99999"}), "`ch`"),
    "a gateway's page": (lambda _: Reply(502, b"<html>Bad Gateway</html>"), "Bad Gateway"),
}


@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_response_is_not_taken_for_rows(project, server, proxy, name):
    def answer(request):
        reply = proxy.forward(request)
        return spoil(reply.body) if (12345).to_bytes(8, "little") in reply.body else reply

    (spoil, word), proxy.answer = SPOILT[name], answer
    server.create("n Int64", ", ".join(["(12345)"] * 20))
    assert word in project.refuses("CREATE TABLE t AS FROM ch.d.t")
    assert project.tables() == []


@pytest.mark.parametrize("mode", ["table", "keyed", "appended"])
def test_the_server_is_killed_during_an_insert(project, tmp_path, mode):
    def kill_half_way(request):
        head = f"POST {request.target} HTTP/1.1\r\nAuthorization: {LOGIN['authorization']}\r\n"
        with socket.create_connection((HOST, doomed.port)) as upstream:
            upstream.sendall(f"{head}Content-Length: {len(request.body)}\r\n\r\n".encode() + request.body[:-9])
            doomed.kill()

    with running_debian(tmp_path) as doomed, Proxy(doomed.port) as proxy:
        project.configure(connections={"ch": doomed.connection(url=proxy.url)})
        target(project, mode)
        load(project, FIRST)
        feed(project, MORE)
        killed = proxy.once(inserts, kill_half_way)
        project.failure()
        assert killed.is_set()
        with running_debian(tmp_path, doomed.port) as revived:
            assert revived.contents() == FIRST
            assert all(name == "t" or name.startswith("lineal_staging_") for name in revived.tables())
            project.run("run")
            assert revived.contents() == MORE


@pytest.mark.parametrize("direction", ["to", "from"])
def test_the_server_is_killed_during_an_endless_stream(project, tmp_path, direction):
    with running_debian(tmp_path) as doomed:
        project.configure(connections={"ch": doomed.connection()})
        project.sql("CREATE TABLE t AS SELECT 7 AS n", "CREATE TABLE ch.d.t AS FROM t")
        if direction == "to":
            project.transform("SELECT value AS n FROM range(1000000000000)", target="ch.d.t")
        else:
            project.transform("SELECT number AS n FROM system.numbers", connection="ch")
        busy = "SELECT count() FROM system.processes WHERE greatest(read_rows, written_rows) > 100000"
        with project.start("run") as run:
            eventually(lambda: run.poll() is not None or doomed.rows(busy) == [(1,)], "rows to flow")
            assert run.poll() is None, run.communicate()
            doomed.kill()
            _, stderr = run.communicate(timeout=TIMEOUT)
        assert run.returncode == 1 and "panicked" not in stderr
    with running_debian(tmp_path) as revived:
        assert revived.contents() == project.rows("FROM t") == [(7,)]


@pytest.mark.parametrize("matches", [lambda _: True, inserts], ids=["first", "insert"])
def test_a_silent_server_times_out(project, server, proxy, matches):
    target(project, "keyed")
    load(project, FIRST)
    feed(project, MORE)
    project.configure(connections={"ch": server.connection(url=proxy.url, timeout="1 second")})
    proxy.answer = lambda request: time.sleep(TIMEOUT) if matches(request) else proxy.forward(request)
    start, reason = time.monotonic(), project.failure()
    assert any(word in reason for word in ("timeout", "timed out", "no answer")), reason
    assert time.monotonic() - start < TIMEOUT / 4 and server.contents() == FIRST


def test_the_timeout_is_for_each_part_of_an_answer(project, server):
    """The rows take two seconds in all, and a block of them is larger than the server's buffer."""
    url = f"{url_of(server.port)}/?max_block_size=1"
    project.configure(connections={"ch": server.connection(url=url, timeout="1 second")})
    wide = "arrayStringConcat(arrayMap(x -> 'abcdefghijklmnopqrstuvwxyz', range(50000 + number)))"
    server.execute(f"CREATE VIEW d.slow AS SELECT {wide} AS text FROM system.numbers WHERE NOT sleep(0.25) LIMIT 6")
    assert project.rows("SELECT count(text), min(length(text)) FROM ch.d.slow") == [(6, 1_300_000)]


def logins(port: int, password: str) -> dict[str, dict]:
    """The ways to give a password."""
    escaped, bare = quote(password, safe=""), {"user": None, "password": None}
    return {
        "setting": {"url": url_of(port), "password": password},
        "url": bare | {"url": f"http://etl:{escaped}@{HOST}:{port}"},
        "jdbc": bare | {"url": f"jdbc:clickhouse://{HOST}:{port}/d?user=etl&password={escaped}"},
    }


@pytest.mark.parametrize("way", ["setting", "url", "jdbc"])
def test_a_password_works_and_is_never_printed(project, server, way):
    def output(port, password):
        project.configure(connections={"ch": server.connection(**logins(port, password)[way])})
        return project.all_output(["check", "--connections"], ["run"], ["sql", "EXPLAIN FROM ch.d.t"])

    server.create("n Int8", "(1)")
    project.transform("FROM ch.d.t")
    wrong, closed = output(server.port, "Swordfish:/@wrong"), output(free_port(), PASSWORD)
    assert "Wrong password" in wrong and "refused" in closed and project.tables() == []
    assert "Swordfish" not in wrong + closed + output(server.port, PASSWORD)
    assert project.rows("FROM t") == [(1,)]


def test_check_tries_each_connection(project, server):
    project.secret("ch", PASSWORD)
    overridden = server.connection(url=f"http://nobody:wrong@{HOST}:{server.port}", password="${vault:ch}")
    project.configure(connections={"sound": overridden})
    project.run("check", "--connections")
    connections = {"denied": server.connection(password="wrong"), "sound": overridden}
    project.configure(connections=connections)
    project.run("check")
    ran = project.run("check", "--connections", status=1)
    assert all(name in ran.stdout + ran.stderr for name in connections)


def test_a_user_who_may_change_no_setting_can_read(project, server):
    server.create("n Int8", "(1), (2)", "ReplacingMergeTree ORDER BY n")
    project.configure(connections={"ch": server.connection(user="reader")})
    assert project.rows("FROM ch.d.t WHERE n > 1") == [(2,)]
    assert "readonly" in project.refuses("INSERT INTO ch.d.t VALUES (3)")


def test_https_needs_a_trusted_certificate(project, server):
    def certify(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        subprocess.run(["openssl", "req", "-x509", *key, *files, *options], cwd=project.root, check=True)

    certify("ca")
    extensions = ["-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(project.root / "server.pem", project.root / "server.key")
    proxy = Proxy(server.port)
    proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
    with proxy:
        url = proxy.url.replace("http", "https")
        project.configure(connections={"ch": server.connection(url=url)})
        assert "certificate" in project.refuses("FROM ch.d.t") and not proxy.requests
        project.configure(connections={"ch": server.connection(url=f"{url}/?sslrootcert=ca.pem")})
        assert project.sql("CREATE TABLE ch.d.t AS SELECT 1 AS n", "FROM ch.d.t") == [[(1,)]]
