"""Values arrive as they left, in both directions, or the statement fails and names the column."""

import math
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from clickhouse_servers import on_both, on_chdb

ID = "61f0c404-5cb3-11e7-907b-a6006ad3dba0"
WIDE = "9999999999999999999999999999.9999999999"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def typed(values):
    """In Python, 1 equals `True` and 1.0. A time may be of pandas' subclass."""
    return [(isinstance(value, datetime) or type(value), value) for value in values]


# A type in ClickHouse, with literals and what Lineal must make of them.
READ = {
    **{f"Int{bits}": {str(n): n for n in (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)} for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": {str(n): n for n in (0, 2**bits - 1)} for bits in (8, 16, 32, 64)},
    "Float32": {"1.5": 1.5, "-inf": -math.inf},
    "Float64": {"0.125": 0.125, "inf": math.inf},
    "Decimal(9, 2)": {"-9999999.99": Decimal("-9999999.99"), "0.01": Decimal("0.01")},
    "Decimal(18, 0)": {"-1": Decimal(-1), "999999999999999999": Decimal(10**18 - 1)},
    "Decimal(38, 10)": {WIDE: Decimal(WIDE), f"-{WIDE}": Decimal(f"-{WIDE}")},
    "String": {"''": "", r"'я\'\\\0\n'": "я'\\\0\n"},
    "Nullable(String)": {"NULL": None, "''": ""},
    "Nullable(Int32)": {"NULL": None, "0": 0},
    "Date": {"'1970-01-02'": date(1970, 1, 2), "'2105-12-31'": date(2105, 12, 31)},
    "DateTime": {"'2024-01-01 12:00:00'": utc(2024, 1, 1, 3), "4000000000": utc(2096, 10, 2, 7, 6, 40)},
    "DateTime('Europe/Prague')": {"'2024-07-01 12:00:00'": utc(2024, 7, 1, 10), "1704067200": utc(2024, 1, 1)},
    "Nullable(DateTime('Etc/Universal'))": {"'2024-01-01 12:00:00'": datetime(2024, 1, 1, 12), "NULL": None},
    "Array(Nullable(Int32))": {"[1, NULL]": [1, None], "[]": []},
    "Array(Array(String))": {"[['a'], [], ['', 'b']]": [["a"], [], ["", "b"]], "[]": []},
    "Array(Date)": {"['2024-02-29']": [date(2024, 2, 29)], "[]": []},
}
READ_AS_TEXT = {
    "Nullable(UUID)": {f"'{ID}'": ID, "NULL": None},
    r"Enum8('z' = -1, 'a\', (b)' = 2)": {"'z'": "z", r"'a\', (b)'": "a', (b)"},
    "FixedString(3)": {"'abc'": "abc", "'я!'": "я!"},
    "Tuple(Int8, String)": {"(1, 'x')": "(1,'x')", "(0, '')": "(0,'')"},
    "Array(UUID)": {f"['{ID}']": [ID], "[]": []},
}
READ_CURRENT = {
    "Bool": {"true": True, "false": False},
    "Date32": {"'1900-01-01'": date(1900, 1, 1), "'2299-12-31'": date(2299, 12, 31)},
    "DateTime64(0, 'UTC')": {"'1900-01-01 00:00:00'": utc(1900, 1, 1), "'2299-12-31 00:00:00'": utc(2299, 12, 31)},
    "Nullable(DateTime64(3))": {"'1970-01-01 08:59:59.999'": utc(1969, 12, 31, 23, 59, 59, 999000), "NULL": None},
    "DateTime64(9, 'UTC')": {
        "'2024-01-01 00:00:00.123456'": utc(2024, 1, 1, 0, 0, 0, 123456),
        "'1969-12-31 23:59:59.5'": utc(1969, 12, 31, 23, 59, 59, 500000),
    },
    "LowCardinality(String)": {"'a'": "a", "''": ""},
    "LowCardinality(Nullable(String))": {"NULL": None, "''": ""},
    "Array(LowCardinality(Nullable(String)))": {"['a', NULL, 'a']": ["a", None, "a"], "[]": []},
    "Array(Bool)": {"[true, false]": [True, False], "[]": []},
}
READ_CURRENT_AS_TEXT = {
    "Int128": {str(n): str(n) for n in (-(2**127), 2**127 - 1)},
    "Nullable(UInt256)": {str(2**256 - 1): str(2**256 - 1), "NULL": None},
    "Decimal(50, 2)": {f"{10**45}.25": f"{10**45}.25", "-0.01": "-0.01"},
    "Map(String, Int8)": {"{'a': 1}": "{'a':1}", "{}": "{}"},
    "IPv4": {"'192.0.2.1'": "192.0.2.1", "'192.0.2.255'": "192.0.2.255"},
    "LowCardinality(FixedString(2))": {"'ab'": "ab", "'cd'": "cd"},
}


def fill(server, cases, name="t"):
    """A table of two rows, with a column for each type."""
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(cases))
    rows = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(zip(*cases.values(), strict=True)))
    server.create(f"n Int8, {columns}", rows, name=name)


