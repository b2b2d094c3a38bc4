"""The commands that a newcomer tries first: `lineal demo`, and the README's trial of a flow."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from api_server import TIMEOUT, Project, links, statuses

REPOSITORY = Path(__file__).parents[2]


def alone(project: Project, folder: Path, *arguments: str) -> subprocess.CompletedProcess:
    """With no project chosen, and no other program to be found."""
    environment = {"HOME": str(project.home), "PATH": str(project.home), "TZ": "UTC"}
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "timeout": TIMEOUT}
    return subprocess.run(project.command(*arguments), capture_output=True, encoding="utf-8", **options)


@pytest.fixture(scope="module")
def server(new_project):
    """Of a demo that was made in an empty folder."""
    project = new_project()
    ran = alone(project, project.root, "demo", ".")
    assert (ran.returncode, "warning" in ran.stdout) == (0, False), ran.stdout + ran.stderr
    with project.serve("--no-scheduler") as server:
        yield server


def records(project: Project, name: str) -> list[dict]:
    return list(csv.DictReader(project.read(name).splitlines()))


def test_it_makes_a_new_folder_with_the_same_files_and_tells_how_to_go_on(project, tmp_path):
    ran = alone(project, tmp_path, "demo", "new/my shop")
    assert ran.returncode == 0, ran.stderr
    assert "lineal serve --project 'new/my shop'\n" in ran.stdout + ran.stderr
    made, first = Project(tmp_path / "new/my shop", project.home).files(), project.files()
    assert made.keys() == first.keys()
    assert [name for name in made if made[name] != first[name] and not name.startswith("out/")] == []
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


@pytest.mark.parametrize("present", ["lineal-demo/notes.txt", "lineal-demo/.hidden", "lineal-demo"])
def test_it_refuses_a_place_that_is_taken(project, tmp_path, present):
    taken = Project(tmp_path, project.home)
    taken.write({present: "mine"})
    ran = alone(project, tmp_path, "demo")
    assert ran.returncode != 0
    assert ran.stderr.startswith("error: ")
    assert "lineal-demo" in ran.stderr
    assert taken.files() == {present: b"mine"}
    assert not list(tmp_path.rglob(".lineal"))


def test_it_has_every_file_of_its_source(project):
    source = Project(REPOSITORY / "demo", project.home).files()
    assert {name: project.files().get(name) for name in source} == source


def test_it_passes_its_check_and_nothing_is_broken(project, admin):
    ran = alone(project, project.root, "check")
    assert (ran.returncode, "warning" in ran.stderr) == (0, False), ran.stderr
    assert admin.rows("FROM lineal.diagnostics WHERE kind <> 'unused column'") == []


def test_its_pipeline_its_graph_and_its_flow_have_run(admin):
    (nightly,) = admin.get("/pipelines")["items"]
    steps = statuses(admin.get(f"/runs/{nightly['last_run']['run_id']}"))
    assert steps.pop("nothing_sold") == "skipped"
    assert list(steps.values()) == ["success"] * 12
    assert [own["last_run"]["status"] for own in admin.get("/flows")] == ["success"]
    phases = admin.get("/graphs/returns/diagram")["last_run"]["phases"]
    assert [(own["status"], own["rows_rejected"]) for own in phases] == [("success", 4), ("success", 0)]


def test_its_figures_follow_from_its_files(project, admin):
    rows = {own["id"]: own["rows"] for own in admin.get("/schema")["tables"]}
    expected = {"customers": 400, "products": 32, "orders": 5000, "order_items": 9000, "clicks": 2994}
    assert {name: rows[name] for name in expected} == expected
    assert len(project.read("out/bad_clicks.jsonl").splitlines()) == 6

    prices = {own["sku"]: Decimal(own["price"]) for own in records(project, "data/products.csv")}
    paid = {own["id"] for own in records(project, "data/orders.csv") if own["status"] == "paid"}
    revenues = Counter()
    for line in records(project, "data/order_items.csv"):
        revenues[line["sku"]] += prices[line["sku"]] * int(line["quantity"]) * (line["order_id"] in paid)
    top = admin.rows("SELECT sku, revenue::TEXT AS exact FROM top_products ORDER BY revenue DESC")
    assert [(own["sku"], Decimal(own["exact"])) for own in top] == revenues.most_common(10)
    for query in ("sum(revenue)::TEXT AS n FROM daily_revenue", "sum(spent)::TEXT AS n FROM customer_value"):
        assert Decimal(admin.rows(f"SELECT {query}")[0]["n"]) == revenues.total()
    assert admin.rows("SELECT DISTINCT segment FROM customer_value ORDER BY 1") == [
        {"segment": "gold"},
        {"segment": "regular"},
    ]


def test_its_schema_has_relationships_and_more_to_suggest(admin):
    assert links(admin.get("/schema")) == [
        ("check", "orders", ["customer_id"], "customers", ["id"]),
        ("declared", "order_items", ["order_id"], "orders", ["id"]),
    ]
    assert admin.suggestions(tables=["order_items", "clicks"]) == [
        ("clicks.customer_id", "customers.id", "table_and_column", 400, 400, 1.0),
        ("clicks.sku", "products.sku", "column", 32, 32, 0.9),
        ("order_items.sku", "products.sku", "column", 32, 32, 0.9),
    ]


def test_its_transforms_with_placeholders_can_be_previewed(admin):
    def rows(name: str) -> list[dict]:
        draft = {"replaces": name, "text": admin.get(f"/transforms/{name}")["text"]}
        return admin.post("/drafts/transforms/preview", draft)["rows"]

    assert (len(rows("top_products")), len(rows("customer_value"))) == (10, 100)


def test_the_readmes_flow_command_works_as_it_is_written(new_project):
    project = new_project()
    shutil.copytree(REPOSITORY / "fixtures/flows", project.root / "fixtures/flows")
    files = project.files()
    (command,) = re.findall(r"lineal (flow --config [^`\n#]+)", (REPOSITORY / "README.md").read_text(encoding="utf-8"))
    ran = alone(project, project.root, *shlex.split(command))
    assert ran.returncode == 0, ran.stderr
    assert [json.loads(line) for line in ran.stdout.splitlines()] == [
        {"invoice": "INV-1", "customer": "Ada", "gross": 144.6},
        {"invoice": "INV-2", "customer": "Boris", "gross": 96},
    ]
    assert "n/a" in ran.stderr
    assert project.files() == files


# They need a file, a commit or a server that the demo has not.
NOT_OF_THE_DEMO = re.compile(r"report\.sql|--connect|old-project|origin/main|orders_v2|rates\.json")


def test_the_examples_of_the_help_work_in_it(project, tmp_path):
    made = alone(project, tmp_path, "demo", ".")
    assert "\nsales: a view in " in made.stderr, made.stderr
    commands = "sql runs run flow schedules check explain verify lineage impact diagnostics replace storage vacuum"
    shown = "".join(alone(project, tmp_path, "help", command).stdout for command in commands.split())
    examples = [line for line in re.findall(r"^  lineal (.+)", shown, re.MULTILINE) if not NOT_OF_THE_DEMO.search(line)]
    assert "impact orders.status" in examples
    for example in examples:
        ran = alone(project, tmp_path, *shlex.split(example))
        assert ran.returncode == 0, f"{example}: {ran.stderr}"
