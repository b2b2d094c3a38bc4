"""The `page` workload: open the lineage of a large project in a browser, and click on a node."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from statistics import median
from typing import Any

from harness import (
    BENCHES,
    BenchError,
    Command,
    Contender,
    Setup,
    median_seconds,
    output_of,
    print_figure,
    print_ratio,
    print_results,
    print_versions,
    race,
)
from lineage import write_project
from lineage.project import generate
from servers import lineal_http_server

WEB = BENCHES.parent / "web"
PLAYWRIGHT = WEB / "node_modules" / ".bin" / "playwright"
CLICKED = "l4_mart_2"
TARGET_SECONDS = 2


def program(package: str, *names: str) -> Path:
    for found in filter(None, map(shutil.which, names)):
        return Path(found).absolute()
    raise BenchError(f"{names[0]} is not on PATH: install it, as with `apt-get install {package}`")


def version_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (done.stdout or done.stderr).strip()


def result(printed: str) -> Any:
    return json.loads(re.findall(r"^result: (.*)$", printed, re.MULTILINE)[0])


def browser(setup: Setup, nodes: int, export_seconds: list[float]) -> Contender:
    def answer(printed: str) -> str:
        export_seconds.append(result(printed)["export_seconds"])
        # The script has waited for just so many nodes.
        return f"{nodes:,} nodes and {result(printed)['edges']:,} edges"

    command: Command = [PLAYWRIGHT, "test", "-c", WEB / "tests" / "bench", "--output", setup.scratch / "playwright"]
    output = setup.scratch / "page.txt"
    return Contender("Lineal's page", command, output, answer=answer, seconds=lambda text: result(text)["seconds"])


def graphviz(setup: Setup, dot: Path, diagram: Path) -> Contender:
    picture = setup.scratch / "lineage.svg"

    def answer(_: str) -> str:
        nodes, edges = (picture.read_text().count(f'class="{kind}"') for kind in ("node", "edge"))
        return f"{nodes:,} nodes and {edges:,} edges"

    return Contender("Graphviz", [dot, "-Tsvg", "-o", picture, diagram], setup.scratch / "dot.txt", answer=answer)


def run(setup: Setup) -> None:
    dot = program("graphviz", "dot")
    chromium = program("chromium", os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not PLAYWRIGHT.exists():
        raise BenchError("Playwright is not installed: run `npm ci` in web/")
    print_versions(setup, version_of(chromium, "--version"), version_of(dot, "-V"))
    print(f"A running server, a new, idle browser for each run, medians of {setup.runs} alternating runs")

    folder, diagram = setup.scratch / "project", setup.scratch / "lineage.dot"
    write_project(folder, generate())
    project: Command = [setup.binary, "--project", folder]
    diagram.write_text(output_of([*project, "lineage", "--format", "dot"]))
    nodes = diagram.read_text().count("shape=")

    export_seconds: list[float] = []
    own, peer = browser(setup, nodes, export_seconds), graphviz(setup, dot, diagram)
    with lineal_http_server(setup, project) as (port, key):
        os.environ.update(
            CHROMIUM=str(chromium),
            BENCH_ORIGIN=f"http://127.0.0.1:{port}",
            BENCH_KEY=key,
            BENCH_NODES=str(nodes),
            BENCH_TARGET=CLICKED,
        )
        results = race([own, peer], setup.runs, reference=peer)
    print_results(results, memory=False)
    print(f"Both drew {own.output.read_text()}")
    print_figure("Lineal's page, in seconds", median_seconds(results[own.name]), TARGET_SECONDS)
    print_figure("Of those, the request for the graph", median(export_seconds[-setup.runs :]))
    print_ratio(results, own, peer)
