import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "models"))
pytest.register_assert_rewrite("modelling", "remote_project")

from http_front import Proxy  # noqa: E402
from minio_server import running_minio  # noqa: E402
from remote_project import RemoteProject  # noqa: E402


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture
def project(tmp_path, bucket):
    project = RemoteProject.make(tmp_path)
    project.configure(connections={"lake": bucket.connection()})
    return project


@pytest.fixture
def proxy(project, bucket):
    """It stands between the project and the server."""
    with Proxy(bucket.port) as proxy:
        project.configure(connections={"lake": bucket.connection(url=proxy.url)})
        yield proxy
