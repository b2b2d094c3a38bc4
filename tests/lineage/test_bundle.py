"""The exports: their bytes, and the ZIP archive of CSV files."""

import csv
import io
import json
import os
from zipfile import ZipFile

import pytest
from workspace import Workspace

FILES = {
    "lineal.yaml": "sources: {raw: {path: raw.csv}}\ntags: {pii: {columns: raw.name}}\n",
    "raw.csv": "id,name\n1,Ada\n",
    "transforms/people.sql": "SELECT name, md5(name) AS code FROM raw WHERE id > 0",
    "transforms/total.sql": "SELECT count(*) AS n FROM people",
}


def exported(workspace: Workspace, *arguments: str, form: str = "csv") -> bytes:
    workspace.run("lineage", *arguments, "--format", form, "--output", "export.bin")
    return (workspace.root / "export.bin").read_bytes()


def bundle(workspace: Workspace, *arguments: str) -> dict[str, list[list[str]]]:
    with ZipFile(io.BytesIO(exported(workspace, *arguments))) as archive:
        assert archive.namelist() == ["nodes.csv", "edges.csv", "metadata.csv"]
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        texts = {name: io.StringIO(archive.read(name).decode(), newline="") for name in archive.namelist()}
    return {name: list(csv.reader(text)) for name, text in texts.items()}


def test_the_bundle_holds_the_graph(workspace):
    workspace.write(FILES)
    tables = bundle(workspace)
    assert tables["nodes.csv"] == [
        ["id", "column", "kind", "data_type", "tags", "paths", "definitions", "problem"],
        ["people", "", "table", "", "", "", "transforms/people.sql", ""],
        ["people", "name", "column", "TEXT", "pii", "", "", ""],
        ["people", "code", "column", "TEXT", "", "", "", ""],
        ["raw", "", "source", "", "", "raw.csv", "", ""],
        ["raw", "id", "column", "BIGINT", "", "", "", ""],
        ["raw", "name", "column", "TEXT", "pii", "", "", ""],
        ["total", "", "table", "", "", "", "transforms/total.sql", ""],
        ["total", "n", "column", "BIGINT", "", "", "", ""],
    ]
    assert tables["edges.csv"] == [
        ["source", "source_column", "target", "target_column", "type", "subtype", "masking", "job"],
        ["raw", "id", "people", "", "INDIRECT", "FILTER", "false", "people"],
        ["raw", "name", "people", "name", "DIRECT", "IDENTITY", "false", "people"],
        ["raw", "name", "people", "code", "DIRECT", "TRANSFORMATION", "true", "people"],
        ["people", "", "total", "n", "", "", "false", "total"],
    ]
    version = json.loads(exported(workspace, form="json"))["version"]
    expected = {"key": "value", "version": version, "roots": "", "depth": "", "nodes": "3", "edges": "4"}
    assert dict(tables["metadata.csv"]) == expected


def test_a_bundle_names_its_root_and_depth(workspace):
    workspace.write(FILES)
    whole, part = (dict(bundle(workspace, *focus)["metadata.csv"]) for focus in ([], ["total", "--depth", "1"]))
    assert (part["roots"], part["depth"], part["nodes"], part["edges"]) == ("total", "1", "2", "1")
    assert part["version"] != whole["version"]


@pytest.mark.parametrize("form", ["csv", "json", "mermaid", "dot", "tree"])
def test_the_bytes_depend_on_neither_folder_nor_time_nor_runs(workspace, form):
    one, other = Workspace(workspace.root / "one"), Workspace(workspace.root / "other")
    one.write(FILES)
    other.write(dict(reversed(FILES.items())))
    os.utime(other.root / "transforms/people.sql", (0, 0))
    other.run("run")
    assert exported(one, form=form) == exported(other, form=form)


def test_a_name_stays_text_in_a_spreadsheet(workspace):
    formulas, plain = ["=1+1", "+x", "-x", "@x", " =x", "\tx"], ['a,"b"', "two\nlines", "größe"]
    items = ", ".join('id AS "{}"'.format(name.replace('"', '""')) for name in formulas + plain)
    workspace.write({"=in.csv": "id\n1\n", "transforms/t.sql": f"SELECT {items} FROM '=in.csv'"})
    tables = bundle(workspace, "=in.csv")
    expected = [f"'{name}" for name in formulas] + plain
    assert [row[1] for row in tables["nodes.csv"] if row[0] == "t" and row[2] == "column"] == expected
    assert [(row[0], row[3]) for row in tables["edges.csv"][1:]] == [("'=in.csv", name) for name in expected]
    assert dict(tables["metadata.csv"])["roots"] == "'=in.csv"
