"""Puts the arguments of `spark.sql` into its text."""

import re
from string import Formatter
from typing import Any

from lineal.spark.column import operand
from lineal.spark.dataframe import DataFrame
from lineal.spark.errors import AnalysisException, wrong_type

_MARKERS = r"""(?xs)
    \b[rR]'[^']*' | \b[rR]"[^"]*" | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*` | --[^\n]* | /\*.*?\*/
    | (?P<marker> \? | (?<![\w`]):\w+ )
"""


def substituted(query: str, args: dict[str, Any] | list[Any] | None, fields: dict[str, Any]) -> str:
    if not isinstance(query, str):
        raise wrong_type("the query", "a str", query)
    if fields:
        query = _SqlFormatter().vformat(query, (), fields)
    if not args:
        return query
    in_order = list(reversed(args)) if isinstance(args, list) else []

    def value_of(match: re.Match[str]) -> str:
        marker = match["marker"]
        if marker == "?":
            if not in_order:
                raise AnalysisException("there is no argument for a `?` in the query")
            return _spaced(in_order.pop())
        return _spaced(args[marker[1:]]) if marker and isinstance(args, dict) and marker[1:] in args else match[0]

    return re.sub(_MARKERS, value_of, query)


def _spaced(value: Any) -> str:
    """After a minus sign, a negative number would start a comment."""
    return f" {operand(value)} "


class _SqlFormatter(Formatter):
    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[str, Any]:
        value, key = super().get_field(field_name, args, kwargs)
        if isinstance(value, DataFrame):
            return value._frame.table, key
        if isinstance(value, list | tuple):
            raise wrong_type(f"the value of {{{field_name}}}", "a DataFrame, a Column or a single value", value)
        return _spaced(value), key
