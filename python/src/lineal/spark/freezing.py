"""Copies a function together with the variables that it uses.

Spark pickles a UDF when it is first applied, and runs it much later. So a loop variable has the value of that moment,
and what the UDF changes is not seen by the script.
"""

import copy
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from lineal.hooks.script import MODULE_NAME


def freeze(value: Any) -> Any:
    return _Freezer().copy(value)


class _Freezer:
    def __init__(self) -> None:
        self._copies: dict[int, Any] = {}
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._cells: dict[int, CellType] = {}

    def copy(self, value: Any) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)]
        if isinstance(value, FunctionType):
            return value if _is_importable(value) else self._function(value)
        if isinstance(value, MethodType):
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if isinstance(value, partial):
            return partial(self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords))
        if isinstance(value, dict | list | tuple):
            # `deepcopy` would share the functions in a table of them, but it takes copies that are made already.
            for item in value.values() if isinstance(value, dict) else value:
                if isinstance(item, FunctionType):
                    self.copy(item)
        finished = len(self._copies)
        try:
            return copy.deepcopy(value, self._copies)
        except Exception:
            # A module, a connection or the like is shared, and its half-made copy is forgotten.
            while len(self._copies) > finished:
                self._copies.popitem()
            return value

    def _function(self, original: FunctionType) -> FunctionType:
        source = original.__globals__
        namespace = self._namespaces.setdefault(id(source), {n: v for n, v in source.items() if n.startswith("__")})
        cells = original.__closure__ or ()
        closure = tuple(self._cells.setdefault(id(cell), CellType()) for cell in cells)
        # It is registered before it is filled, since it may refer to itself.
        frozen = self._copies[id(original)] = FunctionType(
            original.__code__, namespace, original.__name__, None, closure
        )
        for name in _names(original.__code__):
            if name in source and name not in namespace:
                namespace[name] = self.copy(source[name])
        for cell, copied in zip(cells, closure, strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                copied.cell_contents = self.copy(cell.cell_contents)
        frozen.__defaults__ = self.copy(original.__defaults__)
        frozen.__kwdefaults__ = self.copy(original.__kwdefaults__)
        vars(frozen).update(self.copy(vars(original)))
        return frozen


def _is_importable(function: FunctionType) -> bool:
    found: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is function and function.__module__ != MODULE_NAME


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
