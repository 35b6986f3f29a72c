"""Whether a job's test folds hold what a metric needs, known before any fit."""

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.cv import CV, KFold, LeaveOneOut


def too_many_strata(data: Data, cv: CV) -> str | None:
    """Stratified folds of which most hold one class, so that few could rank anything."""
    if not (isinstance(cv, KFold) and cv.is_stratified() and cv.test_folds == 1):
        return None
    counts = np.bincount(data.y)
    if cv.n_splits <= counts.max():
        return None
    return (
        f"No class has a row for each of the {cv.n_splits:,} folds: the largest has "
        f"{counts.max():,}. Set n_splits to at most {max(2, counts[counts > 0].min()):,}"
    )


def has_score(metric: Metric, data: Data, cv: CV) -> bool:
    """False where the tested rows leave even a perfect model without one."""
    if metric.requires == "rows":
        return True
    if metric.ranks:
        return _every_fold_has_every_class(data, cv) or bool(
            metric.large_enough(_test_folds(data, cv)).any()
        )
    tests_all = isinstance(cv, KFold | LeaveOneOut)
    rows = np.arange(len(data)) if tests_all else _test_folds(data, cv).rows
    tested = GroundTruth.of(data, rows, np.array([0, len(rows)]))
    if metric.large_enough(tested).all():
        return True
    is_class = tested.actual[:, None] == np.arange(len(data.classes))
    return not np.isnan(metric.scores(HeldOut(tested, tested.actual, is_class * 1.0))[0])


def _every_fold_has_every_class(data: Data, cv: CV) -> bool:
    """The usual job, which needs no folds drawn."""
    if not (isinstance(cv, KFold) and cv.is_stratified()):
        return False
    counted = slice(None) if data.weight is None else data.weight > 0
    labels, classes = data.y[counted], len(data.classes)
    if data.group is not None:  # Count each group once for a class.
        labels = np.unique(data.group[counted] * classes + labels) % classes
    return bool(np.bincount(labels, minlength=classes).min() >= cv.n_splits)


def _test_folds(data: Data, cv: CV) -> GroundTruth:
    key = (_test_folds, cv.model_dump_json())
    if key not in data.memo:
        folds = make_folds(cv, data)
        data.memo[key] = folds.tests(np.arange(folds.count))
    return GroundTruth.of(data, *data.memo[key])
