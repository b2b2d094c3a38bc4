"""Statements, native SQL, graphs and lineage."""

import pytest
from clickhouse_servers import PASSWORD, on_both, sql_of
from http_front import HOST, url_of
from remote_project import graph, names

ROWS = [(1, "a"), (2, "b")]
METADATA = {"m": "id:long name:string"}


@pytest.fixture
def source(server):
    server.create("id Int64, name String", "(1, 'a'), (2, 'b')", name="source")


@on_both
def test_the_life_of_a_table(project, server):
    assert project.sql(
        "CREATE TABLE ch.d.t (id INT, name TEXT)",
        "INSERT INTO ch.d.t VALUES (1, 'a'), (2, NULL)",
        "INSERT INTO ch.d.t (name, id) VALUES ('c', 3)",
        "CREATE TABLE IF NOT EXISTS ch.d.t AS SELECT 9 AS other",
        "FROM ch.d.t ORDER BY id",
    ) == [[(1, "a"), (2, None), (3, "c")]]
    assert server.types() == {"id": "Nullable(Int32)", "name": "Nullable(String)"}
    assert "exists" in project.refuses("CREATE TABLE ch.d.t AS SELECT 1 AS n")
    project.sql("CREATE OR REPLACE TABLE ch.d.t AS SELECT id * 2 AS n FROM ch.d.t")
    assert (server.contents(), list(server.tables())) == ([(2,), (4,), (6,)], ["t"])
    assert project.sql("TRUNCATE ch.d.t", "FROM ch.d.t", "DROP TABLE ch.d.t", "DROP TABLE IF EXISTS ch.d.t") == [[]]
    assert server.tables() == {}
    assert "d.t" in project.refuses("FROM ch.d.t")


@on_both
def test_columns_that_an_insert_leaves_out_get_the_servers_defaults(project, server):
    server.create("id Int32, note String DEFAULT 'none', twice Int64 MATERIALIZED id * 2")
    project.sql("INSERT INTO ch.d.t (id) VALUES (1)")
    assert server.rows("SELECT id, note, twice FROM d.t") == [(1, "none", 2)]


@on_both
def test_odd_names_are_quoted(project, server):
    table, column = "we`ird\\ \"t'", "a`b\\'); --я"
    quoted = 'ch.d."' + table.replace('"', '""') + '"'
    found = project.sql(
        f'CREATE TABLE {quoted} AS SELECT 1 AS "{column}", 2 AS "ID", 3 AS id, 4 AS "select"',
        f"INSERT INTO {quoted} VALUES (5, 6, 7, 8)",
        f'SELECT "ID", id, "select" FROM {quoted} WHERE "{column}" = 5',
    )
    assert (found, list(server.tables())) == ([[(6, 7, 8)]], [table])


def test_unsupported_statements_change_nothing(project, server, source):
    for statement in ["UPDATE ch.d.source SET id = 0", "DELETE FROM ch.d.source", "ALTER TABLE ch.d.source ADD n INT"]:
        project.refuses(statement)
    assert server.contents("source") == ROWS


@on_both
def test_native_sql_goes_as_it_is(project, server, source):
    project.configure(connections={"ch": server.connection(url=f"{url_of(server.port)}/d")})
    query = "SELECT id, arrayJoin([name, 'x?']) AS word FROM source ORDER BY id, word DESC LIMIT 1 BY id -- note"
    project.transform(query, connection="ch")
    project.run("check")
    assert project.written() == 2
    assert project.rows("FROM t ORDER BY id") == [(1, "x?"), (2, "x?")]
    assert names(project.events()[-1]["inputs"]) == [(f"clickhouse://{HOST}:{server.port}", "d.source")]
    project.transform("SELECT no_such_function(id) AS n FROM source", connection="ch")
    assert "no_such_function" in project.failure()


@on_both
def test_native_sql_with_a_target_there_stays_inside_the_server(project, server, proxy, source):
    query = "SELECT toUInt8(id) AS id, toFixedString(name, 2) AS code, (id, name) AS pair FROM d.source;"
    project.transform(query, connection="ch", target="ch.d.t")
    assert project.written() == 2
    assert server.types() == {"id": "UInt8", "code": "FixedString(2)", "pair": "Tuple(UInt8, String)"}
    assert server.rows("SELECT id, pair FROM d.t ORDER BY id") == [(1, [1, "a"]), (2, [2, "b"])]
    assert not [sql for sql in map(sql_of, proxy.requests) if sql.startswith("INSERT") and "FORMAT Native" in sql]

    server.execute("INSERT INTO d.source VALUES (1, 'c')")
    project.transform(query, connection="ch", target="ch.d.t", checks=[{"unique": ["id"]}])
    assert "unique" in project.failure()
    assert (len(server.contents()), sorted(server.tables())) == (2, ["source", "t"])


@on_both
def test_native_sql_makes_a_view_or_an_incremental_table(project, server, source):
    query = "SELECT id, lower(name) AS name FROM d.source"
    project.transform(query, "v", connection="ch", target="ch.d.v", materialize="view")
    project.transform(query, connection="ch", target="ch.d.t", materialize="incremental", cursor="id", key="id")
    project.run("run")
    server.execute("INSERT INTO d.source VALUES (3, 'C')")
    assert [project.written("t"), project.written("t")] == [1, 0]
    assert server.contents("v") == server.contents() == [*ROWS, (3, "c")]
    project.run("run", "v")
    assert server.tables() == {"source": "MergeTree", "t": "ReplacingMergeTree", "v": "View"}


