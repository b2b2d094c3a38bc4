"""The `transforms` workload: build a chain of small tables from nothing, so that the cost of each step shows."""

import shutil
from collections.abc import Callable
from pathlib import Path

from etl.with_duckdb import literal
from harness import (
    BENCHES,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    output_of,
    print_environment,
    print_ratio,
    print_results,
    race,
    write_files,
)

HERE = Path(__file__).resolve().parent
ROWS = 1000
NAMES = [f"t{number:03}" for number in range(1, 201)]
ANSWER = f"SELECT id, region, amount, label FROM {NAMES[-1]} ORDER BY id"
TARGET_RATIO = 0.1

SEED = f"""SELECT id, id % 10 AS region, id * 7919 % 10007 AS amount, 'item' || id AS label
FROM range({ROWS}) AS ids (id)"""

# Taken in turn. Each feeds `amount` or `label` forward, so a step that went wrong shows in the last table.
SHAPES = [
    """SELECT id, region, (amount * 31 + {number}) % 10007 AS amount,
       CASE WHEN amount % 2 = 0 THEN upper(label) ELSE lower(label) END AS label
FROM {previous}""",
    """SELECT id, region,
       CAST(sum(amount) OVER (PARTITION BY region ORDER BY id) AS BIGINT) % 10007 AS amount, label
FROM {previous}""",
    """SELECT id, (region + amount) % 10 AS region, amount + length(label) AS amount,
       substr(label, 1, 4) || CAST(amount AS VARCHAR) AS label
FROM {previous}
WHERE id <> {number}""",
    """SELECT id, region, amount + top AS amount, label
FROM {previous}
JOIN (SELECT region, max(amount) AS top FROM {previous} GROUP BY region) AS tops USING (region)""",
]

DBT_PROJECT = """\
name: chain
profile: chain
flags:
  send_anonymous_usage_stats: false
  version_check: false
models:
  +materialized: table
"""
DBT_PROFILES = """\
chain:
  target: local
  outputs:
    local: {type: duckdb, path: chain.duckdb}
"""


def queries(refer: Callable[[str], str] = str) -> dict[str, str]:
    """Return each table's query; `refer` writes a reference to another table."""
    sources = ["'../seed.parquet'", *map(refer, NAMES[:-1])]
    return {
        name: SHAPES[index % len(SHAPES)].format(number=index + 1, previous=source)
        for index, (name, source) in enumerate(zip(NAMES, sources, strict=True))
    }


def lineal(setup: Setup) -> Contender:
    folder = setup.scratch / "lineal"
    write_files(folder, {"lineal.yaml": ""} | {f"transforms/{name}.sql": sql for name, sql in queries().items()})
    command: Command = [setup.binary, "--project", folder]

    def reset() -> None:
        if (folder / ".lineal").exists():
            shutil.rmtree(folder / ".lineal")

    def answer(_: str) -> str:
        return output_of([*command, "sql", "--format", "csv", ANSWER])

    return Contender("Lineal", [*command, "run"], folder / "answer.csv", reset, answer)


def on_duckdb(name: str, command: Command, folder: Path) -> Contender:
    database = folder / "chain.duckdb"
    return Contender(
        name,
        command,
        folder / "answer.csv",
        reset=lambda: database.unlink(missing_ok=True),
        answer=lambda _: output_of(duckdb_cli("-csv", database, "-c", ANSWER)),
    )


def dbt(setup: Setup, venv: Path) -> Contender:
    folder = setup.scratch / "dbt"
    models = {f"models/{name}.sql": sql for name, sql in queries(lambda name: "{{ ref('" + name + "') }}").items()}
    write_files(folder, {"dbt_project.yml": DBT_PROJECT, "profiles.yml": DBT_PROFILES} | models)
    # Only the database is reset, so the timed runs find the parse cache that the warm-up left in target/.
    return on_duckdb("dbt", [venv / "bin" / "dbt", "run", "--project-dir", folder, "--profiles-dir", folder], folder)


def duckdb(setup: Setup) -> Contender:
    folder = setup.scratch / "duckdb"
    write_files(folder, {"chain.sql": "".join(f"CREATE TABLE {name} AS {sql};\n" for name, sql in queries().items())})
    return on_duckdb("DuckDB script", duckdb_cli("chain.duckdb", "-f", "chain.sql"), folder)


def install_dbt() -> Path:
    """dbt has an environment of its own, so that nothing else waits for it to install."""
    requirements = [BENCHES / "requirements.txt", HERE / "requirements.txt"]
    return Path(output_of([BENCHES.parent / "scripts" / "venv", *requirements]).strip())


def run(setup: Setup) -> None:
    venv = install_dbt()
    # Not `dbt --version`, which asks PyPI for the latest.
    pins = [line for line in (HERE / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    print_environment(setup, *(pin.replace("==", " ") for pin in pins))
    output_of(duckdb_cli("-c", f"COPY ({SEED}) TO {literal(str(setup.scratch / 'seed.parquet'))}"))

    own, peer, script = lineal(setup), dbt(setup, venv), duckdb(setup)
    results = race([own, peer, script], setup.runs, reference=peer)
    print_results(results)
    rows = len(own.output.read_text().splitlines()) - 1
    print(f"{len(NAMES)} tables: the last holds the same {rows:,} rows in all three")
    print_ratio(results, own, peer, TARGET_RATIO)
    print_ratio(results, own, script)
