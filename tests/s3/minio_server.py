"""MinIO on loopback, as scripts/servers installs it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from http_front import HOST, Reply, Request, free_port, serving, url_of

ACCESS_KEY, SECRET_KEY = "lineal", "Swordfish/41+secret"
# Clients do not retry this one.
DENIED = Reply(403, b"<Error><Code>AccessDenied</Code><Message>Access Denied.</Message></Error>")


def is_write(request: Request) -> bool:
    return request.method not in ("GET", "HEAD")


@dataclass(frozen=True)
class Bucket:
    """The tests' own way to a bucket, which does not pass through Lineal."""

    client: Any
    port: int
    name: str

    @property
    def url(self) -> str:
        return f"s3://{self.name}"

    def connection(self, **changes: str | None) -> dict[str, str]:
        """The settings for lineal.yaml. `None` leaves one out."""
        keys = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}
        settings = {"type": "s3", "url": url_of(self.port), "bucket": self.name} | keys | changes
        return {name: value for name, value in settings.items() if value is not None}

    def put(self, objects: dict[str, str | bytes]) -> None:
        for key, content in objects.items():
            self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def get(self, key: str) -> bytes:
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def listing(self, prefix: str = "") -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def unfinished_uploads(self, key: str) -> list[dict]:
        return self.client.list_multipart_uploads(Bucket=self.name, Prefix=key).get("Uploads", [])


@dataclass(frozen=True)
class Minio:
    client: Any
    port: int

    def new_bucket(self) -> Bucket:
        name = f"lake-{uuid.uuid4().hex[:8]}"
        self.client.create_bucket(Bucket=name)
        return Bucket(self.client, self.port, name)


@contextmanager
def running_minio(folder: Path) -> Iterator[Minio]:
    program = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lineal/minio/bin/minio")
    assert program.exists(), f"{program} was not found; run scripts/servers"
    port = free_port()
    command = [program, "server", "--quiet", "--address", f"{HOST}:{port}", "--certs-dir", "certs", "data"]
    settings = {"ROOT_USER": ACCESS_KEY, "ROOT_PASSWORD": SECRET_KEY, "UPDATE": "off", "BROWSER": "off"}
    environment = {"HOME": str(folder)} | {f"MINIO_{name}": value for name, value in settings.items()}
    with serving(command, folder, port, Request("GET", "/minio/health/cluster"), env=environment):
        client = boto3.client(
            "s3",
            endpoint_url=url_of(port),
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(proxies={}, defaults_mode="legacy", request_checksum_calculation="when_required"),
        )
        yield Minio(client, port)
