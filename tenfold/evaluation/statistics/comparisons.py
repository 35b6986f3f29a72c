"""Whether one model beats another on the same folds."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import combinations
from math import isfinite, sqrt

import numpy as np
from scipy.special import bdtr, stdtr

from tenfold.evaluation.arrays import Bools, Floats
from tenfold.evaluation.metrics.confusion import ACCURACY
from tenfold.evaluation.statistics.estimate import Estimate, Measure, Noise, variance_of
from tenfold.evaluation.statistics.intervals import LEVEL, Spread, corrected_spread
from tenfold.spec.scores import Comparison, Interval

ALL_PAIRS_UP_TO = 10
ROUNDING = 1e-12
"""Values this close, relative to their size, are equal."""


def compare_all(measure: Measure, estimates: Mapping[str, Estimate], best: str) -> list[Comparison]:
    """Every pair in request order, or with many models the best against each other one."""
    few = len(estimates) <= ALL_PAIRS_UP_TO
    pairs = combinations(estimates, 2) if few else [(best, b) for b in estimates if b != best]
    pulls = lru_cache(maxsize=ALL_PAIRS_UP_TO if few else 2)(
        lambda model: measure.pulls(estimates[model].sample())
    )

    def gaps(a: str, b: str) -> Floats:
        return pulls(a) - pulls(b)

    family = [
        _compare(measure, (a, b), estimates[a], estimates[b], partial(gaps, a, b)) for a, b in pairs
    ]
    _adjust_by_holm(family)
    return family


def cluster_spread(noise: Noise | None) -> Spread | None:
    """Nadeau and Bengio's correction, applied to the variance between clusters."""
    return noise and Spread(noise.testing + noise.training, noise.degrees)


def _compare(
    measure: Measure, names: tuple[str, str], a: Estimate, b: Estimate, gaps: Callable[[], Floats]
) -> Comparison:
    """`gaps` gives each prediction's pull on the difference."""
    difference = a.value - b.value
    pair = Comparison(a=names[0], b=names[1], metric=measure.name, difference=None)
    if not isfinite(difference):
        pair.reason = f"One of the two has no {measure.name}."
        return pair
    pair.difference = difference
    rounding = ROUNDING * max(abs(a.value), abs(b.value))
    if _mcnemar_applies(measure):
        _mcnemar(pair, difference, np.abs(gaps() + difference) > 0.5)
    elif chosen := _t_spread(measure, a, b, gaps, rounding):
        _t_test(pair, difference, *chosen, rounding)
    else:
        pair.reason = "There are too few folds, and too few independent rows or groups, for a test."
    if pair.interval:
        reach = measure.bounds[1] - measure.bounds[0]
        pair.interval.low = max(pair.interval.low, -reach)
        pair.interval.high = min(pair.interval.high, reach)
    return pair


def _adjust_by_holm(family: Sequence[Comparison]) -> None:
    tested = [(each.p_value, each) for each in family if each.p_value is not None]
    adjusted = 0.0
    for place, (p_value, each) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        adjusted = max(adjusted, min(1.0, (len(tested) - place) * p_value))
        each.p_adjusted = adjusted


def _t_spread(
    measure: Measure, a: Estimate, b: Estimate, gaps: Callable[[], Floats], rounding: float
) -> tuple[str, Spread] | None:
    by_fold = None
    if a.fold_scores is not None and b.fold_scores is not None:
        variance = variance_of(a.fold_scores - b.fold_scores)
        by_fold = ("corrected_t", corrected_spread(variance, a.folds_used, measure.design))
        # The same gap in every fold is luck, and the rows can still measure its noise.
        if sqrt(variance) > rounding or abs(a.value - b.value) <= rounding:
            return by_fold
    if a.noise and (by_cluster := cluster_spread(measure.noise(gaps(), with_tails=False))):
        return f"paired_{measure.design.cluster_name}_t", _padded(
            by_cluster, min(a.support, b.support), measure
        )
    return by_fold


def _padded(spread: Spread, support: float, measure: Measure) -> Spread:
    """A score that rests on a class's few rows is as unsure as their number, whatever they show."""
    reach = measure.bounds[1] - measure.bounds[0]
    if not measure.rests_on_classes or not isfinite(reach):
        return spread
    degrees = min(spread.degrees, max(1.0, support - 1))
    return Spread(spread.variance + (reach / support) ** 2, degrees)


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


def _mcnemar(pair: Comparison, difference: float, disagree: Bools) -> None:
    """The exact test. Agresti and Min's interval adds half a row to each cell of the table."""
    rows, disagreements = len(disagree), int(disagree.sum())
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
