"""Spark's data types, and their forms as text and as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from lineal.spark.errors import PySparkValueError, wrong_type

__all__ = [
    "ArrayType",
    "AtomicType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "FractionalType",
    "IntegerType",
    "IntegralType",
    "LongType",
    "MapType",
    "NullType",
    "NumericType",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
]


class DataType:
    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        return _SQL_NAMES.get(self.typeName(), self.typeName())

    def jsonValue(self) -> Any:
        return self.typeName() if self.typeName() in _SQL_NAMES else self.simpleString()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType): ...


class StringType(AtomicType): ...


class BinaryType(AtomicType): ...


class BooleanType(AtomicType): ...


class DateType(AtomicType): ...


class TimestampType(AtomicType): ...


class TimestampNTZType(AtomicType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class DayTimeIntervalType(AtomicType):
    DAY, HOUR, MINUTE, SECOND = range(4)

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = self.DAY if startField is None else startField
        self.endField = (self.SECOND if startField is None else startField) if endField is None else endField

    def simpleString(self) -> str:
        start, end = _UNITS[self.startField], _UNITS[self.endField]
        return f"interval {start}" if start == end else f"interval {start} to {end}"


_UNITS = ["day", "hour", "minute", "second"]


class _SizedText(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length:d})"


class CharType(_SizedText): ...


class VarcharType(_SizedText): ...


class NumericType(AtomicType): ...


class IntegralType(NumericType): ...


class ByteType(IntegralType): ...


class ShortType(IntegralType): ...


class IntegerType(IntegralType): ...


class LongType(IntegralType): ...


INTEGER_BITS: dict[type, int] = {ByteType: 8, ShortType: 16, IntegerType: 32, LongType: 64}


class FractionalType(NumericType): ...


class FloatType(FractionalType): ...


class DoubleType(FractionalType): ...


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def simpleString(self) -> str:
        return f"decimal({self.precision:d},{self.scale:d})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class EngineType(DataType):
    """A type that the engine reports, and for which there is no class here."""

    def __init__(self, name: str) -> None:
        self.name = name

    def simpleString(self) -> str:
        return self.name


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType)
        self.containsNull = containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return cls(type_from_json(json["elementType"]), json.get("containsNull", True))


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType = _checked(keyType)
        self.valueType = _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {
            "type": "map",
            "keyType": self.keyType.jsonValue(),
            "valueType": self.valueType.jsonValue(),
            "valueContainsNull": self.valueContainsNull,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        key, value = type_from_json(json["keyType"]), type_from_json(json["valueType"])
        return cls(key, value, json.get("valueContainsNull", True))


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise wrong_type("the name of a field", "a str", name)
        self.name = name
        self.dataType = _checked(dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        kind = self.dataType.jsonValue()
        return {"name": self.name, "type": kind, "nullable": self.nullable, "metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        return cls(json["name"], type_from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])
        for field in self.fields:
            if not isinstance(field, StructField):
                raise wrong_type("a field of a StructType", "a StructField", field)

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if not isinstance(field, StructField):
            if data_type is None:
                raise PySparkValueError(f"the field {field!r} needs a type")
            kind = type_from_json(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, kind, nullable, metadata)
        self.fields.append(field)
        return self

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self.fields)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self.fields]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"there is no field {key!r}")
        return self.fields[self.names.index(key) if isinstance(key, str) else key]


def _checked(kind: DataType) -> DataType:
    if not isinstance(kind, DataType):
        raise wrong_type("a type", "an instance of DataType, such as StringType()", kind)
    return kind


_PLAIN = {
    kind.typeName(): kind
    for kinds in (
        (NullType, StringType, BinaryType, BooleanType, DateType, TimestampType, TimestampNTZType),
        (ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, DecimalType),
    )
    for kind in kinds
}


def type_from_json(value: Any) -> DataType:
    if isinstance(value, dict):
        nested: dict[str, Any] = {"array": ArrayType, "map": MapType, "struct": StructType}
        kind: DataType = nested[value["type"]].fromJson(value)
        return kind
    if value in _PLAIN:
        return _PLAIN[value]()
    if match := re.fullmatch(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)", value):
        return DecimalType(int(match[1]), int(match[2]))
    if match := re.fullmatch(r"interval (day|hour|minute|second)(?: to (hour|minute|second))?", value):
        return DayTimeIntervalType(_UNITS.index(match[1]), _UNITS.index(match[2] or match[1]))
    return EngineType(value)
