"""Models without a script: their objects, their SQL, their fields, and the faults of `model.yaml`."""

import json
import shutil
from pathlib import Path

import pytest
from modelling import ORDERS, cells

FIELDS = """
objects:
  - model_name: rates
    type: file
    file: rates.csv
    fields:
      - {name: Rate Value, model_name: rate, simple_type: float}
      - {name: Město, model_name: city, simple_type: string}
"""


def types(project):
    return project.rows("SELECT column_name, data_type FROM lineal.columns WHERE table_name = 'm' ORDER BY position")


@pytest.mark.parametrize(
    "settings",
    [
        "type: table, table: orders",
        "type: table, name: orders",
        "type: table, table: shop.kept",
        "type: table, table: seen",
        "type: sql, sql_text: FROM orders",
        "type: sql, sql: FROM orders",
        "type: sql, sql_test: FROM orders",
        "type: file, file: orders.csv",
        "type: file, path: orders.parquet",
        "type: file, file: orders.jsonl",
        "type: file, data_source: {type: xlsx, file: orders.xlsx}",
    ],
)
def test_each_kind_of_object_is_loaded(project, settings):
    copies = [
        f"COPY (FROM orders) TO 'orders.{ending}'" for ending in ("parquet", "jsonl", "xlsx") if ending in settings
    ]
    tables = ["CREATE SCHEMA shop", "CREATE TABLE shop.kept AS FROM orders", "CREATE VIEW seen AS FROM orders"]
    project.run("sql", ";".join(copies + tables))
    project.model(f"objects: [{{model_name: o, {settings}}}]")
    project.run("run", "m")
    assert project.rows("FROM m ORDER BY id") == [(1, "a", 10), (2, "b", 20), (3, "a", 30)]


def test_a_virtual_object_is_empty_and_has_its_fields(project):
    kinds = ["number", "float", "date", "bool", "string", "unheard_of"]
    fields = [{"model_name": f"a_{kind}", "simple_type": kind} for kind in kinds]
    project.model(json.dumps({"objects": [{"model_name": "v", "type": "virtual", "fields": fields}]}))
    project.run("run", "m")
    assert project.rows("FROM m") == []
    expected = ["BIGINT", "DOUBLE", "TIMESTAMP", "BOOLEAN", "TEXT", "TEXT"]
    assert types(project) == [(f"a_{kind}", name) for kind, name in zip(kinds, expected, strict=True)]


def test_the_sql_and_the_fields_are_spark_sql_in_any_letter_case(project):
    project.model("""
        objects:
          - model_name: Orders
            type: table
            table: orders
            childs: [{model_name: big, type: sql, sql_text: "SELECT id, total / 4 AS whole FROM orders WHERE id > 1"}]
        sql: SELECT ID, `Code`, TOTAL / 4 AS part, whole, split("x-y", '-')[0] AS head FROM ORDERS JOIN Big USING (Id)
        fields:
          - {model_name: twice, expression: PART * 2}
          - {model_name: masked, expression: "awmask(concat(code, Twice), '*', 2)"}
          - {model_name: text, expression: id, simple_type: string}
    """)
    project.run("run", "m")
    assert project.rows("FROM m ORDER BY 1") == [
        (2, "b", 5.0, 5, "x", 10.0, "**0.0", "2"),
        (3, "a", 7.5, 7, "x", 15.0, "**5.0", "3"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Město,Rate Value,Unused\nŁódź,1.5,x\nBrno,2,y\n".encode(),
        "Město;Rate Value;Unused\r\nŁódź;1,5;x\r\nBrno;2;y\r\n;;\r\n".encode("utf-8-sig"),
        "Město\tRate Value\tUnused\r\nŁódź\t1.5\tx\r\nBrno\t2\ty".encode("utf-16"),
        'Rates for May\n\n"Unused"," Rate Value ","Město"\nx,1.5,Łódź\ny,2,Brno\n'.encode(),
    ],
    ids=["plain", "from a spreadsheet", "UTF-16 with tabs", "a title and padded names"],
)
def test_fields_choose_rename_and_convert_the_columns_of_a_file(project, content):
    project.write({"rates.csv": content})
    project.model(FIELDS)
    project.run("run", "m")
    assert project.records("FROM m ORDER BY rate") == [{"rate": 1.5, "city": "Łódź"}, {"rate": 2.0, "city": "Brno"}]


def test_a_file_takes_the_options_of_a_source(project):
    project.write({"rates.csv": "Město,Rate Value\nŁódź,-\n".encode("cp1250")})
    project.model(FIELDS + "    options: {charset: windows-1250, 'null': '-'}\n")
    project.run("run", "m")
    assert project.rows("SELECT city, rate IS NULL AS absent FROM m") == [("Łódź", True)]


def test_a_text_field_keeps_the_spelling_of_the_file(project):
    project.write({"rates.csv": "Město,Rate Value\n1.5,1\n2.25,2\n"})
    project.model(FIELDS)
    project.run("run", "m")
    assert project.rows("SELECT city FROM m ORDER BY rate") == [("1.5",), ("2.25",)]


