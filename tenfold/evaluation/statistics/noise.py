"""How far apart two runs' scores can be by chance."""

from math import hypot

from scipy.special import ndtri

from tenfold.evaluation.statistics.intervals import LEVEL
from tenfold.spec.scores import Score


def allowance(current: Score, reference: Score, best_of: int = 1) -> float:
    """The gap that noise alone explains, for scores of one model on independent data.

    `best_of` is how many runs the reference was picked from: the best of many was also lucky.
    """
    if current.value is None or reference.value is None:
        return 0.0
    own, other = _reach(current, reference.value), _reach(reference, current.value)
    own, other = own or other, other or own
    expected_luck = ndtri((best_of - 0.375) / (best_of + 0.25))  # Blom's mean of the largest.
    return hypot(own, other) + float(other * expected_luck / ndtri((1 + LEVEL) / 2))


def _reach(score: Score, toward: float) -> float:
    """How far the interval extends on that side; without one, the spread of the folds."""
    if score.interval is None or score.value is None:
        return 2 * (score.std or 0.0) if score.aggregation == "mean" else 0.0
    return abs((score.interval.high if toward > score.value else score.interval.low) - score.value)
