"""`zip:(ARCHIVE)#ENTRY` and `gzip:(FILE)` stand wherever a graph names a file."""

import gzip
import zipfile

import pytest
from graph_project import MANY_NUMBERS, NUMBER, field, text_reader, text_writer, unzipped, zipped


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED], ids=["stored", "deflated"])
def test_an_entry_is_read_by_its_name(project, method):
    project.write({"a (1).zip": zipped({"other.csv": "x\n", "отчёт/май [2].csv": MANY_NUMBERS}, method)})
    project.copy(text_reader("zip:(a (1).zip)#отчёт/май [2].csv"), text_writer("out.csv"))
    assert project.content("out.csv") == MANY_NUMBERS.encode()


def test_without_a_name_the_first_file_is_read(project):
    project.write({"a.zip": zipped({"folder/": "", "folder/z.csv": "1\n", "a.csv": "2\n"})})
    assert project.numbers("zip:(a.zip)") == [1]


def test_wildcards_match_archives_and_entries_in_the_order_of_their_names(project):
    strays = {"notes.txt": "x\n", "deeper/c.csv": "x\n", "__MACOSX/._a.csv": "x\n", "._a.csv": "x\n"}
    project.write(
        {"2.zip": zipped({"a.csv": "n\n3\n"}), "1.zip": zipped({"b.csv": "n\n2\n", "a.csv": "n\n1\n"} | strays)}
    )
    fields = NUMBER + field("source", auto_filling="source_name")
    rows = project.read(text_reader("zip:(?.zip)#*.csv", skipSourceRows=1), fields)
    assert [(n, source.rpartition("/")[2]) for n, source in rows] == [
        (1, "1.zip#a.csv"),
        (2, "1.zip#b.csv"),
        (3, "2.zip#a.csv"),
    ]


def test_archives_and_gzip_nest(project):
    inner = zipped({"1.csv": "1\n", "2.csv.gz": gzip.compress(b"2\n"), "3.bin": gzip.compress(b"3\n")})
    project.write({"outer.zip": zipped({"inner.zip": inner}), "packed": gzip.compress(zipped({"4.csv": "4\n"}))})
    urls = [
        "zip:(zip:(outer.zip)#inner.zip)#1.csv",
        "zip:(zip:(outer.zip)#*.zip)#2.csv.gz",
        "gzip:(zip:(zip:(outer.zip)#inner.zip)#3.bin)",
        "zip:(gzip:(packed))#4.csv",
    ]
    assert project.numbers(";".join(urls)) == [1, 2, 3, 4]


def test_nesting_has_a_limit(project):
    assert "levels deep" in project.read_fails(text_reader("zip:(" * 50 + "a.zip" + ")#a.zip" * 50))


def test_a_missing_entry_and_a_bad_row_are_named_with_their_archive(project):
    project.write({"a.zip": zipped({"a.csv": "1\nx\n"})})
    assert "a.zip#b.csv" in project.read_fails(text_reader("zip:(a.zip)#b.csv"))
    assert "a.zip#a.csv:2" in project.read_fails(text_reader("zip:(a.zip)#a.csv"))


WHOLE = zipped({"a.csv": "1234567\n"}, zipfile.ZIP_STORED)
DAMAGED = {
    "no archive": b"1\n2\n",
    "cut off": WHOLE[:-30],
    "wrong checksum": WHOLE.replace(b"1234567", b"7654321"),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_archive_fails_even_a_lenient_reader(project, damage):
    project.write({"a.zip": DAMAGED[damage]})
    assert "a.zip" in project.read_fails(text_reader("zip:(a.zip)#a.csv", dataPolicy="lenient"))


def test_gzip_is_written_and_appended_to_and_refused_when_cut_off(project):
    project.send("1\n", text_writer("gzip:(out.bin)"))
    project.send("2\n", text_writer("gzip:(out.bin)", append="true"))
    assert gzip.decompress(project.content("out.bin")) == b"1\n2\n"
    assert project.numbers("gzip:(out.bin)") == [1, 2]
    project.write({"out.bin": project.content("out.bin")[:-4]})
    assert "out.bin" in project.read_fails(text_reader("gzip:(out.bin)"))


def test_a_new_archive_is_written(project):
    project.send(MANY_NUMBERS, text_writer("zip:(new/a.zip)#отчёт/a.csv", makeDirs="true"))
    assert unzipped(project.content("new/a.zip")) == {"отчёт/a.csv": MANY_NUMBERS.encode()}
    assert len(project.content("new/a.zip")) < len(MANY_NUMBERS) / 2


def test_an_entry_is_replaced_or_appended_to_and_the_others_stay(project):
    others = {"folder/": b"", "folder/ü.bin": bytes(range(256))}
    project.write({"a.zip": zipped({"a.csv": "old\n"} | others)})
    for text in ["1\n", "2\n"]:
        project.send(text, text_writer("zip:(a.zip)#a.csv", outputFieldNames="true", append=text == "2\n"))
    assert unzipped(project.content("a.zip")) == {"a.csv": b"n\n1\n2\n"} | others


def test_each_partition_gets_an_archive(project):
    writer = text_writer(
        "zip:(out/n#.zip)#rows.csv", partitionKey="n", partitionFileTag="keyNameFileTag", makeDirs=True
    )
    project.send("7\n8\n7\n", writer)
    assert {path.name: unzipped(path.read_bytes()) for path in project.root.glob("out/[!.]*")} == {
        "n7.zip": {"rows.csv": b"7\n7\n"},
        "n8.zip": {"rows.csv": b"8\n"},
    }


def test_a_failed_run_leaves_the_archive_as_it_was(project):
    project.write({"a.zip": WHOLE})
    assert "in.csv:2" in project.send_fails("1\nx\n", text_writer("zip:(a.zip)#a.csv"))
    assert project.content("a.zip") == WHOLE


def test_a_file_that_is_no_archive_is_not_overwritten(project):
    project.write({"a.zip": "precious"})
    assert "a.zip" in project.send_fails("1\n", text_writer("zip:(a.zip)#a.csv"))
    assert project.content("a.zip") == b"precious"


def test_a_writer_needs_one_archive_and_the_name_of_an_entry(project):
    assert "names no entry" in project.send_fails("1\n", text_writer("zip:(a.zip)"))
    assert "can only be read" in project.send_fails("1\n", text_writer("zip:(zip:(a.zip)#b.zip)#c.csv"))
    assert not (project.root / "a.zip").exists()


@pytest.mark.parametrize("is_remote", [False, True], ids=["on the disk", "on a server"])
def test_two_writers_of_one_archive_in_a_phase_are_refused(project, ftp, is_remote):
    archive = ftp.url("a.zip") if is_remote else ftp.root / "a.zip"
    project.write({"in.csv": "1\n"})
    project.graph(*((text_reader("in.csv"), text_writer(f"zip:({archive})#{name}")) for name in ["a.csv", "b.csv"]))
    assert "in one phase" in project.fails("run", "g")
    assert ftp.files() == {}
