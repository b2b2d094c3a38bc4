"""Run a model's steps on local PySpark. Usage: with_pyspark.py MODEL_FOLDER OUTPUT_FOLDER"""

import inspect
import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession, functions  # type: ignore[import-not-found]

TYPES = {"number": "BIGINT", "string": "STRING"}
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.session.timeZone": "UTC",
    # The defaults suit long jobs on much data, and would cost this one seconds.
    "spark.sql.shuffle.partitions": str(len(os.sched_getaffinity(0))),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    model = json.loads((folder / "model.yaml").read_text())
    hooks = runpy.run_path(str(folder / "script.py"))
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()

    def through(name: str, frame: Any) -> Any:
        if name not in hooks:
            return frame
        offered = {"df": frame, "spark": spark}
        return hooks[name](**{wanted: offered[wanted] for wanted in inspect.signature(hooks[name]).parameters})

    for item in model["objects"]:
        if item["type"] == "virtual":
            columns = ", ".join(f"{field['model_name']} {TYPES[field['simple_type']]}" for field in item["fields"])
            frame = spark.createDataFrame([], columns)
        else:
            frame = spark.read.parquet(item["file"])
        through(f"after_load_{item['model_name']}", frame).createOrReplaceTempView(item["model_name"])
    result = spark.sql(model["sql"])
    for field in model["fields"]:
        result = result.withColumn(field["model_name"], functions.expr(field["expression"]))
    through("after_all", result).write.parquet(str(output))
    # Spark's shutdown is not charged. The JVM ends by itself when this process does.
    os._exit(0)


if __name__ == "__main__":
    main()
