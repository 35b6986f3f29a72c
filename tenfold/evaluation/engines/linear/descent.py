"""Lasso and elastic net: scikit-learn's coordinate descent, on each fold's sums of products.

From a cold start it takes the steps that it would take on the rows, and so stops where a refit
stops, converged or not. No formula bounds the rounding error of those steps. So each fit is made
twice more, on sums that are moved by their rounding error, with `tol` a little lower and a little
higher. It is reliable if all three stop together and predict alike.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.engines.linear.equations import NormalEquations, Solution
from tenfold.evaluation.engines.shortcuts.rounding import ROUNDING
from tenfold.evaluation.estimators.sklearn_compat import gram_descent

LEAST_TOL = 1e-12
"""Below this, rounding decides when a fit stops."""
TOL_MARGIN = 1e-7
SAFETY = 4
"""Two trials may both happen to move the slopes less than rounding did."""


@dataclass(frozen=True)
class Descent:
    """The parameters that decide a fit."""

    alpha: float
    l1_ratio: float
    tol: float
    max_iter: int
    positive: bool

    @classmethod
    def of(cls, model: Any) -> Self:
        return cls(model.alpha, model.l1_ratio, model.tol, model.max_iter, model.positive)

    @staticmethod
    def serves(model: Any) -> bool:
        is_plain = model.selection == "cyclic" and isinstance(model.precompute, bool)
        return is_plain and 0 < model.alpha * model.l1_ratio < np.inf and model.tol >= LEAST_TOL


@dataclass(frozen=True, eq=False)
class DescentSolution(Solution):
    moves: Floats
    """How far each trial's slopes are from `slopes`. The first axis is the trial."""

    def error(self, products: Floats) -> Floats:
        equations = self.equations
        squares = (self.moves @ equations.second_moments(products) * self.moves).sum(axis=-1)
        in_equations, in_refit = equations.rounding(self.slopes)
        moved: Floats = SAFETY * np.sqrt(abs(squares).max(axis=0))
        return moved + in_equations * equations.mean_sensitivity + in_refit


def descend(equations: NormalEquations, fits: Sequence[Descent], order: Ints) -> DescentSolution:
    """`order` lists the columns as a refit gets them, which is the order of its steps."""
    folds, width = len(equations.products), len(order)
    # A refit scales the weights to a mean of 1.
    per_weight, terms = equations.rows / equations.weight, np.append(order, width)
    products = equations.products[:, terms[:, None], terms] * per_weight[..., None]
    magnitude = equations.magnitude[:, terms] * np.sqrt(per_weight)
    is_usable = equations.scaling.reliable & np.isfinite(products).all(axis=(1, 2))
    slopes, stops = np.zeros((3, folds, len(fits), width)), np.zeros((3, folds, len(fits)))
    warned: list[list[list[str]]] = [[[] for _ in range(folds)] for _ in fits]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for fold in np.flatnonzero(is_usable):
            rows, rounding = equations.rows[fold, 0], np.outer(magnitude[fold], magnitude[fold])
            for trial, side in enumerate((0, -1, 1)):
                moved = products[fold] + rounding * _noise(width + 1, side)
                gram, moments = moved[:-1, :-1].copy(), moved[-1, :-1]
                for at, fit in enumerate(fits):
                    slopes[trial, fold, at, order], sweeps = gram_descent(
                        gram,
                        moments,
                        target_squares=moved[-1, -1],
                        l1=fit.alpha * fit.l1_ratio * rows,
                        l2=fit.alpha * (1.0 - fit.l1_ratio) * rows,
                        tol=fit.tol + side * (TOL_MARGIN * fit.tol + 8 * ROUNDING),
                        max_iter=fit.max_iter,
                        positive=fit.positive,
                    )
                    stops[trial, fold, at] = sweeps + bool(caught)
                    if not side:
                        warned[at][fold] = [f"{w.category.__name__}: {w.message}" for w in caught]
                    caught.clear()
    # The stopping test compares gradients with the L1 penalty, and must not be lost in rounding.
    of_gradient = ROUNDING * magnitude[:, :-1].max(axis=1, keepdims=True) * magnitude[:, -1:]
    margin = equations.rows * [fit.alpha * fit.l1_ratio * np.sqrt(fit.tol) / 10 for fit in fits]
    reliable = (stops == stops[0]).all(axis=0) & is_usable[:, None] & (of_gradient < margin)
    return DescentSolution(equations, slopes[0], reliable, warned, slopes[1:] - slopes[0])


@lru_cache(maxsize=3)
def _noise(width: int, side: int) -> Floats:
    """Relative errors for a symmetric matrix: none for side 0, and always the same for another."""
    draws = np.random.default_rng(side + 1).uniform(-1, 1, (width, width))
    return (draws + draws.T) * ROUNDING * side
