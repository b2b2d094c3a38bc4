"""TLS, with certificates that are made for the test."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from adbc_driver_flightsql import dbapi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyarrow import flight
from raw_client import refused
from serving import ADMIN_KEY, bearer

PEM = serialization.Encoding.PEM


def certificates(name: str) -> dict[str, str]:
    """The files of an authority, and of a server on 127.0.0.1 for which it vouches."""
    authority_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.now(UTC)

    def sign(subject: str, key, extension) -> str:
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        return builder.add_extension(extension, False).sign(authority_key, hashes.SHA256()).public_bytes(PEM).decode()

    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    private = server_key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return {
        f"{name}/ca.pem": sign(name, authority_key, x509.BasicConstraints(ca=True, path_length=None)),
        f"{name}/cert.pem": sign("server", server_key, address),
        # An ending of data files, so that only its use as the key can guard it.
        f"{name}/key.txt": private.decode(),
    }


@pytest.fixture(scope="module")
def files():
    return certificates("own") | certificates("other")


@pytest.fixture(scope="module")
def server(new_project, files):
    project = new_project()
    project.write(files)
    with project.serve("--tls-cert", "own/cert.pem", "--tls-key", "own/key.txt") as server:
        yield server


def answer(server, authority: str) -> list[tuple]:
    options = {"adbc.flight.sql.client_option.tls_root_certs": authority}
    with server.adbc(options=options) as connection, connection.cursor() as cursor:
        return cursor.execute("SELECT 42").fetchall()


def test_adbc_connects_only_if_it_trusts_the_certificate(server, files):
    assert server.url.startswith("grpc+tls://")
    assert answer(server, files["own/ca.pem"]) == [(42,)]
    with pytest.raises(dbapi.Error, match="certificate"):
        answer(server, files["other/ca.pem"])


def test_pyarrow_connects_and_still_needs_a_key(server, files):
    ticket = flight.Ticket("SELECT 42 AS n")
    with server.flight(tls_root_certs=files["own/ca.pem"].encode()) as client:
        assert client.do_get(ticket, bearer()).read_all().to_pydict() == {"n": [42]}
        with pytest.raises(flight.FlightUnauthenticatedError):
            client.do_get(ticket).read_all()


def test_a_client_without_tls_is_turned_away(server, files):
    with refused("UNAVAILABLE"):
        server.admin.query("SELECT 42")
    assert answer(server, files["own/ca.pem"]) == [(42,)]


def test_the_shell_connects_only_if_it_trusts_the_certificate(server):
    def run(authority, status):
        arguments = ["--connect", server.url, "--tls-ca", authority, "sql", "--format", "csv", "SELECT 42 AS n"]
        return server.project.run(*arguments, status=status, LINEAL_KEY=ADMIN_KEY)

    assert run("own/ca.pem", 0).stdout == "n\n42\n"
    assert "certificate" in run("other/ca.pem", 1).stderr


@pytest.mark.parametrize("sql", ["FROM 'own/key.txt'", "FROM 'own/*.txt'", "COPY (SELECT 1) TO 'own/key.txt'"])
def test_sql_does_not_reach_the_private_key(server, files, sql):
    with (
        server.flight(tls_root_certs=files["own/ca.pem"].encode()) as client,
        pytest.raises(flight.FlightUnauthorizedError),
    ):
        client.do_get(flight.Ticket(sql), bearer()).read_all()
    assert (server.project.root / "own/key.txt").read_text() == files["own/key.txt"]


@pytest.mark.parametrize(
    ("flags", "status", "says"),
    [
        ("--tls-cert own/cert.pem", 2, "--tls-key"),
        ("--tls-key own/key.txt", 2, "--tls-cert"),
        ("--tls-cert absent.pem --tls-key own/key.txt", 1, "absent.pem"),
        ("--tls-cert own/cert.pem --tls-key own/ca.pem", 1, "key"),
        ("--tls-cert own/cert.pem --tls-key other/key.txt", 1, "key"),
    ],
)
def test_the_server_does_not_start_with_faulty_files(project, files, flags, status, says):
    project.write(files)
    ran = project.run("serve", "--flight", "127.0.0.1:0", *flags.split(), status=status, LINEAL_ADMIN_KEY=ADMIN_KEY)
    assert says in ran.stderr
    assert "listens" not in ran.stderr
