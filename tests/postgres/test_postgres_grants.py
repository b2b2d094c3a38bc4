"""Grants bound what the server's users reach in a connection."""

import pytest
import serving
from postgres_cluster import SECRET
from postgres_project import Shop, postgres
from raw_client import refused

TABLES = """
CREATE SCHEMA sales; CREATE TABLE sales.orders AS SELECT 1 AS n;
CREATE SCHEMA hr; CREATE TABLE hr.salaries AS SELECT 5000 AS wage
"""
USERS = {
    "reader": ("reader", "shop.*"),
    "seller": ("analyst", "shop.sales", "public"),
    "engineer": ("analyst", "shop.*", "public"),
    "local": ("analyst", "lineal.*"),
}


@pytest.fixture(scope="module")
def db(cluster):
    with cluster.database() as db:
        db.run(TABLES)
        yield db


@pytest.fixture(scope="module")
def users(db, tmp_path_factory):
    shop = Shop.on(db, tmp_path_factory.mktemp("project"))
    shop.configure(shop=postgres(db.url()), wrong=postgres(db.url(user=f"etl:{SECRET}"), password=None))
    shop.transform("native", "SELECT n FROM sales.orders", connection="shop", target="shop.sales.native")
    shop.transform("payroll", "SELECT wage FROM shop.hr.salaries", target="shop.hr.payroll")
    project = serving.Project(shop.root)
    keys = {name: project.add_user(name, *rights) for name, rights in USERS.items()}
    with project.serve() as server:
        yield {name: server.admin.with_key(key) for name, key in keys.items()} | {"admin": server.admin}
        assert SECRET not in server.log.read_text()


def test_granted_schemas_are_read_and_written(users, db):
    assert users["reader"].rows("FROM shop.hr.salaries") == [(5000,)]
    users["seller"].rows("CREATE TABLE shop.sales.mine AS FROM shop.sales.orders")
    users["seller"].rows("INSERT INTO shop.sales.mine VALUES (2)")
    assert db.rows("TABLE sales.mine") == [(1,), (2,)]
    assert users["engineer"].rows("RUN TRANSFORM native") == [("native", "success", 1)]


@pytest.mark.parametrize(
    ("user", "statement"),
    [
        ("local", "FROM shop.sales.orders"),
        ("reader", "INSERT INTO shop.hr.salaries VALUES (1)"),
        ("reader", "DROP TABLE shop.hr.salaries"),
        ("engineer", "FROM wrong.hr.salaries"),
        ("seller", "FROM shop.hr.salaries"),
        ("seller", "FROM shop.hr.nothing"),
        ("seller", "FROM shop.public.nothing"),
        ("seller", "FROM shop.pg_catalog.pg_class"),
        ("seller", "FROM shop.sales.orders WHERE EXISTS (FROM shop.hr.salaries)"),
        ("seller", "DESCRIBE shop.hr.salaries"),
        ("seller", "EXPLAIN LINEAGE SELECT * FROM shop.hr.salaries"),
        ("seller", "INSERT INTO shop.hr.salaries VALUES (1)"),
        ("seller", "TRUNCATE shop.hr.salaries"),
        ("seller", "DROP TABLE shop.hr.salaries"),
        ("seller", "CREATE OR REPLACE TABLE shop.hr.salaries AS SELECT 1 AS wage"),
        ("seller", "CREATE VIEW mine AS FROM shop.hr.salaries"),
        ("seller", "CREATE TRANSFORM mine WITH (target = 'shop.hr.salaries') AS SELECT 1 AS wage"),
        ("seller", "CREATE TRANSFORM mine WITH (connection = 'shop') AS SELECT n FROM sales.orders"),
    ],
)
def test_the_rest_is_refused(users, db, user, statement):
    with refused("PERMISSION_DENIED"):
        users[user].rows(statement)
    assert db.rows("TABLE hr.salaries") == [(5000,)]


def test_running_native_sql_needs_the_whole_connection(users):
    with refused("PERMISSION_DENIED", "shop.*"):
        users["seller"].rows("RUN TRANSFORM native")


def test_lineage_leaves_out_other_schemas(users):
    assert "salaries" in str(users["engineer"].rows("FROM lineal.column_lineage"))
    for user in ("seller", "local"):
        assert "salaries" not in str(users[user].rows("FROM lineal.column_lineage"))


def test_a_reply_has_the_cause_and_no_password(users):
    with pytest.raises(serving.grpc.RpcError) as caught:
        users["admin"].rows("FROM wrong.hr.salaries")
    assert "authentication failed" in caught.value.details()
    assert SECRET not in caught.value.details()


def test_a_running_server_sees_changed_columns(users, db):
    db.run("CREATE TABLE sales.changing AS SELECT 1 AS n")
    assert users["seller"].rows("FROM shop.sales.changing") == [(1,)]
    db.run("ALTER TABLE sales.changing ALTER n TYPE text, ADD more int DEFAULT 2")
    assert users["seller"].rows("FROM shop.sales.changing") == [("1", 2)]
