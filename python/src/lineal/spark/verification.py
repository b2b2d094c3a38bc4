"""The check of Python rows against a schema that was given to `createDataFrame`."""

from array import array
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from lineal.spark import types
from lineal.spark.coercion import struct_values
from lineal.spark.errors import PySparkTypeError, PySparkValueError

Check = Callable[[Any], None]

# A string column takes any value.
_ACCEPTED: dict[type, tuple[type, ...]] = {
    **dict.fromkeys(types.INTEGER_BITS, (int,)),
    types.NullType: (),
    types.BooleanType: (bool,),
    types.FloatType: (float,),
    types.DoubleType: (float,),
    types.DecimalType: (Decimal,),
    types.BinaryType: (bytes, bytearray),
    types.DateType: (date, datetime),
    types.TimestampType: (datetime,),
    types.DayTimeIntervalType: (timedelta,),
    types.ArrayType: (list, tuple, array),
    types.MapType: (dict,),
}


def verifier(kind: types.DataType, place: str = "a row", nullable: bool = True) -> Check:
    accepted = _ACCEPTED.get(type(kind))
    check_content = _content_check(kind, place)

    def check(value: Any) -> None:
        if value is None:
            if not nullable:
                raise PySparkValueError(f"{place} is not nullable, but is None")
        elif accepted is not None and type(value) not in accepted:
            raise PySparkTypeError(f"{place}: {kind!r} cannot accept {value!r} of type {type(value).__name__}")
        elif check_content is not None:
            check_content(value)

    return check


def _content_check(kind: types.DataType, place: str) -> Check | None:
    if isinstance(kind, types.IntegralType):
        limit = 1 << (types.INTEGER_BITS[type(kind)] - 1)

        def check_range(value: int) -> None:
            if not -limit <= value < limit:
                raise PySparkValueError(f"{place}: {value} is out of the range of {kind!r}")

        return check_range

    if isinstance(kind, types.ArrayType):
        check_element = verifier(kind.elementType, f"an element of {place}", kind.containsNull)

        def check_elements(value: list[Any]) -> None:
            for element in value:
                check_element(element)

        return check_elements

    if isinstance(kind, types.MapType):
        check_key = verifier(kind.keyType, f"a key of {place}", nullable=False)
        check_value = verifier(kind.valueType, f"a value of {place}", kind.valueContainsNull)

        def check_entries(value: dict[Any, Any]) -> None:
            for key, item in value.items():
                check_key(key)
                check_value(item)

        return check_entries

    if isinstance(kind, types.StructType):
        names = kind.names
        checks = [verifier(field.dataType, f"the field `{field.name}`", field.nullable) for field in kind]

        def check_fields(value: Any) -> None:
            for check, item in zip(checks, struct_values(value, names), strict=True):
                check(item)

        return check_fields

    return None
