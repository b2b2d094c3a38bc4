import subprocess
import sys
from pathlib import Path

import pytest

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("differential", "s3"))
pytest.register_assert_rewrite("local_cluster")

from local_cluster import Cluster, Project  # noqa: E402


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        yield cluster


@pytest.fixture
def own_cluster(tmp_path_factory):
    """It has no workers yet, and a test may harm it."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def project(tmp_path, cluster):
    return Project(tmp_path, cluster)


@pytest.fixture(scope="session")
def tpch(tmp_path_factory):
    """With small row groups, so that each task has some of the large tables."""
    folder = tmp_path_factory.mktemp("tpch").resolve()
    generate = [Path(sys.executable).with_name("tpchgen-cli")]
    common = ["-s", "0.03", "--output-dir", folder]
    subprocess.run([*generate, "parquet", *common, "--row-group-bytes", "300000"], check=True, capture_output=True)
    subprocess.run([*generate, "csv", *common, "--tables", "lineitem,orders"], check=True, capture_output=True)
    return folder
