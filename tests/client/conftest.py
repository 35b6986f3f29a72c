import numpy as np
import pytest

from tenfold_client import Client


@pytest.fixture
def client(embedded):
    with Client(embedded.url, trust_env=False) as connected:
        yield connected


@pytest.fixture
def unseeded_numpy():
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    yield
    np.random.set_bit_generator(before)
