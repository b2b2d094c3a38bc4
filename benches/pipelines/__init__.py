"""The `pipelines` workload: what a step costs beyond its query, and one page of a long history."""

import sqlite3

from harness import Setup, print_environment

from . import history, steps


def run(setup: Setup) -> None:
    print_environment(setup, f"SQLite {sqlite3.sqlite_version}")
    steps.run(setup)
    history.run(setup)
