"""Creating, reading, changing and deleting schedules."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, delete, func, insert, select, update

from tenfold.automation.pinning import label_survives, split_survives
from tenfold.db.clock import database_now
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned, page
from tenfold.db.tables import history, jobs, schedule_runs, schedules
from tenfold.jobs.submission import check_submission
from tenfold.schedules.cron import next_tick
from tenfold.spec.job import Page
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold.spec.schedule import Schedule, ScheduleChange, ScheduleRequest, ScheduleRun

LAST_RUN = select(func.max(schedule_runs.c.seq)).where(schedule_runs.c.schedule == schedules.c.seq)
SCHEDULES = select(schedules, LAST_RUN.scalar_subquery().label("last_run"))
RUNS = select(
    *schedule_runs.c["seq", "tick", "created_at"],
    jobs.c.id.label("job_id"),
    jobs.c.status,
    history.c.gate_passed,
    func.coalesce(schedule_runs.c.refusal, jobs.c.error).label("error"),
).select_from(schedule_runs.outerjoin(jobs).outerjoin(history))


def create_schedule(
    deployment: Deployment, project: str, request: ScheduleRequest, moment: datetime | None = None
) -> Schedule:
    with deployment.database.reading() as connection:
        moment, schedule_id = moment or database_now(connection), uuid4().hex
    first = next_tick(request.cron, request.timezone, moment)
    _check_job(deployment, project, request.job)
    row = request.model_dump(include={"name", "cron", "timezone"})
    row |= {"request": request.job, "next_run_at": None if request.paused else first}
    with deployment.changing() as connection:
        added = insert(schedules).values(id=schedule_id, project=project, created_at=moment)
        connection.execute(added, row)
        return _find(connection, project, schedule_id)


def change_schedule(
    deployment: Deployment,
    project: str,
    schedule_id: str,
    change: ScheduleChange | ScheduleRequest,
    moment: datetime | None = None,
) -> Schedule:
    """A whole `ScheduleRequest` replaces every field."""
    if change.job is not None:
        _check_job(deployment, project, change.job)
    with deployment.changing() as connection:
        locked = select(schedules).with_for_update()
        old = owned(connection, locked, schedules, project, schedule_id)
        changes = _timing(old, change, moment or database_now(connection))
        if "name" in change.model_fields_set or isinstance(change, ScheduleRequest):
            changes["name"] = change.name
        if change.job is not None:
            changes["request"] = change.job
            if not label_survives(old.request, change.job):
                changes["pinned_label"] = None
            if not split_survives(old.request, change.job):
                changes["pinned_split"] = None
        connection.execute(update(schedules).filter_by(seq=old.seq), changes)
        return _find(connection, project, schedule_id)


def _timing(
    old: Record, change: ScheduleChange | ScheduleRequest, moment: datetime
) -> dict[str, Any]:
    """A tick that is due stays due unless the timing changes. A pause is not caught up."""
    cron, timezone = change.cron or old.cron, change.timezone or old.timezone
    following = next_tick(cron, timezone, moment)
    if (cron, timezone) == (old.cron, old.timezone):
        following = old.next_run_at or following
    paused = old.next_run_at is None if change.paused is None else change.paused
    return {"cron": cron, "timezone": timezone, "next_run_at": None if paused else following}


def _check_job(deployment: Deployment, project: str, job: JobRequest) -> None:
    if job.dataset.sha256 is not None and job.dataset.id is None:
        detail = "With sha256 set, the schedule would never see new data. Remove it."
        raise TenfoldError("schedule_pins_data", detail, "/job/dataset/sha256")
    try:
        check_submission(deployment, project, job)
    except TenfoldError as error:
        for field in error.problem.errors:
            field.pointer = f"/job{field.pointer}"
        raise


def delete_schedule(deployment: Deployment, project: str, schedule_id: str) -> None:
    """Its jobs stay, and one that is running goes on."""
    with deployment.changing() as connection:
        seq = owned(connection, select(schedules.c.seq), schedules, project, schedule_id).seq
        connection.execute(delete(schedules).filter_by(seq=seq))


def get_schedule(deployment: Deployment, project: str, schedule_id: str) -> Schedule:
    with deployment.database.reading() as connection:
        return _find(connection, project, schedule_id)


def list_schedules(
    deployment: Deployment, project: str, limit: int, cursor: str | None
) -> Page[Schedule]:
    with deployment.database.reading() as connection:
        query = SCHEDULES.where(schedules.c.project == project)
        rows, next_cursor = page(connection, query, [schedules.c.seq], limit, cursor)
        return Page(items=_described(connection, rows), next_cursor=next_cursor)


def list_runs(
    deployment: Deployment, project: str, schedule_id: str, limit: int, cursor: str | None
) -> Page[ScheduleRun]:
    with deployment.database.reading() as connection:
        seq = owned(connection, select(schedules.c.seq), schedules, project, schedule_id).seq
        query = RUNS.where(schedule_runs.c.schedule == seq)
        rows, next_cursor = page(connection, query, [schedule_runs.c.seq], limit, cursor)
    return Page(items=[ScheduleRun(**row._asdict()) for row in rows], next_cursor=next_cursor)


def _find(connection: Connection, project: str, schedule_id: str) -> Schedule:
    row = owned(connection, SCHEDULES, schedules, project, schedule_id)
    return _described(connection, [row])[0]


def _described(connection: Connection, rows: Sequence[Record]) -> list[Schedule]:
    last_runs = RUNS.where(schedule_runs.c.seq.in_([row.last_run for row in rows if row.last_run]))
    runs = {run.seq: ScheduleRun(**run._asdict()) for run in connection.execute(last_runs)}
    return [
        Schedule(
            id=row.id,
            name=row.name,
            cron=row.cron,
            timezone=row.timezone,
            job=row.request,
            paused=row.next_run_at is None,
            positive_label=row.pinned_label[0] if row.pinned_label else None,
            split=row.pinned_split,
            next_run_at=row.next_run_at,
            last_run=runs.get(row.last_run),
            created_at=row.created_at,
        )
        for row in rows
    ]
