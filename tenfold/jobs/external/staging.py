"""From a posted file to a file of checked predictions that is ready for the store."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.evaluation.analyses.final_test import RowsSetAside
from tenfold.evaluation.analyses.runs import View
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch
from tenfold.execution.opened import OpenedJob
from tenfold.execution.replay import TRAINING
from tenfold.jobs.bounded import bounded
from tenfold.jobs.external.checking import batch_from
from tenfold.jobs.external.reading import read_posted
from tenfold.settings import Settings
from tenfold.storage.job_files import write_batches
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

STAGED = "staged.arrow"


def stage(
    deployment: Deployment, job: JobRef, candidate: Candidate, posted: Path, final_test: bool
) -> tuple[Path, str]:
    """The new file, which lies beside the posted one, and a digest of its predictions."""
    beside = deployment.settings.model_copy(update={"store_url": str(posted.parent)})
    digest = bounded(deployment, _stage, job, candidate, posted, final_test, beside)
    return posted.with_name(STAGED), digest


def _stage(
    store: Store,
    ref: JobRef,
    candidate: Candidate,
    posted: Path,
    final_test: bool,
    beside: Settings,
) -> str:
    job = OpenedJob(ref, store)
    data, folds = (RowsSetAside() if final_test else View()).apply(job)
    numbers, with_training = np.arange(folds.count), job.request.train_scores and not final_test
    expected = len(folds.tests(numbers)[0])
    expected += int(folds.train_sizes(numbers).sum()) if with_training else 0
    table = read_posted(posted, candidate.name, expected, beside.max_dataset_bytes)
    batch = batch_from(table, job, candidate, data, folds, with_training)
    batches = [batch]
    if batch.train is not None:
        batches.append(Batch(replace(candidate, index=TRAINING), batch.train, batch.fit_seconds))
    write_batches(Store(beside), STAGED, batches)
    digest = sha256(b"final test" if final_test else b"")
    for held in (each.test for each in batches):
        for output in (held.predicted, held.proba, held.decision):
            digest.update(b"none" if output is None else np.ascontiguousarray(output).data)
    return digest.hexdigest()
