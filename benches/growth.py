"""The `growth` workload: `etl` and `marts` at ten times the scale, with and without a memory limit."""

from dataclasses import replace

import etl
import marts
from harness import (
    CACHE,
    Contender,
    Setup,
    make_tpch,
    median_seconds,
    print_figure,
    print_results,
    print_versions,
    race,
)

FACTOR = 10
LIMIT = ("--memory-limit", "2GB")
TARGET_GROWTH = 12
TARGET_GIBIBYTES = 2.6


def of_etl(setup: Setup, stem: str, *options: str) -> Contender:
    make_tpch(setup, "csv", ["lineitem", "orders"])
    return etl.lineal(setup, stem, *options)


def of_marts(setup: Setup, stem: str, *options: str) -> Contender:
    tables = make_tpch(setup, "parquet", marts.TABLES)
    return marts.lineal(setup, tables, marts.read_queries(setup.scale), stem, *options)


def run(setup: Setup) -> None:
    scale = setup.scale * FACTOR
    large = replace(setup, scale=scale, data=CACHE / "data" / f"tpch-sf{scale:g}")
    print_versions(setup)
    for name, make, require_same in [("etl", of_etl, None), ("marts", of_marts, marts.require_same_rows)]:
        print(f"\n{name}")
        small = replace(make(setup, "small"), name=f"Lineal at scale {setup.scale:g}")
        free, limited = make(large, "free"), replace(make(large, "limited", *LIMIT), warm_up=False)
        results = {**race([small], 5, small), **race([free, limited], setup.runs, free, require_same)}
        print_results(results)
        growth = median_seconds(results[free.name]) / median_seconds(results[small.name])
        print_figure(f"Time at scale {scale:g} / time at scale {setup.scale:g}", growth, TARGET_GROWTH)
        peak = max(sample.peak_bytes for sample in results[limited.name]) / 2**30
        print_figure("GiB resident under the limit", peak, TARGET_GIBIBYTES)
