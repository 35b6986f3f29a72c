"""Jobs that no worker matches any longer, as after an upgrade. None may mix two versions."""

from sqlalchemy import Connection, delete, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment
from tenfold.db.tables import folds, jobs, outputs, results, run_models, units
from tenfold.jobs.ending import end_job
from tenfold.queue import counters, needs
from tenfold.queue.dispatch import queue_unit
from tenfold.queue.work import EXTERNAL
from tenfold.queue.workers import Seen, seen_in
from tenfold.spec.job import CROSS_VALIDATION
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
            unchanged = select(jobs.c.request).filter_by(seq=job, needs=text, finished_at=None)
            if not (request := connection.scalar(unchanged.with_for_update())):
                continue
            if can_restart:
                posted = {model.name for model in request.models if model.external}
                _restart(connection, job, names, posted)
            else:
                detail = (
                    f"For an hour, no worker of pool {pool!r} has had {', '.join(sorted(names))}."
                )
                error = TenfoldError("no_matching_worker", detail, status=500).problem
                end_job(connection, job, "failed", error=error)


def _restart(connection: Connection, job: int, names: needs.Words, posted: set[str]) -> None:
    """Forget every fit. The data, the splits and the predictions that were posted stay."""
    named = connection.execute(select(*results.c["model", "name"]).filter_by(job=job))
    external = [model for model, name in named if name in posted]
    connection.execute(delete(folds).filter_by(job=job).where(folds.c.model.not_in(external)))
    for table in (outputs, run_models):
        stays = (table.c.run == CROSS_VALIDATION) & table.c.model.in_(external)
        connection.execute(delete(table).where(table.c.job == job, ~stays))
    for unit, work in connection.execute(select(*units.c["id", "work"]).filter_by(job=job)).all():
        if not work or work["engine"] != EXTERNAL:
            connection.execute(delete(units).filter_by(id=unit))
    afresh = (
        update(jobs)
        .filter_by(seq=job)
        .values(
            needs=needs.to_text(names),
            done=select(func.count()).select_from(folds).filter_by(job=job).scalar_subquery(),
            eta_seconds=None,
            deadline=None,
            seconds_left=None,
        )
    )
    connection.execute(afresh)
    queue_unit(connection, job, "prepare")
    counters.add(connection, {("retries", "versions_changed"): 1})
