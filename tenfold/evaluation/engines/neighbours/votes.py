"""From each row's nearest neighbours to a model's prediction, and whether a refit would agree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.neighbours.search import expansion_error
from tenfold.evaluation.engines.shortcuts.blocks import FoldRows
from tenfold.evaluation.engines.shortcuts.rounding import (
    RELATIVE,
    ROUNDING,
    reliable_ranks,
    reliable_threshold,
    reliable_values,
    summing_error,
)
from tenfold.evaluation.learners.outputs import with_threshold

MOST_TREE_COLUMNS = 15
UNDERFLOW = 1e-70
"""Powers of smaller distances lose their digits."""


def uses_tree(estimator: Any, rows: float, width: int) -> bool:
    """scikit-learn's choice. A tree measures distances exactly, and each query on its own."""
    if estimator.algorithm != "auto":
        return bool(estimator.algorithm != "brute")
    return width <= MOST_TREE_COLUMNS and estimator.n_neighbors < rows // 2


class Vote(NamedTuple):
    """One model's prediction for each row."""

    predicted: NDArray[Any]
    proba: Floats | None
    error: Floats
    """Of the predicted value, or of the logarithm of the odds."""
    reliable: Bools

    def reliable_folds(self, side: FoldRows, data: Data) -> Bools:
        reliable = side.all(self.reliable)
        if not self.error.any():
            return reliable
        if self.proba is None:
            residuals, spread = self.predicted - data.y[side.rows], float(data.y.std())
            return reliable & reliable_values(side, side.mean(self.error), residuals, spread, None)
        scores = np.where((self.proba > 0) & (self.proba < 1), self.proba, np.nan)
        return reliable & reliable_ranks(side, scores, scores * self.error[:, None], data.y)


@dataclass(frozen=True, eq=False)
class NeighbourLists:
    """For each row, its nearest training rows in order: more than any model asks for."""

    targets: NDArray[Any]
    distances: Floats
    lower_bound: Floats
    """No training row that is not listed is nearer than this."""
    size: Floats
    """The row's own length, as the estimator sees it. Rounding errors are relative to this."""
    scale_error: Floats
    width: int
    power: float

    @classmethod
    def in_order(cls, targets: NDArray[Any], distances: Floats, **rest: Any) -> Self:
        order = np.argsort(distances, axis=1)
        targets, distances = (np.take_along_axis(each, order, 1) for each in (targets, distances))
        return cls(targets, distances, **rest)

    def vote(self, candidate: Candidate, estimator: Any, by_tree: bool, data: Data) -> Vote:
        k, exact = estimator.n_neighbors, by_tree or self.power != 2
        tolerance = self._direct_tolerance if exact else self._expanded_tolerance
        reliable, targets = self._have_no_ties(k, tolerance), self.targets[:, :k]
        weights, error = None, np.zeros(len(targets))
        if estimator.weights == "distance":
            weights, error = self._weights(k, tolerance, exact)
            reliable &= error <= RELATIVE / 4
        if data.task == "regression":
            return self._average(targets, weights, error, reliable, tolerance)
        proba = _shares(targets, weights, len(data.classes))
        if weights is not None:
            reliable &= _has_clear_winner(proba, error)
            reliable &= reliable_threshold(proba, error, candidate, data)
        winners = proba.argmax(axis=1)
        labels = with_threshold(winners, proba, candidate.spec.cutoff, data.positive)
        return Vote(labels, proba, error, reliable)

    def _average(
        self,
        targets: Floats,
        weights: Floats | None,
        error: Floats,
        reliable: Bools,
        tolerance: Floats,
    ) -> Vote:
        k = targets.shape[1]
        targets = np.ascontiguousarray(targets)
        if weights is None:
            mean = targets.mean(axis=1)
        else:
            mean = (targets * weights).sum(axis=1) / weights.sum(axis=1)
        # The same values summed in the same order give the same bits. Ties can change the order.
        in_order = (np.diff(self.distances[:, :k]) > tolerance[:, 1:k]).all(axis=1) & (
            weights is None
        )
        error = error * np.ptp(targets, axis=1) + ROUNDING * abs(targets).max(axis=1) * ~in_order
        return Vote(mean, None, error, reliable)

    @cached_property
    def _direct_tolerance(self) -> Floats:
        """How far apart two distances must be for a refit to put them in the same order."""
        rounding = summing_error(self.width) * (self.distances + self.size[:, None])
        return 2 * (rounding + self.scale_error[:, None] * self.distances) + UNDERFLOW

    @cached_property
    def _expanded_tolerance(self) -> Floats:
        expanded = expansion_error(self.size[:, None], self.distances, self.width)
        return self._direct_tolerance + 2 * expanded

    def _have_no_ties(self, k: int, tolerance: Floats) -> Bools:
        """Whether no tie for the last place could change the targets that are counted."""
        last, margin = self.distances[:, k - 1], tolerance[:, k - 1]
        untied: Bools = self.lower_bound - last > margin
        if k < self.distances.shape[1]:
            tied = np.flatnonzero(self.distances[:, k] - last <= margin)
            rivals = abs(self.distances[tied] - last[tied, None]) <= 2 * margin[tied, None]
            differ = self.targets[tied] != self.targets[tied, k - 1 : k]
            untied[tied] &= ~(rivals & differ).any(axis=1)
        return untied

    def _weights(self, k: int, tolerance: Floats, exact: bool) -> tuple[Floats, Floats]:
        """Distance weights and their relative error. Neighbours at distance 0 take it all."""
        distances = self.distances[:, :k]
        touching = distances == 0
        weights = np.where(touching[:, :1], touching, 1 / distances)
        error = np.where(touching & exact, 0.0, tolerance[:, :k] / distances).max(axis=1)
        return weights, 2 * error + ROUNDING


def _has_clear_winner(proba: Floats, error: Floats) -> Bools:
    rivals: Ints = (proba >= (proba.max(axis=1) - error)[:, None]).sum(axis=1)
    return np.equal(rivals, 1)


def _shares(labels: Ints, weights: Floats | None, classes: int) -> Floats:
    cells = (labels + classes * np.arange(len(labels))[:, None]).ravel()
    flat = None if weights is None else weights.ravel()
    totals = np.bincount(cells, flat, minlength=len(labels) * classes).reshape(-1, classes)
    shares: Floats = totals / totals.sum(axis=1, keepdims=True)
    return shares
