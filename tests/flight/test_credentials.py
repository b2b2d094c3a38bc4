"""Keys, passwords and the handshake."""

import hashlib
import re

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import AdbcStatusCode
from protobuf_wire import pack
from pyarrow import flight
from raw_client import ENTRIES, descriptor, refused, statement
from serving import ADMIN_KEY, bearer

PASSWORD = "correct: hořse"
METADATA = ["Catalogs", "DbSchemas", "Tables", "TableTypes", "SqlInfo", "XdbcTypeInfo"]
KEYS = ["PrimaryKeys", "ImportedKeys", "ExportedKeys", "CrossReference"]


@pytest.fixture(scope="module")
def calls(server):
    """Each call, with tickets and handles that are valid, so that only the credential can be at fault."""
    admin = server.admin
    admin.update("CREATE TABLE guarded AS SELECT 1 AS n")
    info = admin.info(statement("FROM guarded"))
    query = admin.prepare("FROM guarded WHERE n = ?")
    change = admin.prepare("DELETE FROM guarded")
    one = pa.table({"n": [1]})
    calls = {
        "Handshake": lambda client: client.ask("Handshake", b""),
        "ListFlights": lambda client: client.ask("ListFlights", b""),
        "ListActions": lambda client: client.ask("ListActions", b""),
        "PollFlightInfo": lambda client: client.ask("PollFlightInfo", descriptor(statement("FROM guarded"))),
        "DoExchange": lambda client: client.ask("DoExchange", b""),
        "GetSchema": lambda client: client.schema(statement("FROM guarded")),
        "DoGet": lambda client: client.get(*info.tickets),
        "bind": lambda client: client.bind(query, one),
        "run prepared": lambda client: client.info(change.command),
        "update prepared": lambda client: client.update_prepared(change),
        "close prepared": lambda client: client.release(query),
        "ingest": lambda client: client.ingest("guarded", one, "append"),
        "CancelFlightInfo": lambda client: client.cancel(info),
        "CancelQuery": lambda client: client.cancel_query(info),
        "unknown action": lambda client: client.act("Nothing", b""),
    }
    for label, entry in ENTRIES.items():
        calls[label] = lambda client, entry=entry: entry(client, "DELETE FROM guarded")
    for label in METADATA + KEYS:
        command = pack(f"CommandGet{label}")
        (ticket,) = admin.info(command).tickets
        calls[label] = lambda client, command=command: client.info(command)
        calls[f"DoGet of {label}"] = lambda client, ticket=ticket: client.get(ticket)
    return calls


def assert_locked_out(client, calls, admin):
    for label, call in calls.items():
        # Shown if the test fails.
        print(label)
        with refused("UNAUTHENTICATED"):
            call(client)
    assert admin.rows("FROM guarded") == [(1,)]


@pytest.mark.parametrize(
    "authorization",
    [None, "", "Bearer", "Bearer wrong", f"Bearer {ADMIN_KEY[:-1]}", f"Bearer {ADMIN_KEY}x", ADMIN_KEY, "Basic !"],
)
def test_every_call_needs_a_valid_credential(admin, calls, authorization):
    assert_locked_out(admin.sending(authorization), calls, admin)


def test_a_revoked_key_is_refused_on_an_open_connection(server, admin, calls, name):
    key = server.project.add_user(name, "admin")
    other = server.project.run("user", "key", name).stdout.strip()
    session = admin.log_in(name, key)
    assert admin.with_key(key).rows("SELECT 42") == session.rows("SELECT 42") == [(42,)]
    server.project.run("user", "revoke-key", key[:15])
    assert_locked_out(admin.with_key(key), calls, admin)
    assert_locked_out(session, calls, admin)
    assert admin.with_key(other).rows("SELECT 42") == [(42,)]
    server.project.run("user", "remove", name)
    assert_locked_out(admin.with_key(other), calls, admin)


def test_the_listed_part_of_a_key_is_not_enough(server, admin, name):
    key = server.project.add_user(name, "reader")
    for guess in [key[:15], key[:15].ljust(len(key), "0"), hashlib.sha256(key.encode()).hexdigest()]:
        with refused("UNAUTHENTICATED"):
            admin.with_key(guess).query("SELECT 42")


def test_the_scheme_may_be_in_any_case(admin):
    assert admin.sending(f"bearer {ADMIN_KEY}").rows("SELECT 42") == [(42,)]


def test_the_drivers_report_a_wrong_key(server):
    with pytest.raises(dbapi.Error) as caught, server.adbc("wrong") as connection, connection.cursor() as cursor:
        cursor.execute("SELECT 42")
    assert caught.value.status_code == AdbcStatusCode.UNAUTHENTICATED
    with server.flight() as client, pytest.raises(flight.FlightUnauthenticatedError):
        client.do_get(flight.Ticket("SELECT 42"), bearer("wrong")).read_all()


