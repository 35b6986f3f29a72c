"""Who may work on a unit: the atomic claim, its renewal, and the job's clock."""

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, exists, select, update

from tenfold.db.clock import database_now
from tenfold.db.columns import Clock
from tenfold.db.database import Record
from tenfold.db.deployment import POOL_SLOTS, Deployment
from tenfold.db.tables import datasets, jobs, units
from tenfold.queue.turns import FIRST_READY_UNIT, jobs_in_turn
from tenfold.queue.work import Claim, PendingWork
from tenfold.queue.workers import WorkerInfo
from tenfold.storage.job_ref import JobRef

OUT_OF_TIME = -1
"""The `seconds_left` of a job whose analyses were stopped, and which has only to report."""
_this_job = jobs.c.seq == bindparam("of_job")
_ready = FIRST_READY_UNIT.where(units.c.job == bindparam("of_job")).correlate(None)
_waiting, _theirs = units.alias(), jobs.alias()
_their_pool = select(_theirs.c.pool).where(_theirs.c.seq == _waiting.c.job).correlate(_waiting)
_others_wait = exists().where(
    _waiting.c.state.in_(["waiting", "queued"]),
    _waiting.c.id != _ready.scalar_subquery(),
    _their_pool.scalar_subquery() == jobs.c.pool,
)
LOCK_TO_CLAIM = (
    select(
        *jobs.c["seq", "id", "project", "request", "status", "pool", "needs", "versions", "total"],
        *jobs.c["deadline", "seconds_left"],
        datasets.c.snapshot,
        POOL_SLOTS.label("slots"),
        _others_wait.correlate(jobs).label("others_wait"),
    )
    .select_from(jobs.outerjoin(datasets))
    .where(_this_job)
    .with_for_update(of=jobs)
)
TAKE = (
    update(units)
    .where(units.c.id == _ready.scalar_subquery())
    .values(state="running", attempt=units.c.attempt + 1, due=Clock() + bindparam("lease"))
    .returning(*units.c["id", "attempt", "kind", "work"])
)
LOCK = (
    select(*jobs.c["seq", "done", "total", "started_at", "needs"])
    .add_columns(POOL_SLOTS.label("slots"), Clock().label("now"))
    .where(_this_job)
    .with_for_update(of=jobs)
)


def claim_next(deployment: Deployment, worker: WorkerInfo, may_read: bool = True) -> Claim | None:
    """The unit whose turn it is, of those that this worker matches. `may_read`: from a source."""
    while True:
        with deployment.database.reading() as connection:
            job = next(jobs_in_turn(connection, worker, may_read), None)
        if job is None:
            return None
        # Another slot may be quicker, and then the turn has moved on.
        if claim := claim_from(deployment, job.seq, worker.slots, job.needs):
            return claim


def claim_from(
    deployment: Deployment, seq: int, cores: int, needs: str | None = None
) -> Claim | None:
    """Take a job's first ready unit, unless its `needs` have changed."""
    with deployment.changing() as connection:
        job = connection.execute(LOCK_TO_CLAIM, {"of_job": seq}).first()
        if job is None or needs not in (None, job.needs):
            return None
        lease = {"of_job": seq, "lease": deployment.settings.lease_seconds}
        if (unit := connection.execute(TAKE, lease).first()) is None:
            return None
        this_job = update(jobs).where(jobs.c.seq == seq)
        if job.status == "queued":
            connection.execute(
                this_job, {"status": "running", "started_at": database_now(connection)}
            )
        out_of_time = job.seconds_left == OUT_OF_TIME
        if job.request.timeout_seconds and job.deadline is None and not out_of_time:
            left = job.request.timeout_seconds if job.seconds_left is None else job.seconds_left
            connection.execute(this_job.values(deadline=Clock() + left))
        snapshot = job.snapshot
        if snapshot is None:  # One that was stored while this waited for the lock is not joined.
            snapshot = connection.scalar(
                select(datasets.c.snapshot).join(jobs).where(_this_job), lease
            )
    return Claim(
        unit=unit.id,
        attempt=unit.attempt,
        kind=unit.kind,
        job=JobRef(job.seq, job.id, job.project, job.request, snapshot),
        work=unit.work and PendingWork.from_json(unit.work),
        slots=max(job.slots, cores),
        threads=1 if job.others_wait else cores,
        pool=job.pool,
        versions=job.versions if job.total else None,
        out_of_time=out_of_time,
    )


def set_clock(connection: Connection, job: int) -> None:
    """A job spends its `timeout_seconds`, except while it only waits for a slot."""
    has = exists().where(units.c.job == job)
    only_waits = has.where(units.c.state == "queued") & ~has.where(units.c.state == "running")
    this_job = update(jobs).filter_by(seq=job, finished_at=None)
    stop = this_job.where(only_waits, jobs.c.deadline > Clock())
    start = this_job.where(~only_waits, jobs.c.deadline.is_(None), jobs.c.seconds_left > 0)
    connection.execute(stop.values(seconds_left=jobs.c.deadline - Clock(), deadline=None))
    connection.execute(start.values(deadline=Clock() + jobs.c.seconds_left))


def _lease_end(deployment: Deployment) -> ColumnElement[float]:
    return Clock() + deployment.settings.lease_seconds


def _held_by(claim: Claim) -> ColumnElement[bool]:
    # An expired lease still counts until someone else claims the unit, so that a database
    # outage does not throw away the folds that ran through it.
    return and_(units.c.id == claim.unit, units.c.attempt == claim.attempt)


def renew(deployment: Deployment, claim: Claim) -> bool:
    """False once the job has ended or another attempt has the unit."""
    renewal = update(units).where(_held_by(claim))
    renewal = renewal.values(state="running", due=_lease_end(deployment))
    with deployment.changing() as connection:
        if connection.execute(renewal.where(units.c.state == "running")).rowcount:
            return True
    # It may have been queued again for a late lease, which stopped the job's clock.
    with deployment.changing() as connection:
        lock_job(connection, claim.job.seq)
        is_held = connection.execute(renewal).rowcount == 1
        set_clock(connection, claim.job.seq)
    return is_held


def lock_job(connection: Connection, job: int) -> Record | None:
    return connection.execute(LOCK, {"of_job": job}).first()


def held_unit(connection: Connection, claim: Claim) -> Record | None:
    return connection.execute(select(units).where(_held_by(claim))).first()


def close_unit(connection: Connection, claim: Claim) -> Record | None:
    """Remove the unit if this attempt still holds it. Only then may its results be written."""
    return connection.execute(delete(units).where(_held_by(claim)).returning(units)).first()
