import pytest

from tenfold.evaluation.engines.kernels import engine as kernels
from tenfold.evaluation.engines.logistic import engine as logistic


@pytest.fixture
def tiny_tables_are_served(monkeypatch):
    """These engines pass over tables as small as a test's, since refitting those is quicker."""
    monkeypatch.setattr(kernels, "FEWEST_ROWS", 0)
    monkeypatch.setattr(kernels, "FEWEST_FITS_TIMES_COLUMNS", 0)
    monkeypatch.setattr(logistic, "FEWEST_ROWS_PER_SAMPLED", 0)
    monkeypatch.setattr(logistic, "FEWEST_FITS", 0)
