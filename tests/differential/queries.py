"""Random tables, and random queries over them that mean the same in Lineal and in DuckDB."""

from random import Random

TABLES = ("t1", "t2", "t3")
ROWS = 12
JOINS = ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
COLUMNS = {"id": "BIGINT", "k": "BIGINT", "n": "BIGINT", "d": "DECIMAL(18, 2)", "s": "TEXT", "day": "DATE"}


class Generator:
    """An expression takes `tables`, the aliases that it may read."""

    def __init__(self, seed: str) -> None:
        self.random = Random(seed)

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def csv(self) -> str:
        """Few distinct values and many nulls, so that rows match, tie and repeat. Only `id` is unique."""
        lines = [",".join(COLUMNS)]
        for row in range(ROWS):
            cells = [
                str(self.random.randint(0, 5)),
                str(self.random.randint(-3, 3)),
                f"{self.random.randint(-40, 40) * 0.35:.2f}",
                self.pick("a", "b", "ab", "B", "é"),
                self.pick("2023-12-31", "2024-02-29", "2024-03-01", "9999-12-31"),
            ]
            lines.append(",".join([str(row), *("" if self.random.random() < 0.2 else cell for cell in cells)]))
        return "\n".join(lines) + "\n"

    def column(self, tables: str, *names: str) -> str:
        return f"{self.pick(*tables)}.{self.pick(*names)}"

    def integer(self, tables: str, depth: int = 2) -> str:
        if depth == 0:
            return self.column(tables, "k", "n")
        left, right = self.integer(tables, depth - 1), self.pick(self.integer(tables, 0), "0", "1", "2")
        return self.pick(
            left,
            f"({left} {self.pick('+', '-', '*')} {right})",
            f"({left} % 3)",
            f"(- {left})",
            f"abs({left})",
            f"{self.pick('coalesce', 'nullif', 'greatest', 'least')}({left}, {right})",
            f"CASE WHEN {self.condition(tables, depth - 1)} THEN {left} ELSE {right} END",
            f"CAST({self.column(tables, 'd')} AS BIGINT)",
        )

    def decimal(self, tables: str, depth: int = 2) -> str:
        if depth == 0:
            return self.column(tables, "d")
        left, right = self.decimal(tables, depth - 1), self.pick(self.column(tables, "d", "n"), "0.1", "1.25")
        return self.pick(
            left,
            f"({left} {self.pick('+', '-', '*')} {right})",
            f"round({left}, 1)",
            f"CAST({left} AS DECIMAL(12, 1))",
            f"coalesce({left}, {right})",
            f"CASE WHEN {self.condition(tables, depth - 1)} THEN {left} END",
        )

    def text(self, tables: str) -> str:
        column = self.column(tables, "s")
        return self.pick(
            column,
            f"upper({column})",
            f"({column} || {self.column(tables, 's')})",
            f"coalesce({column}, '')",
            f"CASE {self.column(tables, 'k')} WHEN 1 THEN 'one' WHEN 2 THEN {column} END",
        )

    def number(self, tables: str) -> str:
        return self.pick(self.integer(tables), self.decimal(tables))

    def value(self, tables: str) -> str:
        return self.pick(self.integer(tables), self.decimal(tables), self.text(tables), self.column(tables, "day"))

    def condition(self, tables: str, depth: int = 2) -> str:
        integer, compare, negation = self.integer(tables, depth // 2), self.pick(*COMPARISONS), self.pick("", "NOT ")
        simple = self.pick(
            f"{integer} {compare} {self.column(tables, 'k', 'n', 'd')}",
            f"{self.column(tables, 'd')} {compare} 0.7",
            f"{self.column(tables, 'day')} {compare} DATE '2024-02-29'",
            f"{self.column(tables, *COLUMNS)} IS {negation}NULL",
            f"{integer} IS {negation}DISTINCT FROM {self.column(tables, 'n')}",
            f"{integer} {negation}IN (1, 2, {self.pick('3', 'NULL')})",
            f"{integer} {negation}BETWEEN 0 AND 2",
            f"{self.text(tables)} {negation}LIKE 'a%'",
        )
        if depth == 0 or self.random.random() < 0.5:
            return f"({simple})"
        return f"({negation}(({simple}) {self.pick('AND', 'OR')} {self.condition(tables, depth - 1)}))"

    def aggregate(self, tables: str) -> str:
        distinct = self.pick("", "", "DISTINCT ")
        return self.pick(
            "count(*)",
            f"count({distinct}{self.value(tables)})",
            f"sum({distinct}{self.number(tables)})",
            f"sum({self.number(tables)}) FILTER (WHERE {self.condition(tables, 1)})",
            f"{self.pick('min', 'max')}({self.value(tables)})",
        )

    def table(self, alias: str) -> str:
        return f"{self.pick(*TABLES)} AS {alias}"

    def order(self, key: str) -> str:
        return f"{key} {self.pick('ASC', 'DESC')} NULLS {self.pick('FIRST', 'LAST')}"

    def expressions(self) -> str:
        return f"{select(*(self.value('a') for _ in range(4)))} FROM {self.table('a')} WHERE {self.condition('a')}"

    def joins(self) -> str:
        match = f"(a.k {self.pick('=', '=', '<', 'IS NOT DISTINCT FROM')} b.k) AND {self.condition('ab', 1)}"
        source = f"{self.table('a')} {self.pick(*JOINS)} {self.table('b')} ON {match}"
        where = self.pick("true", self.condition("ab"))
        return f"{select('a.id', 'b.id', self.value('ab'))} FROM {source} WHERE {where}"

    def using(self) -> str:
        sides = [f"(SELECT k, n AS n{alias} FROM {self.pick(*TABLES)}) AS {alias}" for alias in "abc"]
        source, is_natural = sides[0], self.random.random() < 0.3
        for side in sides[1 : self.random.randint(2, 3)]:
            source += f" NATURAL {self.pick(*JOINS)} {side}" if is_natural else f" {self.pick(*JOINS)} {side} USING (k)"
        return self.pick(
            f"SELECT * FROM {source}",
            f"{select('k', 'a.k', 'b.k')} FROM {source} WHERE k {self.pick(*COMPARISONS)} 2 OR na IS NULL",
            f"{select('k', 'count(*)', 'sum(nb)')} FROM {source} GROUP BY k",
        )

    def groups(self) -> str:
        key, totals = self.column("a", "k", "s", "day"), [self.aggregate("a") for _ in range(3)]
        source = f"FROM {self.table('a')} WHERE {self.condition('a', 1)}"
        return self.pick(
            f"{select(*totals)} {source}",
            f"{select(key, *totals)} {source} GROUP BY {key}",
            f"{select(key, *totals)} {source} GROUP BY {key} HAVING count(*) > 1",
            f"{select(key, *totals)} FROM {self.table('a')} GROUP BY ROLLUP ({key})",
        )

    def sets(self) -> str:
        columns = self.pick("k", "k, s", "n, day", "s")
        query = f"SELECT {columns} FROM {self.table('a')}"
        for _ in range(self.random.randint(1, 2)):
            operator = self.pick("UNION", "EXCEPT", "INTERSECT") + self.pick("", " ALL")
            query = f"({query}) {operator} (SELECT {columns} FROM {self.table('a')} WHERE {self.condition('a', 0)})"
        return query

    def windows(self) -> str:
        """What depends on the order of ties is sorted by `id` too."""
        tied = f"{self.pick('', 'PARTITION BY a.k', 'PARTITION BY a.s')} ORDER BY {self.order('a.n')}"
        start = self.pick("UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW")
        end = self.pick("CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING")
        total = f"{self.pick('sum', 'count', 'min', 'max')}({self.number('a')})"
        call = self.pick(
            f"{self.pick('rank', 'dense_rank')}() OVER ({tied})",
            f"{self.pick('row_number()', 'ntile(3)')} OVER ({tied}, a.id)",
            f"{self.pick('lag', 'lead', 'first_value', 'last_value')}({self.value('a')}) OVER ({tied}, a.id)",
            f"{total} OVER ({tied})",
            f"{total} OVER ({tied}, a.id ROWS BETWEEN {start} AND {end})",
        )
        return f"{select('a.id', call)} FROM {self.table('a')}"

    def subqueries(self) -> str:
        outer, inner = f"FROM {self.table('a')}", f"FROM {self.table('b')} WHERE {self.condition('b', 0)}"
        negation, total = self.pick("", "NOT "), self.pick("count(*)", "sum(b.d)", "max(b.n)")
        return self.pick(
            f"SELECT a.id {outer} WHERE a.k {negation}IN (SELECT b.n {inner})",
            f"SELECT a.id {outer} WHERE {negation}EXISTS (SELECT 1 {inner} AND b.k = a.k)",
            f"{select('a.id', f'(SELECT {total} {inner} AND b.k = a.k)')} {outer}",
            f"SELECT * FROM (SELECT a.id {outer} ORDER BY {self.order('a.d')}, a.id LIMIT 4 OFFSET 1)",
        )

    def subquery_test(self) -> str:
        """A condition on `a` that may be true, false or null."""
        rows = f"FROM {self.table('b')} WHERE {self.condition('b', 0)}{self.pick('', ' AND b.s = a.s')}"
        negation = self.pick("", "NOT ")
        return self.pick(
            f"{self.integer('a', 1)} {negation}IN (SELECT b.k {rows})",
            f"a.n {negation}IN (SELECT {self.pick('count(*)', 'max(b.n)')} {rows})",
            f"{negation}EXISTS (SELECT 1 {rows}{self.pick('', ' LIMIT 1', ' LIMIT 1 OFFSET 1')})",
            f"{negation}EXISTS (SELECT count(*) {rows})",
            f"a.k = (SELECT b.n FROM {self.table('b')} WHERE b.id = a.n)",
            f"a.k < (SELECT b.k {rows} ORDER BY {self.order('b.d')}, b.id LIMIT 1)",
        )

    def subquery_tests(self) -> str:
        test, other, outer = self.subquery_test(), self.condition("a", 0), f"FROM {self.table('a')}"
        return self.pick(
            f"SELECT a.id {outer} WHERE {test}",
            f"SELECT a.id {outer} WHERE NOT (({test}) {self.pick('AND', 'OR')} {other})",
            f"SELECT a.id {outer} WHERE ({test}) IS NULL OR {other}",
            f"{select('a.id', test)} {outer}",
            f"{select('a.id', f'CASE WHEN {test} THEN a.k ELSE a.n END')} {outer}",
        )

    def distinct_from(self) -> str:
        """With no brackets, so that precedence decides."""
        tests = [
            f"{self.pick('', 'NOT ')}a.k IS {self.pick('', 'NOT ')}DISTINCT FROM {value}" for value in ("a.n", 1, 2)
        ]
        first, second = (self.pick("AND", "OR") for _ in range(2))
        return f"SELECT a.id FROM {self.table('a')} WHERE {tests[0]} {first} {tests[1]} {second} {tests[2]}"

    def change(self) -> str:
        """A statement that changes the table `w`, whose `id` it keeps unique."""
        rows = f"(SELECT * FROM {self.pick(*TABLES)} AS b WHERE {self.condition('b', 0)})"
        where = self.pick(self.condition("a"), self.subquery_test())
        matched = self.pick("DELETE", "UPDATE SET s = b.s, k = a.n", "DO NOTHING")
        return self.pick(
            f"DELETE FROM w AS a WHERE {where}",
            f"UPDATE w AS a SET n = {self.integer('a', 1)} % 5, s = {self.text('a')} WHERE {where}",
            f"UPDATE w AS a SET d = b.d FROM {rows} AS b WHERE a.id = b.id AND {self.condition('ab', 0)}",
            f"INSERT INTO w SELECT * FROM {rows} WHERE id NOT IN (SELECT id FROM w)",
            f"""MERGE INTO w AS a USING {rows} AS b ON a.id = b.id
                WHEN MATCHED AND {self.condition("ab", 0)} THEN {matched}
                WHEN MATCHED THEN UPDATE SET day = b.day
                WHEN NOT MATCHED AND {self.condition("b", 0)} THEN INSERT (id, k, s) VALUES (b.id, b.n, b.s)
                WHEN NOT MATCHED BY SOURCE AND {self.condition("a", 0)} THEN DELETE""",
        )


def select(*items: str) -> str:
    return "SELECT " + ", ".join(f"{item} AS c{index}" for index, item in enumerate(items))


SHAPES = (
    Generator.expressions,
    Generator.joins,
    Generator.using,
    Generator.groups,
    Generator.sets,
    Generator.windows,
    Generator.subqueries,
    Generator.subquery_tests,
    Generator.distinct_from,
)
