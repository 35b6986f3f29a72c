"""Fold scores, and the rule that makes one `value` of them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import isfinite, isnan

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.spec.cv import CV, KFold, LeaveOneOut, LeavePOut


class FoldAggregator:
    """Makes one value of a metric over a job's folds: the mean of fold scores, or a pooled one."""

    def __init__(self, data: Data, cv: CV, rows: Ints, offsets: Ints) -> None:
        self.by_fold = GroundTruth.of(data, rows, offsets)
        self.cv = cv
        self.leaves_out = isinstance(cv, LeaveOneOut | LeavePOut)
        self.repeats = cv.repeats if isinstance(cv, KFold) else 1

    @cached_property
    def whole(self) -> GroundTruth:
        truth = self.by_fold
        return truth if truth.count == 1 else truth.regrouped(truth.offsets[[0, -1]])

    @cached_property
    def by_repeat(self) -> GroundTruth:
        if self.repeats == 1:
            return self.whole
        return self.by_fold.regrouped(self.by_fold.offsets[:: self.by_fold.count // self.repeats])

    def _folds_too_small(self, metric: Metric) -> bool:
        """Whether the folds are too small for the metric, whatever a model predicts."""
        truth = self.by_fold
        if metric.ranks:
            return False
        if self.leaves_out:
            return True
        if truth.count == 1:
            return False
        rows_a_fold = len(truth.rows) / truth.count
        tiny = rows_a_fold == 1 if metric.is_plain_mean else rows_a_fold < 2
        return tiny or not metric.large_enough(truth).all()

    def counted(self, metric: Metric) -> Bools | slice:
        """The folds that a mean must cover: ranking leaves out those that lack a class."""
        return metric.large_enough(self.by_fold) if metric.ranks else slice(None)

    def pooled(self, metric: Metric, held_out: HeldOut) -> float:
        return mean_of(metric.scores(held_out.regrouped(self.by_repeat)))

    def must_pool(self, metric: Metric, models: Iterable[HeldOut]) -> bool:
        """Whether folds are too small, or a model has a pooled score but lacks one in some fold.

        A model that has no score either way does not change how the others are scored.
        """
        if self._folds_too_small(metric):
            return True
        return metric.model_may_undefine and any(
            isnan(self.value(metric, each, pool=False)) and not isnan(self.pooled(metric, each))
            for each in models
        )

    def value(self, metric: Metric, held_out: HeldOut, pool: bool) -> float:
        if pool:
            return self.pooled(metric, held_out)
        return mean_of(metric.scores(held_out)[self.counted(metric)])


def mean_of(scores: Floats) -> float:
    """NaN if there are none, or if any is."""
    with np.errstate(all="ignore"):
        mean = float(np.add.reduce(scores) / len(scores))
    return mean if isfinite(mean) else np.nan


def score_folds(names: Sequence[str], predictions: Predictions, data: Data) -> dict[str, Floats]:
    """One score for each fold; NaN where it is undefined."""
    held_out = HeldOut.of(data, predictions)
    return {name: metric_named(name).scores(held_out) for name in names}


def value_of(name: str, predictions: Predictions, data: Data, cv: CV) -> float:
    """What `tune` chooses by; NaN if there is none.

    Unlike a job's `value`, it does not pool r2 and the like on small folds, to match GridSearchCV.
    """
    aggregator = FoldAggregator(data, cv, predictions.rows, predictions.offsets)
    metric, held_out = metric_named(name), HeldOut.of(aggregator.by_fold, predictions)
    return aggregator.value(metric, held_out, aggregator.must_pool(metric, [held_out]))
