"""`spark.conf`. Tuning is kept but has no effect, and a setting that could change an answer is refused."""

from typing import Any

from lineal.spark.errors import Partial, SparkRuntimeException, unsupported

# What the engine always does, by each of its spellings.
_FIXED = {
    "spark.sql.ansi.enabled": ["false"],
    "spark.sql.caseSensitive": ["false"],
    "spark.sql.crossJoin.enabled": ["true"],
    "spark.sql.execution.arrow.enabled": ["false"],
    "spark.sql.execution.arrow.pyspark.enabled": ["false"],
    "spark.sql.legacy.timeParserPolicy": ["EXCEPTION", "CORRECTED"],
    "spark.sql.session.timeZone": ["UTC", "Etc/UTC", "GMT", "Z", "+00:00"],
}

_TUNING = """
    app. cleaner. cores. default.parallelism driver.bindAddress driver.cores driver.host driver.maxResultSize
    driver.memory dynamicAllocation. eventLog. executor.cores executor.instances executor.memory
    executor.heartbeatInterval io. kryo local.dir log. master memory. network. rdd. rpc. scheduler. serializer
    shuffle. speculation task. ui. sql.adaptive. sql.autoBroadcastJoinThreshold sql.broadcastTimeout sql.cbo.
    sql.codegen. sql.debug. sql.execution.arrow.maxRecordsPerBatch sql.files.maxPartitionBytes
    sql.files.openCostInBytes sql.inMemoryColumnarStorage. sql.join.preferSortMergeJoin sql.parquet.compression.codec
    sql.repl. sql.shuffle. sql.warehouse.dir
"""

_NO_DEFAULT: Any = object()


class RuntimeConfig(Partial):
    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def set(self, key: str, value: str | int | bool) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if key in _FIXED:
            if text.lower() not in map(str.lower, _FIXED[key]):
                raise unsupported(f"`{key}` other than {_FIXED[key][0]}")
        elif key.startswith("spark.") and not key.removeprefix("spark.").startswith(tuple(_TUNING.split())):
            raise unsupported(f"the setting `{key}`")
        self._values[key] = text

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        if key in self._values:
            return self._values[key]
        if key in _FIXED:
            return _FIXED[key][0]
        if default is _NO_DEFAULT:
            raise SparkRuntimeException(f"`{key}` is not set")
        return default

    def unset(self, key: str) -> None:
        self._values.pop(key, None)
