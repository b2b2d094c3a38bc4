"""What the commands do on a terminal."""

import signal
from contextlib import closing

import pexpect
import pytest
from workspace import TIMEOUT, binary

BEFORE, AFTER = "SELECT id FROM old\n", "SELECT id FROM new\n"


def heed_ctrl_c():
    """Tests that run as a background job inherit an ignored SIGINT, and would pass that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def on_terminal(workspace, *arguments):
    arguments = [*arguments, "--project", str(workspace.root)]
    return closing(
        pexpect.spawn(
            binary(), arguments, cwd=workspace.root, encoding="utf-8", timeout=TIMEOUT, preexec_fn=heed_ctrl_c
        )
    )


def status(child):
    child.expect(pexpect.EOF)
    return child.wait()


@pytest.fixture
def prompt(workspace):
    settings = "sources: {old: {path: old.csv}, new: {path: new.csv}}"
    workspace.write({"lineal.yaml": settings, "old.csv": "id\n1\n", "new.csv": "id\n2\n", "transforms/t.sql": BEFORE})
    with on_terminal(workspace, "replace", "old", "new") as child:
        child.expect_exact(f"+{AFTER.strip()}")
        child.expect_exact("Change 1 file(s)? [y/N] ")
        assert (workspace.root / "transforms/t.sql").read_text() == BEFORE
        yield child


@pytest.mark.parametrize(
    ("keys", "text"),
    [("y\r", AFTER), ("YES\r", AFTER), ("n\r", BEFORE), ("\r", BEFORE), ("yep\r", BEFORE), ("\x04", BEFORE)],
    ids=["y", "YES", "n", "Enter", "another word", "Ctrl-D"],
)
def test_replace_needs_a_yes(workspace, prompt, keys, text):
    prompt.send(keys)
    assert status(prompt) == 0
    assert (workspace.root / "transforms/t.sql").read_text() == text


def test_ctrl_c_at_the_prompt_changes_nothing(workspace, prompt):
    prompt.sendintr()
    assert status(prompt) != 0
    assert (workspace.root / "transforms/t.sql").read_text() == BEFORE


def test_an_edit_made_during_the_prompt_is_kept(workspace, prompt):
    workspace.write({"transforms/t.sql": BEFORE + "WHERE id > 0\n"})
    prompt.send("y\r")
    prompt.expect_exact("has changed since the preview")
    assert status(prompt) == 1
    assert [path.read_text() for path in (workspace.root / "transforms").iterdir()] == [BEFORE + "WHERE id > 0\n"]


def test_a_zip_archive_is_not_written_to_the_terminal(workspace):
    with on_terminal(workspace, "lineage", "--format", "csv") as child:
        child.expect_exact("name a file with --output")
        assert status(child) == 1
