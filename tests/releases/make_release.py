"""Makes fixtures/releases/VERSION with the binary in LINEAL: a project that holds every kind of stored state.

Run it once for each release, with that release's binary and the Python of the tests.
"""

import getpass
import json
import re
import shutil
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path

from released_project import CREDENTIALS, RELEASES, Project

# The same on every machine, so that a path which is stored tells nothing about this one.
WORKSHOP = Path("/tmp/shop")
LARGEST = 400_000

THROWAWAY = {
    "note": "Made for the tests of this sample project. They guard nothing, and must not be used elsewhere.",
    "vault_key": "test-only-vault-key",
    "password": "test-only-password",
}

FILES = {
    "lineal.yaml": """\
sources:
  raw_orders: {path: data/orders.csv}
  raw_tiers: {path: data/tiers.csv}
""",
    "data/orders.csv": """\
id,customer,total,updated_at
1,bakery,120,2020-01-05 09:00:00
2,cafe,80,2020-01-06 10:00:00
""",
    "data/tiers.csv": "customer,tier\nbakery,silver\ncafe,silver\n",
    "data/payments.csv": "id,amount\n1,120\n2,-80\n",
    "data/events.jsonl": '{"till": "a", "amount": 1}\n{"till": "a", "amount": 2}\n{"till": "b", "amount": 4}\n',
    "transforms/orders.sql": """\
/* lineal
materialize: incremental
cursor: updated_at
key: [id]
*/
SELECT id, customer, total, updated_at FROM raw_orders
""",
    "transforms/tiers.sql": """\
/* lineal
materialize: history
key: [customer]
*/
SELECT customer, tier FROM raw_tiers
""",
    "transforms/payments.sql": """\
/* lineal
checks:
  - sql: SELECT id FROM payments WHERE amount < 0
*/
SELECT id, amount, {{ctx.due}} AS due, '{{period}}' AS period FROM 'data/payments.csv'
""",
    "pipelines/refresh.yaml": """\
steps:
  orders: {transform: orders}
  tiers: {transform: tiers, after: orders}
""",
    "pipelines/settle.yaml": """\
params:
  period: {default: none}
steps:
  total: {compute: "SELECT sum(total) AS due, 1 AS branch FROM orders"}
  pay: {transform: payments, after: {step: total, branch: 1}}
""",
    "models/revenue/model.yaml": "objects: [{model_name: orders, type: table}]\n",
    "models/revenue/script.py": """\
from pyspark.sql import functions as F


def after_all(df, app):
    runs = app.storage.read("state")["runs"] + 1 if app.storage.get_meta("state") else 1
    app.storage.save("state", {"runs": runs, "model": app.model.id, "rates": [1.5, None, "€"]})
    totals = df.agg(F.sum("total").alias("total")).withColumn("run", F.lit(runs))
    app.storage.save("totals", app.storage.read("totals").union(totals) if runs > 1 else totals)
    return totals.withColumn("secrets", F.lit(app.vault.get("shared") + " " + app.vault.get("own")))
""",
    "flows/tills.yaml": """\
flow:
  name: tills
  steps:
    - {name: read, type: source, config: {type: file, path: data/events.jsonl}, destination: [number, pair]}
    - {name: number, type: dsl, dsl: {path: number.tr}, stateFull: true, destination: receipts}
    - name: receipts
      type: destination
      config: {type: table, table: receipts}
      columns: {number: bigint, amount: bigint}
    - name: pair
      type: aggregation
      key: IN.till
      trigger: {type: count, count: 2}
      dsl: {path: pair.tr}
      destination: pairs
    - {name: pairs, type: destination, config: {type: file, path: out/pairs.jsonl}}
""",
    "flows/number.tr": """\
Environment.cache.count = coalesce(Environment.cache.count, 0i) + 1i
OUT.number = Environment.cache.count
OUT.amount = IN.amount
""",
    "flows/pair.tr": """\
define sum = 0i
for ($event : IN) define sum = $sum + $event.amount
OUT.till = IN.till
OUT.amount = $sum
""",
    "graphs/invoices.grf": """\
<Graph>
  <Global>
    <Metadata id="invoice"><Field name="number" type="integer"/></Metadata>
    <Sequence id="numbers" type="SIMPLE_SEQUENCE" start="100" step="5" fileURL="seq/invoices.seq"/>
  </Global>
  <Phase>
    <Node id="make" type="DATA_GENERATOR" recordsNumber="2">
      <Attr name="generate"><![CDATA[//#CTL2
        function integer generate() { $out.0.number = sequence(numbers).next(); return ALL; }
      ]]></Attr>
    </Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="out/invoices.csv"/>
    <Edge id="made" fromNode="make:0" toNode="write:0" meta="invoice"/>
  </Phase>
</Graph>
""",
}

