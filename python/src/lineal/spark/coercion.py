"""What Spark makes of a Python value that is to have a given type. One of another type mostly becomes null."""

from array import array
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from typing import Any

from lineal.spark import jvm, types
from lineal.spark.errors import PySparkTypeError, PySparkValueError, unsupported
from lineal.spark.row import Row
from lineal.spark.sql_text import in_utc

Coercion = Callable[[Any], Any]

_SCALARS = (bool, int, float, str, bytes, bytearray, Decimal, date, datetime, timedelta)
_KNOWN = (*_SCALARS, list, tuple, dict, set, frozenset, array)


def coercion(kind: types.DataType) -> Coercion:
    """A function from any value to one that pyarrow takes for the type."""
    convert = _of_present(kind)
    is_struct = isinstance(kind, types.StructType)

    def coerce(value: Any) -> Any:
        if value is None:
            return None
        if type(value) not in _SCALARS and not is_struct and _is_foreign(value):
            raise _refusal(value, kind)
        return convert(value)

    return coerce


def struct_values(value: Any, names: Sequence[str]) -> Sequence[Any]:
    """A dict or an object gives its values by name, and a tuple or even a Row by position."""
    if isinstance(value, tuple | list):
        if len(value) != len(names):
            raise PySparkValueError(f"a row has {len(value)} values, but the schema has {len(names)} fields")
        return value
    if not isinstance(value, dict) and not hasattr(value, "__dict__"):
        raise PySparkTypeError(f"a value of type {type(value).__name__} cannot be a row or a struct")
    named = value if isinstance(value, dict) else vars(value)
    return [named.get(name) for name in names]


def _is_foreign(value: Any) -> bool:
    """Spark cannot carry these out of Python, so it fails rather than make them null."""
    return not isinstance(value, _KNOWN) or isinstance(value, Row) or type(value).__module__ == "numpy"


def _refusal(value: Any, kind: types.DataType) -> PySparkTypeError:
    return PySparkTypeError(f"a value of type {type(value).__name__} cannot become {kind.simpleString()}")


def _of_present(kind: types.DataType) -> Coercion:
    match kind:
        case types.NullType():
            return lambda _: None
        case types.BooleanType():
            return lambda value: value if isinstance(value, bool) else None
        case types.IntegralType():
            return _integer(types.INTEGER_BITS[type(kind)])
        case types.FloatType() | types.DoubleType():
            return lambda value: value if isinstance(value, float) else None
        case types.DecimalType():
            return _decimal(kind)
        case types.StringType():
            return _text
        case types.BinaryType():
            return _bytes
        case types.DateType():
            return _only(date, kind, lambda value: value.date() if isinstance(value, datetime) else value)
        case types.TimestampType():
            return _only(datetime, kind, in_utc)
        case types.DayTimeIntervalType():
            return _only(timedelta, kind, lambda value: value)
        case types.ArrayType():
            item = coercion(kind.elementType)
            return lambda value: list(map(item, value)) if isinstance(value, _SEQUENCES) else None
        case types.MapType():
            key, item = coercion(kind.keyType), coercion(kind.valueType)
            return lambda value: [(key(k), item(v)) for k, v in value.items()] if isinstance(value, dict) else None
        case types.StructType():
            names, fields = kind.names, [coercion(field.dataType) for field in kind]
            return lambda value: tuple(f(item) for f, item in zip(fields, struct_values(value, names), strict=True))
    raise unsupported(f"a Python value of the type {kind.simpleString()}")


_SEQUENCES = (list, tuple, array, bytes, bytearray)


def _only(accepted: type, kind: types.DataType, convert: Coercion) -> Coercion:
    def coerce(value: Any) -> Any:
        if not isinstance(value, accepted):
            raise _refusal(value, kind)
        return convert(value)

    return coerce


def _integer(bits: int) -> Coercion:
    half = 1 << (bits - 1)

    def coerce(value: Any) -> int | None:
        if isinstance(value, bool) or not isinstance(value, int) or not -(2**63) <= value < 2**63:
            return None
        return (value + half) % (2 * half) - half

    return coerce


def _decimal(kind: types.DecimalType) -> Coercion:
    step, context = Decimal(1).scaleb(-kind.scale), Context(prec=kind.precision, rounding=ROUND_HALF_UP)

    def coerce(value: Any) -> Decimal | None:
        if not isinstance(value, Decimal):
            return None
        try:
            return value.quantize(step, context=context)
        except InvalidOperation:
            raise PySparkValueError(f"{value} does not fit {kind.simpleString()}") from None

    return coerce


def _bytes(value: Any) -> bytes | None:
    if isinstance(value, str):
        return value.encode()
    return bytes(value) if isinstance(value, bytes | bytearray) else None


def _text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case int() | Decimal():
            return str(value)
        case float():
            return jvm.double_text(value)
        case list():
            return f"[{', '.join(map(_text, value))}]"
        case dict() if len(value) <= 1:
            return "{" + "".join(f"{_text(key)}={_text(item)}" for key, item in value.items()) + "}"
    # Spark would give the description of a Java object, such as its address.
    raise unsupported(f"a value of type {type(value).__name__} in a string column")
