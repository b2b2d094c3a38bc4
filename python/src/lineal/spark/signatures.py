"""Makes the members of `pyspark.sql.functions` from short descriptions of their parameters."""

import inspect
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from lineal.spark.column import Column, call, operand, to_column, to_columns
from lineal.spark.errors import PySparkTypeError, PySparkValueError, wrong_type

Function = Callable[..., Column]

_variables = count(1)


def function(name: str, parameters: str = "col", /, **defaults: Any) -> Function:
    """A call of the SQL function `name`. The mark before a parameter says what it takes:

    - `col`: a Column, or a column's name.
    - `+days`: that, or a number.
    - `'pattern`: a Column, or a value; a str is text.
    - `*cols`: any number of Columns or names.
    - `>f`: a Python function of Columns, which becomes a lambda.

    A parameter whose default is None is left out of the SQL when it is None.
    """
    marked = parameters.split()

    def apply(*args: Any, **kwargs: Any) -> Column:
        return call(name, *_arguments(name, marked, list(args), kwargs, defaults))

    apply.__name__ = apply.__qualname__ = name
    return apply


def _arguments(
    name: str, parameters: list[str], args: list[Any], kwargs: dict[str, Any], defaults: dict[str, Any]
) -> Iterator[Any]:
    skipped = None
    for parameter in parameters:
        mark, label = parameter[0], parameter.lstrip("+'*>")
        if mark == "*":
            yield from to_columns(args)
            args = []
            continue
        if not args and label not in kwargs and label not in defaults:
            raise PySparkTypeError(f"`{name}` needs the argument `{label}`")
        value = args.pop(0) if args else kwargs.pop(label, defaults.get(label))
        if value is None and defaults.get(label, ...) is None:
            skipped = label
        elif skipped:
            raise PySparkTypeError(f"`{name}` takes `{label}` only together with `{skipped}`")
        elif mark == "'" or (mark == "+" and isinstance(value, int | float)):
            yield value
        else:
            yield _lambda(value) if mark == ">" else to_column(value)
    if args or kwargs:
        extra = f"the argument `{next(iter(kwargs))}`" if kwargs else "so many arguments"
        raise PySparkTypeError(f"`{name}` does not take {extra}")


def _lambda(python: Callable[..., Column]) -> Column:
    variables = [f"lambda_variable_{next(_variables)}" for _ in inspect.signature(python).parameters]
    if not 1 <= len(variables) <= 3:
        raise PySparkValueError("the function must have from one to three parameters")
    body = python(*map(Column, variables))
    if not isinstance(body, Column):
        raise wrong_type("the result of the function", "a Column", body)
    head = variables[0] if len(variables) == 1 else f"({', '.join(variables)})"
    return Column(f"{head} -> {operand(body)}")
