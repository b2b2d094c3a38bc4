"""To and from pandas, as Spark does it when its Arrow optimisation is off."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from lineal.spark import types

# The dtype of a column without nulls, and with them.
_DTYPES: dict[type, tuple[str | None, str | None]] = {
    **{kind: (f"int{bits}", "float64") for kind, bits in types.INTEGER_BITS.items()},
    types.BooleanType: ("bool", "object"),
    types.FloatType: ("float32", "float32"),
    types.DoubleType: ("float64", "float64"),
    types.StringType: (None, None),
    types.TimestampType: ("datetime64[ns]", "datetime64[ns]"),
    types.DayTimeIntervalType: ("timedelta64[ns]", "timedelta64[ns]"),
}


def to_pandas(schema: types.StructType, columns: Sequence[list[Any]]) -> Any:
    pandas = import_module("pandas")
    series = {}
    for position, (field, values) in enumerate(zip(schema, columns, strict=True)):
        whole, with_nulls = _DTYPES.get(type(field.dataType), ("object", "object"))
        series[position] = pandas.Series(values, dtype=with_nulls if None in values else whole)
    return pandas.DataFrame(series).set_axis(schema.names, axis="columns")


def rows_of(frame: Any) -> list[tuple[Any, ...]]:
    """A NaN stays a NaN, also among text. Only a missing time becomes None."""
    return list(zip(*(_values(series) for _, series in frame.items()), strict=True))


def _values(series: Any) -> list[Any]:
    if series.dtype.kind not in "mM":
        return list(series.to_numpy().tolist())
    convert = "to_pydatetime" if series.dtype.kind == "M" else "to_pytimedelta"
    pairs = zip(series.dt.floor("us") if series.dt.unit == "ns" else series, series.isna(), strict=True)
    return [None if missing else getattr(value, convert)() for value, missing in pairs]
