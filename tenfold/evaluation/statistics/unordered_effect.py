"""Whether a target varies with whole numbers as it would with labels, and not with amounts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.statistics.ranks import ranks_of

FEWEST_LEVELS = 10
LEAST_DENSITY = 0.4
"""Codes are handed out in turn, so they take much of their range."""
LEAST_EXPLAINED = 0.003
LEAST_ROUGHNESS = 0.6
STANDARD_ERRORS = 6


def has_unordered_effect(values: Floats, y: Floats) -> bool:
    """Whether the target differs by value, and between adjacent values as much as between any."""
    known = np.isfinite(values)
    level, y = (values[known] - values[known].min()).astype(np.int64), y[known] - y[known].mean()
    sizes, totals = np.bincount(level), np.bincount(level, y)
    density, totals, sizes = np.mean(sizes > 0), totals[sizes > 0], sizes[sizes > 0]
    means, n, k = totals / sizes, len(y), len(sizes)
    if density < LEAST_DENSITY or k < FEWEST_LEVELS or n < 3 * k:
        return False
    # A one-way analysis of variance, and the same from the steps between adjacent values alone.
    noise = (y @ y - totals @ means) / (n - k)
    between = (totals @ means - (k - 1) * noise) / (n - sizes @ sizes / n)
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    excess = weights * np.square(np.diff(means)) - noise
    adjacent = excess.sum() / (2 * weights.sum())
    return bool(
        excess.sum() >= STANDARD_ERRORS * noise * (3 * k) ** 0.5
        and adjacent >= max(LEAST_ROUGHNESS * between, LEAST_EXPLAINED * y.var())
    )


def as_number(y: NDArray[Any], is_numeric: bool) -> Floats:
    """A target as `has_unordered_effect` takes it."""
    if is_numeric:
        return ranks_of(y)
    is_commonest: Floats = (y == np.bincount(y).argmax()).astype(np.float64)
    return is_commonest
