"""Lineal's answers, all through `lineal run`. LINEAL is the path of the binary."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import spark_answers
from spark_inputs import HOOK_MODEL, SQL_MODEL, write_inputs


class Subject:
    """`patience` is the number of seconds that one query or one script may take."""

    def __init__(self, project: Path, patience: float = 60):
        self.binary = Path(os.environ["LINEAL"]).resolve(strict=True)
        self.project, self.patience = project, patience
        self.written = project / "answers.jsonl"
        write_inputs(project)
        (project / "lineal.yaml").write_text("sources: {}\n")

    def run(self, name: str, model: dict, script: Path) -> tuple[int | None, str]:
        """The exit status, which is None after a hang, and stderr."""
        folder = self.project / "models" / name
        folder.mkdir(parents=True)
        (folder / "model.yaml").write_text(json.dumps(model))
        shutil.copy(script, folder / "script.py")
        self.written.unlink(missing_ok=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith("LINEAL_")}
        env |= {"LINEAL_PYTHON": sys.executable, "XDG_CONFIG_HOME": str(self.project / "config"), "TZ": "UTC"}
        log = self.project / "stderr.log"
        with log.open("w") as stderr:
            command = [self.binary, "run", name]
            process = subprocess.Popen(command, cwd=self.project, env=env, stdout=subprocess.DEVNULL, stderr=stderr)
        try:
            status = self.wait(process)
        finally:
            process.kill()
            process.wait()
            shutil.rmtree(folder)
        return status, log.read_text(encoding="utf-8", errors="replace")

    def wait(self, process: subprocess.Popen) -> int | None:
        """For as long as answers keep coming."""
        size, idle = 0, 0
        while idle < self.patience:
            try:
                return process.wait(timeout=1)
            except subprocess.TimeoutExpired:
                earlier, size = size, self.written.stat().st_size if self.written.exists() else 0
                idle = 0 if size > earlier else idle + 1
        return None

    def crash(self, status: int | None, stderr: str) -> dict:
        what = f"hung for {self.patience} s" if status is None else f"crashed with status {status}"
        return {"error": f"{what}: {stderr[-500:]}", "crashed": True}

    def sql_answers(self, queries: list[str]) -> list[dict]:
        """One run answers them all, and another takes over after a crash or a hang."""
        answers = []
        while len(answers) < len(queries):
            (self.project / "queries.json").write_text(json.dumps(queries[len(answers) :]))
            status, stderr = self.run("asking", SQL_MODEL, Path(spark_answers.__file__))
            if not self.written.exists():
                raise RuntimeError(f"the model that asks the queries ended early, with status {status}:\n{stderr}")
            # What follows the last line break is unfinished.
            answers += map(json.loads, self.written.read_text().split("\n")[:-1])
            if len(answers) < len(queries):
                answers.append(self.crash(status, stderr))
        return answers

    def hook_answers(self, scripts: list[Path]) -> list[dict]:
        """The table that each script's model left, and what its run printed."""
        runs = {script.stem: self.run(script.stem, HOOK_MODEL, script) for script in scripts}
        done = [name for name, (status, _) in runs.items() if status == 0]
        tables = dict(zip(done, self.sql_answers([f"SELECT * FROM `{name}`" for name in done]), strict=True))

        def outcome(name: str, status: int | None, stderr: str) -> dict:
            if status == 0:
                return tables[name] | {"printed": stderr}
            return {"error": stderr} if status == 1 else self.crash(status, stderr)

        return [outcome(name, *run) for name, run in runs.items()]