@pytest.fixture(scope="module")
def ada(server):
    """The key of a reader who has a password too."""
    server.project.run("user", "add", "ada", "--role", "reader", "--password", stdin=PASSWORD + "\n")
    return server.project.run("user", "key", "ada").stdout.strip()


def test_adbc_logs_in_with_a_password_and_gets_the_role_of_that_user(server, ada):
    login = {"username": "ada", "password": PASSWORD}
    with dbapi.connect(server.url, login, autocommit=True) as connection, connection.cursor() as cursor:
        assert cursor.execute("SELECT 42").fetchall() == [(42,)]
        with pytest.raises(dbapi.Error) as caught:
            cursor.execute("CREATE TABLE mine (n INT)")
        assert caught.value.status_code == AdbcStatusCode.UNAUTHORIZED


def test_pyarrow_logs_in_with_a_key_for_a_password(server, ada):
    with server.flight() as client:
        for user, key in [("ada", ada), ("admin", ADMIN_KEY)]:
            options = flight.FlightCallOptions(headers=[client.authenticate_basic_token(user, key)])
            assert client.do_get(flight.Ticket("SELECT 42 AS n"), options).read_all().to_pydict() == {"n": [42]}


def test_a_failed_login_does_not_tell_whether_the_user_exists(admin, ada):
    messages = set()
    for user, secret in [("ada", "not her password"), ("ada", ADMIN_KEY), ("nobody", PASSWORD), ("admin", ada)]:
        with refused("UNAUTHENTICATED") as caught:
            admin.log_in(user, secret)
        messages.add(caught.value.details())
    assert len(messages) == 1


def test_a_password_is_no_bearer_token(server, admin):
    server.project.run("user", "add", "eve", "--role", "reader", "--password", stdin="plain-ascii-password")
    with refused("UNAUTHENTICATED"):
        admin.with_key("plain-ascii-password").query("SELECT 42")


def test_a_new_password_voids_the_old_one_and_its_tokens(server, admin, name):
    server.project.run("user", "add", name, "--role", "reader", "--password", stdin=PASSWORD)
    session = admin.log_in(name, PASSWORD)
    assert session.rows("SELECT 42") == [(42,)]
    server.project.run("user", "password", name, stdin="battery staple")
    with refused("UNAUTHENTICATED"):
        session.query("SELECT 42")
    with refused("UNAUTHENTICATED"):
        admin.log_in(name, PASSWORD)
    assert admin.log_in(name, "battery staple").rows("SELECT 42") == [(42,)]


def test_ten_wrong_passwords_stop_logins_under_that_name_only(server, admin, ada, name):
    server.project.run("user", "add", name, "--role", "reader", "--password", stdin=PASSWORD)
    for _ in range(10):
        with refused("UNAUTHENTICATED"):
            admin.log_in(name, "not the password")
    with refused("RESOURCE_EXHAUSTED"):
        admin.log_in(name, PASSWORD)
    assert admin.log_in("ada", PASSWORD).rows("SELECT 42") == [(42,)]


def test_no_secret_is_on_disk_or_in_the_log(server, admin, ada):
    token = admin.log_in("ada", PASSWORD).authorization.removeprefix("Bearer ")
    files = [server.log, *(path for path in server.project.root.rglob("*") if path.is_file())]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"$argon2id$" in stored
    assert [secret for secret in [ada[15:], PASSWORD, ADMIN_KEY, token] if secret.encode() in stored] == []


def test_the_admin_key_is_shown_on_the_first_start_only(project):
    with project.serve(admin_key=None) as server:
        (key,) = re.findall(r"^admin key \(shown once\): (lineal_\S+)$", server.log.read_text(), re.MULTILINE)
        assert server.admin.with_key(key).query("VACUUM").num_rows == 1
    with project.serve(admin_key=None) as server:
        assert server.log.read_text() == f"Flight SQL listens on {server.url}\n"
        assert server.admin.with_key(key).rows("SELECT 42") == [(42,)]


def test_a_key_from_the_environment_lasts_for_that_process_only(project):
    with project.serve() as server:
        assert server.log.read_text() == f"Flight SQL listens on {server.url}\n"
        assert server.admin.rows("SELECT 42") == [(42,)]
    with project.serve(admin_key=None) as server:
        assert "admin key (shown once)" in server.log.read_text()
        with refused("UNAUTHENTICATED"):
            server.admin.query("SELECT 42")


def test_an_empty_admin_key_is_an_error_and_a_short_one_a_warning(project):
    ran = project.run("serve", "--flight", "127.0.0.1:0", status=1, LINEAL_ADMIN_KEY="")
    assert "LINEAL_ADMIN_KEY" in ran.stderr
    with project.serve(admin_key="tiny") as server:
        assert re.search(r"warning: .*LINEAL_ADMIN_KEY", server.log.read_text())
        assert server.admin.with_key("tiny").rows("SELECT 42") == [(42,)]
