"""The vault: its scopes, its key, its prompt, and its uses outside scripts."""

import base64
import stat
from contextlib import closing

import pexpect
import pytest
from modelling import FILES, TIMEOUT, heed_ctrl_c

SECRET = "plum-jam-1987"
CIPHERTEXT = '<GraphParameter name="PASSWORD" value="enc#AAAA" secure="true"/>'


def write_graph(project, parameters="", nonce="", prefix="${PASSWORD}", source="in.txt"):
    """The graph puts the prefix before each line."""
    nonce = nonce and f'scopeNonce="{nonce}"'
    graph = f"""<Graph>
  <Global>
    <Metadata id="m"><Field name="line" type="string"/></Metadata>
    <GraphParameters {nonce}>{parameters}</GraphParameters>
  </Global>
  <Phase>
    <Node id="read" type="FLAT_FILE_READER" fileURL="{source}"/>
    <Node id="map" type="MAP">
      <Attr name="transform">function transform() {{ $out[0].line = "{prefix}" + $in[0].line; return ALL; }}</Attr>
    </Node>
    <Node id="write" type="FLAT_FILE_WRITER" fileURL="out.txt"/>
    <Edge id="e0" fromNode="read:0" toNode="map:0" meta="m"/>
    <Edge id="e1" fromNode="map:0" toNode="write:0" meta="m"/>
  </Phase>
</Graph>"""
    project.write({"graphs/g.grf": graph, "in.txt": "!\n"})


def written_by_graph(project, *flags):
    project.run("run", "g", *flags)
    return (project.root / "out.txt").read_text().removesuffix("!\n")


def names(project, *flags, **variables):
    return project.run("vault", "list", *flags, **variables).stdout.splitlines()


def get(project, name, **variables):
    return project.evaluate(f"return app.vault.get({name!r})", **variables)


def on_terminal(project, *arguments):
    program, *arguments = project.command(*arguments)
    options = {"env": project.environment(), "encoding": "utf-8", "timeout": TIMEOUT, "preexec_fn": heed_ctrl_c}
    return closing(pexpect.spawn(program, arguments, **options))


def test_a_script_gets_the_entries_of_its_model_and_then_of_the_project(project):
    project.model()
    project.model(name="other")
    project.secret("both", "of the project")
    project.secret("both", "replaced", "--model", "m")
    project.secret("both", "of the model", "--model", "m")
    project.secret("port", "5432")
    project.secret("theirs", "hidden", "--model", "other")
    project.secret("scoped", "hidden", "--scope", "m")
    body = "return [app.vault.get(name) for name in ['both', 'port', 'theirs', 'scoped', 'BOTH']]"
    assert project.evaluate(body) == ["of the model", "5432", None, None, None]
    assert (names(project), names(project, "--model", "m")) == (["both", "port"], ["both"])
    project.run("vault", "delete", "both", "--model", "m")
    assert get(project, "both") == "of the project"


def test_an_empty_vault_needs_no_key(project):
    assert (get(project, "anything"), names(project)) == (None, [])
    assert not project.key_file.exists()


def test_stdin_loses_one_line_break_and_nothing_else(project):
    typed = {"unix": "пароль\n", "windows": "pass word\r\n", "lines": " one\ntwo \n\n"}
    for name, text in typed.items():
        project.secret(name, text)
    assert project.evaluate(f"return [app.vault.get(name) for name in {list(typed)}]") == [
        "пароль",
        "pass word",
        " one\ntwo \n",
    ]


def test_a_value_is_not_taken_as_an_argument_or_for_an_unknown_model(project):
    project.run("vault", "set", "token", SECRET, status=2)
    assert "nothing" in project.fails("vault", "set", "token", "--model", "nothing", stdin=SECRET)
    assert names(project) == []


def test_the_prompt_does_not_echo(project):
    with on_terminal(project, "vault", "set", "token") as child:
        child.expect(r"token.*: ")
        child.waitnoecho()
        child.sendline(SECRET)
        assert SECRET not in child.read()
        assert child.wait() == 0
    assert get(project, "token") == SECRET


def test_ctrl_c_at_the_prompt_sets_nothing(project):
    with on_terminal(project, "vault", "set", "token") as child:
        child.expect(r"token.*: ")
        child.waitnoecho()
        child.send("half")
        child.sendintr()
        child.read()
        assert child.wait() != 0
    assert names(project) == []


