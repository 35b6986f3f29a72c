"""The program that fits an external model: it is alive, it has failed, or it has gone."""

from sqlalchemy import Connection, delete, select, update

from tenfold.db.columns import Clock
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned
from tenfold.db.tables import jobs, units
from tenfold.jobs.ending import end_job
from tenfold.jobs.external.held import (
    expect_heartbeats,
    heartbeat_seconds,
    held_units,
    release_posted,
)
from tenfold.queue.dispatch import dispatch
from tenfold.queue.leases import lock_job, set_clock
from tenfold.queue.retries import fail_models
from tenfold.spec.external import Awaited, AwaitedFit, ExternalFailure
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_ref import JobRef


def _locked(connection: Connection, project: str, job_id: str) -> JobRef:
    query = select(*jobs.c["seq", "request"]).with_for_update()
    job = owned(connection, query, jobs, project, job_id)
    return JobRef(job.seq, job_id, project, job.request, None)


def heartbeat(deployment: Deployment, project: str, job_id: str) -> Awaited:
    with deployment.changing() as connection:
        job = _locked(connection, project, job_id)
        held = held_units(connection, job.seq)
        expect_heartbeats(connection, job, held)
    return Awaited(awaited=[AwaitedFit(model=h.name, final_test=h.final_test) for h in held])


def report_failure(
    deployment: Deployment, project: str, job_id: str, failure: ExternalFailure
) -> None:
    """A report on what is no longer awaited changes nothing, so a retry is safe."""
    with deployment.changing() as connection:
        job = _locked(connection, project, job_id)
        external = {each.name: at for at, each in enumerate(job.request.models) if each.external}
        if not external or failure.model not in (None, *external):
            named = "" if failure.model is None else f" {failure.model!r}"
            raise TenfoldError("model_not_external", f"This job has no external model{named}.")
        if failure.model is None:
            stopped = TenfoldError("caller_stopped", failure.detail).problem
            end_job(connection, job.seq, "cancelled", error=stopped)
            return
        pointer = f"/models/{external[failure.model]}"
        problem = TenfoldError("fit_failed", failure.detail, pointer).problem
        for held in held_units(connection, job.seq):
            if (held.name, held.final_test) == (failure.model, failure.final_test):
                errors = dict.fromkeys(held.work.models, problem)
                fail_models(connection, job.seq, held.work.run.name, errors)
                connection.execute(delete(units).filter_by(id=held.unit))
                move_on(connection, job)


def move_on(connection: Connection, job: JobRef) -> None:
    """After a change to what the job awaits."""
    if locked := lock_job(connection, job.seq):
        release_posted(connection, job)
        dispatch(connection, job.seq, locked.slots or 1)
        set_clock(connection, job.seq)


def end_abandoned_jobs(deployment: Deployment) -> None:
    """The wait is in two halves, so that after an outage here a live caller still has one."""
    silent = select(*units.c["id", "job", "missed_heartbeats"]).where(
        units.c.state == "held", units.c.missed_heartbeats.is_not(None), units.c.due < Clock()
    )
    with deployment.database.reading() as connection:
        found = {unit.job for unit in connection.execute(silent)}
    for job in found:
        with deployment.changing() as connection:
            lock_job(connection, job)
            names = {held.unit: held.name for held in held_units(connection, job)}
            request = connection.scalar(select(jobs.c.request).filter_by(seq=job))
            for unit in connection.execute(silent.filter_by(job=job)).all():
                assert request is not None
                seconds = heartbeat_seconds(request)[names[unit.id]]
                if unit.missed_heartbeats:
                    end_job(connection, job, "failed", error=_lost(names[unit.id], seconds).problem)
                    break
                last_half = update(units).values(missed_heartbeats=1, due=Clock() + seconds / 2)
                connection.execute(last_half.filter_by(id=unit.id))


def _lost(model: str, seconds: float) -> TenfoldError:
    detail = (
        f"The program that fits {model!r} has sent no heartbeat for {seconds:g} seconds. "
        "It was probably killed, or lost its connection."
    )
    return TenfoldError("caller_lost", detail)
