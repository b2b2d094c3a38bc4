"""What a release stored opens whole, and work goes on from it. `make_release.py` tells how each project came about."""

import json
from datetime import datetime, timedelta

STOCK = [("nut", 20, None), ("pin", 8, None)]
ORDERS = [
    (1, "bakery", 120, "2020-01-05T09:00:00"),
    (2, "cafe", 80, "2020-01-06T10:00:00"),
    (3, "bakery", 45, "2020-01-07T11:00:00"),
]
SCALARS = [
    ("flag", "BOOLEAN", True),
    ("tiny", "TINYINT", -128),
    ("small", "SMALLINT", 32767),
    ("medium", "INTEGER", -2147483648),
    ("large", "BIGINT", 9223372036854775807),
    ("positive", "BIGINT UNSIGNED", 18446744073709551615),
    ("single", "REAL", "1.5"),
    ("twice", "DOUBLE", "0.1"),
    ("exact", "DECIMAL(38, 10)", "1234567890123456789012345678.0123456789"),
    ("words", "TEXT", "Grüße, мир 🌍"),
    ("bytes", "BYTEA", "00ff10"),
    ("day", "DATE", "1969-12-31"),
    ("clock", "TIME", "23:59:58.123456"),
    ("moment", "TIMESTAMP", "2020-02-29T12:34:56.789012"),
    ("instant", "TIMESTAMPTZ", "2020-02-29T09:00:00Z"),
]
SAMPLE = (*(value for _, _, value in SCALARS), [1, None, 3], {"sku": "nut", "sizes": [4, 6]}, {"a": 1, "b": 2})


def test_every_table_is_there_and_the_definitions_pass_the_check(project):
    assert project.rows("SELECT schema_name, table_name, kind, version, rows FROM lineal.tables ORDER BY 1, 2") == [
        ("public", "orders", "table", 2, 3),
        ("public", "receipts", "table", 2, 3),
        ("public", "revenue", "table", 1, 1),
        ("public", "samples", "table", 2, 2),
        ("public", "tiers", "table", 2, 3),
        ("storage.revenue", "state", "table", 1, 1),
        ("storage.revenue", "totals", "table", 1, 1),
        ("store", "scarce", "view", 1, None),
        ("store", "stock", "table", 6, 2),
    ]
    project.run("check")


def test_columns_keep_their_types_and_values(project):
    columns = "SELECT column_name, data_type FROM lineal.columns WHERE table_name = 'samples' ORDER BY position"
    assert project.rows(columns)[: len(SCALARS)] == [(name, kind) for name, kind, _ in SCALARS]
    nulls = (None,) * len(SAMPLE)
    assert project.rows("FROM samples ORDER BY flag") == [SAMPLE, nulls]
    # Bounds that were misread would make these filters pass over the file.
    bounded = "tiny < 0 AND large > 0 AND positive > 1 AND exact > 1 AND words > 'G' AND day < DATE '1970-01-01'"
    assert project.rows(f"FROM samples WHERE {bounded} AND moment > TIMESTAMP '2020-02-29 12:34:56'") == [SAMPLE]

    project.sql("INSERT INTO samples SELECT * FROM samples WHERE flag; COMPACT samples")
    assert project.rows("FROM samples ORDER BY flag") == [SAMPLE, SAMPLE, nulls]


def test_earlier_versions_are_read_and_restored(project):
    history = "FROM lineal.versions WHERE table_name = 'stock' ORDER BY version"
    operations = ["create", "insert", "insert", "update", "delete", "alter"]
    assert project.rows(f"SELECT version, operation {history}") == list(enumerate(operations, 1))
    assert [project.rows(f"FROM store.stock VERSION AS OF {version} ORDER BY sku") for version in range(1, 7)] == [
        [],
        [("bolt", 40), ("nut", 15)],
        [("bolt", 40), ("nut", 15), ("pin", 8)],
        [("bolt", 40), ("nut", 20), ("pin", 8)],
        [("nut", 20), ("pin", 8)],
        STOCK,
    ]

    [committed] = project.rows(f"SELECT committed_at {history}")[1]
    made = datetime.fromisoformat((project.root / "made-at.txt").read_text().strip())
    assert made - timedelta(minutes=10) < datetime.fromisoformat(committed) < made
    assert project.rows(f"FROM store.stock TIMESTAMP AS OF '{committed}' ORDER BY sku") == [("bolt", 40), ("nut", 15)]

    project.sql("RESTORE store.stock TO VERSION 2; RESTORE dropped TO VERSION 1")
    assert project.rows("FROM store.stock VERSION AS OF 7 ORDER BY sku") == [("bolt", 40), ("nut", 15)]
    assert project.rows("FROM dropped") == [(42,)]


