"""What a job's splits imply for the noise in its scores. The same for every model."""

from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import GroundTruth
from tenfold.evaluation.metrics.scoring import FoldAggregator
from tenfold.evaluation.statistics.variance import ScoreVariance
from tenfold.spec.cv import CV, Predefined, TimeSeries

_FEWEST_TIME_BLOCKS = 10
_ALIKE = 1e-3
"""Folds this close in size count as equal, which saves passes over a large table."""


class ResamplingDesign(FoldAggregator):
    """The sizes and the clusters of a job's folds.

    A cluster is what counts as one independent draw: a group, a block of time, or a row.
    """

    def __init__(self, data: Data, folds: Folds, cv: CV, predictions: Predictions) -> None:
        super().__init__(data, cv, np.asarray(predictions.rows), np.asarray(predictions.offsets))
        self.data, self.folds = data, folds
        self.fold_numbers = np.asarray(predictions.folds)
        if len(self.fold_numbers) < folds.count:  # As in a race, whose repeats are not yet whole.
            self.repeats = 1
        self.leaves_rows_out = self.leaves_out and data.group is None
        self.folds_may_differ = isinstance(cv, TimeSeries | Predefined)
        # Without a time column, time_series takes the order of the rows for time.
        self._time = data.rows if data.time is None and isinstance(cv, TimeSeries) else data.time
        self._row_weights: dict[tuple[bool, bool], Floats | None] = {}

    def within(self, truth: GroundTruth, at: Ints, in_fold: Bools) -> Self:
        """For the predictions at these positions, which `truth` holds, from these of the folds."""
        tested = Predictions(self.fold_numbers[in_fold], truth.offsets, truth.rows, truth.actual)
        part = type(self)(self.data, self.folds, self.cv, tested)
        part.by_fold, part.repeats = truth, 1
        part.cluster = None if self.cluster is None else without_gaps(self.cluster[at])[0]
        return part

    @property
    def predictions(self) -> int:
        return len(self.by_fold.rows)

    @cached_property
    def _is_tested(self) -> Bools:
        tested = np.zeros(len(self.data), dtype=bool)
        tested[self.by_fold.rows] = True
        return tested

    @cached_property
    def tested_rows(self) -> int:
        return int(np.count_nonzero(self._is_tested))

    @cached_property
    def class_rows(self) -> Floats:
        """Kish's effective number of distinct tested rows, for each class."""
        data, classes = self.data, len(self.data.classes)
        if data.weight is None and not self.overlaps:
            return np.asarray(self.by_fold.class_totals.sum(axis=1))
        weight = self._is_tested * (1.0 if data.weight is None else data.weight / data.weight.max())
        totals, squares = (np.bincount(data.y, each, classes) for each in (weight, weight**2))
        return np.where(squares > 0, totals**2 / squares, 0.0)

    @cached_property
    def imbalance(self) -> float:
        """0 where the tested classes are of one size, and near 1 where one is rare."""
        rows = self.class_rows[self.class_rows > 0]
        return float(1 - rows.min() / rows.mean())

    @property
    def overlaps(self) -> bool:
        return self.predictions > self.tested_rows

    @cached_property
    def train_rows(self) -> float:
        """Distinct training rows in a fold: the harmonic mean, as noise goes with the inverse."""
        untested = len(self.data) - self.by_fold.sizes
        sizes = np.minimum(self.folds.train_sizes(self.fold_numbers), untested)
        return float(1 / np.mean(1 / sizes))

    @property
    def test_rows(self) -> float:
        return self.predictions / self.by_fold.count

    @property
    def fold_share(self) -> float:
        """One fold's share of the tested rows: 1/k for k-fold, 1 for a hold-out."""
        return self.test_rows / self.tested_rows

    def corrected_variance(self, fold_variance: float, folds: int) -> ScoreVariance:
        """Nadeau and Bengio's, which allows for the training rows that folds share."""
        factor = 1 / folds + self.test_rows / self.train_rows
        return ScoreVariance(fold_variance * factor, folds - 1)

    @property
    def cluster_name(self) -> str:
        if self.data.group is not None:
            return "group"
        return "row" if self._time is None else "time_block"

    @cached_property
    def cluster(self) -> Ints | None:
        """Each prediction's cluster, or None where each is its own."""
        rows = self.by_fold.rows
        if self.data.group is not None:
            return without_gaps(self.data.group[rows])[0]
        if self._time is not None:
            moment, sizes = without_gaps(self._time[rows])
            moments = len(sizes)
            return moment * min(moments, max(_FEWEST_TIME_BLOCKS, int(moments**0.5))) // moments
        return without_gaps(rows)[0] if self.overlaps else None

    @cached_property
    def _fold_cluster(self) -> Ints | None:
        """Numbers each pair of a fold and a cluster that it tests."""
        if self.cluster is None or self.cluster_name == "row":
            return None
        pairs = self.by_fold.fold * (int(self.cluster.max()) + 1) + self.cluster
        return np.unique(pairs, return_inverse=True)[1]

    def by_cluster(self, values: Floats) -> Floats:
        return values if self.cluster is None else np.asarray(np.bincount(self.cluster, values))

    def by_fold_cluster(self, values: Floats) -> Floats:
        return (
            values
            if self._fold_cluster is None
            else np.asarray(np.bincount(self._fold_cluster, values))
        )

    def row_weights(self, metric: Metric, pool: bool) -> Floats | None:
        """How much each prediction counts in the value, with a mean of 1; None if all alike."""
        ranks = metric.ranks and not pool
        key = (pool, ranks)
        if key not in self._row_weights:
            truth = self.whole if pool else self.by_fold
            counted = metric.large_enough(truth) if ranks else truth.total > 0
            per_weight = np.where(counted, self.predictions / (truth.total * counted.sum()), 0.0)
            if truth.weight is not None:
                self._row_weights[key] = truth.each_row(per_weight) * truth.weight
            elif np.abs(per_weight - 1).max() > _ALIKE:
                self._row_weights[key] = per_weight.repeat(truth.sizes)
            else:
                self._row_weights[key] = None
        return self._row_weights[key]
