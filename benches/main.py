"""Time Lineal beside its peers, and check that all give the same answer."""

import argparse
import math
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import clients
import cluster
import etl
import fanout
import fetch
import flows
import growth
import lineage
import marts
import merge
import model
import page
import pipelines
import postgres
import startup
import transforms
import wide
from harness import CACHE, BenchError, Setup, build_lineal

WORKLOADS: dict[str, Callable[[Setup], None]] = {
    "etl": etl.run,
    "wide": wide.run,
    "fanout": fanout.run,
    "marts": marts.run,
    "growth": growth.run,
    "cluster": cluster.run,
    "startup": startup.run,
    "transforms": transforms.run,
    "merge": merge.run,
    "lineage": lineage.run,
    "fetch": fetch.run,
    "clients": clients.run,
    "model": model.run,
    "postgres": postgres.run,
    "pipelines": pipelines.run,
    "flows": flows.run,
    "page": page.run,
}
RUNS = {"startup": 100, "growth": 3, "cluster": 3, "fetch": 3, "postgres": 3, "pipelines": 3, "flows": 3}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument(
        "--scale",
        type=float,
        default=1.0,
        help="TPC-H scale factor; wide, pipelines, flows: a factor for their sizes (default: 1)",
    )
    parser.add_argument(
        "--runs",
        type=int,
        help="timed runs of each engine (default: 5; " + "; ".join(f"{k}: {v}" for k, v in RUNS.items()) + ")",
    )
    parser.add_argument("--seconds", type=float, default=60.0, help="how long clients lasts (default: 60)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="Lineal to time (default: build a release)")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help=f"folder of input tables; missing ones are made at --scale (default: under {CACHE})",
    )
    args = parser.parse_args()
    if args.runs is None:
        args.runs = RUNS.get(args.workload, 5)
    if not 0 < args.scale < math.inf:
        parser.error("--scale must be above 0")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not 3 <= args.seconds < math.inf:
        parser.error("--seconds must be at least 3")
    if args.binary and not args.binary.is_file():
        parser.error(f"--binary: no file at {args.binary}")

    # So that servers are stopped and folders removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        binary = (
            args.binary.resolve() if args.binary else build_lineal(["cluster"] if args.workload == "cluster" else [])
        )
        data = (args.data or CACHE / "data" / f"tpch-sf{args.scale:g}").resolve()
        CACHE.mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which may be held in memory.
        with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as scratch:
            WORKLOADS[args.workload](Setup(binary, data, Path(scratch), args.scale, args.runs, args.seconds))
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
