import itertools

import pytest

pytest.register_assert_rewrite("api_server", "api_receivers")

from api_receivers import Mailbox, Webhook  # noqa: E402
from api_server import ORDERS, Project  # noqa: E402

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project.make(tmp_path_factory.mktemp("api"))


@pytest.fixture(scope="module")
def server(new_project):
    """A server that the tests of one file share, each under its own `name`."""
    project = new_project()
    project.write({"in.csv": "1\n2\n"})
    project.sql(ORDERS)
    with project.serve() as server:
        yield server


@pytest.fixture
def project(server):
    return server.project


@pytest.fixture
def admin(server):
    return server.admin


@pytest.fixture
def name():
    return f"t{next(NUMBERS)}x"


@pytest.fixture(scope="module")
def mailpit(tmp_path_factory):
    with Mailbox.start(tmp_path_factory.mktemp("mail")) as mailbox:
        yield mailbox


@pytest.fixture
def mailbox(mailpit):
    mailpit.clear()
    return mailpit


@pytest.fixture
def webhook():
    with Webhook.start() as webhook:
        yield webhook
