"""Whether a worker listens where the API publishes.

A wrong Redis host or database raises no error. So each API leaves a mark in its own Redis, and
names it in Postgres, where a worker learns what it should be able to find.
"""

from math import inf
from time import monotonic

import structlog
from sqlalchemy import select

from tenfold.db.columns import Clock
from tenfold.db.database import upsert
from tenfold.db.deployment import Deployment
from tenfold.db.tables import counters
from tenfold_workers.broker import Broker, BrokerUnusable

MARK_SECONDS = 2
MARK = {"name": "broker_marked_at", "label": ""}
ELSEWHERE = "The API uses another Redis host or database. Give both the same TENFOLD_BROKER_URL."
log = structlog.get_logger()


def mark_broker(deployment: Deployment, broker: Broker) -> None:
    with deployment.database.reading() as connection:
        moment = connection.execute(select(Clock())).scalar_one()
    with broker.redis() as redis:
        redis.set(f"tenfold:mark:{moment}", "", ex=15 * MARK_SECONDS)
    with deployment.database.writing() as connection:
        row = upsert(connection, counters).values(**MARK, value=moment)
        newest = {"value": moment}
        connection.execute(row.on_conflict_do_update(index_elements=list(MARK), set_=newest))


class BrokerWatch:
    def __init__(self, deployment: Deployment, broker: Broker) -> None:
        self._deployment, self._broker = deployment, broker
        self._worked_at = -inf
        self._reported: str | None = None

    def is_healthy(self) -> bool:
        """A worker that was healthy stays so for a lease, which outlasts a failover."""
        settings = self._deployment.settings
        if settings.broker_url is None or monotonic() < self._worked_at + MARK_SECONDS:
            return True
        if (problem := self._problem()) is None:
            self._worked_at = monotonic()
        elif monotonic() < self._worked_at + max(settings.lease_seconds, 3 * MARK_SECONDS):
            return True
        if problem and problem != self._reported:
            log.error("worker_cannot_receive", reason=problem)
        elif self._reported and not problem:
            log.info("worker_can_receive")
        self._reported = problem
        return problem is None

    def _problem(self) -> str | None:
        fresh = counters.c.value > Clock() - 5 * MARK_SECONDS
        with self._deployment.database.reading() as connection:
            moment = connection.scalar(select(counters.c.value).filter_by(**MARK).where(fresh))
        try:
            with self._broker.redis() as redis:
                is_missing = moment is not None and not redis.exists(f"tenfold:mark:{moment}")
        except BrokerUnusable as error:
            return str(error)
        return ELSEWHERE if is_missing else None
