"""Cutting a job's waiting work into units, a few at a time, so that jobs take turns.

Callers hold the job's row lock. That lock is always taken before any of its units'.
"""

from dataclasses import replace
from math import ceil
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import announce
from tenfold.db.tables import results, units
from tenfold.queue.work import EXTERNAL, PendingWork


def queue_unit(connection: Connection, job: int, kind: str, **columns: Any) -> None:
    queued = insert(units).values(state="queued", due=Clock()).returning(units.c.id)
    announce(connection, connection.execute(queued, {"job": job, "kind": kind, **columns}).one().id)


def add_lanes(
    connection: Connection,
    job: int,
    lanes: list[PendingWork],
    seconds_per_fold: float | None = None,
) -> None:
    common = {"job": job, "kind": "run", "seconds_per_fold": seconds_per_fold}
    rows = [
        common | {"lane": lane.to_json(), "state": "held" if lane.engine == EXTERNAL else "waiting"}
        for lane in lanes
    ]
    if rows:
        connection.execute(insert(units), rows)


def dispatch(connection: Connection, job: int, slots: int) -> None:
    """Keep one unit in flight for each worker slot; when none is left, finish the job."""
    by_state = select(units.c.state, func.count()).where(units.c.job == job).group_by(units.c.state)
    while counts := dict(connection.execute(by_state).all()):
        room = slots - counts.get("queued", 0) - counts.get("running", 0)
        if (
            room <= 0
            or "waiting" not in counts
            or _queue_waiting(connection, job, room, slots) == room
        ):
            return
    queue_unit(connection, job, "finish")


def _queue_waiting(connection: Connection, job: int, room: int, slots: int) -> int:
    """Cut units from the lanes in turn. Stops short only where the lanes it took are used up."""
    failed = set(
        connection.scalars(
            select(results.c.model).where(results.c.job == job, results.c.error.is_not(None))
        )
    )
    # Slow lanes go first, and leave the quick ones to fill the gaps at the end.
    waiting = connection.execute(
        select(units.c.id, units.c.lane, units.c.seconds_per_fold)
        .where(units.c.job == job, units.c.state == "waiting")
        .order_by(units.c.seconds_per_fold.desc().nulls_first(), units.c.id)
        .limit(room)
    ).all()
    queued = 0
    for position, (unit, stored, pace) in enumerate(waiting):
        lane = PendingWork(**stored)
        lane = replace(lane, models=[model for model in lane.models if model not in failed])
        for _ in range(ceil((room - queued) / (len(waiting) - position))):
            if lane.models and lane.spans:
                head, lane = lane.cut(lane.unit_size(pace, slots))
                queue_unit(connection, job, "run", lane=head.to_json(), cut_from=unit)
                queued += 1
        if lane.models and lane.spans:
            connection.execute(update(units).where(units.c.id == unit), {"lane": lane.to_json()})
        else:
            connection.execute(delete(units).where(units.c.id == unit))
    return queued