def test_neither_a_value_nor_the_key_is_in_the_project(project):
    project.secret("token", SECRET)
    assert stat.S_IMODE(project.key_file.stat().st_mode) == 0o600
    stored = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    plain = SECRET.encode()
    for form in [plain, plain.hex().encode(), base64.b64encode(plain)[:16], project.key_file.read_bytes().strip()]:
        assert form not in stored


def test_a_wrong_key_fails_get_and_set_but_not_list_and_delete(project):
    project.secret("token", SECRET, LINEAL_VAULT_KEY="right")
    assert not project.key_file.exists()
    assert get(project, "token", LINEAL_VAULT_KEY="right") == SECRET
    for message in [
        project.fails("run", "m", LINEAL_VAULT_KEY="wrong"),
        project.fails("vault", "set", "other", stdin="x", LINEAL_VAULT_KEY="wrong"),
        project.fails("run", "m"),
        project.fails("vault", "set", "other", stdin="x"),
    ]:
        assert "LINEAL_VAULT_KEY" in message
    assert names(project) == ["token"]
    project.run("vault", "delete", "token")
    # The way out when a key is lost.
    project.secret("token", "entered again", LINEAL_VAULT_KEY="new")
    assert get(project, "token", LINEAL_VAULT_KEY="new") == "entered again"


def test_the_key_of_a_file_serves_in_the_environment_too(project, tmp_path):
    file = tmp_path / "elsewhere.key"
    project.secret("token", SECRET, LINEAL_VAULT_KEY_FILE=str(file))
    assert not project.key_file.exists()
    assert get(project, "token", LINEAL_VAULT_KEY=file.read_text().strip()) == SECRET


@pytest.mark.parametrize("mode", [0o640, 0o604], ids=oct)
def test_a_key_file_that_others_can_read_is_refused(project, mode):
    project.secret("token", SECRET)
    project.key_file.chmod(mode)
    message = project.fails("vault", "set", "other", stdin="x")
    assert "chmod 600" in message
    assert str(project.key_file) in message


def test_the_settings_take_a_reference(project):
    project.model()
    project.write({"lineal.yaml": FILES["lineal.yaml"] + "openlineage: {file: '${vault:log}.jsonl'}\n"})
    assert "lineal vault set log" in project.run("run", "m", status=None).stderr
    project.secret("log", "events")
    project.run("run", "m")
    assert [event["eventType"] for event in project.events()] == ["START", "COMPLETE"]


@pytest.mark.parametrize(
    "graph",
    [
        {"prefix": "${vault:token}"},
        {"parameters": '<GraphParameter name="PASSWORD" value="${vault:token}"/>'},
        {"parameters": CIPHERTEXT.replace("enc#AAAA", "${vault:token}")},
    ],
    ids=["in a script", "in a parameter", "in a secure parameter"],
)
def test_a_graph_takes_a_reference_as_plain_text(project, graph):
    write_graph(project, **graph)
    assert "lineal vault set token" in project.fails("run", "g")
    value = 'plum" + "${HOME}\\jam'
    project.secret("token", value)
    assert written_by_graph(project) == value
    assert "plum" not in project.run("explain", "g").stdout


def test_a_secure_parameter_comes_from_the_caller_then_its_scope_then_the_project(project):
    write_graph(project, CIPHERTEXT, nonce="n0nce")
    project.secret("PASSWORD", "of another scope", "--scope", "other")
    message = project.fails("run", "g")
    assert "graphs/g.grf:" in message
    assert "lineal vault set PASSWORD --scope n0nce" in message
    project.secret("PASSWORD", "of the project")
    assert written_by_graph(project) == "of the project"
    project.secret("PASSWORD", "of the scope", "--scope", "n0nce")
    assert written_by_graph(project) == "of the scope"
    assert written_by_graph(project, "-p", "PASSWORD=of the caller") == "of the caller"


def test_the_secret_of_a_graph_is_masked(project):
    write_graph(project, CIPHERTEXT, source="${PASSWORD}.txt")
    project.write({"lineal.yaml": "openlineage: {file: events.jsonl}\n"})
    project.secret("PASSWORD", SECRET)
    assert "***.txt" in project.fails("run", "g")
    for command in [
        ["run", "g", "--json"],
        ["explain", "g"],
        ["check"],
        ["diagnostics"],
        *(["lineage", "--format", form] for form in ("tree", "json", "openlineage")),
        ["sql", "FROM lineal.steps; FROM lineal.column_lineage"],
    ]:
        ran = project.run(*command, status=None)
        assert SECRET not in ran.stdout + ran.stderr, command
    assert SECRET not in str(project.events())
