"""Putting right what a crash or the clock has left. Any process may run it."""

from sqlalchemy import Connection, delete, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment
from tenfold.db.tables import jobs, outputs, run_models, units
from tenfold.jobs.commits import retry_or_fail
from tenfold.jobs.ending import end_job
from tenfold.jobs.external.callers import end_abandoned_jobs
from tenfold.jobs.restarts import rescue_stranded_jobs
from tenfold.queue.dispatch import queue_unit
from tenfold.queue.leases import OUT_OF_TIME, lock_job
from tenfold.queue.retries import WORKER_LOST
from tenfold.queue.work import PendingWork
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest


def sweep(deployment: Deployment) -> None:
    _recover_leases(deployment)
    _end_late_jobs(deployment)
    _end_forgotten_jobs(deployment)
    end_abandoned_jobs(deployment)
    rescue_stranded_jobs(deployment)


def _end_late_jobs(deployment: Deployment) -> None:
    late = select(*jobs.c["seq", "request"]).where(jobs.c.deadline < Clock())
    with deployment.database.reading() as connection:
        found = connection.execute(late).all()
    for job, request in found:
        detail = f"The job ran past its timeout_seconds of {request.timeout_seconds:g}."
        with deployment.changing() as connection:
            is_late = connection.scalar(late.where(jobs.c.seq == job).with_for_update())
            if is_late and not _stop_analyses(connection, job, request):
                end_job(connection, job, "failed", error=TenfoldError("timeout", detail).problem)


def _stop_analyses(connection: Connection, job: int, request: JobRequest) -> bool:
    """If only analyses are left, drop their unfinished runs, so that the job reports its scores."""
    started = connection.scalars(select(run_models.c.run).filter_by(job=job).distinct())
    of_analyses = {run for run in started if run.partition("/")[0] in (request.analyses or ())}
    left = connection.scalars(select(units.c.work).filter_by(job=job, kind="run"))
    unfinished = {PendingWork.from_json(work).run.name for work in left}
    if not of_analyses or unfinished - of_analyses:
        return False
    connection.execute(delete(units).filter_by(job=job))
    for table in (outputs, run_models):
        connection.execute(delete(table).where(table.c.job == job, table.c.run.in_(unfinished)))
    stopped = {"deadline": None, "seconds_left": OUT_OF_TIME}
    connection.execute(update(jobs).filter_by(seq=job), stopped)
    queue_unit(connection, job, "advance")
    return True


def _end_forgotten_jobs(deployment: Deployment) -> None:
    """A job with a `timeout_seconds` of its own waits that long instead."""
    seconds = deployment.settings.external_timeout_seconds
    forgotten = select(jobs.c.seq).join(units).filter_by(state="held", missed_heartbeats=None)
    forgotten = forgotten.where(
        units.c.due < Clock() - seconds, jobs.c.deadline.is_(None), jobs.c.seconds_left.is_(None)
    )
    with deployment.database.reading() as connection:
        found = set(connection.scalars(forgotten))
    detail = (
        f"An external model's predictions were not posted within {seconds:g} seconds "
        "(TENFOLD_EXTERNAL_TIMEOUT_SECONDS). Set timeout_seconds to wait longer."
    )
    for job in found:
        with deployment.changing() as connection:
            lock_job(connection, job)
            if connection.scalar(forgotten.where(jobs.c.seq == job)):
                end_job(connection, job, "failed", error=TenfoldError("timeout", detail).problem)


def _recover_leases(deployment: Deployment) -> None:
    expired = select(units).where(units.c.state == "running", units.c.due < Clock())
    with deployment.database.reading() as connection:
        found = {unit.job for unit in connection.execute(expired)}
    for seq in found:
        with deployment.changing() as connection:
            job = lock_job(connection, seq)
            unit = connection.execute(expired.filter_by(job=seq).with_for_update()).first()
            if job is not None and unit is not None:
                retry_or_fail(connection, unit, WORKER_LOST, max(job.slots, 1))
