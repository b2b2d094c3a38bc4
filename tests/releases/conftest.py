import shutil

import pytest

pytest.register_assert_rewrite("released_project")

from released_project import RELEASES, Project  # noqa: E402


@pytest.fixture(params=sorted(path.name for path in RELEASES.iterdir() if path.is_dir()))
def project(request, tmp_path):
    """A copy of a release's project, in another place and with new modification times."""
    return Project(shutil.copytree(RELEASES / request.param, tmp_path / "moved", copy_function=shutil.copyfile))
