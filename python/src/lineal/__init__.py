"""Lineal from Python: `connect` is the client for notebooks, and `hooks` and `spark` run the scripts of models."""

from lineal.client import Connection, RemoteStorage, connect
from lineal.objects import MissingObjectError, StorageError, StorageObjectMeta

__all__ = ["Connection", "MissingObjectError", "RemoteStorage", "StorageError", "StorageObjectMeta", "connect"]
