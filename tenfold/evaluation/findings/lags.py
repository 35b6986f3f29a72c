"""Lagged values of a slowly moving target, which look like leaks but are fair features."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.findings.table_sample import CONFIRMED_ROWS, TableSample
from tenfold.evaluation.statistics.ranks import rank_correlation

MOST_EXAMINED = 200
SLOW = 0.25
"""A typical step from row to row, as a share of a typical distance from the median."""
LEAST_ERROR_IN_STEPS = 0.3
RELATED = 0.3
FEWEST_ROWS = 20
MOST_OWN = 0.5
LEAST_BORROWED = 0.6


def _typical(differences: Floats) -> float:
    return float(np.quantile(np.abs(differences), 0.75))


def _has_serial_errors(x: Floats, y: Floats) -> bool:
    """Whether `y` moves slowly and `x`'s errors depend on nearby rows, as a noisy copy's do not."""
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if len(y) < FEWEST_ROWS:
        return False
    x, y, steps = x - x.mean(), y - y.mean(), np.diff(y)
    errors, step = y - x * (x @ y) / (x @ x), _typical(steps)
    is_slow = 0 < step <= SLOW * _typical(y - np.median(y))
    if not (is_slow and _typical(errors) >= LEAST_ERROR_IN_STEPS * step):
        return False
    pairs = (errors[1:], steps), (errors[:-1], steps), (errors[1:], errors[:-1])
    return any(rank_correlation(*pair) >= RELATED for pair in pairs)


def _orders(data: Data) -> Iterator[Ints]:
    """The orders in which the rows may be a series. A table sorted by its target is none."""
    if data.time is not None:
        yield np.argsort(data.time, kind="stable")[:CONFIRMED_ROWS]
    steps = np.diff(data.y[:CONFIRMED_ROWS])
    if (steps > 0).any() and (steps < 0).any():
        yield np.arange(len(steps) + 1)


def _holds_other_targets(x: Floats, y: Floats, targets: Floats) -> bool:
    """Whether `x` equals other rows' targets exactly, far more often than shifted values do."""
    halfway = (targets[1:] + targets[:-1]) / 2

    def share_among_targets(values: Floats) -> float:
        gaps = targets[np.searchsorted(halfway, values)] - values
        return float(np.mean(np.abs(gaps) <= 1e-12 * np.ptp(targets)))

    exact, by_chance = share_among_targets(x), share_among_targets(x + np.diff(targets).min())
    return bool(exact - by_chance >= LEAST_BORROWED and (x == y).mean() <= MOST_OWN)


def lagging(sample: TableSample, suspects: set[int]) -> set[int]:
    """Those of the numeric `suspects` that know the target no better than the row before does."""
    numeric = [at for at in suspects if not sample.is_label[at]][:MOST_EXAMINED]
    if not numeric:
        return set()
    data, found = sample.data, set()
    orders, targets = list(_orders(data)), np.unique(data.y)
    for at in numeric:
        known, whole = np.isfinite(sample.values[at]), sample.columns[at].numbers
        x, y = sample.values[at][known], sample.y[known]
        if rank_correlation(x, y) > 1 - 1e-9:  # The target on another scale.
            continue
        is_serial = (_has_serial_errors(whole[rows], data.y[rows]) for rows in orders)
        if _holds_other_targets(x, y, targets) or any(is_serial):
            found.add(at)
    return found
