"""RAW_WRITER and RAW_READER keep rows in Arrow IPC files."""

import io
from datetime import date
from decimal import Decimal

import pyarrow
import pyarrow.ipc
import pytest
from graph_project import MANY_NUMBERS, NUMBER, field, node, text_writer, unzipped

FIELDS = field("text") + NUMBER + field("big", "long") + field("ratio", "number") + field("price", "decimal")
FIELDS += field("ok", "boolean") + field("at", "date", format="yyyy-MM-dd HH:mm:ss.SSS") + field("raw", "byte")
TEXT = "Тверь,-5,9007199254740993,0.1,19.99,true,2024-02-29 23:59:58.123,abc\nalone,,,,,,,\n"


def ipc(columns: dict[str, object], **options: object) -> bytes:
    table, file = pyarrow.table(columns), io.BytesIO()
    with pyarrow.ipc.new_file(file, table.schema, options=pyarrow.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=2)
    return file.getvalue()


def table_of(content: bytes) -> pyarrow.Table:
    table = pyarrow.ipc.open_file(content).read_all()
    table.validate(full=True)
    return table


def reader(url: str = "rows.arrow") -> dict:
    return node("RAW_READER", url)


def writer(url: str = "rows.arrow", **attributes: object) -> dict:
    return node("RAW_WRITER", url, **attributes)


def test_each_type_is_written_and_comes_back(project):
    project.send(TEXT, writer(), FIELDS)
    full, nulls = table_of(project.content("rows.arrow")).to_pylist()
    assert nulls == dict.fromkeys(full) | {"text": "alone"}
    assert full.pop("at").isoformat().startswith("2024-02-29T23:59:58.123000")
    assert full == {
        "text": "Тверь",
        "n": -5,
        "big": 9007199254740993,
        "ratio": 0.1,
        "price": Decimal("19.99"),
        "ok": True,
        "raw": b"abc",
    }
    project.copy(reader(), text_writer("back.csv"), FIELDS)
    assert project.content("back.csv").decode() == TEXT


def test_many_rows_keep_their_order_also_in_an_archive(project):
    project.send(MANY_NUMBERS, writer("zip:(a.zip)#rows.arrow"))
    assert table_of(unzipped(project.content("a.zip"))["rows.arrow"])["n"].to_pylist() == list(range(200_000))
    project.copy(reader("zip:(a.zip)#rows.arrow"), text_writer("back.csv"))
    assert project.content("back.csv") == MANY_NUMBERS.encode()


def test_no_rows_give_a_file_with_the_columns(project):
    project.send("", writer(excludeFields="text"), field("text") + NUMBER)
    table = table_of(project.content("rows.arrow"))
    assert (table.num_rows, table.schema.names, table.schema.types) == (0, ["n"], [pyarrow.int32()])
    assert project.read(reader()) == []


def test_columns_match_by_name_in_each_file(project):
    first = {"day": [date(2024, 2, 29)], "other": [0.5], "text": pyarrow.array(["a"]).dictionary_encode(), "n": [1]}
    second = {"n": pyarrow.array([2], "int8"), "text": pyarrow.array(["b"], "large_string"), "day": [None]}
    project.write({"1.arrow": ipc(first), "2.arrow": ipc(second)})
    project.copy(reader("?.arrow"), text_writer("out.csv"), NUMBER + field("text") + field("day", "date"))
    assert project.content("out.csv") == b"1,a,2024-02-29\n2,b,\n"


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_a_compressed_file_is_read(project, compression):
    project.write({"rows.arrow": ipc({"n": [1, 2, 3]}, compression=compression)})
    assert project.read(reader()) == [(1,), (2,), (3,)]


REFUSED = {
    "a missing column": (ipc({"m": [1]}), "no column `n`"),
    "another type": (ipc({"n": [1.5]}), "cannot be read as"),
    "too large a number": (ipc({"n": [1 << 40]}), str(1 << 40)),
    "cut off": (ipc({"n": [1]})[:-12], "cannot read"),
    "no Arrow file": (b"1\n", "cannot read"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_does_not_fit_is_refused(project, case):
    content, cause = REFUSED[case]
    project.write({"rows.arrow": content})
    message = project.read_fails(reader())
    assert "rows.arrow" in message
    assert cause in message


def test_a_failed_run_or_an_append_leaves_the_old_file(project):
    project.send("1\n", writer())
    assert "in.csv:2" in project.send_fails("2\nx\n", writer())
    assert "append" in project.send_fails("2\n", writer(append="true"))
    assert table_of(project.content("rows.arrow")).to_pydict() == {"n": [1]}
