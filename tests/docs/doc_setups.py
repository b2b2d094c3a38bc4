"""What the examples take for granted: the graph around a node, and the flow around a step."""

import json

import yaml
from doc_reader import Reader


def metadata(name: str, fields: str) -> str:
    """`fields` is as in `id:long city:string`."""
    tags = "".join('<Field name="{}" type="{}"/>'.format(*field.split(":")) for field in fields.split())
    return f'<Metadata id="{name}"><Record fieldDelimiter=";">{tags}</Record></Metadata>'


def scripted(kind: str, attribute: str, code: str, more: str = "") -> str:
    return f'<Node id="route" type="{kind}" {more}><Attr name="{attribute}"><![CDATA[{code}]]></Attr></Node>'


def write_graph(reader: Reader, node: str, source: str, outputs: list[str], declared: str = "") -> None:
    """`g.grf` feeds `in.txt` to the node, and writes its port N to `outN.txt`."""
    name = node.split('"')[1]
    declared += metadata("in", source)
    phase = f'<Node id="in" type="FLAT_FILE_READER" fileURL="in.txt"/>{node}'
    phase += f'<Edge id="e" fromNode="in:0" toNode="{name}:0" meta="in"/>'
    for port, fields in enumerate(outputs):
        declared += metadata(f"m{port}", fields)
        phase += f'<Node id="out{port}" type="FLAT_FILE_WRITER" fileURL="out{port}.txt"/>'
        phase += f'<Edge id="e{port}" fromNode="{name}:{port}" toNode="out{port}:0" meta="m{port}"/>'
    reader.write("g.grf", f"<Graph><Global>{declared}</Global><Phase>{phase}</Phase></Graph>")


def through(reader: Reader, node: str, source: str, rows: str, *outputs: str, declared: str = "") -> list[str]:
    """The lines that the node gives for these rows, port after port."""
    write_graph(reader, node, source, list(outputs), declared)
    reader.write("in.txt", rows)
    reader.sh("lineal run g.grf")
    return [line for port in range(len(outputs)) for line in reader.read(f"out{port}.txt").splitlines()]


def write_flow(reader: Reader, step: dict) -> None:
    source = {"name": "read", "type": "source", "config": {"type": "file", "path": "in.jsonl"}}
    target = {"name": "write", "type": "destination", "config": {"type": "file", "path": "out.jsonl"}}
    steps = [source | {"destination": step["name"]}, step, target]
    reader.write("flows/f.yaml", yaml.safe_dump({"flow": {"name": "f", "steps": steps}}))


def sample(reader: Reader, step: dict, *events: dict) -> list[dict]:
    """The bodies that the step gives for these events."""
    write_flow(reader, step)
    reader.write("in.jsonl", "".join(json.dumps(event) + "\n" for event in events))
    reader.sh("lineal flow --config flows/f.yaml --sample in.jsonl > bodies.jsonl")
    return [json.loads(line) for line in reader.read("bodies.jsonl").splitlines()]
