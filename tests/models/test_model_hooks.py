"""What hooks are given, when they are called, and what they may return."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from modelling import ORDERS, TIMEOUT

WITH_VIRTUAL = """
objects:
  - {model_name: orders, type: table}
  - model_name: virtual
    type: virtual
    fields: [{model_name: code, simple_type: string}, {model_name: title, simple_type: string}]
sql: SELECT id, title FROM orders LEFT JOIN virtual USING (code)
"""
PYMONGO = """
from types import SimpleNamespace

class MongoClient:
    def __init__(self, url):
        assert url == "mongodb://clerk:plum-jam@documents.invalid"

    def __getitem__(self, database):
        found = {"library": [{"_id": 1, "code": "a", "title": "Атлас"}, {"_id": 2, "code": "z", "title": "Zoo"}]}
        return SimpleNamespace(books=SimpleNamespace(find=lambda: iter(found[database])))
"""


def test_a_virtual_object_is_filled_from_a_database_that_the_vault_names(project):
    script = """
        import pymongo


        def after_load_virtual(df, app, spark, *args, **kwargs):
            address = app.vault.get('books_url')
            if not address:
                raise Exception('Нет адреса библиотеки')
            library = pymongo.MongoClient(address)['library']
            books = [(book['code'], book['title']) for book in library.books.find()]
            return df.union(spark.createDataFrame(books, df.schema))
    """
    project.model(WITH_VIRTUAL, script)
    project.write({"models/m/pymongo.py": PYMONGO})
    assert "Exception: Нет адреса библиотеки" in project.fails("run", "m")
    project.secret("books_url", "mongodb://clerk:plum-jam@documents.invalid", "--model", "m")
    project.run("run", "m")
    assert project.rows("SELECT id, coalesce(title, '-') FROM m ORDER BY id") == [(1, "Атлас"), (2, "-"), (3, "Атлас")]


def test_rows_from_dicts_are_queried_and_shown(project):
    script = """
        def before_all(app, spark, *args, **kwargs):
            rivers = spark.createDataFrame([{'key': '07', 'river': 'Енисей'}, {'key': '08', 'river': 'Лена'}])
            rivers.createOrReplaceTempView('rivers')
            spark.sql("SELECT river FROM rivers WHERE key = '07'").show()
    """
    project.model(script=script)
    assert "+------+\n| river|\n+------+\n|Енисей|\n+------+\n" in project.run("run", "m").stderr


def test_hooks_run_in_order_and_each_result_goes_on(project):
    script = """
        def after_all(df):
            print("hook after_all", df.columns)
            return df.filter("id < 3").selectExpr("twice AS answer")

        def after_load_first(df):
            print("hook first", df.count(), df.dtypes)
            return df.sparkSession.range(1).selectExpr("id + 100 AS n")

        def after_load_Nested(df):
            print("hook Nested")
            return df

        def after_load_second(df):
            print("hook second", df.columns)
            return df.withColumn("extra", df.key + 1)

        def before_all():
            print("hook before_all")
    """
    definition = """
        objects:
          - model_name: second
            type: table
            table: orders
            fields: [{name: id, model_name: key}]
            childs: [{model_name: Nested, type: table, table: orders}]
          - {model_name: first, type: virtual, fields: [{model_name: n, simple_type: number}]}
        sql: SELECT key AS id, extra + n AS total FROM second CROSS JOIN first
        fields: [{model_name: twice, expression: total * 2}]
    """
    project.model(definition, script)
    ran = project.run("run", "m")
    assert ran.stdout == ""
    assert [line for line in ran.stderr.splitlines() if line.startswith("hook ")] == [
        "hook before_all",
        "hook second ['key']",
        "hook Nested",
        "hook first 0 [('n', 'bigint')]",
        "hook after_all ['id', 'total', 'twice']",
    ]
    assert project.rows("FROM m ORDER BY answer") == [(204,), (206,)]


@pytest.mark.parametrize(
    ("parameters", "frame"),
    [
        ("df, spark, app", "df if spark.range(1).columns and app.run_mode else None"),
        ("*, app, df", "df if app.run_mode else None"),
        ("df, limit=3", "df.limit(limit)"),
        ("*args, **kwargs", "kwargs['df'] if sorted(kwargs) == ['app', 'df', 'spark'] else None"),
    ],
)
def test_arguments_are_bound_by_name(project, parameters, frame):
    project.model(script=f"def after_load_orders({parameters}):\n    return {frame}\n")
    project.run("run", "m")
    assert len(project.rows("FROM m")) == 3


def test_a_parameter_that_nothing_fills_is_named(project):
    project.model(script="def after_all(frame):\n    return frame\n")
    message = project.fails("run", "m")
    assert "after_all" in message
    assert "frame" in message


@pytest.mark.parametrize(("hook", "value"), [("after_load_orders", "None"), ("after_all", "df.columns")])
def test_a_hook_must_return_a_frame(project, hook, value):
    project.model(script=f"def {hook}(df):\n    return {value}\n")
    message = project.fails("run", "m")
    assert hook in message
    assert "DataFrame" in message
    assert project.tables() == []


def test_a_load_hook_that_matches_no_object_is_a_warning(project):
    project.model(script="def after_load_Orders(df):\n    return df.limit(1)\n")
    message = project.run("run", "m").stderr
    assert "warning" in message
    assert "after_load_Orders" in message
    assert len(project.rows("FROM m")) == 3


def test_objects_become_views_only_after_the_load_hooks(project):
    script = """
        def after_load_b(df, spark):
            assert not spark.catalog.tableExists("a")
            df.limit(1).createOrReplaceTempView("mine")
            return df

        def after_all(spark):
            return spark.sql("SELECT count(*) AS n FROM A, b, mine")
    """
    objects = [{"model_name": name, "type": "table", "table": "orders"} for name in "ab"]
    project.model(json.dumps({"objects": objects, "sql": "SELECT * FROM mine"}), script)
    project.run("run", "m")
    assert project.rows("FROM m") == [(9,)]


def test_the_model_is_described(project):
    definition = """
        id: 12
        schedule: "0 3 * * *"
        objects:
          - name: All orders
            model_name: o
            type: file
            data_source: {type: csv, file: orders.csv}
            fields: [{name: total, model_name: amount, simple_type: number}]
            childs: [{model_name: c, type: sql, sql_text: FROM orders, data_source: {type: postgres, db: shop}}]
        sql: SELECT * FROM o
        fields: [{name: Gross, model_name: gross, simple_type: float, expression: amount * 1.2}]
    """
    body = """
        [o], [calculated] = app.model.objects, app.model.fields
        [field], [child] = o.fields, o.childs
        return [
            (app.model.id, app.storage.model.id, app.model.schedule),
            (o.name, o.model_name, o.type, o.sql_text, o.data_source.type, o.data_source.file),
            (field.name, field.model_name, field.simple_type),
            (child.model_name, child.sql_text, child.data_source.type, child.data_source.db),
            (calculated.name, calculated.model_name, calculated.simple_type, calculated.expression),
        ]
    """
    assert project.evaluate(body, definition=definition) == [
        (12, 12, "0 3 * * *"),
        ("All orders", "o", "file", None, "csv", "orders.csv"),
        ("total", "amount", "number"),
        ("c", "FROM orders", "postgres", "shop"),
        ("Gross", "gross", "float", "amount * 1.2"),
    ]


def test_a_model_without_an_id_gets_a_lasting_one(project):
    assert [project.evaluate("return app.model.id", name=name) for name in "bab"] == [1000001, 1000002, 1000001]


def test_frames_are_lazy_and_no_rows_enter_python_unasked(project):
    script = """
        import sys
        from pyspark.sql import functions as F

        def after_all(df, app, spark):
            endless = spark.range(10**15).groupBy(F.col("id") % 7).count()
            assert len(endless.columns) == 2
            df.select(F.udf(lambda total: 1 / 0)("total"))
            app.storage.save("totals", df.groupBy("code").sum("total"))
            joined = df.join(app.storage.read("totals"), "code").select("id")
            assert "pyarrow" not in sys.modules
            return joined
    """
    project.model(script=script)
    project.run("run", "m")
    assert len(project.rows("FROM m")) == 3


def test_a_udf_serves_the_last_plan(project):
    script = """
        from pyspark.sql.functions import udf
        from pyspark.sql.types import StringType

        def after_load_orders(df, spark):
            spark.udf.register("halved", lambda total: total // 2, "long")
            return df.withColumn("code", udf(lambda code: code.upper(), StringType())(df.code))
    """
    project.model(ORDERS + "sql: SELECT code, halved(total) AS half FROM orders", script)
    project.run("run", "m")
    assert project.rows("FROM m ORDER BY half") == [("A", 5), ("B", 10), ("A", 15)]


def test_what_is_not_supported_raises(project):
    body = """
        frame = spark.range(3)
        return [error_of(lambda: frame.rdd), error_of(frame.selectExpr, "java_method('a', 'b')"), frame.count()]
    """
    rdd, function, count = project.evaluate(body)
    assert "rdd" in rdd.lower()
    assert "java_method" in function
    assert count == 3


def test_the_script_runs_in_the_project_and_imports_its_neighbours(project):
    project.write({"models/m/neighbour.py": "ANSWER = 42\n"})
    body = """
        import os, sys, neighbour
        return os.getcwd(), neighbour.ANSWER, sys.stdin.read(), os.environ["SEASON"], sys.executable
    """
    assert project.evaluate(body, SEASON="spring") == (str(project.root), 42, "", "spring", sys.executable)
    assert list(project.temporary.iterdir()) == []


def test_the_interpreter_is_python3_by_default(project):
    project.model(script="import sys\nprint('prefix', sys.prefix)\n")
    environment = project.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    del environment["LINEAL_PYTHON"]
    ran = subprocess.run(project.command("run", "m"), env=environment, capture_output=True, text=True, timeout=TIMEOUT)
    assert ran.returncode == 0
    assert f"prefix {sys.prefix}\n" in ran.stderr


def test_output_of_any_size_and_encoding_is_passed_on(project):
    script = """
        import os, sys
        os.write(1, b"bad \\xff byte\\n")
        print("x" * 1_000_000)
        sys.stderr.write("no line break")
    """
    project.model(script=script)
    ran = project.run("run", "m", "--json")
    assert json.loads(ran.stdout)["status"] == "success"
    for text in [" byte\n", "x" * 1_000_000, "no line break"]:
        assert text in ran.stderr


def test_random_values_are_drawn_once(project):
    script = """
        from pyspark.sql import functions as F

        def after_all(df):
            drawn = df.withColumn("token", F.expr("uuid()")).withColumn("share", F.rand())
            assert drawn.collect() == drawn.collect()
            assert drawn.join(drawn.select("token"), "token").count() == df.count() > 0
            return drawn
    """
    project.model(script=script)
    project.run("run", "m")
