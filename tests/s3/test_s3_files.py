"""`s3://BUCKET/KEY` stands wherever a path does."""

import gzip
import io
import json
import random
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from minio_server import DENIED, is_write
from remote_project import graph, names

ROWS = [(1, 'Тверь, "x"'), (2, None)]
QUERY = """SELECT * FROM (VALUES (1, 'Тверь, "x"'), (2, NULL)) AS v (id, name)"""
CSV = 'id,name\n1,"Тверь, ""x"""\n2,\n'
RECORDS = [{"id": id, "name": name} for id, name in ROWS]
ODD_KEYS = ["a b/c d.csv", "100%.csv", "a%20b.csv", "a b.csv", "отчёт/ü.csv", "a+b=c&d#e.csv", "it's ~{x}^.csv"]


def parquet(table: pyarrow.Table, **options) -> bytes:
    pyarrow.parquet.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def parquet_records(content: bytes) -> list[dict]:
    return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pylist()


def sheet(content: bytes) -> bytes:
    return zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def text_graph(source: str, target: str, more: str = "") -> str:
    nodes = f"""<Node id="read" type="FLAT_FILE_READER" fileURL="{source}"/>
        <Node id="write" type="FLAT_FILE_WRITER" fileURL="{target}" {more}/>"""
    return graph({"m": "n:integer"}, nodes, "read:0 write:0 m")


def test_each_format_is_read(project, bucket):
    lines = "".join(json.dumps(record) + "\n" for record in RECORDS)
    project.sql(f"COPY ({QUERY}) TO 'local.xlsx'")
    objects = {
        "t.csv": CSV,
        "t.csv.gz": gzip.compress(CSV.encode()),
        "t.json": json.dumps(RECORDS),
        "t.jsonl": lines,
        "t.jsonl.gz": gzip.compress(lines.encode()),
        "t.parquet": parquet(pyarrow.Table.from_pylist(RECORDS)),
        "t.xlsx": (project.root / "local.xlsx").read_bytes(),
    }
    bucket.put(objects)
    found = project.sql(*(f"FROM '{bucket.url}/{key}' ORDER BY id" for key in objects))
    assert dict(zip(objects, found, strict=True)) == dict.fromkeys(objects, ROWS)


def test_each_format_is_written_as_on_the_disk(project, bucket):
    readers = {"t.csv": bytes, "t.csv.gz": gzip.decompress, "t.json": bytes, "t.jsonl": bytes}
    readers |= {"t.parquet": parquet_records, "t.xlsx": sheet}
    project.sql(*(f"COPY ({QUERY}) TO '{place}out/{key}'" for key in readers for place in ("", f"{bucket.url}/")))
    assert bucket.listing() == sorted(f"out/{key}" for key in readers)
    for key, read in readers.items():
        assert read(bucket.get(f"out/{key}")) == read((project.root / "out" / key).read_bytes()), key
    assert (bucket.get("out/t.csv").decode(), parquet_records(bucket.get("out/t.parquet"))) == (CSV, RECORDS)
    assert not [*project.temporary.iterdir(), *project.root.glob("s3*")]


def test_options_and_lists_of_files(project, bucket):
    bucket.put({"a.dat": "n;city\n1,5;Тверь\n".encode("cp1251")})
    project.write({"b.dat": "n;city\n2,5;Омск\n".encode("cp1251")})
    files = f"['{bucket.url}/a.dat', 'b.dat']"
    query = f"FROM read_csv({files}, delimiter => ';', decimal => ',', charset => 'windows-1251') ORDER BY n"
    assert project.sql(query) == [[(1.5, "Тверь"), (2.5, "Омск")]]


def test_wildcards_match_as_on_the_disk(project, bucket):
    keys = ["in/a1.csv", "in/a2.csv", "in/a22.csv", "in/b1.csv", "in/a1.txt", "in/deep/a3.csv", "in2/a4.csv", "a5.csv"]
    files = {key: f"n\n{number}\n" for number, key in enumerate(keys)}
    # Consoles make such an object to stand for a folder.
    bucket.put(files | {"in/empty/": ""})
    project.write({f"disk/{key}": text for key, text in files.items()})
    matches = {
        "in/*.csv": [0, 1, 2, 3],
        "in/a?.csv": [0, 1],
        "in/[ab]1.csv": [0, 3],
        "in*/a*.csv": [0, 1, 2, 6],
        "in/*/*.csv": [5],
        "*.csv": [7],
    }
    for place in ("disk", bucket.url):
        found = project.sql(*(f"FROM '{place}/{pattern}' ORDER BY n" for pattern in matches))
        assert {pattern: [n for (n,) in rows] for pattern, rows in zip(matches, found, strict=True)} == matches


