"""The `model` workload: a small model with hooks, from the start of the process to written Parquet."""

import json
import os
import shutil
import sys
from pathlib import Path

from etl.with_duckdb import literal
from harness import (
    BENCHES,
    BenchError,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    output_of,
    print_ratio,
    print_results,
    print_versions,
    race,
    write_files,
)

HERE = Path(__file__).resolve().parent
ORDERS, CUSTOMERS = 200_000, 5_000
TARGET_RATIO = 0.2

INPUTS = {
    "orders": f"""SELECT id, CAST(hash(id) % {CUSTOMERS} AS BIGINT) AS customer,
       DATE '2025-01-01' + CAST(id * 31 % 365 AS INT) AS day,
       CAST(id * 7919 % 50021 / 100 AS DECIMAL(10, 2)) AS total,
       CASE WHEN id % 17 = 0 THEN 'cancelled' ELSE 'paid' END AS status,
       CASE WHEN id % 11 > 0 THEN '/cart?item=' || id % 997 || '&campaign=Spring' || id % 7 END AS url
FROM range({ORDERS}) AS ids (id)""",
    "customers": f"SELECT id, 'customer ' || id AS name, id % 10 AS region_id FROM range({CUSTOMERS}) AS ids (id)",
}
REGION_FIELDS = {"id": "number", "name": "string", "tax": "number"}
MODEL = {
    "objects": [
        *({"model_name": name, "type": "file", "file": f"{name}.parquet"} for name in INPUTS),
        {
            "model_name": "regions",
            "type": "virtual",
            "fields": [{"model_name": name, "simple_type": kind} for name, kind in REGION_FIELDS.items()],
        },
    ],
    "sql": """SELECT r.name AS region, c.name AS customer, o.day, o.campaign, o.total, r.tax
FROM orders o JOIN customers c ON o.customer = c.id JOIN regions r ON c.region_id = r.id""",
    "fields": [
        {"model_name": "month", "expression": "date_format(day, 'yyyy-MM')"},
        {"model_name": "gross", "expression": "CAST(total * (100 + tax) / 100 AS DECIMAL(12, 2))"},
    ],
}


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def contents(files: Path) -> str:
    """The columns with their types, and the sorted rows, as a third engine reads them."""
    rows = f"SELECT * FROM read_parquet({literal(str(files))})"
    columns = f"SELECT column_name, column_type FROM (DESCRIBE {rows})"
    return output_of(duckdb_cli("-csv", "-c", f"{columns}; {rows} ORDER BY ALL"))


def lineal(setup: Setup) -> Contender:
    state = setup.scratch / ".lineal"
    # This environment has pyarrow, and no Spark.
    os.environ["LINEAL_PYTHON"] = sys.executable
    command: Command = [setup.binary, "--project", setup.scratch, "run", "sales"]
    answer = setup.scratch / "lineal.csv"
    return Contender("Lineal", command, answer, lambda: remove(state), lambda _: contents(state / "data" / "*"))


def pyspark(setup: Setup, venv: Path) -> Contender:
    output = setup.scratch / "spark"
    command: Command = [venv / "bin" / "python", HERE / "with_pyspark.py", setup.scratch / "models" / "sales", output]
    answer = setup.scratch / "spark.csv"
    return Contender("PySpark", command, answer, lambda: remove(output), lambda _: contents(output / "*.parquet"))


def run(setup: Setup) -> None:
    java = shutil.which("java", path=f"{home}/bin" if (home := os.environ.get("JAVA_HOME")) else None)
    if java is None:
        raise BenchError("PySpark needs Java 11 or 17, and `java` was not found")
    venv = Path(output_of([BENCHES.parent / "scripts" / "venv", HERE / "requirements.txt"]).strip())
    pin = (HERE / "requirements.txt").read_text().strip().replace("==", " ")
    print_versions(setup, pin, output_of([java, "--version"]).splitlines()[0])
    print(f"Whole processes, warm page cache, medians of {setup.runs} alternating runs")

    # JSON is YAML too, so the peer reads the same definition.
    model = {"models/sales/model.yaml": json.dumps(MODEL), "models/sales/script.py": (HERE / "script.py").read_text()}
    write_files(setup.scratch, {"lineal.yaml": ""} | model)
    for name, query in INPUTS.items():
        output_of(duckdb_cli("-c", f"COPY ({query}) TO {literal(str(setup.scratch / f'{name}.parquet'))}"))

    own, peer = lineal(setup), pyspark(setup, venv)
    results = race([own, peer], setup.runs, reference=peer)
    # Each side is several processes, and the launcher would not see the JVM's memory.
    print_results(results, memory=False)
    written = f"SELECT count(*) FROM {literal(str(setup.scratch / 'spark' / '*.parquet'))}"
    rows = int(output_of(duckdb_cli("-csv", "-noheader", "-c", written)))
    print(f"{ORDERS:,} orders: both wrote the same columns, types and {rows:,} rows")
    print_ratio(results, own, peer, TARGET_RATIO)
