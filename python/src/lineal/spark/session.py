"""The `spark` that hooks are given. A process has only one."""

from __future__ import annotations

from typing import Any

from lineal.spark import VERSION, engine
from lineal.spark.catalog import Catalog
from lineal.spark.conf import RuntimeConfig
from lineal.spark.context import SparkContext
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import Partial
from lineal.spark.reader import DataFrameReader
from lineal.spark.sql_text import whole_number
from lineal.spark.types import DataType


class Builder(Partial):
    def config(self, key: str | None = None, value: Any = None, *, map: dict[str, Any] | None = None) -> Builder:
        for name, setting in (map or {}).items() if key is None else [(key, value)]:
            SparkSession.conf.set(name, setting)
        return self

    def appName(self, name: str) -> Builder:
        return self.config("spark.app.name", name)

    def master(self, master: str) -> Builder:
        return self.config("spark.master", master)

    def getOrCreate(self) -> SparkSession:
        return _SESSION


class SparkSession(Partial):
    version = VERSION
    builder = Builder()
    catalog = Catalog()
    conf = RuntimeConfig()
    sparkContext = SparkContext()

    @classmethod
    def active(cls) -> SparkSession:
        return _SESSION

    getActiveSession = active

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader()

    @property
    def udf(self) -> Any:
        from lineal.spark.udf import UDFRegistration

        return UDFRegistration()

    def createDataFrame(
        self,
        data: Any,
        schema: DataType | str | list[str] | tuple[str, ...] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        from lineal.spark.creation import create

        return create(data, schema, verifySchema)

    def sql(self, sqlQuery: str, args: dict[str, Any] | list[Any] | None = None, **kwargs: Any) -> DataFrame:
        """`args` has the values of `:name` or of `?`. `kwargs` has those of `{name}`, which may be DataFrames."""
        from lineal.spark.parameters import substituted

        return DataFrame(engine.plan(substituted(sqlQuery, args, kwargs)))

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        bounds = (0, start, step) if end is None else (start, end, step)
        return self.sql(f"SELECT * FROM range({', '.join(whole_number(each, 'a bound') for each in bounds)})")

    def stop(self) -> None:
        """The session lasts as long as the run."""

    def __enter__(self) -> SparkSession:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


_SESSION = SparkSession()
