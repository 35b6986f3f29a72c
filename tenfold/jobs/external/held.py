"""An external model's unit is held back until its predictions have been posted."""

from dataclasses import replace

from sqlalchemy import Connection, select, update

from tenfold.db.tables import jobs, results, units
from tenfold.queue.work import PendingWork
from tenfold.storage.job_ref import JobRef

AWAITING_PREDICTIONS = "The held-out predictions of an external model."


def posted_file(job: JobRef, model: int, digest: str) -> str:
    return job.file(f"posted-{model}-{digest}.arrow")


def release_posted(connection: Connection, job: JobRef) -> None:
    """The caller holds the job's lock, and dispatches afterwards."""
    digests = select(*results.c["model", "posted"]).filter_by(job=job.seq)
    posted: dict[int, str | None] = dict(connection.execute(digests).all())
    held = select(*units.c["id", "work"]).filter_by(job=job.seq, state="held")
    awaited = None
    for unit, stored in connection.execute(held).all():
        work = PendingWork.from_json(stored)
        [model] = work.models
        if (digest := posted[model]) is None:
            awaited = AWAITING_PREDICTIONS
            continue
        work = replace(work, sources=[(model, model, [posted_file(job, model, digest)])])
        released = {"state": "waiting", "work": work.to_json()}
        connection.execute(update(units).filter_by(id=unit), released)
    connection.execute(update(jobs).filter_by(seq=job.seq).values(waiting_for=awaited))
