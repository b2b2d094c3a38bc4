"""Each page's code blocks, run with the real binary. A block that no walk takes must be in `NOT_RUN`."""

import json
import re
import socket

import pexpect
import pytest
import yaml
from doc_pages import PAGES, REPOSITORY, Page, assert_shows, swap
from doc_reader import TIMEOUT, Reader, commands
from doc_setups import metadata, sample, scripted, through, write_flow, write_graph

BUILDS = "builds Lineal"
TESTS = "runs the tests"
CLUSTER = "fixed ports; tests/cluster starts the same parts on free ones"
NOT_RUN = {
    "README.md": {"test-it": TESTS},
    "benchmarks.md": {"benchmarks": BUILDS},
    "cluster.md": {"cluster": BUILDS, "starting-one": CLUSTER, "starting-one 2": CLUSTER},
    "embedding.md": {"embedding": BUILDS},
    "server.md": {"jdbc": "needs the JDBC driver"},
    "testing.md": dict.fromkeys(["testing", "scripts", "server", "the-page"], TESTS)
    | {"releases": "adds a release to the repository", "installing": BUILDS},
    "web.md": {"building": BUILDS},
}
WALKS = {}

RULES = {"name": "rules", "type": "dsl", "dsl": {"path": "r.tr"}, "destination": "write"}
SALES = ("city:string amount:long", "Brno;1\nBrno;2\nOslo;4\n")


def walks(name: str):
    return lambda walk: WALKS.setdefault(name, walk)


@pytest.fixture
def reader(tmp_path):
    # Bound but not listening, so it refuses, and nothing else can take it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield Reader(tmp_path.resolve(), closed.getsockname()[1])


@pytest.mark.parametrize("name", PAGES)
def test_examples(name, reader):
    page = Page(PAGES[name])
    if name in WALKS:
        WALKS[name](page, reader)
    assert page.blocks.keys() - page.taken == NOT_RUN.get(name, {}).keys(), "run each block, or say why not"


def other(name: str) -> Page:
    return Page(PAGES[name])


def refused(output: str) -> None:
    """An example that needs a server got as far as calling it."""
    assert "Connection refused" in output, output


@walks("README.md")
def readme(page, reader):
    install, demo, serve = page["run-it"].splitlines()
    assert install.startswith("cargo install")
    reader.sh(demo)
    with reader.serving(serve):
        (address,) = set(re.findall(r"<(http://127[^>]+)>", page.prose))
        assert "<html" in reader.sh(f"curl -sSL --fail {address}")
        assert "admin" in reader.sh(f'curl -sS --fail -H "X-API-Key: $LINEAL_KEY" {address}/api/session')

    assert reader.sh(page["run-it 2"]).endswith(page["run-it 3"])
    reader.append("data/orders.csv", "4,Cleo,15.00,2026-01-07 10:00:00\n")
    assert "orders: 1 row(s)" in reader.sh("lineal run")
    assert "raw_orders.total" in reader.sh(page.inline("lineal lineage"))
    assert "Cleo" in reader.sh("lineal", stdin="FROM revenue;")

    reader.folder = reader.repository
    reader.sh(page.inline("lineal run fixtures/shop"))
    assert reader.read(page.inline("fixtures/shop/out")) == reader.read("fixtures/shop/expected/revenue.csv")
    assert "144.60" in reader.sh(page.inline("lineal run fixtures/models"))
    # tests/api runs the trial of a flow.


@walks("access.md")
def access(page, reader):
    reader.init()
    printed = reader.sh(page["access"], stdin="a long enough password\n")
    assert re.search(r"lineal_\w{64}", printed)
    assert re.search(r"ann +\| analyst", printed)

    reader.append("lineal.yaml", page["files"])
    reader.write("../exports/a.csv", "n\n7\n")
    reader.write("../private/a.csv", "n\n7\n")
    new_key = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    reader.sh(f"""
        {new_key} -subj /CN=authority -keyout authority.key -out authority.pem
        {new_key} -subj /CN=server -keyout key.pem -out chain.pem -CA authority.pem -CAkey authority.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE""")
    serve, connect = page["tls"].splitlines()
    with reader.serving(re.sub(r"[\d.]+:\d+", "127.0.0.1:0", serve)):
        connect = swap(connect, "db.example.com", "127.0.0.1")
        assert "7" in reader.sh(connect, stdin="FROM '../exports/a.csv';")
        assert "allowed_folders" in reader.sh(connect, 1, stdin="FROM '../private/a.csv';")


