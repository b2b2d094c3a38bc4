"""What all workloads share: the binary, the data, timing, comparing outputs and the report."""

import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from statistics import median

BENCHES = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "lineal"

Command = Sequence[str | Path]


class BenchError(Exception):
    """A command failed or two outputs differ."""


@dataclass(frozen=True)
class Setup:
    """What a workload is given. Paths are absolute."""

    binary: Path
    data: Path
    scratch: Path
    scale: float
    runs: int


@dataclass(frozen=True)
class Contender:
    """One process to time. It runs in the folder of the file that it writes."""

    name: str
    command: Command
    output: Path


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int


Results = Mapping[str, Sequence[Sample]]


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def output_of(command: Command) -> str:
    """Run a command that must succeed; its messages go to the terminal."""
    done = subprocess.run(command, cwd=BENCHES.parent, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise BenchError(f"`{shlex.join(map(str, command))}` exited with {done.returncode}")
    return done.stdout


def build_lineal() -> Path:
    # Cargo names the file, because settings can move the target folder.
    messages = output_of(["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"])
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable") and message["target"]["name"] == "lineal":
            return Path(message["executable"])
    raise BenchError("cargo built no binary named lineal")


def make_tpch(setup: Setup, file_format: str, tables: Sequence[str]) -> list[Path]:
    """Return the tables' files, generating those that are missing."""
    files = [setup.data / f"{table}.{file_format}" for table in tables]
    if missing := [file for file in files if not file.exists()]:
        names = ",".join(file.stem for file in missing)
        progress(f"Generating {names} at scale factor {setup.scale:g} in {setup.data}")
        setup.data.mkdir(parents=True, exist_ok=True)
        # Staged, so that an interrupted run leaves no short table in the cache.
        with tempfile.TemporaryDirectory(dir=setup.data) as staging:
            generator = Path(sys.executable).with_name("tpchgen-cli")
            output_of([generator, file_format, "-s", str(setup.scale), "--tables", names, "--output-dir", staging])
            for file in missing:
                Path(staging, file.name).rename(file)
    return files


def run_once(contender: Contender) -> Sample:
    # Freeing the old file's blocks is not the engine's work, and a stale file must not pass for a result.
    contender.output.unlink(missing_ok=True)
    done = subprocess.run(
        [sys.executable, "-I", "-S", BENCHES / "measure.py", *contender.command],
        cwd=contender.output.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise BenchError(f"{contender.name} exited with {done.returncode}\n{done.stderr}".rstrip())
    if not contender.output.exists():
        raise BenchError(f"{contender.name} did not write {contender.output.name}")
    # Otherwise this file's write-back would slow whoever runs next.
    with contender.output.open("rb") as file:
        os.fsync(file.fileno())
    seconds, peak_bytes = done.stdout.split()
    return Sample(float(seconds), int(peak_bytes))


def race(contenders: Sequence[Contender], runs: int, reference: Contender) -> Results:
    """Time the contenders in turn, so that the machine's drift falls on all alike.

    An untimed round warms the page cache. After each round, every output must equal that of `reference`.
    """
    results: dict[str, list[Sample]] = {contender.name: [] for contender in contenders}
    for number in range(runs + 1):
        samples = {contender.name: run_once(contender) for contender in contenders}
        times = "; ".join(f"{name} {sample.seconds:.2f} s" for name, sample in samples.items())
        progress(f"Run {number} of {runs}: {times}" if number else f"Warm-up: {times}")
        for contender in contenders:
            if contender is not reference:
                require_same_bytes(contender, reference)
            if number:
                results[contender.name].append(samples[contender.name])
    return results


def require_same_bytes(one: Contender, other: Contender) -> None:
    def shown(line: bytes | None) -> str:
        return f"{line!r:.200}" if line else "end of file"

    with one.output.open("rb") as left, other.output.open("rb") as right:
        for number, (a, b) in enumerate(zip_longest(left, right), 1):
            if a != b:
                raise BenchError(
                    f"the outputs differ at line {number}\n  {one.name}: {shown(a)}\n  {other.name}: {shown(b)}"
                )


def cpu() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{next(models, platform.machine())}, {cores} logical cores, {platform.system()}"


def print_environment(setup: Setup) -> None:
    lineal = output_of([setup.binary, "--version"]).strip()
    print(f"{lineal}, DuckDB {version('duckdb')}, Polars {version('polars')}")
    print(cpu())
    print(f"Whole processes, warm page cache, medians of {setup.runs} alternating runs")


def median_seconds(samples: Sequence[Sample]) -> float:
    return median(sample.seconds for sample in samples)


def print_results(results: Results) -> None:
    width = max(map(len, results))
    print(f"\n{'':{width}}  {'time':>8}  {'range':>15}  {'peak memory':>11}")
    for name, samples in results.items():
        seconds = [sample.seconds for sample in samples]
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        mebibytes = median(sample.peak_bytes for sample in samples) / 2**20
        print(f"{name:{width}}  {median_seconds(samples):6.2f} s  {spread:>15}  {mebibytes:7,.0f} MiB")
    print(flush=True)


def print_ratios(results: Results, subject: str) -> None:
    own = median_seconds(results[subject])
    peers = {name: median_seconds(samples) for name, samples in results.items() if name != subject}
    for name, seconds in peers.items():
        print(f"{subject} / {name}: {own / seconds:.2f}")
    faster = min(peers, key=peers.__getitem__)
    print(f"{subject} / faster peer ({faster}): {own / peers[faster]:.2f}", flush=True)
