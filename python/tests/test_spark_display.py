"""The text of `show` and `printSchema`, as PySpark 3.5 prints it."""

from lineal.spark import types as T
from lineal.spark.display import schema_text, table_text


def test_cells_are_escaped_cut_and_aligned_by_their_width():
    rows = [["日本語x", "a\nb", "😀😀😀😀😀😀"], ["", "", ""]]
    assert table_text(["名", "b", "c"], rows, 1, 8, False).splitlines() == [
        "+-------+----+--------+",
        "|     名|   b|       c|",
        "+-------+----+--------+",
        "|日本語x|a\\nb|😀😀?...|",
        "+-------+----+--------+",
        "only showing top 1 row",
    ]


def test_uncut_cells_are_aligned_left():
    assert table_text(["a"], [["1"]], 20, 0, False) == "+---+\n|a  |\n+---+\n|1  |\n+---+\n"


def test_vertical_records():
    assert table_text(["a"], [["NULL"]], 20, 20, True) == "-RECORD 0---\n a   | NULL \n"
    assert table_text(["a"], [], 20, 20, True) == "(0 rows)\n"


def test_a_schema_is_a_tree():
    schema = T.StructType().add("m", T.MapType(T.StringType(), T.ArrayType(T.LongType())))
    assert schema_text(schema, None).splitlines() == [
        "root",
        " |-- m: map (nullable = true)",
        " |    |-- key: string",
        " |    |-- value: array (valueContainsNull = true)",
        " |    |    |-- element: long (containsNull = true)",
    ]
    assert schema_text(schema, 1) == "root\n |-- m: map (nullable = true)\n"
