"""Stratified splits of whole groups: an exhaustive search for few groups, else a local search.

A group's *load* has a column for each class: its share of all that class's rows. A part's *excess*
is its groups' loads less its *quota*. *Imbalance* sums, over the columns, the root of the parts'
squared excesses: what scikit-learn's StratifiedGroupKFold reduces greedily, times a constant.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters.leave_out import AllSubsets, count_subsets
from tenfold.evaluation.splitters.stratify import centred, one_from_each_run

NEGLIGIBLE = 1e-7
MOST_EXCHANGES = 400
MOST_IDLE_SAMPLES = 5
CELLS_PER_EXCHANGE = 16_000
CELLS_PER_LEVEL = 1_000_000
MOST_MOVABLE = 1_024
MOST_SEARCHED = 16
MOST_CELLS_LISTED = 500_000
MOST_RESTARTED = 64
RESTARTS = 8
MOST_DRAWS = 20


def imbalance(excess: Floats) -> Floats:
    """Of one split, or of each of several. The last two axes are the part and the column."""
    total: Floats = np.sqrt(np.square(excess).sum(axis=-2)).sum(axis=-1)
    return total


def refill(loads: Floats, parts: Ints, excess: Floats, rng: np.random.Generator) -> None:
    """Place the groups afresh, roughly the heaviest first, each where its classes are scarcest."""
    np.subtract.at(excess, parts, loads)
    size = loads.max(axis=1) * rng.uniform(0.8, 1, len(loads))
    wants = loads + NEGLIGIBLE  # Then an empty part is always the first choice.
    for group in np.argsort(-size):
        parts[group] = part = (excess @ wants[group]).argmin()
        excess[part] += loads[group]


def _best_exchange(loads: Floats, parts: Ints, excess: Floats) -> tuple[int, int] | None:
    """The two groups whose exchange of parts helps most, if any does."""
    columns, own_excess = loads.T, excess[parts].T
    moved = columns[:, None, :] - columns[:, :, None]
    squares = moved + own_excess[:, :, None] - own_excess[:, None, :]
    squares *= 2 * moved
    squares += np.square(excess).sum(axis=0)[:, None, None]
    after = np.sqrt(np.abs(squares, out=squares), out=squares).sum(axis=0)
    after[parts[:, None] == parts] = np.inf
    one, other = divmod(int(after.argmin()), len(parts))
    return (one, other) if after[one, other] < imbalance(excess) - NEGLIGIBLE else None


def exchange(
    loads: Floats, parts: Ints, excess: Floats, rng: np.random.Generator, *, keep_counts: bool
) -> None:
    """Swap or move groups while that helps, updating `parts` and `excess`.

    No part ends up empty, since giving away its last group never helps.
    """
    n_tried = max(8, math.isqrt(CELLS_PER_EXCHANGE // loads.shape[1]))
    size = np.sqrt(loads.sum(axis=1))
    idle = 0
    for _ in range(MOST_EXCHANGES):
        tried = np.argsort(rng.random(len(loads)) / size)[:n_tried]
        # A move is a swap with an empty group.
        vacancies = np.unique(parts[tried][: 0 if keep_counts else None])
        tried_loads = np.vstack([loads[tried], np.zeros((len(vacancies), loads.shape[1]))])
        tried_parts = np.concatenate([parts[tried], vacancies])
        pair = _best_exchange(tried_loads, tried_parts, excess)
        if pair is None:
            idle += 1
            if idle == MOST_IDLE_SAMPLES or n_tried >= len(loads):
                return
            continue
        for one, other in (pair, pair[::-1]):
            if one < len(tried):
                parts[tried[one]] = tried_parts[other]
                excess[tried_parts[one]] -= tried_loads[one]
                excess[tried_parts[other]] += tried_loads[one]


def _least_imbalance(excess: Floats) -> Floats:
    """A lower bound for each partial split: a surplus stays, and other parts must lack it."""
    over = np.maximum(excess, 0)
    n_under = np.maximum((over == 0).sum(axis=1), 1)
    squares = np.square(over).sum(axis=1) + np.square(over.sum(axis=1)) / n_under
    floor: Floats = np.sqrt(squares).sum(axis=1)
    return floor


def best_partition(loads: Floats, quota: Floats, to_beat: float) -> Ints | None:
    """Each group's part, by branch and bound. None if nothing is better, or the search too wide."""
    n_parts = len(quota)
    order = np.argsort(-loads.sum(axis=1), kind="stable")
    parts, excess = np.zeros((1, len(loads)), dtype=np.int64), -quota[None]
    opened = np.zeros(1, dtype=np.int64)
    for placed, group in enumerate(order, start=1):
        # Parts are alike, so a group joins an open part or opens the next one.
        parent, part = np.nonzero(np.arange(n_parts) <= opened[:, None])
        if len(parent) * quota.size > CELLS_PER_LEVEL:
            return None
        excess, opened = excess[parent], np.maximum(opened[parent], part + 1)
        excess[np.arange(len(part)), part] += loads[group]
        can_fill = n_parts - opened <= len(loads) - placed
        alive = can_fill & (_least_imbalance(excess) < to_beat - NEGLIGIBLE)
        parts, excess, opened = parts[parent[alive]], excess[alive], opened[alive]
        parts[:, group] = part[alive]
    if not len(parts):
        return None
    scores = imbalance(excess)
    return parts[scores.argmin()] if scores.min() < to_beat - NEGLIGIBLE else None