@walks("command-line.md")
def command_line(page, reader):
    reader.console(page["run"])
    shown = json.loads(page["--json"])
    assert json.loads(reader.sh("rm -r .lineal; lineal run revenue --json 2> /dev/null")) == shown
    reader.console(page["explain"])
    assert "3 written" in reader.sh(page["memory-and-spilling"])

    graph = reader.read("graphs/revenue.grf")
    reader.write("graphs/revenue.grf", swap(graph, "revenue(d)", "revenu(d)"))
    assert_shows(page["check"], reader.sh("lineal check revenue", 1))

    xml = '<Node id="xml" type="XML_WRITER"/>\n'
    java = '<Node id="clean" type="REFORMAT" transformClass="com.shop.Clean"/>\n'
    rest = """<Node id="read" type="FLAT_FILE_READER" fileURL="in.txt"/>
        <Edge id="a" fromNode="read:0" toNode="clean:0" meta="m"/>
        <Edge id="b" fromNode="clean:0" toNode="xml:0" meta="m"/>"""
    declared = f"<Global>{metadata('m', 'n:long')}</Global>"
    reader.write("old/export.grf", f"<Graph>{declared}\n<Phase>\n{xml}{java}{rest}</Phase></Graph>")
    reader.write("old/feed.grf", f"<Graph>\n<Phase>\n{xml}</Phase></Graph>")
    reader.write("old/load.grf", graph)
    reader.console(page["a-folder-of-graphs"], 1)


@walks("connections.md")
def connections(page, reader):
    reader.environment["SHOP_PASSWORD"] = "a password"
    reader.write("lineal.yaml", swap(page["connections"], "erp:1521", reader.nowhere))
    reader.sh("for name in marts erp lake; do echo 'a secret' | lineal vault set $name; done")
    tried = reader.sh("lineal check --connections", 1)
    assert re.findall(r"`(\w+)`: .*Connection refused", tried) == ["lake", "marts", "shop"]
    assert "SQLDriverConnect" in tried
    for statement in page["connections 2"].splitlines():
        refused(reader.sql(statement, 1))
    reader.write("exports/orders-1.csv", "id,updated_at\n1,2026-01-05\n")
    for key in ("writing", "native-sql"):
        reader.write("transforms/t.sql", page[key])
        refused(reader.sh("lineal run t", 1))


@walks("embedding.md")
def embedding(page, reader):
    """`cargo test` runs them."""
    compiled = "".join((REPOSITORY / "tests/integration/manual.rs").read_text().split())
    first = swap(page["embedding 2"].partition("Result<()> {")[2], '"shop"', "shop")
    for code in (first, *(page[key] for key in ("querying", "running", "lineage", "serving", "the-runtime"))):
        assert "".join(code.split()) in compiled


@walks("flat-files.md")
def flat_files(page, reader):
    reader.write("in.txt", 'id;paid;amount;note\r\n1;05.01.2026 09:30;"1,200.50";N/A\r\n')
    node = '<Node id="q" type="SQL" query="SELECT amount, paid, note IS NULL AS empty FROM in0"/>'
    write_graph(reader, node, "unused:long", ["amount:decimal paid:date empty:boolean"], page["metadata"])
    reader.write("g.grf", swap(reader.read("g.grf"), 'meta="in"', 'meta="payment"'))
    reader.sh("lineal run g.grf")
    assert reader.read("out0.txt") == "1200.50;2026-01-05;true\n"

    reader.sh("cd fixtures/shop")
    reader.append("data/orders.csv", "110,1,2025-03-15,paid,two,1.00\n")
    assert page["bad-rows"] in reader.sh("lineal run revenue", 1)


@walks("flows.md")
def flows(page, reader):
    reader.sh("cd fixtures/flows")
    for block in (page["flows"], page["flows 2"]):
        reader.write(block.splitlines()[0].removeprefix("# "), block)
    trial, with_kafka = page["flows 3"].splitlines()
    assert '"invoice":"INV-1"' in reader.sh(trial)
    reader.sh(swap(with_kafka, "flow --config", "check"))

    (step,) = yaml.safe_load(page["sql-"])
    events = [{"id": total, "total": total, "customer": {"name": "Ada"}} for total in (50, 200)]
    assert sample(reader, step, *events) == [{"id": 200, "customer": "Ada", "gross": 240}]

    (step,) = yaml.safe_load(page["aggregation"])
    reader.write("flows/basket.tr", "OUT.last = IN.n")
    assert sample(reader, step, *({"customer": "Ada", "n": n} for n in range(1, 13))) == [{"last": 10}, {"last": 12}]

    reader.write("flows/r.tr", page.inline("OUT.name = "))
    write_flow(reader, RULES | yaml.safe_load(page["database"]))
    reader.sh("echo 'a secret' | lineal vault set SHOP; lineal check flows/f.yaml")


