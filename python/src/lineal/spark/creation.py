"""`createDataFrame`: sends Python rows to the engine."""

import sys
from typing import Any

from lineal.spark import arrow, engine, pandas_frames
from lineal.spark.coercion import struct_values
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import PySparkTypeError, PySparkValueError, unsupported
from lineal.spark.inference import infer_schema
from lineal.spark.types import StructType
from lineal.spark.verification import verifier


def create(data: Any, schema: Any, verify: bool) -> DataFrame:
    rows, own_names = _rows(data)
    if schema is None or isinstance(schema, list | tuple):
        given = own_names if schema is None else list(schema)
        struct = infer_schema(rows, given)
        if len(given) > len(struct):
            raise PySparkValueError(f"{len(given)} names were given for {len(struct)} columns")
        names = given + struct.names[len(given) :]
    else:
        kind = engine.parse_type(schema)
        if isinstance(kind, StructType):
            struct = kind
        else:
            struct, rows = StructType().add("value", kind), [(row,) for row in rows]
        names = struct.names
        if verify:
            check = verifier(struct)
            for row in rows:
                check(row)
    if rows and not names:
        raise unsupported("a DataFrame with rows but no columns")

    keys = struct.names
    records = [struct_values(row, keys) for row in rows]
    arrays = [arrow.to_array((record[at] for record in records), field.dataType) for at, field in enumerate(struct)]
    return DataFrame(engine.new_frame("rows", arrow.write_stream(arrays), names=names))


def _rows(data: Any) -> tuple[list[Any], list[str]]:
    if isinstance(data, DataFrame):
        raise PySparkTypeError("the data is a DataFrame already")
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return pandas_frames.rows_of(data), [str(name) for name in data.columns]
    if type(data).__module__.partition(".")[0] in ("numpy", "polars", "pyarrow"):
        raise unsupported(f"`createDataFrame` from {type(data).__module__}.{type(data).__name__}")
    return list(data), []
