"""Files of many batches, whose lines go through a plan without becoming messages, and are written in the background."""

import resource
import signal

from flow_project import FLOW, as_lines, from_file, to_file

COUNT = 60_000
# Each tenth event gives nothing.
RULES = "if (IN.id % 10i != 0) { OUT.id = IN.id\nOUT.text = IN.text }"
KEPT = [number for number in range(COUNT) if number % 10]


def events() -> list:
    return [{"id": number, "text": "é" * 30} for number in range(COUNT)]


def test_odd_lines_among_many_give_what_the_interpreter_gives(project):
    lines = events()
    lines[7_001], lines[7_002], lines[20_001] = " ", '{"id": 7002, "text": "a"}\r', '{"id": 20001}'
    lines[50_001], lines[59_999] = '{"id": 50001, "text": tru}', '{"id": "text"}'
    project.append("in.jsonl", as_lines(lines))
    for name, rules in {"plan": RULES, "interpreter": RULES + "\nfor ($x : IN.absent) OUT.x = $x"}.items():
        step, rejects = project.rules(rules, error="reject"), to_file(f"{name}-bad.jsonl", "reject")
        project.flow(from_file("shape"), step, to_file(f"{name}.jsonl"), rejects, name=name)
        project.run("flow", "--config", f"flows/{name}.yaml")
        assert [line["offset"] for line in project.lines(f"{name}-bad.jsonl")] == [50_002, 60_000]
    assert project.lines("plan.jsonl") == project.lines("interpreter.jsonl")
    assert [line["id"] for line in project.lines("plan.jsonl")] == [n for n in KEPT if n not in (7_001, 50_001, 59_999)]


def test_the_counts_and_the_position_are_those_of_the_lines(project):
    project.flow(from_file("shape"), project.rules(RULES), to_file())
    project.append("in.jsonl", as_lines(events()))
    project.run(*FLOW)
    assert project.rows("SELECT sum(rows_read), sum(rows) FROM lineal.steps") == [(COUNT, len(KEPT))]
    assert project.rows("SELECT next_offset, events FROM lineal.flows") == [(COUNT + 1, COUNT)]

    project.append("in.jsonl", as_lines([{"id": COUNT + 1}, "{", {"id": COUNT + 3}]))
    assert f"in.jsonl, line {COUNT + 2}:" in project.fails(*FLOW)
    assert [line["id"] for line in project.lines()] == [*KEPT, COUNT + 1]


def test_two_destinations_write_one_file_in_turn(project):
    step, rejects = project.rules("OUT = IN", error="reject"), to_file("./out.jsonl", "reject")
    project.flow(from_file("shape"), step, to_file(), rejects, commitInterval=60_000)
    # The bad line is alone in the batch after a full one.
    full = 16_384
    project.append("in.jsonl", as_lines([*events()[:full], "{"]))
    project.run(*FLOW)
    assert [line.get("id") for line in project.lines()] == [*range(full), None]


def limit_files() -> None:
    """A write past the limit then fails, as on a full disk."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))


def test_a_write_that_fails_commits_nothing_past_it(project):
    project.flow(from_file("shape"), project.rules(RULES), to_file())
    project.append("in.jsonl", as_lines(events()))
    assert "out.jsonl: File too large" in project.fails(*FLOW, preexec_fn=limit_files)

    project.run(*FLOW)
    assert list(dict.fromkeys(line["id"] for line in project.lines())) == KEPT
