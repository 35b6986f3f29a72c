"""A job's fold results with each fold's class counts, which come from its stored splits."""

from functools import cache

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.jobs import documents
from tenfold.jobs.exports import open_job
from tenfold.spec.job import FoldResult, Page
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import ClassCount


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
    try:
        data, folds = job.data, job.folds
    except TenfoldError:  # The scores are in the database, and do not depend on the store.
        return page
    classes = len(data.classes)
    everything = np.bincount(data.y, minlength=classes)

    @cache
    def counts(fold: int) -> list[ClassCount]:
        test = np.bincount(data.y[folds.tests(np.array([fold]))[0]], minlength=classes)
        train = everything - test
        if not folds.trains_on_rest:
            train = np.bincount(data.y[folds.split(fold)[0]], minlength=classes)
        sides = zip(data.classes, train.tolist(), test.tolist(), strict=True)
        return [ClassCount(label=label, train=train, test=test) for label, train, test in sides]

    for item in page.items:
        item.class_counts = counts(item.fold)
    return page
