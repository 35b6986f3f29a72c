"""What a model that ignores the features scores."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tenfold.evaluation.arrays import Floats
from tenfold.evaluation.metrics.base import mean_target
from tenfold.evaluation.metrics.sample import Sample, Truth
from tenfold.evaluation.statistics.design import Design
from tenfold.evaluation.statistics.estimate import Measure

_MOST_WEIGHT = 0.999


class Baselines:
    """DummyRegressor's mean or DummyClassifier's prior, fitted on each training fold.

    Where rows are left out one or a few at a time, that dummy leans away from each of them, and
    scores below chance. There, and where it has no score, the best constant stands in.
    """

    def __init__(self, design: Design, with_proba: bool) -> None:
        self._design, self._with_proba = design, with_proba

    def of(self, measure: Measure) -> tuple[float, Sample]:
        """The baseline, which may be NaN, and the predictions that score it."""
        if not self._design.leaves_out:
            value = measure.value(self._dummy)
            if not np.isnan(value):
                return value, self._dummy
        scored = [(measure.value(sample), sample) for sample in self._constants(measure)]
        return max(scored, key=lambda pair: np.nan_to_num(measure.sign * pair[0], nan=-np.inf))

    @cached_property
    def _dummy(self) -> Sample:
        design = self._design
        if design.data.task == "regression":
            return Sample(design.by_fold, _training_means(design).repeat(design.by_fold.sizes))
        totals = _training_class_totals(design)
        predicted = totals.argmax(axis=0).repeat(design.by_fold.sizes)
        if not self._with_proba:
            return Sample(design.by_fold, predicted)
        priors = (totals / totals.sum(axis=0)).T
        return Sample(design.by_fold, predicted, priors.repeat(design.by_fold.sizes, axis=0))

    def _constants(self, measure: Measure) -> list[Sample]:
        design = self._design
        truth, rows = design.by_fold, design.predictions
        if design.data.task == "regression":
            return [Sample(truth, np.full(rows, measure.metric.best_constant(design.whole)))]
        shares = design.whole.class_totals[:, 0] / design.whole.total
        proba = np.broadcast_to(shares, (rows, len(shares)))
        either = len(shares) == 2 and measure.metric.needs == "prediction"
        labels = (0, 1) if either else (int(shares.argmax()),)
        return [Sample(truth, np.full(rows, label), proba) for label in labels]


def _training_folds(design: Design) -> Iterator[Truth]:
    for fold in design.fold_numbers.tolist():
        rows = design.folds.split(fold)[0]
        yield Truth.of(design.data, rows, np.array([0, len(rows)]))


def _can_subtract(design: Design) -> bool:
    """Whether all rows less the test rows gives the training sums, without losing precision."""
    weight = design.data.weight
    if weight is not None and design.by_fold.total.max() > _MOST_WEIGHT * weight.sum():
        return False
    return design.folds.trains_on_rest


def _training_means(design: Design) -> Floats:
    if not _can_subtract(design):
        return np.array([mean_target(train) for train in _training_folds(design)])
    data, test = design.data, design.by_fold
    centre = np.average(data.y, weights=data.weight)
    total = len(data) if data.weight is None else data.weight.sum()
    deviation = test.actual - centre
    surplus = test.sum(deviation if test.weight is None else deviation * test.weight)
    return np.asarray(centre - surplus / (total - test.total))


def _training_class_totals(design: Design) -> Floats:
    data = design.data
    if not _can_subtract(design):
        return np.hstack([train.class_totals for train in _training_folds(design)])
    everything = np.bincount(data.y, data.weight, len(data.classes))
    return np.maximum(everything[:, None] - design.by_fold.class_totals, 0.0)