@walks("rules.md")
def rules(page, reader):
    reader.write("flows/r.tr", page["rules"])
    order = {"id": 7, "total": 120, "items": [{"sku": "nut", "price": 40, "count": 3}]}
    assert sample(reader, RULES, {"order": order, "customer": {"name": "Ada"}}) == [
        {"id": 7, "label": "Ada #7", "tier": "gold", "lines": [{"sku": "nut", "cost": 120}]}
    ]
    reader.write("flows/r.tr", page["groups"])
    step = RULES | {"type": "aggregation", "key": "IN.customer", "trigger": {"type": "count", "count": 2}}
    events = [{"customer": "Ada", "total": total} for total in (3, 4)]
    assert sample(reader, step, *events) == [{"customer": "Ada", "total": 7}]


@walks("graph-files.md")
def graph_files(page, reader):
    through(reader, page["free-text"], "city:string total:long", "Brno;3\n")
    assert reader.read("cities.txt") == "Cities\n- Brno: 3\n"

    node = swap(page["ftp-and-sftp"], "files.example.com", reader.nowhere)
    rest = '<Node id="end" type="TRASH"/><Edge id="e" fromNode="read:0" toNode="end:0" meta="m"/>'
    reader.write("g.grf", f"<Graph><Global>{metadata('m', 'n:long')}</Global><Phase>{node}{rest}</Phase></Graph>")
    reader.sh("echo 'a secret' | lineal vault set sftp; lineal check g.grf")


@walks("graph-nodes.md")
def graph_nodes(page, reader):
    totals = through(reader, page["aggregate"], *SALES, "city:string orders:long revenue:long")
    assert sorted(totals) == ["Brno;2;3", "Oslo;1;4"]
    node = scripted("NORMALIZER", "normalize", page["normalizer"])
    assert through(reader, node, "id:long tags:string", "1;a b\n2;\n", "id:long tag:string") == ["1;a", "1;b"]
    node = scripted("ROLLUP", "transform", page["rollup"], 'groupKeyFields="city" groupAccumulatorMetadataId="group"')
    totals = through(reader, node, *SALES, "city:string total:long", declared=metadata("group", "total:long"))
    assert totals == ["Brno;3", "Oslo;4"]
    assert through(reader, page["sql"], *SALES, "city:string revenue:long") == ["Brno;3", "Oslo;4"]


@walks("graphs.md")
def graphs(page, reader):
    reader.write("g.grf", page["graphs"])
    reader.write("orders.txt", "1;120.50\n2;80.00\n")
    reader.sh("lineal run g.grf")
    assert reader.read("large.txt") == "1;120.50\n"

    code = """function transform() {
        dictionary.total += 10;
        $out[0].text = [sequence(ids).next(), lookup(cities).get($in[0].zip).name, dictionary.total].join(" ");
        return ALL;
    }"""
    declared = metadata("city", "zip:long name:string") + page["sequences"] + page["lookup-tables"] + page["dictionary"]
    reader.write("data/cities.txt", "602;Brno\n")
    node = scripted("MAP", "transform", code)
    for expected in ("1 Brno 10", "2 Brno 10"):
        assert through(reader, node, "zip:long", "602\n", "text:string", declared=declared) == [expected]


@walks("scripts.md")
def scripts(page, reader):
    orders = ("id:long status:string quantity:integer price:decimal", "1;paid;2;10.00\n2;open;1;5.00\n")
    for key in ("scripts", "scripts 2"):
        node = scripted("MAP", "transform", page[key])
        assert through(reader, node, *orders, "label:string gross:decimal") == ["1: PAID;24.00"]

    node = scripted("MAP", "transform", page["errors"])
    amount, reason = through(reader, node, "text:string", "1.5\nmuch\n", "amount:decimal", "reason:string")
    assert (amount, "much" in reason) == ("1.50", True)
    place = re.compile(r":\d+:\d+")
    assert place.sub("", page["how-a-script-runs"]) in place.sub("", reader.sh("lineal explain g.grf"))