@on_both
@pytest.mark.parametrize("as_text", [False, True], ids=["same", "text"])
def test_each_type_is_read(project, server, as_text):
    cases, current = (READ_AS_TEXT, READ_CURRENT_AS_TEXT) if as_text else (READ, READ_CURRENT)
    cases = cases | current if server.is_current else cases
    fill(server, cases)
    _, *found = project.columns("FROM ch.d.t ORDER BY n").values()
    expected = {kind: typed(values.values()) for kind, values in cases.items()}
    assert dict(zip(cases, map(typed, found), strict=True)) == expected


@on_both
def test_each_type_is_written_back_to_a_column_of_that_type(project, server):
    fill(server, READ | READ_CURRENT if server.is_current else READ)
    server.execute("CREATE TABLE d.copy AS d.t")
    project.sql("CREATE TABLE local AS FROM ch.d.t", "INSERT INTO ch.d.copy FROM local")
    assert server.execute("SELECT * FROM d.copy ORDER BY n") == server.execute("SELECT * FROM d.t ORDER BY n")


@on_both
def test_text_is_written_back_to_uuids_enums_and_fixed_strings(project, server):
    fill(server, dict(list(READ_AS_TEXT.items())[:3]))
    server.execute("CREATE TABLE d.copy AS d.t")
    project.sql("CREATE TABLE local AS FROM ch.d.t", "INSERT INTO ch.d.copy FROM local")
    assert server.contents("copy") == server.contents()


# A value in Lineal, the column that it gets in an old and in a current server, and its text there.
WRITTEN = [
    ("CAST(-128 AS TINYINT)", "Int8", "Int8", "-128"),
    ("CAST(7 AS INT)", "Int32", "Int32", "7"),
    ("9223372036854775807", "Int64", "Int64", "9223372036854775807"),
    ("CAST(1.5 AS REAL)", "Float32", "Float32", "1.5"),
    ("1.25e0", "Float64", "Float64", "1.25"),
    ("CAST(-19.95 AS DECIMAL(12, 2))", "Decimal(12, 2)", "Decimal(12, 2)", "-19.95"),
    ("CAST(-1.0000000001 AS DECIMAL(38, 10))", "Decimal(38, 10)", "Decimal(38, 10)", "-1.0000000001"),
    ("'я''\\'", "String", "String", "я'\\"),
    ("DATE '2024-02-29'", "Date", "Date32", "2024-02-29"),
    (
        "TIMESTAMP '2024-01-01 12:00:00'",
        "DateTime('Etc/Universal')",
        "DateTime64(6, 'Etc/Universal')",
        "2024-01-01 12:00:00",
    ),
    ("TIMESTAMPTZ '2024-01-01 12:00:00+03'", "DateTime('UTC')", "DateTime64(6, 'UTC')", "2024-01-01 09:00:00"),
]


@on_both
def test_a_new_table_takes_the_types_of_its_query(project, server):
    values = ", ".join(f"CASE value WHEN 0 THEN {case[0]} END AS c{number}" for number, case in enumerate(WRITTEN))
    query = f"SELECT value AS n, value = 0 AS flag, [value, NULL] AS list, {values} FROM range(2)"
    found = project.columns("FROM ch.d.t ORDER BY n", f"CREATE TABLE ch.d.t AS {query}")

    _, flag, items, *kinds = (re.sub(r"^Nullable\((.*)\)$", r"\1", kind) for kind in server.types().values())
    assert (flag, items) == ("Bool" if server.is_current else "UInt8", "Array(Nullable(Int64))")
    assert kinds == [case[2 if server.is_current else 1] for case in WRITTEN]
    texts = ", ".join(f"toString(c{number})" for number in range(len(WRITTEN)))
    first, second = server.rows(f"SELECT {texts} FROM d.t ORDER BY n")
    assert [text.removesuffix(".000000") for text in first] == [case[3] for case in WRITTEN]
    assert set(second) == {None}
    assert found == project.columns(f"{query} ORDER BY n")


