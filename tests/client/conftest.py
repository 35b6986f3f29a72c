import pytest

from tenfold_client import Client


@pytest.fixture
def client(embedded):
    with Client(embedded.url, trust_env=False) as connected:
        yield connected
