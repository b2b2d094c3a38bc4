"""Finds a frame's columns by name, in any letter case."""

from collections.abc import Sequence

from lineal.spark import engine, sql_text
from lineal.spark.column import Column, Respelled, Star, to_column
from lineal.spark.engine import Field, Frame
from lineal.spark.errors import AnalysisException


def same(name: str, other: str) -> bool:
    return name.lower() == other.lower()


def refuse_duplicates(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise AnalysisException(f"there is more than one column named `{name}`")
        seen.add(name.lower())


def fields_named(frame: Frame, name: str) -> list[Field]:
    """At least one. The name is taken whole, dots and all."""
    found = [field for field in frame.fields if same(field.name, name)]
    if not found:
        known = ", ".join(field.name for field in frame.fields)
        raise AnalysisException(f"unknown column `{name}`; the columns are: {known}")
    return found


def position(frame: Frame, expression: str) -> int | None:
    found: int | None = engine.request("position", frame=frame.id, text=expression).header["position"]
    return found


def resolve(frame: Frame, name: str) -> Column:
    """The column of `df[name]`, which stays that of this frame in a join with one that has the same name."""
    column = to_column(name)
    if isinstance(column, Star):
        return Star(", ".join(field.ref for field in frame.fields)) if name == "*" else column
    head, *rest = sql_text.name_parts(name)
    found = [field for field in frame.fields if same(field.name, head)]
    if rest or len(found) != 1:
        # The engine raises if the name is unknown or ambiguous, and it knows the qualifiers.
        engine.plan(f"SELECT {column._sql} FROM {frame.table}")
        at = position(frame, column._sql)
        if at is not None:
            return Column(frame.fields[at].ref)
        if len(found) != 1:
            return column
    column = Column(found[0].ref) if rest or found[0].name == head else Respelled(found[0].ref, head)
    for part in rest:
        column = column.getField(part)
    return column


def view_name(name: str) -> str:
    parts = sql_text.name_parts(name)
    if len(parts) > 1 or not parts[0]:
        raise AnalysisException(f"{name!r} cannot be the name of a temporary view")
    return parts[0]
