"""Proxies on loopback, which show and spoil what Lineal says to the mock cluster and to PostgreSQL."""

import base64
import hashlib
import hmac
import socket
import socketserver
import ssl
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from kafka_mock import PRODUCE

HOST = "127.0.0.1"
SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36
SASL_AUTHENTICATION_FAILED = 58


class Front(socketserver.ThreadingTCPServer):
    request_queue_size = 64

    def __init__(self, target: int):
        super().__init__((HOST, 0), socketserver.BaseRequestHandler)
        self.target, self.port = target, self.server_address[1]
        self.sockets, self.closed = [], False
        # While it is clear, `relay` waits at the point that its class names.
        self.gate = threading.Event()
        self.gate.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()

    def cut(self) -> None:
        """Ends all connections, and those to come."""
        self.closed = True
        for each in list(self.sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.gate.set()

    def finish_request(self, client, _address):
        with suppress(OSError, EOFError), socket.create_connection((HOST, self.target)) as server, client.dup() as twin:
            # TLS takes the client's socket over, so its twin is kept.
            self.sockets += [twin, server]
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not self.closed:
                self.relay(client, server)

    def relay(self, client: socket.socket, server: socket.socket) -> None:
        raise NotImplementedError


class PostgresFront(Front):
    """Records what clients send. Once they have sent `trigger`, the answers wait for the gate."""

    def __init__(self, target: int, trigger: bytes | None = None):
        super().__init__(target)
        self.trigger, self.chunks = trigger, []

    @property
    def heard(self) -> bytes:
        return b"".join(chunk for _, chunk in list(self.chunks))

    def times(self, text: bytes) -> list[float]:
        return [moment for moment, chunk in self.chunks if text in chunk]

    def relay(self, client, server):
        def answer() -> None:
            with suppress(OSError):
                while chunk := server.recv(1 << 16):
                    self.gate.wait()
                    client.sendall(chunk)
                client.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=answer, daemon=True).start()
        try:
            while chunk := client.recv(1 << 16):
                self.chunks.append((time.monotonic(), chunk))
                if self.trigger and self.trigger in self.heard:
                    self.trigger = None
                    self.gate.clear()
                server.sendall(chunk)
        finally:
            server.shutdown(socket.SHUT_RDWR)


def read_frame(connection: socket.socket) -> bytes:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := connection.recv(size - len(data))):
                raise EOFError
            data += more
        return data

    return exactly(int.from_bytes(exactly(4)))


def sized(data: bytes, width: int = 4) -> bytes:
    return len(data).to_bytes(width) + data


@dataclass(frozen=True)
class Request:
    kind: int
    version: int
    correlation: bytes
    client: str
    body: bytes

    @classmethod
    def parse(cls, frame: bytes) -> "Request":
        kind, version, correlation, size = struct.unpack_from(">hh4sh", frame)
        return cls(kind, version, correlation, frame[10 : 10 + size].decode(), frame[10 + size :])


