"""Statements that rules call, on a real PostgreSQL."""

import json
import re
from decimal import Decimal
from itertools import pairwise

import pytest
from flow_project import FLOW, as_lines, database, from_file, source, to_file, to_topic
from kafka_mock import REJOINING, ids
from loopback_fronts import PostgresFront
from postgres_cluster import PASSWORD, SECRET

LOG = "CREATE TABLE log (place serial, id int CHECK (id >= 0));"
NOTE = {"note": "INSERT INTO log (id) VALUES (?);"}
NOTING = "OUT.id = IN.id\nOUT.rows = note(IN.id)"
REGISTER = "CREATE FUNCTION register(n int) RETURNS int LANGUAGE sql AS 'INSERT INTO log (id) VALUES (n) RETURNING id';"
HOSTILE = ["'); DROP TABLE notes; --", "' OR '1'='1", "\\'; SELECT 1", "$1 ? ?? $$", '"{a,b}"', "NULL", "", "ж😀\n\t"]


@pytest.fixture
def define(project, db):
    """Makes a flow from a file of these events, through the rules, to `out.jsonl` or `bad.jsonl`."""

    def define(text: str, statements: dict, events: list, **settings) -> None:
        block = {"config": database(db), "statements": statements} | settings
        step = project.rules(text, database=block, error="reject")
        project.flow(from_file("shape"), step, to_file(), to_file("bad.jsonl", "reject"))
        project.write({"in.jsonl": as_lines(events)})

    return define


@pytest.fixture
def play(project, define):
    """Runs such a flow, and gives its output, and the error of each bad line by its number."""

    def play(*arguments, **settings) -> tuple[list[dict], dict[int, str]]:
        define(*arguments, **settings)
        project.run(*FLOW)
        return project.lines(), {line["offset"]: line["error"] for line in project.lines("bad.jsonl")}

    return play


def numbered(*numbers: int) -> list[dict]:
    return [{"id": number} for number in numbers]


def logged(db) -> list[int]:
    return [number for (number,) in db.rows("SELECT id FROM log ORDER BY place")]


@pytest.mark.parametrize("casting", [False, True])
def test_hostile_text_stays_a_value(db, play, casting):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, text text)")
    statements = {"keep": "MERGE INTO notes VALUES (?, ?);", "find": "SELECT id, text FROM notes WHERE text = ?;"}
    events = [{"id": number, "text": text} for number, text in enumerate(HOSTILE)]
    out, bad = play(
        "define n = keep(IN.id, IN.text)\nOUT.found = find(IN.text)", statements, events, typeCasting=casting
    )
    assert (out, bad) == ([{"found": [event]} for event in events], {})
    assert db.rows("SELECT * FROM notes ORDER BY id") == list(enumerate(HOSTILE))


def test_only_a_bare_question_mark_is_a_parameter(play):
    query = """SELECT '?' AS "a?", $$?$$ AS b, /* ? */ '{"k": 1}'::jsonb ?? ? AS c, E'\\'?' AS d -- ?\n;"""
    out, bad = play("OUT = ask(IN.key)[<]", {"ask": query}, [{"key": "k"}, {"key": "z"}])
    assert (out, bad) == ([{"a?": "?", "b": "?", "c": found, "d": "'?"} for found in (True, False)], {})


