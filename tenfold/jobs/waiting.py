"""Why an unfinished job is not moving."""

from collections.abc import Callable

from sqlalchemy import func, select

from tenfold.db.columns import Clock
from tenfold.db.database import Record
from tenfold.db.deployment import POOL_SLOTS
from tenfold.db.tables import jobs, units
from tenfold.queue import needs
from tenfold.queue.workers import Seen
from tenfold.spec.request import DEFAULT_POOL

# Any job waits for moments between its steps.
NOTICEABLE_SECONDS = 2
_due = select(func.min(units.c.due)).where(units.c.job == jobs.c.seq).correlate(jobs)
_lease_end = _due.with_only_columns(func.max(units.c.due)).where(units.c.state == "running")
FACTS = (
    POOL_SLOTS.label("slots"),
    Clock().label("now"),
    _due.where(units.c.state == "queued").scalar_subquery().label("queued_from"),
    _lease_end.scalar_subquery().label("lease_end"),
)


def waiting_for(job: Record, lease: float, seen_in: Callable[[str], list[Seen]]) -> str | None:
    """`job` is a row of `jobs`, with the columns in `FACTS`."""
    if job.finished_at is not None:
        return None
    if not job.slots and (job.lease_end or job.queued_from or not job.waiting_for):
        option = "" if job.pool == DEFAULT_POOL else f" --pool {job.pool}"
        return f"A worker: none is alive. Start one with `tenfold worker{option}`."
    is_queued = job.lease_end is None and job.queued_from is not None
    if is_queued and job.needs and (lacking := _lacking(job, seen_in(job.pool))):
        return f"A worker of pool {job.pool!r} that has {', '.join(sorted(lacking))}."
    reason: str | None = job.waiting_for
    return reason or (_in_queue(job) if is_queued else _while_running(job, lease))


def _lacking(job: Record, seen: list[Seen]) -> needs.Words:
    """What the live worker that comes nearest does not have."""
    wanted = needs.from_text(job.needs)
    return min(
        (wanted - each.provides for each in seen if each.live_slots), key=len, default=wanted
    )


def _in_queue(job: Record) -> str | None:
    if job.queued_from > job.now:
        return "Another try: the store, the source or the database failed the last one."
    if job.now - job.queued_from < NOTICEABLE_SECONDS:
        return None
    if job.dataset is None:
        return "Its turn to read its source: other jobs are running, or are reading theirs."
    return f"A free slot: those of pool {job.pool!r} that can run it are busy with other jobs."


def _while_running(job: Record, lease: float) -> str | None:
    if job.lease_end is None:
        return None
    if job.lease_end - job.now < max(lease - 2 * NOTICEABLE_SECONDS, 0):
        return "A worker that has stopped answering. Another takes over when its lease ends."
    if job.dataset is None and job.now - job.started_at.timestamp() > NOTICEABLE_SECONDS:
        return "Its source, which is still being read."
    return None
