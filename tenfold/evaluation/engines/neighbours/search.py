"""Finding the rows nearest to others."""

from functools import cached_property
from math import ceil, isqrt
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.engines.shortcuts.blocks import map_on_threads
from tenfold.evaluation.engines.shortcuts.rounding import summing_error

DISTANCES_AT_ONCE = 2**18
FEWEST_QUERIES = 16
LARGEST_VALUE = 1e30
"""Powers of larger values could overflow."""


def uses_brute_force(power: float, rows: float, width: int) -> bool:
    """Whether a matrix product with every row beats a tree, which slows with each column."""
    return power == 2 and (width > 15 or rows <= 250 * 2**width)


def norms(differences: Floats, power: float) -> Floats:
    """Minkowski lengths along the last axis."""
    found: Floats = (
        np.sqrt(np.einsum("...k,...k->...", differences, differences))
        if power == 2
        else np.linalg.norm(differences, ord=power, axis=-1)
    )
    return found


def expansion_error(size: Floats, distance: Floats, width: int) -> Floats:
    """The error of a distance found as x.x - 2 x.y + y.y, where `size` is the length of x."""
    squared = summing_error(width) * (2 * size + distance) ** 2
    return squared / np.maximum(distance, np.sqrt(squared) + 1e-300)


class NeighbourIndex:
    def __init__(self, points: Floats, power: float, threads: int) -> None:
        self._points, self._power, self._threads = points, power, threads

    def nearest(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """About the `count` nearest points, in no order, and a lower bound for all others."""
        total, width = self._points.shape
        if count >= total:
            return np.tile(np.arange(total), (len(queries), 1)), np.full(len(queries), np.inf)
        if uses_brute_force(self._power, total, width):
            queries = queries - self._centre
            found, farthest = self._scan(queries, count)
            return found, farthest - 2 * expansion_error(norms(queries, 2), farthest, width)
        distances, found = self._tree.kneighbors(queries, count)
        return found, distances[:, -1]

    @cached_property
    def _tree(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        # Its own choice of algorithm could be the inexact Euclidean scan.
        algorithm = "kd_tree" if self._power == 2 else "auto"
        return NearestNeighbors(algorithm=algorithm, p=self._power).fit(self._points)

    @cached_property
    def _centre(self) -> Floats:
        centre: Floats = self._points.mean(axis=0)
        return centre

    @cached_property
    def _expanded(self) -> Floats:
        """A query with a 1 appended, times this, is each squared distance less the query's own."""
        points = self._points - self._centre
        return np.ascontiguousarray(np.column_stack([-2 * points, norms(points, 2) ** 2]).T)

    def _scan(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        expanded, total = self._expanded, len(self._points)
        depth = max(1, isqrt(total // (2 * count)))
        size = max(FEWEST_QUERIES, DISTANCES_AT_ONCE // total)
        with_ones = np.column_stack([queries, np.ones(len(queries))])
        found, last = np.empty((len(queries), count), dtype=np.int64), np.empty(len(queries))

        def scan(thread: int) -> None:
            space = np.full((size, depth * ceil(total / depth)), np.inf)
            for start in range(thread * size, len(queries), self._threads * size):
                some = slice(start, min(start + size, len(queries)))
                scores = space[: some.stop - start]
                np.matmul(with_ones[some], expanded, out=scores[:, :total])
                found[some], last[some] = _smallest(scores, count, depth)

        busy = min(self._threads, ceil(len(queries) / size))
        list(map_on_threads(scan, busy, busy))
        return found, np.sqrt(np.maximum(last + norms(queries, 2) ** 2, 0.0))


def _smallest(scores: Floats, count: int, depth: int) -> tuple[Ints, Floats]:
    """Where each line's `count` smallest scores are, and the largest of those.

    They lie in the `count` groups that have the smallest minimums, and minimums are many times
    quicker to take than a partial sort of the whole line.
    """
    lines, groups = np.arange(len(scores))[:, None], scores.shape[1] // depth
    minimums = scores.reshape(-1, depth, groups).min(axis=1)
    best = np.argpartition(minimums, count - 1, axis=1)[:, :count]
    members = (best[:, None] + groups * np.arange(depth)[:, None]).reshape(len(scores), -1)
    near = scores.take(members + lines * scores.shape[1])
    chosen = np.argpartition(near, count - 1, axis=1)[:, :count]
    return members[lines, chosen], near[lines[:, 0], chosen[:, -1]]
