"""Whether rounding could move a score, or a label, away from what a refit gives."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.shortcuts.blocks import Side

EPSILON = float(np.finfo(np.float64).eps)
ROUNDING = 8 * EPSILON
"""The relative error allowed for in a short run of arithmetic, ours and the refit's together."""

# Scores must agree within 1e-8 relative or 1e-10 absolute, and squaring doubles an error.
RELATIVE = 4e-9
ABSOLUTE = 4e-11
OF_TARGET_SPREAD = 1e-10
"""r2 near 0 has only the absolute tolerance, and measures errors against the target's spread."""


def values_are_sure(
    side: Side,
    error: Floats,
    residuals: Floats,
    target_spread: Floats | float,
    weight: Floats | None,
) -> Bools:
    """For each fold, given its predictions' possible error. Any first axis is the model.

    The error is held to the median residual, by weight: a score may pay no heed to an outlier.
    """
    dwarfs = RELATIVE * abs(residuals) >= np.repeat(error, side.sizes, axis=-1)
    votes = (dwarfs - 0.5) * (1.0 if weight is None else weight[side.rows])
    for_losses = (side.mean(votes) >= 0) | (error <= ABSOLUTE)
    for_ratios = error <= OF_TARGET_SPREAD * target_spread
    sure: Bools = for_losses & for_ratios & np.isfinite(side.mean(residuals))
    return sure


def summing_error(terms: float) -> float:
    """The relative error allowed for in a sum that is taken one term after another."""
    return ROUNDING + EPSILON * sqrt(terms) / 2


def threshold_is_sure(proba: Floats, error: Floats, candidate: Candidate, data: Data) -> Bools:
    """For each row, given the possible error of the logarithm of its odds."""
    if candidate.spec.threshold is None:
        return np.ones(len(proba), dtype=np.bool_)
    positive = proba[:, data.positive]
    clear: Bools = abs(positive - candidate.spec.threshold) >= error * positive * (1 - positive)
    return clear


def ranks_are_sure(
    side: Side,
    scores: Floats,
    error: Floats,
    actual: Ints,
    alike: Callable[[Ints, Ints], Bools] | None = None,
) -> Bools:
    """For each fold, whether no two rows of different classes could swap places in a ranking.

    `scores` and `error` have a column for each class. A score is NaN where the probability is
    exactly 0 or 1. Rows that are `alike` tie under any model.
    """
    sure = np.ones(len(side.folds), dtype=np.bool_)
    if len(side.rows) == len(side.folds):
        return sure
    for column, margin in zip(scores.T, error.T, strict=True):
        order = np.argsort(column)
        order = order[np.argsort(side.owners[order], kind="stable")]
        below, above = order[:-1], order[1:]
        close = column[above] - column[below] <= margin[above] + margin[below]
        close &= side.owners[above] == side.owners[below]
        if close.any():
            run = np.cumsum(~close)[close]
            below, above = side.rows[below[close]], side.rows[above[close]]
            unlike = run if alike is None else run[~alike(below, above)]
            at_risk = np.isin(run, unlike) & (actual[above] != actual[below])
            sure[side.owners[1:][close][at_risk]] = False
    return sure
