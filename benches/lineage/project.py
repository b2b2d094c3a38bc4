"""A seeded warehouse project: staging over a few sources, then layers that join, aggregate and rank earlier tables."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from random import Random

KEY = "customer_id"
STAGING, LAYERS, LAYER_WIDTH = 200, 8, 100


class Kind(Enum):
    NUMBER = "DOUBLE"
    TEXT = "VARCHAR"
    DATE = "DATE"


NUMBER, TEXT, DATE = Kind


@dataclass(frozen=True)
class Table:
    """Besides `columns`, which hold at least one of each kind, every table has `KEY`. So any shape can read it."""

    name: str
    columns: Mapping[str, Kind]

    def of(self, kind: Kind) -> list[str]:
        return [name for name, own in self.columns.items() if own is kind]


def source(name: str, numbers: str, texts: str, dates: str) -> Table:
    groups = {NUMBER: numbers, TEXT: texts, DATE: dates}
    return Table(name, {column: kind for kind, columns in groups.items() for column in columns.split()})


SOURCES = [
    source("customers", "credit_limit score age", "full_name email country city segment", "signed_up last_seen"),
    source("orders", "total tax shipping discount", "status channel currency coupon", "ordered_on shipped_on"),
    source("items", "quantity price cost weight", "sku category brand colour supplier", "added_on returned_on"),
    source("payments", "amount fee refunded", "provider card_type outcome issuer", "paid_on settled_on"),
    source("visits", "seconds pages clicks", "device browser campaign referrer landing_page", "visited_on"),
    source("tickets", "priority replies rating", "topic agent queue resolution", "opened_on closed_on"),
]

# `a` and `b` are columns of the same kind as the result, and `text` is a text column.
FORMULAS = {
    NUMBER: [
        "coalesce({a}, 0)",
        "round({a} * 1.2, 2)",
        "{a} - {b}",
        "{a} / nullif({b}, 0)",
        "CASE WHEN {text} IN ('new', 'open') THEN {a} ELSE {b} END",
    ],
    TEXT: [
        "lower(trim({a}))",
        "coalesce({a}, {b}, 'unknown')",
        "{a} || '-' || {b}",
        "md5({a})",
        "CASE WHEN {a} LIKE 'test%' THEN 'internal' WHEN {a} IS NULL THEN 'none' ELSE upper({b}) END",
    ],
    DATE: ["coalesce({a}, {b})", "CAST(date_trunc('month', {a}) AS DATE)"],
}
WINDOWS = [
    "sum({number}) OVER (PARTITION BY {key} ORDER BY {date})",
    "avg({number}) OVER (PARTITION BY {text} ORDER BY {date} ROWS BETWEEN 6 PRECEDING AND CURRENT ROW)",
    "{number} - lag({number}) OVER (PARTITION BY {key} ORDER BY {date})",
    "rank() OVER (PARTITION BY {text} ORDER BY {number} DESC)",
]


class Select:
    """A select list being written, and the columns that it gives."""

    def __init__(self, random: Random, *leading: str, inherited: Table | None = None) -> None:
        self.random = random
        self.items = list(leading)
        self.columns = dict(inherited.columns) if inherited else {}

    def add(self, expression: str, stem: str, kind: Kind) -> None:
        stem = name = stem.rstrip("_0123456789")
        number = 1
        while name in self.columns:
            number += 1
            name = f"{stem}_{number}"
        self.columns[name] = kind
        self.items.append(expression if re.fullmatch(rf"(\w+\.)?{name}", expression) else f"{expression} AS {name}")

    def copy(self, table: Table, each: int, prefix: str = "") -> None:
        """Pass on up to `each` columns of every kind."""
        for kind in Kind:
            names = table.of(kind)
            for name in self.random.sample(names, min(each, len(names))):
                self.add(prefix + name, name, kind)

    def compute(self, table: Table, name: str, prefix: str = "") -> None:
        kind = table.columns[name]
        others = [other for other in table.of(kind) if other != name]
        other, text = self.random.choice(others or [name]), self.random.choice(table.of(TEXT))
        formula = self.random.choice(FORMULAS[kind])
        self.add(formula.format(a=prefix + name, b=prefix + other, text=prefix + text), name, kind)

    def __str__(self) -> str:
        return "SELECT " + ",\n       ".join(self.items)


Query = tuple[str, Mapping[str, Kind]]


def pick(random: Random, table: Table) -> tuple[str, str, str]:
    return random.choice(table.of(NUMBER)), random.choice(table.of(TEXT)), random.choice(table.of(DATE))


def cte(name: str, sql: str) -> str:
    return f"{name} AS (\n    " + sql.replace("\n", "\n    ") + "\n)"


def staging(random: Random, table: Table) -> Query:
    select = Select(random, KEY)
    for name, kind in table.columns.items():
        if random.random() < 0.5:
            select.compute(table, name)
        else:
            select.add(name, name, kind)
    cleaned = cte("cleaned", f"{select}\nFROM raw\nWHERE {KEY} IS NOT NULL")
    return f"WITH {cte('raw', f'SELECT * FROM {table.name}')}, {cleaned}\nSELECT * FROM cleaned", select.columns


def join(random: Random, table: Table, others: Sequence[Table]) -> Query:
    return join_all(random, table, random.sample(others, random.randint(1, 2)))


def join_all(random: Random, table: Table, others: Sequence[Table]) -> Query:
    select, joins = Select(random, f"a.{KEY}"), ""
    select.copy(table, 3, "a.")
    for alias, other in zip("bc", others, strict=False):
        select.copy(other, 1, f"{alias}.")
        select.compute(other, random.choice(other.of(NUMBER)), f"{alias}.")
        joins += f"\n{random.choice(['JOIN', 'LEFT JOIN'])} {other.name} AS {alias} ON {alias}.{KEY} = a.{KEY}"
    where = f"a.{random.choice(table.of(DATE))} >= DATE '2025-01-01'"
    return f"{select}\nFROM {table.name} AS a{joins}\nWHERE {where}", select.columns


def aggregate(random: Random, table: Table, _: Sequence[Table]) -> Query:
    number, text, date = pick(random, table)
    select = Select(random, KEY)
    select.add(text, text, TEXT)
    select.add(f"min({date})", "first_day", DATE)
    select.add(f"max({date})", "last_day", DATE)
    select.add("count(*)", "row_count", NUMBER)
    select.add(f"count(DISTINCT {date})", "active_days", NUMBER)
    select.add(f"sum(CASE WHEN {date} >= DATE '2026-01-01' THEN {number} ELSE 0 END)", "this_year", NUMBER)
    for name in table.of(NUMBER)[:4]:
        function = random.choice(["sum", "avg", "max"])
        select.add(f"{function}({name})", f"{function}_{name}", NUMBER)
    return f"{select}\nFROM {table.name}\nGROUP BY {KEY}, {text}\nHAVING count(*) > 1", select.columns


def window(random: Random, table: Table, _: Sequence[Table]) -> Query:
    select = Select(random, KEY)
    select.copy(table, 3)
    for formula in random.sample(WINDOWS, 3):
        number, text, date = pick(random, table)
        select.add(formula.format(key=KEY, number=number, text=text, date=date), "trend", NUMBER)
    return f"{select}\nFROM {table.name}", select.columns


def star(random: Random, table: Table, _: Sequence[Table]) -> Query:
    select = Select(random, "*", inherited=table)
    for name in random.sample(list(table.columns), 2):
        select.compute(table, name)
    return f"{select}\nFROM {table.name}\nWHERE {random.choice(table.of(NUMBER))} > 0", select.columns


def latest(random: Random, table: Table, _: Sequence[Table]) -> Query:
    select = Select(random, KEY)
    select.copy(table, 4)
    recency = f"row_number() OVER (PARTITION BY {KEY} ORDER BY {random.choice(table.of(DATE))} DESC) AS recency"
    return f"{select}\nFROM (SELECT *, {recency} FROM {table.name}) AS ranked\nWHERE recency = 1", select.columns


def union(random: Random, table: Table, others: Sequence[Table]) -> Query:
    branches = []
    for branch in [table, *random.sample(others, 2)]:
        number, text, date = pick(random, branch)
        items = f"{KEY}, '{branch.name}' AS origin, {text} AS detail, {number} AS measure, {date} AS happened_on"
        branches.append(f"SELECT {items}\nFROM {branch.name}")
    return "\nUNION ALL\n".join(branches), {"origin": TEXT, "detail": TEXT, "measure": NUMBER, "happened_on": DATE}


def mart(random: Random, table: Table, others: Sequence[Table]) -> Query:
    """Three CTEs, each in one of the other shapes: the last joins the first two and one more table."""
    totals, total_columns = aggregate(random, random.choice(others), others)
    current, current_columns = latest(random, table, others)
    inputs = [Table("totals", total_columns), random.choice(others)]
    joined, columns = join_all(random, Table("newest", current_columns), inputs)
    ctes = ", ".join([cte("totals", totals), cte("newest", current), cte("joined", joined)])
    return f"WITH {ctes}\nSELECT * FROM joined", columns


Shape = Callable[[Random, Table, Sequence[Table]], Query]
SHAPES: list[Shape] = [join, aggregate, mart, window, star, join, latest, mart, aggregate, union]


def generate() -> dict[str, str]:
    """Return each transform's query. It reads a table of the layer before, and perhaps others from any earlier one."""
    random = Random(0)
    queries: dict[str, str] = {}

    def define(name: str, query: Query) -> Table:
        queries[name], columns = query
        return Table(name, columns)

    sources = [SOURCES[number % len(SOURCES)] for number in range(STAGING)]
    layer = [define(f"stg_{table.name}_{number}", staging(random, table)) for number, table in enumerate(sources)]
    earlier: list[Table] = []
    for depth in range(1, LAYERS + 1):
        earlier += layer
        layer = [
            define(f"l{depth}_{shape.__name__}_{number}", shape(random, random.choice(layer), earlier))
            for number, shape in enumerate(SHAPES * (LAYER_WIDTH // len(SHAPES)))
        ]
    return queries
