import os
import socket
import sys
from pathlib import Path

import pytest

# gRPC reads these as it loads. Its fork handlers would stall each process that a test starts.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# For their projects, the Flight and HTTP clients, and OpenLineage's schemas.
sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("models", "flight", "api", "lineage")]
pytest.register_assert_rewrite(
    "api_server", "modelling", "raw_client", "serving", "postgres_cluster", "postgres_project"
)

from postgres_cluster import Cluster  # noqa: E402
from postgres_project import Job, Shop  # noqa: E402


@pytest.fixture(scope="session")
def cluster():
    with Cluster.make(tls=True) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def spare_cluster():
    """It has no TLS, and may be killed."""
    with Cluster.make(tls=False) as cluster:
        yield cluster


@pytest.fixture
def db(cluster):
    with cluster.database() as db:
        yield db


@pytest.fixture
def project(tmp_path, db):
    return Shop.on(db, tmp_path)


@pytest.fixture(params=["through_lineal", "native"])
def native(request):
    return request.param == "native"


@pytest.fixture
def job(project, db, native):
    return Job(project, db, native)


@pytest.fixture
def closed_port():
    """It is bound, so that no other process can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
