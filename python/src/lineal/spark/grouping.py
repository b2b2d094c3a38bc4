"""Aggregates over groups, and pivots."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lineal.spark import jvm, sql_text
from lineal.spark.column import Column, Pick, Star, call, operand, select_item, to_column
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import AnalysisException, Partial, PySparkTypeError, unsupported
from lineal.spark.types import BooleanType, NumericType

_SYNONYMS = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}
_MOST_PIVOT_VALUES = 10_000


def _of_numbers(function: str) -> Callable[..., DataFrame]:
    def method(self: GroupedData, *cols: str) -> DataFrame:
        return self._aggregate([call(function, column) for column in self._numbers(cols)])

    return method


class GroupedData(Partial):
    def __init__(self, source: DataFrame, keys: Sequence[Column], sets: str = "") -> None:
        self._source = source
        self._keys = [each for key in keys for each in _expanded(source, key)]
        self._sets = sets

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            return self._aggregate([self._named(name, exprs[0][name]) for name in jvm.map_order(exprs[0])])
        columns = [each for each in exprs if isinstance(each, Column)]
        if not columns or len(columns) < len(exprs):
            raise PySparkTypeError("`agg` takes either Columns or one dict")
        return self._aggregate(columns)

    def count(self) -> DataFrame:
        return self._aggregate([call("count", 1).alias("count")])

    sum, min, max = _of_numbers("sum"), _of_numbers("min"), _of_numbers("max")
    avg = mean = _of_numbers("avg")

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> GroupedData:
        if self._sets or isinstance(self, _Pivoted):
            raise unsupported("a pivot after anything but `groupBy`")
        return _Pivoted(self._source, self._keys, pivot_col, values)

    def _named(self, name: str, function: str) -> Column:
        function = _SYNONYMS.get(function.lower(), function)
        return call("count", 1) if (function, name) == ("count", "*") else call(function, to_column(name))

    def _numbers(self, names: Sequence[str]) -> list[Column]:
        if not names:
            return [Column(field.ref) for field in self._source._frame.fields if isinstance(field.type, NumericType)]
        for field in self._source.select(*names).schema:
            if not isinstance(field.dataType, NumericType):
                raise AnalysisException(f"`{field.name}` is not a numeric column")
        return [to_column(name) for name in names]

    def _aggregate(self, aggregates: Sequence[Column]) -> DataFrame:
        items = map(select_item, [*self._keys, *aggregates])
        if self._sets:
            return self._source._select(items, f"GROUP BY {self._sets}({', '.join(key._sql for key in self._keys)})")
        # By position, since a key's text may hold an alias or a random value.
        positions = ", ".join(str(at + 1) for at in range(len(self._keys)))
        return self._source._select(items, positions and f"GROUP BY {positions}")


class _Pivoted(GroupedData):
    def __init__(self, source: DataFrame, keys: Sequence[Column], name: str, values: Sequence[Any] | None) -> None:
        super().__init__(source, keys)
        self._column = to_column(name)
        self._type = source.select(self._column).schema.fields[0].dataType
        self._values = self._distinct_values() if values is None else list(values)
        self._given = values is not None

    def _distinct_values(self) -> list[Any]:
        distinct = self._source.select(self._column.alias("value")).distinct().orderBy("value")
        rows = distinct.take(_MOST_PIVOT_VALUES + 1)
        if len(rows) > _MOST_PIVOT_VALUES:
            raise AnalysisException(f"the pivot column has more than {_MOST_PIVOT_VALUES} values")
        return [row[0] for row in rows]

    def _labels(self) -> list[str]:
        if all(value is None or type(value) in (str, int) for value in self._values):
            labels = self._values
        else:
            # A value that was given is named as it was written, and one that was found as its column prints it.
            texts = [f"CAST({each} AS STRING)" for each in map(operand if self._given else self._typed, self._values)]
            labels = list(self._source.sparkSession.sql(f"SELECT {', '.join(texts)}").collect()[0])
        return ["null" if label is None else str(label) for label in labels]

    def _typed(self, value: Any) -> str:
        return sql_text.cast(operand(value), self._type)

    def _aggregate(self, aggregates: Sequence[Column]) -> DataFrame:
        plain = super()._aggregate(aggregates).schema.fields[len(self._keys) :]
        # Spark has two ways to pivot. For these types, a cell without rows is null, even of a count. For any others,
        # such a cell is the aggregate of no rows, and `first` and `last` skip nulls.
        in_two_steps = all(isinstance(field.dataType, NumericType | BooleanType) for field in plain)
        cells = []
        for value, label in zip(self._values, self._labels(), strict=True):
            chosen = self._column.eqNullSafe(Column(self._typed(value)))
            for aggregate, field in zip(aggregates, plain, strict=True):
                text = aggregate._skipping_nulls if isinstance(aggregate, Pick) and not in_two_steps else aggregate._sql
                cell = call("#only", chosen, Column(text))
                if in_two_steps:
                    cell = Column(
                        f"(CASE WHEN {call('#only', chosen, call('count', 1))._sql} > 0 THEN {cell._sql} END)"
                    )
                cells.append(cell.alias(label if len(aggregates) == 1 else f"{label}_{field.name}"))
        return super()._aggregate(cells)


def _expanded(source: DataFrame, key: Column) -> list[Column]:
    if not isinstance(key, Star):
        return [key]
    if key._sql not in ("*", source["*"]._sql):
        raise unsupported("grouping by a part of the columns with `*`")
    return [Column(field.ref) for field in source._frame.fields]
