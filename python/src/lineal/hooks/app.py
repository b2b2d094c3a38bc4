"""The `app` that hooks are given."""

import json
from datetime import datetime, timedelta
from typing import Any

from lineal.hooks.descriptions import Model
from lineal.objects import Document, StorageError, StorageObjectMeta, checked_name, document_text, missing_object
from lineal.spark import engine
from lineal.spark.dataframe import DataFrame


class VaultError(Exception):
    """The vault could not be read, as when its key is wrong."""


class Storage:
    """The objects of one model. A save is durable at once, in every run mode."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def save(self, name: str, data: DataFrame | Document) -> None:
        """A DataFrame becomes Parquet, and a dict or a list becomes JSON."""
        if isinstance(data, DataFrame):
            self._request("save", name, frame=data._frame.id)
        elif isinstance(data, dict | list):
            self._request("save", name, document_text(data).encode())
        else:
            kind = type(data)
            found = f"a pandas {kind.__name__}" if kind.__module__.startswith("pandas") else kind.__name__
            raise TypeError(f"the storage takes a Spark DataFrame, a dict or a list, not {found}")

    def read(self, name: str) -> DataFrame | Document:
        reply = self._request("read", name)
        if reply.header.get("missing"):
            raise missing_object(self.model.name, name)
        if "frame" in reply.header:
            return DataFrame(engine.Frame(reply.header["frame"]))
        document: Document = json.loads(reply.bodies[0])
        return document

    def get_meta(self, name: str) -> StorageObjectMeta | None:
        meta = self._request("meta", name).header["meta"]
        if meta is None:
            return None
        modified = datetime(1970, 1, 1) + timedelta(microseconds=meta["last_modified"])
        return StorageObjectMeta(meta["name"], meta["type"], modified)

    def delete(self, name: str) -> None:
        self._request("delete", name)

    def _request(self, op: str, name: str, body: bytes = b"", **fields: Any) -> engine.Reply:
        return engine.request(op, body, StorageError, name=checked_name(name), **fields)


class Vault:
    def get(self, name: str) -> str | None:
        """The model's entry of that name, else the project's."""
        value: str | None = engine.request("secret", failure=VaultError, name=checked_name(name)).header["value"]
        return value


class Application:
    def __init__(self, model: Model, run_mode: str) -> None:
        self.model = model
        self.storage = Storage(model)
        self.vault = Vault()
        self.run_mode = run_mode
        self.is_preview = run_mode != "full"