@dataclass(frozen=True, eq=False)
class GroupLoads:
    """Each group's load, as sparse entries: a dense array of groups by classes may not fit."""

    groups: Ints
    columns: Ints
    shares: Floats
    means: Floats
    """Each group's mean target."""

    @classmethod
    def of(cls, data: Data, groups: Ints) -> Self:
        y = centred(data.y) if data.task == "regression" else data.y
        means = np.bincount(groups, y) / np.bincount(groups)
        columns, amounts = data.y, np.ones(len(y))
        if data.task == "regression":
            # Even shares of the rows, and of the mass below and above the mean, give even means.
            off = np.flatnonzero(y)
            groups = np.concatenate([groups, groups[off]])
            columns = np.concatenate([np.zeros(len(y), dtype=np.int64), 1 + (y[off] > 0)])
            amounts = np.concatenate([amounts, np.abs(y[off])])
        return cls(groups, columns, amounts / np.bincount(columns, amounts)[columns], means)

    def __len__(self) -> int:
        return len(self.means)

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.columns, self.shares).astype(np.float64)

    @cached_property
    def _sizes(self) -> Floats:
        return np.bincount(self.groups, self.shares).astype(np.float64)

    def quota(self, shares: Floats) -> Floats:
        return np.outer(shares, self._totals)

    def summed(self, labels: Ints, n_labels: int) -> Floats:
        """The load of the groups that have each label."""
        width = len(self._totals)
        cells = labels[self.groups] * width + self.columns
        sums = np.bincount(cells, self.shares, n_labels * width)
        return sums.astype(np.float64, copy=False).reshape(n_labels, width)

    def of_groups(self, chosen: Ints) -> Floats:
        labels = np.full(len(self), len(chosen))
        labels[chosen] = np.arange(len(chosen))
        return self.summed(labels, len(chosen) + 1)[:-1]

    def ranked(self, rng: np.random.Generator) -> Ints:
        """The groups, ordered so that similar ones are adjacent."""
        shuffled = rng.permutation(len(self))
        return shuffled[np.lexsort((self._sizes[shuffled], self.means[shuffled]))]

    def improved(
        self, parts: Ints, quota: Floats, rng: np.random.Generator, *, keep_counts: bool
    ) -> Ints:
        movable = np.argsort(rng.random(len(self)) / self._sizes)[:MOST_MOVABLE]
        moved, excess = parts[movable], self.summed(parts, len(quota)) - quota
        loads = self.of_groups(movable)
        if not keep_counts:
            refill(loads, moved, excess, rng)
        exchange(loads, moved, excess, rng, keep_counts=keep_counts)
        parts = parts.copy()
        parts[movable] = moved
        return parts

    def imbalance(self, parts: Ints, quota: Floats) -> float:
        return float(imbalance(self.summed(parts, len(quota)) - quota))