def test_a_query_gives_an_array_and_a_write_a_count(db, play):
    db.run("CREATE TABLE items (kind text, n int); INSERT INTO items VALUES ('a', 1), ('b', 2), ('b', NULL)")
    statements = {
        "items": "SELECT n FROM items WHERE kind = ? ORDER BY n",
        "bump": "UPDATE items SET n = n + 1 WHERE kind = ?",
        "take": "DELETE FROM items WHERE kind = ? AND n > 0 RETURNING n",
    }
    text = "OUT.rows = items(IN.kind)\nOUT.touched = bump(IN.kind)\nOUT.taken = take(IN.kind)"
    assert play(text, statements, [{"kind": kind} for kind in "abc"])[0] == [
        {"rows": [{"n": 1}], "touched": 1, "taken": [{"n": 2}]},
        {"rows": [{"n": 2}, {"n": None}], "touched": 2, "taken": [{"n": 3}]},
        {"rows": [], "touched": 0, "taken": []},
    ]


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        ("MERGE INTO stock VALUES (?, ?, ?);", [("a", 1, 30), ("a", 2, 20)]),
        ("-- Why?\n/* So. */ MERGE INTO stock VALUES (?, ?, ?)", [("a", 1, 30), ("a", 2, 20)]),
        ('merge into public."stock" (shop, "Item", n) values (?, ?, ? + 1)', [("a", 1, 31), ("a", 2, 21)]),
        ('MERGE INTO by_shop (shop, "Item", n) KEY (shop) VALUES (?, ?, ?)', [("a", 1, 30)]),
    ],
)
def test_merge_is_an_upsert(db, play, statement, rows):
    db.run('CREATE TABLE stock (shop text, gone int, "Item" int, n int, PRIMARY KEY ("Item", shop))')
    db.run('ALTER TABLE stock DROP gone; CREATE TABLE by_shop (shop text UNIQUE, "Item" int, n int)')
    events = [{"item": item, "n": n} for item, n in [(1, 10), (2, 20), (1, 30)]]
    assert play("OUT.rows = put('a', IN.item, IN.n)", {"put": statement}, events) == ([{"rows": 1}] * 3, {})
    assert db.rows("TABLE stock UNION ALL TABLE by_shop ORDER BY 2") == rows


def test_merge_into_a_table_with_no_key_is_refused(project, db, define):
    db.run("CREATE TABLE heap (id int)")
    define("OUT.rows = put(IN.id)", {"put": "MERGE INTO heap VALUES (?)"}, numbered(1))
    assert "key" in project.fails(*FLOW).splitlines()[0].lower()
    assert db.rows("TABLE heap") == []


@pytest.mark.parametrize(("casting", "refused"), [(False, {2, 3, 5, 6, 7}), (True, {5, 6, 7}), ("true", {5, 6, 7})])
def test_type_casting(db, play, casting, refused):
    db.run("CREATE TABLE pairs (line int, n int, t text)")
    pairs = [(1, "a"), ("2", "b"), (3, 3), (None, None), ("five", "e"), (6.5, "f"), (2**31, "g")]
    events = [{"line": line, "n": n, "t": t} for line, (n, t) in enumerate(pairs, 1)]
    put = {"put": "INSERT INTO pairs VALUES (?, ?, ?)"}
    assert set(play("OUT.rows = put(IN.line, IN.n, IN.t)", put, events, typeCasting=casting)[1]) == refused
    stored = [(1, 1, "a"), (2, 2, "b"), (3, 3, "3"), (4, None, None)]
    assert db.rows("TABLE pairs ORDER BY 1") == [row for row in stored if row[0] not in refused]


def test_text_is_cast_to_other_types_and_read_back(db, play):
    db.run("CREATE TABLE things (day date, at timestamptz, id uuid, ok boolean, doc jsonb)")
    identifier = "123e4567-e89b-12d3-a456-426614174000"
    event = {"day": "2021-03-04", "at": "2021-03-04T05:06:07Z", "id": identifier, "ok": True, "doc": {"a": [1]}}
    put = {"put": "INSERT INTO things VALUES (?, ?, ?, ?, ?) RETURNING day, id, ok, doc"}
    out, bad = play("OUT = put(IN.day, IN.at, IN.id, IN.ok, IN.doc)[<]", put, [event], typeCasting=True)
    assert (out, bad) == ([{name: value for name, value in event.items() if name != "at"}], {})
    assert db.rows("SELECT day::text, at::text FROM things") == [("2021-03-04", "2021-03-04 05:06:07+00")]


def test_numbers_keep_every_digit(db, play):
    db.run("CREATE TABLE sums (exact numeric, whole bigint, near float8)")
    exact = ["123456789012345678901234567890123456789012.000000000000000000000000000001", "-0.00001", "10000", "0"]
    whole, near = 2**63 - 1, "0.30000000000000004"
    events = [f'{{"exact": {number}, "whole": {whole}, "near": {near}}}' for number in exact]
    put = {"put": "INSERT INTO sums VALUES (?, ?, ?) RETURNING *"}
    out, bad = play("OUT = put(IN.exact, IN.whole, IN.near)[<]", put, events)
    assert (out, bad) == ([json.loads(event, parse_float=Decimal) for event in events], {})
    assert db.rows("TABLE sums") == [(Decimal(number), whole, float(near)) for number in exact]


