"""The history of scores, as a stream of table pieces."""

from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa

from tenfold.automation.history import OTHER_SCORES, read_scores
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.jobs.spooling import TableStream
from tenfold.spec.history import ScoreFilter

ROWS_PER_PIECE = 5_000
SCHEMA = pa.schema(
    {"job_id": pa.string(), "finished_at": pa.timestamp("us", "UTC")}
    | dict.fromkeys(("labels", "model", "metric"), pa.string())
    | dict.fromkeys(("value", "low", "high", "baseline"), pa.float64())
    | {"rank": pa.int64(), "gate_passed": pa.bool_()}
    | dict.fromkeys(OTHER_SCORES, pa.float64())
    | dict.fromkeys(("status", "error_code", "schedule_id", "findings"), pa.string())
)


def scores_table(
    deployment: Deployment, project: str, wanted: ScoreFilter, limit: int | None, cursor: str | None
) -> TableStream:
    """With no limit, every match. No connection is held while a caller reads a piece."""
    # Read now, so that a bad label or cursor is refused before the answer begins.
    first = read_scores(deployment, project, wanted, limit or ROWS_PER_PIECE, cursor)

    def pieces(rows: Sequence[Record], cursor: str | None) -> Generator[Any]:
        while rows:
            yield pa.record_batch(list(zip(*rows, strict=True))[: len(SCHEMA)], schema=SCHEMA)
            if limit is not None or cursor is None:
                return
            rows, cursor = read_scores(deployment, project, wanted, ROWS_PER_PIECE, cursor)

    return TableStream(SCHEMA, pieces(*first))
