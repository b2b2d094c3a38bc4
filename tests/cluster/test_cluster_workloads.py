"""The benchmarks' workloads give the local results on a cluster, also when it loses a worker."""

import json
import signal
from pathlib import Path

import pytest
from local_cluster import Node, Project, finish, succeeded, wait_for

BENCHES = Path(__file__).parents[2] / "benches"
QUERIES = {file.stem: file.read_text() for file in sorted((BENCHES / "marts/transforms").glob("*.sql"))}
EITHER_LOSS = pytest.mark.parametrize("lose", [Node.kill, Node.freeze], ids=["killed", "frozen"])


def marts(folder, tpch, cluster=None):
    sources = {file.stem: {"path": str(file)} for file in tpch.glob("*.parquet")}
    files = {f"transforms/{name}.sql": sql for name, sql in QUERIES.items()}
    return Project(folder, cluster).write(files | {"lineal.yaml": json.dumps({"sources": sources})})


def tables(project, names):
    """In the order in which the rows were stored."""
    return project.locally().sql(";".join(f"FROM {name}" for name in names))


def stray_files(project):
    named = project.locally().sql("SELECT path FROM lineal.files").split()[1:]
    return {file.name for file in (project.folder / ".lineal/data").iterdir()} - {Path(name).name for name in named}


def etl(project, tpch):
    return project.start("run", BENCHES / "etl/etl.grf", "-p", f"DATA={tpch}", "-p", "OUT=out.csv")


def counts(project):
    return project.locally().sql("SELECT rows_read, rows FROM lineal.steps")


@pytest.fixture(scope="module")
def local_marts(tmp_path_factory, tpch):
    project = marts(tmp_path_factory.mktemp("local"), tpch)
    project.run("run")
    return project


@pytest.fixture(scope="module")
def local_etl(tmp_path_factory, tpch):
    project = Project(tmp_path_factory.mktemp("local"))
    succeeded(finish(etl(project, tpch)))
    return project


def test_tpch(tmp_path, tpch, cluster, local_marts):
    project = marts(tmp_path, tpch, cluster)
    project.run("run")
    assert len(QUERIES) == 22
    assert tables(project, QUERIES) == tables(local_marts, QUERIES)
    assert not stray_files(project)


def test_etl(project, tpch, local_etl):
    succeeded(finish(etl(project, tpch)))
    assert (project.folder / "out.csv").read_bytes() == (local_etl.folder / "out.csv").read_bytes()
    assert counts(project) == counts(local_etl)


def test_tpch_when_a_worker_is_killed(tmp_path, tpch, own_cluster, local_marts):
    workers = [own_cluster.add_worker(), own_cluster.add_worker()]
    project = marts(tmp_path, tpch, own_cluster)
    running = project.start("run")
    victim = wait_for(lambda: next((worker for worker in workers if worker.holds_rows()), None), "a shuffle")
    victim.kill()
    assert running.poll() is None
    succeeded(finish(running))
    assert tables(project, QUERIES) == tables(local_marts, QUERIES)
    assert not stray_files(project)


def test_etl_when_its_worker_is_killed(tmp_path, tpch, own_cluster, local_etl):
    workers = [own_cluster.add_worker(), own_cluster.add_worker()]
    project = Project(tmp_path, own_cluster)
    running = etl(project, tpch)
    lineitem = tpch / "lineitem.csv"
    wait_for(lambda: next((worker for worker in workers if worker.has_open(lineitem)), None), "a reader").kill()
    assert running.poll() is None
    succeeded(finish(running))
    assert (project.folder / "out.csv").read_bytes() == (local_etl.folder / "out.csv").read_bytes()
    assert counts(project) == counts(local_etl)


def test_a_lost_scheduler_fails_the_run_and_publishes_nothing(tmp_path, tpch, own_cluster):
    worker, project = own_cluster.add_worker(), Project(tmp_path, own_cluster)
    running = etl(project, tpch)
    wait_for(lambda: worker.has_open(tpch / "lineitem.csv"), "a reader")
    own_cluster.scheduler.kill()
    ran = finish(running)
    assert ran.returncode == 1 and f"cannot reach the cluster at {own_cluster.url}" in ran.stderr
    assert not (project.folder / "out.csv").exists()
    assert worker.process.wait(120) == 1 and "has lost its scheduler" in (worker.folder / "log").read_text()


def test_an_interrupted_query_frees_its_worker(tmp_path, tpch, own_cluster):
    worker, project = own_cluster.add_worker(), Project(tmp_path, own_cluster)
    lineitem = f"'{tpch}/lineitem.parquet'"
    running = project.start("sql", f"SELECT sum(a.l_tax + b.l_tax) FROM {lineitem} a, {lineitem} b")
    idle = worker.ticks()
    wait_for(lambda: worker.ticks() > idle + 200, "the join")
    running.send_signal(signal.SIGINT)
    assert "cancelled" in finish(running).stderr
    wait_for(worker.is_idle, "the worker to stop")
    assert project.sql(f"SELECT max(l_linenumber) AS n FROM {lineitem}") == "n\n7\n"


