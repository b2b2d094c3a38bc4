"""Java's key stores and JAAS lines, against a front that adds TLS and SASL to the mock cluster."""

import ssl
import subprocess
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from flow_project import FLOW, source, to_topic
from kafka_mock import ids
from loopback_fronts import KafkaFront
from modelling import eventually
from postgres_cluster import SECRET, certify

STORE_PASSWORD, KEY_PASSWORD = f"{SECRET}-store", f"{SECRET}-key"
LOGIN = ("ada", f'{SECRET} ;="\\7')
QUOTED = LOGIN[1].replace("\\", "\\\\").replace('"', '\\"')
MODULES = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def stores(tmp_path_factory) -> Path:
    """The client's certificate comes from an intermediate, so a store must give its whole chain."""
    folder = tmp_path_factory.mktemp("stores")
    authority = certify(folder, "authority")
    certify(folder, "server", authority)
    certify(folder, "stranger")
    _, key = certify(folder, "client", intermediate(folder, authority))
    chain = (folder / "client.crt").read_bytes() + (folder / "intermediate.crt").read_bytes()
    (folder / "chain.crt").write_bytes(chain)
    leaf, *rest = x509.load_pem_x509_certificates(chain)
    encryption = serialization.BestAvailableEncryption
    bundle = pkcs12.serialize_key_and_certificates(b"client", key, leaf, rest, encryption(STORE_PASSWORD.encode()))
    (folder / "openssl.p12").write_bytes(bundle)
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (folder / "client.pem").write_bytes(key.private_bytes(*pem, encryption(KEY_PASSWORD.encode())) + chain)
    (folder / "both.pem").write_bytes(b"".join((folder / f"{n}.crt").read_bytes() for n in ("stranger", "authority")))

    def keytool(*arguments: str) -> None:
        command = ["keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt", *arguments]
        ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    def convert(name: str, kind: str, *flags: str) -> None:
        origin = ["-srckeystore", "openssl.p12", "-srcstorepass", STORE_PASSWORD, "-srcalias", "client"]
        keytool(
            "-importkeystore",
            *origin,
            "-destkeystore",
            name,
            "-deststoretype",
            kind,
            "-deststorepass",
            STORE_PASSWORD,
            *flags,
        )

    def trust(name: str, kind: str, who: str) -> None:
        store = ["-keystore", name, "-storetype", kind, "-storepass", STORE_PASSWORD]
        keytool("-importcert", "-alias", who, "-file", f"{who}.crt", *store)

    convert("client.jks", "JKS", "-destkeypass", KEY_PASSWORD)
    convert("client.p12", "PKCS12")
    # As Java 8 wrote them, with RC2 and triple DES.
    convert("old.p12", "PKCS12", "-J-Dkeystore.pkcs12.legacy")
    trust("trust.p12", "PKCS12", "authority")
    trust("trust.jks", "JKS", "stranger")
    (folder / "stranger.jks").write_bytes((folder / "trust.jks").read_bytes())
    trust("trust.jks", "JKS", "authority")
    return folder


def intermediate(folder: Path, authority: tuple) -> tuple:
    name, key = certify(folder, "intermediate")
    own = x509.load_pem_x509_certificate((folder / "intermediate.crt").read_bytes())
    certificate = (
        x509.CertificateBuilder(
            authority[0], name, key.public_key(), 1, own.not_valid_before_utc, own.not_valid_after_utc
        )
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(authority[1], own.signature_hash_algorithm)
    )
    (folder / "intermediate.crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    return name, key


def server_context(stores: Path, name: str = "server") -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stores / f"{name}.crt", stores / f"{name}.key")
    context.load_verify_locations(stores / "authority.crt")
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def store(role: str, name: str, kind: str | None = None, password: str | None = STORE_PASSWORD) -> dict:
    settings = {"location": f"stores/{name}", "type": kind, "password": password}
    return {f"ssl.{role}store.{setting}": value for setting, value in settings.items() if value}


KEYED = {"ssl.key.password": KEY_PASSWORD}
JKS = store("key", "client.jks", "JKS") | KEYED | store("trust", "trust.jks", "JKS")
PKCS12 = store("key", "client.p12", "PKCS12") | store("trust", "trust.p12", "PKCS12")
PEM = store("key", "client.pem", "PEM", None) | KEYED | store("trust", "both.pem", "PEM", None)
WORKING = {
    "JKS": JKS,
    "PKCS12": PKCS12,
    "PEM": PEM,
    # Java's default type reads both, and needs no password to read the certificates of a JKS.
    "no types": store("key", "openssl.p12") | store("trust", "trust.jks", password=None),
    "Java 8": PKCS12 | store("key", "old.p12", "PKCS12"),
    "librdkafka's": {
        "ssl.ca.location": "stores/authority.crt",
        "ssl.certificate.location": "stores/chain.crt",
        "ssl.key.location": "stores/client.key",
    },
}


@pytest.fixture
def secure(project, kafka, stores):
    """Makes a flow that copies three events through the front, with these settings."""
    (project.root / "stores").symlink_to(stores)
    kafka.fill(3)

    def secure(front: KafkaFront, settings: dict) -> None:
        project.presets(main=front.preset() | {"security.protocol": "SSL"} | settings)
        project.flow(source(), to_topic())

    return secure


@pytest.fixture
def front(kafka, stores):
    with KafkaFront(kafka, tls=server_context(stores)) as front:
        yield front


