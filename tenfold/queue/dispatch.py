"""Cutting a job's pending work into units, a few at a time, as their pace becomes known.

Callers hold the job's row lock. That lock is always taken before any of its units'.
"""

from dataclasses import replace
from math import ceil
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import announce
from tenfold.db.tables import run_models, units
from tenfold.queue.work import EXTERNAL, PendingWork

QUEUE = insert(units).values(state="queued", due=Clock())


def queue_unit(connection: Connection, job: int, kind: str, **columns: Any) -> None:
    connection.execute(QUEUE, {"job": job, "kind": kind, **columns})
    announce(connection, job)


def add_work(
    connection: Connection,
    job: int,
    pending: list[PendingWork],
    seconds_per_fold: float | None = None,
) -> None:
    common = {"job": job, "kind": "run", "seconds_per_fold": seconds_per_fold}
    rows = [
        common | {"work": work.to_json(), "state": "held" if work.engine == EXTERNAL else "waiting"}
        for work in pending
    ]
    if rows:
        connection.execute(insert(units).values(due=Clock()), rows)


def dispatch(connection: Connection, job: int, slots: int) -> None:
    """Keep one unit in flight for each worker slot; when none is left, advance the job."""
    by_state = select(units.c.state, func.count()).where(units.c.job == job).group_by(units.c.state)
    while counts := dict(connection.execute(by_state).all()):
        room = slots - counts.get("queued", 0) - counts.get("running", 0)
        if (
            room <= 0
            or "waiting" not in counts
            or _queue_waiting(connection, job, room, slots) == room
        ):
            return
    queue_unit(connection, job, "advance")


def _queue_waiting(connection: Connection, job: int, room: int, slots: int) -> int:
    """Cut units from each pending work in turn. Returns under `room` only if some are used up."""
    errors = select(*run_models.c["run", "model"]).where(run_models.c.error.is_not(None))
    failed = {tuple(row) for row in connection.execute(errors.filter_by(job=job))}
    # Slow work goes first, and leaves the quick to fill the gaps at the end.
    waiting = connection.execute(
        select(units.c.id, units.c.work, units.c.seconds_per_fold)
        .where(units.c.job == job, units.c.state == "waiting")
        .order_by(units.c.seconds_per_fold.desc().nulls_first(), units.c.id)
        .limit(room)
    ).all()
    queued = 0
    for position, (unit, stored, pace) in enumerate(waiting):
        work = PendingWork.from_json(stored)
        work = replace(work, models=[at for at in work.models if (work.run.name, at) not in failed])
        for _ in range(ceil((room - queued) / (len(waiting) - position))):
            if work.models and work.spans:
                head, work = work.cut(work.unit_size(pace, slots))
                queue_unit(connection, job, "run", work=head.to_json(), cut_from=unit)
                queued += 1
        if work.models and work.spans:
            connection.execute(update(units).where(units.c.id == unit), {"work": work.to_json()})
        else:
            connection.execute(delete(units).where(units.c.id == unit))
    return queued