def test_writes_run_in_the_order_of_events_and_are_seen_by_the_next(db, play):
    db.run(LOG)
    numbers = [number * 37 % 101 for number in range(101)] * 2
    statements = NOTE | {"total": "SELECT count(*) AS n FROM log"}
    out, _ = play("OUT.before = total().n\nOUT.rows = note(IN.id)", statements, numbered(*numbers))
    assert logged(db) == numbers
    assert [line["before"] for line in out] == list(range(len(numbers)))


def test_a_bad_events_writes_are_rolled_back(db, play):
    db.run(LOG)
    # The second write fails for one event, and a rule after both for another.
    text = "OUT.rows = note(IN.id) + note(IN.next)\nOUT.ratio = 1 / IN.id"
    events = [{"id": 1, "next": 2}, {"id": 3, "next": -1}, {"id": 0, "next": 4}, {"id": 5, "next": 6}]
    out, bad = play(text, NOTE, events)
    assert (len(out), set(bad), logged(db)) == (2, {2, 3}, [1, 2, 5, 6])
    assert "log_id_check" in bad[2]


def test_a_deferred_constraint_fails_only_its_event(db, play):
    db.run("CREATE TABLE log (place serial, id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    out, bad = play(NOTING, NOTE, numbered(1, 2, 1, 3))
    assert ([line["id"] for line in out], set(bad), logged(db)) == ([1, 2, 3], {3}, [1, 2, 3])


def test_a_stop_keeps_the_writes_before_the_bad_event_only(project, kafka, db):
    db.run(LOG)
    step = project.rules(NOTING, database={"config": database(db), "statements": NOTE})
    project.flow(source("shape"), step, to_topic())
    kafka.send(*numbered(1, 2, -3, 4))
    assert "log_id_check" in project.drain(status=1).stderr
    assert (logged(db), ids(kafka.read()), kafka.committed()) == ([1, 2], [1, 2], [2, 0, 0])


def test_a_sample_sees_its_writes_and_leaves_none(project, db, define):
    db.run(LOG)
    statements = NOTE | {"total": "SELECT count(*) AS n FROM log"}
    define("define n = note(IN.id)\nOUT.n = total().n", statements, numbered(1, 2, 3))
    assert project.run(*FLOW, "--sample", "in.jsonl").stdout == '{"n":1}\n{"n":2}\n{"n":3}\n'
    assert logged(db) == []


def test_a_select_runs_read_only(db, play):
    db.run(
        LOG
        + REGISTER
        + "CREATE FUNCTION sneak(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN register(n); END'"
    )
    out, bad = play("OUT = ask(IN.id)", {"ask": "SELECT sneak(?)"}, numbered(1))
    assert (out, logged(db)) == ([], [])
    assert "read-only" in bad[1]


@pytest.mark.parametrize(
    "statement",
    ["SELECT register(?) AS id", "WITH new AS (INSERT INTO log (id) VALUES (?) RETURNING id) SELECT id FROM new"],
    ids=["volatile function", "with"],
)
def test_a_query_that_writes_runs_for_each_event(db, play, statement):
    db.run(LOG + REGISTER)
    out, bad = play("OUT = put(IN.id)[<]", {"put": statement}, numbered(2, 1, -1, 2))
    assert (out, set(bad), logged(db)) == (numbered(2, 1, 2), {3}, [2, 1, 2])


def test_a_syntax_error_in_a_value_fails_only_its_event(play):
    statements = {"parse": "SELECT numnode(to_tsquery('simple', ?)) AS n"}
    out, bad = play("OUT = parse(IN.text)[<]", statements, [{"text": text} for text in ("a", "a b", "a & b")])
    assert (out, set(bad)) == ([{"n": 1}, {"n": 3}], {2})


def test_an_array_is_bound_as_one_value(db, play):
    db.run("CREATE TABLE notes (text text)")
    for text in HOSTILE:
        db.connection.execute("INSERT INTO notes VALUES (%s)", [text])
    lists = [HOSTILE, HOSTILE[3:6], [None], []]
    statements = {"found": "SELECT count(*) AS n FROM notes WHERE text = ANY (?)"}
    out, bad = play("OUT = found(IN.texts)[<]", statements, [{"texts": texts} for texts in lists])
    assert (out, bad) == ([{"n": n} for n in (len(HOSTILE), 3, 0, 0)], {})


def test_the_names_of_columns_ignore_letter_case(play):
    assert play("OUT.id = ask(IN.id).acctId", {"ask": "SELECT ?::int AS acctId"}, numbered(7)) == (numbered(7), {})


def test_two_columns_of_one_name_are_refused(project, define):
    define("OUT = ask()", {"ask": "SELECT 1 AS id, 2 AS id"}, numbered(1))
    assert "`id`" in project.fails(*FLOW).splitlines()[0]


def test_a_batch_is_one_transaction_of_at_most_max_poll_records(project, kafka, db):
    db.run("CREATE TABLE log (id int, batch xid8 DEFAULT pg_current_xact_id())")
    step = project.rules(NOTING, database={"config": database(db), "statements": NOTE})
    project.flow(source("shape", override={"max.poll.records": 7}), step, to_topic())
    kafka.fill(150)
    project.drain()
    sizes = [size for (size,) in db.rows("SELECT count(*) FROM log GROUP BY batch")]
    assert (sum(sizes), max(sizes)) == (150, 7)


def test_look_ups_are_sent_together_and_equal_ones_once(project, db, define):
    words = [f"needle-{number:03}" for number in range(50)]
    events = [{"word": word} for word in words * 4]
    with PostgresFront(db.cluster.port, trigger=b"needle-") as front:
        statements = {"shout": "SELECT upper(?) AS loud", "measure": "SELECT length(?) AS n"}
        text = "OUT.loud = shout(IN.word).loud\nOUT.n = measure(OUT.loud).n"
        define(text, statements, events, config=database(db, front.port), timeout=600_000)
        with project.running() as flow:
            # No answer comes back meanwhile.
            flow.until(lambda: front.heard.count(b"needle-") >= len(words), "all look-ups")
            front.gate.set()
            flow.ends()
    for pattern in (rb"needle-\d{3}", rb"NEEDLE-\d{3}"):
        assert sorted(word.decode().lower() for word in re.findall(pattern, front.heard)) == words
    assert project.lines() == [{"loud": event["word"].upper(), "n": 10} for event in events]


def test_a_look_up_that_fails_takes_no_other_with_it(play):
    out, bad = play("OUT = share(IN.id)[<]", {"share": "SELECT 12 / ? AS n"}, numbered(1, 0, 2, 0, 3))
    assert (out, set(bad)) == ([{"n": 12}, {"n": 6}, {"n": 4}], {2, 4})
    assert "division by zero" in bad[4]


def test_look_ups_are_not_remembered_from_batch_to_batch(project, kafka, db):
    db.run("CREATE TABLE rates (n int); INSERT INTO rates VALUES (1)")
    block = {"config": database(db), "statements": {"rate": "SELECT n FROM rates"}}
    project.flow(source("shape"), project.rules("OUT.id = rate().n", database=block), to_topic())
    with project.running() as flow:
        for _ in range(2):
            kafka.send({})
            flow.until(kafka.caught_up, "a commit")
            # It would wait if the flow had left its transaction open.
            db.run("SET lock_timeout = '60s'; BEGIN; LOCK rates; UPDATE rates SET n = n + 1; COMMIT")
        flow.stop()
    assert ids(kafka.read()) == [1, 2]


def test_a_timeout_is_retried_with_growing_waits(db, play):
    db.run(LOG)
    statements = {"nap": "INSERT INTO log (id) SELECT length(?) FROM pg_sleep(600)"}
    settings = {"timeout": "300", "retryCount": "2", "retryInterval": "300", "retryMultiplier": "4"}
    with PostgresFront(db.cluster.port) as front:
        out, bad = play("OUT.n = nap('needle')", statements, [{}], config=database(db, front.port), **settings)
    first, second = (later - earlier for earlier, later in pairwise(front.times(b"needle")))
    # Lower bounds only, with the timeout to spare: a busy machine makes the waits longer.
    assert first >= 0.3 and second >= 1.2
    assert (out, logged(db)) == ([], [])
    assert "time" in bad[1]
    assert not db.sessions("state = 'active'")


@pytest.mark.parametrize(
    "statement",
    ["SELECT 1 AS n FROM pg_sleep(?)", "INSERT INTO log (id) SELECT 1 FROM pg_sleep(?) RETURNING id AS n"],
    ids=["read", "write"],
)
def test_a_timeout_takes_no_other_event_with_it(db, play, statement):
    db.run(LOG)
    events = numbered(0, 600, 0.001)
    out, bad = play("OUT = nap(IN.id)[<]", {"nap": statement}, events, timeout=1000, retryCount=1, retryInterval=1)
    assert (out, set(bad)) == ([{"n": 1}] * 2, {2})
    assert logged(db) == ([1, 1] if "INSERT" in statement else [])


def test_a_retry_after_a_timeout_may_succeed(db, play):
    db.run(LOG + "CREATE SEQUENCE tries")
    # The second call is slow, and so the first of the second event.
    statement = "INSERT INTO log (id) SELECT ? FROM pg_sleep(CASE nextval('tries') WHEN 2 THEN 600 ELSE 0 END)"
    out, bad = play(NOTING, {"note": statement}, numbered(1, 2, 3), timeout=1000, retryInterval=1)
    assert (len(out), bad, logged(db)) == (3, {}, [1, 2, 3])
    assert db.value("SELECT last_value FROM tries") >= 4


def test_a_wait_for_a_lock_is_retried_with_its_batch(project, db, define):
    db.run(LOG)
    db.hold()
    with PostgresFront(db.cluster.port) as front:
        statements = {"note": "INSERT INTO log (id) SELECT ? WHERE ? <> 'needle' OR pause()"}
        events = [{"id": 1, "word": ""}, {"id": 2, "word": "needle"}, {"id": 3, "word": ""}]
        settings = {"timeout": 200, "retryCount": 1000, "retryInterval": 10, "retryMultiplier": 1}
        define("OUT.n = note(IN.id, IN.word)", statements, events, config=database(db, front.port), **settings)
        with project.running() as flow:
            flow.until(lambda: len(front.times(b"needle")) >= 3, "retries")
            db.release()
            flow.ends()
    assert (logged(db), project.lines()) == ([1, 2, 3], [{"n": 1}] * 3)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT ?::int AS id WHERE ? <> 3 OR pause()",
        "INSERT INTO log (id) SELECT ? WHERE ? <> 3 OR pause() RETURNING id",
    ],
    ids=["read", "write"],
)
def test_a_connection_that_is_lost_in_a_batch_loses_no_write(project, db, define, statement):
    db.run(LOG)
    db.hold()
    # A query that calls a volatile function would count as a write.
    db.run("ALTER FUNCTION pause STABLE")
    define("OUT = step(IN.id, IN.id)[<]", {"step": statement}, numbered(1, 2, 3, 4), retryInterval=10)
    with project.running() as flow:
        (session,) = db.waiting(flow.process)
        assert db.value(f"SELECT pg_terminate_backend({session}, 60000)")
        db.release()
        flow.ends()
    assert (project.lines(), project.lines("bad.jsonl")) == (numbered(1, 2, 3, 4), [])
    assert logged(db) == ([1, 2, 3, 4] if "INSERT" in statement else [])


