"""Python values to Arrow IPC and back. Only this module needs pyarrow, so it is imported when rows first move."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]

from lineal.spark import types
from lineal.spark.coercion import coercion
from lineal.spark.errors import unsupported
from lineal.spark.row import named_row
from lineal.spark.sql_text import in_utc

_PLAIN = {
    types.NullType: pa.null(),
    types.BooleanType: pa.bool_(),
    types.ByteType: pa.int8(),
    types.ShortType: pa.int16(),
    types.IntegerType: pa.int32(),
    types.LongType: pa.int64(),
    types.FloatType: pa.float32(),
    types.DoubleType: pa.float64(),
    types.StringType: pa.string(),
    types.BinaryType: pa.binary(),
    types.DateType: pa.date32(),
    types.TimestampType: pa.timestamp("us"),
    types.DayTimeIntervalType: pa.duration("us"),
}


def arrow_type(kind: types.DataType) -> Any:
    match kind:
        case types.DecimalType():
            return pa.decimal128(kind.precision, kind.scale)
        case types.ArrayType():
            return pa.list_(arrow_type(kind.elementType))
        case types.MapType():
            return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
        case types.StructType():
            return pa.struct([(field.name, arrow_type(field.dataType)) for field in kind])
    if type(kind) not in _PLAIN:
        raise unsupported(f"a Python value of the type {kind.simpleString()}")
    return _PLAIN[type(kind)]


def to_array(values: Iterable[Any], kind: types.DataType) -> Any:
    return pa.array(list(map(coercion(kind), values)), arrow_type(kind))


def write_stream(arrays: Sequence[Any]) -> bytes:
    table = pa.Table.from_arrays(arrays, names=[str(position) for position in range(len(arrays))])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def read_stream(body: bytes) -> Any:
    return pa.ipc.open_stream(body).read_all()


def to_values(array: Any) -> list[Any]:
    """The values as PySpark gives them: a Row for a struct, a dict for a map, and a bytearray for bytes."""
    values: list[Any] = array.to_pylist()
    convert = _conversion(array.type)
    return values if convert is None else list(map(_or_same(convert), values))


def _conversion(kind: Any) -> Callable[[Any], Any] | None:
    if pa.types.is_struct(kind):
        names = [field.name for field in kind]
        fields = [_or_same(_conversion(field.type)) for field in kind]
        return lambda value: named_row(names, [f(item) for f, item in zip(fields, value.values(), strict=True)])
    if pa.types.is_map(kind):
        key, item = _or_same(_conversion(kind.key_type)), _or_same(_conversion(kind.item_type))
        return lambda entries: {key(k): item(v) for k, v in entries}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        element = _conversion(kind.value_type)
        return None if element is None else lambda items: list(map(_or_same(element), items))
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind):
        return bytearray
    if pa.types.is_timestamp(kind) and kind.tz is not None:
        return in_utc
    return None


def _or_same(convert: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    return lambda value: value if value is None or convert is None else convert(value)
