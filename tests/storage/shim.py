"""Loads shim.c into a process, and reads its log."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from project import Project


class Call(NamedTuple):
    name: str
    path: PurePath
    number: int
    detail: str

    def __str__(self) -> str:
        return f"{self.name} {self.path}"

    @property
    def is_on_data_file(self) -> bool:
        return self.path.parent == PurePath(".lineal/data")


@dataclass(frozen=True)
class Shim:
    library: Path

    @classmethod
    def build(cls, folder: Path) -> "Shim":
        library, source = folder / "shim.so", Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-pthread", "-o", library, source, "-ldl"], check=True)
        return cls(library)

    def environment(self, project: Project, **settings: int) -> dict[str, str]:
        settings = {"root": project.root, "log": project.root.with_suffix(".log"), **settings}
        return {"LD_PRELOAD": str(self.library)} | {f"SHIM_{key.upper()}": str(settings[key]) for key in settings}

    def calls(self, project: Project) -> list[Call]:
        """Those of the last process that had the shim in this project."""
        lines = (line.split("\t") for line in project.root.with_suffix(".log").read_text().splitlines())
        return [Call(name, PurePath(path), int(number), detail) for name, path, number, detail in lines]

    def trace(self, project: Project, arguments: list[str]) -> list[Call]:
        project.run(arguments, self.environment(project))
        return self.calls(project)

    @contextmanager
    def stopped(self, project: Project, arguments: list[str], index: int) -> Iterator[subprocess.Popen]:
        """A process that waits for SIGCONT before the call of this index."""
        with project.start(arguments, self.environment(project, stop=index)) as process:
            event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            assert event.si_code == os.CLD_STOPPED, process.communicate()
            yield process
