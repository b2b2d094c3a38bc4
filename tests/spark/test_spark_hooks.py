"""Each script leaves the table, and prints the text, that it does on PySpark."""

import pytest
from spark_corpus import Verdict, judge, scripts


@pytest.mark.parametrize("script", scripts(), ids=lambda script: script.stem)
def test_script_agrees_with_pyspark(script, answers):
    lineal, spark = answers[script]
    assert "error" not in spark, spark["error"]
    assert spark["rows"], "an empty table proves little"
    verdict, detail = judge(lineal, spark)
    assert verdict is Verdict.SAME, detail


def test_the_scripts_are_found():
    assert len(scripts()) >= 30
