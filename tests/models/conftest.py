import pytest

pytest.register_assert_rewrite("modelling")

from modelling import Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    return Project.make(tmp_path)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """For a project that several tests look at, and none changes."""
    return lambda: Project.make(tmp_path_factory.mktemp("project"))