def test_parquet_files_under_a_wildcard_match_by_name(project, bucket):
    tables = [{"a": [1], "b": ["x"]}, {"b": ["y"], "a": [2]}]
    bucket.put({f"{number}.parquet": parquet(pyarrow.table(table)) for number, table in enumerate(tables)})
    assert project.sql(f"SELECT a, b FROM '{bucket.url}/*.parquet' ORDER BY a") == [[(1, "x"), (2, "y")]]


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_odd_keys_are_taken_to_the_letter(project, bucket, ending):
    keys = [key.replace(".csv", ending) for key in ODD_KEYS]
    urls = [f"{bucket.url}/{key}".replace("'", "''") for key in keys]
    project.sql(*(f"COPY (SELECT {number} AS n) TO '{url}'" for number, url in enumerate(urls)))
    assert bucket.listing() == sorted(keys)
    *each, top, nested = project.sql(
        *(f"FROM '{url}'" for url in urls),
        f"FROM '{bucket.url}/*{ending}' ORDER BY n",
        f"FROM '{bucket.url}/отчёт/*{ending}' UNION ALL FROM '{bucket.url}/a b/c *{ending}' ORDER BY n",
    )
    assert each == [[(number,)] for number in range(len(keys))]
    assert (top, nested) == ([(1,), (2,), (3,), (5,), (6,)], [(0,), (4,)])


def test_a_session_sees_new_and_replaced_objects(project, bucket):
    statements = []
    for key, value in [("a", 1), ("b", 2), ("a", 5)]:
        statements.append(f"COPY (SELECT {value} AS n) TO '{bucket.url}/{key}.parquet'")
        statements.append(f"SELECT sum(n) FROM '{bucket.url}/*.parquet'")
    assert project.sql(*statements) == [[(1,)], [(3,)], [(7,)]]


