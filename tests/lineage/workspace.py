"""A project folder, and the real binary at work in it. LINEAL is the path of the binary."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = 120


def binary() -> str:
    return str(Path(os.environ["LINEAL"]).resolve())


def copying_graph(source: str, target: str, script: str = "$out[0].n = $in[0].n;", parameters: str = "") -> str:
    """A graph that takes whole numbers, one on a line, through a script."""
    return f"""<Graph>
  <Global><Metadata id="m"><Field name="n" type="integer"/></Metadata>{parameters}</Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="{source}"/>
    <Node id="map" type="MAP"><Attr name="transform">function transform() {{ {script} return ALL; }}</Attr></Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="{target}" outputFieldNames="true"/>
    <Edge id="e0" fromNode="read:0" toNode="map:0" meta="m"/>
    <Edge id="e1" fromNode="map:0" toNode="write:0" meta="m"/>
  </Phase>
</Graph>
"""


@dataclass(frozen=True)
class Workspace:
    root: Path

    def write(self, files: dict[str, str | None]) -> None:
        """`None` removes a file."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")

    def run(
        self, *arguments: str, status: int = 0, stdin: str = "", environment: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess:
        # A proxy must not get the requests that are meant for loopback.
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        ran = subprocess.run(
            [binary(), *arguments, "--threads", "2"],
            cwd=self.root,
            env=inherited | {"LINEAL_PROJECT": str(self.root)} | (environment or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert ran.returncode == status, f"{arguments} gave {ran.returncode}:\n{ran.stdout[-2000:]}{ran.stderr}"
        return ran

    def sql(self, statements: list[str]) -> list[list[dict]]:
        """The rows of each statement that has a result, from one process."""
        ran = self.run("sql", "--format", "json", stdin=";\n".join(statements))
        return [json.loads(line, parse_float=str) for line in ran.stdout.splitlines()]
