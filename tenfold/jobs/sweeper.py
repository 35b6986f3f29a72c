"""Putting right what a crash or the clock has left. Any process may run it."""

from sqlalchemy import select

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment
from tenfold.db.tables import jobs, units
from tenfold.jobs.commits import retry_or_fail
from tenfold.jobs.ending import end_job
from tenfold.jobs.restarts import rescue_stranded_jobs
from tenfold.queue.leases import lock_job
from tenfold.queue.retries import WORKER_LOST
from tenfold.spec.problem import TenfoldError


def sweep(deployment: Deployment) -> None:
    _recover_leases(deployment)
    _end_late_jobs(deployment)
    _end_forgotten_jobs(deployment)
    rescue_stranded_jobs(deployment)


def _end_late_jobs(deployment: Deployment) -> None:
    late = select(*jobs.c["seq", "request"]).where(jobs.c.deadline < Clock())
    with deployment.database.reading() as connection:
        found = connection.execute(late).all()
    for job, request in found:
        detail = f"The job ran past its timeout_seconds of {request.timeout_seconds:g}."
        with deployment.changing() as connection:
            end_job(connection, job, "failed", error=TenfoldError("timeout", detail).problem)


def _end_forgotten_jobs(deployment: Deployment) -> None:
    """A job with a `timeout_seconds` of its own waits that long instead."""
    seconds = deployment.settings.external_timeout_seconds
    forgotten = select(jobs.c.seq).join(units).filter_by(state="held")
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
