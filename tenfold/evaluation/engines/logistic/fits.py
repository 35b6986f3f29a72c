"""Fits that advance together, each with a shadow that shows what rounding does to it.

L-BFGS stops well short of the optimum, and on an ill-conditioned table it magnifies a difference in
the last bit until that decides where. The shadow is a second run whose every gradient is off by
more than ours or a refit's can be. It needs no pass of its own: it is so close to the fit that the
difference between their gradients can be taken from a sample of the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.logistic.lbfgs import Minimizer
from tenfold.evaluation.engines.logistic.rows import TiledRows
from tenfold.evaluation.engines.shortcuts.rounding import ROUNDING

MOST_DRIFT = 1e-7
"""In a typical score. A fit is given up as soon as its shadow is this far away."""
STOPPING_MARGIN = 10


@dataclass(frozen=True, eq=False)
class FoldColumns:
    """The columns that a fold's estimator gets, with the intercept's last if it has one."""

    position: int
    """Among the folds' weights."""
    from_terms: Floats
    """By column and term."""
    size: Floats
    """Each column's root mean square."""
    rounding: Floats
    """The error in each column's entry of a gradient."""
    total_weight: float


class Fit:
    def __init__(self, model: Any, fold: FoldColumns, scores: int) -> None:
        self.fold, self._shape = fold, (scores, len(fold.size))
        self._penalty = np.full(self._shape, 1 / (model.C * fold.total_weight))
        if model.fit_intercept:
            self._penalty[:, -1] = 0.0
        size, self._random = self._penalty.size, np.random.default_rng(0)
        self._runs = [Minimizer(size, model.tol, model.max_iter) for _ in range(2)]
        self._points = [run.point.reshape(self._shape) for run in self._runs]
        self._is_steady = True

    @property
    def is_running(self) -> bool:
        return self._is_steady and all(run.is_running for run in self._runs)

    @property
    def is_reliable(self) -> bool:
        return self._is_steady and all(run.has_converged for run in self._runs)

    def coefficients(self) -> Floats:
        """Of the terms: the fit's, and then its shadow's."""
        return np.array(self._points) @ self.fold.from_terms

    def advance(self, loss: float, gradient: Floats, shadow_less_own: Floats) -> None:
        """Given the loss and the gradients for the terms, without the penalty."""
        (run, shadow), (point, drifted), fold = self._runs, self._points, self.fold
        shrinking, drift = self._penalty * point, drifted - point
        loss += np.vdot(shrinking, point) / 2
        gradient = gradient @ fold.from_terms.T + shrinking
        noise = self._random.uniform(-1, 1, self._shape)
        error = shadow_less_own @ fold.from_terms.T + self._penalty * drift + noise * fold.rounding
        stops_clearly = abs(abs(gradient).max() - run.tol) > STOPPING_MARGIN * abs(error).max()
        is_close = abs(drift * fold.size).max() < MOST_DRIFT
        self._is_steady = bool(stops_clearly and is_close and np.isfinite(loss))
        if self._is_steady:
            moved = np.vdot(gradient, drift) + ROUNDING * noise[0, 0] * loss
            run.advance(loss, gradient.ravel())
            shadow.advance(loss + moved, (gradient + error).ravel())


@dataclass(frozen=True, eq=False)
class WeightedRows:
    rows: TiledRows
    weight: Floats
    """Tiled. Each fold's sum to 1."""


def run_together(fits: Sequence[Fit], table: WeightedRows, sample: WeightedRows) -> None:
    while fits := [fit for fit in fits if fit.is_running]:
        own, shadows = np.stack([fit.coefficients() for fit in fits], axis=1)
        folds = np.array([fit.fold.position for fit in fits])
        # A fold's fits take the same first step, whatever their C.
        keys = [(fit.fold.position, each.tobytes()) for fit, each in zip(fits, own, strict=True)]
        distinct, source = np.unique([keys.index(key) for key in keys], return_inverse=True)
        losses, gradients = table.rows.losses(own[distinct], table.weight, folds[distinct])
        _, sampled = sample.rows.losses(np.vstack([own, shadows]), sample.weight, np.tile(folds, 2))
        differences = sampled[len(fits) :] - sampled[: len(fits)]
        for fit, at, difference in zip(fits, source, differences, strict=True):
            fit.advance(losses[at], gradients[at], difference)
