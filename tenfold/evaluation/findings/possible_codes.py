"""Whole numbers that name things, which a model takes for amounts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.findings.ranks import ranks_of
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

FEWEST_LEVELS = 10
MOST_EXAMINED = 8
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


def possible_codes(sample: TableSample, skipped: list[int]) -> Finding | None:
    varied = (sample.is_whole & (sample.levels >= FEWEST_LEVELS))[: len(sample.data.features)]
    varied[skipped] = False
    suspects = [
        at
        for at in np.flatnonzero(varied).tolist()
        if np.ptp(sample.present(at)) < len(sample.data) and not is_dated(sample, at)
    ][:MOST_EXAMINED]
    if not suspects:
        return None
    enlarged = sample.enlarged(*suspects)
    numeric = enlarged.numeric_target
    y = as_number(enlarged.y if numeric is None else numeric, numeric is not None)
    names = [
        column.name
        for column, values in zip(enlarged.columns, enlarged.values, strict=True)
        if np.ptp(values[np.isfinite(values)]) < len(sample.data)
        and has_unordered_effect(values, y)
    ]
    if not names:
        return None
    return Finding(
        code="possible_codes",
        message=f"The whole numbers in {quoted(names)} may be codes: the target differs by value, "
        "but follows no order of the values. Models take them for amounts, and so score too "
        "poorly. If they name things, set their read.types to category.",
        columns=names,
    )
