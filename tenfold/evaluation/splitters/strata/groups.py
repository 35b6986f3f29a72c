"""The best balance that whole groups allow."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.arrays import Ints
from tenfold.evaluation.data import Data


def _ranked(data: Data, groups: Ints, rng: np.random.Generator | None) -> Ints:
    sizes = np.bincount(groups)
    lots = np.arange(len(sizes)) if rng is None else rng.permutation(len(sizes))
    return np.lexsort((lots, np.bincount(groups, data.y) / sizes))


def partitions(
    data: Data, groups: Ints, n_parts: int, rng: np.random.Generator | None
) -> Iterator[Ints]:
    while True:
        yield np.argsort(_ranked(data, groups, rng)) % n_parts


def holdouts(data: Data, groups: Ints, n_test: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        ranked = _ranked(data, groups, rng)
        edges = np.arange(n_test + 1) * len(ranked) // n_test
        picked = rng.integers(edges[:-1], edges[1:])
        yield np.concatenate([np.delete(ranked, picked), ranked[picked]])
