"""SPREADSHEET_READER reads what openpyxl and xlwt save, and openpyxl reads what SPREADSHEET_WRITER does."""

import io
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pytest
import xlwt
from graph_project import NUMBER, field, node, text_writer, unzipped, zipped
from openpyxl.utils.datetime import CALENDAR_MAC_1904

ORDERS = field("id", "integer") + field("customer_name") + field("total", "decimal")
HEADER = ["id", "customer_name", "total"]
CELLS = [[1, "Анна", 10.5], [2, "Bob", 20]]
ROWS = [(1, "Анна", Decimal("10.50")), (2, "Bob", Decimal("20.00"))]
MOMENT = "yyyy-MM-dd HH:mm:ss"


def saved(workbook) -> bytes:
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def xlsx(**sheets: list[list]) -> bytes:
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(workbook)


def xls(**sheets: list[list]) -> bytes:
    workbook = xlwt.Workbook()
    formats = {date: "dd.mm.yyyy", datetime: "dd.mm.yyyy hh:mm:ss", time: "hh:mm"}
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=formats.get(type(value), "General")))
    return saved(workbook)


def sheets_of(content: bytes) -> dict[str, list[list]]:
    return {sheet.title: [list(row) for row in sheet.values] for sheet in openpyxl.load_workbook(io.BytesIO(content))}


def reader(url: str = "book", **attributes: object) -> dict:
    return node("SPREADSHEET_READER", url, **attributes)


def writer(url: str = "out.xlsx", **attributes: object) -> dict:
    return node("SPREADSHEET_WRITER", url, **attributes)


def mapping(**cells: str) -> str:
    groups = "".join(
        f'<headerGroup skip="1"><cloverField>{name}</cloverField>'
        f'<headerRanges><headerRange begin="{cell}"/></headerRanges></headerGroup>'
        for name, cell in cells.items()
    )
    return f"<mapping><headerGroups>{groups}</headerGroups></mapping>"


@pytest.fixture(params=[xlsx, xls], ids=["xlsx", "xls"])
def workbook(request):
    return request.param


def test_each_type_is_read(project, workbook):
    fields = field("text") + field("code") + field("big", "long") + field("ratio", "number") + field("ok", "boolean")
    fields += field("price", "decimal") + field("day", "date") + field("at", "date", format=MOMENT)
    rows = [
        ["text", "code", "big", "ratio", "ok", "price", "day", "at"],
        ['a\t"b"\nc', 42, 123456789012345, 1e-7, True, 1.1 * 3, date(2024, 2, 29), datetime(2024, 7, 1, 23, 59, 58)],
        [" Тверь ", "007", -1, -2.5, False, 19.99, date(1969, 12, 31), datetime(2024, 1, 1)],
        ["alone"],
    ]
    project.write({"book": workbook(data=rows)})
    project.copy(reader(), text_writer("out.csv", recordDelimiter="|"), fields)
    assert project.content("out.csv").decode().split("|")[:-1] == [
        'a\t"b"\nc,42,123456789012345,1.0E-7,true,3.30,2024-02-29,2024-07-01 23:59:58',
        " Тверь ,007,-1,-2.5,false,19.99,1969-12-31,2024-01-01 00:00:00",
        "alone,,,,,,,",
    ]


def test_a_sheet_is_read_as_people_lay_it_out(project, workbook):
    layouts = {
        "title": [["Orders of May"], ["total", 30.5], [], HEADER, *CELLS],
        "empty_rows": [[], HEADER, [], CELLS[0], ["", "", ""], [], CELLS[1], [], [None, ""]],
        "margin": [[None, None, *row] for row in [[], HEADER, *CELLS]],
        "letter_case": [[" ID ", "Customer\nName", "TOTAL"], *CELLS],
        "other_order": [[row[2], "note", row[1], row[0]] for row in [HEADER, *CELLS]],
        "other_names": [["Заказы"], ["Номер", "Клиент", "Сумма"], *CELLS],
        "numbers_as_text": [HEADER, ["1", "Анна", "10.5"], [" 2 ", "Bob", "20"]],
    }
    project.write({"book": workbook(**layouts)})
    rows = project.read(reader(sheet="*"), ORDERS + field("sheet", auto_filling="sheet_name"))
    assert rows == [(*row, name) for name in layouts for row in ROWS]


def test_a_formula_without_its_value_is_refused_where_it_is_read(project):
    project.write({"book": xlsx(data=[[*HEADER, "note"], [*CELLS[0], "=C2*2"], CELLS[1]])})
    assert project.read(reader(), ORDERS) == ROWS
    project.write({"book": xlsx(data=[HEADER, CELLS[0], [2, "Bob", "=C2*2"]])})
    assert "the formula in C3 was saved without its value" in project.read_fails(reader(), ORDERS)


