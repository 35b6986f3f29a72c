"""The best balance that whole groups allow: searched in full when few, else by exchanges."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters.layouts.subsets import AllSubsets, count_subsets
from tenfold.evaluation.splitters.strata import numbers
from tenfold.evaluation.splitters.strata.balance import NEGLIGIBLE, best_partition, imbalance
from tenfold.evaluation.splitters.strata.loads import MOST_MOVABLE, Loads

MOST_SEARCHED = 16
MOST_CELLS_LISTED = 500_000
MOST_RESTARTED = 64
RESTARTS = 8
MOST_DEALS = 20


def _identity(parts: Ints) -> int:
    """The same for splits that differ only in how their parts are numbered."""
    _, firsts = np.unique(parts, return_index=True)
    return hash(firsts[parts].tobytes())


def _splits(
    loads: Loads,
    due: Floats,
    deal: Callable[[], Ints],
    search: Callable[[float], Ints | None],
    rng: np.random.Generator,
    *,
    keep_counts: bool,
) -> Iterator[Ints]:
    """The best split, and then others: a repeat of one already given would add nothing."""

    def attempt() -> Ints:
        return loads.improved(deal(), due, rng, keep_counts=keep_counts)

    attempts = (attempt() for _ in range(RESTARTS if len(loads) <= MOST_RESTARTED else 1))
    parts = min(attempts, key=lambda parts: loads.imbalance(parts, due))
    if (better := search(loads.imbalance(parts, due))) is not None:
        parts = better
    given = set()
    while True:
        yield parts
        given.add(_identity(parts))
        for offer in (attempt, attempt, *[deal] * MOST_DEALS):
            if _identity(parts := offer()) not in given:
                break


def partitions(data: Data, groups: Ints, n_parts: int, seed: int) -> Iterator[Ints]:
    """Each group's part, for one repeat after another."""
    loads, rng = Loads.of(data, groups), np.random.default_rng(seed)

    def deal() -> Ints:
        rounds = np.tile(np.arange(n_parts), (-(-len(loads) // n_parts), 1))
        parts = np.empty(len(loads), dtype=np.int64)
        parts[loads.ranked(rng)] = rng.permuted(rounds, axis=1).ravel()[: len(loads)]
        return parts

    if n_parts == len(loads) or n_parts > MOST_MOVABLE:
        return (deal() for _ in itertools.count())
    due = loads.due(np.full(n_parts, 1 / n_parts))

    def search(to_beat: float) -> Ints | None:
        if len(loads) > MOST_SEARCHED:
            return None
        return best_partition(loads.of_groups(np.arange(len(loads))), due, to_beat)

    return _splits(loads, due, deal, search, rng, keep_counts=False)


def holdouts(data: Data, groups: Ints, n_test: int, seed: int) -> Iterator[Ints]:
    """Training groups and then test groups, for one split after another."""
    loads, rng = Loads.of(data, groups), np.random.default_rng(seed)
    n = len(loads)
    due = loads.due(np.array([n - n_test, n_test]) / n)

    def testing(chosen: Ints) -> Ints:
        return np.bincount(chosen, minlength=n)

    def deal() -> Ints:
        return testing(loads.ranked(rng)[numbers.one_from_each_run(n, n_test, rng)])

    def search(to_beat: float) -> Ints | None:
        count = count_subsets(n, n_test)
        if count * n_test * due.shape[1] > MOST_CELLS_LISTED:
            return None
        subsets = AllSubsets(n, n_test).subsets(np.arange(count))
        excess = loads.of_groups(np.arange(n))[subsets].sum(axis=1) - due[1]
        scores = imbalance(np.stack([-excess, excess], axis=1))
        return testing(subsets[scores.argmin()]) if scores.min() < to_beat - NEGLIGIBLE else None

    splits = _splits(loads, due, deal, search, rng, keep_counts=True)
    return (np.argsort(parts, kind="stable") for parts in splits)
