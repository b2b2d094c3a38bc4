"""A scheduler and workers on loopback, and a project whose commands run with or without them."""

import os
import signal
import subprocess
import time
from pathlib import Path

LINEAL = Path(os.environ["LINEAL"]).resolve()
STAYS = "runs here and not on the cluster"


def wait_for(find, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return found


class Node:
    """A scheduler or a worker. Its temporary files, the shuffle's among them, lie in its folder."""

    def __init__(self, folder, ready, *arguments):
        folder.mkdir()
        self.folder, log = folder, folder / "log"
        with log.open("w") as out:
            command = [LINEAL, "cluster", *arguments]
            self.process = subprocess.Popen(command, cwd=folder, env=os.environ | {"TMPDIR": str(folder)}, stderr=out)

        def announced():
            assert self.process.poll() is None, log.read_text()
            return next((line for line in log.read_text().splitlines(True) if ready in line and "\n" in line), None)

        self.said = wait_for(announced, ready)

    def holds_rows(self):
        return any(name.endswith(".arrow") for _, _, names in os.walk(self.folder) for name in names)

    def shuffles(self):
        """The jobs and stages of which it holds rows. Their folders lie in its own, which has a random name."""
        found = (Path(folder).relative_to(self.folder) for folder, _, names in os.walk(self.folder) if names)
        return {folder.parts[1:3] for folder in found if len(folder.parts) > 2}

    def jobs(self):
        return {job for job, _ in self.shuffles()}

    def stages(self):
        return {stage for _, stage in self.shuffles()}

    def has_open(self, path):
        return any(os.path.realpath(link) == str(path) for link in Path(f"/proc/{self.process.pid}/fd").iterdir())

    def ticks(self):
        """Its time on the processors, in hundredths of a second."""
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

    def is_idle(self):
        before = self.ticks()
        time.sleep(1)
        return self.ticks() - before < 3

    def freeze(self):
        """Its connections stay open, and nothing answers on them."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        self.scheduler = Node(folder / "scheduler", "listens on", "scheduler", "--listen", "127.0.0.1:0")
        self.url = self.scheduler.said.split()[-1]

    def add_worker(self, *options, threads=2):
        folder = self.folder / f"worker{len(self.workers)}"
        options = ["--cluster", self.url, "--threads", str(threads), *options]
        self.workers.append(Node(folder, "has joined", "worker", *options))
        return self.workers[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in [*self.workers, self.scheduler]:
            node.kill()


class Project:
    def __init__(self, folder, cluster=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.cluster = folder, cluster

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        return self

    def locally(self):
        return Project(self.folder)

    def start(self, *arguments, merged=False):
        command = [LINEAL, "--project", self.folder, *(["--cluster", self.cluster.url] if self.cluster else [])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT if merged else subprocess.PIPE}
        return subprocess.Popen([*command, *arguments], cwd=self.folder, encoding="utf-8", **pipes)

    def attempt(self, *arguments):
        return finish(self.start(*arguments))

    def run(self, *arguments):
        """It must succeed, and all on the cluster."""
        return succeeded(self.attempt(*arguments))

    def sql(self, script):
        return self.run("sql", "--format", "csv", script)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=600)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def succeeded(ran):
    assert ran.returncode == 0 and STAYS not in ran.stderr, ran.stderr
    return ran.stdout
