"""`df.na`: fills, drops and replaces values. A NaN counts as missing."""

from collections.abc import Sequence
from typing import Any

from lineal.spark import names
from lineal.spark.dataframe import NO_VALUE, DataFrame
from lineal.spark.engine import Field
from lineal.spark.errors import PySparkTypeError, PySparkValueError, unsupported, wrong_type
from lineal.spark.sql_text import cast, identifier, literal, whole_number
from lineal.spark.types import BooleanType, DoubleType, FloatType, NumericType, StringType

Subset = str | Sequence[str] | None


class DataFrameNaFunctions:
    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def fill(self, value: Any, subset: Subset = None) -> DataFrame:
        """A single value fills only the columns of its own kind. The values of a dict are cast to their columns."""
        if isinstance(value, dict):
            fills = [(self._field(name), each) for name, each in value.items() if _family(each)]
        else:
            family = _family(value)
            fills = [(field, value) for field in self._fields(subset) if isinstance(field.type, family)]
        return self._changed({field.ref: _filled(field, each) for field, each in fills})

    def drop(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        if how not in ("any", "all"):
            raise PySparkValueError(f"`how` must be 'any' or 'all', not {how!r}")
        tests = [_is_present(field) for field in self._fields(subset)]
        if thresh is not None:
            count = " + ".join(f"CAST({test} AS INT)" for test in tests) or "0"
            condition = f"{count} >= {whole_number(thresh, '`thresh`')}"
        else:
            condition = (" AND ".join(tests) or "true") if how == "any" else (" OR ".join(tests) or "false")
        return self.df._select(clauses=f"WHERE {condition}")

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Subset = None) -> DataFrame:
        pairs = _pairs(to_replace, value)
        families = {_family(each) for old, new in pairs.items() for each in ([old] if new is None else [old, new])}
        if len(families) > 1:
            raise PySparkValueError("the values of `replace` must be all numbers, all text or all booleans")
        fields = [field for field in self._fields(subset) if isinstance(field.type, tuple(families))]
        if subset is not None:
            # Spark leaves a column alone if the subset has it in another letter case.
            spellings = {name.strip("`") for name in _listed(subset)}
            fields = [field for field in fields if field.name in spellings]
        return self._changed({field.ref: _replaced(field, pairs) for field in fields})

    def _fields(self, subset: Subset) -> list[Field]:
        return self.df._frame.fields if subset is None else [self._field(name) for name in _listed(subset)]

    def _field(self, name: str) -> Field:
        ref = names.resolve(self.df._frame, name)._sql
        for field in self.df._frame.fields:
            if field.ref == ref:
                return field
        raise unsupported(f"the nested field {name!r} in `df.na`")

    def _changed(self, changes: dict[str, str]) -> DataFrame:
        return self.df._select(
            f"{changes[field.ref]} AS {identifier(field.name)}" if field.ref in changes else field.ref
            for field in self.df._frame.fields
        )


def _listed(subset: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(subset, str | list | tuple):
        raise wrong_type("the subset", "a name or a list of names", subset)
    return [subset] if isinstance(subset, str) else subset


def _family(value: object) -> type:
    for kind, family in ((bool, BooleanType), (int, NumericType), (float, NumericType), (str, StringType)):
        if isinstance(value, kind):
            return family
    raise wrong_type("the value", "a bool, a number or a str", value)


def _is_present(field: Field) -> str:
    if isinstance(field.type, FloatType | DoubleType):
        return f"({field.ref} IS NOT NULL AND NOT `isnan`({field.ref}))"
    return f"({field.ref} IS NOT NULL)"


def _filled(field: Field, value: object) -> str:
    return f"CASE WHEN {_is_present(field)} THEN {field.ref} ELSE {cast(literal(value), field.type)} END"


def _pairs(old: Any, new: Any) -> dict[Any, Any]:
    if isinstance(old, dict):
        return old
    if new is NO_VALUE:
        raise PySparkTypeError("`replace` needs a value, unless it is given a dict")
    olds = old if isinstance(old, list | tuple) else [old]
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError(f"`replace` was given {len(olds)} values to find, but {len(news)} to put")
    return dict(zip(olds, news, strict=True))


def _replaced(field: Field, pairs: dict[Any, Any]) -> str:
    def text(value: Any) -> str:
        # Spark takes every number here as a double.
        return literal(float(value) if type(value) is int else value)

    branches = (f"WHEN {field.ref} = {text(old)} THEN {cast(text(new), field.type)}" for old, new in pairs.items())
    return f"CASE {' '.join(branches)} ELSE {field.ref} END"
