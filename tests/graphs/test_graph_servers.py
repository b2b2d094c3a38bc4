"""`ftp://` and `sftp://` stand wherever a graph names a file."""

import gzip
import os
import socket
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import quote

import asyncssh
import pytest
from file_servers import HOST, PASSWORD, USER
from graph_project import MANY_NUMBERS, NUMBER, element, field, text_reader, text_writer, unzipped, zipped
from remote_project import names

COMMANDS = [
    ["run", "g"],
    ["run", "g", "--json"],
    ["check", "g"],
    ["check", "graphs"],
    ["explain", "g"],
    ["lineage", "--format", "json"],
    ["runs", "--format", "json"],
]


def all_traces(project, *commands: list[str]) -> str:
    """What the commands print, and all that the project keeps of them."""
    printed = project.all_output(*commands)
    kept = (path.read_text(errors="replace") for path in project.root.glob(".lineal/**/*") if path.is_file())
    return "\n".join([printed, *kept])


def test_a_file_is_read_and_written_on_the_server(project, server):
    server.put({"in box/отчёт #1.csv": MANY_NUMBERS, "out.csv": "old\n"})
    project.copy(text_reader(server.url("in box/отчёт #1.csv")), text_writer(server.url("~/out.csv")))
    assert server.files() == dict.fromkeys(["in box/отчёт #1.csv", "out.csv"], MANY_NUMBERS.encode())


def test_wildcards_match_files_in_the_order_of_their_names(project, server):
    strays = {"in/.hidden.csv": "x\n", "in/notes.txt": "x\n", "in/folder.csv/c.csv": "x\n"}
    server.put({"in/b.csv": "22\n", "in/a 1.csv": "1\n"} | strays)
    moment = datetime(2024, 2, 29, 12, 30, 15, tzinfo=UTC)
    for path in server.root.glob("in/*"):
        os.utime(path, (moment.timestamp(),) * 2)
    fields = NUMBER + field("name", auto_filling="source_name") + field("size", "long", auto_filling="source_size")
    fields += field("time", "date", format="yyyy-MM-dd HH:mm:ss", timeZone="UTC", auto_filling="source_timestamp")
    project.copy(text_reader(server.url("in/*.csv")), text_writer("out.csv"), fields)
    assert project.content("out.csv").decode().splitlines() == [
        f"1,{server.shown('in/a 1.csv')},2,2024-02-29 12:30:15",
        f"22,{server.shown('in/b.csv')},3,2024-02-29 12:30:15",
    ]


def test_what_is_missing_is_named(project, server):
    for path in ["none.csv", "*.csv", "nowhere/*.csv"]:
        assert server.shown(path) in project.read_fails(text_reader(server.url(path)))
    assert server.shown("nowhere/a.csv") in project.send_fails("1\n", text_writer(server.url("nowhere/a.csv")))


def test_folders_are_made_and_files_are_split_and_appended_to(project, server):
    project.send("1\n2\n3\n", text_writer(server.url("a/b/part$.csv"), recordsPerFile=2, makeDirs="true"))
    project.send("4\n", text_writer(server.url("a/b/part1.csv"), append="true"))
    project.send("5\n", text_writer(server.url("a/new.csv"), append="true"))
    assert server.files() == {"a/b/part0.csv": b"1\n2\n", "a/b/part1.csv": b"3\n4\n", "a/new.csv": b"5\n"}


def test_archives_lie_on_the_server(project, server):
    server.put({"a.zip": zipped({"a.csv": "1\n"}), "b.csv.gz": gzip.compress(b"2\n")})
    archive = f"zip:({server.url('a.zip')})"
    project.copy(text_reader(f"{archive}#a.csv;{server.url('b.csv.gz')}"), text_writer(f"{archive}#both.csv"))
    assert unzipped(server.files()["a.zip"]) == {"a.csv": b"1\n", "both.csv": b"1\n2\n"}


