"""A project folder, and the real binary at work in it. LINEAL is the path of the binary."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

TIMEOUT = 120

Rows = list[dict[str, object]]


def script(*statements: str) -> list[str]:
    """The arguments that run these statements."""
    return ["sql", "--format", "json", ";\n".join(statements)]


def results(stdout: str) -> list[Rows]:
    return [json.loads(line) for line in stdout.splitlines() if line.startswith("[")]


def finish(process: subprocess.Popen) -> str:
    """The output of a process, which must succeed."""
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0, f"{process.args} gave {process.returncode}: {stderr}"
    return stdout


def in_parallel(work: Callable, items: Iterable, workers: int | None = os.cpu_count()) -> list:
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


@dataclass(frozen=True)
class Project:
    root: Path
    # With one thread, a command makes its calls in the same order each time.
    threads: int = 1

    def create(self) -> Self:
        self.root.mkdir()
        return self

    def copy(self, root: Path) -> Self:
        return replace(self, root=shutil.copytree(self.root, root))

    def write_transforms(self, transforms: dict[str, str]) -> None:
        (self.root / "transforms").mkdir(parents=True)
        for name, text in transforms.items():
            (self.root / "transforms" / f"{name}.sql").write_text(text)

    def data_files(self) -> set[str]:
        return {str(path.relative_to(self.root)) for path in self.root.glob(".lineal/data/*")}

    @contextmanager
    def start(self, arguments: list[str], environment: dict[str, str] | None = None) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(
            [Path(os.environ["LINEAL"]).resolve(), *arguments, "--project", self.root, "--threads", str(self.threads)],
            env=os.environ | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, arguments: list[str], environment: dict[str, str] | None = None) -> str:
        with self.start(arguments, environment) as process:
            return finish(process)

    def sql(self, *statements: str) -> list[Rows]:
        """The rows of each statement that has a result."""
        return results(self.run(script(*statements)))
