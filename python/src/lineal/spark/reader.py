"""`spark.read`. It reads only Parquet, since Lineal infers the types in CSV and JSON otherwise than Spark."""

from __future__ import annotations

import os
from typing import Any

from lineal.spark import engine, sql_text
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import Partial, unsupported


class DataFrameReader(Partial):
    def table(self, tableName: str) -> DataFrame:
        return DataFrame(engine.plan(f"SELECT * FROM {sql_text.path(tableName)}"))

    def parquet(self, *paths: str, **options: Any) -> DataFrame:
        if len(paths) != 1 or options:
            raise unsupported("reading Parquet with options, or from other than one path,")
        return DataFrame(engine.new_frame("file", path=os.fspath(paths[0]), format="parquet"))

    def format(self, source: str) -> DataFrameReader:
        if source.lower() != "parquet":
            raise unsupported(f"reading the format {source!r} in a script")
        return self

    def load(self, path: str, format: str = "parquet", **options: Any) -> DataFrame:
        return self.format(format).parquet(path, **options)