def test_a_row_of_blanks_is_an_empty_row(project):
    project.write({"book": xlsx(data=[HEADER, CELLS[0], [" "], CELLS[1], [None, None, " "]])})
    assert project.read(reader(), ORDERS) == ROWS


def test_text_is_read_in_the_format_of_its_field_beside_real_dates_and_numbers(project, workbook):
    fields = field("day", "date", format="dd.MM.yyyy") + field("sum", "decimal", format="#,##0.00", locale="de.DE")
    fields += field("at", "date", format="HH:mm")
    rows = [["day", "sum", "at"], ["01.02.2024", "1.234,50", "09:30"], [date(2024, 2, 1), 1234.5, time(9, 30)]]
    project.write({"book": workbook(data=rows)})
    project.copy(reader(), text_writer("out.csv", fieldDelimiter=";"), fields)
    assert project.content("out.csv") == b"01.02.2024;1.234,50;09:30\n" * 2


def test_a_date_typed_as_digits_is_read_in_the_format_of_its_field(project):
    project.write({"book": xlsx(data=[["day"], ["20240229"], [20240229]])})
    project.copy(reader(), text_writer("out.csv"), field("day", "date", format="yyyyMMdd"))
    assert project.content("out.csv") == b"20240229\n" * 2


def test_dates_are_those_shown_in_the_zone_of_the_field_and_with_either_epoch(project):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in [["at"], [datetime(2024, 7, 1, 12, 0)]]:
        book.active.append(row)
    project.write({"book": saved(book)})
    [(moment,)] = project.read(reader(), field("at", "date", timeZone="Asia/Tokyo"))
    assert moment.timetuple()[:5] == (2024, 7, 1, 3, 0)


def test_sheets_are_chosen_by_name_number_or_wildcard(project, workbook):
    project.write({"book": workbook(Summary=[["n"], [0]], Jan=[["n"], [1]], Jun=[["n"], [6]], Empty=[])})
    assert project.read(reader()) == [(0,)]
    assert project.read(reader(sheet="jun;1;Empty;J*")) == [(6,), (1,), (1,), (6,)]
    assert "Summary" in project.read_fails(reader(sheet="Sumary"))


def test_a_missing_column_or_header_is_refused(project):
    project.write({"book": xlsx(short=[["total", "id"], [5, 1]], bare=CELLS)})
    assert "`customer_name`" in project.read_fails(reader(sheet="short"), ORDERS)
    assert 'header="false"' in project.read_fails(reader(sheet="bare"), ORDERS)
    assert project.read(reader(sheet="bare", header="false"), ORDERS) == ROWS


def test_a_bad_cell_is_named_by_its_sheet_and_row_or_dropped(project):
    rows = [["Orders"], HEADER, [1, "two\nlines", 1], [], [2.5, "x", 1], [3, "y", "#DIV/0!"], [4, "z", 4]]
    project.write({"book": xlsx(May=rows)})
    message = project.read_fails(reader(), ORDERS)
    assert "May" in message
    assert ":5" in message or "row 5" in message
    assert "2.5" in message
    assert [row[0] for row in project.read(reader(dataPolicy="lenient"), ORDERS)] == [1, 4]


def test_a_mapping_names_the_cells_of_a_reader_and_a_writer(project):
    project.write({"book": xlsx(data=[["Orders"], ["c", None, "a", "b"], [10.5, "x", 1, "Анна"], [20, "y", 2, "Bob"]])})
    cells = mapping(id="C2", customer_name="D2", total="A2")
    project.copy(reader(mapping=cells), writer(mapping=mapping(total="B2", id="C2")), ORDERS)
    assert sheets_of(project.content("out.xlsx")) == {
        "Sheet1": [[None, None, None], [None, "total", "id"], [None, 10.5, 1], [None, 20, 2]]
    }


def test_what_is_no_whole_workbook_is_refused(project):
    project.write(
        {"text.xlsx": "n\n1\n", "cut.xlsx": xlsx(data=[["n"], [1]])[:-40], "cut.xls": xls(data=[["n"]])[:900]}
    )
    for name in ["text.xlsx", "cut.xlsx", "cut.xls"]:
        assert name in project.read_fails(reader(name))


def test_workbooks_lie_in_archives_and_on_servers(project, sftp):
    sftp.put({"in.zip": zipped({"a.xls": xls(data=[["n"], [1]]), "b.xlsx": xlsx(data=[["n"], [2]])})})
    for name in ["first", "second"]:
        project.copy(reader(f"zip:({sftp.url('in.zip')})#*"), writer(sftp.url("out.xlsx"), sheet=name))
    assert sheets_of(sftp.files()["out.xlsx"]) == {name: [["n"], [1], [2]] for name in ["first", "second"]}


