"""A job's last unit, taken before a slot is free for it.

Five folds on two cores take three rounds, and a core idles through the third. If the last three
share the cores, all are done in two and a half.
"""

from sqlalchemy import Connection, select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import jobs, snapshots, units
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.installed import names_used
from tenfold.evaluation.estimators.registry import BUILT_IN
from tenfold.queue import needs
from tenfold.queue.dispatch import dispatch
from tenfold.queue.leases import claim_from, held_unit, lock_job
from tenfold.queue.work import Claim, PendingWork
from tenfold.storage.job_ref import JobRef


def claim_last_unit(deployment: Deployment, running: Claim, slots: int) -> Claim | None:
    """For a worker of so many `slots`, one of which holds `running`."""
    if running.slots > slots:  # Another worker's slot may soon be idle.
        return None
    with deployment.database.reading() as connection:
        if not _one_is_left(connection, running) or _splits_documents(connection, running.job):
            return None
    with deployment.changing() as connection:
        job = lock_job(connection, running.job.seq)
        if not (job and held_unit(connection, running) and _one_is_left(connection, running)):
            return None
        # A plugin may hold what there is only one of for each slot, such as a GPU's memory.
        if needs.without_versions(needs.from_text(job.needs)).difference(*BUILT_IN.values()):
            return None
        dispatch(connection, job.seq, slots + 1)
    return claim_from(deployment, job.seq, cores=1, needs=job.needs)


def _one_is_left(connection: Connection, running: Claim) -> bool:
    """Of all the pool's work. One that was handed back is `queued`, and waits for a slot."""
    # One that has lost a try counts as it runs, or crowding could time it out again and again.
    is_left = units.c.state.in_(["waiting", "queued"]) | (units.c.retry_cost > 0)
    left = select(*units.c["job", "state", "work"]).join_from(units, jobs)
    found = connection.execute(left.where(is_left, jobs.c.pool == running.pool).limit(2)).all()
    if [(each.job, each.state) for each in found] != [(running.job.seq, "waiting")]:
        return False
    work = PendingWork.from_json(found[0].work)
    return work.size <= (work.folds_per_unit or 1)


def _splits_documents(connection: Connection, job: JobRef) -> bool:
    """A process does that once for all its folds, so a slot's is quicker than another."""
    columns = connection.scalar(select(snapshots.c.columns).filter_by(key=job.snapshot)) or ()
    models = job.request.models
    has_text = any(each["type"] == "text" for each in columns)
    is_auto = has_text and any(each.preprocess == "auto" for each in models)
    return is_auto or not names_used(models).isdisjoint(traits.VECTORIZERS)
