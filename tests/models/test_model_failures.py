"""Scripts that raise, hang, crash or are stopped, and interpreters that lack something."""

import json
import signal
import sys
import venv

import pytest
from modelling import ORDERS, PAUSE, TIMEOUT, eventually, has_ended

SPAWNING = """
import pathlib, subprocess, sys

child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path("child").write_text(str(child.pid))
"""
STUCK = {
    "in a hook": "def before_all():\n    pause()\n",
    "in a UDF of the last plan": """
from pyspark.sql.functions import udf

def after_all(df):
    return df.select(udf(lambda id: pause())("id").alias("x"))
""",
    "in a query": """
def before_all(spark):
    pathlib.Path("resume").touch()
    pause()
    spark.range(10**15).filter("id % 7 = 9").count()
""",
}


def assert_nothing_is_left(project, *pids):
    for pid in [*pids, int((project.root / "child").read_text())]:
        eventually(lambda pid=pid: has_ended(pid), f"process {pid} to end")


def test_an_exception_shows_the_frames_of_the_script_alone(project):
    script = """
        def share(total):
            return total / 0

        def after_all(df):
            return share(5)
    """
    project.model(script=script)
    message = project.fails("run", "m")
    frames = [line.strip().rpartition("/")[2] for line in message.splitlines() if line.strip().startswith("File ")]
    assert frames == ['script.py", line 5, in after_all', 'script.py", line 2, in share']
    assert "ZeroDivisionError: division by zero" in message
    assert "return total / 0" in message


@pytest.mark.parametrize(
    ("script", "line", "words"),
    [
        ("x = 1\ndef after_all(df:\n", 2, "SyntaxError"),
        ("x = 1\nraise KeyError('rates')\n", 2, "KeyError: 'rates'"),
        ("import sys\ndef before_all():\n    sys.exit(0)\n", 3, "exit"),
        ("def after_all(df):\n    return df.select('totl')\n", 2, "totl"),
        ("def before_all(app):\n    app.storage.read('rates')\n", 2, "rates"),
        (
            "from pyspark.sql.functions import udf\nbad = udf(lambda id: 1 // (id - 2))\n"
            "def after_all(df):\n    return df.select(bad('id').alias('x'))\n",
            2,
            "ZeroDivisionError",
        ),
    ],
    ids=["syntax", "on import", "exit", "an unknown column", "a missing object", "in a UDF"],
)
def test_a_failure_points_into_the_script(project, script, line, words):
    project.model(script=script)
    message = project.fails("run", "m")
    assert f'script.py", line {line}' in message
    assert words in message
    assert project.tables() == []


def test_a_missing_package_gets_the_command_that_installs_it(project):
    project.model(script="import lineal_has_no_such_package.part\n")
    assert f"{sys.executable} -m pip install lineal_has_no_such_package\n" in project.fails("run", "m")


def test_pyarrow_is_needed_only_when_rows_move(project, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = str(tmp_path / "bare/bin/python")
    project.model(script="def after_all(df):\n    return df.groupBy('code').count()\n")
    project.run("run", "m", LINEAL_PYTHON=python)
    project.model(script="def after_all(df):\n    df.collect()\n")
    assert f"{python} -m pip install pyarrow" in project.fails("run", "m", LINEAL_PYTHON=python)


@pytest.mark.parametrize("python", ["/no/such/python", "false", "true"])
def test_an_interpreter_that_does_not_start_is_named(project, python):
    project.model(script="")
    message = project.fails("run", "m", LINEAL_PYTHON=python)
    assert python in message
    assert "LINEAL_PYTHON" in message


@pytest.mark.parametrize(
    ("crash", "words"), [("os._exit(7)", "7"), ("os._exit(0)", "0"), ("os.kill(os.getpid(), 9)", "signal")]
)
def test_a_crashed_interpreter_fails_the_run(project, crash, words):
    project.model(script=f"{SPAWNING}import os\ndef after_all(df):\n    print('last words')\n    {crash}\n")
    ran = project.run("run", "m", "--json", status=1)
    assert "last words" in ran.stderr
    assert words in json.loads(ran.stdout)["steps"][0]["reason"]
    assert project.tables() == []
    assert_nothing_is_left(project)


def test_a_crash_in_a_udf_fails_the_run(project):
    project.model(script="import os\n" + STUCK["in a UDF of the last plan"].replace("pause()", "os._exit(7)"))
    assert "Python" in project.fails("run", "m")
    assert project.tables() == []


@pytest.mark.parametrize("script", STUCK.values(), ids=STUCK)
def test_a_hang_meets_the_time_limit(project, script):
    project.model(ORDERS + "timeout: 1 second", PAUSE + script)
    message = project.fails("run", "m")
    assert "timeout" in message
    # On a busy machine the limit can pass before the script gets that far.
    if (project.root / "paused").exists():
        assert "script.py" in message
        assert has_ended(int((project.root / "paused").read_text()))
    assert project.rows("SELECT status FROM lineal.runs") == [("failed",)]
    assert project.tables() == []


@pytest.mark.parametrize("script", STUCK.values(), ids=STUCK)
def test_ctrl_c_cancels_the_run_and_ends_its_processes(project, script):
    project.model(script=PAUSE + SPAWNING + script)
    with project.start("run", "m", "--json") as process:
        interpreter = project.paused(process)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=TIMEOUT)
    assert (process.returncode, json.loads(stdout)["status"]) == (1, "cancelled")
    assert_nothing_is_left(project, interpreter)
    assert project.tables() == []
    assert list(project.temporary.iterdir()) == []


def test_the_interpreter_does_not_outlive_a_killed_engine(project):
    project.model(script=PAUSE + STUCK["in a hook"])
    with project.start("run", "m") as process:
        interpreter = project.paused(process)
    eventually(lambda: has_ended(interpreter), "the interpreter to end")
    assert project.rows("SELECT status FROM lineal.runs") == [("failed",)]
    project.resume()
    project.run("run", "m")


def test_a_successful_run_leaves_no_process(project):
    project.model(script=SPAWNING)
    project.run("run", "m")
    assert_nothing_is_left(project)


def test_output_is_shown_as_it_comes(project):
    project.model(script=PAUSE + "print('half way')\npause()\n")
    with project.start("run", "m") as process:
        assert process.stderr.readline() == "half way\n"
        project.resume()
        assert process.wait(TIMEOUT) == 0
