"""The little of `SparkContext` that makes sense without a cluster."""

from __future__ import annotations

import copy
from typing import Any

from lineal.spark import VERSION
from lineal.spark.errors import Partial


class Broadcast:
    def __init__(self, value: Any) -> None:
        self.value = value
        self._sent = copy.deepcopy(value)

    def __deepcopy__(self, memo: object) -> Broadcast:
        """A UDF sees the value as it was when it was broadcast."""
        return Broadcast(self._sent)

    def unpersist(self, blocking: bool = False) -> None: ...

    destroy = unpersist


class SparkContext(Partial):
    version = VERSION

    @classmethod
    def getOrCreate(cls) -> SparkContext:
        return cls()

    def broadcast(self, value: Any) -> Broadcast:
        return Broadcast(value)

    def setLogLevel(self, logLevel: str) -> None: ...

    def setCheckpointDir(self, dirName: str) -> None: ...


class StorageLevel:
    """`persist` treats them all alike."""

    NONE = DISK_ONLY = DISK_ONLY_2 = DISK_ONLY_3 = MEMORY_ONLY = MEMORY_ONLY_2 = OFF_HEAP = object()
    MEMORY_AND_DISK = MEMORY_AND_DISK_2 = MEMORY_AND_DISK_DESER = NONE
