"""Held-out rows laid end to end, fold by fold, with the sums that metrics share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.predictions import Predictions

Shared = TypeVar("Shared")
_LOOPED_FOLD_ROWS = 200
"""From this mean fold size up, a loop over the folds beats one sort on two keys."""


@dataclass(eq=False)
class GroundTruth:
    """The true targets and weights of held-out rows. Fold i owns `offsets[i]:offsets[i + 1]`."""

    data: Data
    offsets: Ints
    rows: Ints
    actual: NDArray[Any]
    weight: Floats | None
    source: "tuple[GroundTruth, Ints | slice] | None" = None
    """Where these rows were taken from, if these are not the folds that tested them."""
    scale: Floats | None = None
    """What mase divides each row's error by, once it has been asked for."""

    @classmethod
    def of(cls, data: Data, rows: Ints, offsets: Ints | None = None) -> Self:
        """Without `offsets`, the rows are one fold."""
        offsets = np.array([0, len(rows)]) if offsets is None else offsets
        weight = None if data.weight is None else data.weight[rows]
        return cls(data, offsets, rows, data.y[rows], weight)

    def regrouped(self, offsets: Ints) -> Self:
        source = (self, slice(None))
        return type(self)(self.data, offsets, self.rows, self.actual, self.weight, source)

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def fold(self) -> Ints:
        return np.repeat(np.arange(self.count), self.sizes)

    @cached_property
    def total(self) -> Floats:
        """Each fold's weight."""
        return self.sizes.astype(np.float64) if self.weight is None else self.sum(self.weight)

    def each_row(self, per_fold: NDArray[Any]) -> NDArray[Any]:
        """One value a fold, in a shape that broadcasts against the rows."""
        return per_fold if self.count in (1, len(self.rows)) else np.repeat(per_fold, self.sizes)

    def sum(self, values: Floats) -> Floats:
        if self.count == len(values):
            return values
        return np.add.reduceat(values, self.offsets[:-1])

    def mean(self, values: Floats) -> Floats:
        if self.weight is not None:
            return self.sum(values * self.weight) / self.total
        return values if self.count == len(values) else self.sum(values) / self.total

    def centred(self, values: Floats) -> Floats:
        return np.asarray(values - self.each_row(self.mean(values)))

    def largest(self, values: Floats) -> Floats:
        """Over the rows that have weight."""
        if self.weight is not None:
            values = np.where(self.weight > 0, values, -np.inf)
        return np.maximum.reduceat(values, self.offsets[:-1])

    def order(self, values: Floats) -> Ints:
        """Positions that sort each fold's values and leave the folds in place."""
        if len(values) < _LOOPED_FOLD_ROWS * self.count and self.count > 1:
            return np.lexsort((values, self.fold))
        return np.concatenate([values[span].argsort() + span.start for span in self.spans()])

    def spans(self) -> list[slice]:
        bounds = self.offsets.tolist()
        return list(map(slice, bounds, bounds[1:]))

    def tally(self, labels: Ints, weight: NDArray[Any] | None) -> Floats:
        """The weight under each label: a row for each class, a column for each fold."""
        classes = len(self.data.classes)
        cells = labels if self.count == 1 else labels.astype(np.int64) * self.count + self.fold
        counts = np.bincount(cells, weight, classes * self.count)
        return counts.astype(np.float64, copy=False).reshape(classes, self.count)

    @cached_property
    def class_totals(self) -> Floats:
        return self.tally(self.actual, self.weight)

    @cached_property
    def varies(self) -> Bools:
        """The folds that hold two different targets, compared exactly."""
        if self.count == len(self.rows):
            return np.zeros(self.count, dtype=bool)
        return self.largest(self.actual) > -self.largest(-self.actual)

    @cached_property
    def squared_deviation(self) -> Floats:
        return np.square(self.centred(self.actual))


@dataclass(eq=False)
class HeldOut:
    """One model's predictions for the rows of a `GroundTruth`."""

    truth: GroundTruth
    predicted: NDArray[Any]
    proba: Floats | None = None
    decision: Floats | None = None
    per_row: dict[Any, Floats] = field(default_factory=dict)
    """Arrays that metrics share and that do not depend on where the folds end."""
    per_fold: dict[Any, Any] = field(default_factory=dict)
    """Shared results that do depend on the folds."""

    @classmethod
    def of(cls, truth: GroundTruth | Data, predictions: Predictions) -> Self:
        if isinstance(truth, Data):
            truth = GroundTruth.of(truth, predictions.rows, predictions.offsets)
        outputs = (predictions.proba, predictions.decision)
        proba, decision = (None if a is None else np.asarray(a, np.float64) for a in outputs)
        return cls(truth, np.asarray(predictions.predicted, truth.actual.dtype), proba, decision)

    def regrouped(self, truth: GroundTruth) -> Self:
        """The same rows in other folds."""
        if truth is self.truth:
            return self
        outputs = (self.predicted, self.proba, self.decision)
        return self.cached(truth, lambda: type(self)(truth, *outputs, self.per_row))

    def cached(self, key: object, compute: Callable[[], Shared]) -> Shared:
        if key not in self.per_fold:
            self.per_fold[key] = compute()
        found: Shared = self.per_fold[key]
        return found

    def take(self, at: Ints | slice, offsets: Ints) -> Self:
        """The predictions at these positions, as folds with these offsets."""
        truth = GroundTruth.of(self.truth.data, self.truth.rows[at], offsets)
        truth.source = (self.truth, at)
        proba, decision = (None if a is None else a[at] for a in (self.proba, self.decision))
        return type(self)(truth, self.predicted[at], proba, decision)

    @property
    def probabilities(self) -> Floats:
        assert self.proba is not None
        return self.proba

    @property
    def confidence(self) -> Floats:
        """Decision scores where the model has them, as in scikit-learn; else probabilities."""
        return self.probabilities if self.decision is None else self.decision

    def confidence_in(self, label: int) -> Floats:
        scores = self.confidence
        if scores.ndim == 2:
            return np.ascontiguousarray(scores[:, label])
        return scores if label == 1 else -scores


def weighted_quantile(values: Floats, weight: Floats | None, share: float = 0.5) -> float:
    """As in scikit-learn: where `share` of the weight ends exactly on a value, between two."""
    if weight is None:
        return float(np.quantile(values, share, method="averaged_inverted_cdf"))
    order = values.argsort()
    order = order[weight[order] > 0]
    if not len(order):
        return np.nan
    cumulative = weight[order].cumsum()
    wanted = share * cumulative[-1]
    last = len(order) - 1
    at = min(int(cumulative.searchsorted(wanted)), last)
    on_the_edge = cumulative[at] - wanted <= np.finfo(np.float64).eps * min(1.0, wanted)
    return float(values[order[at]] + values[order[min(at + on_the_edge, last)]]) / 2


def medians(truth: GroundTruth, values: Floats) -> Floats:
    """The weighted median of each fold's values."""
    if truth.count == len(values):
        return np.where(truth.total > 0, values, np.nan)
    if truth.weight is None:
        ordered, starts = values[truth.order(values)], truth.offsets[:-1]
        found = (ordered[starts + (truth.sizes - 1) // 2] + ordered[starts + truth.sizes // 2]) / 2
    else:
        # One running sum over all folds would round differently, and so break ties differently.
        found = np.array([weighted_quantile(values[s], truth.weight[s]) for s in truth.spans()])
    return np.where(np.isfinite(truth.sum(values)), found, np.nan)
