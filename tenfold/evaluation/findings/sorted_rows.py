"""Rows in the order of their target, in folds that are not shuffled."""

import numpy as np

from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.statistics.ranks import rank_correlation
from tenfold.spec.cv import CV, Holdout, KFold, TimeSeries
from tenfold.spec.scores import Finding

LEAST_SORTED = 0.8
NEARLY_EXACTLY = 0.995
STANDARD_ERRORS = 3.3


def _sortedness(sample: TableSample) -> float:
    """From 0, for an order that luck could give, to 1 for sorted rows or a class at one end."""
    y = sample.data.y[np.sort(sample.rows)]
    n = len(y)
    position = np.arange(n, dtype=np.float64) - (n - 1) / 2
    if sample.data.task == "regression":
        correlation = rank_correlation(position, y)
        return correlation if correlation * n**0.5 >= STANDARD_ERRORS else 0.0
    sizes = np.bincount(y)
    shift = np.abs(np.bincount(y, position)) / (sizes * (n - sizes) / 2)
    beyond_luck = shift * np.sqrt(3 * sizes * (n - sizes) / n) >= STANDARD_ERRORS
    # With many classes, one that happens to lie at an end does not make the table sorted.
    in_runs = 2 * np.count_nonzero(np.diff(y)) <= n - sizes @ sizes / n
    return float(shift.max(where=beyond_luck & in_runs, initial=0))


def sorted_rows(sample: TableSample, cv: CV, folds: Folds, target: str | None) -> Finding | None:
    if not isinstance(cv, KFold | Holdout | TimeSeries) or sample.data.time is not None:
        return None
    if cv.draws_at_random() or cv.is_stratified():
        return None
    tested = folds.tests(np.array([0]))[0]
    is_one_stretch = len(tested) > 1 and np.ptp(tested) < 2 * len(tested)
    # A series may well have a trend, and time_series is the right split for it.
    least = NEARLY_EXACTLY if isinstance(cv, TimeSeries) else LEAST_SORTED
    if not (is_one_stretch and _sortedness(sample) >= least):
        return None
    return Finding(
        code="sorted_rows",
        message="The rows are sorted by the target, or nearly, and the folds keep that order. Each "
        "fold is tested on targets unlike those it trained on, so the scores are too poor for any "
        "model. Unless the order is that of time, use kfold with shuffle, or leave out cv.",
        columns=[] if target is None else [target],
    )
