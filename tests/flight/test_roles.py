"""What readers, analysts and admins may do."""

import pyarrow as pa
import pytest
from raw_client import ENTRIES, refused, statement

CHANGES = [
    "INSERT INTO kept VALUES (2)",
    "UPDATE kept SET n = 2",
    "DELETE FROM kept",
    "MERGE INTO kept USING (SELECT 2 AS n) s ON false WHEN NOT MATCHED THEN INSERT *",
    "TRUNCATE kept",
    "RESTORE kept TO VERSION 1",
    "COMPACT kept",
    "ALTER TABLE kept ADD COLUMN m INT",
    "ALTER TABLE kept RENAME TO moved",
    "DROP TABLE kept",
    "CREATE TABLE made (n INT)",
    "CREATE TABLE made AS FROM kept",
    "CREATE VIEW made AS FROM kept",
    "DROP VIEW shown",
    "CREATE SCHEMA made",
    "DROP SCHEMA spare",
    "COPY (FROM kept) TO 'made.csv'",
    "CREATE TRANSFORM made AS FROM kept",
    "DROP TRANSFORM copied",
    "RUN TRANSFORM copied",
    "RUN TRANSFORMS",
    "VERIFY TRANSFORM copied",
    "VACUUM",
]


@pytest.fixture(scope="module")
def users(server):
    server.project.sql("""
        CREATE TABLE kept AS SELECT 1 AS n; CREATE VIEW shown AS FROM kept; CREATE SCHEMA spare;
        CREATE TRANSFORM copied AS FROM kept
    """)
    return {role: server.admin.with_key(server.project.add_user(role, role)) for role in ["reader", "analyst"]}


@pytest.fixture
def reader(server, users):
    def state():
        files = sorted(path for path in server.project.root.rglob("*") if ".lineal" not in path.parts)
        return files, [server.admin.rows(f"FROM lineal.{table}") for table in ["versions", "schemas", "runs"]]

    before = state()
    yield users["reader"]
    assert state() == before


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_reader_changes_nothing(reader, entry):
    for sql in CHANGES:
        # Shown if the test fails.
        print(sql)
        with refused("PERMISSION_DENIED"):
            ENTRIES[entry](reader, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "EXPLAIN ANALYZE INSERT INTO kept VALUES (2)",
        "EXPLAIN ANALYZE COPY (FROM kept) TO 'made.csv'",
        "SELECT * INTO made FROM kept",
        "WITH gone AS (DELETE FROM kept RETURNING n) FROM gone",
        "WITH two AS (SELECT 2) INSERT INTO kept FROM two",
    ],
)
def test_a_change_inside_a_query_is_not_a_statement(reader, sql):
    with refused("INVALID_ARGUMENT"):
        reader.query(sql)


def test_a_reader_cannot_ingest(reader):
    for table, mode in [("made", "create"), ("kept", "append"), ("kept", "replace"), ("kept", "create_append")]:
        with refused("PERMISSION_DENIED", "reader"):
            reader.ingest(table, pa.table({"n": [2]}), mode)


def test_a_handle_carries_no_rights(admin, reader):
    insert = admin.prepare("INSERT INTO kept VALUES (?)")
    with refused("PERMISSION_DENIED"):
        reader.update_prepared(insert, pa.table({"n": [2, 3]}))
    with refused("PERMISSION_DENIED"):
        reader.info(admin.bind(insert, pa.table({"n": [2]})).command)


def test_a_reader_reads(reader):
    assert reader.rows("FROM shown") == [(1,)]
    assert reader.rows("DESCRIBE kept") == [("n", "BIGINT")]
    assert "kept" in reader.column("SHOW TABLES")
    for verb, says in [("EXPLAIN", "kept"), ("EXPLAIN ANALYZE", "files_opened"), ("EXPLAIN LINEAGE", "IDENTITY")]:
        assert says in str(reader.rows(f"{verb} SELECT n FROM kept"))


def test_an_analyst_does_all_but_vacuum(users, name):
    analyst = users["analyst"]
    assert analyst.ingest(name, pa.table({"n": [1, 2]})) == 2
    assert analyst.update(f"DELETE FROM {name} WHERE n = 1") == 1
    assert analyst.update(f"COPY (FROM {name}) TO '{name}.csv'") == 1
    analyst.update(f"CREATE TRANSFORM {name}_out AS FROM '{name}.csv'")
    assert analyst.rows(f"RUN TRANSFORM {name}_out") == [(f"{name}_out", "success", 1)]
    assert analyst.rows(f"VERIFY TRANSFORM {name}_out") == []
    analyst.update(f"DROP TRANSFORM {name}_out")
    with refused("PERMISSION_DENIED", "admin"):
        analyst.info(statement("VACUUM"))


def test_a_new_role_counts_on_the_next_call(server, admin, name):
    key = server.project.add_user(name, "analyst")
    session = admin.log_in(name, key)
    session.update(f"CREATE TABLE {name} (n INT)")
    server.project.run("user", "role", name, "reader")
    for client in [session, admin.with_key(key)]:
        with refused("PERMISSION_DENIED"):
            client.update(f"DROP TABLE {name}")


@pytest.mark.parametrize("entry", ENTRIES)
def test_not_even_an_admin_changes_a_setting_or_mounts_a_file(admin, entry):
    for sql in [
        "SET datafusion.runtime.memory_limit = '1M'",
        "RESET datafusion.execution.batch_size",
        "CREATE EXTERNAL TABLE made STORED AS CSV LOCATION 'made.csv'",
    ]:
        with refused("INVALID_ARGUMENT"):
            ENTRIES[entry](admin, sql)
