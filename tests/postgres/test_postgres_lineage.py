"""Tables of connections in lineage, in OpenLineage's events and in models."""

import json

from event_schemas import Schemas
from postgres_project import BOLT, NUT, ORDERS, says

EDGES = "SELECT output_table, output_column, source_table, source_column, subtype FROM lineal.column_lineage"


def names(datasets: list[dict]) -> list[tuple]:
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


def test_columns_are_traced_through_the_server(job, project):
    job.define("id, upper(item) AS loud", "orders WHERE at > '2026-01-01'")
    project.transform("local", "SELECT loud FROM shop.marts.copy")
    assert set(project.rows(EDGES)) == {
        ("shop.marts.copy", "id", "shop.public.orders", "id", "IDENTITY"),
        ("shop.marts.copy", "loud", "shop.public.orders", "item", "TRANSFORMATION"),
        ("shop.marts.copy", None, "shop.public.orders", "at", "FILTER"),
        ("local", "loud", "shop.marts.copy", "loud", "IDENTITY"),
    }
    affected = json.loads(project.run("impact", "shop.public.orders.item", "--format", "json").stdout)
    assert [row["affected"] for row in affected] == ["shop.marts.copy.loud", "local.loud"]


def test_events_have_openlineage_names(job, project, db):
    job.define("id, item")
    job.run()
    project.connect(db.url(), namespace="postgres://shop.example:5432")
    job.run()
    events, schemas = project.events(), Schemas.from_environment()
    for event in events:
        schemas.validate(event)
    assert [event["eventType"] for event in events] == ["START", "COMPLETE"] * 2

    namespaces = [f"postgres://127.0.0.1:{db.cluster.port}", "postgres://shop.example:5432"]
    for event, namespace in zip(events[1::2], namespaces, strict=True):
        assert names(event["inputs"]) == [(namespace, f"{db.name}.public.orders")]
        assert names(event["outputs"]) == [(namespace, f"{db.name}.marts.copy")]
        (output,) = event["outputs"]
        assert names(output["facets"]["columnLineage"]["fields"]["item"]["inputFields"]) == names(event["inputs"])
        assert output["outputFacets"]["outputStatistics"]["rowCount"] == 2


def test_native_sql_that_cannot_be_planned_has_table_lineage(project, db):
    db.run(f"{ORDERS} CREATE SCHEMA stock; CREATE TABLE stock.parts (id int)")
    query = (
        "WITH o AS (SELECT * FROM orders) SELECT to_tsvector(item)::text AS words FROM o JOIN stock.parts USING (id)"
    )
    project.transform("t", query, connection="shop", target="shop.marts.t")
    project.run("check")
    project.run("run")
    assert {name for _, name in names(project.events()[-1]["inputs"])} == {
        f"{db.name}.public.orders",
        f"{db.name}.stock.parts",
    }
    assert says(project.run("impact", "shop.stock.parts").stdout, "shop.marts.t")
    assert project.rows("SELECT subject FROM lineal.diagnostics WHERE kind = 'broken'") == []


def test_a_column_that_the_server_lost_fails_the_check(job, project, db):
    job.define("id, item")
    db.run("ALTER TABLE orders DROP item")
    assert says(project.fails("check"), "item", "copy.sql")


def test_a_model_reads_a_connection(project, db):
    db.run(ORDERS)
    definition = """
        objects:
          - {model_name: parts, type: table, table: shop.public.orders}
          - {model_name: late, type: sql, sql_text: "SELECT id FROM shop.public.orders WHERE id > 0"}
        sql: SELECT id, item FROM parts JOIN late USING (id)
    """
    project.model(definition)
    project.run("run", "m")
    assert project.rows("FROM m ORDER BY id") == [BOLT, NUT]
    assert ("m", "item", "shop.public.orders", "item", "IDENTITY") in project.rows(EDGES)
