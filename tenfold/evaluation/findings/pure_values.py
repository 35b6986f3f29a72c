"""Features with a value, a range or a blank that only one class has.

A reason for cancelling is filled in for most of those who left, and for nobody else.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.findings.table_sample import MISSING, TableSample
from tenfold.evaluation.statistics.ranks import auc

FEWEST_ROWS = 8
MOST_CLASSES = 10
MOST_CONFIRMED = 20
MOST_STRAYS = 0.05
"""Rows of other classes for each row of the class, both as counts and as shares of their class."""
MOST_STRAYS_IN_RANGE = 0.01
LEAST_SHARE_IN_RANGE = 0.6
FEWEST_IN_RANGE = 50
"""Ranges have stricter limits, as the tail of any strong feature is nearly pure."""
LEAST_SHARE_FILLED = 0.35
LEAST_SHARE = 0.55
NEARLY_ALL = 0.9
LEAST_EXPLAINED = 0.2
MOST_AUC_OF_REMAINDER = 0.68
FEWEST_AMOUNTS = 5
SPARSE = 0.25
MANY_SPARSE = 10
LEAST_SHARE_ZERO = 0.1
LOG_ODDS_AGAINST_LUCK = 18


@dataclass(frozen=True)
class PureValue:
    """The feature at this position has a value, a range or a blank that one class alone has."""

    at: int
    is_filled_in: bool
    """Whether merely having a value gives the class away, which no honest measurement does."""


def _is_pure(
    hits: Ints, sizes: Ints, in_class: Bools, least_share: float, strays: float = MOST_STRAYS
) -> Bools:
    """For sets of `sizes` rows, of which `hits` are in the class."""
    class_size, others = in_class.sum(), (~in_class).sum()
    share, stray_share = hits / class_size, (sizes - hits) / others
    explained = (share - stray_share) ** 2 * class_size * others / (sizes * (len(in_class) - sizes))
    pure: Bools = (sizes - hits <= strays * hits) & (stray_share <= strays * share)
    pure &= (hits >= FEWEST_ROWS) & (share >= least_share) & (explained >= LEAST_EXPLAINED)
    return pure


def _is_beyond_luck(sample: TableSample, inside: Bools, in_class: Bools) -> bool:
    """By the likelihood ratio of the two-by-two table, in which a group counts once a cell."""
    cells = 2 * inside + in_class
    if sample.data.group is not None:
        cells = np.unique(4 * sample.data.group[sample.rows] + cells) % 4
    counts = np.bincount(cells, minlength=4).reshape(2, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(cells)
    return bool(xlogy(counts, counts / expected).sum() >= LOG_ODDS_AGAINST_LUCK)


def _is_abrupt(sample: TableSample, at: int, inside: Bools, in_class: Bools) -> bool:
    """An honest feature still tells the classes apart outside its pure part. A leak does not."""
    outside = ~inside & (sample.is_label[at] | (sample.values[at] != MISSING))
    score: Floats = sample.values[at][outside]
    if sample.is_label[at]:
        level = np.unique(score, return_inverse=True)[1]
        score = (np.bincount(level, in_class[outside]) / np.bincount(level))[level]
    return not abs(auc(score, in_class[outside]) - 0.5) > MOST_AUC_OF_REMAINDER - 0.5


def _zero_is_blank(sample: TableSample, at: int) -> bool:
    """Whether 0 means "none" in this amount: not in a table full of zeros, such as pixels."""
    amounts = ~sample.is_label & (sample.levels >= FEWEST_AMOUNTS)
    sparse = (amounts & ((sample.values == 0).mean(axis=1) >= SPARSE)).sum()
    return bool(amounts[at] and sparse < max(MANY_SPARSE, len(amounts) / 3))


def _by_value(
    sample: TableSample, in_class: Bools, seen: Ints
) -> Iterator[tuple[PureValue, Bools]]:
    """One value, or all values but one. `seen` counts the class's rows before each sorted row."""
    n, edge = len(in_class), np.ones((len(seen), 1), dtype=np.bool_)
    steps = np.hstack([edge, ~sample.tied, edge])
    columns, starts = np.nonzero(steps[:, :-1] & ~steps[:, 1:])
    ends = np.nonzero(~steps[:, :-1] & steps[:, 1:])[1] + 1
    hits, sizes = seen[columns, ends] - seen[columns, starts], ends - starts
    alone = _is_pure(hits, sizes, in_class, LEAST_SHARE)
    # Where an amount is zero, related amounts often are too, so most of it must be given away.
    least = LEAST_SHARE_FILLED if sample.data.classes else NEARLY_ALL
    all_but = _is_pure(in_class.sum() - hits, n - sizes, in_class, least)
    for run in np.flatnonzero(alone | all_but).tolist():
        at = int(columns[run])
        value = sample.ascending[at, starts[run]]
        has_value = sample.values[at] == value
        is_blank = bool(value == MISSING or (value == 0 and _zero_is_blank(sample, at)))
        if all_but[run] and (is_blank or hits[run] <= (1 - LEAST_SHARE) * in_class.sum()):
            yield PureValue(at, is_blank), ~has_value
        elif alone[run] and (
            hits[run] >= NEARLY_ALL * in_class.sum() or _is_abrupt(sample, at, has_value, in_class)
        ):
            yield PureValue(at, False), has_value


