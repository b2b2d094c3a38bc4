"""Requests to the engine, and the frames that it keeps for this process."""

from __future__ import annotations

import os
import threading
from collections import deque
from typing import Any, NamedTuple, NoReturn

from lineal.hooks.channel import Channel, Header
from lineal.spark.errors import AnalysisException, PySparkRuntimeError, PythonException
from lineal.spark.types import DataType, type_from_json


class Reply(NamedTuple):
    header: Header
    bodies: list[bytes]


class Link:
    """The engine takes one request at a time, and only while it awaits the answer to a command."""

    def __init__(self, channel: Channel) -> None:
        self.freed: deque[int] = deque()
        self.udf_failed = False
        self._channel = channel
        self._process = os.getpid()
        self._udf_thread: int | None = None
        self._awaiting_reply = False
        # Held between commands too, so that a thread that a hook left behind waits for the next one.
        self._turn = threading.Lock()
        self._turn.acquire()

    def next_command(self) -> Header:
        command, _ = self._channel.receive()
        self._turn.release()
        return command

    def answer(self, header: Header) -> None:
        if os.getpid() != self._process:
            # A fork that ran on to the end of the hook.
            os._exit(0 if header["op"] == "done" else 1)
        self._turn.acquire()
        self._skip_abandoned_reply()
        self._channel.send(header)

    def bar_this_thread(self) -> None:
        """A request from a UDF would wait for the request that called the UDF."""
        self._udf_thread = threading.get_ident()

    def exchange(self, header: Header, body: bytes) -> Reply:
        if threading.get_ident() == self._udf_thread or os.getpid() != self._process:
            raise PySparkRuntimeError("`spark`, DataFrames and `app` cannot be used in a UDF or in another process")
        with self._turn:
            self._skip_abandoned_reply()
            if self.freed:
                header["free"] = [self.freed.popleft() for _ in range(len(self.freed))]
            self.udf_failed = False
            self._channel.send(header, body)
            self._awaiting_reply = True
            return self._receive_reply()

    def _receive_reply(self) -> Reply:
        bodies = []
        while True:
            header, body = self._channel.receive()
            if body:
                bodies.append(body)
            if not header.get("more"):
                self._awaiting_reply = False
                return Reply(header, bodies)

    def _skip_abandoned_reply(self) -> None:
        """A script's signal handler may raise while a request waits. Its reply must not pass for the next one's."""
        if self._awaiting_reply:
            self._receive_reply()


_link: Link | None = None


def attach(channel: Channel) -> Link:
    global _link
    _link = Link(channel)
    return _link


def request(op: str, body: bytes = b"", failure: type[Exception] = AnalysisException, **fields: Any) -> Reply:
    if _link is None:
        raise PySparkRuntimeError("DataFrames work only in the script of a model that Lineal runs")
    reply = _link.exchange({"op": op, **fields}, body)
    if "error" in reply.header:
        raise (PythonException if _link.udf_failed else failure)(reply.header["error"])
    return reply


class Field(NamedTuple):
    name: str
    ref: str
    """SQL for exactly this column, in its frame and in any derived from it."""
    type_json: Any

    @property
    def type(self) -> DataType:
        return type_from_json(self.type_json)


class Frame:
    """A plan in the engine. Its `table` is valid in SQL only while this object lives."""

    def __init__(self, description: Header) -> None:
        self.id: int = description["id"]
        self.table = f"`#{self.id}`"
        self.fields = [Field(column["name"], column["ref"], column["type"]) for column in description["columns"]]

    def __del__(self) -> None:
        if _link is not None:
            _link.freed.append(self.id)

    def __deepcopy__(self, memo: object) -> Frame:
        return self

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError("a DataFrame cannot be pickled; save it with `app.storage.save`")


def new_frame(op: str, body: bytes = b"", **fields: Any) -> Frame:
    return Frame(request(op, body, **fields).header["frame"])


def plan(text: str) -> Frame:
    return new_frame("sql", text=text)


def parse_type(given: DataType | str) -> DataType:
    if isinstance(given, DataType):
        return given
    if not isinstance(given, str):
        raise TypeError(f"a type must be a DataType or its name, not {given!r}")
    return type_from_json(request("type", text=given).header["type"])
