"""Whether one model beats another on the same folds."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb, isfinite, sqrt

import numpy as np
from scipy.special import bdtr

from tenfold.evaluation.core.arrays import Bools
from tenfold.evaluation.metrics.confusion import ACCURACY, correct
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate, variance_of
from tenfold.evaluation.statistics.variance import LEVEL, ScoreVariance
from tenfold.spec.diagnostics import Gap
from tenfold.spec.scores import Comparison, CorrectedT, Interval

ALL_PAIRS_UP_TO = 10
ROUNDING = 1e-12
"""Values this close, relative to their size, are equal."""
# These were chosen on the tuning problems of the coverage study. After changing one, run it.
_AVERAGED_TRAINING_NOISE = 0.65
"""The share of training noise that stays in a mean over the rows of several folds."""
_GROUPED_TRAINING_NOISE = 1.25
"""Two groups that are alike each predict the other, so their errors are not independent."""
_RARE_LABEL_TRAINING_NOISE = 2.0
"""Further shares: how often a fit predicts a rare class is itself very noisy."""
_FOLD_VARIANCE_BY_CHANCE = 1.4
"""Gaps between folds up to this many times what the rows explain are put down to the rows."""


def compare_all(
    applied: AppliedMetric, estimates: Mapping[str, Estimate], best: str, stopped: int = 0
) -> list[Comparison]:
    """Every pair in request order, or with many models the best against each other one."""
    few = len(estimates) <= ALL_PAIRS_UP_TO
    pairs = combinations(estimates, 2) if few else [(best, b) for b in estimates if b != best]
    family = [_compare(applied, (a, b), estimates[a], estimates[b]) for a, b in pairs]
    # The best was picked by looking at every pair, so those that are not shown count too,
    # as do those of models that a race stopped.
    adjust_by_holm(family, unseen=comb(len(estimates) + stopped, 2) - len(family))
    for pair in family:
        if pair.difference and pair.p_adjusted is not None and pair.p_adjusted < 1 - LEVEL:
            pair.better = pair.a if applied.sign * pair.difference > 0 else pair.b
    return family


def _compare(
    applied: AppliedMetric, names: tuple[str, str], a: Estimate, b: Estimate
) -> Comparison:
    difference = a.value - b.value
    pair = Comparison(a=names[0], b=names[1], metric=applied.name, difference=None)
    if not isfinite(difference):
        pair.reason = f"One of the two has no {applied.name}."
        return pair
    pair.difference = difference
    rounding = ROUNDING * max(abs(a.value), abs(b.value))
    fold_variance, by_fold = np.nan, None
    if a.fold_scores is not None and b.fold_scores is not None:
        fold_variance = variance_of(a.fold_scores - b.fold_scores)
        by_fold = applied.design.corrected_variance(fold_variance, a.folds_used)
        pair.corrected_t = _corrected_t(difference, by_fold, rounding)
    if _mcnemar_applies(applied):
        _mcnemar(pair, difference, correct(a.held_out()) != correct(b.held_out()))
    elif by_cluster := _paired_variance(applied, a, b, fold_variance):
        _t_test(pair, difference, f"paired_{applied.design.cluster_name}_t", by_cluster, rounding)
    elif by_fold:
        _t_test(pair, difference, "corrected_t", by_fold, rounding)
    else:
        pair.reason = "There are too few folds, and too few independent rows or groups, for a test."
    if pair.interval:
        width = applied.bounds[1] - applied.bounds[0]
        pair.interval.low = max(pair.interval.low, -width)
        pair.interval.high = min(pair.interval.high, width)
    return pair


def adjust_by_holm(family: Sequence[Comparison | Gap], unseen: int = 0) -> None:
    tested = [(each.p_value, each) for each in family if each.p_value is not None]
    adjusted = 0.0
    for place, (p_value, each) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        adjusted = max(adjusted, min(1.0, max(1, len(tested) + unseen - place) * p_value))
        each.p_adjusted = adjusted


def _corrected_t(difference: float, noise: ScoreVariance, rounding: float) -> CorrectedT | None:
    if abs(difference) <= rounding:
        return CorrectedT(statistic=0.0, p_value=1.0)
    error = sqrt(noise.variance)
    if not rounding < error < np.inf:
        return None
    return CorrectedT(statistic=difference / error, p_value=noise.p_value(difference))


def _paired_variance(
    applied: AppliedMetric, a: Estimate, b: Estimate, fold_variance: float
) -> ScoreVariance | None:
    """The variance of the gap between clusters (Bayle and others), plus that of fitting."""
    components = a.sums and b.sums and applied.components(a.sums.less(b.sums), with_tails=False)
    if not components:
        return None
    fitting = _training_share(applied) * components.training
    if applied.depends_on_threshold:
        fitting = max(fitting, components.training + a.threshold_variance + b.threshold_variance)
    testing = max(components.testing, a.step_variance, b.step_variance)
    noise = ScoreVariance(testing + fitting, components.degrees)
    if unexplained := between_fits(fold_variance * applied.design.fold_share, testing):
        noise = noise.plus(ScoreVariance(unexplained, a.folds_used - 1))
    return _with_rare_class_variance(noise, min(a.effective_n, b.effective_n), applied)


def between_fits(by_folds: float, by_rows: float) -> float:
    """The variance between fold scores that the rows do not explain, as unstable fits cause."""
    return max(0.0, by_folds - _FOLD_VARIANCE_BY_CHANCE * by_rows)


def _training_share(applied: AppliedMetric) -> float:
    design, share = applied.design, 1.0
    is_averaged = design.by_fold.count > 1 and not applied.reweights_classes
    if design.cluster_name == "group":
        share = _GROUPED_TRAINING_NOISE
    elif design.cluster_name == "row" and is_averaged:
        share = _AVERAGED_TRAINING_NOISE
    if applied.depends_on_threshold:
        share += _RARE_LABEL_TRAINING_NOISE * design.imbalance
    return share


def _with_rare_class_variance(
    noise: ScoreVariance, effective_n: float, applied: AppliedMetric
) -> ScoreVariance:
    """Adds the variance of one row changing sides, for a score that rests on a rare class."""
    width = applied.bounds[1] - applied.bounds[0]
    if not applied.reweights_classes or not isfinite(width):
        return noise
    degrees = min(noise.degrees, max(1.0, effective_n - 1))
    return ScoreVariance(noise.variance + (width / effective_n) ** 2, degrees)


def _t_test(
    pair: Comparison, difference: float, test: str, noise: ScoreVariance, rounding: float
) -> None:
    error, margin = sqrt(noise.variance), noise.margin()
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
        pair.p_value = noise.p_value(difference)
    pair.test = test
    pair.interval = Interval(
        low=difference - margin, high=difference + margin, level=LEVEL, method=test
    )


def _mcnemar_applies(applied: AppliedMetric) -> bool:
    design = applied.design
    plain_rows = design.cluster_name == "row" and design.data.weight is None
    return applied.metric is ACCURACY and design.by_fold.count == 1 and plain_rows


def _mcnemar(pair: Comparison, difference: float, disagree: Bools) -> None:
    """The exact test. Agresti and Min's interval adds half a row to each cell of the table."""
    rows, disagreements = len(disagree), int(disagree.sum())
    lead = round(difference * rows)
    fewer = (disagreements - abs(lead)) // 2
    pair.test, pair.statistic = "mcnemar", float(fewer)
    pair.p_value = min(1.0, float(2 * bdtr(fewer, disagreements, 0.5)))
    padded = rows + 2
    margin = ScoreVariance((disagreements + 1 - lead**2 / padded) / padded**2, np.inf).margin()
    centre = lead / padded
    pair.interval = Interval(
        low=min(centre - margin, difference),
        high=max(centre + margin, difference),
        level=LEVEL,
        method="agresti_min",
    )
