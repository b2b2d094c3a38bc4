import sys
import warnings
from pathlib import Path

import pytest

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("models", "s3"))
pytest.register_assert_rewrite("modelling", "remote_project", "graph_project")

from graph_project import GraphProject  # noqa: E402

# The servers' libraries import deprecated modules and ciphers.
with warnings.catch_warnings(action="ignore"):
    from file_servers import running_ftp, running_sftp


@pytest.fixture
def project(tmp_path):
    project = GraphProject.make(tmp_path)
    project.configure()
    return project


@pytest.fixture
def ftp(tmp_path):
    with running_ftp(tmp_path / "ftp") as server:
        yield server


@pytest.fixture
def sftp(tmp_path):
    with running_sftp(tmp_path / "sftp") as server:
        yield server


@pytest.fixture(params=["ftp", "sftp"])
def server(request):
    return request.getfixturevalue(request.param)
