"""An external model's unit is held back until its predictions have been posted."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, select, update

from tenfold.db.columns import Clock
from tenfold.db.tables import jobs, results, units
from tenfold.queue.work import PendingWork
from tenfold.spec.external import External
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.request import JobRequest
from tenfold.storage.job_ref import JobRef

AWAITING_PREDICTIONS = "The held-out predictions of an external model."
AWAITING_FINAL_TEST = "An external model's predictions for the final test."


@dataclass(frozen=True)
class Held:
    unit: int
    work: PendingWork
    name: str
    digest: str | None
    """Of its predictions, once they are in."""

    @property
    def final_test(self) -> bool:
        return self.work.run.name != CROSS_VALIDATION


def posted_file(job: JobRef, model: int, digest: str) -> str:
    return job.file(f"posted-{model}-{digest}.arrow")


def held_units(connection: Connection, job: int) -> list[Held]:
    posted = select(*results.c["model", "name", "posted", "posted_final_test"]).filter_by(job=job)
    held = select(*units.c["id", "work"]).filter_by(job=job, state="held").order_by(units.c.id)
    stored = connection.execute(held).all()
    by_model = {row.model: row for row in connection.execute(posted)}
    found = []
    for unit, work in ((unit, PendingWork.from_json(work)) for unit, work in stored):
        if row := by_model.get(work.models[0]):  # Unless the job has just been deleted.
            digest = row.posted if work.run.name == CROSS_VALIDATION else row.posted_final_test
            found.append(Held(unit, work, row.name, digest))
    return found


def release_posted(connection: Connection, job: JobRef) -> None:
    """The caller holds the job's lock, and dispatches afterwards."""
    awaited = None
    for held in held_units(connection, job.seq):
        if held.digest is None:
            awaited = AWAITING_FINAL_TEST if held.final_test else AWAITING_PREDICTIONS
            continue
        [model] = held.work.models
        work = replace(held.work, sources=[(model, model, [posted_file(job, model, held.digest)])])
        released = {"state": "waiting", "work": work.to_json()}
        connection.execute(update(units).filter_by(id=held.unit), released)
    connection.execute(update(jobs).filter_by(seq=job.seq).values(waiting_for=awaited))


def expect_heartbeats(connection: Connection, job: JobRef, held: list[Held]) -> None:
    """Start afresh the wait for the caller of each model that has `heartbeat_seconds`."""
    seconds = heartbeat_seconds(job.request)
    for each in held:
        if limit := seconds.get(each.name):
            renewed = update(units).values(missed_heartbeats=0, due=Clock() + limit / 2)
            connection.execute(renewed.filter_by(id=each.unit))


def heartbeat_seconds(request: JobRequest) -> dict[str | None, float]:
    """By the name of each model that has them."""
    return {
        model.name: model.external.heartbeat_seconds
        for model in request.models
        if isinstance(model.external, External) and model.external.heartbeat_seconds
    }