# A column, and a value that it cannot hold.
MISFITS = [
    ("Int8", "128"),
    ("UInt32", "-1"),
    ("Int64", "9223372036854775808"),
    ("Int32", "1.5"),
    ("Int32", "1.5e0"),
    ("Int32", "'x'"),
    ("Int32", "NULL"),
    ("String", "CAST(NULL AS TEXT)"),
    ("Float32", "1e300"),
    ("Decimal(5, 2)", "1000"),
    ("Decimal(5, 2)", "1.005"),
    ("Date", "DATE '1969-12-31'"),
    ("Date", "DATE '2150-01-01'"),
    ("Date", "TIMESTAMP '2024-01-01 12:00:00'"),
    ("DateTime", "TIMESTAMPTZ '1969-12-31 23:59:59Z'"),
    ("DateTime", "TIMESTAMPTZ '2107-01-01 00:00:00Z'"),
    ("DateTime", "TIMESTAMPTZ '2024-01-01 00:00:00.5Z'"),
    ("FixedString(2)", "'abc'"),
    ("Enum8('a' = 1)", "'b'"),
    ("UUID", "'not a uuid'"),
    ("Array(Int8)", "[1, 300]"),
    ("Array(Int8)", "[1, NULL]"),
    ("Array(Int8)", "CAST(NULL AS INT[])"),
]
CURRENT_MISFITS = [
    ("DateTime64(3)", "TIMESTAMPTZ '2024-01-01 00:00:00.0005Z'"),
    ("DateTime64(9)", "TIMESTAMPTZ '2263-01-01 00:00:00Z'"),
    ("LowCardinality(String)", "CAST(NULL AS TEXT)"),
    ("Nullable(Enum8('a' = 1))", "'b'"),
    ("Nullable(UUID)", "'not a uuid'"),
    ("Int128", f"'{2**127}'"),
    ("Decimal(50, 2)", "'1.005'"),
]


@pytest.mark.parametrize(
    ("server", "kind", "value"),
    [*(("debian", *case) for case in MISFITS), *(("chdb", *case) for case in CURRENT_MISFITS)],
    indirect=["server"],
)
def test_a_value_that_does_not_fit_its_column_is_refused(project, server, kind, value):
    server.create(f"narrow {kind}")
    ran = project.run("sql", f"INSERT INTO ch.d.t SELECT {value}", status=None)
    assert (ran.returncode, server.contents(), list(server.tables())) == (1, [], ["t"])
    assert "narrow" in ran.stderr


@on_both
@pytest.mark.parametrize(
    "value",
    [
        "DATE '0001-01-01'",
        "DATE '1969-12-31'",
        "DATE '2149-06-06'",
        "TIMESTAMP '1969-12-31 23:59:59.000001'",
        "TIMESTAMP '9999-12-31 23:59:59'",
    ],
)
def test_a_far_date_is_refused_or_is_the_same_to_the_server(project, server, value):
    """The range depends on the version, and a server shows a value beyond it as another."""
    ran = project.run("sql", f"CREATE TABLE ch.d.t AS SELECT {value} AS far", status=None)
    if ran.returncode == 0:
        assert server.rows("SELECT toString(far) FROM d.t")[0][0].removesuffix(".000000") == value.split("'")[1]
    else:
        assert "far" in ran.stderr and server.tables() == {}
        assert not (server.is_current and "1969" in value)


def test_a_string_that_is_not_utf8_is_an_error(project, server):
    server.create("n Int8, raw String", r"(1, '\xff\xfe')")
    assert "raw" in project.refuses("FROM ch.d.t")
    assert project.rows("SELECT n FROM ch.d.t") == [(1,)]


@on_both
def test_many_blocks_travel_both_ways(project, server):
    columns = "toInt64(number) AS n, if(number % 3 = 0, NULL, toString(number)) AS text, range(number % 3) AS list"
    server.execute(f"CREATE TABLE d.t ENGINE = MergeTree ORDER BY n AS SELECT {columns} FROM numbers(150000)")
    project.sql("CREATE TABLE ch.d.copy AS FROM ch.d.t")
    digest = "SELECT count(), count(text), sum(cityHash64(n, ifNull(text, '-'), toString(list))) FROM d."
    assert server.rows(digest + "copy") == server.rows(digest + "t")


@on_chdb
@pytest.mark.parametrize("distinct", [300, 70_000])
def test_dictionaries_with_wide_keys(project, server, distinct):
    server.create("n UInt64, word LowCardinality(String)")
    server.execute(f"INSERT INTO d.t SELECT number, toString(number % {distinct}) FROM numbers(80000)")
    query = f"SELECT count(*) FROM ch.d.t WHERE word = CAST(n % {distinct} AS TEXT)"
    assert project.sql("INSERT INTO ch.d.t FROM ch.d.t", query) == [[(160_000,)]]
