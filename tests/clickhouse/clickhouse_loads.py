"""A transform that takes the rows of a file to the table `d.t`."""

from remote_project import RemoteProject

ROWS = "read_csv('rows.csv', header => true, types => {'id': 'BIGINT', 'ts': 'BIGINT', 'v': 'TEXT'})"
FIRST = [(1, 1, "a"), (2, 2, "b")]
MODES = {
    "table": {},
    "keyed": {"materialize": "incremental", "cursor": "ts", "key": "id"},
    "strict": {"materialize": "incremental", "cursor": "ts", "key": "id", "ties": "strict"},
    "appended": {"materialize": "incremental", "cursor": "ts"},
}


def target(project: RemoteProject, mode: str, query: str = "FROM {rows}", **header: object) -> None:
    project.transform(query.format(rows=ROWS), target="ch.d.t", **MODES[mode] | header)


def feed(project: RemoteProject, rows: list[tuple]) -> None:
    project.write({"rows.csv": "id,ts,v\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)})


def load(project: RemoteProject, rows: list[tuple], *flags: str) -> int:
    """Gives the rows written."""
    feed(project, rows)
    return project.written(*flags)
