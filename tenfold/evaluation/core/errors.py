"""Errors in optional work, which must not fail the job."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def warn_on_error(what: str) -> Iterator[None]:
    """Turn an exception into a warning, which reaches the operator's log and fails any test."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        warnings.warn(f"{what} failed.\n{traceback.format_exc()}", RuntimeWarning, stacklevel=3)
