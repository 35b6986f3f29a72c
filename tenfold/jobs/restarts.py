"""Jobs that no worker matches any longer, as after an upgrade. None may mix two versions."""

from sqlalchemy import Connection, delete, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment
from tenfold.db.tables import folds, jobs, outputs, run_models, units
from tenfold.jobs.ending import end_job
from tenfold.queue import counters, needs
from tenfold.queue.dispatch import queue_unit
from tenfold.queue.workers import Seen, seen_in
from tenfold.spec.problem import TenfoldError

# A worker that is only restarting comes back within this, and then no fold is lost.
LEASES_BEFORE_RESTART = 2
SECONDS_BEFORE_FAILING = 3600
QUEUED = select(jobs.c.seq).join(units).where(units.c.state == "queued").distinct()
ASKED = QUEUED.with_only_columns(*jobs.c["pool", "needs"]).where(jobs.c.needs != "")


def rescue_stranded_jobs(deployment: Deployment) -> None:
    with deployment.database.reading() as connection:
        asked = connection.execute(ASKED).all()
        seen = {pool: seen_in(connection, pool) for pool in {each.pool for each in asked}}
    for pool, text in asked:
        _rescue(deployment, pool, text, seen[pool])


def _rescue(deployment: Deployment, pool: str, text: str, seen: list[Seen]) -> None:
    wanted, live = needs.from_text(text), [each.provides for each in seen if each.live_slots]
    if not live or any(wanted <= each for each in live):
        return
    names = needs.without_versions(wanted)
    can_restart = any(names <= each for each in live)
    stranded = QUEUED.where(jobs.c.pool == pool, jobs.c.needs == text)
    patience = LEASES_BEFORE_RESTART * deployment.settings.lease_seconds
    if not can_restart:
        patience = SECONDS_BEFORE_FAILING
        stranded = stranded.where(units.c.due < Clock() - patience)
    if any(wanted <= each.provides and each.seconds_ago < patience for each in seen):
        return
    with deployment.database.reading() as connection:
        found = connection.scalars(stranded).all()
    for job in found:
        with deployment.changing() as connection:
            unchanged = select(jobs.c.seq).filter_by(seq=job, needs=text, finished_at=None)
            if not connection.scalar(unchanged.with_for_update()):
                continue
            if can_restart:
                _restart(connection, job, names)
            else:
                detail = (
                    f"For an hour, no worker of pool {pool!r} has had {', '.join(sorted(names))}."
                )
                error = TenfoldError("no_matching_worker", detail, status=500).problem
                end_job(connection, job, "failed", error=error)


def _restart(connection: Connection, job: int, names: needs.Words) -> None:
    """Forget every fit and score. The data, the splits and the posted predictions stay."""
    for table in (units, folds, outputs, run_models):
        connection.execute(delete(table).filter_by(job=job))
    afresh = {"done": 0, "eta_seconds": None, "deadline": None, "seconds_left": None}
    connection.execute(update(jobs).filter_by(seq=job), afresh | {"needs": needs.to_text(names)})
    queue_unit(connection, job, "prepare")
    counters.add(connection, {("retries", "versions_changed"): 1})
