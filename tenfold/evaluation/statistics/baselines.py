"""What a model that ignores the features scores, and whether the best model beats it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import isnan

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics.base import mean_target
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.scoring import FoldAggregator
from tenfold.evaluation.statistics.comparisons import ROUNDING
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate
from tenfold.evaluation.statistics.variance import LEVEL
from tenfold.spec.scores import Finding

_MOST_WEIGHT = 0.999
"""Past this share of the weight in one test fold, subtracting it leaves mostly rounding."""


class Baselines:
    """DummyRegressor's mean or DummyClassifier's prior, fitted on each training fold.

    For a cost it predicts the fold's cheaper label, and for a quantile's loss that quantile.

    Under leave-one-out and leave-p-out, removing the test rows shifts that dummy away from them,
    so it scores below chance. There, and where it has no score, the best constant is used.
    """

    def __init__(self, design: ResamplingDesign) -> None:
        self._design = design
        self._values: dict[str, float] = {}

    def value(self, applied: AppliedMetric) -> float:
        """NaN if not even a constant has a score."""
        if applied.name not in self._values:
            value = np.nan if self._design.leaves_out else self._dummy_value(applied)
            self._values[applied.name] = self._best_constant(applied)[0] if isnan(value) else value
        return self._values[applied.name]

    def held_out(self, applied: AppliedMetric) -> HeldOut:
        """The predictions that score `value`."""
        if not self._design.leaves_out and not isnan(self._dummy_value(applied)):
            return self._dummy(self._design.by_fold, applied)
        return self._best_constant(applied)[1]

    def _dummy_value(self, applied: AppliedMetric) -> float:
        design, metric = self._design, applied.metric
        cells = len(design.data.classes) * design.by_fold.count
        # An operator's function may not treat a weight as a number of copies.
        condense = 0 < cells < design.predictions and metric.influence is not None
        aggregator = self._condensed if condense else design
        return aggregator.value(metric, self._dummy(aggregator.by_fold, applied), applied.pool)

    def _dummy(self, truth: GroundTruth, applied: AppliedMetric) -> HeldOut:
        metric = applied.metric
        if metric.baseline_is_best_constant:
            constants = np.array(list(map(metric.best_constant, self._training_folds())))
            return HeldOut(truth, constants.repeat(truth.sizes))
        if truth.data.task == "regression":
            return self._regressor
        merits = self._priors
        if metric.prices is not None:
            in_class_order = np.flip(metric.prices) if truth.data.positive == 0 else metric.prices
            merits = -(merits @ np.asarray(in_class_order))
        predicted = merits.argmax(axis=1).repeat(truth.sizes)
        if metric.needs == "prediction":
            return HeldOut(truth, predicted)
        return HeldOut(truth, predicted, self._priors.repeat(truth.sizes, axis=0))

    @cached_property
    def _condensed(self) -> FoldAggregator:
        """One weighted row for each class in each fold: a dummy cannot tell their rows apart."""
        design = self._design
        classes, weight = design.data.classes, design.by_fold.class_totals.T.ravel()
        rows = np.arange(len(weight))
        labels = rows % len(classes)
        data = Data("classification", (), labels, rows, classes, design.data.positive, weight)
        return FoldAggregator(data, design.cv, rows, np.arange(0, len(rows) + 1, len(classes)))

    @cached_property
    def _regressor(self) -> HeldOut:
        design = self._design
        data, test = design.data, design.by_fold
        if self._can_subtract():
            centre = np.average(data.y, weights=data.weight)
            total = len(data) if data.weight is None else data.weight.sum()
            deviation = test.actual - centre
            surplus = test.sum(deviation if test.weight is None else deviation * test.weight)
            means = centre - surplus / (total - test.total)
        else:
            means = np.array([mean_target(train) for train in self._training_folds()])
        return HeldOut(test, means.repeat(test.sizes))

    @cached_property
    def _priors(self) -> Floats:
        """A row for each fold."""
        data = self._design.data
        if self._can_subtract():
            everything = np.bincount(data.y, data.weight, len(data.classes))
            totals = np.maximum(everything[:, None] - self._design.by_fold.class_totals, 0.0)
        else:
            totals = np.hstack([train.class_totals for train in self._training_folds()])
        return np.asarray((totals / totals.sum(axis=0)).T)

    def _can_subtract(self) -> bool:
        """Whether a fold's training sums are those of all rows less those of its test rows."""
        design, weight = self._design, self._design.data.weight
        if weight is not None and design.by_fold.total.max() > _MOST_WEIGHT * weight.sum():
            return False
        return design.folds.trains_on_rest

    def _training_folds(self) -> Iterator[GroundTruth]:
        for fold in self._design.fold_numbers.tolist():
            rows = self._design.folds.split(fold)[0]
            yield GroundTruth.of(self._design.data, rows)

    def _best_constant(self, applied: AppliedMetric) -> tuple[float, HeldOut]:
        scored = [(applied.value(held_out), held_out) for held_out in self._constants(applied)]
        return max(scored, key=lambda pair: -np.inf if isnan(pair[0]) else applied.sign * pair[0])

    def _constants(self, applied: AppliedMetric) -> list[HeldOut]:
        design = self._design
        truth, rows = design.by_fold, design.predictions
        if design.data.task == "regression":
            return [HeldOut(truth, np.full(rows, applied.metric.best_constant(design.whole)))]
        shares = design.whole.class_totals[:, 0] / design.whole.total
        proba = np.broadcast_to(shares, (rows, len(shares)))
        either = len(shares) == 2 and applied.metric.needs == "prediction"
        labels = (0, 1) if either else (int(shares.argmax()),)
        return [HeldOut(truth, np.full(rows, label), proba) for label in labels]


def no_better_than_baseline(
    model: str, applied: AppliedMetric, estimates: Mapping[str, Estimate], baselines: Baselines
) -> Finding | None:
    """Raised unless `model`, the best of these, is significantly ahead."""
    best, baseline = estimates[model], baselines.value(applied)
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
    own = best.components and best.components.total()
    if own is None and applied.compares_folds:
        own = applied.design.corrected_variance(best.variance, best.folds_used)
    if own is None or gain > own.margin(level):
        return True
    if paired_with is None or best.components is None:
        return False
    # Rows that are hard for both models cancel, so this finds smaller gains, at more cost.
    gaps = applied.influence(best.held_out()) - applied.influence(paired_with.held_out(applied))
    paired = applied.components(applied.sums(gaps), with_tails=False)
    return paired is not None and gain > paired.total().margin(level)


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
