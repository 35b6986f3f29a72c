"""Fits that advance together, each with a shadow that shows what rounding does to it.

L-BFGS stops well short of the optimum, and on an ill-conditioned table it magnifies a difference in
the last bit until that decides where. The shadow is a second run whose scaler, losses and
gradients are off by more than ours or a refit's are. It needs no pass of its own: it is so close to
the fit that the difference between their gradients can be taken from a sample of the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.logistic.rows import TiledRows
from tenfold.evaluation.engines.quick.lbfgs import Minimizer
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
    """By column and term: the fit's, and then the shadow's, whose scaler is off by its rounding."""
    size: Floats
    """Each column's root mean square."""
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

    def advance(self, losses: Floats, gradients: Floats) -> None:
        """Given the fit's and the shadow's, for the terms and without the penalty."""
        (run, shadow), fold, points = self._runs, self.fold, np.array(self._points)
        shrinking = self._penalty * points
        loss, shadow_loss = losses + (shrinking * points).sum(axis=(1, 2)) / 2
        gradient, shadow_gradient = gradients @ fold.from_terms.mT + shrinking
        noise = ROUNDING * self._random.uniform(-1, 1, self._shape)
        shadow_gradient += noise * fold.size
        steepest, error = abs(gradient).max(), abs(shadow_gradient - gradient).max()
        stops_clearly = abs(steepest - run.tol) > STOPPING_MARGIN * error
        is_close = abs((points[1] - points[0]) * fold.size).max() < MOST_DRIFT
        self._is_steady = bool(stops_clearly and is_close and np.isfinite(loss))
        if self._is_steady:
            run.advance(loss, gradient.ravel())
            shadow.advance(shadow_loss * (1 + noise[0, 0]), shadow_gradient.ravel())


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
        losses, gradients = losses[source], gradients[source]
        shadow_losses = losses + (gradients * (shadows - own)).sum(axis=(1, 2))
        shadow_gradients = gradients + (sampled[len(fits) :] - sampled[: len(fits)])
        both = np.stack([losses, shadow_losses], 1), np.stack([gradients, shadow_gradients], 1)
        for fit, *evaluated in zip(fits, *both, strict=True):
            fit.advance(*evaluated)
