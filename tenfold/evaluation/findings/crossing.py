"""Whether rows that belong together are on both sides of a split."""

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds

MOST_FOLDS = 2_000
MOST_FOLDS_IN_FULL = 3


def some_folds(folds: Folds, most: int) -> Ints:
    """Evenly spread over the first repeat, and no more than test about every row twice."""
    count = folds.count // folds.repeats
    first_size = len(folds.tests(np.array([0]))[0])
    chosen = min(count, most, 2 * folds.n_rows // first_size)
    return np.linspace(0, count - 1, chosen).astype(np.int64)


def _same_set_trained_on(folds: Folds, set_of: Ints, sizes: Ints) -> Ints:
    """For each test row that is in a set, how many rows of that set its fold trains on."""
    if folds.trains_on_rest:
        rows, offsets = folds.tests(some_folds(folds, MOST_FOLDS))
        known = np.flatnonzero(set_of[rows] >= 0)
        sets = set_of[rows[known]]
        cells = np.searchsorted(offsets, known, side="right") * len(sizes) + sets
        _, cell, tested = np.unique(cells, return_inverse=True, return_counts=True)
        return sizes[sets] - tested[cell]
    counts = []
    for fold in some_folds(folds, MOST_FOLDS_IN_FULL):
        train, test = (sets[sets >= 0] for sets in (set_of[at] for at in folds.split(fold)))
        counts.append(np.bincount(train, minlength=len(sizes))[test])
    return np.concatenate(counts)


def crossing_share(folds: Folds, rows: Ints, sets: Ints) -> float:
    """Of the times that these rows are tested, the share in which one of their set trains."""
    set_of = np.full(folds.n_rows, -1)
    set_of[rows] = sets
    trained = _same_set_trained_on(folds, set_of, np.bincount(sets))
    return float(np.count_nonzero(trained) / max(len(trained), 1))