def jaas(module: str, password: str = QUOTED) -> str:
    return f'{MODULES}.{module} required\n  username="ada" password = "{password}";'


@pytest.mark.parametrize("kind", WORKING)
def test_a_store_gives_the_clients_certificate_and_its_trust(project, kafka, front, secure, kind):
    secure(front, WORKING[kind])
    project.drain()
    assert (ids(kafka.read()), set(front.peers)) == ([0, 1, 2], {"client"})
    assert project.keeps_the_secret()


def test_pem_may_stand_in_the_settings_and_come_from_the_vault(project, kafka, front, secure, stores):
    project.secret("key", (stores / "client.key").read_text())
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.key": "${vault:key}",
        "ssl.keystore.certificate.chain": (stores / "chain.crt").read_text(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.certificates": (stores / "authority.crt").read_text(),
    }
    secure(front, settings)
    project.drain()
    assert (ids(kafka.read()), set(front.peers)) == ([0, 1, 2], {"client"})


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (JKS | store("trust", "stranger.jks"), "TLSV1_ALERT_UNKNOWN_CA"),
        (PEM | store("trust", "stranger.crt", "PEM", None), "TLSV1_ALERT_UNKNOWN_CA"),
        (store("trust", "trust.jks"), "PEER_DID_NOT_RETURN_A_CERTIFICATE"),
    ],
    ids=["another JKS", "another PEM", "no key"],
)
def test_a_handshake_fails_with_the_wrong_stores(project, front, secure, settings, reason):
    secure(front, settings)
    with project.running() as flow:
        flow.until(lambda: reason in front.tls_errors, "a failed handshake")
        flow.until(lambda: "ssl" in flow.said.lower(), "a warning")
    assert not front.requests


def test_the_brokers_name_is_checked_unless_javas_empty_algorithm_says_no(project, kafka, front, secure):
    # The certificate is for 127.0.0.1.
    named = JKS | {"bootstrap.servers": f"localhost:{front.port}", "broker.address.family": "v4"}
    secure(front, named)
    with project.running() as flow:
        flow.until(lambda: front.tls_errors, "a failed handshake")
    assert not front.requests
    secure(front, named | {"ssl.endpoint.identification.algorithm": ""})
    project.drain()
    assert ids(kafka.read()) == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (JKS | {"ssl.keystore.password": f"{SECRET}-not"}, ["client.jks", "password"]),
        (JKS | {"ssl.key.password": f"{SECRET}-not"}, ["client.jks", "password"]),
        (JKS | {"ssl.truststore.password": f"{SECRET}-not"}, ["trust.jks", "password"]),
        (PKCS12 | {"ssl.keystore.password": f"{SECRET}-not"}, ["client.p12", "password"]),
        (PKCS12 | {"ssl.truststore.password": f"{SECRET}-not"}, ["trust.p12", "password"]),
        (PEM | {"ssl.key.password": f"{SECRET}-not"}, ["key"]),
        (JKS | store("key", "absent.jks"), ["absent.jks"]),
        (JKS | store("key", "trust.jks"), ["key store", "private key"]),
        (JKS | store("trust", "server.key", "JKS"), ["trust store"]),
    ],
    ids=["JKS", "JKS key", "JKS trust", "PKCS12", "PKCS12 trust", "PEM key", "no file", "no key", "no store"],
)
def test_a_store_that_cannot_be_opened_is_an_error(project, front, secure, settings, words):
    secure(front, settings)
    # The lines with a bar quote the file.
    message = "".join(line for line in project.fails(*FLOW, "--until-idle").splitlines() if " | " not in line)
    assert all(word in message for word in words), message
    assert not front.requests
    assert project.keeps_the_secret()


@pytest.mark.parametrize(
    ("mechanism", "module", "tls"),
    [
        ("PLAIN", "plain.PlainLoginModule", False),
        ("SCRAM-SHA-256", "scram.ScramLoginModule", False),
        ("SCRAM-SHA-512", "scram.ScramLoginModule", True),
    ],
)
def test_a_jaas_line_gives_the_user_and_the_password(project, kafka, secure, stores, mechanism, module, tls):
    settings = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.jaas.config": jaas(module)}
    with KafkaFront(kafka, tls=server_context(stores) if tls else None, login=LOGIN) as front:
        secure(front, settings | (JKS | {"security.protocol": "SASL_SSL"} if tls else {}))
        project.drain()
    assert (ids(kafka.read()), set(front.logins)) == ([0, 1, 2], {(mechanism, "ada", True)})
    assert project.keeps_the_secret()


def test_a_wrong_password_is_reported_and_not_shown(project, kafka, secure):
    project.secret("bus", f"{SECRET}-not")
    line = jaas("plain.PlainLoginModule", "${vault:bus}")
    with KafkaFront(kafka, login=LOGIN) as front:
        secure(front, {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": line})
        with project.running() as flow:
            eventually(lambda: "authentication" in flow.said.lower(), "the refusal")
    assert set(front.logins) == {("PLAIN", "ada", False)}


@pytest.mark.parametrize(
    "line",
    [f'com.sun.security.auth.module.Krb5LoginModule required keyTab="{SECRET}";', jaas("plain.PlainLoginModule")[:-2]],
    ids=["Kerberos", "unclosed"],
)
def test_a_jaas_line_that_cannot_be_used_is_refused_and_not_shown(project, front, secure, line):
    secure(front, {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": line})
    assert "sasl.jaas.config" in project.fails(*FLOW, "--until-idle").splitlines()[0]
