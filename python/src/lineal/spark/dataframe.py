"""A lazy table. Each operation has the engine plan a new frame from this one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from lineal.spark import combining, engine, jvm, names, sql_text
from lineal.spark.column import (
    Column,
    ColumnOrName,
    operand,
    parsed,
    select_item,
    sort_item,
    spread,
    to_column,
    to_columns,
)
from lineal.spark.errors import (
    IllegalArgumentException,
    PySparkAttributeError,
    PySparkValueError,
    SparkRuntimeException,
    TempTableAlreadyExistsException,
    unsupported,
    unsupported_attribute,
    wrong_type,
)
from lineal.spark.row import Row, named_row
from lineal.spark.sql_text import identifier, whole_number
from lineal.spark.types import StructField, StructType

if TYPE_CHECKING:
    from lineal.spark.grouping import GroupedData
    from lineal.spark.missing import DataFrameNaFunctions
    from lineal.spark.session import SparkSession

# Spark's other members. Any name outside these is taken for a column's.
_UNSUPPORTED = """
    approxQuantile colRegex corr cov createGlobalTempView createOrReplaceGlobalTempView crosstab
    dropDuplicatesWithinWatermark foreach foreachPartition freqItems inputFiles isLocal is_cached mapInArrow
    mapInPandas observe pandas_api randomSplit rdd sameSemantics sample sampleBy semanticHash sortWithinPartitions
    sql_ctx stat storageLevel summary to toJSON withMetadata withWatermark write writeStream writeTo
