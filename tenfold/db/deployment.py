"""The parts that every operation on a job needs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from tenfold.db.columns import Clock
from tenfold.db.database import OUTAGES, Database
from tenfold.db.tables import jobs, units, workers
from tenfold.settings import Settings
from tenfold.storage.store import Store

_theirs = jobs.alias()
_their_pool = select(_theirs.c.pool).where(
    _theirs.c.seq == units.c.job, _theirs.c.dataset.is_not(None)
)
_busy = select(func.count()).where(
    units.c.state == "running", _their_pool.correlate(units).scalar_subquery() == jobs.c.pool
)
_slots = select(func.coalesce(func.sum(workers.c.slots), 0)).where(
    workers.c.pool == jobs.c.pool, workers.c.alive_until > Clock()
)
POOL_SLOTS = _slots.correlate(jobs).scalar_subquery()
"""The live slots of a job's pool, in a query of `jobs`."""
IDLE_SLOTS = select(
    *jobs.c["seq", "pool"], (POOL_SLOTS - _busy.correlate(jobs).scalar_subquery()).label("idle")
).where(jobs.c.seq.in_(bindparam("jobs", expanding=True)))


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    database: Database
    store: Store
    publish: Callable[[Sequence[str]], None]
    """Wakes a slot of each of these pools. It may fail in silence: idle workers also look."""
    isolate: Callable[..., Any] | None = None
    """Calls `(action, arguments, seconds)` in a process with limits. See `jobs.bounded`."""
    takes_one: bool = False
    """Whether the caller is a slot, which looks for its next unit unasked."""

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        """A transaction that wakes idle slots for the units it queues, once it has committed."""
        with self.database.writing() as connection:
            connection.info["queued"] = queued = list[int]()
            yield connection
        if len(queued) > self.takes_one:
            self.publish(self._pools_to_wake(Counter(queued))[self.takes_one :])

    def _pools_to_wake(self, queued: Counter[int]) -> list[str]:
        """Busy slots need no message, and under a steady load theirs would pile up."""
        with suppress(*OUTAGES), self.database.reading() as connection:
            found = connection.execute(IDLE_SLOTS, {"jobs": list(queued)})
            return [job.pool for job in found for _ in range(min(queued[job.seq], job.idle))]
        return []


def announce(connection: Connection, job: int) -> None:
    """The job has one more queued unit."""
    connection.info["queued"].append(job)
