import socket
import sys
from pathlib import Path

import pytest

# For their projects, PostgreSQL, the HTTP client and OpenLineage's schemas.
sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("models", "postgres", "api", "lineage")]
pytest.register_assert_rewrite("modelling", "postgres_cluster", "api_server", "flow_project", "kafka_mock")

from flow_project import Flows  # noqa: E402
from kafka_mock import Kafka  # noqa: E402
from postgres_cluster import Cluster  # noqa: E402


@pytest.fixture
def kafka():
    with Kafka.start("in", "out", "bad") as kafka:
        yield kafka


@pytest.fixture
def far():
    """A second cluster, so that a destination can fail while the source stays."""
    with Kafka.start("out") as kafka:
        yield kafka


@pytest.fixture
def project(tmp_path, kafka):
    project = Flows.make(tmp_path)
    project.presets(main=kafka.preset())
    return project


@pytest.fixture(scope="session")
def cluster():
    with Cluster.make(tls=False) as cluster:
        yield cluster


@pytest.fixture
def db(cluster):
    with cluster.database() as db:
        yield db


@pytest.fixture
def closed_port():
    """It is bound, so that no other process can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
