import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "s3"))
pytest.register_assert_rewrite("scenarios")

from bucket_project import BucketProject  # noqa: E402
from minio_server import running_minio  # noqa: E402
from project import Project  # noqa: E402
from shim import Shim  # noqa: E402


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return Shim.build(tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as minio:
        yield minio.new_bucket()


@pytest.fixture(params=["disk", "s3"])
def project(request, tmp_path):
    """An empty project, with each kind of storage in turn."""
    if request.param == "disk":
        return Project(tmp_path / "project").create()
    return BucketProject(tmp_path / "project", bucket=request.getfixturevalue("bucket")).create()