def test_transforms_follow_each_other_through_the_server_and_have_lineage(project, server, source):
    project.transform("SELECT id, upper(name) AS loud FROM ch.d.source", "z", target="ch.d.t")
    project.transform("SELECT max(loud) AS last FROM ch.d.t", "a")
    project.run("check")
    project.run("run")
    assert project.rows("FROM a") == [("B",)]
    ends = {event["job"]["name"]: event for event in project.events()}
    namespace = f"clickhouse://{HOST}:{server.port}"
    assert names(ends["z"]["inputs"]) == [(namespace, "d.source")]
    assert names(ends["z"]["outputs"]) == names(ends["a"]["inputs"]) == [(namespace, "d.t")]
    [origin] = ends["z"]["outputs"][0]["facets"]["columnLineage"]["fields"]["loud"]["inputFields"]
    assert (origin["namespace"], origin["name"], origin["field"]) == (namespace, "d.source", "name")
    assert "ch.d.source.name" in project.run("lineage", "a.last", "--upstream").stdout

    project.configure(connections={"ch": server.connection(namespace="clickhouse://marts:9000")})
    project.run("run", "a")
    assert names(project.events()[-1]["inputs"]) == [("clickhouse://marts:9000", "d.t")]


@on_both
@pytest.mark.parametrize(
    ("reader", "writer"),
    [
        ('dbTable="source"', 'dbTable="t" fieldMap="$id:=n;$name:=word"'),
        ('sqlQuery="SELECT toUInt8(id), lower(name) FROM source"', 'sqlQuery="INSERT INTO t VALUES ($name, $id)"'),
    ],
    ids=["tables", "queries"],
)
def test_a_graph_reads_and_writes(project, server, source, reader, writer):
    server.create("word String, n Int32")
    server.execute(r"INSERT INTO d.source VALUES (3, '\'?\\')")
    url = f"jdbc:clickhouse://{HOST}:{server.port}/d"
    connection = f'<Connection id="db" type="JDBC" dbURL="{url}" user="etl" password="{PASSWORD}"/>'
    nodes = f"""<Node id="read" type="DATABASE_READER" dbConnection="db" {reader}/>
        <Node id="write" type="DATABASE_WRITER" dbConnection="db" {writer}/>"""
    project.write({"g.grf": graph(METADATA, nodes, "read:0 write:0 m", declarations=connection)})
    assert project.written("g.grf") == 3
    assert server.rows("SELECT n, word FROM d.t ORDER BY n") == [*ROWS, (3, "'?\\")]
    event, namespace = project.events()[-1], f"clickhouse://{HOST}:{server.port}"
    assert names(event["inputs"] + event["outputs"]) == [(namespace, "d.source"), (namespace, "d.t")]


def test_a_parameter_stays_text_in_a_query(project):
    nodes = """<Node id="read" type="DATABASE_READER" dbConnection="ch" sqlQuery="SELECT 1, '${NAME}'"/>
        <Node id="write" type="FLAT_FILE_WRITER" fileURL="out.txt"/>"""
    project.write({"g.grf": graph(METADATA, nodes, "read:0 write:0 m")})
    project.run("run", "g.grf", "-p", "NAME=a\\' OR 'b")
    assert (project.root / "out.txt").read_text() == "1,a\\' OR 'b\n"


def test_a_failed_phase_writes_no_rows(project, server, source):
    nodes = """<Node id="read" type="FLAT_FILE_READER" fileURL="in.txt"/>
        <Node id="write" type="DB_OUTPUT_TABLE" dbConnection="ch" dbTable="d.source"/>"""
    project.write({"g.grf": graph(METADATA, nodes, "read:0 write:0 m"), "in.txt": "3,c\n" * 20_000 + "x,d\n"})
    assert "in.txt" in project.failure("g.grf")
    assert (server.contents("source"), list(server.tables())) == (ROWS, ["source"])


def test_a_graph_looks_rows_up_and_executes_statements(project, server, source):
    script = "function transform() { $out[0].id = $in[1].id; $out[0].name = $in[0].name; return ALL; }"
    statements = "CREATE TABLE d.log (note String) ENGINE = Memory; INSERT INTO d.log VALUES ('a;b')"
    nodes = f"""<Node id="read" type="FLAT_FILE_READER" fileURL="in.txt"/>
        <Node id="join" type="DB_JOIN" dbConnection="ch" joinKey="name" metadata="m" leftOuterJoin="true"
              sqlQuery="SELECT id, name FROM d.source WHERE name = ?" transform="{script}"/>
        <Node id="write" type="FLAT_FILE_WRITER" fileURL="out.txt"/>
        <Node id="note" type="DB_EXECUTE" dbConnection="ch" sqlQuery="{statements}"/>"""
    text = graph(METADATA, nodes, "read:0 join:0 m", "join:0 write:0 m")
    project.write({"g.grf": text, "in.txt": "0,b\n0,it's\\\n0,a\n"})
    project.run("run", "g.grf")
    assert (project.root / "out.txt").read_text() == "2,b\n,it's\\\n1,a\n"
    assert server.contents("log") == [("a;b",)]
