"""A gate's allowance: how much worse than a reference a score may be by chance.

The reference sets the allowance, and the score under judgement cannot raise it: damage widens a
score's interval at least as fast as it moves the score. The constants were chosen on the tuning
tables of the gate study. After changing one, run it.
"""

from math import isfinite, sqrt

from scipy.special import ndtri

from tenfold.evaluation.metrics.base import Metric
from tenfold.spec.scores import Comparison, Score

_UNSEEN_ERRORS = 1.2
"""A reference that missed the rare large errors has too good a score and too short an interval."""
_MOST_ROW_RATIO = 5.0
_MOST_RISE = {"regression": 0.7, "classification": 0.95}
"""The largest share of the reference's error that noise may add, however noisy it was."""
_FEW_ERRORS = 0.6
"""A bounded score that rests on a handful of errors keeps this share of its interval's margin."""
_NEGLIGIBLE = 0.05
"""A gap below this share of the noise between samples is too small to matter, however sure."""
_MOST_LUCK = 0.5
_MOST_SKEW = 1.5
"""A regression's interval stretches for a wild row, which a gate is there to stop."""
_LEAST_LEAD = 0.05
"""The share of the baseline's error that a regression must remove to be clearly ahead of it."""
_LEAD_KEPT = 0.1


def allowance(metric: Metric, reference: Score, best_of: int = 1, row_ratio: float = 1.0) -> float:
    """The gap that noise explains between the reference and the same model on other rows.

    `best_of` is how many runs the reference was picked from: the best of many was also lucky.
    `row_ratio` is the reference's number of rows over that of the other score.
    """
    assert reference.value is not None
    error = error_of(metric, reference.value)
    margin = _margin_toward_worse(metric, reference)
    noise = (
        _UNSEEN_ERRORS
        * margin
        * (sqrt(1 + min(row_ratio, _MOST_ROW_RATIO)) + _expected_maximum(best_of))
    )
    is_bounded = isfinite(metric.high - metric.low)
    return min(noise, max(_MOST_RISE[metric.task] * error, _FEW_ERRORS * margin * is_bounded))


def has_lost_its_lead(metric: Metric, score: Score, reference: Score, best_of: int = 1) -> bool:
    """Whether the reference was clearly ahead of its baseline, and `score` hardly is.

    A score and its baseline come from the same rows, so other rows do not explain that.
    """
    if score.value is None or reference.value is None:
        return False
    if score.baseline is None or reference.baseline is None:
        return False
    bar, own_bar = error_of(metric, reference.baseline), error_of(metric, score.baseline)
    lead = bar - error_of(metric, reference.value)
    own_lead = own_bar - error_of(metric, score.value)
    is_regression = metric.task == "regression"
    clear = _LEAST_LEAD * bar if is_regression else _margin_toward_worse(metric, reference)
    clear *= 1 + _expected_maximum(best_of)
    return lead > clear and own_lead * bar <= _LEAD_KEPT * lead * own_bar


def is_far_worse(metric: Metric, score: Score, other: Score) -> bool:
    """Whether its error is over twice the worst that the other's interval allows."""
    if score.value is None or other.value is None:
        return False
    error = error_of(metric, other.value)
    return error_of(metric, score.value) > 2 * (error + _margin_toward_worse(metric, other))


def error_of(metric: Metric, value: float) -> float:
    """The distance from a perfect score."""
    return abs((metric.high if metric.greater_is_better else metric.low) - value)


def paired_allowance(unpaired: float, comparison: Comparison) -> float | None:
    """On the same rows: the paired test's margin, which one wild row must not be able to widen."""
    if comparison.interval is None or comparison.difference is None:
        return None
    difference, ends = comparison.difference, comparison.interval
    margin = difference - ends.low if difference > 0 else ends.high - difference
    return min(max(margin, _NEGLIGIBLE * unpaired), unpaired)


def luck_allowance(unpaired: float, extra_luck: float) -> float:
    """What was taken off one score for the luck of its pick, and not off the other, is no harm."""
    return min(max(extra_luck, 0.0), _MOST_LUCK * unpaired)


def _expected_maximum(best_of: int) -> float:
    """Blom's mean of the largest of so many standard normal draws."""
    return float(ndtri((best_of - 0.375) / (best_of + 0.25)))


def _margin_toward_worse(metric: Metric, score: Score) -> float:
    """How far the interval extends on that side; without one, the spread of the folds."""
    if score.interval is None or score.value is None:
        return 2 * (score.std or 0.0) if score.aggregation == "mean" else 0.0
    down, up = abs(score.value - score.interval.low), abs(score.interval.high - score.value)
    worse, better = (down, up) if metric.greater_is_better else (up, down)
    return min(worse, _MOST_SKEW * better) if metric.task == "regression" else worse
