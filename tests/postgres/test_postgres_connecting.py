"""URLs, TLS, failures to connect, and passwords. `Shop.run` fails any command that prints the password."""

import socket
from urllib.parse import quote

import pytest
from postgres_cluster import PASSWORD, SECRET
from postgres_project import MERGE, ORDERS, postgres, says

SESSION = """
CREATE VIEW session AS SELECT ssl, current_user::text AS role, current_setting('application_name') AS application,
  current_setting('work_mem') AS memory FROM pg_stat_ssl WHERE pid = pg_backend_pid();
GRANT SELECT ON session TO PUBLIC
"""


@pytest.mark.parametrize(
    ("user", "host", "parameters", "outcome"),
    [
        ("etl", "127.0.0.1", "", True),
        ("etl", "127.0.0.1", "sslmode=disable", False),
        ("encrypted", "127.0.0.1", "sslmode=require", True),
        ("encrypted", "127.0.0.1", "sslmode=disable", "pg_hba.conf"),
        ("etl", "127.0.0.1", "sslmode=verify-full&sslrootcert={}/authority.crt", True),
        ("etl", "localhost", "sslmode=verify-ca&sslrootcert={}/authority.crt", True),
        ("etl", "localhost", "sslmode=verify-full&sslrootcert={}/authority.crt", "certificate"),
        ("etl", "127.0.0.1", "sslmode=verify-ca&sslrootcert={}/stranger.crt", "certificate"),
        ("etl", "127.0.0.1", "sslmode=require&sslrootcert={}/stranger.crt", "certificate"),
        ("etl", "127.0.0.1", "sslmode=verify-full", "certificate"),
        ("etl", "127.0.0.1", "sslmode=verify-full&sslrootcert=absent.crt", "absent.crt"),
        ("etl", "127.0.0.1", "sslmode=verify", "sslmode"),
        ("certified", "127.0.0.1", "sslmode=require&sslcert={0}/certified.crt&sslkey={0}/certified.key", True),
        ("certified", "127.0.0.1", "sslmode=require", "certificate"),
    ],
)
def test_tls(project, db, user, host, parameters, outcome):
    """The outcome is whether the session is encrypted, or a word of the error."""
    db.run(SESSION)
    project.connect(db.url(parameters.format(db.cluster.folder), user, host))
    query = "SELECT ssl, role FROM shop.public.session"
    if isinstance(outcome, str):
        assert says(project.refuses(query), "shop", outcome)
    else:
        assert project.rows(query) == [(outcome, user)]


def test_a_server_without_tls(project, spare_cluster):
    url = f"postgresql://etl@127.0.0.1:{spare_cluster.port}/postgres"
    project.connect(url)
    project.run("check", "--connections")
    for demand in (f"{url}?sslmode=require", f"jdbc:{url}?ssl=true"):
        project.connect(demand)
        assert says(project.refuses("FROM shop.pg_catalog.pg_am"), "TLS")


def test_forms_of_urls_and_passwords(project, db):
    db.run(SESSION)
    address, password = f"127.0.0.1:{db.cluster.port}/{db.name}", quote(PASSWORD, safe="")
    connections = {
        "inline": postgres(f"postgres://etl:{password}@{address}", password=None),
        "jdbc": postgres(f"jdbc:postgresql://{address}?user=etl&password={password}", password=None),
        "replaced": postgres(f"postgresql://other:wrong@{address}", user="etl"),
        "hosted": postgres(db.url("host=127.0.0.1", host="localhost")),
        "variables": postgres("${env:SHOP_URL}", password="${env:SHOP_PASSWORD}"),
        "vault": postgres(db.url(), password="${vault:shop}"),
        "tuned": postgres(db.url("application_name=nightly&options=-c%20work_mem%3D7MB")),
    }
    project.configure(**connections)
    project.secret("shop", PASSWORD)
    script = "".join(f"SELECT role FROM {name}.public.session;" for name in connections)
    script += "SELECT application, memory FROM tuned.public.session"
    lines = project.sql(script, SHOP_URL=db.url(), SHOP_PASSWORD=PASSWORD).split()
    assert (lines.count("etl"), lines[-1]) == (len(connections), "nightly,7MB")
    # A connection that is not used needs no settings.
    assert project.rows("SELECT role FROM inline.public.session") == [("etl",)]
    assert says(project.refuses("FROM variables.public.session"), "SHOP_")


