"""What a model's storage is like both in a script and over the network."""

import json
import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Document = dict[str, Any] | list[Any]


class StorageError(Exception):
    """The storage refused a name or an operation."""


class MissingObjectError(StorageError, LookupError):
    """The storage has no object of that name."""


@dataclass(frozen=True)
class StorageObjectMeta:
    name: str
    type: Literal["json", "parquet"]
    last_modified: datetime
    """In UTC, without a zone."""


def missing_object(model: str, name: str) -> MissingObjectError:
    return MissingObjectError(f"the storage of the model `{model}` has no object `{name}`")


def checked_name(name: object) -> str:
    """The engine judges the text itself."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return name


def document_text(document: Document) -> str:
    """Refuses what would not be read back as it was saved, apart from tuples, which become lists."""
    _check(document, "data", set())
    return json.dumps(document, ensure_ascii=False)


def _check(value: object, place: str, enclosing: set[int]) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{place} is {value}, which JSON cannot hold")
    if value is None or isinstance(value, str | int | float):
        return
    if not isinstance(value, dict | list | tuple):
        raise TypeError(f"{place} is of type {type(value).__name__}, which JSON cannot hold; convert it first")
    if id(value) in enclosing:
        raise ValueError(f"{place} contains itself, which JSON cannot hold")
    enclosing.add(id(value))
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(value, dict) and not isinstance(key, str):
            raise TypeError(f"{place} has the key {key!r}, but the keys of JSON are text")
        _check(item, f"{place}[{key!r}]", enclosing)
    enclosing.remove(id(value))