"""

NO_VALUE: Any = object()


class DataFrame:
    isStreaming = False

    def __init__(self, frame: engine.Frame) -> None:
        self._frame = frame

    def _select(self, items: Iterable[str] = ("*",), clauses: str = "") -> DataFrame:
        return DataFrame(engine.plan(f"SELECT {', '.join(items)} FROM {self._frame.table} {clauses}".rstrip()))

    # Columns

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self._frame.fields]

    @property
    def schema(self) -> StructType:
        return StructType([StructField(field.name, field.type) for field in self._frame.fields])

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.type.simpleString()) for field in self._frame.fields]

    @property
    def sparkSession(self) -> SparkSession:
        from lineal.spark.session import SparkSession

        return SparkSession.active()

    @overload
    def __getitem__(self, item: str | int) -> Column: ...

    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> DataFrame: ...

    def __getitem__(self, item: object) -> Column | DataFrame:
        match item:
            case str():
                return names.resolve(self._frame, item)
            case int():
                return Column(self._frame.fields[item].ref)
            case Column():
                return self.filter(item)
            case list() | tuple():
                return self.select(*item)
        raise wrong_type("the index of a DataFrame", "a name, a position, a Column or a list", item)

    def __getattr__(self, name: str) -> Column:
        if name in _UNSUPPORTED.split():
            raise unsupported_attribute("DataFrame", name)
        if name == "_frame" or name not in self.columns:
            raise PySparkAttributeError(f"the DataFrame has no attribute or column {name!r}")
        return self[name]

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def select(self, *cols: Any) -> DataFrame:
        return self._select(map(select_item, to_columns(cols)))

    def selectExpr(self, *expr: str | list[str]) -> DataFrame:
        return self.select([parsed(text) for text in spread(expr)])

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: dict[str, Column]) -> DataFrame:
        pending: dict[str, str] = {}
        for name, column in colsMap.items():
            if not isinstance(column, Column):
                raise wrong_type(f"the value of the column {name!r}", "a Column", column)
            pending[name.lower()] = select_item(column.alias(name))
        names.refuse_duplicates(list(colsMap))
        items = [pending.get(field.name.lower(), field.ref) for field in self._frame.fields]
        present = {name.lower() for name in self.columns}
        return self._select([*items, *(item for name, item in pending.items() if name not in present)])

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        items = [
            f"{field.ref} AS {identifier(new)}" if names.same(field.name, existing) else field.ref
            for field in self._frame.fields
        ]
        return self._select(items)

    def withColumnsRenamed(self, colsMap: dict[str, str]) -> DataFrame:
        # Spark renames one after another, so a column may be renamed twice.
        result = self.columns
        for old in jvm.map_order(colsMap):
            result = [colsMap[old] if names.same(name, old) else name for name in result]
        names.refuse_duplicates(result)
        pairs = zip(self._frame.fields, result, strict=True)
        return self._select(each.ref if each.name == new else f"{each.ref} AS {identifier(new)}" for each, new in pairs)

    def toDF(self, *cols: str) -> DataFrame:
        fields = self._frame.fields
        if len(cols) != len(fields):
            raise IllegalArgumentException(f"{len(cols)} names were given for {len(fields)} columns")
        return self._select(f"{field.ref} AS {identifier(name)}" for field, name in zip(fields, cols, strict=True))

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        dropped: set[int | None] = set()
        for column in cols:
            if isinstance(column, str):
                dropped.update(at for at, name in enumerate(self.columns) if names.same(name, column))
            else:
                dropped.add(names.position(self._frame, operand(to_column(column))))
        return self._select(field.ref for at, field in enumerate(self._frame.fields) if at not in dropped)

    def alias(self, alias: str) -> DataFrame:
        return self._select(clauses=f"AS {identifier(alias)}")

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        result = func(self, *args, **kwargs)
        if not isinstance(result, DataFrame):
            raise wrong_type("the result of the function", "a DataFrame", result)
        return result

    # Rows

    def filter(self, condition: Column | str) -> DataFrame:
        test = parsed(condition) if isinstance(condition, str) else to_column(condition)
        return self._select(clauses=f"WHERE {operand(test)}")

    where = filter

    def distinct(self) -> DataFrame:
        return self._select(["DISTINCT *"])

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        if subset is None:
            return self.distinct()
        if not isinstance(subset, list | tuple):
            raise wrong_type("the subset", "a list of names", subset)
        keys = dict.fromkeys(field.ref for name in subset for field in names.fields_named(self._frame, name))
        window = f"PARTITION BY {', '.join(keys)}" if keys else ""
        numbered = self._select(["*", f"`#row_number`() OVER ({window}) AS `#duplicate`"])
        *fields, number = numbered._frame.fields
        return numbered._select((field.ref for field in fields), f"WHERE {number.ref} = 1")

    drop_duplicates = dropDuplicates

    def orderBy(self, *cols: Any, ascending: bool | int | Sequence[bool | int] = True) -> DataFrame:
        keys = to_columns(cols)
        if not keys:
            raise PySparkValueError("a sort needs at least one column")
        if not isinstance(ascending, int | list):
            raise wrong_type("`ascending`", "a bool or a list", ascending)
        directions = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        items = [sort_item(key if rising else key.desc()) for key, rising in zip(keys, directions, strict=False)]
        return self._select(clauses=f"ORDER BY {', '.join(items)}")

    sort = orderBy

    def limit(self, num: int) -> DataFrame:
        return self._select(clauses=f"LIMIT {whole_number(num, 'the limit')}")

    def offset(self, num: int) -> DataFrame:
        return self._select(clauses=f"OFFSET {whole_number(num, 'the offset')}")

    @property
    def na(self) -> DataFrameNaFunctions:
        from lineal.spark.missing import DataFrameNaFunctions

        return DataFrameNaFunctions(self)

    def fillna(self, value: Any, subset: str | Sequence[str] | None = None) -> DataFrame:
        return self.na.fill(value, subset)

    def dropna(
        self, how: str = "any", thresh: int | None = None, subset: str | Sequence[str] | None = None
    ) -> DataFrame:
        return self.na.drop(how, thresh, subset)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: str | Sequence[str] | None = None) -> DataFrame:
        return self.na.replace(to_replace, value, subset)

    # Two frames

    def join(self, other: DataFrame, on: Any = None, how: str | None = None) -> DataFrame:
        return DataFrame(combining.join(self._frame, _frame_of(other), on, how or "inner"))

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other, how="cross")

    def _combine(self, operator: str, other: DataFrame) -> DataFrame:
        return self._select(clauses=f"{operator} SELECT * FROM {_frame_of(other).table}")

    def union(self, other: DataFrame) -> DataFrame:
        return self._combine("UNION ALL", other)

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        return DataFrame(combining.union_by_name(self._frame, _frame_of(other), allowMissingColumns))

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT", other)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT ALL", other)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT", other)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT ALL", other)

    # Groups and shapes

    def _grouped(self, cols: Sequence[Any], sets: str = "") -> GroupedData:
        from lineal.spark.grouping import GroupedData

        return GroupedData(self, to_columns(cols), sets)

    def groupBy(self, *cols: Any) -> GroupedData:
        return self._grouped(cols)

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "ROLLUP")

    def cube(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "CUBE")

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> DataFrame:
        from lineal.spark.reshaping import unpivot

        return unpivot(self, ids, values, variableColumnName, valueColumnName)

    melt = unpivot

    def describe(self, *cols: str | list[str]) -> DataFrame:
        from lineal.spark.reshaping import describe

        return describe(self.select(*cols) if cols else self)

    # Placement, which is the engine's affair

    def cache(self) -> DataFrame:
        """Fixes random values and the results of UDFs. Any other frame gives the same rows each time anyway."""
        engine.request("cache", failure=SparkRuntimeException, frame=self._frame.id)
        return self

    def persist(self, storageLevel: object = None) -> DataFrame:
        return self.cache()

    def checkpoint(self, eager: bool = True) -> DataFrame:
        return self._select().cache()

    localCheckpoint = checkpoint

    def unpersist(self, blocking: bool = False) -> DataFrame:
        return self

    def repartition(self, numPartitions: int | ColumnOrName, *cols: ColumnOrName) -> DataFrame:
        return self

    repartitionByRange = repartition

    def coalesce(self, numPartitions: int) -> DataFrame:
        return self

    def hint(self, name: str, *parameters: object) -> DataFrame:
        return self

    # Views

    def createOrReplaceTempView(self, name: str) -> None:
        engine.request("view", name=names.view_name(name), frame=self._frame.id)

    registerTempTable = createOrReplaceTempView

    def createTempView(self, name: str) -> None:
        if any(names.same(view, names.view_name(name)) for view in engine.request("views").header["names"]):
            raise TempTableAlreadyExistsException(f"the temporary view `{name}` exists already")
        self.createOrReplaceTempView(name)

    # Actions

    def _values(self) -> list[list[Any]]:
        """Computes the frame, and gives a list for each column."""
        from lineal.spark import arrow

        if not self._frame.fields:
            raise unsupported("collecting a DataFrame without columns")
        columns: list[list[Any]] = [[] for _ in self._frame.fields]
        for body in engine.request("collect", failure=SparkRuntimeException, frame=self._frame.id).bodies:
            for column, array in zip(columns, arrow.read_stream(body).columns, strict=True):
                column += arrow.to_values(array)
        return columns

    def collect(self) -> list[Row]:
        columns = self.columns
        return [named_row(columns, values) for values in zip(*self._values(), strict=True)]

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """The rows are fetched whole, so that the loop over them may use `spark` too."""
        return iter(self.collect())

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def tail(self, num: int) -> list[Row]:
        if num < 0:
            raise IllegalArgumentException("the number of rows cannot be negative")
        return self.collect()[-num:] if num else []

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    @overload
    def head(self) -> Row | None: ...

    @overload
    def head(self, n: int) -> list[Row]: ...

    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self.take(n)

    def count(self) -> int:
        return int(self._select(["`count`(1)"]).collect()[0][0])

    def isEmpty(self) -> bool:
        return not self._select(["true"], "LIMIT 1").collect()

    def toPandas(self) -> Any:
        from lineal.spark.pandas_frames import to_pandas

        return to_pandas(self.schema, self._values())

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        from lineal.spark.display import table_text

        limit = min(max(int(whole_number(n, "the number of rows")), 0), 2**31 - 2)
        cells = [sql_text.call("toprettystring", [field.ref]) for field in self._frame.fields]
        rows = self._select(cells, f"LIMIT {limit + 1}").collect()
        print(table_text(self.columns, rows, limit, 20 if truncate is True else int(truncate), vertical))

    def printSchema(self, level: int | None = None) -> None:
        from lineal.spark.display import schema_text

        print(schema_text(self.schema, level))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Prints Lineal's plan, in any mode."""
        print(engine.request("explain", frame=self._frame.id).header["text"])


def _frame_of(other: DataFrame) -> engine.Frame:
    if not isinstance(other, DataFrame):
        raise wrong_type("the other side", "a DataFrame", other)
    return other._frame
