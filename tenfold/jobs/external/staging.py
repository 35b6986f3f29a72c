"""From a posted file to a file of checked predictions that is ready for the store."""

from hashlib import sha256
from pathlib import Path

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.jobs.external.checking import predictions_from
from tenfold.jobs.external.reading import read_posted
from tenfold.settings import Settings
from tenfold.storage.job_files import write_batches
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

STAGED = "staged.arrow"


def stage(
    deployment: Deployment, job: JobRef, candidate: Candidate, posted: Path
) -> tuple[Path, str]:
    """The new file, which lies beside the posted one, and a digest of its predictions."""
    beside = deployment.settings.model_copy(update={"store_url": str(posted.parent)})
    return posted.with_name(STAGED), bounded(deployment, _stage, job, candidate, posted, beside)


def _stage(store: Store, ref: JobRef, candidate: Candidate, posted: Path, beside: Settings) -> str:
    job = OpenedJob(ref, store)
    tested = len(job.folds.tests(np.arange(job.folds.count))[0])
    table = read_posted(posted, candidate.name, tested, beside.max_dataset_bytes)
    held = predictions_from(table, job)
    write_batches(Store(beside), STAGED, [Batch(candidate, held, np.zeros(len(held.folds)))])
    digest = sha256()
    for output in (held.predicted, held.proba, held.decision):
        digest.update(b"none" if output is None else np.ascontiguousarray(output).data)
    return digest.hexdigest()
