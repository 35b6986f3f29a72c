"""Refusing a table that is too large, as soon as that is known."""

from collections.abc import Iterable, Iterator
from typing import IO

from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

CHUNK_BYTES = 1 << 20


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


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def bounded(chunks: Iterable[bytes], max_bytes: int) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        check_bytes(size, max_bytes)
        yield chunk
