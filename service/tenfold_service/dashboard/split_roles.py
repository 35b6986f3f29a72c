"""The role of a sample of rows in a sample of folds."""

from dataclasses import dataclass

import numpy as np

from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.jobs.exports import open_job
from tenfold.spec.dataset import DatasetRef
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


def _cells(folds: Folds, final_test: Folds | None, fold: int, order: Ints, most: int) -> Ints:
    """The roles of evenly spaced rows. A test set that falls between them is shown all the same."""
    roles, kept = np.full(len(order), UNUSED, np.int8), np.arange(len(order))
    if final_test is not None:  # A gap before it is in neither of its parts.
        kept, aside = final_test.split(0)
        roles[aside] = FINAL
    train, test = folds.split(fold)
    roles[kept[train]], roles[kept[test]] = TRAIN, TEST
    roles = roles[order]
    cells = roles[_spread(len(order), most)].astype(np.int64)
    if TEST not in cells:
        cells[np.flatnonzero(roles == TEST) * len(cells) // len(order)] = TEST
    return cells


def _order(data: Data) -> Ints:
    codes = data.group if data.time is None else data.time
    return np.arange(len(data)) if codes is None else np.argsort(codes, kind="stable")


def sample_of(
    dataset: DatasetRef,
    data: Data,
    folds: Folds,
    final_test: Folds | None,
    most_folds: int = MOST_FOLDS,
    most_cells: int = MOST_CELLS,
) -> SplitRoles:
    """A line of cells for each of some folds, with the rows in order of time or group, if any."""
    shown, order = _spread(folds.count, most_folds).tolist(), _order(data)
    grid = np.array([_cells(folds, final_test, fold, order, most_cells) for fold in shown])
    ordered_by = "time" if dataset.time else "group" if dataset.group else None
    return SplitRoles(grid, shown, folds.count, len(data), ordered_by)


def roles_of(job: OpenedJob) -> SplitRoles:
    return sample_of(job.request.dataset, job.all_data, job.folds, job.final_test)


def _sample(store: Store, ref: JobRef) -> SplitRoles:
    return roles_of(OpenedJob(ref, store))


def split_roles(deployment: Deployment, project: str, job_id: str) -> SplitRoles:
    return bounded(deployment, _sample, open_job(deployment, project, job_id).ref)
