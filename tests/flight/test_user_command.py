"""`lineal user`."""

import csv
import re

import pexpect
import pytest
from raw_client import TIMEOUT


def listed(project) -> list[list[str]]:
    header, *users = csv.reader(project.run("user", "list", "--format", "csv").stdout.splitlines())
    assert header == ["name", "role", "grants", "has_password", "keys"]
    return users


def test_the_life_of_a_user(project):
    assert listed(project) == []
    added = project.run("user", "add", "ada", "--role", "analyst", "--grant", "sales", "--grant", "warehouse.*")
    assert re.fullmatch(r"lineal_\w{32,}\n", added.stdout)
    first = added.stdout[:15]
    assert listed(project) == [["ada", "analyst", "sales, warehouse.*", "false", first]]

    second = project.run("user", "key", "ada").stdout[:15]
    project.run("user", "revoke-key", first)
    project.run("user", "role", "ada", "reader")
    project.run("user", "grant", "ada", "hr", "sales")
    project.run("user", "revoke", "ada", "warehouse.*")
    assert project.run("user", "password", "ada", stdin="long enough\n").stdout == ""
    assert listed(project) == [["ada", "reader", "hr, sales", "true", second]]

    project.run("user", "remove", "ada")
    third = project.run("user", "add", "ada").stdout[:15]
    assert listed(project) == [["ada", "reader", "*", "false", third]]


@pytest.fixture(scope="module")
def staffed(new_project):
    project = new_project()
    project.add_user("ada", "reader", "sales")
    return project, listed(project)


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "says"),
    [
        ("add ada --role admin", "", 1, "`ada`"),
        ("add bob --role king", "", 2, "reader"),
        ("add bob:x --role reader", "", 1, "name"),
        ("add bob --role reader --grant a.b.c", "", 1, "a.b.c"),
        ("add bob --role reader --password", "7 bytes\n", 1, "8"),
        pytest.param("password ada", "x" * 1025, 1, "1024", id="a long password"),
        ("remove adda", "", 1, "`adda`"),
        ("role bob admin", "", 1, "`bob`"),
        ("grant bob hr", "", 1, "`bob`"),
        ("key bob", "", 1, "`bob`"),
        ("revoke ada hr", "", 1, "hr"),
        ("revoke-key lineal_00000000", "", 1, "lineal_00000000"),
    ],
)
def test_a_faulty_command_changes_nothing(staffed, arguments, stdin, status, says):
    project, before = staffed
    ran = project.run("user", *arguments.split(), stdin=stdin, status=status)
    assert says in ran.stderr
    assert ran.stdout == ""
    assert listed(project) == before


def test_a_password_is_not_shown_as_it_is_typed(project):
    program, *arguments = project.command("user", "add", "ada", "--role", "reader", "--password")
    with pexpect.spawn(program, arguments, env=project.environment({}), encoding="utf-8", timeout=TIMEOUT) as child:
        shown = ""
        while child.expect([r"(?i)(password|once more)[^\n]*: $", pexpect.EOF]) == 0:
            shown += child.before
            child.waitnoecho()
            child.sendline("long enough")
        shown += child.before
    assert "long enough" not in shown
    assert listed(project) == [["ada", "reader", "*", "true", ""]]
