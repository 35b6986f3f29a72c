"""Taking an external model's predictions, and letting its job go on."""

import shutil
from pathlib import Path

from sqlalchemy import Column, Connection, select, update

from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned
from tenfold.db.tables import jobs, results
from tenfold.evaluation.core.candidates import Candidate
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.documents import model_number
from tenfold.jobs.exports import open_job
from tenfold.jobs.external.callers import move_on
from tenfold.jobs.external.held import held_units, posted_file
from tenfold.jobs.external.staging import stage
from tenfold.queue.leases import lock_job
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
    deployment: Deployment,
    job: OpenedJob,
    candidate: Candidate,
    path: Path,
    final_test: bool = False,
) -> None:
    """Posting the same predictions again changes nothing, so a retry is safe."""
    if final_test and job.request.cv.final_test_size is None:
        raise TenfoldError("no_final_test", "This job sets no rows aside for a final test.")
    column = results.c.posted_final_test if final_test else results.c.posted
    staged, digest = stage(deployment, job.ref, candidate, path, final_test)
    with deployment.database.reading() as connection:
        if _has_them(connection, job.ref, candidate, column, digest):
            return
    with job.store.writing(posted_file(job.ref, candidate.index, digest)) as draft:
        shutil.move(staged, draft)
    with deployment.changing() as connection:
        lock_job(connection, job.ref.seq)
        if not _has_them(connection, job.ref, candidate, column, digest):
            this_result = update(results).filter_by(job=job.ref.seq, model=candidate.index)
            connection.execute(this_result.values({column: digest}))
            move_on(connection, job.ref)


def _has_them(
    connection: Connection, ref: JobRef, candidate: Candidate, column: Column[str], digest: str
) -> bool:
    """Whether these predictions are already in. Raises if the job does not await them."""
    query = select(*jobs.c["status", "finished_at"], column.label("posted")).join_from(
        jobs, results
    )
    job = owned(connection, query.filter_by(model=candidate.index), jobs, ref.project, ref.id)
    if job.posted == digest:
        return True
    if job.posted is not None:
        detail = f"{candidate.name!r} already has other predictions. Submit a new job for these."
        raise TenfoldError("predictions_already_posted", detail, status=409)
    if job.finished_at is not None:
        detail = f"Job {ref.id} has ended ({job.status}). Submit a new one."
        raise TenfoldError("job_finished", detail, status=409)
    if column is results.c.posted_final_test and not any(
        held.final_test and held.name == candidate.name for held in held_units(connection, ref.seq)
    ):
        detail = (
            f"The job does not await a final test of {candidate.name!r}. Only the best model and "
            "those that the gate names take it, once every model has been cross-validated."
        )
        raise TenfoldError("final_test_not_awaited", detail, status=409)
    return False
