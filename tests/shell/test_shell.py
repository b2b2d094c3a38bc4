"""The interactive shell, on a real terminal."""

import os
from pathlib import Path

import pexpect
import pytest


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "t.csv").write_text("price,note\n1.50,first\n")
    environment = {**os.environ, "HOME": str(tmp_path), "TERM": "xterm", "NO_COLOR": "1"}
    binary = str(Path(os.environ["LINEAL"]).resolve())
    child = pexpect.spawn(binary, cwd=tmp_path, env=environment, dimensions=(30, 60), encoding="utf-8", timeout=60)
    child.expect_exact("lineal> ")
    yield child
    child.close(force=True)


def test_a_statement_runs_at_its_semicolon_and_enters_the_history(shell, tmp_path):
    shell.send("SELECT price * 2 AS twice\rFROM 't.csv';\r")
    shell.expect(r"\|\s+3\.00 \|.*1 row.*lineal> ")
    assert "twice" in (tmp_path / ".lineal_history").read_text()


def test_tab_completes_a_column_of_a_file(shell):
    shell.send("SELECT note FROM 't.csv' WHERE pric\t > 1;\r")
    shell.expect_exact("| first |")


def test_ctrl_c_stops_the_query_and_not_the_shell(shell):
    shell.send("SELECT count(*) FROM range(1000000000000) WHERE value % 7 = 9;\r")
    shell.expect_exact("rows read")
    shell.sendintr()
    shell.expect("cancelled.*lineal> ")
    shell.send("SELECT 6 * 7 AS n;\r")
    shell.expect_exact("| 42 |")


def test_a_wide_value_is_cut_to_the_terminal(shell):
    shell.send("SELECT repeat('x', 200) AS wide;\r")
    shell.expect(r"\| x+… \|")
    assert len(shell.after) == 60
