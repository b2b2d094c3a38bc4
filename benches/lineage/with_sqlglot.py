"""Usage: with_sqlglot.py TRANSFORMS_FOLDER SOURCE_SCHEMAS_JSON

Print, as JSON, the source columns of each output column of each transform.
"""

import gc
import json
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from sqlglot import exp, parse_one
from sqlglot.lineage import Node, lineage
from sqlglot.schema import MappingSchema


def inputs(query: exp.Expr) -> set[str]:
    """The names of CTEs are among these, which does the sort no harm: no transform has one."""
    return {table.name for table in query.find_all(exp.Table)}


def sources(column: Node) -> list[tuple[str, str]]:
    leaves = (node for node in column.walk() if isinstance(node.source, exp.Table))
    return [(leaf.source.name, leaf.name.rpartition(".")[2]) for leaf in leaves]


def main() -> None:
    # The trees live to the end, so collecting would only cost sqlglot time.
    gc.disable()
    folder, schemas = map(Path, sys.argv[1:])
    queries = {file.stem: parse_one(file.read_text()) for file in folder.glob("*.sql")}
    schema = MappingSchema(json.loads(schemas.read_text()), normalize=False)
    graph = {}
    for name in TopologicalSorter({name: inputs(query) for name, query in queries.items()}).static_order():
        if name in queries:
            columns = lineage(None, queries[name], schema, trim_selects=False, copy=False, quote_identifiers=False)
            graph[name] = {column: sources(node) for column, node in columns.items()}
            schema.add_table(exp.table_(name), dict.fromkeys(columns, "unknown"))
    print(json.dumps(graph), flush=True)


if __name__ == "__main__":
    main()
