"""Values keep their meaning on the way from PostgreSQL and back, or the error names their column."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from postgres_project import says

TEXT = pa.string_view()
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
OWN_TYPES = (
    "CREATE TYPE mood AS ENUM ('sad', 'it''s fine'); CREATE TYPE pair AS (n int, s text); CREATE DOMAIN age AS int;"
)
FLOATS = ["NaN", "Infinity", "-Infinity", "-0", "0.1"]
TIMES = ["0001-01-01 00:00", "1969-12-31 23:59:59.999999", "2000-01-01 00:00", "9999-12-31 23:59:59.999999"]
# For each type in PostgreSQL: its type in Arrow, the type in a table that Lineal makes, and values.
FAMILIES = {
    "numbers": {
        "boolean": (pa.bool_(), "boolean", ["true", "false"]),
        "smallint": (pa.int16(), "smallint", ["-32768", "32767"]),
        "integer": (pa.int32(), "integer", ["-2147483648", "2147483647"]),
        "bigint": (pa.int64(), "bigint", [str(-(2**63)), str(2**63 - 1)]),
        "real": (pa.float32(), "real", [*FLOATS, "3.4028235e38"]),
        "double precision": (pa.float64(), "double precision", [*FLOATS, "0.30000000000000004", "5e-324"]),
        "age": (pa.int32(), "integer", ["7"]),
    },
    "decimals": {
        "numeric(15,2)": (pa.decimal128(15, 2), "numeric(15,2)", ["0", "-0.01", "10000", "9999999999999.99"]),
        "numeric(38,0)": (pa.decimal128(38, 0), "numeric(38,0)", ["9" * 38, "-" + "9" * 38, "1" + "0" * 36]),
        "numeric(38,38)": (pa.decimal128(38, 38), "numeric(38,38)", ["0." + "9" * 38, "-1e-38", "0.0001"]),
        "numeric(38,19)": (pa.decimal128(38, 19), "numeric(38,19)", ["9" * 19 + "." + "9" * 19, "10000.00001"]),
        "numeric": (pa.decimal128(38, 10), "numeric(38,10)", ["20", "17.685", "-1e-10", "1e27", "1.5" + "0" * 40]),
    },
    "times": {
        "date": (pa.date32(), "date", ["0001-01-01", "1582-10-10", "1969-12-31", "9999-12-31"]),
        "time": (pa.time64("us"), "time without time zone", ["00:00", "23:59:59.999999"]),
        "timestamp": (pa.timestamp("us"), "timestamp without time zone", TIMES),
        "timestamptz": (pa.timestamp("us", "UTC"), "timestamp with time zone", [f"{time}+00" for time in TIMES]),
    },
    "texts": {
        "text": (TEXT, "text", ["", " a ", 'it\'s "x" \\N \\.\t\r\n', "Привет 🦀"]),
        "varchar(5)": (TEXT, "text", ["", "ab ", "ééééé"]),
        "char(5)": (TEXT, "text", ["", " ab", "ééééé"]),
        "bytea": (pa.binary(), "bytea", ["", "\\x00ff5c0a"]),
        "uuid": (TEXT, "text", [UUID, "00000000-0000-0000-0000-000000000000"]),
        "json": (TEXT, "text", ['{"b":  1, "a": [1.10]}', "null"]),
        "jsonb": (TEXT, "text", ['{"b": 1, "a": ["é\\n"]}', "null", '"text"']),
        "mood": (TEXT, "text", ["sad", "it's fine"]),
    },
    "others": {
        "interval": (TEXT, "text", ["1 year 2 days 00:00:03.5", "-1 day"]),
        "timetz": (TEXT, "text", ["10:00+03"]),
        "cidr": (TEXT, "text", ["10.0.0.0/8"]),
        "int4range": (TEXT, "text", ["[1,5)", "empty"]),
        "point": (TEXT, "text", ["(0.30000000000000004,2)"]),
        "pair": (TEXT, "text", ['(1,"a b")', "(,)"]),
    },
    "bits": {
        "bit(3)": (TEXT, "text", ["101"]),
        "varbit(3)": (TEXT, "text", ["", "10"]),
    },
    "arrays": {
        "integer[]": (pa.list_(pa.int32()), "integer[]", ["{1,NULL}", "{}", "{NULL}"]),
        "text[]": (pa.list_(TEXT), "text[]", ['{"a,b","NULL",NULL,"","\\"\\\\{"}', "{}"]),
        "numeric(5,2)[]": (pa.list_(pa.decimal128(5, 2)), "numeric(5,2)[]", ["{1.5,NULL,-999.99}"]),
        "timestamptz[]": (
            pa.list_(pa.timestamp("us", "UTC")),
            "timestamp with time zone[]",
            ['{"0001-01-01 00:00+00"}'],
        ),
        "bytea[]": (pa.list_(pa.binary()), "bytea[]", ['{"\\\\x00ff",NULL}']),
        "uuid[]": (pa.list_(TEXT), "text[]", [f"{{{UUID},NULL}}", "{}"]),
        "mood[]": (pa.list_(TEXT), "text[]", ["{sad,NULL}"]),
        "jsonb[]": (pa.list_(TEXT), "text[]", ['{"{\\"a\\": 1}",NULL}']),
    },
}


def comparable(values) -> list:
    """As text, NaN equals itself, and the zeros differ."""
    return [repr(value) if isinstance(value, float) else value for value in values]


@pytest.mark.parametrize("family", FAMILIES)
def test_types_both_ways(project, db, family):
    types = FAMILIES[family]
    columns = ", ".join(f'"{kind}" {kind}' for kind in types)
    db.run(f"{OWN_TYPES} CREATE TABLE source (n int, {columns}); CREATE TABLE back (LIKE source)")
    # The last row holds only nulls.
    for n in range(1 + max(len(values) for _, _, values in types.values())):
        row = [values[n] if n < len(values) else None for _, _, values in types.values()]
        db.connection.execute(f"INSERT INTO source VALUES ({n}{', %s' * len(row)})", row)

    project.sql(
        """
        COPY (FROM shop.public.source ORDER BY n) TO 'read.parquet';
        INSERT INTO shop.public.back SELECT * FROM 'read.parquet';
        CREATE TABLE shop.public.made AS FROM shop.public.source;
        """,
        TZ="America/Los_Angeles",
    )

    def column(expression: str, table: str) -> list:
        cursor = db.connection.execute(f"SELECT {expression} FROM {table} ORDER BY n", binary=True)
        return comparable(value for (value,) in cursor)

    read = pq.read_table(project.root / "read.parquet")
    for kind, (arrow_type, made_type, _) in types.items():
        expected = column(f'"{kind}"::{made_type}', "source")
        assert (read[kind].type, comparable(read[kind].to_pylist())) == (arrow_type, expected), kind
        assert (db.columns("made")[kind], column(f'"{kind}"', "made")) == (made_type, expected), kind
        exact = f'"{kind}"' if kind == "numeric" else f'"{kind}"::text'
        assert column(exact, "back") == column(exact, "source"), kind


def test_a_numeric_does_not_take_its_scale_from_the_first_row(project, db):
    db.run("CREATE VIEW v (a, b, c) AS VALUES (20::numeric, 17.685, 1 / 3.0), (17.685, 15.334, 1), (15.334, 20, 2)")
    table = project.arrow("FROM shop.public.v")
    assert [tuple(row.values()) for row in table.to_pylist()] == db.rows("TABLE v")
    assert [field.type.scale for field in table.schema] == [10, 10, 20]


def test_a_late_numeric_with_more_places_needs_numeric_scale(project, db):
    db.run(
        "CREATE TABLE t AS SELECT n::numeric AS price FROM generate_series(1, 2000) AS n; INSERT INTO t VALUES (1e-12)"
    )
    query = "SELECT sum(price) AS total FROM shop.public.t"
    assert says(project.refuses(query), "price", "numeric_scale")
    project.connect(db.url(), numeric_scale=12)
    assert project.arrow(query)["total"].to_pylist() == [Decimal("2001000.000000000001")]


def test_only_a_timestamp_with_a_zone_is_in_utc(project, db):
    db.run("CREATE TABLE t AS SELECT timestamp '2024-01-01 12:00' AS a, timestamptz '2024-01-01 12:00+03' AS b")
    expected = {"a": datetime(2024, 1, 1, 12), "b": datetime(2024, 1, 1, 9, tzinfo=UTC)}
    assert project.arrow("FROM shop.public.t", TZ="Asia/Tokyo").to_pylist() == [expected]


@pytest.mark.parametrize(
    "value",
    [
        "'-infinity'::timestamp",
        "'infinity'::timestamptz",
        "'infinity'::date",
        "'294276-12-31'::timestamp",
        "'24:00'::time",
        "'NaN'::numeric(5, 2)",
        "'Infinity'::numeric",
        "1e30::numeric",
        "1e45::numeric(50, 0)",
        "'{{1,2},{3,4}}'::int[]",
        "'{infinity}'::date[]",
    ],
)
def test_a_value_that_lineal_cannot_hold(project, db, value):
    db.run(f"CREATE TABLE t AS SELECT 1 AS fine, {value} AS culprit")
    assert says(project.refuses("COPY shop.public.t TO 'out.parquet'"), "culprit")
    assert not (project.root / "out.parquet").exists()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("smallint", "32768"),
        ("integer", "1.5"),
        ("numeric(5, 2)", "1.234"),
        ("numeric(5, 2)", "1000"),
        ("varchar(3)", "'abcd'"),
        ("varchar(3)[]", "['abcd']"),
        ("text", "'a' || chr(0)"),
        ("date", "TIMESTAMP '2026-01-01 10:00:00'"),
        ("timestamp(0)", "TIMESTAMP '2026-01-01 10:00:00.6'"),
        ("uuid", "'nope'"),
        ("jsonb", "'{'"),
        ("mood", "'angry'"),
    ],
)
def test_a_value_that_the_column_cannot_hold(project, db, kind, value):
    db.run(f"{OWN_TYPES} CREATE TABLE t (fine int, culprit {kind})")
    assert says(project.refuses(f"INSERT INTO shop.public.t SELECT 1, {value}"), "culprit")
    assert db.rows("TABLE t") == []


def test_types_that_only_arrow_has(project, db):
    columns = {
        "tiny": pa.array([-128], pa.int8()),
        "unsigned": pa.array([2**32 - 1], pa.uint32()),
        "huge": pa.array([2**64 - 1], pa.uint64()),
        "coded": pa.array(["a"]).dictionary_encode(),
        "long": pa.array([["a"]], pa.large_list(pa.large_string())),
        "fixed": pa.array([b"ab"], pa.binary(2)),
        "zoned": pa.array([1000], pa.timestamp("ms", "Asia/Tokyo")),
        "fine": pa.array([1999], pa.timestamp("ns")),
        "nothing": pa.nulls(1),
    }
    pq.write_table(pa.table(columns), project.root / "in.parquet")
    project.sql("CREATE TABLE shop.public.t AS FROM 'in.parquet'")
    times = datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC), datetime(1970, 1, 1, 0, 0, 0, 1)
    assert db.rows("TABLE t") == [(-128, 2**32 - 1, 2**64 - 1, "a", ["a"], b"ab", *times, None)]


def test_many_batches_and_a_long_value(project, db):
    db.run("""
        CREATE TABLE t AS SELECT n, nullif(n % 7, 0) * 0.25 AS part, repeat('é', n % 50) AS s, ARRAY[n, -n] AS list
        FROM generate_series(1, 30000) AS n;
        UPDATE t SET s = repeat('long', 1000000) WHERE n = 9000
    """)
    project.sql("CREATE TABLE shop.public.made AS FROM shop.public.t")
    assert db.rows("TABLE made ORDER BY n") == db.rows("TABLE t ORDER BY n")


def test_kinds_of_tables(project, db):
    db.run("""
        CREATE TABLE parted (gone int, n int) PARTITION BY RANGE (n);
        CREATE TABLE part PARTITION OF parted DEFAULT;
        ALTER TABLE parted DROP gone;
        INSERT INTO parted VALUES (1), (2);
        CREATE MATERIALIZED VIEW kept AS TABLE parted;
        CREATE TABLE empty (n int)
    """)
    queries = [f"FROM shop.public.{table}" for table in ("parted", "kept", "empty")]
    queries += [
        "SELECT count(*) FROM shop.public.parted",
        "FROM shop.public.parted JOIN shop.public.kept USING (n) ORDER BY n",
    ]
    assert project.results(queries) == [[(1,), (2,)], [(1,), (2,)], [], [(2,)], [(1,), (2,)]]
    assert says(project.refuses("FROM shop.public.nothing"), "nothing")
