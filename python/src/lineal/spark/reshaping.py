"""Operations that turn columns into rows."""

from collections.abc import Sequence
from typing import Any

from lineal.spark import names
from lineal.spark.column import Column, call, select_item, to_columns
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import AnalysisException
from lineal.spark.sql_text import cast, literal
from lineal.spark.types import NullType, NumericType, StringType

_STATISTICS = {"count": "count", "mean": "avg", "stddev": "stddev", "min": "min", "max": "max"}


def unpivot(source: DataFrame, ids: Any, values: Any, name_column: str, value_column: str) -> DataFrame:
    kept = to_columns([ids])
    if values is None:
        taken = {names.position(source._frame, column._sql) for column in kept}
        melted = [Column(field.ref) for at, field in enumerate(source._frame.fields) if at not in taken]
    else:
        melted = to_columns([values])
    if not melted:
        raise AnalysisException("`unpivot` needs at least one column of values")

    both = source.select(*kept, *melted)
    first_value = len(both.columns) - len(source.select(melted).columns)
    id_fields, fields = both._frame.fields[:first_value], both._frame.fields[first_value:]
    # An array finds the common type, but it would also make text of numbers, which `unpivot` does not.
    if len({isinstance(field.type, StringType) for field in fields if not isinstance(field.type, NullType)}) > 1:
        raise AnalysisException("the columns of values in `unpivot` have no type in common")
    common = both.select(call("array", *(Column(field.ref) for field in fields))).schema[0].dataType.elementType
    rows = [[literal(field.name), cast(field.ref, common)] for field in fields]
    return both._select([*(field.ref for field in id_fields), _stacked(rows, [name_column, value_column])])


def describe(source: DataFrame) -> DataFrame:
    fields = [field for field in source._frame.fields if isinstance(field.type, NumericType | StringType)]
    cells = [f"CAST(`{function}`({field.ref}) AS STRING)" for function in _STATISTICS.values() for field in fields]
    totals = source._select([*cells, "`count`(1)"])
    refs = iter(field.ref for field in totals._frame.fields)
    rows = [[literal(label), *(next(refs) for _ in fields)] for label in _STATISTICS]
    return totals._select([_stacked(rows, ["summary", *(field.name for field in fields)])])


def _stacked(rows: Sequence[Sequence[str]], labels: Sequence[str]) -> str:
    return select_item(call("stack", len(rows), *(Column(cell) for row in rows for cell in row)).alias(*labels))
