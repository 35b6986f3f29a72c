"""Work that a job can do without."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def dispensable(what: str) -> Iterator[None]:
    """Turn a fault into a warning, which reaches the operator's log and fails any test."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        warnings.warn(f"{what} failed.\n{traceback.format_exc()}", RuntimeWarning, stacklevel=3)