def _fingerprint(parts: Ints) -> int:
    """The same for splits that differ only in how their parts are numbered."""
    _, firsts = np.unique(parts, return_index=True)
    return hash(firsts[parts].tobytes())


def _splits(
    loads: GroupLoads,
    quota: Floats,
    draw: Callable[[], Ints],
    search: Callable[[float], Ints | None],
    rng: np.random.Generator,
    *,
    keep_counts: bool,
) -> Iterator[Ints]:
    """The best split found, and then other splits, avoiding repeats where possible."""

    def attempt() -> Ints:
        return loads.improved(draw(), quota, rng, keep_counts=keep_counts)

    attempts = (attempt() for _ in range(RESTARTS if len(loads) <= MOST_RESTARTED else 1))
    parts = min(attempts, key=lambda parts: loads.imbalance(parts, quota))
    if (better := search(loads.imbalance(parts, quota))) is not None:
        parts = better
    seen = set()
    while True:
        yield parts
        seen.add(_fingerprint(parts))
        for generate in (attempt, attempt, *[draw] * MOST_DRAWS):
            if _fingerprint(parts := generate()) not in seen:
                break


def group_partitions(data: Data, groups: Ints, n_parts: int, seed: int) -> Iterator[Ints]:
    """Each group's part, for one repeat after another."""
    loads, rng = GroupLoads.of(data, groups), np.random.default_rng(seed)

    def draw() -> Ints:
        rounds = np.tile(np.arange(n_parts), (-(-len(loads) // n_parts), 1))
        parts = np.empty(len(loads), dtype=np.int64)
        parts[loads.ranked(rng)] = rng.permuted(rounds, axis=1).ravel()[: len(loads)]
        return parts

    if n_parts == len(loads) or n_parts > MOST_MOVABLE:
        return (draw() for _ in itertools.count())
    quota = loads.quota(np.full(n_parts, 1 / n_parts))

    def search(to_beat: float) -> Ints | None:
        if len(loads) > MOST_SEARCHED:
            return None
        return best_partition(loads.of_groups(np.arange(len(loads))), quota, to_beat)

    return _splits(loads, quota, draw, search, rng, keep_counts=False)


def group_holdouts(data: Data, groups: Ints, n_test: int, seed: int) -> Iterator[Ints]:
    """Training groups and then test groups, for one split after another."""
    loads, rng = GroupLoads.of(data, groups), np.random.default_rng(seed)
    n = len(loads)
    quota = loads.quota(np.array([n - n_test, n_test]) / n)

    def testing(chosen: Ints) -> Ints:
        return np.bincount(chosen, minlength=n)

    def draw() -> Ints:
        return testing(loads.ranked(rng)[one_from_each_run(n, n_test, rng)])

    def search(to_beat: float) -> Ints | None:
        count = count_subsets(n, n_test)
        if count * n_test * quota.shape[1] > MOST_CELLS_LISTED:
            return None
        subsets = AllSubsets(n, n_test).subsets(np.arange(count))
        excess = loads.of_groups(np.arange(n))[subsets].sum(axis=1) - quota[1]
        scores = imbalance(np.stack([-excess, excess], axis=1))
        return testing(subsets[scores.argmin()]) if scores.min() < to_beat - NEGLIGIBLE else None

    splits = _splits(loads, quota, draw, search, rng, keep_counts=True)
    return (np.argsort(parts, kind="stable") for parts in splits)
