"""What the best model's held-out predictions say about the evaluation."""

from collections.abc import Mapping

import numpy as np

from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.statistics.baselines import Baselines
from tenfold.evaluation.statistics.comparisons import ROUNDING
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate, VarianceComponents
from tenfold.evaluation.statistics.intervals import LEVEL, ScoreVariance, corrected_variance
from tenfold.spec.job import Selected
from tenfold.spec.scores import Finding, Score

_LUCK_THAT_MATTERS = 1 / 8
"""As a share of the width of the interval: a little over half a standard error."""


def selection_bias(selected: Selected, metric: str, own: Score, among: int) -> Finding | None:
    """Raised where luck moved the winner's score by a fair part of its interval."""
    corrected = selected.scores[metric]
    if own.value is None or corrected.value is None:
        return None
    width = own.interval.high - own.interval.low if own.interval else 0.0
    if abs(own.value - corrected.value) <= _LUCK_THAT_MATTERS * width:
        return None
    return Finding(
        code="selection_bias",
        message=(
            f"{selected.model!r} is the best of {among:,} models partly by luck: its {metric} is "
            f"{own.value:.4g} on the folds that picked it, and about {corrected.value:.4g} without "
            "that luck. Report the scores in selected."
        ),
    )


def no_better_than_baseline(
    model: str,
    applied: AppliedMetric,
    estimates: Mapping[str, Estimate],
    baseline: float,
    baselines: Baselines,
) -> Finding | None:
    """Raised unless `model`, the best of these, is significantly ahead."""
    best = estimates[model]
    if np.isnan(best.value + baseline):
        return None
    level = 1 - (1 - LEVEL) / len(estimates)  # The best of many is also the luckiest.
    against = f"a model that ignores the features scores {baseline:.4g}"
    chance = _by_chance(applied, best.held_out())
    if applied.sign * (chance - baseline) > ROUNDING:
        if _is_ahead(applied, best, chance, None, level):
            return None
        against += f", and the best model's labels, dealt at random, would score {chance:.4g}"
    elif _is_ahead(applied, best, baseline, baselines, level):
        return None
    return Finding(
        code="no_better_than_baseline",
        message=(
            f"No model is clearly better than the baseline. The best, {model!r}, has "
            f"{applied.name} {best.value:.4g}; {against}. Check the other findings, the target "
            "and the features, or add rows."
        ),
    )


def _is_ahead(
    applied: AppliedMetric, best: Estimate, bar: float, paired_with: Baselines | None, level: float
) -> bool:
    gain = applied.sign * (best.value - bar)
    if gain <= ROUNDING * abs(bar):
        return False
    own = _cluster_variance(best.components)
    if own is None and applied.compares_folds:
        own = corrected_variance(best.variance, best.folds_used, applied.design)
    if own is None or gain > own.margin(level):
        return True
    if paired_with is None or best.components is None:
        return False
    # Rows that are hard for both models cancel, so this finds smaller gains, at more cost.
    gaps = applied.influence(best.held_out()) - applied.influence(paired_with.held_out(applied))
    paired = _cluster_variance(applied.components(applied.sums(gaps), with_tails=False))
    return paired is not None and gain > paired.margin(level)


def _cluster_variance(components: VarianceComponents | None) -> ScoreVariance | None:
    """Nadeau and Bengio's correction, applied to the variance between clusters."""
    return components and ScoreVariance(
        components.testing + components.training, components.degrees
    )


def _by_chance(applied: AppliedMetric, held_out: HeldOut) -> float:
    """The score of the model's labels if they had nothing to do with the rows.

    A dummy that never names the rare class has an f1 of 0, which any guess beats.
    """
    metric, whole = applied.metric, applied.design.whole
    of_labels = metric.task == "classification" and metric.needs == "prediction"
    if not of_labels or metric.influence is None or metric.is_plain_mean:
        return np.nan
    weight = (whole.class_totals * whole.tally(held_out.predicted, whole.weight).T).ravel()
    cells = np.arange(len(weight))
    actual, predicted = np.divmod(cells, len(whole.data.classes))
    table = GroundTruth(whole.data, np.array([0, len(cells)]), cells, actual, weight)
    return float(metric.scores(HeldOut(table, predicted))[0])
