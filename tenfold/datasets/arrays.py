"""Small operations on Arrow arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Array = Any
"""An Arrow array, in one chunk or several."""


def matching(values: Array, pattern: str) -> Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def every(flags: Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def some(flags: Array) -> bool:
    return bool(pc.any(flags).as_py())


def share(flags: Array) -> float:
    return float(pc.mean(flags).as_py() or 0)


def one_chunk(values: Array) -> Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def contents_of(text: Array) -> Iterator[memoryview]:
    """The bytes of a column of text, a chunk at a time. Searching them is quicker than by cell."""
    offset = "q" if pa.types.is_large_string(text.type) else "i"
    for chunk in filter(len, getattr(text, "chunks", [text])):
        _, offsets, content = chunk.buffers()
        ends = np.frombuffer(offsets, offset, chunk.offset + len(chunk) + 1)
        yield memoryview(content or b"")[ends[chunk.offset] : ends[-1]]


def byte_range(text: Array) -> tuple[int, int]:
    chunks = [np.frombuffer(each, np.uint8) for each in contents_of(text) if each]
    lowest = min((int(each.min()) for each in chunks), default=255)
    return lowest, max((int(each.max()) for each in chunks), default=0)


def texts(values: Sequence[str | None]) -> Array:
    return pa.array(values, pa.string())
