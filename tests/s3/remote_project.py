"""A project that has connections."""

import json

import pyarrow.parquet
from modelling import Project


def graph(metadata: dict[str, str], nodes: str, *edges: str, declarations: str = "") -> str:
    """Metadata is written as `id:long name:string`, and an edge as `read:0 write:0 METADATA`."""
    for name, fields in metadata.items():
        pairs = (field.split(":") for field in fields.split())
        declarations += f'<Metadata id="{name}">'
        declarations += "".join(f'<Field name="{field}" type="{kind}"/>' for field, kind in pairs) + "</Metadata>"
    for number, (start, end, name) in enumerate(map(str.split, edges)):
        nodes += f'\n<Edge id="e{number}" fromNode="{start}" toNode="{end}" meta="{name}"/>'
    return f"<Graph>\n<Global>{declarations}</Global>\n<Phase>{nodes}\n</Phase>\n</Graph>\n"


def names(datasets: list[dict]) -> list[tuple[str, str]]:
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


class RemoteProject(Project):
    def environment(self, **extra: str) -> dict[str, str]:
        """The developer's AWS account takes no part, and the local zone is one that shows if it is used."""
        inherited = {name: value for name, value in super().environment().items() if not name.startswith("AWS_")}
        return inherited | {"TZ": "America/New_York"} | extra

    def configure(self, **settings: object) -> None:
        self.write({"lineal.yaml": json.dumps({"openlineage": {"file": "events.jsonl"}} | settings)})

    def transform(self, query: str, name: str = "t", **header: object) -> None:
        lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())
        self.write({f"transforms/{name}.sql": f"/* lineal\n{lines}*/\n{query}" if header else query})

    def sql(self, *statements: str) -> list[list[tuple]]:
        """The rows of each statement that has a result, from one process."""
        lines = self.run("sql", "--format", "json", stdin=";\n".join(statements)).stdout.split("\n")
        return [[tuple(row.values()) for row in json.loads(line)] for line in lines if line]

    def refuses(self, *statements: str) -> str:
        """Gives the message."""
        return self.fails("sql", stdin=";\n".join(statements))

    def columns(self, query: str, *earlier: str) -> dict[str, list]:
        """The result as Python's own values, which JSON would blur."""
        self.sql(*earlier, f"COPY ({query}) TO 'result.parquet'")
        return pyarrow.parquet.ParquetFile(self.root / "result.parquet").read().to_pydict()

    def written(self, *arguments: str) -> int:
        """Runs one step, and gives the rows that it reports."""
        [step] = json.loads(self.run("run", "--json", *arguments).stdout)["steps"]
        return step["rows"]

    def failure(self, *arguments: str) -> str:
        """Runs one step, and gives the reason why it failed."""
        [step] = json.loads(self.run("run", "--json", *arguments, status=1).stdout)["steps"]
        assert (step["status"], step["rows"]) == ("failed", 0)
        return step["reason"]

    def all_output(self, *commands: list[str], **variables: str) -> str:
        """What the commands print, whether or not they fail, and what the history and the events keep of them."""
        ran = [self.run(*command, status=None, **variables) for command in [*commands, ["sql", "FROM lineal.steps"]]]
        kept = [path.read_text(errors="replace") for path in self.root.glob("events.jsonl")]
        return "\n".join([*(one.stdout + one.stderr for one in ran), *kept])
