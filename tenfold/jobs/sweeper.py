"""Putting right what a crash, a lost message or the clock has left. Any process may run it."""

from sqlalchemy import Double, bindparam, case, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment, announce
from tenfold.db.tables import jobs, units
from tenfold.jobs.commits import retry_or_fail
from tenfold.jobs.ending import end_job
from tenfold.jobs.tidying import tidy as tidy
from tenfold.queue.leases import lock_job
from tenfold.queue.retries import WORKER_LOST
from tenfold.queue.workers import LIVE_SLOTS
from tenfold.spec.problem import TenfoldError

OVERDUE = units.c.due < Clock()
RESENT_PER_SLOT = 16
_others = units.alias()
_running = select(_others).where(_others.c.state == "running")
_worker_idles = _running.with_only_columns(func.count()).scalar_subquery() < LIVE_SLOTS
_overtaken = units.c.id < _running.with_only_columns(func.max(_others.c.id)).scalar_subquery()
_resend_after = case((_worker_idles, 0.5), (_overtaken, bindparam("lease", type_=Double)))
MAYBE_LOST = (
    select(units.c.id, LIVE_SLOTS.label("slots"))
    .where(units.c.state == "queued", units.c.due < Clock() - _resend_after)
    .order_by(units.c.due)
)


def sweep(deployment: Deployment) -> None:
    _resend_messages(deployment)
    _recover_leases(deployment)
    _end_late_jobs(deployment)


def _end_late_jobs(deployment: Deployment) -> None:
    late = select(*jobs.c["seq", "request"]).where(jobs.c.deadline < Clock())
    with deployment.database.reading() as connection:
        found = connection.execute(late).all()
    for job, request in found:
        detail = f"The job ran past its timeout_seconds of {request.timeout_seconds:g}."
        with deployment.changing() as connection:
            end_job(connection, job, "failed", error=TenfoldError("timeout", detail).problem)


def _recover_leases(deployment: Deployment) -> None:
    expired = select(units, LIVE_SLOTS.label("slots")).where(units.c.state == "running", OVERDUE)
    with deployment.database.reading() as connection:
        found = {unit.job for unit in connection.execute(expired)}
    for job in found:
        with deployment.changing() as connection:
            lock_job(connection, job)
            unit = connection.execute(expired.filter_by(job=job).with_for_update(of=units)).first()
            if unit is not None:
                retry_or_fail(connection, unit, WORKER_LOST, max(unit.slots, 1))


def _resend_messages(deployment: Deployment) -> None:
    """A queued unit may have lost its message if a worker idles, or a later unit has overtaken it.

    One that merely waits its turn is left alone, or a long queue would fill the broker with copies.
    """
    with deployment.database.reading() as connection:
        waits = {"lease": deployment.settings.lease_seconds}
        if (found := connection.execute(MAYBE_LOST.limit(1), waits).first()) is None:
            return
    with deployment.changing() as connection:
        oldest = MAYBE_LOST.limit(RESENT_PER_SLOT * found.slots).with_for_update(skip_locked=True)
        free = list(connection.scalars(oldest, waits))
        connection.execute(update(units).where(units.c.id.in_(free)).values(due=Clock()))
        for unit in free:
            announce(connection, unit)
