"""Taking an external model's predictions, and letting its job go on."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, select, update

from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned
from tenfold.db.tables import jobs, results
from tenfold.evaluation.core.candidates import Candidate
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.documents import model_number
from tenfold.jobs.exports import open_job
from tenfold.jobs.external.held import posted_file, release_posted
from tenfold.jobs.external.staging import stage
from tenfold.queue.dispatch import dispatch
from tenfold.queue.leases import lock_job, set_clock
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_ref import JobRef


def awaited_model(
    deployment: Deployment, project: str, job_id: str, model: str | None
) -> tuple[OpenedJob, Candidate]:
    """What can be refused before the body is read. The name is optional where there is one."""
    job = open_job(deployment, project, job_id)
    external = [candidate for candidate in job.candidates if candidate.spec.external]
    if model is not None:
        model_number([candidate.name for candidate in job.candidates], model)
        external = [candidate for candidate in external if candidate.name == model]
    if not external:
        which = "Every model of this job" if model is None else repr(model)
        detail = f'{which} runs here. Predictions are posted for a model with "external": true.'
        raise TenfoldError("model_not_external", detail)
    if len(external) > 1:
        names = ", ".join(repr(candidate.name) for candidate in external[:20])
        raise TenfoldError("model_required", f"Say with ?model= which this is, of {names}.")
    return job, external[0]


def post_predictions(
    deployment: Deployment, job: OpenedJob, candidate: Candidate, path: Path
) -> None:
    """Posting the same predictions again changes nothing, so a retry is safe."""
    staged, digest = stage(deployment, job.ref, candidate, path)
    with deployment.database.reading() as connection:
        if _has_them(connection, job.ref, candidate, digest):
            return
    file = posted_file(job.ref, candidate.index, digest)
    with job.store.writing(file) as draft:
        shutil.move(staged, draft)
    with deployment.changing() as connection:
        locked = lock_job(connection, job.ref.seq)
        if not _has_them(connection, job.ref, candidate, digest) and locked:
            this_result = update(results).filter_by(job=job.ref.seq, model=candidate.index)
            connection.execute(this_result.values(posted=digest))
            release_posted(connection, job.ref)
            dispatch(connection, job.ref.seq, locked.slots or 1)
            set_clock(connection, job.ref.seq)


def _has_them(connection: Connection, ref: JobRef, candidate: Candidate, digest: str) -> bool:
    """Whether these predictions are already in. Raises if it is too late to take them."""
    query = select(*jobs.c["status", "finished_at"], results.c.posted).join_from(jobs, results)
    job = owned(connection, query.filter_by(model=candidate.index), jobs, ref.project, ref.id)
    if job.posted == digest:
        return True
    if job.posted is not None:
        detail = f"{candidate.name!r} already has other predictions. Submit a new job for these."
        raise TenfoldError("predictions_already_posted", detail, status=409)
    if job.finished_at is not None:
        detail = f"Job {ref.id} has ended ({job.status}). Submit a new one."
        raise TenfoldError("job_finished", detail, status=409)
    return False