def test_each_type_is_written(project):
    fields = field("text", label="Имя") + NUMBER + field("price", "decimal") + field("ratio", "number")
    fields += field("ok", "boolean") + field("day", "date") + field("at", "date", format=MOMENT, timeZone="Asia/Tokyo")
    project.send("007,-5,19.99,0.1,true,2024-02-29,2024-07-01 23:59:58\nalone,,,,,,\n", writer(sheet="Заказы"), fields)
    assert sheets_of(project.content("out.xlsx")) == {
        "Заказы": [
            ["Имя", "n", "price", "ratio", "ok", "day", "at"],
            ["007", -5, 19.99, 0.1, True, datetime(2024, 2, 29), datetime(2024, 7, 1, 23, 59, 58)],
            ["alone", *[None] * 6],
        ]
    }


def test_text_never_becomes_a_formula(project):
    texts = ["=1+1", "=SUM(A1:A2)", "+1", "-1", "@A1", "{=A1}", "#N/A"]
    for name in ["first", "second"]:
        project.send("".join(f"{text}\n" for text in texts), writer(sheet=name), field("text", label="=A2"))
    book = openpyxl.load_workbook(project.root / "out.xlsx")
    for name in ["first", "second"]:
        assert [(cell.value, cell.data_type) for cell in book[name]["A"]] == [(text, "s") for text in ["=A2", *texts]]


def test_values_that_a_spreadsheet_would_change_are_text_and_come_back_whole(project):
    fields = field("id", "long") + field("sum", "decimal", length=22, scale=4)
    fields += field("day", "date", timeZone="Asia/Tokyo")
    text = "9007199254740993,123456789012345678.9012,1812-09-07\n"
    project.send(text, writer(), fields)
    [_, (number, total, day)] = sheets_of(project.content("out.xlsx"))["Sheet1"]
    assert [number, total, day[:10]] == text.strip().split(",")
    project.copy(reader("out.xlsx"), text_writer("back.csv"), fields)
    assert project.content("back.csv").decode() == text


def test_a_sheet_is_replaced_in_its_place_and_the_others_stay(project):
    project.send("1\n2\n", writer(sheet="a"))
    project.send("2024-02-29,true\n", writer(sheet="b", header="false"), field("day", "date") + field("ok", "boolean"))
    project.send("3\n", writer(sheet="a"))
    sheets = sheets_of(project.content("out.xlsx"))
    assert list(sheets.items()) == [("a", [["n"], [3]]), ("b", [[datetime(2024, 2, 29), True]])]


def test_the_sheets_of_another_program_are_replaced_only_on_request(project):
    project.write({"out.xlsx": (before := xlsx(Totals=[["=1+1"]]))})
    assert "Totals" in project.send_fails("1\n", writer(sheet="data"))
    assert project.content("out.xlsx") == before
    project.send("1\n", writer(sheet="data", writeMode="CREATE_FILE_IN_MEMORY"))
    assert sheets_of(project.content("out.xlsx")) == {"data": [["n"], [1]]}


def test_formulas_that_a_script_has_added_to_a_written_workbook_are_not_lost(project):
    project.send("1\n", writer(sheet="data"))
    book = openpyxl.load_workbook(project.root / "out.xlsx")
    book.create_sheet("Totals")["A1"] = "=SUM(data!A:A)"
    project.write({"out.xlsx": (before := saved(book))})
    assert "Totals" in project.send_fails("2\n", writer(sheet="data"))
    assert project.content("out.xlsx") == before


def test_each_partition_gets_a_workbook_in_an_archive(project):
    url = "zip:(n#.zip)#rows.xlsx"
    project.send("7\n8\n7\n", writer(url, partitionKey="n", partitionFileTag="keyNameFileTag"))
    books = {path.name: sheets_of(unzipped(path.read_bytes())["rows.xlsx"]) for path in project.root.glob("n*.zip")}
    assert books == {"n7.zip": {"Sheet1": [["n"], [7], [7]]}, "n8.zip": {"Sheet1": [["n"], [8]]}}


def test_what_a_workbook_cannot_hold_is_refused(project):
    assert "row 3, column 1" in project.send_fails("short\n" + "x" * 40_000 + "\n", writer(), field("text"))
    assert "a/b" in project.send_fails("1\n", writer(sheet="a/b"))
    assert ".xlsx" in project.send_fails("1\n", writer("out.xls"))
    assert list(project.root.glob("out.*")) == []
