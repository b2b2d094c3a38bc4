import itertools
import os

import pytest

# gRPC reads these as it loads. Its fork handlers would stall each process that a test starts.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
pytest.register_assert_rewrite("raw_client", "serving")

from serving import Project  # noqa: E402

NUMBERS = itertools.count()

SHOP_FILES = {
    "lineal.yaml": "sources:\n  rates: {path: data/rates.csv}\n",
    "data/rates.csv": "currency,rate\nEUR,1.10\n",
    "transforms/totals.sql": """/* lineal
target: sales.totals
materialize: incremental
key: [customer]
checks:
  - references: {column: customer, table: customers, to: id}
*/
SELECT customer, sum(total) AS total FROM sales.orders GROUP BY customer
""",
    "transforms/payroll.sql": "/* lineal\ntarget: hr.payroll\n*/\nSELECT sum(wage) AS wages FROM hr.salaries\n",
}
SHOP_TABLES = """
CREATE SCHEMA sales;
CREATE SCHEMA hr;
CREATE TABLE customers (id INT PRIMARY KEY, name TEXT NOT NULL, born DATE);
INSERT INTO customers VALUES (1, 'Ada', '1815-12-10'), (2, 'Boris', NULL);
CREATE TABLE sales.orders (day DATE, number INT, customer INT, total DECIMAL(10, 2), PRIMARY KEY (number, day));
INSERT INTO sales.orders VALUES ('2026-01-05', 1, 1, 19.90), ('2026-01-05', 2, 2, 80), ('2026-01-06', 1, 1, 0.10);
CREATE TABLE hr.salaries (person TEXT PRIMARY KEY, wage INT);
INSERT INTO hr.salaries VALUES ('Cleo', 5000), ('Dan', 4000);
CREATE VIEW sales.headcount AS SELECT count(*) AS people FROM hr.salaries;
RUN TRANSFORMS;
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project").resolve())


@pytest.fixture(scope="session")
def shop(new_project):
    """A server whose tables no test changes."""
    project = new_project()
    project.write(SHOP_FILES)
    project.sql(SHOP_TABLES)
    with project.serve() as server:
        yield server


@pytest.fixture(scope="module")
def server(new_project):
    """A server that the tests of one file share, each under its own `name`."""
    with new_project().serve() as server:
        yield server


@pytest.fixture
def name():
    return f"t{next(NUMBERS)}"


@pytest.fixture
def admin(server):
    return server.admin


@pytest.fixture
def cursor(server):
    with server.adbc() as connection, connection.cursor() as cursor:
        yield cursor


@pytest.fixture(scope="session")
def narrow_server(new_project):
    with new_project().serve("--max-queries", "1") as server:
        yield server


@pytest.fixture
def narrow(narrow_server):
    """A server with room for one query, so that a second shows whether the first still runs."""
    narrow_server.wait_for_room()
    return narrow_server
