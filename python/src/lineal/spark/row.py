"""A tuple whose values have names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from lineal.spark.errors import PySparkRuntimeError, PySparkTypeError, PySparkValueError


class Row(tuple[Any, ...]):
    """`Row(a=1)` is a row. `Row("a", "b")` is a row without names, and calling it makes rows with those names."""

    __fields__: list[str]

    def __new__(cls, /, *values: Any, **named: Any) -> Row:
        if values and named:
            raise PySparkValueError("a Row takes its values either all by position or all by name")
        return named_row(list(named), named.values()) if named else super().__new__(cls, values)

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise PySparkValueError(f"{self!r} has {len(self)} fields, but was given {len(values)} values")
        return named_row(list(self), values)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        names = field_names(self)
        if names is None:
            raise PySparkTypeError("a Row without names cannot become a dict")
        return dict(zip(names, map(_plain, self) if recursive else self, strict=False))

    def __contains__(self, item: object) -> bool:
        names = field_names(self)
        return super().__contains__(item) if names is None else item in names

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, int | slice):
            return super().__getitem__(item)
        names = field_names(self) or []
        if item not in names:
            raise PySparkValueError(f"the Row has no field {item!r}")
        return super().__getitem__(names.index(item))

    def __getattr__(self, name: str) -> Any:
        names = field_names(self) or []
        if name.startswith("__") or name not in names:
            raise AttributeError(f"the Row has no field {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise PySparkRuntimeError("a Row cannot be changed")
        vars(self)[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        names = field_names(self)
        return (Row, tuple(self)) if names is None else (named_row, (names, tuple(self)))

    def __repr__(self) -> str:
        names = field_names(self)
        if names is None:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(names, self, strict=False))})"


def named_row(names: Sequence[str], values: Iterable[Any]) -> Row:
    row = tuple.__new__(Row, values)
    vars(row)["__fields__"] = names
    return row


def field_names(row: Row) -> list[str] | None:
    return vars(row).get("__fields__")


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
