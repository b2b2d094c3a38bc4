"""Real PySpark's answers. It runs as a program, so that its time zone and its JVM stay out of pytest's process."""

import contextlib
import copy
import io
import json
import os
import runpy
import subprocess
import sys
import tempfile
import traceback
from datetime import UTC, datetime
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from spark_answers import answer
from spark_corpus import OVER_SAMPLES, WHOLE
from spark_inputs import HOOK_MODEL, SQL_MODEL

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -Duser.language=en -Duser.country=US -Dfile.encoding=UTF-8"
    " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    # Lineal has one kind of timestamp.
    "spark.sql.parquet.inferTimestampNTZ.enabled": "false",
    # On a dozen rows these cost more than they save.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}
SIMPLE_TYPES = {"string": "string", "float": "double", "number": "bigint", "date": "timestamp", "bool": "boolean"}
KEEP_ORDER = {"Project", "Filter", "GlobalLimit", "LocalLimit", "Offset", "SubqueryAlias", "WithCTE"}
BATCH = 40


def is_sorted(frame) -> bool:
    plan = frame._jdf.queryExecution().analyzed()
    while plan.nodeName() in KEEP_ORDER:
        plan = plan.children().last()
    return plan.nodeName() == "Sort"


def attempt(action):
    try:
        return action()
    except (PySparkException, Py4JJavaError) as error:
        return {"error": " ".join(str(error).split())[:200]}


def load(spark, model) -> dict:
    def frame(source):
        if source["type"] == "file":
            return spark.read.parquet(source["file"])
        columns = [f"{field['model_name']} {SIMPLE_TYPES[field['simple_type']]}" for field in source["fields"]]
        return spark.createDataFrame([], ", ".join(columns))

    return {source["model_name"]: frame(source) for source in model["objects"]}


def query(spark, text: str) -> dict:
    frame = spark.sql(text)
    return answer(frame) | {"sorted": is_sorted(frame)}


def expressions(spark, template: str, texts: list[str]) -> list[dict]:
    """One select for them all, halved until those that raise stand alone."""
    result = attempt(lambda: query(spark, template.format(", ".join(texts))))
    if len(texts) == 1:
        return [result]
    if "error" in result:
        half = len(texts) // 2
        return expressions(spark, template, texts[:half]) + expressions(spark, template, texts[half:])
    keys = [0] if template == OVER_SAMPLES else []
    assert len(result["names"]) == len(keys) + len(texts), f"each of these must be one column: {texts}"
    return [columns_of(result, [*keys, len(keys) + at]) for at in range(len(texts))]


def columns_of(result: dict, positions: list[int]) -> dict:
    def pick(items):
        return [items[at] for at in positions]

    return result | {
        "names": pick(result["names"]),
        "types": pick(result["types"]),
        "rows": [*map(pick, result["rows"])],
    }


def sql_answers(spark, questions: list[list[str]]) -> list[dict]:
    for name, frame in load(spark, SQL_MODEL).items():
        frame.createOrReplaceTempView(name)
    answers, batches = {}, {}
    for template, text in questions:
        if template == WHOLE:
            answers[template, text] = attempt(lambda text=text: query(spark, text))
        # Planning alone finds most errors, and far sooner than halving does.
        elif isinstance(planned := attempt(lambda sql=template.format(text): spark.sql(sql)), dict):  # noqa: B008
            answers[template, text] = planned
        else:
            batches.setdefault(template, []).append(text)
    for template, texts in batches.items():
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            for text, result in zip(batch, expressions(spark, template, batch), strict=True):
                answers[template, text] = result
    return [answers[template, text] for template, text in questions]


class Storage:
    def __init__(self, spark):
        self.spark = spark
        self.objects = {}

    def save(self, name, data):
        if isinstance(data, DataFrame):
            path = tempfile.mkdtemp(dir=".")
            data.write.parquet(path, mode="overwrite")
            kind, value = "parquet", path
        else:
            kind, value = "json", json.loads(json.dumps(data))
        now = datetime.now(UTC).replace(tzinfo=None)
        self.objects[name] = SimpleNamespace(name=name, type=kind, last_modified=now), value

    def read(self, name):
        meta, value = self.objects[name]
        return self.spark.read.parquet(value) if meta.type == "parquet" else copy.deepcopy(value)

    def get_meta(self, name):
        return self.objects[name][0] if name in self.objects else None

    def delete(self, name):
        self.objects.pop(name, None)


def run_model(spark, script: str, frames: dict) -> dict:
    app = SimpleNamespace(storage=Storage(spark), vault={}, run_mode="full", is_preview=False)
    hooks = runpy.run_path(script)

    def call(name, df=None):
        if name not in hooks:
            return df
        offered = {"df": df, "spark": spark, "app": app}
        return hooks[name](**{key: offered[key] for key in signature(hooks[name]).parameters if key in offered})

    call("before_all")
    loaded = {name: call(f"after_load_{name}", frame) for name, frame in frames.items()}
    for name, frame in loaded.items():
        frame.createOrReplaceTempView(name)
    result = call("after_all", spark.sql(HOOK_MODEL["sql"]))
    return answer(result) | {"sorted": is_sorted(result)}


def hook_answers(spark, scripts: list[str]) -> list[dict]:
    frames = load(spark, HOOK_MODEL)
    answers = []
    for script in scripts:
        for view in spark._jsparkSession.sessionState().catalog().getTempViewNames().mkString(" ").split():
            spark.catalog.dropTempView(view)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                result = run_model(spark, script, frames)
            except Exception:
                result = {"error": traceback.format_exc()[:3000]}
        spark.catalog.clearCache()
        answers.append(result | {"printed": printed.getvalue()})
    return answers


class Oracle:
    """Starts at once, so that Lineal can work meanwhile. `folder` holds the inputs."""

    def __init__(self, folder: Path, questions: list[tuple[str, str]], scripts: list[Path]):
        self.folder, self.questions, self.scripts = folder, questions, scripts
        (folder / "asked.json").write_text(json.dumps({"sql": questions, "hooks": [*map(str, scripts)]}))
        env = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "PYSPARK_"))}
        env |= {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        with (folder / "spark.log").open("w") as log:
            self.process = subprocess.Popen([sys.executable, __file__], cwd=folder, env=env, stdout=log, stderr=log)

    def answers(self) -> dict:
        """By question, and by script."""
        if self.process.wait(timeout=1200) != 0:
            raise RuntimeError("PySpark failed:\n" + (self.folder / "spark.log").read_text()[-4000:])
        answers = json.loads((self.folder / "answered.json").read_text())
        return dict(zip([*self.questions, *self.scripts], answers, strict=True))

    def close(self) -> None:
        """The JVM ends with its Python."""
        self.process.kill()
        self.process.wait()


def main() -> None:
    asked = json.loads(Path("asked.json").read_text())
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    answers = sql_answers(spark, asked["sql"]) + hook_answers(spark, asked["hooks"])
    Path("answered.json").write_text(json.dumps(answers))
    spark.stop()


if __name__ == "__main__":
    main()
