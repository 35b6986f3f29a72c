"""Starting a schedule's jobs. Any number of processes may look for due ones at once."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from tenfold.automation.gates.references import check_references
from tenfold.db.clock import database_now
from tenfold.db.database import Record, upsert
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned
from tenfold.db.tables import jobs, schedule_runs, schedules
from tenfold.jobs.admission import Idempotency, add_job, check_room
from tenfold.schedules.cron import next_tick
from tenfold.spec.problem import TenfoldError

REFUSALS_KEPT = 100
UNFINISHED_RUNS = (
    select(jobs.c.id).join_from(jobs, schedule_runs).where(jobs.c.finished_at.is_(None))
)


def start_due(deployment: Deployment, moment: datetime | None = None) -> None:
    """However many ticks an outage or a slow run has held back, they make one run."""
    is_busy = exists(UNFINISHED_RUNS.where(schedule_runs.c.schedule == schedules.c.seq))
    with deployment.database.reading() as connection:
        moment = moment or database_now(connection)
        is_due = schedules.c.next_run_at <= moment
        ready = select(schedules.c.seq).where(is_due, ~is_busy).order_by(schedules.c.next_run_at)
        found = connection.scalars(ready).all()
    for seq in found:
        with deployment.changing() as connection:
            still_due = select(schedules).where(schedules.c.seq == seq, is_due)
            schedule = connection.execute(still_due.with_for_update(skip_locked=True)).first()
            if schedule is not None and _unfinished_job(connection, schedule) is None:
                _tick(connection, deployment, schedule, moment)


def run_now(deployment: Deployment, project: str, schedule_id: str) -> str:
    """The new job's id. It works on a paused schedule too, and does not move the next tick."""
    with deployment.changing() as connection:
        locked = select(schedules).with_for_update()
        schedule = owned(connection, locked, schedules, project, schedule_id)
        if busy := _unfinished_job(connection, schedule):
            detail = f"This schedule's job {busy} is unfinished. Wait for it, or cancel it."
            raise TenfoldError("schedule_busy", detail, status=409)
        job_id = _submit(connection, deployment, schedule)
        run = {"schedule": schedule.seq, "job": _seq_of(job_id)}
        connection.execute(insert(schedule_runs).values(**run, created_at=database_now(connection)))
        return job_id


def _unfinished_job(connection: Connection, schedule: Record) -> str | None:
    found = connection.scalar(UNFINISHED_RUNS.where(schedule_runs.c.schedule == schedule.seq))
    return None if found is None else str(found)


def _seq_of(job_id: str) -> Any:
    return select(jobs.c.seq).where(jobs.c.id == job_id).scalar_subquery()


def _tick(
    connection: Connection, deployment: Deployment, schedule: Record, moment: datetime
) -> None:
    # The unique tick holds even where the clock has been set back.
    run = connection.scalar(
        upsert(connection, schedule_runs).on_conflict_do_nothing().returning(schedule_runs.c.seq),
        {"schedule": schedule.seq, "tick": schedule.next_run_at, "created_at": moment},
    )
    this_run = update(schedule_runs).where(schedule_runs.c.seq == run)
    following = None
    try:
        following = next_tick(schedule.cron, schedule.timezone, moment)
        if run is not None:
            job_id = _submit(connection, deployment, schedule)
            connection.execute(this_run.values(job=_seq_of(job_id)))
    except TenfoldError as error:
        connection.execute(this_run.values(refusal=error.problem.model_dump()))
    connection.execute(update(schedules).filter_by(seq=schedule.seq).values(next_run_at=following))
    _forget_old_runs(connection, schedule.seq)


def _submit(connection: Connection, deployment: Deployment, schedule: Record) -> str:
    """Only the quick checks: the job's first step makes the rest, and fails where callers look."""
    request = schedule.request
    if schedule.pinned_label:
        (request.dataset.positive_label,) = schedule.pinned_label
    check_room(connection, schedule.project, deployment.settings.max_queued_jobs)
    check_references(connection, schedule.project, request)
    return add_job(connection, schedule.project, request, Idempotency.of(None, request))


def _forget_old_runs(connection: Connection, schedule: int) -> None:
    """A run stays as long as its job. Of those without one, only the latest stay."""
    jobless = select(schedule_runs.c.seq).filter_by(schedule=schedule, job=None)
    old = jobless.order_by(schedule_runs.c.seq.desc()).offset(REFUSALS_KEPT)
    connection.execute(delete(schedule_runs).where(schedule_runs.c.seq.in_(old)))
