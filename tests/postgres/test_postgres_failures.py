"""Kills, lost connections and overlapping runs. Each is caught in the act, as the server waits for the test's lock."""

import shutil
import signal

import pytest
from modelling import TIMEOUT, eventually
from postgres_project import APPEND, BOLT, MERGE, MODES, NUT, PIN, Job, Shop, says

# Enough for several batches to have left the server before the last row is read.
MANY = 20000
SLOW = "CREATE OR REPLACE VIEW slow AS SELECT * FROM orders"
PAUSES = {
    "reading": f"{SLOW} WHERE CASE WHEN id = {MANY} THEN pause() ELSE true END",
    "publishing": "CREATE TRIGGER pause AFTER INSERT ON marts.copy EXECUTE FUNCTION pause_trigger()",
    "committing": """CREATE CONSTRAINT TRIGGER pause AFTER INSERT ON marts.copy INITIALLY DEFERRED
        FOR EACH ROW WHEN (new.id = 3) EXECUTE FUNCTION pause_trigger()""",
}


def prepare(job: Job, settings: dict, moment: str) -> dict:
    """Loads two rows, and has the next run pause. Gives the target's state."""
    job.db.run(SLOW)
    job.define(source="slow", **settings)
    job.run()
    job.add()
    if moment == "reading":
        job.db.run(f"INSERT INTO orders SELECT n, 'more', '2026-01-04' FROM generate_series(4, {MANY}) AS n")
    job.db.hold()
    job.db.run(PAUSES[moment])
    return job.state()


def catches_up(job: Job) -> bool:
    job.run()
    return job.rows() == job.db.rows("SELECT id, item FROM orders ORDER BY id")


def failure(process) -> str:
    message = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 1 and "panicked" not in message, message
    return message


@pytest.mark.parametrize(
    ("mode", "moment"), [("refresh", "reading"), ("refresh", "publishing"), ("merge", "publishing")]
)
def test_lineal_is_killed(job, project, db, mode, moment):
    before = prepare(job, MODES[mode], moment)
    with project.start("run") as process:
        db.waiting(process)
        if moment == "reading":
            assert job.rows() == [BOLT, NUT], "readers do not wait for the load"
    db.release()
    eventually(lambda: not db.sessions(), "the server to notice")
    assert job.state() == before
    assert catches_up(job)


def test_a_commit_that_lineal_never_hears_of_doubles_nothing(job, project, db):
    prepare(job, APPEND | {"ties": "strict"}, "committing")
    with project.start("run") as process:
        db.waiting(process)
    db.release()
    eventually(lambda: not db.sessions(), "the server to commit")
    assert job.rows() == [BOLT, NUT, PIN]
    assert (job.run(), job.rows()) == (0, [BOLT, NUT, PIN])


@pytest.mark.parametrize(("mode", "moment"), [("refresh", "publishing"), ("append", "reading")])
def test_the_server_is_killed(spare_cluster, tmp_path, native, mode, moment):
    with spare_cluster.database() as db:
        job = Job(Shop.on(db, tmp_path), db, native)
        before = prepare(job, MODES[mode], moment)
        with job.project.start("run") as process:
            db.waiting(process)
            spare_cluster.kill()
            try:
                assert says(failure(process), "shop", "connection")
            finally:
                spare_cluster.start()
        db.connection.close()
        db.connection = spare_cluster.connect(db.name, "etl")
        assert job.state() == before
        assert catches_up(job)


def test_a_source_that_is_cut_off_is_not_taken_for_complete(job, project, db):
    before = prepare(job, MERGE, "reading")
    with project.start("run") as process:
        (session,) = db.waiting(process)
        db.run(f"SELECT pg_terminate_backend({session})")
        assert says(failure(process), "shop", "connection")
    assert job.state() == before


def test_ctrl_c_stops_the_servers_work(job, project, db):
    before = prepare(job, {}, "publishing")
    with project.start("run") as process:
        db.waiting(process)
        process.send_signal(signal.SIGINT)
        assert says(failure(process), "cancel")
    # Otherwise the table would stay locked for as long as the statement lasts.
    db.run("SET lock_timeout = '5s'")
    assert job.state() == before


def test_a_timeout_fails_the_step(job, project, db):
    prepare(job, MERGE, "reading")
    project.connect(db.url(), timeout="1 second")
    assert says(job.fails(), "shop", "timeout")


@pytest.mark.parametrize("mode", MODES)
def test_overlapping_runs_take_turns(job, project, db, tmp_path, mode):
    """Two projects share no lock but the server's. Neither finds a table when it starts."""
    db.hold()
    db.run(f"{SLOW} WHERE pause()")
    job.define(source="slow", **MODES[mode])
    other = Shop.on(db, tmp_path / "other")
    shutil.copytree(project.root / "transforms", other.root / "transforms")
    with project.start("run") as first, other.start("run") as second:
        db.waiting(first, second)
        db.release()
        for process in (first, second):
            assert process.wait(TIMEOUT) == 0, process.communicate()
    assert job.rows() == [BOLT, NUT]


def test_parallel_steps_make_one_schema(project, db):
    for name in "abcdef":
        project.transform(name, "SELECT 1 AS at", target=f"shop.marts.{name}", **APPEND)
    project.run("run")
    assert db.value("SELECT count(*) FROM marts.lineal_cursors") == 6