def test_a_failed_run_publishes_nothing(project, server):
    server.put({"old.csv": "old\n"})
    project.write({"good.csv": "1\n", "bad.csv": MANY_NUMBERS + "x\n"})
    project.graph(
        (text_reader("good.csv"), text_writer(server.url("new.csv"))),
        (text_reader("bad.csv"), text_writer(server.url("old.csv"))),
    )
    assert "bad.csv:200001" in project.fails("run", "g")
    assert server.files() == {"old.csv": b"old\n"}


def test_a_download_that_breaks_off_is_not_taken_for_the_whole_file(project, server):
    server.put({"in.csv": MANY_NUMBERS})
    server.fails_after = 100_000
    assert server.shown("in.csv") in project.read_fails(text_reader(server.url("in.csv"), dataPolicy="lenient"))


def test_an_upload_that_breaks_off_leaves_the_old_files_here_and_there(project, server):
    server.put({"out.csv": "old\n"})
    server.fails_after = 100_000
    project.write({"in.csv": MANY_NUMBERS, "out.csv": "old\n"})
    project.graph(*((text_reader("in.csv"), text_writer(url)) for url in ["out.csv", server.url("out.csv")]))
    assert server.shown("out.csv") in project.fails("run", "g")
    assert server.files() == {"out.csv": b"old\n"}
    assert project.content("out.csv") == b"old\n"


def test_a_folder_is_not_replaced_by_a_file(project, server):
    server.put({"out/kept.csv": "1\n"})
    assert server.shown("out") in project.send_fails("2\n", text_writer(server.url("out")))
    assert server.files() == {"out/kept.csv": b"1\n"}


def test_a_wrong_password_is_refused_and_not_shown(project, server):
    server.password = "another"
    project.graph((text_reader(server.url("in.csv")), text_writer("out.csv")))
    assert f"refuses the user `{USER}`" in project.fails("run", "g")
    assert PASSWORD not in all_traces(project, *COMMANDS)


def test_plans_lineage_and_history_name_the_files_without_the_password(project, server):
    server.put({"in.csv": "1\n"})
    project.graph((text_reader(server.url("in.csv")), text_writer(f"zip:({server.url('out.zip')})#out.csv")))
    for command in [["explain", "g"], ["lineage", "--format", "json"]]:
        printed = project.run(*command).stdout
        assert server.shown("in.csv") in printed
        assert server.shown("out.zip") in printed
    assert PASSWORD not in all_traces(project, *COMMANDS)
    assert project.events()[-1]["eventType"] == "COMPLETE"


def test_openlineage_has_the_server_for_the_namespace(project, server):
    server.put({"box/in.csv": "1\n"})
    project.copy(text_reader(server.url("box/in.csv")), text_writer(server.url("box/out.csv")))
    event, namespace = project.events()[-1], server.shown("").rstrip("/")
    found = [(space, name.lstrip("/")) for space, name in names(event["inputs"] + event["outputs"])]
    assert found == [(namespace, "box/in.csv"), (namespace, "box/out.csv")]


@pytest.mark.parametrize("password", ["Zq7x/Wv9k", "Zq7x;Wv9k", "Zq7x#Wv9k", "Zq7x@Wv9k", "Zq7x Wv9k"])
def test_a_password_with_a_sign_that_is_not_escaped_is_not_shown(project, ftp, password):
    project.graph((text_reader(ftp.url("none.csv", f"{USER}:{password}")), text_writer("out.csv")))
    traces = project.fails("run", "g") + all_traces(project, ["check", "graphs"], ["explain", "g"])
    assert "Zq7x" not in traces
    assert "Wv9k" not in traces


def test_a_password_is_escaped_as_in_any_url(project, server):
    server.password = "p/a;s#s?w%o@r:d ü"
    server.put({"in.csv": "1\n"})
    assert project.numbers(server.url("in.csv", f"{USER}:{quote(server.password, safe='')}")) == [1]