def test_current_schema_serves_native_sql(project, db):
    db.run("CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 1 AS n; CREATE TABLE public.t AS SELECT 2 AS n")
    project.connect(f"jdbc:postgresql://127.0.0.1:{db.cluster.port}/{db.name}?currentSchema=sales", user="etl")
    project.transform("copy", "SELECT n FROM t", connection="shop")
    project.run("run")
    assert project.rows("FROM copy") == [(1,)]
    assert project.rows("SELECT DISTINCT source_table FROM lineal.column_lineage") == [("shop.sales.t",)]


def test_failures_to_connect_give_their_cause(job, project, db, closed_port):
    job.define(**MERGE)
    job.run()
    job.add()
    project.connect(db.url(), password=f"{SECRET}-but-wrong")
    assert says(job.fails("--json"), "shop", "password authentication failed")
    project.connect(db.url(user=f"etl:{SECRET}", port=closed_port), password=None)
    assert says(job.fails("--json"), "shop", "refused")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project.connect(db.url(port=silent.getsockname()[1]), connect_timeout="1 second")
        assert says(job.fails("--json"), "shop", "timeout")
    project.connect(db.url())
    assert project.rows("SELECT status FROM lineal.runs ORDER BY run_id") == [("success",)] + [("failed",)] * 3
    assert project.keeps_the_secret()


def test_check_tries_each_connection(project, db, closed_port):
    good = postgres(db.url())
    project.configure(first=good, second=good)
    ran = project.run("check", "--connections")
    assert says(ran.stdout + ran.stderr, "first", "second")

    project.configure(closed=postgres(db.url(port=closed_port)), good=good, wrong=good | {"password": SECRET})
    project.run("check")
    ran = project.run("check", "--connections", status=1)
    assert says(ran.stdout + ran.stderr, "closed", "refused", "good", "wrong", "authentication")


@pytest.mark.parametrize("reachable", [True, False])
def test_no_command_shows_the_password(project, db, closed_port, reachable):
    db.run(ORDERS)
    url = db.url(user=f"etl:{quote(PASSWORD, safe='')}", port=None if reachable else closed_port)
    project.connect(url, password=None)
    project.transform("a", "SELECT id FROM shop.public.orders", target="shop.public.a")
    project.transform("b", "SELECT id FROM orders", connection="shop")
    for command in (["run"], ["explain"], ["sql", "EXPLAIN ANALYZE SELECT * FROM shop.public.orders"]):
        project.run(*command, status=0 if reachable else 1)
    for form in ("json", "openlineage"):
        project.run("lineage", "--format", form)
    assert project.keeps_the_secret()


@pytest.mark.parametrize(
    ("entry", "word"),
    [
        ('shop: {type: postgres, url: "postgresql://etl@ADDRESS", password: SECRET, tiemout: 1}', "tiemout"),
        ('shop: {type: postgers, url: "postgresql://etl:SECRET@ADDRESS"}', "`type`"),
        ('shop: {type: postgres, url: "postgresql://etl@ADDRESS", pasword: SECRET}', "pasword"),
        ('shop: {type: postgres, url: "postgresql://etl@ADDRESS" password: SECRET}', "lineal.yaml"),
        ('shop:\n    type: postgres\n    password: "a SECRET\n    url: "postgresql://etl@ADDRESS"', "lineal.yaml"),
        ('shop: "postgresql://etl:SECRET@ADDRESS"', "shop"),
        ('shop: {type: postgres, url: "postgersql://etl:SECRET@ADDRESS"}', "shop"),
        ('shop: {type: postgres, url: "postgresql://etl:a@SECRET@ADDRESS?sslmdoe=disable"}', "sslmdoe"),
        ('shop: {type: postgres, url: "jdbc:postgresql://ADDRESS?user=etl&password=SECRET&sslmode=no"}', "sslmode"),
        ('lineal: {type: postgres, url: "postgresql://etl:SECRET@ADDRESS"}', "`lineal`"),
        ('storage: {type: postgres, url: "postgresql://etl:SECRET@ADDRESS"}', "storage"),
    ],
)
def test_a_mistake_beside_a_password_does_not_show_it(project, closed_port, entry, word):
    entry = entry.replace("SECRET", SECRET).replace("ADDRESS", f"127.0.0.1:{closed_port}/db")
    project.write({"lineal.yaml": f"connections:\n  {entry}\n"})
    ran = project.run("check", "--connections", status=1)
    assert says(ran.stdout + ran.stderr, word)