def test_a_source_feeds_an_incremental_transform_and_has_lineage(project, bucket):
    source = {"path": f"{bucket.url}/in/*.dat", "format": "csv"}
    project.configure(connections={"lake": bucket.connection()}, sources={"raw": source})
    project.transform("SELECT id, ts FROM raw", materialize="incremental", cursor="ts")
    bucket.put({"in/1.dat": "id,ts\n1,1\n2,2\n"})
    project.run("check")
    assert [project.written(), project.written()] == [2, 0]
    bucket.put({"in/2.dat": "id,ts\n3,3\n"})
    assert project.written() == 1
    assert project.rows("FROM t ORDER BY id") == [(1, 1), (2, 2), (3, 3)]
    event = project.events()[-1]
    assert names(event["inputs"]) == [(bucket.url, "in/*.dat")]
    [origin] = event["outputs"][0]["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
    assert (origin["namespace"], origin["name"], origin["field"]) == (bucket.url, "in/*.dat", "id")


def test_a_model_reads_an_object(project, bucket):
    bucket.put({"t.csv": CSV})
    project.model(f"objects: [{{model_name: o, type: file, file: '{bucket.url}/t.csv'}}]")
    project.run("run", "m")
    assert project.rows("FROM m ORDER BY id") == ROWS


def test_graphs_read_and_write_text_and_parquet(project, bucket):
    bucket.put({"in/1.txt": "1\n2\n", "in/2.txt.gz": gzip.compress(b"3\n")})
    nodes = f"""<Node id="read" type="FLAT_FILE_READER" fileURL="{bucket.url}/in/*"/>
        <Node id="write" type="PARQUET_WRITER" fileURL="{bucket.url}/mid/n.parquet" makeDirs="true"/>"""
    project.write({"graphs/first.grf": graph({"m": "n:integer"}, nodes, "read:0 write:0 m")})
    second = text_graph(f"{bucket.url}/mid/n.parquet", f"{bucket.url}/out put.txt.gz")
    project.write({"graphs/second.grf": second.replace("FLAT_FILE_READER", "PARQUET_READER")})
    assert [project.written("first"), project.written("second")] == [3, 3]
    assert gzip.decompress(bucket.get("out put.txt.gz")) == b"1\n2\n3\n"
    event = project.events()[-1]
    assert names(event["inputs"] + event["outputs"]) == [(bucket.url, "mid/n.parquet"), (bucket.url, "out put.txt.gz")]
    # The object that one graph writes and the other reads is one node.
    assert "out put.txt.gz" in project.run("lineage", "graphs/first.grf", "--downstream").stdout


def test_appending_is_refused(project, bucket):
    bucket.put({"out.txt": "0\n"})
    project.write({"in.txt": "1\n", "g.grf": text_graph("in.txt", f"{bucket.url}/out.txt", 'append="true"')})
    assert "append" in project.fails("run", "g.grf").lower()
    assert bucket.get("out.txt") == b"0\n"


def test_a_failed_query_or_phase_leaves_the_old_object(project, bucket):
    bucket.put({"in.txt": "1\nx\n", "out.csv": "old"})
    project.write({"g.grf": text_graph(f"{bucket.url}/in.txt", f"{bucket.url}/out.csv")})
    assert f"{bucket.url}/in.txt:2" in project.fails("run", "g.grf")
    assert "zero" in project.refuses(f"COPY (SELECT 1 / (value - 30000) FROM range(40000)) TO '{bucket.url}/out.csv'")
    assert (bucket.listing(), bucket.get("out.csv")) == (["in.txt", "out.csv"], b"old")
    assert not list(project.temporary.iterdir())


def test_a_refused_upload_fails_and_leaves_the_old_object(project, bucket, proxy):
    bucket.put({"out.csv": "old"})
    project.write({"in.txt": "1\n", "g.grf": text_graph("in.txt", f"{bucket.url}/out.csv")})
    proxy.answer = lambda request: DENIED if is_write(request) else proxy.forward(request)
    assert "out.csv" in project.refuses(f"COPY (SELECT 1) TO '{bucket.url}/out.csv'")
    assert "out.csv" in project.failure("g.grf")
    assert bucket.get("out.csv") == b"old"
    assert not list(project.temporary.iterdir())


def test_a_broken_download_is_not_taken_for_the_end_of_the_file(project, bucket, proxy):
    def halve(request):
        reply = proxy.forward(request)
        return type(reply)(reply.status, reply.body[: len(reply.body) // 4 * 2], reply.headers)

    bucket.put({"in.txt": "1\n" * 1000})
    project.write({"g.grf": text_graph(f"{bucket.url}/in.txt", "out.txt")})
    broken = proxy.once(lambda request: request.method == "GET" and request.target.endswith("in.txt"), halve)
    # It may fetch the rest, or fail.
    if project.run("run", "g.grf", status=None).returncode == 0:
        assert (project.root / "out.txt").read_text() == "1\n" * 1000
    assert broken.is_set()


def test_a_large_file_travels_whole_or_not_at_all(project, bucket, proxy):
    chance = random.Random(1)
    text = "n,text\n" + "".join(f"{n},x{chance.randbytes(2000).hex()}\n" for n in range(5500))
    assert len(text) > 20 * 2**20
    bucket.put({"in.csv": text, "out.csv": "old"})
    copy = f"COPY (FROM read_csv('{bucket.url}/in.csv', sample_rows => 200) ORDER BY n) TO '{bucket.url}/out.csv'"

    refused = proxy.once(lambda request: request.parameters.get("partNumber") == "2", lambda _: DENIED)
    assert "out.csv" in project.refuses(copy)
    assert (refused.is_set(), bucket.get("out.csv"), bucket.unfinished_uploads("out.csv")) == (True, b"old", [])

    project.sql(copy)
    is_same = bucket.get("out.csv").decode() == text
    assert is_same


def test_parquet_is_read_by_ranges(project, bucket, proxy):
    def measure(request):
        reply = proxy.forward(request)
        sizes.append(len(reply.body))
        return reply

    chance, sizes, proxy.answer = random.Random(1), [], measure
    content = parquet(pyarrow.table({"n": range(2000), "blob": [chance.randbytes(5000) for _ in range(2000)]}))
    bucket.put({"t.parquet": content})
    assert project.sql(f"SELECT sum(n) FROM '{bucket.url}/t.parquet'") == [[(sum(range(2000)),)]]
    assert sum(sizes) < len(content) / 3