def test_a_password_comes_from_a_secure_parameter(project, ftp):
    ftp.put({"in.csv": "1\n"})
    parameter = element("GraphParameter", name="WORD", public="true", secure="true")
    copy = (text_reader(ftp.url("in.csv", f"{USER}:${{WORD}}")), text_writer("out.csv"))
    project.graph(copy, declarations=f"<GraphParameters>{parameter}</GraphParameters>")
    commands = ([command, "g", "-p", f"WORD={PASSWORD}"] for command in ["run", "explain"])
    assert PASSWORD not in all_traces(project, *commands, ["runs", "--format", "json"])
    assert project.content("out.csv") == b"1\n"


def test_a_line_break_in_a_password_never_reaches_the_server(project, ftp):
    assert "control character" in project.read_fails(text_reader(ftp.url("in.csv", f"{USER}:a%0D%0Ab")))
    assert ftp.offered_passwords == []


def test_without_a_user_ftp_is_anonymous(project, ftp):
    ftp.put({"in.csv": "1\n"})
    assert project.numbers(ftp.shown("in.csv")) == [1]
    assert ftp.shown("in.csv") in project.send_fails("2\n", text_writer(ftp.shown("in.csv")))
    assert ftp.files() == {"in.csv": b"1\n"}


def test_a_server_that_is_down_is_named(project, ftp):
    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        down = replace(ftp, port=deaf.getsockname()[1])
        message = project.read_fails(text_reader(down.url("in.csv")))
    assert down.shown("in.csv") in message
    assert "refused" in message


@pytest.mark.parametrize("kind", ["ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa"])
def test_the_first_host_key_is_remembered_and_another_gets_no_password(project, sftp, kind):
    sftp.put({"in.csv": "1\n"})
    sftp.show_host_keys(first := asyncssh.generate_private_key(kind))
    assert project.numbers(sftp.url("in.csv")) == [1]
    line = f"[{HOST}]:{sftp.port} ".encode() + first.export_public_key()
    assert project.content(".lineal/known_hosts") == line

    sftp.show_host_keys(asyncssh.generate_private_key("ssh-ed25519"))
    sftp.offered_passwords.clear()
    assert ".lineal/known_hosts" in project.read_fails(text_reader(sftp.url("in.csv")))
    assert sftp.offered_passwords == []
    assert project.content(".lineal/known_hosts") == line

    project.write({".lineal/known_hosts": ""})
    assert project.numbers(sftp.url("in.csv")) == [1]


def test_a_host_key_given_beforehand_is_found_among_the_several_of_the_server(project, sftp):
    sftp.put({"in.csv": "1\n"})
    keys = [asyncssh.generate_private_key(kind) for kind in ["ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa"]]
    sftp.show_host_keys(*keys)
    for key in keys:
        project.write({".lineal/known_hosts": f"[{HOST}]:{sftp.port} ".encode() + key.export_public_key()})
        assert project.numbers(sftp.url("in.csv")) == [1]


@pytest.mark.parametrize(("kind", "form"), [("ssh-ed25519", "openssh"), ("ssh-rsa", "pkcs1-pem")])
def test_without_a_password_the_keys_of_the_project_are_tried(project, sftp, kind, form):
    sftp.put({"in.csv": "1\n"})
    stranger, own = (asyncssh.generate_private_key(kind) for _ in range(2))
    sftp.user_keys.append(own)
    project.write({"ssh-keys/a.key": stranger.export_private_key(form), "ssh-keys/b.key": "no key"})
    project.write({"ssh-keys/own.txt": own.export_private_key(form)})
    assert "ssh-keys/*.key" in project.read_fails(text_reader(sftp.url("in.csv", USER)))
    project.write({"ssh-keys/own.key": own.export_private_key(form)})
    assert project.numbers(sftp.url("in.csv", USER)) == [1]
