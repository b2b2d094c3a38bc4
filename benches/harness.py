"""What all workloads share: the binary, the data, timing, comparing outputs and the report."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution, version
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
    seconds: float


@dataclass(frozen=True)
class Contender:
    """One process to time. It runs in the folder of `output`, the file by which its answer is compared.

    Neither hook is timed. `reset` restores the state that each run starts from. `answer` is for a process that does
    not write `output` itself: it is given what the process printed, and returns the file's text. `seconds` is for
    a process that times itself, and reads the time from what it printed.
    """

    name: str
    command: Command
    output: Path
    reset: Callable[[], None] | None = None
    answer: Callable[[str], str] | None = None
    seconds: Callable[[str], float] | None = None
    warm_up: bool = True


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int


Results = Mapping[str, Sequence[Sample]]


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def output_of(command: Command, quiet: bool = False) -> str:
    """Run a command that must succeed; its messages go to the terminal, or with `quiet` only into the error."""
    messages = subprocess.PIPE if quiet else None
    done = subprocess.run(command, cwd=BENCHES.parent, stdout=subprocess.PIPE, stderr=messages, text=True, check=False)
    if done.returncode:
        raise BenchError(
            f"`{shlex.join(map(str, command))}` exited with {done.returncode}\n{done.stderr or ''}".rstrip()
        )
    return done.stdout


def build_lineal(features: Sequence[str]) -> Path:
    # Cargo names the file, because settings can move the target folder.
    build = ["cargo", "build", "--release", "--locked", f"--features={','.join(features)}"]
    messages = output_of([*build, "--message-format=json-render-diagnostics"])
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable") and message["target"]["name"] == "lineal":
            return Path(message["executable"])
    raise BenchError("cargo built no binary named lineal")


def duckdb_cli(*arguments: str | Path) -> Command:
    # The native program: the package's `duckdb` script would start Python first.
    return [str(distribution("duckdb-cli").locate_file("duckdb_cli/duckdb")), "-no-init", "-bail", *arguments]


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def empty_folder(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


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
    if contender.reset:
        contender.reset()
        # The engine's own syncs must not wait for what the reset wrote.
        os.sync()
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
    if contender.answer:
        contender.output.write_text(contender.answer(done.stderr))
    if not contender.output.exists():
        raise BenchError(f"{contender.name} did not write {contender.output.name}")
    # Otherwise this file's write-back would slow whoever runs next.
    with contender.output.open("rb") as file:
        os.fsync(file.fileno())
    seconds, peak_bytes = done.stdout.split()
    return Sample(contender.seconds(done.stderr) if contender.seconds else float(seconds), int(peak_bytes))


def race(
    contenders: Sequence[Contender],
    runs: int,
    reference: Contender,
    require_same: Callable[[Contender, Contender], None] | None = None,
) -> Results:
    """Time the contenders in turn, so that the machine's drift falls on all alike.

    An untimed round warms the page cache. After each round, every output must equal that of `reference`: byte for
    byte, unless `require_same` compares them.
    """
    results: dict[str, list[Sample]] = {contender.name: [] for contender in contenders}
    for number in range(runs + 1):
        entrants = [contender for contender in contenders if number or contender.warm_up]
        if not entrants:
            continue
        samples = {contender.name: run_once(contender) for contender in entrants}
        times = "; ".join(f"{name} {sample.seconds:.3f} s" for name, sample in samples.items())
        progress(f"Run {number} of {runs}: {times}" if number else f"Warm-up: {times}")
        for contender in entrants:
            if contender is not reference:
                (require_same or require_same_bytes)(contender, reference)
            if number:
                results[contender.name].append(samples[contender.name])
    return results


def require_same_lines(one: Contender, left: Iterable[object], other: Contender, right: Iterable[object]) -> None:
    def shown(line: object) -> str:
        return "end of file" if line is None else f"{line!r:.1000}"

    for number, (a, b) in enumerate(zip_longest(left, right), 1):
        if a != b:
            raise BenchError(
                f"the outputs differ at line {number}\n  {one.name}: {shown(a)}\n  {other.name}: {shown(b)}"
            )


def require_same_bytes(one: Contender, other: Contender) -> None:
    with one.output.open("rb") as left, other.output.open("rb") as right:
        require_same_lines(one, left, other, right)


def cpu() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{next(models, platform.machine())}, {cores} logical cores, {platform.system()}"


def print_versions(setup: Setup, *others: str) -> None:
    print(output_of([setup.binary, "--version"]).strip(), *others, sep=", ")
    print(cpu(), flush=True)


def print_environment(setup: Setup, *other_peers: str) -> None:
    print_versions(setup, f"DuckDB {version('duckdb')}", *other_peers)
    print(f"Whole processes, warm page cache, medians of {setup.runs} alternating runs")


def median_seconds(samples: Sequence[Sample]) -> float:
    return median(sample.seconds for sample in samples)


def print_results(results: Results, memory: bool = True) -> None:
    width = max(map(len, results))
    unit, factor, form = ("s", 1, ".2f") if min(map(median_seconds, results.values())) >= 1 else ("ms", 1000, ",.1f")
    print(f"\n{'':{width}}  {'time':>11}  {'range':>20}" + ("  peak memory" if memory else ""))
    for name, samples in results.items():
        times = [sample.seconds * factor for sample in samples]
        middle = f"{median(times):{form}} {unit}"
        spread = f"{min(times):{form}} to {max(times):{form}}"
        mebibytes = median(sample.peak_bytes for sample in samples) / 2**20
        print(f"{name:{width}}  {middle:>11}  {spread:>20}" + (f"  {mebibytes:7,.0f} MiB" if memory else ""))
    print(flush=True)


def print_figure(name: str, value: float, at_most: float | None = None) -> None:
    verdict = "" if at_most is None else f" (target: at most {at_most:g}, {'met' if value <= at_most else 'MISSED'})"
    print(f"{name}: {value:.3f}{verdict}", flush=True)


def print_ratio(results: Results, one: Contender, other: Contender, at_most: float | None = None) -> None:
    ratio = median_seconds(results[one.name]) / median_seconds(results[other.name])
    print_figure(f"{one.name} / {other.name}", ratio, at_most)


def print_ratios(results: Results, subject: str) -> None:
    own = median_seconds(results[subject])
    peers = {name: median_seconds(samples) for name, samples in results.items() if name != subject}
    for name, seconds in peers.items():
        print(f"{subject} / {name}: {own / seconds:.2f}")
    if len(peers) == 1:
        return
    faster = min(peers, key=peers.__getitem__)
    print(f"{subject} / faster peer ({faster}): {own / peers[faster]:.2f}", flush=True)
