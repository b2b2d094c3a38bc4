"""Names, values and types as Spark SQL. All of a script's text reaches the engine through these."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from lineal.spark.errors import AnalysisException, PySparkTypeError, PySparkValueError, wrong_type
from lineal.spark.types import ArrayType, DataType, MapType, StructType

_PART = r"`(?:[^`]|``)*`|[^.`]+"


def identifier(name: str) -> str:
    if not isinstance(name, str):
        raise wrong_type("a name", "a str", name)
    return "`" + name.replace("`", "``") + "`"


def name_parts(name: str) -> list[str]:
    """Dots separate the parts of a name, except between backticks."""
    if not isinstance(name, str):
        raise wrong_type("a name", "a str", name)
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*|", name):
        raise AnalysisException(f"the name {name!r} is malformed; a part with a dot in it goes between backticks")
    parts = re.findall(_PART, name) or [""]
    return [part[1:-1].replace("``", "`") if part.startswith("`") else part for part in parts]


def path(name: str) -> str:
    return ".".join(map(identifier, name_parts(name)))


def call(function: str, arguments: Iterable[str]) -> str:
    return f"{identifier(function)}({', '.join(arguments)})"


def whole_number(value: object, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, int):
        raise wrong_type(what, "an int", value)
    return f"{value:d}"


def in_utc(moment: datetime) -> datetime:
    """The session's zone is UTC, so a time without a zone is in it already."""
    return moment if moment.tzinfo is None else moment.astimezone(timezone.utc).replace(tzinfo=None)


def literal(value: Any) -> str:
    if type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind in "biufU":
        value = value.item()
    match value:
        case None:
            return "NULL"
        case bool():
            return "true" if value else "false"
        case str():
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"
        case int():
            if not -(2**63) <= value < 2**63:
                raise PySparkValueError(f"{value} is too large for a bigint")
            return f"{int(value)}" if -(2**31) <= value < 2**31 else f"{int(value)}L"
        case float() if math.isfinite(value):
            return f"{float(value)!r}D"
        case float():
            return f"CAST('{'NaN' if math.isnan(value) else 'Infinity' if value > 0 else '-Infinity'}' AS DOUBLE)"
        case Decimal() if value.is_finite():
            return f"{value:f}BD"
        case datetime():
            return f"TIMESTAMP '{datetime.isoformat(in_utc(value), ' ')}'"
        case date():
            return f"DATE '{value.isoformat()}'"
        case timedelta():
            return _interval(value)
        case bytes() | bytearray():
            return f"X'{value.hex()}'"
    raise PySparkTypeError(f"a value of type {type(value).__name__} cannot be a literal")


def _interval(length: timedelta) -> str:
    sign, length = "-" if length < timedelta() else "", abs(length)
    clock = datetime.min + timedelta(seconds=length.seconds, microseconds=length.microseconds)
    return f"INTERVAL '{sign}{length.days} {clock.time()}' DAY TO SECOND"


def type_text(kind: DataType) -> str:
    match kind:
        case ArrayType():
            return f"ARRAY<{type_text(kind.elementType)}>"
        case MapType():
            return f"MAP<{type_text(kind.keyType)}, {type_text(kind.valueType)}>"
        case StructType():
            return f"STRUCT<{', '.join(f'{identifier(field.name)}:{type_text(field.dataType)}' for field in kind)}>"
    return kind.simpleString().upper()


def cast(expression: str, kind: DataType) -> str:
    return f"CAST({expression} AS {type_text(kind)})"
