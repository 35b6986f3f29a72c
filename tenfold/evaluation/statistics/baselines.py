"""What a model that ignores the features scores."""

from collections.abc import Iterator
from functools import cached_property
from math import isnan

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics.base import mean_target
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.scoring import FoldAggregator
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.estimate import AppliedMetric

_MOST_WEIGHT = 0.999
"""Past this share of the weight in one test fold, subtracting it leaves mostly rounding."""


class Baselines:
    """DummyRegressor's mean or DummyClassifier's prior, fitted on each training fold.

    Where rows are left out one or a few at a time, that dummy leans away from each of them, and
    scores below chance. There, and where it has no score, the best constant stands in.
    """

    def __init__(self, design: ResamplingDesign) -> None:
        self._design = design

    def value(self, applied: AppliedMetric) -> float:
        """NaN if not even a constant has a score."""
        if not self._design.leaves_out and not isnan(value := self._dummy_value(applied)):
            return value
        return self._best_constant(applied)[0]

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
        if truth.data.task == "regression":
            return self._regressor
        predicted = self._priors.argmax(axis=1).repeat(truth.sizes)
        if applied.metric.needs == "prediction":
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
        """Whether all rows less the test rows gives the training sums."""
        design, weight = self._design, self._design.data.weight
        if weight is not None and design.by_fold.total.max() > _MOST_WEIGHT * weight.sum():
            return False
        return design.folds.trains_on_rest

    def _training_folds(self) -> Iterator[GroundTruth]:
        for fold in self._design.fold_numbers.tolist():
            rows = self._design.folds.split(fold)[0]
            yield GroundTruth.of(self._design.data, rows, np.array([0, len(rows)]))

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
