"""Stratified splits of rows: equal class shares, or an equal distribution of a numeric target.

For classes, random numbers are drawn in scikit-learn's order, which gives exactly its folds.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints, offsets_of
from tenfold.evaluation.splitters.layouts import Compact, compact, empty_compact

MOST_BALANCED_BLOCKS = 4
"""More would even the means further, but put the extremes together in every repeat."""


def _rows_by_class(y: Ints) -> list[Ints]:
    rows = np.argsort(compact(y), kind="stable")
    return [each for each in np.split(rows, np.cumsum(np.bincount(y))) if len(each)]


def class_partitions(y: Ints, n_parts: int, rng: np.random.RandomState | None) -> Iterator[Compact]:
    """Each row's part, for one repeat after another."""
    classes = sorted(_rows_by_class(y), key=lambda rows: rows[0])
    # Round-robin over the rows, class by class, sets how many of each class a part gets.
    dealt = np.tile(np.arange(n_parts), len(y) // n_parts + 1)
    starts = offsets_of(np.array([len(rows) for rows in classes]))
    places = [np.sort(dealt[start:stop]) for start, stop in pairwise(starts)]
    while True:
        labels = empty_compact((len(y),), n_parts)
        for rows, parts in zip(classes, places, strict=True):
            labels[rows] = parts if rng is None else rng.permutation(parts)
        yield labels


def _apportion(sizes: Ints, total: int, rng: np.random.RandomState) -> Ints:
    """Shares of `total` by largest remainder, with ties broken at random."""
    exact = sizes / sizes.sum() * total
    quotas: Ints = exact.astype(np.int64)
    remainders = exact - quotas
    for remainder in np.unique(remainders)[::-1]:
        if not (owed := total - int(quotas.sum())):
            break
        tied = np.flatnonzero(remainders == remainder)
        quotas[rng.permutation(tied)[:owed]] += 1
    return quotas


def class_holdouts(y: Ints, n_test: int, rng: np.random.RandomState) -> Iterator[Ints]:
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


def centred(y: Floats) -> Floats:
    scaled: Floats = y / (np.abs(y).max() or 1)
    return scaled - float(scaled.mean())


def _ascending(values: Floats, rng: np.random.Generator | None) -> Ints:
    """The rows by value, with ties in random order.

    Each position replaces its value's last bits, so one plain sort does the work of a stable
    argsort in a tenth of the time.
    """
    rows = np.arange(len(values)) if rng is None else rng.permutation(len(values))
    keys = values[rows].view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # Negative floats now sort as integers do.
    position = (1 << len(values).bit_length()) - 1
    keys &= ~position
    keys |= np.arange(len(values))
    keys.sort()
    ordered: Ints = rows[keys & position]
    return ordered


def _assign_parts(values: Floats, n_parts: int, rng: np.random.Generator | None) -> Ints:
    """The part of each of the ascending, centred values.

    Each part takes one value at random from every block of neighbours. Then the widest blocks are
    reassigned, the largest value to the part with the smallest sum, which evens out the means.
    """
    n_blocks, n_spare = divmod(len(values), n_parts)
    # Only some parts get a spare value, so these are the ones that move a mean least.
    at = min(round(np.searchsorted(values, 0) / n_parts), n_blocks) * n_parts
    spare = slice(at, at + n_spare)
    blocks = np.delete(values, spare).reshape(n_blocks, n_parts)
    parts = np.tile(np.arange(n_parts), (n_blocks, 1))
    if rng is None:
        parts[1::2] = parts[0, ::-1]
    else:
        rng.permuted(parts, axis=1, out=parts)
    spare_parts = np.arange(n_spare) if rng is None else rng.permutation(n_spare)

    widths = blocks[:, -1] - blocks[:, 0]
    n_balanced = min(n_blocks // 2, MOST_BALANCED_BLOCKS)
    candidates = np.flatnonzero(widths >= np.sort(widths)[-max(n_balanced, 1)])
    balanced = candidates[np.argsort(-widths[candidates], kind="stable")[:n_balanced]]
    sums = np.bincount(parts.ravel(), blocks.ravel()).astype(np.float64)
    sums -= np.bincount(parts[balanced].ravel(), blocks[balanced].ravel(), n_parts)
    sums[spare_parts] += values[spare]
    for block in balanced:
        parts[block] = np.argsort(-sums, kind="stable")
        sums[parts[block]] += blocks[block]
    return np.concatenate([parts.ravel()[:at], spare_parts, parts.ravel()[at:]])


def numeric_partitions(
    y: Floats, n_parts: int, rng: np.random.Generator | None
) -> Iterator[Compact]:
    """Each row's part, for one repeat after another."""
    values = centred(y)
    while True:
        rows = _ascending(values, rng)
        labels = empty_compact((len(y),), n_parts)
        labels[rows] = _assign_parts(values[rows], n_parts, rng)
        yield labels


def one_from_each_run(n: int, n_runs: int, rng: np.random.Generator) -> Ints:
    edges = (np.arange(n_runs + 1) * n + rng.integers(n_runs)) // n_runs
    return rng.integers(edges[:-1], edges[1:])


def numeric_holdouts(y: Floats, n_test: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Training rows and then test rows. The smaller side takes one row from each run of values."""
    values, n = centred(y), len(y)
    n_runs = min(n_test, n - n_test)
    while True:
        rows = _ascending(values, rng)
        picked = one_from_each_run(n, n_runs, rng)
        sides = [rng.permutation(np.delete(rows, picked)), rng.permutation(rows[picked])]
        yield np.concatenate(sides if n_runs == n_test else sides[::-1])
