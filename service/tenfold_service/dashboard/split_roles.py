"""The role of a sample of rows in a sample of folds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.arrays import Ints
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.jobs.exports import open_job
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

MOST_FOLDS, MOST_CELLS = 12, 200
UNUSED, TRAIN, TEST, FINAL = range(4)


@dataclass(frozen=True)
class SplitRoles:
    grid: Ints
    folds: list[int]
    """The fold of each line of `grid`."""
    fold_count: int
    rows: int
    ordered_by: str | None


def _spread(count: int, most: int) -> Ints:
    """Up to `most` numbers below `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _cells(job: OpenedJob, fold: int, order: Ints) -> Ints:
    """The roles of evenly spaced rows. A test set that falls between them is shown all the same."""
    roles = np.full(len(order), FINAL, np.int8)
    kept = np.arange(len(order)) if job.final_test is None else job.final_test.split(0)[0]
    train, test = job.folds.split(fold)
    roles[kept], roles[kept[train]], roles[kept[test]] = UNUSED, TRAIN, TEST
    roles = roles[order]
    cells = roles[_spread(len(order), MOST_CELLS)].astype(np.int64)
    if TEST not in cells:
        cells[np.flatnonzero(roles == TEST) * len(cells) // len(order)] = TEST
    return cells


def roles_of(job: OpenedJob, folds: Iterable[int]) -> Ints:
    """A line of cells for each fold, with the rows in order of time, or of group, if any."""
    data = job.all_data
    codes = data.group if data.time is None else data.time
    order = np.arange(len(data)) if codes is None else np.argsort(codes, kind="stable")
    return np.array([_cells(job, fold, order) for fold in folds])


def _sample(store: Store, ref: JobRef) -> SplitRoles:
    job, dataset = OpenedJob(ref, store), ref.request.dataset
    folds = _spread(job.folds.count, MOST_FOLDS).tolist()
    order = "time" if dataset.time else "group" if dataset.group else None
    return SplitRoles(roles_of(job, folds), folds, job.folds.count, len(job.all_data), order)


def split_roles(deployment: Deployment, project: str, job_id: str) -> SplitRoles:
    return bounded(deployment, _sample, open_job(deployment, project, job_id).ref)
