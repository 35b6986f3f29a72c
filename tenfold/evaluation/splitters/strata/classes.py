"""Equal class shares. The random numbers are drawn in scikit-learn's order, to give its folds."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.splitters.layouts.base import Compact, compact, empty_compact


def _rows_by_class(y: Ints) -> list[Ints]:
    rows = np.argsort(compact(y), kind="stable")
    return [each for each in np.split(rows, np.cumsum(np.bincount(y))) if len(each)]


def partitions(y: Ints, n_parts: int, rng: np.random.RandomState | None) -> Iterator[Compact]:
    """Each row's part, for one repeat after another."""
    classes = sorted(_rows_by_class(y), key=lambda rows: rows[0])
    # Dealing the rows round the parts, one class after another, gives each class its places.
    dealt = np.tile(np.arange(n_parts), len(y) // n_parts + 1)
    starts = offsets_of(np.array([len(rows) for rows in classes]))
    places = [np.sort(dealt[start:stop]) for start, stop in pairwise(starts)]
    while True:
        labels = empty_compact((len(y),), n_parts)
        for rows, parts in zip(classes, places, strict=True):
            labels[rows] = parts if rng is None else rng.permutation(parts)
        yield labels


def _apportion(sizes: Ints, total: int, rng: np.random.RandomState) -> Ints:
    """Shares of `total` by largest remainder, with ties settled by lot."""
    exact = sizes / sizes.sum() * total
    quotas: Ints = exact.astype(np.int64)
    remainders = exact - quotas
    for remainder in np.unique(remainders)[::-1]:
        if not (owed := total - int(quotas.sum())):
            break
        tied = np.flatnonzero(remainders == remainder)
        quotas[rng.permutation(tied)[:owed]] += 1
    return quotas


def holdouts(y: Ints, n_test: int, rng: np.random.RandomState) -> Iterator[Ints]:
    """Training rows and then test rows, for one split after another."""
    classes = _rows_by_class(y)
    sizes = np.array([len(rows) for rows in classes])
    while True:
        quotas = _apportion(sizes, len(y) - n_test, rng)
        _apportion(sizes - quotas, n_test, rng)  # Only to keep the generator in step.
        sides = [
            np.split(rng.permutation(rows), [quota])
            for rows, quota in zip(classes, quotas, strict=True)
        ]
        yield np.concatenate(
            [rng.permutation(np.concatenate(side)) for side in zip(*sides, strict=True)]
        )