def test_constraints_defaults_and_the_view_apply_to_new_rows(project):
    assert project.rows("FROM store.scarce") == [("pin",)]
    assert "nut" in project.sql("INSERT INTO store.stock (sku) VALUES ('nut')", expect=1)
    assert "quantity" in project.sql("INSERT INTO store.stock (sku, quantity) VALUES ('rod', NULL)", expect=1)
    project.sql("INSERT INTO store.stock (sku) VALUES ('rod')")
    assert project.rows("FROM store.stock ORDER BY sku") == [*STOCK, ("rod", 7, None)]
    assert project.rows("FROM store.scarce ORDER BY sku") == [("pin",), ("rod",)]


def test_a_vacuum_spares_what_is_current(project):
    project.run("vacuum")
    assert project.rows("FROM store.stock ORDER BY sku") == STOCK
    assert project.rows("FROM orders ORDER BY id") == ORDERS
    assert json.loads(project.run("storage", "read", "revenue", "state"))["runs"] == 1


def test_the_incremental_transform_takes_only_new_rows(project):
    cursor = "SELECT cursor FROM lineal.tables WHERE table_name = 'orders'"
    assert project.rows("FROM orders ORDER BY id") == ORDERS
    assert project.rows(cursor) == [("2020-01-07T11:00:00",)]

    # Without these rows, only the saved cursor keeps the run from reading order 2 and the late order 4.
    project.sql("DELETE FROM orders WHERE id > 1")
    project.append("data/orders.csv", "4,cafe,5,2020-01-06 12:00:00\n5,cafe,60,2020-01-08 12:00:00\n")
    assert project.rows("RUN TRANSFORM orders") == [("orders", "success", 2)]
    assert project.rows("FROM orders ORDER BY id") == [ORDERS[0], ORDERS[2], (5, "cafe", 60, "2020-01-08T12:00:00")]
    assert project.rows(cursor) == [("2020-01-08T12:00:00",)]


def test_the_history_transform_goes_on(project):
    tiers = "SELECT customer, tier, valid_to IS NULL AS current FROM tiers ORDER BY 1, 2"
    bakery = [("bakery", "gold", True), ("bakery", "silver", False)]
    assert project.rows(tiers) == [*bakery, ("cafe", "silver", True)]
    project.write({"data/tiers.csv": "customer,tier\nbakery,gold\ncafe,gold\n"})
    project.run("run", "tiers")
    assert project.rows(tiers) == [*bakery, ("cafe", "gold", True), ("cafe", "silver", False)]


def test_the_runs_are_remembered(project):
    assert project.rows("SELECT run_id, target, status FROM lineal.runs ORDER BY run_id") == [
        (1, "refresh", "success"),
        (2, "orders tiers", "success"),
        (3, "settle", "failed"),
        (4, "revenue", "success"),
        (5, "tills", "success"),
        (6, "graphs/invoices.grf", "success"),
    ]
    steps = "SELECT name, status, rows_read, rows FROM lineal.steps WHERE run_id = 2 ORDER BY name"
    assert project.rows(steps) == [("orders", "success", 3, 1), ("tiers", "success", 2, 2)]
    steps = "SELECT name, kind, status, branch, attempts FROM lineal.pipeline_steps WHERE run_id = 3 ORDER BY name"
    assert project.rows(steps) == [("pay", "transform", "failed", None, 1), ("total", "compute", "success", 1, 1)]
    [(params, reason)] = project.rows("SELECT params, reason FROM lineal.pipeline_runs WHERE run_id = 3")
    assert json.loads(params) == {"period": "2020-01"}
    assert "of `payments` failed for 1 row(s)" in reason


def test_the_failed_run_resumes_with_its_parameters_and_context(project):
    # If the finished step ran again, it would give another sum than 245.
    project.sql("DELETE FROM orders WHERE id = 1")
    project.write({"data/payments.csv": "id,amount\n1,120\n2,80\n"})
    project.run("retry", "3", "--resume")
    assert project.rows("FROM payments ORDER BY id") == [(1, 120, 245, "2020-01"), (2, 80, 245, "2020-01")]
    assert project.rows("SELECT run_id, status FROM lineal.pipeline_runs WHERE retry_of = 3") == [(7, "success")]


