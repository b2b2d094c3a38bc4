"""Loads a model's script, and calls its hooks with the arguments that they name."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from lineal.hooks.failures import HookError

MODULE_NAME = "script"


class Script:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._hooks: dict[str, Callable[..., Any]] = {}

    def load(self) -> list[str]:
        """Runs the file, and gives the names of its hooks."""
        module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        module.__file__ = str(self.path)
        sys.path.insert(1, str(self.path.parent))
        sys.argv[:] = [str(self.path)]
        exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
        self._hooks = {name: value for name, value in vars(module).items() if _is_hook(name) and callable(value)}
        return list(self._hooks)

    def call(self, name: str, offered: dict[str, object]) -> object:
        hook = self._hooks[name]
        positional, named = self._bind(name, offered)
        result = hook(*positional, **named)
        if inspect.iscoroutine(result) or inspect.isgenerator(result):
            result.close()
            raise self._error(name, f"`{name}` must be a plain function, without `async` or `yield`")
        return result

    def wrong_result(self, name: str, result: object) -> HookError:
        kind = type(result)
        if result is None:
            return self._error(name, f"`{name}` must return a DataFrame, but returned None", "end it with `return df`")
        if kind.__module__.startswith("pandas"):
            message = f"`{name}` must return a DataFrame of Spark's, but returned a pandas {kind.__name__}"
            return self._error(name, message, "convert it with `spark.createDataFrame`")
        return self._error(name, f"`{name}` must return a DataFrame, but returned a value of type {kind.__name__}")

    def _bind(self, name: str, offered: dict[str, object]) -> tuple[list[object], dict[str, object]]:
        unused = dict(offered)
        positional: list[object] = []
        named: dict[str, object] = {}
        for parameter in inspect.signature(self._hooks[name]).parameters.values():
            if parameter.kind is parameter.VAR_POSITIONAL:
                continue
            if parameter.kind is parameter.VAR_KEYWORD:
                named |= unused
            elif parameter.name not in offered and parameter.default is parameter.empty:
                message = f"`{name}` asks for `{parameter.name}`, which is not one of its arguments"
                raise self._error(name, message, f"its arguments are bound by name: {', '.join(offered)}")
            elif parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(unused.pop(parameter.name, parameter.default))
            elif parameter.name in offered:
                named[parameter.name] = unused.pop(parameter.name)
        return positional, named

    def _error(self, name: str, message: str, hint: str | None = None) -> HookError:
        code = getattr(inspect.unwrap(self._hooks[name]), "__code__", None)
        line = code.co_firstlineno if code and code.co_filename == str(self.path) else None
        return HookError(message, line, hint)


def _is_hook(name: str) -> bool:
    return name in ("before_all", "after_all") or name.startswith("after_load_")
