"""Tables of any length, of which the API holds one small piece at a time.

A bounded process writes some parts of the table to a scratch file, and the API reads that back.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from tenfold.db.deployment import Deployment
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

PIECE_BYTES = 1 << 20
SPOOL_BYTES = 64 << 20
Part = Iterable[Any]
"""Arrow record batches."""
Parts = Callable[[OpenedJob, int], tuple[Any, Iterator[Part]]]
"""A table's schema, and its parts from the one with the given number. It must pickle."""


@dataclass(frozen=True)
class TableStream:
    schema: Any
    pieces: Generator[Any]
    """Arrow record batches, made as they are asked for."""


def spooled(deployment: Deployment, job: JobRef, parts: Parts) -> TableStream:
    """The first parts are made now, so that a refusal comes before the answer begins."""

    def schema_then_pieces() -> Generator[Any]:
        with deployment.store.scratch() as folder:
            path = folder / "spool.arrow"
            start: int | None = 0
            while start is not None:
                is_first, start = start == 0, bounded(deployment, _spool, job, parts, start, path)
                with pa.OSFile(str(path)) as file, pa.ipc.open_stream(file) as reader:
                    if is_first:
                        yield reader.schema
                    yield from reader

    stream = schema_then_pieces()
    return TableStream(next(stream), stream)


def _spool(store: Store, job: JobRef, parts: Parts, start: int, path: Path) -> int | None:
    """The number of the part to go on from, if the file is full."""
    schema, remaining = parts(OpenedJob(job, store), start)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for number, part in enumerate(remaining, start):
            if file.tell() > SPOOL_BYTES:
                return number
            for batch in part:
                rows = max(1, len(batch) * PIECE_BYTES // max(batch.nbytes, 1))
                for at in range(0, len(batch), rows):
                    writer.write_batch(batch.slice(at, rows))
    return None