def test_a_deadlock_is_retried(project, db, define):
    db.run("CREATE TABLE counts (id int PRIMARY KEY, n int); INSERT INTO counts VALUES (1, 0), (2, 0), (3, 0)")
    define("OUT.n = bump(IN.id)", {"bump": "UPDATE counts SET n = n + 1 WHERE id = ?"}, numbered(1, 2, 3))
    with db.cluster.connect(db.name, "postgres") as gate, db.cluster.connect(db.name, "postgres") as rival:
        gate.execute("BEGIN; SELECT FROM counts WHERE id = 2 FOR UPDATE")
        # The rival is slow to look for a deadlock, so the flow is the one to lose.
        rival.execute("SET deadlock_timeout = '100s'; BEGIN; SELECT FROM counts WHERE id = 3 FOR UPDATE")
        with project.running() as flow:
            db.waiting(flow.process)
            rival.pgconn.send_query(b"UPDATE counts SET n = n + 10 WHERE id = 1; COMMIT")
            blocked = f"SELECT cardinality(pg_blocking_pids({rival.info.backend_pid}))"
            flow.until(lambda: db.value(blocked), "the rival to wait")
            gate.execute("COMMIT")
            flow.ends()
            while rival.pgconn.get_result():
                pass
    assert (db.rows("TABLE counts ORDER BY id"), project.lines()) == ([(1, 11), (2, 1), (3, 1)], [{"n": 1}] * 3)


