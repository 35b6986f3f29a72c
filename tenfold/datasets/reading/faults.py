"""The refusal of a file that is not what its first bytes promise."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenfold.spec.problem import TenfoldError


def damaged(kind: str, reason: object, what: str = "The file") -> TenfoldError:
    reason = str(reason).strip().partition("\n")[0][:200].rstrip(".")
    detail = f"{what} cannot be read as {kind}: {reason}. Export or send it again."
    return TenfoldError("unreadable_file", detail)


@contextmanager
def reporting(kind: str, *faults: type[Exception], what: str = "The file") -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is one of its own faults too.
        raise
    except faults as error:
        raise damaged(kind, error, what) from None
