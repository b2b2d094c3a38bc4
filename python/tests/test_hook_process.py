"""The hook process, with these tests in the place of the engine."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest

import lineal
from lineal.hooks.channel import Channel

MAIN = Path(lineal.__file__).parent / "hooks" / "__main__.py"
MODEL = {"id": 1, "name": "sales", "schedule": None, "objects": [], "fields": []}
FRAME = {"id": 7, "columns": [{"name": "a", "ref": "`#7:0:1`", "type": "long"}]}


class Child:
    def __init__(self, script, stack):
        self.script = script
        (requests, theirs), (self.calls, their_calls) = socket.socketpair(), socket.socketpair()
        with theirs, their_calls:
            descriptors = [theirs.fileno(), their_calls.fileno()]
            self.process = subprocess.Popen([sys.executable, MAIN, *map(str, descriptors)], pass_fds=descriptors)
        for cleanup in (requests.close, self.calls.close, self.process.wait, self.process.kill):
            stack.callback(cleanup)
        self.channel = Channel(requests.fileno())

    def say(self, **header):
        self.channel.send(header)
        return self.channel.receive()[0]

    def load(self, text):
        self.script.write_text(dedent(text).lstrip())
        return self.say(op="load", script=str(self.script), run_mode="full", model=MODEL)

    def after_all(self, text):
        assert self.load(text)["op"] == "done"
        return self.say(op="hook", name="after_all", frame=FRAME)


@pytest.fixture
def child(tmp_path):
    with ExitStack() as stack:
        yield Child(tmp_path / "script.py", stack)


@pytest.mark.parametrize(
    "parameters", ["df", "spark, app, df", "df, /, *, app", "df, *args, **kwargs", "other=1, df=None, /"]
)
def test_arguments_are_bound_by_name(child, parameters):
    assert child.after_all(f"def after_all({parameters}): return df") == {"op": "done", "frame": 7}


def test_an_unknown_parameter_is_blamed(child):
    failure = child.after_all("x = 1\ndef after_all(frame): return frame")
    assert ("`frame`" in failure["message"], failure["line"]) == (True, 2)


def test_a_traceback_has_only_the_scripts_frames(child):
    failure = child.after_all("""
        import json
        def after_all(df):
            try:
                df.nothing
            except AttributeError:
                json.loads("{")
    """)
    files = [line for line in failure["traceback"].splitlines() if line.startswith("  File")]
    assert files == [f'  File "{child.script}", line {line}, in after_all' for line in (4, 6)]
    assert failure["line"] == 6


def test_a_missing_module_names_its_package(child):
    failure = child.load("import sys; sys.modules['yaml'] = None; import yaml")
    assert failure["hint"] == f"install it with: {sys.executable} -m pip install PyYAML"


@pytest.mark.parametrize(
    "line",
    [
        "import pyspark.ml",
        "from pyspark import RDD",
        "from pyspark.sql.functions import session_window",
        "import pyspark; pyspark.sql.functions.session_window",
        "from pyspark.sql import SparkSession; SparkSession.builder.getOrCreate().readStream",
        "from pyspark.sql import SparkSession; SparkSession.builder.config('spark.sql.ansi.enabled', True)",
    ],
)
def test_the_rest_of_pyspark_is_refused(child, line):
    failure = child.load(line)
    assert ("is not supported by Lineal" in failure["message"], failure["hint"]) == (True, None)


def test_planning_needs_no_other_package(child):
    request = child.after_all("""
        import sys
        from pyspark.sql.functions import *
        from pyspark.sql.types import *
        def after_all(df):
            result = df.withColumn("b", df.a + lit(1))
            assert "pyarrow" not in sys.modules
            return result
    """)
    assert request == {"op": "sql", "text": "SELECT `#7:0:1`, (`#7:0:1` + 1) AS `b` FROM `#7`"}
    assert child.say(frame=FRAME | {"id": 8}) == {"op": "done", "frame": 8}


def test_a_frame_is_freed_once_the_script_lets_go_of_it(child):
    child.after_all("def after_all(df): df.limit(1); return df.limit(2)")
    assert child.say(frame=FRAME | {"id": 8})["free"] == [8]


def test_a_hook_does_not_outlive_the_engine(child):
    child.load("import time\ndef before_all(): time.sleep(600)")
    child.channel.send({"op": "hook", "name": "before_all", "frame": None})
    child.calls.close()
    assert child.process.wait(timeout=30) == 1
