"""The schema that `createDataFrame` finds for Python rows."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

from lineal.spark import types
from lineal.spark.errors import PySparkTypeError, PySparkValueError
from lineal.spark.row import Row, field_names
from lineal.spark.types import ArrayType, AtomicType, DataType, MapType, StringType, StructField, StructType

_NULL = types.NullType()
_SCALARS: dict[type, DataType] = {
    type(None): _NULL,
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: StringType(),
    bytes: types.BinaryType(),
    bytearray: types.BinaryType(),
    Decimal: types.DecimalType(38, 18),
    date: types.DateType(),
    datetime: types.TimestampType(),
    timedelta: types.DayTimeIntervalType(),
}


def infer_schema(rows: Sequence[Any], names: Sequence[str] = ()) -> StructType:
    """`names` serves the rows that have none of their own."""
    if not rows:
        raise PySparkValueError("a schema cannot be inferred from no rows; give one with types")
    schema = StructType()
    seen = set()
    for row in rows:
        items = _items(row, names)
        # Most rows are flat, and like an earlier one.
        shape = tuple((name, type(value)) for name, value in items)
        if shape not in seen:
            schema = _merge_structs(schema, _struct(items))
            if all(kind in _SCALARS for _, kind in shape):
                seen.add(shape)
    for field in schema:
        if _is_undetermined(field.dataType):
            raise PySparkValueError(f"the type of `{field.name}` cannot be inferred from nulls; give a schema")
    return schema


def _items(row: Any, names: Sequence[str] = ()) -> list[tuple[str, Any]]:
    if isinstance(row, tuple | list):
        own = field_names(row) if isinstance(row, Row) else getattr(row, "_fields", None)
        labels = own or [*names, *(f"_{index + 1}" for index in range(len(names), len(row)))]
        return list(zip(labels, row, strict=False))
    if isinstance(row, dict):
        return sorted(row.items())
    if hasattr(row, "__dict__") and not isinstance(row, tuple(_SCALARS)):
        return sorted(vars(row).items())
    raise PySparkTypeError(f"a schema cannot be inferred from a value of type {type(row).__name__}")


def _struct(items: Iterable[tuple[str, Any]]) -> StructType:
    return StructType([StructField(name, _type_of(value, name)) for name, value in items])


def _type_of(value: Any, name: str) -> DataType:
    if type(value) in _SCALARS:
        return _SCALARS[type(value)]
    if isinstance(value, dict):
        # Only the first whole entry counts.
        key, item = next(((k, v) for k, v in value.items() if k is not None and v is not None), (None, None))
        return MapType(_type_of(key, name), _type_of(item, name))
    if isinstance(value, list):
        kinds = [_NULL, *(_type_of(item, name) for item in value)]
        return ArrayType(reduce(lambda first, second: _merge(first, second, name), kinds))
    if isinstance(value, tuple) or (hasattr(value, "__dict__") and not isinstance(value, tuple(_SCALARS))):
        return _struct(_items(value))
    raise PySparkTypeError(f"the type of `{name}` cannot be inferred from a value of type {type(value).__name__}")


def _merge(first: DataType, second: DataType, name: str) -> DataType:
    match first, second:
        case (types.NullType(), kind) | (kind, types.NullType()):
            return kind
        case (AtomicType(), StringType()) | (StringType(), AtomicType()):
            return StringType()
        case StructType() as left, StructType() as right:
            return _merge_structs(left, right)
        case ArrayType(elementType=one), ArrayType(elementType=other):
            return ArrayType(_merge(one, other, name))
        case MapType(keyType=key, valueType=one), MapType(keyType=other_key, valueType=other):
            return MapType(_merge(key, other_key, name), _merge(one, other, name))
    if type(first) is not type(second):
        raise PySparkTypeError(f"`{name}` has values of both {first!r} and {second!r}, which cannot be merged")
    return first


def _merge_structs(first: StructType, second: StructType) -> StructType:
    if first.names == second.names:
        others = [field.dataType for field in second]
    else:
        by_name = {field.name: field.dataType for field in second}
        others = [by_name.get(name, _NULL) for name in first.names]
    merged = [
        StructField(field.name, _merge(field.dataType, other, field.name))
        for field, other in zip(first, others, strict=True)
    ]
    known = set(first.names)
    return StructType(merged + [field for field in second if field.name not in known])


def _is_undetermined(kind: DataType) -> bool:
    match kind:
        case StructType():
            return any(_is_undetermined(field.dataType) for field in kind)
        case ArrayType():
            return _is_undetermined(kind.elementType)
        case MapType():
            return _is_undetermined(kind.keyType) or _is_undetermined(kind.valueType)
    return isinstance(kind, types.NullType)