TABLES = """
CREATE SCHEMA store;
CREATE TABLE store.stock (sku TEXT PRIMARY KEY, quantity INT NOT NULL DEFAULT 7);
INSERT INTO store.stock VALUES ('bolt', 40), ('nut', 15);
INSERT INTO store.stock VALUES ('pin', 8);
UPDATE store.stock SET quantity = 20 WHERE sku = 'nut';
DELETE FROM store.stock WHERE sku = 'bolt';
ALTER TABLE store.stock ADD COLUMN shelf TEXT;
CREATE VIEW store.scarce AS SELECT sku FROM store.stock WHERE quantity < 10;

CREATE TABLE dropped AS SELECT 42 AS answer;
DROP TABLE dropped;

CREATE TABLE samples AS SELECT
    true AS flag, CAST(-128 AS TINYINT) AS tiny, CAST(32767 AS SMALLINT) AS small, CAST(-2147483648 AS INT) AS medium,
    9223372036854775807 AS large, CAST('18446744073709551615' AS BIGINT UNSIGNED) AS positive,
    CAST(1.5 AS REAL) AS single, CAST(0.1 AS DOUBLE) AS twice,
    CAST('1234567890123456789012345678.0123456789' AS DECIMAL(38, 10)) AS exact,
    'Grüße, мир 🌍' AS words, X'00ff10' AS bytes, DATE '1969-12-31' AS day, TIME '23:59:58.123456' AS clock,
    TIMESTAMP '2020-02-29 12:34:56.789012' AS moment, CAST('2020-02-29 12:00:00+03:00' AS TIMESTAMPTZ) AS instant,
    [1, NULL, 3] AS list, {sku: 'nut', sizes: [4, 6]} AS record, MAP {'a': 1, 'b': 2} AS pairs;
INSERT INTO samples (flag) VALUES (NULL);
"""


def fill(project: Project) -> None:
    project.write(FILES | {CREDENTIALS: json.dumps(THROWAWAY)})
    project.sql(TABLES)

    project.run("run", "refresh")
    project.append("data/orders.csv", "3,bakery,45,2020-01-07 11:00:00\n")
    project.write({"data/tiers.csv": "customer,tier\nbakery,gold\ncafe,silver\n"})
    project.run("run", "orders", "tiers")
    project.run("run", "settle", "-p", "period=2020-01", expect=1)

    project.run("vault", "set", "shared", stdin="test-only-shared")
    project.run("vault", "set", "own", "--model", "revenue", stdin="test-only-own")
    project.run("run", "revenue")
    project.run("flow", "--config", "flows/tills.yaml")
    project.run("run", "graphs/invoices.grf")

    def key(name: str, *options: str) -> str:
        return re.search(r"lineal_\w+", project.run("user", "add", name, *options)).group()

    keys = {"reader_key": key("reader", "--grant", "store"), "admin_key": key("admin", "--role", "admin")}
    project.run("user", "add", "analyst", "--role", "analyst", "--password", stdin=THROWAWAY["password"])
    project.write({CREDENTIALS: json.dumps(THROWAWAY | keys, indent=2) + "\n"})

    # Who made a definition, its revision, and the text of a deleted one are only in the catalog.
    with project.serve() as server:
        login = {"username": "analyst", "password": THROWAWAY["password"]}
        token = server.call(None, "POST", "/session", login)["id"]
        server.call(token, "POST", "/transforms", {"name": "edited", "text": "SELECT 1 AS n\n"}, 201)
        server.call(token, "PUT", "/transforms/edited", {"text": "SELECT 2 AS n\n"})
        server.call(token, "POST", "/transforms", {"name": "deleted", "text": "SELECT 3 AS n\n"}, 201)
        server.call(token, "DELETE", "/transforms/deleted", expect=204)
        server.call(token, "DELETE", "/session", expect=204)

    project.write({"made-at.txt": datetime.now(UTC).isoformat() + "\n"})


def inspect(folder: Path) -> None:
    """The folder is published, so it must be small and say nothing of this machine."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    size = sum(path.stat().st_size for path in files)
    if size > LARGEST:
        sys.exit(f"error: the project has {size} bytes, and may have {LARGEST}")
    paths = [re.escape(str(path)) for path in (Path.home(), RELEASES.parents[1], sys.prefix, WORKSHOP)]
    # As whole words, since a short name occurs by chance within others.
    names = [rf"\b{re.escape(name)}\b" for name in (getpass.getuser(), socket.gethostname())]
    for path in files:
        if found := re.search("|".join(paths + names).encode(), path.read_bytes()):
            sys.exit(f"error: {path} holds {found.group().decode()!r}")


def main() -> None:
    if WORKSHOP.exists():
        sys.exit(f"error: {WORKSHOP} is in the way")
    project = Project(WORKSHOP)
    try:
        fill(project)
        target = RELEASES / project.run("--version").split()[-1]
        if target.exists():
            sys.exit(f"error: {target} exists, and a release's project is never made again")
        inspect(WORKSHOP)
        shutil.copytree(WORKSHOP, target)
        print(target)
    finally:
        shutil.rmtree(WORKSHOP)


if __name__ == "__main__":
    main()
