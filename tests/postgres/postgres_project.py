"""A project whose connection `shop` is a database of the tests."""

import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from modelling import Project
from postgres_cluster import PASSWORD, SECRET, Database

ORDERS = """
CREATE TABLE orders (id int, item text, at timestamp);
INSERT INTO orders VALUES (1, 'bolt', '2026-01-01 10:00'), (2, 'nut', '2026-01-02 10:00:00.000001');
"""
BOLT, NUT, PIN = (1, "bolt"), (2, "nut"), (3, "pin")
APPEND = {"materialize": "incremental", "cursor": "at"}
MERGE = APPEND | {"key": "id"}
MODES = {"refresh": {}, "append": APPEND, "merge": MERGE}


def says(message: str, *words: str) -> bool:
    """Leaves out the quoted source, which holds the names whatever the message says."""
    lines = [line for line in message.lower().splitlines() if not line.partition("|")[0].strip().isdigit()]
    return all(word.lower() in "\n".join(lines) for word in words)


class Shop(Project):
    @classmethod
    def on(cls, db: Database, folder: Path) -> "Shop":
        folder.mkdir(exist_ok=True)
        project = cls.make(folder)
        project.connect(db.url())
        return project

    def configure(self, **connections: dict) -> None:
        settings = {"connections": connections, "openlineage": {"file": "events.jsonl"}}
        self.write({"lineal.yaml": json.dumps(settings, indent=2)})

    def connect(self, url: str, **settings) -> None:
        self.configure(shop=postgres(url, **settings))

    def run(self, *arguments: str, **options) -> subprocess.CompletedProcess:
        """Every command of these tests is also a test that no password is printed."""
        ran = super().run(*arguments, **options)
        assert SECRET not in ran.stdout + ran.stderr
        return ran

    def sql(self, script: str, **variables: str) -> str:
        return self.run("sql", "--format", "csv", stdin=script, **variables).stdout

    def refuses(self, script: str) -> str:
        return self.fails("sql", stdin=script)

    def results(self, queries: list[str]) -> list[list[tuple]]:
        """The rows of each, from one process."""
        text, results = self.run("sql", "--format", "json", stdin=";\n".join(queries)).stdout, []
        while text := text.lstrip():
            records, end = json.JSONDecoder().raw_decode(text)
            results.append([tuple(record.values()) for record in records])
            text = text[end:]
        assert len(results) == len(queries)
        return results

    def arrow(self, query: str, **variables: str) -> pa.Table:
        self.sql(f"COPY ({query}) TO 'result.parquet'", **variables)
        return pq.read_table(self.root / "result.parquet")

    def transform(self, name: str, query: str, **settings) -> None:
        header = "".join(f"{setting}: {json.dumps(value)}\n" for setting, value in settings.items())
        self.write({f"transforms/{name}.sql": f"/* lineal\n{header}*/\n{query}\n" if header else query})

    def written(self, *arguments: str) -> int:
        (step,) = json.loads(self.run("run", "--json", *arguments).stdout)["steps"]
        return step["rows"]

    def keeps_the_secret(self) -> bool:
        """Whether the history and the events lack the password."""
        self.sql("FROM lineal.runs; FROM lineal.steps; FROM lineal.diagnostics")
        files = [*self.root.glob(".lineal/**/*"), *self.root.glob("events.jsonl")]
        return not any(SECRET.encode() in file.read_bytes() for file in files if file.is_file())


def postgres(url: str, **settings) -> dict:
    settings = {"type": "postgres", "url": url, "password": PASSWORD} | settings
    return {setting: value for setting, value in settings.items() if value is not None}


class Job:
    """A transform from `orders` to `marts.copy`, which passes the rows through Lineal or is native SQL."""

    def __init__(self, project: Shop, db: Database, native: bool):
        self.project, self.db, self.native = project, db, native
        db.run(ORDERS)

    def define(self, columns: str = "*", source: str = "orders", **settings) -> None:
        settings = {"target": "shop.marts.copy"} | settings | ({"connection": "shop"} if self.native else {})
        schema = "public" if self.native else "shop.public"
        self.project.transform("copy", f"SELECT {columns} FROM {schema}.{source}", **settings)

    def add(self, number: int = 3, item: str | None = "pin", at: str | None = "2026-01-03") -> None:
        self.db.connection.execute("INSERT INTO orders (id, item, at) VALUES (%s, %s, %s)", (number, item, at))

    def run(self, *flags: str) -> int:
        return self.project.written(*flags)

    def fails(self, *flags: str) -> str:
        """Gives the message. The table, its columns and its cursor must be as they were."""
        before = self.state()
        message = self.project.fails("run", *flags)
        assert self.state() == before
        return message

    def rows(self) -> list[tuple]:
        return self.db.rows("SELECT id, item FROM marts.copy ORDER BY 1, 2")

    def state(self) -> dict:
        tables = self.db.rows(
            "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = to_regnamespace('marts') AND relkind = 'r'"
        )
        return {
            table: (self.db.columns(table), self.db.rows(f"SELECT t::text FROM {table} AS t ORDER BY 1"))
            for (table,) in tables
        }
