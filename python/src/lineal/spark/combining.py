"""Joins, and unions by name."""

from typing import Any

from lineal.spark import engine, names
from lineal.spark.column import Column, operand
from lineal.spark.engine import Field, Frame
from lineal.spark.errors import AnalysisException, IllegalArgumentException, PySparkTypeError, unsupported
from lineal.spark.sql_text import cast, identifier
from lineal.spark.types import ArrayType, DataType, StructType

_JOINS = {
    "inner": "INNER",
    "cross": "INNER",
    **dict.fromkeys(["outer", "full", "fullouter"], "FULL"),
    **dict.fromkeys(["left", "leftouter"], "LEFT"),
    **dict.fromkeys(["right", "rightouter"], "RIGHT"),
    **dict.fromkeys(["semi", "leftsemi"], "LEFT SEMI"),
    **dict.fromkeys(["anti", "leftanti"], "LEFT ANTI"),
}


def join(left: Frame, right: Frame, on: Any, how: str) -> Frame:
    kind = _JOINS.get(how.lower().replace("_", ""))
    if kind is None:
        raise IllegalArgumentException(f"unknown kind of join {how!r}; the kinds are: {', '.join(_JOINS)}")
    if on is None:
        kind, condition = ("CROSS", "") if kind == "INNER" else (kind, " ON true")
    else:
        condition = _condition(on if isinstance(on, list) else [on])
    return engine.plan(f"SELECT * FROM {left.table} {kind} JOIN {right.table}{condition}")


def _condition(terms: list[Any]) -> str:
    if terms and all(isinstance(term, str) for term in terms):
        return f" USING ({', '.join(map(identifier, terms))})"
    if terms and all(isinstance(term, Column) for term in terms):
        return f" ON {' AND '.join(map(operand, terms))}"
    raise PySparkTypeError("a join is on a name, a Column, or a list of either names or Columns")


def union_by_name(left: Frame, right: Frame, allow_missing: bool) -> Frame:
    ours, theirs = _by_name(left), _by_name(right)
    first, second = [], []
    for key in ours | theirs:
        field = ours.get(key) or theirs[key]
        if key in ours and key in theirs:
            if _nested_names(field.type) != _nested_names(theirs[key].type):
                raise unsupported(f"`unionByName` of structs with different fields, as in `{field.name}`,")
        elif not allow_missing:
            raise AnalysisException(f"the column `{field.name}` is on only one side of the union")
        absent = f"{cast('NULL', field.type)} AS {identifier(field.name)}"
        first.append(ours[key].ref if key in ours else absent)
        second.append(theirs[key].ref if key in theirs else absent)
    return engine.plan(
        f"SELECT {', '.join(first)} FROM {left.table} UNION ALL SELECT {', '.join(second)} FROM {right.table}"
    )


def _by_name(frame: Frame) -> dict[str, Field]:
    names.refuse_duplicates([field.name for field in frame.fields])
    return {field.name.lower(): field for field in frame.fields}


def _nested_names(kind: DataType) -> list[Any]:
    if isinstance(kind, StructType):
        return [(field.name.lower(), _nested_names(field.dataType)) for field in kind]
    return _nested_names(kind.elementType) if isinstance(kind, ArrayType) else []
