import pytest
from shim import Shim

pytest.register_assert_rewrite("scenarios")


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return Shim.build(tmp_path_factory.mktemp("shim"))
