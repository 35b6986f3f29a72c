"""Deleting what has passed `TENFOLD_RETENTION_DAYS`, by the database's clock."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection, Text, cast, exists, select, update

from tenfold.db.clock import database_now
from tenfold.db.deployment import Deployment
from tenfold.db.tables import datasets, jobs, schedules
from tenfold.jobs.ending import delete_job
from tenfold.spec.problem import TenfoldError

PER_ROUND = 1000
IDLE_UPLOAD = (datasets.c.state == "uploaded") & ~exists().where(jobs.c.dataset == datasets.c.seq)


def apply_retention(deployment: Deployment) -> None:
    if deployment.settings.retention_days is None:
        return
    with deployment.database.reading() as connection:
        cutoff = database_now(connection) - timedelta(days=deployment.settings.retention_days)
        old_jobs = select(*jobs.c["project", "id"]).where(jobs.c.finished_at < cutoff)
        old_uploads = select(*datasets.c["project", "id"])
        old_uploads = old_uploads.where(IDLE_UPLOAD, datasets.c.created_at < cutoff)
        if not any(connection.scalar(select(old.exists())) for old in (old_jobs, old_uploads)):
            return
        named = _still_named(connection)
        expired = connection.execute(old_jobs.limit(PER_ROUND + len(named))).all()
    for project, job_id in expired:
        if (project, job_id) not in named:
            with suppress(TenfoldError):  # Another process got there first.
                delete_job(deployment, project, job_id)
    with deployment.changing() as connection:
        # Locked, so that a job that is being accepted either keeps its upload or is refused.
        idle = old_uploads.limit(PER_ROUND + len(named)).with_for_update(skip_locked=True)
        ids = [row.id for row in connection.execute(idle) if tuple(row) not in named]
        gone = update(datasets).where(datasets.c.id.in_(ids[:PER_ROUND]), IDLE_UPLOAD)
        connection.execute(gone.values(state="deleted"))


def _still_named(connection: Connection) -> set[tuple[str, str | None]]:
    """The uploads and reference jobs of work to come: schedules, even paused, and open jobs."""
    scheduled = select(*schedules.c["project", "request"])
    compares = cast(jobs.c.request, Text).contains("not_worse_than")
    unfinished = select(*jobs.c["project", "request"]).where(jobs.c.finished_at.is_(None), compares)
    return {
        (project, id_)
        for query in (scheduled, unfinished)
        for project, request in connection.execute(query)
        for id_ in (request.dataset.id, *(rule.named_job for rule in request.gate or ()))
    }