def test_a_lock_that_stays_held_stops_the_flow_and_rejects_nothing(project, db, define):
    db.run("CREATE TABLE counts (id int PRIMARY KEY, n int); INSERT INTO counts VALUES (1, 0), (2, 0)")
    bump = {"bump": "UPDATE counts SET n = n + 1 WHERE id = ?"}
    define("OUT.n = bump(IN.id)", bump, numbered(1, 2), timeout=1000, retryCount=1, retryInterval=1)
    db.run("BEGIN; SELECT FROM counts WHERE id = 2 FOR UPDATE")
    assert "lock" in project.fails(*FLOW)
    db.run("COMMIT")
    project.run(*FLOW)
    assert (db.rows("TABLE counts ORDER BY id"), project.lines("bad.jsonl")) == ([(1, 1), (2, 1)], [])


def test_sigterm_ends_look_ups_that_wait_for_a_lock(project, db, define):
    db.run("CREATE TABLE rates (id int); INSERT INTO rates SELECT generate_series(0, 49)")
    db.hold()
    db.run("ALTER FUNCTION pause STABLE")
    events = numbered(*range(50))
    define("OUT = rate(IN.id)[<]", {"rate": "SELECT id FROM rates WHERE id = ? AND pause()"}, events, timeout=600_000)
    with project.running() as flow:
        db.waiting(flow.process)
        flow.stop()
    assert project.lines() == []
    db.release()
    project.run(*FLOW)
    assert (project.lines(), project.lines("bad.jsonl")) == (events, [])