@pytest.mark.parametrize(("kind", "value"), [("float", "many"), ("number", "1.5"), ("date", "soon")])
def test_a_value_that_does_not_fit_its_field_is_an_error(project, kind, value):
    project.write({"rates.csv": f"Město,Rate Value\nŁódź,{value}\n"})
    project.model(FIELDS.replace("float", kind))
    assert value in project.fails("run", "m")
    assert project.tables() == []


def test_files_saved_on_windows_are_read(project):
    script = "def after_all(df):\r\n    return df.selectExpr(\"'Łódź' AS city\").distinct()\r\n"
    definition = "objects:\r\n  - model_name: orders\r\n    type: table\r\n"
    project.write(
        {"models/m/model.yaml": definition.encode("utf-8-sig"), "models/m/script.py": script.encode("utf-8-sig")}
    )
    project.run("run", "m")
    assert project.rows("FROM m") == [("Łódź",)]


def second_object(settings):
    return f"objects:\n  - {{model_name: orders, type: table}}\n  - {{{settings}}}\nsql: SELECT * FROM orders\n"


FAULTS = {
    "broken YAML": (ORDERS + "sql: a: b\n", 2, ""),
    "an unknown setting": (ORDERS + "shedule: daily\n", 2, "shedule"),
    "a bad id": (ORDERS + "id: twelve\n", 2, ""),
    "a bad timeout": (ORDERS + "timeout: soon\n", 2, "soon"),
    "no objects": ("objects: []\n", 1, "object"),
    "an unknown kind": (second_object("model_name: x, type: tabel"), 3, "tabel"),
    "no model_name": (second_object("type: table"), 3, "model_name"),
    "a repeated model_name": (second_object("model_name: ORDERS, type: table, table: orders"), 3, "ORDERS"),
    "an unknown table": (second_object("model_name: x, type: table, table: ordres"), 3, "ordres"),
    "a missing file": (second_object("model_name: x, type: file, file: gone.csv"), 3, "gone.csv"),
    "a file object with no file": (second_object("model_name: x, type: file"), 3, "file"),
    "an SQL object with no query": (second_object("model_name: x, type: sql"), 3, "sql_text"),
    "an SQL object that deletes": (
        second_object("model_name: x, type: sql, sql_text: DELETE FROM orders"),
        3,
        "DELETE",
    ),
    "a bad query": (second_object("model_name: x, type: sql, sql_text: SELECT totl FROM orders"), 3, "totl"),
    "a virtual object with no fields": (second_object("model_name: x, type: virtual"), 3, "fields"),
    "a field with no column": (
        second_object("model_name: x, type: table, table: orders, fields: [{model_name: totl}]"),
        3,
        "totl",
    ),
    "an unknown column": (ORDERS + "sql: |\n  SELECT id,\n    totl\n  FROM orders\n", 4, "totl"),
    "bad syntax": (ORDERS + "sql: SELECT (id FROM orders\n", 2, "FROM"),
    "an unknown function": (ORDERS + "fields:\n  - {model_name: x, expression: frobnicate(id)}\n", 3, "frobnicate"),
    "a field with no expression": (ORDERS + "fields:\n  - {model_name: x}\n", 3, "expression"),
}


@pytest.mark.parametrize(("definition", "line", "word"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place(project, definition, line, word):
    project.model(definition)
    message = project.fails("check", "m")
    assert f"models/m/model.yaml:{line}:" in message
    # Not in the excerpt, which holds the word anyway.
    assert word in message.partition("-->")[0]


def test_several_objects_need_sql(project):
    project.model(second_object("model_name: x, type: table, table: orders").replace("sql: SELECT * FROM orders\n", ""))
    message = project.fails("run", "m")
    assert "`sql`" in message
    assert "models/m/model.yaml" in message


def test_a_check_of_the_project_covers_every_model(project):
    project.model(ORDERS + "sql: SELECT first_fault FROM orders", name="a")
    project.model("objects: [{model_name: second_fault, type: table}]", "", name="b")
    message = project.fails("check")
    assert "models/a/model.yaml" in message
    assert "models/b/model.yaml" in message


def test_a_model_without_a_script_needs_no_python(project):
    project.model(ORDERS + "fields: [{model_name: gross, expression: total * 2}]")
    project.run("run", "m", LINEAL_PYTHON="/no/such/python", PATH="")
    assert project.rows("SELECT sum(gross) FROM m") == [(120,)]


def test_the_example_project_runs(project):
    example = Path(__file__).parents[2] / "fixtures/models"
    shutil.copytree(example, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lineal"))
    project.run("check")
    assert cells(project.run("run", "sales", "--mode", "preview").stdout)[1] == ["1", "Ada", "EUR", "120.50", "144.60"]
    project.run("run", "revenue")
    assert project.rows("FROM revenue ORDER BY customer") == [(1, 171.2), (2, 72.0), (3, 180.0)]
    assert project.rows("SELECT id FROM storage.revenue.cancelled") == [(4,)]
