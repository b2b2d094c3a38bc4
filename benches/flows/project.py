"""A project with one flow."""

import json
from collections.abc import Mapping
from pathlib import Path

from harness import Command, Setup, write_files

RESHAPE = Path(__file__).with_name("reshape.tr").read_text()


def make_flow(
    setup: Setup, folder: Path, source: Mapping[str, object], rules: str | None, destination: Mapping[str, object]
) -> Command:
    """Write the project, and return the command that runs its flow. With no rules, the flow only copies."""
    steps = [
        {"name": "read", "type": "source", **source, "destination": "reshape" if rules else "write"},
        *([{"name": "reshape", "type": "dsl", "dsl": {"path": "rules.tr"}, "destination": "write"}] if rules else []),
        {"name": "write", "type": "destination", **destination},
    ]
    flow = json.dumps({"flow": {"name": "orders", "steps": steps}}, indent=2)
    write_files(folder, {"lineal.yaml": "", "flows/orders.yaml": flow, "rules.tr": rules or ""})
    return [setup.binary, "--project", folder, "flow", "--config", folder / "flows/orders.yaml"]
