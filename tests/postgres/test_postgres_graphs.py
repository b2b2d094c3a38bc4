"""The database nodes of graphs, under both their names."""

from datetime import UTC, datetime
from decimal import Decimal
from xml.sax.saxutils import quoteattr

import pytest
from postgres_cluster import PASSWORD, SECRET
from postgres_project import BOLT, NUT, ORDERS, PIN, says

METADATA = """
<Metadata id="part"><Field name="n" type="long"/><Field name="name" type="string"/></Metadata>
<Metadata id="typed">
  <Field name="total" type="decimal" length="6" scale="2"/><Field name="x" type="number"/>
  <Field name="ok" type="boolean"/><Field name="day" type="date"/>
  <Field name="at" type="date" format="yyyy-MM-dd HH:mm:ss.SSS"/>
</Metadata>
"""
AWKWARD = "it's \\ ? $n'); --"


def element(tag: str, **attributes: str) -> str:
    return f"<{tag} {' '.join(f'{name}={quoteattr(value)}' for name, value in attributes.items())}/>"


def node(name: str, kind: str, **attributes: str) -> str:
    return element("Node", id=name, type=kind, **{"dbConnection": "shop"} | attributes)


def edge(source: str, target: str, metadata: str = "part", port: int = 0) -> str:
    return element("Edge", id=f"to_{target}", fromNode=f"{source}:{port}", toNode=f"{target}:0", metadata=metadata)


def from_file(target: str, metadata: str = "part") -> str:
    return element("Node", id="file", type="FLAT_FILE_READER", fileURL="in.txt") + edge("file", target, metadata)


def to_file(source: str, name: str = "out", metadata: str = "part", port: int = 0) -> str:
    return element("Node", id=name, type="FLAT_FILE_WRITER", fileURL=f"{name}.txt") + edge(source, name, metadata, port)


def graph(project, *phases: str, connection: str = "") -> None:
    body = "".join(f'<Phase number="{number}">{phase}</Phase>\n' for number, phase in enumerate(phases))
    project.write({"graphs/g.grf": f"<Graph>\n<Global>{METADATA}{connection}\n</Global>\n{body}</Graph>"})


def output(project, name: str = "out") -> str:
    return (project.root / f"{name}.txt").read_text()


def test_readers_and_connection_elements(project, db):
    db.run(f"{ORDERS} CREATE TABLE parts AS SELECT id, item FROM orders")
    url, query = f"jdbc:postgresql://127.0.0.1:{db.cluster.port}/{db.name}", "SELECT id, item::varchar FROM orders"
    project.write(
        {
            "query.sql": f"{query};\n",
            "conn/shop.cfg": f"# A comment\ndbURL={url.replace(':', chr(92) + ':')}\nuser=etl\npassword={PASSWORD}\n",
        }
    )
    connections = [
        element("Connection", id="inline", type="JDBC", database="POSTGRE", dbURL=url, user="etl", password=PASSWORD),
        element("Connection", id="filed", type="JDBC", dbConfig="conn/shop.cfg"),
        element("Connection", id="named", name="shop"),
    ]
    readers = {
        "a": node("a", "DATABASE_READER", dbConnection="inline", sqlQuery=query),
        "b": node("b", "DB_INPUT_TABLE", dbConnection="filed", url="query.sql"),
        "c": node("c", "DATABASE_READER", dbConnection="named", dbTable="parts"),
        "d": node("d", "DB_INPUT_TABLE", dbTable="public.parts"),
    }
    graph(
        project,
        "".join(text + to_file(name, f"out_{name}") for name, text in readers.items()),
        connection="".join(connections),
    )
    project.run("run", "g")
    assert [output(project, f"out_{name}") for name in readers] == ["1,bolt\n2,nut\n"] * 4
    project.run("explain", "g")
    project.run("lineage", "--format", "json")
    assert project.keeps_the_secret()


