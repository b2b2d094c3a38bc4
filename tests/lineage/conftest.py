import sys
from pathlib import Path

import pytest
from event_schemas import Schemas
from workspace import Workspace

# For the query generator.
sys.path.append(str(Path(__file__).parent.parent / "differential"))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path.resolve())


@pytest.fixture(scope="session")
def schemas():
    return Schemas.from_environment()
