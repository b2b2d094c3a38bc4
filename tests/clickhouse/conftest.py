import sys
from pathlib import Path

import pytest

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("models", "s3"))
pytest.register_assert_rewrite("clickhouse_servers", "modelling", "remote_project")

from clickhouse_servers import running_chdb, running_debian  # noqa: E402
from http_front import Proxy  # noqa: E402
from remote_project import RemoteProject  # noqa: E402


@pytest.fixture(scope="session")
def debian(tmp_path_factory):
    with running_debian(tmp_path_factory.mktemp("clickhouse")) as server:
        yield server


@pytest.fixture(scope="session")
def chdb(tmp_path_factory):
    with running_chdb(tmp_path_factory.mktemp("chdb")) as server:
        yield server


@pytest.fixture
def server(request):
    """Debian's, unless the test is marked otherwise. Its database `d` is empty."""
    server = request.getfixturevalue(getattr(request, "param", "debian"))
    server.execute("DROP DATABASE IF EXISTS d", "CREATE DATABASE d")
    return server


@pytest.fixture
def project(tmp_path, server):
    """Its connection is `ch`."""
    project = RemoteProject.make(tmp_path)
    project.configure(connections={"ch": server.connection()})
    return project


@pytest.fixture
def proxy(project, server):
    """It stands between the project and the server."""
    with Proxy(server.port) as proxy:
        project.configure(connections={"ch": server.connection(url=proxy.url)})
        yield proxy
