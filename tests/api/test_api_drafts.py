"""Checks and previews of definitions that are not saved."""

import pytest
from api_server import GRAPH, PATHS

ORDERS = "objects: [{model_name: orders, type: table}]\n"
SOUND = {
    "transforms": "SELECT id FROM orders",
    "models": ORDERS,
    "pipelines": "steps:\n  only: {compute: SELECT 1 AS one}\n",
    "graphs": GRAPH,
}
# With the line and the column of the word `lost`.
FAULTY = {
    "transforms": ("SELECT id,\n  lost FROM orders", 2, 3),
    "models": (ORDERS + "sql: SELECT lost FROM orders\n", 2, 13),
    "pipelines": ("steps:\n  only: {transform: lost}\n", 2, 21),
    "graphs": (GRAPH.replace("FLAT_FILE_WRITER", "lost"), 5, 28),
}
PREVIEWED = ["transforms", "models"]
ROUTES = [*(f"{kind}/check" for kind in ("transforms", "models", "pipelines")), *(f"{k}/preview" for k in PREVIEWED)]


@pytest.fixture(scope="module", autouse=True)
def tables(server):
    server.project.write(dict.fromkeys(["../outside.csv", ".hidden.csv", "open.csv"], "word\nclassified\n"))
    server.project.sql("""
        CREATE SCHEMA sales; CREATE TABLE sales.deals AS SELECT 'deal' AS word;
        CREATE SCHEMA hr; CREATE TABLE hr.wages AS SELECT 'classified' AS word;
        CREATE TABLE numbers AS SELECT value AS n FROM generate_series(1, 300);
    """)


@pytest.fixture(scope="module")
def ann(server):
    return server.user("ann")


@pytest.fixture(scope="module")
def bob(server):
    return server.user("bob")


@pytest.fixture(scope="module")
def seller(server):
    return server.user("seller", "analyst", "sales")


def text_of(route: str, query: str, name: str) -> str:
    return {
        "transforms": f"/* lineal\ntarget: sales.{name}\n*/\n{query}",
        "models": f'objects: [{{model_name: words, type: sql, sql: "{query}"}}]\n',
        "pipelines": f'steps: {{read: {{compute: "{query}"}}}}\n',
    }[route.partition("/")[0]]


def preview(client, kind: str, text: str, expect: int = 200, **naming: str) -> dict:
    return client.post(f"/drafts/{kind}/preview", {"text": text, **naming}, expect)


def state(project, admin, kind: str) -> list:
    return [project.files(), admin.get("/schema"), admin.get(f"/{kind}"), admin.get(f"/{kind}", archived="true")]


@pytest.mark.parametrize("kind", SOUND)
def test_a_check_writes_nothing(project, admin, name, kind):
    made = admin.create(kind, name, SOUND[kind])
    before = state(project, admin, kind), admin.get("/runs")
    passed = {"warnings": [], "edges": [] if kind == "pipelines" else None}
    for naming in ({"name": f"{name}_new"}, {"replaces": name}, {"replaces": str(made["id"]), "name": name}):
        assert admin.post(f"/drafts/{kind}/check", {"text": SOUND[kind] + "\n", **naming}) == passed
    assert (state(project, admin, kind), admin.get("/runs")) == before


@pytest.mark.parametrize("kind", FAULTY)
def test_a_check_finds_what_a_save_would_and_in_its_place(project, admin, name, kind):
    (text, line, column), files = FAULTY[kind], project.files()
    refusal = admin.post(f"/drafts/{kind}/check", {"name": name, "text": text}, 400)
    (detail,) = refusal["details"]
    assert "`lost`" in detail["message"]
    assert (detail["file"], detail["line"], detail["column"]) == (PATHS[kind].format(name), line, column)
    assert admin.create(kind, name, text, 400) == refusal
    if kind in PREVIEWED:
        assert preview(admin, kind, text, 400, name=name) == refusal
    assert project.files() == files


