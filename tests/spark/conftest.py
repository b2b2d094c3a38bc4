from contextlib import closing

import pytest
from spark_corpus import cases
from spark_inputs import write_inputs
from spark_oracle import Oracle
from spark_subject import Subject


@pytest.fixture(scope="session")
def answers(request, tmp_path_factory) -> dict:
    """Lineal's answer and Spark's, by case and by script. All the selected tests share one JVM."""
    chosen = [
        item.callspec.params
        for item in request.session.items
        if item.path.parent.name == "spark" and hasattr(item, "callspec")
    ]
    topics = {params.get("topic") for params in chosen}
    asked = [case for case in cases() if case.topic in topics]
    scripts = [params["script"] for params in chosen if "script" in params]

    subject = Subject(tmp_path_factory.mktemp("lineal"))
    folder = tmp_path_factory.mktemp("pyspark")
    write_inputs(folder)
    with closing(Oracle(folder, [case.question for case in asked], scripts)) as oracle:
        lineal = subject.sql_answers([case.query for case in asked]) + subject.hook_answers(scripts)
        known = oracle.answers()
    spark = [known[case.question] for case in asked] + [known[script] for script in scripts]
    return dict(zip([*asked, *scripts], zip(lineal, spark, strict=True), strict=True))