def test_field_types_both_ways(project, db):
    db.run("CREATE TABLE t (total numeric, x float8, ok boolean, day date, at timestamptz)")
    text = "-19.90,0.5,true,2026-01-02,2026-01-02 03:04:05.678\n,,,,\n"
    project.write({"in.txt": text})
    write = node("write", "DATABASE_WRITER", dbTable="t") + from_file("write", "typed")
    graph(project, write, node("read", "DATABASE_READER", dbTable="t") + to_file("read", metadata="typed"))
    project.run("run", "g")
    at = datetime(2026, 1, 2, 3, 4, 5, 678000, UTC)
    assert db.rows("TABLE t") == [(Decimal("-19.9"), 0.5, True, at.date(), at), (None,) * 5]
    assert output(project) == text


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("DATABASE_WRITER", {"dbTable": "t", "batchMode": "true", "batchSize": "1", "commit": "1"}),
        ("POSTGRESQL_DATA_WRITER", {"table": "public.t"}),
        ("DB_OUTPUT_TABLE", {"dbTable": "t", "dbFields": "item;id", "cloverFields": "name;n"}),
        ("DB_OUTPUT_TABLE", {"dbTable": "t", "fieldMap": "$name:=item;$n:=id"}),
        ("DATABASE_WRITER", {"sqlQuery": "INSERT INTO t SELECT ?, ? WHERE '?' <> '$n'"}),
        ("DB_OUTPUT_TABLE", {"sqlQuery": "INSERT INTO t (item, id) VALUES ($name, $n)"}),
    ],
)
def test_writers(project, db, kind, attributes):
    db.run("CREATE TABLE t (id int PRIMARY KEY, item text); INSERT INTO t VALUES (1, 'bolt')")
    project.write({"in.txt": f"2,{AWKWARD}\n3,\n"})
    graph(project, node("write", kind, **attributes) + from_file("write"))
    project.run("run", "g")
    project.write({"in.txt": "4,new\n1,clash\n"})
    assert says(project.fails("run", "g"), "duplicate key")
    assert db.rows("TABLE t ORDER BY id") == [BOLT, (2, AWKWARD), (3, None)]


@pytest.mark.parametrize(("kind", "outer"), [("DB_JOIN", False), ("DBJOIN", True)])
def test_joins(project, db, kind, outer):
    db.connection.execute("CREATE TABLE t (id int, item text)")
    db.connection.execute("INSERT INTO t VALUES (1, 'bolt'), (2, %s), (3, 'bolt')", [AWKWARD])
    project.write({"in.txt": f"10,{AWKWARD}\n20,none\n30,bolt\n40,\n50,{AWKWARD}\n"})
    join = node(
        "join",
        kind,
        sqlQuery="SELECT id, item FROM t WHERE item = ? ORDER BY id",
        joinKey="name",
        metadata="part",
        leftOuterJoin=str(outer).lower(),
        transform="//#CTL2\nfunction integer transform() { $out.0.n = $in.0.n + nvl($in.1.n, 0); return ALL; }",
    )
    graph(project, join + from_file("join") + to_file("join") + to_file("join", "rest", port=1))
    project.run("run", "g")
    expected = ("12,\n20,\n31,\n33,\n40,\n52,\n", "") if outer else ("12,\n31,\n33,\n52,\n", "20,none\n40,\n")
    assert (output(project), output(project, "rest")) == expected


def test_statements_run_in_their_phases(project, db):
    project.write(
        {"in.txt": "1,bolt\n", "last.sql": "INSERT INTO t VALUES (3, 'pin')@@\nDELETE FROM t WHERE id = 0@@\n"}
    )
    script = """CREATE TABLE t (id int, item text); -- a comment; with a semicolon
        INSERT INTO t VALUES (0, 'a;b');
        DO $$ BEGIN INSERT INTO t VALUES (2, 'nut'); END $$;"""
    graph(
        project,
        node("make", "DB_EXECUTE", sqlQuery=script),
        node("write", "DATABASE_WRITER", dbTable="t") + from_file("write"),
        node("last", "DB_EXECUTE", url="last.sql", sqlStatementDelimiter="@@"),
        node("read", "DATABASE_READER", sqlQuery="SELECT * FROM t ORDER BY id") + to_file("read"),
    )
    project.run("check", "g")
    assert not db.exists("t")
    project.run("run", "g")
    assert db.rows("TABLE t ORDER BY id") == [BOLT, NUT, PIN]
    assert output(project) == "1,bolt\n2,nut\n3,pin\n"


