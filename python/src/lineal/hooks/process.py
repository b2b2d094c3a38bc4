"""The life of the process: it does what the engine says, until the engine shuts the channel."""

import faulthandler
import io
import os
import signal
import sys
import threading
from pathlib import Path

from lineal.hooks import aliases, failures
from lineal.hooks.app import Application
from lineal.hooks.channel import Channel, Header
from lineal.hooks.descriptions import describe_model
from lineal.hooks.script import Script
from lineal.spark import engine
from lineal.spark.dataframe import DataFrame
from lineal.spark.session import SparkSession


def main(request_descriptor: int, call_descriptor: int) -> None:
    # The engine sends this at the time limit, to learn where the script hangs.
    faulthandler.register(signal.SIGUSR1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    aliases.install()

    link = engine.attach(Channel(request_descriptor))
    calls = Channel(call_descriptor)
    threading.Thread(target=_serve_calls, args=(calls, link), name="lineal-udfs", daemon=True).start()
    try:
        load = link.next_command()
        run = _Run(load)
        link.answer(run.obey(load))
        while True:
            link.answer(run.obey(link.next_command()))
    except (EOFError, ConnectionError):
        pass


class _Run:
    def __init__(self, load: Header) -> None:
        self._script = Script(Path(load["script"]).absolute())
        self._app = Application(describe_model(load["model"]), load["run_mode"])
        # The engine holds these too, so they are never freed.
        self._shared: list[DataFrame] = []

    def obey(self, command: Header) -> Header:
        try:
            if command["op"] == "load":
                return {"op": "done", "hooks": self._script.load()}
            return {"op": "done", "frame": self._run_hook(command["name"], command["frame"])}
        except BaseException as error:
            return {"op": "failed", **failures.describe(error, self._script.path)}

    def _run_hook(self, name: str, frame: Header | None) -> int | None:
        offered: dict[str, object] = {"app": self._app, "spark": SparkSession.active()}
        if frame is None:
            self._script.call(name, offered)
            return None
        given = DataFrame(engine.Frame(frame))
        self._shared.append(given)
        result = self._script.call(name, {"df": given, **offered})
        if not isinstance(result, DataFrame):
            raise self._script.wrong_result(name, result)
        self._shared.append(result)
        return result._frame.id


def _serve_calls(calls: Channel, link: engine.Link) -> None:
    link.bar_this_thread()
    try:
        while True:
            calls.send(*_answer_call(link, *calls.receive()))
    except (EOFError, ConnectionError):
        # The engine is gone, and a script must not outlive it.
        os._exit(1)


def _answer_call(link: engine.Link, call: Header, body: bytes) -> tuple[Header, bytes]:
    from lineal.spark import udf

    try:
        return {}, udf.evaluate(call["udf"], body, call["rows"], call["type"])
    except BaseException as error:
        link.udf_failed = True
        return {"error": failures.describe_in_udf(error, udf.name_of(call["udf"]))}, b""
