"""The SQL that Columns, functions and windows write."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from lineal.spark import functions as F
from lineal.spark.column import select_item
from lineal.spark.errors import AnalysisException, IllegalArgumentException
from lineal.spark.parameters import substituted
from lineal.spark.types import ArrayType, DecimalType, StructType
from lineal.spark.window import Window

A = F.col("a")


@pytest.mark.parametrize(
    ("column", "sql"),
    [
        (F.lit("it's \\' --"), r"'it\'s \\\' --'"),
        (F.lit(2**31), "2147483648L"),
        (F.lit(1e-7), "1e-07D"),
        (F.lit(float("-inf")), "CAST('-Infinity' AS DOUBLE)"),
        (F.lit(Decimal("1E+2")), "100BD"),
        (F.lit(date(1, 2, 3)), "DATE '0001-02-03'"),
        (F.lit(datetime(2026, 1, 5, tzinfo=timezone(timedelta(hours=2)))), "TIMESTAMP '2026-01-04 22:00:00'"),
        (F.lit(-timedelta(hours=25)), "INTERVAL '-1 01:00:00' DAY TO SECOND"),
        (F.lit([b"\xff", None]), "`array`(X'ff', NULL)"),
        (F.col("t.`x.``y`"), "`t`.`x.``y`"),
        (F.col("t.*"), "`t`.*"),
        (A.alias("x` FROM y"), "`a` AS `x`` FROM y`"),
        (F.expr("'1') --"), r"`#expr`('\'1\') --')"),
        (1 - -A, "(1 - (- `a`))"),
        (A + 1 + A + (A + 2), "(`a` + 1 + `a` + (`a` + 2))"),
        ((A | A | A) & A & A, "((`a` OR `a` OR `a`) AND `a` AND `a`)"),
        (A != "b", "(NOT (`a` = 'b'))"),
        (A.x[0], "((`a`).`x`)[0]"),
        (
            A.cast(StructType().add("x y", ArrayType(DecimalType(5, 2)))),
            "CAST(`a` AS STRUCT<`x y`:ARRAY<DECIMAL(5,2)>>)",
        ),
        (F.struct(A.alias("b")), "`struct`(`#as`(`a`, 'b'))"),
        (F.when(A, 1).when(~A, 2).otherwise("a"), "(CASE WHEN `a` THEN 1 WHEN (NOT `a`) THEN 2 ELSE 'a' END)"),
        (F.split("a", "b"), "`split`(`a`, 'b', -1)"),
        (F.split_part("a", "b", F.lit(1)), "`split_part`(`a`, `b`, 1)"),
        (F.date_add(days="n", start="a"), "`date_add`(`a`, `n`)"),
        (F.array_contains("a", None), "`array_contains`(`a`, NULL)"),
        (F.concat_ws("-", "a", A), "`concat_ws`('-', `a`, `a`)"),
        (F.count("*"), "`count`(1)"),
        (
            F.sum("a").over(Window.orderBy(A.desc()).partitionBy(["b"]).rowsBetween(Window.unboundedPreceding, -1)),
            "(`sum`(`a`) OVER (PARTITION BY `b` ORDER BY `a` DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))",
        ),
    ],
)
def test_the_sql_of_a_column(column, sql):
    assert select_item(column) == sql


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: A and A, ValueError),
        (lambda: 1 in A, ValueError),
        (lambda: list(A), TypeError),
        (lambda: F.lit({}), TypeError),
        (lambda: F.lit(2**63), ValueError),
        (lambda: F.coalesce(A, 0), TypeError),
        (lambda: F.upper(), TypeError),
        (lambda: F.upper("a", "b"), TypeError),
        (lambda: F.round("a", digits=1), TypeError),
        (lambda: F.col("a..b"), AnalysisException),
        (lambda: F.col("a`b"), AnalysisException),
        (lambda: A.desc() + 1, AnalysisException),
        (lambda: F.when(A, 1).otherwise(2).otherwise(3), IllegalArgumentException),
        (lambda: A.withField("x", A), NotImplementedError),
    ],
)
def test_a_misuse_raises(make, error):
    with pytest.raises(error):
        make()


def test_arguments_replace_only_markers_outside_quotes_and_comments():
    query = "SELECT 1-:a, ':a', `:a`, CAST(x AS STRUCT<y:a>) -- :a"
    assert substituted(query, {"a": -1}, {}) == "SELECT 1- -1 , ':a', `:a`, CAST(x AS STRUCT<y:a>) -- :a"
    assert substituted("?, {text}, ?", [1, 2], {"text": "'?"}) == r" 1 ,  '\'?' ,  2 "
