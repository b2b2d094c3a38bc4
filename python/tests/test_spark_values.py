"""Python values on their way to the engine and back. The expected values are those of PySpark 3.5."""

import pickle
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from lineal.spark import arrow, jvm, pandas_frames
from lineal.spark import types as T
from lineal.spark.inference import infer_schema
from lineal.spark.row import Row
from lineal.spark.verification import verifier

PAIR = T.StructType().add("a", T.IntegerType()).add("b", T.IntegerType())


def carried(value, kind):
    return arrow.to_values(arrow.read_stream(arrow.write_stream([arrow.to_array([value], kind)]))[0])[0]


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (1, T.DoubleType(), None),
        (1.0, T.LongType(), None),
        (True, T.IntegerType(), None),
        ("1", T.IntegerType(), None),
        (300, T.ByteType(), 44),
        (2**70, T.LongType(), None),
        (1.5, T.DecimalType(5, 2), None),
        (Decimal("1.245"), T.DecimalType(5, 2), Decimal("1.25")),
        (1e10, T.StringType(), "1.0E10"),
        ([True, None, "a", 1.5e-4], T.StringType(), "[true, null, a, 1.5E-4]"),
        ("a", T.BinaryType(), bytearray(b"a")),
        (datetime(2026, 1, 5, 3), T.DateType(), date(2026, 1, 5)),
        ("ab", T.ArrayType(T.StringType()), None),
        ({"k": (1, "x")}, T.MapType(T.StringType(), PAIR), {"k": Row(a=1, b=None)}),
        ([{"b": 1, "c": 2}, None], T.ArrayType(PAIR), [Row(a=None, b=1), None]),
        (Row(b=1, a=2), PAIR, Row(a=1, b=2)),
    ],
)
def test_a_value_becomes_what_spark_makes_of_it(value, kind, expected):
    assert repr(carried(value, kind)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "kind", "error"),
    [
        (np.int64(1), T.LongType(), TypeError),
        ("2026-01-05", T.DateType(), TypeError),
        (Decimal(1000), T.DecimalType(5, 2), ValueError),
        ((1,), PAIR, ValueError),
        (date(2026, 1, 5), T.StringType(), NotImplementedError),
    ],
)
def test_a_value_that_spark_fails_on_or_garbles_raises(value, kind, error):
    with pytest.raises(error):
        carried(value, kind)


@pytest.mark.parametrize(
    ("rows", "schema"),
    [
        ([{"b": 1, "a": 2}, {"c": 1.0, "a": None}], "a:bigint,b:bigint,c:double"),
        ([Row(b=None, a=[]), Row(b=Decimal(1), a=[None, 1])], "b:decimal(38,18),a:array<bigint>"),
        ([(1, (True,)), ("a", None)], "_1:string,_2:struct<_1:boolean>"),
        ([({"a": None, "b": 1, "c": "x"},)], "_1:map<string,bigint>"),
    ],
)
def test_a_schema_is_inferred(rows, schema):
    assert infer_schema(rows).simpleString() == f"struct<{schema}>"


@pytest.mark.parametrize(
    ("rows", "error"),
    [([], ValueError), ([(None,)], ValueError), ([(1,), (1.5,)], TypeError), ([1], TypeError), (["ab"], TypeError)],
)
def test_a_schema_cannot_be_inferred(rows, error):
    with pytest.raises(error):
        infer_schema(rows)


@pytest.mark.parametrize(
    ("value", "kind", "error"),
    [
        (1, T.DoubleType(), TypeError),
        (True, T.LongType(), TypeError),
        (2**31, T.IntegerType(), ValueError),
        ([None], T.ArrayType(T.StringType(), False), ValueError),
        ({"b": "1"}, PAIR, TypeError),
    ],
)
def test_a_given_schema_is_verified(value, kind, error):
    with pytest.raises(error):
        verifier(kind)(value)


def test_a_type_survives_its_json():
    schema = T.StructType().add("m", T.MapType(T.DecimalType(9, 2), T.ArrayType(PAIR), False), False).add("n", "long")
    assert T.StructType.fromJson(schema.jsonValue()) == schema


def test_a_row_is_a_tuple_with_names():
    row = Row("b", "a")(1, [Row(c=2)])
    assert (row, row.b, row["b"], "a" in row) == ((1, [(2,)]), 1, 1, True)
    assert row.asDict(recursive=True) == {"b": 1, "a": [{"c": 2}]}
    assert repr(pickle.loads(pickle.dumps(row))) == "Row(b=1, a=[Row(c=2)])"


def test_pandas_keeps_its_nans_but_not_its_missing_times():
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, None], "t": pd.to_datetime(["2026-01-05", None])})
    assert repr(pandas_frames.rows_of(frame)) == "[(1, 0.5, datetime.datetime(2026, 1, 5, 0, 0)), (2, nan, None)]"


def test_an_integer_column_with_a_null_becomes_floats_in_pandas():
    assert list(pandas_frames.to_pandas(PAIR, [[1, 2], [1, None]]).dtypes) == ["int32", "float64"]


def test_the_keys_of_a_dict_come_in_the_order_of_sparks_maps():
    assert jvm.map_order(["b", "*", "f"]) == ["b", "f", "*"]
