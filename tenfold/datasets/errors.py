"""The limits on a table's size, and the errors that reading raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NoReturn

from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

CHUNK_BYTES = 1 << 20
CELL_BYTES = 8
FORMATS = "CSV, Parquet or another format that Tenfold reads"


def check_bytes(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TenfoldError(
            "dataset_too_large",
            f"The data takes at least {size:,} bytes, uncompressed, and the limit is "
            f"{max_bytes:,}. Use fewer rows or columns, or raise TENFOLD_MAX_DATASET_BYTES.",
            status=413,
        )


def check_shape(rows: int = 0, columns: int = 0) -> None:
    for what, count, limit in (("rows", rows, LIMITS.rows), ("columns", columns, LIMITS.columns)):
        if count > limit:
            raise TenfoldError(
                f"too_many_{what}",
                f"The table has at least {count:,} {what}, and the limit is {limit:,}. Use fewer.",
                status=413,
            )


def check_size(rows: int, columns: int, max_bytes: int) -> None:
    """Both limits, for a table that takes 8 bytes a cell."""
    check_shape(rows, columns)
    check_bytes(CELL_BYTES * rows * columns, max_bytes)


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def count_lines(stream: IO[bytes]) -> int:
    return sum(max(each.count(b"\n"), each.count(b"\r")) for each in chunks_of(stream))


def damaged(kind: str, reason: object, what: str = "The file") -> TenfoldError:
    reason = str(reason).strip().partition("\n")[0][:200].rstrip(".")
    detail = f"{what} cannot be read as {kind}: {reason}. Export or send it again."
    return TenfoldError("unreadable_file", detail)


@contextmanager
def reporting(kind: str, *faults: type[Exception], what: str = "The file") -> Iterator[None]:
    """Reports a parser's `faults` as a damaged file."""
    try:
        yield
    except MemoryError:  # Arrow's is also an ArrowException, but says nothing about the file.
        raise
    except faults as error:
        raise damaged(kind, error, what) from None


def read_error(code: str, detail: str, option: str) -> TenfoldError:
    return TenfoldError(code, detail, f"/dataset/read/{option}")


def refuse_unused_option(option: str, source: str) -> NoReturn:
    detail = f"read.{option} has no effect on {source}. Leave it out."
    raise read_error("option_has_no_effect", detail, option)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def unsupported_format(found: str) -> TenfoldError:
    return TenfoldError("unsupported_format", f"The file holds {found}. Save it as {FORMATS}.")
