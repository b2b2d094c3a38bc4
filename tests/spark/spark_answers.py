"""A frame as plain JSON. The same code runs on PySpark and, as a model's script, on Lineal."""

import json
from pathlib import Path


def plain(value):
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        # PySpark loses a map's order on the way to Python.
        return sorted(([plain(key), plain(item)] for key, item in value.items()), key=repr)
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return str(value)


def answer(frame):
    return {
        "names": frame.columns,
        "types": [field.dataType.simpleString() for field in frame.schema.fields],
        "rows": plain(frame.collect()),
    }


def after_all(df, spark):
    """Each answer is written at once, so that a crash shows which query caused it."""
    with Path("answers.jsonl").open("w", buffering=1) as answers:
        for query in json.loads(Path("queries.json").read_text()):
            try:
                result = answer(spark.sql(query))
            except (EOFError, ConnectionError):
                # The engine has died, and the next query is not to blame.
                raise
            except Exception as error:
                result = {"error": str(error)}
            print(json.dumps(result), file=answers)
    return df
