import pytest

from harness.webserver import web_server
from tests.datasets.support import Reader


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("home"))


@pytest.fixture
def web():
    with web_server() as server:
        yield server
