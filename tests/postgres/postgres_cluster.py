"""A real PostgreSQL on loopback, and psycopg as the independent client."""

import itertools
import os
import pwd
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psycopg
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from modelling import eventually, has_ended
from psycopg import sql

SECRET = "MySecret"
PASSWORD = f"{SECRET}@/:;' \"7"
NUMBERS = itertools.count()
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",
    "fsync": "off",
    "autovacuum": "off",
    "jit": "off",
    # Nothing may rely on the usual values.
    "timezone": "Asia/Tokyo",
    "datestyle": "SQL, DMY",
    "extra_float_digits": "0",
}
# SCRAM is slow in a debug build, so only one role uses it.
ACCESS = """
host all postgres,etl 127.0.0.1/32 password
hostssl all encrypted 127.0.0.1/32 scram-sha-256
hostssl all certified 127.0.0.1/32 cert
"""
PAUSE = """
CREATE FUNCTION pause() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pg_advisory_lock_shared(1, 1);
  RETURN pg_advisory_unlock_shared(1, 1);
END $$;
CREATE FUNCTION pause_trigger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  PERFORM public.pause();
  RETURN NULL;
END $$;
"""


def programs() -> Path:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    assert found, "PostgreSQL is not installed: run scripts/servers"
    return found[-1].parent


def certify(folder: Path, name: str, issuer: tuple | None = None) -> tuple:
    """Writes NAME.crt and NAME.key, for 127.0.0.1. Without an issuer, it makes an authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name, issuer_key = issuer or (subject, key)
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(
            issuer_name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.BasicConstraints(ca=issuer is None, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(issuer_key, hashes.SHA256())
    )
    pem, key_file = serialization.Encoding.PEM, folder / f"{name}.key"
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    key_file.touch(0o600)
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return subject, key


class Cluster:
    def __init__(self, folder: Path, tls: bool):
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.settings = SETTINGS | {"port": self.port, "hba_file": folder / "access"}
        (folder / "access").write_text(ACCESS)
        (folder / "password").write_text(PASSWORD)
        if tls:
            authority = certify(folder, "authority")
            certify(folder, "server", authority)
            certify(folder, "certified", authority)
            certify(folder, "stranger")
            files = {"ssl_cert_file": "server.crt", "ssl_key_file": "server.key", "ssl_ca_file": "authority.crt"}
            self.settings |= {"ssl": "on"} | {setting: folder / name for setting, name in files.items()}

        self.options = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            owner = pwd.getpwnam("postgres")
            self.options |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
            for path in (folder, *folder.iterdir()):
                os.chown(path, owner.pw_uid, owner.pw_gid)
        # The default collation is not by bytes: it puts "a" before "B".
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        flags = ["--username=postgres", "--pwfile=password", "--auth=password", "--no-sync", *locale]
        made = subprocess.run([programs() / "initdb", *flags, "data"], capture_output=True, text=True, **self.options)
        assert made.returncode == 0, made.stderr

    @classmethod
    @contextmanager
    def make(cls, tls: bool) -> Iterator["Cluster"]:
        # Not pytest's folder, which the server's user cannot reach.
        with tempfile.TemporaryDirectory(prefix="lineal-postgres-") as folder:
            cluster = cls(Path(folder), tls)
            try:
                cluster.start()
                for role in ("etl", "encrypted", "certified"):
                    cluster.administer(f"CREATE ROLE {role} LOGIN PASSWORD {sql.quote(PASSWORD)}")
                yield cluster
            finally:
                cluster.process.send_signal(signal.SIGQUIT)
                cluster.process.wait()

    def start(self) -> None:
        log = self.folder / "log"
        command = [
            programs() / "postgres",
            "-D",
            "data",
            *(f"--{name}={value}" for name, value in self.settings.items()),
        ]
        with log.open("a") as file:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **self.options)

        def ready() -> bool:
            assert self.process.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError):
                return bool(self.administer("SELECT 1"))
            return False

        eventually(ready, "PostgreSQL to start")

    def kill(self) -> None:
        """Each of its processes has a session of its own, so one signal cannot reach them all."""
        children = [pid for (pid,) in self.administer("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")]
        for stop in (signal.SIGSTOP, signal.SIGKILL):
            for pid in (self.process.pid, *children):
                with suppress(ProcessLookupError):
                    os.kill(pid, stop)
        self.process.wait()
        eventually(lambda: all(map(has_ended, children)), "PostgreSQL to end")

    def connect(self, database: str, user: str) -> psycopg.Connection:
        return psycopg.connect(
            hostaddr="127.0.0.1",
            port=self.port,
            dbname=database,
            user=user,
            password=PASSWORD,
            sslmode="disable",
            application_name="tests",
            client_encoding="UTF8",
            options="-c timezone=UTC -c datestyle=ISO -c extra_float_digits=1 -c standard_conforming_strings=on",
            autocommit=True,
        )

    def administer(self, statement: str) -> list[tuple]:
        with self.connect("postgres", "postgres") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def database(self) -> Iterator["Database"]:
        name = f"shop{next(NUMBERS)}"
        self.administer(f"CREATE DATABASE {name} OWNER etl")
        db = Database(self, name)
        try:
            yield db
        finally:
            db.connection.close()
            self.administer(f"DROP DATABASE {name} WITH (FORCE)")


class Database:
    def __init__(self, cluster: Cluster, name: str):
        self.cluster, self.name = cluster, name
        self.connection = cluster.connect(name, "etl")

    def url(self, parameters: str = "", user: str = "etl", host: str = "127.0.0.1", port: int | None = None) -> str:
        return f"postgresql://{user}@{host}:{port or self.cluster.port}/{self.name}?{parameters}".rstrip("?")

    def run(self, script: str) -> None:
        self.connection.execute(script)

    def rows(self, query: str) -> list[tuple]:
        return self.connection.execute(query).fetchall()

    def value(self, query: str):
        ((value,),) = self.rows(query)
        return value

    def exists(self, table: str) -> bool:
        return self.value(f"SELECT to_regclass({sql.quote(table)}) IS NOT NULL")

    def columns(self, table: str) -> dict[str, str]:
        attributes = f"pg_attribute WHERE attrelid = {sql.quote(table)}::regclass AND attnum > 0 AND NOT attisdropped"
        return dict(self.rows(f"SELECT attname, format_type(atttypid, atttypmod) FROM {attributes} ORDER BY attnum"))

    def sessions(self, condition: str = "true") -> list[int]:
        """Lineal's, by their process ids."""
        own = "datname = current_database() AND backend_type = 'client backend' AND application_name <> 'tests'"
        return [pid for (pid,) in self.rows(f"SELECT pid FROM pg_stat_activity WHERE {own} AND {condition}")]

    def hold(self) -> None:
        """Makes `pause()` and the trigger function `pause_trigger()`, which wait until `release`."""
        self.run(PAUSE + "SELECT pg_advisory_lock(1, 1)")

    def release(self) -> None:
        self.run("SELECT pg_advisory_unlock_all()")

    def waiting(self, *processes: subprocess.Popen) -> list[int]:
        """Waits until each process is held up by a lock, and gives the sessions that are."""

        def held() -> list[int]:
            for process in processes:
                assert process.poll() is None, process.communicate()
            sessions = self.sessions("wait_event_type = 'Lock'")
            return sessions if len(sessions) >= len(processes) else []

        return eventually(held, "Lineal to wait for a lock")
