"""An HTTP server on loopback whose answers a test gives, and a proxy that can spoil a request."""

import http.client
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlsplit

HOST = "127.0.0.1"
TIMEOUT = 60
# These describe one connection, so a proxy does not pass them on.
HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding"}


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def url_of(port: int) -> str:
    return f"http://{HOST}:{port}"


def passed_on(headers) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in HOP_HEADERS}


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def send(self, port: int) -> Reply:
        with closing(http.client.HTTPConnection(HOST, port, timeout=TIMEOUT)) as connection:
            connection.request(self.method, self.target, self.body, self.headers)
            response = connection.getresponse()
            return Reply(response.status, response.read(), passed_on(response.headers))


# With `None`, the connection is closed without a word.
Answer = Callable[[Request], Reply | None]


@contextmanager
def serving(command: list, folder: Path, port: int, probe: Request, **options) -> Iterator[subprocess.Popen]:
    """A server's process, once it answers the probe."""
    log = folder / "output.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options) as ran,
    ):
        try:
            deadline = time.monotonic() + TIMEOUT
            while True:
                with suppress(ConnectionError):
                    if probe.send(port).status == 200:
                        break
                assert ran.poll() is None and time.monotonic() < deadline, f"{command} is not up: {log.read_text()}"
                time.sleep(0.05)
            yield ran
        finally:
            ran.kill()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.exactly(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline() or b"1", 16):
            chunks.append(self.exactly(size + 2)[:-2])
        self.exactly(2)
        return b"".join(chunks)

    def exactly(self, size: int) -> bytes:
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionAbortedError
        return data

    def respond(self) -> None:
        self.close_connection = True
        # The client may give up, or be killed, at any point.
        with suppress(ConnectionError):
            request = Request(self.command, self.path, self.body(), passed_on(self.headers))
            self.server.requests.append(request)
            if reply := self.server.answer(request):
                self.send_response_only(reply.status)
                for header in ({"content-length": str(len(reply.body)), "connection": "close"} | reply.headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *_) -> None:
        pass


class Front(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, answer: Answer, port: int = 0) -> None:
        super().__init__((HOST, port), Handler)
        self.answer, self.url = answer, url_of(self.server_port)
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()


class Proxy(Front):
    def __init__(self, upstream: int) -> None:
        super().__init__(self.forward)
        self.upstream = upstream

    def forward(self, request: Request) -> Reply:
        return request.send(self.upstream)

    def drop_reply(self, request: Request) -> None:
        self.forward(request)

    def once(self, matches: Callable[[Request], bool], answer: Answer, skip: int = 0) -> threading.Event:
        """Has `answer` deal with one request that matches, after `skip` of them. The event tells if there was one."""
        happened, turns = threading.Event(), iter([*[False] * skip, True])

        def choose(request: Request) -> Reply | None:
            if matches(request) and next(turns, False):
                happened.set()
                return answer(request)
            return self.forward(request)

        self.answer = choose
        return happened
