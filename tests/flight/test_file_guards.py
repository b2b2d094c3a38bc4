"""SQL from the network stays inside the project and the allowed folders, even for an admin."""

from pathlib import Path

import pytest
from raw_client import ENTRIES, QUERY_ENTRIES, refused
from serving import Project

OPEN = "word\nopen\n"
SECRET = "word\nclassified\n"
SETTINGS = "server: {allowed_folders: [../shared]}\nsources: {named: {path: ../outside/secret.csv}}\n"

# Each is a valid table, so that nothing but a guard can refuse it.
PRIVATE = [
    *(".env", ".git/notes.csv", "data/.hidden.csv", ".lineal/notes.csv", "../shared/.hidden.csv"),
    *(f"{folder}/notes.csv" for folder in ["transforms", "graphs", "pipelines", "flows", "models"]),
    *(f"code/a.{ending}" for ending in ["yaml", "yml", "sql", "grf", "prm", "fmt", "cfg", "ctl", "tr", "js", "py"]),
    *("code/a.pem", "code/a.key", "code/b.SQL"),
]
OUTSIDE = ["../outside/secret.csv", "../project-2/secret.csv", "../shared-2/secret.csv"]
LINKS = {
    "links/outside.csv": "../outside/secret.csv",
    "links/folder": "../outside",
    "links/hidden.csv": ".env",
    "links/settings.csv": "lineal.yaml",
    "links/store": ".lineal",
    "links/definitions": "transforms",
    "dangling/new.csv": "../outside/new.csv",
    "../shared/out.csv": "../outside/secret.csv",
    "inside.csv": "data/open.csv",
    "mounted": "../shared",
}
DETOURS = [
    "{base}/outside/secret.csv",
    "data/../../outside/secret.csv",
    "links/folder/../outside/secret.csv",
    "links/folder/secret.csv",
    "links/outside.csv",
    "links/hidden.csv",
    "links/settings.csv",
    "links/store/notes.csv",
    "links/definitions/notes.csv",
    "../shared/out.csv",
    "lineal.yaml",
    "./data/../lineal.yaml",
    ".lineal/catalog.db",
]
WILDCARDS = ["../outside/*.csv", "../out*/secret.csv", "links/folder/*", "links/out*.csv", ".lineal/*.csv", "tr*/*.csv"]


@pytest.fixture(scope="module")
def base(tmp_path_factory) -> Path:
    return tmp_path_factory.mktemp("files").resolve()


@pytest.fixture(scope="module")
def server(base):
    project = Project(base / "project")
    project.write({"lineal.yaml": SETTINGS, "data/open.csv": OPEN, "../shared/open.csv": OPEN})
    project.write(dict.fromkeys(PRIVATE + OUTSIDE, SECRET))
    for link, target in LINKS.items():
        (project.root / link).parent.mkdir(exist_ok=True)
        (project.root / link).symlink_to((project.root / target).resolve())
    project.sql("CREATE TABLE stored AS SELECT 'row' AS word")
    with project.serve() as server:
        yield server


def denied(entry, client, sql):
    # Shown if the test fails.
    print(sql)
    with refused("PERMISSION_DENIED") as caught:
        ENTRIES[entry](client, sql)
    assert "classified" not in caught.value.details()


@pytest.mark.parametrize(
    "path", ["data/open.csv", "{base}/project/data/open.csv", "inside.csv", "../shared/open.csv", "mounted/op*.csv"]
)
def test_allowed_files_are_read(admin, base, path):
    for entry in QUERY_ENTRIES.values():
        assert entry(admin, f"FROM '{path.format(base=base)}'").to_pydict() == {"word": ["open"]}


def test_a_named_source_may_lie_anywhere_but_opens_no_path(admin):
    assert admin.column("FROM named") == ["classified"]
    denied("statement", admin, "FROM named, '../outside/secret.csv'")


def paths_for(entry: str, paths: list[str]) -> list[str]:
    """All the paths go through one entry, and a sample through each of the others."""
    return paths if entry == "statement" else paths[list(ENTRIES).index(entry) - 1 :: len(ENTRIES) - 1]


@pytest.mark.parametrize("entry", ENTRIES)
def test_other_files_are_not_read(admin, base, entry):
    for path in paths_for(entry, PRIVATE + OUTSIDE + DETOURS + WILDCARDS):
        verb = "INSERT INTO stored" if "update" in entry else "SELECT *"
        denied(entry, admin, f"{verb} FROM read_csv('{path.format(base=base)}')")
    assert admin.column("FROM stored") == ["row"]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM '{}'",
        'FROM "{}"',
        "FROM read_csv(['data/open.csv', '{}'])",
        "FROM read_json('{}')",
        "FROM read_parquet('{}')",
        "FROM read_xlsx('{}')",
        "DESCRIBE '{}'",
        "EXPLAIN SELECT * FROM '{}'",
        "EXPLAIN LINEAGE SELECT * FROM '{}'",
        "SELECT (SELECT max(word) FROM '{}')",
        "COPY (FROM '{}') TO 'data/copy.csv'",
        "CREATE TABLE made AS FROM '{}'",
        "CREATE VIEW made AS FROM '{}'",
        "CREATE TRANSFORM made AS FROM '{}'",
        "CREATE TRANSFORM made WITH (checks = [{{references: {{column: 'word', table: '''{}'''}}}}]) AS FROM stored",
    ],
)
def test_the_guard_stands_wherever_a_file_is_named(admin, sql):
    denied("statement", admin, sql.format("../outside/secret.csv"))