@pytest.mark.parametrize("route", ROUTES)
def test_a_draft_needs_a_free_name_or_what_it_replaces(admin, name, route):
    kind = route.partition("/")[0]
    admin.create(kind, name, SOUND[kind])
    for naming, status in [({}, 400), ({"name": "../up"}, 400), ({"name": name}, 409), ({"replaces": "absent"}, 404)]:
        assert admin.post(f"/drafts/{route}", {"text": SOUND[kind], **naming}, status)["message"]


@pytest.mark.parametrize("kind", PREVIEWED)
def test_a_preview_shows_the_draft_and_leaves_the_saved_one(project, admin, name, kind):
    admin.create(kind, name, text_of(kind, "SELECT 'saved' AS word", name))
    admin.post(f"/{kind}/{name}/run")
    before = state(project, admin, kind)[:2]
    for naming in ({"replaces": name}, {"name": f"{name}_new"}):
        text = text_of(kind, "SELECT upper(word) AS word FROM sales.deals", naming.get("name", name))
        shown = preview(admin, kind, text, **naming)
        assert (shown["columns"], shown["rows"]) == ([{"name": "word", "type": "TEXT"}], [{"word": "DEAL"}])
        assert (shown["truncated"], shown["rows_written"]) == (False, None)
    assert state(project, admin, kind)[:2] == before
    assert admin.rows(f"FROM {'sales' if kind == 'transforms' else 'public'}.{name}") == [{"word": "saved"}]


@pytest.mark.parametrize("kind", PREVIEWED)
def test_a_failed_preview_is_not_the_saved_ones_last_run(admin, name, kind):
    admin.create(kind, name, text_of(kind, "SELECT 1 AS n", name))
    run = admin.post(f"/{kind}/{name}/run")["run_id"]
    failing = text_of(kind, "SELECT 1 / (n - 2) AS n FROM numbers", name)
    assert "Divide by zero" in preview(admin, kind, failing, 400, replaces=name)["message"]
    assert admin.get(f"/{kind}", search=name)["items"][0]["last_run"]["run_id"] == run
    assert admin.rows("FROM lineal.diagnostics WHERE kind = 'failing'") == []


@pytest.mark.parametrize("count", [20, 100, 101])
@pytest.mark.parametrize("kind", PREVIEWED)
def test_a_preview_gives_100_rows_and_tells_of_more(admin, name, kind, count):
    shown = preview(admin, kind, text_of(kind, f"SELECT n FROM numbers WHERE n <= {count}", name), name=name)
    assert (len(shown["rows"]), shown["truncated"]) == (min(count, 100), count > 100)


def test_a_preview_of_an_endless_query_ends(admin, name):
    shown = preview(admin, "transforms", "SELECT value AS n FROM range(1000000000000000)", name=name)
    assert (len(shown["rows"]), shown["truncated"]) == (100, True)


def test_a_preview_takes_defaults_and_goes_past_the_cursor(admin, name):
    header = "/* lineal\nmaterialize: incremental\ncursor: id\nparams: {least: {type: number, default: 30}}\n*/\n"
    text = header + "SELECT id FROM orders WHERE total >= {{least}} ORDER BY id"
    admin.create("transforms", name, text)
    admin.post(f"/transforms/{name}/run")
    assert preview(admin, "transforms", text, replaces=name)["rows"] == [{"id": 3}, {"id": 4}]


def test_a_preview_says_that_the_context_is_null(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    steps = f"steps:\n  sum: {{compute: SELECT 5 AS total}}\n  use: {{transform: {name}, after: sum}}\n"
    admin.create("pipelines", name, steps)
    shown = preview(admin, "transforms", "SELECT {{ctx.total}} AS n", replaces=name)
    assert shown["rows"] == [{"n": None}]
    assert shown["warnings"] == ["`ctx.total` is null here, since only a pipeline gives it a value"]


def test_a_preview_runs_no_transform_that_it_reads(admin, name):
    admin.create("transforms", name, "SELECT 1 AS n")
    draft = {"name": f"{name}_next", "text": f"FROM {name}"}
    admin.post("/drafts/transforms/check", draft)
    assert "run the transforms" in admin.post("/drafts/transforms/preview", draft, 400)["details"][0]["hint"]
    admin.post(f"/transforms/{name}/run")
    assert admin.post("/drafts/transforms/preview", draft)["rows"] == [{"n": 1}]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE sales.deals",
        "INSERT INTO sales.deals VALUES ('more')",
        "SELECT 1 AS n; DROP TABLE sales.deals",
        "SELECT 1 AS n INTO sales.made",
        "COPY sales.deals TO 'copied.csv'",
    ],
)
def test_a_draft_is_a_query_and_no_other_statement(project, admin, name, route, statement):
    before = project.files(), admin.get("/schema")
    admin.post(f"/drafts/{route}", {"name": name, "text": text_of(route, statement, name)}, 400)
    assert (project.files(), admin.get("/schema")) == before