def test_the_model_has_its_objects_its_id_and_its_secrets(project):
    def state():
        return json.loads(project.run("storage", "read", "revenue", "state"))

    assert state() == {"runs": 1, "model": 1000001, "rates": [1.5, None, "€"]}
    assert project.rows("FROM revenue") == [(245, 1, "test-only-shared test-only-own")]
    assert project.run("vault", "list") == "shared\n"
    assert project.run("vault", "list", "--model", "revenue") == "own\n"

    project.sql("DELETE FROM orders WHERE id = 1")
    project.run("run", "revenue")
    assert project.rows("FROM revenue") == [(125, 2, "test-only-shared test-only-own")]
    assert project.rows("FROM storage.revenue.totals ORDER BY run") == [(245, 1), (125, 2)]
    assert state() == {"runs": 2, "model": 1000001, "rates": [1.5, None, "€"]}


def test_the_vault_takes_new_entries_only_with_its_key(project):
    project.run("vault", "set", "later", stdin="value", env={"LINEAL_VAULT_KEY": "another-key"}, expect=1)
    project.run("vault", "set", "later", stdin="value")
    assert project.run("vault", "list") == "later\nshared\n"


def test_the_flow_goes_on_with_its_position_its_cache_and_its_open_group(project):
    position = "SELECT flow, topic, next_offset FROM lineal.flows"
    assert project.rows(position) == [("tills", "data/events.jsonl", 4)]
    project.append("data/events.jsonl", '{"till": "b", "amount": 8}\n')
    project.run("flow", "--config", "flows/tills.yaml")
    assert project.rows("FROM receipts ORDER BY number") == [(1, 1), (2, 2), (3, 4), (4, 8)]
    assert (project.root / "out/pairs.jsonl").read_text() == '{"till":"a","amount":3}\n{"till":"b","amount":12}\n'
    assert project.rows(position) == [("tills", "data/events.jsonl", 5)]


def test_the_sequence_goes_on(project):
    project.run("run", "graphs/invoices.grf")
    assert (project.root / "out/invoices.csv").read_text() == "110\n115\n"


def test_users_keep_their_keys_passwords_and_grants(project):
    users = json.loads(project.run("user", "list", "--format", "json"))
    assert [(user["name"], user["role"], user["grants"], user["has_password"]) for user in users] == [
        ("admin", "admin", "*", False),
        ("analyst", "analyst", "*", True),
        ("reader", "reader", "store", False),
    ]
    key = project.credentials["reader_key"]
    with project.serve() as server:
        assert server.call(key, "POST", "/sql", {"sql": "FROM store.scarce"})["rows"] == [{"sku": "pin"}]
        server.call(key, "POST", "/sql", {"sql": "FROM orders"}, 403)
        server.call(key, "POST", "/sql", {"sql": "DELETE FROM store.stock"}, 403)
        server.call(None, "POST", "/sql", {"sql": "FROM store.scarce"}, 401)

        flight = ("--connect", f"grpc://127.0.0.1:{server.flight}", "sql", "--format", "csv", "FROM store.scarce")
        assert project.run(*flight, env={"LINEAL_KEY": key}) == "sku\npin\n"

        login = {"username": "analyst", "password": project.credentials["password"]}
        token = server.call(None, "POST", "/session", login)["id"]
        assert server.call(token, "POST", "/sql", {"sql": "SELECT count(*) AS n FROM orders"})["rows"] == [{"n": 3}]


def test_definitions_keep_their_numbers_owners_and_revisions(project):
    key = project.credentials["admin_key"]
    with project.serve() as server:
        edited = server.call(key, "GET", "/transforms/edited")
        assert (edited["id"], edited["owner"], edited["revision"]) == (1000007, "analyst", 2)
        deleted = server.call(key, "GET", "/transforms/1000008?archived=true")
        assert (deleted["name"], deleted["text"]) == ("deleted", "SELECT 3 AS n\n")
        history = server.call(key, "GET", "/pipelines/settle/run-history")
        assert [(run["run_id"], run["status"]) for run in history["items"]] == [(3, "failed")]
        [phase] = server.call(key, "GET", "/graphs/invoices/diagram")["last_run"]["phases"]
        assert [(node["id"], node["rows_written"]) for node in phase["nodes"]] == [("write", 2)]

        saved = server.call(key, "PUT", "/transforms/edited", {"revision": 2, "text": "SELECT 4 AS n\n"})
        assert saved["revision"] == 3