def test_the_loss_of_every_worker_fails_the_run_and_publishes_nothing(tmp_path, tpch, own_cluster):
    worker, project = own_cluster.add_worker(), Project(tmp_path, own_cluster)
    running = etl(project, tpch)
    wait_for(lambda: worker.has_open(tpch / "lineitem.csv"), "a reader")
    worker.kill()
    ran = finish(running)
    assert ran.returncode == 1 and "has lost all its workers" in ran.stderr, ran.stderr
    assert not (project.folder / "out.csv").exists()


def lose_a_worker_between_stages(cluster, start, lose=Node.kill):
    """The survivor is held until the victim has done its share of the first stage, so the second is rolled back."""
    victim, survivor = cluster.add_worker(), cluster.add_worker()
    survivor.freeze()
    running = start()
    (job,) = wait_for(victim.jobs, "a shuffle")
    wait_for(victim.is_idle, "the first stage")
    lose(victim)
    survivor.thaw()
    return running, job, survivor


@EITHER_LOSS
def test_a_stage_that_is_rolled_back_frees_the_threads_of_its_tasks(tmp_path, tpch, own_cluster, lose):
    project = Project(tmp_path, own_cluster)
    query = f"SELECT l_suppkey, sum(l_quantity) FROM '{tpch}/lineitem.parquet' GROUP BY 1 ORDER BY 1"
    running, _, _ = lose_a_worker_between_stages(
        own_cluster, lambda: project.start("sql", "--format", "csv", query), lose
    )
    wait_for(lambda: running.poll() is not None, "the query")
    assert succeeded(finish(running)) == project.sql(query) == project.locally().sql(query)


@EITHER_LOSS
def test_the_loss_of_a_worker_repeats_no_rows_of_a_stage_that_was_partly_done(tmp_path, tpch, own_cluster, lose):
    """A killed worker makes a fetch fail. A frozen one makes the scheduler roll the stage back."""
    workers, project = [own_cluster.add_worker(), own_cluster.add_worker()], Project(tmp_path, own_cluster)
    query = f"SELECT l_suppkey, sum(l_quantity) FROM '{tpch}/lineitem.parquet' GROUP BY 1 ORDER BY 1"
    workers[1].freeze()
    running = project.start("sql", "--format", "csv", query)
    wait_for(workers[0].holds_rows, "a shuffle")
    # As the largest, it gets three of the second stage's four partitions.
    late = own_cluster.add_worker(threads=3)
    late.freeze()
    workers[1].thaw()
    done = wait_for(lambda: next((worker for worker in workers if "2" in worker.stages()), None), "the second stage")
    wait_for(done.is_idle, "its share of it")
    lose(next(worker for worker in workers if worker is not done))
    late.thaw()
    assert succeeded(finish(running)) == project.locally().sql(query)


def test_a_job_that_shuffles_by_chance_starts_again_when_a_worker_is_killed(tmp_path, tpch, own_cluster):
    """Each run of the first stage sends a row to another partition, so a mix of two would lose or repeat some."""
    project, lineitem = Project(tmp_path, own_cluster), f"'{tpch}/lineitem.parquet'"
    groups = f"SELECT random() AS chance, l_orderkey * 10 + l_linenumber AS id FROM {lineitem} GROUP BY 1, 2"
    query = f"SELECT count(*) AS n, count(DISTINCT id) AS ids FROM ({groups})"
    running, first, survivor = lose_a_worker_between_stages(
        own_cluster, lambda: project.start("sql", "--format", "csv", query)
    )
    wait_for(lambda: survivor.jobs() - {first} or running.poll() is not None, "a second job")
    assert running.returncode is None, "it has ended without a second job"
    rows = project.locally().sql(f"SELECT count(*) FROM {lineitem}").split()[1]
    assert succeeded(finish(running)) == f"n,ids\n{rows},{rows}\n"


def test_a_worker_that_stops_answering_while_its_rows_are_fetched(tmp_path, own_cluster):
    """It is the only one, so the second attempt meets an empty cluster."""
    worker, project = own_cluster.add_worker(), Project(tmp_path, own_cluster)
    project.locally().sql("COPY (FROM range(3000000)) TO 'n.parquet'")
    running = project.start("sql", "--format", "csv", "SELECT value + 1 FROM 'n.parquet'")
    wait_for(worker.holds_rows, "the job")
    running.send_signal(signal.SIGSTOP)
    try:
        wait_for(worker.is_idle, "its end")
        worker.freeze()
    finally:
        running.send_signal(signal.SIGCONT)
    ran = finish(running)
    assert (ran.returncode, ran.stdout) == (1, "") and "has lost all its workers" in ran.stderr, ran.stderr
