"""Fold scores, and the rule that makes one `value` of them."""

from collections.abc import Sequence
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
    """The held-out rows of all folds, grouped by fold, by repeat and as a whole."""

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

    def must_pool(self, metric: Metric) -> bool:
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

    def only_pool_scores(self, metric: Metric, held_out: HeldOut) -> bool:
        """Whether this model leaves a fold without a score, and yet has a pooled one.

        A model that has no score either way does not change how the others are scored.
        """
        has_mean = not isnan(self.value(metric, held_out, pool=False))
        return not has_mean and not isnan(self.pooled(metric, held_out))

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
    held_out = HeldOut.of(GroundTruth.of(data, predictions.rows, predictions.offsets), predictions)
    return {name: metric_named(name).scores(held_out) for name in names}


def value_of(name: str, predictions: Predictions, data: Data, cv: CV) -> float:
    """What `tune` chooses by; NaN if there is none.

    It is a job's `value`, but unsteady ratios stay means, so that choices match GridSearchCV's.
    """
    metric, aggregator = (
        metric_named(name),
        FoldAggregator(data, cv, predictions.rows, predictions.offsets),
    )
    held_out = HeldOut.of(aggregator.by_fold, predictions)
    pool = aggregator.must_pool(metric)
    if not pool and metric.model_may_undefine:
        pool = aggregator.only_pool_scores(metric, held_out)
    return aggregator.value(metric, held_out, pool)
