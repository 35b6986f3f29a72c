"""Whose turn it is: the job that a free slot takes a unit from.

Among projects, the one with the fewest units running, and then the one that has used least time.
Within a project, the job with the least `(seconds used + HEAD_START) * place in line`. So jobs of
one size end in order, and a small job passes one that has already run for far longer.
Lest a stream of small jobs starve it, the oldest job goes first once it has waited a minute.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, case, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.database import Record, upsert
from tenfold.db.deployment import POOL_SLOTS
from tenfold.db.tables import jobs, shares, units
from tenfold.queue import needs
from tenfold.queue.work import Claim
from tenfold.queue.workers import WorkerInfo

HEAD_START_SECONDS = 0.25
JOBS_COMPARED = 32
LONGEST_WAIT_SECONDS = 60
# However long a project has been away, it is owed no more than this.
MOST_CREDIT_SECONDS = 5

FIRST_READY_UNIT = select(func.min(units.c.id)).where(
    units.c.state == "queued", units.c.due <= Clock()
)
_has_ready_unit = FIRST_READY_UNIT.where(units.c.job == jobs.c.seq).scalar_subquery().is_not(None)
_queued_from = FIRST_READY_UNIT.with_only_columns(func.min(units.c.due))
_waited = Clock() - _queued_from.where(units.c.job == jobs.c.seq).scalar_subquery()
_unread = jobs.c.dataset.is_(None)
_unfinished = jobs.c.finished_at.is_(None)
_in_pool = jobs.c.pool == bindparam("pool")
# By subqueries, which hold every planner to a probe for each of the few running units.
_of_unit = select(jobs).where(jobs.c.seq == units.c.job).correlate(units)
_running = (
    select(
        _of_unit.with_only_columns(jobs.c.project).where(_in_pool).scalar_subquery().label("owner"),
        _of_unit.with_only_columns(jobs.c.dataset).scalar_subquery().label("dataset"),
    )
    .where(units.c.state == "running")
    .subquery()
)
_counts = (
    select(_running.c.owner, func.count().label("all"), func.count(_running.c.dataset).label("fit"))
    .group_by(_running.c.owner)
    .subquery()
)
_oldest_job = (
    select(jobs.c.seq)
    .where(_in_pool, jobs.c.project == shares.c.project, _unfinished)
    .order_by(jobs.c.seq)
    .limit(1)
    .scalar_subquery()
)
PROJECTS_IN_TURN = (
    select(shares.c.project, func.coalesce(_counts.c.all - _counts.c.fit, 0).label("reading"))
    .outerjoin(_counts, _counts.c.owner == shares.c.project)
    .where(shares.c.pool == bindparam("pool"), _oldest_job.is_not(None))
    .order_by(func.coalesce(_counts.c.fit, 0), shares.c.seconds_used)
)
OLDEST_READY_JOBS = (
    select(*jobs.c["seq", "needs", "seconds_used"], _waited.label("waited"))
    .where(_in_pool, jobs.c.project == bindparam("project"), _unfinished, _has_ready_unit)
    .where(jobs.c.needs.not_in(bindparam("unmet", expanding=True)))
    # A project reads as many sources at once as its pool has slots.
    .where(~_unread | (bindparam("may_read") & (bindparam("reading") < POOL_SLOTS)))
    .order_by(jobs.c.seq)
    .limit(JOBS_COMPARED)
)
_others = shares.alias()
_floor = select(func.max(_others.c.seconds_used) - MOST_CREDIT_SECONDS)
_floor = _floor.where(_others.c.pool == shares.c.pool).correlate(shares)
_used = case(
    (shares.c.seconds_used < _floor.scalar_subquery(), _floor.scalar_subquery()),
    else_=shares.c.seconds_used,
)
CHARGE_PROJECT = (
    update(shares)
    .where(shares.c.pool == bindparam("in_pool"), shares.c.project == bindparam("owner"))
    .values(seconds_used=_used + bindparam("seconds"))
)
CHARGE_JOB = (
    update(jobs)
    .where(jobs.c.seq == bindparam("job"))
    .values(seconds_used=jobs.c.seconds_used + bindparam("seconds"))
)


def join_pool(connection: Connection, pool: str, project: str) -> None:
    share = {"pool": pool, "project": project, "seconds_used": 0}
    # Not left to the conflict, which would wait for any transaction that is charging the share.
    if not connection.execute(select(shares).filter_by(pool=pool, project=project)).first():
        connection.execute(upsert(connection, shares).on_conflict_do_nothing(), share)


def jobs_in_turn(connection: Connection, worker: WorkerInfo, may_read: bool) -> Iterator[Record]:
    """The jobs that have a unit which this worker may take, the most deserving first."""
    unmet: set[str] = set()
    for project, reading in connection.execute(PROJECTS_IN_TURN, {"pool": worker.pool}).all():
        given = {"pool": worker.pool, "project": project, "reading": reading, "may_read": may_read}
        while True:
            ready = connection.execute(OLDEST_READY_JOBS, given | {"unmet": list(unmet)}).all()
            asked = {job.needs for job in ready}
            if not (new := {each for each in asked if needs.from_text(each) - worker.provides}):
                break
            unmet |= new
        if ready and ready[0].waited > LONGEST_WAIT_SECONDS:
            yield ready[0]
            ready = ready[1:]
        weighed = [
            ((job.seconds_used + HEAD_START_SECONDS) * place, place, job)
            for place, job in enumerate(ready, 1)
        ]
        yield from (job for *_, job in sorted(weighed))


def charge(connection: Connection, claim: Claim) -> None:
    """Call it late in a transaction, but before any counter: a project's jobs share one row."""
    job, used = claim.job, {"seconds": claim.seconds_held}
    connection.execute(CHARGE_JOB, used | {"job": job.seq})
    connection.execute(CHARGE_PROJECT, used | {"in_pool": claim.pool, "owner": job.project})
