"""Someone who follows a page: a shell in a home folder of its own, with `lineal` on its path."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doc_pages import REPOSITORY, assert_shows

TIMEOUT = 120
FREE_PORTS = "--http 127.0.0.1:0 --flight 127.0.0.1:0"


class Reader:
    def __init__(self, home: Path, closed_port: int):
        self.home = home
        self.nowhere = f"127.0.0.1:{closed_port}"
        self.addresses: dict[str, str] = {}
        self.folder = self.repository = home / "lineal"
        for name in ("flows", "models", "shop"):
            left_by_runs = shutil.ignore_patterns(".lineal", "out")
            shutil.copytree(REPOSITORY / "fixtures" / name, self.folder / "fixtures" / name, ignore=left_by_runs)
        (home / "bin").mkdir()
        (home / "bin/lineal").symlink_to(Path(os.environ["LINEAL"]).resolve())
        self.environment = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(home / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
            "NO_COLOR": "1",
            "PIP_NO_INDEX": "1",
            "PYTHONPATH": str(REPOSITORY / "python/src"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def local(self, text: str) -> str:
        """Turns a page's addresses into those of the test's server, or into a port that refuses."""
        for shown, real in self.addresses.items():
            text = text.replace(shown, real)
        return re.sub(r"localhost(:\d+)?", self.nowhere, text)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(self.local(text), encoding="utf-8")

    def append(self, name: str, text: str) -> None:
        self.write(name, self.read(name) + text)

    def sh(self, script: str, status: int = 0, stdin: str = "") -> str:
        """Gives stdout and stderr together. The first command that fails ends the script, and a `cd` lasts."""
        ran = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", f"trap 'pwd > ~/.folder' EXIT\n{self.local(script)}"],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert ran.returncode == status, f"{script}\n{ran.stdout}"
        self.folder = Path((self.home / ".folder").read_text(encoding="utf-8").strip())
        return ran.stdout

    def console(self, block: str, status: int = 0, stdin: str = "", any_order: bool = False) -> None:
        """Runs each `$` line, and compares its output if any is shown. `status` is that of the last."""
        steps = commands(block)
        for number, (command, shown) in enumerate(steps, 1):
            printed = self.sh(command, status if number == len(steps) else 0, stdin)
            if shown:
                assert_shows(shown, printed, any_order)

    def sql(self, script: str, status: int = 0) -> str:
        return self.sh(f"lineal sql --format csv -- {shlex.quote(script)}", status)

    def rows(self, query: str) -> list[str]:
        return self.sql(query).splitlines()[1:]

    def python(self, code: str) -> str:
        return self.sh(f"python3 -c {shlex.quote(code)}")

    def init(self) -> None:
        self.sh("lineal init ~/shop && cd ~/shop")

    @contextmanager
    def serving(self, command: str) -> Iterator[str]:
        """Gives what the server printed as it started. Meanwhile the default addresses lead to it."""
        log = self.home / "server.log"
        command = command.strip() if "--http" in command else f"{command.strip()} {FREE_PORTS}"
        command = command.replace("lineal serve", "exec lineal serve")
        with log.open("w") as output:
            options = {"cwd": self.folder, "env": self.environment, "stdin": subprocess.DEVNULL}
            server = subprocess.Popen(["bash", "-c", command], stdout=output, stderr=output, **options)
        try:
            deadline = time.monotonic() + TIMEOUT
            while not (flight := re.search(r"Flight SQL listens on \S+//(\S+)\n", printed := log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, printed
                time.sleep(0.05)
            http = re.search(r"HTTP listens on \S+//(\S+)", printed)
            self.addresses = {"127.0.0.1:8470": http[1], "127.0.0.1:50051": flight[1]}
            self.environment["LINEAL_KEY"] = re.search(r"lineal_\w{64}", printed)[0]
            yield printed
        finally:
            server.kill()
            server.wait()


def commands(block: str) -> list[tuple[str, str]]:
    """The commands of a console block, each with the output that it shows."""
    before, *steps = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert steps and not before, block
    return [tuple(step.split("\n", 1)) for step in steps]
