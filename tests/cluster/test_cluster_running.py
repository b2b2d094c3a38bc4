"""What stays with the coordinator, what it is told, and the storage that it shares with the workers."""

import json
import signal
import socket
import subprocess

import pytest
from local_cluster import LINEAL, STAYS, Project, finish, succeeded, wait_for
from minio_server import running_minio

GRAPH = """<Graph>
  <Global><Metadata id="m"><Field name="n" type="integer"/></Metadata></Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="in.csv" dataPolicy="{policy}"/>
    <Node id="map" type="REFORMAT"><Attr name="transform">//#CTL2
      function integer transform() {{
        {code}
        return ALL;
      }}</Attr></Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="out.csv"/>
    <Edge id="a" fromNode="read:0" toNode="map:0" meta="m"/>
    <Edge id="b" fromNode="map:0" toNode="write:0" meta="m"/>
  </Phase>
</Graph>"""
DIVIDE = "$out.0.n = 12 / $in.0.n;"
NUMBERS = "n\n" + "".join(f"{number}\n" for number in range(20_000))


def graph(project, rows, code=DIVIDE, policy="strict"):
    return project.write({"g.grf": GRAPH.format(code=code, policy=policy), "in.csv": rows})


def test_a_script_fails_at_its_place(project):
    ran = graph(project, "3\n0\n").attempt("run", "g.grf")
    assert ran.returncode == 1 and STAYS not in ran.stderr
    assert all(part in ran.stderr for part in ("division by zero", "g.grf:7:", DIVIDE))
    assert not (project.folder / "out.csv").exists()


def test_a_bad_row_fails_at_its_line(project):
    ran = graph(project, "3\nx\n").attempt("run", "g.grf")
    assert ran.returncode == 1 and "in.csv:2: field `n`" in ran.stderr and STAYS not in ran.stderr


def test_rejected_rows_are_counted_and_told(project):
    ran = graph(project, "3\nx\n4\n", policy="lenient").attempt("run", "g.grf")
    assert "dropped 1 bad row(s)" in ran.stderr and STAYS not in ran.stderr
    assert (project.folder / "out.csv").read_text() == "4\n3\n"
    assert project.locally().sql("SELECT rows_read, rows, rows_rejected FROM lineal.steps").endswith("3,2,1\n")


def test_a_rejected_row_names_its_file_as_it_does_here(project):
    fields = {"row": "long", "field": "integer", "text": "string", "cause": "string", "file": "string"}
    metadata = "".join(f'<Field name="{name}" type="{kind}"/>' for name, kind in fields.items())
    rejecting = f"""<Graph>
      <Global><Metadata id="m"><Field name="n" type="integer"/></Metadata>
      <Metadata id="e">{metadata}</Metadata></Global>
      <Phase>
        <Node id="read" type="FLAT_FILE_READER" fileURL="in.csv" dataPolicy="controlled"/>
        <Node id="good" type="TRASH"/><Node id="bad" type="FLAT_FILE_WRITER" fileURL="bad.csv"/>
        <Edge id="a" fromNode="read:0" toNode="good:0" meta="m"/>
        <Edge id="b" fromNode="read:1" toNode="bad:0" meta="e"/>
      </Phase>
    </Graph>"""
    ran = project.write({"g.grf": rejecting, "in.csv": "1\nx\n"}).attempt("run", "g.grf")
    assert ran.returncode == 0, ran.stderr
    assert (project.folder / "bad.csv").read_text().endswith(",in.csv\n")


def test_an_interpreted_script_runs_here_and_says_so(project):
    ran = graph(project, "3\n", "$out.0.n = 1; while ($in.0.n > $out.0.n) $out.0.n *= 2;").attempt("run", "g.grf")
    assert f"{STAYS}, since it has an interpreted script" in ran.stderr
    assert (project.folder / "out.csv").read_text() == "4\n"


@pytest.mark.parametrize("statement", ["{}", "CREATE TABLE t AS {}; FROM t", "COPY ({}) TO 'o.csv'; FROM 'o.csv'"])
def test_json_is_read_here_and_each_statement_says_so(project, statement):
    project.write({"in.json": '[{"n": 1}, {"n": 2}]'})
    ran = project.attempt("sql", "--format", "csv", statement.format("SELECT sum(n) AS s FROM 'in.json'"))
    assert f"{STAYS}, since it reads JSON" in ran.stderr
    assert ran.stdout == "s\n3\n"


def test_stored_tables_keep_their_order_and_change(project):
    project.write({"in.csv": NUMBERS}).sql("CREATE TABLE t AS FROM 'in.csv'")
    assert project.locally().sql("FROM t") == NUMBERS
    project.sql(
        "DELETE FROM t WHERE n % 2 = 1; UPDATE t SET n = -1 WHERE n = 0; INSERT INTO t SELECT max(n) + 1 FROM t"
    )
    assert project.sql("SELECT count(*) AS rows, min(n) AS a, max(n) AS b FROM t") == "rows,a,b\n10001,-1,19999\n"