def write_daily(page: Page, reader: Reader) -> None:
    reader.init()
    reader.write("pipelines/daily.yaml", page["pipelines"])
    reader.write("transforms/large_orders.sql", page["pipelines 2"])


@walks("pipelines.md")
def pipelines(page, reader):
    write_daily(page, reader)
    # Steps that run at once end in any order.
    reader.console(page["pipelines 3"], any_order=True)
    reader.console(page["edges"])
    reader.sh(page.inline("lineal run daily"))
    assert reader.rows("SELECT id FROM large_orders ORDER BY id") == ["1", "2"]

    reader.write("transforms/monthly.sql", page["transforms-outside-a-pipeline"])
    reader.sh(page.inline("lineal run monthly"))
    reader.sql(page.inline("RUN TRANSFORM monthly"))
    assert reader.rows("SELECT count(*) FROM mart_2026_01") == ["3"]

    graph = swap(other("graphs.md")["graphs"], "large.txt", "${PERIOD}.txt")
    parameter = '<GraphParameter name="PERIOD" value="none" public="true"/>'
    reader.write("graphs/revenue.grf", swap(graph, "<GraphParameters>", f"<GraphParameters>{parameter}"))
    reader.write("orders.txt", "1;120.50\n")
    reader.write("pipelines/export.yaml", page["values-for-a-graph"])
    reader.sh("lineal run export")
    assert reader.read("2026-10.txt") == "1;120.50\n"

    reader.append("lineal.yaml", swap(page["notifications"], "mail.example.com:587", reader.nowhere))
    reader.sh("echo 'a secret' | lineal vault set smtp; echo http://localhost | lineal vault set webhook; lineal check")


@walks("schedules.md")
def schedules(page, reader):
    write_daily(other("pipelines.md"), reader)
    reader.append("pipelines/daily.yaml", page["schedules"])
    reader.write(
        "transforms/orders.sql", swap(reader.read("transforms/orders.sql"), "*/", "run_trigger: scheduled\n*/")
    )
    reader.console(page["schedules 2"])


@walks("http.md")
def http(page, reader):
    write_daily(other("pipelines.md"), reader)
    function, calls = page["http-api"].split("\n", 1)

    def replies(block: str, status: int = 0) -> list[str]:
        return [reader.sh(f"{function}\n{line} 2> /dev/null", status) for line in block.strip().splitlines()]

    with reader.serving("lineal serve --no-scheduler"):
        run, result = map(json.loads, replies(calls))
        assert (run["status"], len(result["rows"])) == ("success", 1)
        assert json.loads(replies(page["definitions"])[-1])["revision"] == 2
        started, events = replies(page["runs"])
        assert f"/runs/{json.loads(started)['run_id']}/" in page["runs"]
        assert "event: end" in events
        assert json.loads(*replies(page["history"]))["total"] == 0
        text = "steps:\n  list:\n    transform: customers\n    after: lod\n"
        (error,) = replies(f"api /pipelines/nightly -X PUT -d '{json.dumps({'revision': 2, 'text': text})}'", 22)
        assert json.loads(error) == json.loads(page["errors"])