def test_a_granted_schema_is_previewed(seller, name):
    text = text_of("transforms", "FROM sales.deals", name)
    assert preview(seller, "transforms", text, name=name)["rows"] == [{"word": "deal"}]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("source", ["hr.wages", "hr.absent", "lineal.runs", "'open.csv'", "(FROM hr.wages) AS inner_"])
def test_what_is_not_granted_is_not_read(seller, name, route, source):
    draft = {"name": name, "text": text_of(route, f"SELECT word FROM {source}", name)}
    assert seller.post(f"/drafts/{route}", draft, 403)["code"] == "denied"


@pytest.mark.parametrize("route", ["transforms/check", "transforms/preview"])
@pytest.mark.parametrize(
    "text",
    [
        "/* lineal\ntarget: hr.mine\n*/\nFROM sales.deals",
        "/* lineal\ntarget: sales.mine\nparams: {p: {default: hr.wages, raw: true}}\n*/\nFROM {{p}}",
        "/* lineal\ntarget: sales.mine\nowner: ann\n*/\nFROM sales.deals",
    ],
)
def test_a_header_leads_past_no_right(ann, seller, name, route, text):
    assert seller.post(f"/drafts/{route}", {"name": name, "text": text}, 403)["code"] == "denied"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("file", ["../outside.csv", ".hidden.csv"])
def test_a_guarded_file_is_refused_even_to_an_admin(admin, name, route, file):
    draft = {"name": name, "text": text_of(route, f"SELECT word FROM '{file}'", name)}
    assert "classified" not in str(admin.post(f"/drafts/{route}", draft, 403))


def test_a_transform_that_has_not_run_lends_no_rights(admin, seller, name):
    admin.create("transforms", name, {"target": f"sales.{name}", "materialize": "view", "query": "FROM hr.wages"})
    text = text_of("transforms", f"FROM sales.{name}", f"{name}_next")
    reply = seller.send("POST", "/drafts/transforms/preview", json={"name": f"{name}_next", "text": text})
    assert reply.status_code in (400, 403)
    assert "classified" not in reply.text


@pytest.mark.parametrize("kind", PREVIEWED)
def test_a_draft_of_a_pipeline_borrows_no_step(ann, bob, name, kind):
    ann.create(kind, name, SOUND[kind])
    draft = {"name": name, "text": f"steps: {{borrow: {{{kind.removesuffix('s')}: {name}}}}}"}
    assert ann.post("/drafts/pipelines/check", draft) == {"warnings": [], "edges": []}
    bob.post("/drafts/pipelines/check", draft, 403)


def test_only_its_owner_runs_a_models_script(project, ann, bob, name):
    script = f"def after_all(df):\n    open('{name}.ran', 'w').close()\n    return df.select('id').filter('id = 2')\n"
    project.write({f"models/{name}/script.py": script})
    preview(bob, "models", ORDERS, 403, name=name)
    project.write({f"models/{name}/model.yaml": "owner: ann\n" + ORDERS})
    preview(bob, "models", ORDERS, 409, name=name)
    preview(bob, "models", ORDERS, 403, replaces=name)
    ann.post("/drafts/models/check", {"replaces": name, "text": ORDERS})
    assert not project.has(f"{name}.ran")
    assert preview(ann, "models", ORDERS, replaces=name)["rows"] == [{"id": 2}]
    assert project.has(f"{name}.ran")