def test_a_phase_is_one_transaction(project, db):
    db.run(f"{ORDERS} CREATE TABLE t (id int, item text)")
    project.write({"in.txt": "1,bolt\n"})
    graph(
        project,
        node("write", "DATABASE_WRITER", dbTable="t")
        + from_file("write")
        + node("read", "DATABASE_READER", dbTable="t")
        + to_file("read")
        + node("break", "DB_EXECUTE", sqlQuery="DELETE FROM orders; SELECT 1 / 0"),
    )
    assert says(project.fails("run", "g"), "division by zero")
    assert db.rows("SELECT (SELECT count(*) FROM t), count(*) FROM orders") == [(0, 2)]
    assert not (project.root / "out.txt").exists()


def test_a_parameter_stays_text_in_a_query(project, db):
    db.run(f"ALTER DATABASE {db.name} SET standard_conforming_strings = off")
    graph(project, node("read", "DATABASE_READER", sqlQuery="SELECT 1, '${NAME}'") + to_file("read"))
    project.run("run", "g", "-p", "NAME=a\\' OR 'b")
    assert output(project) == "1,a\\' OR 'b\n"


@pytest.mark.parametrize(
    ("phase", "word"),
    [
        (node("read", "DATABASE_READER", sqlQuery="SELECT 1") + to_file("read"), "column"),
        (node("read", "DATABASE_READER", sqlQuery="SELECT 1e30::numeric(31), 'a'") + to_file("read"), "`n`"),
        (node("read", "DATABASE_READER", dbTable="t", dbConnection="shpo") + to_file("read"), "shpo"),
        (node("write", "DATABASE_WRITER", dbTable="absent") + from_file("write"), "absent"),
    ],
    ids=["too few columns", "too large a value", "no connection", "no table"],
)
def test_mistakes(project, db, phase, word):
    project.write({"in.txt": "1,bolt\n"})
    graph(project, phase)
    assert says(project.fails("run", "g"), word)
    assert not db.exists("absent")


@pytest.mark.parametrize(
    ("attributes", "word"),
    [
        ('dbURL="URL" user="etl" password="SECRET"', "refused"),
        ('dbURL="URL?user=etl&amp;password=SECRET"', "refused"),
        ('dbURL="URL" usre="etl" password="SECRET"', "g.grf"),
        ('dbURL="URL" user="${NOBODY}" password="SECRET"', "NOBODY"),
        ('dbURL="URL" user=etl password="SECRET"', "g.grf"),
        ('dbURL="URL?user=etl&password=SECRET"', "g.grf"),
    ],
)
def test_a_mistake_beside_a_password_does_not_show_it(project, closed_port, attributes, word):
    attributes = attributes.replace("SECRET", SECRET).replace('"URL', f'"jdbc:postgresql://127.0.0.1:{closed_port}/db')
    reader = node("read", "DATABASE_READER", dbConnection="own", dbTable="t") + to_file("read")
    graph(project, reader, connection=f'<Connection id="own" {attributes}/>')
    assert says(project.fails("run", "g", "--json"), word)
    assert project.keeps_the_secret()


def test_lineage_passes_through_a_graph(project, db):
    db.run(f"{ORDERS} CREATE TABLE t (code bigint, label text)")
    read = node("read", "DATABASE_READER", sqlQuery="SELECT id, item FROM orders")
    graph(project, read + node("write", "DATABASE_WRITER", dbTable="t") + edge("read", "write"))
    columns = project.rows("SELECT output_table, output_column, source_table, source_column FROM lineal.column_lineage")
    assert set(columns) == {
        ("shop.public.t", "code", "shop.public.orders", "id"),
        ("shop.public.t", "label", "shop.public.orders", "item"),
    }
    project.run("run", "g")
    event = project.events()[-1]
    names = [dataset["name"] for dataset in event["inputs"] + event["outputs"]]
    assert names == [f"{db.name}.public.orders", f"{db.name}.public.t"]
