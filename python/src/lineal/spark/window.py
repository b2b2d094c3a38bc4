"""The rows over which a window function works."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from lineal.spark.column import sort_item, to_columns
from lineal.spark.sql_text import whole_number

__all__ = ["Window", "WindowSpec"]


class _Clauses(NamedTuple):
    partition: str = ""
    order: str = ""
    frame: str = ""


class WindowSpec:
    def __init__(self, clauses: _Clauses) -> None:
        self._clauses = clauses

    def partitionBy(self, *cols: Any) -> WindowSpec:
        keys = ", ".join(column._sql for column in to_columns(cols))
        return self._with(partition=keys and f"PARTITION BY {keys}")

    def orderBy(self, *cols: Any) -> WindowSpec:
        keys = ", ".join(map(sort_item, to_columns(cols)))
        return self._with(order=keys and f"ORDER BY {keys}")

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        return self._with(frame=f"ROWS BETWEEN {_bound(start)} AND {_bound(end)}")

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        return self._with(frame=f"RANGE BETWEEN {_bound(start)} AND {_bound(end)}")

    def _with(self, **clause: str) -> WindowSpec:
        return WindowSpec(self._clauses._replace(**clause))

    def _text(self) -> str:
        return " ".join(filter(None, self._clauses))


_WHOLE_FRAME = WindowSpec(_Clauses())


class Window:
    unboundedPreceding = -(2**63)
    unboundedFollowing = 2**63 - 1
    currentRow = 0

    partitionBy = _WHOLE_FRAME.partitionBy
    orderBy = _WHOLE_FRAME.orderBy
    rowsBetween = _WHOLE_FRAME.rowsBetween
    rangeBetween = _WHOLE_FRAME.rangeBetween


def _bound(offset: int) -> str:
    if offset == 0:
        return "CURRENT ROW"
    distance = "UNBOUNDED" if abs(offset) >= sys.maxsize else whole_number(abs(offset), "the bound of a window")
    return f"{distance} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"