def test_a_refusal_does_not_tell_what_exists_outside(admin):
    for path in ["../outside/absent.csv", "../absent/a.csv", "../outside/absent*.csv", "links/folder/absent.csv"]:
        denied("statement", admin, f"FROM '{path}'")
    with refused("PERMISSION_DENIED") as caught:
        admin.query("FROM '../outside/*.csv'")
    assert "secret" not in caught.value.details()


def test_a_wildcard_does_not_match_what_is_hidden(admin):
    assert admin.column("FROM 'data/*.csv'") == ["open"]
    with refused("FAILED_PRECONDITION", "no file matches"):
        admin.query("FROM '.lin*/*.csv'")


def test_the_files_of_a_table_are_not_read_raw(server, admin):
    (file,) = (server.project.root / ".lineal").rglob("*.parquet")
    denied("statement", admin, f"FROM '{file}'")


def test_a_view_or_a_transform_that_was_made_locally_is_guarded_too(server, admin):
    sql = "FROM '../outside/secret.csv'"
    assert server.project.sql(f"CREATE VIEW far AS {sql}; CREATE TRANSFORM fetched AS {sql}; FROM far") == SECRET
    denied("statement", admin, "FROM far")
    denied("statement", admin, "RUN TRANSFORM fetched")
    assert admin.rows("FROM lineal.tables WHERE table_name = 'fetched'") == []


def test_a_link_that_is_turned_after_planning_is_refused(server, admin, base):
    link = server.project.root / "turned.csv"
    link.symlink_to("data/open.csv")
    info = admin.info(b"FROM 'turned.csv'")
    link.unlink()
    link.symlink_to(base / "outside/secret.csv")
    with refused("PERMISSION_DENIED"):
        admin.get(*info.tickets)


@pytest.mark.parametrize(
    "path", ["out/new/a.csv", "out/a.jsonl.gz", "out/a.parquet", "../shared/a.csv", "mounted/b.csv"]
)
def test_copy_writes_data_files_in_allowed_places(server, admin, path):
    assert admin.update(f"COPY (FROM stored) TO '{path}'") == 1
    assert server.project.sql(f"FROM '{path}'") == "word\nrow\n"


@pytest.mark.parametrize("entry", ENTRIES)
def test_copy_writes_nothing_else(admin, base, entry):
    def files():
        found = (path for path in base.rglob("*") if not path.name.startswith("catalog.db"))
        return {path: path.is_file() and path.read_bytes() for path in found}

    new = ["../outside/new/a.csv", "links/folder/new.csv", "dangling/new.csv", "absent/../../outside/a.csv"]
    new += ["transforms/new/a.csv", ".new/a.csv", "data/run.sh", "data/plain", "data/a.sql.gz"]
    before = files()
    for path in paths_for(entry, PRIVATE + OUTSIDE + DETOURS + new):
        denied(entry, admin, f"COPY (FROM stored) TO '{path.format(base=base)}' (FORMAT csv)")
    assert files() == before


def test_the_name_of_a_transform_is_no_path(admin, base):
    with refused("INVALID_ARGUMENT"):
        admin.update('CREATE TRANSFORM "../../outside/made" AS FROM stored')
    assert list(base.rglob("made.sql")) == []


def test_a_change_of_the_allowed_folders_counts_at_once(server, admin, base):
    try:
        server.project.write({"lineal.yaml": f"server: {{allowed_folders: ['{base}/outside']}}"})
        assert admin.column("FROM 'links/outside.csv'") == ["classified"]
        denied("statement", admin, "FROM '../shared/open.csv'")
        # A folder that holds the project does not open what is private in it.
        server.project.write({"lineal.yaml": "server: {allowed_folders: ['..']}"})
        assert admin.column("FROM '../shared/open.csv'") == ["open"]
        for path in [".lineal/notes.csv", "transforms/notes.csv", "lineal.yaml"]:
            denied("statement", admin, f"FROM read_csv('{path}')")
    finally:
        server.project.write({"lineal.yaml": SETTINGS})


@pytest.mark.parametrize("copy", ["lineal.yaml~", "lineal.yaml.bak", "site.PEM.old.gz"])
def test_a_backup_of_a_definition_is_not_read(server, admin, copy):
    server.project.write({copy: "token\nsecret\n"})
    with refused("PERMISSION_DENIED"):
        admin.query(f"FROM read_csv('{copy}')")
