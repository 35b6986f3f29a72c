"""Copies of a row on both sides of a split."""

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.arrays import Floats, Ints
from tenfold.evaluation.findings.crossing import crossing_share
from tenfold.evaluation.findings.sample import Sample, affordable, comparable
from tenfold.evaluation.folds import Folds
from tenfold.spec.scores import Finding

COMPARED_ROWS = 3_000
FEWEST_COPIES = 3
LEAST_SHARE = 0.005
MOST_UNMOVED = 0.1
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def _hashed(values: Floats, salt: Hashes | np.uint64) -> Hashes:
    bits = values.view(np.uint64)
    hashes: Hashes = bits >> np.uint64(32)
    hashes ^= bits
    hashes += salt
    hashes *= _ODD
    return hashes


def _rows_with_their_copies(sample: Sample, features: list[int]) -> Ints:
    """A sample that is drawn by value, so that a row's copies are in it whenever the row is."""
    rows, most = np.arange(len(sample.data)), affordable(COMPARED_ROWS, len(features))
    for at in sorted(features, key=lambda at: (sample.is_label[at], -sample.levels[at])):
        if len(rows) <= most:
            break
        if sample.levels[at] > 1:
            column = sample.columns[at]
            column = column if len(rows) == len(sample.data) else column.take(rows)
            hashes = _hashed(comparable(column), np.uint64(at + 1))
            spread = np.sort(hashes[:: max(1, len(hashes) // (4 * most))])
            cut = spread[int(0.8 * len(spread) * most / len(rows))]
            # In a coarse column many rows are at the cut: keep them only if few are under it.
            under = hashes < cut
            rows = rows[under if np.count_nonzero(under) >= most / 4 else hashes <= cut]
    return rows[:most]


def _copies(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _copies_by_chance(cells: Hashes) -> int:
    """The copies left once rows swap their most varied columns at random: few, if they are real."""
    rng = np.random.default_rng(0)
    swap, swapped = rng.permutation(cells.shape[1]), np.zeros_like(cells[0])
    for line in sorted(cells, key=_copies)[: len(cells) // 2]:
        swapped += line
        if (swapped == swapped[swap]).mean() <= MOST_UNMOVED:
            break
    return _copies(cells.sum(axis=0) - swapped + swapped[swap])


def duplicate_rows(sample: Sample, features: list[int], folds: Folds) -> Finding | None:
    """Rows are compared on the target and on these features."""
    data = sample.data
    if not features:
        return None
    if sample.is_complete:
        rows, values = sample.rows, sample.values[features]
    else:
        rows = _rows_with_their_copies(sample, features)
        values = Sample(data, [sample.columns[at] for at in features], rows).values
    values = np.vstack([values, data.y[rows] + 0.0])
    salts = np.random.default_rng(0).integers(2**63, size=(len(values), 1), dtype=np.uint64)
    cells = _hashed(_hashed(values, salts).view(np.float64), salts)
    hashes = cells.sum(axis=0)
    copies = _copies(hashes)
    if copies < max(FEWEST_COPIES, LEAST_SHARE * len(rows)):
        return None
    if copies < FEWEST_COPIES + 2 * _copies_by_chance(cells):
        return None
    share = crossing_share(folds, rows, np.unique(hashes, return_inverse=True)[1])
    if share < LEAST_SHARE:
        return None
    return Finding(
        code="duplicate_rows",
        message=f"About {share:.0%} of the test rows have a copy, in features and target, among "
        "their training rows, so a model that memorises scores too well. Remove the copies, or "
        "set dataset.group to a column that they share.",
        columns=[sample.columns[at].name for at in features],
    )
