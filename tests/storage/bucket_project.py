"""A project with `storage: s3://…`. A proxy does for it what the shim does for one on the disk."""

import json
import os
import signal
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue

from http_front import Proxy, Reply, Request, url_of
from minio_server import Bucket, is_write
from project import TIMEOUT, Project, finish

Fault = Callable[[Proxy, Request, subprocess.Popen], Reply | None]


@dataclass(frozen=True, kw_only=True)
class BucketProject(Project):
    bucket: Bucket
    prefix: str = field(default_factory=lambda: uuid.uuid4().hex)

    def create(self) -> "BucketProject":
        super().create()
        connection = self.bucket.connection(url="${env:S3_ENDPOINT}")
        settings = {"connections": {"lake": connection}, "storage": f"{self.bucket.url}/{self.prefix}"}
        (self.root / "lineal.yaml").write_text(json.dumps(settings))
        return self

    def copy(self, root: Path) -> "BucketProject":
        copy = replace(super().copy(root), prefix=uuid.uuid4().hex)
        for path in [root / "lineal.yaml", *root.glob(".lineal/storage")]:
            path.write_text(path.read_text().replace(self.prefix, copy.prefix))
        for key in self.bucket.listing(self.prefix):
            self.bucket.put({key.replace(self.prefix, copy.prefix): self.bucket.get(key)})
        return copy

    def data_files(self) -> set[str]:
        assert not super().data_files(), "a data file is on the disk"
        return {f"{self.bucket.url}/{key}" for key in self.bucket.listing(self.prefix)}

    def start(self, arguments: list[str], environment: dict[str, str] | None = None):
        direct = {"S3_ENDPOINT": url_of(self.bucket.port), "NO_PROXY": "*"}
        return super().start(arguments, direct | (environment or {}))

    def trace(self, arguments: list[str]) -> list[Request]:
        with Proxy(self.bucket.port) as proxy, self.start(arguments, {"S3_ENDPOINT": proxy.url}) as process:
            finish(process)
        return proxy.requests

    @contextmanager
    def interrupted(
        self, arguments: list[str], fault: Fault, matches: Callable[[Request], bool], skip: int = 0
    ) -> Iterator[subprocess.Popen]:
        """A process, once `fault` has dealt with one of its requests: the one that matches after `skip` others."""
        started, dealt = SimpleQueue(), SimpleQueue()

        def answer(request: Request) -> Reply | None:
            reply = fault(proxy, request, started.get())
            dealt.put(request)
            return reply

        with Proxy(self.bucket.port) as proxy:
            proxy.once(matches, answer, skip)
            with self.start(arguments, {"S3_ENDPOINT": proxy.url}) as process:
                started.put(process)
                dealt.get(timeout=TIMEOUT / 4)
                yield process

    def stopped_after_upload(self, arguments: list[str]):
        """A process that has stored its first object, and waits for SIGCONT."""

        def stop(proxy: Proxy, request: Request, process: subprocess.Popen) -> Reply:
            reply = proxy.forward(request)
            process.send_signal(signal.SIGSTOP)
            # Until the signal has taken effect, the reply would let the process go on to its commit.
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return reply

        return self.interrupted(arguments, stop, is_write)