def test_a_preset_with_no_user_takes_it_from_the_environment(project, db, define):
    config = {"type": "database", "url": database(db)["url"], "driver": "org.postgresql.Driver"}
    define("OUT = who()[<]", {"who": "SELECT current_user AS name"}, [{}], config=config)
    project.run(*FLOW, PGUSER="etl", PGPASSWORD=PASSWORD)
    assert project.lines() == [{"name": "etl"}]
    assert project.keeps_the_secret()


def test_a_server_that_stays_away_stops_the_flow_and_rejects_nothing(project, kafka, db):
    def define(port: int | None) -> None:
        block = {"config": database(db, port), "statements": NOTE, "retryCount": 2, "retryInterval": 10}
        step = project.rules(NOTING, database=block, error="reject")
        project.flow(source("shape", override=REJOINING), step, to_topic(), to_topic("bad", "reject"))

    db.run(LOG)
    with PostgresFront(db.cluster.port) as front:
        define(front.port)
        with project.running() as flow:
            kafka.send(*numbered(1))
            flow.until(kafka.caught_up, "a commit")
            # A connection that was lost while idle is made anew.
            assert db.value(f"SELECT pg_terminate_backend({db.sessions()[0]}, 60000)")
            kafka.send(*numbered(2))
            flow.until(kafka.caught_up, "a commit")
            front.cut()
            kafka.send(*numbered(3))
            flow.ends(1)
    assert (kafka.committed(), kafka.count("bad")) == ([2, 0, 0], 0)
    define(None)
    project.drain()
    assert logged(db) == ids(kafka.read()) == [1, 2, 3]


def test_an_unsupported_driver_is_named(project, db, define):
    define(NOTING, NOTE, numbered(1), config=database(db) | {"driver": "org.h2.Driver"})
    assert "org.h2.Driver" in project.fails(*FLOW).splitlines()[0]


def test_a_statement_that_cannot_be_prepared_is_named_and_rejects_nothing(project, define):
    define(NOTING, NOTE, numbered(1))
    message = project.fails(*FLOW)
    assert "`note`" in message and 'relation "log" does not exist' in message
    assert project.lines("bad.jsonl") == []


@pytest.mark.parametrize("fault", ["wrong password", "in the url", "closed port", "unknown setting"])
def test_no_failure_shows_the_password(project, db, define, closed_port, fault):
    db.run(LOG)
    project.write({"lineal.yaml": "openlineage: {file: events.jsonl}"})
    config = {
        "wrong password": database(db) | {"password": f"{SECRET}-not"},
        "in the url": {"type": "database", "url": f"{database(db)['url']}?user=etl&password={SECRET}-not"},
        "closed port": database(db, closed_port),
        "unknown setting": database(db) | {"passwort": "", "password": PASSWORD},
    }[fault]
    define(NOTING, NOTE, numbered(1), config=config, retryCount=0)
    project.run(*FLOW, "--json", status=1)
    for command in (["check"], ["explain", "flows/f.yaml"]):
        project.run(*command, status=None)
    assert project.keeps_the_secret()
