"""A job's fold results with each fold's class counts, which come from its stored splits."""

from contextlib import suppress
from functools import partial

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.evaluation.validation.roles import load_data
from tenfold.execution.opened import OpenedJob
from tenfold.jobs import documents
from tenfold.jobs.bounded import bounded
from tenfold.jobs.exports import open_job
from tenfold.spec.job import FoldResult, Page
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import ClassCount
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

MOST_CLASSES = 100
MOST_SECONDS = 5


def list_folds(
    deployment: Deployment,
    project: str,
    job_id: str,
    model: str | None,
    limit: int,
    cursor: str | None,
) -> Page[FoldResult]:
    page = documents.list_folds(deployment, project, job_id, model, limit, cursor)
    if not page.items:
        return page
    job = open_job(deployment, project, job_id)
    if job.request.task != "classification":
        return page
    # The scores are in the database, so they are served even if the store cannot be read.
    with warn_on_error("Counting each fold's classes"), suppress(TenfoldError):
        wanted = {item.fold for item in page.items}
        counts = bounded(deployment, _class_counts, job.ref, wanted, seconds=MOST_SECONDS)
        for item in page.items:
            item.class_counts = counts.get(item.fold)
    return page


def _class_counts(store: Store, ref: JobRef, wanted: set[int]) -> dict[int, list[ClassCount]]:
    job = OpenedJob(ref, store)
    # Loading the features would search them all for ids and copies.
    only_target = {"features": [job.request.dataset.target], "given_as": None}
    dataset = job.request.dataset.model_copy(update=only_target)
    job.all_data = load_data(job.request.model_copy(update={"dataset": dataset}), job.table)
    data, folds = job.data, job.folds
    if len(data.classes) > MOST_CLASSES:
        return {}
    count = partial(np.bincount, minlength=len(data.classes))
    everything = count(data.y)

    def of_fold(fold: int) -> list[ClassCount]:
        test = count(data.y[folds.tests(np.array([fold]))[0]])
        train = everything - test if folds.trains_on_rest else count(data.y[folds.split(fold)[0]])
        sides = zip(data.classes, train.tolist(), test.tolist(), strict=True)
        return [ClassCount(label=label, train=train, test=test) for label, train, test in sides]

    return {fold: of_fold(fold) for fold in wanted}
