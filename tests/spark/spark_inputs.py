"""The one model that every script and SQL case sees, and its Parquet files."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

NAN, INF = float("nan"), float("inf")
MOMENT = pa.timestamp("us")


def column(kind, values, parse=lambda value: value):
    return pa.array([None if value is None else parse(value) for value in values], kind)


def ints(*values, kind="int32"):
    return column(kind, values)


def doubles(*values):
    return column(pa.float64(), values)


def texts(*values):
    return column(pa.string(), values)


def decimals(precision, scale, words):
    return column(pa.decimal128(precision, scale), fields(words), Decimal)


def dates(words):
    return column(pa.date32(), fields(words), date.fromisoformat)


def moments(words):
    return column(MOMENT, fields(words), datetime.fromisoformat)


def fields(words):
    return [None if word == "-" else word for word in words.split()]


ORDERS = {
    "order_id": ints(*range(1, 13), kind="int64"),
    "customer_id": ints(1, 1, 2, 3, 3, 3, None, 4, 2, 9, 1, 4, kind="int64"),
    "Product": texts("A1", "B2", "A1", "C3", "B2", "A1", "C3", None, "D4", "A1", "A1", "B2"),
    "qty": ints(2, 1, 5, None, 3, 3, 1, 0, 10, 2, 2, -1),
    "price": decimals(10, 2, "19.99 250.00 19.99 7.35 245.50 21.00 7.35 - 0.45 18.75 19.99 250.00"),
    "discount": doubles(0.1, 0.0, None, 0.25, 0.05, 0.1, None, 0.0, 0.5, 0.125, 0.1, 0.0),
    "status": texts("paid", "paid", "new", "Paid", "sent", "paid", None, "void", "sent", "new", "paid", "return"),
    "OrderDate": dates(
        "2023-12-31 2024-01-01 2024-01-15 2024-01-31 2024-02-29 2024-02-29 "
        "2024-03-10 - 2024-03-31 2024-06-30 2024-12-30 2025-01-05"
    ),
    "created": moments(
        "2023-12-31T23:59:59 2024-01-01T00:00:00 2024-01-15T09:30:15.250 2024-01-31T12:00:00 "
        "2024-02-29T08:05:00 2024-02-29T18:45:30 2024-03-10T02:30:00 - 2024-03-31T23:00:00.000001 "
        "2024-06-30T13:14:15 2024-12-30T07:00:00 2025-01-05T16:20:00"
    ),
    "tags": texts("gift,rush", "", "rush", None, "b2b,rush,gift", "gift", "a,,b", "x", "b2b", "rush ", "gift", ","),
}

CUSTOMERS = {
    "customer_id": ints(1, 2, 3, 4, 5, 6, kind="int64"),
    "Name": texts("Анна Петрова", "bob o'neil", "  Ёлка и Ко ", "Zoë Müller", "李雷", None),  # noqa: RUF001
    "Город": texts("Москва", "London", "Москва", "Köln", None, "Пермь"),
    "email": texts("anna@example.org", "BOB@Example.com", None, "zoe.m@example.net", "no address", ""),
    "phone": texts("+7 (495) 123-45-67", "020 7946 0000", "8-800-555-01-00", None, "12", "n/a"),
    "vip": column(pa.bool_(), [True, False, None, True, False, False]),
    "referrer": ints(None, 1, 1, 2, 4, None, kind="int64"),
    "since": texts("15.03.2019", "01.12.2021", "29.02.2020", None, "unknown", "07.07.2017"),
    "profile": texts(
        '{"age": 34, "langs": ["ru", "en"], "address": {"zip": "101000"}}',
        '{"age": null, "langs": []}',
        '{"age": 7, "score": 4.50}',
        None,
        "{broken",
        '{"langs": ["ru"], "address": {"zip": "614000", "flat": 12}}',
    ),
}

PRODUCTS = {
    "product": texts("A1", "B2", "C3", "E5", None),
    "title": texts("Чайник", "Desk, oak", "Cable 2m", "Lamp", "Unlisted"),
    "category": texts("home", "office", "office", "home", None),
    "cost": decimals(8, 3, "12.500 180.125 2.005 - 1.000"),
    "weight": doubles(1.2, 35.0, 0.05, NAN, None),
}

POINT = pa.struct([("x", pa.int32()), ("Label", pa.string())])

# One column of each type, full of awkward values. Row 6 is all nulls.
SAMPLES = {
    "id": ints(*range(1, 9)),
    "tiny": ints(1, -1, 0, 127, -128, None, 7, 100, kind="int8"),
    "small": ints(10, -300, 0, 32767, -32768, None, 7, 255, kind="int16"),
    "i": ints(1, -7, 0, 2**31 - 1, -(2**31), None, 42, 1250),
    "n": ints(2, 3, 0, -1, 1, None, -2, 5),
    "l": ints(10, -3, 0, 2**63 - 1, -(2**63), None, 1700000000, 2**53 + 1, kind="int64"),
    "f": column(pa.float32(), [1.5, -0.1, 0.0, 3.4e38, NAN, None, 2.5, 1e7]),
    "d": doubles(2.5, -1.005, 0.0, INF, NAN, None, 1e-5, 123456789.125),
    "m": decimals(10, 2, "1.25 -2.35 0.00 99999999.99 -0.01 - 100.50 7.00"),
    "wide": decimals(38, 10, "1.5 -0.0000000001 0 9999999999999999999999999999.9999999999 3.3333333333 - 12345.6789 2"),
    "b": column(pa.bool_(), [True, False, False, True, True, None, False, True]),
    "s": texts("Hello World", "  padded  ", "", "Привет, мир", "a,b,,c,", None, "x_1%y\\z", "naïve 😀 ß"),
    "num": texts("12", " -3 ", "", "1.75", "abc", None, "1e3", "3000000000"),
    "iso": texts(
        "2024-02-29", "2023-1-5", "", "2024-03-10 14:05:09", "2024-02-30", None, "2021-12-31T23:59:59.5Z", "31.12.2020"
    ),
    "dt": dates("2024-02-29 2023-01-01 1970-01-01 2024-12-31 1969-12-31 - 2021-01-03 2000-01-31"),
    "ts": moments(
        "2024-02-29T13:45:30.123456 2023-01-01T00:00:00 1970-01-01T00:00:00 2024-12-31T23:59:59.999 "
        "1969-12-31T23:59:59.5 - 2021-03-28T01:30:00 2000-01-31T12:00:00"
    ),
    "bin": column(pa.binary(), [b"abc", b"\x00\x7f", b"", "я".encode(), b"12", None, b" a ", b"Spark"]),
    "js": texts(
        '{"a": 1, "b": {"c": "x"}}',
        '{"a": "2", "l": [1, 2]}',
        "",
        '{"a": 1.50, "b": null}',
        "[1]",
        None,
        "{oops",
        "{}",
    ),
    "xs": column(pa.list_(pa.int32()), [[1, 2, 3], [3, None, 1], [], [5], [2, 2, 2], None, [None], [-1, 42, 0, 42]]),
    "ws": column(pa.list_(pa.string()), [["a", "b"], ["b", None], [], ["я", "Z"], [""], None, ["a", "a"], ["c"]]),
    "kv": column(
        pa.map_(pa.string(), pa.int32()),
        [[("a", 1), ("b", 2)], [("a", None)], [], [("z", 0)], [("b", 5), ("a", 6)], None, [("A", 3)], [("", 9)]],
    ),
    "pt": column(POINT, [(1, "p"), (None, "q"), (0, ""), (4, None), (None, None), None, (1, "p"), (-1, "я")]),
}

TABLES = {"orders": ORDERS, "customers": CUSTOMERS, "products": PRODUCTS, "samples": SAMPLES}

RATES = {"code": "string", "rate": "float", "units": "number", "updated": "date", "active": "bool"}


def model(tables):
    files = [{"model_name": name, "type": "file", "file": f"data/{name}.parquet"} for name in tables]
    declared = [{"model_name": name, "simple_type": kind} for name, kind in RATES.items()]
    return {
        "objects": [*files, {"model_name": "rates", "type": "virtual", "fields": declared}],
        "sql": "SELECT o.*, c.Name, c.`Город`, c.vip FROM orders o LEFT JOIN customers c USING (customer_id)",
    }


HOOK_MODEL = model(["orders", "customers", "products"])
SQL_MODEL = model(TABLES)


def write_inputs(project: Path) -> None:
    (project / "data").mkdir(parents=True, exist_ok=True)
    for name, columns in TABLES.items():
        pq.write_table(pa.table(columns), project / "data" / f"{name}.parquet")
