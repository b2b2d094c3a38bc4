"""Suggested relationships. Each confidence is worked out by hand, from the formula in docs/relationships.md."""

import pytest


def numbers(last: int, first: int = 1) -> str:
    return f"generate_series({first}, {last})"


CUSTOMERS = {"customers": f"SELECT value AS id FROM {numbers(40)}"}
PRODUCTS = {"products (sku TEXT PRIMARY KEY)": f"SELECT 'p' || value FROM {numbers(40)}"}


@pytest.fixture
def shop(server, admin, name):
    """Makes tables in a schema of their own, and gives an analyst who sees no other."""

    def make(tables: dict[str, str]):
        admin.rows(f"CREATE SCHEMA {name}")
        for table, query in tables.items():
            bare, _, columns = table.partition(" ")
            admin.rows(f"CREATE TABLE {name}.{bare} {columns or f'AS {query}'}")
            if columns:
                admin.rows(f"INSERT INTO {name}.{bare} {query}")
        return server.user(name, "analyst", name)

    return make


def within(schema: str, found: list[tuple]) -> list[tuple]:
    return [(own.removeprefix(f"{schema}."), key.removeprefix(f"{schema}."), *rest) for own, key, *rest in found]


def test_each_likeness_has_its_weight(shop, name):
    columns = """value AS customer_id, value AS "billingCustomerId", value AS customer,
        'p' || value AS sku, 'p' || value AS article, value AS quantity"""
    user = shop(CUSTOMERS | PRODUCTS | {"bills": f"SELECT {columns} FROM (FROM {numbers(20)} UNION ALL SELECT 1)"})
    assert within(name, user.suggestions()) == [
        ("bills.customer_id", "customers.id", "table_and_column", 20, 20, 1.0),
        ('bills."billingCustomerId"', "customers.id", "table_and_column", 20, 20, 1.0),
        ("bills.sku", "products.sku", "column", 20, 20, 0.9),
        ("bills.customer", "customers.id", "table", 20, 20, 0.85),
        ("bills.article", "products.sku", "none", 20, 20, 0.6),
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (f"FROM {numbers(4)}", (4, 4, 0.8)),
        ("VALUES (1), (1), (NULL), (2), (3), (4), (NULL)", (4, 4, 0.8)),
        (f"FROM {numbers(50)}", (50, 40, 0.8)),
        (f"FROM {numbers(80)}", (80, 40, 0.5)),
        (f"FROM {numbers(81)}", None),
        (f"FROM {numbers(44, 37)}", (8, 4, 0.43)),
        ("SELECT NULL::INT", None),
        ("SELECT 1 WHERE false", None),
        ("SELECT 1::DECIMAL(9, 0)", (1, 1, 0.76)),
        ("SELECT 1::DECIMAL(9, 2)", None),
        ("SELECT 1::DOUBLE", None),
        ("SELECT '1'", None),
    ],
)
def test_the_values_decide(shop, name, values, expected):
    user = shop(CUSTOMERS | {"bills": f"SELECT * FROM ({values}) AS given (customer_id)"})
    pair = ("bills.customer_id", "customers.id", "table_and_column")
    assert within(name, user.suggestions()) == ([(*pair, *expected)] if expected else [])


def test_without_a_likeness_nearly_all_must_be_there(shop, name):
    columns = "'p' || (value + 21) AS most, 'p' || (value + 22) AS many"
    user = shop(PRODUCTS | {"bills": f"SELECT {columns} FROM {numbers(20)}"})
    assert within(name, user.suggestions()) == [("bills.most", "products.sku", "none", 20, 19, 0.57)]


def test_a_target_with_a_repeated_value_is_no_key(shop):
    assert shop({"customers": "SELECT unnest([1, 2, 2]) AS id", "bills": "SELECT 1 AS customer_id"}).suggestions() == []


def test_parents_and_plurals(shop, name):
    user = shop(
        {
            "categories": f"SELECT value AS id, nullif(value / 5, 0) AS parent_id FROM {numbers(20)}",
            "boxes": f"SELECT value AS id, value AS category_id FROM {numbers(20)}",
            "moves": f"SELECT value AS id, value AS box_id FROM {numbers(12)}",
        }
    )
    assert within(name, user.suggestions()) == [
        ("boxes.category_id", "categories.id", "table_and_column", 20, 20, 1.0),
        ("moves.box_id", "boxes.id", "table_and_column", 12, 12, 0.9),
        ("categories.parent_id", "categories.id", "table_and_column", 4, 4, 0.8),
    ]


def test_a_primary_key_wins_over_its_copy_and_refers_to_none(shop, name):
    copies = {"archive": f"SELECT 'p' || value AS sku FROM {numbers(40)}", "bills": "SELECT unnest(['p1', 'p1']) sku"}
    assert within(name, shop(PRODUCTS | copies).suggestions()) == [
        ("archive.sku", "products.sku", "column", 40, 40, 0.9),
        ("bills.sku", "products.sku", "column", 1, 1, 0.66),
    ]


def test_only_the_first_100000_values_are_measured(shop):
    user = shop(
        {
            "customers": f"SELECT value AS id FROM {numbers(100_500)}",
            "bills": f"SELECT value AS customer_id FROM {numbers(100_500)}",
        }
    )
    assert [own[3:] for own in user.suggestions()] == [(100_000, 100_000, 1.0)]


def test_nothing_is_written_until_a_suggestion_is_declared(project, shop, name):
    user = shop(CUSTOMERS | dict.fromkeys(["bills", "calls"], "SELECT unnest([1, 1]) AS customer_id"))
    files = project.files()
    bills, calls = user.suggestions()
    assert user.suggestions(tables=[f"{name}.calls"]) == [calls]
    assert project.files() == files
    user.relate({bills[0]: bills[1]})
    assert user.suggestions() == [calls]


def test_what_is_not_granted_is_neither_measured_nor_told_from_what_is_absent(admin, shop, name):
    user = shop({"bills": "SELECT unnest([7, 7]) AS guest_id"})
    admin.rows("CREATE TABLE guests AS SELECT 7 AS id")
    assert [own[1] for own in admin.suggestions(tables=[f"{name}.bills"])] == ["guests.id"]
    assert user.suggestions() == []
    for table in ("guests", "absent"):
        assert user.post("/relationship-suggestions", {"tables": [table]}, 400)["errors"] == {
            "tables": [f"unknown table `{table}`"]
        }


@pytest.mark.parametrize("table", ["", "a.b.c.d.e"])
def test_what_is_no_name_does_not_choose_all_tables(shop, table):
    user = shop(CUSTOMERS | {"bills": "SELECT 1 AS customer_id"})
    assert list(user.post("/relationship-suggestions", {"tables": [table]}, 400)["errors"]) == ["tables"]


def test_too_many_pairs_are_refused(shop, name):
    columns = ", ".join(f"1 AS c{number}_id" for number in range(170))
    user = shop(dict.fromkeys(["a", "b", "c"], f"SELECT {columns}") | {"plain": "SELECT 1 AS n"})
    assert "more than 1000 pairs" in user.post("/relationship-suggestions", {}, 400)["message"]
    assert user.suggestions(tables=[f"{name}.plain"]) == []
