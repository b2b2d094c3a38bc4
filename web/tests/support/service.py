"""Runs the mock Kafka or the PostgreSQL of the other suites, until its input ends.

It prints a connection's settings, and then answers each line: a list of events for the topic `in`, or an SQL script.
All lines are JSON.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

sys.path += [str(Path(__file__).parents[3] / "tests" / folder) for folder in ("models", "flows", "postgres")]

from kafka_mock import Kafka
from postgres_cluster import PASSWORD, Cluster


def serve(settings: dict, obey: Callable) -> None:
    print(json.dumps(settings), flush=True)
    for line in sys.stdin:
        obey(json.loads(line))
        print("null", flush=True)


if sys.argv[1] == "kafka":
    with Kafka.start("in") as kafka:
        serve(kafka.preset(), lambda events: kafka.send(*events))
else:
    with Cluster.make(tls=False) as cluster, cluster.database() as database:
        serve({"type": "postgres", "url": database.url("sslmode=disable"), "password": PASSWORD}, database.run)
