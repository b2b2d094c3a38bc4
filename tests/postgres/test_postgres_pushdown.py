"""What is left to the server gives the same rows as a local copy does."""

import pytest

TABLE = r"""
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE mood AS ENUM ('sad', 'happy');
CREATE TABLE t (
  id int, n smallint, price numeric(6, 2), free numeric, x float8, flag boolean, day date, at timestamp,
  instant timestamptz, s text, loose text COLLATE caseless, padded char(4), feeling mood, code uuid,
  "Odd ""name"" \ 'x'" text
);
INSERT INTO t VALUES
  (1, 1, 1.10, 1.005, 'NaN', true, '2026-01-02', '2026-01-02', '2026-01-02 00:00+00',
   'a', 'a', 'a', 'sad', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'it''s'),
  (2, 2, -1.11, 20, '-0', false, '2026-02-01', '2026-01-02 00:00:00.000001', '2026-01-02 00:00+09',
   'B', 'A', 'a b', 'happy', NULL, 'back\slash\'),
  (3, -32768, 0, -3, 0, true, '0001-01-01', '0001-01-01', '9999-12-31 00:00+00',
   'é', 'b', '', 'sad', NULL, ''' OR true --'),
  (4, 32767, 9999.99, 0, 1.5, false, '9999-12-31', '9999-12-31', '0001-01-01 00:00+00',
   '', 'B', 'B', 'happy', NULL, '$1 %s ?');
INSERT INTO t (id) VALUES (5);
INSERT INTO t (id, s) VALUES (6, 'a '), (7, '_z'), (8, '🦀');
"""
ODD = '''"Odd ""name"" \\ 'x'"'''
SENT = [
    "n = 1",
    "1 < n",
    "n IN (1, 2, 5, 6, 7)",
    "n IS NULL",
    "price >= -1.11",
    "free = 1.005",
    "flag",
    "day = DATE '2026-01-02'",
    "day > '0001-01-01'",
    "at > TIMESTAMP '2026-01-02 00:00:00'",
    "instant < TIMESTAMPTZ '2026-01-02 00:00:00Z'",
    "s < 'a'",
    "s = ''",
    "s IN ('a', 'b', 'c', 'd', '🦀')",
    "loose = 'a'",
    "n = 1 OR (s > 'B' AND flag)",
    f"{ODD} = 'back\\slash\\'",
    f"{ODD} IN ('it''s', ''' OR true --', '$1 %s ?', 'x')",
]
OTHERS = [
    "n IN (1, 5, 6, 7, NULL)",
    "n < 100000",
    "n > 1.5",
    "n BETWEEN 1 AND 2",
    "n IS DISTINCT FROM 1",
    "(n = 1) IS NULL",
    "n = 1 OR upper(s) = 'B'",
    "n > 0 AND upper(s) = 'B'",
    "price = 1.104",
    "CAST(price AS INT) = 1",
    "x = 0",
    "x > 1",
    "day < TIMESTAMP '2026-01-02 00:00:01'",
    "day > DATE '0001-01-01' - INTERVAL '2 days'",
    "at < TIMESTAMP '9999-12-31 00:00:00' + INTERVAL '2 days'",
    "instant = '2026-01-02 00:00:00'",
    "s LIKE '_'",
    "s < 'a' || chr(0)",
    "loose IN ('a', 'c', 'd', 'e')",
    "padded = 'a '",
    "padded < 'a '",
    "feeling < 'sad'",
    "feeling = 'angry'",
    "code = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
    "code = 'nope'",
]


def test_filters_give_the_rows_of_a_local_copy(project, db):
    db.run(f"{TABLE} ALTER DATABASE {db.name} SET standard_conforming_strings = off")
    assert db.value("SELECT 'a' < 'B'")
    project.sql("CREATE TABLE t AS FROM shop.public.t")
    filters = [form.format(condition) for condition in SENT + OTHERS for form in ("{}", "NOT ({})")]

    def answers(table: str) -> dict:
        results = project.results([f"SELECT id FROM {table} WHERE {condition}" for condition in filters])
        return dict(zip(filters, map(sorted, results), strict=True))

    local = answers("t")
    assert all(local[condition] for condition in SENT)
    assert answers("shop.public.t") == local


def test_explain_shows_the_filters_that_are_sent(project, db):
    db.run(TABLE)
    plans = project.results([f"EXPLAIN SELECT id FROM shop.public.t WHERE {condition}" for condition in SENT])
    assert [condition for condition, plan in zip(SENT, plans, strict=True) if "WHERE" not in str(plan)] == []


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT count(*), max(n) FROM shop.public.t", [(5, 5)]),
        ("SELECT day FROM shop.public.t WHERE n = 2", [("2026-01-02",)]),
        ("SELECT day FROM shop.public.t LIMIT 1 OFFSET 1", [("2026-01-02",)]),
        ("SELECT n FROM shop.public.t WHERE n > 1 AND n % 4 = 0 LIMIT 1", [(4,)]),
        ("SELECT n FROM shop.public.t ORDER BY n DESC LIMIT 1", [(5,)]),
    ],
)
def test_only_what_is_needed_is_fetched(project, db, query, rows):
    # To fetch the last day is an error.
    db.run("""
        CREATE TABLE t AS SELECT n, date '2025-12-31' + n AS day FROM generate_series(1, 4) AS n;
        INSERT INTO t VALUES (5, 'infinity')
    """)
    assert project.rows(query) == rows


def test_text_in_another_encoding_is_ordered_as_in_utf8(project, cluster):
    cluster.administer("CREATE DATABASE cyrillic OWNER etl TEMPLATE template0 ENCODING 'WIN1251' LOCALE 'C'")
    with cluster.connect("cyrillic", "etl") as connection:
        connection.execute("CREATE TABLE t (s) AS VALUES ('ё'), ('ж')")
    project.connect(f"postgresql://etl@127.0.0.1:{cluster.port}/cyrillic")
    queries = [f"FROM shop.public.t WHERE {condition}" for condition in ("s > 'я'", "s = '🦀'")]
    assert project.results(queries) == [[("ё",)], []]
