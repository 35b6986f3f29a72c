"""Who may work on a unit: the atomic claim, and its renewal."""

from sqlalchemy import ColumnElement, Connection, and_, delete, exists, select, update

from tenfold.db.columns import Clock, now
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.tables import datasets, jobs, units
from tenfold.queue.work import Claim, PendingWork
from tenfold.queue.workers import LIVE_SLOTS
from tenfold.storage.job_ref import JobRef


def claim_unit(deployment: Deployment, unit: int, cores: int) -> Claim | None:
    """Take a queued unit. A message that is late or repeated gets nothing."""
    others_wait = exists().where(units.c.state.in_(["waiting", "queued"]), units.c.id != unit)
    with deployment.changing() as connection:
        job = connection.execute(
            select(
                *jobs.c["seq", "id", "project", "request"],
                datasets.c.snapshot,
                jobs.c.status,
                LIVE_SLOTS.label("slots"),
                others_wait.label("others_wait"),
            )
            .select_from(jobs.outerjoin(datasets))
            .where(jobs.c.seq == select(units.c.job).where(units.c.id == unit).scalar_subquery())
            .with_for_update(of=jobs)
        ).first()
        taken = connection.execute(
            update(units)
            .where(units.c.id == unit, units.c.state == "queued")
            .values(state="running", attempt=units.c.attempt + 1, due=_lease_end(deployment))
            .returning(units.c.attempt, units.c.kind, units.c.work)
        ).first()
        if job is None or taken is None:
            return None
        if job.status == "queued":
            timeout = job.request.timeout_seconds
            connection.execute(
                update(jobs)
                .where(jobs.c.seq == job.seq)
                .values(status="running", started_at=now(), deadline=timeout and Clock() + timeout)
            )
    return Claim(
        unit=unit,
        attempt=taken.attempt,
        kind=taken.kind,
        job=JobRef(job.seq, job.id, job.project, job.request, job.snapshot),
        work=taken.work and PendingWork.from_json(taken.work),
        slots=max(job.slots, cores),
        threads=1 if job.others_wait else cores,
    )


def _lease_end(deployment: Deployment) -> ColumnElement[float]:
    return Clock() + deployment.settings.lease_seconds


def _held_by(claim: Claim) -> ColumnElement[bool]:
    # An expired lease still counts until someone else claims the unit, so that a database
    # outage does not throw away the folds that ran through it.
    return and_(units.c.id == claim.unit, units.c.attempt == claim.attempt)


def renew(deployment: Deployment, claim: Claim) -> bool:
    """False once the job has ended or another attempt has the unit."""
    renewal = update(units).where(_held_by(claim))
    with deployment.changing() as connection:
        renewed = connection.execute(renewal.values(state="running", due=_lease_end(deployment)))
        return renewed.rowcount == 1


def lock_job(connection: Connection, job: int) -> Record | None:
    columns = jobs.c["seq", "done", "total", "started_at"]
    return connection.execute(select(*columns).where(jobs.c.seq == job).with_for_update()).first()


def held_unit(connection: Connection, claim: Claim) -> Record | None:
    return connection.execute(select(units).where(_held_by(claim))).first()


def close_unit(connection: Connection, claim: Claim) -> Record | None:
    """Remove the unit if this attempt still holds it. Only then may its results be written."""
    return connection.execute(delete(units).where(_held_by(claim)).returning(units)).first()
