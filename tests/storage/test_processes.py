"""Several processes at work in one project."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest
from bucket_project import BucketProject
from project import TIMEOUT, Project, finish, in_parallel, script
from scenarios import APPENDED, HISTORY, KEYED, SEED


def stopped_while_staging(shim, project: Project, arguments: list[str], name: str = "sync"):
    """A process that has staged work, leaves the catalog free for others, and waits for SIGCONT."""
    if isinstance(project, BucketProject):
        return project.stopped_after_upload(arguments)
    calls = shim.trace(project.copy(project.root.with_name("traced")), arguments)
    index = next(index for index, call in enumerate(calls) if call.is_on_data_file and call.name == name)
    return shim.stopped(project, arguments, index)


def test_the_catalog_tells_other_programs_where_the_files_are(project):
    [named] = project.sql("CREATE TABLE t AS SELECT 1 AS n", "SELECT path FROM lineal.files")
    assert {file["path"] for file in named} == project.data_files()


def test_no_update_is_lost_from_the_first_write_on(project):
    statements = ["CREATE TABLE IF NOT EXISTS counter AS SELECT 0 AS n", *["UPDATE counter SET n = n + 1"] * 10]
    in_parallel(lambda _: project.sql(*statements), range(4), workers=4)
    assert project.sql("FROM counter") == [[{"n": 40}]]


@pytest.mark.parametrize("flags", [[], ["--atomic"]], ids=["each", "atomic"])
def test_runs_of_one_transform_double_no_rows(project, flags):
    transforms = {"keyed": KEYED, "appended": APPENDED, "history": HISTORY}
    project.write_transforms(transforms)
    project = replace(project, threads=2)
    for rows in (10, 20):
        project.sql(f"CREATE OR REPLACE TABLE source AS SELECT value AS id, value AS ts FROM range({rows})")
        in_parallel(lambda _: project.run(["run", *flags]), range(3), workers=3)
        found = project.sql(*(f"SELECT id FROM {table} ORDER BY id" for table in transforms))
        assert found == [[{"id": id} for id in range(rows)]] * len(transforms)


def test_a_reader_sees_whole_commits_beside_a_writer_and_vacuum(project):
    """Each transfer rewrites two files of `accounts`, and each atomic run changes both of its copies."""
    project.write_transforms({"a": "FROM accounts", "b": "FROM accounts"})
    inserts = (f"INSERT INTO accounts VALUES ({id}, 0)" for id in range(4))
    project.sql("CREATE TABLE accounts (id INT, balance BIGINT)", *inserts, "RUN TRANSFORMS")
    chance, balances, statements = random.Random(SEED), [0] * 4, []
    for _ in range(15):
        (payer, payee), amount = chance.sample(range(4), 2), chance.randrange(1, 1000)
        balances[payer] -= amount
        balances[payee] += amount
        change = f"CASE id WHEN {payer} THEN -{amount} ELSE {amount} END"
        statements.append(f"UPDATE accounts SET balance = balance + {change} WHERE id IN ({payer}, {payee})")
        statements.append("RUN TRANSFORMS WITH (atomic)")
    reads = [
        "SELECT count(*) AS rows, sum(balance) AS total FROM accounts",
        "SELECT * FROM a JOIN b USING (id) WHERE a.balance <> b.balance",
    ]

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(project.sql, *statements)

        def vacuum_meanwhile():
            while not writer.done():
                project.sql(*["VACUUM"] * 10)

        vacuum = pool.submit(vacuum_meanwhile)
        while not writer.done():
            assert project.sql(*reads * 5) == [[{"rows": 4, "total": 0}], []] * 5
        writer.result()
        vacuum.result()
    assert project.sql("SELECT balance FROM b ORDER BY id") == [[{"balance": balance} for balance in balances]]


def test_vacuum_spares_what_a_reader_has_yet_to_open(project):
    inserts = (f"INSERT INTO t FROM range({start}, {start + 50_000})" for start in range(0, 200_000, 50_000))
    project.sql("CREATE TABLE t (n BIGINT)", *inserts)
    files = project.data_files()
    # The pipe holds less than one file's rows, so the reader waits in the first.
    with project.start(["sql", "--format", "csv", "FROM t"]) as reader:
        assert reader.stdout.readline() == "n\n"
        project.sql("DROP TABLE t", "VACUUM")
        assert project.data_files() == files
        assert sorted(map(int, reader.stdout)) == list(range(200_000))
        assert reader.wait(TIMEOUT) == 0
    project.sql("VACUUM")
    assert not project.data_files()


@pytest.mark.parametrize(("project", "call"), [("disk", "write"), ("disk", "sync"), ("s3", "")], indirect=["project"])
def test_vacuum_spares_what_a_writer_has_staged(project, shim, call):
    project.sql("CREATE TABLE t AS SELECT 1 AS n")
    update = script("UPDATE t SET n = n + 1")
    with stopped_while_staging(shim, project, update, call) as writer:
        assert project.sql("VACUUM", "VACUUM", "FROM t")[-1] == [{"n": 1}]
        writer.send_signal(signal.SIGCONT)
        finish(writer)
    assert project.sql("VACUUM", "FROM t")[-1] == [{"n": 2}]


def test_writers_that_wait_go_on_when_the_holder_is_killed(project, shim):
    project.sql("CREATE TABLE t AS SELECT 0 AS n")
    update = script("UPDATE t SET n = n + 1")
    with stopped_while_staging(shim, project, update) as holder, ExitStack() as stack:
        others = [stack.enter_context(project.start(update)) for _ in range(2)]
        assert project.sql("FROM t") == [[{"n": 0}]]
        holder.kill()
        for other in others:
            finish(other)
    assert project.sql("FROM t") == [[{"n": 2}]]


@pytest.mark.parametrize("transform", [KEYED, APPENDED], ids=["keyed", "appended"])
@pytest.mark.parametrize("source", ["source", "'source.csv'"], ids=["table", "file"])
def test_the_cursor_never_passes_the_rows_of_a_growing_source(project, shim, transform, source):
    project.write_transforms({"t": transform.replace("source", source)})
    chance, rows = random.Random(SEED), [{"id": 0, "ts": 0}]

    def grow():
        """Adds a row that ties with the last, and a later one."""
        for step in (0, chance.randrange(1, 5)):
            rows.append({"id": len(rows), "ts": rows[-1]["ts"] + step})
        (project.root / "source.csv").write_text("id,ts\n" + "".join(f"{row['id']},{row['ts']}\n" for row in rows))
        project.sql("CREATE OR REPLACE TABLE source AS FROM 'source.csv'")

    def written():
        [table], found = project.sql("SELECT * FROM lineal.tables WHERE table_name = 't'", "FROM t ORDER BY id")
        assert int(table["cursor"]) == max(row["ts"] for row in found)
        return found

    grow()
    project.run(["run"])
    grow()
    with stopped_while_staging(shim, project, ["run"]) as run:
        read = list(rows)
        grow()
        run.send_signal(signal.SIGCONT)
        finish(run)
    assert written() == read
    project.run(["run"])
    assert written() == rows