def _by_range(
    sample: TableSample, in_class: Bools, seen: Ints
) -> Iterator[tuple[PureValue, Bools]]:
    """All values below some limit, or above it."""
    lines = np.arange(len(seen))
    fewest = max(int(LEAST_SHARE_IN_RANGE * in_class.sum()), FEWEST_IN_RANGE)
    present = (sample.ascending != MISSING).sum(axis=1)
    if fewest > in_class.sum():
        return
    lowest = seen[:, fewest]
    highest = seen[lines, present] - seen[lines, np.maximum(present - fewest, 0)]
    for sign, hits_at_end in ((1, lowest), (-1, highest)):
        strays = fewest - hits_at_end
        suspects = ~sample.is_label & (strays <= MOST_STRAYS_IN_RANGE * in_class.sum())
        for at in np.flatnonzero(suspects).tolist():
            order = sample.order[at, : present[at]][::sign]
            sizes = np.flatnonzero(np.diff(sample.values[at][order])) + 1
            hits = in_class[order].cumsum()[sizes - 1]
            pure = _is_pure(hits, sizes, in_class, fewest / in_class.sum(), MOST_STRAYS_IN_RANGE)
            if pure.any():
                inside = np.zeros_like(in_class)
                inside[order[: sizes[pure][-1]]] = True
                if _is_abrupt(sample, at, inside, in_class):
                    yield PureValue(at, False), inside


def _classes(sample: TableSample) -> list[Bools]:
    """The rows of each class. An amount that is often zero has one class: the rows that have it."""
    data, y = sample.data, sample.y
    if data.task == "regression":
        return [y != 0] if (y == 0).mean() >= LEAST_SHARE_ZERO else []
    return [y == each for each in np.argsort(-np.bincount(y), kind="stable")[:MOST_CLASSES]]


def _search(sample: TableSample) -> set[PureValue]:
    # Among many classes it is usual for an honest feature to mark one out.
    is_binary = len(sample.data.classes) == 2
    found = set()
    for in_class in _classes(sample):
        seen = np.zeros((len(sample.columns), len(in_class) + 1), dtype=np.int64)
        np.cumsum(in_class[sample.order], axis=1, out=seen[:, 1:])
        for search in (_by_value, _by_range) if is_binary else (_by_value,):
            for pure, inside in search(sample, in_class, seen):
                if (is_binary or pure.is_filled_in) and _is_beyond_luck(sample, inside, in_class):
                    found.add(pure)
    return found


def pure_values(sample: TableSample) -> list[PureValue]:
    """The screening sample favours rare classes, so purity is confirmed on a fair, longer one."""
    found = [pure for pure in _search(sample) if pure.at < len(sample.data.features)]
    if sample.is_complete:
        return found
    found = sorted(found, key=lambda pure: (not pure.is_filled_in, pure.at))[:MOST_CONFIRMED]
    return [pure for pure in found if _search(sample.enlarged(pure.at))]