class KafkaFront(Front):
    """Stands for a cluster of one broker, to which it adds TLS and SASL. Requests of the kind `held` wait for the gate.

    `disguise` is a pair of byte strings of one length: where the cluster has the first, the client sees the second.
    """

    def __init__(
        self,
        kafka,
        tls: ssl.SSLContext | None = None,
        login: tuple[str, str] | None = None,
        disguise: tuple[bytes, bytes] = (b"", b""),
    ):
        super().__init__(int(kafka.servers.rpartition(":")[2]))
        self.kafka, self.tls, self.login, self.disguise, self.held = kafka, tls, login, disguise, None
        self.requests, self.answered_bytes = [], 0
        # Bytes, and the error with which the broker refuses each write that holds them.
        self.poison: tuple[bytes, int] | None = None
        # The names in clients' certificates, why handshakes failed, and each (mechanism, user, whether it got in).
        self.peers, self.tls_errors, self.logins = [], [], []

    def preset(self) -> dict:
        return self.kafka.preset() | {"bootstrap.servers": f"{HOST}:{self.port}"}

    def seen(self, kind: int) -> list[Request]:
        return [request for request in list(self.requests) if request.kind == kind]

    def hold(self, kind: int) -> None:
        self.gate.clear()
        self.held = kind

    def relay(self, client, server):
        if not self.tls:
            return self.converse(client, server)
        try:
            secure = self.tls.wrap_socket(client, server_side=True)
        except ssl.SSLError as error:
            return self.tls_errors.append(error.reason)
        with secure:
            self.peers += [name for ((_, name),) in secure.getpeercert().get("subject", [])]
            return self.converse(secure, server)

    def converse(self, client, server) -> None:
        admitted = self.login is None
        own, theirs = (HOST.encode() + port.to_bytes(4) for port in (self.port, self.target))
        while True:
            frame = read_frame(client)
            request = Request.parse(frame)
            if not admitted and request.kind != API_VERSIONS:
                if not (admitted := request.kind == SASL_HANDSHAKE and self.authenticate(client, request)):
                    return
                continue
            self.requests.append(request)
            if request.kind == self.held:
                self.gate.wait()
            if request.kind == PRODUCE and self.poison and self.poison[0] in frame:
                self.kafka.refuse(PRODUCE, self.poison[1], 1)
            server.sendall(sized(frame.replace(*reversed(self.disguise))))
            # The broker's address is replaced, so that the client stays with the front.
            answer = read_frame(server).replace(theirs, own).replace(*self.disguise)
            if self.login and request.kind == API_VERSIONS and answer[4:6] == b"\0\0":
                assert request.version < 3, "later versions have another layout"
                added = struct.pack(">6h", SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0)
                answer = answer[:6] + (int.from_bytes(answer[6:10]) + 2).to_bytes(4) + added + answer[10:]
            self.answered_bytes += len(answer)
            client.sendall(sized(answer))

    def authenticate(self, client, request: Request) -> bool:
        mechanism = request.body[2:].decode()
        client.sendall(sized(request.correlation + struct.pack(">hi", 0, 1) + request.body))

        def hear() -> str:
            nonlocal request
            request = Request.parse(read_frame(client))
            return request.body[4:].decode()

        def say(text: str, error: int = 0) -> None:
            client.sendall(sized(request.correlation + error.to_bytes(2) + sized(b"", 2) + sized(text.encode())))

        if mechanism == "PLAIN":
            _, user, password = hear().split("\0")
            knows_password, last_word = password == self.login[1], ""
        else:
            digest = mechanism.replace("SCRAM-SHA-", "sha")
            user, knows_password, last_word = scram(digest, self.login[1], hear, say)
        admitted = knows_password and user == self.login[0]
        self.logins.append((mechanism, user, admitted))
        say(last_word, 0 if admitted else SASL_AUTHENTICATION_FAILED)
        return admitted


def scram(digest: str, password: str, hear: Callable, say: Callable) -> tuple[str, bool, str]:
    """The server's side of RFC 5802. Gives the user, whether the proof holds, and the last message."""
    first = hear().split(",", 2)[2]
    fields = dict(field.split("=", 1) for field in first.split(","))
    challenge = f"r={fields['r']}front,s={base64.b64encode(b'salt').decode()},i=4096"
    say(challenge)
    final, _, proof = hear().rpartition(",p=")
    salted = hashlib.pbkdf2_hmac(digest, password.encode(), b"salt", 4096)
    client_key, server_key = (hmac.digest(salted, name, digest) for name in (b"Client Key", b"Server Key"))
    transcript = f"{first},{challenge},{final}".encode()
    signature = hmac.digest(hashlib.new(digest, client_key).digest(), transcript, digest)
    expected = bytes(left ^ right for left, right in zip(client_key, signature, strict=True))
    verifier = base64.b64encode(hmac.digest(server_key, transcript, digest)).decode()
    return fields["n"], base64.b64decode(proof) == expected, f"v={verifier}"