@walks("lineage.md")
def lineage(page, reader):
    reader.init()
    reader.append("lineal.yaml", page["lineage"])
    reader.write("../.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
    for key in ("lineal-lineage", "from-sql", "impact"):
        reader.console(page[key])
    reader.console(page["changes-since-a-commit"], 1)

    # Only a terminal is asked.
    (prepare, _), (replace, shown) = commands(page["replace-a-source"])
    reader.sh(prepare)
    options = {"cwd": reader.folder, "env": reader.environment, "encoding": "utf-8", "timeout": TIMEOUT}
    with pexpect.spawn("bash", ["-c", replace], **options) as terminal:
        terminal.expect_exact("[y/N]")
        assert_shows(shown, terminal.before + terminal.after)

    reader.append("lineal.yaml", page["openlineage"])
    reader.sh("LINEAGE_TOKEN=token lineal run orders")
    events = [json.loads(line) for line in reader.read("logs/lineage.jsonl").splitlines()]
    assert [(own["eventType"], own["job"]["namespace"]) for own in events] == [("START", "shop"), ("COMPLETE", "shop")]


@walks("models.md")
def models(page, reader):
    assert page["models"] in reader.read("fixtures/models/models/sales/model.yaml")
    assert page["hooks"] in reader.read("fixtures/models/models/revenue/script.py")
    reader.console(page["models 2"])
    assert reader.sh(page["running"]).count("144.60") == 2
    reader.console(page["hooks 2"])


@walks("relationships.md")
def relationships(page, reader):
    reader.write("lineal.yaml", page["relationships"])
    reader.sql("CREATE TABLE orders (id INT, customer_id INT); CREATE TABLE order_items (order_id INT)")
    with reader.serving("lineal serve"):
        schema = json.loads(reader.sh('curl -sS --fail -H "X-API-Key: $LINEAL_KEY" http://127.0.0.1:8470/api/schema'))
    assert "order_items.order_id" in [own["id"] for own in schema["relationships"]]


@walks("server.md")
def server(page, reader):
    reader.init()
    reader.sh("lineal run")
    ((command, shown),) = commands(page["server"])
    with reader.serving(command) as printed:
        assert_shows(re.sub(r"lineal_\S+", reader.environment["LINEAL_KEY"], reader.local(shown)), printed)
        for key in ("python-with-lineal", "python-with-adbc", "python-with-pyarrowflight"):
            assert "162.75" in reader.python(page[key])
        assert reader.rows("SELECT city FROM cities ORDER BY city") == ["Brno", "Lima", "Oslo"]
        printed = reader.sh(page["the-shell"], stdin="SELECT 6 * 7 AS answer;")
        assert "42" in printed and "Ada,2,162.75" in printed


@walks("sql.md")
def sql(page, reader):
    assert re.search(r"cancelled +\| +426.00", reader.sh(page["sql"]))

    reader.write("data/2025-01.csv", "city\nBrno\n")
    reader.write("a.dat", "zip;share\n602;1,5\n")
    reader.write("b.dat", "zip;share\n100;2,5\n")
    assert sorted(reader.sql(page["files-as-tables"]).split()) == ["100,2.5", "602,1.5", "Brno", "city", "zip,share"]

    reader.write("lineal.yaml", page["files-as-tables 2"])
    reader.write("data/orders-1.dat", "status,placed\npaid,01/02/2025\nopen,03/02/2025\n")
    reader.sql(page["copy"])
    assert reader.rows("FROM 'out/paid.parquet'") == ["paid,2025-02-01"]
    assert reader.read("out/orders.dat") == "paid;2025-02-01\nopen;2025-02-03\n"


@walks("storage-and-vault.md")
def storage_and_vault(page, reader):
    reader.sh("cd fixtures/models")
    reader.write("models/sales/script.py", page["storage"])
    reader.sh("lineal run sales; lineal run sales")
    assert reader.rows("SELECT count(*) FROM storage.sales.history") == ["10"]
    reader.console(page["commands"])
    reader.sql(page["from-sql"])
    assert reader.rows("SELECT id FROM storage.revenue.large ORDER BY id") == ["1", "5"]
    reader.console(page["vault"], stdin="a secret\n")


@walks("tables.md")
def tables(page, reader):
    reader.sql(page["stored-tables"])
    assert reader.rows("FROM stock VERSION AS OF 3 ORDER BY sku") == ["bolt,40", "nut,20", "pin,8"]
    assert reader.rows("FROM stock ORDER BY sku") == ["bolt,40", "nut,15"]


@walks("testing.md")
def golden_case(page, reader):
    (case,) = yaml.safe_load(page["golden-cases"])
    for run in case["runs"]:
        for name, text in (case["files"] | run.get("files", {})).items():
            reader.write(name, text)
        printed = reader.sh("lineal run g.grf", run.get("exit", 0))
        assert [text for text in run.get("says", []) if text not in printed] == []
        assert {name: reader.read(name) for name in run["written"]} == run["written"]


@walks("transforms.md")
def transforms(page, reader):
    reader.init()
    assert page["transforms"] == reader.read("transforms/orders.sql")
    reader.sh(page["running"])
    reader.console(page["verify"], 1)
    reader.sql(page["from-sql"])
    assert reader.rows("SELECT id FROM large") == ["1"]

    reader.sql("CREATE TABLE customers AS SELECT DISTINCT customer AS name FROM orders")
    reader.write("transforms/orders.sql", f"/* lineal\n{page['checks']}*/\nFROM raw_orders")
    reader.sh("lineal run orders")
    reader.append("data/orders.csv", "4,Cleo,-1.00,2026-01-07 10:00:00\n")
    printed = reader.sh("lineal run orders", 1)
    assert re.findall(r"the check (\w+)", printed) == ["accepted_values", "references", "sql"]
