"""Features that are close to a slowly moving target only because its past is."""

import numpy as np

from tenfold.evaluation.arrays import Floats
from tenfold.evaluation.findings.neighbours import ranks_of
from tenfold.evaluation.findings.sample import Sample

SLOW = 0.25
"""A typical step from row to row, as a share of a typical distance from the median."""
LEAST_ERROR_IN_STEPS = 0.3
MOST_OWN = 0.5
LEAST_BORROWED = 0.6


def _typical(differences: Floats) -> float:
    return float(np.quantile(np.abs(differences), 0.75))


def _slow_step(sample: Sample) -> float:
    """The target's typical change from one row to the next, or NaN unless that is small."""
    data = sample.data
    orders = [data.y] if data.time is None else [data.y, data.y[np.argsort(data.time)]]
    steps = min(map(np.diff, orders), key=_typical)
    is_sorted = data.time is None and ((steps >= 0).all() or (steps <= 0).all())
    step = _typical(steps)
    return (
        step
        if not is_sorted and 0 < step <= SLOW * _typical(data.y - np.median(data.y))
        else np.nan
    )


def _holds_other_targets(x: Floats, y: Floats, targets: Floats) -> bool:
    """Whether the values are those of the target in other rows, as values near them are not."""
    halfway = (targets[1:] + targets[:-1]) / 2

    def share_among_targets(values: Floats) -> float:
        gaps = targets[np.searchsorted(halfway, values)] - values
        return float(np.mean(np.abs(gaps) <= 1e-12 * np.ptp(targets)))

    exact, by_chance = share_among_targets(x), share_among_targets(x + np.diff(targets).min())
    return bool(exact - by_chance >= LEAST_BORROWED and (x == y).mean() <= MOST_OWN)


def lagging(sample: Sample, suspects: set[int]) -> set[int]:
    """Those of the numeric `suspects` that know the target no better than the row before does."""
    numeric = [at for at in suspects if not sample.is_label[at]]
    if not numeric:
        return set()
    step, targets, found = _slow_step(sample), np.unique(sample.data.y), set()
    for at in numeric:
        known = np.isfinite(sample.values[at])
        x, y = sample.values[at][known], sample.data.y[sample.rows[known]]
        if abs(np.corrcoef(ranks_of(x), ranks_of(y))[0, 1]) > 1 - 1e-9:
            continue  # The target on another scale.
        x_off, y_off = x - x.mean(), y - y.mean()
        error = _typical(y_off - x_off * (x_off @ y_off) / (x_off @ x_off))
        if error >= LEAST_ERROR_IN_STEPS * step or _holds_other_targets(x, y, targets):
            found.add(at)
    return found
