"""The file of a job's final model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tenfold.db.deployment import Deployment
from tenfold.db.outputs import read_stored_runs
from tenfold.evaluation.analyses.final_model import STORED_RUN, file_in
from tenfold.evaluation.core.candidates import Candidate
from tenfold.jobs.bounded import bounded
from tenfold.jobs.exports import open_job
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_files import read_batch
from tenfold.storage.store import Store


@contextmanager
def model_file(deployment: Deployment, project: str, job_id: str) -> Iterator[Path]:
    """A temporary copy."""
    job = open_job(deployment, project, job_id, ended=True)
    run = read_stored_runs(deployment, job.ref.seq).get(STORED_RUN, {})
    found = [(model.files[0], job.candidates[at]) for at, model in run.items() if model.files]
    if not found:
        why = 'Submit it with "analyses": {"final_model": {}}.'
        if "final_model" in (job.request.analyses or {}):
            why = "Its status, or its analyses.final_model, has the cause."
        raise TenfoldError("no_final_model", f"Job {job_id} has no final model. {why}", status=404)
    with job.store.scratch() as folder:
        path = folder / "model.skops"
        bounded(deployment, _extract, *found[0], path)
        yield path


def _extract(store: Store, key: str, candidate: Candidate, path: Path) -> None:
    collected: Any = read_batch(store, key, candidate.index, candidate).collected
    path.write_bytes(file_in(collected[0]))
