"""Spark SQL gives Spark's names, types and rows, but for the listed cases."""

import pytest
from spark_corpus import OTHER_NAMES, REFUSALS, Verdict, cases, judge, lines

CASES = cases()
ALLOWED = dict.fromkeys(lines(REFUSALS), Verdict.REFUSED) | dict.fromkeys(lines(OTHER_NAMES), Verdict.NAME)


def fault(case, lineal, spark) -> str | None:
    # A mistyped case would fail on both sides, and so pass.
    if case.topic.endswith("errors"):
        if "error" not in spark:
            return "Spark does not raise"
    elif "error" in spark and (case.expected or case.topic.startswith(("query_", "column_"))):
        return f"Spark raises {spark['error']}"
    verdict, detail = judge(lineal, spark, names=not case.expected)
    allowed = ALLOWED.get(case.text, Verdict.SAME)
    if verdict is allowed:
        return None
    return f"listed as {allowed.name}, but it agrees" if verdict is Verdict.SAME else f"{verdict.name}: {detail}"


@pytest.mark.parametrize("topic", sorted({case.topic for case in CASES}))
def test_sql_agrees_with_pyspark(topic, answers):
    found = [(case, fault(case, *answers[case])) for case in CASES if case.topic == topic]
    if faults := [f"{case.text}\n    {text}" for case, text in found if text]:
        pytest.fail("\n".join(faults), pytrace=False)


def test_each_allowance_names_a_case_once():
    listed = lines(REFUSALS) + lines(OTHER_NAMES)
    assert set(listed) - {case.text for case in CASES} == set()
    assert len(listed) == len(set(listed))
