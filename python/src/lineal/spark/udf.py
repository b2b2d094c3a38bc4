"""Python functions that the engine calls back, a batch of rows at a time."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from itertools import count
from typing import Any

from lineal.spark import engine
from lineal.spark.column import Column, ColumnOrName, call, to_column
from lineal.spark.errors import Partial, PySparkTypeError, PySparkValueError, unsupported, wrong_type
from lineal.spark.freezing import freeze
from lineal.spark.sql_text import type_text
from lineal.spark.types import DataType, StringType, StructType, type_from_json

_numbers = count()
_applied: dict[int, tuple[UserDefinedFunction, Callable[..., Any]]] = {}


class UserDefinedFunction:
    def __init__(self, func: Callable[..., Any], returnType: DataType | str, name: str | None = None) -> None:
        if not callable(func):
            raise wrong_type("a UDF", "callable", func)
        if not isinstance(returnType, DataType | str):
            raise wrong_type("the type of a UDF", "a DataType or its name", returnType)
        self.func = func
        self.__name__: str = name or getattr(func, "__name__", None) or type(func).__name__
        self.__doc__ = func.__doc__
        self._declared = returnType

    @cached_property
    def returnType(self) -> DataType:
        return engine.parse_type(self._declared)

    @cached_property
    def _number(self) -> int:
        number = next(_numbers)
        _applied[number] = self, freeze(self.func)
        return number

    def __call__(self, *cols: ColumnOrName) -> Column:
        return call("#udf", self._number, self.__name__, type_text(self.returnType), *map(to_column, cols))

    def asNondeterministic(self) -> UserDefinedFunction:
        """The engine assumes of no UDF that it gives the same result twice."""
        return self

    def _evaluate(self, function: Callable[..., Any], arguments: list[Any], rows: int, kind: DataType) -> Any:
        from lineal.spark import arrow

        records = zip(*map(arrow.to_values, arguments), strict=True) if arguments else [()] * rows
        # A list, since in a generator the function's StopIteration would lose its traceback.
        return arrow.to_array([function(*record) for record in records], kind)


class _SeriesFunction(UserDefinedFunction):
    def _evaluate(self, function: Callable[..., Any], arguments: list[Any], rows: int, kind: DataType) -> Any:
        import pyarrow as pa  # type: ignore[import-untyped]

        from lineal.spark import arrow

        if isinstance(kind, StructType) or any(pa.types.is_struct(each.type) for each in arguments):
            raise unsupported("a struct in a `pandas_udf`")
        options = {"coerce_temporal_nanoseconds": True, "maps_as_pydicts": "lossy"}
        result = function(*(each.to_pandas(**options).copy() for each in arguments))
        if not isinstance(result, import_module("pandas").Series):
            raise wrong_type("the result of a `pandas_udf`", "a Series", result)
        if len(result) != rows:
            raise PySparkValueError(f"a `pandas_udf` was given {rows} rows, but returned {len(result)}")
        return pa.Array.from_pandas(result, type=arrow.arrow_type(kind), safe=False)


def udf(f: Any = None, returnType: DataType | str | None = None, *, useArrow: bool | None = None) -> Any:
    """Also a decorator, bare or with the type."""
    if useArrow:
        raise unsupported("`useArrow`, which converts results by other rules,")
    if f is None or isinstance(f, DataType | str):
        return partial(udf, returnType=returnType if f is None else f)
    return UserDefinedFunction(f, StringType() if returnType is None else returnType)


class PandasUDFType:
    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER = 200, 201, 202, 204


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """Only the kind that makes a Series of Series."""
    if f is None or isinstance(f, DataType | str):
        if isinstance(returnType, int):
            returnType, functionType = None, returnType
        return partial(pandas_udf, returnType=returnType if f is None else f, functionType=functionType)
    function = _SeriesFunction(f, returnType)
    signature = inspect.signature(f)
    hint = signature.return_annotation
    hinted_series = hint is signature.empty or str(getattr(hint, "__name__", hint)).split(".")[-1] == "Series"
    if functionType not in (None, PandasUDFType.SCALAR) or not hinted_series or not signature.parameters:
        raise unsupported("a `pandas_udf` other than from Series to a Series")
    return function


class UDFRegistration(Partial):
    def register(self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None) -> Any:
        if not isinstance(f, UserDefinedFunction):
            function = UserDefinedFunction(f, StringType() if returnType is None else returnType, name)
        elif returnType is None:
            function = type(f)(f.func, f.returnType, name)
        else:
            raise PySparkTypeError("a UDF has its type already, so `register` takes none")
        engine.request("function", name=name, udf=function._number, type=type_text(function.returnType))
        return f if isinstance(f, UserDefinedFunction) else function


def evaluate(number: int, body: bytes, rows: int, type_json: Any) -> bytes:
    from lineal.spark import arrow

    declared, function = _applied[number]
    arguments = arrow.read_stream(body).columns if body else []
    return arrow.write_stream([declared._evaluate(function, arguments, rows, type_from_json(type_json))])


def name_of(number: int) -> str:
    return _applied[number][0].__name__
