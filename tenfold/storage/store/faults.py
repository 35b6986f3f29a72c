"""One error for a store that is full or out of reach."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenfold.spec.problem import TenfoldError


def unavailable(reason: str) -> TenfoldError:
    return TenfoldError(
        "store_unavailable",
        f"The store cannot be used: {reason}. Check TENFOLD_STORE_URL and the free space "
        "there and under TENFOLD_HOME, then try again.",
        status=503,
    )


@contextmanager
def reporting_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unavailable(error.strerror or str(error)) from error
