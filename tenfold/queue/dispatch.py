"""Cutting a job's pending work into units, a few at a time, as their pace becomes known.

Callers hold the job's row lock. That lock is always taken before any of its units'.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from math import ceil
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from tenfold.db.columns import Clock
from tenfold.db.database import Record
from tenfold.db.deployment import announce
from tenfold.db.tables import run_models, units
from tenfold.queue.pace import Pace
from tenfold.queue.work import EXTERNAL, PendingWork

QUEUE = insert(units).values(state="queued", due=Clock())
MOST_WORK_WEIGHED = 100


def queue_unit(connection: Connection, job: int, kind: str, **columns: Any) -> None:
    connection.execute(QUEUE, {"job": job, "kind": kind, **columns})
    announce(connection, job)


def add_work(
    connection: Connection, job: int, pending: list[PendingWork], pace: Pace | None = None
) -> None:
    common = {"job": job, "kind": "run"} | (asdict(pace) if pace else {})
    rows = [
        common | {"work": work.to_json(), "state": "held" if work.engine == EXTERNAL else "waiting"}
        for work in pending
    ]
    if rows:
        connection.execute(insert(units).values(due=Clock()), rows)


def record_pace(connection: Connection, unit: Record, pace: Pace) -> None:
    """For the pending work from which this unit was cut."""
    connection.execute(update(units).where(units.c.id == unit.cut_from), asdict(pace))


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
    waiting = _waiting(connection, job, room)
    queued = 0
    for position, row in enumerate(waiting):
        work, pace = PendingWork.from_json(row.work), _pace(row)
        work = replace(work, models=[at for at in work.models if (work.run.name, at) not in failed])
        for _ in range(ceil((room - queued) / (len(waiting) - position))):
            if work.models and work.spans:
                size = work.folds_per_unit or (pace.folds_in_unit(work.size, slots) if pace else 1)
                head, work = work.cut(size)
                _queue_head(connection, row, head, work.size, slots)
                queued += 1
        if work.models and work.spans:
            connection.execute(update(units).where(units.c.id == row.id), {"work": work.to_json()})
        else:
            connection.execute(delete(units).where(units.c.id == row.id))
    return queued


def _waiting(connection: Connection, job: int, most: int) -> Sequence[Record]:
    """Slow work goes first, and leaves the quick to fill the gaps at the end."""
    return connection.execute(
        select(*units.c["id", "job", "work", "seconds_per_fold", "own_seconds"])
        .where(units.c.job == job, units.c.state == "waiting")
        .order_by(units.c.seconds_per_fold.desc().nulls_first(), units.c.id)
        .limit(most)
    ).all()


def _pace(row: Record) -> Pace | None:
    return Pace(row.seconds_per_fold, row.own_seconds or {}) if row.seconds_per_fold else None


def _queue_head(
    connection: Connection, row: Record, head: PendingWork, folds_left: int, slots: int
) -> None:
    """Of the last folds, only as many models as let the slots end together. The others wait."""
    is_late = len(head.models) > head.size == 1 and folds_left < slots - 1
    pace, source = _pace(row), row.id
    if is_late:
        pace = pace or _guessed_pace(connection, row.job, head)
    if is_late and pace and pace.own_seconds:
        others = folds_left * pace.seconds_per_fold + _other_seconds(connection, row, pace)
        taken = pace.models_in_unit(head.models, others, slots)
        if left := [at for at in head.models if at not in taken]:
            add_work(connection, row.job, [replace(head, models=left)], pace.of(left))
            head, pace, source = replace(head, models=taken), pace.of(taken), None
    queue = (
        QUEUE.values(expected_end=Clock() + head.size * pace.seconds_per_fold) if pace else QUEUE
    )
    connection.execute(
        queue, {"job": row.job, "kind": "run", "work": head.to_json(), "cut_from": source}
    )
    announce(connection, row.job)


def _guessed_pace(connection: Connection, job: int, work: PendingWork) -> Pace | None:
    """From measured work of the same engine, as groups are often parts of one grid."""
    for row in _waiting(connection, job, MOST_WORK_WEIGHED):
        if row.own_seconds and row.work["engine"] == work.engine and (pace := _pace(row)):
            return pace.for_others(work.models)
    return None


def _other_seconds(connection: Connection, row: Record, pace: Pace) -> float:
    """What is left of the job's units and other pending work. Unmeasured work is taken as alike."""
    unfinished = units.c.expected_end > Clock()
    in_flight = select(func.sum(units.c.expected_end - Clock())).where(unfinished)
    return float(connection.scalar(in_flight.filter_by(job=row.job)) or 0) + sum(
        PendingWork.from_json(each.work).size * (each.seconds_per_fold or pace.seconds_per_fold)
        for each in _waiting(connection, row.job, MOST_WORK_WEIGHED)
        if each.id != row.id
    )
