"""Long pipelines whose steps each work out one number."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from harness import (
    BenchError,
    Command,
    Contender,
    Setup,
    duckdb_cli,
    median_seconds,
    output_of,
    print_figure,
    print_ratio,
    print_results,
    progress,
    race,
    write_files,
)

STEPS = 1000
TARGET_MILLISECONDS = 5
# Lineal limits the set operations of one query.
TABLES_IN_A_QUERY = 100


@dataclass(frozen=True)
class Shape:
    kind: str
    is_chain: bool
    size: int

    def __str__(self) -> str:
        return f"{self.size:,} {self.kind} steps, {'in a chain' if self.is_chain else 'independent'}"

    def steps(self) -> list[tuple[str, str | None]]:
        """Return each step's name, with that of the step that it reads."""
        names = [f"s{number}" for number in range(1, self.size + 1)]
        return [(name, names[index - 1] if index and self.is_chain else None) for index, name in enumerate(names)]

    def formulas(self, refer: Callable[[str], str]) -> dict[str, str]:
        """Return each step's number as SQL; `refer` writes that of an earlier step."""
        return {name: f"({refer(parent) if parent else 1} * 31 + {name[1:]}) % 10007" for name, parent in self.steps()}

    def queries(self) -> dict[str, str]:
        formulas = self.formulas(lambda _: "n")
        return {
            name: f"SELECT {formulas[name]} AS n" + (f" FROM {parent}" if parent else "")
            for name, parent in self.steps()
        }

    def reading_of_tables(self) -> str:
        selects = [f"SELECT {index} AS step, n FROM {name}" for index, (name, _) in enumerate(self.steps())]
        groups = (selects[start : start + TABLES_IN_A_QUERY] for start in range(0, self.size, TABLES_IN_A_QUERY))
        return "".join(f"SELECT n FROM ({' UNION ALL '.join(group)}) AS tables ORDER BY step;\n" for group in groups)

    def numbers(self, csv: str) -> str:
        """Drop the headers from results of one column, which must have a number for each step."""
        found = [line for line in csv.splitlines() if line.isdigit()]
        if len(found) != self.size:
            raise BenchError(f"expected {self.size} numbers, but got {len(found)}: {csv!r:.200}")
        return "\n".join(found)


def project_files(shape: Shape) -> dict[str, str]:
    files = {"lineal.yaml": ""}
    if shape.kind == "transform":
        # No `after`, so finding the edges is part of the time.
        files |= {f"transforms/{name}.sql": sql for name, sql in shape.queries().items()}
        steps = [f"{name}: {{transform: {name}}}" for name, _ in shape.steps()]
    else:
        # The number is the branch code too, which `lineal.pipeline_steps` shows.
        formulas = shape.formulas(lambda parent: "{{ctx." + parent + "}}")
        steps = [
            f'{name}: {{compute: "SELECT {formulas[name]} AS {name}, {formulas[name]} AS branch", '
            f"after: [{parent or ''}]}}"
            for name, parent in shape.steps()
        ]
    return files | {"pipelines/long.yaml": "steps:\n" + "".join(f"  {step}\n" for step in steps)}


def lineal(setup: Setup, shape: Shape) -> Contender:
    folder = setup.scratch / str(shape) / "lineal"
    write_files(folder, project_files(shape))
    command: Command = [setup.binary, "--project", folder]

    def reset() -> None:
        if (folder / ".lineal").exists():
            shutil.rmtree(folder / ".lineal")

    def numbers(sql: str) -> str:
        return shape.numbers(output_of([*command, "sql", "--format", "csv", sql]))

    def answer(_: str) -> str:
        column = "branch" if shape.kind == "compute" else "rows"
        succeeded = numbers(
            f"SELECT {column} FROM lineal.pipeline_steps WHERE status = 'success' ORDER BY substr(name, 2)::INT"
        )
        return succeeded if shape.kind == "compute" else numbers(shape.reading_of_tables())

    return Contender("Lineal", [*command, "run", "long"], folder / "answer.txt", reset, answer)


def duckdb(setup: Setup, shape: Shape) -> Contender:
    folder = setup.scratch / str(shape) / "duckdb"
    database = folder / "steps.duckdb"
    if shape.kind == "transform":
        script = [f"CREATE TABLE {name} AS {sql}" for name, sql in shape.queries().items()]
    else:
        formulas = shape.formulas(lambda parent: f"getvariable('{parent}')")
        script = [f"SET VARIABLE {name} = {formula}" for name, formula in formulas.items()]
        variables = ", ".join(f"getvariable('{name}')" for name in formulas)
        script.append(f"SELECT unnest([{variables}]) AS n")
    write_files(folder, {"steps.sql": "".join(f"{statement};\n" for statement in script)})

    def answer(printed: str) -> str:
        if shape.kind == "compute":
            return shape.numbers(printed)
        return shape.numbers(output_of(duckdb_cli("-csv", database, "-c", shape.reading_of_tables())))

    command = duckdb_cli("-csv", database, "-f", "steps.sql")
    return Contender("DuckDB script", command, folder / "answer.txt", lambda: database.unlink(missing_ok=True), answer)


def run(setup: Setup) -> None:
    for kind, is_chain in product(["compute", "transform"], [True, False]):
        shape = Shape(kind, is_chain, max(2, round(STEPS * setup.scale)))
        progress(str(shape))
        own, peer = lineal(setup, shape), duckdb(setup, shape)
        results = race([own, peer], setup.runs, reference=peer)
        print_results(results)
        print(f"{shape}: all succeeded, with the same numbers in both")
        for contender, target in [(own, TARGET_MILLISECONDS), (peer, None)]:
            milliseconds = median_seconds(results[contender.name]) * 1000 / shape.size
            print_figure(f"{contender.name}, milliseconds a step", milliseconds, target)
        print_ratio(results, own, peer)
