"""Whether rounding could move a score, or a label, away from what a refit gives.

A result is *reliable* if it could not. An engine declines the folds that are not reliable.
"""

from collections.abc import Callable
from math import sqrt

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.shortcuts.blocks import FoldRows

EPSILON = float(np.finfo(np.float64).eps)
ROUNDING = 8 * EPSILON
"""The relative error allowed for in a short run of arithmetic, ours and the refit's together."""

# Scores must agree within 1e-8 relative or 1e-10 absolute, and squaring doubles an error.
RELATIVE = 4e-9
ABSOLUTE = 4e-11
OF_TARGET_SPREAD = 1e-10
"""r2 near 0 has only the absolute tolerance, and measures errors against the target's spread."""


def reliable_values(
    side: FoldRows,
    error: Floats,
    residuals: Floats,
    target_spread: Floats | float,
    weight: Floats | None,
) -> Bools:
    """For each fold, whether `error` is too small to move a score. Any first axis is the model.

    The error is compared with the weighted median residual, as some metrics ignore outliers.
    """
    is_negligible = RELATIVE * abs(residuals) >= np.repeat(error, side.sizes, axis=-1)
    votes = (is_negligible - 0.5) * (1.0 if weight is None else weight[side.rows])
    for_losses = (side.mean(votes) >= 0) | (error <= ABSOLUTE)
    for_ratios = error <= OF_TARGET_SPREAD * target_spread
    reliable: Bools = for_losses & for_ratios & np.isfinite(side.mean(residuals))
    return reliable


def summing_error(terms: float) -> float:
    """The relative error allowed for in a sum that is taken one term after another."""
    return ROUNDING + EPSILON * sqrt(terms) / 2


def reliable_threshold(proba: Floats, error: Floats, candidate: Candidate, data: Data) -> Bools:
    """For each row, whether `error` in its log odds is too small to cross the threshold."""
    if candidate.spec.cutoff is None:
        return np.ones(len(proba), dtype=np.bool_)
    positive = proba[:, data.positive]
    clear: Bools = abs(positive - candidate.spec.cutoff) >= error * positive * (1 - positive)
    return clear


def reliable_ranks(
    side: FoldRows,
    scores: Floats,
    error: Floats,
    actual: Ints,
    alike: Callable[[Ints, Ints], Bools] | None = None,
) -> Bools:
    """For each fold, whether no two rows of different classes could swap positions in a ranking.

    `scores` and `error` have a column for each class. A score is NaN where the probability is
    exactly 0 or 1. Rows that are `alike` tie under any model.
    """
    reliable = np.ones(len(side.folds), dtype=np.bool_)
    if len(side.rows) == len(side.folds):
        return reliable
    for column, margin in zip(scores.T, error.T, strict=True):
        order = np.argsort(column)
        order = order[np.argsort(side.fold_of[order], kind="stable")]
        below, above = order[:-1], order[1:]
        close = column[above] - column[below] <= margin[above] + margin[below]
        close &= side.fold_of[above] == side.fold_of[below]
        if close.any():
            run = np.cumsum(~close)[close]
            below, above = side.rows[below[close]], side.rows[above[close]]
            unlike = run if alike is None else run[~alike(below, above)]
            at_risk = np.isin(run, unlike) & (actual[above] != actual[below])
            reliable[side.fold_of[1:][close][at_risk]] = False
    return reliable
