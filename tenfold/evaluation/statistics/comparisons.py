"""Whether one model beats another on the same folds."""

from collections.abc import Sequence
from math import isfinite, sqrt

import numpy as np
from scipy.special import bdtr, stdtr

from tenfold.evaluation.metrics.confusion import ACCURACY
from tenfold.evaluation.statistics.estimate import Estimate, Measure, Noise
from tenfold.evaluation.statistics.intervals import LEVEL, Spread, corrected_spread
from tenfold.spec.scores import Comparison, Interval

ROUNDING = 1e-12
"""Values this close, relative to their size, are equal."""


def compare(measure: Measure, names: tuple[str, str], a: Estimate, b: Estimate) -> Comparison:
    """Without `p_adjusted`, which takes the whole family."""
    difference = a.value - b.value
    pair = Comparison(a=names[0], b=names[1], metric=measure.name, difference=None)
    if not isfinite(difference):
        pair.reason = f"One of the two has no {measure.name}."
        return pair
    pair.difference = difference
    rounding = ROUNDING * max(abs(a.value), abs(b.value))
    if _mcnemar_applies(measure) and a.pulls and b.pulls:
        disagreements = np.abs(a.pulls() - b.pulls() + difference) > 0.5
        _mcnemar(pair, difference, int(disagreements.sum()), len(disagreements))
    elif chosen := _t_spread(measure, a, b, rounding):
        _t_test(pair, difference, *chosen, rounding)
    else:
        pair.reason = "There are too few folds, and too few independent rows or groups, for a test."
    if pair.interval:
        reach = measure.bounds[1] - measure.bounds[0]
        pair.interval.low = max(pair.interval.low, -reach)
        pair.interval.high = min(pair.interval.high, reach)
    return pair


def cluster_spread(noise: Noise | None) -> Spread | None:
    """Nadeau and Bengio's correction, applied to the variance between clusters."""
    return noise and Spread(noise.testing + noise.training, noise.degrees)


def paired_spread(measure: Measure, a: Estimate, b: Estimate) -> Spread | None:
    if a.pulls is None or b.pulls is None:
        return None
    return cluster_spread(measure.noise(a.pulls() - b.pulls(), with_tails=False))


def with_holm(comparisons: Sequence[Comparison]) -> None:
    """Fill in `p_adjusted`."""
    tested = [(each.p_value, each) for each in comparisons if each.p_value is not None]
    adjusted = 0.0
    for place, (p_value, each) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        adjusted = max(adjusted, min(1.0, (len(tested) - place) * p_value))
        each.p_adjusted = adjusted


def _t_spread(
    measure: Measure, a: Estimate, b: Estimate, rounding: float
) -> tuple[str, Spread] | None:
    by_fold = None
    if measure.compares_folds:
        by_fold = corrected_spread(a.fold_scores - b.fold_scores, measure.design)
        # The same gap in every fold is luck, which rows can still measure.
        if sqrt(by_fold.variance) > rounding or abs(a.value - b.value) <= rounding:
            return "corrected_t", by_fold
    if by_cluster := paired_spread(measure, a, b):
        return f"paired_{measure.design.cluster_name}_t", by_cluster
    return by_fold and ("corrected_t", by_fold)


def _t_test(
    pair: Comparison, difference: float, test: str, spread: Spread, rounding: float
) -> None:
    error, margin = sqrt(spread.variance), spread.margin()
    if not isfinite(margin):
        pair.reason = "The errors are too large to square."
        return
    if abs(difference) <= rounding:
        pair.statistic, pair.p_value = 0.0, 1.0
    elif error <= rounding:
        pair.reason = "The gap is the same everywhere, so there is no spread to test it against."
        return
    else:
        pair.statistic = difference / error
        pair.p_value = float(2 * stdtr(spread.degrees, -abs(pair.statistic)))
    pair.test = test
    pair.interval = Interval(
        low=difference - margin, high=difference + margin, level=LEVEL, method=test
    )


def _mcnemar_applies(measure: Measure) -> bool:
    design = measure.design
    plain_rows = design.cluster_name == "row" and design.data.weight is None
    return measure.metric is ACCURACY and design.by_fold.count == 1 and plain_rows


def _mcnemar(pair: Comparison, difference: float, disagreements: int, rows: int) -> None:
    """The exact test. Agresti and Min's interval adds half a row to each cell of the table."""
    lead = round(difference * rows)
    fewer = (disagreements - abs(lead)) // 2
    pair.test, pair.statistic = "mcnemar", float(fewer)
    pair.p_value = min(1.0, float(2 * bdtr(fewer, disagreements, 0.5)))
    padded = rows + 2
    margin = Spread((disagreements + 1 - lead**2 / padded) / padded**2, np.inf).margin()
    centre = lead / padded
    pair.interval = Interval(
        low=min(centre - margin, difference),
        high=max(centre + margin, difference),
        level=LEVEL,
        method="agresti_min",
    )
