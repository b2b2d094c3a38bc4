"""Tells the engine of an exception, in terms of the script's own code."""

import os
from pathlib import Path
from traceback import TracebackException

from lineal.hooks.channel import Header
from lineal.hooks.packages import install_hint

# The import system, this package and the standard library.
_FOREIGN = ("<frozen ", f"{Path(__file__).parents[1]}/", f"{Path(os.__file__).parent}/")


class HookError(Exception):
    """A hook is not of the form that the engine calls, so there is a line to blame but no traceback."""

    def __init__(self, message: str, line: int | None, hint: str | None) -> None:
        super().__init__(message)
        self.line = line
        self.hint = hint


def describe(error: BaseException, script: Path) -> Header:
    if isinstance(error, HookError):
        return {"message": str(error), "traceback": "", "line": error.line, "hint": error.hint}
    report = _report(error)
    lines = [frame.lineno for frame in report.stack if frame.filename == str(script)]
    if isinstance(error, SyntaxError) and error.filename == str(script):
        lines.append(error.lineno)
    return {
        "message": _message(error),
        "traceback": _text(report),
        "line": lines[-1] if lines else None,
        "hint": _hint(error),
    }


def describe_in_udf(error: BaseException, name: str) -> str:
    report = _report(error)
    parts = [f"the UDF `{name}` failed: {_message(error)}", _text(report) if report.stack else None, _hint(error)]
    return "\n".join(part.rstrip() for part in parts if part)


def _message(error: BaseException) -> str:
    try:
        text = error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    except Exception:
        text = "<its text could not be made>"
    return _encodable(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def _text(report: TracebackException) -> str:
    return _encodable("".join(report.format()))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _hint(error: BaseException) -> str | None:
    if isinstance(error, SystemExit):
        return "a script cannot end the process; return from the hook, or raise an exception"
    return install_hint(error.name) if isinstance(error, ModuleNotFoundError) and error.name else None


def _report(error: BaseException) -> TracebackException:
    report = TracebackException.from_exception(error)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if _is_own(frame.filename)]
        # The members of an exception group, from Python 3.11.
        members = getattr(part, "exceptions", None) or []
        pending += [other for other in (part.__cause__, part.__context__, *members) if other is not None]
    return report


def _is_own(filename: str) -> bool:
    installed = "/site-packages/" in filename or "/dist-packages/" in filename
    return not (installed or filename.startswith(_FOREIGN) or filename.endswith((".pyx", ".pxi")))
