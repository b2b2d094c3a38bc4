"""Where notifications go, both on loopback: Mailpit, as scripts/servers installs it, and a webhook."""

import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import requests
from api_server import HOST, TIMEOUT, direct_session, eventually

SMTP_USER, SMTP_PASSWORD = "postman", "plum-jam-1987"


@contextmanager
def dead_port() -> Iterator[int]:
    """It refuses every connection, and nobody else can take it meanwhile."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: list[str]
    subject: str
    text: str


@dataclass(frozen=True)
class Mailbox:
    session: requests.Session
    smtp_port: int
    api_port: int

    @classmethod
    @contextmanager
    def start(cls, folder: Path) -> Iterator["Mailbox"]:
        program = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lineal/mailpit/bin/mailpit")
        assert program.exists(), f"{program} is missing; scripts/servers installs it"
        with dead_port() as smtp_port, dead_port() as api_port:
            flags = [f"--smtp={HOST}:{smtp_port}", f"--listen={HOST}:{api_port}", f"--database={folder / 'mail.db'}"]
        (folder / "users").write_text(f"{SMTP_USER}:{SMTP_PASSWORD}\n")
        flags += [f"--smtp-auth-file={folder / 'users'}", "--smtp-auth-allow-insecure"]
        # Without these it would ask the network.
        flags += ["--disable-version-check", "--smtp-disable-rdns"]
        with subprocess.Popen([program, "--quiet", *flags], env={}) as process, direct_session() as session:

            def listens(port: int) -> bool:
                assert process.poll() is None, "Mailpit has ended"
                with socket.socket() as probe:
                    return probe.connect_ex((HOST, port)) == 0

            try:
                eventually(lambda: listens(smtp_port) and listens(api_port), "Mailpit to listen")
                yield cls(session, smtp_port, api_port)
            finally:
                process.kill()

    @property
    def settings(self) -> dict[str, str]:
        """For `smtp` in lineal.yaml."""
        url = f"smtp://{HOST}:{self.smtp_port}"
        return {"url": url, "user": SMTP_USER, "password": SMTP_PASSWORD, "from": "lineal@example.com"}

    def call(self, method: str, path: str) -> requests.Response:
        reply = self.session.request(method, f"http://{HOST}:{self.api_port}/api/v1/{path}", timeout=TIMEOUT)
        reply.raise_for_status()
        return reply

    def clear(self) -> None:
        self.call("DELETE", "messages")

    def mails(self) -> list[Mail]:
        found = [
            self.call("GET", f"message/{own['ID']}").json() for own in self.call("GET", "messages").json()["messages"]
        ]
        return [
            Mail(own["From"]["Address"], sorted(to["Address"] for to in own["To"]), own["Subject"], own["Text"])
            for own in found
        ]


@dataclass
class Webhook:
    url: str = ""
    # What it answers.
    status: int = 200
    notices: list[dict] = field(default_factory=list)

    @classmethod
    @contextmanager
    def start(cls) -> Iterator["Webhook"]:
        webhook = cls()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                webhook.notices.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(webhook.status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_) -> None:
                pass

        with HTTPServer((HOST, 0), Handler) as listener:
            webhook.url = f"http://{HOST}:{listener.server_port}/hooks/s3cret-path"
            threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield webhook
            finally:
                listener.shutdown()
