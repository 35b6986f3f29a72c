"""Weighted quantiles within each fold, as scikit-learn takes them."""

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.held_out import GroundTruth


def weighted_quantile(values: Floats, weight: Floats | None, share: float = 0.5) -> float:
    """Midway between two values where `share` of the weight ends exactly on the first."""
    if weight is None:
        return float(np.quantile(values, share, method="averaged_inverted_cdf"))
    order = values.argsort()
    order = order[weight[order] > 0]
    if not len(order):
        return np.nan
    cumulative = weight[order].cumsum()
    wanted = share * cumulative[-1]
    last = len(order) - 1
    at = min(int(cumulative.searchsorted(wanted)), last)
    on_the_edge = cumulative[at] - wanted <= np.finfo(np.float64).eps * min(1.0, wanted)
    return float(values[order[at]] + values[order[min(at + on_the_edge, last)]]) / 2


def medians(truth: GroundTruth, values: Floats) -> Floats:
    if truth.count == len(values):
        return np.where(truth.total > 0, values, np.nan)
    if truth.weight is None:
        ordered, starts = values[truth.order(values)], truth.offsets[:-1]
        found = (ordered[starts + (truth.sizes - 1) // 2] + ordered[starts + truth.sizes // 2]) / 2
    else:
        # One running sum over all folds would round differently, and so break ties differently.
        found = np.array([weighted_quantile(values[s], truth.weight[s]) for s in truth.spans()])
    return np.where(np.isfinite(truth.sum(values)), found, np.nan)