def test_an_incremental_transform(project):
    header = "/* lineal\nmaterialize: incremental\ncursor: n\nkey: [n]\nchecks: [{unique: [n]}]\n*/\n"
    project.write({"in.csv": NUMBERS, "transforms/t.sql": header + "FROM 'in.csv'"}).run("run")
    project.write({"in.csv": NUMBERS + "20000\n"}).run("run")
    assert project.sql("SELECT count(*) AS rows, max(n) AS n FROM t") == "rows,n\n20001,20000\n"


def test_workers_reach_s3_with_their_own_keys(tmp_path_factory, own_cluster):
    with running_minio(tmp_path_factory.mktemp("minio")) as minio:
        bucket = minio.new_bucket()
        settings = {"connections": {"lake": bucket.connection()}}
        project = Project(tmp_path_factory.mktemp("project"), own_cluster)
        project.write({"lineal.yaml": json.dumps(settings | {"storage": f"s3://{bucket.name}/p"}), "in.csv": NUMBERS})
        project.locally().sql(f"COPY (FROM 'in.csv') TO 's3://{bucket.name}/in.csv'")
        home = Project(tmp_path_factory.mktemp("home"))
        own_cluster.add_worker("--project", home.folder)
        create = f"CREATE TABLE t AS FROM 's3://{bucket.name}/in.csv'"
        assert "on a worker: no connection serves the bucket" in project.attempt("sql", create).stderr

        home.write({"lineal.yaml": json.dumps(settings)})
        project.sql(create)
        assert project.sql("SELECT sum(n) AS s FROM t") == f"s\n{sum(range(20_000))}\n"

        home.write({"lineal.yaml": "{}"})
        ran = project.attempt("sql", "SELECT sum(n) AS s FROM t")
        assert ran.returncode == 1 and "S3 connections" in ran.stderr


def test_a_server_sends_its_plans(tmp_path, own_cluster, monkeypatch):
    project = Project(tmp_path, own_cluster).write({"lineal.yaml": "sources: {t: {path: in.csv}}", "in.csv": NUMBERS})
    server = project.start("serve", "--flight", "127.0.0.1:0", merged=True)
    try:
        monkeypatch.setenv("LINEAL_KEY", next(line for line in server.stdout if "admin key" in line).split()[-1])
        url = next(line for line in server.stdout if "Flight SQL listens" in line).split()[-1]
        ask = [LINEAL, "--connect", url, "sql", "--format", "csv", "SELECT sum(n) AS s FROM t"]
        assert "has no workers" in subprocess.run(ask, capture_output=True, text=True, timeout=120).stderr
        own_cluster.add_worker()
        ran = subprocess.run(ask, capture_output=True, text=True, timeout=120)
        assert succeeded(ran) == f"s\n{sum(range(20_000))}\n"
    finally:
        server.kill()
        server.communicate()


def test_a_cluster_without_workers_is_an_error(tmp_path, own_cluster):
    project = Project(tmp_path, own_cluster).write({"in.csv": "n\n1\n"})
    worker = own_cluster.add_worker()
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(60) == 0
    ran = project.attempt("sql", "FROM 'in.csv'")
    assert ran.returncode == 1 and f"the cluster at {own_cluster.url} has no workers" in ran.stderr


def test_a_scheduler_that_is_not_there_is_an_error(tmp_path):
    project = Project(tmp_path).write({"in.csv": "n\n1\n"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"grpc://127.0.0.1:{closed.getsockname()[1]}"
        ran = project.attempt("--cluster", url, "sql", "FROM 'in.csv'")
    assert ran.returncode == 1 and f"cannot reach the cluster at {url}" in ran.stderr
    assert "must be grpc://HOST:PORT" in project.attempt("--cluster", "ftp://a/b", "sql", "SELECT 1").stderr


def test_a_worker_that_cannot_use_its_temporary_folder_says_so(tmp_path, tpch, own_cluster):
    (folder,) = own_cluster.add_worker().folder.glob(".tmp*")
    folder.rmdir()
    folder.touch()
    ran = Project(tmp_path, own_cluster).attempt("sql", f"SELECT DISTINCT l_tax FROM '{tpch}/lineitem.parquet'")
    assert ran.returncode == 1 and "on a worker: cannot use its temporary folder" in ran.stderr, ran.stderr


def test_a_parquet_file_that_a_worker_lacks_is_named(tmp_path, tpch, own_cluster):
    early, late = own_cluster.add_worker(), own_cluster.add_worker()
    (tmp_path / "n.parquet").write_bytes((tpch / "lineitem.parquet").read_bytes())
    late.freeze()
    running = Project(tmp_path, own_cluster).start("sql", "SELECT DISTINCT l_tax FROM 'n.parquet'")
    wait_for(early.holds_rows, "the job")
    (tmp_path / "n.parquet").unlink()
    late.thaw()
    ran = finish(running)
    assert ran.returncode == 1 and "on a worker" in ran.stderr and "n.parquet not found" in ran.stderr, ran.stderr
