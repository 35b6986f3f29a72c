"""Who may work on a unit: the atomic claim, its renewal, and what follows a lost attempt."""

from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, and_, delete, exists, select, update

from tenfold.db.columns import Clock, now
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment, announce
from tenfold.db.tables import datasets, jobs, results, units
from tenfold.execution.messages import Claim, JobRef
from tenfold.jobs.ending import end_job
from tenfold.queue import counters
from tenfold.queue.dispatch import dispatch, queue_unit
from tenfold.queue.retries import STRIKES_ALLOWED, STRIKES_TO_PART, RetryCause
from tenfold.queue.work import PendingWork
from tenfold.queue.workers import LIVE_SLOTS
from tenfold.spec.problem import Problem, TenfoldError


def claim(deployment: Deployment, unit: int, cores: int) -> Claim | None:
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
            .returning(units.c.attempt, units.c.kind, units.c.lane)
        ).first()
        if job is None or taken is None:
            return None
        if job.status == "queued":
            timeout = job.request.get("timeout_seconds")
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
        lane=taken.lane and PendingWork(**taken.lane),
        slots=max(job.slots, cores),
        threads=1 if job.others_wait else cores,
    )


def _lease_end(deployment: Deployment) -> ColumnElement[float]:
    return Clock() + deployment.settings.lease_seconds


def _held_by(order: Claim) -> ColumnElement[bool]:
    # An expired lease still counts until someone else claims the unit, so that a database
    # outage does not throw away the folds that ran through it.
    return and_(units.c.id == order.unit, units.c.attempt == order.attempt)


def renew(deployment: Deployment, order: Claim) -> bool:
    """False once the job has ended or another attempt has the unit."""
    renewal = update(units).where(_held_by(order))
    with deployment.changing() as connection:
        renewed = connection.execute(renewal.values(state="running", due=_lease_end(deployment)))
        return renewed.rowcount == 1


def lock_job(connection: Connection, job: int) -> Record | None:
    columns = jobs.c["seq", "done", "total", "started_at"]
    return connection.execute(select(*columns).where(jobs.c.seq == job).with_for_update()).first()


def held_unit(connection: Connection, order: Claim) -> Record | None:
    return connection.execute(select(units).where(_held_by(order))).first()


def close_unit(connection: Connection, order: Claim) -> Record | None:
    """Remove the unit if this attempt still holds it. Only then may its results be written."""
    return connection.execute(delete(units).where(_held_by(order)).returning(units)).first()


def give_back(deployment: Deployment, order: Claim, setback: RetryCause) -> None:
    with deployment.changing() as connection:
        lock_job(connection, order.job.seq)
        if unit := held_unit(connection, order):
            retry(connection, unit, setback, order.slots)


def retry(connection: Connection, unit: Record, setback: RetryCause, slots: int) -> None:
    """Queue the unit again or, when it has had its tries, fail what it was for."""
    strikes = unit.strikes + setback.strikes
    lane = unit.lane and PendingWork(**unit.lane)
    this_unit = units.c.id == unit.id
    if strikes >= STRIKES_ALLOWED:
        connection.execute(delete(units).where(this_unit))
        detail = f"{setback.cause} It was tried {unit.attempt} times."
        problem = TenfoldError(setback.code, detail, status=500).problem
        if lane:
            fail_models(connection, unit.job, dict.fromkeys(lane.models, problem))
            dispatch(connection, unit.job, slots)
        else:
            end_job(connection, unit.job, "failed", error=problem)
    elif lane and len(lane.models) > 1 and strikes >= STRIKES_TO_PART and not setback.back_off:
        # One model may be to blame, so each goes on alone.
        connection.execute(delete(units).where(this_unit))
        for model in lane.models:
            alone = replace(lane, models=[model]).to_json()
            queue_unit(
                connection, unit.job, "run", lane=alone, strikes=strikes, attempt=unit.attempt
            )
    else:
        delay = min(2**unit.strikes, 30) if setback.back_off else 0
        again = {"state": "queued", "strikes": strikes, "due": Clock() + delay}
        connection.execute(update(units).where(this_unit).values(again))
        if not delay:
            announce(connection, unit.id)
    counters.add(connection, {("retries", setback.code): 1})


def fail_models(connection: Connection, job: int, errors: dict[int, Problem]) -> None:
    for model, problem in errors.items():
        connection.execute(
            update(results)
            .where(results.c.job == job, results.c.model == model, results.c.error.is_(None))
            .values(error=problem.model_dump())
        )
