"""OpenLineage's JSON Schemas. OPENLINEAGE_SCHEMAS is the folder that holds OpenLineage.json and facets/."""

import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

ABSENT = "OPENLINEAGE_SCHEMAS is not set, so events were NOT validated against the OpenLineage schemas"


def facets(event: dict) -> Iterator[tuple[str, dict]]:
    for owner in [event["job"], event.get("run", {}), *event["inputs"], *event["outputs"]]:
        for group in ("facets", "inputFacets", "outputFacets"):
            yield from owner.get(group, {}).items()


@dataclass(frozen=True)
class Schemas:
    registry: Registry | None

    @classmethod
    def from_environment(cls) -> "Schemas":
        folder = os.environ.get("OPENLINEAGE_SCHEMAS")
        if not folder:
            warnings.warn(ABSENT, stacklevel=1)
            return cls(None)
        paths = [Path(folder, "OpenLineage.json"), *Path(folder).glob("facets/*.json")]
        resources = [Resource.from_contents(json.loads(path.read_text(encoding="utf-8"))) for path in paths]
        return cls(resources @ Registry())

    def validate(self, event: dict) -> None:
        if self.registry is None:
            return
        self.check(event, event["schemaURL"])
        # The whole file also demands that the event is of one kind only.
        self.check(event, event["schemaURL"].partition("#")[0])
        for key, facet in facets(event):
            self.check(facet, facet["_schemaURL"])
            assert key in self.registry.contents(facet["_schemaURL"].partition("#")[0])["properties"]

    def check(self, value: dict, url: str) -> None:
        formats = Draft202012Validator.FORMAT_CHECKER
        Draft202012Validator({"$ref": url}, registry=self.registry, format_checker=formats).validate(value)
